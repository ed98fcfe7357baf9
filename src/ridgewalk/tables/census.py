"""What is known about a table, or a part of one, and what that makes each column."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import polars as pl

from ridgewalk.errors import InputError
from ridgewalk.tables.chunk import Cell, Chunk
from ridgewalk.tables.conventions import WAYS, Convention, settle
from ridgewalk.tables.format import Format
from ridgewalk.tables.roles import Roles, Selection
from ridgewalk.tables.rows import Hints, Rows
from ridgewalk.tables.table import Table
from ridgewalk.tables.tally import Kind, Tally
from ridgewalk.tables.totals import LastRow

_TOTAL = r"(?i)^\s*((grand |sub)?totals?|sum|summe|gesamt|average|mean)\s*:?\s*$"


@dataclass(frozen=True)
class Census:
    """Counts, sums and ranges of the rows used. Those of parts merge into those of the whole.

    With missing="drop", `undropped` tallies the rows before that rule, since a column that will
    be left out must cost no rows; `spared` has the columns that were in fact treated so.
    """

    selection: Selection
    format: Format
    table_notes: tuple[str, ...]
    tallies: Mapping[str, Tally]
    undropped: Mapping[str, Tally] = field(default_factory=dict)
    spared: Counter[str] = field(default_factory=Counter)
    dropped: Counter[str] = field(default_factory=Counter)
    rows_used: int = 0
    totals: tuple[Cell, ...] = ()
    last_row: LastRow = field(default_factory=LastRow)

    @classmethod
    def empty(cls, table: Table, roles: Roles) -> Self:
        selection = Selection.of(table, roles)
        tallies = dict.fromkeys((*selection.features, *selection.measured), Tally())
        undropped = tallies if selection.missing == "drop" else {}
        return cls(selection, table.format, table.notes, tallies, undropped)

    def read(self, chunk: Chunk, hints: Hints) -> tuple[Self, Rows]:
        """This profile with a chunk added, and the chunk's usable rows."""

        def tally(rows: Rows) -> dict[str, Tally]:
            return {
                name: Tally.of(rows.cells[name], rows.weights, count_levels=name in hints.text)
                for name in self.tallies
            }

        weighted = Rows(chunk, self.selection, self.format, hints)
        rows = weighted.complete()
        tallies = tally(rows)
        undropped = tallies if rows is weighted else tally(weighted)
        part = replace(
            self,
            tallies=tallies,
            dropped=rows.dropped,
            rows_used=len(rows),
            totals=self._totals(rows.chunk),
            last_row=LastRow.of(weighted, undropped),
        )
        if self.undropped:
            spared = +Counter({name: undropped[name].missing for name in hints.spared})
            part = replace(part, undropped=undropped, spared=spared)
        return self.merge(part), rows

    def merge(self, other: Self) -> Self:
        """This part and the one below it."""
        if self.tallies.keys() != other.tallies.keys():
            raise InputError("The parts of the table have different columns. Make them alike.")
        return replace(
            self,
            tallies={name: t.merge(other.tallies[name]) for name, t in self.tallies.items()},
            undropped={name: t.merge(other.undropped[name]) for name, t in self.undropped.items()},
            spared=self.spared + other.spared,
            dropped=self.dropped + other.dropped,
            rows_used=self.rows_used + other.rows_used,
            totals=tuple(sorted(self.totals + other.totals)[:2]),
            last_row=self.last_row.then(other.last_row),
        )

    @property
    def rows_read(self) -> int:
        return self.rows_used + self.dropped.total()

    @cached_property
    def kinds(self) -> dict[str, Kind]:
        return {name: self._kind(name, tally) for name, tally in self.tallies.items()}

    @cached_property
    def conventions(self) -> list[Convention]:
        columns = {
            n: (kind, self.tallies[n].clues) for n, kind in self.kinds.items() if kind in WAYS
        }
        return settle(columns, self.format, {})

    @cached_property
    def hints(self) -> Hints:
        """What the rows so far suggest for reading the others."""
        features = self.selection.features if self.undropped else ()
        tallies = (self.tallies, self.undropped)
        return Hints(
            {c.name: c.way for c in self.conventions if c.way},
            frozenset(n for t in tallies for n in t if t[n].wordy),
            frozenset(name for name in features if self._why_left_out(name, self.undropped[name])),
        )

    @property
    def plain(self) -> frozenset[str]:
        """Columns of nothing but numbers so far, which have shown their decimal point."""
        pointed = (c.name for c in self.conventions if c.way == "." and "." in c.clues)
        return frozenset(
            name
            for name in pointed
            if not (self.tallies[name].missing or self.stray(name)) and name != self.selection.group
        )

    @property
    def stale(self) -> bool:
        """Whether some rows were read on an assumption that no longer holds."""
        spared = +Counter({name: self.undropped[name].missing for name in self.hints.spared})
        tallies = (*self.tallies.values(), *self.undropped.values())
        return (
            spared != self.spared
            or any(convention.misread for convention in self.conventions)
            or any(tally.uncounted and tally.kind == "category" for tally in tallies)
        )

    @cached_property
    def left_out(self) -> dict[str, str]:
        """The features that a model cannot use, each with the reason."""
        reasons = {n: self._why_left_out(n, self.tallies[n]) for n in self.selection.features}
        for name in self.hints.spared:
            reasons[name] = self._why_left_out(name, self.undropped[name])
        return {name: reason for name, reason in reasons.items() if reason}

    @property
    def used(self) -> list[str]:
        """The features that become terms."""
        return [name for name in self.selection.features if name not in self.left_out]

    def stray(self, name: str) -> Cell | None:
        """The first cell that does not fit a column of numbers or dates."""
        return self.tallies[name].firsts.get(self.kinds[name])

    def _kind(self, name: str, tally: Tally) -> Kind:
        asked_for = self.selection.named or name in self.selection.categorical
        return "category" if asked_for and tally.kind == "identifier" else tally.kind

    def _why_left_out(self, name: str, tally: Tally) -> str | None:
        kind = self._kind(name, tally)
        if kind in ("empty", "identifier"):
            return kind
        if kind == "category":
            varies = tally.distinct > 1
        else:
            varies = tally.spread(kind).low < tally.spread(kind).high
        return None if varies or tally.missing else "constant"

    def _totals(self, chunk: Chunk) -> tuple[Cell, ...]:
        """Rows labelled as totals. Two are enough to show that the word is a level."""
        column = chunk.frame.to_series(0)
        if column.dtype != pl.String or column.name in self.selection.categorical:
            return ()
        return tuple(chunk.cell(column, i) for i in column.str.contains(_TOTAL).arg_true()[:2])
