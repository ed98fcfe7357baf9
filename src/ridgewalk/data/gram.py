"""The fast form of summary: the moments themselves, from one symmetric product."""

from __future__ import annotations

from typing import Self

import numpy as np
from scipy.linalg import lapack, solve_triangular

from ridgewalk.data.qr import QRSummary
from ridgewalk.data.rows import BLOCK_CELLS, Block
from ridgewalk.data.summary import FAINTEST, LinearMap, Summary, times_stack
from ridgewalk.numerics.arrays import (
    Array,
    Tensor,
    beside,
    column_squares,
    namespace,
    on_device,
    to_host,
)
from ridgewalk.numerics.cached import cached_property
from ridgewalk.numerics.double_double import DoubleDouble, two_sum

MOMENTS_RESOLUTION = 1e-11  # less of a column's square than this, left unexplained, may be none


class GramSummary(Summary):
    """x = XᵀX, xy = Xᵀy and yy = Σy² of the centred rows: the fastest pass there is."""

    @staticmethod
    def _summarise(block: Block, weight: float) -> tuple[DoubleDouble, Array, Array, Array]:
        X, y, p = block.expansion(block.X), block.y, block.expansion.size
        shift = np.concatenate([_rough_mean(X), _rough_mean(y)])
        for _ in range(3):  # once, unless weights or an outlier have put the mean elsewhere
            xx, xy, yy, sums = _products(X, y, block.weights, shift)
            offset, squares = sums / weight, np.concatenate([xx.diagonal(), yy])
            mean = two_sum(shift, offset)
            if not (sums * offset > 0.9 * squares).any():
                break
            shift = mean.high
        xx -= sums[:p, None] * offset[:p]
        xy -= sums[:p, None] * offset[p:]
        squares = np.maximum(squares - sums * offset, 0)
        if not squares.all():
            squares = _unless_underflown(squares, X, y)
        xx.flat[:: p + 1] = squares[:p]
        return mean, xx, xy, squares[p:]

    def _with(self, row: Array, other: Self | None = None) -> tuple[Array, Array, Array]:
        x, y = row[: self.features], row[self.features :]
        sums = np.outer(x, x), np.outer(x, y), y * y
        for part in (self,) if other is None else (self, other):
            for total, term in zip(sums, (part.x, part.xy, part.yy), strict=True):
                total += term
        return sums

    @cached_property
    def squares(self) -> Array:
        return np.concatenate([self.x.diagonal(), self.yy])

    def _mapped(self, times: LinearMap) -> tuple[Array, Array]:
        return times(times(self.x).T), times(self.xy.T).T

    def root(self) -> QRSummary:
        norms = np.sqrt(self.x.diagonal()) + (self.x.diagonal() == 0)
        R, pivots, rank, _ = lapack.dpstrf(self.x / norms / norms[:, None], tol=MOMENTS_RESOLUTION)
        R, order = np.triu(R[:rank]), pivots - 1
        xy = solve_triangular(R[:, :rank], (self.xy / norms[:, None])[order[:rank]], trans="T")
        x, yy = R[:, np.argsort(order)] * norms, np.maximum(self.yy - column_squares(xy), 0)
        return QRSummary(
            self.expansion, self.count, self.weight, self.mean, x, xy, yy, squared=True
        )

    def misfit(self, coef: Array) -> Array:
        pull = times_stack(self.x, coef)
        pull -= 2 * self.xy
        change = np.einsum("...pk,...pk->...k", coef, pull)
        return np.asarray(np.maximum(self.yy + change, 0))


def _rough_mean(values: Tensor) -> Array:
    """The mean of a few rows; for a constant column, exactly its value."""
    sample = values[:: 1 + values.shape[0] // 16, :]
    share = beside(np.full(sample.shape[0], 1 / sample.shape[0]), values)
    return to_host(sample[0, :] + share @ (sample - sample[0, :]))


def _products(
    X: Tensor, y: Tensor, weights: Tensor | None, shift: Array
) -> tuple[Array, Array, Array, Array]:
    """XᵀX, Xᵀy, Σy² and the column sums, weighted and about `shift`."""
    xp, (rows, p) = namespace(X), X.shape
    root = xp.ones_like(y[:, 0]) if weights is None else xp.sqrt(weights)
    y, shift = (y - beside(shift[p:], X)) * root[:, None], beside(shift[:p], X)
    parts = 1 if on_device(X) else max(1, round(rows / max(BLOCK_CELLS / p, 4 * p)))
    size = -(-rows // parts)  # a part stays in the cache

    def of_part(start: int) -> list[Tensor]:
        part = slice(start, min(start + size, rows))
        Z = X[part, :] - shift
        if weights is not None:
            Z *= root[part, None]
        return [Z.T @ Z, Z.T @ y[part, :], root[part] @ Z]

    totals = of_part(0)
    for start in range(size, rows, size):
        for total, term in zip(totals, of_part(start), strict=True):
            total += term
    xx, xy, sums = map(to_host, totals)
    return xx, xy, to_host(xp.vecdot(y.T, y.T)), np.concatenate([sums, to_host(root @ y)])


def _unless_underflown(squares: Array, *matrices: Tensor) -> Array:
    """Keep a sum of squares above zero if its column varies, so that it can be refused."""
    xp = namespace(matrices[0])
    varies = np.concatenate([to_host(xp.any(m != m[0, :], axis=0)) for m in matrices])
    return np.asarray(np.maximum(squares, varies * FAINTEST))
