"""Noise that differs between the levels of a category, as between large firms and small ones."""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import fdtrc

from ridgewalk.model.layout import levels_in
from ridgewalk.model.measuring.noise_scores import FALSE_ALARMS, FEWEST_ROWS, Sample, normal_ranks
from ridgewalk.model.record import flat
from ridgewalk.model.variance_function import ByLevel
from ridgewalk.numerics.arrays import Array, Indices
from ridgewalk.tables.columns import Category
from ridgewalk.tables.encoding import Encoding

SPELLS = 3  # of a level's rows in time
CLEAR = 3  # standard errors, for the rows' own order to count as one in time
SPILL = 8  # set by simulation, for a lag-one correlation of the noise of up to 0.95


class LevelNoise(NamedTuple):
    """What a category says of the sizes of a sample's residuals.

    Attributes:
        expected: Each row's, by its level's other rows, over the mean.
        factor: That of the noisier levels, over that of the rest.
    """

    stored: ByLevel
    expected: Array
    factor: float


def level_noise(
    encoding: Encoding, category: Category, sample: Sample, sizes: Array, *, timed: bool
) -> LevelNoise | None:
    """Each level's mean size, drawn toward that of them all by as much as chance would explain
    (Bühlmann 1967). None unless the levels clearly differ."""
    if len(sizes) < FEWEST_ROWS or not sizes.any():
        return None
    levels, count = levels_in(encoding, category, sample.X), len(category.levels)
    rows = np.bincount(levels, minlength=count)
    ranks, units, inflation = normal_ranks(sizes), np.arange(len(levels)), 1.0
    residuals = sample.residuals * sample.roots
    if timed or _lasting(levels, sample.times, residuals) > CLEAR / math.sqrt(len(sizes)):
        units, lasting = _spells(levels, rows, sample.times), _lasting(levels, sample.times, ranks)
        inflation += SPILL * lasting / (1 - lasting) * SPELLS / rows[rows > 0].mean()
    if (f := _clear_f(levels, units, ranks, inflation)) is None:
        return None
    f *= math.sqrt(inflation)  # which is set for the test's far tail
    trust, relative = rows[rows > 0].mean() / (f - 1), sizes / sizes.mean()
    sums, rows = np.bincount(levels, relative, count) + trust, rows + trust
    each = (sums / rows)[levels]
    stored = ByLevel(
        variable=category.name,
        values=flat(2 * np.log(sums / rows)),
        rows=flat(rows),
        average=math.log(np.mean(each**2)),
    )
    noisier = each > each.mean()
    factor = each[noisier].mean() / each[~noisier].mean()
    return LevelNoise(stored, (sums[levels] - relative) / (rows[levels] - 1), float(factor))


def _spells(levels: Indices, rows: Indices, times: Array) -> Indices:
    """A number for each stretch of each level's rows. Rows of one time stay together."""
    rank = np.unique(times, return_inverse=True)[1]
    keys = levels * len(levels) + rank
    before = np.sort(keys).searchsorted(keys) - (rows.cumsum() - rows)[levels]
    return np.asarray(SPELLS * levels + SPELLS * before // rows[levels])


def _means(labels: Indices, values: Array) -> Array:
    """For each row, that of the rows with its label."""
    return np.asarray(np.bincount(labels, values)[labels] / np.bincount(labels)[labels])


def _lasting(levels: Indices, times: Array, values: Array) -> float:
    """Their correlation from one of a level's rows to the next."""
    order = np.lexsort((times, levels))
    follows = (np.diff(levels[order]) == 0) & (np.diff(times[order]) > 0)
    within = (values - _means(levels, values))[order]
    return float(np.clip((within[1:] * follows) @ within[:-1] / (within @ within or 1), 0, 0.99))


def _clear_f(levels: Indices, units: Indices, values: Array, inflation: float) -> float | None:
    """The F of the levels against the units within them, if that is beyond chance."""
    of_level, of_unit = _means(levels, values), _means(units, values)
    count, more = len(np.unique(levels)), len(np.unique(units))
    between, within = np.var(of_level), np.var(of_unit - of_level)
    if not (1 < count < more and within > 0):
        return None
    f = float(between / (count - 1) / (within / (more - count))) / inflation
    return f if fdtrc(count - 1, more - count, f) < FALSE_ALARMS / 5 else None
