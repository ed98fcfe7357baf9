"""Tables whose columns have types: Parquet files and data frames."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from ridgewalk.errors import InputError
from ridgewalk.tables.chunk import Chunk
from ridgewalk.tables.io.header import column_names
from ridgewalk.wording import quoted, reason

CHUNK_CELLS = 2 << 20


class TypedSource:
    """Rows that can be fetched by position, through `rows(start, count)`."""

    def __init__(self, label: str, height: int, rows: Callable[[int, int], pl.DataFrame]) -> None:
        self.label, self._height, self._rows = label, height, rows
        schema = rows(0, 0).schema
        self.names: Sequence[str] = column_names(schema.names(), label)
        self.notes: Sequence[str] = ()
        each = zip(self.names, schema.dtypes(), strict=True)
        self.categorical = tuple(name for name, dtype in each if dtype in (pl.Categorical, pl.Enum))

    def read(self, plain: Callable[[str], bool]) -> Iterator[tuple[Chunk, float]]:
        # Each column costs a little per chunk, so very wide tables take larger chunks.
        count = max(1, CHUNK_CELLS // min(len(self.names), 2000))
        for start in range(0, self._height, count):
            frame = self._rows(start, count)
            frame.columns = list(self.names)
            stop = start + frame.height
            yield Chunk(frame, np.arange(start + 1, stop + 1, dtype=np.int64)), stop / self._height


def parquet_source(path: Path, label: str) -> TypedSource:
    """One query per chunk, so that nothing is read ahead or stays mapped."""
    scan = pl.scan_parquet(path.resolve(), glob=False, hive_partitioning=False)

    def collect(query: pl.LazyFrame) -> pl.DataFrame:
        try:
            return query.collect()
        except (pl.exceptions.PolarsError, OSError) as error:
            raise InputError(f"Cannot read {label} as Parquet: {reason(error)}.") from error

    height = collect(scan.select(pl.len())).item()
    return TypedSource(label, height, lambda start, count: collect(scan.slice(start, count)))


def frame_source(data: Any) -> TypedSource:
    """A pandas, Polars or Arrow table, or a mapping from names to columns."""
    label = "The table"
    if isinstance(data, Mapping):
        return _array_source({name: _array(name, data[name]) for name in data}, label)
    import narwhals as nw  # reading a file does not need it

    try:
        frame = nw.from_native(data, eager_only=True)
    except TypeError:
        raise InputError(
            f"Cannot read a table from a {type(data).__name__}. Give a path, a pandas, Polars or "
            "Arrow table (collect a lazy one first), or a dict of columns."
        ) from None
    except nw.exceptions.DuplicateError:
        raise InputError(f"{label} has columns with the same name. Rename them.") from None
    if not frame.implementation.is_pandas_like():
        return TypedSource(label, len(frame), frame.to_polars().slice)
    # Polars converts pandas through pyarrow, which may be absent, so these go through NumPy.
    columns = list(frame.iter_columns())
    source = _array_source({column.name: column.to_numpy() for column in columns}, label)
    each = zip(source.names, columns, strict=True)
    source.categorical = tuple(n for n, column in each if column.dtype in (nw.Categorical, nw.Enum))
    return source


def _array_source(columns: Mapping[Any, Any], label: str) -> TypedSource:
    names = column_names(map(str, columns), label)
    arrays = dict(zip(names, columns.values(), strict=True))
    height = len(arrays[names[0]])
    for name, array in arrays.items():
        if len(array) != height:
            raise InputError(
                f"Column {quoted(name)} has {len(array):,} values and {quoted(names[0])} has "
                f"{height:,}. Give columns of one length."
            )

    def rows(start: int, count: int) -> pl.DataFrame:
        try:
            return pl.DataFrame({n: _series(a[start : start + count]) for n, a in arrays.items()})
        except UnicodeEncodeError as error:
            raise InputError(
                f"{label} has {quoted(error.object)}, which is not valid Unicode. Correct it, or "
                "load the data again with the encoding that it was saved in."
            ) from None

    return TypedSource(label, height, rows)


def _array(name: object, values: Any) -> Any:
    try:
        array = np.asarray(values)
    except ValueError:  # nested lists of several lengths
        array = None
    if array is None or array.ndim != 1:
        raise InputError(f"Column {quoted(str(name))} must be a flat list or array of values.")
    return array


def _series(array: Any) -> pl.Series:
    kind = array.dtype.kind
    if kind in "mM":
        return pl.Series(array.astype(f"{kind}8[us]"))
    if kind in "biuf":
        return pl.Series(array.astype(np.float64, copy=False) if kind == "f" else array)
    return pl.Series([None if value is None else str(value) for value in array], dtype=pl.String)
