"""Opening files and data frames as one table that can be read again and again."""

import glob
import os
import re
import shutil
import sys
import tempfile
import weakref
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import IO, Any

import polars as pl

from ridgewalk.errors import InputError
from ridgewalk.forking import check_polars
from ridgewalk.tables.chunk import Chunk, Source
from ridgewalk.tables.io.delimited import DelimitedFile
from ridgewalk.tables.io.frames import TypedSource, frame_source, parquet_source
from ridgewalk.tables.io.header import match_names
from ridgewalk.tables.io.workbook import Worksheet
from ridgewalk.tables.options import DETECTED, Format
from ridgewalk.wording import counted, printable, quoted


class Table:
    """Named columns, read in chunks. Use `open_table` to make one.

    `format` is the caller's with the delimiter filled in; `categorical` names the columns that a
    data frame declares so; `on_progress` is called with the fraction of a read that is done.
    """

    def __init__(
        self, sources: Sequence[Source], format: Format, paths: Sequence[Path], sizes: Sequence[int]
    ) -> None:
        first, others = sources[0], len(sources) - 1
        self.names = tuple(first.names)
        self.paths = tuple(paths)
        self.label = first.label + (f" and {counted(others, 'more file')}" if others else "")
        self.notes = tuple(note for source in sources for note in source.notes)
        self.categorical = first.categorical if isinstance(first, TypedSource) else ()
        delimiter = first.delimiter if isinstance(first, DelimitedFile) else None
        self.format = replace(format, delimiter=delimiter)
        self.on_progress: Callable[[float], None] | None = None
        self._sources = [(source, _aligned(source, first)) for source in sources]
        self._shares = [size / sum(sizes) for size in sizes] or [1.0]

    def __repr__(self) -> str:
        return f"Table({self.label}, {counted(len(self.names), 'column')})"

    def chunks(self, plain: Callable[[str], bool] = lambda name: False) -> Iterator[Chunk]:
        """Read from the start. Row numbers run on from one file to the next.

        Columns whose spelling no longer matters are `plain`, and are parsed twice as fast.
        """
        check_polars()
        done, offset = 0.0, 0
        for (source, order), share in zip(self._sources, self._shares, strict=True):
            file, last = source.label if len(self._sources) > 1 else "", 0
            for chunk, fraction in _one_ahead(source.read(plain)):
                if len(chunk):
                    frame, last = chunk.frame, int(chunk.row[-1])
                    if order != self.names:
                        columns = map(frame.get_column, order)
                        frame = pl.DataFrame(dict(zip(self.names, columns, strict=True)))
                    yield Chunk(frame, chunk.row, file, offset)
                if self.on_progress:
                    self.on_progress(min(done + share * fraction, 1.0))
            done, offset = done + share, offset + last


def open_table(source: Any, format: Format = DETECTED) -> Table:
    """Open a path, a glob, a list of them, "-" for standard input, a data frame or a dict."""
    check_polars()
    if isinstance(source, Table):
        return source
    items = source if isinstance(source, list | tuple) else [source]
    if not items or not all(isinstance(item, str | os.PathLike) for item in items):
        return Table([frame_source(source)], format, (), ())
    names = [name for item in items for name in _expand(os.fspath(item))]
    sources, sizes = zip(*(_open_file(name, format) for name in names), strict=True)
    paths = [Path(name) for name in names if name != "-" and Path(name).is_file()]
    return Table(sources, format, paths, sizes)


def _one_ahead(chunks: Iterator[tuple[Chunk, float]]) -> Iterator[tuple[Chunk, float]]:
    """Fetch the next chunk, and no more, while the caller works on this one."""
    with ThreadPoolExecutor(max_workers=1) as reader:
        following = reader.submit(next, chunks, None)
        while (chunk := following.result()) is not None:
            following = reader.submit(next, chunks, None)
            yield chunk


def _expand(name: str) -> list[str]:
    if name == "-" or os.path.exists(name):  # noqa: PTH110 (Path.exists raises on a long name)
        return [name]
    if re.match(r"[A-Za-z][\w+.-]+://", name):
        raise InputError(
            f"{printable(name)} is a URL, and ridgewalk fetches nothing. Download the file first."
        )
    if matches := sorted(glob.glob(os.path.expanduser(name), recursive=True)):  # noqa: PTH111, PTH207
        return matches
    raise InputError(f"There is no file {quoted(name, 400)}. Check the name and the folder.")


def _open_file(name: str, format: Format) -> tuple[Source, int]:
    """Open a file by its first bytes, since a pipe has no suffix. Also give its size."""
    label, path = "standard input" if name == "-" else printable(name), Path(name)
    if name != "-" and path.is_dir():
        raise InputError(f"{label} is a folder. Give a file, or a pattern such as {label}/*.csv.")
    spool = None
    try:
        if name == "-":
            spool = _spool(sys.stdin.buffer)
        elif not path.is_file():
            with path.open("rb") as pipe:
                spool = _spool(pipe)
        path = Path(spool.name, "input") if spool else path
        with path.open("rb") as file:
            magic = file.read(5)
    except OSError as error:
        raise InputError(f"Cannot read {label}: {error.strerror}.") from error
    source: Source
    if magic == b"PAR1\x15" or (magic[:4] == b"PAR1" and path.suffix.lower() == ".parquet"):
        source = parquet_source(path, label)
    elif magic[:4] in (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"):
        source = Worksheet(path, label, format)
    else:
        source = DelimitedFile(path, label, format, gzipped=magic[:2] == b"\x1f\x8b")
    if spool:
        weakref.finalize(source, spool.cleanup)
    return source, path.stat().st_size


def _spool(stream: IO[bytes]) -> tempfile.TemporaryDirectory[str]:
    """Copy a stream to disk, where it can be read more than once."""
    folder = tempfile.TemporaryDirectory(prefix="ridgewalk-")
    with Path(folder.name, "input").open("wb") as copy:
        shutil.copyfileobj(stream, copy)
    return folder


def _aligned(source: Source, first: Source) -> tuple[str, ...]:
    """The source's own names for the first source's columns."""
    order = tuple(match_names(first.names, source.names, source.label))
    if extra := set(source.names) - set(order):
        raise InputError(
            f"{source.label} has a column {quoted(min(extra))} that {first.label} lacks. "
            "Files that are read together need the same columns."
        )
    return order
