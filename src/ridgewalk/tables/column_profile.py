"""What is known about one column, in a size that does not grow with its rows."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ridgewalk.tables.chunk import Floats
from ridgewalk.tables.parse.cells import Cells, Measure, is_declared
from ridgewalk.tables.parse.conventions import MAX_UNITS, WORD_UNIT, Clues
from ridgewalk.tables.parse.levels import MISSING, positions, read_levels
from ridgewalk.tables.parse.spelling import named_like_id, read_numbers

MAX_LEVELS = 100_000
TAIL = 8  # room for six codes for missing, and the two values that they stand apart from
MEASURES: tuple[Measure, ...] = ("number", "date", "boolean")
_SKETCH = 4096  # hashes kept: distinct values are counted exactly up to here, then to 2%
_REGIONS = ("EMEA", "APAC", "LATAM", "LatAm", "EU27", "UK&I")
_RANK = r"^(-?[0-9]+(?:\.[0-9]+)?(?:e\+[0-9]+)?|-[Ii]nf)$"
_NO_LEVELS = pl.DataFrame(schema={"name": pl.String, "key": pl.String, "weight": pl.Float64})

Kind = Measure | Literal["empty", "category", "identifier"]


@dataclass(frozen=True)
class ValueStatistics:
    """The count, total weight, weighted mean and plain sum of some values.

    `tails` counts the TAIL least and the TAIL greatest distinct values, in order.
    """

    count: int = 0
    weight: float = 0.0
    mean: float = 0.0
    total: float = 0.0
    tails: Mapping[float, int] = field(default_factory=dict)

    @classmethod
    def of(cls, values: Floats, weights: Floats | None) -> "ValueStatistics":
        with np.errstate(invalid="ignore", over="ignore"):  # infinities are reported later
            total = float(values.sum())
            if np.isnan(total) and (gaps := np.isnan(values)).any():
                return cls.of(values[~gaps], None if weights is None else weights[~gaps])
            if not len(values):
                return cls()
            weight = float(len(values) if weights is None else weights.sum())
            mean = total / weight
            if weights is not None or not np.isfinite(total):
                mean = float((values * ((1.0 if weights is None else weights) / weight)).sum())
        # The tails of the whole lie at or beyond those of any part, so few values need sorting.
        inner = np.unique(values[:1000])
        low, high = inner[:TAIL][-1], inner[-TAIL:][0]
        beyond = values.compress((values <= low) | (values >= high))
        outer, counts = np.unique(beyond, return_counts=True)
        ends = [*range(len(outer))[:TAIL], *range(len(outer))[-TAIL:]]
        tails = {float(outer[i]): int(counts[i]) for i in ends}
        return cls(len(values), weight, min(max(mean, min(tails)), max(tails)), total, tails)

    def merge(self, other: "ValueStatistics") -> "ValueStatistics":
        if not (self.count and other.count):
            return self if self.count else other
        both = sorted((Counter(self.tails) + Counter(other.tails)).items())
        tails, weight = dict(both[:TAIL] + both[-TAIL:]), self.weight + other.weight
        mean = self.mean + (other.mean - self.mean) * (other.weight / weight)
        mean, total = min(max(mean, min(tails)), max(tails)), self.total + other.total
        return ValueStatistics(self.count + other.count, weight, mean, total, tails)


@dataclass(frozen=True)
class ColumnProfile:
    """Counts for a column, which merge with those of the rows below.

    Attributes:
        firsts: The first cell that is "missing", the first that is not of each measure, and the
            first that is "NA" or "empty".
        levels: The `name`, `key` and `weight` of each, or None past MAX_LEVELS.
        hashes: The least hashes of the keys.
        uncounted: Counting levels is slow, so a chunk of nothing but numbers or dates skips it
            unless asked. It then has `hashes` only if the column is named like an identifier.
        declared: The categorical types that the column came in.
        last: The number in the last row, or 0.
    """

    present: int = 0
    missing: int = 0
    worded: int = 0
    last: float = 0.0
    measures: dict[Measure, ValueStatistics] = field(default_factory=dict)
    firsts: Clues = field(default_factory=Clues)
    clues: Clues = field(default_factory=Clues)
    levels: pl.DataFrame | None = field(default_factory=lambda: _NO_LEVELS)
    hashes: NDArray[np.uint64] = field(default_factory=lambda: np.empty(0, np.uint64))
    uncounted: bool = False
    declared: tuple[pl.DataType, ...] = ()

    @classmethod
    def of(cls, cells: Cells, weights: Floats | None, *, count_levels: bool) -> "ColumnProfile":
        if not len(cells.blank):
            return cls()
        missing = int(np.count_nonzero(cells.blank))
        present, numbers = len(cells.blank) - missing, cells.values.get("number")
        last = 0.0 if numbers is None or cells.blank[-1] else float(numbers[-1])
        measures = {m: ValueStatistics.of(values, weights) for m, values in cells.values.items()}
        firsts = Clues()
        firsts.add("missing", cells.first(cells.blank))
        whole = {m for m, s in measures.items() if s.count == present and np.isfinite(s.total)}
        for measure in {*MEASURES} - whole:
            firsts.add(measure, cells.stray(measure))
        column = cls(present, missing, cells.worded, last, measures, firsts, cells.clues)
        if present and whole and not (count_levels or cells.worded):
            if named_like_id(cells.name) and numbers is not None:
                column = replace(column, hashes=_sketch(pl.Series(numbers).drop_nans()))
            return replace(column, uncounted=True)

        (names, codes), keys = cells.levels, cells.keys
        for trait, mark in (("NA", "NA"), ("empty", MISSING)) if missing else ():
            so_written = (cells.spellings[0] == mark).to_numpy()[codes]
            firsts.add(trait, cells.first(cells.blank & so_written))
        hashes = _sketch(keys.filter(keys != MISSING))
        totals = np.bincount(codes, weights).astype(float)
        levels = _added(_NO_LEVELS, pl.DataFrame({"name": names, "key": keys, "weight": totals}))
        declared = (cells.dtype,) if is_declared(cells.dtype) else ()
        # With --not-na NA, an NA still counted as missing here. In a category, that is wrong.
        uncounted = bool((cells.blank & (names != MISSING).to_numpy()[codes]).any())
        return replace(column, levels=levels, hashes=hashes, uncounted=uncounted, declared=declared)

    def merge(self, other: "ColumnProfile") -> "ColumnProfile":
        if not (self.present + self.missing and other.present + other.missing):
            return self if self.present + self.missing else other
        both = self.measures | other.measures
        return ColumnProfile(
            self.present + other.present,
            self.missing + other.missing,
            self.worded + other.worded,
            other.last,
            {m: self.statistics(m).merge(other.statistics(m)) for m in both},
            self.firsts.merge(other.firsts),
            self.clues.merge(other.clues),
            _added(self.levels, other.levels),
            np.union1d(self.hashes, other.hashes)[:_SKETCH] if len(other.hashes) else self.hashes,
            self.uncounted or other.uncounted,
            self.declared + tuple(dtype for dtype in other.declared if dtype not in self.declared),
        )

    def statistics(self, measure: Measure) -> ValueStatistics:
        return self.measures.get(measure) or ValueStatistics()

    @cached_property
    def distinct(self) -> int:
        """The number of levels. Among n uniform hashes, the k-th smallest is near k / n."""
        if len(self.hashes) < _SKETCH:
            return len(self.hashes)
        if self.levels is not None and not self.uncounted:
            return self.levels["key"].n_unique() - (MISSING in self.levels["key"])
        return min(self.present, round((_SKETCH - 1) * 2.0**64 / float(self.hashes[-1])))

    @property
    def measure(self) -> Measure:
        """That of the most cells. Numbers such as 20240131 are dates if nearly all can be.

        Those such as 202401 are only if all can be, since 202413 is a week.
        """
        short = 1900_00 < max(self.statistics("number").tails, default=0) < 2100_00
        favour = 1 + 1e-12 if short else 1.1
        return max(
            MEASURES, key=lambda m: self.statistics(m).count * (favour if m == "date" else 1)
        )

    @property
    def wordy(self) -> bool:
        """Whether it is declared a category, or no measure plainly accounts for half of it."""
        plain = self.statistics(self.measure).count - self.worded * (self.measure == "number")
        return 2 * plain < self.present or bool(self.declared)

    @cached_property
    def kind(self) -> Kind:
        """What the column holds, judged by most of its cells or most of its distinct values."""
        if not self.present:
            return "empty"
        if not self.wordy:
            return self.measure
        if self.uncounted or self.declared:
            return "category"
        if 2 * self.worded > self.present and self._has_units:
            return "number"
        if self.statistics("number").count and self.levels is not None:
            read = read_numbers(self.levels["name"]).filter(~pl.col("unit").str.contains(WORD_UNIT))
            if 2 * read["."].fill_null(read[","]).count() > self.distinct:
                return "number"  # such as prices, with "-" in most rows
        share = self.distinct / self.present
        if (self.distinct > 2 and share >= 0.9) or (self.distinct > 20 and share > 0.5):
            return "identifier"
        return "category"

    @property
    def _has_units(self) -> bool:
        """Whether the words after its numbers are units, unlike those of 2nd, 3D or 12A and 12B."""
        units = self.clues.units
        if len(units) > MAX_UNITS or units.keys() >= {"A", "B"}:
            return False
        many = self.distinct > min(20, self.present / 2)
        regular = len(units) == 1 and "number" not in self.firsts
        return many or (regular and not self._all_levels("[0-9]+[A-Z]"))

    @property
    def na_among_codes(self) -> bool:
        """Whether NA was read as missing, though it stands among codes such as EU or EMEA."""
        return "NA" in self.firsts and (
            self._all_levels("[A-Z]{2}") or self.merged_levels["name"].is_in(_REGIONS).any()
        )

    def _all_levels(self, pattern: str) -> bool:
        return self.merged_levels["name"].str.contains(f"^({pattern})?$").all()

    @cached_property
    def merged_levels(self) -> pl.DataFrame:
        """A row for each key, with its `names` from the commonest down, and its `weight`.

        They are in the declared order, if the parts of the table agree on one. Otherwise codes
        and intervals come first, by value, and then words. The missing level is last.
        """
        levels = _NO_LEVELS if self.levels is None else self.levels
        if levels["key"].is_duplicated().any():
            levels = levels.sort("weight", "name", descending=[True, False])
        merged = levels.group_by("key").agg(pl.first("name"), pl.sum("weight"), names="name")
        name = merged["name"]
        start = name.str.replace(r"^[(\[](.*?),.*[)\]]$", "${1}")  # of an interval
        rank = start.set(~start.str.contains(_RANK), None).cast(pl.Float64)
        if len(self.declared) == 1 and isinstance(order := self.declared[0], pl.Enum):
            rank = pl.Series(positions(name, read_levels(order.categories))).replace(-1, None)
        return merged.sort(pl.lit(name == MISSING), pl.lit(rank), "name", nulls_last=True)


def _added(a: pl.DataFrame | None, b: pl.DataFrame | None) -> pl.DataFrame | None:
    if a is None or b is None:
        return None
    both = pl.concat([a, b]).group_by("name", "key", maintain_order=True).sum() if len(b) else a
    return both if len(both) <= MAX_LEVELS + 1 or both["key"].n_unique() <= MAX_LEVELS + 1 else None


def _sketch(values: pl.Series) -> NDArray[np.uint64]:
    return values.hash().unique().bottom_k(_SKETCH).sort().to_numpy()
