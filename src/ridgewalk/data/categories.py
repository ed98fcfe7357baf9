"""Sets of indicators among the features, and how a level that a fit never saw is predicted."""

from dataclasses import replace
from typing import TypeVar

import numpy as np

from ridgewalk.data.features import FeatureMap
from ridgewalk.data.levels import LevelSummary
from ridgewalk.data.summary import LinearMap, Summary
from ridgewalk.numerics.arrays import Array

Kind = TypeVar("Kind", bound=Summary)
ABSENT = 1e-13  # a level with a smaller share of the weight has only the rounding of a mean


def as_predicted(test: Kind, training_mean: Array) -> Kind:
    """Held-out rows with each level that the training rows lack replaced by their average level.

    That is what `predict` does. Left alone, such a row would get the reference level's effect.
    """
    if (change := _averaging(test.feature_map, training_mean)) is None:
        return test
    mapped, constant = test.mapped(change[0]), np.pad(change[1], (0, test.targets))
    return replace(mapped, feature_map=test.feature_map, mean=mapped.mean + constant)


def as_predicted_by_level(test: LevelSummary, training: LevelSummary) -> LevelSummary:
    origin = test.origin.high
    if (change := _averaging(test.feature_map, origin + training.mean)) is None:
        return test
    times, constant = change[0], np.append(change[1], 0)
    means = times(test.means) + (times(origin[None]) + constant - origin)
    return replace(test, within=times(test.within), means=means)


def _averaging(features: FeatureMap, training_mean: Array) -> tuple[LinearMap, Array] | None:
    """The linear part and the constant of that replacement, if there is anything to replace."""
    if not features.categories:
        return None
    centre, changes = features.offsets, []
    for start, stop, reference, alike in features.categories:
        shares = (training_mean[: features.size] + centre)[start:stop]
        absent, no_reference = shares < ABSENT, reference and shares.sum() > 1 - ABSENT
        if alike:
            shares = ~absent / np.count_nonzero(~absent)
        if absent.any() or no_reference:
            changes.append((slice(start, stop), shares * ~absent, absent, no_reference))
    if not changes:
        return None

    def times(X: Array) -> Array:
        X = X.copy()
        for own, shares, absent, no_reference in changes:
            lacking = X[:, own] @ absent - no_reference * X[:, own].sum(axis=1)
            X[:, own] = X[:, own] * ~absent + np.outer(lacking, shares)
        return X

    constant = times(centre[None])[0] - centre
    for own, shares, _, no_reference in changes:  # the reference's indicator is 1 less the others
        constant[own] += no_reference * shares
    return times, constant
