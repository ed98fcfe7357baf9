"""How far the fit's own forecasts missed, from many origins and at several horizons."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.special import chdtri, fdtri

from ridgewalk.data.groups import long_gaps
from ridgewalk.inference.infer import Inference
from ridgewalk.model.design.posing import PosedTable
from ridgewalk.model.horizons import Backtest, Horizon
from ridgewalk.model.measuring.periods import Periods
from ridgewalk.model.measuring.uneven_noise import UnevenNoise
from ridgewalk.numerics.arrays import Array
from ridgewalk.tables.columns import Quantity
from ridgewalk.wording import quoted

ASTRAY = 3  # on 300 rows, noise with ρ = 0.9 about a true line exceeds this one time in eight
MOST_SERIES = 6  # that the rows of one time count as, since they may share more than their mean
HOLE = 0.02  # of the span, so that there are under 50
UNSEEN = 1e-10  # of a direction's information; a past with less leaves it as the whole fit has it


class Trial(NamedTuple):
    """Two estimates of σ², which agree if the model is true and its noise independent."""

    noise: float  # from the residuals of a fit to the past
    errors: Array  # from its forecasts of each later period
    shared: Array  # the part of those that is in the period's mean


def backtest(posed: PosedTable, periods: Periods, uneven: UnevenNoise | None) -> Backtest:
    times, sizes = posed.reading.tags()
    count, middle, last = len(periods.rows), periods.middle, periods.last
    origins = range(max(count // 3, 1), count)  # earlier ones have too short a past
    variances = _variances(posed, periods, uneven)
    trials = {origin: _trial(periods, origin, variances) for origin in origins}
    ends = [0, *(2**j for j in range(count.bit_length()) if 2**j <= max(count // 2, 1))]
    horizons = []
    for near, far in pairwise(ends):
        reached = [origin for origin in origins if origin + far <= count]
        errors = sum(trials[k].errors[near:far].mean() for k in reached)
        shared = sum(trials[k].shared[near:far].mean() for k in reached)
        noise = sum(trials[k].noise for k in reached)
        ahead = np.mean([middle[k + near : k + far].mean() - last[k - 1] for k in reached])
        # Each stretch of this length shows one error, and what lasts beyond it is shared by two.
        dof = (1 + len(origins) / far) / 2
        # A panel shows one for each of its series, as far as they stray apart.
        alike = (shared / (errors - noise)) ** 2 if errors - noise > shared else 1
        dof /= alike + (1 - alike) / min(sizes.mean(), MOST_SERIES)
        horizons.append(Horizon(ahead=float(ahead), ratio=errors / noise, dof=dof))
    units = periods.panel.units if periods.panel else None
    holes = long_gaps(np.sort(times), HOLE * np.ptp(times), 2.5)
    return Backtest(horizons=tuple(horizons), drift=periods.drift, holes=holes, units=units)


def about_backtest(
    posed: PosedTable, forecast: Backtest | None, inference: Inference | None
) -> Iterator[str]:
    """Only if terms are made of the time. Other fits are seldom for long forecasts."""
    time = posed.encoding.inputs.get(posed.reading.profile.selection.time or "")
    if not (forecast and inference and isinstance(time, Quantity)):
        return
    least = ASTRAY / 2 if inference.sandwich.wanders else ASTRAY
    # A short past says little of the noise, so a large ratio is likelier, as an F is than a χ².
    dof = posed.rows.count / 3 - inference.model.parameters
    chance = fdtri(1, max(dof, 1), 0.95) / chdtri(1, 0.05)
    if (ratio := forecast.horizons[-1].ratio) > least**2 * chance:
        yield (
            f"Long forecasts along {quoted(time.name)} from the earlier rows missed by "
            f"{ratio**0.5:,.0f} times as much as independent noise would explain. Prediction "
            "intervals are widened to match, but if the trend bends, it may stray further."
        )


def _variances(posed: PosedTable, periods: Periods, uneven: UnevenNoise | None) -> Array:
    """Of each period's noise, up to a factor."""
    if not (uneven and uneven.variance):
        return np.ones(len(periods.rows))
    sampled, period = np.unique(periods.last.searchsorted(uneven.sample.times), return_inverse=True)
    means = np.bincount(period, uneven.of_sample(posed.encoding)) / np.bincount(period)
    return np.interp(np.arange(len(periods.rows)), sampled, means)


def _trial(periods: Periods, origin: int, variances: Array) -> Trial:
    """The fit to the periods before `origin`, at the same penalty. Noise that has grown since is
    expected, as a new row's own variance has that already."""
    grams, rows, levels = periods.grams, periods.rows, periods.levels
    future = grams[origin:].sum(axis=0)
    information, vectors = np.linalg.eigh(np.eye(len(future) - 1) - future[:-1, :-1])
    seen = information > UNSEEN
    inverse = (vectors[:, seen] / information[seen]) @ vectors[:, seen].T
    # Without the future's rows, the whitened coefficients fall by (I − QᵀQ)⁻¹·Qᵀe.
    change = np.append(inverse @ future[:-1, -1], 1)
    own_squares, own_leverage = levels.before(origin) if levels else (0, 0)
    squares = np.maximum(grams @ change @ change + own_squares, 0)
    leverage = np.einsum("kij,ij->k", grams[:, :-1, :-1], inverse) + own_leverage
    level = grams[:, 0, 0]  # which is 0 with no intercept
    shared = np.divide((grams[:, 0] @ change) ** 2, level, out=squares.copy(), where=level > 0)
    noise = squares[:origin].sum() / max((rows - leverage)[:origin].sum(), 1)
    # A past that is fitted exactly says nothing. Under a trend of one degree too few, the
    # residuals' variance would grow as the fourth power of the length.
    least = (rows[:origin].sum() / rows.sum()) ** 4
    growth = np.maximum(variances / np.average(variances[:origin], weights=rows[:origin]), 1)
    expected = np.maximum(rows * growth + leverage, 1)
    return Trial(float(max(noise, least)), *(np.array([squares, shared]) / expected)[:, origin:])
