"""What is added to the squared errors."""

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
    """alpha·‖θ‖² and l1·‖θ‖₁, where θ = scales·coef, on all features but the `unpenalized`.

    Attributes:
        alphas: One; or one for each target; or a grid of them to be tried.
        standardize: The scales are the features' standard deviations, and otherwise 1.
    """

    alphas: Array
    l1: float = 0.0
    standardize: bool = False
    unpenalized: tuple[int, ...] = ()

    def at(self, alpha: ArrayLike | None = None, l1: float | None = None) -> "Penalty":
        """The same penalty at another strength."""
        alphas = self.alphas if alpha is None else np.array(alpha, np.float64, ndmin=1)
        return Penalty(alphas, self.l1 if l1 is None else l1, self.standardize, self.unpenalized)

    @property
    def is_zero(self) -> bool:
        """Whether this is least squares."""
        return not (self.l1 or np.count_nonzero(self.alphas))

    @property
    def null_space(self) -> tuple[int, ...]:
        """The features that it leaves free. Least squares treats all features alike."""
        return self.unpenalized if self.unpenalized and not self.is_zero else ()

    def penalized(self, features: int) -> Mask:
        """Positions past the last feature belong to a higher degree, and are passed over."""
        mask = np.ones(features, bool)
        if self.null_space:
            mask[[j for j in self.null_space if j < features]] = False
        return mask

    def scales(self, summary: Summary) -> Array:
        """For the rows of this summary. A constant feature keeps scale 1."""
        if not self.standardize:
            return np.ones(summary.features)
        sd = summary.sd[: summary.features]
        return np.where(sd > 0, sd, 1.0)
