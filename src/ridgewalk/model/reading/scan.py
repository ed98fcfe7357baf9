"""One read that both learns a table's columns and delivers its numbers."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import polars as pl

from ridgewalk.formula.roles import Roles
from ridgewalk.tables.batch import Batch, TermMatrix
from ridgewalk.tables.chunk import Integers
from ridgewalk.tables.column_profile import Kind
from ridgewalk.tables.columns import Quantity
from ridgewalk.tables.encoding import Encoding
from ridgewalk.tables.io.table import Table
from ridgewalk.tables.parse.levels import MISSING, level_keys, positions
from ridgewalk.tables.profile import TableProfile
from ridgewalk.tables.used_rows import Hints, UsedRows

MANY_LEVELS = 100  # a category with more gets no provisional terms, as it may need none at all


class Scan:
    """Iterate for batches in provisional terms, then ask for the `profile` and the conversion.

    Provisional terms are only ever appended, and are 0 in the batches before them. If late rows
    overturn a decision, they are not `usable`, and the table must be read again. A table of one
    chunk never is: its parsed rows are kept as `only`.
    """

    def __init__(self, table: Table, roles: Roles, earlier: TableProfile | None = None) -> None:
        self._table, self._earlier, self._terms = table, earlier, _Terms()
        self.profile, self.usable = TableProfile.empty(table, roles), False
        self.only: UsedRows | None = None

    def __iter__(self) -> Iterator[Batch]:
        profile, earlier, terms = self.profile, self._earlier, self._terms
        hints, sound = earlier.hints if earlier else Hints(), True
        plain = frozenset[str]()

        def is_plain(name: str) -> bool:
            return name in plain

        for chunk in self._table.chunks(profile.selection.columns, is_plain):
            grown, rows = profile.read(chunk, hints)
            if earlier is None:
                hints = grown.hints
                if sound and grown.stale:  # perhaps only this chunk was read on a wrong guess
                    grown, rows = profile.read(chunk, hints)
            self.only = None if profile.rows_read else rows
            profile, plain = grown, grown.plain - hints.text
            # Once the batches are void, read on all the same: the next read then knows everything.
            if sound and rows:
                sound = terms.extend(profile, earlier)
                if sound:
                    yield from rows.batches(terms.matrix(rows))
        self.profile, self.usable = profile, sound and terms.cover(profile)

    def conversion(self, encoding: Encoding) -> Any:
        """The SciPy sparse array T, provisional by final, for which final X = provisional X @ T."""
        from scipy.sparse import csr_array  # a prediction does not need it

        index, entries = self._terms.index, []
        slots = [
            (f, slot)
            for f in encoding.variables
            for slot in (f.slots if isinstance(f, Quantity) else level_keys(pl.Series(f.slots)))
        ]
        for term, (feature, slot) in enumerate(slots):
            entries.append((index[feature.name, slot], term, 1.0))
            if isinstance(feature, Quantity) and slot is None and (feature.name, MISSING) in index:
                shift = feature.mean - self._terms.fills[feature.name]
                entries.append((index[feature.name, MISSING], term, shift))
        rows, columns, values = np.array(entries).reshape(-1, 3).T
        places = rows.astype(int), columns.astype(int)
        return csr_array((values, places), shape=(len(index), len(slots)))


class _Terms:
    """The provisional terms: a position for each column's value (None) or level's key."""

    def __init__(self) -> None:
        self.index: dict[tuple[str, str | None], int] = {}
        self.fills: dict[str, float] = {}
        self._kinds: dict[str, Kind] = {}
        self._levels: dict[str, tuple[pl.Series, Integers]] = {}  # the same keys and positions

    def extend(self, profile: TableProfile, earlier: TableProfile | None) -> bool:
        """Append the terms that the rows so far need. False if the batches have become void."""
        if any(profile.stray(name) for name in profile.selection.measured):
            return False
        if earlier is None and profile.stale:
            return False
        guide, features = earlier or profile, profile.selection.features
        return all(self._follow(name, profile, guide) for name in features)

    def cover(self, profile: TableProfile) -> bool:
        """Whether every feature has been delivered as what it turned out to be."""
        return all(self._kinds.get(name) == profile.kinds[name] for name in profile.used)

    def matrix(self, rows: UsedRows) -> TermMatrix:
        matrix = TermMatrix(len(rows), len(self.index))
        for name, kind in self._kinds.items():
            cells = rows.cells[name]
            if kind == "number" or kind == "date":
                values = cells.values.get(kind, np.nan)
                if cells.blank.any():
                    values = np.where(cells.blank, self.fills[name], values)
                    matrix.put(self.index[name, MISSING], cells.blank)
                matrix.put(self.index[name, None], np.asarray(values))
            elif kind != "identifier":
                keys, terms = self._levels[name]
                matrix.indicate(terms[positions(cells.keys, keys)][cells.levels[1]])
        return matrix

    def _follow(self, name: str, profile: TableProfile, guide: TableProfile) -> bool:
        column, kind = profile.columns[name], guide.kinds[name]
        before = self._kinds.setdefault(name, kind)
        if before == "identifier":
            return True
        if kind == "number" or kind == "date":
            self.fills.setdefault(name, guide.columns[name].statistics(kind).mean)
            self._append(name, (None, MISSING) if column.missing else (None,))
            return before == kind and kind not in column.firsts
        if kind == "identifier" or column.levels is None or column.distinct > MANY_LEVELS:
            self._kinds[name] = "identifier"
            return kind == "identifier"
        self._kinds[name] = kind
        keys, terms = self._levels.get(name, (pl.Series(dtype=pl.String), np.empty(0, np.int64)))
        new = column.levels["key"].filter(positions(column.levels["key"], keys) < 0).unique().sort()
        added = np.array(self._append(name, new), np.int64)
        self._levels[name] = pl.concat([keys, new]), np.concatenate([terms, added])
        return before in ("empty", kind) and not (column.uncounted and kind == "category")

    def _append(self, name: str, slots: Iterable[str | None]) -> list[int]:
        return [self.index.setdefault((name, slot), len(self.index)) for slot in slots]
