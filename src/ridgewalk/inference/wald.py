"""Wald's test of linear constraints, in whitened coefficients."""

import math
from collections.abc import Callable

import numpy as np

from ridgewalk.inference.sandwich import Sandwich
from ridgewalk.numerics.arrays import Array, Mask

PINNED_SHARE = 1e-8  # of an estimate's variance; any more from rows of leverage 1 is not rounding
NO_VARIANCE = 1e-13  # a robust variance below this share of the classical one is only rounding


def wald(rows: Array, gap: Array, sandwich: Sandwich, sigma: float) -> tuple[int, float]:
    """How many constraints are independent, and their F.

    Each has a row such that Cov(gap) = rows·meat·rowsᵀ, where `gap` is by how much it is missed.
    """
    lengths = np.maximum(np.linalg.norm(rows, axis=1), 1e-300)
    U, s, Vt = np.linalg.svd(rows / lengths[:, None], full_matrices=False)
    count = int(np.count_nonzero(s > 1e-10))
    z, basis = U[:, :count].T @ (gap / lengths) / s[:count], Vt[:count]
    return count, f_statistic(z, sandwich, sigma, lambda square: basis @ square @ basis.T)


def f_statistic(
    z: Array, sandwich: Sandwich, sigma: float, project: Callable[[Array], Array]
) -> float:
    """For whitened estimates z, onto which `project` takes a covariance.

    NaN unless theirs is positive definite, which too few clusters or two ways of them prevent.
    """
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
