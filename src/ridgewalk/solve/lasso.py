"""Lasso and elastic net: coordinate descent on the objective, to a checked duality gap.

Coordinate steps find which coefficients are zero. They crawl when columns are correlated, so each
sweep is followed by a Newton step on the others, which ends the work once the zeros are right.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack, null_space

from ridgewalk.numerics.arrays import EPS, Array, Indices, column_norms, invert, triangle
from ridgewalk.solve.objective import Objective, soft_threshold
from ridgewalk.solve.rank import DEPENDENT

GAP_TOLERANCE = 1e-10  # of the cost at θ = 0
MAX_SWEEPS = 1000


class LassoFit(NamedTuple):
    theta: Array
    gap: float
    converged: bool


def solve_lasso(objective: Objective, start: Array | None = None) -> LassoFit:
    theta = np.zeros(len(objective.l1)) if start is None else start.copy()
    lengths = np.sqrt(objective.diagonal)
    size = np.sqrt(objective.target @ objective.target + 2 * objective.floor)
    previous = np.inf
    for sweeps in range(1, MAX_SWEEPS + 1):
        # Entry j of the gradient sums xⱼ·(Σₖ xₖθₖ − y), whose terms are at most ‖xⱼ‖·(‖y‖ +
        # Σ|θₖ|·‖xₖ‖) by Cauchy and Schwarz. A slope within 16 roundings of that counts as zero.
        rounding = 16 * EPS * lengths * (size + np.abs(theta) @ lengths)
        slope = np.abs(objective.gradient(theta))
        if (slope <= rounding).all():
            break
        waiting = np.flatnonzero((theta == 0) & (slope > rounding))
        steepest = waiting[np.argsort(-slope[waiting] / lengths[waiting])]
        _sweep(objective, theta, steepest[: max(10, np.count_nonzero(theta))])
        _newton(objective, theta)
        cost = float(objective.cost(theta))
        stalled = cost >= previous and sweeps > 3
        if stalled and _gap(objective, theta) <= GAP_TOLERANCE * size**2 / 2:
            break
        previous = cost
    gap = _gap(objective, theta)
    return LassoFit(theta, gap, bool(gap <= GAP_TOLERANCE * size**2 / 2))


def pinned(J: Objective) -> Objective:
    """J with a row for each dependency among unpenalised columns, to hold them at least norm."""
    if len(free := np.flatnonzero((J.l1 == 0) & (J.diagonal > 0))) < 2:
        return J
    lengths = np.sqrt(J.diagonal[free])
    null = null_space(triangle(J.root[:, free] / lengths), DEPENDENT).T / lengths
    rows = np.zeros((len(null), len(J.l1)))
    rows[:, free] = null / column_norms((null / lengths).T)[:, None]
    return replace(J, root=np.vstack([J.root, rows]), target=np.pad(J.target, (0, len(rows))))


def lasso_path(unit: Objective, penalties: Array) -> list[LassoFit]:
    """The fit at each multiple of `unit`'s l1, each started from that of the next larger."""
    fits: dict[int, LassoFit] = {}
    theta, unit = None, pinned(unit)
    for index in np.argsort(-penalties):
        fits[index] = solve_lasso(unit.with_l1(penalties[index] * unit.l1), theta)
        theta = fits[index].theta
    return [fits[index] for index in range(len(penalties))]


def _sweep(objective: Objective, theta: Array, coordinates: Indices) -> None:
    """Minimise exactly along each coordinate in turn."""
    misfit = objective.root @ theta - objective.target
    for j in coordinates:
        column, curvature = objective.root[:, j], objective.diagonal[j]
        correlation = curvature * theta[j] - column @ misfit - objective.ridge[j] * theta[j]
        best = soft_threshold(correlation, objective.l1[j]) / curvature + 0.0
        misfit += (best - theta[j]) * column
        theta[j] = best


def _newton(objective: Objective, theta: Array) -> None:
    """Minimise over the non-zero coefficients, dropping each one that reaches zero on the way."""
    while len(active := np.flatnonzero(theta)):
        step = -_solve_active(objective, active, objective.gradient(theta)[active])
        crossing = (step * theta[active] < 0) & (objective.l1[active] > 0)
        to_zero = np.full(len(active), np.inf)
        to_zero[crossing] = -theta[active][crossing] / step[crossing]
        theta[active] += min(1, to_zero.min()) * step
        if to_zero.min() > 1:
            return
        theta[active[to_zero.argmin()]] = 0


def _solve_active(objective: Objective, active: Indices, slope: Array) -> Array:
    """Hessian⁻¹·slope on the active columns."""
    if not objective.wide:
        R, failed = lapack.dpotrf(objective.hessian[np.ix_(active, active)])
        if not failed and (R.diagonal() ** 2 > 1e-7 * objective.diagonal[active]).all():
            return np.asarray(lapack.dpotrs(R, slope)[0])
    return np.asarray(lapack.dpotrs(_active_factor(objective, active), slope)[0])


def _active_factor(objective: Objective, active: Indices) -> Array:
    """The Hessian's root by QR. Along a dependency, the damping makes the step very long."""
    damping = np.sqrt(objective.ridge[active] + 1e-24 * objective.diagonal[active])
    return triangle(np.vstack([objective.root[:, active], np.diag(damping)]))


def lasso_error(objective: Objective, theta: Array, epsilon: float) -> Array:
    """A bound on the error of each coefficient, given that the zeros are right.

    The error is H⁻¹·g for the true gradient g, and |H⁻¹ⱼₖ| ≤ √(H⁻¹ⱼⱼ·H⁻¹ₖₖ). The terms are added as
    independent ones, and g is the computed gradient plus its rounding, as in `solve_lasso`.
    """
    error, active = np.zeros(len(theta)), np.flatnonzero(theta)
    if len(active):
        lengths = np.sqrt(objective.diagonal[active])
        size = np.sqrt(2 * objective.smooth_cost(0 * theta)) + np.abs(theta[active]) @ lengths
        slope = np.abs(objective.gradient(theta)[active]) + epsilon * lengths * size
        sensitivity = column_norms(invert(_active_factor(objective, active)).T)
        error[active] = sensitivity * np.linalg.norm(sensitivity * slope)
    return error


def _gap(objective: Objective, theta: Array) -> float:
    """J(θ) less the dual objective at the residual, shrunk until it is feasible."""
    gradient, l1 = objective.smooth_gradient(theta), objective.l1
    lengths = np.sqrt(objective.diagonal)
    size = np.linalg.norm(objective.target) + np.abs(theta) @ lengths
    excess = np.abs(gradient) - 4 * EPS * lengths * size  # its rounding is no violation
    over = excess > l1
    shrink = float((l1[over] / excess[over]).min(initial=1))
    reducible = objective.smooth_cost(theta) - objective.floor
    gap = (1 - shrink) ** 2 * reducible + shrink * theta @ gradient + l1 @ abs(theta)
    return max(float(gap), 0)
