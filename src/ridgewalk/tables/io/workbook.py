"""One sheet of an Excel workbook."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import polars as pl

from ridgewalk.errors import InputError, require
from ridgewalk.tables.chunk import Chunks, Source
from ridgewalk.tables.io.header import find_header
from ridgewalk.tables.io.series import from_objects
from ridgewalk.tables.options import Format
from ridgewalk.wording import counted, listed, quoted, reason


class Worksheet(Source):
    """A sheet, held in memory. Cells are read as in CSV, unless their column is all numbers."""

    typed = False

    def __init__(self, path: Path, label: str, format: Format) -> None:
        calamine = require("python_calamine", extra="excel", purpose="Reading a workbook")
        try:
            with path.open("rb") as file, calamine.load_workbook(file) as book:
                sheets, visible = book.sheet_names, calamine.SheetVisibleEnum.Visible
                shown = [each.name for each in book.sheets_metadata if each.visible == visible]
                name = _choose(sheets, format.sheet, label) or (shown or sheets)[0]
                sheet = book.get_sheet_by_name(name, load_merged_cells=True)
        except calamine.CalamineError as error:
            raise InputError(
                f"Cannot read {label} as a workbook: {reason(error)}. If it is a zip archive, "
                "unpack it first; if it is another kind of spreadsheet, save it as .xlsx."
            ) from error
        # Messages show the way to the other sheets.
        self.label = label = f"{label} (--sheet {quoted(name)})" if len(sheets) > 1 else label
        margin = sheet.start[1] if sheet.start else 0
        rows = [list(map(_value, row)) for row in sheet.to_python(skip_empty_area=False)]
        top = rows[: format.sample_size]
        sample = [["" if cell is None else str(cell) for cell in row[margin:]] for row in top]
        header = find_header(sample, label, format)
        self.names, self.notes = header.names, list(header.notes)
        if format.sheet is None and len(sheets) > 1:
            self.notes.insert(0, f"Read {label}, the first visible sheet of several.")
        # A value that is merged downwards belongs to each of its rows.
        tall = [(a, b) for a, b in sheet.merged_cell_ranges if header.skip <= a[0] < b[0]]
        for (first, column), (last, _) in tall:
            for row in rows[first + 1 : last + 1]:
                row[column : column + 1] = rows[first][column : column + 1]
        if tall:
            self.notes.append(f"Gave each row of {counted(len(tall), 'merged cell')} its value.")
        columns = [column[header.skip :] for column in zip(*rows, strict=False)][margin:]
        cells = pl.DataFrame({str(i): from_objects(column) for i, column in enumerate(columns)})
        self._chunk = header.body(cells, header.skip + 1, label)

    def labelled(self, columns: Sequence[int]) -> Collection[int]:
        return [i for i in columns if self._chunk.frame.to_series(i).dtype == pl.String]

    def read(self, columns: Sequence[int], plain: Callable[[int], bool]) -> Chunks:
        yield replace(self._chunk, frame=self._chunk.frame[:, list(columns)]), 1.0


def _choose(sheets: Sequence[str], wanted: str | int | None, label: str) -> str | None:
    keys = {str(number): sheet for number, sheet in enumerate(sheets, start=1)}
    keys |= {sheet.strip().casefold(): sheet for sheet in sheets}
    key = str(wanted).strip().casefold()
    if wanted is not None and key not in keys:
        raise InputError(
            f"{label} has no sheet {quoted(str(wanted))}. "
            f"Give --sheet one of {listed(map(quoted, sheets))}."
        )
    return None if wanted is None else keys[key]


def _value(cell: Any) -> Any:
    """A cell as it is shown: None if it is empty, and a whole number without a point."""
    if isinstance(cell, float) and cell.is_integer() and abs(cell) < 2**53:
        return int(cell)
    return None if cell == "" else cell
