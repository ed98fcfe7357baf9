"""How well a model predicts rows whose targets are known."""

import functools
import math
from dataclasses import asdict, dataclass, field
from operator import add
from typing import Any

import numpy as np

from ridgewalk.display import Grid, Tabular, number, percent, share
from ridgewalk.distributed import delayed, partitions_of, tree_reduce
from ridgewalk.errors import InputError
from ridgewalk.formula.expressions import Expression, columns_in, evaluate, written
from ridgewalk.model.prediction.distance import about_no_time
from ridgewalk.model.prediction.new_rows import NewRows
from ridgewalk.model.prediction.novelty import Novelty
from ridgewalk.model.prediction.predicting import Predictions, weights_in
from ridgewalk.model.record import Record
from ridgewalk.numerics.arrays import Array, Mask
from ridgewalk.options import check_number
from ridgewalk.tables.io.table import Table, open_part, open_table
from ridgewalk.tables.options import Format
from ridgewalk.wording import counted, printable, quoted


@dataclass(frozen=True, repr=False)
class Score(Tabular):
    """A model's errors on a table, in the target's own units.

    Attributes:
        rmse: The root of the weighted mean squared error.
        r2: About the weighted mean of these rows. None if their targets are all alike.
        coverage: The share of the rows that lie within their prediction intervals at `level`.
            None if the model has no intervals.
        rows_used, rows_left_out: Those left out have no target, or a weight of zero.
    """

    target: str
    rmse: float
    r2: float | None
    coverage: float | None
    level: float
    rows_used: int
    rows_left_out: int
    notes: tuple[str, ...]

    def to_dict(self) -> dict[str, Any]:
        """As `--json` prints it."""
        return asdict(self) | {"notes": list(self.notes)}

    def grid(self) -> Grid:
        covered = "" if self.coverage is None else f"{100 * self.coverage:.1f}%"
        figures = {"RMSE": number(self.rmse), "R²": share(self.r2)}
        figures[f"within {percent(self.level)} intervals"] = covered
        figures = {label: text for label, text in figures.items() if text}
        title = f"{printable(self.target)}, in its own units, on {counted(self.rows_used, 'row')}"
        if self.rows_left_out:
            title += f", leaving out {self.rows_left_out:,} with no target or no weight"
        return Grid(list(figures), [list(figures.values())], labels=0, title=f"Errors in {title}")


@dataclass(frozen=True)
class _Sums:
    """Of some rows, which add with `+`. `squares` are about the `mean` (Chan's update)."""

    rows: int = 0
    left_out: int = 0
    covered: int = 0
    weight: float = 0.0
    errors: float = 0.0
    mean: float = 0.0
    squares: float = 0.0
    novelty: Novelty = field(default_factory=Novelty)

    def __add__(self, other: "_Sums") -> "_Sums":
        weight, step = self.weight + other.weight, other.mean - self.mean
        part = other.weight / (weight or 1)
        return _Sums(
            self.rows + other.rows,
            self.left_out + other.left_out,
            self.covered + other.covered,
            weight,
            self.errors + other.errors,
            self.mean + part * step,
            self.squares + other.squares + self.weight * part * step**2,
            self.novelty + other.novelty,
        )


def score(record: Record, table: Table, level: float) -> Score:
    return _score(record, table, _sums(record, table, level), level)


def score_on_dask(record: Record, frame: Any, format: Format, level: float) -> Score:
    """Each partition is scored where it is."""
    of_part = delayed(lambda k, part: _sums(record, open_part(part, format, k), level))
    sums = tree_reduce([of_part(*each) for each in enumerate(partitions_of(frame))], add)
    return _score(record, open_table(frame._meta, format), sums, level)


def _target(record: Record) -> Expression:
    """What the model predicts."""
    name = record.encoding.target
    return record.scale.target if record.scale else record.encoding.derived.get(name, name)


def _sums(record: Record, table: Table, level: float) -> _Sums:
    check_number(level, "--level", below=1, positive=True)
    target, weights = _target(record), weights_in(table, record)
    predictions = Predictions(record, table, ["prediction"] if record.spread else [], level)

    def of_chunk(rows: NewRows, columns: list[Array]) -> _Sums:
        y = evaluate(target, rows.numbers, rows.chunk.place)
        w = _weights(rows, weights, ~np.isnan(y)) if weights else np.ones(len(y))
        used = ~np.isnan(y) & (w > 0)
        y, w, fitted, *ends = (each[used] for each in (y, w, *columns))
        covered = np.count_nonzero((ends[0] <= y) & (y <= ends[1])) if ends else 0
        # Measured from one of them, targets that are all alike have no squares at all.
        mean = float(y[0] + np.average(y - y[0], weights=w)) if len(y) else 0.0
        errors, squares = (float(w @ (y - each) ** 2) for each in (fitted, mean))
        counts = len(y), len(used) - len(y), int(covered)
        return _Sums(*counts, float(w.sum()), errors, mean, squares, rows.novelty)

    chunks = predictions.chunks([*columns_in(target), *filter(None, [weights])])
    return functools.reduce(add, (of_chunk(*chunk) for chunk in chunks))


def _weights(rows: NewRows, name: str, needed: Mask) -> Array:
    weights = rows.numbers[name]
    if len(wrong := np.flatnonzero(needed & ~(weights >= 0))):
        fault = "a negative weight" if weights[wrong[0]] < 0 else "a missing value"
        raise InputError(
            f"Column {quoted(name)} has {fault} in {rows.chunk.place(wrong[0])}. "
            "Correct it, or make it 0 to leave the row out."
        )
    return weights


def _score(record: Record, table: Table, sums: _Sums, level: float) -> Score:
    target, weighted = written(_target(record)), weights_in(table, record)
    if not sums.rows:
        raise InputError(
            f"No row has a value of {quoted(target)}{' and a weight above 0' * bool(weighted)}, so "
            "there is nothing to score. Give rows whose targets are known."
        )
    notes = (*about_no_time(table, record), *sums.novelty.notes)
    if record.weights and not weighted:
        notes = (f"There is no column {quoted(record.weights)}, so the rows count alike.", *notes)
    return Score(
        target=target,
        rmse=math.sqrt(sums.errors / sums.weight),
        r2=1 - sums.errors / sums.squares if sums.squares else None,
        coverage=sums.covered / sums.rows if record.spread else None,
        level=level,
        rows_used=sums.rows,
        rows_left_out=sums.left_out,
        notes=notes,
    )
