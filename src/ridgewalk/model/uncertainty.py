"""The standard errors of a posed table."""

from typing import Any

import numpy as np

from ridgewalk.data.groups import distinct
from ridgewalk.data.levels import split_levels
from ridgewalk.data.rows import Block
from ridgewalk.inference import sandwich
from ridgewalk.inference.covariance import Covariance, over_alphas
from ridgewalk.inference.infer import Inference, row_model, tabulate
from ridgewalk.inference.influence import RowModel
from ridgewalk.inference.levels import level_df, with_levels
from ridgewalk.model.posing import PosedTable
from ridgewalk.selection.level_plan import LevelPlan
from ridgewalk.selection.plan import ValidationPlan
from ridgewalk.solve.elimination import LevelEquation
from ridgewalk.solve.problem import Problem
from ridgewalk.tables.columns import Category


def inference_for(posed: PosedTable, level: float) -> Inference:
    options, problem, rows = posed.options, posed.problem, posed.rows
    model = row_model_of(problem, posed.plan)
    covariance = model.covariance
    if posed.terms.bands:
        covariance = _over_bands(posed)
    elif options.tuned:
        covariance = over_alphas(covariance, problem)
    if options.errors == "cluster":
        errors = sandwich.clustered(model, rows, nesting=_nesting(posed))
    elif options.errors == "hc3":
        errors = sandwich.hc3(model, rows)
    else:
        errors = sandwich.classical(covariance)
    return tabulate(problem, rows, model, covariance, errors, level)


def row_model_of(problem: Problem, plan: ValidationPlan | None) -> RowModel:
    model, solution = row_model(problem), problem.solution
    if not isinstance(plan, LevelPlan):
        return model
    levels = plan.levels
    parameters = model.parameters + level_df(levels, model.covariance.root)
    df = parameters - problem.policy.fit_intercept
    equation = LevelEquation(solution.equation, levels.effects(solution))
    return RowModel(equation, with_levels(model.covariance, levels, solution, df), parameters)


def _over_bands(posed: PosedTable) -> Covariance:
    """The posterior's, when the alphas are unknown too.

    At the most likely alphas, a band that the data say little about would have no variance at all.
    """
    choice, bands = posed.choice, posed.terms.bands
    assert choice
    assert bands
    plan = choice.plan.with_bands(bands, choice.cautious_alphas())
    return row_model_of(plan.problem, plan).covariance


def _nesting(posed: PosedTable) -> sandwich.Nesting | None:
    encoding = posed.encoding
    absorbed = [
        f for f in encoding.features if isinstance(f, Category) and f.name in encoding.absorbed
    ]
    nested = [category for category in absorbed if _is_nested(posed, category)]
    dof = sum(len(category.levels) - 1 for category in nested)
    return sandwich.Nesting(any(category.coded for category in nested), dof) if absorbed else None


def _is_nested(posed: PosedTable, category: Category) -> bool:
    """Whether all the rows of each level are in one cluster."""
    if category.name == posed.reading.profile.selection.group:
        return True
    own = np.flatnonzero(np.array(posed.encoding.sources) == category.name)

    def pairs(block: Block) -> Any:
        numbered = block.X[:, own] @ np.arange(1, len(own) + 1)
        levels = split_levels(block.X)[1] if category.coded else numbered.astype(np.intp)
        # The tags are hashes, so two pairs all but never have one sum.
        return distinct(block.tags + levels.astype(np.uint64))[: len(category.levels) + 1]

    def merge(left: Any, right: Any) -> Any:
        return distinct(left, right)[: len(category.levels) + 1]

    return len(posed.rows.reduce(pairs, merge, scale=10)) == len(category.levels)
