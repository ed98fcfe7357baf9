"""Rows whose label says that they may be totals, and whether the table bears that out."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from itertools import pairwise
from math import inf, isclose
from typing import NamedTuple

import numpy as np
import polars as pl

from ridgewalk.tables.chunk import Cell
from ridgewalk.tables.column_profile import ValueStatistics
from ridgewalk.tables.used_rows import UsedRows

_WORD = "(?:(?:grand |sub-?)?totals?|sum|summe|gesamt|ergebnis|average|mean)"
_STARTS, _ENDS = rf"(?i)^\s*{_WORD}(\W|$)", rf"(?i)(^|\W){_WORD}\s*:?\s*$"
_AROUND_GROUP = rf"(?i)^\s*{_WORD}\b(?: for | of )?[\s:–-]*|[\s:–-]*\b{_WORD}\s*:?\s*$"
_SUMMED = 20  # the first labelled rows, which are compared with the rows between them
_KEPT = 200

Sums = Mapping[str, float]  # for each column of numbers
Agreement = Callable[[float, float, int], bool]  # of a value with the sum and count of some rows


class Labelled(NamedTuple):
    """A row with a label such as Total, North Total or Total Energies."""

    cell: Cell
    group_seen: bool  # as the label of several rows of its chunk
    values: Sums
    above: Sums  # of all the rows above it
    place: int  # how many those are

    @property
    def group(self) -> str:
        return _group(self.cell.text)


@dataclass(frozen=True)
class Totals:
    """For each column of labels, its first labelled rows, and then two with each label.

    `height` counts all the rows that a total would add up.
    """

    rows: Mapping[str, tuple[Labelled, ...]] = field(default_factory=dict)
    height: int = 0

    def read(self, name: str, rows: UsedRows, kept: UsedRows) -> tuple[Labelled, ...]:
        """Those among the `kept` of some further `rows`, all of which a total would add up."""
        if self._has_enough(name, kept):
            return ()
        labels = rows.chunk.frame[name].cast(pl.String).alias("label")
        if not len(index := _is_label(labels).arg_true().to_numpy()):
            return ()
        index = index[np.isin(rows.chunk.row[index], kept.chunk.row)]
        summed = index[: max(0, _SUMMED - len(self.rows.get(name, ())))]
        frame = pl.DataFrame({"index": index, "label": labels.gather(index)})
        twice = frame.filter(pl.int_range(pl.len()).over("label") < 2)["index"][:_KEPT]
        numbers = {n: c.values["number"] for n, c in rows.cells.items() if "number" in c.values}
        added = numbers.items() if len(summed) else ()
        with np.errstate(invalid="ignore", over="ignore"):  # infinities are reported later
            running = {n: np.append(0, np.nancumsum(values)) for n, values in added}
        chosen = np.union1d(summed, twice).tolist()
        groups = [_group(labels[i]) for i in chosen]
        seen = dict(labels.filter(labels.is_in(groups)).value_counts().rows())
        return tuple(
            Labelled(
                rows.chunk.cell(labels, i),
                seen.get(group, 0) > 1,
                {n: float(values[i]) for n, values in numbers.items()},
                {n: float(sums[i]) for n, sums in running.items()},
                i,
            )
            for i, group in zip(chosen, groups, strict=True)
        )

    def _has_enough(self, name: str, rows: UsedRows) -> bool:
        """Whether the levels of some further rows show that they need not be searched."""
        known, column = self.rows.get(name, ()), rows.chunk.frame[name]
        if name in rows.cells:
            levels = rows.cells[name].spellings[0]
        elif column.dtype != pl.String:  # declared levels are quick to list
            levels = column.unique().cast(pl.String)
        else:
            return False
        counts = Counter(row.cell.text for row in known if len(known) >= _SUMMED)
        return all(counts[label] > 1 for label in levels.filter(_is_label(levels)))

    def merge(self, other: "Totals", sums: Sums) -> "Totals":
        """With those of the part below, given the `sums` of this part."""
        merged = dict(self.rows)
        for name, below in other.rows.items():
            rows = [*merged.get(name, ())]
            counts = Counter(row.cell.text for row in rows)
            for row in below:
                counts[row.cell.text] += 1
                if len(rows) < _SUMMED or (counts[row.cell.text] <= 2 and len(rows) < _KEPT):
                    above = {n: total + row.above.get(n, 0) for n, total in sums.items()}
                    rows.append(row._replace(above=above, place=self.height + row.place))
            merged[name] = tuple(rows)
        return Totals(merged, self.height + other.height)

    def plain(self, name: str) -> list[Cell]:
        """The labels that name no group."""
        return [row.cell for row in self.rows.get(name, ()) if not row.group]

    def of_levels(self, name: str, levels: Collection[str]) -> list[Labelled]:
        """The labels that only one row has, and that name another of the column's levels."""
        counts = Counter(row.cell.text for row in self.rows[name])
        single = (row for row in self.rows[name] if row.group and counts[row.cell.text] == 1)
        return [row for row in single if row.group_seen or row.group in levels]

    def summing(self, name: str, column: str, numbers: ValueStatistics) -> list[Labelled]:
        """Those that add up their rows of a column with these `numbers`."""
        return self._agreeing(name, column, numbers, lambda v, s, _: isclose(v, s, rel_tol=0.01))

    def averaging(self, name: str, column: str, numbers: ValueStatistics) -> list[Labelled]:
        """Those that are the mean of their rows. Any row is close to it if all are alike."""
        span = max(numbers.tails) - min(numbers.tails)

        def agrees(value: float, total: float, count: int) -> bool:
            return abs(value - total / count) <= 0.01 * min(abs(value), span)

        return self._agreeing(name, column, numbers, agrees)

    def towering(self, name: str, column: str, numbers: ValueStatistics) -> list[Labelled]:
        """Those that are over twice every row without a label, wherever they stand."""
        values = [row.values.get(column, 0) for row in self.rows[name]]
        peak = max(map(abs, Counter(numbers.tails) - Counter(values)), default=inf)
        return [row for row in self.rows[name] if abs(row.values.get(column, 0)) > 2 * peak]

    def _agreeing(
        self, name: str, column: str, numbers: ValueStatistics, agrees: Agreement
    ) -> list[Labelled]:
        """Those whose value agrees with their rows, if two or more do, and half of them.

        Their rows reach up to the labelled row above, or else down to the one below.
        """
        rows, upwards, downwards = self.rows[name][:_SUMMED], list[Labelled](), list[Labelled]()
        top = Labelled(Cell(0, "", ""), False, {}, {}, -1)
        end = top._replace(above={column: numbers.total}, place=self.height)
        for upper, lower in pairwise([top, *rows, end]):
            start = upper.above.get(column, 0) + upper.values.get(column, 0)
            between, count = lower.above.get(column, 0) - start, lower.place - upper.place - 1
            if between and count > 1:  # a single row may be a near copy
                for row, found in (lower, upwards), (upper, downwards):
                    if agrees(row.values.get(column, 0), between, count):
                        found.append(row)
        found = max(upwards, downwards, key=len)
        return found if len(found) >= max(2, len(rows) / 2) else []


def _is_label(text: pl.Series) -> pl.Series:
    return text.str.contains(_STARTS) | text.str.contains(_ENDS)  # apart, each skips the middle


def _group(label: str) -> str:
    return re.sub(_AROUND_GROUP, "", label, count=1).strip()
