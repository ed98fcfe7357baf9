"""Rows whose label says that they may be totals, and whether the table bears that out."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from decimal import Decimal
from itertools import pairwise
from math import inf, isclose, isfinite
from typing import NamedTuple

import numpy as np
import polars as pl

from ridgewalk.tables.chunk import Cell, Floats
from ridgewalk.tables.column_profile import ValueStatistics
from ridgewalk.tables.labels import group_of, is_label, is_mean
from ridgewalk.tables.parse.levels import positions
from ridgewalk.tables.used_rows import UsedRows

_SUMMED = 20  # the first labelled rows, which are compared with the rows between them
_KEPT = 200

Sums = Mapping[str, float]  # for each column of numbers
Agreement = Callable[[float, float, int], bool]  # of a value with the sum and count of some rows


class Labelled(NamedTuple):
    """A row with a label such as Total, North Total or Total Energies."""

    cell: Cell
    values: Sums
    above: Sums  # of all the rows above it
    place: int  # how many those are
    own: Sums  # of the rows of its chunk that have its group's name
    members: int  # how many those are

    @property
    def group(self) -> str:
        return group_of(self.cell.text)


@dataclass(frozen=True)
class Totals:
    """For each column of labels, its first labelled rows, and then two with each label.

    `height` counts all the rows that a total would add up. `margins` has the sums of those whose
    label is a bare Total, by the column of labels and that of numbers; under "", their count.
    """

    rows: Mapping[str, tuple[Labelled, ...]] = field(default_factory=dict)
    height: int = 0
    margins: Mapping[tuple[str, str], float] = field(default_factory=dict)

    def read(self, names: Iterable[str], rows: UsedRows, kept: UsedRows) -> "Totals":
        """Those among the `kept` of some further `rows`, all of which a total would add up."""
        numbers = {n: c.values["number"] for n, c in rows.cells.items() if "number" in c.values}
        found = Totals({n: new for n in names if (new := self._find(n, rows, kept, numbers))})
        margins = {}
        for name in {*self.rows, *found.rows}:
            labels = (cell.text for cell in self.plain(name) + found.plain(name))
            if plain := {label for label in labels if not is_mean(label)}:
                index = rows.chunk.frame[name].cast(pl.String).is_in(plain).arg_true().to_numpy()
                margins[name, ""] = float(len(index))
                margins |= {(name, n): _sum(values[index]) for n, values in numbers.items()}
        return Totals(found.rows, len(rows), margins)

    def _find(
        self, name: str, rows: UsedRows, kept: UsedRows, numbers: Mapping[str, Floats]
    ) -> tuple[Labelled, ...]:
        if self._has_enough(name, kept):
            return ()
        labels = rows.chunk.frame[name].cast(pl.String).alias("label")
        if not len(index := is_label(labels).arg_true().to_numpy()):
            return ()
        index = index[np.isin(rows.chunk.row[index], kept.chunk.row)]
        summed = index[: max(0, _SUMMED - len(self.rows.get(name, ())))]
        frame = pl.DataFrame({"index": index, "label": labels.gather(index)})
        twice = frame.filter(pl.int_range(pl.len()).over("label") < 2)["index"][:_KEPT]
        added = numbers.items() if len(summed) else ()
        with np.errstate(invalid="ignore", over="ignore"):  # infinities are reported later
            running = {n: np.append(0, np.nancumsum(values)) for n, values in added}
        chosen = np.union1d(summed, twice).tolist()
        groups = pl.Series([group_of(labels[i]) for i in chosen], dtype=pl.String)
        named = groups.filter(groups != "").unique()
        of_row, size = 1 + positions(labels, named), 1 + len(named)  # 0 stands for no group
        grouped = np.flatnonzero(of_row)
        members = np.bincount(of_row[grouped], minlength=size)
        own = {
            n: np.bincount(of_row[grouped], np.nan_to_num(values[grouped]), size)
            for n, values in numbers.items()
        }
        return tuple(
            Labelled(
                rows.chunk.cell(labels, i),
                {n: float(values[i]) for n, values in numbers.items()},
                {n: float(sums[i]) for n, sums in running.items()},
                i,
                {n: float(sums[k]) for n, sums in own.items()},
                int(members[k]),
            )
            for i, k in zip(chosen, 1 + positions(groups, named), strict=True)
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
        return all(counts[label] > 1 for label in levels.filter(is_label(levels)))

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
        margins = {key: self.margins.get(key, 0) + total for key, total in other.margins.items()}
        return Totals(merged, self.height + other.height, {**self.margins, **margins})

    def plain(self, name: str) -> list[Cell]:
        """The labels that name no group."""
        return [row.cell for row in self.rows.get(name, ()) if not row.group]

    def single(self, name: str) -> list[Labelled]:
        """The labels that only one row has."""
        counts = Counter(row.cell.text for row in self.rows.get(name, ()))
        return [row for row in self.rows.get(name, ()) if counts[row.cell.text] == 1]

    def of_levels(self, name: str, levels: Collection[str]) -> list[Labelled]:
        """The single labels that name another of the column's levels."""
        return [r for r in self.single(name) if r.group and (r.members > 1 or r.group in levels)]

    def summing(self, name: str, column: str, numbers: ValueStatistics) -> list[Labelled]:
        """Those that add up their rows of a column with these `numbers`."""
        return self._agreeing(name, column, numbers, lambda v, s, _: isclose(v, s, rel_tol=0.01))

    def averaging(self, name: str, column: str, numbers: ValueStatistics) -> list[Labelled]:
        """Those that are the mean of their rows. Any row is close to it if all are alike."""
        span = max(numbers.tails) - min(numbers.tails)

        def agrees(value: float, total: float, count: int) -> bool:
            return abs(value - total / count) <= 0.01 * min(abs(value), span)

        return self._agreeing(name, column, numbers, agrees)

    def summing_peers(self, name: str, column: str, numbers: ValueStatistics) -> list[Labelled]:
        """Those that are the sum of their peers, to within the rounding of these."""
        return [
            row
            for row, value, total, count in self._with_peers(name, column, numbers)
            if abs(value - total) < min(_last_digit(value) * count**0.5, 0.01 * abs(value))
        ]

    def averaging_peers(self, name: str, column: str, numbers: ValueStatistics) -> list[Labelled]:
        """Those that say that they are a mean, and are that of their peers to the last digit."""
        span = max(numbers.tails) - min(numbers.tails)
        return [
            row
            for row, value, total, count in self._with_peers(name, column, numbers)
            if is_mean(row.cell.text)
            and abs(value - total / count) < min(0.51 * _last_digit(value), 0.01 * span)
        ]

    def matching(self, name: str, column: str, numbers: ValueStatistics) -> list[Labelled]:
        """The bare totals, if together they equal all the others, wherever they stand."""
        total, count = (self.margins.get((name, key), 0) for key in (column, ""))
        few = 1 < count <= self.height / 3  # two brands may well sell alike
        agrees = few and total and isclose(total, numbers.total - total, rel_tol=0.005)
        return [r for r in self.rows[name] if agrees and not (r.group or is_mean(r.cell.text))]

    def towering(self, name: str, column: str, numbers: ValueStatistics) -> list[Labelled]:
        """Those that are over twice every row without a label, wherever they stand."""
        values = [row.values.get(column, 0) for row in self.rows[name]]
        peak = max(map(abs, Counter(numbers.tails) - Counter(values)), default=inf)
        return [row for row in self.rows[name] if abs(row.values.get(column, 0)) > 2 * peak]

    def _with_peers(
        self, name: str, column: str, numbers: ValueStatistics
    ) -> Iterator[tuple[Labelled, float, float, int]]:
        """Each with its value, and the sum and count of its level, or else of all unlabelled."""
        filled = [row for row in self.rows[name] if isfinite(row.values.get(column, inf))]
        others = numbers.total - sum(r.values[column] for r in filled), numbers.count - len(filled)
        for row in filled:
            total, count = (row.own[column], row.members) if row.members else others
            if count > 1:
                yield row, row.values[column], total, count

    def _agreeing(
        self, name: str, column: str, numbers: ValueStatistics, agrees: Agreement
    ) -> list[Labelled]:
        """Those whose value agrees with their rows, if two or more do, and half of them.

        Their rows reach up to the labelled row above, or else down to the one below.
        """
        rows, upwards, downwards = self.rows[name][:_SUMMED], list[Labelled](), list[Labelled]()
        top = Labelled(Cell(0, "", ""), {}, {}, -1, {}, 0)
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


def _last_digit(value: float) -> float:
    """What it is worth: 0.01 for 2.75, and 1 for any whole number."""
    return 10.0 ** min(0, int(Decimal(f"{value:.10g}").as_tuple().exponent))


def _sum(values: Floats) -> float:
    with np.errstate(invalid="ignore", over="ignore"):  # infinities are reported later
        return float(np.nansum(values))
