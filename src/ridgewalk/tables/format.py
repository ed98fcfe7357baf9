"""What a user can say about how a table was saved."""

import io
from dataclasses import dataclass

from ridgewalk.errors import InputError
from ridgewalk.wording import quoted

_DELIMITER_NAMES = {"tab": "\t", "\\t": "\t", "space": " "}


@dataclass(frozen=True)
class Format:
    """How a table was saved. What is left as None is worked out from the table, or asked for.

    `delimiter` is one character, "tab" or "space"; `decimal` is "." or ","; `sheet` is a name or
    a number from 1; `na` adds marks for a missing value; `dates` is "dmy" or "mdy".
    """

    delimiter: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    header: bool = True
    sheet: str | int | None = None
    na: tuple[str, ...] = ()
    dates: str | None = None

    def __post_init__(self) -> None:
        marks = (self.na,) if isinstance(self.na, str) else self.na
        object.__setattr__(self, "na", tuple(str(mark).strip() for mark in marks))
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


DETECTED = Format()
