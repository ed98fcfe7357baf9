"""Delimited text, plain or gzipped, read in blocks of whole rows."""

import csv
import gzip
import math
import re
import zlib
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import islice
from pathlib import Path
from typing import BinaryIO

import polars as pl

from ridgewalk.errors import InputError
from ridgewalk.tables.chunk import Chunk
from ridgewalk.tables.io.header import SAMPLE_ROWS, extent, find_header, has_number, usual
from ridgewalk.tables.io.lines import Lines
from ridgewalk.tables.options import Format
from ridgewalk.wording import counted, quoted, reason

BLOCK_CELLS = 1 << 20
_DELIMITERS = "\t;|,"  # the comma loses a tie, because it may be a decimal mark


class DelimitedFile:
    """A CSV or TSV file. Cells are kept as text, unless they are known to be plain numbers."""

    def __init__(self, path: Path, label: str, format: Format, *, gzipped: bool) -> None:
        self.label = label
        self._path, self._gzipped, self._encoding = path, gzipped, format.encoding
        with self._open(1 << 16) as (text, _):
            lines = list(islice(text, SAMPLE_ROWS))
        if lines and "\0" in lines[0]:
            raise self._not_text()
        declared = re.fullmatch(r'"?sep=(.)"?\s*', lines[0]) if lines else None
        if declared:
            lines[0] = "\n"
        self.delimiter = format.delimiter or (declared[1] if declared else _detect(lines))
        sample = _sample(lines, self.delimiter)
        self._header = find_header(sample, label, named=format.header)
        self._skip = max(self._header.skip, bool(declared))
        self.names: Sequence[str] = self._header.names
        self.notes: Sequence[str] = self._header.notes
        self._width = max(len(self.names), usual(map(len, sample[self._skip :])))
        # Memory goes by the cell. Each column costs a little per block, so wide files take more.
        bytes_a_cell = min(16, sum(map(len, lines)) / sum(map(len, sample)))
        self._block_bytes = math.ceil(BLOCK_CELLS * bytes_a_cell * (1 + self._width // 2000))

    def read(self, plain: Callable[[str], bool]) -> Iterator[tuple[Chunk, float]]:
        size = self._path.stat().st_size
        with self._open(self._block_bytes) as (text, raw):
            list(islice(_split(text, self.delimiter, strict=False), self._skip))
            row = self._skip + 1
            while block := text.peek():
                numeric = {i for i, name in enumerate(self.names) if plain(name)}
                cells = self._regular(block, numeric) if numeric else None
                if cells is None:
                    cells = self._regular(block, ())
                if cells is None:
                    cells = self._row_by_row(text, text.position + len(block), row)
                else:
                    text.advance(len(block))
                yield self._header.body(cells, row, self.label), raw.tell() / size
                row += cells.height

    def _regular(self, block: bytes, numeric: Collection[int]) -> pl.DataFrame | None:
        """Split a block at full speed, if it is strictly CSV with the same cells in each row."""
        delimiter, has_quotes = self.delimiter, b'"' in block
        if delimiter == " " or (has_quotes and _loosely_quoted(block, delimiter)):
            return None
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

    def _row_by_row(self, text: Lines, stop: int, first_row: int) -> pl.DataFrame:
        """Split an irregular block, reading on if it ends inside quotes, or name the bad row."""
        count = len(self.names)
        rows: list[list[str | None]] = []
        try:
            for cells in _split(text, self.delimiter, strict=True):
                if extent(cells) and not (extent(cells) <= count <= len(cells)):
                    raise InputError(
                        f"Row {first_row + len(rows)} of {self.label} has "
                        f"{counted(len(cells), 'cell')} where {count} are expected: "
                        f"{quoted(self.delimiter.join(cells))}. Mend or delete it, put quotes "
                        "around cells that contain the delimiter, or give --delimiter."
                    )
                kept = [cell or ("" if count == 1 else None) for cell in cells[:count]]
                rows.append(kept + [None] * (count - len(kept)))
                if text.position >= stop:
                    break
        except csv.Error as error:
            raise InputError(
                f"Row {first_row + len(rows)} of {self.label} has a quotation mark that is not "
                f"closed at the end of its cell ({reason(error)}). Close or remove it."
            ) from None
        columns = zip(*rows, strict=True)
        return pl.DataFrame([pl.Series(str(i), c, pl.String) for i, c in enumerate(columns)])

    @contextmanager
    def _open(self, size: int) -> Iterator[tuple[Lines, BinaryIO]]:
        try:
            with self._path.open("rb") as raw:
                stream = gzip.GzipFile(fileobj=raw) if self._gzipped else raw
                yield Lines(stream, self._encoding, size), raw
        except UnicodeError:
            raise self._not_text() from None
        except (OSError, EOFError, zlib.error) as error:
            raise InputError(f"Cannot read {self.label}: {reason(error)}.") from error

    def _not_text(self) -> InputError:
        return InputError(
            f"{self.label} is not {self._encoding or 'UTF-8'} text. Name its encoding with "
            "--encoding (Excel saves cp1252, or utf-16 for 'Unicode text'), or save it as UTF-8."
        )


def _loosely_quoted(block: bytes, delimiter: str) -> bool:
    """Whether a quote is left open, or follows padding, where strict CSV takes it as text."""
    padded = f'[{re.escape(delimiter)}\n] +"'.encode()
    return bool(block.count(b'"') % 2 or (b' "' in block and re.search(padded, b"\n" + block)))


def _split(lines: Iterable[str], delimiter: str, *, strict: bool) -> Iterator[list[str]]:
    if delimiter == " ":
        lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
    else:
        padding = re.compile(f'(?<=[^{re.escape(delimiter)} ]") +(?={re.escape(delimiter)}|$)')
        lines = (padding.sub("", line) if '" ' in line else line for line in lines)
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict)


def _sample(lines: list[str], delimiter: str) -> list[list[str]]:
    rows: list[list[str]] = []
    with suppress(csv.Error):  # the read proper reports it, with its row
        rows.extend(_split(lines, delimiter, strict=False))
    return rows


def _detect(lines: list[str]) -> str:
    """The delimiter that gives the most rows the same number of cells."""

    def agreement(delimiter: str) -> int:
        rows = [row for row in _sample(lines, delimiter) if extent(row)]
        width = usual(map(len, rows))
        lone_column = width == 2 and len(rows[0]) == 1 and has_number(rows[1])  # x, then 1,5
        if width < 2 or lone_column or (delimiter == " " and not any(map(has_number, rows))):
            return 0
        return sum(len(row) == width for row in rows)

    scores = {delimiter: agreement(delimiter) for delimiter in _DELIMITERS}
    best = max(scores, key=scores.__getitem__)
    return " " if not scores[best] and agreement(" ") else best
