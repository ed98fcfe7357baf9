import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import ridgewalk as rw
from ridgewalk.solve import sparse as large


@pytest.fixture
def data():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(400, 30)) * (rng.random((400, 30)) < 0.1)
    X[:, 0], X[:, 1], X[:, 2] = rng.uniform(2e4, 2e5, 400), 1e7 + rng.normal(size=400), 0
    y = 50 + X[:, 3:] @ rng.normal(size=27) + 1e-4 * X[:, 0] + rng.normal(size=400)
    return X, y, rng.integers(0, 4, 400) * 0.5


@pytest.fixture
def everything_is_large(monkeypatch):
    monkeypatch.setattr(large, "DENSE_WORK", 0)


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
