"""The objective, in a form whose cost no longer depends on the number of rows."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ridgewalk.data.sparse import SparseSummary
from ridgewalk.numerics.arrays import Array, Mask, column_squares
from ridgewalk.numerics.frozen import Frozen, cached_property
from ridgewalk.solve.factor import Factor
from ridgewalk.solve.penalty import Penalty


@dataclass(frozen=True, eq=False)
class Objective(Frozen):
    """J(θ) = ½‖root·θ − target‖² + floor + ½ Σ ridge·θ² + Σ l1·|θ|, for one target.

    This is [Σw(y − b − x·θ)² + alpha·‖θ‖²] / (2Σw) + l1·‖θ‖₁ with b at its best. Written as a
    sum of squares, it does not cancel near the optimum. Methods take θ with any leading axes.
    """

    root: Any  # (rank, features)
    target: Array  # (rank,)
    floor: float  # the least value of the unpenalised cost
    ridge: Array  # (features,)
    l1: Array  # (features,)
    shared: "Objective | None" = None  # one with the same Hessian, which is then formed only once

    def with_l1(self, l1: Array) -> "Objective":
        return replace(self, l1=l1, shared=self.shared or self)

    @property
    def wide(self) -> bool:
        """Whether the Hessian would be much larger than its root."""
        return len(self.ridge) > 2 * len(self.root)

    def loss(self, theta: Array) -> Array:
        """Half the mean squared error."""
        residual = theta @ self.root.T - self.target
        return np.asarray(np.einsum("...i,...i", residual, residual) / 2 + self.floor)

    def smooth_cost(self, theta: Array) -> Array:
        return self.loss(theta) + theta**2 @ self.ridge / 2

    def cost(self, theta: Array) -> Array:
        return self.smooth_cost(theta) + np.abs(theta) @ self.l1

    def smooth_gradient(self, theta: Array) -> Array:
        """The gradient of everything but the l1 term."""
        return np.asarray((theta @ self.root.T - self.target) @ self.root + self.ridge * theta)

    def gradient(self, theta: Array) -> Array:
        """The gradient; at a corner of the l1 term, the shortest subgradient."""
        smooth = self.smooth_gradient(theta)
        if not self.l1.any():
            return smooth
        corner = soft_threshold(smooth, self.l1)
        return np.where(theta == 0, corner, smooth + self.l1 * np.sign(theta))

    @cached_property
    def diagonal(self) -> Array:
        """The curvature along each coordinate."""
        return self.shared.diagonal if self.shared else column_squares(self.root) + self.ridge

    @cached_property
    def hessian(self) -> Array:
        if self.shared:
            return self.shared.hessian
        return np.asarray(self.root.T @ self.root + np.diag(self.ridge))


@dataclass(frozen=True, eq=False, kw_only=True)
class SparseObjective(Objective):
    """The root is the rows themselves, a `CentredMatrix`, so a stack of θ is taken one by one."""

    variances: Array  # the sum of squares of each column of the root; 0 for a constant
    input_rounding: Array  # of each column, over its length; 0 unless the values were float32

    def loss(self, theta: Array) -> Array:
        return _each(lambda one: np.sum((self.root @ one - self.target) ** 2) / 2, theta)

    def smooth_gradient(self, theta: Array) -> Array:
        slope = _each(lambda one: (self.root @ one - self.target) @ self.root, theta)
        return slope + self.ridge * theta

    def hessian_times(self, direction: Array) -> Array:
        return np.asarray(self.root.gram_times(direction) + self.ridge * direction)

    @cached_property
    def varies(self) -> Mask:
        return self.variances > 0

    @cached_property
    def diagonal(self) -> Array:
        return self.variances + self.ridge


def _each(function: Callable[[Array], Any], theta: Array) -> Array:
    return np.apply_along_axis(function, -1, theta)


def soft_threshold(values: Array, by: Array) -> Array:
    """Move towards zero by `by`, and stop there."""
    return values - np.minimum(np.maximum(values, -by), by)


def objectives_of(
    fitted: Factor | SparseSummary, penalty: Penalty, scales: Array
) -> list[Objective]:
    """J for each target, as a function of θ = scales·coef."""
    summary = fitted.summary if isinstance(fitted, Factor) else fitted
    weights, weight, unit = penalty.weights_of(len(scales)), summary.weight, summary.weight**-0.5
    ridges = np.outer(np.broadcast_to(penalty.alphas, summary.targets) / weight, weights)
    l1 = penalty.l1 * weights
    if isinstance(fitted, Factor):
        root = np.ascontiguousarray(fitted.root * (unit / scales))
        each = zip(fitted.z.T * unit, fitted.rss / (2 * weight), ridges, strict=True)
        return [Objective(root, *parts, l1) for parts in each]
    sd = fitted.sd[: len(scales)]
    rows = replace(fitted.Z, left=fitted.Z.left * unit, right=(sd > 0) / scales)
    own: dict[str, Any] = {"variances": (sd / scales) ** 2, "input_rounding": fitted.input_rounding}
    targets = zip(fitted.y.T * unit, ridges, strict=True)
    return [SparseObjective(rows, y, 0.0, ridge, l1, **own) for y, ridge in targets]
