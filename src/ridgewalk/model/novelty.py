"""What the rows to be predicted hold that the training rows did not."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from ridgewalk.tables.columns import Findings
from ridgewalk.tables.parse.cells import Cells
from ridgewalk.wording import listed, quoted, rows_by_column


@dataclass(frozen=True)
class Novelty:
    """Counts of rows by column, which add with `+`, and an unseen level of each column."""

    unseen: Counter[str] = field(default_factory=Counter)
    outside: Counter[str] = field(default_factory=Counter)
    missing: Counter[str] = field(default_factory=Counter)
    examples: dict[str, str] = field(default_factory=dict)

    @classmethod
    def of(cls, findings: Mapping[str, Findings], cells: Mapping[str, Cells]) -> "Novelty":
        novelty = cls()
        for name, found in findings.items():
            for what, rows in found.items():
                if count := int(np.count_nonzero(rows)):
                    getattr(novelty, what)[name] = count
            if "unseen" in found and (cell := cells[name].first(found["unseen"])):
                novelty.examples[name] = cell.text
        return novelty

    def __add__(self, other: "Novelty") -> "Novelty":
        counts = self.unseen + other.unseen, self.outside + other.outside
        return Novelty(*counts, self.missing + other.missing, other.examples | self.examples)

    @property
    def notes(self) -> tuple[str, ...]:
        examples = listed(quoted(self.examples[name], 30) for name in self.unseen)
        unseen = f"Levels not seen in training (such as {examples})"
        findings = {
            f"{unseen}, predicted as the average level": self.unseen,
            "Values outside the training range": self.outside,
            "Missing values, treated as in training or else as the average": self.missing,
        }
        return tuple(f"{what}: {rows_by_column(rows)}." for what, rows in findings.items() if rows)
