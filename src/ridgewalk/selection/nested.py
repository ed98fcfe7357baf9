"""An estimate of the error that is not flattered by the choice of the penalty or the degree."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ridgewalk.data.categories import as_predicted
from ridgewalk.data.relations import uncentred_root
from ridgewalk.data.summary import Summary
from ridgewalk.selection.choice import Error, first_adequate
from ridgewalk.selection.folds import Folds, early_ones_stray
from ridgewalk.selection.holdout import Holdout
from ridgewalk.selection.level_plan import LevelPlan
from ridgewalk.selection.partition import Partition
from ridgewalk.selection.plan import ValidationPlan
from ridgewalk.solve.accuracy import IllConditionedError
from ridgewalk.solve.factor import Factor
from ridgewalk.solve.problem import Problem
from ridgewalk.solve.refinement import at_origin

MAX_INNER_WORK = 1e10  # inner fits × features³: some seconds
MAX_FOLDS = 10  # more are merged, since the work grows with their square
MAX_ROW_WORK = 2e8  # rows × features²; beyond it, the inner choice is by folds and needs no rows

# Gives the plan at the penalty it chose, and its error if that is to be compared.
Choose = Callable[[ValidationPlan], tuple[ValidationPlan, Error]]


class Tested(NamedTuple):
    """A fold's held-out sum of squares, the weight of its rows, and its training side's error."""

    squares: float
    weight: float
    inner: Error


Errors = list[Tested]


def nested_mse(degrees: Sequence[Errors], plan: ValidationPlan, folds: Folds) -> float | None:
    """From the `nested_errors` of each degree, of which each fold chooses its own."""
    by_fold, rounding = zip(*degrees, strict=True), plan.exact_fit_mse
    chosen = (fold[first_adequate((e.inner for e in fold), rounding)] for fold in by_fold)
    squares, weights = np.array([each[:2] for each in chosen]).T
    if folds.forward and early_ones_stray(squares / weights, rounding):
        return None
    return float(squares.sum() / weights.sum())


def nested_errors(
    plan: ValidationPlan,
    folds: Folds,
    partition: Partition[Summary] | None,
    choose: Choose,
    *,
    validates: bool,
) -> Errors:
    """Choose the penalty again on each training side, and score it on the other side.

    `validates` says that the choice holds rows out in its turn. Returns none if there are too few
    rows for that, also in the past of the early forward folds, or if it would take too long.
    """
    problem, p = plan.problem, plan.problem.size
    count = min(folds.count, MAX_FOLDS + folds.forward)
    work = count ** (1 + validates) * p * min(p, problem.summary.count) ** 2
    if isinstance(plan, LevelPlan):
        work += count ** (1 + 2 * validates) * plan.levels.summary.means.size * p
    if problem.summary.count < 4 or folds.untested or work > MAX_INNER_WORK:
        return []
    if isinstance(plan, LevelPlan):
        return _with_levels(plan.merged(count), choose, validates)
    by_folds = isinstance(plan.method, Holdout)
    outer = plan if by_folds else ValidationPlan.of(problem, folds, partition=partition)
    problem, policy, holdout = outer.problem, outer.problem.policy, outer.method
    assert isinstance(holdout, Holdout)
    rows = problem.rows
    cheap = rows.in_memory and rows.count * p * min(rows.count, p) < MAX_ROW_WORK
    labels = rows.collect(folds.label) if validates and cheap and not by_folds else None

    def inner_plan(
        label: int, rest: Partition[Summary], train: Summary, whole: Factor
    ) -> ValidationPlan:
        if labels is not None:
            side = replace(policy.on(rows.take(np.flatnonzero(labels != label))), whole=whole)
            return replace(plan, problem=problem.under(side, problem.stated))
        side = replace(policy.on(train), dependencies=whole.nullity, whole=whole)
        training = Problem.of(side, problem.penalty)
        cv = folds if len(rest.parts) > 1 else "gcv"  # a first period has no folds within it
        return ValidationPlan.of(training, cv, plan.varies, partition=rest)

    def attempt(whole: Factor) -> tuple[Errors | None, float]:
        parts, found = holdout.partition_on(policy, whole).merged(count), []
        for label in parts.tested:
            rest, test = parts.training(label), parts.parts[label]
            train = rest.total()
            if len(rest.parts) < 2 and (plan.varies == "l1" or train.count < 2):
                return [], 0
            try:
                chosen, inner = choose(inner_plan(label, rest, train, whole))
                found.append(Tested(*_error(chosen.problem, as_predicted(test, train)), inner))
            except IllConditionedError:
                return None, 0
        return found, 0

    penalty = problem.penalty.at(l1=float(plan.varies == "l1"))
    return policy.reliable(penalty, attempt)


def _with_levels(plan: LevelPlan, choose: Choose, validates: bool) -> Errors:
    found = []
    for label in plan.partition.tested:
        side = plan.without(label)
        if not (validates and len(side.partition.parts) < 2):
            chosen, inner = choose(side)
        elif side.costly or plan.varies == "l1":
            return []
        elif side.problem.summary.count < 2:  # the levels leave nothing, whatever the penalty
            chosen, inner = side, None
        else:  # a first period has no folds within it
            by_gcv, inner = choose(ValidationPlan.of(side.problem, "gcv"))
            chosen = side.at(by_gcv.problem.penalty)
        assert isinstance(chosen, LevelPlan)
        test = chosen.levels.held_out(plan.partition.parts[label])
        found.append(Tested(*_error(chosen.problem, test), inner))
    return found


def _error(fitted: Problem, test: Summary) -> tuple[float, float]:
    """The held-out sum of squares, and the weight of its rows."""
    coef = fitted.solution.equation.in_terms_of(test.feature_map)
    if departure := fitted.solution.equation.departure:
        rows = uncentred_root(test.to_qr())[0] * (test.count / test.weight) ** 0.5
        coef = coef + departure.coefficients(test.feature_map, rows)
    at_mean = at_origin(coef, -test.mean.high[:-1])[0] + test.mean.low[:-1] @ coef.high[1:]
    bias = (test.mean[-1:] - at_mean).high
    return (test.squared_error(coef.high[1:]) + test.weight * bias**2).item(), test.weight
