"""Rows that are in memory: on the host, dense or sparse, or on a device."""

import functools
import math
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from operator import add
from typing import Any

import numpy as np

from ridgewalk.data.checksums import Checksums
from ridgewalk.data.features import FeatureMap
from ridgewalk.data.inputs import as_columns, as_host, as_weights, column_names, float64, is_sparse
from ridgewalk.data.labels import check_paired
from ridgewalk.data.polynomial import polynomial
from ridgewalk.data.precision import half_precision
from ridgewalk.data.rows import DEVICE_BLOCK_CELLS, Block, Map, Merge, Result, Rows, each_at
from ridgewalk.errors import InputError
from ridgewalk.numerics.arrays import (
    Indices,
    Tensor,
    beside,
    buffers_for,
    namespace,
    on_device,
    take_rows,
)
from ridgewalk.numerics.threads import THREADED_SIDE, serial_blas, threaded_map

BEGINNING = 100_000  # rows
POOLED_FEATURES = 1200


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
    checksums: dict[str, Checksums] | None = None  # of the arrays that the user may still change

    def __post_init__(self) -> None:
        weights, self.targets, self.in_memory = self.weights, self.y.shape[1], True
        self.used = None if weights is None or weights.all() else np.flatnonzero(weights)
        self.count = self.X.shape[0] if self.used is None else len(self.used)
        self.weighted = weights is not None

    def copy(self) -> "ArrayRows":
        """With arrays of its own, which the user's later changes cannot reach."""
        return replace(self, **{name: _copied(array) for name, array in self._arrays().items()})

    def watched(self) -> "ArrayRows":
        """For arrays that are too large to copy."""
        return replace(self, checksums={name: Checksums(a) for name, a in self._arrays().items()})

    def _arrays(self) -> dict[str, Any]:
        weights = {} if self.weights is None else {"weights": self.weights}
        return {"X": self.X, "y": self.y} | weights

    def check_unchanged(self) -> None:
        for name, then in (self.checksums or {}).items():
            if not then.match(Checksums(getattr(self, name))):
                raise InputError(
                    f"Cells of {name} have changed since the problem was made, and it has no copy "
                    "of so many. Make the problem again, or change a copy."
                )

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
        self.check_unchanged()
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


def _copied(array: Tensor) -> Tensor:
    if on_device(array):
        return namespace(array).asarray(array, copy=True)
    return array.copy() if is_sparse(array) else np.copy(array)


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
