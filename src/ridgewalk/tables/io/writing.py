"""Writing tables, chunk by chunk, so that they are safe to open."""

import gzip
import io
import sys
import tempfile
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import BinaryIO

import polars as pl

from ridgewalk.errors import InputError
from ridgewalk.files import StrPath, output_file
from ridgewalk.numerics.threads import threaded_map
from ridgewalk.wording import bare, printable, reason

_gzip = partial(gzip.compress, compresslevel=1)  # 7× as fast as 6, and a tenth larger
_FORMULA = r"^(\s*[=+\-@＝＋－＠]|[\t\r])"
_HARMLESS = r"^\s*[+-]?[$€£¥₹]?[0-9.,' \u00a0\u202f]*([eE][+-]?[0-9]+)?\s*[%$€£¥₹]?\s*$"


def write_table(
    chunks: Iterable[pl.DataFrame], path: StrPath | None, *, decimal_comma: bool = False
) -> None:
    """Write CSV, or by the suffix TSV, gzip or Parquet, whole or not at all.

    Without a path, CSV goes to standard output. With a decimal comma, CSV has semicolons.
    """
    separator = ";" if decimal_comma else ","
    if path is None:
        _write_standard_output(_delimited(chunks, separator, decimal_comma))
        return
    name = Path(path).name.lower()
    if name.endswith((".xlsx", ".xls")):
        raise InputError(f"Cannot write a workbook, {bare(path)}. Use .csv or .parquet.")
    with output_file(path) as file:
        if name.endswith(".parquet"):
            _write_parquet(chunks, file)
            return
        delimiter = "\t" if name.removesuffix(".gz").endswith(".tsv") else separator
        blocks = (text.encode() for text in _delimited(chunks, delimiter, decimal_comma))
        file.writelines(threaded_map(_gzip, blocks) if name.endswith(".gz") else blocks)


def _delimited(
    chunks: Iterable[pl.DataFrame], delimiter: str, decimal_comma: bool
) -> Iterator[str]:
    for index, chunk in enumerate(chunks):
        if index == 0:
            header = pl.DataFrame([chunk.columns], orient="row")
            yield _defused(header).write_csv(include_header=False, separator=delimiter)
        safe = _defused(chunk)
        yield safe.write_csv(include_header=False, separator=delimiter, decimal_comma=decimal_comma)


def _defused(frame: pl.DataFrame) -> pl.DataFrame:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    columns = {}
    for position, column in enumerate(frame):
        if column.dtype.is_nested() or column.dtype in (pl.Binary, pl.Duration, pl.Object):
            values = [None if value is None else str(value) for value in column.to_list()]
            column = pl.Series(values, dtype=pl.String)
        if column.dtype in (pl.String, pl.Categorical, pl.Enum):
            column = column.cast(pl.String).alias("cell")
            risky = column.str.contains(_FORMULA) & ~column.str.contains(_HARMLESS)
            if risky.any():
                column = ("'" + column).zip_with(risky, column)
        columns[str(position)] = column
    return pl.DataFrame(columns)


def _write_standard_output(blocks: Iterable[str]) -> None:
    for text in blocks:
        if sys.stdout.isatty():
            sys.stdout.write("\n".join(map(printable, text.split("\n"))))
        elif hasattr(sys.stdout, "buffer"):  # UTF-8 whatever the locale, as in a file
            sys.stdout.flush()
            sys.stdout.buffer.write(text.encode())
        else:
            sys.stdout.write(text)
    sys.stdout.flush()


def _write_parquet(chunks: Iterable[pl.DataFrame], file: BinaryIO) -> None:
    """Polars cannot append to Parquet, so the chunks wait on disk and are joined at the end."""
    with tempfile.TemporaryDirectory(prefix="ridgewalk-") as folder:
        parts = []
        for index, chunk in enumerate(chunks):
            part = Path(folder, f"{index}.parquet")
            chunk.write_parquet(buffer := io.BytesIO(), compression="lz4")
            part.write_bytes(buffer.getbuffer())
            parts.append(pl.scan_parquet(part, glob=False))
        try:
            pl.concat(parts or [pl.LazyFrame()], how="vertical_relaxed").sink_parquet(file)
        except pl.exceptions.ComputeError as error:  # how Polars reports a full disk
            raise OSError(f"Cannot write Parquet ({reason(error)})") from error
