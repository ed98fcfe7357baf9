"""Sums by a key, and the root of a tall matrix, against plain ways to get them."""

import functools
import operator

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from ridgewalk.data.features import Identity
from ridgewalk.data.gram import GramSummary
from ridgewalk.data.groups import GroupSums, KeyIndex
from ridgewalk.data.level_scatter import LevelScatter
from ridgewalk.data.qr import QRSummary
from ridgewalk.data.rows import Block
from ridgewalk.numerics.arrays import triangle
from ridgewalk.numerics.double_double import DoubleDouble


@pytest.mark.parametrize("kind", [np.int32, np.int64, np.uint64, np.float64])
def test_sums_of_many_blocks_are_those_of_pandas(kind):
    rng = np.random.default_rng(0)
    keys = rng.choice(rng.integers(-(2**31), 2**31, 2000), 9000).astype(kind)
    values, weights = rng.normal(size=(9000, 3)), rng.uniform(size=9000)
    blocks = np.array_split(np.arange(9000), 40)
    sums = (GroupSums.of(keys[rows], [(values[rows], weights[rows])]) for rows in blocks)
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


@pytest.mark.parametrize("form", [GramSummary, QRSummary])
@pytest.mark.parametrize("blocks", [1, 3, 40])
def test_the_scatter_within_levels_is_that_of_pandas(form, blocks):
    """The levels lie far apart, so that the total less the means' scatter would cancel."""
    rng = np.random.default_rng(0)
    levels, weights = rng.integers(300, size=4000), rng.uniform(0.1, 2, 4000)
    values = rng.normal(size=(4000, 3)) + 1e6 * rng.normal(size=(300, 3))[levels]
    features, origin = Identity(2), DoubleDouble.of(np.zeros(3))

    def scatter(rows):
        X = np.column_stack([values[rows, :2], levels[rows]])
        block = Block(X, values[rows, 2:], weights[rows], features, rows, rows)
        return LevelScatter.of(block, form, origin, None)

    parts = map(scatter, np.array_split(np.arange(4000), blocks))
    found = functools.reduce(operator.add, parts).summary(features, origin)
    totals = np.bincount(levels, weights)
    means = pd.DataFrame(values * weights[:, None]).groupby(levels).sum().values / totals[:, None]
    deviations = (values - means[levels]) * np.sqrt(weights)[:, None]
    assert found.count == 4000
    assert_allclose(found.weights, totals)
    assert_allclose(found.means, means, 1e-14)
    assert_allclose(found.within.T @ found.within, deviations.T @ deviations, atol=1e-6)
