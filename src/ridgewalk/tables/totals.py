"""Telling a last row of totals from a row of data, by its numbers alone."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from math import isclose, isfinite

import numpy as np

from ridgewalk.tables.chunk import Floats
from ridgewalk.tables.column_profile import ColumnProfile, ValueStatistics
from ridgewalk.tables.used_rows import UsedRows

_DIGITS = 4  # to which a total must agree, since a spreadsheet saves its cells rounded


@dataclass(frozen=True)
class Sum:
    """A column's last value, and the sum and largest size of those above. A gap counts as 0."""

    last: float = 0.0
    above: float = 0.0
    peak: float = 0.0

    @classmethod
    def of(cls, values: Floats, statistics: ValueStatistics) -> "Sum":
        above, last, peak = values[:-1], float(values[-1]), max(-statistics.low, statistics.high)
        if abs(last) >= peak:  # otherwise the known range spares a pass over the column
            peak = float(np.abs(above).max(initial=0))
        with np.errstate(invalid="ignore", over="ignore"):  # infinities are reported elsewhere
            return cls(last, float(above.sum()), peak)

    def then(self, below: "Sum") -> "Sum":
        peak = max(self.peak, abs(self.last), below.peak)
        return Sum(below.last, self.above + self.last + below.above, peak)

    @property
    def adds_up(self) -> bool:
        """Doubling (1, 1, 2, 4) and a repeat among zeros add up too, but do not stand out."""
        stands_out = isfinite(self.last) and abs(self.last) > 2 * self.peak
        return stands_out and isclose(self.last, self.above, rel_tol=10**-_DIGITS)

    @property
    def digits(self) -> int:
        """The significant digits of the last value."""
        return len(f"{abs(self.last):e}".partition("e")[0].replace(".", "").rstrip("0"))


@dataclass(frozen=True)
class LastRow:
    """Where the last row so far is, and how each column of numbers stands to it."""

    place: str = ""
    sums: Mapping[str, Sum] = field(default_factory=dict)

    @classmethod
    def of(cls, rows: UsedRows, columns: Mapping[str, ColumnProfile]) -> "LastRow":
        if not rows:
            return cls()
        sums = {}
        for name, column in columns.items():
            cells = rows.cells[name]
            if (values := cells.values.get("number")) is not None:
                filled = np.where(cells.blank, 0.0, values) if column.missing else values
                sums[name] = Sum.of(filled, column.statistics("number"))
        return cls(rows.chunk.place(-1), sums)

    def then(self, below: "LastRow") -> "LastRow":
        if not (self.place and below.place):
            return self if self.place else below
        names = {**self.sums, **below.sums}
        sums = {n: self.sums.get(n, Sum()).then(below.sums.get(n, Sum())) for n in names}
        return LastRow(below.place, sums)

    def totalled(self, target: str) -> list[str]:
        """The columns that the row adds up, or none if that could well be chance."""
        found = {name: s for name, s in self.sums.items() if s.adds_up}
        filled = sum(isfinite(s.last) and s.last != 0 for s in self.sums.values())
        # Among many columns, one may add up by chance; and so may a few small or round numbers.
        broad = target in found or 2 * len(found) >= filled
        precise = sum(s.digits for s in found.values()) >= _DIGITS
        towering = any(abs(s.last) > 10 * s.peak for s in found.values())
        return list(found) if broad and (precise or towering) else []
