"""Which row of a sheet of text is the header, and what the columns are called."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from ridgewalk.errors import InputError
from ridgewalk.tables.chunk import Chunk, Mask
from ridgewalk.tables.options import Format
from ridgewalk.wording import counted, listed, quoted

ELSEWHERE = " If the names are in another row, give its number with --header-row."
_NUMBER = re.compile(r"[+-]?[.,]?\d[\d.,]*([eE][+-]?\d+)?")

Row = Sequence[str]


@dataclass(frozen=True)
class Header:
    """The names of the columns, and how many rows come before the data."""

    names: tuple[str, ...]
    skip: int
    notes: tuple[str, ...] = ()
    heading: range = range(0)  # see `Chunk`

    def body(self, cells: pl.DataFrame, first_row: int, label: str) -> Chunk:
        """Number some rows, and remove the blank ones and any trailing separators."""
        row = np.arange(first_row, first_row + cells.height, dtype=np.int64)
        columns = cells.get_columns()
        for extra in columns[len(self.names) :]:
            if (filled := ~_blank(extra)).any():
                index = int(filled.argmax())
                raise InputError(
                    f"Row {row[index]} of {label} has {quoted(str(extra[index]))} beyond its "
                    f"{counted(len(self.names), 'named column')}. Give every column a name in "
                    "the header, put quotes around cells that contain the delimiter, or give "
                    f"--delimiter.{ELSEWHERE}"
                )
        # With one column, "" is how a missing value is told from a blank line.
        blank = _blank(columns[0]) if len(self.names) > 1 else columns[0].is_null().to_numpy()
        for column in columns[1:]:
            if blank.any():
                blank = blank & _blank(column)
        return Chunk(cells, row, self.heading).only(~blank)


def find_header(
    sample: Sequence[Row], label: str, format: Format, *, like_r: bool = False
) -> Header:
    """Find the header among the first rows, below any title.

    Rows that are `like_r`'s write.table may begin with a label that has no name.
    """
    top = format.rows_above
    rows = {i: [c.strip() for c in row] for i, row in enumerate(sample) if i >= top and extent(row)}
    if top not in rows and (format.header_row or (top and not rows)):
        raise InputError(f"Row {top + 1} of {label} is empty. Count the rows from 1, blanks too.")
    if not rows:
        raise InputError(f"{label} is empty. Check that the export finished.")
    width = usual(map(extent, rows.values()))
    if not format.header:
        count = max(usual(map(len, rows.values())), *map(extent, rows.values()))
        return Header(tuple(f"column_{i + 1}" for i in range(count)), top)

    position = top if format.header_row else _position(rows, width)
    skip = position + 1 + format.skip_rows
    names, below = rows[position], {i: row for i, row in rows.items() if i >= skip}
    names = names[1:] if names[0] == "#" and len(names) > width else names  # numpy.savetxt
    filled = max(map(extent, [names, *below.values()]))  # a blank name may have cells below it
    names = [names[0].removeprefix("# "), *names[1:filled]]

    notes = []
    if above := sum(i < position for i in rows):
        notes.append(f"Skipped {counted(above, 'row')} above the header of {label}.")
    if like_r and _has_row_labels(names, list(below.values())):
        names = ["", *names]
        notes.append(f"The header of {label} is one name short: its first column is row labels.")
    elif below and not format.header_row and _is_data(names, below[min(below)]):
        raise InputError(
            f"Row {position + 1} of {label} looks like data, not column names: "
            f"{listed(map(quoted, names), 4)}. Give --no-header if the file has no header, or "
            "else the number of its row with --header-row."
            + (" The rows above it have too few cells to be one." if above else "")
        )
    if all(has_number([name]) for name in names[1:]) and len(names) > 1:
        notes.append(f"Took the numbers in row {position + 1} of {label} for column names.")
    data = next((i for i, row in below.items() if has_number(row)), skip + 1)
    return Header(tuple(names), skip, tuple(notes), range(position + 1, data + 1))


def if_misread(names: Row) -> str:
    """Advice for when a column is not among these."""
    if has_number(names):
        return f" Give --no-header if the first row is data.{ELSEWHERE}"
    return " Give --delimiter if it should have more." * (len(names) == 1) + ELSEWHERE


def extent(row: Row) -> int:
    """The number of cells up to the last that holds something."""
    return next((i for i in range(len(row), 0, -1) if row[i - 1].strip()), 0)


def usual(widths: Iterable[int]) -> int:
    """The commonest width, and of those the largest."""
    counts = Counter(widths)
    return max(counts, key=lambda width: (counts[width], width), default=0)


def has_number(row: Row) -> bool:
    return any(_NUMBER.fullmatch(cell.strip()) for cell in row)


def _position(rows: Mapping[int, Row], width: int) -> int:
    """Of the well-filled rows above the first numbers, the one with the most distinct names."""
    filled = {i: sum(map(bool, row)) for i, row in rows.items()}
    half = min(width, max(filled.values())) / 2
    first, *others = (i for i in rows if filled[i] > half)
    data = next((i for i in others if extent(rows[i]) >= width and has_number(rows[i])), 0)
    widest = max(len(row) for i, row in rows.items() if i >= data)  # any wider row is prose
    return max(
        [first, *(i for i in others if i < data and not has_number(rows[i]))],
        key=lambda i: (extent(rows[i]) <= widest, len({rows[i][0], *filter(None, rows[i])})),
    )


def _has_row_labels(names: Row, below: Sequence[Row]) -> bool:
    """Whether every row is one cell longer than the header, and has a first cell of its own."""
    labels = {row[0] for row in below if row[0].isdigit() or not has_number(row[:1])}
    longer = all(len(row) == len(names) + 1 and row[-1] for row in below)
    return len(labels) == len(below) > 1 and longer


def _is_data(names: Row, first: Row) -> bool:
    """Numbers wherever the next row has them, and not a series such as years or wavelengths."""
    above = [name for name, cell in zip(names, first, strict=False) if name and has_number([cell])]
    if not above or not all(has_number([name]) for name in above):
        return False
    steps = pl.Series(above).cast(pl.Float64, strict=False).diff().to_numpy()[1:]
    return not (len(steps) and ((steps > 0).all() or (steps < 0).all()))


def _blank(column: pl.Series) -> Mask:
    if column.dtype != pl.String:
        return column.is_null().to_numpy()
    return (column.fill_null("").str.strip_chars() == "").to_numpy()
