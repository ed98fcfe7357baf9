"""Held-out errors of fits that have an active set: the lasso, the elastic net and bounds."""

from typing import Any

import numpy as np

from ridgewalk.data.array_rows import ArrayRows
from ridgewalk.data.gram import GramSummary
from ridgewalk.data.qr import QRSummary
from ridgewalk.data.row_summary import RowSummary
from ridgewalk.data.sparse import SparseSummary
from ridgewalk.data.summary import Summary
from ridgewalk.numerics.arrays import Array, Indices, Mask, ratio
from ridgewalk.selection.folds import Split
from ridgewalk.solve.accuracy import AccuracyPolicy
from ridgewalk.solve.factor import Factor, summation_error
from ridgewalk.solve.lasso_path import Ray, lasso_path
from ridgewalk.solve.objective import objectives_of
from ridgewalk.solve.penalty import Penalty

SPARSE_GAP = 1e-7  # of the cost at θ = 0: where the iteration on a large sparse fold stops
PATH_CELLS = 10_000_000  # values × features that are held at once

Starts = dict[tuple[int, float], tuple[Indices, Array]]  # by target and value: the non-zero θ


class ActiveSetFold:
    """The values are those of l1 for the lasso, and of alpha for ridge under bounds. With an
    `l1_ratio` below 1 they are the alphas of scikit-learn's `ElasticNet`.

    Attributes:
        starts: The fits so far. A search's further values start from the next larger of these.
    """

    def __init__(
        self,
        fitted: Factor | QRSummary | SparseSummary,
        test: Summary,
        penalty: Penalty,
        scales: Array,
        l1_ratio: float = 1.0,
        starts: Starts | None = None,
    ) -> None:
        train = fitted.summary if isinstance(fitted, Factor) else fitted
        unit = penalty if penalty.l1 else penalty.at(1)
        if l1_ratio < 1:
            unit = penalty.at((1 - l1_ratio) * train.weight, l1_ratio)
        both = l1_ratio < 1 or not penalty.l1
        self.rays = [Ray(J, both) for J in objectives_of(fitted, unit, scales)]
        self.epsilon = (
            fitted.epsilon if isinstance(fitted, Factor) else summation_error(train.count)
        )
        self.scales, self.starts = scales, {} if starts is None else starts
        self.test = test.about(train.mean)

    def errors(self, values: Array) -> tuple[Array, Array]:
        """As `Fold.errors`."""
        squares, unfinished = np.empty((2, len(values), len(self.rays)))
        count = min(len(values), 1 + len(values) * len(self.scales) * len(self.rays) // PATH_CELLS)
        for some in np.array_split(np.argsort(-values), count):
            theta, converged = zip(
                *(self._path(k, values[some]) for k in range(len(self.rays))), strict=True
            )
            squares[some] = self.test.squared_error(np.stack(theta, -1) / self.scales[:, None])
            unfinished[some] = ~np.stack(converged, -1)
        cancellation = ratio(self.test.squares[self.test.features :], squares)
        power = 1 if isinstance(self.test, GramSummary) else 0.5
        return squares, self.epsilon * cancellation**power + unfinished * 1e-3

    def _path(self, target: int, values: Array) -> tuple[Array, Mask]:
        start = None
        if larger := [key for key in self.starts if key[0] == target and key[1] >= values[0]]:
            start, (index, entries) = np.zeros(len(self.scales)), self.starts[min(larger)]
            start[index] = entries
        theta, converged = lasso_path(self.rays[target], values, start, SPARSE_GAP)
        for k in range(len(values) - 1, -1, -4):  # every fourth is near enough
            self.starts[target, values[k]] = (index := np.flatnonzero(theta[k])), theta[k, index]
        return theta, converged


def fold_on_rows(
    policy: AccuracyPolicy, sides: Split, penalty: Penalty, l1_ratio: float, starts: Starts
) -> ActiveSetFold:
    """The fold of these training and held-out positions, with no factor of either."""
    rows = policy.rows
    assert isinstance(rows, ArrayRows)
    form = SparseSummary if policy.iterative else RowSummary
    train, test = (form.of_rows(rows, side) for side in sides)
    fitted: Any = policy.as_fitted(train)
    return ActiveSetFold(fitted, test, penalty, penalty.scales(train), l1_ratio, starts)
