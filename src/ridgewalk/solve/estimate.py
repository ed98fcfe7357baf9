"""Coefficients with a bound on the error of each, and the digits that leaves."""

from dataclasses import dataclass, replace

import numpy as np

from ridgewalk.data.summary import Summary
from ridgewalk.numerics.arrays import ALL, Array, Indices
from ridgewalk.numerics.double_double import DoubleDouble, join
from ridgewalk.numerics.frozen import cached_property

ALL_DIGITS = 15.0
# More work is done if fewer digits are assured: in some coefficient, or of the largest effect.
WORST, OVERALL = 5, 9
FEW_DIGITS = 6  # overall: fewer are warned of


@dataclass(frozen=True, eq=False)
class Estimate:
    """The intercept is in row 0."""

    coef: DoubleDouble  # (1 + features, targets)
    error: Array  # (1 + features, targets)
    rss: Array  # (targets,)
    scale: Array  # (1 + features, targets): a coefficient this large would explain all of y
    refined: bool = False

    @staticmethod
    def scale_of(
        summary: Summary, targets: Indices | slice = ALL, penalty: Array | float = 0.0
    ) -> Array:
        """`scale`: the length of each target over that of each feature, the constant first."""
        p = summary.features
        lengths = np.concatenate(([summary.weight], summary.squares[:p] + (penalty + 1e-280)))
        return np.sqrt(summary.squares[p:][targets] + 1e-280) / np.sqrt(lengths)[:, None]

    def with_intercept(self, intercept: float, error: float, weight: float) -> "Estimate":
        """With this intercept in place of the best one, for rows of this total weight."""
        coef = join([DoubleDouble.of(np.array([[intercept]])), self.coef[1:]], axis=0)
        rss = self.rss + weight * (intercept - self.coef.high[0]) ** 2
        return replace(self, coef=coef, error=np.vstack([[error], self.error[1:]]), rss=rss)

    @cached_property
    def digits(self) -> Array:
        return self.digits_against(1.0)

    def digits_against(self, zero: float) -> Array:
        """Of each target's worst coefficient. One that is lost in its own error is measured
        against zero·scale, since a true 0 has no digits to get right."""
        size = np.abs(self.coef.high)
        if np.count_nonzero(lost := size <= self.error):
            size = np.where(lost, np.maximum(size, zero * self.scale), size)
        return _digits((self.error / np.maximum(size, 1e-300)).max(axis=0))

    def overall_digits(self) -> Array:
        """Of each slope in its worst target, measured against the largest effect on the fit."""
        return _digits(self._overall_error.max(axis=1))

    @cached_property
    def _overall_error(self) -> Array:
        effect = (np.abs(self.coef.high[1:]) / self.scale[1:]).max(axis=0, initial=1)
        return np.asarray(self.error[1:] / (effect * self.scale[1:]))

    def is_assured(self, spare: float = 0) -> bool:
        """Whether there are enough digits overall and, for most targets, in each coefficient."""
        worst = sorted(self.digits.tolist())[(self.error.shape[1] - 1) // 2]
        return bool(
            worst >= WORST + spare and self._overall_error.max() <= 0.1 ** (OVERALL + spare)
        )

    @staticmethod
    def side_by_side(parts: "list[Estimate]", order: Indices) -> "Estimate":
        """Estimates for groups of targets, as one with its targets in this order."""
        coef = join([part.coef for part in parts], axis=1)[:, order]
        arrays = zip(*((part.error, part.rss, part.scale) for part in parts), strict=True)
        error, rss, scale = (np.hstack(each)[..., order] for each in arrays)
        return Estimate(coef, error, rss, scale, any(part.refined for part in parts))


def _digits(relative: Array) -> Array:
    return np.maximum(-np.log10(np.maximum(relative, 10**-ALL_DIGITS)), 0)
