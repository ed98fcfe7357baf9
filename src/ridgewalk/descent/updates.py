"""The update rules. Each is written once, and runs both as NumPy and compiled by Numba.

Every rule takes the gradient g, the previous step `last`, a `memory` of two zeroed rows, the
step's number t (from 1), the rate, and the optimiser's other settings. It returns the step to
add to θ and each coordinate's step size, by which a proximal step then thresholds.
"""

from collections.abc import Callable

import numpy as np

from ridgewalk.core.arrays import Array

Change = tuple[Array, Array | float]
Update = Callable[[Array, Array, Array, int, float, Array], Change]


def plain(g: Array, last: Array, memory: Array, t: int, rate: float, settings: Array) -> Change:
    return -rate * g, rate


def momentum(g: Array, last: Array, memory: Array, t: int, rate: float, settings: Array) -> Change:
    beta: float = settings[0]
    return beta * last - rate * g, rate


def adagrad(g: Array, last: Array, memory: Array, t: int, rate: float, settings: Array) -> Change:
    epsilon, v = settings[0], memory[0]
    v += g * g
    size = rate / (np.sqrt(v) + epsilon)
    return -size * g, size


def rmsprop(g: Array, last: Array, memory: Array, t: int, rate: float, settings: Array) -> Change:
    rho, epsilon, v = settings[0], settings[1], memory[0]
    v += (1 - rho) * (g * g - v)
    size = rate / (np.sqrt(v) + epsilon)
    return -size * g, size


def adam(g: Array, last: Array, memory: Array, t: int, rate: float, settings: Array) -> Change:
    beta1, beta2, epsilon, m, v = settings[0], settings[1], settings[2], memory[0], memory[1]
    m += (1 - beta1) * (g - m)
    v += (1 - beta2) * (g * g - v)
    size = rate / (np.sqrt(v / (1 - beta2**t)) + epsilon)
    return -size * m / (1 - beta1**t), size


def conjugate(g: Array, last: Array, memory: Array, t: int, rate: float, settings: Array) -> Change:
    """Polak and Ribière's direction, which restarts by itself once rounding spoils conjugacy."""
    direction, previous, z = memory[0], memory[1], settings * g
    before = (settings * previous * previous).sum()
    beta = max((z * (g - previous)).sum() / before, 0.0) if before > 0 else 0.0
    direction *= beta
    direction -= z
    previous[:] = g
    return rate * direction, rate
