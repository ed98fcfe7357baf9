"""How far a series may stray from 0 after its end, given how it has moved so far.

The working model is a line, AR(1) noise, white noise and a slope that may wander. Each mix of them
continues the series by universal kriging, and counts by its restricted likelihood.
"""

from functools import lru_cache
from itertools import product
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr, ndtri, stdtrit

from ridgewalk.numerics.arrays import Array

STEPS = np.geomspace(0.5, 2**14, 31)  # after the last value
MEMORIES = np.geomspace(1 / 100, 4, 7)  # of the AR part, in lengths of the series
WHITE = (0.001, 0.2, 0.6, 0.95)  # its share of the variance about a line
BENDS = (0, *5.0 ** np.arange(-1, 7))  # the slope's variance along a parabola, over the others'
# The chance beforehand that the slope wanders. More makes far intervals too wide where it does not.
BENDING = 0.2


class Mix(NamedTuple):
    """For a series y, at a variance that is yet to be estimated."""

    whiten: Array  # takes y to independent contrasts, which no line changes
    belief: float  # the logarithm of the prior, over the root of the contrasts' determinant
    forecast: Array  # takes y to its mean at each of `STEPS`
    variance: Array  # about that mean
    typical: Array  # the variance about the line, if y is not known


@lru_cache(maxsize=64)
def reach(series: tuple[float, ...], noise: float, level: float) -> Array:
    """At each of `STEPS`, the bound within ± which the series, plus independent noise of that
    variance, lies with probability `level`. A second row has that of a typical series of its kind,
    less its own line."""
    whiten, belief, forecast, variance, typical = _mixes(len(series))
    y, dof, tail = np.array(series), len(series) - 2, (1 + level) / 2
    scale = np.mean((whiten @ y) ** 2, axis=1) + 1e-30
    belief = belief - dof / 2 * np.log(scale)
    chance = np.exp(belief - belief.max())
    # Each mix's t stands as the normal that has the same interval.
    scale *= (stdtrit(dof, tail) / ndtri(tail)) ** 2
    mean = np.abs([forecast @ y, np.zeros_like(typical)])
    sd = np.sqrt(scale[:, None] * np.array([variance, typical]) + noise)
    low, high = ndtri(tail) * sd.min(axis=1), (mean + ndtri(tail) * sd).max(axis=1)
    for _ in range(20):
        middle = np.sqrt(low * high)
        outside = ndtr((mean - middle[:, None]) / sd) + ndtr((-mean - middle[:, None]) / sd)
        short = chance @ outside > (1 - level) * chance.sum()
        low, high = np.where(short, middle, low), np.where(short, high, middle)
    return np.asarray(high)


@lru_cache(maxsize=4)
def _mixes(count: int) -> list[Array]:
    """Each field of `Mix`, for all the mixes."""
    times = np.append(np.arange(count), count - 1 + STEPS) / count
    distance = np.abs(times[:, None] - times)
    basis = np.linalg.qr(np.vander(times[:count], 3, increasing=True), "complete").Q
    line = np.vander(times[count:], 2) @ np.linalg.pinv(np.vander(times[:count], 2))
    # The contrasts, of which the first is a parabola, and then the errors of a line's forecasts.
    contrasts, past = basis[:, 2:].T, slice(count - 2)
    change = np.block([[contrasts, np.zeros((count - 2, len(STEPS)))], [-line, np.eye(len(STEPS))]])
    independent, bending = change @ change.T, change @ distance**3 @ change.T
    lasting = {memory: change @ np.expm1(-distance / memory) @ change.T for memory in MEMORIES}

    def mix(memory: float, white: float, bend: float) -> Mix:
        K = lasting[memory] / lasting[memory].diagonal()[past].mean()
        K = white * independent + (1 - white) * K
        K += bend * K[0, 0] / bending[0, 0] * bending
        inverse = np.linalg.inv(np.linalg.cholesky(K[past, past]))
        whiten, shared = inverse @ contrasts, K[past.stop :, past] @ inverse.T
        prior = (BENDING / (len(BENDS) - 1) if bend else 1 - BENDING) / memory  # about flat in ρ
        belief = np.log(prior) + np.log(inverse.diagonal()).sum()
        typical = K.diagonal()[past.stop :]
        variance = typical - np.vecdot(shared, shared)
        return Mix(whiten, belief, line + shared @ whiten, variance, typical)

    mixes = (mix(*each) for each in product(MEMORIES, WHITE, BENDS))
    return [np.array(field) for field in zip(*mixes, strict=True)]
