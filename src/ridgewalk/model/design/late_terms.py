"""Terms that start after the first periods, such as a new law's indicator.

The fold in which one starts cannot be predicted from its past, and the earlier ones do not show its
worth. A penalty that was chosen on those folds could erase even a vast effect.
"""

from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from scipy.special import ndtri

from ridgewalk.data.rows import Block, Rows
from ridgewalk.inference.infer import row_model
from ridgewalk.model.design.terms import Terms
from ridgewalk.model.layout import gap_columns, levels_in, slots_of
from ridgewalk.numerics.arrays import Array, Mask, ratio
from ridgewalk.selection.folds import Folds
from ridgewalk.selection.level_plan import LevelPlan
from ridgewalk.selection.plan import ValidationPlan
from ridgewalk.tables.columns import Category
from ridgewalk.tables.encoding import Encoding
from ridgewalk.tables.parse.levels import MISSING

CLEAR, CLEAR_ALONE = 3, 4  # standard errors
SPARE_ROWS = 10  # which least squares needs for those
EARLY = 2  # periods; one alone may hold a single time, in which much is constant
MOST_LEVELS = 5  # with more, new ones are to be expected, and some shrinkage is their due
BY_CHANCE = 0.001  # of finding an erased level in a category that has none


class LateTerms(NamedTuple):
    """The clear ones' names, the variables that they are made of, and the folds they start in."""

    names: tuple[str, ...]
    variables: tuple[str, ...]
    folds: frozenset[int]


def late_terms(terms: Terms, rows: Rows, folds: Folds, plan: ValidationPlan) -> LateTerms | None:
    encoding, features = terms.encoding, terms.feature_map
    categories = (f for f in encoding.variables if isinstance(f, Category))
    many = {category.name for category in categories if len(category.levels) > MOST_LEVELS}
    slots = slots_of(encoding)
    columns = [j for j, (name, level) in enumerate(slots) if name not in many and level != MISSING]
    possible = np.array([not {*each}.isdisjoint(columns) for each in features.sources], bool)
    suspects = terms.listed & _may_be_late(terms, plan)
    if (clear := suspects & possible).any():
        clear &= _stand_out(plan, rows.count)
    if terms.options.tuned and (erased := suspects & _erased(terms, plan, many)).any():
        clear |= erased
        columns = [j for j, (_, level) in enumerate(slots) if level != MISSING]
    starts = _starts(rows, folds, encoding, columns) if clear.any() else {}
    found = [
        (features.names[j], terms.variables[j], start)
        for j in np.flatnonzero(clear).tolist()
        if (start := max(starts.get(k, 0) for k in features.sources[j]))
    ]
    if not (found := found + _eliminated(terms, rows, folds, plan)):
        return None
    names, variables, firsts = zip(*found, strict=True)
    return LateTerms(names, tuple(dict.fromkeys(chain(*variables))), frozenset(firsts))


def _erased(terms: Terms, plan: ValidationPlan, categories: set[str]) -> Mask:
    """The terms of these categories that the chosen penalty has left in the residuals."""
    erased = np.zeros(terms.feature_map.size, bool)
    for variables in {each for each in terms.variables if categories.intersection(each)}:
        own = np.array([each == variables for each in terms.variables])
        summary, solution = plan.problem.summary.to_qr(), plan.problem.solution
        pull = (summary.qty[:, 0] - summary.R @ solution.coef) @ summary.R[:, own]
        erased[own] = _apart(ratio(pull, np.sqrt(summary.squares[:-1][own])), plan)
    return erased


def _apart(pulls: Array, plan: ValidationPlan) -> Mask:
    """Which of some levels' mean residuals, each times the root of its weight, are beyond both the
    noise and the others. Noise that lasts would make them all large."""
    noise = np.sqrt(float(plan.problem.solution.rss) / plan.problem.summary.count)
    typical = max(noise, float(np.median(np.abs(pulls))) / ndtri(3 / 4))
    return np.asarray(np.abs(pulls) > -ndtri(BY_CHANCE / len(pulls)) * typical)


def _eliminated(
    terms: Terms, rows: Rows, folds: Folds, plan: ValidationPlan
) -> list[tuple[str, tuple[str, ...], int]]:
    """The name, variable and first fold of each erased late level of the eliminated category."""
    coded = terms.encoding.coded
    if not (coded and isinstance(plan, LevelPlan) and terms.options.tuned) or plan.levels.absorbed:
        return []
    levels = plan.levels
    residuals = ratio(levels.effects(plan.problem.solution)[:-1], levels.kept) * (1 - levels.kept)
    if not (erased := _apart(residuals * np.sqrt(levels.summary.weights), plan)).any():
        return []

    def first_folds(block: Block) -> Array:
        first = np.full(len(erased), folds.count)
        np.minimum.at(first, levels_in(terms.encoding, coded, block.X), folds.label(block))
        return first

    merge: Any = np.minimum
    first = rows.reduce(first_folds, merge)
    late = np.flatnonzero(erased & (first >= EARLY)).tolist()
    return [(coded.term(coded.levels[k]), (coded.name,), int(first[k])) for k in late]


def _may_be_late(terms: Terms, plan: ValidationPlan) -> Mask:
    """By the folds' summaries, which spares most tables a pass. A centred product hides it, and
    so does an early gap that is filled."""
    folds: Any = plan if isinstance(plan, LevelPlan) else plan.method
    early, whole = folds.partition.training(EARLY).total(), folds.partition.total()
    constant = early.squares[:-1] <= 1e-9 * whole.squares[:-1]
    each_term = zip(slots_of(terms.encoding), constant[: len(terms.encoding.sources)], strict=False)
    gapped = {name for (name, level), none in each_term if level == MISSING and not none}
    hidden = [len(each) > 1 or not gapped.isdisjoint(each) for each in terms.variables]
    return np.asarray(constant | np.array(hidden, bool))


def _stand_out(plan: ValidationPlan, count: int) -> Mask:
    """By least squares; or each term alone, where that has too few rows."""
    problem = plan.unpenalized.problem
    if problem.summary.count < problem.size + SPARE_ROWS:
        return np.asarray(count * problem.summary.r2_alone > CLEAR_ALONE**2)
    covariance = row_model(problem).covariance
    errors = covariance.sigma * np.linalg.norm(covariance.coefficients()[1:], axis=1)
    return np.asarray(np.abs(problem.solution.coef) > CLEAR * errors)


def _starts(rows: Rows, folds: Folds, encoding: Encoding, columns: list[int]) -> dict[int, int]:
    """For those of these columns of X that are constant early on, the first fold to differ."""
    gaps, slots = gap_columns(encoding), enumerate(slots_of(encoding))
    marks = {j: gaps[name] for j, (name, level) in slots if level is None and name in gaps}

    def least(block: Block) -> Array:
        """Of each column and of its negative, in each fold."""
        found = np.full((2, folds.count, len(columns)), np.inf)
        for fold, part in folds.split(block):
            X = np.array(part.X)
            X[:, [*marks]] = np.where(X[:, [*marks.values()]], np.nan, X[:, [*marks]])
            found[:, fold] = np.fmin.reduce([X[:, columns], -X[:, columns]], axis=1, initial=np.inf)
        return found

    merge: Any = np.minimum
    low, high = merge.accumulate(rows.reduce(least, merge), axis=1)
    constant = np.count_nonzero(low >= -high, axis=0).tolist()
    return {j: count for j, count in zip(columns, constant, strict=True) if count >= EARLY}
