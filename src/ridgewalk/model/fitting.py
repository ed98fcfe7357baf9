"""`rw.fit`: a study, solved and written down."""

from __future__ import annotations

import math
import warnings
from typing import Any

import numpy as np

from ridgewalk.descent.trace import Trace
from ridgewalk.errors import ConvergenceWarning, DivergenceError
from ridgewalk.inference.covariance import MAX_FEATURES
from ridgewalk.inference.infer import Inference, infer
from ridgewalk.model.model import Model
from ridgewalk.model.record import (
    MODEL_FORMAT,
    FitStatistics,
    Pairs,
    Record,
    StoredCovariance,
    Term,
)
from ridgewalk.model.study import Fit, Study, open_study
from ridgewalk.solve.solution import Solution
from ridgewalk.wording import listed, quoted

FEW_GROUPS = 30
MAX_INTERVAL_TERMS = 1000  # prediction intervals put terms² numbers in the model file


def fit(table: Any, target: str | None = None, **options: Any) -> Model:
    """Fit a table: standardise its columns, choose alpha by validation, and measure the result.

    Args:
        table: A pandas, Polars, Arrow or Dask frame, a dict of columns, a path, a glob, a list
            of paths, or "example:NAME".
        target: The column to predict.

    Keyword Args:
        features: The columns to use; by default all others but `exclude`.
        exclude: Columns to leave out.
        categorical: Columns of codes, to treat as categories.
        weights: The column of row weights.
        group: A column whose equal values stay in one fold.
        time: A column whose order the folds follow, each predicted from its past.
        missing: For a row that lacks a feature: "keep", "drop" or "error".
        alpha: The ridge penalty; 0 for least squares. By default it is chosen.
        df: Choose alpha by its effective degrees of freedom.
        l1: The lasso penalty, or "auto" to choose it.
        one_se: Choose the largest penalty within one standard error of the best.
        cv: A number of folds, "loo", "gcv" or "evidence". By default leave-one-out up to
            100,000 rows, and ten folds beyond.
        degree: Of polynomial terms in the numeric columns, or "auto".
        fit_intercept: True by default, like `standardize`.
        unpenalized: Control columns, which no penalty applies to.
        errors: The standard errors of least squares: "classical", "hc3" or "cluster".
        solver: "exact", or an optimiser or its name, with `learning_rate`, `max_steps` and
            `batch_size`.
        seed: Of the folds and the batches.
        delimiter: How the file was saved, like `decimal`, `encoding`, `header`, `sheet`, `na`
            and `dates`. They are needed only where a message asks for one.
        scheduler: The address of a Dask cluster, whose workers then read the files.

    Examples:
        >>> model = fit({"x": [0, 1, 2, 3], "y": [1, 3, 5, 7]}, target="y", alpha=0)
        >>> model.coefficients
        {'x': 2.0}
    """
    with open_study(table, target, options) as study:
        return fit_study(study)


def fit_study(study: Study) -> Model:
    problem, settings, trace = study.problem, study.settings, None
    error = study.error  # first, since its pass over the rows serves the solve too
    solution = problem.solve()
    cautions = [*solution.notes, *(study.validation.notes if settings.tuned else ())]
    if settings.solver != "exact":
        trace = settings.descend(problem)
        if trace.status == "diverged":
            raise DivergenceError(trace.verdict)
        solution = trace.solution
        if not solution.converged:
            warnings.warn(trace.verdict, ConvergenceWarning, stacklevel=3)
    inference = None
    if solution.converged and not problem.l1 and study.design.features <= MAX_FEATURES:
        inference = infer(problem, settings.errors, tuned=settings.tuned)
        cautions += _about_errors(study, inference)
    intercept, terms = _terms(solution, inference, settings.fit_intercept)
    record = Record(
        format=MODEL_FORMAT,
        version=1,
        source=study.reading.label
        if not study.reading.paths
        else listed(p.name for p in study.reading.paths),
        encoding=study.encoding,
        weights=study.roles.weights,
        degree=study.design.rows.expansion.degree,
        standardize=bool(settings.standardize),
        equation=Pairs.of(solution.equation.coef, solution.equation.expansion),
        spread=_spread(inference),
        intercept=intercept,
        terms=terms,
        figures=_figures(study, solution, inference, trace, error),
        notes=(*study.reading.notes, *_about_roles(study)),
        warnings=tuple(cautions),
    )
    return Model(record, Fit(study, trace, inference))


def _about_roles(study: Study) -> list[str]:
    roles, features = study.roles, study.encoding.features
    first = [f"{f.name}[{f.levels[0]}]" for f in features if f.kind == "category" and f.reference]
    said = [
        (first, f"Levels are measured against the one that sorts first: {listed(first)}."),
        (
            roles.weights,
            f"Weighted the rows by {quoted(roles.weights or '')}; the residual sd is for weight 1.",
        ),
        (roles.group, f"Kept the rows of each {quoted(roles.group or '')} in one fold."),
        (roles.time, f"Predicted each fold from its past, by {quoted(roles.time or '')}."),
    ]
    return [sentence for applies, sentence in said if applies]


def _about_errors(study: Study, inference: Inference) -> list[str]:
    said = []
    blank = [
        quoted(n)
        for n, se in zip(inference.names, inference.standard_errors, strict=True)
        if math.isnan(se)
    ]
    if blank:
        said.append(
            f"There is no standard error for {listed(blank)}: the data do not determine it, or "
            "it rests on a row that is fitted exactly."
        )
    if inference.errors == "cluster" and inference.dof + 1 < FEW_GROUPS:
        said.append(
            f"With only {inference.dof + 1:.0f} groups, clustered errors are often too small."
        )
    group = (study.roles.group or "").strip().casefold()
    if inference.errors == "cluster" and group in map(str.casefold, study.encoding.columns):
        said.append(
            "Clustered errors of the group column's own terms are far too small: ignore them."
        )
    return said


def _finite(value: Any) -> float | None:
    return float(value) if value is not None and math.isfinite(value) else None


def _terms(
    solution: Solution, inference: Inference | None, intercept: bool
) -> tuple[Term | None, tuple[Term, ...]]:
    columns: dict[str, Any] = {"standardized": [None, *solution.standardized_coef]}
    if inference is not None:
        measured = {
            "standard_error": inference.standard_errors,
            "lower": inference.lower,
            "upper": inference.upper,
        }
        for name, values in (measured | {"t": inference.t, "p": inference.p}).items():
            if values is not None:
                columns[name] = [None] * (not intercept) + list(values)
        columns["vif"] = [None, *inference.vif]
    names, coef = ("intercept", *solution.names), (solution.intercept, *solution.coef)
    terms = [
        Term(
            name=name, coefficient=float(coef[j]), **{k: _finite(v[j]) for k, v in columns.items()}
        )
        for j, name in enumerate(names)
    ]
    return terms[0] if intercept else None, tuple(terms[1:])


def _spread(inference: Inference | None) -> StoredCovariance | None:
    if inference is None or len(inference.vif) > MAX_INTERVAL_TERMS or math.isnan(inference.sigma):
        return None
    covariance, summary = inference.spread, inference.problem.design.summary
    return StoredCovariance(
        mean=Pairs.of(covariance.mean, covariance.expansion),
        root=tuple(map(tuple, covariance.root.tolist())),
        share=covariance.share,
        sigma=covariance.sigma,
        dof=covariance.dof,
        mean_weight=summary.weight / summary.count,
    )


def _figures(
    study: Study,
    solution: Solution,
    inference: Inference | None,
    trace: Trace | None,
    error: tuple[float, float] | None,
) -> FitStatistics:
    problem, settings, plain = study.problem, study.settings, study.least_squares_error
    tests = ("sigma", "adjusted_r2", "f", "f_p", "aic", "bic")
    measured: dict[str, Any] = {name: _finite(getattr(inference, name, None)) for name in tests}
    if problem.l1:
        df = float(np.count_nonzero(solution.coef))
    else:
        df = inference.df if inference else float(study.design.spectrum.df(problem.alphas)[0])
    method = study.scoring[0] if study.folds else None
    chosen_by = f"{method}{', one standard error' * settings.one_se}" if settings.tuned else None
    if method == "evidence":  # its errors are another method's
        method = "leave-one-out" if study.design.rows.in_memory else "GCV"
    return FitStatistics(
        rows_read=study.reading.rows_read,
        rows_used=study.reading.rows_used,
        alpha=problem.alpha,
        l1=problem.l1,
        chosen_by="degrees of freedom" if settings.df else chosen_by,
        df=df,
        r2=solution.r2,
        cv=method,
        cv_rmse=math.sqrt(error[0]) if error else None,
        ols_cv_rmse=math.sqrt(plain[0]) if plain else None,
        nested_rmse=study.nested_error and math.sqrt(study.nested_error),
        method=solution.method,
        rank=solution.rank or 0,
        condition=solution.condition or 1.0,
        digits=math.floor(10 * solution.digits) / 10,
        converged=solution.converged,
        verdict=trace.verdict if trace else None,
        errors=inference.errors if inference else None,
        **measured,
    )
