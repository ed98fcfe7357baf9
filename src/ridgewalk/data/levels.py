"""Rows summarised by the levels of one category, which never become columns.

The level of each row is a whole number in the last column of X, after the columns that the
feature map takes.
"""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from ridgewalk.data.features import FeatureMap
from ridgewalk.data.gram import GramSummary
from ridgewalk.data.precision import coarser
from ridgewalk.data.summary import Summary
from ridgewalk.numerics.arrays import Array, Indices, Mask, column_squares, triangle
from ridgewalk.numerics.double_double import DoubleDouble
from ridgewalk.numerics.frozen import Frozen, cached_property


def split_levels(X: Array) -> tuple[Array, Indices]:
    """The other columns, and each row's level."""
    return X[:, :-1], X[:, -1].astype(np.intp)


def root_of(summary: Summary) -> Array:
    """A square root of the second moments of the features and the target."""
    qr = summary.to_qr()
    return np.block([[qr.R, qr.qty], [np.zeros(qr.features), np.sqrt(qr.rss)]])


class LevelRows(NamedTuple):
    """Rows that stand in for the levels' means. Each is the mean of `counts` levels of one weight;
    or, with a count of 0, a row of the square root of their scatter about that."""

    weights: Array
    counts: Array
    rows: Array


@dataclass(frozen=True, eq=False)
class LevelSummary(Frozen):
    """Of the features and then one target. `a + b` summarises the rows of both.

    Attributes:
        origin: A point among the rows, from which `means` are measured to keep their digits.
        within: A square root of the weighted second moments about each row's level's mean.
        squared: That root was taken of a Gram matrix, and is no more accurate than it.
        precision: As a `Summary`'s.
        levels: Those that have rows, in order.
        weights, means: Of each of the `levels`.
        between: Like `within`, for the means of levels that have been `pooled`, about their own.
    """

    feature_map: FeatureMap
    count: int
    origin: DoubleDouble
    within: Array
    squared: bool
    precision: Array | None
    levels: Indices
    weights: Array
    means: Array
    between: Array

    def __add__(self, other: "LevelSummary") -> "LevelSummary":
        """A level that both have adds a row for the gap between its means (Chan's update)."""
        levels, weights = (
            np.append(self.levels, other.levels),
            np.append(self.weights, other.weights),
        )
        means, order = np.vstack([self.means, other.means]), np.argsort(levels, kind="stable")
        repeats = np.flatnonzero(np.diff(levels[order]) == 0) + 1
        own, theirs, kept = order[repeats - 1], order[repeats], np.delete(order, repeats)
        before, share = weights[own], weights[theirs] / (weights[own] + weights[theirs])
        first, rows = means.take(own, axis=0), means.take(theirs, axis=0)
        rows -= first
        means[own] = first + rows * share[:, None]
        weights[own] += weights[theirs]
        rows *= np.sqrt(before * share)[:, None]
        return replace(
            self,
            count=self.count + other.count,
            within=triangle(np.vstack([self.within, other.within, self._shortened(rows)])),
            precision=coarser(self.precision, other.precision),
            levels=levels[kept],
            weights=weights[kept],
            means=means.take(kept, axis=0),
            between=triangle(np.vstack([self.between, other.between])),
        )

    def _shortened(self, rows: Array) -> Array:
        """A square root of their moments, by way of a Gram matrix if `within` was."""
        if not self.squared or len(rows) <= rows.shape[1]:
            return rows
        gram, shared = rows.T @ rows, (self.feature_map, len(rows), 1.0, self.origin, None)
        return root_of(GramSummary(*shared, gram[:-1, :-1], gram[:-1, -1:], gram[-1, -1:]))

    def pooled(self, which: Mask) -> "LevelSummary":
        """With the first of these levels standing in for them all, and a row fewer for each of
        the others. If the levels are absorbed, what they leave of the rows is the same."""
        if len(pool := np.flatnonzero(which)) < 2:
            return self
        kept, first = np.delete(np.arange(len(which)), pool[1:]), pool[0]
        weights, means = self.weights[kept], self.means.take(kept, axis=0)
        own, rows = self.weights[pool], self.means.take(pool, axis=0)
        weights[first], means[first] = own.sum(), own @ rows / own.sum()
        spread = self._shortened(np.sqrt(own)[:, None] * (rows - means[first]))
        between = triangle(np.vstack([self.between, spread]))
        by_level: Any = dict(levels=self.levels[kept], weights=weights, means=means)
        return replace(self, count=self.count - len(pool) + 1, between=between, **by_level)

    def by_weight(self) -> LevelRows:
        """Levels of one weight are shrunk alike, so many of them need only a few rows."""
        weights, sizes = np.unique(self.weights, return_counts=True)
        common = weights[sizes > 4 * self.means.shape[1]]
        rare = ~np.isin(self.weights, common)
        parts = [(self.weights[rare], np.ones(np.count_nonzero(rare)), self.means[rare])]
        for weight in common:
            means = self.means[self.weights == weight]
            rows = np.vstack([mean := means.mean(axis=0), triangle(means - mean)])
            parts.append((np.full(len(rows), weight), len(means) * np.eye(len(rows))[0], rows))
        return LevelRows(*map(np.concatenate, zip(*parts, strict=True)))

    @property
    def features(self) -> int:
        return self.feature_map.size

    @cached_property
    def weight(self) -> float:
        return float(self.weights.sum())

    @cached_property
    def mean(self) -> Array:
        """Of all the rows, from the origin."""
        return np.asarray(self.weights @ self.means / self.weight)

    @cached_property
    def squares(self) -> Array:
        """About the mean of all the rows."""
        spread = self.means - self.mean
        spread *= spread
        inner = column_squares(self.within) + column_squares(self.between)
        return np.asarray(inner + self.weights @ spread)

    @property
    def R(self) -> Array:
        """A square root of the features' second moments about the mean of all the rows."""
        between = np.sqrt(self.weights)[:, None] * (self.means - self.mean)
        return np.asarray(triangle(np.vstack([self.within, self.between, between]))[:, :-1])

    @cached_property
    def sd(self) -> Array:
        """Of the user's own features and the target, over all the rows."""
        features, squares = self.feature_map, self.squares
        if features.centre is not None:
            change = features.change_to(features.about(None)).matrix[1:, 1:]
            squares = np.append(column_squares(self.R @ change), squares[-1])
        return np.sqrt(squares / self.weight)
