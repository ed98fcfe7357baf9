"""One fit to tall rows from one `Inverse`, which gives way if it cannot vouch for its digits."""

import math
from dataclasses import dataclass, replace

import numpy as np

from ridgewalk.data.gram import GramSummary
from ridgewalk.data.rows import Rows
from ridgewalk.numerics.arrays import Array, Indices, column_norms
from ridgewalk.numerics.double_double import two_product
from ridgewalk.numerics.frozen import cached_property
from ridgewalk.solve.estimate import Estimate
from ridgewalk.solve.factor import summation_error
from ridgewalk.solve.inverse import Inverse
from ridgewalk.solve.refinement import Start, is_small, refine_quickly, with_intercept
from ridgewalk.solve.split_rows import MAX_CORRECTIONS, SPARE_DIGITS, SplitRows


@dataclass(frozen=True, eq=False)
class Primal:
    """(XᵀX + penalty)·θ = Xᵀy. The bounds are those that `NormalEquations` derives.

    Attributes:
        independent: The columns are known to be far from dependent, even with no penalty.
            Otherwise the fit is corrected from the rows.
        scaled: The penalty is on scales other than 1, which are rounded.
    """

    summary: GramSummary  # about the origin, if there is no intercept
    intercept: bool
    inverse: Inverse
    independent: bool
    scaled: bool

    method = "moments"

    def estimate(self, rows: Rows, targets: Indices) -> Estimate | None:
        """None if a `Factor` would find more digits."""
        summary, H, xty = self.summary, self.inverse, self.summary.xty[:, targets]
        theta, scale = H.solve(xty), Estimate.scale_of(summary, targets, H.penalty)
        if not self.independent:
            return self._corrected(rows, targets, theta, scale)
        if is_small(summary):
            start = Start(theta, H.penalty, H.root, self._sensitivity, H.inflation)
            found = refine_quickly(summary, self.intercept, rows, scale, start) if H.exact else None
            if found and self.scaled:
                error = summation_error(summary.count) * self._of_penalty(theta)
                found = replace(found, error=found.error + error)
            return found
        size = np.sqrt(summary.yty[targets]) + column_norms(theta * self._norms[:, None])
        error = summation_error(summary.count) * (
            self._by_gradient * size + self._of_penalty(theta)
        )
        rss = summary.yty[targets] - np.vecdot(theta.T, (xty + H.penalty[:, None] * theta).T)
        coef = with_intercept(summary, theta, targets)
        estimate = Estimate(coef, error, np.maximum(rss, 0), scale)
        return estimate if estimate.is_assured() else None

    def _corrected(
        self, rows: Rows, targets: Indices, theta: Array, scale: Array
    ) -> Estimate | None:
        """Each Newton step leaves at most `rate` times the error that its own energy measures."""
        H, penalty = self.inverse, self.inverse.penalty[:, None]
        split, epsilon = SplitRows(rows, self.summary), summation_error(self.summary.count)
        level, rate = split.level(theta, targets), 10 * epsilon * H.inflation
        floor = epsilon * column_norms(theta * split.lengths[:, None])
        for _ in range(MAX_CORRECTIONS):
            residuals, pull = split.products(level, theta, targets, None)
            at_mean = split.mean_of(residuals) * self.intercept
            gradient = (pull - two_product(theta, penalty)).high
            gradient -= split.offset[:, None] * (self.summary.weight * at_mean)
            step = H.solve(gradient)
            rss = split.weights @ (residuals.high - at_mean) ** 2
            rss = np.maximum(rss - np.vecdot(step.T, (gradient + 2 * penalty * theta).T), 0)
            coef, level, theta = split.moved(level, theta, at_mean, step)
            if ((left := rate * np.sqrt(np.abs(np.vecdot(step.T, gradient.T)))) <= floor).all():
                break
        gain = (split.lengths / np.where(self._norms > 0, self._norms, np.inf)).max()
        error = self._sensitivity * (floor + left) + self._by_gradient * epsilon * gain * rss**0.5
        if self.scaled:
            error += epsilon * self._of_penalty(theta)
        estimate = Estimate(coef, error, rss, scale, refined=True)
        return estimate if estimate.is_assured(SPARE_DIGITS) else None

    @cached_property
    def _norms(self) -> Array:
        return np.sqrt(self.summary.squares[: self.summary.features])

    @cached_property
    def _sensitivity(self) -> Array:
        """(1 + features, 1): √Pⱼⱼ, the intercept's first."""
        H, summary = self.inverse, self.summary
        of_mean = summary.mean.high[: summary.features] @ H.root
        own = self.intercept / summary.weight + of_mean @ of_mean
        return np.sqrt(np.concatenate(([own], H.variances)))[:, None]

    @cached_property
    def _dominated(self) -> bool:
        """Whether a column's penalty exceeds its sum of squares. `_sensitivity` then overstates
        how far errors in the other columns move it."""
        return bool((self.inverse.penalty > self._norms**2).any())

    @property
    def _by_gradient(self) -> Array:
        """The effect of errors in the gradient that are as large as the columns are long."""
        if not self._dominated:
            return math.sqrt(self.inverse.inflation) * self._sensitivity
        effect = self._effect(self._norms)
        effect[0] += math.sqrt(self.intercept / self.summary.weight)
        return effect

    def _of_penalty(self, theta: Array) -> Array:
        """That of a relative error of 1 in each entry of the penalty."""
        pull = np.abs(theta) * self.inverse.penalty[:, None]
        if self._dominated and theta.shape[1] == 1:
            return self._effect(pull[:, 0])
        return self._sensitivity * column_norms(pull * self._sensitivity[1:])

    def _effect(self, sizes: Array) -> Array:
        response = self.inverse.response(sizes)
        of_mean = self.summary.mean.high[: len(sizes)] @ response
        return column_norms(np.vstack([of_mean, response]).T)[:, None]
