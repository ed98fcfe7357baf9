"""What is known about a table, or a part of one, and what that makes each column."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any, Self, cast

import numpy as np
import polars as pl

from ridgewalk.data.sampling import scramble
from ridgewalk.errors import InputError
from ridgewalk.formula.expressions import arguments_of
from ridgewalk.formula.roles import Roles
from ridgewalk.formula.selection import Selection
from ridgewalk.tables.chunk import Cell, Chunk
from ridgewalk.tables.column_profile import ColumnProfile, Kind
from ridgewalk.tables.columns import Category, Quantity
from ridgewalk.tables.encoding import Encoding
from ridgewalk.tables.io.table import Table
from ridgewalk.tables.options import Format
from ridgewalk.tables.parse.conventions import WAYS, Convention, settle
from ridgewalk.tables.totals import Totals
from ridgewalk.tables.used_rows import Hints, UsedRows

MAX_TAGS = 100_000


@dataclass(frozen=True)
class TableProfile:
    """Counts, sums and ranges of the rows used. Those of parts merge into those of the whole.

    With missing="drop", `undropped` profiles the rows before that rule, since a column that will
    be left out must cost no rows; `spared` has the columns that were in fact treated so.
    `tags` has the rows of each time or group, or else of the MAX_TAGS whose hashes are least.
    """

    selection: Selection
    format: Format
    table_notes: tuple[str, ...]
    columns: Mapping[str, ColumnProfile]
    undropped: Mapping[str, ColumnProfile] = field(default_factory=dict)
    spared: Counter[str] = field(default_factory=Counter)
    dropped: Counter[str] = field(default_factory=Counter)
    rows_used: int = 0
    totals: Totals = field(default_factory=Totals)
    last_row: str = ""
    tags: pl.DataFrame | None = None

    @classmethod
    def empty(cls, table: Table, roles: Roles) -> Self:
        selection = Selection.of(table, roles)
        names = (*selection.features, *selection.measured, *selection.formula.arguments)
        columns = dict.fromkeys(names, ColumnProfile())
        undropped = columns if selection.missing == "drop" else {}
        return cls(selection, table.format, table.notes, columns, undropped)

    def read(self, chunk: Chunk, hints: Hints) -> tuple[Self, UsedRows]:
        """This profile with a chunk added, and the chunk's usable rows."""

        def profiled(rows: UsedRows) -> dict[str, ColumnProfile]:
            of = partial(ColumnProfile.of, weights=rows.weights)
            return {n: of(rows.cells[n], count_levels=n in hints.text) for n in self.columns}

        weighted = UsedRows(chunk, self.selection, self.format, hints)
        rows = weighted.complete()
        columns = profiled(rows)
        undropped = columns if rows is weighted else profiled(weighted)
        part = replace(self, columns=columns, dropped=rows.dropped, rows_used=len(rows))
        last_row = weighted.chunk.place(-1) if weighted else ""
        tags = _tags(rows)  # this reads the groups, whose levels spare a search for labels
        totals = self.totals.read(self._labels(weighted, columns), weighted, rows)
        part = replace(part, totals=totals, last_row=last_row, tags=tags)
        if self.undropped:
            spared = +Counter({name: undropped[name].missing for name in hints.spared})
            part = replace(part, undropped=undropped, spared=spared)
        return self.merge(part), rows

    def merge(self, other: Self) -> Self:
        """This part and the one below it."""
        if self.columns.keys() != other.columns.keys():
            raise InputError("The parts of the table have different columns. Make them alike.")
        tags = other.tags if self.tags is None else self.tags
        if self.tags is not None and other.tags is not None:
            both = pl.concat([self.tags, other.tags])
            tags = both.group_by("tag", "hash").sum().bottom_k(MAX_TAGS, by="hash")
        return replace(
            self,
            columns={name: t.merge(other.columns[name]) for name, t in self.columns.items()},
            undropped={name: t.merge(other.undropped[name]) for name, t in self.undropped.items()},
            spared=self.spared + other.spared,
            dropped=self.dropped + other.dropped,
            rows_used=self.rows_used + other.rows_used,
            totals=self.totals.merge(other.totals, self.sums if other.totals.rows else {}),
            last_row=other.last_row or self.last_row,
            tags=tags,
        )

    @property
    def rows_read(self) -> int:
        return self.rows_used + self.dropped.total()

    @cached_property
    def kinds(self) -> dict[str, Kind]:
        return {name: self._kind(name, column) for name, column in self.columns.items()}

    @cached_property
    def conventions(self) -> list[Convention]:
        measured = {name: kind for name, kind in self.kinds.items() if kind in WAYS}
        columns = {name: (kind, self.columns[name].clues) for name, kind in measured.items()}
        return settle(columns, self.format, {})

    @cached_property
    def hints(self) -> Hints:
        """What the rows so far suggest for reading the others."""
        features = self.selection.features if self.undropped else ()
        columns = (self.columns, self.undropped)
        ways = {c.name: c.way for c in self.conventions if c.way}
        text = frozenset(name for each in columns for name in each if each[name].wordy)
        spared = frozenset(n for n in features if self._why_left_out(n, self.undropped[n]))
        numeric = *self.selection.formula.arguments, *filter(None, [self.selection.time])
        kinds = {name: self.kinds[name] for name in numeric}
        return Hints(ways, text, spared, {n: kind for n, kind in kinds.items() if kind != "empty"})

    @property
    def plain(self) -> frozenset[str]:
        """Columns of nothing but numbers so far, which have shown their decimal point."""
        pointed = (c.name for c in self.conventions if c.way == "." and "." in c.clues)
        whole = (name for name in pointed if not (self.columns[name].missing or self.stray(name)))
        return frozenset(whole) - {*self.selection.groups}

    @property
    def stale(self) -> bool:
        """Whether some rows were read on an assumption that no longer holds."""
        spared = +Counter({name: self.undropped[name].missing for name in self.hints.spared})
        columns = (*self.columns.values(), *self.undropped.values())
        misread = any(convention.misread for convention in self.conventions)
        uncounted = any(c.uncounted and c.kind == "category" for c in columns)
        return spared != self.spared or misread or uncounted

    @cached_property
    def left_out(self) -> dict[str, str]:
        """The features that a model cannot use, each with the reason."""
        reasons = {n: self._why_left_out(n, self.columns[n]) for n in self.selection.features}
        for name in self.hints.spared:
            reasons[name] = self._why_left_out(name, self.undropped[name])
        return {name: reason for name, reason in reasons.items() if reason}

    @property
    def used(self) -> list[str]:
        """The features that become terms."""
        return [name for name in self.selection.features if name not in self.left_out]

    @property
    def whole(self) -> Mapping[str, ColumnProfile]:
        """The columns before any row was dropped for a gap."""
        return self.undropped or self.columns

    @property
    def sums(self) -> dict[str, float]:
        """Of the numbers in each of the table's own columns."""
        own = (name for name in self.whole if name not in self.selection.formula.derived)
        return {name: self.whole[name].statistics("number").total for name in own}

    def na_among_codes(self, name: str) -> bool:
        return self.kinds[name] == "category" and self.whole[name].na_among_codes

    def stray(self, name: str) -> Cell | None:
        """The first cell that does not fit a column of numbers or dates."""
        return self.columns[name].firsts.get(self.kinds[name])

    def encoding(self) -> Encoding:
        """With a term for each level of a category, unless it has only two."""
        selection, used = self.selection, self.used
        derived = selection.formula.derived_among(used)
        return Encoding(
            target=selection.target,
            features=tuple(map(self._feature, used)),
            ways=cast(Any, dict(self.hints.ways)),
            delimiter=self.format.delimiter,
            na=tuple(self.format.na),
            spared=tuple(sorted(self.hints.spared)),
            absorbed=tuple(name for name in used if name in selection.absorbed),
            derived=derived,
            arguments=tuple(map(self._quantity, arguments_of(derived.values()))),
            time=self._quantity(selection.time) if selection.time else None,
        )

    def _feature(self, name: str) -> Quantity | Category:
        column = self.columns[name]
        if self.kinds[name] in ("number", "date"):
            return self._quantity(name)
        levels, weights = column.merged_levels["name"], column.merged_levels["weight"].to_numpy()
        shares = tuple((weights / weights.sum()).tolist())
        names, first = tuple(levels.to_list()), len(levels) == 2
        return Category(name=name, levels=names, shares=shares, reference=first, any_spelling=True)

    def _quantity(self, name: str) -> Quantity:
        column, kind = self.columns[name], self.kinds[name]
        span: Any = dict(name=name, missing_share=column.missing / self.rows_used)
        if kind != "number" and kind != "date":  # true or false, or nothing at all
            weight, true = column.merged_levels["weight"], column.merged_levels["key"] == "1"
            mean = float(weight.filter(true).sum()) / float(weight.sum() or 1)
            return Quantity(kind="number", mean=mean, low=0, high=1, **span)
        values = column.statistics(kind)
        span |= dict(mean=values.mean, low=min(values.tails), high=max(values.tails))
        span["distinct"] = len(values.tails) if len(values.tails) < 6 else None
        return Quantity(kind=kind, unit=column.clues.unit, **span)

    def _kind(self, name: str, column: ColumnProfile) -> Kind:
        if name in self.selection.measured and column.present:
            dated = name == self.selection.time or "number" in column.firsts
            return column.measure if dated else "number"
        if name in self.selection.formula.arguments and column.statistics(column.measure).count:
            return column.measure
        asked_for = name in self.selection.formula.named or name in self.selection.categorical
        return "category" if asked_for and column.kind == "identifier" else column.kind

    def _why_left_out(self, name: str, column: ColumnProfile) -> str | None:
        kind = self._kind(name, column)
        if kind in ("empty", "identifier"):
            return kind
        varies = (column.distinct if kind == "category" else len(column.statistics(kind).tails)) > 1
        return None if varies or column.missing else "constant"

    def _labels(self, rows: UsedRows, columns: Mapping[str, ColumnProfile]) -> list[str]:
        """The columns that may label a row as totals: all that are read and have words."""
        numeric = {name for name, column in columns.items() if column.uncounted}
        spared, text = numeric | self.selection.vouched, (pl.String, pl.Categorical, pl.Enum)
        return [c.name for c in rows.chunk.frame if c.name not in spared and c.dtype in text]


def _tags(rows: UsedRows) -> pl.DataFrame | None:
    if not rows or (counted := rows.tag_counts()) is None:
        return None
    tags, counts = counted
    frame = pl.DataFrame({"tag": tags, "hash": scramble(tags.view(np.uint64)), "rows": counts})
    return frame.bottom_k(MAX_TAGS, by="hash")
