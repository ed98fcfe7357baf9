"""Fitted estimators and pipelines, handed to `check`."""

import re

import exact
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.linear_model import ElasticNet, Lasso, Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures, StandardScaler
from sklearn.tree import DecisionTreeRegressor

import ridgewalk as rw

N, LAM = 40, 0.3
X, Y = exact.sample(N, 3)
X, Y = X * [1, 2, 0.5] + [1, -2, 0.3], Y + 4
PROBLEM = rw.Problem(X, Y, LAM)


def test_a_model_of_powers_may_have_its_own_ones_but_not_another_degree():
    x = X[:, :1]
    cubic = rw.Problem(x, Y, LAM, degree=3)
    assert rw.check(cubic, Ridge(LAM).fit(PolynomialFeatures(3).fit_transform(x), Y))
    for degree in (2, 4):
        other = make_pipeline(PolynomialFeatures(degree), Ridge(LAM)).fit(x, Y)
        assert rw.check(cubic, other).slips == ("other features",)


def test_pipelines_are_judged_by_their_predictions():
    problem = rw.Problem(X, Y, LAM, standardize=True)
    table = pd.DataFrame(X, columns=["a", "b", "c"])
    shuffled = make_column_transformer((StandardScaler(), ["c", "a", "b"]))
    assert rw.check(problem, make_pipeline(shuffled, Ridge(LAM)).fit(table, Y))
    search = GridSearchCV(make_pipeline(StandardScaler(), Ridge()), {"ridge__alpha": [LAM]})
    assert rw.check(problem, search.fit(X, Y))
    unshifted = make_pipeline(StandardScaler(), Ridge(LAM, fit_intercept=False))
    assert rw.check(problem, unshifted.fit(X, Y)).slips == ("intercept",)
    assert rw.check(problem, DecisionTreeRegressor().fit(X, Y)).slips == ("other features",)
    wide = rw.Problem(X[:12], Y[:12], LAM, standardize=True, degree=3)
    powers = make_pipeline(PolynomialFeatures(3), StandardScaler(), Ridge(LAM))
    assert rw.check(wide, powers.fit(X[:12], Y[:12]))


def test_an_iterative_solver_is_allowed_its_own_tolerance():
    data = rw.datasets.runge()
    problem = rw.Problem(data.X, data.y, l1=1e-3, degree=6, standardize=True)

    def fitted(last):
        return make_pipeline(PolynomialFeatures(6), StandardScaler(), last).fit(data.X, data.y)

    ridge = problem.with_penalty(0.5, 0)
    assert rw.check(ridge, fitted(Ridge(0.5, solver="sag", random_state=0)))
    assert not rw.check(ridge, fitted(Ridge(0.51, solver="sag", random_state=0)))
    found = rw.check(problem, fitted(Lasso(1e-3, max_iter=10**5)))
    assert found
    assert found.error > 1e-4
    assert not rw.check(problem, fitted(Lasso(1.1e-3, max_iter=10**5)))
    assert not rw.check(problem, fitted(ElasticNet(1e-3, max_iter=10**5)))


@pytest.mark.parametrize(
    ("penalty", "naive"),
    [
        (dict(alpha=LAM), Ridge(LAM)),
        (dict(l1=LAM), Lasso(LAM, tol=1e-12)),
        (dict(alpha=LAM, l1=LAM), ElasticNet(2 * LAM, l1_ratio=0.5, tol=1e-12)),
    ],
)
def test_a_penalty_of_the_wrong_size_is_told_the_right_estimator(penalty, naive):
    course = rw.Problem(X, Y, convention="mse", **penalty)
    call = re.search(r"that of (.*)\.$", str(rw.check(course, naive.fit(X, Y))))[1]
    assert rw.check(course, eval(call).fit(X, Y))
