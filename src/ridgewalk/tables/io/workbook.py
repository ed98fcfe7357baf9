"""One sheet of an Excel workbook."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from datetime import datetime
from functools import partial
from pathlib import Path

import polars as pl

from ridgewalk.errors import InputError, require
from ridgewalk.tables.chunk import Chunk
from ridgewalk.tables.io.header import SAMPLE_ROWS, find_header
from ridgewalk.tables.options import Format
from ridgewalk.tables.parse.spelling import MICROSECONDS_A_DAY
from ridgewalk.wording import listed, quoted, reason

_DAY_ZERO = datetime(1899, 12, 31)  # the date that a time of day or a duration comes with


class Worksheet:
    """A sheet as text, so that the rules of CSV apply. Unlike CSV, it is held in memory."""

    def __init__(self, path: Path, label: str, format: Format) -> None:
        fastexcel = require("fastexcel", extra="excel", purpose="Reading a workbook")
        try:
            book = fastexcel.read_excel(path.read_bytes())
            sheets = book.sheet_names
            if format.sheet is None:
                shown = (s for s in sheets if book.load_sheet(s, n_rows=0).visible == "visible")
                sheet = next(shown, sheets[0])
            else:
                sheet = _choose(sheets, format.sheet, label)
            load = partial(book.load_sheet, sheet, header_row=None, skip_rows=0)
            views = [load(dtypes=dtype).to_polars() for dtype in ("string", "float", "boolean")]
        except fastexcel.FastExcelError as error:
            raise InputError(
                f"Cannot read {label} as a workbook: {reason(error)}. If it is a zip archive, "
                "unpack it first."
            ) from error
        if len(sheets) > 1:  # messages then show the way to the other sheets
            label = f"{label} (--sheet {quoted(sheet)})"
        cells = pl.DataFrame([_exact_text(*column) for column in zip(*views, strict=True)])
        sample = cells.head(SAMPLE_ROWS).fill_null("").rows()
        header = find_header(sample, label, named=format.header)
        self.label = label
        self.names: Sequence[str] = header.names
        self.notes: Sequence[str] = header.notes
        if format.sheet is None and len(sheets) > 1:
            self.notes = (f"Read {label}, the first visible sheet of several.", *self.notes)
        self._chunk = header.body(cells.slice(header.skip), header.skip + 1, label)
        if times := [days for c in self._chunk.frame if (days := _times(c)) is not None]:
            self._chunk = replace(self._chunk, frame=self._chunk.frame.with_columns(times))
            names = listed(quoted(column.name) for column in times)
            self.notes = (*self.notes, f"Read times as days, so that 06:00 is 0.25: {names}.")

    def read(self, plain: Callable[[str], bool]) -> Iterator[tuple[Chunk, float]]:
        yield self._chunk, 1.0


def _choose(sheets: Sequence[str], wanted: str | int, label: str) -> str:
    keys = {str(number): sheet for number, sheet in enumerate(sheets, start=1)}
    keys |= {sheet.strip().casefold(): sheet for sheet in sheets}
    key = str(wanted).strip().casefold()
    if key not in keys:
        raise InputError(
            f"{label} has no sheet {quoted(str(wanted))}. "
            f"Give --sheet one of {listed(map(quoted, sheets))}."
        )
    return keys[key]


def _times(column: pl.Series) -> pl.Series | None:
    """A column of times of day or durations, respelt in days. None for any other column."""
    text = column.alias("cell")
    if not text.str.starts_with(f"{_DAY_ZERO.date()} ").any():
        return None
    moments = text.str.to_datetime("%Y-%m-%d %H:%M:%S%.f", time_unit="us", strict=False)
    days = (moments - _DAY_ZERO).dt.total_microseconds() / MICROSECONDS_A_DAY
    if (days > 366).any():  # dates, of which one is a zero
        return None
    return days.cast(pl.String).zip_with(days.is_not_null(), text).alias(column.name)


def _exact_text(text: pl.Series, number: pl.Series, truth: pl.Series) -> pl.Series:
    """Respell numeric cells, which fastexcel's text rounds to nine decimals.

    Only numeric and boolean cells have a truth value, which tells 7 from the text "007".
    """
    numeric = truth.is_not_null() & ~text.is_in(["true", "false"]).fill_null(True)
    return number.cast(pl.String).str.strip_suffix(".0").zip_with(numeric, text)
