"""A summary that is the centred rows themselves, for a solver that looks at few of the columns."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ridgewalk.data.array_rows import ArrayRows
from ridgewalk.data.qr import QRSummary, centred_rows
from ridgewalk.data.rows import Block
from ridgewalk.data.summary import Fields
from ridgewalk.numerics.arrays import Array, Indices, to_host


@dataclass(frozen=True, eq=False, repr=False)
class RowSummary(QRSummary):
    """R and qty are never rotated to a triangle, however many rows they have."""

    precision_rows = 64

    @staticmethod
    def of_rows(rows: ArrayRows, positions: Indices | None = None) -> "RowSummary":
        """Of all the rows that are used, or of those at these positions among them."""
        rows.check_unchanged()
        block = rows.block(0, rows.count)
        return RowSummary.of(block if positions is None else block.take(positions))

    @staticmethod
    def _summarize(block: Block, weight: float) -> Fields:
        X, y, mean = centred_rows(block, weight)
        return {"mean": mean, "R": to_host(X), "qty": to_host(y), "rss": np.zeros(y.shape[1])}

    def _with(self, row: Array, other: Self | None = None) -> Fields:
        parts, (x, y) = [self] if other is None else [self, other], np.split(row, [self.features])
        R, qty = [part.R for part in parts], [part.qty for part in parts]
        return {"R": np.vstack([*R, x]), "qty": np.vstack([*qty, y]), "rss": self.rss}
