"""How far in time the rows to be predicted are from those that the fit has seen."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ridgewalk.model.horizons import Backtest
from ridgewalk.model.layout import levels_in
from ridgewalk.model.prediction.new_rows import NewRows
from ridgewalk.model.record import Record
from ridgewalk.names import fold
from ridgewalk.numerics.arrays import Array
from ridgewalk.tables.columns import Quantity
from ridgewalk.tables.io.table import Table
from ridgewalk.wording import quoted

FAR = 0.05  # of the training span; beyond it, a bend that the past hides soon tells


class Distance(NamedTuple):
    """NaN for a row with no time.

    Attributes:
        ahead: After the training times, or if negative before them.
        unseen: From the nearest of them, or from those of the row's own unit if they are further.
        far: How many rows that is far for.
    """

    ahead: Array
    unseen: Array
    far: int = 0


NO_TIME = Distance(np.full(1, np.nan), np.full(1, np.nan))


def distance_of(rows: NewRows, record: Record, time: Quantity) -> Distance:
    times, forecast = rows.numbers[time.name], _forecast(record)
    ahead = times - np.clip(times, time.low, time.high)
    unseen = np.abs(ahead)
    for start, end in forecast.holes if forecast else ():
        unseen = np.maximum(unseen, np.minimum(times - start, end - times))
    if forecast and (units := forecast.units) and (found := rows.findings.get(units.name)):
        levels = levels_in(record.encoding, record.encoding.category(units.name), rows.X)
        first, last = (np.take(end, levels, mode="clip") for end in (units.first, units.last))
        known = ~(found["unseen"] | found["missing"])
        unseen = np.maximum(unseen, np.maximum(first - times, times - last) * known)
    return Distance(ahead, unseen, int(np.count_nonzero(unseen > FAR * (time.high - time.low))))


def times_of(rows: NewRows, record: Record) -> Array | None:
    """A row with no time is at the backtest's middle horizon."""
    if not (time := record.encoding.time):
        return None
    usual = time.high + (forecast.middle.ahead if (forecast := _forecast(record)) else 0)
    return np.nan_to_num(rows.numbers.get(time.name, np.full(len(rows.X), usual)), nan=usual)


def time_in(table: Table, record: Record) -> Quantity | None:
    """The model's time, if the table has it."""
    time = record.encoding.time
    return time if time and fold(time.name) in map(fold, table.names) else None


def about_no_time(table: Table, record: Record, what: str = "intervals") -> Iterator[str]:
    time, forecast = record.encoding.time, _forecast(record)
    if time and forecast and not time_in(table, record):
        share = forecast.middle.ahead / (time.high - time.low)
        yield (
            f"The table has no {quoted(time.name)}, so the {what} are for {share:.0%} of the "
            "training span ahead. Add that column to give each row its own horizon."
        )


def _forecast(record: Record) -> Backtest | None:
    return record.spread.unknowns.forecast if record.spread and record.spread.unknowns else None
