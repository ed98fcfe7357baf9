"""Consecutive rows of a table, which remember where they came from."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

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
    skipped_by: str = ""  # the flags that skip its row, if that may belong to the header

    def __str__(self) -> str:
        return f"{quoted(self.text)} in {self.place}"


@dataclass(frozen=True)
class Chunk:
    """Rows as they were saved, and their numbers within their file.

    `heading` has the rows from the header down to the first that holds a number. Where a table
    has several files, `file` names this one and `offset` counts the rows before it.
    """

    frame: pl.DataFrame
    row: Integers
    heading: range = range(0)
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
        row, value, heading = int(self.row[index]), column[index], self.heading
        flags = f"--header-row {heading.start} --skip-rows {len(heading) - 1}" * (row in heading)
        return Cell(self.offset + row, self.place(index), str(value) * (value is not None), flags)


Chunks = Iterator[tuple[Chunk, float]]  # each with the fraction of its source that is then done


class Source(ABC):
    """One file or data frame, which can be read any number of times. Its `names` may repeat."""

    label: str
    names: Sequence[str]
    notes: Sequence[str] = ()
    delimiter: str | None = None
    height = 0  # the number of rows, if a read is not needed to know it
    typed = True  # as opposed to rows of cells below a header

    @abstractmethod
    def read(self, columns: Sequence[int], plain: Callable[[int], bool]) -> Chunks:
        """Those columns. One that is `plain` at the time may come as floats, and not as text."""

    @abstractmethod
    def labelled(self, columns: Sequence[int]) -> Collection[int]:
        """Those that may label a row as totals: the first if it may hold text, and any other that
        has a label near its top."""

    def checksum(self, columns: Sequence[int]) -> int:
        """Of the values, if they are in memory that others can write to."""
        return 0
