"""An optimiser applied to a cost: prepares the loop's inputs, and advances it on request."""

import copy
import functools
import math
from typing import Any

import numpy as np

from ridgewalk.data.array_rows import ArrayRows
from ridgewalk.data.features import Identity
from ridgewalk.data.rows import BLOCK_CELLS
from ridgewalk.descent.cost import Cost, QuadraticCost, UserCost
from ridgewalk.descent.loop import (
    Loop,
    Rules,
    Squares,
    StepPlan,
    carried_gradient,
    make_loop,
    numpy_loop,
    vector_move,
)
from ridgewalk.descent.optimizers import ConjugateGradient, Geometry, Optimizer, Stepper
from ridgewalk.descent.schedules import LineSearch, Rate, rates
from ridgewalk.descent.updates import (
    GRADIENT,
    POINT,
    THETA,
    Change,
    Update,
    with_bounded_search,
    with_line_search,
)
from ridgewalk.errors import InputError
from ridgewalk.numerics.arrays import Array, Indices, Mask, column_squares
from ridgewalk.options import check_count
from ridgewalk.solve.bounds import Bounds
from ridgewalk.solve.conjugate_gradient import least_norm_diagonal
from ridgewalk.solve.objective import Objective, SparseObjective
from ridgewalk.solve.problem import Problem


class Batches:
    """Rows in a new random order each epoch; the last batch of an epoch may be short."""

    def __init__(self, rows: int, size: int, seed: int | None) -> None:
        self.rows, self.size, self.per_epoch = rows, size, -(-rows // size)
        self._rng = np.random.default_rng(seed)
        self._orders: dict[int, Indices] = {}

    def plan(self, t: Indices) -> tuple[Indices, Indices]:
        """`order` and `bounds` for these consecutive steps."""
        first, last = int(t[0]) // self.per_epoch, int(t[-1]) // self.per_epoch
        held, shuffle = self._orders, self._rng.permutation
        epochs = range(first, last + 1)
        self._orders = {e: held[e] if e in held else shuffle(self.rows) for e in epochs}
        orders, steps = list(self._orders.values()), t - first * self.per_epoch
        if first == last:
            start = steps * self.size
            return orders[0], np.array([start, np.minimum(start + self.size, self.rows)])
        epoch = steps // self.per_epoch
        start = (steps - epoch * self.per_epoch) * self.size
        bounds = np.array([start, np.minimum(start + self.size, self.rows)])
        return np.concatenate(orders), bounds + epoch * self.rows


class Iteration:
    """`done` counts the steps taken, and `state` has the rows THETA to GRADIENT of `updates`."""

    def __init__(
        self,
        cost: Cost,
        optimizer: Optimizer | Stepper,
        batch_size: int | None = None,
        seed: int | None = 0,
        proximal: bool = True,
    ) -> None:
        batch_size = None if batch_size is None else check_count(batch_size, "--batch-size")
        seed = None if seed is None else check_count(seed, "seed", least=0)
        self.cost, self.seed, self.done = cost, seed, 0
        self.state = _aligned_zeros(GRADIENT + 1, len(cost.start))
        self.state[[THETA, POINT]] = cost.start
        self.batches, self.squares = _batches_and_squares(cost, batch_size, seed)
        self.rate: Rate = 1.0
        lasso = bool(cost.l1.any())
        if isinstance(optimizer, Optimizer):
            if not optimizer.is_complete:
                optimizer = optimizer.completed(self._geometry())
            self.update: Update = optimizer.update
            self.rate = optimizer.learning_rate or 1.0
            settings, lookahead = self._settings(optimizer), optimizer.lookahead
        else:
            self.update = self._users(optimizer)
            settings, lookahead, proximal = np.zeros(0), 0.0, False
        if isinstance(self.rate, LineSearch):
            if lasso or self.batches:
                raise InputError(
                    "An exact line search, as in conjugate gradient, needs a full batch and no "
                    "--l1. Use a learning rate with another optimiser."
                )
            theta = self.state[THETA]  # a view, which follows the steps
            along = functools.partial(cost.curvature_along, theta)
            if cost.bounds is None:
                self.update = with_line_search(self.update, along)
            else:
                self.update = with_bounded_search(self.update, along, theta, cost.bounds)
        self.optimizer = optimizer
        region = cost.bounds or Bounds.none(len(cost.start))
        self.rules = Rules(
            settings,
            lookahead,
            cost.l1,
            proximal=lasso and proximal,
            subgradient=lasso and not proximal,
            projected=bool(cost.bounds),
            lower=region.lower,
            upper=region.upper,
        )

    @property
    def per_epoch(self) -> int:
        """The steps in one pass over the rows."""
        return self.batches.per_epoch if self.batches else 1

    @property
    def built_in(self) -> bool:
        """Whether none of the user's code runs within a step."""
        return isinstance(self.optimizer, Optimizer) and isinstance(self.cost, QuadraticCost)

    def advance(self, keep: Mask, max_steps: int, *, compiled: bool) -> Array:
        """Take len(keep) steps, and return θ after those that are marked."""
        t = np.arange(self.done, self.done + len(keep))
        if self.batches:
            order, bounds = self.batches.plan(t)
        else:
            order = np.arange(len(self.squares.y) if self.squares else 0)
            bounds = np.repeat([[0], [len(order)]], len(t), axis=1)
        plan = StepPlan(self.done, rates(self.rate, t, max_steps), order, bounds, keep)
        out = np.empty((np.count_nonzero(keep), self.state.shape[1]))
        self._loop(compiled)(self.squares, self.rules, plan, self.state, out)
        self.done += len(keep)
        return out

    def _loop(self, compiled: bool) -> Loop:
        cost = self.cost
        dense = self.squares is not None and isinstance(self.squares.A, np.ndarray)
        if compiled and dense and self.built_in and not isinstance(self.rate, LineSearch):
            from ridgewalk.descent.compiled import compiled_loop

            return compiled_loop(self.update)
        if isinstance(self.optimizer, ConjugateGradient) and isinstance(cost, QuadraticCost):
            return self._conjugate_loop
        if not isinstance(cost, UserCost):
            return numpy_loop(self.update)

        def gradient(squares: None, state: Array, *rows: object) -> None:
            state[GRADIENT] = cost.gradient(state[POINT])

        return make_loop(gradient, vector_move(self.update))

    @functools.cached_property
    def _conjugate_loop(self) -> Loop:
        """Made once, as its residuals last through the run."""
        assert isinstance(self.cost, QuadraticCost)
        return make_loop(carried_gradient(self.cost.objective), vector_move(self.update))

    def _geometry(self) -> Geometry:
        cost = self.cost
        smallest, largest = cost.curvatures
        if self.batches and self.squares:  # a batch may hold the steepest row
            steepest = (self.squares.w * _row_squares(self.squares)).max()
            largest += steepest / (self.batches.rows % self.batches.size or self.batches.size)
        smooth = isinstance(cost, QuadraticCost) and cost.objective.is_quadratic
        # In a long valley the optimum is far, but a stride of that length would climb the walls.
        first_step = float(cost.origin.gradient_norm[0]) / cost.curvatures.largest
        distance = min(cost.distance, 10 * first_step or math.inf)
        return Geometry(smallest, float(largest), distance, self.batches is not None, smooth)

    def _settings(self, optimizer: Optimizer) -> Array:
        """Conjugate gradient's settings are its preconditioner."""
        if not isinstance(optimizer, ConjugateGradient):
            return optimizer.settings
        if not (optimizer.preconditioned and isinstance(self.cost, QuadraticCost)):
            return np.ones(self.state.shape[1])
        if isinstance(objective := self.cost.objective, SparseObjective):
            return 1 / least_norm_diagonal(objective)[0]
        diagonal, problem = objective.diagonal.copy(), self.cost.problem
        slopes = diagonal[-problem.size :]  # a view
        for group in problem.policy.factor(problem.penalty.at(0, 0), as_given=True).basis.groups:
            # Dependent columns are scaled alike, or the steps would leave the least norm.
            slopes[group] = slopes[group].max()
        return 1 / np.where(diagonal > 0, diagonal, np.inf)

    def _users(self, stepper: Stepper) -> Update:
        remembered: dict[str, Any] = {}

        def update(g: Array, last: Array, m: Array, v: Array, t: int, *_: object) -> Change:
            remembered["step"], theta = t, self.state[THETA]
            moved = np.asarray(stepper(theta.copy(), g.copy(), remembered), np.float64)
            if moved.shape != theta.shape:
                raise InputError(f"The optimiser returned shape {moved.shape}. Return the next θ.")
            return moved - theta, 0.0, m, v

        return update


def _aligned_zeros(rows: int, columns: int) -> Array:
    """From the start of a cache line, so that the compiled loop's stores seldom straddle two."""
    space = np.zeros(rows * columns + 8)
    return space[-space.ctypes.data % 64 // 8 :][: rows * columns].reshape(rows, columns)


def _batches_and_squares(
    cost: Cost, size: int | None, seed: int | None
) -> tuple[Batches | None, Squares | None]:
    """The order of the rows, if they are taken in batches, and the cost as the loop wants it."""
    if not isinstance(cost, QuadraticCost):
        if size is not None:
            raise InputError("A cost of your own has no rows to take batches of. Drop batch_size.")
        return None, None
    objective, problem = cost.objective, cost.problem
    # Copies are writable, as the data's rows are: Numba would compile once more for read-only ones.
    ridge, target, root = objective.ridge.copy(), objective.target.copy(), objective.root
    weights = np.full(len(target), float(len(target)))
    zero = np.zeros(len(ridge))
    whole = Squares(copy.copy(root), zero, target, weights, ridge, *_penalty_terms(objective, 0))
    if size is None or size >= problem.summary.count:
        return None, whole
    if isinstance(objective, SparseObjective):  # whose root is the rows
        return Batches(len(target), size, seed), whole
    rows, mean = problem.rows, problem.origin[problem.size :]
    if not rows.in_memory:
        raise InputError("Minibatches need the rows in memory. Use a full batch, which needs none.")
    y = rows.collect(lambda block: block.y[:, 0]) - mean.high - mean.low
    w = rows.collect_weights()
    X = _features_in_place(problem)
    A, centre = (np.ascontiguousarray(problem.features), zero) if X is None else (X, problem.means)
    penalty = ridge, *_penalty_terms(objective, objective.penalty_rows)
    squares = Squares(A, centre, y, w * (problem.cost_scale / w.mean()), *penalty)
    return Batches(rows.count, size, seed), squares


def _features_in_place(problem: Problem) -> Array | None:
    """The user's X, if it is the features but for their means, and is stored row by row."""
    rows = problem.rows
    if not (isinstance(rows, ArrayRows) and type(rows.X) is np.ndarray and rows.used is None):
        return None
    plain = isinstance(rows.feature_map, Identity) and not problem.descends_intercept
    stored = rows.X.dtype == np.float64 and rows.X.flags.carray
    # The mean is taken off in float64 alone, so its rounding must be small beside the spread.
    near = (np.abs(problem.means) <= 1e3 * problem.summary.sd[: problem.size]).all()
    return rows.X if plain and stored and near and (problem.scales == 1).all() else None


def _row_squares(cost: Squares) -> Array:
    if not isinstance(cost.A, np.ndarray):
        return np.asarray(cost.A.row_squares())
    blocks = np.array_split(cost.A, 1 + cost.A.size // BLOCK_CELLS)
    return np.concatenate([column_squares((block - cost.centre).T) for block in blocks])


def _penalty_terms(J: Objective, rows: int) -> tuple[Array, Array]:
    """`Squares`' B and pull, where B is so many of the last rows of the objective's root."""
    if rows:
        return J.root[-rows:].copy(), J.target[-rows:] @ J.root[-rows:]
    return np.empty((0, len(J.ridge))), J.ridge * J.prior if np.any(J.prior) else np.empty(0)
