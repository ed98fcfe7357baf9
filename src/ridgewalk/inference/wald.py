"""Wald's test of linear constraints, in whitened coefficients."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.special import fdtrc, fdtri, fdtridfd

from ridgewalk.inference.sandwich import Sandwich
from ridgewalk.numerics.arrays import Array, Mask

PINNED_SHARE = 1e-8  # of an estimate's variance; any more from rows of leverage 1 is not rounding
NO_VARIANCE = 1e-13  # a robust variance below this share of the classical one is only rounding
GROUPS_EACH = 12  # with so many for each further constraint, Hotelling's T² is nearly F
Projection = Callable[[Array], Array]


class FTest(NamedTuple):
    """Of `df` independent constraints."""

    df: float
    f: float
    dof: float

    @property
    def p(self) -> float:
        return float(fdtrc(self.df, self.dof, self.f))


def wald(rows: Array, gap: Array, sandwich: Sandwich, sigma: float) -> FTest:
    """Each constraint is missed by its `gap`, and has a row: Cov(gap) = rows·meat·rowsᵀ."""
    lengths = np.maximum(np.linalg.norm(rows, axis=1), 1e-300)
    U, s, Vt = np.linalg.svd(rows / lengths[:, None], full_matrices=False)
    count = int(np.count_nonzero(s > 1e-10))
    z, basis = U[:, :count].T @ (gap / lengths) / s[:count], Vt[:count]
    return f_test(z, sandwich, sigma, lambda square: basis @ square @ basis.T)


def f_test(z: Array, sandwich: Sandwich, sigma: float, project: Projection) -> FTest:
    """For whitened estimates z, onto which `project` takes a covariance."""
    count, f, dof = len(z), _f(z, sandwich, sigma, project), sandwich.dof
    if sandwich.excess is None or not f > 0:
        return FTest(count, f, dof)
    if count > dof and not sandwich.width:  # though widened errors may have filled the rank
        return FTest(count, math.nan, dof)
    whole = _f(z, sandwich._replace(meat=sandwich.meat + sandwich.excess), sigma, project)
    ratio = np.fmax(f / whole, 1)
    if not sandwich.width:  # a chosen lag's F has allowed for that
        ratio *= _of_several(count, dof, ratio)
    return FTest(count, f, float(_fewer(dof, ratio, count)))


def _of_several(count: int, dof: float, ratio: float) -> float:
    """How much more Hotelling's T² asks of several constraints than F does, beyond what it asks of
    one. Groups of leverage h give a jackknife a `ratio` of (1 − h)⁻², and count as so few."""
    few = min(dof, count * (1 + 1 / max(2 - 2 / math.sqrt(ratio), 1e-9)))
    if not few / GROUPS_EACH < count - 1 < few:
        return 1
    left = few + 1 - count
    several, one = fdtri(count, [left, dof], 0.95), fdtri(1, [few, dof], 0.95)
    return float(few / left * several[0] / several[1] * one[1] / one[0])


def degrees_of_freedom(rows: Array, sandwich: Sandwich) -> Array:
    """Of the t of each whitened row's estimate."""
    if sandwich.excess is None:
        return np.full(len(rows), sandwich.dof)
    variance, excess = (np.vecdot(rows @ each, rows) for each in (sandwich.meat, sandwich.excess))
    return _fewer(sandwich.dof, 1 + excess / np.where(variance > 0, variance, np.inf))


def _fewer(dof: float, ratio: Array, count: int = 1) -> Array:
    """The degrees of freedom at which a 5% test needs an F that is so many times as large."""
    fewer = fdtridfd(count, 0.95, fdtri(count, dof, 0.95) * ratio)
    return np.where(ratio > 1 + 1e-6, fewer, dof)


def _f(z: Array, sandwich: Sandwich, sigma: float, project: Projection) -> float:
    """NaN unless the covariance is positive definite, which too few clusters or two ways of them
    prevent."""
    meat, pinned = project(sandwich.meat), project(sandwich.pinned)
    if not (len(z) and np.isfinite(meat).all() and pinned.trace() < PINNED_SHARE):
        return math.nan
    if np.linalg.eigvalsh(meat)[0] <= NO_VARIANCE * max(sigma**2, sandwich.meat.diagonal().max()):
        return math.nan
    return float(z @ np.linalg.solve(meat, z)) / len(z) * _hotelling(len(z), sandwich)


def _hotelling(count: int, sandwich: Sandwich) -> float:
    """As in Hotelling's T², the inverse of an unsure covariance is too large: the more so, the more
    constraints there are for the window and for the times. The powers are set by simulation."""
    if not (sandwich.width and sandwich.units):
        return 1
    left = 1 - (count - 1) / sandwich.units
    return left**2 / (1 + (count - 1) * sandwich.width / 2) if left > 0 else math.nan


def rests_on_pinned(rows: Array, pinned: Array) -> Mask:
    """Which estimates depend on a row of leverage 1, of whose noise robust errors know nothing."""
    shares = np.vecdot(rows @ pinned, rows)
    return np.asarray(shares > PINNED_SHARE * np.vecdot(rows, rows))
