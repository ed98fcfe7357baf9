"""The late levels of a large category whose effects a chosen penalty has erased.

Among many levels, new ones are to be expected and some shrinkage is their due. But forward folds
can call for shrinking them all away, on the showing of the early ones alone.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy.special import ndtri

from ridgewalk.data.rows import Block, Rows
from ridgewalk.model.layout import levels_in
from ridgewalk.numerics.arrays import Array, ratio
from ridgewalk.selection.folds import Folds
from ridgewalk.solve.elimination import LevelEquation
from ridgewalk.solve.equation import Equation
from ridgewalk.tables.columns import Category
from ridgewalk.tables.encoding import Encoding

EARLY = 2  # periods; one alone may hold a single time, in which much is constant
CLIPPED = 3  # standard deviations, so that one far cell makes no level stand out
BY_CHANCE = 0.001  # of finding an erased level in a category that has none


def erased_levels(
    encoding: Encoding,
    categories: list[Category],
    rows: Rows,
    folds: Folds,
    equation: Equation | LevelEquation,
    noise: float,
) -> Iterator[tuple[Category, str, int]]:
    """Each with its category and its first fold. A mean residual must lie beyond both the `noise`
    and the other levels', since noise that lasts would make them all large. Levels that start in
    one fold are also judged together, and the largest then stands for them."""

    def of_block(block: Block) -> list[Array]:
        root, fold = np.sqrt(block.host_weights), folds.label(block)
        residual = root * (block.y - equation(block.X))[:, 0]
        summands = root * residual.clip(-CLIPPED * noise, CLIPPED * noise), root**2
        found = []
        for category in categories:
            levels, count = levels_in(encoding, category, block.X), len(category.levels)
            first = np.full(count, folds.count)
            np.minimum.at(first, levels, fold)
            found.append(np.array([first, *(np.bincount(levels, s, count) for s in summands)]))
        return found

    def merge(left: list[Array], right: list[Array]) -> list[Any]:
        pairs = zip(left, right, strict=True)
        return [np.vstack([np.minimum(a[0], b[0]), a[1:] + b[1:]]) for a, b in pairs]

    each = zip(categories, rows.reduce(of_block, merge), strict=True)
    for category, (first, sums, weights) in each:
        pulls = np.abs(ratio(sums, np.sqrt(weights)))
        bound = -ndtri(BY_CHANCE / len(pulls)) * max(noise, np.median(pulls) / ndtri(3 / 4))
        for fold in range(EARLY, folds.count):
            own = first == fold
            if (pulls[own] > bound).any() or sums[own].sum() ** 2 > bound**2 * weights[own].sum():
                yield category, category.levels[int(np.argmax(pulls * own))], fold
