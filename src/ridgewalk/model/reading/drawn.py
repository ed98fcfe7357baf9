"""Rows from all over a stream, kept during its first read so that a sample needs no other."""

from collections.abc import Iterator

import numpy as np

from ridgewalk.data.rows import each_at
from ridgewalk.data.sampling import spread_out, stride_of
from ridgewalk.numerics.arrays import Indices
from ridgewalk.tables.batch import Batch

FEWEST = 2000  # rows that a finding is judged on
MOST, CELLS = 20_000, 500_000


def sample_size(width: int) -> int:
    """How many rows of so many terms are worth holding."""
    return int(np.clip(CELLS // (width or 1), FEWEST, MOST))


class Drawn:
    """Those that are `spread_out` over the batches so far, and so any smaller such sample.
    The `first` rows are kept too."""

    def __init__(self) -> None:
        self.parts: list[tuple[Indices, Batch]] = []
        self.first: list[Batch] = []
        self.count, self.stride = 0, 1

    def add(self, batch: Batch) -> None:
        start, width, self.count = self.count, batch.X.shape[1], self.count + len(batch.y)
        if start < FEWEST:
            self.first.append(_taken(batch, np.arange(min(len(batch.y), sample_size(width)))))
        stride = stride_of(self.count, sample_size(width))
        if stride > self.stride:
            self.parts, self.stride = [*self._at(spread_out(start, stride))], stride
        positions = spread_out(self.count, self.stride, start)
        self.parts.append((positions, _taken(batch, positions - start)))

    def at(self, positions: Indices) -> list[Batch]:
        """Empty unless all of them were kept."""
        found = [batch for _, batch in self._at(positions)]
        return found if sum(len(batch.y) for batch in found) == len(positions) else []

    def _at(self, positions: Indices) -> Iterator[tuple[Indices, Batch]]:
        for own, batch in self.parts:
            wanted = positions.searchsorted(own, "right") > positions.searchsorted(own)
            if len(index := np.flatnonzero(wanted)):
                yield own[index], _taken(batch, index)


def _taken(batch: Batch, index: Indices) -> Batch:
    return Batch(*each_at(index, *vars(batch).values()))
