"""The lasso by block pivoting on a working set of columns, with a factor that is kept up to date.

The steepest columns enter together, a Newton step minimises over the active ones, and those that
would change sign or pass a bound leave together. Every step lowers the cost. The state carries over
from one penalty to the next. Columns that are nearly dependent defeat the Hessian's factor, and the
caller then goes on by a slower method.
"""

import math

import numpy as np
from scipy.linalg import lapack

from ridgewalk.numerics.arrays import EPS, Array, Indices, Mask
from ridgewalk.solve.bounds import Bounds, orthant
from ridgewalk.solve.duality import kkt_violation
from ridgewalk.solve.inverse_root import extended, reduced
from ridgewalk.solve.objective import Objective, SparseObjective
from ridgewalk.solve.working_set import WorkingSet

SMALL_ROOT = 30_000  # cells: all the columns of such a root are in the working set from the start
SPARE = 40  # the working set has at least so many columns beside the active ones
MAX_SPARSE_ACTIVE = 1000  # beyond it, a dense factor soon costs more than compiling a sparse loop
MAX_REFINEMENTS = 4


class Pivoting:
    """θ and all that goes with it. J gives the rows and the bounds, and each call the penalty.

    Attributes:
        active: Positions in the working set of the coefficients that are free to move.
        side: The sign that each of those is held to.
        U: U·Uᵀ is the inverse of their Hessian.
        sweeps: The work done. One sweep lets in as many columns as are active, and at least ten.
    """

    def __init__(self, J: Objective, start: Array) -> None:
        self.J, self.theta, self.sweeps = J, start.copy(), 0.0
        self.columns, rows = WorkingSet.of(J), len(J.root)
        self.most = MAX_SPARSE_ACTIVE if isinstance(J, SparseObjective) else max(2 * rows, 400)
        self.active, self.side, self.U = np.empty(0, np.intp), np.empty(0), np.empty((0, 0))
        self.ridge: Array | None = None  # the one that is in U
        self.units = np.where(J.lengths > 0, J.lengths, 1.0)
        whole = rows * len(start) <= SMALL_ROOT
        self._work_on(np.arange(len(start)) if whole else np.flatnonzero(start))

    def minimize(self, l1: Array, ridge: Array, sweeps: float) -> bool:
        """Whether θ has reached the minimum, to rounding, within so many more sweeps."""
        J, self.limit = self.J, self.sweeps + sweeps
        if ridge is not self.ridge and not self._factorize(ridge):
            return False
        while self._minimize_on_set(l1[self.columns.index], ridge[self.columns.index]):
            if len(index := self.columns.index) == len(l1):
                return True
            gradient = self.residual @ J.root
            if self.has_ridge:
                gradient -= ridge * J.prior
            excess = kkt_violation(gradient, np.zeros(1), l1, J.bounds) / self.units
            inside, excess[index] = excess[index], -np.inf
            if excess.max() <= self.rounding:
                return True
            # The columns nearest to entering join too, since a smaller penalty will want them.
            kept = np.union1d(index[self.active], index[self.theta[index] != 0])
            excess[index] = np.minimum(inside, 0)
            excess[kept] = -np.inf
            count = min(max(SPARE, len(kept)), len(l1) - len(kept))
            self._work_on(np.append(kept, np.argpartition(-excess, count - 1)[:count]))
        return False

    def _work_on(self, index: Indices) -> None:
        J, place = self.J, np.empty(len(self.theta), np.intp)
        place[index] = np.arange(len(index))
        self.active = place[self.columns.index[self.active]]
        self.columns.choose(index)
        self.lengths, self.bounds = self.units[index], J.bounds and J.bounds[index]
        self.prior = J.prior[index] if isinstance(J.prior, np.ndarray) else 0.0

    def _factorize(self, ridge: Array) -> bool:
        """Afresh, at the start and whenever the ridge penalty changes."""
        index, self.ridge, self.has_ridge = self.columns.index, ridge, bool(ridge.any())
        x = self.theta[index]
        free = x != 0 if self.bounds is None else (x != 0) & ~self.bounds.touched(x)
        self.active, self.side, self.U = self.active[:0], self.side[:0], self.U[:0, :0]
        if not 0 < len(new := np.flatnonzero(free)) <= self.most:
            return not len(new)
        return self._enter(new, np.sign(x[new]), ridge[index]) == len(new)

    def _minimize_on_set(self, l1: Array, ridge: Array) -> bool:
        J, matrix, x = self.J, self.columns.matrix, self.theta[self.columns.index]
        refinements = 0
        for _ in range(100 + 20 * len(x)):
            self.residual = matrix @ x - J.target
            gradient = self.residual @ matrix
            self.rounding = rounding = 4 * EPS * (J.size + np.abs(x) @ self.lengths)
            if self.has_ridge:
                gradient += ridge * (x - self.prior)
                rounding += 4 * EPS * ridge * (np.abs(x) + np.abs(self.prior)) / self.lengths
            active = self.active
            slope = gradient[active] + l1[active] * self.side
            excess = kkt_violation(gradient, x, l1, self.bounds) / self.lengths - rounding
            excess[active] = 0
            steepest = excess.max(initial=0)
            allowed = rounding[active] if self.has_ridge else rounding
            unsettled = (np.abs(slope) / self.lengths[active] - allowed).max(initial=0)
            if not (steepest or unsettled):
                self.theta[self.columns.index] = x
                return True
            if unsettled > 1e-3 * steepest:  # the active ones first, as after a change of penalty
                self._step(x, slope, l1)
                refinements = refinements + 1 if len(self.active) == len(active) else 0
                if refinements > MAX_REFINEMENTS:
                    break
                continue
            refinements = 0
            if self.sweeps >= self.limit or len(active) > self.most:
                break
            if not self._admit(x, gradient, excess, l1, ridge):
                break
        self.theta[self.columns.index] = x
        return False

    def _admit(self, x: Array, gradient: Array, excess: Array, l1: Array, ridge: Array) -> bool:
        """Let the steepest columns in, but only half of what the rows still have room for."""
        count = batch = max(10, len(self.active))
        if not self.has_ridge and len(self.theta) > len(self.residual):
            count = min(count, max(1, (len(self.residual) - len(self.active)) // 2))
        if len(new := (excess > 0).nonzero()[0]) > count:
            new = new[np.argpartition(-excess[new], count - 1)[:count]]
        side = np.sign(np.where(x[new], x[new], -gradient[new]))
        taken = self._enter(new, side, ridge)
        self.sweeps += max(taken, 1) / batch
        if not taken:
            return self._exchange(x, new[excess[new].argmax()], gradient, l1, ridge)
        self._step(x, gradient[self.active] + l1[self.active] * self.side, l1)
        return True

    def _enter(self, new: Indices, side: Array, ridge: Array) -> int:
        size = len(self.active)
        products = self.columns.gram(np.concatenate([self.active, new]) if size else new, new)
        own = products[size:]
        if self.has_ridge:
            own[np.diag_indices(len(new))] += ridge[new]
        if not (own.diagonal() > 0).all():
            return 0
        self.U, taken = extended(self.U, products[:size], own)
        self.active = np.concatenate([self.active, new[taken]])
        self.side = np.concatenate([self.side, side[taken]])
        return len(taken)

    def _leave(self, gone: Mask) -> None:
        kept = ~gone
        self.U, self.active, self.side = reduced(self.U, kept), self.active[kept], self.side[kept]

    def _piece(self, positions: Indices, side: Array, l1: Array) -> Bounds:
        """Where J is one quadratic in these coefficients."""
        return orthant(side * l1[positions], self.bounds and self.bounds[positions])

    def _step(self, x: Array, slope: Array, l1: Array) -> None:
        """Newton's step. Whatever it takes out of its piece is held at the end of it."""
        active, whitened = self.active, slope @ self.U
        start = x[active]
        best = start - self.U @ whitened
        if self.bounds is None and (best * self.side).min() > 0:  # the usual case
            x[active] = best
            return
        piece, held = self._piece(active, self.side, l1), np.zeros(len(best), bool)
        point, loss = best, 0.0
        while (out := (inside := piece.clip(point)) != point).any():
            held |= out
            point, loss = self._holding(best, held, inside)
        if not loss < 0.99 * (whitened @ whitened):  # too many were held to gain: one at a time
            point, goal, held = start, best, np.zeros(len(best), bool)
            while (least := (reach := piece.reach(point, step := goal - point)).min()) < 1:
                held |= (ends := reach <= least)
                point = np.where(ends, piece.ahead(step), piece.clip(point + least * step))
                goal, _ = self._holding(best, held, point)
            point = piece.clip(goal)
        x[active] = point
        if held.any():
            self._leave(held)

    def _holding(self, best: Array, held: Mask, values: Array) -> tuple[Array, float]:
        """The minimiser with some coefficients held at these values, and twice what that costs."""
        rows, shift = self.U[held], values[held] - best[held]
        _, multipliers, failed = lapack.dposv(rows @ rows.T, shift)
        if failed:
            return values, math.inf
        point = best + self.U @ (multipliers @ rows)
        point[held] = values[held]
        return point, float(multipliers @ shift)

    def _exchange(self, x: Array, j: int, gradient: Array, l1: Array, ridge: Array) -> bool:
        """Column j is a combination of the active ones, so it can take over their fit for less
        penalty. It does so until one of them comes to rest, and takes its place."""
        new, side = np.array([j]), np.sign(x[j] or -gradient[j])
        way = -np.sign(gradient[j] + l1[j] * side)
        both, sides = np.append(self.active, j), np.append(self.side, side)
        cross = self.columns.gram(self.active, new)[:, 0]
        step = np.zeros(len(x))
        step[both] = way * np.append(-self.U @ (cross @ self.U), 1)
        piece, change = self._piece(both, sides, l1), self.columns.matrix @ step
        reach = piece.reach(x[both], step[both])
        first, fall = reach.argmin(), -(gradient[both] + l1[both] * sides) @ step[both]
        curvature = change @ change + ridge @ step**2
        if not (np.isfinite(reach[first]) and reach[first] * curvature < fall):
            return False
        x[both] = piece.clip(x[both] + reach[first] * step[both])
        x[both[first]] = piece.ahead(step[both])[first]
        if both[first] == j:
            return True
        self._leave(np.arange(len(self.active)) == first)
        return bool(self._enter(new, sides[-1:], ridge))
