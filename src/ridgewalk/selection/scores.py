"""What every way of validating returns."""

import sys
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ridgewalk.numerics.arrays import Array, Indices


class Scores(NamedTuple):
    """Each array is (penalties, targets)."""

    mse: Array
    se: Array  # the standard error of mse
    relative_error: Array  # of mse, from rounding
    criterion: Array | None = None  # what to minimise, if it is not mse
    by_fold: Array | None = None  # (penalties, folds, targets): each fold's own mse

    def joined(self, other: "Scores") -> "Scores":
        pairs: Any = zip(self, other, strict=True)
        stacked: Any = (None if pair[0] is None else np.vstack(pair) for pair in pairs)
        return Scores(*stacked)

    def take(self, index: Indices) -> "Scores":
        taken: Any = (None if each is None else each[index] for each in self)
        return Scores(*taken)


def at_worst(mse: Array, relative_error: Array) -> Array:
    """Scores that rounding has touched, as the largest that they could be."""
    rounded = relative_error > 1e-6
    return mse * (1 + np.where(rounded, relative_error, 0)) if rounded.any() else mse


def best_of(scores: Scores, per_target: bool, *, ours: bool) -> Indices:
    """The index of the least score. On a grid that is `ours`, the last of equal ones."""
    value = scores.criterion
    if value is None:
        value = at_worst(scores.mse, scores.relative_error)
    value = np.fmin(value, sys.float_info.max)  # NaN is the worst
    value = value if per_target or value.shape[1] == 1 else value.mean(axis=1, keepdims=True)
    return least(value) if ours else np.asarray(value.argmin(axis=0))


def least(values: Array) -> Indices:
    """Of each column. On a plateau, its upper end: rounding would decide where its minimum is."""
    lowest = values.min(axis=0)
    level = values - lowest <= 1e-11 * np.abs(lowest)
    return np.asarray(len(values) - 1 - level[::-1].argmax(axis=0))


def over_folds(
    squares: Array, weights: Sequence[float] | Array, relative_errors: Array, rows: int
) -> Scores:
    """The weighted mean of the folds' errors, and its standard error.

    One fold has no spread. Its standard error is that of a mean of `rows` squared normal errors.
    """
    total = squares.sum(axis=0)
    error = (squares * relative_errors).sum(axis=0) / np.where(total > 0, total, 1)
    share = np.array(weights)[:, None, None] / sum(weights)
    each = squares / np.array(weights)[:, None, None]
    mse = (share * each).sum(axis=0)
    spread = (share * (each / (mse + 1e-300) - 1) ** 2).sum(axis=0) / max(len(each) - 1, 1)
    se = mse * np.sqrt(spread if len(each) > 1 else 2 / rows)
    return Scores(mse, se, error, by_fold=each.swapaxes(0, 1))
