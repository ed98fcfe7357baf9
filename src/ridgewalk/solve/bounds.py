"""The region that the coefficients must stay in."""

from dataclasses import dataclass

import numpy as np

from ridgewalk.numerics.arrays import Array, Indices, Mask
from ridgewalk.numerics.frozen import Frozen


@dataclass(frozen=True, eq=False)
class Bounds(Frozen):
    """lower ≤ θ ≤ upper, with ±inf where there is no bound. Methods take a stack of θ too.

    As stated they are in the data's units, and may be one number for all the features.
    """

    lower: Array
    upper: Array

    @staticmethod
    def none(features: int) -> "Bounds":
        return Bounds(np.full(features, -np.inf), np.full(features, np.inf))

    def __getitem__(self, index: Indices | Mask) -> "Bounds":
        return Bounds(self.lower[index], self.upper[index])

    def times(self, scales: Array) -> "Bounds":
        """Those of θ = scales·coef, one for each feature."""
        return Bounds(self.lower * scales, self.upper * scales)

    def coef(self, theta: Array, scales: Array) -> Array:
        """theta / scales, exactly on each bound that theta is on: the division would round."""
        coef = np.where(theta == self.lower * scales, self.lower, theta / scales)
        return np.where(theta == self.upper * scales, self.upper, coef)

    def clip(self, theta: Array) -> Array:
        """The nearest point of the region."""
        return np.minimum(np.maximum(theta, self.lower), self.upper)

    def touched(self, theta: Array) -> Mask:
        return (theta <= self.lower) | (theta >= self.upper)

    def allowed(self, theta: Array, direction: Array) -> Array:
        """The direction without those of its entries that lead out of the region at once."""
        out = np.where(direction < 0, theta <= self.lower, theta >= self.upper)
        return np.where(out, 0.0, direction)

    def ahead(self, direction: Array) -> Array:
        """For each coordinate, the bound that the direction leads to."""
        return np.where(direction < 0, self.lower, self.upper)

    def reach(self, theta: Array, direction: Array) -> Array:
        """For each coordinate, the multiple of the direction that takes it to a bound."""
        reach = np.full(len(theta), np.inf)
        with np.errstate(over="ignore"):
            np.divide(self.ahead(direction) - theta, direction, out=reach, where=direction != 0)
        return reach


def orthant(signs: Array, within: Bounds | None) -> Bounds:
    """Where each coefficient keeps its sign, or has any if that is 0.

    The l1 term has no corner inside, so the cost is one quadratic there.
    """
    lower, upper = np.where(signs > 0, 0, -np.inf), np.where(signs < 0, 0, np.inf)
    if within is None:
        return Bounds(lower, upper)
    return Bounds(np.maximum(lower, within.lower), np.minimum(upper, within.upper))
