"""The categories whose levels each lie in one cluster, as firms do in their states."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from ridgewalk.data.groups import GROUPED_SCALE, distinct
from ridgewalk.data.rows import Block, Rows
from ridgewalk.inference.influence import RowModel
from ridgewalk.inference.sandwich import Nesting
from ridgewalk.model.design.posing import PosedTable
from ridgewalk.model.layout import levels_in, slots_of
from ridgewalk.numerics.arrays import Array, ratio
from ridgewalk.tables.columns import Category

CLEAR = 4  # standard errors


def local_terms(posed: PosedTable, groups: int = 2) -> tuple[int, ...]:
    """The features of such categories. A cluster's residuals sum to 0 against them, and so say
    nothing of their errors. A category needs as many levels as there are `groups`."""
    used = {name for each in posed.terms.variables for name in each}
    names = used & {f.name for f in posed.encoding.variables if isinstance(f, Category)}
    categories = map(posed.encoding.category, names)
    nested = {f.name for f in categories if len(f.levels) >= groups and _is_nested(posed, f)}
    return terms_within(posed, nested)


def terms_within(posed: PosedTable, nested: set[str]) -> tuple[int, ...]:
    """The features of these categories, and those that stand for their reference levels."""
    variables = posed.terms.variables
    local = {frozenset(each) for each in variables if nested.intersection(each)}
    local |= {each - nested for each in local}
    return tuple(j for j, each in enumerate(variables) if frozenset(each) in local)


def lasting_within(posed: PosedTable, model: RowModel, groups: int, local: Sequence[int]) -> float:
    """By how much the variance of a group's mean exceeds the classical one, if each of its rows
    clearly follows the one before. The noise is then taken to be AR(1). With no time, the rows are
    tried in their own order, and in that of each number that has a slope within each group."""
    slots, sources = slots_of(posed.encoding), posed.terms.feature_map.sources
    columns = sorted({k for j in local for k in sources[j] if slots[k][1] is None})

    def in_order(key: Any, group: Any, residual: Array) -> list[float]:
        order = np.lexsort((key, group))
        follows, residual = group[order][1:] == group[order][:-1], residual[order]
        before, after = residual[:-1][follows], residual[1:][follows]
        return [before @ after, (before @ before + after @ after) / 2, len(before)]

    def of_block(block: Block) -> Array:
        keys = [block.position, *block.X.T[columns]] if block.times is None else [block.times]
        residual = model.parts(block)[1]
        return np.array([in_order(key, block.groups[:, 0], residual) for key in keys]).T

    products, squares, (pairs, *_) = posed.rows.beginning().reduce(of_block, scale=GROUPED_SCALE)
    rows, seen = posed.rows.count / groups, ratio(products, squares).max()
    if rows <= 2 or (seen + 1 / (rows - 1)) * math.sqrt(pairs) < CLEAR:
        return 1.0
    rho = min((seen * (rows - 1) + 1) / (rows - 2), 0.99)  # less Nickell's bias
    of_mean = (1 + rho) / (1 - rho) - 2 * rho * (1 - rho**rows) / (rows * (1 - rho) ** 2)
    return float(min(of_mean * (rows - 1) / (rows - of_mean), rows))


def nesting_of(posed: PosedTable) -> Nesting | None:
    encoding = posed.encoding
    absorbed = [
        f for f in encoding.features if isinstance(f, Category) and f.name in encoding.absorbed
    ]
    if not absorbed:
        return None
    nested = [category for category in absorbed if _is_nested(posed, category)]
    largest = sum(len(category.levels) - 1 for category in nested if category.coded)
    # Indicators that the largest category already accounts for, as firms do for their states,
    # have cost nothing.
    names = {category.name for category in nested}
    own = [j for j, column in enumerate(posed.terms.columns) if column in names]
    others = np.linalg.matrix_rank(posed.problem.summary.to_qr().R[:, own], rtol=1e-6) if own else 0
    return Nesting(bool(largest), largest + int(others))


def _is_nested(posed: PosedTable, category: Category) -> bool:
    """Whether all the rows of each level are in one cluster, by either way of clustering."""
    groups = posed.reading.profile.selection.groups
    return category.name in groups or any(
        _is_within(posed, category, k) for k in range(len(groups))
    )


def _is_within(posed: PosedTable, category: Category, way: int) -> bool:
    def pairs(block: Block) -> Any:
        levels = levels_in(posed.encoding, category, block.X)
        # The groups are hashes, so two pairs all but never have one sum.
        return distinct(block.groups[:, way] + levels.astype(np.uint64))[: len(category.levels) + 1]

    def merge(left: Any, right: Any) -> Any:
        return distinct(left, right)[: len(category.levels) + 1]

    def holds(rows: Rows) -> bool:
        return len(rows.reduce(pairs, merge, GROUPED_SCALE)) <= len(category.levels)

    return holds(posed.rows.beginning()) and holds(posed.rows)  # the first rows mostly settle it
