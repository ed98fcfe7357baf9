"""Rows in Dask partitions. Workers reduce their own and merge in a tree; no row comes back."""

import functools
import os
import pickle
import shutil
import sys
import tempfile
import warnings
import weakref
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from operator import add
from pathlib import Path
from typing import Any, cast

import numpy as np

from ridgewalk.data.features import FeatureMap
from ridgewalk.data.inputs import is_dask
from ridgewalk.data.rows import Map, Merge, Result, Rows
from ridgewalk.data.sampling import scramble
from ridgewalk.dialects import in_python
from ridgewalk.errors import InputError, Note, require

FAN_IN = 4
LOCAL_SCHEDULERS = "dask.local", "dask.threaded", "dask.multiprocessing"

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


def compute(tasks: Iterable[Any]) -> list[Any]:
    return list(_dask().compute(*tasks))


def warn_of_partition(note: Note) -> None:
    """Dask's `warn` reaches the client, where a worker's own warning stays in its log."""
    sys.modules.get("distributed", warnings).warn(
        f"In a partition: {in_python(note)}", note.category
    )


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
    groups: Any = None  # of the rows that are used, if an estimator was given any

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


def is_frame(values: object) -> bool:
    """Whether this is a Dask frame or series."""
    return is_dask(values) and hasattr(values, "to_dask_array")


def shuffles(values: Any) -> frozenset[str]:
    """The names of the shuffles behind a collection, such as a join's or a sort's.

    Rows come out of one in the order in which they happened to arrive. Its tasks are those that
    wait on a barrier, as do only those of an array's rechunking, which keeps the order.
    """
    if not is_dask(values):
        return frozenset()
    graph, core, name = dict(values.__dask_graph__()), _dask("dask.core"), _dask().utils.key_split
    if not (barriers := {key for key in graph if name(key) in ("barrier", "shuffle-barrier")}):
        return frozenset()
    waiting = (key for key in graph if barriers & core.get_dependencies(graph, key))
    return frozenset(str(key[0]) for key in waiting if "rechunk" not in name(key))


def is_sorted(values: Any) -> bool:
    """Whether the user has put a frame's rows in an order."""
    steps = values.expr.walk() if is_frame(values) else ()
    return any(type(step).__name__ in ("SortValues", "SetIndex") for step in steps)


def partitions_of(values: Any) -> list[Any]:
    """Delayed runs of whole rows.

    Optimising would give each selection of columns a shuffle of its own, with its own order.
    """
    optimize = not shuffles(values)
    if is_frame(values):
        return list(values.to_delayed(optimize_graph=optimize))
    whole_rows = values.rechunk(dict.fromkeys(range(1, values.ndim), -1))
    return list(whole_rows.to_delayed(optimize_graph=optimize).ravel())


def steady_partitions(frame: Any) -> list[Any]:
    """Partitions with the same rows in the same order on every pass, and in every run."""
    parts = partitions_of(frame)
    if not shuffles(frame):
        return parts
    return snapshot(parts if is_sorted(frame) else list(map(delayed(_in_content_order), parts)))


def _in_content_order(part: Any) -> Any:
    from pandas.util import hash_pandas_object

    hashes = np.zeros(len(part), np.uint64)
    for _, column in part.items():
        with suppress(TypeError, ValueError, NotImplementedError):  # lists have no hash
            hashes = scramble(hashes + hash_pandas_object(column, index=False).to_numpy())
    return part.take(hashes.argsort())


def snapshot(parts: list[Any]) -> list[Any]:
    """Compute the parts once, together. A cluster keeps them; without one they wait on disk."""
    scheduler = _dask("dask.base").get_scheduler(collections=parts)
    if getattr(scheduler, "__module__", None) not in LOCAL_SCHEDULERS:
        return list(_dask().persist(*map(delayed(lambda part: part), parts)))
    shelf, numbers = _Shelf(), range(len(parts))
    compute(map(delayed(shelf.put), numbers, parts))
    return list(map(delayed(shelf.get), numbers))


class _Shelf:
    """Values in a private folder, which lasts as long as any task that reads them."""

    def __init__(self) -> None:
        self.folder = tempfile.mkdtemp(prefix="ridgewalk-")
        weakref.finalize(self, shutil.rmtree, self.folder, ignore_errors=True)

    def put(self, number: int, value: Any) -> None:
        Path(self.folder, str(number)).write_bytes(pickle.dumps(value, protocol=5))

    def get(self, number: int) -> Any:
        return pickle.loads(Path(self.folder, str(number)).read_bytes())


def map_rows(
    function: Callable[[Any, int], Any], frame: Any, row_shape: tuple[int, ...] = ()
) -> Any:
    """The arrays `function(partition, its number)`, as one Dask array. After a shuffle they make a
    series or a frame instead, since only labels keep them beside their rows."""
    from pandas import DataFrame, Series

    kind, labelled = DataFrame if row_shape else Series, bool(shuffles(frame))

    def of_part(part: Any, partition_info: dict[str, Any]) -> Any:
        values = function(part, partition_info["number"])
        return kind(values, index=part.index) if labelled else values

    meta = np.empty((0, *row_shape))
    return frame.map_partitions(of_part, meta=kind(meta, frame._meta.index) if labelled else meta)
