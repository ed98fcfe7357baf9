"""What a user can say about how a table was saved."""

import io
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from ridgewalk.errors import InputError
from ridgewalk.names import fold
from ridgewalk.options import check_count, option
from ridgewalk.wording import quoted

_DELIMITER_NAMES = {"tab": "\t", "\\t": "\t", "space": " "}


@dataclass(frozen=True, kw_only=True)
class Format:
    """How a table was saved. What is left as None is worked out from the table, or asked for."""

    delimiter: str | None = option(
        None, "CHAR", "Between cells: a character, tab or space. Usually detected."
    )
    decimal: str | None = option(None, "MARK", "The decimal mark: . or ,")
    encoding: str | None = option(None, "NAME", "If it is not UTF-8, such as cp1252.")
    header: bool = option(True, None, "The first row is data; columns are column_1, column_2…")
    header_row: int | None = option(None, "N", "The row of column names, counted from 1.")
    skip_rows: int = option(0, "N", "Rows to skip under the header, such as one of units.")
    sheet: str | int | None = option(None, "NAME", "Of a workbook, by name or number from 1.")
    na: Sequence[str] = option((), "A,B", "Further marks for a missing value; bmi=0 in one column.")
    not_na: Sequence[str] = option((), "A,B", "Real values that look missing, such as NA or 999.")
    dates: str | None = option(None, "dmy|mdy", "Whether the day or the month comes first.")

    def __post_init__(self) -> None:
        for name in ("na", "not_na"):
            given = getattr(self, name)
            marks = given if isinstance(given, Iterable) and not isinstance(given, str) else [given]
            object.__setattr__(self, name, tuple(str(mark).strip() for mark in marks))
        object.__setattr__(self, "skip_rows", check_count(self.skip_rows, "--skip-rows", least=0))
        if self.header_row is not None:
            object.__setattr__(self, "header_row", check_count(self.header_row, "--header-row"))
            if not self.header:
                raise InputError("--no-header leaves no row for --header-row. Give --skip-rows.")
        if self.delimiter is not None:
            delimiter = _DELIMITER_NAMES.get(self.delimiter, self.delimiter)
            if len(delimiter) != 1 or not delimiter.isascii() or delimiter in '"\r\n':
                raise InputError(
                    f"--delimiter takes one ASCII character, tab or space, not {quoted(delimiter)}."
                )
            object.__setattr__(self, "delimiter", delimiter)
        if self.decimal not in (None, ".", ","):
            raise InputError(f"--decimal takes '.' or ',', not {quoted(str(self.decimal))}.")
        if self.dates not in (None, "dmy", "mdy"):
            raise InputError(f"--dates takes dmy or mdy, not {quoted(str(self.dates))}.")
        try:
            io.TextIOWrapper(io.BytesIO(), self.encoding or "utf-8")
        except LookupError:
            raise InputError(
                f"--encoding {quoted(str(self.encoding))} is not a known text encoding. "
                "Usual ones are utf-8, cp1252 and utf-16."
            ) from None

    def of_column(self, name: str) -> "Format":
        """With the marks that are this column's alone: `bmi=0`, or `answer=98|99`."""

        def own(marks: Sequence[str]) -> list[str]:
            scoped = (mark.rpartition("=") for mark in marks if "=" in mark)
            mine = (values for column, _, values in scoped if fold(column) == fold(name))
            return [value for values in mine for value in values.split("|")]

        na, real = own(self.na), own(self.not_na)
        return (
            replace(self, na=(*self.na, *na), not_na=(*self.not_na, *real)) if na + real else self
        )

    @property
    def sample_size(self) -> int:
        """The rows at the top among which the header is sought."""
        return (self.header_row or 0) + self.skip_rows + 200

    @property
    def rows_above(self) -> int:
        """The rows at the top that the user has said are neither header nor data."""
        return (self.header_row or 1) - 1 if self.header else self.skip_rows


DETECTED = Format()
