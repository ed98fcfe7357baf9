"""Consecutive rows of a table, which remember where they came from."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Protocol

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ridgewalk.wording import quoted

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]
Mask = NDArray[np.bool_]


class Cell(NamedTuple):
    """A cell to show in a message. Of several, the smallest is the first in the table."""

    row: int
    place: str
    text: str

    def __str__(self) -> str:
        return f"{quoted(self.text)} in {self.place}"


@dataclass(frozen=True)
class Chunk:
    """Rows as they were saved, and their numbers within their file.

    Where a table has several files, `file` names this one and `offset` counts the rows before it.
    """

    frame: pl.DataFrame
    row: Integers
    file: str = ""
    offset: int = 0

    def __len__(self) -> int:
        return len(self.row)

    def only(self, keep: Mask) -> "Chunk":
        if keep.all():
            return self
        return replace(self, frame=self.frame[np.flatnonzero(keep)], row=self.row[keep])

    def place(self, index: int) -> str:
        return f"row {self.row[index]}" + (f" of {self.file}" if self.file else "")

    def cell(self, column: pl.Series, index: int) -> Cell:
        row, value = int(self.row[index]), column[index]
        return Cell(self.offset + row, self.place(index), "" if value is None else str(value))


class Source(Protocol):
    """One file or data frame, which can be read any number of times."""

    label: str
    names: Sequence[str]
    notes: Sequence[str]

    def read(self, plain: Callable[[str], bool]) -> Iterator[tuple[Chunk, float]]:
        """Yield each chunk, and the fraction of the source that is done with it.

        A column that is `plain` at the time may come as floats, and not as the text of them.
        """
