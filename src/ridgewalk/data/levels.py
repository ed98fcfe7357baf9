"""Rows summarised by the levels of one category, which never become columns.

The level of each row is a whole number in the last column of X, after the columns that the
feature map takes.
"""

from dataclasses import dataclass

import numpy as np

from ridgewalk.data.features import FeatureMap
from ridgewalk.data.groups import distinct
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
        levels = distinct(self.levels, other.levels)
        own, theirs = np.searchsorted(levels, self.levels), np.searchsorted(levels, other.levels)
        weights, means = np.zeros(len(levels)), np.zeros((len(levels), self.means.shape[1]))
        weights[own], means[own] = self.weights, self.means
        before, gap = weights[theirs], other.means - means[theirs]
        share = other.weights / (before + other.weights)
        weights[theirs] += other.weights
        means[theirs] += gap * share[:, None]
        rows = gap[before > 0] * np.sqrt(before * share)[before > 0, None]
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
