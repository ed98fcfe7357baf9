"""The quick ways to a spectrum and to scores, on both sides of the tests that admit them."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import ridgewalk as rw
from ridgewalk.solve import spectrum


def refitted(X, y, alpha, weights):
    """The weighted mean squared error of leaving out each row in turn."""
    errors = []
    for i in range(len(y)):
        A, b, w = np.delete(X - X[i], i, 0), np.delete(y - y[i], i), np.delete(weights, i)
        mean, level = np.average(A, 0, w), np.average(b, 0, w)
        gram = (A - mean).T * w @ (A - mean) + alpha * np.eye(X.shape[1])
        errors.append(level - mean @ np.linalg.solve(gram, (A - mean).T @ (w * (b - level))))
    return np.average(np.square(errors), weights=weights)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("offset", [0, 6, 1e8])
def test_scores_keep_their_digits_near_the_origin_and_far_from_it(offset, weighted):
    rng, alphas = np.random.default_rng(0), [1e-3, 1, 100]
    X = rng.standard_normal((120, 7))
    y, X = X @ rng.standard_normal(7) + rng.standard_normal(120), X + offset
    weights = rng.uniform(0.1, 3, 120) if weighted else None
    problem = rw.Problem(X, y, sample_weight=weights)
    assert problem.summary.near_origin == (offset < 10)
    expected = [refitted(X, y, alpha, weights if weighted else np.ones(120)) for alpha in alphas]
    with rw.errors.quietly():
        assert_allclose(rw.cross_validate(problem, alphas).mse, expected, rtol=1e-13)


@pytest.mark.parametrize(("decades", "serves"), [(2, True), (3.5, True), (9, False)])
def test_corrected_eigenvectors_are_singular_vectors_or_are_refused(decades, serves):
    rng = np.random.default_rng(0)
    R = np.linalg.qr(rng.standard_normal((600, 150)) * 10 ** rng.uniform(0, decades, 150), "r")
    found = spectrum._corrected_eigen(R, R.T @ R)
    assert (found is not None) == serves
    if found:
        s, V = found
        U = R @ V / s
        assert_allclose([U.T @ U, V.T @ V], [np.eye(150)] * 2, atol=1e-13)


def test_equal_singular_values_of_graded_columns_are_not_divided_by_their_gap():
    lengths = np.repeat([1.0, 100.0], 30)
    X = np.vstack([np.diag(lengths), -np.diag(lengths)])
    y = np.random.default_rng(0).standard_normal(120)
    with rw.errors.quietly():
        found = rw.cross_validate(rw.Problem(X, y), [0.5])
    assert_allclose(found.mse, refitted(X, y, 0.5, np.ones(120)), rtol=1e-12)


@pytest.mark.parametrize("shape", [(230, 230), (210, 600)], ids=str)
def test_many_directions_take_few_scores_and_the_best_has_close_neighbours(shape):
    rng = np.random.default_rng(1)
    X = rng.standard_normal(shape) / np.arange(1, shape[1] + 1) ** 0.5
    found = rw.cross_validate(rw.Problem(X, X.sum(axis=1) + 2 * rng.standard_normal(shape[0])))
    best = found.mse.argmin()
    assert len(found.alphas) < 70
    assert found.alphas[best + 1] / found.alphas[best - 1] < 1.09
