"""`rw.fit`: a posed table, solved, measured and written down."""

import functools
import inspect
import math
from collections.abc import Callable
from typing import Any, ParamSpec, Protocol, get_type_hints

import numpy as np

from ridgewalk.data.rows import Rows
from ridgewalk.descent import optimizers
from ridgewalk.errors import ConvergenceWarning, DivergenceError, Note, warn
from ridgewalk.inference.infer import MAX_FEATURES, Inference
from ridgewalk.inference.levels import LevelCovariance
from ridgewalk.model.choices import choices_of
from ridgewalk.model.measuring import bands_of, statistics_of, terms_of
from ridgewalk.model.model import Fit, Model
from ridgewalk.model.notes import notes_on
from ridgewalk.model.options import Options
from ridgewalk.model.posing import PosedTable, descend_on, pose
from ridgewalk.model.record import (
    Curve,
    Numbers,
    Pairs,
    Record,
    StoredCovariance,
)
from ridgewalk.model.uncertainty import inference_for
from ridgewalk.numerics.arrays import Array
from ridgewalk.options import flags_of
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
        inference = inference_for(posed, 0.95)
        notes += _about_errors(posed, inference)
    intercept, terms = terms_of(posed, solution, inference)
    record = Record(
        format="ridgewalk-model",
        version=2,
        source=listed(path.name for path in reading.paths) or reading.label,
        encoding=posed.encoding,
        weights=options.weights,
        degree=posed.terms.degree,
        standardize=bool(options.standardize),
        equation=Pairs.of(solution.equation.coef, solution.equation.feature_map),
        spread=_stored_covariance(inference, posed.rows, problem.summary.weight),
        intercept=intercept,
        terms=terms,
        figures=statistics_of(posed, solution, inference, trace),
        notes=(*notes_on(reading.profile), *_about_roles(posed)),
        warnings=tuple(map(str, notes)),
        choices=choices_of(posed, trace),
        bands=bands_of(posed),
        curves=tuple(
            Curve(column=s.column, knots=s.knots, values=s.values) for s in posed.terms.splines
        ),
        level_effects=_flat(posed.levels.effects(solution)) if posed.levels else None,
    )
    if trace and not solution.converged:
        notes.append(Note(trace.verdict, ConvergenceWarning))
    return Model(record, Fit(posed, trace, inference)), notes


def _about_roles(posed: PosedTable) -> list[str]:
    roles, features = posed.options, posed.encoding.features
    categories, absorbed = [f for f in features if f.kind == "category"], posed.encoding.absorbed
    first = [f.term(f.levels[0]) for f in categories if f.reference and f.name not in absorbed]
    weights, group, time = (quoted(name or "") for name in (roles.weights, roles.group, roles.time))
    said = [
        (first, f"Levels are measured against the first: {listed(first)}."),
        (
            absorbed,
            f"Fitted each level of {listed(map(quoted, absorbed))} freely, and did not list it.",
        ),
        (roles.weights, f"Weighted the rows by {weights}; the residual sd is for weight 1."),
        (roles.group, f"Kept the rows of each {group} in one fold."),
        (roles.time, f"Predicted each fold from its past, by {time}."),
    ]
    return [sentence for applies, sentence in said if applies]


def _about_errors(posed: PosedTable, inference: Inference) -> list[str]:
    said = []
    unknown = np.flatnonzero(np.isnan(inference.standard_errors))
    shown = np.append([not posed.encoding.absorbed], posed.terms.listed)[-len(inference.names) :]
    blank = [quoted(inference.names[j]) for j in unknown if shown[j]]
    if blank:
        said.append(
            f"There is no standard error for {listed(blank)}: the data do not determine it, or "
            "it rests on a row that is fitted exactly."
        )
    if inference.errors == "cluster" and inference.dof + 1 < FEW_GROUPS:
        groups = f"{inference.dof + 1:.0f} groups"
        said.append(f"With only {groups}, clustered errors are often too small.")
    group = (posed.options.group or "").strip().casefold()
    listed_columns = set(posed.encoding.columns) - set(posed.encoding.absorbed)
    if inference.errors == "cluster" and group in map(str.casefold, listed_columns):
        own = "the group column's own terms"
        said.append(f"Clustered errors of {own} are far too small: ignore them.")
    return said


def _stored_covariance(
    inference: Inference | None, rows: Rows, weight: float
) -> StoredCovariance | None:
    if inference is None or len(inference.vif) > MAX_INTERVAL_TERMS or math.isnan(inference.sigma):
        return None
    covariance, sandwich = inference.covariance, inference.sandwich
    own = {name: getattr(covariance, name) for name in ("share", "sigma", "dof")}
    if sandwich.kind != "classical":
        own |= {"meat": _rows(sandwich.meat), "meat_dof": sandwich.dof}
    if isinstance(covariance, LevelCovariance):
        own |= {
            "level_shifts": _flat(covariance.shifts),
            "level_variances": _flat(covariance.variances),
        }
    mean = Pairs.of(covariance.mean, covariance.feature_map)
    return StoredCovariance(
        mean=mean, root=_rows(covariance.root), mean_weight=weight / rows.count, **own
    )


def _flat(array: Array) -> Numbers:
    return tuple(array.ravel().tolist())


def _rows(matrix: Array) -> tuple[Numbers, ...]:
    return tuple(map(tuple, matrix.tolist()))
