"""A category's effects at their best, as the intercept always is.

Let level l have weight n, mean m, and the penalty d·u² on its effect u. Given the other
coefficients, u is ρ = n / (n + d) times the level's mean residual. What is left to minimise is the
scatter within the levels, plus that of their means about a centre μ, weighted by h = ρ·d.
"""

from dataclasses import dataclass, replace

import numpy as np

from ridgewalk.data.categories import as_predicted_by_level
from ridgewalk.data.departure import Departure
from ridgewalk.data.levels import LevelSummary, split_levels
from ridgewalk.data.qr import QRSummary
from ridgewalk.numerics.arrays import Array, Indices, Mask, column_norms, triangle
from ridgewalk.numerics.frozen import Frozen, cached_property
from ridgewalk.solve.equation import Equation
from ridgewalk.solve.factor import summation_error
from ridgewalk.solve.solution import Solution


@dataclass(frozen=True)
class LevelPenalty:
    """How a category's effects are penalised: as a band, as standardised indicators, or not.

    Attributes:
        weight: Multiplies alpha. With 0, the levels are absorbed.
        band: The levels are draws from one distribution, so each counts alike in their average.
    """

    weight: float
    standardize: bool = False
    band: bool = False


@dataclass(frozen=True, eq=False, repr=False)
class ReducedSummary(QRSummary):
    """What a category leaves of the rows. Features are still standardised by their whole spread."""

    whole_sd: Array | None = None

    @property
    def spread(self) -> Array:
        return self.sd if self.whole_sd is None else self.whole_sd


@dataclass(frozen=True, eq=False)
class Elimination(Frozen):
    """Arrays by level have a last row for the average level, which stands in for an unknown one."""

    summary: LevelSummary
    penalty: LevelPenalty
    alpha: float
    intercept: bool = True

    @property
    def absorbed(self) -> bool:
        return not self.alpha * self.penalty.weight or len(self.summary.levels) == 1

    @cached_property
    def alphas(self) -> Array:
        """d for each level."""
        share = self.summary.weights / self.summary.weight
        variance = share * (1 - share) if self.penalty.standardize else np.ones_like(share)
        return np.asarray((not self.absorbed) * self.alpha * self.penalty.weight * variance)

    @cached_property
    def kept(self) -> Array:
        """ρ for each level."""
        return self.summary.weights / (self.summary.weights + self.alphas)

    @cached_property
    def between(self) -> Array:
        """h for each level."""
        return np.asarray(self.kept * self.alphas)

    @cached_property
    def shares(self) -> Array:
        """Of each level in the average one."""
        weights = np.ones(len(self.kept)) if self.penalty.band else self.summary.weights
        return np.asarray(weights / weights.sum())

    @cached_property
    def centre(self) -> Array:
        """μ, from the summary's origin."""
        if self.absorbed:
            return self.summary.mean
        if not self.intercept:
            return np.asarray(-self.summary.origin.high)
        return np.asarray(self.between @ self.summary.means / self.between.sum())

    @cached_property
    def centre_variance(self) -> float:
        """Of the fit at μ, over σ². An absorbed level has its own mean, and needs no other."""
        return 0.0 if self.absorbed or not self.intercept else 1 / float(self.between.sum())

    @cached_property
    def shifts(self) -> Array:
        """ρ·(m − μ): by how much each level moves the features and the target."""
        shifts = np.empty((len(self.kept) + 1, len(self.centre)))
        np.subtract(self.summary.means, self.centre, out=shifts[:-1])
        shifts[:-1] *= self.kept[:, None]
        shifts[-1] = self.shares @ shifts[:-1]
        return shifts

    @cached_property
    def variances(self) -> Array:
        """Of each level's fit at μ + its shift, over σ²."""
        own = 1 / (self.summary.weights + self.alphas)
        kept = np.append(self.kept, self.shares @ self.kept)
        return np.append(own, self.shares**2 @ own) + (1 - kept) ** 2 * self.centre_variance

    @cached_property
    def reduced(self) -> ReducedSummary:
        """The summary on which the other coefficients are solved for. Absorbed levels take a
        degree of freedom each, of which the intercept accounts for one."""
        summary, rows = self.summary, self.summary.within
        if not self.absorbed:
            rows = np.vstack([rows, np.sqrt(self.between)[:, None] * (summary.means - self.centre)])
        # A column that is constant within each level leaves only the rounding of their means.
        lengths = np.sqrt(summary.squares + summary.weight * summary.mean**2)
        rows = rows * (column_norms(rows) > 4 * summation_error(summary.count) * lengths)
        count = summary.count - self.absorbed * (len(summary.levels) - 1)
        return self._summary(rows, summary, count, lengths[:-1])

    def held_out(self, test: LevelSummary) -> QRSummary:
        """Other rows less these levels' shifts, whose errors then depend on the slopes alone."""
        rows = self._left(as_predicted_by_level(test, self.summary), np.ones(len(test.levels)))
        return self._summary(rows, test, test.count, None)

    def held_out_within(self, test: LevelSummary, absorbed: Mask) -> QRSummary | None:
        """The same, but a level that the fit lacks takes its effect from those rows: one of these,
        or of the `absorbed` indicators. None if it lacks none."""
        known, unit = self._positions(test.levels) >= 0, 1e-6 * (test.weight / test.count) ** 0.5
        _, s, V = np.linalg.svd(self.reduced.R[:, absorbed])
        lacking = self._left(test, known)[:, :-1][:, absorbed] @ V[np.count_nonzero(s > unit) :].T
        Q, s, _ = np.linalg.svd(lacking, full_matrices=False)
        if known.all() and not (s > unit).any():
            return None
        rows, Q = self._left(as_predicted_by_level(test, self.summary), known), Q[:, s > unit]
        return self._summary(rows - Q @ (Q.T @ rows), test, test.count, None)

    def _left(self, test: LevelSummary, counted: Array | Mask) -> Array:
        left = test.means - self.centre - self.shifts[self._positions(test.levels)]
        return np.vstack([test.within, np.sqrt(test.weights * counted)[:, None] * left])

    def effects(self, solution: Solution) -> Array:
        """Of each level, given the reduced problem's solution."""
        coef = solution.equation.in_terms_of(self.summary.feature_map).high[1:, 0]
        return np.asarray(self.shifts @ np.append(-coef, 1))

    def equation(self, solution: Solution) -> "LevelEquation":
        own = replace(solution.equation, departure=self.beside(solution.equation.departure))
        return LevelEquation(own, self.effects(solution))

    def beside(self, departure: Departure | None) -> Departure | None:
        """Less what is only constant within each level, which their effects would take back."""
        if departure is None:
            return None
        means = (self.summary.origin.high + self.summary.means)[:, :-1]
        return departure.kept_by(self.summary.feature_map, np.insert(means, 0, 1, axis=1))

    def _positions(self, levels: Indices) -> Indices:
        known = self.summary.levels
        found = np.minimum(np.searchsorted(known, levels), len(known) - 1)
        return np.where(known[found] == levels, found, -1)

    def _summary(
        self, rows: Array, of: LevelSummary, count: int, lengths: Array | None
    ) -> ReducedSummary:
        p, root = of.features, triangle(rows)
        own = root[:p, :p], root[:p, p:], np.sum(root[p:, p:] ** 2, axis=0), of.squared, lengths
        mean = self.summary.origin + self.centre
        return ReducedSummary(
            of.feature_map, count, of.weight, mean, of.precision, *own, self.summary.sd
        )


@dataclass(frozen=True, eq=False)
class LevelEquation:
    """An equation plus the effect of each row's level, which is in X's last column."""

    equation: Equation
    effects: Array

    def __call__(self, X: Array) -> Array:
        columns, levels = split_levels(X)
        return np.asarray(self.equation(columns) + self.effects[levels, None])
