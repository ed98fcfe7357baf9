"""Rows in Dask partitions. Workers reduce their own and merge in a tree; no row comes back."""

import functools
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from operator import add
from typing import Any, cast

import numpy as np

from ridgewalk.data.array_rows import ArrayRows, check_rows_left, checked_features
from ridgewalk.data.features import FeatureMap
from ridgewalk.data.inputs import as_columns, as_weights, column_names, is_dask
from ridgewalk.data.rows import Map, Merge, Result, Rows
from ridgewalk.errors import InputError, require
from ridgewalk.solve.equation import Equation

FAN_IN = 4

# (partition, feature_map, rows used before it, rows used in it) → its rows, on a worker
Opener = Callable[[Any, FeatureMap, int, int], Rows]


def _forget_threads() -> None:
    """Dask's own pool would wait, in a forked child, for threads that only the parent has."""
    if threaded := sys.modules.get("dask.threaded"):
        vars(threaded)["default_pool"] = None


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_threads)


def _dask(module: str = "dask") -> Any:
    return require(module, extra="dask", purpose="Work on a cluster")


def delayed(function: Callable[..., Any]) -> Any:
    return _dask().delayed(function)


@contextmanager
def connected(address: str) -> Iterator[None]:
    """Send the work to the running cluster whose scheduler has this address."""
    try:
        client = _dask("distributed").Client(address, timeout=10)
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {address}. Check the address.") from error
    with client:
        yield


@dataclass(eq=False)
class PartitionedRows(Rows):
    """Delayed partitions, with `counts` rows of positive weight in each."""

    partitions: Sequence[Any]
    counts: Sequence[int]
    opener: Opener
    feature_map: FeatureMap
    targets: int
    weighted: bool

    def __post_init__(self) -> None:
        *offsets, self.count = np.cumsum([0, *self.counts]).tolist()
        self.parts = [p for p in zip(self.partitions, offsets, self.counts, strict=True) if p[2]]

    def reduce(self, function: Map[Result], merge: Merge[Result] = add, scale: float = 1) -> Result:
        opener, feature_map = self.opener, self.feature_map

        def on_worker(partition: Any, offset: int, count: int) -> Result:
            return opener(partition, feature_map, offset, count).reduce(function, merge, scale)

        return tree_reduce([delayed(on_worker)(*part) for part in self.parts], merge)


def tree_reduce(tasks: list[Any], merge: Merge[Result]) -> Result:
    """Merge delayed results, in order, on the workers."""
    combine = delayed(lambda *results: functools.reduce(merge, results))
    while len(tasks) > 1:
        tasks = [combine(*tasks[i : i + FAN_IN]) for i in range(0, len(tasks), FAN_IN)]
    return cast(Result, tasks[0].compute())


def dask_rows(X: Any, y: Any, sample_weight: Any, degree: int) -> PartitionedRows:
    """Checked rows from Dask arrays or frames. y and the weights are cut as X is."""
    dask, columns = _dask(), column_names(X)
    X, y = _matrix(X), _matrix(y)
    feature_map = checked_features(X, y, degree, columns)
    arrays = [X.rechunk({1: -1}), y.rechunk((X.chunks[0], -1))]
    counts = X.chunks[0]
    if sample_weight is not None:
        if not is_dask(sample_weight):
            sample_weight = as_weights(sample_weight, X.shape[0])
        weights = _matrix(sample_weight)
        if weights.shape != (X.shape[0], 1):
            raise InputError(f"There are {weights.size:,} weights. Give one for each row of X.")
        arrays.append(weights.rechunk((X.chunks[0], -1)))
        counts = dask.compute(*map(delayed(_positive), arrays[2].to_delayed().ravel()))
    check_rows_left(sum(counts))
    firsts = np.cumsum([0, *X.chunks[0][:-1]]).tolist()
    partitions = list(zip(firsts, *(array.to_delayed().ravel() for array in arrays), strict=True))
    return PartitionedRows(partitions, counts, _open, feature_map, y.shape[1], len(arrays) == 3)


def _matrix(values: Any) -> Any:
    """A two-dimensional Dask array whose chunks have known sizes."""
    if hasattr(values, "to_dask_array"):
        values = values.to_dask_array(lengths=True)
    array = _dask("dask.array").asarray(values if is_dask(values) else np.asarray(values))
    if np.isnan(array.shape).any():
        array = array.copy().compute_chunk_sizes()
    return array[:, None] if array.ndim == 1 else array


def _positive(weights: Any) -> int:
    as_weights(weights[:, 0], len(weights))  # refuses bad ones
    return int(np.count_nonzero(weights))


def _open(partition: Any, feature_map: FeatureMap, offset: int, count: int) -> Rows:
    first, X, y, *weights = partition
    X, y = as_columns(X, "X"), as_columns(y, "y")
    w = as_weights(weights[0][:, 0], len(y)) if weights else None
    return ArrayRows(X, y, w, feature_map, row=first + np.arange(len(y)), offset=offset)


def predict_lazily(equation: Equation, X: Any) -> Any:
    """(rows, targets), as a Dask array that is computed where X is."""
    X, targets = _matrix(X).rechunk({1: -1}), equation.coef.high.shape[1]
    shape = dict(chunks=(X.chunks[0], (targets,)), meta=np.empty((0, 0)))
    return X.map_blocks(lambda part: equation(as_columns(part, "X")), **shape)
