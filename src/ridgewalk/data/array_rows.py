"""Rows that are in memory: on the host, dense or sparse, or on a device."""

import functools
import math
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from operator import add
from typing import Any

import numpy as np

from ridgewalk.data.features import FeatureMap
from ridgewalk.data.inputs import as_columns, as_host, as_weights, column_names, float64, is_sparse
from ridgewalk.data.labels import check_paired
from ridgewalk.data.polynomial import polynomial
from ridgewalk.data.precision import half_precision
from ridgewalk.data.rows import DEVICE_BLOCK_CELLS, Block, Map, Merge, Result, Rows, each_at
from ridgewalk.data.sampling import at_random
from ridgewalk.errors import InputError
from ridgewalk.numerics.arrays import Indices, Tensor, beside, buffers_for, on_device, take_rows
from ridgewalk.numerics.threads import THREADED_SIDE, serial_blas, threaded_map

BEGINNING = 100_000  # rows
POOLED_FEATURES = 1200
WATCHED = 4096  # cells
WORTH_WATCHING = 2000  # rows and columns: from here checksums are lost in the time of a solve


@dataclass(eq=False)
class ArrayRows(Rows):
    """Rows of a NumPy array, a SciPy sparse matrix or a device array, which is never copied whole.

    X is (n, width), y is (n, targets), and the rest are NumPy's or None. If these rows are part
    of more, `row` numbers them for messages, and `offset` rows were used before them.
    """

    X: Tensor
    y: Tensor
    weights: Any
    feature_map: FeatureMap
    groups: Any = None
    times: Any = None
    row: Indices | None = None
    offset: int = 0
    frame: Any = None  # the user's X if it was a data frame, which a splitter may need
    witness: Any = None  # of the cells, if the user may still change them

    def __post_init__(self) -> None:
        weights, self.targets, self.in_memory = self.weights, self.y.shape[1], True
        self.used = None if weights is None or weights.all() else np.flatnonzero(weights)
        self.count = self.X.shape[0] if self.used is None else len(self.used)
        self.weighted = weights is not None

    def copy(self) -> "ArrayRows":
        """With host arrays of its own, which the user's later changes cannot reach."""
        given = dict(X=self.X, y=self.y, weights=self.weights)
        copies: Any = {k: np.copy(a) for k, a in given.items() if isinstance(a, np.ndarray)}
        return replace(self, **copies | ({"X": self.X.copy()} if is_sparse(self.X) else {}))

    def watched(self) -> "ArrayRows":
        """For arrays that are too large to copy."""
        return replace(self, witness=self._fingerprint())

    def check_unchanged(self) -> None:
        if self.witness is not None and self._fingerprint() != self.witness:
            raise InputError(
                "X, y or the weights have changed since the problem was made, and it has no copy "
                "of so many cells. Make the problem again, or change a copy."
            )

    def _fingerprint(self) -> list[bytes]:
        """A sample shows a change to a whole column, or to the order of the rows. Checksums show
        one to any cell, but would slow the solve of a narrow, dense X, which gets none."""
        X = self.X.data if is_sparse(self.X) else self.X
        given = (a for a in (X, self.y, self.weights) if isinstance(a, np.ndarray) and a.size)
        narrow = not is_sparse(self.X) and min(X.shape) < WORTH_WATCHING
        found = []
        for array in given:
            cells = array.reshape(len(array), -1)
            found.append(cells[at_random(len(cells), WATCHED // cells.shape[1] + 3)].tobytes())
            if not (narrow and array is X):
                found.append(_checksums(cells))
        return found

    def beginning(self) -> Rows:
        if self.count <= BEGINNING or self.used is not None:
            return self
        part = slice(BEGINNING)
        weights, groups, times = each_at(part, self.weights, self.groups, self.times)
        return ArrayRows(self.X[part, :], self.y[part, :], weights, self.feature_map, groups, times)

    def block_size(self, scale: float = 1) -> int:
        device_size = DEVICE_BLOCK_CELLS // self.feature_map.size if on_device(self.X) else 0
        return max(super().block_size(scale), device_size)

    def reduce(self, function: Map[Result], merge: Merge[Result] = add, scale: float = 1) -> Result:
        size = self.block_size(scale)
        features = self.feature_map.size
        if self.count <= 1.5 * size:  # a short second block would not repay starting threads
            serial = min(features, self.count) <= THREADED_SIDE and self.count * features > 5000
            with serial_blas() if serial else nullcontext(), buffers_for(features):
                return function(self.block(0, self.count))

        # Wide blocks keep BLAS's own threads busy, and a device has its own.
        pooled = features <= POOLED_FEATURES and not on_device(self.X)
        if pooled and self.count < 8 * size:  # a few share out best if they are even and alike
            size = math.ceil(self.count / (2 * round(self.count / (2 * size))))

        def apply(start: int) -> Result:
            with buffers_for(features):
                return function(self.block(start, min(start + size, self.count)))

        each = threaded_map if pooled else map
        return functools.reduce(merge, each(apply, range(0, self.count, size)))

    def block(self, start: int, stop: int) -> Block:
        position = np.arange(start, stop)
        if self.used is None:
            row, X, y = position, self.X[start:stop, :], self.y[start:stop, :]
        else:
            row = self.used[start:stop]
            X, y = take_rows(self.X, row), take_rows(self.y, row)
        X = float64(X.toarray() if is_sparse(X) else X)
        weights = None if self.weights is None else beside(self.weights[row], X)
        y = float64(beside(y, X))
        groups, times = each_at(row, self.groups, self.times)
        row = row if self.row is None else self.row[row]
        position, epsilon = position + self.offset, half_precision(self.X)
        return Block(X, y, weights, self.feature_map, position, row, groups, times, epsilon)


def _checksums(cells: Any) -> bytes:
    """Sums of the cells' bits, which lose nothing to rounding. Each takes rows that lie far apart,
    so that changes which cancel, such as a swap, seldom fall into the same one."""
    bits = (
        cells.view(f"u{cells.itemsize}") if cells.itemsize <= 8 else cells.astype(float).view("u8")
    )
    apart = max(WATCHED // bits.shape[1], 30) | 1
    whole = len(bits) - len(bits) % apart
    sums = bits[:whole].reshape(-1, apart, bits.shape[1]).sum(axis=0, dtype=bits.dtype)
    sums[: len(bits) - whole] += bits[whole:]
    return bytes(sums.tobytes())


def array_rows(
    X: Any,
    y: Any,
    sample_weight: Any,
    degree: int,
    frame: Any = None,
    names: Sequence[str] | None = None,
) -> ArrayRows:
    """Checked rows from what a user passed. `frame` is what X was made from, if it was."""
    frame = X if frame is None else frame
    check_paired(frame, y=y, sample_weight=sample_weight)
    X, y = as_columns(X, "X"), as_columns(y, "y")
    y = y if on_device(X) and on_device(y) else as_host(y, "y")
    columns = column_names(frame) if names is None else tuple(map(str, np.ravel(names)))
    if columns is not None and len(columns) != X.shape[1]:
        raise InputError(f"X has {X.shape[1]} columns and names {len(columns)}. Give one for each.")
    feature_map = checked_features(X, y, degree, columns)
    rows = ArrayRows(X, y, as_weights(sample_weight, X.shape[0]), feature_map)
    rows.frame = frame if hasattr(frame, "columns") else None
    check_rows_left(rows.count)
    return rows


def checked_features(X: Any, y: Any, degree: int, columns: tuple[str, ...] | None) -> FeatureMap:
    """The features of X, once the shapes of the matrices X and y are known to fit."""
    if X.shape[0] != y.shape[0]:
        raise InputError(
            f"X has {X.shape[0]:,} rows but y has {y.shape[0]:,}. Give one target for each row."
        )
    if 0 in (*X.shape, *y.shape):
        raise InputError(
            f"There is nothing to fit: X has shape {tuple(X.shape)} and y {tuple(y.shape)}. "
            "Give at least one row, one column and one target."
        )
    return polynomial(X.shape[1], columns, degree)


def check_rows_left(count: int) -> None:
    if count == 0:
        raise InputError("Every weight is zero. Give at least one row a positive weight.")
