"""What is known about one column, in a size that does not grow with its rows."""

import re
from collections import Counter
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ridgewalk.tables.chunk import Cell, Floats
from ridgewalk.tables.parse.cells import MISSING, Cells, Measure
from ridgewalk.tables.parse.conventions import Clues
from ridgewalk.tables.parse.spelling import read_numbers

MAX_LEVELS = 2000
MEASURES: tuple[Measure, ...] = ("number", "date", "boolean")
_SKETCH = 4096  # hashes kept: distinct values are counted exactly up to here, then to 2%
_ID = re.compile(r"(^|[\W_])(?i:id)$|[a-z]I[Dd]$")

Kind = Measure | Literal["empty", "category", "identifier"]


@dataclass(frozen=True)
class ValueStatistics:
    """The count, total weight, weighted mean and range of some values."""

    count: int = 0
    weight: float = 0.0
    mean: float = 0.0
    low: float = np.inf
    high: float = -np.inf

    @classmethod
    def of(cls, values: Floats, weights: Floats | None) -> "ValueStatistics":
        if not len(values):
            return cls()
        low, high = float(values.min()), float(values.max())
        if np.isnan(low):  # which spares a full column the search for gaps
            kept = ~np.isnan(values)
            return cls.of(values[kept], None if weights is None else weights[kept])
        weight = float(len(values) if weights is None else weights.sum())
        with np.errstate(invalid="ignore"):  # infinities are reported with their row, later
            mean = float((values * ((1.0 if weights is None else weights) / weight)).sum())
        return cls(len(values), weight, min(max(mean, low), high), low, high)

    def merge(self, other: "ValueStatistics") -> "ValueStatistics":
        if not (self.count and other.count):
            return self if self.count else other
        weight = self.weight + other.weight
        mean = self.mean + (other.mean - self.mean) * (other.weight / weight)
        low, high = min(self.low, other.low), max(self.high, other.high)
        count = self.count + other.count
        return ValueStatistics(count, weight, min(max(mean, low), high), low, high)


@dataclass(frozen=True)
class ColumnProfile:
    """Counts for a column, which merge in any order.

    `levels` has the weight of each level, or is None past MAX_LEVELS. Counting levels is slow, so
    a chunk of nothing but numbers or dates skips it unless asked, and is then `uncounted`.
    Its `hashes` are then kept only if the column is named like an identifier.
    `firsts` has the first cell that is "missing", and the first that is not of each measure.
    """

    present: int = 0
    missing: int = 0
    measures: dict[Measure, ValueStatistics] = field(default_factory=dict)
    firsts: Clues = field(default_factory=Clues)
    clues: Clues = field(default_factory=Clues)
    levels: Counter[str] | None = field(default_factory=Counter)
    hashes: NDArray[np.uint64] = field(default_factory=lambda: np.empty(0, np.uint64))
    uncounted: bool = False

    @classmethod
    def of(cls, cells: Cells, weights: Floats | None, *, count_levels: bool) -> "ColumnProfile":
        missing = int(np.count_nonzero(cells.blank))
        present = len(cells.blank) - missing
        measures = {m: ValueStatistics.of(values, weights) for m, values in cells.values.items()}
        firsts = Clues()
        firsts.add("missing", cells.first(cells.blank))
        for measure in MEASURES:
            firsts.add(measure, cells.stray(measure))
        if present and not count_levels and any(s.count == present for s in measures.values()):
            column = cls(present, missing, measures, firsts, cells.clues, uncounted=True)
            if named_like_id(cells.name) and "number" in cells.values:
                numbers = pl.Series(cells.values["number"]).drop_nans()
                return replace(column, hashes=_sketch(numbers))
            return column

        names, codes = cells.levels
        hashes = _sketch(names.filter(names != MISSING))
        levels = None
        if len(hashes) <= MAX_LEVELS:
            levels = Counter[str]()
            for name, weight in zip(names, np.bincount(codes, weights).tolist(), strict=True):
                levels[name] += weight
        return cls(present, missing, measures, firsts, cells.clues, levels, hashes)

    def merge(self, other: "ColumnProfile") -> "ColumnProfile":
        hashes, levels = self.hashes, None
        if len(other.hashes):
            hashes = np.union1d(hashes, other.hashes)[:_SKETCH]
        if self.levels is not None and other.levels is not None and len(hashes) <= MAX_LEVELS:
            levels = self.levels + other.levels
        present, missing = self.present + other.present, self.missing + other.missing
        both = self.measures | other.measures
        measures = {m: self.statistics(m).merge(other.statistics(m)) for m in both}
        firsts, clues = self.firsts.merge(other.firsts), self.clues.merge(other.clues)
        uncounted = self.uncounted or other.uncounted
        return ColumnProfile(present, missing, measures, firsts, clues, levels, hashes, uncounted)

    def statistics(self, measure: Measure) -> ValueStatistics:
        return self.measures.get(measure) or ValueStatistics()

    @property
    def distinct(self) -> int:
        """The number of levels. Among n uniform hashes, the k-th smallest is near k / n."""
        if len(self.hashes) < _SKETCH:
            return len(self.hashes)
        return min(self.present, round((_SKETCH - 1) * 2.0**64 / float(self.hashes[-1])))

    @property
    def example(self) -> Cell:
        """The first cell that is not a number."""
        return self.firsts["number"]

    @property
    def wordy(self) -> bool:
        """Whether no measure accounts for half of the cells."""
        return 2 * max((s.count for s in self.measures.values()), default=0) < self.present

    @cached_property
    def kind(self) -> Kind:
        """What the column holds, judged by most of its cells or most of its distinct values."""
        if not self.present:
            return "empty"
        if not self.wordy:
            return max(self.measures, key=lambda measure: (self.measures[measure].count, measure))
        if self.uncounted:
            return "category"
        if self.statistics("number").count and self.levels:  # such as prices, with "-" in most rows
            numbers = read_numbers(pl.Series(list(self.levels)))
            if 2 * numbers["."].fill_null(numbers[","]).count() > self.distinct:
                return "number"
        share = self.distinct / self.present
        if (self.distinct > 2 and share >= 0.9) or (self.distinct > 20 and share > 0.5):
            return "identifier"
        return "category"


def named_like_id(name: str) -> bool:
    """Such as id, order_id, Order ID or orderId."""
    return bool(_ID.search(name))


def _sketch(values: pl.Series) -> NDArray[np.uint64]:
    return values.hash().unique().bottom_k(_SKETCH).sort().to_numpy()
