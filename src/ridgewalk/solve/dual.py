"""One fit to wide rows from one `Inverse`, which gives way if it cannot vouch for its digits."""

import math
from dataclasses import dataclass

import numpy as np

from ridgewalk.data.qr import QRSummary, Reflection
from ridgewalk.data.rows import Rows
from ridgewalk.numerics.arrays import Array, Indices, column_norms, column_squares, ratio
from ridgewalk.numerics.double_double import two_product
from ridgewalk.numerics.frozen import cached_property
from ridgewalk.solve.estimate import Estimate
from ridgewalk.solve.factor import summation_error
from ridgewalk.solve.inverse import Inverse
from ridgewalk.solve.refinement import is_small, with_intercept
from ridgewalk.solve.split_rows import MAX_CORRECTIONS, SPARE_DIGITS, SplitRows

CLOSE_LOOKS = 16  # of many coefficients, a few are near 0 by chance, and so have the fewest digits
WELL_CONDITIONED = 8  # the mean inflation of a kernel whose solution needs no correction


@dataclass(frozen=True, eq=False)
class Dual:
    """(ZZᵀ + alpha)·λ = y and u = Zᵀλ, for the rows Z = X / scales and u = scales·θ.

    Errors e in these equations move uⱼ by zⱼᵀ·P·e, and the intercept by mean·Zᵀ·P·e.
    """

    summary: QRSummary  # about the origin, if there is no intercept
    intercept: bool
    inverse: Inverse
    scales: Array
    rows: Array  # Z
    kernel: Array

    method = "kernel"

    def estimate(self, rows: Rows, targets: Indices) -> Estimate | None:
        """None if a `Factor` would find more digits."""
        (m, p), H, squares = self.rows.shape, self.inverse, self.kernel.diagonal()
        dual = H.solve(self.summary.qty[:, targets])
        u = self.rows.T @ dual
        scale = Estimate.scale_of(self.summary, targets, H.penalty[0] * self.scales**2)
        # The inflation is blind to rows of very unequal length.
        easy = H.inflation <= WELL_CONDITIONED * m and squares.max() <= 1e3 * squares.min()
        if easy and p >= 2 * m and not is_small(self.summary):
            estimate = self._as_it_is(targets, dual, u, scale)
            if estimate.is_assured():
                return estimate
            estimate = self._as_it_is(targets, dual, u, scale, _least_sure(estimate))
            if estimate.is_assured():
                return estimate
        estimate = self._corrected(rows, targets, dual, u, scale)
        return estimate if estimate.is_assured(SPARE_DIGITS) else None

    def _as_it_is(
        self, targets: Indices, dual: Array, u: Array, scale: Array, closely: Indices | None = None
    ) -> Estimate:
        """Entry (i, k) of the kernel is rounded in proportion to the lengths of rows i and k.

        ‖P·zⱼ‖ is bounded by norms, except for the features to be looked at `closely`.
        """
        summary, H, scales = self.summary, self.inverse, self.scales[:, None]
        norms, lengths = np.sqrt(self.kernel.diagonal() + H.penalty), self.lengths[:, None]
        size = column_norms(summary.qty[:, targets]) + column_norms(u * lengths)
        moved = self._leverage * math.sqrt(H.variances @ norms**2)
        moved[1:] = np.minimum(moved[1:], lengths * np.linalg.norm(H.response(norms)))
        each = column_norms(dual * norms[:, None])  # times a row's length, its error in kernel·λ
        error = moved * (each + size / norms.max())
        if closely is not None:
            response = column_norms(H.solve(self.rows[:, closely]) * norms[:, None])
            own = np.outer(response, math.sqrt(len(norms)) * each + size / norms.min())
            error[1 + closely] = np.minimum(error[1 + closely], own)
        error[1:] = (error[1:] + lengths * column_norms(dual)) / scales  # Zᵀλ is rounded too
        error[0] += size * math.sqrt(self.intercept / summary.weight)
        coef = with_intercept(summary, u / scales, targets)
        return Estimate(coef, self._spread * error, column_squares(H.penalty[0] * dual), scale)

    def _corrected(
        self, rows: Rows, targets: Indices, dual: Array, u: Array, scale: Array
    ) -> Estimate:
        """On the rows as given, the equations are w·residuals = alpha·v and Xᵀv = scales²·θ.

        Each step leaves at most `rate` times the error that its own energy measures.
        """
        H, Z, scales, lengths = (
            self.inverse,
            self.rows,
            self.scales[:, None],
            self.lengths[:, None],
        )
        split, epsilon, alpha = SplitRows(rows, self.summary), summation_error(len(u)), H.penalty[0]
        reflection, root = Reflection(split.weights), np.sqrt(split.weights)[:, None]
        theta, v, scaled = u / scales, root * reflection.restore(dual), (scales != 1).any()
        level, rate = split.level(theta, targets), 10 * epsilon * H.inflation
        to_rows = (lengths > 0) / scales
        fine = split.lengths[:, None] * to_rows
        size, dual_size = column_norms(u * fine), column_norms(dual)
        floor = self._spread * (self._reach * size + fine.max() * dual_size)
        for _ in range(MAX_CORRECTIONS):
            residuals, pull = split.products(level, theta, targets, v)
            weighted = residuals * split.weights[:, None] if rows.weighted else residuals
            misfit = (weighted - two_product(v, alpha)).high / root
            excess = (pull - (two_product(theta, scales**2) if scaled else theta)).high
            excess = (excess - split.offset[:, None] * v.sum(axis=0)) * to_rows
            right = reflection.reduce(misfit, centred=self.intercept) - Z @ excess
            step = H.solve(right)
            at_mean = split.mean_of(residuals) * self.intercept
            coef, level, theta = split.moved(level, theta, at_mean, (Z.T @ step + excess) / scales)
            v = v + root * reflection.restore(step)
            own = self._reach * column_norms(excess * lengths) + lengths.max() * column_norms(step)
            left = rate * np.sqrt(np.abs(np.vecdot(step.T, right.T))) + self._spread * own
            if (left <= floor).all():
                break
        of_scales = epsilon * scaled * np.abs(u)
        error = self._leverage * (floor + left + of_scales.max(axis=0))
        error[1:] = (error[1:] + self._spread * fine * dual_size + of_scales) / scales
        error[0] += epsilon * size * math.sqrt(self.intercept / self.summary.weight)
        return Estimate(coef, error, column_squares(alpha * v / root), scale, refined=True)

    @cached_property
    def lengths(self) -> Array:
        """Of Z's columns."""
        return self.summary.sd[: len(self.scales)] * math.sqrt(self.summary.weight) / self.scales

    @cached_property
    def _reach(self) -> float:
        """At least ‖√P‖."""
        return math.sqrt(self.inverse.variances.sum())

    @property
    def _leverage(self) -> Array:
        """(1 + features, 1): at least ‖√P·zⱼ‖, which cannot exceed 1; the intercept's first."""
        mean = self.summary.mean.high[: len(self.scales)] / self.scales
        slopes = np.minimum(self.lengths * self._reach, 1)
        return np.concatenate(([math.sqrt(mean @ mean)], slopes))[:, None]

    @cached_property
    def _spread(self) -> float:
        """A sum's relative error, less for being spread over rows of which one direction counts."""
        return summation_error(len(self.scales)) * min(1, 8 / math.sqrt(len(self.rows)))


def _least_sure(estimate: Estimate) -> Indices:
    """The features whose coefficients have the largest relative errors."""
    relative = ratio(estimate.error[1:], np.abs(estimate.coef.high[1:])).max(axis=1)
    return np.argsort(relative)[-CLOSE_LOOKS:]
