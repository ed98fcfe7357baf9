"""A table posed as a problem: read, encoded, and with its degree and penalty chosen."""

from __future__ import annotations

import contextlib
import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ridgewalk import datasets
from ridgewalk.data.inputs import is_dask
from ridgewalk.descent.trace import Trace
from ridgewalk.display import progress_bar
from ridgewalk.distributed import connected
from ridgewalk.errors import InputError, quietly
from ridgewalk.files import StrPath, check_writable
from ridgewalk.inference.infer import Inference
from ridgewalk.model.cluster import ClusterReading
from ridgewalk.model.options import Settings, split_options
from ridgewalk.model.reading import LARGE_ROWS, LocalReading, Reading, expansion_of
from ridgewalk.numerics.cached import cached_property
from ridgewalk.selection.criteria import alpha_for_df
from ridgewalk.selection.folds import Folds, by_group, by_time, shuffled
from ridgewalk.selection.holdout import Holdout
from ridgewalk.selection.nested import nested_mse
from ridgewalk.selection.partition import Partition
from ridgewalk.selection.scores import Scorer
from ridgewalk.selection.validate import DOUBTFUL, Validation, choose, rounding_mse, scorer
from ridgewalk.solve.design import Design
from ridgewalk.solve.problem import Problem
from ridgewalk.tables.encoding import Encoding
from ridgewalk.tables.io.header import match_names
from ridgewalk.tables.io.table import open_table
from ridgewalk.tables.roles import Roles

MAX_AUTO_DEGREE, MAX_AUTO_TERMS = 15, 1000
PATIENCE = 3  # degrees without a gain; an even function gains only at every second one
NESTED_ROW_WORK = 2e8  # rows × terms²; beyond it, the inner choice is by folds and needs no rows


@contextlib.contextmanager
def open_study(
    source: Any, target: str | None, options: dict[str, Any], outputs: tuple[StrPath, ...] = ()
) -> Iterator[Study]:
    """Read the source once. Within the context, further reads show progress and reach the cluster.

    `outputs` are files about to be written, which are refused early if they are inputs.
    """
    options, label = dict(options), None
    scheduler = options.pop("scheduler", None)
    if example := datasets.example(source):
        source, label, target = example.table, source, target or example.target
        options.setdefault("degree", example.degree)
    if target is None:
        raise InputError(
            "Which column is to be predicted? Name it with --target (target= in Python)."
        )
    settings, roles, format = split_options(target, options)
    with contextlib.ExitStack() as stack:
        reading: Reading
        if scheduler:
            stack.enter_context(connected(scheduler))
        if is_dask(source):
            reading = ClusterReading(source.to_delayed(), roles, format, "the Dask frame")
        else:
            table = open_table(source, format)
            for output in outputs:
                check_writable(output, table.paths)
            if scheduler and not table.paths:
                raise InputError(
                    "Workers need files that they can open, or a Dask frame. Save the table."
                )
            if scheduler:
                files = [str(path.resolve()) for path in table.paths]
                reading = ClusterReading(files, roles, format, table.label, table.paths)
            else:
                table.on_progress = stack.enter_context(progress_bar("Reading"))
                stack.callback(setattr, table, "on_progress", None)
                early = settings.degree == 1 and not (roles.group or roles.time)
                folds = shuffled(settings.fold_count, settings.seed) if early else None
                reading = LocalReading(table, roles, folds, hold=settings.batch_size is not None)
        reading.label = label or reading.label
        yield Study.of(reading, roles, settings)


@dataclass(eq=False)
class Study:
    """One degree of one table. Everything is computed when it is first asked for."""

    reading: Reading
    roles: Roles
    settings: Settings
    encoding: Encoding
    design: Design
    folds: Folds | None  # None if there are too few rows
    partition: Partition | None = None

    @staticmethod
    def of(reading: Reading, roles: Roles, settings: Settings) -> Study:
        encoding, free = _encode(reading, settings)
        rows = reading.rows(encoding)
        design = Design(
            rows, settings.fit_intercept, settings.standardize, free, encoding.dependencies
        )
        count, folds = settings.fold_count, None
        if roles.group or roles.time:
            folds = (by_group if roles.group else by_time)(reading.tags(rows), count)
        elif settings.cv == count > rows.count:
            raise InputError(f"{count} folds need more than {rows.count} row(s). Use fewer.")
        elif rows.count > 1:
            folds = shuffled(min(count, rows.count), settings.seed)
        elif settings.tuned or settings.degree == "auto":
            raise InputError(
                "One row cannot be validated. Give more rows, or an alpha and a degree."
            )
        if partition := reading.partition(encoding):
            design.adopt(partition.total)
        study = Study(reading, roles, settings, encoding, design, folds, partition)
        return study._best_degree() if settings.degree == "auto" else study._at(settings.degree)

    def _at(self, degree: int) -> Study:
        if degree == 1:
            return self
        rows = self.design.rows.expanded(expansion_of(self.encoding, degree))
        return replace(self, design=replace(self.design, source=rows), partition=None)

    def _best_degree(self) -> Study:
        """The lowest degree whose error is within one standard error of the least."""
        tried: list[tuple[float, float, Study]] = []
        with quietly():
            for degree in range(1, MAX_AUTO_DEGREE + 1):
                raised = sum(self.encoding.continuous)
                terms = math.comb(raised + degree, degree)
                if tried and (not raised or terms > min(MAX_AUTO_TERMS, self.design.rows.count)):
                    break
                study = self._at(degree)
                mse, se = study.error or (math.inf, 0)
                tried.append((mse, se, study))
                if len(tried) - 1 - np.argmin([mse for mse, _, _ in tried]) >= PATIENCE:
                    break
        mse, se, _ = min(tried, key=lambda found: found[0])
        return next(
            study for error, _, study in tried if error <= mse + se + rounding_mse(self.design)
        )

    @property
    def _fixed_alphas(self) -> Any:
        return np.array([self.settings.alpha or 0.0]) if self.settings.l1 else None

    @property
    def _by_folds(self) -> bool:
        cv, roles = self.settings.cv, self.roles
        wanted = (
            self.settings.l1 or roles.group or roles.time or self.design.rows.count > LARGE_ROWS
        )
        return bool(wanted) if cv is None else not isinstance(cv, str)

    def _scorer(self, design: Design, fixed_alphas: Any) -> tuple[str, Scorer]:
        if not self._by_folds:
            return scorer(design, None if self.settings.cv == "loo" else self.settings.cv)
        assert self.folds is not None
        partition = self.partition if design is self.design else None
        return self.folds.name, Holdout(
            design, self.folds, fixed_alphas=fixed_alphas, partition=partition
        )

    @cached_property
    def scoring(self) -> tuple[str, Scorer]:
        """The method of validation, and its scorer of the penalty that may vary."""
        design = self.design.least_squares if self.settings.least_squares else self.design
        return self._scorer(design, self._fixed_alphas)

    @cached_property
    def validation(self) -> Validation:
        """Over a grid of penalties, whether or not the choice is left to it."""
        method, score = (
            self._scorer(self.design, None) if self.settings.least_squares else self.scoring
        )
        return choose(self.design, method, score, fixed_alphas=self._fixed_alphas)

    def _pick(self, validation: Validation) -> float:
        return float(validation.alpha_1se if self.settings.one_se else validation.alpha)

    @cached_property
    def problem(self) -> Problem:
        settings = self.settings
        problem = Problem.of(
            self.design, settings.alpha or 0.0, 0 if settings.l1 == "auto" else settings.l1
        )
        if settings.tuned:
            return problem.with_penalty(**{self.validation.penalty: self._pick(self.validation)})
        return (
            problem
            if settings.df is None
            else problem.with_penalty(alpha_for_df(problem, settings.df))
        )

    @cached_property
    def error(self) -> tuple[float, float] | None:
        """The held-out mean squared error of `problem`, and its standard error."""
        if self.settings.tuned:
            found = self.validation
            index = int(np.flatnonzero(found.alphas == self._pick(found))[0])
            return float(found.mse[index]), float(found.se[index])
        if self.folds is None:
            return None
        return self._error(self.scoring[1], self.problem.l1 or self.problem.alpha)

    @cached_property
    def least_squares_error(self) -> tuple[float, float] | None:
        if self.settings.least_squares or self.folds is None:
            return self.error
        design = self.design.least_squares if self.design.rows.in_memory else self.design
        same = design is self.design and not self.settings.l1
        return self._error((self.scoring if same else self._scorer(design, None))[1], 0.0)

    def _error(self, score: Scorer, penalty: float) -> tuple[float, float] | None:
        """None where rounding would decide it."""
        scores = score(np.array([float(penalty)]))
        mse, se, noise = (values.item() for values in scores[:3])
        return (mse, se) if noise <= DOUBTFUL or mse <= rounding_mse(self.design) else None

    @cached_property
    def nested_error(self) -> float | None:
        """The held-out error when the penalty is chosen again without the rows held out."""
        design, rows = self.design, self.design.rows
        if not self.settings.tuned or self.folds is None or rows.count < 4:
            return None
        outer = self.scoring[1]
        if not isinstance(outer, Holdout):
            outer = Holdout(design, self.folds, partition=self.partition)
        cheap = (
            rows.in_memory
            and rows.count * design.features * min(rows.count, design.features) < NESTED_ROW_WORK
        )
        cv = self.settings.cv if self.settings.cv in ("gcv", "evidence") else None
        with quietly():
            return nested_mse(
                outer,
                self._pick,
                "folds" if self._by_folds or not cheap else str(cv) if cv else None,
            )


@dataclass(frozen=True, eq=False)
class Fit:
    """What a model was made from."""

    study: Study
    trace: Trace | None
    inference: Inference | None

    @property
    def problem(self) -> Problem:
        return self.study.problem


def _encode(reading: Reading, settings: Settings) -> tuple[Encoding, tuple[int, ...]]:
    """The terms, and the positions of the unpenalised ones.

    A penalty treats all levels alike only if each has an indicator. Without a penalty, one is
    the reference; unless there is no intercept, when the first such column stands in for it.
    """
    full = reading.encoding(False)
    if not full.features:
        raise InputError(f"No column is left to predict from. {' '.join(reading.notes)}".strip())
    controls = set(match_names(settings.unpenalized, full.columns, "The model"))
    unpenalized = [name for name in full.columns if settings.least_squares or name in controls]
    many = [
        f.name
        for f in full.features
        if f.name in unpenalized and f.kind == "category" and len(f.slots) > 2
    ]
    encoding = reading.encoding(many[not settings.fit_intercept :])
    free = tuple(j for j, name in enumerate(encoding.sources) if name in controls)
    return encoding, () if settings.least_squares else free
