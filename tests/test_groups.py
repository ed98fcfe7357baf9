"""Sums by a key, and the root of a tall matrix, against plain ways to get them."""

import functools
import operator

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from ridgewalk.data.groups import GroupSums, KeyIndex
from ridgewalk.numerics.arrays import triangle


@pytest.mark.parametrize("kind", [np.int32, np.int64, np.uint64, np.float64])
def test_sums_of_many_blocks_are_those_of_pandas(kind):
    rng = np.random.default_rng(0)
    keys = rng.choice(rng.integers(-(2**31), 2**31, 2000), 9000).astype(kind)
    values, weights = rng.normal(size=(9000, 3)), rng.uniform(size=9000)
    blocks = np.array_split(np.arange(9000), 40)
    sums = (GroupSums.of(keys[rows], [values[rows]], weights[rows]) for rows in blocks)
    found, (totals,) = functools.reduce(operator.add, sums).total()
    expected = pd.DataFrame(values * weights[:, None]).groupby(keys).sum()
    assert_array_equal(found, expected.index)
    assert_allclose(totals, expected, atol=1e-13)


def test_an_absent_key_gets_the_place_of_another():
    keys, asked = np.arange(0, 3000, 3), np.arange(-50, 3050)
    assert_array_equal(keys[KeyIndex(keys).find(asked)] == asked, np.isin(asked, keys))


def test_the_triangle_of_a_tall_matrix():
    matrix = np.random.default_rng(0).normal(size=(9001, 5)) * np.logspace(-8, 8, 5)
    assert_allclose(abs(triangle(matrix)), abs(np.linalg.qr(matrix, mode="r")), 1e-9)
