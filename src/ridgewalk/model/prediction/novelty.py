"""What the rows to be predicted hold that the training rows did not."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from ridgewalk.errors import InputError
from ridgewalk.tables.chunk import Cell
from ridgewalk.tables.columns import Findings
from ridgewalk.tables.parse.cells import Cells
from ridgewalk.wording import listed, quoted, rows_by_column


@dataclass(frozen=True)
class Novelty:
    """Counts of rows by column, which add with `+`, and each one's first unseen level and gap."""

    unseen: Counter[str] = field(default_factory=Counter)
    outside: Counter[str] = field(default_factory=Counter)
    missing: Counter[str] = field(default_factory=Counter)
    far: Counter[str] = field(default_factory=Counter)  # of forecasts with intervals
    between: Counter[str] = field(default_factory=Counter)  # in a curve's long hole
    first_unseen: dict[str, Cell] = field(default_factory=dict)
    first_missing: dict[str, Cell] = field(default_factory=dict)

    @classmethod
    def of(cls, findings: Mapping[str, Findings], cells: Mapping[str, Cells]) -> "Novelty":
        novelty = cls()
        for name, found in findings.items():
            for what, rows in found.items():
                if count := int(np.count_nonzero(rows)):
                    getattr(novelty, what)[name] = count
                    if what != "outside":
                        getattr(novelty, f"first_{what}")[name] = cells[name].first(rows)
        return novelty

    def __add__(self, other: "Novelty") -> "Novelty":
        return Novelty(
            self.unseen + other.unseen,
            self.outside + other.outside,
            self.missing + other.missing,
            self.far + other.far,
            self.between + other.between,
            other.first_unseen | self.first_unseen,
            other.first_missing | self.first_missing,
        )

    def refuse(self) -> None:
        """Raise at the first unseen level or gap, if there is any."""
        faults = [
            (cell.row, f"{quoted(name)} has {cell}, a level not seen in training. Correct it")
            for name, cell in self.first_unseen.items()
        ]
        faults += [
            (cell.row, f"{quoted(name)} has a missing value in {cell.place}. Fill it in")
            for name, cell in self.first_missing.items()
        ]
        if faults:
            raise InputError(f"Column {min(faults)[1]}, or leave out --strict.")

    @property
    def notes(self) -> tuple[str, ...]:
        examples = listed(quoted(self.first_unseen[name].text, 30) for name in self.unseen)
        unseen = f"Levels not seen in training (such as {examples})"
        far = (
            "Forecasts beyond 5% of the training span, where a wandering too slow to show in the "
            "past can carry a series out of its intervals"
        )
        findings = {
            f"{unseen}, predicted as the average level": self.unseen,
            "Values outside the training range": self.outside,
            "Values in a long gap of the training ones, where a curve is a guess": self.between,
            far: self.far,
            "Missing values, treated as in training or else as the average": self.missing,
        }
        return tuple(f"{what}: {rows_by_column(rows)}." for what, rows in findings.items() if rows)
