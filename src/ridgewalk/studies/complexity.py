"""Training and validation error as the model, its penalty or the data grow."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ridgewalk.data.inputs import check_penalties
from ridgewalk.errors import InputError, warn
from ridgewalk.numerics.arrays import Array, Indices
from ridgewalk.options import check_count, check_kind
from ridgewalk.selection.criteria import ridge_spectrum
from ridgewalk.selection.folds import Splits
from ridgewalk.selection.grid import DEGREES, lasso_grid, whole_numbers
from ridgewalk.selection.holdout import Holdout
from ridgewalk.selection.plan import ValidationPlan
from ridgewalk.selection.search import search
from ridgewalk.solve.penalty import PenaltyName
from ridgewalk.solve.problem import Problem
from ridgewalk.studies.results import DegreeMap, ErrorCurve

MOST_DECADES = 20  # of a map: on data without noise, the error never stops falling


def degree_curve(
    problem: Problem, degrees: Iterable[int] = DEGREES, cv: Any = 5, *, seed: int = 0
) -> ErrorCurve:
    """The errors at each degree, under the problem's penalty. `cv` is as in `cross_validate`."""
    values = whole_numbers(degrees, "degrees")
    plans = _at_degrees(problem, values, cv, None, seed)
    return _curve("degree", values, plans, [_variances(plans[0])])


def penalty_curve(
    problem: Problem,
    alphas: ArrayLike | None = None,
    cv: Any = 5,
    *,
    penalty: PenaltyName = "alpha",
    seed: int = 0,
) -> ErrorCurve:
    """The errors at each value of one penalty. The arguments are as in `cross_validate`."""
    plan = _plan(problem, cv, penalty, seed)
    found = search(plan, None if alphas is None else check_penalties(alphas, "alphas"))
    warn(found.notes)
    training = plan.training.score(found.alphas).mse.mean(axis=1)
    r2 = _r2(training, found.mse, [_variances(plan)])
    return ErrorCurve(penalty, found.alphas, training, found.mse, found.se, *r2, plan.errors_name)


def degree_map(
    problem: Problem,
    degrees: Iterable[int] = DEGREES,
    alphas: ArrayLike | None = None,
    cv: Any = 5,
    *,
    penalty: PenaltyName = "alpha",
    seed: int = 0,
) -> DegreeMap:
    """The errors at each degree and each value of one penalty; by default, powers of ten."""
    values = whole_numbers(degrees, "degrees")
    plans = _at_degrees(problem, values, cv, penalty, seed)
    if alphas is None:
        penalties, validation = _decades(plans, values.argmax())
    else:
        validation = _errors(plans, penalties := check_penalties(alphas, "alphas"))
    training = _errors([plan.training for plan in plans], penalties)
    return DegreeMap(penalty, values, penalties, training, validation)


def learning_curve(
    problem: Problem, sizes: Iterable[int] | None = None, cv: Any = 5, *, seed: int = 0
) -> ErrorCurve:
    """The errors when each training side is cut down to each number of rows."""
    if isinstance(cv, str | None):
        raise InputError(f"cv is {cv!r}. A learning curve needs a number of folds, or splits.")
    whole = _plan(problem, cv, None, seed)
    rng = np.random.default_rng(int(seed))
    splits = [(rng.permutation(train), test) for train, test in _pairs(whole)]
    most = min(len(train) for train, _ in splits)
    if sizes is None:
        least = min(max(2 * problem.size + 2, 5), max(most // 4, 1))
        sizes = np.unique(np.geomspace(least, most, 10).round())
    values = whole_numbers(sizes, "sizes")
    if values.max() > most:
        raise InputError(f"A training side has only {most:,} rows. Give sizes up to that.")
    cuts = (Splits([(train[:size], test) for train, test in splits]) for size in values)
    plans = [ValidationPlan.of(problem, cut) for cut in cuts]
    return _curve("training rows", values, plans, list(map(_variances, plans)), whole.name)


def _plan(problem: Problem, cv: Any, penalty: PenaltyName | None, seed: int) -> ValidationPlan:
    check_kind(problem, Problem, "problem")
    return ValidationPlan.of(problem, cv, penalty, seed=check_count(seed, "seed", least=0))


def _at_degrees(
    problem: Problem, degrees: Indices, cv: Any, penalty: PenaltyName | None, seed: int
) -> list[ValidationPlan]:
    """All on the first one's splits: a splitter may draw others when it is asked again."""
    check_kind(problem, Problem, "problem")
    first, *others = map(problem.with_degree, degrees.tolist())
    plan = _plan(first, cv, penalty, seed)
    cv = plan.method.splits if isinstance(plan.method, Holdout) else cv
    return [plan, *(_plan(each, cv, penalty, seed) for each in others)]


def _errors(plans: list[ValidationPlan], penalties: Array) -> Array:
    """(plans, penalties), averaged over the targets."""
    return np.array([plan.score(penalties).mse.mean(axis=1) for plan in plans])


def _decades(plans: list[ValidationPlan], highest: np.intp) -> tuple[Array, Array]:
    """Powers of ten, and the errors at them.

    They run from about the penalty that shrinks everything at the highest degree, down to where
    the least error has stopped falling. Powers of years need more than a map holds, and get steps
    of several decades.
    """
    problem = plans[highest].problem
    if plans[highest].varies == "l1":
        largest, count, span = lasso_grid(problem)[-1], 7, 0
    else:
        spectrum, count = ridge_spectrum(problem), 10
        squares = np.array(spectrum.s[spectrum.free :].tolist() or [1.0]) ** 2
        largest, span = squares.max() / problem.alpha_scale, np.ptp(np.log10(squares)) + 2
    penalties = 10.0 ** (np.arange(-count, 1) + (top := np.round(np.log10(largest))))
    errors = _errors(plans, penalties)
    while len(penalties) < MOST_DECADES and errors[:, 0].min() < 0.999 * errors[:, 1:].min():
        penalties = np.append(penalties[0] / 10, penalties)
        errors = np.hstack([_errors(plans, penalties[:1]), errors])
    if span > len(penalties):
        step = np.ceil(span / (MOST_DECADES - 1))
        wider = 10.0 ** (top - np.arange(0, span + step, step)[::-1])
        if (others := _errors(plans, wider)).min() < 0.95 * errors.min():
            return wider, others
    return penalties, errors


def _curve(
    variable: str,
    values: Indices,
    plans: list[ValidationPlan],
    variances: list[Array],
    method: str | None = None,
) -> ErrorCurve:
    """Each plan at its problem's own penalty, averaged over the targets."""
    held_out = [plan.score_own() for plan in plans]
    mse, se = np.array([(each.mse.mean(), each.se.mean()) for each in held_out]).T
    training = np.array([plan.training.score_own().mse.mean() for plan in plans])
    r2 = _r2(training, mse, variances)
    return ErrorCurve(variable, values, training, mse, se, *r2, method or plans[0].errors_name)


def _r2(training: Array, held_out: Array, variances: list[Array]) -> tuple[Array, Array]:
    """Of both sides, from their errors; NaN where the target does not vary."""
    first, second = np.where(np.greater(variances, 0), variances, np.nan).T
    return 1 - training / first, 1 - held_out / second


def _variances(plan: ValidationPlan) -> Array:
    """The target's variance on the training sides, pooled, and on the held-out sides."""
    problem = plan.problem
    if not isinstance(plan.method, Holdout):
        return np.full(2, np.mean(problem.summary.sd[problem.size :] ** 2))
    y, w = problem.rows.collect(lambda block: block.y), problem.rows.collect_weights()

    def variance(side: tuple[Indices, ...]) -> float:
        weights = w * sum(np.bincount(each, minlength=len(y)) for each in side)
        shifted = y - y[side[0][0]]  # so that a constant gives exactly 0
        centred = shifted - np.average(shifted, 0, weights)
        return float(np.average(centred**2, 0, weights).mean())

    return np.array([variance(side) for side in zip(*_pairs(plan), strict=True)])


def _pairs(plan: ValidationPlan) -> list[tuple[Indices, Indices]]:
    assert isinstance(plan.method, Holdout)
    return plan.method.splits.listed(plan.problem.rows).pairs
