"""The path of a lasso with few columns or rows, followed from one breakpoint to the next.

Between breakpoints each active θⱼ, and each other column's correlation with the residual, is
aⱼ − λ·bⱼ. Those a and b are the last two columns of the Hessian's tableau, and a column enters
or leaves by one Gauss–Jordan pivot. Rounding errors build up, so the caller checks the result.
"""

import math

import numpy as np
from scipy.linalg import blas

from ridgewalk.numerics.arrays import Array
from ridgewalk.solve.inverse_root import INDEPENDENT
from ridgewalk.solve.objective import Objective, SparseObjective

SMALL_WIDE_ROOT = 120_000  # cells: a pivot on so many costs less than a step of block pivoting


def suits_homotopy(J: Objective, most: int) -> bool:
    """With a small root or up to so many columns, all penalised, and no bounds but `positive`."""
    if isinstance(J, SparseObjective) or not J.l1.all():
        return False
    if len(J.l1) > most and not (_by_rows(J) and J.root.size <= SMALL_WIDE_ROOT):
        return False
    return J.bounds is None or bool(not J.bounds.lower.any() and np.isinf(J.bounds.upper).all())


def _by_rows(J: Objective) -> bool:
    """Whether to pivot on rootᵀ in place of the Hessian, and multiply out one column at a time."""
    return J.wide and not J.ridge.any()


def homotopy(J: Objective, values: Array, sweeps: float = math.inf) -> tuple[Array, float]:
    """θ at these descending multiples of l1, and the sweeps used, as `Pivoting` counts them.

    If the sweeps run out, or a column is dependent, θ stays where the path has got to.
    """
    p, diagonal, l1 = len(J.l1), J.diagonal.tolist(), J.l1.tolist()
    matrix = J.root.T if (by_rows := _by_rows(J)) else J.hessian
    tableau, width = np.zeros((p, matrix.shape[1] + 2), order="F"), J.l1.copy()
    G, a, b = tableau[:, :-2], tableau[:, -2], tableau[:, -1]
    G[:], a[:] = matrix, J.target @ J.root + J.ridge * J.prior
    # An active θⱼ does not reach 0 if aⱼ has its sign. Nor may a negative aⱼ enter, if `positive`.
    barred = np.full(p, resting := 0.0 if J.bounds is None else -1.0)
    theta, done, active, used = np.empty((len(values), p)), 0, 0, 0.0
    at, remaining = math.inf, values.tolist()
    with np.errstate(all="ignore"):
        for _ in range(20 * p + 20):
            breaks = a / (b + np.copysign(width, a))
            breaks[barred * a > 0] = 0
            at, before = min(at, breaks.item(j := int(breaks.argmax()))), done
            while done < len(values) and remaining[done] >= at:
                done += 1
            if done > before:
                theta[before:done] = (a - values[before:done, None] * b) * (width == 0)
            if done == len(values):
                break
            enters = bool(width[j])
            if not by_rows:
                column = G[:, j].copy()
            elif enters:  # G has the pseudo-inverse's rows, and what it leaves of the other columns
                column = G @ matrix[j]
            else:
                column = np.where(width, matrix @ -G[j], G @ G[j])
            if enters and (used >= sweeps or not column[j] > INDEPENDENT * diagonal[j]):
                break
            if enters:
                side, used = math.copysign(1, a[j]), used + 1 / max(10, active)
                b[j] += side * l1[j]
                _pivot(tableau, j, column, not by_rows)
                width[j], barred[j], active = 0, side, active + 1
            else:
                _pivot(tableau, j, column, not by_rows)
                b[j] -= barred[j] * l1[j]
                width[j], barred[j], active = l1[j], resting, active - 1
        if done < len(values):
            theta[done:] = np.where(width == 0, a - at * b, 0)
    return J.nearest(theta + 0.0), used


def _pivot(tableau: Array, j: int, column: Array, stored: bool) -> None:
    """Exchange unknown j with equation j, in place. Doing it again undoes it."""
    scale = 1 / column.item(j)
    row = tableau[j] * scale
    blas.dger(-1.0, column, row, 1, 1, tableau, 1, 1, 1)  # in place; keywords would be slower
    tableau[j] = row
    if stored:
        tableau[:, j], tableau[j, j] = column * -scale, scale
