"""Tables whose columns have types: Parquet files and data frames."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from ridgewalk.errors import InputError
from ridgewalk.names import fold
from ridgewalk.tables.chunk import Chunk, Chunks, Source
from ridgewalk.tables.io.series import declared_categories, from_arrow, to_series
from ridgewalk.tables.labels import GLANCE_ROWS, is_label
from ridgewalk.wording import counted, listed, quoted, reason

CHUNK_CELLS = 10_000_000  # of a frame, which is in memory anyway; a file's chunk has a twelfth


class ParquetFile(Source):
    """Read a page at a time, so that memory does not depend on the size of the row groups."""

    def __init__(self, path: Path, label: str) -> None:
        self.label, self._path = label, path
        with self._open() as file:
            self._schema, self.height = file.schema_arrow, file.metadata.num_rows
        # pandas saves an evenly spaced index as its start and step, and not as a column.
        index = (self._schema.pandas_metadata or {}).get("index_columns", ())
        ranges = [each for each in index if isinstance(each, dict) and each["name"] is not None]
        self._ranges = [each for each in ranges if each["name"] not in self._schema.names]
        self.names = [*self._schema.names, *(str(each["name"]) for each in self._ranges)]

    def labelled(self, columns: Sequence[int]) -> Collection[int]:
        types = dict(enumerate(self._schema.types))
        texts = {self.names[i]: i for i in columns if _is_text(types.get(i))}
        with self._open() as file:
            batches = file.iter_batches(GLANCE_ROWS, columns=[*texts], use_threads=False)
            top = next(batches, None) if any(texts.values()) else None
        worded = zip(top.column_names, top.columns, strict=True) if top else ()
        return {*texts.values()} & {0} | {texts[n] for n, each in worded if _has_label(each)}

    def read(self, columns: Sequence[int], plain: Callable[[int], bool]) -> Chunks:
        schema, declared, start = self._schema, declared_categories(self._schema), 0
        stored = [schema.field(i) for i in columns if i < len(schema)]
        with self._open() as file:
            names = [field.name for field in stored]
            count = _chunk_rows(CHUNK_CELLS // 12, columns)
            for batch in file.iter_batches(count, columns=names, use_threads=False):
                row = np.arange(start, start := start + len(batch))
                read = {f.name: from_arrow(batch[f.name], f, f.name in declared) for f in stored}
                for index in self._ranges:
                    read[str(index["name"])] = pl.Series(index["start"] + index["step"] * row)
                frame = pl.DataFrame({str(i): read[self.names[i]] for i in columns})
                yield Chunk(frame, row + 1), start / self.height

    @contextmanager
    def _open(self) -> Iterator[Any]:
        from pyarrow import ArrowException, default_memory_pool, parquet  # text does not need it

        try:
            with parquet.ParquetFile(self._path, buffer_size=1 << 16, pre_buffer=False) as file:
                yield file
        except (ArrowException, OSError, KeyError) as error:
            raise InputError(f"Cannot read {self.label} as Parquet: {reason(error)}.") from error
        finally:
            default_memory_pool().release_unused()  # or Arrow keeps some 2 MB of pages a column


class Frame(Source):
    """A pandas, Polars or Arrow table, a dict of columns, or records.

    A column is converted when it is first read.
    """

    label = "The table"

    def __init__(self, data: Any) -> None:
        columns: list[tuple[Any, Any]]
        records = [data] if _is_record(data) else data if isinstance(data, list | tuple) else None
        if records is not None and all(isinstance(r, Mapping) or _is_record(r) for r in records):
            columns = _columns_of([dict(record.items()) for record in records])
        elif isinstance(data, Mapping):
            columns = list(data.items())
        elif isinstance(data, pl.DataFrame):
            columns = [(column.name, column) for column in data.clone()]
        elif hasattr(data, "iloc") and data.ndim == 2:
            index = data.index
            named = {n: i for i, n in enumerate(index.names) if n is not None and n not in data}
            columns = [*((n, index.get_level_values(i)) for n, i in named.items()), *data.items()]
            if named:
                self.notes = [f"Read the index as columns: {listed(map(quoted, map(str, named)))}."]
        elif hasattr(data, "column_names") and hasattr(data, "schema"):
            declared = declared_categories(data.schema)
            each = zip(data.columns, data.schema, strict=True)
            columns = [(f.name, partial(from_arrow, c, f, f.name in declared)) for c, f in each]
        else:
            raise InputError(
                f"Cannot read a table from a {type(data).__name__}. Give a path, a pandas, Polars "
                "or Arrow table (collect a lazy one first), a dict of columns, or a list of "
                "records."
            )
        self.names = names = [str(name) for name, _ in columns]
        self._values = values = [column for _, column in columns]
        self._series = cache(lambda i: to_series(names[i], values[i]))

    def labelled(self, columns: Sequence[int]) -> Collection[int]:
        arrays = {i: v.args[0] if isinstance(v := self._values[i], partial) else v for i in columns}
        return [i for i, values in arrays.items() if _has_label(values, first=not i)]

    def read(self, columns: Sequence[int], plain: Callable[[int], bool]) -> Chunks:
        frame, count = self._frame(columns), _chunk_rows(CHUNK_CELLS, columns)
        for start in range(0, frame.height, count):
            stop = min(start + count, frame.height)
            yield Chunk(frame[start:stop], np.arange(start + 1, stop + 1)), stop / frame.height

    def checksum(self, columns: Sequence[int]) -> int:
        """The order of the rows does not count, since Dask does not keep it after a join."""
        flat = [column for column in self._frame(columns) if not column.dtype.is_nested()]
        return int(pl.DataFrame(flat).hash_rows().to_numpy().sum()) if flat else 0

    def _frame(self, columns: Sequence[int]) -> pl.DataFrame:
        by_length = {len(self._series(i)): quoted(self.names[i]) for i in columns}
        if len(by_length) > 1:
            lengths = listed(
                f"{name} has {counted(length, 'value')}" for length, name in by_length.items()
            )
            raise InputError(f"Column {lengths}. Give columns of one length.")
        indexed = [i for i in columns if hasattr(self._values[i], "iloc")]
        for i in indexed:
            if not self._values[i].index.equals(self._values[indexed[0]].index):
                raise InputError(
                    f"Column {quoted(self.names[i])} has another index than "
                    f"{quoted(self.names[indexed[0]])}. Give pandas.DataFrame(columns) to pair "
                    "the rows by index, or each column's .to_numpy() to pair them by position."
                )
        return pl.DataFrame({str(i): self._series(i) for i in columns})


def _is_text(kind: Any) -> bool:
    """Of an Arrow type."""
    return "string" in str(kind.value_type if hasattr(kind, "index_type") else kind)[:12]


def _has_label(values: Any, *, first: bool = False) -> bool:
    """Whether a column of any library has one near its top. Of the `first`, any text will do."""
    if (
        not hasattr(values, "__len__")
        or getattr(getattr(values, "dtype", 0), "kind", "O") in "biufmM"
    ):
        return False
    top = getattr(values, "iloc", values)[:GLANCE_ROWS]
    if hasattr(top, "to_pylist"):
        texts = pl.Series(top if _is_text(top.type) else [])
    elif getattr(getattr(top, "dtype", None), "storage", "") == "pyarrow":  # in pandas
        return _has_label(top.array.__arrow_array__(), first=first)
    elif isinstance(top, pl.Series):
        texts = top if top.dtype in (pl.String, pl.Categorical, pl.Enum) else pl.Series()
    else:  # objects, which may be large, or not valid Unicode
        texts = pl.Series([v.encode(errors="replace").decode() for v in top if isinstance(v, str)])
    return len(texts) > 0 and (first or is_label(texts.cast(pl.String)).any())


def _is_record(data: Any) -> bool:
    """Whether this is one row: a dict that is mostly single values, or a row of a pandas frame."""
    if hasattr(data, "iloc") and data.ndim == 1:  # a column has a name, and numbers its rows
        return not isinstance(data.name, str) or any(isinstance(key, str) for key in data.index)
    if not isinstance(data, Mapping):
        return False
    nested = sum(isinstance(each, Iterable) and not isinstance(each, str) for each in data.values())
    return 2 * nested <= len(data)


def _columns_of(records: list[dict[Any, Any]]) -> list[tuple[Any, Any]]:
    """Keys that differ only in case are one column, unless some record has both."""
    keys, first = dict.fromkeys(key for record in records for key in record), dict[str, Any]()
    usual = {key: first.setdefault(fold(str(key)), key) for key in keys}
    if len(first) < len(keys):
        renamed = [{usual[key]: value for key, value in record.items()} for record in records]
        if sum(map(len, renamed)) == sum(map(len, records)):
            records, keys = renamed, dict.fromkeys(first.values())
    return [(key, [record.get(key) for record in records]) for key in keys]


def _chunk_rows(cells: int, columns: Sequence[int]) -> int:
    """Each column costs a little per chunk, so very wide tables take larger chunks."""
    return max(1, cells // min(len(columns), 1200))
