"""What a backtest's errors gain when each eliminated level has only its own past to go by."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from ridgewalk.data.groups import GROUPED_SCALE, GroupSums
from ridgewalk.data.levels import split_levels
from ridgewalk.data.rows import Block, Rows
from ridgewalk.inference.influence import RowModel
from ridgewalk.numerics.arrays import Array, to_host
from ridgewalk.selection.folds import Folds


@dataclass(frozen=True)
class LevelRefits:
    """The sums have a row for each period that has any rows, and a column for each level."""

    weights: Any
    residuals: Any  # weighted, and over σ
    alphas: Array  # each level's penalty

    @classmethod
    def of(cls, rows: Rows, model: RowModel, periods: Folds, alphas: Array) -> "LevelRefits":
        def of_block(block: Block) -> GroupSums:
            X, y = to_host(block.X), to_host(block.y)
            residual = (y - model.equation(X))[:, 0] / model.covariance.sigma
            keys = periods.label(block) * len(alphas) + split_levels(X)[1]
            weights = None if block.weights is None else to_host(block.weights)
            return GroupSums.of(keys, [(np.ones(len(y)), weights), (residual, weights)])

        keys, sums = rows.reduce(of_block, scale=GROUPED_SCALE).total()
        period, level = np.divmod(keys, len(alphas))
        period = np.unique(period, return_inverse=True)[1]
        shape = period[-1] + 1, len(alphas)
        weights, residuals = (csr_array((each, (period, level)), shape) for each in sums)
        return cls(weights, residuals, alphas)

    def before(self, origin: int) -> tuple[Array, Array]:
        """What each period's squared errors and leverage gain from a fit to those before `origin`.

        The slopes and what all levels share are refitted elsewhere. A level with no past and no
        penalty stays as the whole fit has it.
        """
        past = 1.0 * (np.arange(self.weights.shape[0]) < origin)
        weight, later = past @ self.weights, (1 - past) @ self.weights
        seen, share = weight + self.alphas > 0, weight / weight.sum()
        information = np.where(seen, weight + self.alphas, later)
        change = -((1 - past) @ self.residuals) / information
        change = seen * (change - share @ change)
        leverage = np.where(seen, 1 - share, -1) / information
        return self.weights @ change**2 - self.residuals @ (2 * change), self.weights @ leverage
