"""What every way of validating returns."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from ridgewalk.numerics.arrays import Array, Indices


class Scores(NamedTuple):
    """Each array is (penalties, targets)."""

    mse: Array
    se: Array  # the standard error of mse
    noise: Array  # the relative rounding error of mse
    criterion: Array | None = None  # what to minimise, if it is not mse

    def joined(self, other: Scores) -> Scores:
        mse, se, noise = (np.vstack(pair) for pair in zip(self[:3], other[:3], strict=True))
        if self.criterion is None or other.criterion is None:
            return Scores(mse, se, noise)
        return Scores(mse, se, noise, np.vstack([self.criterion, other.criterion]))

    def take(self, index: Indices) -> Scores:
        criterion = None if self.criterion is None else self.criterion[index]
        return Scores(self.mse[index], self.se[index], self.noise[index], criterion)


Scorer = Callable[[Array], Scores]


def over_folds(squares: Sequence[Array] | Array, weights: Sequence[float], noise: Array) -> Scores:
    """The weighted mean of the folds' errors, and its standard error."""
    share = np.array(weights)[:, None, None] / sum(weights)
    each = np.array(squares) / np.array(weights)[:, None, None]
    mse = (share * each).sum(axis=0)
    spread = (share * (each / (mse + 1e-300) - 1) ** 2).sum(axis=0) / max(len(each) - 1, 1)
    return Scores(mse, mse * np.sqrt(spread), np.broadcast_to(noise, mse.shape))
