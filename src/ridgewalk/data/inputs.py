"""Checks of what users pass in. X and y are not copied if they are plain arrays of numbers."""

import sys
from typing import Any

import numpy as np

from ridgewalk.errors import InputError
from ridgewalk.numerics.arrays import Array, Indices, Tensor, namespace, on_device, to_host
from ridgewalk.options import check_number


def is_sparse(value: object) -> bool:
    sparse = sys.modules.get("scipy.sparse")  # unless it is loaded, nobody has made one
    return sparse is not None and bool(sparse.issparse(value))


def is_dask(value: object) -> bool:
    return hasattr(type(value), "__dask_graph__")


def float64(values: Tensor) -> Tensor:
    xp = namespace(values)
    return values if values.dtype == xp.float64 else xp.astype(values, xp.float64)


def as_numbers(values: Any, name: str) -> Tensor:
    """A real NumPy array, CSR matrix or device array."""
    if type(values) is np.ndarray and values.dtype.kind in "biuf":
        return values
    if is_dask(values):
        raise InputError(
            f"{name} is a Dask collection, which this would gather in one process. "
            "Use an estimator or rw.fit, or compute it first."
        )
    if on_device(values):
        values = values.detach() if hasattr(values, "detach") else values
    elif is_sparse(values):
        values = values.tocsr()
    else:
        if isinstance(values, np.ma.MaskedArray):
            values = np.ma.filled(values.astype(np.float64), np.nan)
        try:
            values = np.asarray(values)
            if values.dtype.kind not in "biufc":
                values = values.astype(np.float64)
        except (TypeError, ValueError) as error:
            raise InputError(
                f"{name} must be a rectangular array of numbers ({error}). "
                "For a table with text, dates or gaps, use rw.fit."
            ) from error
    if "complex" in str(values.dtype) if on_device(values) else values.dtype.kind == "c":
        raise InputError(f"Complex data not supported: pass the real part of {name}.")
    return values


def as_columns(values: Any, name: str) -> Tensor:
    """Numbers as a matrix; a vector is one column."""
    values = as_numbers(values, name)
    if values.ndim not in (1, 2):
        raise InputError(f"{name} has {values.ndim} dimensions. Pass a matrix, one row a sample.")
    return values[:, None] if values.ndim == 1 else values


def as_weights(values: Any, rows: int) -> Array | None:
    if values is None:
        return None
    weights = float64(to_host(as_numbers(values, "sample_weight")))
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
            f"sample_weight is {weights[bad[0]]} at row {bad[0]}. "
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
    penalties = np.array(to_host(as_numbers(values, name)), np.float64, ndmin=1)
    if penalties.ndim != 1 or not len(penalties):
        raise InputError(f"{name} has shape {penalties.shape}. Give a number or a list of them.")
    for penalty in penalties.tolist():
        check_number(penalty, name)
    return penalties


def column_names(X: object) -> tuple[str, ...] | None:
    """The names of a data frame's columns, if they are all text."""
    names = getattr(X, "column_names", None) or getattr(X, "columns", None)
    return tuple(names) if names is not None and all(isinstance(n, str) for n in names) else None
