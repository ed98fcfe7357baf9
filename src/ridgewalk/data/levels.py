"""Rows summarised by the levels of one category, which never become columns.

The level of each row is a whole number in the last column of X, after the columns that the
feature map takes.
"""

from dataclasses import dataclass

import numpy as np

from ridgewalk.data.features import FeatureMap
from ridgewalk.numerics.arrays import Array, Indices, column_squares, triangle
from ridgewalk.numerics.double_double import DoubleDouble
from ridgewalk.numerics.frozen import Frozen, cached_property


def split_levels(X: Array) -> tuple[Array, Indices]:
    """The other columns, and each row's level."""
    return X[:, :-1], X[:, -1].astype(np.intp)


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
        levels, weights, means = levels[kept], weights[kept], means.take(kept, axis=0)
        within = triangle(np.vstack([self.within, other.within, rows]))
        shared = self.feature_map, self.count + other.count, self.origin
        return LevelSummary(*shared, within, self.squared, self.precision, levels, weights, means)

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
        return np.asarray(
            column_squares(self.within) + self.weights @ (self.means - self.mean) ** 2
        )

    @cached_property
    def sd(self) -> Array:
        """Of the user's own features and the target, over all the rows."""
        features, squares = self.feature_map, self.squares
        if features.centre is not None:
            between = np.sqrt(self.weights)[:, None] * (self.means - self.mean)
            change = features.change_to(features.about(None)).matrix[1:, 1:]
            root = triangle(np.vstack([self.within, between]))[:, :-1]
            squares = np.append(column_squares(root @ change), squares[-1])
        return np.sqrt(squares / self.weight)
