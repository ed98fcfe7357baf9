"""What a backtest's errors gain when each eliminated level has only its own past to go by."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from ridgewalk.data.groups import GroupSums
from ridgewalk.numerics.arrays import Array


@dataclass(frozen=True)
class LevelRefits:
    """The sums have a row for each period and a column for each level."""

    weights: Any
    residuals: Any  # weighted, and over σ
    alphas: Array  # each level's penalty

    @classmethod
    def of(cls, periods: Sequence[GroupSums], alphas: Array) -> "LevelRefits":
        """From each period's sums by level, of the weights and of the residuals."""
        levels, sums = zip(*(period.total() for period in periods), strict=True)
        places = np.concatenate(levels), np.cumsum([0, *map(len, levels)])
        weights, residuals = (
            csr_array((np.concatenate(each), *places), (len(periods), len(alphas)))
            for each in zip(*sums, strict=True)
        )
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
