"""The update rules. Each is written once: NumPy runs it on vectors, and Numba on each coordinate.

A rule takes the gradient g, the previous step `last`, its two memories m and v (0 at first), the
step's number t (from 1), the rate, and the optimiser's other settings. It returns the step to add
to θ, the step size by which a proximal step then thresholds, and the new m and v.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from ridgewalk.numerics.arrays import EPS, Array
from ridgewalk.solve.bounds import Bounds

Real = Any  # a vector, or one coordinate of it
Change = tuple[Real, Real, Real, Real]
Update = Callable[[Real, Real, Real, Real, int, float, Array], Change]

# The rows of the state that the loop carries from step to step.
THETA, LAST, M, V, POINT, GRADIENT = range(6)


def with_line_search(update: Update, curvature_along: Callable[[Array], float]) -> Update:
    """The rule with each step stretched to its lowest point. curvature_along(d) is dᵀ·Hessian·d."""

    def searched(g: Array, *rest: Any) -> Change:
        step, size, m, v = update(g, *rest)
        curvature = curvature_along(step)
        return step * (-(g @ step) / curvature if curvature > 0 else 0.0), size, m, v

    return searched


def with_bounded_search(
    update: Update, curvature_along: Callable[[Array], float], theta: Array, bounds: Bounds
) -> Update:
    """The same within bounds, for a θ that follows the steps.

    The rule sees only the slopes that θ can follow, and forgets its direction when those change.
    A step that would leave the region is clipped, or ends at the first bound if that is lower.
    """
    face = np.zeros(len(theta), bool)

    def searched(g: Array, last: Array, m: Array, *rest: Any) -> Change:
        downhill = bounds.allowed(theta, -g)
        if ((held := bounds.touched(theta) & (downhill == 0)) != face).any():
            face[:], last, m = held, 0 * last, 0 * m
        step, size, m, v = update(-downhill, last, m, *rest)
        step = bounds.allowed(theta, np.where(face, 0, step * np.sign(downhill @ step)))
        curvature = curvature_along(step)
        step = step * (downhill @ step / curvature if curvature > 0 else 0.0)
        if (reach := bounds.reach(theta, step).min()) < 1:
            tried = step * reach * (1 + 4 * EPS), bounds.clip(theta + step) - theta
            step, m = min(tried, key=lambda d: g @ d + curvature_along(d) / 2), 0 * m
        return step, size, m, v

    return searched


def plain(g: Real, last: Real, m: Real, v: Real, t: int, rate: float, settings: Array) -> Change:
    return -rate * g, rate, m, v


def momentum(g: Real, last: Real, m: Real, v: Real, t: int, rate: float, settings: Array) -> Change:
    beta = settings[0]
    return beta * last - rate * g, rate, m, v


def adagrad(g: Real, last: Real, m: Real, v: Real, t: int, rate: float, settings: Array) -> Change:
    epsilon = settings[0]
    v = v + g * g
    size = rate / (np.sqrt(v) + epsilon)
    return -size * g, size, m, v


def rmsprop(g: Real, last: Real, m: Real, v: Real, t: int, rate: float, settings: Array) -> Change:
    rho, epsilon = settings[0], settings[1]
    v = rho * v + (1 - rho) * g * g
    size = rate / (np.sqrt(v) + epsilon)
    return -size * g, size, m, v


def adam(g: Real, last: Real, m: Real, v: Real, t: int, rate: float, settings: Array) -> Change:
    beta1, beta2, epsilon = settings[0], settings[1], settings[2]
    m = beta1 * m + (1 - beta1) * g
    v = beta2 * v + (1 - beta2) * g * g
    size = rate / (np.sqrt(v / (1 - beta2 ** float(t))) + epsilon)
    return -size * m / (1 - beta1 ** float(t)), size, m, v


def conjugate(g: Real, last: Real, m: Real, v: Real, t: int, rate: float, scales: Array) -> Change:
    """Polak and Ribière's direction, which restarts by itself once rounding spoils conjugacy.

    m is the last direction, v the last gradient, and the scales are the preconditioner. This
    rule needs whole vectors, and so few steps that it is never compiled.
    """
    z, before = scales * g, (scales * v) @ v
    beta = max(z @ (g - v) / before, 0.0) if before > 0 else 0.0
    m = beta * m - z
    return rate * m, rate, m, g
