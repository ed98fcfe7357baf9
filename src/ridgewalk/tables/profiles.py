"""From what is known about a table to its encoding, or to the reason why it has none."""

import re
from collections import Counter
from collections.abc import Collection
from typing import Any

from ridgewalk.errors import InputError
from ridgewalk.tables.cells import MISSING, stray_error
from ridgewalk.tables.census import Census
from ridgewalk.tables.columns import Category, Quantity
from ridgewalk.tables.encoding import Encoding
from ridgewalk.tables.format import DETECTED, Format
from ridgewalk.tables.notes import describe
from ridgewalk.tables.roles import Roles
from ridgewalk.tables.rows import Hints
from ridgewalk.tables.table import open_table
from ridgewalk.tables.tally import MAX_LEVELS
from ridgewalk.wording import counted, listed, quoted

MAX_INDICATORS = 5000


class Reread(Exception):
    """A late row overturned what early rows were read with. Read again, with `hints`."""

    def __init__(self, hints: Hints) -> None:
        super().__init__(hints)
        self.hints = hints


class Profile(Census):
    """What a read has learned. It can be pickled and merged, and holds no rows."""

    def encoding(self, reference: bool | Collection[str] = False) -> Encoding:
        """The terms. `reference` drops the first level of every category, or of those named."""
        self.check()
        chosen = (self.used if reference else ()) if isinstance(reference, bool) else reference
        return Encoding.model_validate(
            {
                "target": self.selection.target,
                "features": tuple(self._feature(name, set(chosen)) for name in self.used),
                "ways": dict(self.hints.ways),
                "delimiter": self.format.delimiter,
                "na": self.format.na,
                "spared": tuple(sorted(self.hints.spared)),
            }
        )

    @property
    def notes(self) -> tuple[str, ...]:
        """What was done to the data, in plain sentences."""
        return tuple(describe(self))

    def check(self) -> None:
        """Raise `Reread` if the table must be read again, or `InputError` if it cannot be used."""
        if self.stale:
            raise Reread(self.hints)
        if not self.rows_used:
            why = listed(f"{counted(n, 'row')} {why}" for why, n in sorted(self.dropped.items()))
            raise InputError(f"No rows are left to fit: it has {why or 'no rows of data'}.")
        for name, kind in self.kinds.items():
            if kind in ("number", "date", "boolean") and (cell := self.stray(name)):
                advice = "; if the column holds codes, give --categorical or --exclude"
                raise stray_error(
                    name, kind, cell, "" if name in self.selection.measured else advice
                )
        if len(self.totals) == 1:
            raise InputError(
                f"The first column has {self.totals[0]}, which looks like a row of totals. Delete "
                "the row, or if it is data, name that column in --categorical."
            )
        if summed := self.last_row.totalled(self.selection.target):
            raise InputError(
                f"The last row, {self.last_row.place}, looks like a row of totals: it is the sum "
                f"of the rows above in {listed(map(quoted, summed), 3)}. Delete the row, or if it "
                "is data, move it up."
            )
        for convention in self.conventions:
            measured = convention.name in self.selection.measured
            convention.check(advice="" if measured else ", or give --categorical")
        gaps = [(t.firsts["missing"], n) for n in self.used if (t := self.tallies[n]).missing]
        if gaps and self.selection.missing == "error":
            cell, name = min(gaps)
            raise InputError(
                f"Column {quoted(name)} has a missing value, {cell}. Fill it in, or give "
                "--missing keep or --missing drop."
            )
        self._check_size()

    def _check_size(self) -> None:
        levels = {n: self.tallies[n].distinct for n in self.used if self.kinds[n] == "category"}
        total = sum(count for count in levels.values() if count > 2)
        name = max(levels, key=levels.__getitem__, default=None)
        if name is None or (levels[name] <= MAX_LEVELS and total <= MAX_INDICATORS):
            return
        raise InputError(
            f"Column {quoted(name)} has about {levels[name]:,} levels. The table's {total:,} "
            f"indicators would take {8 * total**2 / 1e6:,.0f} MB for each copy of their moments; "
            f"the limit is {MAX_LEVELS:,} a column and {MAX_INDICATORS:,} in all. Leave it out "
            "with --exclude, use it as --group, or merge its rare levels."
        )

    def _feature(self, name: str, reference: Collection[str]) -> Quantity | Category:
        tally, kind = self.tallies[name], self.kinds[name]
        if kind == "number" or kind == "date":
            spread = tally.spread(kind)
            return Quantity(
                kind=kind,
                name=name,
                mean=spread.mean,
                low=spread.low,
                high=spread.high,
                missing_share=tally.missing / self.rows_used,
            )
        weights = tally.levels or Counter()
        levels, total = sorted(weights, key=_level_order), weights.total()
        return Category(
            name=name,
            levels=tuple(levels),
            shares=tuple(weights[level] / total for level in levels),
            reference=len(levels) == 2 or name in reference,
        )


def profile(
    frame: Any, roles: Roles, format: Format = DETECTED, hints: Hints | None = None
) -> Profile:
    """Profile one part of a table.

    If the merged profile raises `Reread`, profile every part again with the exception's `hints`.
    """
    table = open_table(frame, format)
    whole = Profile.empty(table, roles)
    for chunk in table.chunks():
        whole, rows = whole.read(chunk, hints or Hints())
        rows.folds()
    return whole


def _level_order(level: str) -> tuple[int, float, str]:
    """Codes by value, then words, then the missing level."""
    if re.fullmatch(r"-?[0-9]+(\.[0-9]+)?", level):
        return 0, float(level), level
    return 1 + (level == MISSING), 0.0, level
