"""Each level's mean and the scatter about it, from one pass over the rows.

A block gives the scatter about its own means. Those means are weighted rows in their turn, whose
scatter about each level's whole mean is the rest (the law of total variance).
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ridgewalk.data.features import FeatureMap, Identity
from ridgewalk.data.gram import GramSummary
from ridgewalk.data.groups import Groups, piled_up, subtract_rows
from ridgewalk.data.levels import LevelSummary, root_of, split_levels
from ridgewalk.data.rows import Block
from ridgewalk.data.summary import Summary
from ridgewalk.numerics.arrays import EPS, Array, Indices
from ridgewalk.numerics.double_double import DoubleDouble


class _Means(NamedTuple):
    levels: Indices
    X: Array
    y: Array
    weights: Array


@dataclass(frozen=True, eq=False)
class LevelScatter:
    """Those of several blocks add up with `+`, at less cost than `LevelSummary`s do.

    `within` is the scatter about the means in the `parts`, of which several may have one level.
    """

    count: int
    within: Summary
    parts: list[_Means]

    @staticmethod
    def of(
        block: Block, form: type[Summary], origin: DoubleDouble, precision: Array | None
    ) -> "LevelScatter":
        X, levels = split_levels(block.X)
        X, y = replace(block, X=X).centred(origin[:-1], exact=True), block.y - origin.high[-1]
        within, means = _about_means(form, levels, X, y, block.weights)
        return LevelScatter(len(block), replace(within, precision=precision), [means])

    def __add__(self, other: "LevelScatter") -> "LevelScatter":
        count, within = self.count + other.count, self.within + other.within
        both = LevelScatter(count, within, self.parts + other.parts)
        return both._merged() if piled_up([part.levels for part in both.parts]) else both

    def _merged(self) -> "LevelScatter":
        """With one part."""
        if len(self.parts) == 1:
            return self
        joined = map(np.concatenate, zip(*self.parts, strict=True))
        rest, means = _about_means(type(self.within), *joined)
        return LevelScatter(self.count, self.within + rest, [means])

    def summary(self, feature_map: FeatureMap, origin: DoubleDouble) -> LevelSummary:
        whole = self._merged()
        root, (levels, X, y, weights) = root_of(whole.within), whole.parts[0]
        squared, precision = isinstance(whole.within, GramSummary), whole.within.precision
        by_level = levels, weights, np.hstack([X, y]), root[:0]
        return LevelSummary(feature_map, self.count, origin, root, squared, precision, *by_level)


def _about_means(
    form: type[Summary], levels: Indices, X: Array, y: Array, weights: Array | None
) -> tuple[Summary, _Means]:
    """The scatter about each level's mean, and the means. X and y are overwritten."""
    totals = np.bincount(levels, weights).astype(float)
    present = totals > 0
    groups, totals = Groups(np.flatnonzero(present), present.cumsum()[levels] - 1), totals[present]
    x_means, y_means = (groups.sum(each, weights) / totals[:, None] for each in (X, y))
    subtract_rows(X, x_means, groups.of_row)
    subtract_rows(y, y_means, groups.of_row)
    # Deviations say nothing of the precision that the columns came in, so none is looked for.
    rows = np.arange(len(levels))
    within = form.of(Block(X, y, weights, Identity(X.shape[1]), rows, rows, epsilon=EPS))
    return replace(within, precision=None), _Means(groups.keys, x_means, y_means, totals)
