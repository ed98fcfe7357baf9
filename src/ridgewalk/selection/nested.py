"""An estimate of the error that is not flattered by the choice of the penalty."""

from dataclasses import replace

import numpy as np

from ridgewalk.selection.folds import Folds
from ridgewalk.selection.holdout import Holdout
from ridgewalk.selection.partition import Partition
from ridgewalk.selection.plan import ValidationPlan
from ridgewalk.selection.search import search
from ridgewalk.solve.accuracy import IllConditionedError
from ridgewalk.solve.factor import Factor
from ridgewalk.solve.problem import Problem

MAX_INNER_WORK = 3e9  # inner fits × features³; beyond it, fewer outer folds are used
MAX_ROW_WORK = 2e8  # rows × features²; beyond it, the inner choice is by folds and needs no rows


def nested_mse(
    plan: ValidationPlan, folds: Folds, partition: Partition | None, *, one_se: bool
) -> float | None:
    """Choose the penalty as the plan does on each training side, and score it on the other side.

    The plan's problem has the penalty that was chosen on all the rows.
    Returns None if there are too few rows or folds to do that.
    """
    if plan.problem.rows.count < 4:
        return None
    by_folds = isinstance(plan.method, Holdout)
    outer = plan if by_folds else ValidationPlan.of(plan.problem, folds, partition=partition)
    problem, policy, holdout = outer.problem, outer.problem.policy, outer.method
    assert isinstance(holdout, Holdout)
    rows, p = problem.rows, problem.size
    by_rows = not by_folds and rows.in_memory and rows.count * p * min(rows.count, p) < MAX_ROW_WORK
    labels = rows.collect(folds.label) if by_rows else None
    penalty = problem.penalty.at(l1=1) if plan.varies == "l1" else problem.penalty

    def inner_plan(label: int, rest: Partition, whole: Factor) -> ValidationPlan:
        if labels is not None:
            return replace(plan, problem=problem.on(rows.take(np.flatnonzero(labels != label))))
        side = replace(policy.on(rest.total()), dependencies=whole.nullity)
        training = Problem.of(side, problem.penalty)
        return ValidationPlan.of(training, folds, plan.varies, partition=rest)

    def attempt(whole: Factor) -> tuple[list[tuple[float, float]] | None, float]:
        if (fitted := holdout.folds(policy, whole, penalty)) is None:
            return None, 0
        parts, found = holdout.partition_on(policy, whole), []
        affordable = int(MAX_INNER_WORK // (len(fitted) * p * min(p, rows.count) ** 2))
        for label, fold in list(zip(parts.tested, fitted, strict=True))[-max(3, affordable) :]:
            if len((rest := parts.training(label)).parts) < 2:
                continue
            try:
                chosen = search(inner_plan(label, rest, whole)).choice(one_se)
            except IllConditionedError:
                return None, 0
            found.append((float(fold.errors(np.array([chosen]))[0].mean()), fold.test.weight))
        return found, 0

    found = policy.reliable(penalty, attempt)
    return sum(squares for squares, _ in found) / sum(w for _, w in found) if found else None
