"""Terms that start after the first periods, such as a new law's indicator.

The fold in which one starts cannot be predicted from its past, and the earlier ones do not show its
worth. A penalty that was chosen on those folds could erase even a vast effect.
"""

from typing import Any, NamedTuple

import numpy as np

from ridgewalk.data.rows import Block, Rows
from ridgewalk.inference.infer import row_model
from ridgewalk.model.design.late_levels import EARLY
from ridgewalk.model.design.terms import Terms
from ridgewalk.model.layout import gap_columns, slots_of
from ridgewalk.numerics.arrays import Array, Mask
from ridgewalk.selection.folds import Folds
from ridgewalk.selection.level_plan import LevelPlan
from ridgewalk.selection.plan import ValidationPlan
from ridgewalk.tables.columns import Category
from ridgewalk.tables.encoding import Encoding
from ridgewalk.tables.parse.levels import MISSING

CLEAR, CLEAR_ALONE = 3, 4  # standard errors
SPARE_ROWS = 10  # which least squares needs for those
MOST_LEVELS = 5  # with more, see `late_levels.py`


class LateTerms(NamedTuple):
    """The clear ones' names, the variables that they are made of, and the folds they start in.
    The `evident` variables keep a penalty, but no more than the evidence calls for."""

    names: tuple[str, ...] = ()
    variables: tuple[str, ...] = ()
    folds: frozenset[int] = frozenset()
    evident: tuple[str, ...] = ()

    def with_level(self, category: Category, level: str, fold: int) -> "LateTerms":
        late = self._replace(folds=self.folds | {fold}, names=(*self.names, category.term(level)))
        if category.band:
            return late._replace(evident=tuple(dict.fromkeys([*self.evident, category.name])))
        return late._replace(variables=(*self.variables, category.name))


def late_terms(terms: Terms, rows: Rows, folds: Folds, plan: ValidationPlan) -> LateTerms:
    encoding, features = terms.encoding, terms.feature_map
    categories = (f for f in encoding.variables if isinstance(f, Category))
    many = {category.name for category in categories if len(category.levels) > MOST_LEVELS}
    slots = slots_of(encoding)
    columns = [j for j, (name, level) in enumerate(slots) if name not in many and level != MISSING]
    possible = np.array([not {*each}.isdisjoint(columns) for each in features.sources], bool)
    suspects = terms.listed & possible & _may_be_late(terms, plan)
    if not suspects.any():
        return LateTerms()
    clear = np.flatnonzero(suspects & _stand_out(plan, rows.count)).tolist()
    starts = _starts(rows, folds, encoding, columns) if clear else {}
    found = {j: max(starts.get(k, 0) for k in features.sources[j]) for j in clear}
    found = {j: start for j, start in found.items() if start}
    variables = dict.fromkeys(name for j in found for name in terms.variables[j])
    names = tuple(features.names[j] for j in found)
    return LateTerms(names, tuple(variables), frozenset(found.values()))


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
