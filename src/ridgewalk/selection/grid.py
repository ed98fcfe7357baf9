"""Default grids of penalties, taken from the data so that they suit any size and any units."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ridgewalk.numerics.arrays import Array
from ridgewalk.solve.design import Design
from ridgewalk.solve.lasso import solve_lasso


def ridge_grid(design: Design, per_decade: int = 5) -> Array:
    """From where nothing is shrunk to where everything is."""
    spectrum, free = design.spectrum, design.free_directions
    s, signal = spectrum.s[free:], (spectrum.z[free:] ** 2).mean(axis=1)
    if not len(s):
        return np.ones(1)
    low, high = 1e-4 * s[-1] ** 2, 1e3 * s[0] ** 2
    # Direction j by itself is best served by s²·σ²/z², which with many rows lies lower still.
    if (variance := spectrum.factor.rss.mean() / design.summary.count) and signal.all():
        low = np.clip(0.1 * variance * (s**2 / signal).min(), 1e-6 * low, low)
    count = np.clip(round(per_decade * np.log10(high / low)), 10 * per_decade, 40 * per_decade)
    return np.geomspace(low, high, count)


def lasso_grid(design: Design, alphas: Array, decades: float = 3) -> Array:
    """Up to the least l1 at which every penalised coefficient is 0."""
    largest = 0.0
    for objective in design.objectives(alphas, 1.0):
        theta = np.zeros(design.features)
        if design.unpenalized:
            barred = replace(objective, root=objective.root * ~design.penalized)
            theta = solve_lasso(barred).theta
        largest = max(largest, np.abs(objective.smooth_gradient(theta)).max())
    return np.geomspace(largest / 10**decades, largest, 100) if largest else np.ones(1)


def around(grid: Array, best: int, count: int) -> Array:
    """More penalties between the best one's neighbours."""
    low, high = grid[max(best - 1, 0)], grid[min(best + 1, len(grid) - 1)]
    return np.geomspace(low, high, count + 2)[1:-1]


def beyond(edge: float, decades: float, count: int) -> Array:
    """More penalties past an edge of the grid; downwards if `decades` is negative."""
    return edge * np.logspace(0, decades, count + 1)[1:]
