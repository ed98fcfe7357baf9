"""The estimators' Dask input: X, y, weights and groups, cut alike so that their rows pair up."""

import functools
import itertools
import zlib
from dataclasses import dataclass, replace
from operator import add
from typing import Any, NamedTuple

import numpy as np

from ridgewalk.data.array_rows import ArrayRows, check_rows_left, checked_features
from ridgewalk.data.features import FeatureMap
from ridgewalk.data.inputs import as_columns, as_host, as_numbers, as_weights, column_names, is_dask
from ridgewalk.data.labels import Labels, has_labels
from ridgewalk.data.rows import Rows
from ridgewalk.data.sampling import row_hashes
from ridgewalk.distributed import (
    PartitionedRows,
    compute,
    delayed,
    is_frame,
    is_sorted,
    map_rows,
    partitions_of,
    shuffles,
    snapshot,
)
from ridgewalk.errors import InputError
from ridgewalk.numerics.arrays import take_rows, to_host
from ridgewalk.solve.equation import Equation

ONE_FRAME = "Pass columns of one Dask frame, or make them of one that has been persist()ed."


class Fingerprint(NamedTuple):
    """What one partition held when it was first computed."""

    length: int
    checksum: int
    labels: Labels | None


@dataclass(frozen=True)
class Argument:
    """One of X, y, the weights and the groups, as delayed arrays of known lengths."""

    parts: list[Any]
    lengths: list[int]
    labels: Labels | None

    def cut(self, lengths: list[int]) -> list[Any]:
        """The same rows, in parts of these lengths."""
        if lengths == self.lengths:
            return self.parts
        starts, parts = np.cumsum([0, *self.lengths]), []
        for start, stop in itertools.pairwise(np.cumsum([0, *lengths])):
            spanned = range(starts.searchsorted(start, "right") - 1, starts.searchsorted(stop))
            pieces = [self.parts[i][max(start - starts[i], 0) : stop - starts[i]] for i in spanned]
            parts.append(delayed(np.concatenate)(pieces))
        return parts


def dask_rows(X: Any, y: Any, sample_weight: Any, groups: Any, degree: int) -> PartitionedRows:
    """Checked rows from Dask arrays or frames. The others are cut as X is."""
    given = {"X": X, "y": y, "sample_weight": sample_weight, "groups": groups}
    given = {name: values for name, values in given.items() if values is not None}
    shuffled = _check_shuffles(given)
    arguments = _arguments(given, shuffled)
    first, lengths = arguments["X"], arguments["X"].lengths
    widths = [_width(X), _width(y)]
    X_like, y_like = (
        np.broadcast_to(0, (sum(arguments[name].lengths), width))
        for name, width in zip("Xy", widths, strict=True)
    )
    feature_map = checked_features(X_like, y_like, degree, column_names(X))
    for name, argument in arguments.items():
        _check_pairs(name, argument, first)
    parts = {name: argument.cut(lengths) for name, argument in arguments.items()}
    if shuffled and not is_sorted(X):  # so that a seed gives the same folds each time
        orders = list(map(delayed(_content_order), parts["X"], parts["y"]))
        parts = {name: list(map(delayed(take_rows), each, orders)) for name, each in parts.items()}

    weights, counts = parts.get("sample_weight", [None] * len(lengths)), lengths
    firsts = np.cumsum([0, *lengths[:-1]]).tolist()
    if sample_weight is not None:
        counts = compute(map(delayed(_count_positive), weights, firsts))
    check_rows_left(sum(counts))
    if groups is not None:
        groups = np.concatenate(compute(map(delayed(_of_used_rows), parts["groups"], weights)))
    partitions = list(zip(firsts, parts["X"], parts["y"], weights, strict=True))
    weighted = sample_weight is not None
    return PartitionedRows(partitions, counts, _open, feature_map, widths[1], weighted, groups)


def _check_shuffles(given: dict[str, Any]) -> bool:
    """Whether there are any. Rows can only be paired if they come out of the very same ones."""
    behind_X = shuffles(given["X"])
    for name, values in given.items():
        if not np.isscalar(values) and shuffles(values) != behind_X:
            raise InputError(
                f"X and {name} do not come out of the same Dask join or shuffle, which orders "
                f"rows differently each time, so their rows cannot be paired. {ONE_FRAME}"
            )
    return bool(behind_X)


def _check_pairs(name: str, argument: Argument, X: Argument) -> None:
    if (count := sum(argument.lengths)) != (rows := sum(X.lengths)):
        raise InputError(f"X has {rows:,} rows but {name} has {count:,}. Give one for each row.")
    if argument.labels and X.labels and argument.labels.reorders(X.labels):
        raise InputError(f"{name} has the index of X in another order. {ONE_FRAME}")


def _width(values: Any) -> int:
    shape = np.shape(values._meta if is_frame(values) else values)
    return int(shape[1]) if len(shape) > 1 else 1


def _arguments(given: dict[str, Any], shuffled: bool) -> dict[str, Argument]:
    """All the Dask collections are computed together, so that they share any shuffle."""
    lazy = {name: partitions_of(values) for name, values in given.items() if is_dask(values)}
    if shuffled:
        held = iter(snapshot([part for parts in lazy.values() for part in parts]))
        lazy = {name: list(itertools.islice(held, len(parts))) for name, parts in lazy.items()}
    unknown = [n for n in lazy if shuffled or is_frame(given[n]) or np.isnan(given[n].shape[0])]
    tasks = ([delayed(_fingerprint)(part, name) for part in lazy[name]] for name in unknown)
    fingerprints = dict(zip(unknown, compute(tasks), strict=True))

    arguments: dict[str, Argument] = {}
    for name, values in given.items():
        if name not in lazy:
            arguments[name] = _local(values, name, arguments["X"].lengths)
        elif found := fingerprints.get(name):
            parts = list(map(delayed(_unchanged), lazy[name], itertools.repeat(name), found))
            labels = [each.labels for each in found if each.labels]
            whole = functools.reduce(add, labels) if labels else None
            arguments[name] = Argument(parts, [each.length for each in found], whole)
        else:
            parts = [delayed(_values)(part, name) for part in lazy[name]]
            arguments[name] = Argument(parts, list(values.chunks[0]), None)
        arguments[name] = _without_empty_parts(arguments[name])
    return arguments


def _without_empty_parts(argument: Argument) -> Argument:
    parts = list(itertools.compress(argument.parts, argument.lengths))
    return replace(argument, parts=parts, lengths=[n for n in argument.lengths if n])


def _local(values: Any, name: str, lengths: list[int]) -> Argument:
    """Cut here, so that each worker is sent only its own rows."""
    array = as_weights(values, sum(lengths)) if np.isscalar(values) else _values(values, name)
    parts = np.split(np.atleast_1d(np.asarray(array)), np.cumsum(lengths[:-1], dtype=int))
    return Argument(parts, list(map(len, parts)), Labels.of(values) if has_labels(values) else None)


def _values(part: Any, name: str) -> Any:
    if name == "X":
        return as_columns(part, name)
    values = to_host(part) if name == "groups" else as_host(part, name)
    if name != "y" and values.ndim != 1:
        raise InputError(f"{name} has {values.ndim} dimensions. Give one value for each row.")
    return as_columns(values, name) if name == "y" else values


def _checksum(values: Any) -> int:
    plain = isinstance(values, np.ndarray) and values.dtype.kind in "biuf"
    return zlib.crc32(np.ravel(values, "F").data) if plain else 0


def _fingerprint(part: Any, name: str) -> Fingerprint:
    values, labels = _values(part, name), Labels.of(part) if has_labels(part) else None
    return Fingerprint(values.shape[0], _checksum(values), labels)


def _unchanged(part: Any, name: str, first: Fingerprint) -> Any:
    values = _values(part, name)
    if (values.shape[0], _checksum(values)) != (first.length, first.checksum):
        raise InputError(
            f"{name} has other rows each time that it is computed: it is random, or its files "
            "are changing. Call persist() on the collection that it is made of."
        )
    return values


def _content_order(X: Any, y: Any) -> Any:
    return np.argsort(row_hashes(X, y))


def _count_positive(weights: Any, first: int) -> int:
    as_weights(weights, len(weights), first)  # refuses bad ones
    return int(np.count_nonzero(weights))


def _of_used_rows(values: Any, weights: Any) -> Any:
    return values if weights is None else values[weights > 0]


def _open(partition: Any, feature_map: FeatureMap, offset: int, count: int) -> Rows:
    first, X, y, weights = partition
    row = first + np.arange(len(y))
    return ArrayRows(X, y, as_weights(weights, len(y)), feature_map, row=row, offset=offset)


def predict_lazily(equation: Equation, X: Any, one_target: bool) -> Any:
    """A Dask array that is computed where X is; or, if only labels can place the rows, a frame."""
    targets = () if one_target else (equation.coef.high.shape[1],)

    def predict(part: Any, number: int) -> Any:
        fitted = equation(as_columns(part, "X"), f"X.partitions[{number}]")
        return fitted[:, 0] if one_target else fitted

    if is_frame(X):
        as_numbers(X._meta, "X")  # refuses dates, whose type an array would lose
        if shuffles(X):
            return map_rows(predict, X, targets)
        X = X.to_dask_array(lengths=True)
    X = (X.copy().compute_chunk_sizes() if np.isnan(X.shape).any() else X).rechunk({1: -1})
    shape: Any = dict(chunks=(X.chunks[0], *zip(targets)), meta=np.empty((0, *targets)))
    shape["drop_axis"] = 1 if one_target else None
    return X.map_blocks(lambda part, block_id: predict(part, block_id[0]), **shape)
