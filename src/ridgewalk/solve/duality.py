"""How near a θ is to the lasso's minimum: its slopes against their rounding, and its duality gap.

Each function takes a stack of θ too, and then `l1` and `ridge` may have a row for each.
"""

import numpy as np

from ridgewalk.numerics.arrays import EPS, Array, Mask
from ridgewalk.solve.bounds import Bounds
from ridgewalk.solve.objective import Objective, SparseObjective, soft_threshold

GAP_TOLERANCE = 1e-10  # of the cost at θ = 0
SLOPE_MARGIN = 1000  # the other columns' rounding may move a slope by this times its own


def allowed_gap(J: Objective, tolerance: float = GAP_TOLERANCE) -> float:
    return tolerance * J.size**2 / 2


def slope_rounding(J: Objective, theta: Array) -> Array:
    """A slope within 16 roundings of the terms that it is summed from counts as zero."""
    ridge = J.ridge * (np.abs(theta) + np.abs(J.prior))
    return np.asarray(16 * EPS * (J.term_sizes(theta) + ridge))


def kkt_violation(gradient: Array, theta: Array, l1: Array, bounds: Bounds | None) -> Array:
    """How steeply the cost falls as each coefficient leaves its rest, at 0 or on a bound."""
    if bounds is None:
        return np.asarray(np.abs(gradient) - l1)
    up = np.where(theta < bounds.upper, -gradient - np.where(theta < 0, -l1, l1), -np.inf)
    down = np.where(theta > bounds.lower, gradient - np.where(theta > 0, -l1, l1), -np.inf)
    return np.maximum(up, down)


def is_stationary(J: Objective, theta: Array) -> Mask:
    """Whether no slope is more than its rounding."""
    slope = kkt_violation(gradient := J.smooth_gradient(theta), theta, J.l1, J.bounds)
    if J.bounds is None:
        slope = np.where(theta, np.abs(gradient + np.copysign(J.l1, theta)), slope)
    return np.asarray((slope <= slope_rounding(J, theta)).all(-1))


def duality_gap(J: Objective, theta: Array) -> Array:
    """J(θ) less the dual objective at the residual, shrunk until it is feasible."""
    gradient, size = J.smooth_gradient(theta), np.abs(theta)
    if J.bounds or J.penalty_rows or np.count_nonzero(J.prior) or isinstance(J, SparseObjective):
        return _bounded_gap(J, theta, gradient)
    lengths = np.sqrt(J.diagonal)
    terms = (J.target @ J.target) ** 0.5 + np.vecdot(size, lengths)
    excess = np.abs(gradient) - 4 * EPS * lengths * terms[..., None]  # rounding is no violation
    shrink = _shrink(J.l1, excess)
    gap = _cost_of_shrinking(J, theta, shrink) + shrink * np.vecdot(theta, gradient)
    return np.asarray(np.maximum(gap + np.vecdot(size, J.l1), 0))


def _shrink(l1: Array, slope: Array) -> Array:
    """The largest factor, up to 1, that brings every slope within its l1."""
    if not np.count_nonzero(over := slope > l1):
        return np.ones(over.shape[:-1])
    return np.asarray(np.divide(l1, slope, out=np.ones(over.shape), where=over).min(-1, initial=1))


def _cost_of_shrinking(J: Objective, theta: Array, shrink: Array) -> Array:
    lost = np.asarray((1 - shrink) ** 2)
    return lost * (J.smooth_cost(theta) - J.floor) if np.count_nonzero(lost) else lost


def _bounded_gap(J: Objective, theta: Array, gradient: Array) -> Array:
    """The same, where a slope need only be feasible towards a side that has no bound. Each
    coordinate adds the most that the linearised cost could gain at a bound or at 0."""
    bounds = J.bounds or Bounds.none(theta.shape[-1])
    best = np.where(theta == 0, np.clip(gradient, -J.l1, J.l1), -J.l1 * np.sign(theta))
    gradient = best + soft_threshold(gradient - best, SLOPE_MARGIN * slope_rounding(J, theta))
    endless = np.isinf(np.where(gradient > 0, bounds.lower, bounds.upper))
    shrink, gains = _shrink(J.l1, np.abs(gradient) * endless), np.zeros(theta.shape)
    for corner in (bounds.lower, bounds.upper, bounds.clip(np.zeros(theta.shape[-1]))):
        if (finite := np.isfinite(corner)).any():
            end = np.where(finite, corner, theta)
            gain = shrink[..., None] * gradient * (theta - end) + J.l1 * (abs(theta) - abs(end))
            gains = np.maximum(gains, gain)
    return np.asarray(_cost_of_shrinking(J, theta, shrink) + gains.sum(axis=-1))
