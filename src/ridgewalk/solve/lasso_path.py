"""The lasso, or ridge under bounds, at many strengths of the penalty, each from the one before."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ridgewalk.numerics.arrays import Array, Mask
from ridgewalk.numerics.threads import THREADED_SIDE, blas_for
from ridgewalk.solve import lasso
from ridgewalk.solve.duality import GAP_TOLERANCE, allowed_gap, duality_gap, is_stationary
from ridgewalk.solve.elastic_path import elastic_path
from ridgewalk.solve.homotopy import homotopy, suits_homotopy
from ridgewalk.solve.lasso import finish, is_determined, pinned, solve_lasso
from ridgewalk.solve.objective import Objective, SparseObjective
from ridgewalk.solve.pivoting import Pivoting
from ridgewalk.solve.stiff import is_stiff

FEW_COLUMNS = 300  # up to here a pivot for each breakpoint costs less than a solve for each value
STACK_CELLS = 100_000  # gaps are checked for as many penalties at once as stay in the cache


class PathFits(NamedTuple):
    theta: Array  # (values, features)
    converged: Mask


@dataclass(frozen=True, eq=False)
class Ray:
    """The objectives whose l1 is a multiple of `unit`'s, and whose ridge is too if `both`."""

    unit: Objective
    both: bool = False

    def at(self, value: float) -> Objective:
        J = self.unit.with_ridge_times(value) if self.both else self.unit
        return J.with_l1(value * J.l1)

    def stacked(self, values: Array) -> Objective:
        """With a row of each penalty for each value, to judge a stack of θ by."""
        J, by = self.unit, values[:, None]
        if self.both:
            return replace(J, l1=by * J.l1, ridge=by * J.ridge, shared=None)
        return J.with_l1(by * J.l1)


def lasso_path(
    ray: Ray, values: Array, start: Array | None = None, tolerance: float = GAP_TOLERANCE
) -> PathFits:
    """The fit at each value, from the largest down. Only sparse fits stop at the tolerance."""
    if isinstance(ray.unit, SparseObjective):
        ray = Ray(ray.unit.by_column(), ray.both)
    ray = ray if ray.both else Ray(pinned(ray.unit))
    order, J = np.argsort(-values, kind="stable"), ray.unit
    start = J.nearest(np.zeros(len(J.l1)) if start is None else start)
    fixed_rows = not (ray.both and (J.penalty_rows or J.unpenalized.any()))
    if J.l1.any() and fixed_rows and is_determined(J) and not is_stiff(J):
        with blas_for(min(len(start), THREADED_SIDE)):  # its products are of the active columns
            theta, converged = _by_pivoting(ray, values[order], start, tolerance)
    else:
        theta, converged = np.empty((len(values), len(start))), np.empty(len(values), bool)
        for k, value in enumerate(values[order]):
            fit = solve_lasso(pinned(ray.at(value)) if ray.both else ray.at(value), start)
            start = theta[k] = fit.theta
            converged[k] = fit.converged
    back = np.argsort(order)
    return PathFits(theta[back], converged[back])


def _by_pivoting(ray: Ray, values: Array, start: Array, tolerance: float) -> PathFits:
    """Of descending values. Whatever fails, or leaves a gap, is finished by the slower methods."""
    J, theta = ray.unit, np.empty((len(values), len(start)))
    converged, unchecked = np.ones((2, len(values)), bool)

    def finished(k: int, start: Array) -> Array:
        fit = finish(ray.at(values[k]), start, lasso.MAX_SWEEPS, tolerance)
        converged[k], unchecked[k] = fit.converged, False
        return fit.theta

    pivoting, waiting = None, np.ones(len(values), bool)
    if suits_homotopy(J, FEW_COLUMNS):
        theta = elastic_path(J, values, start) if ray.both else homotopy(J, values)[0]
        waiting = ~is_stationary(ray.stacked(values), theta) | (values == 0)
    for k in np.flatnonzero(waiting).tolist():
        pivoting = pivoting or Pivoting(J, theta[k - 1] if k else start)
        ridge = values[k] * J.ridge if ray.both else J.ridge
        if values[k] and pivoting.minimize(values[k] * J.l1, ridge, lasso.MAX_SWEEPS):
            theta[k] = pivoting.theta
        else:
            theta[k], pivoting = finished(k, pivoting.theta), None
    size, rest = max(STACK_CELLS // len(start), 8), np.flatnonzero(unchecked)
    for some in (rest[first : first + size] for first in range(0, len(rest), size)):
        for k in some[~(duality_gap(ray.stacked(values[some]), theta[some]) <= allowed_gap(J))]:
            theta[k] = finished(k, theta[k])
    return PathFits(theta, converged)
