import functools
import operator
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction
from unittest import mock

import exact
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from threadpoolctl import threadpool_info, threadpool_limits

import ridgewalk as rw
from ridgewalk.data.rows import Rows
from ridgewalk.errors import InputError
from ridgewalk.numerics.double_double import DoubleDouble, SlicedMatrix, dot


def results(X, y, w):
    problem = rw.Problem(X, y, alpha=0.7, standardize=True, sample_weight=w)
    errors = [rw.cross_validate(problem, [0, 1, 1e9], cv).mse for cv in (None, "gcv")]
    return np.concatenate([problem.solve().coef, problem.scales, *errors])


@given(st.integers(0, 999), st.integers(1, 70))
def test_results_do_not_depend_on_block_size_or_row_order(seed, size):
    (X, y), w = exact.sample(60, 3, seed), exact.weights(60, seed) * (np.arange(60) % 7 > 0)
    X[:, 0] += 1e7
    order = np.random.default_rng(seed).permutation(60)
    expected, folds = results(X, y, w), rw.cross_validate(rw.Problem(X, y), [0, 1, 1e9], 4).mse
    with mock.patch.object(Rows, "block_size", return_value=size):
        assert_allclose(results(X[order], y[order], w[order]), expected, rtol=1e-11)
        assert_allclose(rw.cross_validate(rw.Problem(X, y), [0, 1, 1e9], 4).mse, folds, rtol=1e-11)


@given(st.integers(0, 999), st.sets(st.integers(1, 39), max_size=8))
def test_merged_summaries_solve_like_all_the_rows(seed, cuts):
    (X, y), w = exact.sample(40, 4, seed), exact.weights(40, seed)
    X[:, 1] += 1e7
    parts = [rw.summarize(X[i], y[i], w[i]) for i in np.split(np.arange(40), sorted(cuts))]
    merged = rw.Problem.from_summary(functools.reduce(operator.add, parts[::-1]), alpha=0.1)
    whole = rw.Problem(X, y, alpha=0.1, sample_weight=w)
    assert_allclose(merged.solve().coef, whole.solve().coef, rtol=1e-10)


def test_summaries_of_other_columns_do_not_merge():
    import pandas as pd

    X, y = exact.sample(10, 2)
    frame = pd.DataFrame(X, columns=["a", "b"])
    with pytest.raises(InputError, match="same columns, in the same order"):
        rw.summarize(frame, y) + rw.summarize(frame[["b", "a"]], y)


def test_the_number_of_threads_changes_no_bit():
    X, y = exact.sample(40_000, 20)
    with threadpool_limits(1):
        alone = rw.Problem(X, y).solve().coef
    assert_array_equal(rw.Problem(X, y).solve().coef, alone)


def test_overlapping_fits_leave_blas_as_they_found_it():
    X, y = exact.sample(30_000, 40)
    rw.Problem(X, y).solve()
    before = threadpool_info()
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(lambda _: rw.Problem(X, y).solve(), range(6)))
    assert threadpool_info() == before


def test_a_fit_does_not_copy_the_rows():
    X, y = exact.sample(300_000, 30)
    with threadpool_limits(2):
        tracemalloc.start()
        rw.Problem(X, y, alpha=1).solve()
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    assert peak < X.nbytes / 10


@given(st.integers(0, 999))
def test_double_double_products_match_rational_arithmetic(seed):
    rng, rational = np.random.default_rng(seed), np.vectorize(Fraction, [object])

    def extended(*shape):
        high = rng.normal(size=shape) * 10.0 ** rng.integers(-9, 9, shape[1])
        return DoubleDouble(high, high * rng.normal(size=shape) * 1e-17)

    def value(x):
        return rational(x.high) + rational(x.low)

    A, b, r = extended(9, 4), extended(4, 2), extended(9, 2)
    for found, left, right in [
        (SlicedMatrix(A).times(b), value(A), value(b)),
        (dot(A, b), value(A), value(b)),
        (SlicedMatrix(A).transpose_times(r), value(A).T, value(r)),
    ]:
        error, size = abs(value(found) - left @ right), abs(left) @ abs(right)
        assert (error <= 1e-30 * size.max(axis=0)).all()


@given(st.integers(0, 999), st.sampled_from([0, 1, 2000]), st.sampled_from([0, 0.5]))
def test_powers_seen_once_have_the_digits_they_claim(seed, level, alpha):
    rng = np.random.default_rng(seed)
    x, y = level + np.sort(rng.lognormal(size=40)), rng.normal(size=40)
    cuts = np.sort(rng.choice(np.arange(1, 40), 5, replace=False))
    parts = [rw.summarize(x[i], y[i], degree=5) for i in np.split(np.arange(40), cuts)]
    total = functools.reduce(operator.add, parts)
    solution = rw.Problem.from_summary(total, alpha, standardize=True).solve()
    coef, _, fitted = exact.fit(x, y, alpha, degree=5, standardize=True)
    assert 4 < solution.digits <= exact.digits(solution.coef, coef)
    assert_allclose(solution.predict(x), fitted, atol=1e-8)


def test_a_power_that_is_constant_stays_so_through_merges():
    x, y = np.resize([-1.0, 1, 1], 30), exact.sample(30)[1]
    total = rw.summarize(x[:4], y[:4], degree=3) + rw.summarize(x[4:], y[4:], degree=3)
    for standardize in (False, True):
        found = rw.Problem.from_summary(total, standardize=standardize).solve()
        assert_allclose(
            found.coef, exact.fit(x, y, degree=3, standardize=standardize)[0], atol=1e-12
        )


@pytest.mark.parametrize("swap", [False, True])
def test_both_forms_of_summary_add_up_in_either_order(swap):
    X, y = exact.sample(200, 3)
    y[100:] = X[100:] @ [3, 0, -1]
    parts = [rw.Ridge().fit(X[:100], y[:100]).summary_, rw.summarize(X[100:], y[100:])]
    assert type(parts[0]) is not type(parts[1])
    solution = rw.Problem.from_summary(parts[swap] + parts[not swap]).solve()
    assert 10 < solution.digits <= exact.digits(solution.coef, exact.fit(X, y)[0])
    with pytest.raises(TypeError):
        parts[0] + 1
