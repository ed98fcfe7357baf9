"""The lasso's solvers, each held to the optimality conditions or to another's answer."""

import subprocess
import sys
import tracemalloc

import exact
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import linear_model as peers
from sklearn.model_selection import KFold

import ridgewalk as rw
from ridgewalk.solve import accuracy, lasso, lasso_error, lasso_path, lasso_route, pivoting
from ridgewalk.solve.inverse_root import extended, reduced

pytestmark = pytest.mark.filterwarnings("ignore::ridgewalk.errors.GridEdgeWarning")


def correlated(rows, columns, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, columns)) + rng.normal(size=(rows, 1)) + 2
    return X, X[:, :8] @ rng.normal(size=8) + rng.normal(size=rows)


def scattered(rows, columns, density=0.05):
    rng = np.random.default_rng(0)
    X = sparse.random_array((rows, columns), density=density, rng=rng, format="csr")
    return X, X[:, :20] @ rng.normal(size=20) + 0.1 * rng.normal(size=rows)


def breach(X, y, coef, l1, alpha=0.0, w=None, weights=1.0, bounds=(-np.inf, np.inf)):
    """How far a proximal gradient step moves the coefficients: 0 at the minimum alone."""
    w = np.ones(len(y)) if w is None else w
    residual = y - X @ coef
    residual -= np.average(residual, weights=w)
    moved = coef + ((w * residual) @ X - alpha * weights * coef) / w.sum()
    moved = np.sign(moved) * np.maximum(np.abs(moved) - l1 * weights, 0)
    return np.abs(np.clip(moved, *bounds) - coef).max()


def shapes(p):
    free = np.resize([1, 0.5, 3.0], p) * (np.arange(p) > 1)
    yield {}
    yield {"alpha": 4.0}
    yield {"weights": free}
    yield {"bounds": (0, np.inf)}
    yield {"bounds": (np.resize([-0.2, -np.inf, -0.1, 0.001], p), 0.3), "alpha": 0.1}


def posed(X, y, w, l1=0.0, alpha=0.0, weights=None, bounds=None):
    return rw.Problem(X, y, alpha, l1, sample_weight=w, penalty_weights=weights, bounds=bounds)


@pytest.mark.parametrize("shape", [(120, 40), (40, 900), (200, 190), (1000, 310)])
@pytest.mark.parametrize("kind", range(5))
def test_paths_and_fits_are_optimal_with_no_slow_steps(shape, kind, monkeypatch):
    monkeypatch.setattr(lasso, "_sweep", None)
    (X, y), w, more = correlated(*shape), exact.weights(shape[0]), list(shapes(shape[1]))[kind]
    l1s = np.geomspace(2, 2e-4, 15)
    for l1, coef in zip(l1s, rw.path(posed(X, y, w, **more), l1s, penalty="l1").coef, strict=True):
        assert breach(X, y, coef, l1, w=w, **more) < 1e-11
    solution = posed(X, y, w, l1, **more).solve()
    assert breach(X, y, solution.coef, l1, w=w, **more) < 1e-11
    assert solution.gap < 1e-10 * y.var()


@pytest.mark.parametrize("ratio", [0.5, 0.001])
def test_a_wide_elastic_net_with_more_active_columns_than_rows(ratio):
    X, y = correlated(30, 2500)
    coef = rw.ElasticNet(0.05, l1_ratio=ratio).fit(X, y).coef_
    assert np.count_nonzero(coef) > 30
    assert breach(X, y, coef, 0.05 * ratio, 0.05 * (1 - ratio) * 30) < 1e-11


def test_the_factor_follows_columns_in_and_out():
    A = np.random.default_rng(0).normal(size=(30, 9))
    A[:, 8] = A[:, 0] - A[:, 6]
    H = A.T @ A
    U, first = extended(np.empty((0, 0)), H[:0, :6], H[:6, :6])
    U, second = extended(U, H[first, 6:], H[6:, 6:])
    assert len(second) == 2
    kept = np.arange(8) % 3 > 0
    columns, U = np.append(first, 6 + second)[kept], reduced(U, kept)
    assert_allclose(U @ U.T, np.linalg.inv(H[np.ix_(columns, columns)]), atol=1e-13)


@pytest.mark.parametrize("shape", [(60, 25), (25, 60)])
@pytest.mark.parametrize("intercept", [True, False])
def test_the_rows_give_what_the_factor_gives(shape, intercept, monkeypatch):
    (X, y), w = correlated(*shape), exact.weights(shape[0]) * (np.arange(shape[0]) % 9 > 0)
    X[:, 3], y = 7.0, np.c_[y, -(y**2)]
    models = rw.LassoCV(8, 3, intercept, True), rw.ElasticNetCV(alphas=8, fit_intercept=intercept)
    by_factor = [(m.fit(X, y, w).coef_, m.intercept_, m.mse_path_) for m in models]
    monkeypatch.setattr(lasso_route, "CHEAP_FACTOR", 0)
    monkeypatch.setattr(accuracy.AccuracyPolicy, "factorize", None)
    for model, expected in zip(models, by_factor, strict=True):
        found = model.fit(X, y, w).coef_, model.intercept_, model.mse_path_
        for own, other in zip(found, expected, strict=True):
            assert_allclose(own, other, rtol=1e-7, atol=1e-9)


@pytest.fixture(params=["pivoting", "coordinate descent"])
def as_large(request, monkeypatch):
    monkeypatch.setattr(accuracy, "DENSE_WORK", 0)
    monkeypatch.setattr(accuracy.AccuracyPolicy, "factorize", None)
    if request.param == "coordinate descent":
        monkeypatch.setattr(pivoting, "MAX_SPARSE_ACTIVE", 0)
        monkeypatch.setattr(lasso_error, "MAX_FACTORED", 0)


@pytest.mark.usefixtures("as_large")
@pytest.mark.parametrize("kind", range(5))
def test_sparse_paths_and_fits_are_optimal(kind):
    (X, y), w, more = scattered(150, 300), exact.weights(150), list(shapes(300))[kind]
    X = sparse.hstack([X[:, :-2], np.c_[np.ones(150), 50 + y**2]]).tocsr()
    l1s = [0.01, 0.003, 0.001]
    for l1, coef in zip(l1s, rw.path(posed(X, y, w, **more), l1s, penalty="l1").coef, strict=True):
        assert breach(X, y, coef, l1, w=w, **more) < 1e-11
    solution = posed(X, y, w, l1, **more).solve()
    assert_allclose(solution.coef, coef, atol=1e-9)
    assert 4 < solution.digits <= exact.digits(solution.coef[coef != 0], coef[coef != 0])


@pytest.mark.usefixtures("as_large")
@pytest.mark.parametrize("name", ["LassoCV", "ElasticNetCV"])
@pytest.mark.parametrize("positive", [False, True])
def test_a_sparse_search_matches_scikit_learn(name, positive):
    X, y = scattered(150, 60)
    settings = {"alphas": [0.02, 0.004, 0.001], "cv": KFold(3), "positive": positive, "tol": 1e-13}
    ours, theirs = (getattr(m, name)(**settings).fit(X, y) for m in (rw, peers))
    assert_allclose(ours.mse_path_, theirs.mse_path_, rtol=1e-4)
    assert_allclose(ours.coef_, theirs.coef_, atol=1e-8)


def test_large_sparse_data_are_never_made_dense():
    X, y = scattered(4000, 30_000, 0.002)
    tracemalloc.start()
    model = rw.LassoCV(cv=2).fit(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * 4000 * 30_000 / 8
    assert model.alphas_[-1] < model.alpha_ < model.alphas_[0]
    assert breach(X, y, model.coef_, model.alpha_) < 1e-12


def test_a_dense_fit_does_not_load_the_compiler():
    program = (
        "import sys, numpy as np, ridgewalk as rw\n"
        "X = np.random.default_rng(0).normal(size=(50, 999))\n"
        "rw.LassoCV(5).fit(X, X[:, 0]); sys.exit('numba' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-W", "ignore", "-c", program]).returncode == 0


@pytest.mark.parametrize("alpha", [0, 1e3, 1e12, 1e24])
@pytest.mark.parametrize("free", [(), (0,)])
def test_digits_are_cautious_but_not_by_much_at_any_ridge(alpha, free):
    X, y = exact.sample(40, 5)
    solution = rw.Problem(X, y, alpha, 0.01, unpenalized=free).solve()
    true = exact.fit(X, y, alpha, l1=0.01, free=free)[0]
    assert 10 < solution.digits <= exact.digits(solution.coef[true != 0], true[true != 0])


def test_several_optima_leave_no_digits_and_ridge_mends_that():
    X, y = exact.sample(40, 4)
    twice = np.c_[X, X[:, 1]]
    solution = rw.Problem(twice, y, l1=0.01).solve()
    assert solution.digits == 0
    assert "Other coefficients fit as well" in solution.notes[0]
    cost = rw.Problem(twice, y, l1=0.01).cost
    assert cost(solution.coef[[0, 4, 2, 3, 1]]) == pytest.approx(cost(solution.coef), rel=1e-13)
    for unique in rw.Problem(twice, y, 1, 0.01), rw.Problem(np.c_[X, X[:, 1] / 2], y, l1=0.01):
        assert unique.solve().digits > 9
        assert not unique.solve().notes


def test_the_homotopy_and_pivoting_have_the_same_zeros(monkeypatch):
    problem, l1s = rw.Problem(*correlated(80, 60)), np.geomspace(3, 1e-4, 40)
    by_homotopy = rw.path(problem, l1s, penalty="l1").coef
    monkeypatch.setattr(lasso_path, "FEW_COLUMNS", 0)
    by_pivoting = rw.path(problem, l1s, penalty="l1").coef
    assert_array_equal(by_homotopy == 0, by_pivoting == 0)
    assert_allclose(by_homotopy, by_pivoting, atol=1e-10)


@pytest.mark.parametrize("shape", [(200, 8), (40, 300), (200, 150)])
def test_a_lasso_knows_the_rank_and_condition_of_its_columns(shape):
    X, y = correlated(*shape)
    expected = rw.Problem(X, y).solution
    for solution in rw.Lasso(0.1).fit(X, y).solution_, rw.Problem(X, y, l1=0.1).solve():
        assert solution.rank == min(shape[0] - 1, shape[1])
        assert solution.condition == pytest.approx(expected.condition, rel=0.1)


def test_a_large_table_has_its_rank_though_the_lasso_needs_none():
    X, y = correlated(260, 400)
    table = {f"x{j}": column for j, column in enumerate(X.T)} | {"y": y}
    assert rw.fit(pd.DataFrame(table), "y", l1=0.1).to_dict()["rank"] == 259


@pytest.mark.usefixtures("as_large")
def test_sparse_dependent_columns_have_the_dense_fit():
    X, y = scattered(150, 40, 0.2)
    X = sparse.hstack([X[:, [0]] * 2, X, X[:, [5]]]).tocsr()
    solution = rw.Problem(X, y, l1=0.001, unpenalized=[0, 1]).solve()
    assert breach(X, y, solution.coef, 0.001, weights=np.arange(42) > 1) < 1e-11
    assert solution.coef[0] == pytest.approx(2 * solution.coef[1])  # the least norm
    assert solution.digits == 0  # columns 6 and 41 are the same
