"""The objective, in a form whose cost no longer depends on the number of rows."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from ridgewalk.data.qr import QRSummary
from ridgewalk.data.sparse import SparseSummary
from ridgewalk.data.summary import Summary
from ridgewalk.numerics.arrays import Array, Mask, column_squares
from ridgewalk.numerics.frozen import Frozen, cached_property
from ridgewalk.solve.bounds import Bounds
from ridgewalk.solve.factor import Factor
from ridgewalk.solve.penalty import Penalty
from ridgewalk.solve.penalty_matrix import PenaltyMatrix


@dataclass(frozen=True, eq=False)
class Objective(Frozen):
    """J(θ) = ½‖root·θ − target‖² + floor + ½ Σ ridge·(θ − prior)² + Σ l1·|θ|, for one target.

    This is `Problem`'s J with b at its best. Written as a sum of squares, it does not cancel near
    the optimum. Methods take θ with any leading axes, and inside or outside the `bounds`.
    """

    root: Any  # (rank, features)
    target: Array  # (rank,)
    floor: float  # the least value of the unpenalised cost
    ridge: Array  # (features,)
    l1: Array  # (features,)
    shared: "Objective | None" = None  # one with the same Hessian, which is then formed only once
    prior: Array | float = 0.0
    penalty_rows: int = 0  # so many of the last rows of `root` are a penalty's, and not the data's
    bounds: Bounds | None = None

    def with_penalty_rows(self, rows: Array, target: Array) -> "Objective":
        root, count = np.vstack([self.root, rows]), self.penalty_rows + len(rows)
        return replace(self, root=root, target=np.append(self.target, target), penalty_rows=count)

    def with_l1(self, l1: Array) -> "Objective":
        return replace(self, l1=l1, shared=self.shared or self)

    def with_ridge_times(self, by: float) -> "Objective":
        rows = np.ones(len(self.target))
        rows[len(rows) - self.penalty_rows :] = np.sqrt(by)
        root = self.root * rows[:, None] if self.penalty_rows else self.root
        target, ridge = self.target * rows, self.ridge * by
        return replace(self, root=root, target=target, ridge=ridge, shared=None)

    @property
    def wide(self) -> bool:
        """Whether the Hessian would be much larger than its root."""
        return len(self.ridge) > 2 * len(self.root)

    @property
    def is_quadratic(self) -> bool:
        """Whether it has neither the corners of an l1 term nor bounds."""
        return self.bounds is None and not self.l1.any()

    @cached_property
    def unpenalized(self) -> Mask:
        """The coefficients that only the rows of `root` act on."""
        return np.asarray((self.l1 == 0) & (self.ridge == 0))

    @cached_property
    def size(self) -> float:
        """The length of the residuals at θ = 0."""
        return float(np.sqrt(self.target @ self.target + 2 * self.floor))

    @cached_property
    def lengths(self) -> Array:
        """Of the root's columns."""
        return self.shared.lengths if self.shared else np.sqrt(self._squares)

    @cached_property
    def _squares(self) -> Array:
        return column_squares(self.root)

    def _fitted(self, theta: Array, rows: int | None = None) -> Array:
        """root·θ, from the columns in use alone if the root is large and they are few."""
        root = self.root[:rows]
        if root.size > 100_000 and theta.ndim == 1 and 20 * np.count_nonzero(theta) < len(theta):
            root, theta = root[:, used := np.flatnonzero(theta)], theta[used]
        return np.asarray(theta @ root.T)

    def term_sizes(self, theta: Array) -> Array:
        """Entry j of the gradient sums xⱼ·(Σₖ xₖθₖ − y). By Cauchy and Schwarz, its terms are at
        most ‖xⱼ‖·(‖y‖ + Σ|θₖ|·‖xₖ‖)."""
        return np.asarray(self.lengths * (self.size + np.abs(theta) @ self.lengths)[..., None])

    def nearest(self, theta: Array) -> Array:
        """The nearest θ that is allowed."""
        return theta if self.bounds is None else self.bounds.clip(theta)

    def loss(self, theta: Array) -> Array:
        """Half the mean squared error."""
        return self._of_rows(theta, len(self.target) - self.penalty_rows)

    def _of_rows(self, theta: Array, rows: int) -> Array:
        residual = self._fitted(theta, rows) - self.target[:rows]
        return np.asarray(np.vecdot(residual, residual) / 2 + self.floor)

    def smooth_cost(self, theta: Array) -> Array:
        ridge = np.vecdot((theta - self.prior) ** 2, self.ridge)
        return np.asarray(self._of_rows(theta, len(self.target)) + ridge / 2)

    def cost(self, theta: Array) -> Array:
        return self.smooth_cost(theta) + np.abs(theta) @ self.l1

    def smooth_gradient(self, theta: Array) -> Array:
        """The gradient of everything but the l1 term."""
        slope = (self._fitted(theta) - self.target) @ self.root
        return np.asarray(slope + self.ridge * (theta - self.prior))

    def gradient(self, theta: Array) -> Array:
        """The gradient; at a corner of the l1 term, the shortest subgradient."""
        smooth = self.smooth_gradient(theta)
        if not self.l1.any():
            return smooth
        corner = soft_threshold(smooth, self.l1)
        return np.where(theta == 0, corner, smooth + self.l1 * np.sign(theta))

    def projected_gradient(self, theta: Array) -> Array:
        """The gradient without what only presses θ against its bounds. It is 0 at the optimum."""
        gradient = self.gradient(theta)
        return gradient if self.bounds is None else -self.bounds.allowed(theta, -gradient)

    @cached_property
    def diagonal(self) -> Array:
        """The curvature along each coordinate."""
        return self.shared.diagonal if self.shared else self._squares + self.ridge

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

    def about_prior(self) -> "SparseObjective":
        """The same as a function of θ − prior."""
        return replace(self, target=self.target - self.root @ self.prior, prior=0.0)

    def _of_rows(self, theta: Array, rows: int) -> Array:
        return _each(lambda one: np.sum((self.root @ one - self.target) ** 2) / 2, theta)

    def smooth_gradient(self, theta: Array) -> Array:
        slope = _each(lambda one: (self.root @ one - self.target) @ self.root, theta)
        return slope + self.ridge * (theta - self.prior)

    def hessian_times(self, direction: Array) -> Array:
        return np.asarray(self.root.gram_times(direction) + self.ridge * direction)

    @cached_property
    def lengths(self) -> Array:
        """Before centring, as that is done only after each product has been rounded."""
        root = self.root
        offsets: Array = (root.centre * root.right) ** 2 * (root.left @ root.left)
        return np.sqrt(self.variances + offsets)

    def term_sizes(self, theta: Array) -> Array:
        """The sums themselves, as most columns have no row in common."""
        sizes, target = self._absolute, np.abs(self.target)
        return _each(lambda one: (sizes @ np.abs(one) + target) @ sizes, theta)

    @cached_property
    def _absolute(self) -> Any:
        X = self.root.X
        X = type(X)((np.abs(X.data), X.indices, X.indptr), shape=X.shape)
        return replace(self.root, X=X, centre=-np.abs(self.root.centre))

    def by_column(self) -> "SparseObjective":
        """With the rows stored so that columns are quick to pick."""
        return replace(self, root=replace(self.root, X=self.root.X.tocsc()))

    @cached_property
    def varies(self) -> Mask:
        return self.variances > 0

    @cached_property
    def diagonal(self) -> Array:
        return self.variances + self.ridge


def _each(function: Callable[[Array], Any], theta: Array) -> Array:
    if theta.ndim == 1:
        return np.asarray(function(theta))
    return np.apply_along_axis(function, -1, theta)


def soft_threshold(values: Array, by: Array) -> Array:
    """Move towards zero by `by`, and stop there."""
    return values - np.minimum(np.maximum(values, -by), by)


class Root(NamedTuple):
    """‖y − Xθ‖² = ‖z − root·θ‖² + rss, as in a `Factor`, but of any shape and rank."""

    summary: Summary
    root: Array
    z: Array
    rss: Array


def objectives_of(
    fitted: Factor | Root | QRSummary | SparseSummary, penalty: Penalty, scales: Array
) -> list[Objective]:
    """J for each target, as a function of θ = scales·coef."""
    if isinstance(fitted, QRSummary):
        fitted = Root(fitted, fitted.R, fitted.qty, fitted.rss)
    summary = fitted if isinstance(fitted, SparseSummary) else fitted.summary
    weights, weight, unit = penalty.weights_of(len(scales)), summary.weight, summary.weight**-0.5
    ridges = (penalty.alphas * np.ones(summary.targets) / weight)[:, None] * weights
    l1 = penalty.l1 * weights
    priors: Any = [0.0] * len(ridges)
    if penalty.has_prior:
        priors = penalty.prior_of(len(scales)) * scales * (ridges > 0)
    bounds, sd = penalty.bounds and penalty.bounds.times(scales), summary.sd[: len(scales)]
    if not isinstance(fitted, SparseSummary):
        root = np.ascontiguousarray(fitted.root * (unit / scales * (sd > 0)))
        each = zip(fitted.z.T * unit, fitted.rss / (2 * weight), ridges, priors, strict=True)
        found = [Objective(root, z, c, r, l1, prior=m, bounds=bounds) for z, c, r, m in each]
        return found if penalty.matrix is None else [_under(penalty.matrix, J) for J in found]
    rows = replace(fitted.Z, left=fitted.Z.left * unit, right=(sd > 0) / scales)
    own: dict[str, Any] = {"variances": (sd / scales) ** 2, "input_rounding": fitted.input_rounding}
    own["bounds"] = bounds
    targets = zip(fitted.y.T * unit, ridges, priors, strict=True)
    return [SparseObjective(rows, y, 0.0, r, l1, prior=prior, **own) for y, r, prior in targets]


def _under(matrix: PenaltyMatrix, J: Objective) -> Objective:
    """With ‖L·√ridge·(θ − prior)‖² in place of the diagonal ridge term."""
    if not J.ridge.any():
        return J
    rows = matrix.root * np.sqrt(J.ridge)
    plain = replace(J, ridge=0 * J.ridge, prior=0.0)
    return plain.with_penalty_rows(rows, np.sum(rows * J.prior, axis=1))
