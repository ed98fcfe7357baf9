import exact
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import linear_model as peers
from sklearn.model_selection import KFold

import ridgewalk as rw
from ridgewalk.errors import ConvergenceWarning
from ridgewalk.solve import lasso

TIGHT = {"tol": 1e-14, "max_iter": 1_000_000}


@pytest.mark.parametrize("shape", [(100, 12), (25, 80)])
@pytest.mark.parametrize("alpha", [0.01, 0.3, 50])
@pytest.mark.parametrize("intercept", [True, False])
def test_the_lasso_matches_scikit_learn_with_the_same_zeros(shape, alpha, intercept):
    (X, y), w = exact.sample(*shape), exact.weights(shape[0])
    ours = rw.Lasso(alpha, intercept).fit(X, y, w)
    peer = peers.Lasso(alpha, fit_intercept=intercept, **TIGHT).fit(X, y, w)
    assert_allclose(ours.coef_, peer.coef_, atol=1e-8)
    assert_array_equal(ours.coef_ == 0, peer.coef_ == 0)
    assert ours.intercept_ == pytest.approx(peer.intercept_, abs=1e-8)
    assert ours.dual_gap_ < 1e-11


def test_the_elastic_net_matches_scikit_learn():
    X, y = exact.sample(50, 10)
    peer = peers.ElasticNet(0.5, l1_ratio=0.4, **TIGHT).fit(X, y)
    assert_allclose(rw.Problem(X, y, alpha=50 * 0.3, l1=0.2).solve().coef, peer.coef_, atol=1e-10)


def optimality(problem, y):
    """The largest breach of the lasso's conditions, from the rows themselves."""
    Z, theta = problem.features, problem.solve().theta
    pull = Z.T @ (y - y.mean() - Z @ theta) / len(y)
    return np.where(theta, abs(pull - problem.l1 * np.sign(theta)), abs(pull) - problem.l1).max()


@pytest.mark.parametrize("l1", [1e-2, 1e-4, 1e-6, 1e-8])
def test_degree_fifteen_converges(l1):
    data = rw.datasets.runge()
    problem = rw.Problem(data.X, data.y, l1=l1, degree=15, standardize=True)
    assert problem.solve().converged
    assert optimality(problem, data.y) < 1e-3 * l1


def test_dependent_columns_converge():
    X, y = exact.sample(60, 3)
    problem = rw.Problem(np.c_[X, X[:, 0], X.sum(axis=1), np.eye(3)[np.arange(60) % 3]], y, l1=0.01)
    assert optimality(problem, y) < 1e-12


def test_a_run_that_is_cut_short_says_so(monkeypatch):
    monkeypatch.setattr(lasso, "MAX_SWEEPS", 1)
    with pytest.warns(ConvergenceWarning, match="has not converged"):
        assert not rw.Problem(*exact.sample(90, 40), l1=0.001).solve().converged


def test_an_unpenalised_column_survives_any_l1():
    X, y = exact.sample()
    problem = rw.Problem(X, y, l1=100, unpenalized=[2])
    assert_allclose(problem.solve().coef, [0, 0, exact.fit(X[:, 2], y)[0][0], 0])
    assert np.count_nonzero(rw.path(problem, penalty="l1").coef[-1].round(12)) == 1


def test_the_path_and_its_validation_match_scikit_learn():
    X, y = exact.sample(80, 10, noise=3)
    alphas, folds = np.geomspace(2, 0.002, 12), KFold(4)
    peer = peers.LassoCV(alphas=alphas, cv=folds, **TIGHT).fit(X, y)
    ours = rw.LassoCV(alphas, folds).fit(X, y)
    assert_allclose(ours.cv_mse_, peer.mse_path_.mean(axis=1), rtol=1e-9)
    assert_allclose(ours.coef_, peer.coef_, atol=1e-9)
    expected = peers.lasso_path(X - X.mean(axis=0), y - y.mean(), alphas=alphas, **TIGHT)[1].T
    assert_allclose(rw.path(rw.Problem(X, y), alphas, penalty="l1").coef, expected, atol=1e-9)
