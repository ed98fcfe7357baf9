"""Sets of indicators among the features, and how a level that a fit never saw is predicted."""

from collections.abc import Iterator
from dataclasses import replace
from typing import TypeVar

import numpy as np

from ridgewalk.data.features import Crossed, FeatureMap
from ridgewalk.data.levels import LevelSummary
from ridgewalk.data.summary import LinearMap, Summary
from ridgewalk.numerics.arrays import Array, Mask, column_squares

Kind = TypeVar("Kind", bound=Summary)
Step = tuple[slice | list[int], Array, Array, Mask]
ABSENT = 1e-13  # a level with a smaller share of the weight has only the rounding of a mean


def as_predicted(test: Kind, training: Summary) -> Kind:
    """Held-out rows with each level that the training rows lack replaced by their average level.

    That is what `predict` does. Left alone, such a row would get the reference level's effect.
    """

    def mean_squares(V: Array) -> Array:
        mapped = training.mapped(lambda X: X @ V)
        return np.asarray(mapped.sd**2 + mapped.mean.high**2)[: V.shape[1]]

    if (change := _averaging(test.feature_map, training.mean.high, mean_squares)) is None:
        return test
    mapped, constant = test.mapped(change[0]), np.pad(change[1], (0, test.targets))
    return replace(mapped, feature_map=test.feature_map, mean=mapped.mean + constant)


def as_predicted_by_level(test: LevelSummary, training: LevelSummary) -> LevelSummary:
    def mean_squares(V: Array) -> Array:
        between = training.weights @ ((training.means + origin)[:, :-1] @ V) ** 2
        return np.asarray(column_squares(training.within[:, :-1] @ V) + between)

    origin = test.origin.high
    if (change := _averaging(test.feature_map, origin + training.mean, mean_squares)) is None:
        return test
    times, constant = change[0], np.append(change[1], 0)
    means = times(test.means) + (times(origin[None]) + constant - origin)
    return replace(test, within=times(test.within), means=means)


def _in_products(category: Crossed, size: int, mean_squares: LinearMap) -> Iterator[Step]:
    """For each group of a category's products: its features, their sum over the lacking levels, the
    average level, and which remain. `mean_squares` measures combinations on the training rows."""
    groups = [group for group in category.groups if group[0] != 0]
    levels = len(category.shares)
    V = np.zeros((size + 1, len(groups), levels))
    for k, (whole, *own) in enumerate(groups):
        for level, j in enumerate(own):
            if j is not None:
                V[j, k, level] = 1
        if own[0] is None and whole is not None:  # the reference's is what the others leave
            V[:, k, 0] = (np.arange(size + 1) == whole) - V[:, k].sum(axis=1)
    squares = mean_squares(V[1:].reshape(size, -1)).reshape(len(groups), levels)
    absent = (squares <= ABSENT * squares.max(axis=1, keepdims=True)).all(axis=0)
    shares = np.array(category.shares) * ~absent
    for k, (_, *own) in enumerate(groups if absent.any() and shares.any() else ()):
        listed = np.array([j is not None for j in own])
        features = [j - 1 for j in own if j is not None]
        yield features, V[1:, k] @ absent, (shares / shares.sum())[listed], ~absent[listed]


def _averaging(
    features: FeatureMap, training_mean: Array, mean_squares: LinearMap
) -> tuple[LinearMap, Array] | None:
    """The linear part and the constant of that replacement, if there is anything to replace."""
    if not (features.categories or features.crossed):
        return None
    size, centre, constant = features.size, features.offsets, np.zeros(features.size)
    steps = [step for each in features.crossed for step in _in_products(each, size, mean_squares)]
    for start, stop, reference, alike in features.categories:
        shares = (training_mean[:size] + centre)[start:stop]
        absent, no_reference = shares < ABSENT, reference and shares.sum() > 1 - ABSENT
        if alike:
            shares = ~absent / np.count_nonzero(~absent)
        if absent.any() or no_reference:
            lacking = np.pad(1.0 * absent - no_reference, (start, size - stop))
            steps.append((slice(start, stop), lacking, shares * ~absent, ~absent))
            # The reference's indicator is 1 less the others.
            constant[start:stop] = no_reference * shares * ~absent
    if not steps:
        return None

    def times(X: Array) -> Array:
        X = X.copy()
        for own, lacking, shares, present in steps:
            X[:, own] = X[:, own] * present + np.outer(X[:, :size] @ lacking, shares)
        return X

    return times, constant + times(centre[None])[0] - centre
