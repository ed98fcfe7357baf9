"""The lasso, the elastic net and bounds: coordinate descent, to a checked duality gap.

Coordinate steps find which coefficients are zero or on a bound. They crawl when columns are
correlated, so each sweep is followed by a Newton step on the others, which ends the work once that
active set is right.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.linalg import null_space

from ridgewalk.numerics.arrays import EPS, Array, Indices, Mask, column_norms, triangle
from ridgewalk.solve.active_set import is_solved_by_rows, moving, newton, sensitivities
from ridgewalk.solve.bounds import Bounds
from ridgewalk.solve.objective import Objective, soft_threshold
from ridgewalk.solve.penalty_matrix import SINGULAR, column_units, rowwise_qr, unit_rows
from ridgewalk.solve.rank import DEPENDENT
from ridgewalk.solve.stiff import is_stiff, settle
from ridgewalk.solve.wide_bounds import from_the_dual

GAP_TOLERANCE = 1e-10  # of the cost at θ = 0
MAX_SWEEPS = 1000
DOUBT = 1000  # so many times a slope's own rounding may reach it by way of the other columns


class LassoFit(NamedTuple):
    theta: Array
    gap: float
    converged: bool
    unpressed: Mask  # the coefficients that no bound holds back by more than rounding could


def solve_lasso(objective: Objective, start: Array | None = None) -> LassoFit:
    lengths, bounds = np.sqrt(objective.diagonal), objective.bounds
    theta = objective.nearest(np.zeros(len(lengths)) if start is None else start.copy())
    if bounds and not objective.l1.any() and is_solved_by_rows(objective, np.arange(len(theta))):
        theta = from_the_dual(objective, bounds)
    enough, previous = GAP_TOLERANCE * objective.size**2 / 2, np.inf
    for sweeps in range(1, MAX_SWEEPS + 1):
        rounding, slope = _rounding(objective, theta), np.abs(objective.projected_gradient(theta))
        if (slope <= rounding).all():
            break
        slope[active := moving(objective, theta)] = 0
        waiting = np.flatnonzero(slope > rounding)
        steepest = waiting[np.argsort(-slope[waiting] / lengths[waiting])]
        _sweep(objective, theta, steepest[: max(10, len(active))])
        newton(objective, theta)
        cost = float(objective.cost(theta))
        if cost >= previous and sweeps > 3 and _gap(objective, theta) <= enough:
            break
        previous = cost
    gap, unpressed = _gap(objective, theta), np.ones(len(theta), bool)
    converged = bool(gap <= enough)
    if is_stiff(objective):
        settled = settle(objective, theta)
        gap, converged = _gap(objective, theta), settled is not None
        unpressed = unpressed if settled is None else settled
    elif bounds is not None:
        unpressed = np.abs(objective.gradient(theta)) <= DOUBT * _rounding(objective, theta)
        unpressed &= bounds.lower < bounds.upper
    return LassoFit(_least_norm(objective, theta, unpressed), gap, converged, unpressed)


def _rounding(objective: Objective, theta: Array) -> Array:
    """Entry j of the gradient sums xⱼ·(Σₖ xₖθₖ − y), whose terms are at most ‖xⱼ‖·(‖y‖ +
    Σ|θₖ|·‖xₖ‖) by Cauchy and Schwarz. A slope within 16 roundings of that counts as zero."""
    lengths, size = objective.lengths, np.abs(theta)
    ridge = objective.ridge * (size + np.abs(objective.prior))
    return np.asarray(16 * EPS * (lengths * (objective.size + size @ lengths) + ridge))


def pinned(J: Objective) -> Objective:
    """J with a row for each dependency among unpenalised columns, to hold them at least norm."""
    if J.bounds is not None or len(free := np.flatnonzero(J.unpenalized & (J.diagonal > 0))) < 2:
        return J
    lengths = np.sqrt(J.diagonal[free])
    null = null_space(triangle(J.root[:, free] / lengths), DEPENDENT).T / lengths
    rows = np.zeros((len(null), len(J.l1)))
    rows[:, free] = null / column_norms((null / lengths).T)[:, None]
    return J.with_penalty_rows(rows, np.zeros(len(rows)))


def _least_norm(J: Objective, theta: Array, unpressed: Mask) -> Array:
    """Of the minimisers within the bounds, where pins could contradict those.

    They are the θ with V·θ unchanged, for orthonormal rows V that span what the cost sees. A tiny
    ridge finds which bounds the least of them is on, and a projection takes the ridge's pull away.
    """
    if J.bounds is None or len(J.root) - J.penalty_rows >= len(theta) or not J.unpenalized.any():
        return theta
    loose = np.flatnonzero(J.unpenalized & unpressed & (J.diagonal > 0))
    data, penalty = np.vsplit(J.root[:, loose], [len(J.root) - J.penalty_rows])
    lengths, bounds = column_units(column_norms(data)), J.bounds[loose]
    stack = np.vstack([data / lengths, unit_rows(penalty / lengths)])
    _, s, Vt = np.linalg.svd(stack, full_matrices=False)
    if (rank := int(np.count_nonzero(s > SINGULAR))) == len(loose):
        return theta
    V, none = rowwise_qr((Vt[:rank] * lengths).T)[0].T, np.zeros(len(loose))
    seen, least = V @ theta[loose], theta.copy()
    found = solve_lasso(
        Objective(V, seen, 0.0, none + 1e-11 * max(rank, 10), none, bounds=bounds)
    ).theta
    free = ~bounds.touched(found)
    found[free] = np.linalg.lstsq(V[:, free], seen - V @ (found * ~free), rcond=1e-9)[0]
    least[loose] = bounds.clip(found)
    change = np.linalg.norm(stack @ ((least - theta)[loose] * lengths))
    return least if change <= 1e-10 * np.linalg.norm(theta[loose] * lengths) else theta


def lasso_path(unit: Objective, penalties: Array) -> list[LassoFit]:
    """The fit at each multiple of `unit`'s l1."""
    unit = pinned(unit)
    return _warm_path(lambda l1: unit.with_l1(l1 * unit.l1), penalties)


def bounded_path(unit: Objective, alphas: Array) -> list[LassoFit]:
    """The fit at each multiple of `unit`'s ridge penalty."""
    return _warm_path(unit.with_ridge_times, alphas)


def _warm_path(at: Callable[[float], Objective], penalties: Array) -> list[LassoFit]:
    """The fit to the objective at each penalty, each started from that of the next larger."""
    fits: dict[int, LassoFit] = {}
    theta = None
    for index in np.argsort(-penalties):
        fits[index] = solve_lasso(at(penalties[index]), theta)
        theta = fits[index].theta
    return [fits[index] for index in range(len(penalties))]


def _sweep(objective: Objective, theta: Array, coordinates: Indices) -> None:
    """Minimise exactly along each coordinate in turn."""
    misfit, bounds = objective.root @ theta - objective.target, objective.bounds
    pull = objective.ridge * (theta - objective.prior)
    for j in coordinates:
        column, curvature = objective.root[:, j], objective.diagonal[j]
        correlation = curvature * theta[j] - column @ misfit - pull[j]
        best = soft_threshold(correlation, objective.l1[j]) / curvature + 0.0
        if bounds is not None:
            best = min(max(best, bounds.lower[j]), bounds.upper[j])
        misfit += (best - theta[j]) * column
        theta[j] = best


def lasso_error(objective: Objective, theta: Array, epsilon: float) -> Array:
    """A bound on the error of each coefficient, given that the active set is right.

    The error is H⁻¹·g for the true gradient g, and |H⁻¹ⱼₖ| ≤ √(H⁻¹ⱼⱼ·H⁻¹ₖₖ). The terms are added as
    independent ones, and g is the computed gradient plus its rounding, as in `solve_lasso`.
    """
    error, active = np.zeros(len(theta)), moving(objective, theta)
    if len(active):
        rounding = _rounding(objective, theta) * (epsilon / (16 * EPS))
        slope = (np.abs(objective.gradient(theta)) + rounding)[active]
        sensitivity = sensitivities(objective, active)
        error[active] = sensitivity * np.linalg.norm(sensitivity * slope)
    return error


def _gap(objective: Objective, theta: Array) -> float:
    """J(θ) less the dual objective at the residual, shrunk until it is feasible."""
    gradient, l1, bounds = objective.smooth_gradient(theta), objective.l1, objective.bounds
    if bounds is not None or objective.penalty_rows or np.any(objective.prior):
        return _bounded_gap(objective, bounds or Bounds.none(len(theta)), theta, gradient)
    lengths = np.sqrt(objective.diagonal)
    size = np.linalg.norm(objective.target) + np.abs(theta) @ lengths
    excess = np.abs(gradient) - 4 * EPS * lengths * size  # its rounding is no violation
    over = excess > l1
    shrink = float((l1[over] / excess[over]).min(initial=1))
    reducible = objective.smooth_cost(theta) - objective.floor
    gap = (1 - shrink) ** 2 * reducible + shrink * theta @ gradient + l1 @ abs(theta)
    return max(float(gap), 0)


def _bounded_gap(J: Objective, bounds: Bounds, theta: Array, gradient: Array) -> float:
    """The same, where a slope need only be feasible towards a side that has no bound. Each
    coordinate adds the most that the linearised cost could gain at a bound or at 0."""
    best = np.where(theta == 0, np.clip(gradient, -J.l1, J.l1), -J.l1 * np.sign(theta))
    gradient = best + soft_threshold(gradient - best, DOUBT * _rounding(J, theta))
    over = (np.abs(gradient) > J.l1) & np.isinf(np.where(gradient > 0, bounds.lower, bounds.upper))
    shrink = float((J.l1[over] / np.abs(gradient[over])).min(initial=1))
    corners = np.array([bounds.lower, bounds.upper, bounds.clip(0 * theta)])
    corners = np.where(np.isfinite(corners), corners, theta)
    gains = shrink * gradient * (theta - corners) + J.l1 * (np.abs(theta) - np.abs(corners))
    reducible = J.smooth_cost(theta) - J.floor
    return float((1 - shrink) ** 2 * reducible + gains.max(axis=0, initial=0).sum())
