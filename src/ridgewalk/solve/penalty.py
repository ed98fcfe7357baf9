"""What is added to the squared errors."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from ridgewalk.data.summary import Summary
from ridgewalk.numerics.arrays import Array, Mask
from ridgewalk.numerics.frozen import Frozen

PenaltyName = Literal["alpha", "l1"]


@dataclass(frozen=True, eq=False)
class Penalty(Frozen):
    """alpha·Σ vⱼθⱼ² and l1·Σ vⱼ|θⱼ|, where θ = scales·coef and v are the `weights`.

    Attributes:
        alphas: One; or one for each target; or a grid of them to be tried.
        standardize: The scales are the features' standard deviations, and otherwise 1.
        weights: One for each feature, or None for all 1. A weight of 0 frees its feature.
        unscaled: The features that keep scale 1 under `standardize`.
    """

    alphas: Array
    l1: float = 0.0
    standardize: bool = False
    weights: Array | None = None
    unscaled: tuple[int, ...] = ()

    def at(self, alpha: ArrayLike | None = None, l1: float | None = None) -> "Penalty":
        """The same penalty at another strength."""
        alphas = self.alphas if alpha is None else np.array(alpha, np.float64, ndmin=1)
        l1 = self.l1 if l1 is None else l1
        return Penalty(alphas, l1, self.standardize, self.weights, self.unscaled)

    @property
    def is_zero(self) -> bool:
        """Whether this is least squares."""
        return not (self.l1 or np.count_nonzero(self.alphas))

    @property
    def is_weighted(self) -> bool:
        """Whether the weights apply. Least squares treats all features alike."""
        return self.weights is not None and not self.is_zero

    @property
    def shape(self) -> Hashable:
        """Equal for penalties that one factor serves."""
        weights = self.weights.tobytes() if self.weights is not None and self.is_weighted else None
        return self.standardize and (self.unscaled,), weights

    def weights_of(self, features: int) -> Array:
        """At another degree, the terms that are present keep their weights and new ones get 1."""
        weights = np.ones(features)
        if self.weights is not None and self.is_weighted:
            weights[: len(self.weights)] = self.weights[:features]
        return weights

    def penalized(self, features: int) -> Mask:
        return self.weights_of(features) > 0

    def scales(self, summary: Summary) -> Array:
        """θ's, for the rows of this summary. A constant feature keeps scale 1."""
        if not self.standardize:
            return np.ones(summary.features)
        sd = summary.sd[: summary.features]
        scales = np.where(sd > 0, sd, 1.0)
        scales[[j for j in self.unscaled if j < len(scales)]] = 1
        return scales

    def ridge_root(self, summary: Summary) -> Array:
        """r such that the ridge penalty is alpha·‖r·coef‖², in the data's units; 0 where free."""
        return self.scales(summary) * np.sqrt(self.weights_of(summary.features))

    def factor_scales(self, summary: Summary) -> Array:
        """`ridge_root`, but free features have θ's scales, in which they take the least norm."""
        if not self.is_weighted:
            return self.scales(summary)
        root = self.ridge_root(summary)
        return np.where(root > 0, root, self.scales(summary))
