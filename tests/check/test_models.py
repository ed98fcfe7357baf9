"""Fitted estimators and pipelines, handed to `check`."""

import re

import exact
import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.linear_model import ElasticNet, Lasso, LinearRegression, Ridge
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


@pytest.mark.parametrize("standardize", [False, True])
@pytest.mark.parametrize("model", [LinearRegression(), Ridge(LAM), Lasso(0.01)], ids=str)
def test_a_missing_intercept_fails_a_pipeline_and_is_stated_for_a_centred_fit(model, standardize):
    Z = StandardScaler().fit_transform(X)
    penalty = {"l1" if isinstance(model, Lasso) else "alpha": getattr(model, "alpha", 0)}
    problem = rw.Problem(X if standardize else Z, Y, standardize=standardize, **penalty)
    assert rw.check(problem, model.set_params(fit_intercept=True).fit(Z, Y))
    model.set_params(fit_intercept=False)
    piped = make_pipeline(StandardScaler(), model).fit(X if standardize else Z, Y)
    assert rw.check(problem, piped).slips == ("intercept",)
    assert (found := rw.check(problem, model.fit(Z, Y - Y.mean())))
    assert f"add {np.mean(Y - model.predict(Z)):.6g} to what it predicts" in str(found)


@pytest.mark.parametrize("far", [0, 1e7])
@pytest.mark.parametrize("piped", [False, True])
def test_an_intercept_is_held_to_the_spread_of_y(far, piped):
    problem, model = rw.Problem(X + far, Y, LAM), Ridge(LAM).fit(X + far, Y)
    assert rw.check(problem, make_pipeline(model) if piped else model)
    model.intercept_ += 0.5
    assert rw.check(problem, make_pipeline(model) if piped else model).slips == ("intercept",)


def test_a_model_may_have_no_intercept_where_the_problem_has_none():
    problem = rw.Problem(X, Y, LAM, fit_intercept=False)
    model = Ridge(LAM, fit_intercept=False).fit(X, Y)
    assert rw.check(problem, model)
    model.intercept_ = 2.0
    assert rw.check(problem, model).slips == ("extra intercept",)


def test_ones_or_another_name_may_carry_the_intercept():
    right, ones = LinearRegression().fit(X, Y), np.ones((N, 1))
    for design in np.c_[ones, X], np.c_[X, ones]:
        model = LinearRegression(fit_intercept=False).fit(design, Y)
        assert rw.check(rw.Problem(X, Y), model)
        for intercept in True, False:
            assert rw.check(rw.Problem(design, Y, fit_intercept=intercept), model)

    class Own:
        coef_, bias, fit = right.coef_, right.intercept_, print

        def predict(self, X):
            return X @ self.coef_ + self.bias

    assert rw.check(rw.Problem(X, Y), Own())
    Own.bias = 0
    assert rw.check(rw.Problem(X, Y), Own()).slips == ("intercept",)
