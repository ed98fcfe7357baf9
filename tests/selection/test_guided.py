"""The search by leave-one-out scores few alphas, and must choose as if it had scored them all."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import ridgewalk as rw


def rows(n, p, kind):
    rng = np.random.default_rng(n + p)
    X, noise = rng.standard_normal((n, p)), rng.standard_normal(n)
    X += 0.5 * X[:, :1]
    if kind == "heavy tails":  # so that GCV is a poor guide
        X, noise = X / np.abs(rng.standard_normal((n, 1))), noise / np.abs(X[:, 0]) ** 0.7
    signal = {"no signal": 0, "no noise": 1e6}.get(kind, 0.2)
    y = signal * X @ rng.standard_normal(p) + noise
    return X * 10 ** rng.uniform(-2, 2, p) if kind == "scaled" else X, y


@pytest.mark.parametrize("kind", ["plain", "heavy tails", "no signal", "no noise", "scaled"])
@pytest.mark.parametrize("shape", [(40, 6), (2000, 6), (700, 60), (50, 300), (210, 210)], ids=str)
def test_the_choices_are_those_of_a_full_grid(shape, kind):
    problem = rw.Problem(*rows(*shape, kind))
    found = rw.cross_validate(problem)
    with rw.errors.quietly():
        full = rw.cross_validate(problem, np.geomspace(*found.alphas[[0, -1]], 600))
    assert found.mse[found.alphas == found.alpha] <= full.mse.min() * (1 + 1e-4)
    assert found.alpha_1se == pytest.approx(full.alpha_1se, rel=0.6)
    assert len(found.alphas) < (90 if shape[0] > 500 else 160)


@pytest.mark.parametrize("seed", range(12))
def test_one_far_row_does_not_hide_the_best_where_gcv_is_level(seed):
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((3000, 4)) * [1, 1, 1, 10 ** rng.uniform(-4, -1)]
    y = X[:, :3].sum(axis=1) + rng.standard_normal(3000)
    X[0, 3], y[0] = 10 ** rng.uniform(1, 3), 30 * rng.standard_normal()
    found = rw.cross_validate(rw.Problem(X, y))
    with rw.errors.quietly():
        full = rw.cross_validate(rw.Problem(X, y), np.geomspace(*found.alphas[[0, -1]], 2000))
    assert found.mse[found.alphas == found.alpha] <= full.mse.min() * (1 + 1e-3)


def by_svd(X, y, alphas):
    U, s, _ = np.linalg.svd(X - X.mean(axis=0), full_matrices=False)
    U, s = U[:, : len(y) - 1], s[: len(y) - 1, None]
    shrinkage, z = alphas / (s**2 + alphas), (y - y.mean()) @ U
    tall = len(z) < len(y) - 1  # otherwise least squares fits every row
    residual, m = tall * (y - y.mean() - U @ z), tall * (1 - 1 / len(y) - (U**2).sum(axis=1))
    errors = (residual[:, None] + U @ (shrinkage * z[:, None])) / (m[:, None] + U**2 @ shrinkage)
    return (errors**2).mean(axis=0)


@pytest.mark.parametrize(("n", "p", "kind"), [(120, 120, "plain"), (400, 80, "scaled")])
def test_scores_of_square_and_of_graded_rows_keep_their_digits(n, p, kind):
    X, y = rows(n, p, kind)
    X += 30 * X[:, :1] * (n == p)  # a condition number of about 1e5, squared in the kernel
    found = rw.cross_validate(rw.Problem(X, y))
    assert_allclose(found.mse, by_svd(X, y, found.alphas), rtol=1e-8)


@pytest.mark.parametrize(
    "s",
    [np.logspace(0, -6, 90), np.repeat([1, 1e-5], [5, 85]), np.repeat([1, 6.3e-4, 3.1e-4], 30)],
    ids=["graded", "a weak cluster", "clusters where the sharpening begins"],
)
def test_scores_of_wide_rows_keep_their_digits_in_the_weakest_directions(s):
    rng = np.random.default_rng(0)
    U, V = (np.linalg.qr(rng.standard_normal((side, len(s))))[0] for side in (len(s), 300))
    X = U * s @ V.T
    y = X @ rng.standard_normal(300) + 1e-3 * rng.standard_normal(len(s))
    found = rw.cross_validate(rw.Problem(X, y))
    assert_allclose(found.mse, by_svd(X, y, found.alphas), rtol=1e-9)
