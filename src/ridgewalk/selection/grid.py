"""Grids of degrees and penalties. Default penalties come from the data, to suit any units."""

import math
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from ridgewalk.data.inputs import check_penalties
from ridgewalk.errors import InputError
from ridgewalk.numerics.arrays import Array, Indices
from ridgewalk.options import check_count
from ridgewalk.selection.criteria import ridge_spectrum
from ridgewalk.solve.bounds import Bounds
from ridgewalk.solve.lasso import solve_lasso
from ridgewalk.solve.lasso_route import is_on_rows, lasso_route, posed_for_lasso
from ridgewalk.solve.problem import Problem
from ridgewalk.solve.spectrum import Spectrum

DEGREES = range(1, 11)
UNKNOWN_CONDITION = 3.0  # stands in where the lasso makes no factor; a search goes on if it must


def whole_numbers(values: Iterable[int], name: str) -> Indices:
    """A caller's grid of degrees or sizes, checked."""
    if not isinstance(values, Iterable):
        raise InputError(f"{name} is {values!r}. Give several, such as range(1, 16).")
    numbers = [check_count(n, f"One of the {name}") for n in np.ravel(list(values)).tolist()]
    return check_penalties(numbers, name).astype(np.intp)


def ridge_grid(problem: Problem, per_decade: int = 5) -> Array:
    """From where nothing is shrunk to where everything is."""
    if problem.policy.iterative:
        return _sparse_grid(problem) / problem.alpha_scale
    span = ridge_range(ridge_spectrum(problem), per_decade)
    return np.ones(1) if span is None else np.geomspace(*span) / problem.alpha_scale


def ridge_range(spectrum: Spectrum, per_decade: int) -> tuple[float, float, int] | None:
    """The ends of that grid and its length; None if there is nothing to shrink."""
    s, z, summary = (
        spectrum.s[spectrum.free :],
        spectrum.z[spectrum.free :],
        spectrum.factor.summary,
    )
    if not len(s):
        return None
    low, high, signal = 1e-4 * float(s[-1]) ** 2, 1e3 * float(s[0]) ** 2, np.vecdot(z, z)
    # Direction j by itself is best served by s²·σ²/z², which with many rows lies lower still.
    if (variance := spectrum.factor.rss.sum() / summary.count) and signal.all():
        low = min(max(0.1 * variance * (s**2 / signal).min(), 1e-6 * low), low)
    count = round(per_decade * (math.log10(high) - math.log10(low)))
    return low, high, min(max(count, 10 * per_decade), 40 * per_decade)


def _sparse_grid(problem: Problem) -> Array:
    """A decade apart, as each takes a solve, around the sums of squares of the columns."""
    summary = problem.fitted_summary
    root = problem.penalty.at(1).ridge_root(problem.summary)
    squares = summary.weight * (summary.sd[: problem.size][root > 0] / root[root > 0]) ** 2
    return (np.median(squares[squares > 0]) if squares.any() else 1.0) * np.logspace(-3, 2, 6)


def lasso_grid(problem: Problem, decades: float = 3, count: int = 100) -> Array:
    """Up to the least l1 at which every penalised coefficient is 0, or as near as it may be."""
    largest = 0.0
    for objective in lasso_route(problem.with_penalty(l1=problem.cost_scale)).objectives:
        theta, free = objective.nearest(np.zeros(problem.size)), objective.l1 == 0
        region = objective.bounds or Bounds.none(problem.size)
        if free.any():
            held = Bounds(np.where(free, region.lower, theta), np.where(free, region.upper, theta))
            theta = solve_lasso(replace(objective, bounds=held)).theta
        pull = region.allowed(theta, -objective.smooth_gradient(theta))
        entries = np.abs(pull)[~free] / objective.l1[~free]
        largest = max(largest, problem.cost_scale * entries.max(initial=0))
    return np.geomspace(largest / 10**decades, largest, count) if largest else np.ones(1)


def lasso_reach(problem: Problem) -> tuple[float, float]:
    """How many decades below the first column the last may enter the lasso: for being in smaller
    units, and for being correlated with the others."""
    on_rows, problem = is_on_rows(problem), posed_for_lasso(problem.with_penalty(l1=1))
    sd = problem.fitted_summary.sd[: problem.size] / problem.scales
    weights = problem.penalty.weights_of(problem.size)
    sd /= np.where(weights > 0, weights, 1)
    by_units = float(np.ptp(np.log10(sd[sd > 0]))) if sd.any() else 0.0
    condition = UNKNOWN_CONDITION if on_rows else problem.policy.factor(problem.penalty).condition
    return by_units, float(np.log10(np.clip(condition, 1, 1e6)))


def around(grid: Array, best: int, count: int) -> Array:
    """More penalties between the best one's neighbours."""
    low, high = grid[max(best - 1, 0)], grid[min(best + 1, len(grid) - 1)]
    return np.geomspace(low, high, count + 2)[1:-1]


def beyond(edge: float, decades: float, count: int) -> Array:
    """More penalties past an edge of the grid; downwards if `decades` is negative."""
    return edge * np.logspace(0, decades, count + 1)[1:]
