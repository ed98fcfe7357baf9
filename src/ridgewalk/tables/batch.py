"""Blocks of numbers, and their assembly in bounded memory."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from ridgewalk.numerics.threads import threaded_map
from ridgewalk.tables.chunk import Floats, Integers, Mask

BATCH_BYTES = 32 << 20
_SLAB = 16_384  # rows, which stay in the cache while one column after another is written


@dataclass(frozen=True)
class Batch:
    """Rows that a fit uses: `X` is (m, terms), and the rest are (m,).

    `row` numbers them as messages do, and `group` has a column of hashes for each grouping.
    """

    X: Floats
    y: Floats
    weights: Floats | None
    row: Integers
    group: NDArray[np.uint64] | None
    time: Floats | None


class TermMatrix:
    """A chunk's matrix of terms, held one array per column until slices of it are wanted."""

    def __init__(self, height: int, width: int, order: Literal["C", "F"] = "F") -> None:
        self._height, self._width, self._order = height, width, order
        self._values: list[tuple[int, Floats | Integers | Mask]] = []
        self._indicators: list[Integers] = []
        self._patches: list[tuple[Mask, slice, Floats]] = []

    def put(self, term: int, values: Floats | Integers | Mask) -> None:
        self._values.append((term, values))

    def indicate(self, terms: Integers) -> None:
        """Set to one the term that each row names. A negative number names none."""
        self._indicators.append(terms)

    def patch(self, rows: Mask, first_term: int, values: Floats) -> None:
        """Give the rows the same values in consecutive terms."""
        self._patches.append((rows, slice(first_term, first_term + len(values)), values))

    def slices(self, *, whole: bool = False) -> Iterator[tuple[slice, Floats]]:
        step = max(1, self._height if whole else BATCH_BYTES // (8 * max(1, self._width)))
        for start in range(0, self._height, step):
            part = slice(start, min(start + step, self._height))
            X = np.zeros((part.stop - start, self._width), order=self._order)
            list(threaded_map(partial(self._fill, X, start), range(0, len(X), _SLAB)))
            yield part, X

    def _fill(self, X: Floats, start: int, first: int) -> None:
        X = X[first : first + _SLAB]
        part = slice(start + first, start + first + len(X))
        for term, values in self._values:
            X[:, term] = values[part]
        for terms in self._indicators:
            hit = np.flatnonzero(terms[part] >= 0)
            X[hit, terms[part][hit]] = 1.0
        for rows, span, shares in self._patches:
            X[rows[part], span] = shares
