"""The active set under a penalty matrix that dwarfs the data.

The gradient at any θ is then mostly θ's own rounding times the penalty. The residual of a
least-squares solve by row-wise QR has no such part, so the slopes are taken from that, and the
coefficients are freed one at a time, as in Lawson and Hanson's method.
"""

import numpy as np
from scipy.linalg import qr, solve_triangular

from ridgewalk.numerics.arrays import EPS, Array, Indices, Mask, column_norms, column_squares
from ridgewalk.solve.active_set import moving, pieces
from ridgewalk.solve.bounds import Bounds
from ridgewalk.solve.objective import Objective
from ridgewalk.solve.penalty_matrix import SINGULAR, column_units, rowwise_qr, unit_rows

STIFF = 1e4  # the penalty's curvature over the data's, along some coefficient


def is_stiff(J: Objective) -> bool:
    if not J.penalty_rows or J.ridge.any():
        return False
    data = column_squares(J.root[: -J.penalty_rows])
    return bool((J.diagonal > STIFF * column_units(data)).any())


def settle(J: Objective, theta: Array) -> Mask | None:
    """Move θ to the minimum, and return which coefficients no bound holds back; None on failure."""
    rows, region = len(J.root) - J.penalty_rows, J.bounds or Bounds.none(len(theta))
    units = column_units(column_norms(J.root[:rows]))
    free = np.isin(range(len(theta)), moving(J, theta))
    side, refused = np.sign(theta), np.zeros(len(theta), bool)
    for _ in range(10 * len(theta) + 100):
        before, residual = theta.copy(), _walk(J, theta, free, side, units)
        refused &= np.allclose(theta, before, rtol=1e-10, atol=0)
        size = np.linalg.norm(J.target[:rows]) + np.abs(theta) @ units
        rounding = 1000 * EPS * (units * size + np.abs(residual[rows:]) @ np.abs(J.root[rows:]))
        pull = residual @ J.root
        way = np.sign(pull)
        gain = np.abs(pull) - J.l1 * np.where(theta * way >= 0, 1, -1)
        waiting = (gain > rounding) & (region.allowed(theta, way) != 0) & ~free & ~refused
        if not waiting.any():
            return np.asarray(free | (np.abs(gain) <= rounding) & (region.lower < region.upper))
        j = int(np.where(waiting, gain / units, 0).argmax())
        # It is not tried again until θ has moved, in case rounding alone has made it wait.
        free[j], side[j], refused[j] = True, np.sign(theta[j]) or way[j], True
    return None


def _walk(J: Objective, theta: Array, free: Mask, side: Array, units: Array) -> Array:
    """To the least cost over the free coefficients, holding each that reaches the end of its
    piece on the way. Returns the residual there."""
    while True:
        active = _independent(J, np.flatnonzero(free & (J.l1 == 0)), units)
        active = np.append(active, np.flatnonzero(free & (J.l1 > 0)))
        held = theta.copy()
        held[active] = 0
        right = J.target - J.root @ held
        # Along a dependency the l1 term may still fall. The damping makes that step very long.
        damping = 1e-10 * np.eye(len(active))[J.l1[active] > 0]
        right = np.append(right, damping @ (theta * units)[active])
        Q, R, pivots = rowwise_qr(np.vstack([J.root[:, active] / units[active], damping]))
        active = active[pivots]
        lean = solve_triangular(R, (J.l1 * side / units)[active], trans="T")
        best = solve_triangular(R, right @ Q - lean) / units[active]
        piece, step = pieces(J, side)[active], best - theta[active]
        reach = piece.reach(theta[active], step)
        if reach.min(initial=np.inf) > 1:
            theta[active] = piece.clip(best)
            for _ in range(2):  # the second projection removes the first one's rounding
                right = right - Q @ (right @ Q)
            return np.asarray(right + Q @ lean)[: len(J.root)]
        first = reach.argmin()
        theta[active] = piece.clip(theta[active] + reach[first] * step)
        theta[active[first]] = piece.ahead(step)[first]
        free[active[first]] = False


def _independent(J: Objective, columns: Indices, units: Array) -> Indices:
    """Without those that others explain, at any strength of the penalty."""
    if (rows := len(J.root) - J.penalty_rows) >= len(units):
        return columns
    data, penalty = np.vsplit(J.root[:, columns] / units[columns], [rows])
    R, pivots = qr(np.vstack([data, unit_rows(penalty)]), mode="r", pivoting=True)
    return np.asarray(columns[pivots[: np.count_nonzero(np.abs(R.diagonal()) > SINGULAR)]])
