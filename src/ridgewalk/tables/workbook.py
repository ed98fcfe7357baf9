"""One sheet of an Excel workbook."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import polars as pl

from ridgewalk.errors import InputError, require
from ridgewalk.tables.chunk import Chunk
from ridgewalk.tables.format import Format
from ridgewalk.tables.header import SAMPLE_ROWS, find_header
from ridgewalk.wording import listed, quoted, reason


class Worksheet:
    """A sheet as text, so that the rules of CSV apply. Unlike CSV, it is held in memory."""

    def __init__(self, path: Path, label: str, format: Format) -> None:
        fastexcel = require("fastexcel", extra="excel", purpose="Reading a workbook")
        try:
            book = fastexcel.read_excel(path.read_bytes())
            sheet = _choose(book.sheet_names, format.sheet, label)
            views = [
                book.load_sheet(sheet, header_row=None, skip_rows=0, dtypes=dtype).to_polars()
                for dtype in ("string", "float", "boolean")
            ]
        except fastexcel.FastExcelError as error:
            raise InputError(
                f"Cannot read {label} as a workbook: {reason(error)}. If it is a zip archive, "
                "unpack it first."
            ) from error
        if len(book.sheet_names) > 1:  # messages then show the way to the other sheets
            label = f"{label} (--sheet {quoted(sheet)})"
        cells = pl.DataFrame([_exact_text(*column) for column in zip(*views, strict=True)])
        sample = cells.head(SAMPLE_ROWS).fill_null("").rows()
        header = find_header(sample, label, named=format.header)
        self.label = label
        self.names: Sequence[str] = header.names
        self.notes: Sequence[str] = header.notes
        if format.sheet is None and len(book.sheet_names) > 1:
            self.notes = (f"Read {label}, the first of several sheets.", *self.notes)
        self._chunk = header.body(cells.slice(header.skip), header.skip + 1, label)

    def read(self) -> Iterator[tuple[Chunk, float]]:
        yield self._chunk, 1.0


def _choose(sheets: Sequence[str], wanted: str | int | None, label: str) -> str:
    keys = {str(number): sheet for number, sheet in enumerate(sheets, start=1)}
    keys |= {sheet.strip().casefold(): sheet for sheet in sheets}
    key = "1" if wanted is None else str(wanted).strip().casefold()
    if key not in keys:
        raise InputError(
            f"{label} has no sheet {quoted(str(wanted))}. "
            f"Give --sheet one of {listed(map(quoted, sheets))}."
        )
    return sheets[0] if wanted is None else keys[key]


def _exact_text(text: pl.Series, number: pl.Series, truth: pl.Series) -> pl.Series:
    """Respell numeric cells, which fastexcel's text rounds to nine decimals.

    Only numeric and boolean cells have a truth value, which tells 7 from the text "007".
    """
    numeric = truth.is_not_null() & ~text.is_in(["true", "false"]).fill_null(True)
    return number.cast(pl.String).str.strip_suffix(".0").zip_with(numeric, text)
