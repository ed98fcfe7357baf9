"""`RidgeCV(bands=)`, against the evidence written out with n × n matrices."""

import dask.array as da
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.linalg import null_space
from scipy.optimize import minimize

import ridgewalk as rw
from ridgewalk.errors import InputError


def sample(rows, sizes, effects, targets=None, seed=0):
    rng, bands = np.random.default_rng(seed), np.repeat(np.arange(len(sizes)), sizes)
    X = rng.normal(size=(rows, len(bands))) + 0.5 * rng.normal(size=(rows, 1)) + 3
    coef = rng.normal(size=(len(bands), targets or 1)) * np.array(effects)[bands, None]
    y = X @ coef + rng.normal(size=(rows, targets or 1))
    return X, y if targets else y[:, 0], bands


def brute_force(X, y, alphas, free=(), weights=None):
    """−2·log of the restricted likelihood, and each feature's degrees of freedom."""
    root = np.ones((len(X), 1)) if weights is None else np.sqrt(weights)[:, None]
    N = null_space((root * np.c_[np.ones(len(X)), X[:, free]]).T)
    A, z = N.T @ (root * X) / np.sqrt(alphas), N.T @ (root * y.reshape(len(X), -1))
    K = np.eye(len(A)) + A @ A.T
    costs = np.sum(z * np.linalg.solve(K, z), axis=0)
    df = np.sum(A * np.linalg.solve(K, A), axis=0)
    return np.linalg.slogdet(K)[1] + len(A) * np.log(costs).mean(), df


@pytest.mark.parametrize(
    ("rows", "sizes", "effects", "targets"),
    [
        (80, [3, 10, 1], [2, 0.2, 0.5], None),
        (80, [10, 1], [0, 30], None),
        (40, [60, 5, 80], [0.2, 2, 0], None),
        (41, [20, 20], [0.3, 0.1], None),
        (60, [4, 12], [1, 0.1], 3),
        (30, [50, 50], [0.3, 0.05], 4),
    ],
)
def test_the_alphas_maximise_the_evidence(rows, sizes, effects, targets):
    X, y, bands = sample(rows, sizes, effects, targets)
    model = rw.RidgeCV(bands=bands).fit(X, y)

    def score(log_alphas):
        return brute_force(X, y, np.exp(log_alphas)[bands])[0]

    box = [(-10, 25)] * len(sizes)
    best = min(minimize(score, np.full(len(sizes), at), bounds=box).fun for at in (-2, 2, 6))
    assert score(np.log(model.alpha_)) < best + 1e-5
    df = np.bincount(bands, brute_force(X, y, model.alpha_[bands])[1])
    assert_allclose(model.df_, df, atol=1e-6)
    same = rw.Ridge(1.0, penalty_weights=model.alpha_[bands]).fit(X, y)
    assert_allclose(model.predict(X), same.predict(X), atol=1e-8)


def test_a_band_of_noise_is_switched_off():
    X, y, bands = sample(300, [4, 30], [1, 0], seed=1)
    model = rw.RidgeCV(bands=np.array(["signal", "noise"])[bands]).fit(X, y)
    assert list(model.bands_) == ["noise", "signal"]
    assert model.df_[0] < 1e-5
    assert model.alpha_[0] > 1e8 * model.alpha_[1]
    assert_allclose(model.coef_[:4], rw.RidgeCV(cv="evidence").fit(X[:, :4], y).coef_, 1e-3)


def test_weights_free_features_and_a_prior():
    X, y, bands = sample(70, [4, 8], [1, 0.3])
    w, v = np.random.default_rng(0).uniform(0.2, 3, 70), np.r_[0, 2, np.ones(10)]
    prior = np.full(12, 0.25)
    model = rw.RidgeCV(bands=bands, penalty_weights=v, prior=prior).fit(X, y, w)

    def score(log_alphas):
        return brute_force(X, y - X @ prior, np.exp(log_alphas)[bands] * (v + (v == 0)), [0], w)[0]

    assert_allclose(np.log(model.alpha_), minimize(score, [0, 0]).x, atol=1e-3)


def test_units_and_partitions_change_nothing():
    X, y, bands = sample(90, [3, 6], [1, 0.3])
    model, units = rw.RidgeCV(bands=bands).fit(X, y), np.array([1e-6, 1e5])
    assert_allclose(
        rw.RidgeCV(bands=bands).fit(X * units[bands], y).alpha_, model.alpha_ * units**2, 1e-5
    )
    spread = rw.RidgeCV(bands=bands).fit(da.from_array(X, (25, -1)), y)
    assert_allclose(spread.alpha_, model.alpha_, 1e-6)


@pytest.mark.parametrize("y", ["exact", "constant"])
def test_a_target_with_no_noise(y):
    X, _, bands = sample(30, [2, 3], [1, 1])
    coef = np.array([2.0, -1, 0, 0, 0]) * (y == "exact")
    assert_allclose(rw.RidgeCV(bands=bands).fit(X, X @ coef + 5).coef_, coef, atol=1e-9)


def test_a_validation_scales_the_alphas_alike():
    X, y, bands = sample(90, [3, 6], [1, 0.3])
    plain, folds = (rw.RidgeCV(bands=bands, cv=cv).fit(X, y) for cv in (None, 3))
    ratios = plain.alpha_ / plain.alpha_[0]
    wanted = rw.RidgeCV(cv=3, penalty_weights=ratios[bands]).fit(X, y).alpha_
    assert_allclose(folds.alpha_, wanted * ratios)


@pytest.mark.parametrize(
    ("more", "message"),
    [
        ({"bands": [0, 1]}, "a label for each of 5"),
        ({"positive": True}, "bounds"),
        ({"penalty_matrix": np.eye(5)}, "penalty_matrix"),
        ({"alphas": [1, 2]}, "no grid"),
    ],
)
def test_refusals(more, message):
    X, y, bands = sample(30, [2, 3], [1, 1])
    with pytest.raises(InputError, match=message):
        rw.RidgeCV(**{"bands": bands} | more).fit(X, y)
