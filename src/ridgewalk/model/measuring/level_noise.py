"""Noise that differs between the levels of a category, as between large firms and small ones."""

import math
from typing import Any, NamedTuple

import numpy as np
from scipy.special import fdtrc

from ridgewalk.model.layout import levels_in
from ridgewalk.model.measuring.noise_scores import FALSE_ALARMS, FEWEST_ROWS, Sample, normal_ranks
from ridgewalk.model.record import flat
from ridgewalk.model.variance_function import ByLevel
from ridgewalk.numerics.arrays import Array, Indices, label_means, ratio
from ridgewalk.tables.columns import Category
from ridgewalk.tables.encoding import Encoding

SPELLS = 3  # of a level's rows in time
CLEAR = 3  # standard errors, for the rows' own order to count as one in time
FEW_EACH = 30  # rows of a level, whose residuals then share the error of its mean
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
    rho = _lasting(levels, sample.times, residuals := sample.residuals * sample.roots)
    if timed or rho > CLEAR / math.sqrt(len(sizes)):
        units, lasting = _spells(levels, rows, sample.times), _lasting(levels, sample.times, ranks)
        inflation += SPILL * lasting / (1 - lasting) * SPELLS / rows[rows > 0].mean()
    if (f := _clear_f(levels, units, ranks, inflation)) is None:
        return None
    if rows[rows > 0].mean() < FEW_EACH and not _scatter_differs(levels, rows, residuals):
        return None
    f *= math.sqrt(inflation)  # which is set for the test's far tail
    trust, relative = rows[rows > 0].mean() / (f - 1), sizes / sizes.mean()
    sums: Any = np.bincount(levels, relative, count)
    trust = _limited(trust, sums / np.maximum(rows, 1), rows, inflation)
    sums, counted = sums + trust, rows + trust
    each = (sums / counted)[levels]
    stored = ByLevel(
        variable=category.name,
        values=flat(2 * np.log(sums / counted)),
        rows=flat(rows * (1 - rho**2) / (1 + rho**2) + trust),
        average=math.log(np.mean(each**2)),
    )
    noisier = each > each.mean()
    factor = each[noisier].mean() / each[~noisier].mean()
    return LevelNoise(stored, (sums[levels] - relative) / (counted[levels] - 1), float(factor))


def _limited(trust: float, means: Array, rows: Indices, inflation: float) -> Array:
    """The rows' worth of belief in the common size, but for each level no more than moves its own
    mean by one row's part of it (after Efron and Morris 1972). One may be unlike the rest."""
    step = np.maximum(means, 1e-3) * math.sqrt(inflation) / np.maximum(rows, 1)
    beyond = np.abs(means - 1) - step
    return np.where((beyond > 0) & (rows > 0), np.minimum(trust, ratio(rows * step, beyond)), trust)


def _scatter_differs(levels: Indices, rows: Indices, residuals: Array) -> bool:
    """About each level's median (Brown and Forsythe 1974). One far target moves a small level's
    mean, and so makes all its residuals large."""
    order, starts = np.lexsort((residuals, levels)), rows.cumsum() - rows
    levels, residuals = levels[order], residuals[order]
    below, above = ((starts + middle)[levels] for middle in ((rows - 1) // 2, rows // 2))
    sizes = np.abs(residuals - (residuals[below] + residuals[above]) / 2)
    free = np.arange(len(levels)) != below  # one row of each level has gone into its median
    ranks = normal_ranks(sizes[free])
    return bool(_clear_f(levels[free], np.arange(len(ranks)), ranks, 1, FALSE_ALARMS))


def _spells(levels: Indices, rows: Indices, times: Array) -> Indices:
    """A number for each stretch of each level's rows. Rows of one time stay together."""
    rank = np.unique(times, return_inverse=True)[1]
    keys = levels * len(levels) + rank
    before = np.sort(keys).searchsorted(keys) - (rows.cumsum() - rows)[levels]
    return np.asarray(SPELLS * levels + SPELLS * before // rows[levels])


def _lasting(levels: Indices, times: Array, values: Array) -> float:
    """Their correlation from one of a level's rows to the next."""
    order = np.lexsort((times, levels))
    follows = (np.diff(levels[order]) == 0) & (np.diff(times[order]) > 0)
    within = (values - label_means(levels, values))[order]
    return float(np.clip((within[1:] * follows) @ within[:-1] / (within @ within or 1), 0, 0.99))


def _clear_f(
    levels: Indices, units: Indices, values: Array, inflation: float, size: float = FALSE_ALARMS / 5
) -> float | None:
    """The F of the levels against the units within them, if that is beyond chance."""
    of_level, of_unit = label_means(levels, values), label_means(units, values)
    count, more = len(np.unique(levels)), len(np.unique(units))
    between, within = np.var(of_level), np.var(of_unit - of_level)
    if not (1 < count < more and within > 0):
        return None
    f = float(between / (count - 1) / (within / (more - count))) / inflation
    return f if fdtrc(count - 1, more - count, f) < size else None
