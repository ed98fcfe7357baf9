"""The lasso on sparse columns when too many are active for a dense factor.

Coordinate descent on a working set, with Anderson's extrapolation, finds the active columns.
Conjugate gradient on those then takes their slopes down to rounding.
"""

from dataclasses import replace

import numpy as np
from scipy.linalg import lapack

from ridgewalk.numerics.arrays import Array, Indices
from ridgewalk.solve.active_set import moving, pieces
from ridgewalk.solve.bounds import Bounds
from ridgewalk.solve.duality import (
    GAP_TOLERANCE,
    allowed_gap,
    duality_gap,
    kkt_violation,
    slope_rounding,
)
from ridgewalk.solve.objective import SparseObjective
from ridgewalk.solve.working_set import columns_of, gram_of

MEMORY = 8  # passes over the working set between extrapolations
ROUNDS = 25  # of so many passes at most, between looks at all the columns
SPARE_SWEEPS = 6  # after the gap has closed, to take the slopes down to rounding


def descend_by_coordinates(J: SparseObjective, theta: Array, sweeps: int, tolerance: float) -> int:
    """Move θ to the minimum, and return the number of looks at all the columns."""
    units = np.sqrt(np.where(J.diagonal > 0, J.diagonal, np.inf))
    enough, signs, spare = allowed_gap(J, tolerance), np.sign(theta), SPARE_SWEEPS
    for used in range(sweeps):
        steepest = (np.abs(J.projected_gradient(theta)) / units).max()
        if duality_gap(J, theta) <= enough:
            if tolerance > GAP_TOLERANCE or not (spare := spare - 1):
                return used
            _newton(J, theta)
            if (np.abs(J.projected_gradient(theta)) <= 4 * slope_rounding(J, theta)).all():
                return used + 1
        elif used and np.count_nonzero(signs != np.sign(theta)) <= np.count_nonzero(signs) // 1000:
            _newton(J, theta, 1e-3)
        signs, nearness = (
            np.sign(theta),
            kkt_violation(J.smooth_gradient(theta), theta, J.l1, J.bounds),
        )
        nearness = np.where(theta != 0, np.inf, nearness / np.where(J.diagonal > 0, units, 1))
        nearness[J.diagonal == 0] = -np.inf
        active, pulled = np.count_nonzero(theta), np.count_nonzero(nearness > 0)
        count = min(pulled + active // 10 + 1, 2 * active + 100, np.count_nonzero(J.diagonal))
        chosen = np.sort(np.argpartition(-nearness, count - 1)[:count])
        theta[chosen] = _descend(_restricted(J, chosen), theta[chosen], 0.03 * steepest)
    return sweeps


def _restricted(J: SparseObjective, index: Indices) -> SparseObjective:
    """With every other coefficient held at 0."""
    prior, bounds = np.broadcast_to(J.prior, len(J.l1))[index], J.bounds and J.bounds[index]
    own = {name: getattr(J, name)[index] for name in ("ridge", "l1", "variances", "input_rounding")}
    return replace(
        J, root=columns_of(J.root, index), shared=None, prior=prior, bounds=bounds, **own
    )


def _descend(J: SparseObjective, theta: Array, least_step: float) -> Array:
    """Until a pass moves no coefficient by more than this, in units of its column's length."""
    from ridgewalk.solve.coordinate_descent import sweeps

    root, bounds = J.root, J.bounds or Bounds.none(len(theta))
    X, left = root.X, root.left
    values = X.data * left[X.indices] * np.repeat(root.right, np.diff(X.indptr))
    centre, sums = root.centre * root.right, left**2 @ X * root.right
    each = centre, sums, J.diagonal, J.l1, J.ridge, J.prior, bounds.lower, bounds.upper
    fixed = X.indptr.astype(np.uint64), X.indices.astype(np.uint32), values, left.copy()
    columns, lengths = np.column_stack(np.broadcast_arrays(*each)), np.sqrt(J.diagonal)
    history = np.empty((MEMORY, len(theta)))
    for _ in range(ROUNDS):
        sweeps(*fixed, columns, theta, root @ theta - J.target, history)
        steps = np.diff(history, axis=0) * lengths
        if np.abs(steps[-1]).max() <= least_step:
            break
        _, shares, failed = lapack.dposv(steps @ steps.T, np.ones(len(steps)))
        if not failed:
            leap = pieces(J, theta).clip(shares @ history[1:] / shares.sum()) * (theta != 0)
            theta = leap if J.cost(leap) < J.cost(theta) else theta
    return theta


def _newton(J: SparseObjective, theta: Array, tolerance: float = 1e-8) -> None:
    """A step on the active columns, unless it raises the cost."""
    if not len(active := moving(J, theta)):
        return
    step, _ = solve_on(J, active, J.gradient(theta)[active], tolerance)
    piece, cost = pieces(J, theta)[active], J.cost(theta)
    for length in (1, 0.5, 0.1):
        moved = theta.copy()
        moved[active] = piece.clip(theta[active] - length * step)
        if J.cost(moved) <= cost * (1 + 1e-14):
            theta[:] = moved
            return


def solve_on(J: SparseObjective, active: Indices, right: Array, tol: float) -> tuple[Array, bool]:
    """Hessian⁻¹·right on these columns by conjugate gradient, and whether that has converged."""
    from scipy.sparse.linalg import LinearOperator, cg

    root, ridge, lengths = columns_of(J.root, active), J.ridge[active], np.sqrt(J.diagonal[active])

    def times(unit: Array) -> Array:
        return np.asarray(((root @ (unit / lengths)) @ root + ridge * unit / lengths) / lengths)

    scale = np.abs(right / lengths).max() or 1.0
    with np.errstate(all="ignore"):  # dependent columns may leave no solution
        operator = LinearOperator((len(active),) * 2, times, dtype=float)
        found, failed = cg(operator, right / lengths / scale, rtol=tol, maxiter=2000)
    solved = np.isfinite(found).all()
    return (found * scale / lengths if solved else 0 * right), bool(solved and not failed)


def least_norm_of_sparse(J: SparseObjective, theta: Array) -> Array:
    """With the dependencies among unpenalised columns shared out, unless they have bounds."""
    free = np.flatnonzero(J.unpenalized & (J.diagonal > 0))
    if J.bounds is not None or len(free) < 2:
        return theta
    lengths = np.sqrt(J.diagonal[free])
    squares, vectors = np.linalg.eigh(gram_of(J, free) / lengths / lengths[:, None])
    null = np.linalg.qr(vectors[:, squares < 1e-13 * squares[-1]] / lengths[:, None])[0]
    theta[free] -= null @ (theta[free] @ null)
    return theta
