"""Terms that start after the first periods, such as a new law's indicator.

The fold in which one starts cannot be predicted from its past, and the earlier ones do not show its
worth. A penalty that was chosen on those folds could erase even a vast effect.
"""

from typing import Any, NamedTuple

import numpy as np

from ridgewalk.data.rows import Block, Rows
from ridgewalk.inference.infer import row_model
from ridgewalk.model.design.terms import Terms
from ridgewalk.model.layout import slots_of
from ridgewalk.numerics.arrays import Array, Mask
from ridgewalk.selection.folds import Folds
from ridgewalk.selection.level_plan import LevelPlan
from ridgewalk.selection.plan import ValidationPlan
from ridgewalk.tables.columns import Category
from ridgewalk.tables.parse.levels import MISSING

CLEAR = 3  # standard errors of least squares
EARLY = 2  # periods; one alone may hold a single time, in which much is constant
MOST_LEVELS = 5  # with more, new ones are to be expected, and a fold should show their cost


class LateTerms(NamedTuple):
    """The clear ones' names, the variables that they are made of, and the folds they start in."""

    names: tuple[str, ...]
    variables: tuple[str, ...]
    folds: frozenset[int]


def late_terms(terms: Terms, rows: Rows, folds: Folds, plan: ValidationPlan) -> LateTerms | None:
    encoding, features = terms.encoding, terms.feature_map
    categories = (f for f in encoding.variables if isinstance(f, Category))
    many = {category.name for category in categories if len(category.levels) > MOST_LEVELS}
    slots = enumerate(slots_of(encoding))
    columns = [j for j, (name, level) in slots if name not in many and level != MISSING]
    possible = [not {*each}.isdisjoint(columns) for each in features.sources]
    suspects = terms.listed & possible & _may_be_late(terms, plan)
    if rows.count <= 2 * features.size or not suspects.any():
        return None
    problem = plan.unpenalized.problem
    covariance = row_model(problem).covariance
    errors = covariance.sigma * np.linalg.norm(covariance.coefficients()[1:], axis=1)
    clear = np.flatnonzero(suspects & (np.abs(problem.solution.coef) > CLEAR * errors)).tolist()
    starts = _starts(rows, folds, columns) if clear else {}
    found = {j: max(starts.get(k, 0) for k in features.sources[j]) for j in clear}
    found = {j: start for j, start in found.items() if start}
    variables = dict.fromkeys(name for j in found for name in terms.variables[j])
    names = tuple(features.names[j] for j in found)
    return LateTerms(names, tuple(variables), frozenset(found.values())) if found else None


def _may_be_late(terms: Terms, plan: ValidationPlan) -> Mask:
    """By the folds' summaries, which spares most tables a pass. A centred product hides it."""
    folds: Any = plan if isinstance(plan, LevelPlan) else plan.method
    early, whole = folds.partition.training(EARLY).total(), folds.partition.total()
    constant = early.squares[:-1] <= 1e-9 * whole.squares[:-1]
    return np.asarray(constant | [len(each) > 1 for each in terms.variables])


def _starts(rows: Rows, folds: Folds, columns: list[int]) -> dict[int, int]:
    """For those of these columns of X that are constant early on, the first fold to differ."""

    def least(block: Block) -> Array:
        """Of each column and of its negative, in each fold."""
        found = np.full((2, folds.count, len(columns)), np.inf)
        for fold, part in folds.split(block):
            found[:, fold] = part.X.min(axis=0)[columns], -part.X.max(axis=0)[columns]
        return found

    merge: Any = np.minimum
    low, high = merge.accumulate(rows.reduce(least, merge), axis=1)
    constant = np.count_nonzero(low >= -high, axis=0).tolist()
    return {j: count for j, count in zip(columns, constant, strict=True) if count >= EARLY}
