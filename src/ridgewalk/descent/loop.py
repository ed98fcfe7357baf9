"""The one descent loop. It only takes steps; `run` measures them and decides when to stop."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ridgewalk.descent.updates import GRADIENT, LAST, POINT, THETA, M, Real, Update, V
from ridgewalk.numerics.arrays import EPS, Array, Indices, Mask
from ridgewalk.solve.objective import Objective, soft_threshold


class Squares(NamedTuple):
    """A cost of the form mean over rows of ½·w·((A − centre)·θ − y)², plus a penalty.

    That is ½ Σ ridge·θ² + ½‖B·θ‖² − pull·θ. The rows are the data's for minibatches, and the
    objective's few for a full batch.
    """

    A: Any  # an array, or a `CentredMatrix`
    centre: Array  # 0 unless A is the user's own X, which is then not copied
    y: Array
    w: Array
    ridge: Array
    B: Array  # a penalty matrix's rows, unless they are among A's
    pull: Array  # towards the prior; empty if there is neither that nor B


class Rules(NamedTuple):
    """What stays the same through a run."""

    settings: Array
    lookahead: float
    l1: Array
    proximal: bool
    subgradient: bool
    projected: bool  # each step is clipped to lower and upper
    lower: Array
    upper: Array


class StepPlan(NamedTuple):
    """Some steps to take. Step i uses the rows order[bounds[0, i] : bounds[1, i]]."""

    done: int
    rates: Array
    order: Indices
    bounds: Indices
    keep: Mask  # the steps after which θ is written out


Gradient = Callable[[Any, Array, Indices, int, int], None]  # writes ∇J at POINT into GRADIENT
Move = Callable[[Rules, Array, int, float], None]  # takes step t
Loop = Callable[[Any, Rules, StepPlan, Array, Array], None]


def make_loop(gradient: Gradient, move: Move) -> Loop:
    """The loop, as plain Python that Numba can also compile."""

    def take_steps(cost: Any, rules: Rules, plan: StepPlan, state: Array, out: Array) -> None:
        kept = 0
        for i in range(len(plan.rates)):
            gradient(cost, state, plan.order, plan.bounds[0, i], plan.bounds[1, i])
            move(rules, state, plan.done + i + 1, plan.rates[i])
            if plan.keep[i]:
                np.positive(state[THETA], out[kept])  # a copy that compiles with no allocation
                kept += 1

    return take_steps


def make_advance(update: Update) -> Callable[..., tuple[Real, ...]]:
    """A rule with what all rules share: the l1 term, bounds, and the next gradient's point.

    From θ, the gradient, the last step, m and v, the result makes the next θ, step, m, v and
    point, for vectors or for one coordinate. `own` is its l1, and its lower and upper bound.
    """

    def advance(carried: tuple[Real, ...], own: Any, t: int, rate: float, rules: Rules) -> Any:
        theta, g, last, m, v = carried
        l1, lower, upper = own
        if rules.subgradient:
            g = g + l1 * np.sign(theta + rules.lookahead * last)
        step, size, m, v = update(g, last, m, v, t, rate, rules.settings)
        if rules.proximal:
            step = soft_threshold(theta + step, size * l1) - theta
        if rules.projected:
            inside = np.minimum(np.maximum(theta + step, lower), upper)
            theta, step = inside, inside - theta
        else:
            theta = theta + step
        return theta, step, m, v, theta + rules.lookahead * step if rules.lookahead else theta

    return advance


def vector_move(update: Update) -> Move:
    """Steps in NumPy, on whole vectors."""
    advance = make_advance(update)

    def move(rules: Rules, state: Array, t: int, rate: float) -> None:
        carried = state[THETA], state[GRADIENT], state[LAST], state[M], state[V]
        after = advance(carried, (rules.l1, rules.lower, rules.upper), t, rate, rules)
        state[THETA], state[LAST], state[M], state[V], state[POINT] = after

    return move


def squares_gradient(cost: Squares, state: Array, order: Indices, start: int, stop: int) -> None:
    A, y, w, point = cost.A, cost.y, cost.w, state[POINT]
    if stop - start < len(y):
        rows = order[start:stop]
        A, y, w = A[rows], y[rows], w[rows]
        A = A - cost.centre if isinstance(A, np.ndarray) else A
    state[GRADIENT] = (w * (A @ point - y)) @ A / (len(y) or 1) + cost.ridge * point
    if len(cost.pull):
        state[GRADIENT] += (cost.B @ point) @ cost.B - cost.pull


def carried_gradient(J: Objective) -> Gradient:
    """The gradient from residuals that each step updates, as in CGLS (Hestenes and Stiefel, 1952).

    Fresh residuals hold θ's rounding, which is new at each step. In a long valley it swamps the
    slope along the floor, and directions do not stay conjugate. Carried ones are replaced only
    when they have drifted by far more than that rounding, as they do after a distant start.
    """
    lengths, rows, ridge_root = np.sqrt(J.diagonal), len(J.target), np.sqrt(J.ridge)
    target = np.append(J.target, ridge_root * J.prior)  # the ridge term is more rows
    residuals, size = np.full(len(target), np.inf), np.linalg.norm(target)

    def fitted(theta: Array) -> Array:
        return np.append(J.root @ theta, ridge_root * theta)

    def gradient(cost: Squares, state: Array, *batch: object) -> None:
        residuals[:] += fitted(state[LAST])
        fresh, rounding = fitted(state[THETA]) - target, EPS * (lengths @ abs(state[THETA]) + size)
        if np.linalg.norm(residuals - fresh) > 100 * rounding:
            residuals[:] = fresh
        state[GRADIENT] = residuals[:rows] @ J.root + ridge_root * residuals[rows:]

    return gradient


def numpy_loop(update: Update) -> Loop:
    """The loop on `Squares`, without the compiler."""
    return make_loop(squares_gradient, vector_move(update))
