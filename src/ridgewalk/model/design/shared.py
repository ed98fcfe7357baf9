"""The features that the rows of a group or a period share, such as a firm's size or a trend.

They take in the noise that those rows share, so validation calls for a large alpha. Other features
do not need it, and would lose their effects to it.
"""

import numpy as np

from ridgewalk.data.rows import Block, Rows
from ridgewalk.model.design.terms import Terms
from ridgewalk.model.reading.sources import Reading
from ridgewalk.numerics.arrays import Array
from ridgewalk.selection.folds import Folds, by_group, by_time
from ridgewalk.solve.problem import Problem

SHRUNK = 0.05  # a penalty, over its feature's squares
BETWEEN_GROUPS, BETWEEN_PERIODS = 3 / 4, 1 / 4  # the least share of a shared feature's squares
BY_CHANCE = 3  # times what independent values would put there
GROUPS, PERIODS = 200, 10  # more groups are pooled into so many


def shared_features(problem: Problem, terms: Terms, rows: Rows, reading: Reading) -> frozenset[int]:
    """Among the ordinary ones, if the problem's alpha shrinks others along with them."""
    squares = problem.summary.squares[: problem.size]
    shrunk = terms.ordinary & (problem.alpha * problem.scales**2 > SHRUNK * squares) & (squares > 0)
    if not shrunk.any():
        return frozenset()
    tags, sizes = reading.tags()
    if not terms.options.time:
        parts, least = by_group(tags, sizes, GROUPS), BETWEEN_GROUPS / (len(tags) - 1)
    else:
        parts = by_time(tags, sizes, PERIODS)
        least = BETWEEN_PERIODS / (parts.count - 1)
    shared = _mean_square(rows, parts) > max(least, BY_CHANCE / rows.count) * squares
    shared &= terms.ordinary
    return frozenset(np.flatnonzero(shared).tolist() if (shrunk & ~shared).any() else ())


def _mean_square(rows: Rows, parts: Folds) -> Array:
    """Of each feature between the parts, as in an analysis of variance."""
    features = rows.feature_map

    def sums(block: Block) -> Array:
        found = np.zeros((parts.count, 1 + features.size))
        values = np.insert(features(block.X[:, : features.width]), 0, 1, axis=1)
        np.add.at(found, parts.label(block), block.host_weights[:, None] * values)
        return found

    total = rows.reduce(sums)
    weights, totals = np.hsplit(total[total[:, 0] > 0], [1])
    between = weights[:, 0] @ (totals / weights - totals.sum(axis=0) / weights.sum()) ** 2
    return np.asarray(between / max(len(weights) - 1, 1))
