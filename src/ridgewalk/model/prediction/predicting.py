"""Predictions for a table, a chunk at a time."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import chain, count

import numpy as np
import polars as pl
from scipy.special import ndtri

from ridgewalk.errors import InputError
from ridgewalk.model.prediction.distance import (
    NO_TIME,
    Distance,
    about_no_time,
    distance_of,
    time_in,
    times_of,
)
from ridgewalk.model.prediction.intervals import Intervals, Kind, Variance
from ridgewalk.model.prediction.new_rows import NewRows, encode_rows
from ridgewalk.model.prediction.novelty import Novelty
from ridgewalk.model.record import Record
from ridgewalk.names import fold
from ridgewalk.numerics.arrays import Array
from ridgewalk.tables.io.table import Table
from ridgewalk.wording import counted, quoted

MEANS_REACH = 1  # past a variance function's ends; further growth widens a mean's interval only


class Predictions:
    """Go through the table's `chunks` with their predictions, then read the `notes`.

    The predictions are followed by the two ends of each of the `kinds` of interval. If `strict`,
    an unseen level or a gap is refused.
    """

    def __init__(
        self,
        record: Record,
        table: Table,
        kinds: Sequence[Kind] = (),
        level: float = 0.95,
        *,
        strict: bool = False,
    ) -> None:
        self.record, self.table, self.kinds, self.strict = record, table, kinds, strict
        self.intervals = Intervals(record, level, kinds) if kinds else None
        self.undetermined = 0
        self.novelty, self.remarks = Novelty(), list[str]()
        # A heavier row has a narrower interval, and less smearing, so weights are read if there.
        smeared = record.scale is not None and record.scale.follows_weight
        self.weights = weights_in(table, record) if smeared or "prediction" in kinds else None
        # A later one has a wider interval, and more smearing if the noise has grown.
        timed = smeared and record.variance is not None and record.variance.follows_time
        self.time = time_in(table, record) if kinds or timed else None
        if timed or "prediction" in kinds:
            self.remarks += about_no_time(table, record, "predictions" if timed else "intervals")
        if (smeared or "prediction" in kinds) and record.weights and not self.weights:
            what = "predictions" if smeared else "intervals"
            note = f"The table has no weights, so the {what} are for the average weight."
            self.remarks.append(note)

    @property
    def notes(self) -> tuple[str, ...]:
        if not self.undetermined:
            return (*self.remarks, *self.novelty.notes)
        endless = (
            f"The intervals of {counted(self.undetermined, 'row')} are infinite. Columns that were "
            "dependent in training are not so there, and the data cannot say what that does."
        )
        return (*self.remarks, *self.novelty.notes, endless)

    def chunks(
        self, numbers: Sequence[str] = (), *, whole: bool = False
    ) -> Iterator[tuple[NewRows, list[Array]]]:
        """`numbers` and `whole` are as for `encode_rows`."""
        equation, sources = self.record.to_equation(), self.record.encoding.sources
        numbers = [*numbers, *filter(None, [self.weights, self.time.name if self.time else None])]
        for rows in encode_rows(self.record.encoding, self.table, whole=whole, numbers=numbers):
            distance, novelty = NO_TIME, rows.novelty
            if self.time:
                distance = distance_of(rows, self.record, self.time)
                novelty += Novelty(far=+Counter({self.time.name: distance.far}))
            curves = self.record.splines
            between = {sources[s.column]: s.blind_rows(rows.X[:, s.column]) for s in curves}
            novelty += Novelty(between=+Counter(between))
            self.novelty += novelty
            if self.strict:
                rows.novelty.refuse()
            weights = self._checked_weights(rows, self.weights) if self.weights else None
            columns = self._columns(equation(rows.X)[:, 0], rows, weights, distance)
            yield rows._replace(novelty=novelty), columns

    def _columns(
        self, fitted: Array, rows: NewRows, weights: Array | None, distance: Distance
    ) -> list[Array]:
        scale, function = self.record.scale, self.record.variance
        if not (scale or self.intervals):
            return [fitted]
        each = rows.findings.items()
        unknown = {name: found["missing"] | found.get("unseen", False) for name, found in each}
        filled = np.full(len(fitted), self.record.mean_weight)
        filled = filled if weights is None else np.where(weights > 0, weights, filled)
        known = self.record.encoding, rows.X, fitted, filled, unknown, times_of(rows, self.record)
        uneven = function.at(*known) if function and self.intervals else None
        halves = self._half_widths(rows, filled, distance, uneven)
        if not scale:
            return [fitted, *chain(*([fitted - half, fitted + half] for half in halves))]
        more, own = scale.added_variance(weights, unknown), np.zeros(len(fitted))
        if function:
            variance, dof = function.at(*known, furthest=MEANS_REACH)
            own = scale.beyond_even(variance / filled, dof)
        mean = partial(scale.mean, more=more + own)
        columns = [mean(fitted)]
        for kind, half in zip(self.kinds, halves, strict=True):
            if kind == "mean" and self.intervals:
                z, margins = float(ndtri(self.intervals.tail)), None
                if function and uneven:  # its growth past an end may stop at once, or go on
                    variance, dof = np.stack([function.at(*known, furthest=0), uneven], axis=1)
                    margins = scale.margins(own, variance / filled, dof, z)
                half = np.hypot(half, z * scale.error(fitted, margins))
            way = mean if kind == "mean" else scale.inverse
            columns.extend(np.sort([*map(way, fitted + np.array([[-1], [1]]) * half)], axis=0))
        return columns

    def _half_widths(
        self, rows: NewRows, weights: Array, distance: Distance, noise: Variance | None
    ) -> list[Array]:
        if self.intervals is None:
            return []
        halves = self.intervals.half_widths(rows.X, weights, rows.findings, distance, noise)
        self.undetermined += int(np.isinf(halves[0]).sum())
        return halves

    def _checked_weights(self, rows: NewRows, name: str) -> Array:
        """A gap among them is counted, or refused, as one in a feature is."""
        given = rows.numbers[name]
        if (given < 0).any():
            raise InputError(
                f"Column {quoted(name)} has a negative weight in "
                f"{rows.chunk.place(int((given < 0).argmax()))}. Correct it, or make it 0."
            )
        if name not in rows.findings and (gaps := np.isnan(given)).any():
            first = {name: rows.chunk.cell(pl.Series(given), int(gaps.argmax()))}
            self.novelty += Novelty(missing=Counter({name: int(gaps.sum())}), first_missing=first)
            if self.strict:
                self.novelty.refuse()
        return given

    def frames(self) -> Iterator[pl.DataFrame]:
        """The table's own columns, and the predictions beside them."""
        ends = [f"{kind}_{end}" for kind in self.kinds for end in ("lower", "upper")]
        names, taken = ["prediction", *ends], set(self.table.names)
        kept_apart = {*names, "prediction_lower", "prediction_upper"}
        suffixes = ("" if k == 1 else f"_{k}" for k in count(1))
        suffix = next(s for s in suffixes if not taken & {name + s for name in kept_apart})
        if suffix:
            new = quoted(names[0] + suffix)
            self.remarks.append(f"The table has predictions already; the new ones are {new}.")
        for rows, columns in self.chunks(whole=True):
            named = zip(names, columns, strict=True)
            yield rows.chunk.frame.hstack([pl.Series(name + suffix, each) for name, each in named])


def weights_in(table: Table, record: Record) -> str | None:
    """The name of the model's column of weights, if the table has it."""
    name = record.weights
    return name if name and fold(name) in map(fold, table.names) else None
