"""An encoded table posed as a problem, with its degree and penalty chosen."""

import contextlib
import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ridgewalk.data.far_columns import TooManyPowersError
from ridgewalk.data.rows import Rows
from ridgewalk.data.summary import Summary
from ridgewalk.descent.cost import QuadraticCost
from ridgewalk.descent.iteration import Iteration
from ridgewalk.descent.optimizers import Optimizer, Stepper, as_optimizer
from ridgewalk.descent.run import Run, uninterrupted
from ridgewalk.descent.trace import Trace
from ridgewalk.errors import InputError
from ridgewalk.model.design.curves import splines_of
from ridgewalk.model.design.late_terms import LateTerms
from ridgewalk.model.design.shared import shared_features
from ridgewalk.model.design.terms import Terms
from ridgewalk.model.layout import mean_row
from ridgewalk.model.options import Options
from ridgewalk.model.reading.sources import LARGE_ROWS, Reading
from ridgewalk.numerics.arrays import Array, column_squares
from ridgewalk.numerics.frozen import cached_property
from ridgewalk.selection.choice import Choice, Error, choose, first_adequate
from ridgewalk.selection.criteria import alpha_for_df
from ridgewalk.selection.folds import (
    Folds,
    by_group,
    by_time,
    early_ones_stray,
    later_half,
    only_trained_on,
    shuffled,
)
from ridgewalk.selection.level_plan import LevelPlan
from ridgewalk.selection.partition import Partition
from ridgewalk.selection.plan import DEFAULT_FOLDS, ValidationPlan, uses_splits
from ridgewalk.selection.search import Validation
from ridgewalk.selection.sparing import SUSPECT, WORTH_IT
from ridgewalk.solve.accuracy import AccuracyPolicy
from ridgewalk.solve.elimination import Elimination, LevelEquation
from ridgewalk.solve.equation import Equation
from ridgewalk.solve.notation import Notation
from ridgewalk.solve.penalty import PenaltyName
from ridgewalk.solve.problem import Problem
from ridgewalk.solve.solution import Solution
from ridgewalk.tables.columns import Category
from ridgewalk.tables.encoding import Encoding

TABLE_FOLDS = 10  # for ridge, whose folds cost little
MAX_AUTO_DEGREE, MAX_AUTO_TERMS = 15, 1000
DEGREES_WITHOUT_GAIN = 3  # an even function gains only at every second one
NO_GAIN = 0.02  # of a standard error
PROBED_TERMS, ROWS_A_TERM = 150, 8


@dataclass(frozen=True, eq=False)
class PosedTable:
    reading: Reading
    options: Options
    terms: Terms
    rows: Rows
    folds: Folds | None  # None if there are too few rows, as is `choice`
    partition: Partition[Summary] | None  # the folds' summaries, if the first read has made them
    problem: Problem  # at the penalty given or chosen, and without any eliminated category
    choice: Choice | None
    late: LateTerms | None = None
    degrees: tuple["PosedTable", ...] = ()  # those that were tried, if one was chosen

    @property
    def encoding(self) -> Encoding:
        return self.terms.encoding

    @property
    def plan(self) -> ValidationPlan | None:
        return self.choice.plan if self.choice else None

    @property
    def validation(self) -> Validation | None:
        return self.choice.validation if self.choice else None

    @property
    def levels(self) -> Elimination | None:
        return self.plan.levels if isinstance(self.plan, LevelPlan) else None

    def is_time(self, variable: str) -> bool:
        """Whether it is made of the declared time alone."""
        return self.encoding.columns_in(variable) == (self.reading.profile.selection.time,)

    def equation_of(self, solution: Solution) -> Equation | LevelEquation:
        return self.levels.equation(solution) if self.levels else solution.equation

    @cached_property
    def within_squares(self) -> Array:
        """What the absorbed categories leave of each feature's squares, and of the target's."""
        summary = self.problem.summary.to_qr()
        columns, others = np.hstack([summary.R, summary.qty]), summary.R[:, self.terms.absorbed]
        left = column_squares(columns - others @ np.linalg.lstsq(others, columns, 1e-10)[0])
        left[left < 1e-12 * column_squares(columns)] = 0  # only rounding
        left[-1:] += summary.rss
        return left

    @property
    def notes(self) -> tuple[str, ...]:
        return (*self.problem.solution.notes, *(self.validation.notes if self.validation else ()))

    @cached_property
    def error(self) -> Error:
        """The held-out mean squared error of the problem, and its standard error."""
        if (plan := self.plan) and not (self.validation and plan.for_choice is plan):
            return plan.own_error()
        return self.deciding_error

    @cached_property
    def deciding_error(self) -> Error:
        """The same, by the plan that makes the choices."""
        return self.choice.deciding_error(self.options.one_se) if self.choice else None


def posed_from(
    reading: Reading,
    options: Options,
    encoding: Encoding,
    late: LateTerms | None = None,
    knots: dict[int, int] | None = None,
) -> PosedTable:
    rows, partition = reading.rows(encoding), reading.partition(encoding)
    folds, grouped = _folds(reading, rows, options, encoding), bool(options.group or options.time)
    if folds and late and late.folds:
        folds = only_trained_on(folds, late.folds)
    by_folds = uses_splits(options.cv, lasso=bool(options.l1), grouped=grouped)
    by_folds |= options.cv is None and rows.count > LARGE_ROWS
    splines = splines_of(rows, encoding, options, knots or {})

    def at_degree(degree: int) -> PosedTable:
        posed = with_terms(Terms(encoding, options, degree, splines, late.evident if late else ()))
        if not (grouped and options.banded and posed.validation):
            return posed
        if not (shared := shared_features(posed.problem, posed.terms, posed.rows, reading)):
            return posed
        apart = with_terms(replace(posed.terms, shared=shared))
        errors = [(each.deciding_error or [math.inf])[0] for each in (apart, posed)]
        spared = SUSPECT * apart.problem.alpha < posed.problem.alpha
        return apart if spared and WORTH_IT * errors[0] <= errors[1] else posed

    def with_terms(terms: Terms) -> PosedTable:
        nonlocal folds
        own = rows.with_features(terms.feature_map)
        first_pass = partition.total() if partition else None
        policy = AccuracyPolicy(own, options.fit_intercept, first_pass, encoding.dependencies)
        notation = Notation(target_name=encoding.target)
        problem, choice = Problem.of(policy, terms.penalty, notation=notation), None
        if folds:
            with terms.blas():
                cv = folds if by_folds else options.cv
                plan = _plan(problem, terms, reading, cv, folds, partition)
                # Degrees are compared on the folds of the first.
                first = (terms.degree == 1 or options.degree != "auto") and not terms.shared
                if folds.forward and first and options.cv is None and _starts_too_early(plan):
                    folds = later_half(folds)
                    plan = _plan(problem, terms, reading, folds, folds, None)
                choice = choose_penalty(plan, terms := terms.given(plan.problem.summary))
            problem = choice.plan.problem
        if terms.bands and options.solver != "exact":  # their alphas may be decades apart
            penalty = problem.penalty.preconditioned(problem.fitted_summary)
            problem = Problem.of(problem.policy, penalty, notation=notation)
        return PosedTable(reading, options, terms, own, folds, partition, problem, choice)

    if options.degree == "auto":
        return _best_degree(map(at_degree, _degrees(encoding, rows.count)))
    return at_degree(int(options.degree or 1))


def _plan(
    problem: Problem,
    terms: Terms,
    reading: Reading,
    cv: Any,
    folds: Folds,
    partition: Partition[Summary] | None,
) -> ValidationPlan:
    encoding = terms.encoding
    varies: PenaltyName = "l1" if terms.options.l1 else "alpha"
    if not encoding.coded:
        return ValidationPlan.of(problem, cv, varies, partition=partition)
    y = reading.profile.columns[encoding.target].statistics("number").mean
    origin = np.array([*mean_row(encoding), y])
    indicators = terms.absorbed if encoding.absorbed else None
    return LevelPlan.on(problem, varies, folds, terms.level_penalty, origin, indicators)


def _starts_too_early(plan: ValidationPlan) -> bool:
    """Whether the first folds have too short a past for these terms, such as part of a season."""
    errors = np.ravel(np.asarray(plan.unpenalized.score(np.zeros(1)).by_fold))
    return early_ones_stray(errors, plan.exact_fit_mse)


def choose_penalty(plan: ValidationPlan, terms: Terms, like: Choice | None = None) -> Choice:
    """On the whole table, or on a training side if `like` is the choice on the whole."""
    options, start = terms.options, like.likeliest if like else None
    if options.df is not None:
        return Choice(plan.at(plan.problem.penalty.at(alpha_for_df(plan.problem, options.df))))
    far = terms.far_cell and not (options.validates or options.l1)
    rows = {"far_cell": far, "dependent": bool(options.group or options.time)}
    return choose(plan, terms.bands, start, validate=terms.searched, one_se=options.one_se, **rows)


def fold_count(options: Options) -> int:
    default = DEFAULT_FOLDS if options.l1 else TABLE_FOLDS
    return default if isinstance(options.cv, str | None) else int(options.cv)


def _has_past(reading: Reading, rows: Rows, encoding: Encoding) -> bool:
    """Not if an absorbed category has a level for each row before the last time, as in a panel of
    two. Every penalty would then forecast alike."""
    times, sizes = reading.tags()
    absorbed = (f for f in encoding.features if f.name in encoding.absorbed)
    levels = max((len(f.levels) for f in absorbed if isinstance(f, Category)), default=0)
    return len(times) < 2 or rows.count - sizes[times.argmax()] > levels


def _folds(reading: Reading, rows: Rows, options: Options, encoding: Encoding) -> Folds | None:
    count = fold_count(options)
    by_tags = _has_past(reading, rows, encoding) if options.time else options.group
    if by_tags:
        return (by_time if options.time else by_group)(*reading.tags(), count)
    if options.cv == count > rows.count:
        raise InputError(f"{count} folds need more than {rows.count} row(s). Use fewer.")
    if rows.count == 1 and (options.tuned or options.df or options.degree == "auto"):
        raise InputError("One row cannot be validated. Give more rows, or --alpha and --degree.")
    return shuffled(min(count, rows.count), options.seed) if rows.count > 1 else None


def _degrees(encoding: Encoding, rows: int) -> list[int]:
    raised, most = sum(encoding.continuous), min(MAX_AUTO_TERMS, rows)
    higher = range(2, MAX_AUTO_DEGREE + 1) if raised else ()
    return [1, *(degree for degree in higher if math.comb(raised + degree, degree) <= most)]


def _best_degree(candidates: Iterator[PosedTable]) -> PosedTable:
    """They are tried until several have gained nothing. A curve with many swings gains nothing at
    first, so they go on while least squares at a high degree does clearly better."""
    tried: list[PosedTable] = []
    probe = None
    with contextlib.suppress(TooManyPowersError):
        for posed in candidates:
            tried.append(posed)
            errors, ses = np.transpose([each.deciding_error or (math.inf, 0) for each in tried])
            gained = np.argmax(errors <= errors.min() + NO_GAIN * ses[errors.argmin()])
            if len(tried) - 1 - gained >= DEGREES_WITHOUT_GAIN:
                degree, error = probe = probe or _probed(posed)
                if posed.terms.degree >= degree or min(errors) <= error:
                    break
    rounding = tried[0].plan.exact_fit_mse if tried[0].plan else 0
    best = first_adequate([each.deciding_error for each in tried], rounding)
    return replace(tried[best], degrees=tuple(tried))


def _probed(posed: PosedTable) -> tuple[int, float]:
    """The highest degree that costs little, and a bound on least squares' held-out error there."""
    count, encoding = posed.rows.count, posed.encoding
    degree = _degrees(encoding, min(count // ROWS_A_TERM, PROBED_TERMS))[-1]
    if degree <= posed.terms.degree or count > LARGE_ROWS:  # where even small gains show
        return 0, math.inf
    plain = replace(posed.options, degree=degree, alpha=0, l1=0, df=None, one_se=False)
    mse, se = posed_from(posed.reading, plain, encoding).deciding_error or (math.inf, 0)
    return degree, mse + 2 * se


def descend_on(problem: Problem, options: Options, start: ArrayLike | None = None) -> Trace:
    cost, optimizer = QuadraticCost(problem, start), optimizer_of(options)
    iteration = Iteration(cost, optimizer, options.batch_size, options.seed)
    return uninterrupted(Run(iteration, options.max_steps).finish())


def optimizer_of(options: Options) -> Optimizer | Stepper:
    chosen = as_optimizer(None if options.solver == "exact" else options.solver)
    if options.learning_rate is not None and isinstance(chosen, Optimizer):
        return replace(chosen, learning_rate=options.learning_rate)
    return chosen
