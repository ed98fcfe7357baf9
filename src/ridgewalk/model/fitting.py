"""`rw.fit`: a posed table, solved, measured and written down."""

import functools
import inspect
from collections.abc import Callable
from dataclasses import asdict, replace
from typing import Any, ParamSpec, Protocol, get_type_hints

from ridgewalk.descent import optimizers
from ridgewalk.descent.trace import Trace
from ridgewalk.errors import ConvergenceWarning, DivergenceError, Note, warn
from ridgewalk.inference.infer import MAX_FEATURES
from ridgewalk.model.design.posing import PosedTable, descend_on
from ridgewalk.model.design.preparing import pose
from ridgewalk.model.measuring.backtest import about_backtest, backtest
from ridgewalk.model.measuring.choices import choices_of
from ridgewalk.model.measuring.figures import bands_of, statistics_of
from ridgewalk.model.measuring.findings import findings_on
from ridgewalk.model.measuring.fit import Fit
from ridgewalk.model.measuring.listing import terms_of
from ridgewalk.model.measuring.noise import MAX_INTERVAL_TERMS, stored_covariance
from ridgewalk.model.measuring.periods import periods_of
from ridgewalk.model.measuring.role_notes import (
    about_errors,
    about_outlying,
    about_roles,
    about_target,
)
from ridgewalk.model.measuring.smearing import scale_of
from ridgewalk.model.measuring.uncertainty import (
    inference_for,
    under_uneven_noise,
    with_outlying_effects,
)
from ridgewalk.model.measuring.uneven_noise import about_uneven_noise
from ridgewalk.model.model import Model
from ridgewalk.model.options import Options
from ridgewalk.model.reading.notes import notes_on
from ridgewalk.model.record import Curve, Pairs, Record, StoredDeparture, flat
from ridgewalk.options import flags_of
from ridgewalk.wording import listed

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
        target: The column to predict, unless a formula says it.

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
    trace = None if posed.options.solver == "exact" else descend_on(posed.problem, posed.options)
    if trace and trace.status == "diverged":
        raise DivergenceError(trace.verdict)
    with posed.terms.blas():
        return _measured(posed, trace)


def _measured(posed: PosedTable, trace: Trace | None) -> tuple[Model, list[str]]:
    problem, options, reading = posed.problem, posed.options, posed.reading
    solution = trace.solution if trace else problem.solution
    notes, inference, forecast = list(posed.notes), None, None
    if solution.converged and not problem.l1 and problem.size <= MAX_FEATURES:
        inference = inference_for(posed)
    figures = statistics_of(posed, solution, inference, trace)
    findings, uneven = findings_on(posed, solution, inference, figures.within_r2)
    scale = scale_of(posed, solution, figures.df, uneven)
    if inference and len(inference.vif) <= MAX_INTERVAL_TERMS:
        periods = periods_of(posed, inference.model)
        forecast = backtest(posed, periods, uneven) if periods else None
    if uneven and inference:
        inference = under_uneven_noise(posed, inference, uneven.variance)
        findings.append(about_uneven_noise(posed, uneven, inference, scale))
    inference, outlying = with_outlying_effects(posed, inference) if inference else (None, [])
    notes += about_errors(posed, inference) if inference else ()
    intercept, terms = terms_of(posed, solution, inference)
    spread = stored_covariance(posed, inference, forecast)
    departure = solution.equation.departure
    record = Record(
        format="ridgewalk-model",
        version=2,
        source=listed(path.name for path in reading.paths) or reading.label,
        encoding=posed.encoding,
        weights=options.weights,
        degree=posed.terms.degree,
        standardize=bool(options.standardize),
        equation=Pairs.of(solution.equation.coef, solution.equation.feature_map),
        spread=spread,
        intercept=intercept,
        terms=terms,
        figures=figures,
        notes=(
            *notes_on(reading.profile),
            *about_roles(posed, inference),
            *about_outlying(outlying),
            *about_target(posed, scale),
        ),
        level=options.level,
        findings=(*findings, *about_backtest(posed, forecast, inference)),
        warnings=tuple(map(str, notes)),
        choices=choices_of(posed, trace),
        bands=bands_of(posed),
        curves=tuple(Curve(**asdict(spline)) for spline in posed.terms.splines),
        recentred=posed.terms.recentred,
        scale=scale,
        variance=uneven.variance if uneven else None,
        level_effects=flat(posed.levels.effects(solution)) if posed.levels else None,
        departure=StoredDeparture.of(posed.levels.beside(departure) if posed.levels else departure),
    )
    if trace and not solution.converged:
        notes.append(Note(trace.verdict, ConvergenceWarning))
    posed = replace(posed, degrees=()) if posed.degrees else posed  # which would hold memory
    return Model(record, Fit(posed, trace, inference)), notes
