"""Predictions for a table, a chunk at a time."""

from collections.abc import Iterator
from itertools import count
from typing import Any

import numpy as np
import polars as pl

from ridgewalk.model.intervals import Intervals
from ridgewalk.model.new_rows import encode_rows
from ridgewalk.model.novelty import Novelty
from ridgewalk.model.record import Record
from ridgewalk.numerics.arrays import Array
from ridgewalk.tables.columns import Quantity
from ridgewalk.tables.encoding import Encoding
from ridgewalk.tables.io.table import Table
from ridgewalk.wording import counted, quoted

NAMES = ("prediction", "prediction_lower", "prediction_upper")


class Predictions:
    """Iterate for each chunk of the table with its predictions, then read the `notes`.

    With a `level`, each prediction comes with the ends of its interval.
    """

    def __init__(self, record: Record, table: Table, level: float | None = None) -> None:
        self.record, self.table, self.level = record, table, level
        self.intervals = None if level is None else Intervals(record, level)
        self.undetermined = 0
        self.novelty, self.remarks = Novelty(), list[str]()

    @property
    def notes(self) -> tuple[str, ...]:
        endless = (
            f"The intervals of {counted(self.undetermined, 'row')} are infinite. Columns that were "
            "dependent in training are not so there, and the data cannot say what that does."
        )
        return (*self.remarks, *self.novelty.notes, *[endless] * bool(self.undetermined))

    def __iter__(self) -> Iterator[tuple[pl.DataFrame, list[Array]]]:
        return self._chunks(whole=False)

    def _chunks(self, *, whole: bool) -> Iterator[tuple[pl.DataFrame, list[Array]]]:
        equation, width = self.record.to_equation(), self.record.encoding.width
        encoding, weight_term = self._with_weights()
        for chunk, X, novelty, findings in encode_rows(encoding, self.table, whole=whole):
            self.novelty += novelty
            own = X if X.shape[1] == width else np.delete(X, weight_term or 0, axis=1)
            fitted = equation(own)[:, 0]
            if self.intervals is None or self.record.spread is None:
                yield chunk, [fitted]
                continue
            average = self.record.spread.mean_weight
            given = np.zeros(1) if weight_term is None else X[:, weight_term]
            weights = np.where(given > 0, given, average)
            half = self.intervals.half_width(own, weights, findings)
            self.undetermined += int(np.isinf(half).sum())
            yield chunk, [fitted, fitted - half, fitted + half]

    def _with_weights(self) -> tuple[Encoding, int | None]:
        """An interval is narrower for a heavier row, so the weights are read if they are there."""
        encoding, name, spread = self.record.encoding, self.record.weights, self.record.spread
        if self.level is None or name is None or spread is None:
            return encoding, None
        name = next((own for own in self.table.names if own.casefold() == name.casefold()), None)
        if name is None:
            note = "The table has no weights, so the intervals are for the average weight."
            self.remarks.append(note)
            return encoding, None
        if name in encoding.terms:
            return encoding, encoding.terms.index(name)
        span: Any = dict(mean=spread.mean_weight, low=0, high=1e300, missing_share=0)
        column = Quantity(kind="number", name=name, **span)
        return encoding.model_copy(update={"features": (*encoding.features, column)}), len(
            encoding.terms
        )

    def frames(self) -> Iterator[pl.DataFrame]:
        """The table's own columns, and the predictions beside them."""
        taken = set(self.table.names)
        suffixes = ("" if k == 1 else f"_{k}" for k in count(1))
        suffix = next(s for s in suffixes if not taken & {name + s for name in NAMES})
        if suffix:
            new = quoted(NAMES[0] + suffix)
            self.remarks.append(f"The table has predictions already; the new ones are {new}.")
        for chunk, columns in self._chunks(whole=True):
            named = zip(NAMES, columns, strict=False)
            yield chunk.hstack([pl.Series(name + suffix, column) for name, column in named])
