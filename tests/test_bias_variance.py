import exact
import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import Lasso
from sklearn.model_selection import (
    train_test_split,
)
from sklearn.preprocessing import StandardScaler

import ridgewalk as rw

RUNGE = rw.datasets.runge(60)


def smoother(alpha, rows, at, w=None):
    """The matrix that takes these rows' targets to a quartic's values at others."""
    F, w = RUNGE.X ** np.arange(5), np.ones(60) if w is None else w
    weighted = F[rows].T * w[rows]
    return F[at] @ np.linalg.solve(weighted @ F[rows] + alpha * np.diag([0, 1, 1, 1, 1]), weighted)


@pytest.mark.parametrize("w", [np.ones(60), exact.weights(60)])
@pytest.mark.parametrize("intercept", [True, "descend"])
def test_bias_and_variance_are_those_of_many_noisy_samples(w, intercept):
    problem = rw.Problem(RUNGE.X, RUNGE.y, 0, 0, intercept, False, 4, w, convention="mse")
    found = rw.bias_variance(problem, alphas=[0, 0.01], function=RUNGE.function, noise=0.1)
    f, every = RUNGE.function(RUNGE.X), np.arange(60)
    y, new_y = f + 0.1 * np.random.default_rng(0).normal(size=(2, 20_000, 60)) / np.sqrt(w)
    for k, alpha in enumerate(found.values):
        H = smoother(alpha * w.sum(), every, every, w)
        assert found.bias2[k] == pytest.approx(np.average((H @ f - f) ** 2, weights=w))
        assert found.variance[k] == pytest.approx(np.average(H**2 @ (0.01 / w), weights=w))
        error = np.average(((y @ H.T - new_y) ** 2).mean(axis=0), weights=w)
        assert found.error[k] == pytest.approx(error, rel=0.005)
    assert_allclose(found.error, found.bias2 + found.variance + found.noise)


@pytest.mark.parametrize("seed", range(4))
def test_bias_falls_and_variance_rises_with_the_degree(seed):
    data = rw.datasets.runge(40, seed=seed)
    problem = rw.Problem(data.X, data.y, standardize=True)
    found = rw.bias_variance(problem, range(1, 21), function=data.function, noise=0.1)
    assert (np.diff(found.bias2) < 0).all()
    assert_allclose(found.variance, 0.01 * (found.degrees + 1) / 40, rtol=1e-6)
    assert found.noise == pytest.approx(0.01)
    assert 4 < found.best < 20


def test_the_lassos_bias_and_variance_are_those_of_refits():
    problem, f = rw.Problem(RUNGE.X, RUNGE.y, degree=4, standardize=True), RUNGE.function(RUNGE.X)
    known = {"function": RUNGE.function, "noise": 0.1, "resamples": 8}
    found = rw.bias_variance(problem, alphas=[0.01], penalty="l1", **known)
    samples = f + 0.1 * np.random.default_rng(0).standard_normal((8, 60))
    peer = Lasso(0.01, tol=1e-13, max_iter=10**6)
    Z = StandardScaler().fit_transform(RUNGE.X ** np.arange(1, 5))
    fits = np.array([peer.fit(Z, y).predict(Z) for y in samples])
    assert_allclose(found.variance, fits.var(axis=0).mean())
    assert_allclose(found.error, np.mean((fits - f) ** 2) + 0.01)


@pytest.mark.parametrize("alpha", [0, 0.01])
def test_the_bootstrap_refits_the_training_rows_under_the_whole_problems_penalty(alpha):
    problem = rw.Problem(RUNGE.X, RUNGE.y, alpha, convention="mse")
    found = rw.bias_variance(problem, [4], noise=0.1, resamples=20, seed=3)
    train, test = map(np.sort, train_test_split(np.arange(60), test_size=0.2, random_state=3))
    draws = np.random.default_rng(3).choice(train, (20, 48))
    fits = np.array([smoother(60 * alpha, rows, test) @ RUNGE.y[rows] for rows in draws])
    assert_allclose(found.variance, fits.var(axis=0).mean())
    assert_allclose(found.bias2, np.mean((fits.mean(axis=0) - RUNGE.y[test]) ** 2))
    assert_allclose(
        found.exact_variance, 0.01 * np.sum(smoother(60 * alpha, train, test) ** 2) / 12
    )


def test_without_the_truth_the_noise_stays_in_the_bias():
    found = rw.bias_variance(rw.Problem(RUNGE.X, RUNGE.y, l1=0.01), [1, 6], resamples=10)
    assert_allclose(found.error, found.bias2 + found.variance)
    assert list(found.columns()) == ["degree", "error", "bias² + noise", "variance"]
