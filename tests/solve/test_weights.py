"""Penalty weights, over the whole range that a choice of several alphas may give them."""

from dataclasses import replace

import exact
import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.model_selection import KFold

import ridgewalk as rw

pytestmark = pytest.mark.filterwarnings("ignore::ridgewalk.errors.GridEdgeWarning")
WEIGHTS = np.array([1e-10, 1e12, 0, 1, 3, 1e12, 1e-3, 1e5])


def data(kind):
    X, y = exact.sample(7 if kind == "wide" else 24, 8)
    if kind == "indicators":
        X[:, 4:] = np.eye(4)[np.arange(24) % 4]
    return X, y


@pytest.mark.parametrize("standardize", [False, True])
@pytest.mark.parametrize("kind", ["tall", "wide", "indicators"])
@pytest.mark.parametrize("v", [WEIGHTS, WEIGHTS[::-1], np.repeat([1e-10, 1e12], 4)])
def test_each_coefficient_and_error_is_accurate(kind, v, standardize):
    X, y = data(kind)
    problem = rw.Problem(X, y, 2, standardize=standardize, penalty_weights=v)
    same = {"standardize": standardize, "v": v}
    coef, solution = exact.fit(X, y, 2, **same)[0], problem.solve()
    assert 7 < solution.digits <= exact.digits(solution.coef, coef)
    assert_allclose(rw.path(problem, [0, 2]).coef[1], coef, rtol=1e-8)
    for cv, splits in (("loo", None), (KFold(3), list(KFold(3).split(y)))):
        expected = exact.held_out_mse(X, y, [2], None, splits, **same)
        assert_allclose(rw.cross_validate(problem, [2], cv).mse, expected, rtol=1e-7)


def test_weights_are_a_change_of_units_for_the_criteria_and_the_posterior():
    (X, y), v = data("tall"), WEIGHTS + 1e-6
    weighted, rescaled = rw.Problem(X, y, 2, penalty_weights=v), rw.Problem(X / v**0.5, y, 2)
    for cv in ("gcv", "evidence"):
        assert rw.cross_validate(weighted, cv=cv).alpha == pytest.approx(
            rw.cross_validate(rescaled, cv=cv).alpha
        )
    Z = X - X.mean(axis=0)
    posterior = np.linalg.inv(Z.T @ Z + 2 * np.diag(v))
    found = rw.infer(weighted)
    assert found.df == pytest.approx(np.trace(posterior @ Z.T @ Z))
    assert_allclose(found.standard_errors[1:], found.sigma * posterior.diagonal() ** 0.5)


def test_the_lasso_multiplies_its_penalty_by_the_weights():
    (X, y), v = exact.sample(30, 5), np.array([0, 0.1, 1, 5, 1e12])
    problem = rw.Problem(X, y, 1, 0.1, standardize=True, penalty_weights=v)
    assert_allclose(problem.solve().coef, exact.fit(X, y, 1, standardize=True, l1=0.1, v=v)[0])
    grid = rw.path(problem, penalty="l1")
    assert np.abs(grid.coef[-1, 1:]).max() < 1e-12 < np.abs(grid.coef[-2, 1:]).max()


def test_an_unscaled_feature_keeps_its_own_scale_on_each_training_side():
    X, y = exact.sample(30, 3)
    plain, splits = rw.Problem(X, y, 9, standardize=True), list(KFold(3).split(y))
    problem, total = rw.Problem.of(plain.policy, replace(plain.penalty, unscaled=(1,))), 0
    for train, test in splits:
        v = X[train].var(axis=0) ** [1, 0, 1]
        coef, intercept, _ = exact.fit(X[train], y[train], 9, v=v)
        total += np.sum((y[test] - X[test] @ coef - intercept) ** 2)
    assert not np.allclose(plain.solve().coef, problem.solve().coef)
    assert rw.cross_validate(problem, [9], splits).mse[0] == pytest.approx(total / 30)
