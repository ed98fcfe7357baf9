"""The fast form of summary: the Gram matrix of the rows, from one symmetric product."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.linalg import lapack, solve_triangular

from ridgewalk.data.qr import QRSummary
from ridgewalk.data.rows import BLOCK_CELLS, Block
from ridgewalk.data.summary import SUBNORMAL, Fields, LinearMap, Summary, times_stack
from ridgewalk.numerics import arrays
from ridgewalk.numerics.arrays import Array, Tensor, beside, column_squares, namespace, to_host
from ridgewalk.numerics.double_double import two_sum
from ridgewalk.numerics.frozen import cached_property

# Cholesky's pivots are off by about EPS times the sum of the variance inflation factors before
# them, which may reach 1e5 in ordinary data. A smaller pivot cannot be told from 0.
GRAM_RESOLUTION = 1e-11


@dataclass(frozen=True, eq=False, repr=False)
class GramSummary(Summary):
    """XᵀX, Xᵀy and Σy² of the centred, weighted rows."""

    xtx: Array
    xty: Array
    yty: Array

    @staticmethod
    def _summarize(block: Block, weight: float) -> Fields:
        X, y, p = block.feature_map(block.X), block.y, block.feature_map.size
        shift = np.concatenate([_rough_mean(X), _rough_mean(y)])
        for _ in range(3):  # once, unless weights or an outlier have put the mean elsewhere
            xtx, xty, yty, sums = _products(X, y, block.weights, shift)
            offset, squares = sums / weight, np.concatenate([xtx.diagonal(), yty])
            mean = two_sum(shift, offset)
            if not (sums * offset > 0.9 * squares).any():  # or centring cancels over a digit
                break
            shift = mean.high
        xtx = arrays.add_outer(xtx, sums[:p], -offset[:p])
        xty -= sums[:p, None] * offset[p:]
        squares = np.maximum(squares - sums * offset, 0)
        if not squares.all():
            squares = _unless_underflown(squares, X, y)
        xtx.flat[:: p + 1] = squares[:p]
        return {"mean": mean, "xtx": xtx, "xty": xty, "yty": squares[p:]}

    def _with(self, row: Array, other: Self | None = None) -> Fields:
        x, y = row[: self.features], row[self.features :]
        if other is None:
            xtx, xty, yty = self.xtx.copy(), self.xty, self.yty
        else:
            xtx, xty, yty = self.xtx + other.xtx, self.xty + other.xty, self.yty + other.yty
        return {"xtx": arrays.add_outer(xtx, x, x), "xty": xty + np.outer(x, y), "yty": yty + y * y}

    def _mapped(self, times: LinearMap) -> Fields:
        xtx = np.array(times(times(self.xtx).T))
        np.fill_diagonal(xtx, xtx.diagonal().clip(0))  # a constant combination may round below 0
        return {"xtx": xtx, "xty": times(self.xty.T).T}

    @cached_property
    def squares(self) -> Array:
        return np.concatenate([self.xtx.diagonal(), self.yty])

    @property
    def cross_products(self) -> Array:
        return self.xty

    def to_qr(self) -> QRSummary:
        norms = np.sqrt(self.xtx.diagonal()) + (self.xtx.diagonal() == 0)
        R, pivots, rank, _ = lapack.dpstrf(self.xtx / norms / norms[:, None], tol=GRAM_RESOLUTION)
        R, order = np.triu(R[:rank]), pivots - 1
        qty = solve_triangular(R[:, :rank], (self.xty / norms[:, None])[order[:rank]], trans="T")
        R, rss = R[:, np.argsort(order)] * norms, np.maximum(self.yty - column_squares(qty), 0)
        shared = self.feature_map, self.count, self.weight, self.mean, self.precision
        return QRSummary(*shared, R, qty, rss, squared=True)

    def squared_error(self, coef: Array) -> Array:
        slope = times_stack(self.xtx, coef)
        slope -= 2 * self.xty
        return np.asarray(np.maximum(self.yty + np.einsum("...pk,...pk->...k", coef, slope), 0))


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
    parts = 1 if arrays.on_device(X) else max(1, round(rows / max(BLOCK_CELLS / p, 4 * p)))
    size = -(-rows // parts)  # a part stays in the cache

    def of_part(start: int) -> list[Tensor]:
        part = slice(start, min(start + size, rows))
        Z = arrays.minus_row(X[part, :], shift)
        if weights is not None:
            Z *= root[part, None]
        return [Z.T @ Z, Z.T @ y[part, :], root[part] @ Z]

    totals = of_part(0)
    for start in range(size, rows, size):
        for total, term in zip(totals, of_part(start), strict=True):
            total += term
    xtx, xty, sums = map(to_host, totals)
    return xtx, xty, to_host(xp.vecdot(y.T, y.T)), np.concatenate([sums, to_host(root @ y)])


def _unless_underflown(squares: Array, *matrices: Tensor) -> Array:
    """Keep a sum of squares above zero if its column varies, so that it can be refused."""
    xp = namespace(matrices[0])
    varies = np.concatenate([to_host(xp.any(m != m[0, :], axis=0)) for m in matrices])
    return np.asarray(np.maximum(squares, varies * SUBNORMAL))
