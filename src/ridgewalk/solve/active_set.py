"""Newton steps on the coefficients that rest neither at 0 nor on a bound."""

import numpy as np
from scipy.linalg import lapack, qr

from ridgewalk.numerics.arrays import Array, Indices, invert, triangle
from ridgewalk.solve.bounds import Bounds, orthant
from ridgewalk.solve.objective import Objective
from ridgewalk.solve.penalty_matrix import SINGULAR

MANY = 200  # coefficients: beyond it, wide data are solved on the side of the rows


def moving(J: Objective, theta: Array) -> Indices:
    if J.bounds is None:
        return np.flatnonzero(theta)
    return np.flatnonzero(
        ((theta != 0) | (J.l1 == 0)) & ~J.bounds.touched(theta) & (J.diagonal > 0)
    )


def pieces(J: Objective, side: Array) -> Bounds:
    """The region in which J is one quadratic, on these sides of the l1 term's corners."""
    return orthant(side * (J.l1 > 0), J.bounds)


def newton(J: Objective, theta: Array) -> None:
    """Minimise over the moving coefficients, dropping each one that comes to rest on the way."""
    while len(active := moving(J, theta)):
        start, step = theta[active], -_solve_active(J, active, J.gradient(theta)[active])
        if J.bounds is None and (np.sign(start + step) == np.sign(start)).all():  # the usual case
            theta[active] += step
            return
        piece = pieces(J, theta)[active]
        reach = piece.reach(start, step)
        if reach[first := reach.argmin()] > 1:
            theta[active] = piece.clip(start + step)
            return
        theta[active] = piece.clip(start + reach[first] * step)
        theta[active[first]] = piece.ahead(step)[first]
        if J.bounds is not None:  # a longer step, clipped, may bring many to their bounds at once
            tried = np.tile(theta, (5, 1))
            lengths = np.maximum(0.5 ** np.array([0, 1, 2, 4]), reach[first])[:, None]
            tried[1:, active] = piece.clip(start + lengths * step)
            tried[:, active[first]] = theta[active[first]]
            theta[:] = tried[J.cost(tried).argmin()]


def is_solved_by_rows(J: Objective, active: Indices) -> bool:
    """Whether many active columns outnumber the rows, and ridge keeps them well posed."""
    many = len(active) > max(MANY, len(J.root))
    return many and bool((J.ridge[active] > 1e-12 * J.diagonal[active].sum()).all())


def _solve_active(J: Objective, active: Indices, slope: Array) -> Array:
    """Hessian⁻¹·slope on the active columns."""
    if is_solved_by_rows(J, active):  # Woodbury's identity
        A, ridge = J.root[:, active], J.ridge[active]
        inner = np.eye(len(A)) + (A / ridge) @ A.T
        return np.asarray((slope - np.linalg.solve(inner, A @ (slope / ridge)) @ A) / ridge)
    if not J.wide and (R := safe_cholesky(J.hessian[np.ix_(active, active)])) is not None:
        return np.asarray(lapack.dpotrs(R, slope)[0])
    step, kept = np.zeros(len(active)), ~np.isin(active, _redundant(J, active))
    step[kept] = lapack.dpotrs(active_factor(J, active[kept]), slope[kept])[0]
    return step


def safe_cholesky(hessian: Array) -> Array | None:
    """Its factor, unless the columns before some column explain all but 1e-7 of it."""
    R, failed = lapack.dpotrf(hessian)
    return R if not failed and (R.diagonal() ** 2 > 1e-7 * hessian.diagonal()).all() else None


def _redundant(J: Objective, active: Indices) -> Indices:
    """Unpenalised columns that others of them explain. Only rounding would move θ along those."""
    if len(free := active[J.unpenalized[active]]) < 2:
        return free[:0]
    R, pivots = qr(J.root[:, free] / np.sqrt(J.diagonal[free]), mode="r", pivoting=True)
    return np.asarray(free[pivots[np.count_nonzero(np.abs(R.diagonal()) > SINGULAR) :]])


def active_factor(J: Objective, active: Indices) -> Array:
    """The Hessian's root by QR. Along a dependency, the damping makes the step very long."""
    damping = np.sqrt(J.ridge[active] + 1e-24 * J.diagonal[active])
    return triangle(np.vstack([J.root[:, active], np.diag(damping)]))


def degrees_of_freedom(J: Objective, theta: Array) -> float:
    """The trace of the hat matrix, with the coefficients that are at rest held there."""
    active, rows = moving(J, theta), len(J.root) - J.penalty_rows
    if is_solved_by_rows(J, active):
        s = np.linalg.svd(J.root[:, active] / np.sqrt(J.ridge[active]), compute_uv=False)
        return float(np.sum(s**2 / (1 + s**2)))
    return float(np.sum((J.root[:rows, active] @ invert(active_factor(J, active))) ** 2))
