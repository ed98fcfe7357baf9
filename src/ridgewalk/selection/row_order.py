"""What the order of the rows says about them, which decides how folds should cut it.

Rows of one subject or one period resemble each other, and usually lie side by side. Shuffled folds
then test a fit on near copies of what it was trained on, and choose too small a penalty. Residuals
need not show it: with more columns than subjects, the fit absorbs all that a subject's rows share.
"""

import math
from typing import NamedTuple

import numpy as np

from ridgewalk.data.array_rows import ArrayRows
from ridgewalk.data.inputs import is_sparse
from ridgewalk.data.rows import Block, Rows
from ridgewalk.data.sampling import at_random
from ridgewalk.numerics.arrays import Array, Indices, Mask, Tensor, take_rows, to_host

PAIRS, COLUMNS = 500, 400  # that are looked at
CLEARLY = 3  # standard errors


class RowOrder(NamedTuple):
    """From a sample of pairs of neighbouring rows. Their likeness is the mean product of their
    standardised features, beyond what it owes to a column that they are sorted by."""

    pairs: int = 0
    likeness: float = 0.0
    squares: float = 0.0
    is_sorted: bool = True  # by a target or a feature

    @staticmethod
    def of(rows: Rows) -> "RowOrder":
        if isinstance(rows, ArrayRows):
            return _sampled(rows.X, rows.y, rows.count, rows.used)
        return rows.reduce(_of_block, RowOrder._joined, scale=8)

    def _joined(self, other: "RowOrder") -> "RowOrder":
        sums = self.pairs + other.pairs, self.likeness + other.likeness
        return RowOrder(*sums, self.squares + other.squares, self.is_sorted and other.is_sorted)

    @property
    def has_like_neighbours(self) -> bool:
        spread = self.squares - self.likeness**2 / max(self.pairs, 1)
        return self.likeness > CLEARLY * math.sqrt(max(spread, 0))


def _of_block(block: Block) -> RowOrder:
    return _sampled(block.X, block.y, len(block), None)


def _sampled(X: Tensor, y: Tensor, count: int, used: Indices | None) -> RowOrder:
    if count <= CLEARLY**2:
        return RowOrder()
    firsts = at_random(count - 1, PAIRS)
    positions = np.union1d(firsts, firsts + 1)
    index, first = positions if used is None else used[positions], positions.searchsorted(firsts)
    with np.errstate(all="ignore"):  # the fit refuses values that are not finite
        Z, targets = _standardized(_cells(X, index)), _standardized(_cells(y, index))
        in_order = _in_order(Z)
        key = np.hstack([targets[:, _in_order(targets)], Z[:, in_order]])[:, :1]
        if key.size:
            Z = _standardized(Z[:, ~in_order] - key @ (key.T @ Z[:, ~in_order]) / len(Z))
        likeness = np.vecdot(Z[first], Z[first + 1]) / max(Z.shape[1], 1)
    return RowOrder(len(first), float(likeness.sum()), float(likeness @ likeness), key.size > 0)


def _cells(matrix: Tensor, index: Indices) -> Array:
    """These rows, in evenly spaced columns, or in the fullest of sparse ones."""
    if is_sparse(matrix):
        rows = matrix[index]
        cells = rows[:, np.argsort(-np.bincount(rows.indices), kind="stable")[:COLUMNS]].toarray()
    else:
        columns = matrix[:, :: -(-matrix.shape[1] // COLUMNS)]
        cells = columns[index] if isinstance(columns, np.ndarray) else take_rows(columns, index)
    return np.asarray(to_host(cells), np.float64)


def _standardized(cells: Array) -> Array:
    """Without the constant columns."""
    cells = cells - cells[0]
    cells -= cells.mean(axis=0)
    spread = np.sqrt(np.einsum("ij,ij->j", cells, cells) / len(cells))
    return np.asarray(cells[:, spread > 0] / spread[spread > 0])


def _in_order(cells: Array) -> Mask:
    later, earlier = cells[1:], cells[:-1]
    return np.asarray((later >= earlier).all(axis=0) | (later <= earlier).all(axis=0))
