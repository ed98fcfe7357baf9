"""A fitted table model."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

import numpy as np

from ridgewalk import datasets
from ridgewalk.data.inputs import is_dask
from ridgewalk.dialects import shown
from ridgewalk.distributed import map_rows, warn_of_partition
from ridgewalk.errors import InputError, Note, NoveltyWarning, quietly, redirected, warn
from ridgewalk.files import StrPath, check_writable, write_text
from ridgewalk.inference.effect import Effect
from ridgewalk.inference.infer import Inference
from ridgewalk.model.effects import columns_with_effects, effect_of
from ridgewalk.model.estimates import Estimates, coefficient_frame
from ridgewalk.model.hypotheses.wald_test import WaldTest, wald_test
from ridgewalk.model.measuring.fit import Fit
from ridgewalk.model.prediction.intervals import Kind
from ridgewalk.model.prediction.predicting import Predictions
from ridgewalk.model.prediction.scoring import Score, score, score_on_dask
from ridgewalk.model.presenting.describe import Description
from ridgewalk.model.record import Record
from ridgewalk.numerics.arrays import Array
from ridgewalk.numerics.frozen import cached_property
from ridgewalk.options import as_names
from ridgewalk.tables.io.table import Table, open_part, open_table
from ridgewalk.tables.options import Format

TERMS_SHOWN = 40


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

    @property
    def covariance(self) -> Any:
        """Of the intercept and the coefficients, under the fit's own errors, as a pandas frame.

        For ridge it is the posterior's. A term that has no standard error has NaN.
        """
        return Estimates.of(self.record, self._inference).covariance_frame()

    @cached_property
    def residuals(self) -> Array:
        """The target less its fitted value for each row used, unweighted and on the fitted scale.

        A table that was streamed is read again.
        """
        if self.fit is None:
            raise InputError(
                "A saved model has no rows, and so no residuals. Subtract model.predict(table) "
                "from the target, or fit again."
            )
        equation = self.record.to_equation()
        return np.asarray(self.fit.posed.rows.collect(lambda b: (b.y - equation(b.X))[:, 0]))

    def to_frame(self) -> Any:
        """The table of coefficients as a pandas frame, with a row for each term by its name."""
        return coefficient_frame(self.record)

    def test(self, hypothesis: str | Sequence[str]) -> WaldTest:
        """Test linear constraints together, under the fit's own errors. For least squares only.

        Args:
            hypothesis: Such as "a = b, 2*c - d = 1", or a list of such. A bare name is held to 0,
                and that of a category or of its interaction means all of its terms.
        """
        return wald_test(self.record, self._inference, hypothesis)

    def predict(self, table: Any, *, strict: bool = False, **format: Any) -> Any:
        """An array with a prediction for each row; for a Dask frame, a lazy one.

        The table may also be one record, as a dict or a pandas row, or a list of them. Columns are
        matched by name. Unseen levels, gaps and values outside the training range are counted in a
        `NoveltyWarning`; if `strict`, the first two are refused. `format` takes `rw.fit`'s options
        for reading a file.
        """
        return self._predict(table, _format(format), strict=strict)[0]

    def prediction_interval(
        self, table: Any, level: float = 0.95, *, strict: bool = False, **format: Any
    ) -> tuple[Array, Array]:
        """The lower and upper ends of the interval for a new observation at each row."""
        _, lower, upper = self._predict(table, _format(format), ["prediction"], level, strict)
        return lower, upper

    def mean_interval(
        self, table: Any, level: float = 0.95, *, strict: bool = False, **format: Any
    ) -> tuple[Array, Array]:
        """The same for the target's mean at each row: a confidence interval for the fit."""
        _, lower, upper = self._predict(table, _format(format), ["mean"], level, strict)
        return lower, upper

    def _predict(
        self,
        table: Any,
        format: Format,
        kinds: Sequence[Kind] = (),
        level: float = 0.95,
        strict: bool = False,
    ) -> list[Any]:
        if is_dask(table):
            model = Model(self.record)
            with quietly():  # a column that is lacking is refused before any work is sent
                model._predict(table._meta, format, kinds, level, strict)

            def lazy(column: int) -> Any:
                def of_part(part: Any, number: int) -> Any:
                    rows = open_part(part, format, number)
                    with redirected(warn_of_partition):
                        return model._predict(rows, format, kinds, level, strict)[column]

                return map_rows(of_part, table)

            return list(map(lazy, range(1 + 2 * len(kinds))))
        if isinstance(table, list) and not table:  # of records
            table = dict.fromkeys(self.record.encoding.columns, ())
        predictions = Predictions(self.record, table_of(table, format), kinds, level, strict=strict)
        parts = [columns for _, columns in predictions.chunks()]
        warn(Note(note, NoveltyWarning) for note in predictions.notes)
        return [np.concatenate(column) for column in zip(*parts, strict=True)]

    def score(self, table: Any, level: float = 0.95, **format: Any) -> Score:
        """The RMSE, R² and the intervals' coverage on a table that has the target too.

        Rows count by the model's column of weights, and those without a target are left out.
        """
        if is_dask(table):
            found = score_on_dask(self.record, table, _format(format), level)
        else:
            found = score(self.record, table_of(table, _format(format)), level)
        warn(Note(note, NoveltyWarning) for note in found.notes)
        return found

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
        from ridgewalk.model.presenting.report import report  # Matplotlib takes a while to load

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
    def _inference(self) -> Inference | None:
        return self.fit.inference if self.fit else None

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
        hint = " For intervals, call prediction_interval." * ("interval" in min(unknown))
        raise TypeError(f"There is no option {min(unknown)!r}.{hint}")
    return Format(**options)


def table_of(source: Any, format: Format) -> Table:
    example = datasets.example(source)
    return open_table(example.table if example else source, format)
