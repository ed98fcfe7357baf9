"""What every way of validating returns."""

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

    def joined(self, other: "Scores") -> "Scores":
        pairs: Any = zip(self, other, strict=True)
        return Scores(*(np.vstack(pair) for pair in pairs if pair[0] is not None))

    def take(self, index: Indices) -> "Scores":
        return Scores(*(each[index] for each in self if each is not None))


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
    return Scores(mse, mse * np.sqrt(spread if len(each) > 1 else 2 / rows), error)
