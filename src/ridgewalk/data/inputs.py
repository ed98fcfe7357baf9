"""Checks of what users pass in. X and y are not copied if they are plain arrays of numbers."""

import re
import sys
from typing import Any

import numpy as np

from ridgewalk.data.labels import has_labels
from ridgewalk.errors import InputError
from ridgewalk.numerics.arrays import (
    Array,
    Indices,
    Tensor,
    holds_float64,
    namespace,
    on_device,
    to_host,
)
from ridgewalk.options import check_number
from ridgewalk.wording import quoted

# The names of the types for instants and durations in NumPy, pandas, Polars and Arrow.
_TEMPORAL = re.compile(r"date|time|duration|period", re.IGNORECASE)


def is_sparse(value: object) -> bool:
    sparse = sys.modules.get("scipy.sparse")  # unless it is loaded, nobody has made one
    return sparse is not None and type(value) is not np.ndarray and bool(sparse.issparse(value))


def is_dask(value: object) -> bool:
    return hasattr(type(value), "__dask_graph__")


def float64(values: Tensor) -> Tensor:
    xp = namespace(values)
    return values if values.dtype == xp.float64 else xp.astype(values, xp.float64)


def _is_plain(values: Any) -> bool:
    return type(values) is np.ndarray and values.dtype.kind in "biuf"


def as_numbers(values: Any, name: str) -> Tensor:
    """A real NumPy array, CSR matrix or device array."""
    if _is_plain(values):
        return values
    if is_dask(values):
        raise InputError(
            f"{name} is a Dask collection, which this would gather in one process. "
            "Use an estimator or rw.fit, or compute it first."
        )
    if on_device(values):
        values = _device_numbers(values, name)
    elif is_sparse(values):
        values = values.tocsr()
    else:
        values = _floats(unwrapped(values, name), name)
    if "complex" in str(values.dtype) if on_device(values) else values.dtype.kind == "c":
        raise InputError(f"Complex data not supported: pass the real part of {name}.")
    return values


def as_host(values: Any, name: str) -> Array:
    """Numbers as a NumPy array, wherever they were."""
    values = as_numbers(values, name)
    return to_host(values.toarray() if is_sparse(values) else values)


def _device_numbers(values: Tensor, name: str) -> Tensor:
    """Where there is no float64 to compute in, they move to the host."""
    if getattr(values, "is_sparse", False) or getattr(values, "is_sparse_csr", False):
        raise InputError(f"{name} is a sparse tensor. Pass a dense one, or a SciPy sparse matrix.")
    values = values.detach() if hasattr(values, "detach") else values
    return values if holds_float64(values) else to_host(values)


def unwrapped(values: Any, name: str) -> Any:
    """A NumPy array, with NaN for what a frame or a mask calls missing. Times are refused.

    Converting a frame whole would turn times into counts of whatever unit they are stored in.
    """
    if _is_plain(values):
        return values
    if (columns := _columns(values)) is not None:
        each = [(f"Column {quoted(str(label))} of {name}", column) for label, column in columns]
        return np.array([_floats(unwrapped(column, where), where) for where, column in each]).T
    if hasattr(type(values), "null_count") and hasattr(getattr(values, "type", None), "index_type"):
        values = values.cast(values.type.value_type)  # Arrow's categories would lose their gaps
    dtype = values.dtype if hasattr(type(values), "dtype") else None
    if not isinstance(dtype, np.dtype):
        kind = getattr(getattr(dtype, "categories", None), "dtype", dtype)
        _check_not_temporal(re.split(r"[(\[<]", str(kind))[0], name)
        if has_labels(values) and getattr(dtype, "kind", "O") in "biuf":  # a nullable column
            return values.to_numpy(np.float64, na_value=np.nan)
    listed = isinstance(values, list | tuple)
    masked = any(issubclass(t, np.ma.MaskedArray) for t in _types(values if listed else [values]))
    try:
        array = np.ma.asarray(values) if masked else np.asarray(values)
    except ValueError as error:
        raise _not_numbers(name, error) from error
    for kind in _types(array.flat) if array.dtype == object else [array.dtype.type]:
        _check_not_temporal(kind.__name__, name)
    return np.ma.filled(_floats(array, name) * 1.0, np.nan) if masked else array


def _columns(values: Any) -> list[tuple[Any, Any]] | None:
    """A data frame's named columns, unless pandas holds only plain numbers, and needs no copy."""
    if not hasattr(type(values), "columns") or 0 in values.shape[1:]:
        return None
    if has_labels(values):
        plain = all(isinstance(t, np.dtype) and t.kind in "iuf" for t in set(values.dtypes))
        return None if plain else list(values.items())
    return [(label, values[label]) for label in column_names(values) or ()] or None


def _types(values: Any) -> set[type]:
    return set(map(type, values))


def _check_not_temporal(type_name: str, name: str) -> None:
    if _TEMPORAL.search(type_name):
        raise InputError(
            f"{name} holds dates or durations, which are numbers only in some unit. Choose one, "
            "as in (t - start) / np.timedelta64(1, 'D'), or use rw.fit."
        )


def _floats(array: Any, name: str) -> Any:
    try:
        return array if array.dtype.kind in "biufc" else array.astype(np.float64)
    except (TypeError, ValueError) as error:
        raise _not_numbers(name, error) from error


def _not_numbers(name: str, error: Exception) -> InputError:
    return InputError(
        f"{name} must be a rectangular array of numbers ({error}). "
        "For a table with text, dates or gaps, use rw.fit."
    )


def as_columns(values: Any, name: str) -> Tensor:
    """Numbers as a matrix; a vector is one column."""
    values = as_numbers(values, name)
    if values.ndim not in (1, 2):
        raise InputError(f"{name} has {values.ndim} dimensions. Pass a matrix, one row a sample.")
    return values[:, None] if values.ndim == 1 else values


def as_weights(values: Any, rows: int, first: int = 0) -> Array | None:
    """One for each of the `rows`, which a message numbers from `first`."""
    if values is None:
        return None
    weights = float64(as_host(values, "sample_weight"))
    if weights.ndim == 0:
        weights = np.full(rows, weights)
    if weights.shape != (rows,):
        raise InputError(
            f"sample_weight has shape {weights.shape} but X has {rows:,} rows. "
            "Give one weight for each row."
        )
    bad = np.flatnonzero(~((weights >= 0) & (weights < np.inf)))
    if len(bad):
        raise InputError(
            f"sample_weight is {weights[bad[0]]} at row {first + bad[0]}. "
            "Weights must be finite and not negative; use 0 to leave a row out."
        )
    return np.asarray(weights)


def check_finite(values: Array, name: str, rows: Indices | None = None) -> None:
    bad = np.argwhere(~np.isfinite(values))
    if len(bad):
        row, column = bad[0]
        what = "NaN" if np.isnan(values[row, column]) else "infinity"
        where = f"row {row if rows is None else rows[row]}"
        where += f", column {column}" if values.shape[1] > 1 else ""
        raise InputError(f"{name} contains {what} at {where}. Drop that row or fill the value.")


def check_penalties(values: Any, name: str) -> Array:
    """One or more penalties, as a new vector."""
    if isinstance(values, float):
        return np.array([check_number(values, name)])
    penalties = np.array(as_host(values, name), np.float64, ndmin=1)
    if penalties.ndim != 1 or not len(penalties):
        raise InputError(f"{name} has shape {penalties.shape}. Give a number or a list of them.")
    for penalty in penalties.tolist():
        check_number(penalty, name)
    return penalties


def column_names(X: object) -> tuple[str, ...] | None:
    """The names of a data frame's columns, if they are all text."""
    names = getattr(X, "column_names" if hasattr(type(X), "column_names") else "columns", None)
    return tuple(names) if names is not None and all(isinstance(n, str) for n in names) else None
