"""The lasso, the elastic net and bounds, solved to a checked duality gap.

The homotopy or block pivoting does the work where it can. Elsewhere coordinate steps find which
coefficients are zero or on a bound. They crawl when columns are correlated, so each sweep is
followed by a Newton step on the others, which ends the work once that active set is right.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.linalg import null_space

from ridgewalk.numerics.arrays import Array, Indices, Mask, column_norms, triangle
from ridgewalk.solve.active_set import is_solved_by_rows, moving, newton
from ridgewalk.solve.duality import (
    GAP_TOLERANCE,
    SLOPE_MARGIN,
    allowed_gap,
    duality_gap,
    is_stationary,
    slope_rounding,
)
from ridgewalk.solve.homotopy import homotopy, suits_homotopy
from ridgewalk.solve.objective import Objective, SparseObjective, soft_threshold
from ridgewalk.solve.penalty_matrix import SINGULAR, column_units, rowwise_qr, unit_rows
from ridgewalk.solve.pivoting import Pivoting
from ridgewalk.solve.rank import DEPENDENT
from ridgewalk.solve.sparse_lasso import descend_by_coordinates, least_norm_of_sparse
from ridgewalk.solve.stiff import is_stiff, settle
from ridgewalk.solve.wide_bounds import from_the_dual

MAX_SWEEPS = 1000
FEW_COLUMNS = 100  # up to here, following the path to one fit is quicker than block pivoting
STAGE = 0.3  # on wide data a small l1 is approached by this factor at a time


class LassoFit(NamedTuple):
    theta: Array
    gap: float
    converged: bool
    unpressed: Mask  # the coefficients that no bound holds back by more than rounding could
    sweeps: int


def solve_lasso(J: Objective, start: Array | None = None, sweeps: int | None = None) -> LassoFit:
    """The minimiser, or where so many sweeps have got to."""
    J = J.by_column() if isinstance(J, SparseObjective) else J
    theta = J.nearest(np.zeros(len(J.l1)) if start is None else start.copy())
    sweeps, used = sweeps or MAX_SWEEPS, 0
    if J.l1.any() and not is_stiff(J):
        theta, work, done = _quickly(J, theta, start is None, sweeps)
        used = min(max(math.ceil(work), 1), sweeps)
        if done and is_determined(J) and (gap := float(duality_gap(J, theta))) <= allowed_gap(J):
            return LassoFit(theta, gap, True, np.ones(len(theta), bool), used)
    fit = finish(J, theta, sweeps - used)
    return fit._replace(sweeps=fit.sweeps + used)


def _quickly(J: Objective, theta: Array, cold: bool, sweeps: int) -> tuple[Array, float, bool]:
    """By the methods that work on the Hessian: θ, the sweeps used, and whether it is stationary."""
    used, stages = 0.0, [1.0]
    if cold and suits_homotopy(J, FEW_COLUMNS):
        (theta,), used = homotopy(J, np.ones(1), sweeps)
        if is_stationary(J, theta):
            return theta, used, True
    elif cold:
        stages = _stages(J, theta).tolist()
    pivoting, left = Pivoting(J, theta), sweeps - used
    done = all(pivoting.minimize(by * J.l1, J.ridge, left - pivoting.sweeps) for by in stages)
    return pivoting.theta, used + pivoting.sweeps, done


def _stages(J: Objective, theta: Array) -> Array:
    """Multiples of l1, down to 1. A start from 0 would fill the active set with wrong columns."""
    if len(theta) <= len(J.root) or J.ridge.any():
        return np.ones(1)
    penalized = J.l1 > 0
    first = (np.abs(J.target @ J.root)[penalized] / J.l1[penalized]).max()
    count = int(np.clip(np.log(max(0.05 * first, 1)) / -math.log(STAGE), 0, 5))
    return np.append(0.05 * first * STAGE ** np.arange(count), 1.0)


def is_determined(J: Objective) -> bool:
    """Whether any minimiser will do: no unpenalised columns are left to take the least norm."""
    unpinned = J.bounds is not None or isinstance(J, SparseObjective)
    return not (unpinned and J.unpenalized.any())


def finish(J: Objective, theta: Array, sweeps: int, tolerance: float = GAP_TOLERANCE) -> LassoFit:
    """From any θ, which is changed, by the methods that nearly dependent columns do not defeat.

    The tolerance is for sparse columns alone.
    """
    unpressed, enough = np.ones(len(theta), bool), allowed_gap(J)
    if isinstance(J, SparseObjective):
        used = descend_by_coordinates(J, theta, sweeps, tolerance)
        gap, enough = float(duality_gap(J, theta)), allowed_gap(J, tolerance)
        return LassoFit(least_norm_of_sparse(J, theta), gap, gap <= enough, unpressed, used)
    many = moving(J, theta) if J.l1.any() else np.arange(len(theta))
    if sweeps and is_solved_by_rows(J, many) and (J.ridge > 1e-12 * J.diagonal.sum()).all():
        theta = from_the_dual(J, theta if J.l1.any() else None)
    used = _alternate(J, theta, sweeps, enough)
    gap = float(duality_gap(J, theta))
    converged = gap <= enough
    if is_stiff(J):
        settled = settle(J, theta)
        gap, converged = float(duality_gap(J, theta)), settled is not None
        unpressed = unpressed if settled is None else settled
    elif J.bounds is not None:
        unpressed = np.abs(J.gradient(theta)) <= SLOPE_MARGIN * slope_rounding(J, theta)
        unpressed &= J.bounds.lower < J.bounds.upper
    return LassoFit(_least_norm(J, theta, unpressed), gap, converged, unpressed, used)


def _alternate(J: Objective, theta: Array, sweeps: int, enough: float) -> int:
    """Between a sweep of the steepest coordinates and a Newton step. Returns how often."""
    lengths, previous = np.sqrt(J.diagonal), np.inf
    for used in range(sweeps):
        rounding, slope = slope_rounding(J, theta), np.abs(J.projected_gradient(theta))
        # Slopes within their rounding may yet leave a gap, which a few more Newton steps close.
        if (slope <= rounding).all() and (used >= 5 or duality_gap(J, theta) <= enough):
            return used
        slope[active := moving(J, theta)] = 0
        waiting = np.flatnonzero(slope > rounding)
        steepest = waiting[np.argsort(-slope[waiting] / lengths[waiting])]
        _sweep(J, theta, steepest[: max(10, len(active))])
        newton(J, theta)
        cost = float(J.cost(theta))
        if cost >= previous and used >= 3 and duality_gap(J, theta) <= enough:
            return used + 1
        previous = cost
    return sweeps


def pinned(J: Objective) -> Objective:
    """J with a row for each dependency among unpenalised columns, to hold them at least norm."""
    if J.bounds is not None or isinstance(J, SparseObjective) or J.l1.all():
        return J
    if len(free := np.flatnonzero(J.unpenalized & (J.diagonal > 0))) < 2:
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
