"""A fitted table model."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from ridgewalk import datasets
from ridgewalk.data.inputs import is_dask
from ridgewalk.descent.trace import Trace
from ridgewalk.dialects import shown
from ridgewalk.distributed import labelled_map, shuffles
from ridgewalk.errors import Note, NoveltyWarning, warn
from ridgewalk.files import StrPath, check_writable, write_text
from ridgewalk.inference.effect import Effect
from ridgewalk.inference.infer import Inference
from ridgewalk.model.describe import Description
from ridgewalk.model.effects import columns_with_effects, effect_of
from ridgewalk.model.posing import PosedTable
from ridgewalk.model.predicting import Predictions
from ridgewalk.model.record import Record
from ridgewalk.numerics.arrays import Array
from ridgewalk.options import as_names
from ridgewalk.solve.problem import Problem
from ridgewalk.tables.io.table import Table, open_table
from ridgewalk.tables.options import Format

TERMS_SHOWN = 40


@dataclass(frozen=True, eq=False)
class Fit:
    """What a model was made from."""

    posed: PosedTable
    trace: Trace | None
    inference: Inference | None

    @property
    def problem(self) -> Problem:
        return self.posed.problem


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """What `rw.fit` returns and `rw.load` reads. Printing it gives its summary.

    Attributes:
        record: All that `save` writes.
        fit: The problem, descent and inference behind it; None once saved or pickled.
    """

    record: Record
    fit: Fit | None = None

    @property
    def alpha(self) -> float:
        return self.record.figures.alpha

    @property
    def intercept(self) -> float:
        return self.record.intercept.coefficient if self.record.intercept else 0.0

    @property
    def coefficients(self) -> dict[str, float]:
        """By term, in the data's own units."""
        return {term.name: term.coefficient for term in self.record.terms}

    @property
    def standard_errors(self) -> dict[str, float | None]:
        """By term. For ridge they are posterior standard deviations; the lasso has none."""
        return {term.name: term.standard_error for term in self.record.terms}

    def predict(self, table: Any, **format: Any) -> Any:
        """An array with a prediction for each row; for a Dask frame, a lazy one.

        Columns are matched by name. Unseen levels, gaps and values outside the training range
        are counted in a `NoveltyWarning`. `format` takes `rw.fit`'s options for reading a file.
        """
        if is_dask(table):
            predict = partial(Model(self.record).predict, **format)
            if shuffles(table):
                return labelled_map(predict, table, ())
            return table.map_partitions(predict, meta=np.empty(0))
        return self._predict(table, None, format)[0]

    def prediction_interval(
        self, table: Any, level: float = 0.95, **format: Any
    ) -> tuple[Array, Array]:
        """The lower and upper ends of the interval for a new observation at each row."""
        _, lower, upper = self._predict(table, level, format)
        return lower, upper

    def _predict(self, table: Any, level: float | None, format: dict[str, Any]) -> list[Array]:
        predictions = Predictions(self.record, table_of(table, _format(format)), level)
        parts = [columns for _, columns in predictions]
        warn(Note(note, NoveltyWarning) for note in predictions.notes)
        return [np.concatenate(column) for column in zip(*parts, strict=True)]

    def effects(self, columns: str | Sequence[str] | None = None) -> dict[str, Effect]:
        """What each column adds to the prediction; by default each that is not absorbed."""
        names = (
            columns_with_effects(self.record) if columns is None else as_names(columns, "columns")
        )
        found = (effect_of(self.record, name) for name in names)
        return {effect.column: effect for effect in found}

    def summary(self, terms: int = TERMS_SHOWN) -> Description:
        """The coefficients, at most the largest `terms` of them, and the fit in figures."""
        return Description(self.record, terms)

    def to_dict(self) -> dict[str, Any]:
        """Everything in the summary at full precision, as `--json` prints it."""
        record, terms = self.record, self.record.terms
        return {
            "target": record.encoding.target,
            "degree": record.degree,
            **record.figures.model_dump(),
            "verdict": record.figures.verdict and shown(record.figures.verdict),
            "intercept": self.intercept,
            "intercept_standard_error": record.intercept and record.intercept.standard_error,
            "coefficients": self.coefficients,
            "standard_errors": self.standard_errors,
            "terms": [term.model_dump() for term in (record.intercept, *terms) if term],
            "choices": record.choices.model_dump(mode="json"),
            "bands": [band.model_dump() for band in record.bands],
            "notes": list(map(shown, (*record.notes, *record.warnings, *record.findings))),
        }

    def report(self, path: StrPath | None = None) -> str:
        """One offline HTML page, which is written to `path` if there is one.

        A loaded model has no rows, so its page has no validation curve or residuals.
        """
        from ridgewalk.model.report import report  # Matplotlib takes a while to load

        if path is not None:
            check_writable(path, self._inputs)
        page = report(self.record, self.fit)
        if path is not None:
            write_text(path, page)
        return page

    def save(self, path: StrPath) -> None:
        """Write it as JSON, whole or not at all."""
        check_writable(path, self._inputs)
        write_text(path, self.record.model_dump_json(indent=1) + "\n")

    @property
    def _inputs(self) -> tuple[Path, ...]:
        return self.fit.posed.reading.paths if self.fit else ()

    def __reduce__(self) -> "tuple[type[Model], tuple[Record]]":
        return Model, (self.record,)

    def __repr__(self) -> str:
        return repr(self.summary())

    def _repr_html_(self) -> str:
        return self.summary()._repr_html_()


def _format(options: dict[str, Any]) -> Format:
    if unknown := set(options) - {field.name for field in fields(Format)}:
        raise TypeError(
            f"A prediction has no option {min(unknown)!r}. For intervals, call prediction_interval."
        )
    return Format(**options)


def table_of(source: Any, format: Format) -> Table:
    example = datasets.example(source)
    return open_table(example.table if example else source, format)
