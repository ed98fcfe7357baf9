"""The objective, in a form whose cost no longer depends on the number of rows."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from ridgewalk.numerics.arrays import Array, Mask, column_squares
from ridgewalk.numerics.cached import cached_property
from ridgewalk.solve.factor import Factor


@dataclass(frozen=True, eq=False)
class Objective:
    """J(θ) = ½‖root·θ − target‖² + floor + ½ Σ ridge·θ² + Σ l1·|θ|, for one target.

    This is [Σw(y − b − x·θ)² + alpha·‖θ‖²] / (2Σw) + l1·‖θ‖₁ with b at its best. Written as a
    sum of squares, it does not cancel near the optimum. Methods take θ with any leading axes.
    """

    root: Array  # (rank, features)
    target: Array  # (rank,)
    floor: float  # the least value of the unpenalised cost
    ridge: Array  # (features,)
    l1: Array  # (features,)

    def with_l1(self, l1: Array) -> Objective:
        """The same objective under another l1; the Hessian is formed once for all of them."""
        other = replace(self, l1=l1)
        vars(other)["diagonal"] = self.diagonal
        if not self.wide:
            vars(other)["hessian"] = self.hessian
        return other

    @property
    def wide(self) -> bool:
        """Whether the Hessian would be much larger than its root."""
        return len(self.ridge) > 2 * len(self.root)

    def smooth_cost(self, theta: Array) -> Array:
        misfit = theta @ self.root.T - self.target
        cost: Array = (np.einsum("...i,...i", misfit, misfit) + theta**2 @ self.ridge) / 2
        return cost + self.floor

    def cost(self, theta: Array) -> Array:
        return self.smooth_cost(theta) + np.abs(theta) @ self.l1

    def smooth_gradient(self, theta: Array) -> Array:
        """The gradient of everything but the l1 term."""
        return (theta @ self.root.T - self.target) @ self.root + self.ridge * theta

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
        return column_squares(self.root) + self.ridge

    @cached_property
    def hessian(self) -> Array:
        return self.root.T @ self.root + np.diag(self.ridge)


def soft_threshold(values: Array, by: Array) -> Array:
    """Move towards zero by `by`, and stop there."""
    return values - np.minimum(np.maximum(values, -by), by)


def objectives(
    factor: Factor, scales: Array, penalized: Mask, alphas: Array, l1: float
) -> list[Objective]:
    """J for each target, as a function of θ = scales·coef."""
    basis, weight = factor.basis, factor.summary.weight
    # The basis is orthonormal under the penalty's scales, so its transpose inverts it.
    root = basis.expand(factor.R.T).T * (basis.scales**2 / scales / np.sqrt(weight))
    root, alphas = np.ascontiguousarray(root), np.broadcast_to(alphas, factor.rss.shape)
    return [
        Objective(
            root,
            z / np.sqrt(weight),
            rss / (2 * weight),
            penalized * a / weight,
            np.where(penalized, l1, 0.0),
        )
        for z, rss, a in zip(factor.z.T, factor.rss, alphas, strict=True)
    ]
