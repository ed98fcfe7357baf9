"""The careful form of summary: a triangular factor of the rows, by QR."""

from __future__ import annotations

import math
from typing import Self

import numpy as np

from ridgewalk.data.rows import Block
from ridgewalk.data.summary import FAINTEST, LinearMap, Summary, times_stack
from ridgewalk.numerics.arrays import (
    Array,
    Tensor,
    beside,
    column_squares,
    namespace,
    to_host,
    triangle,
)
from ridgewalk.numerics.cached import cached_property
from ridgewalk.numerics.double_double import DoubleDouble, join, two_sum


class QRSummary(Summary):
    """A square root of the moments, which loses half as many digits.

    [x, xy] are the centred rows, rotated to a triangle once there are more of them than
    features; yy is the part of Σy² that the rotation left below it.
    """

    @staticmethod
    def _summarise(block: Block, weight: float) -> tuple[DoubleDouble, Array, Array, Array]:
        if block.weights is not None:
            block = block.take(np.argsort(-to_host(block.weights), kind="stable"))
        plain = block.expansion.degree == 1
        features = DoubleDouble(block.X, None) if plain else block.expansion.exactly(block.X)
        X, x_mean = _deviations(features, block, weight)
        y, y_mean = _deviations(DoubleDouble(block.y, None), block, weight)
        return join([x_mean, y_mean], axis=0), *QRSummary._compress(X, y)

    @staticmethod
    def _compress(X: Tensor, y: Tensor) -> tuple[Array, Array, Array]:
        rows, p = X.shape
        if rows <= p:
            return to_host(X), to_host(y), np.zeros(y.shape[1])
        R = triangle(namespace(X).concat([X, y], axis=1))
        return R[:p, :p], R[:p, p:], column_squares(R[p:, p:])

    def _with(self, row: Array, other: Self | None = None) -> tuple[Array, Array, Array]:
        parts = [self] if other is None else [self, other]
        x, xy, yy = self._compress(
            np.vstack([*(part.x for part in parts), row[: self.features]]),
            np.vstack([*(part.xy for part in parts), row[self.features :]]),
        )
        return x, xy, yy + sum(part.yy for part in parts)

    @cached_property
    def squares(self) -> Array:
        squares = np.concatenate([column_squares(self.x), column_squares(self.xy) + self.yy])
        nonzero = np.concatenate([self.x.any(axis=0), self.xy.any(axis=0)])
        return np.asarray(np.maximum(squares, nonzero * FAINTEST))

    def _mapped(self, times: LinearMap) -> tuple[Array, Array]:
        return times(self.x), self.xy

    def root(self) -> QRSummary:
        return self

    def misfit(self, coef: Array) -> Array:
        misfit: Array = np.sum((times_stack(self.x, coef) - self.xy) ** 2, axis=-2)
        return misfit + self.yy


def _deviations(values: DoubleDouble, block: Block, weight: float) -> tuple[Tensor, DoubleDouble]:
    """m − 1 rows with the second moments of the block's m centred rows, and the mean.

    Subtracting the first (heaviest) row removes any offset, and leaves a constant column exactly
    zero. A Householder reflection then moves the mean into that row, which is dropped, so the
    rank that centring costs never has to be rediscovered.
    """
    first, xp = values.high[0, :], namespace(values.high)
    rest = values.high[1:, :] - first
    if values.low is not None:
        rest += values.low[1:, :] - values.low[0, :]
    weights = beside(np.ones(len(block)), rest) if block.weights is None else block.weights
    offset = (weights[1:] @ rest) / weight
    rest -= offset / (1 + math.sqrt(float(weights[0]) / weight))
    if block.weights is not None:
        rest *= xp.sqrt(weights[1:])[:, None]
    if values.low is not None:
        offset = offset + values.low[0, :]
    return rest, two_sum(to_host(first), to_host(offset))


def restore_rows(reduced: Array, weights: Array) -> Array:
    """Undo `_deviations`' reflection: from the rows of a block's `QRSummary` to the block's own.

    The dropped row is zero, unless `about` has put the mean back as the last row.
    """
    order = np.argsort(-weights, kind="stable")
    unit = np.sqrt(weights[order] / weights.sum())
    rest, mean_row = reduced[: len(weights) - 1], reduced[len(weights) - 1 :].sum(axis=0)
    along = unit[1:] @ rest
    restored = np.vstack([-along, rest - np.outer(unit[1:], along / (1 + unit[0]))])
    return np.asarray(restored + np.outer(unit, mean_row))[np.argsort(order)]
