"""The one descent loop. It only takes steps; `run` measures them and decides when to stop."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ridgewalk.core.arrays import Array, Indices, Mask
from ridgewalk.core.objective import soft_threshold
from ridgewalk.descent.updates import Update


class Squares(NamedTuple):
    """A cost of the form mean over rows of ½·w·(A·θ − y)², plus ½ Σ ridge·θ².

    The rows are the data's for minibatches, and the objective's few for a full batch.
    """

    A: Array
    y: Array
    w: Array
    ridge: Array


class Rules(NamedTuple):
    """What stays the same through a run."""

    settings: Array
    lookahead: float
    line_search: bool
    l1: Array
    proximal: bool
    subgradient: bool


class Plan(NamedTuple):
    """Some steps to take. Step i uses the rows order[bounds[i, 0] : bounds[i, 1]]."""

    done: int
    rates: Array
    order: Indices
    bounds: Indices
    keep: Mask  # the steps after which θ is written out


Gradient = Callable[[Any, Array, Indices, int, int], Array]
Bend = Callable[[Any, Array, Array], float]
Loop = Callable[[Any, Rules, Plan, Array, Array], None]


def make_loop(update: Update, gradient: Gradient, bend: Bend) -> Loop:
    """The loop for one rule, as plain Python that Numba can also compile."""

    def loop(cost: Any, rules: Rules, plan: Plan, state: Array, out: Array) -> None:
        theta, last, memory = state[0], state[1], state[2:]
        kept = 0
        for i in range(len(plan.rates)):
            point = theta + rules.lookahead * last if rules.lookahead else theta
            g = gradient(cost, point, plan.order, plan.bounds[i, 0], plan.bounds[i, 1])
            if rules.subgradient:
                g += rules.l1 * np.sign(point)
            last, size = update(g, last, memory, plan.done + i + 1, plan.rates[i], rules.settings)
            if rules.line_search:
                curvature = bend(cost, theta, last)
                last *= -(g * last).sum() / curvature if curvature > 0 else 0.0
            if rules.proximal:
                last = soft_threshold(theta + last, size * rules.l1) - theta
            np.add(theta, last, theta)
            if plan.keep[i]:
                np.add(theta, 0.0, out[kept])
                kept += 1
        np.add(last, 0.0, state[1])

    return loop


def squares_gradient(cost: Squares, theta: Array, order: Indices, start: int, stop: int) -> Array:
    A, y, w = cost.A, cost.y, cost.w
    if stop - start < len(y):
        rows = order[start:stop]
        A, y, w = A[rows], y[rows], w[rows]
    return (w * (A @ theta - y)) @ A / max(len(y), 1) + cost.ridge * theta


def squares_bend(cost: Squares, theta: Array, direction: Array) -> float:
    """directionᵀ·Hessian·direction."""
    along = cost.A @ direction
    return float(
        (cost.w * along * along).sum() / max(len(along), 1) + (cost.ridge * direction**2).sum()
    )
