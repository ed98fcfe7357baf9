"""Files or a data frame as one table, which is the same every time that it is read."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import zip_longest
from os import PathLike, fspath
from typing import Any

import polars as pl

from ridgewalk.errors import InputError
from ridgewalk.forking import check_polars
from ridgewalk.names import fold, match_names
from ridgewalk.numerics.threads import one_ahead
from ridgewalk.tables.chunk import Chunk, Chunks, Source
from ridgewalk.tables.io.frames import Frame
from ridgewalk.tables.io.header import if_misread
from ridgewalk.tables.io.paths import File, find_files
from ridgewalk.tables.options import DETECTED, Format
from ridgewalk.wording import counted, quoted


class Table:
    """Named columns, read in chunks. Use `open_table` to make one.

    Attributes:
        written: For each of the `names`, which are distinct, the name that the table gives it.
        format: The caller's, with the delimiter filled in.
        checksums: Of a data frame, for each set of columns that has been read.
        offset: The rows before it, where it is a part of a larger table.
        part: What messages then call it, after the number of a row within it.
        last_rows: The label of each source, and the number of its last row, after a read.
        on_progress: Called with the fraction of a read that is done.
    """

    def __init__(self, sources: Sequence[Source], format: Format, files: Sequence[File]) -> None:
        first, others = sources[0], len(sources) - 1
        self.label = first.label + (f" and {counted(others, 'more file')}" if others else "")
        self.notes = tuple(note for source in sources for note in source.notes)
        self.files, self.paths = files, tuple(file.path for file in files if not file.spool)
        self.format = replace(format, delimiter=first.delimiter)
        self.least_rows = sum(source.height for source in sources)
        self.checksums: dict[tuple[str, ...], int] = {}
        self.offset, self.part = 0, ""
        self.last_rows: list[tuple[str, int]] = []
        self.on_progress: Callable[[float], None] | None = None
        self._parts = [_Part(source, file) for source, file in zip_longest(sources, files)]
        self.written = dict(self._parts[0].written)
        for part in self._parts[1:]:
            known = set(map(fold, self.written))
            self.written |= {n: w for n, w in part.written.items() if fold(n) not in known}
        self.names = tuple(self.written)
        self._labelled: dict[tuple[str, ...], list[str]] = {}

    def labelled(self, names: tuple[str, ...]) -> list[str]:
        """Those that may label a row as totals, as far as the first source shows."""
        if names not in self._labelled:
            source, wanted = self._parts[0].source, {*names}
            own = [i for i in range(len(source.names)) if self.names[i] in wanted]
            self._labelled[names] = [self.names[i] for i in source.labelled(own)] if own else []
        return self._labelled[names]

    def match(self, wanted: Iterable[str], *, used: bool = True) -> list[str]:
        """The table's own names for some columns. Those to be `used` must be in each file once."""
        names = match_names(wanted, self.names, self.label, self._parts[0].remedy)
        for part in self._parts if used else ():
            label, uses = part.source.label, Counter(part.written.values())
            for own in match_names(names, list(part.written), label, part.remedy):
                if uses[name := part.written[own]] > 1:
                    raise InputError(
                        f"{label} has more than one column named {quoted(name)}. Rename them, or "
                        f"leave them out with --exclude.{part.remedy}"
                    )
        return names

    def match_one(self, name: str) -> str:
        return name if name in self.written else self.match([name], used=False)[0]

    def chunks(
        self, names: Sequence[str] = (), plain: Callable[[str], bool] = lambda name: False
    ) -> Iterator[Chunk]:
        """Read some columns, or all, from the start. Row numbers run on from file to file.

        Columns whose spelling no longer matters are `plain`, and are parsed twice as fast.
        """
        check_polars()
        names, total = tuple(names or self.names), sum(part.size for part in self._parts)
        done, offset, last_rows = 0.0, self.offset, []
        for part in self._parts:
            file, last = part.source.label if len(self._parts) > 1 else self.part, 0
            for chunk, fraction in one_ahead(part.read(names, plain, self.checksums)):
                if len(chunk):
                    last = int(chunk.row[-1])
                    yield replace(chunk, file=file, offset=offset)
                if self.on_progress:
                    self.on_progress(min((done + part.size * fraction) / total, 1.0))
            done, offset = done + part.size, offset + last
            last_rows.append((part.source.label, last))
        self.last_rows = last_rows


class _Part:
    """A source, with the columns that the names of its folders add."""

    def __init__(self, source: Source, file: File | None) -> None:
        self.source, self._file, self.size = source, file, file.size if file else 1
        if not source.names:
            raise InputError(f"{source.label} has no columns.")
        names = [name.strip() or f"column_{i + 1}" * bool(i) for i, name in enumerate(source.names)]
        self._constants = {n: v for n, v in (file.partition if file else ()) if n not in names}
        self.written: dict[str, str] = {}
        for i, name in enumerate([*names, *self._constants], start=1):
            self.written[f"{name} (column {i})" if name in self.written else name] = name
        self.remedy = "" if source.typed else if_misread(names)

    def read(
        self, names: tuple[str, ...], plain: Callable[[str], bool], checksums: dict[Any, int]
    ) -> Chunks:
        exact = {name: i for i, name in enumerate(self.written) if name not in self._constants}
        folded = {fold(name): i for name, i in exact.items()}
        found = {exact.get(name, folded.get(fold(name), -1)): name for name in names}
        columns = [i for i in found if i >= 0] or [0]
        checksum = self.source.checksum(columns)
        self._check(checksums.setdefault(names, checksum) == checksum)
        try:
            for chunk, fraction in self.source.read(columns, lambda i: plain(found.get(i, ""))):
                self._check()
                read = dict(zip(map(found.get, columns), chunk.frame, strict=True))
                for name in set(names) - read.keys():
                    value = pl.Series([self._constants.get(name)], dtype=pl.String)
                    read[name] = value.new_from_index(0, len(chunk))
                yield replace(chunk, frame=pl.DataFrame({n: read[n] for n in names})), fraction
        except InputError:
            self._check()  # which is then the real cause
            raise
        self._check()

    def _check(self, same_values: bool = True) -> None:
        if not same_values or (self._file and self._file.changed()):
            raise InputError(
                f"{self.source.label} has changed since it was first read. Start again, on a copy "
                "if it is still being written to."
            )


def open_table(source: Any, format: Format = DETECTED) -> Table:
    """Open a path, a glob, a list of them, "-" for standard input, a data frame or a dict."""
    check_polars()
    if isinstance(source, Table):
        return source
    items = source if isinstance(source, list | tuple) else [source]
    if isinstance(source, File):
        files = [source]
    elif items and all(isinstance(item, str | PathLike) for item in items):
        files = find_files(map(fspath, items))
    else:
        return Table([Frame(source)], format, ())
    return Table([file.open(format) for file in files], format, files)


def open_part(source: Any, format: Format, number: int) -> Table:
    """One of a cluster's files, or the partition of a Dask frame that has this number."""
    table = open_table(source, format)
    table.part = table.label if table.files else f"partitions[{number}]"
    return table
