"""Descent on a quadratic without running it: each eigen-direction shrinks by itself."""

import numpy as np

from ridgewalk.descent.cost import QuadraticCost
from ridgewalk.descent.optimizers import GradientDescent, Momentum, Optimizer
from ridgewalk.numerics.arrays import Array, Indices

POINTS = 2048  # a forecast looks at this many steps, so it is exact to one part in a thousand


def is_forecastable(cost: QuadraticCost) -> bool:
    """Whether the cost is a plain quadratic, all of whose eigenvectors are known."""
    return cost.objective.is_quadratic and cost.problem.curvature.complete


def _modes(cost: QuadraticCost) -> tuple[Array, Array]:
    """The curvatures, and the start's offset from the optimum along each: (modes, features)."""
    curvature, offset = cost.problem.curvature, cost.start - cost.optimum
    values, parts = curvature.values, (curvature.directions * (offset @ curvature.directions)).T
    if len(values) < len(offset):
        return np.append(values, curvature.flat), np.vstack([parts, offset - parts.sum(axis=0)])
    return values, parts


def plain_descent(cost: QuadraticCost, rates: Array, steps: Indices) -> Array:
    """(rates, steps, features): θ = start − Σ (1 − (1 − rate·λ)^steps)·offset along λ."""
    values, parts = _modes(cost)
    decay, count = (rates[:, None] * values)[:, None, :], steps[None, :, None]
    with np.errstate(all="ignore"):  # unstable rates overflow, and are marked by the caller
        gentle = -np.expm1(count * np.log1p(-np.minimum(decay, 0.5)))
        return cost.start - np.where(decay < 0.5, gentle, 1 - (1 - decay) ** count) @ parts


def steps_to_converge(cost: QuadraticCost, optimizer: Optimizer, tol: float) -> int | None:
    """For plain descent and momentum at a constant rate; None otherwise, or if it never does."""
    rate = optimizer.constant_rate
    if not isinstance(optimizer, GradientDescent | Momentum) or rate is None:
        return None
    if not is_forecastable(cost):
        return None
    values, parts = _modes(cost)
    decay, beta = rate * values, getattr(optimizer, "momentum", 0.0)
    carried = beta - optimizer.lookahead * decay
    # One step adds `change` @ (offset, last step); leaving out the identity keeps slow modes.
    change = np.array([[-decay, carried], [-decay, carried - 1]])
    states, stride = np.array([[np.ones_like(decay), np.zeros_like(decay)]]), 1
    with np.errstate(all="ignore"):
        for _ in range(62):
            states = np.concatenate([states, states + np.einsum("ijm,sjm->sim", change, states)])
            change = 2 * change + np.einsum("ijm,jkm->ikm", change, change)
            if (close := cost.error(states[:, 0] @ parts) <= tol).any():
                return int(close.argmax()) * stride
            if len(states) == POINTS:
                states, stride = states[::2], 2 * stride
    return None
