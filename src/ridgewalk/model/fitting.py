"""`rw.fit`: a posed table, solved, measured and written down."""

import functools
import inspect
import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any, ParamSpec, Protocol, get_type_hints

import numpy as np

from ridgewalk.data.polynomial import degree_of
from ridgewalk.descent import optimizers
from ridgewalk.descent.trace import Trace
from ridgewalk.errors import ConvergenceWarning, DivergenceError, Note, warn
from ridgewalk.inference.infer import MAX_FEATURES, Inference, inference_of
from ridgewalk.model.model import Fit, Model
from ridgewalk.model.options import Options
from ridgewalk.model.posing import PosedTable, descend_on, pose
from ridgewalk.model.record import FitStatistics, Pairs, Record, StoredCovariance, Term
from ridgewalk.options import flags_of
from ridgewalk.selection.nested import nested_mse
from ridgewalk.solve.solution import Solution
from ridgewalk.wording import listed, quoted

FEW_GROUPS = 30
MAX_INTERVAL_TERMS = 1000  # prediction intervals put terms² numbers in the model file

Declared = ParamSpec("Declared")


class _TakesOptions(Protocol[Declared]):
    def __call__(self, table: Any, *args: Declared.args, **kwargs: Declared.kwargs) -> Model: ...


def _taking(
    declared: Callable[Declared, Options],
) -> Callable[[Callable[[Any, Options], Model]], _TakesOptions[Declared]]:
    """Spell out the options as arguments: for type checkers, `inspect.signature` and `help`."""

    def decorate(function: Callable[[Any, Options], Model]) -> Any:
        def spelled_out(table: Any, *args: Declared.args, **kwargs: Declared.kwargs) -> Model:
            if unknown := kwargs.keys() - types:
                raise TypeError(f"fit() has no option {min(unknown)!r}; help(rw.fit) lists them.")
            return function(table, declared(*args, **kwargs))

        types, own = get_type_hints(declared, localns=vars(optimizers)), inspect.signature(function)
        each = inspect.signature(declared).parameters
        spelt = [each[name].replace(annotation=types[name]) for name in each]
        parameters = [own.parameters["table"], *spelt]
        made: Any = functools.update_wrapper(spelled_out, function)
        made.__signature__ = own.replace(parameters=parameters, return_annotation=Model)
        made.__annotations__ = {"table": Any, **{n: types[n] for n in each}, "return": Model}
        made.__doc__ = f"{inspect.getdoc(function)}\n\nKeyword Args:\n" + "\n".join(
            f"    {name}: {'If False: ' * (flag.default is True)}{flag.help}"
            for name, flag in flags_of(declared).items()
        )
        return made

    return decorate


@_taking(Options)
def fit(table: Any, options: Options) -> Model:
    """Fit a table: standardise its columns, choose alpha by validation, and measure the result.

    The call is `fit(table, target, **options)`, and the options are the command's flags.

    Args:
        table: A pandas, Polars, Arrow or Dask frame, a dict of columns, a path, a glob, a list
            of paths, or "example:NAME".
        target: The column to predict.

    Examples:
        >>> model = fit({"x": [0, 1, 2, 3], "y": [1, 3, 5, 7]}, target="y", alpha=0)
        >>> model.coefficients
        {'x': 2.0}

    """
    with pose(table, options) as posed:
        model, notes = fit_posed(posed)
    warn(notes)
    return model


def fit_posed(posed: PosedTable) -> tuple[Model, list[str]]:
    """The model, and the notes to warn of."""
    problem, options, reading = posed.problem, posed.options, posed.reading
    solution, notes, trace, inference = problem.solution, list(posed.notes), None, None
    if options.solver != "exact":
        trace = descend_on(problem, options)
        if trace.status == "diverged":
            raise DivergenceError(trace.verdict)
        solution = trace.solution
    if solution.converged and not problem.l1 and problem.size <= MAX_FEATURES:
        inference = inference_of(problem, options.errors, None, 0.95, options.tuned)
        notes += _about_errors(posed, inference)
    intercept, terms = _terms(solution, inference, options.fit_intercept)
    record = Record(
        format="ridgewalk-model",
        version=2,
        source=listed(path.name for path in reading.paths) or reading.label,
        encoding=posed.encoding,
        weights=options.weights,
        degree=degree_of(problem.feature_map),
        standardize=bool(options.standardize),
        equation=Pairs.of(solution.equation.coef, solution.equation.feature_map),
        spread=_stored_covariance(inference),
        intercept=intercept,
        terms=terms,
        figures=_statistics(posed, solution, inference, trace),
        notes=(*reading.profile.notes, *_about_roles(posed)),
        warnings=tuple(map(str, notes)),
    )
    if trace and not solution.converged:
        notes.append(Note(trace.verdict, ConvergenceWarning))
    return Model(record, Fit(posed, trace, inference)), notes


def _about_roles(posed: PosedTable) -> list[str]:
    roles, features = posed.options, posed.encoding.features
    first = [f"{f.name}[{f.levels[0]}]" for f in features if f.kind == "category" and f.reference]
    weights, group, time = (quoted(name or "") for name in (roles.weights, roles.group, roles.time))
    said = [
        (first, f"Levels are measured against the first: {listed(first)}."),
        (roles.weights, f"Weighted the rows by {weights}; the residual sd is for weight 1."),
        (roles.group, f"Kept the rows of each {group} in one fold."),
        (roles.time, f"Predicted each fold from its past, by {time}."),
    ]
    return [sentence for applies, sentence in said if applies]


def _about_errors(posed: PosedTable, inference: Inference) -> list[str]:
    said = []
    unknown = np.flatnonzero(np.isnan(inference.standard_errors))
    blank = [quoted(inference.names[j]) for j in unknown]
    if blank:
        said.append(
            f"There is no standard error for {listed(blank)}: the data do not determine it, or "
            "it rests on a row that is fitted exactly."
        )
    if inference.errors == "cluster" and inference.dof + 1 < FEW_GROUPS:
        groups = f"{inference.dof + 1:.0f} groups"
        said.append(f"With only {groups}, clustered errors are often too small.")
    group = (posed.options.group or "").strip().casefold()
    if inference.errors == "cluster" and group in map(str.casefold, posed.encoding.columns):
        own = "the group column's own terms"
        said.append(f"Clustered errors of {own} are far too small: ignore them.")
    return said


def _finite(value: Any) -> float | None:
    return float(value) if value is not None and math.isfinite(value) else None


def _terms(
    solution: Solution, inference: Inference | None, intercept: bool
) -> tuple[Term | None, tuple[Term, ...]]:
    columns: dict[str, Any] = {"standardized": [None, *solution.standardized_coef]}
    if inference is not None:
        measured = {key: getattr(inference, key) for key in ("lower", "upper")}
        measured["standard_error"] = inference.standard_errors
        for name, values in (measured | {"t": inference.t, "p": inference.p}).items():
            if values is not None:
                columns[name] = [None] * (not intercept) + list(values)
        columns["vif"] = [None, *inference.vif]
    names, coef = ("intercept", *solution.names), (solution.intercept, *solution.coef)
    rows = ({key: _finite(column[j]) for key, column in columns.items()} for j in range(len(names)))
    each = zip(names, map(float, coef), rows, strict=True)
    terms = [Term(name=name, coefficient=value, **row) for name, value, row in each]
    return terms[0] if intercept else None, tuple(terms[1:])


def _stored_covariance(inference: Inference | None) -> StoredCovariance | None:
    if inference is None or len(inference.vif) > MAX_INTERVAL_TERMS or math.isnan(inference.sigma):
        return None
    covariance, summary = inference.covariance, inference.problem.summary
    same = {name: getattr(covariance, name) for name in ("share", "sigma", "dof")}
    mean, root = Pairs.of(covariance.mean, covariance.feature_map), covariance.root.tolist()
    weight = summary.weight / summary.count
    return StoredCovariance(mean=mean, root=tuple(map(tuple, root)), mean_weight=weight, **same)


def _statistics(
    posed: PosedTable, solution: Solution, inference: Inference | None, trace: Trace | None
) -> FitStatistics:
    problem, options, plan, folds = posed.problem, posed.options, posed.plan, posed.folds
    tests = ("sigma", "adjusted_r2", "f", "f_p", "aic", "bic")
    measured: dict[str, Any] = {name: _finite(getattr(inference, name, None)) for name in tests}
    df, policy = float(np.count_nonzero(solution.coef)), problem.policy
    if not problem.l1:
        factor = policy.factor(problem.penalty)
        df = inference.df if inference else policy.spectrum(factor).df(problem.alphas).item()
    error, plain, nested, chosen_by = posed.error, posed.error, None, None
    if plan and not options.least_squares:
        plain = replace(plan, problem=problem.with_penalty(0, 0), varies="alpha").own_error()
    if plan and folds and options.tuned:
        chosen_by = plan.name + ", one standard error" * options.one_se
        nested = nested_mse(plan, folds, posed.partition, one_se=options.one_se)
    return FitStatistics(
        rows_read=posed.reading.profile.rows_read,
        rows_used=posed.reading.profile.rows_used,
        alpha=problem.alpha,
        l1=problem.l1,
        chosen_by="degrees of freedom" if options.df else chosen_by,
        df=df,
        r2=solution.r2,
        cv=plan.errors_name if plan else None,
        cv_rmse=math.sqrt(error[0]) if error else None,
        ols_cv_rmse=math.sqrt(plain[0]) if plain else None,
        nested_rmse=nested and math.sqrt(nested),
        method=solution.method,
        rank=solution.rank or 0,
        condition=solution.condition or 1.0,
        digits=math.floor(10 * solution.digits) / 10,
        converged=solution.converged,
        verdict=trace.verdict if trace else None,
        errors=inference.errors if inference else None,
        **measured,
    )
