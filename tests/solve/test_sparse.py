import pickle

import exact
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.optimize import lsq_linear

import ridgewalk as rw
from ridgewalk.solve import accuracy, solvers


@pytest.fixture
def data():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(400, 30)) * (rng.random((400, 30)) < 0.1)
    X[:, 0], X[:, 1], X[:, 2] = rng.uniform(2e4, 2e5, 400), 1e7 + rng.normal(size=400), 0
    y = 50 + X[:, 3:] @ rng.normal(size=27) + 1e-4 * X[:, 0] + rng.normal(size=400)
    return X, y, rng.integers(0, 4, 400) * 0.5


@pytest.fixture
def everything_is_large(monkeypatch):
    monkeypatch.setattr(accuracy, "DENSE_WORK", 0)


@pytest.mark.parametrize("kind", [sparse.csr_array, sparse.csc_matrix, sparse.coo_array])
@pytest.mark.parametrize("model", [rw.LinearRegression, rw.RidgeCV, rw.Lasso, rw.DescentRegressor])
def test_sparse_input_fits_exactly_as_dense(data, kind, model):
    X, y, w = data
    assert_array_equal(model().fit(kind(X), y, w).coef_, model().fit(X, y, w).coef_)


@pytest.mark.usefixtures("everything_is_large")
@pytest.mark.parametrize("alpha", [0, 2])
@pytest.mark.parametrize("standardize", [False, True])
@pytest.mark.parametrize("intercept", [True, False])
def test_conjugate_gradient_matches_the_closed_form(data, alpha, standardize, intercept):
    X, y, w = data
    model = rw.Ridge(alpha, intercept, standardize).fit(sparse.csr_array(X), y, w)
    dense = rw.Ridge(alpha, intercept, standardize).fit(X, y, w)
    assert model.solution_.method == "conjugate gradient"
    assert model.solution_.residual < 1e-9
    assert_allclose(model.coef_, dense.coef_, rtol=1e-6, atol=1e-9)
    assert_allclose(model.predict(sparse.csr_array(X)), dense.predict(X), rtol=1e-8)


@pytest.mark.usefixtures("everything_is_large")
def test_conjugate_gradient_gives_the_least_norm():
    rng = np.random.default_rng(1)
    X = np.eye(6)[rng.choice(6, 300, p=[0.5, 0.3, 0.1, 0.05, 0.03, 0.02])]
    y = X @ np.arange(6) + rng.normal(size=300)
    found = rw.LinearRegression().fit(sparse.csr_array(X), y).coef_
    assert_allclose(found, np.linalg.pinv(X - X.mean(axis=0), 1e-10) @ y, atol=1e-9)


@pytest.mark.usefixtures("everything_is_large")
@pytest.mark.parametrize("unit", [1e-9, 1e9])
def test_a_column_in_other_units_beside_dependent_ones(unit):
    rng = np.random.default_rng(3)
    X = np.c_[np.eye(40)[rng.integers(0, 40, 900)], unit * (1.7e9 + rng.uniform(0, 3e7, 900))]
    y = X[:, :40] @ rng.normal(size=40) + rng.normal(size=900)
    model = rw.LinearRegression().fit(sparse.csr_array(X), y)
    assert_allclose(model.coef_, rw.LinearRegression().fit(X, y).coef_, rtol=1e-7)
    flat = rw.Ridge().fit(sparse.csr_array(X), np.full(900, 4.2))
    assert (flat.intercept_, flat.coef_.any(), flat.solution_.r2) == (4.2, False, 1)


@pytest.mark.usefixtures("everything_is_large")
def test_folds_of_a_large_problem_match_the_dense_ones(data):
    (X, y, w), alphas = data, [0.001, 1, 100]
    model = rw.RidgeCV(alphas, standardize=False).fit(sparse.csr_array(X), y, w)
    assert_allclose(model.cv_mse_, rw.RidgeCV(alphas, cv=5).fit(X, y, w).cv_mse_, rtol=1e-5)
    tuned, best = (rw.RidgeCV(cv=5).fit(M, y, w).cv_mse_.min() for M in (sparse.csr_array(X), X))
    assert tuned == pytest.approx(best, rel=0.01)


def test_a_matrix_too_large_to_densify_is_fitted():
    rng = np.random.default_rng(2)
    X = sparse.random_array((100_000, 50_000), density=1e-4, rng=rng, format="csr")
    y = 3 + X @ rng.normal(size=50_000)
    model = rw.Ridge().fit(X, y)
    residual = y - model.predict(X)
    assert_allclose(X.T @ residual, model.coef_, atol=1e-7)
    assert residual.mean() == pytest.approx(0, abs=1e-12)


def start_and_end_times(seed, durations):
    rng = np.random.default_rng(seed)
    start = (1.7e9 + rng.uniform(0, 3e7, 600)).round()
    took = rng.uniform(1, durations, 600).round()
    X = np.c_[np.eye(12)[rng.integers(0, 12, 600)], start, start + took]
    return X, X[:, :12] @ rng.normal(size=12) + took / durations + rng.normal(size=600)


@pytest.mark.usefixtures("everything_is_large")
@pytest.mark.parametrize("alpha", [0, 1e-6, 1])
@pytest.mark.parametrize("durations", [3, 100, 1e4, 1e7])
def test_digits_are_not_overstated_beside_nearly_dependent_columns(alpha, durations):
    X, y = start_and_end_times(0, durations)
    with rw.errors.quietly():
        found = rw.Problem(sparse.csr_array(X), y, alpha).solve()
    coef, intercept, fitted = exact.fit(X, y, alpha)
    assert found.digits <= max(exact.digits([found.intercept, *found.coef], [intercept, *coef]), 0)
    effects = np.abs(found.coef - coef) * X.std(axis=0)
    assert found.notes or effects.max() < 1e-6 * np.abs(coef * X.std(axis=0)).max()
    if durations >= 100:
        assert_allclose(found.predict(X), fitted, atol=1e-6)
    if durations >= 1e4 and alpha != 1e-6:  # which leaves the indicators all but dependent
        assert (found.digits > 3, found.notes) == (True, ())


@pytest.mark.usefixtures("everything_is_large")
def test_a_large_problem_has_the_cost_scales_and_curvature_of_the_dense_one(data):
    X, y, w = data
    ours, dense = (
        rw.Problem(M, y, 2, 0.1, standardize=True, sample_weight=w, unpenalized=[4])
        for M in (sparse.csr_array(X), X)
    )
    theta = np.random.default_rng(0).normal(size=(2, 3, 30))
    assert_allclose([ours.means, ours.scales], [dense.means, dense.scales])
    assert_allclose(ours.cost(theta), dense.cost(theta))
    assert_allclose(ours.gradient(theta), dense.gradient(theta), atol=1e-9)
    assert ours.curvature.largest == pytest.approx(dense.curvature.largest)
    assert_allclose(
        rw.infer(ours.with_penalty(l1=0)).upper, rw.infer(dense.with_penalty(l1=0)).upper
    )


@pytest.mark.usefixtures("everything_is_large")
@pytest.mark.parametrize("batch_size", [None, 50])
def test_a_large_problem_takes_the_dense_ones_steps(data, batch_size):
    X, y, w = data
    ours, dense = (
        rw.Problem(M, y, 2, standardize=True, sample_weight=w) for M in (sparse.csr_array(X), X)
    )
    traces = [
        rw.descend(each, rw.Momentum(0.1, 0.5), max_steps=20, batch_size=batch_size)
        for each in (ours, dense)
    ]
    assert_allclose(traces[0].path, traces[1].path, atol=1e-8)
    assert traces[0].verdict.startswith("Not converged after 20 steps")
    assert_allclose(*(rw.sweep(each, [0.1, 9], [7]).error for each in (ours, dense)), rtol=1e-7)
    assert rw.plot.landscape(traces[0]).lines


def test_a_matrix_too_large_to_densify_has_a_cost_a_path_and_a_descent():
    rng = np.random.default_rng(2)
    X = sparse.random_array((40_000, 30_000), density=1e-4, rng=rng, format="csr")
    y = 3 + X @ rng.normal(size=30_000)
    problem = rw.Problem(X, y, alpha=1)
    solution = problem.solve()
    residual = y - solution.predict(X)
    assert problem.cost(solution.coef) == pytest.approx(
        (residual @ residual + solution.coef @ solution.coef) / 80_000
    )
    assert_allclose(rw.path(problem, [1, 10]).coef[0], solution.coef)
    model = rw.DescentRegressor(1).fit(X, y)
    assert_allclose(model.coef_, solution.coef, atol=1e-6)
    assert rw.descend(problem, rw.Momentum()).status == "converged"
    assert len(pickle.dumps(model)) - model.trace_.path.nbytes < 20 * solution.coef.nbytes


@pytest.mark.usefixtures("everything_is_large")
@pytest.mark.parametrize("standardize", [False, True])
@pytest.mark.parametrize(("sweeps", "factorised"), [(solvers.SPARSE_SWEEPS, False), (1, True)])
def test_bounds_are_met_on_the_sparse_rows_or_else_by_a_factor(
    data, standardize, sweeps, factorised, monkeypatch
):
    monkeypatch.setattr(solvers, "SPARSE_SWEEPS", sweeps)
    X, y, w = data
    Y, alphas = np.c_[y, -y], [2, 30]
    model = rw.Ridge(alphas, standardize=standardize, bounds=(-0.3, 0.7))
    model.fit(sparse.csr_array(X), Y, w)
    assert (model.solution_.rank is not None) == factorised
    Z, Y = ((A - np.average(A, 0, w)) * np.sqrt(w)[:, None] for A in (X, Y))
    sd = np.linalg.norm(Z, axis=0) / np.sqrt(w.sum()) + ~Z.any(axis=0)
    for coef, alpha, target in zip(model.coef_, alphas, Y.T, strict=True):
        stack = np.vstack([Z, np.diag(np.sqrt(alpha) * sd**standardize)]) / sd
        best = lsq_linear(stack, np.pad(target, (0, 30)), (-0.3 * sd, 0.7 * sd), "bvls", 1e-15)
        assert_allclose(coef * sd, best.x, atol=1e-8)
        assert (coef.min(), coef.max()) == (-0.3, 0.7)
