"""A column of any library as a Polars series, with its gaps, its type and its declared levels."""

import json
from collections.abc import Sequence
from decimal import Decimal
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from ridgewalk.errors import InputError
from ridgewalk.wording import quoted

_BRACKETS = {"left": "[)", "right": "(]", "both": "[]", "neither": "()"}


def to_series(name: str, values: Any) -> pl.Series:
    """`values` may also be `from_arrow` with its arguments bound."""
    dtype, library = getattr(values, "dtype", None), type(values).__module__.partition(".")[0]
    if isinstance(values, partial):
        return pl.Series(values())
    if isinstance(values, pl.Series):
        if not isinstance(dtype, pl.BaseExtension):
            return values
        table = values.to_frame().to_arrow()
        return from_arrow(table[0], table.field(0))
    if library == "pyarrow":
        return from_arrow(values)
    if library == "pandas" and not isinstance(dtype, np.dtype):
        array = getattr(values, "array", values)
        if hasattr(array, "categories"):
            codes = pl.Series(array.codes).replace(-1, None)
            return _coded(to_series(name, array.categories), codes, ordered=True)
        if hasattr(array, "__arrow_array__") or hasattr(array, "tz"):
            import pyarrow as pa  # arrays and text do not need it

            return from_arrow(pa.array(array))
    try:
        array = np.asarray(values, dtype=object if isinstance(values, list | tuple) else None)
        return _from_numpy(name, array, np.ma.getmask(values) if library == "numpy" else False)
    except UnicodeEncodeError as error:
        raise InputError(
            f"Column {quoted(name)} has {quoted(error.object)}, which is not valid Unicode. "
            "Correct it, or load the data again with the encoding that it was saved in."
        ) from None


def _from_numpy(name: str, array: Any, masked: Any) -> pl.Series:
    if array.ndim != 1:
        raise InputError(f"Column {quoted(name)} must be a flat list or array of values.")
    kind = array.dtype.kind
    if kind in "mM":
        series = pl.Series(array if array.dtype == "m8[ns]" else array.astype(f"{kind}8[us]"))
    elif kind in "biuf":  # in this machine's byte order, and no wider than Polars can hold
        series = pl.Series(array.astype(f"{kind}{min(array.itemsize, 8)}", copy=False))
    else:
        series = from_objects(array.tolist())
    return series.set(pl.Series(masked), None) if np.any(masked) else series


def from_objects(values: Sequence[Any]) -> pl.Series:
    """Numbers if all are, and otherwise each value's own text, which is read as a file's is."""
    kinds = set(map(type, values)) - {type(None)}
    if Decimal in kinds:
        return from_objects([_number(v) if isinstance(v, Decimal) else v for v in values])
    if (codes := {np.dtype(kind).kind for kind in kinds}) and codes <= set("iuf"):
        numbers = pl.Series(values, dtype=pl.Float64 if "f" in codes else pl.Int64, strict=False)
        if numbers.null_count() == sum(value is None for value in values):
            return numbers
    return pl.Series([None if value is None else str(value) for value in values], dtype=pl.String)


def _number(value: Decimal) -> float:
    return int(value) if float(value).is_integer() and value == int(value) else float(value)


def declared_categories(schema: Any) -> set[str]:
    """The columns of an Arrow schema that pandas held as categories."""
    columns = (schema.pandas_metadata or {}).get("columns", ())
    return {column["name"] for column in columns if column["pandas_type"] == "categorical"}


def from_arrow(array: Any, field: Any = None, declared: bool = False) -> pl.Series:
    """The `field` describes a type that Arrow has not been taught, such as pandas's periods."""
    import pyarrow as pa

    kind, metadata = array.type, (field and field.metadata) or {}
    name = getattr(kind, "extension_name", metadata.get(b"ARROW:extension:name", b"").decode())
    coded = pa.types.is_dictionary(kind)
    if isinstance(array, pa.ChunkedArray) and (name or declared or coded):
        array = array.combine_chunks()
    if coded or (declared and not name):  # Parquet keeps only a dictionary of text
        array, ordered = array.dictionary_encode(), coded and (declared or kind.ordered)
        return _coded(from_arrow(array.dictionary, field), pl.Series(array.indices), ordered)
    if name in ("pandas.period", "pandas.interval"):
        written = metadata.get(b"ARROW:extension:metadata") or kind.__arrow_ext_serialize__()
        return _from_pandas_storage(getattr(array, "storage", array), **json.loads(written))
    if name:
        return from_objects(array.to_pylist())
    if pa.types.is_timestamp(kind) and (kind.tz or "").startswith(("+", "-")):
        array = array.cast(pa.timestamp(kind.unit, "UTC"))  # Polars knows zones by name only
    return pl.Series(array.cast(pa.string()) if pa.types.is_decimal256(kind) else array)


def _from_pandas_storage(array: Any, freq: str = "", closed: str = "", **_: str) -> pl.Series:
    """Periods or intervals as pandas prints them, so that they match a CSV file of them."""
    if freq:
        import pandas as pd

        coded = array.dictionary_encode()
        periods = pd.PeriodIndex.from_ordinals(coded.dictionary.to_numpy(), freq=freq)
        return from_objects(list(periods)).gather(pl.Series(coded.indices))
    left, right = (to_text(from_arrow(end)) for end in array.flatten())
    return _BRACKETS[closed][0] + left + ", " + right + _BRACKETS[closed][1]


def to_text(series: pl.Series) -> pl.Series:
    return (from_objects(list(series)) if series.dtype == pl.Duration else series).cast(pl.String)


def _coded(labels: pl.Series, codes: pl.Series, ordered: bool) -> pl.Series:
    text = to_text(labels)
    dtype = pl.Enum(text.drop_nulls().unique(maintain_order=True)) if ordered else pl.Categorical
    return text.cast(dtype).gather(codes)
