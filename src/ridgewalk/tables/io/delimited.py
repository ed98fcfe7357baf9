"""Delimited text, plain or gzipped, read in blocks of whole rows."""

import codecs
import csv
import gzip
import io
import math
import re
import zlib
from collections import deque
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import IO, Any

import numpy as np
import polars as pl

from ridgewalk.errors import InputError
from ridgewalk.tables.chunk import Chunks, Source
from ridgewalk.tables.io.header import ELSEWHERE, extent, find_header, has_number, usual
from ridgewalk.tables.labels import has_word, is_label
from ridgewalk.tables.options import Format
from ridgewalk.wording import counted, quoted, reason

BLOCK_CELLS = 1 << 20
_GLANCE_BYTES, _GLANCE_CELLS = 2 << 20, 50_000  # the most that are searched for labels, and split
_DELIMITERS = "\t;|,"  # the comma loses a tie, because it may be a decimal mark
_MAX_CELL_LINES = 100_000  # a quote that is open for longer was never closed
_CLOSING = re.compile(r'(?:[^"]|"")*+"')


class DelimitedFile(Source):
    """A CSV or TSV file. Cells are kept as text, unless they are known to be plain numbers."""

    delimiter: str
    typed = False

    def __init__(self, path: Path, label: str, format: Format, *, gzipped: bool) -> None:
        self.label, self._path, self._gzipped = label, path, gzipped
        self._encoding = format.encoding
        with self._open(decoded=True) as (text, _):
            top = list(islice(text, format.sample_size))
        if top and "\0" in top[0]:
            raise self._not_text()
        lines = [top[0].removeprefix("\ufeff"), *top[1:]] if top else [""]
        declared = re.fullmatch(r'"?sep=(.)"?\s*', lines[0])
        above = max(format.rows_above, bool(declared))
        lines = ["" if i < above else line for i, line in enumerate(lines)]
        self.delimiter = format.delimiter or (declared[1] if declared else _detect(lines))
        sample = list(_split(lines, self.delimiter, strict=False))
        self._header = find_header(sample, label, format, like_r=_like_r(lines, self.delimiter))
        self.names, self.notes = self._header.names, self._header.notes
        self._skip = max(self._header.skip, above)
        # A row above the data may span lines, so split those rows and see which lines are left.
        list(islice(_split(rest := iter(lines), self.delimiter, strict=False), self._skip))
        self._prefix = "".join(top[: len(lines) - len(list(rest))])
        # Decoding a block only to encode it again takes as long as parsing it.
        self._decoded = bool(format.encoding) or any(line.endswith("\r") for line in top)
        self._width = max(len(self.names), usual(map(len, sample[self._skip :])))
        # A block has about BLOCK_CELLS cells, or more in a wide file, as each column has overhead.
        bytes_a_cell = min(16, sum(map(len, lines)) / sum(map(len, sample)))
        self._block_size = math.ceil(BLOCK_CELLS * bytes_a_cell * (1 + self._width // 2000))

    def labelled(self, columns: Sequence[int]) -> Collection[int]:
        found = {0}
        if any(columns):
            with self._open(decoded=self._decoded) as (stream, _):
                top = stream.read(_GLANCE_BYTES)
            text = top if isinstance(top, str) else top.decode(errors="replace")
            lines = pl.Series(re.split("\r\n?|\n", text) if self._decoded else text.split("\n"))
            lines = lines[self._skip :]
            worded = lines.filter(has_word(lines))
            few = worded.gather_every(1 + len(worded) * self._width // _GLANCE_CELLS)
            rows = [next(_split([line], self.delimiter, strict=False)) for line in few]
            places = np.array([i for row in rows for i in range(len(row))], int)
            cells = pl.Series([cell for row in rows for cell in row], dtype=pl.String)
            found.update(places[is_label(cells).to_numpy()].tolist())
        return [i for i in columns if i in found]

    def read(self, columns: Sequence[int], plain: Callable[[int], bool]) -> Chunks:
        size, row = self._path.stat().st_size, self._skip + 1
        with self._open(decoded=self._decoded) as (stream, raw):

            def lines(least: int) -> bytes:
                block = stream.read(least) + stream.readline()
                return block.encode() if isinstance(block, str) else bytes(block)

            stream.read(len(self._prefix if self._decoded else self._prefix.encode()))
            while block := lines(self._block_size):
                numeric = set(filter(plain, columns))
                cells = self._regular(block, numeric)
                if cells is None and numeric:
                    cells = self._regular(block, ())
                if cells is None:
                    cells = self._row_by_row(block, lines, row)
                chunk = self._header.body(cells, row, self.label)
                yield replace(chunk, frame=chunk.frame[:, list(columns)]), raw.tell() / size
                row += cells.height

    def _regular(self, block: bytes, numeric: Collection[int]) -> pl.DataFrame | None:
        """Split a block at full speed, if it is strictly CSV with the same cells in each row."""
        delimiter, has_quotes = self.delimiter, b'"' in block
        if delimiter == " " or (has_quotes and _loosely_quoted(block, delimiter)):
            return None
        if b"\r" in block and block.count(b"\r") != block.count(b"\r\n"):
            if has_quotes:
                return None
            block = block.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
        schema = {str(i): pl.Float64 if i in numeric else pl.String for i in range(self._width)}
        try:
            cells = pl.read_csv(block, has_header=False, separator=delimiter, schema=schema)
        except (pl.exceptions.PolarsError, OSError):  # OSError: text such as x^ looks compressed
            return None
        if cells.to_series(-1).has_nulls():  # Polars pads a short row without saying so
            separators = block.count(delimiter.encode())
            if has_quotes:
                texts = (column for column in cells if column.dtype == pl.String)
                counts = (text.str.count_matches(delimiter, literal=True) for text in texts)
                separators -= sum(int(count.sum()) for count in counts)
            if separators != cells.height * (self._width - 1):
                return None
        return cells

    def _row_by_row(self, block: bytes, more: Callable[[int], bytes], first: int) -> pl.DataFrame:
        """Split an irregular block, reading on if it ends inside quotes, or name the bad row."""
        count, waiting = len(self.names), deque(block.splitlines(keepends=True))
        rows: list[list[str | None]] = []

        def lines() -> Iterator[str]:
            while waiting:
                yield waiting.popleft().decode()
                if not waiting:
                    waiting.extend(more(0).splitlines(keepends=True))

        try:
            for cells in _split(lines(), self.delimiter, strict=True):
                if extent(cells) and not (extent(cells) <= count <= len(cells)):
                    raise InputError(
                        f"Row {first + len(rows)} of {self.label} has "
                        f"{counted(len(cells), 'cell')} where the header has {count}: "
                        f"{quoted(self.delimiter.join(cells))}. Mend or delete it, put quotes "
                        f"around cells that contain the delimiter, or give --delimiter.{ELSEWHERE}"
                    )
                empty = "" if count == 1 and cells else None
                kept = [cell or empty for cell in cells[:count]]
                rows.append(kept + [None] * (count - len(kept)))
                if not waiting:
                    break
        except csv.Error:
            raise InputError(
                f"Row {first + len(rows)} of {self.label} has a quotation mark that is not "
                "closed at the end of its cell. Close or remove it."
            ) from None
        columns = zip(*rows, strict=True)
        return pl.DataFrame([pl.Series(str(i), c, pl.String) for i, c in enumerate(columns)])

    @contextmanager
    def _open(self, *, decoded: bool) -> Iterator[tuple[IO[Any], IO[bytes]]]:
        try:
            with self._path.open("rb") as raw:
                stream: Any = gzip.GzipFile(fileobj=raw) if self._gzipped else raw
                if decoded:
                    stream = io.TextIOWrapper(stream, self._encoding or "utf-8", newline="")
                yield stream, raw
        except UnicodeError:
            raise self._not_text() from None
        except (OSError, EOFError, zlib.error) as error:
            raise InputError(f"Cannot read {self.label}: {reason(error)}.") from error

    def _not_text(self) -> InputError:
        with self._open(decoded=False) as (stream, _):
            start = stream.read(4096)
        utf16 = start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
        if not utf16 and re.search(rb"[\x02-\x08\x0e-\x19]", start):
            return unreadable(self.label, "a binary file")
        return InputError(
            f"{self.label} is not {self._encoding or 'UTF-8'} text. Name its encoding with "
            "--encoding (Excel saves cp1252, or utf-16 for 'Unicode text'), or save it as UTF-8."
        )


def unreadable(label: str, what: str) -> InputError:
    return InputError(
        f"{label} is {what}, in a format that ridgewalk does not read. Save the table as CSV "
        "(plain or gzipped), Parquet or .xlsx."
    )


def _loosely_quoted(block: bytes, delimiter: str) -> bool:
    """Whether a quote is left open, or follows padding, where strict CSV takes it as text."""
    padded = f'[{re.escape(delimiter)}\n] +"'.encode()
    return bool(block.count(b'"') % 2 or (b' "' in block and re.search(padded, b"\n" + block)))


def _split(lines: Iterable[str], delimiter: str, *, strict: bool) -> Iterator[list[str]]:
    """Rows of cells. Unlike in the csv module, spaces may stand on both sides of a quoted cell."""
    spaced, lines = delimiter == " ", iter(lines)
    gap, pad = (" \t", "[ \t]*") if spaced else (re.escape(delimiter), " *")
    value = rf'{pad}"((?:[^"]|"")*+)"|(?!{pad}"){pad * spaced}([^{gap}\r\n]*)'
    cell = re.compile(rf"(?:{value}){pad}?(?:{pad}[\r\n]*\Z|([{gap}]))")
    for line in lines:
        cells, start = list[str](), 0
        if '"' not in line:
            text = line.rstrip("\r\n")
            yield re.findall(r"[^ \t]+", text) if spaced or not text else text.split(delimiter)
            continue
        while True:
            if not (found := cell.match(line, start)):
                if not _CLOSING.match(line, line.find('"', start) + 1):
                    line += "".join(_through_closing_quote(lines))
                found = cell.match(line, start)
            if not found and strict:
                raise csv.Error("a quote is not closed")
            if found:
                cells.append(found[2] if found[1] is None else found[1].replace('""', '"'))
            if not (found and found[3]):
                break
            start = found.end()
        yield cells if found else [*cells, line[start:]]


def _through_closing_quote(lines: Iterator[str]) -> Iterator[str]:
    for line in islice(lines, _MAX_CELL_LINES):
        yield line
        if _CLOSING.match(line):
            return


def _detect(lines: list[str]) -> str:
    """The delimiter that gives the most rows the same number of cells."""

    def agreement(delimiter: str) -> int:
        rows = [row for row in _split(lines, delimiter, strict=False) if "".join(row).strip()]
        width = usual(map(len, rows))
        lone_column = width == 2 and len(rows[0]) == 1 and has_number(rows[1])  # x, then 1,5
        if width < 2 or lone_column or (delimiter == " " and not any(map(has_number, rows))):
            return 0
        return sum(len(row) == width for row in rows)

    scores = {delimiter: agreement(delimiter) for delimiter in _DELIMITERS}
    best = max(scores, key=scores.__getitem__)
    # Numbers that spaces alone keep apart show that the tabs are white space too.
    aligned = best == "\t" and re.search(r"(?m)(^|\t) *-?(\d+  |\d*\.\d* ) *-?\d", "".join(lines))
    return " " if (aligned or not scores[best]) and agreement(" ") >= (scores[best] or 1) else best


def _like_r(lines: list[str], delimiter: str) -> bool:
    """R quotes its row labels but not its numbers, or else counts from 1 before white space."""
    rows = [line for line in lines[1:] if line.strip()] or [""]
    first, last = rows[0], rows[-1]
    quoted_label = last.startswith('"') and bool(re.search(r"\d", re.sub('"[^"]*"', "", last)))
    return quoted_label or (delimiter.isspace() and first.startswith(f"1{delimiter}"))
