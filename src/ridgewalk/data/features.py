"""From the columns of X to the named features that are fitted."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from fractions import Fraction
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from ridgewalk.numerics.arrays import Array, Tensor, minus_row
from ridgewalk.numerics.double_double import DoubleDouble
from ridgewalk.numerics.frozen import cached_property


class Indicators(NamedTuple):
    """The columns of one category's levels."""

    start: int
    stop: int
    reference: bool  # a first level has no column
    alike: bool  # in the average level they count alike, and not by their rows


class Crossed(NamedTuple):
    """A category that is in products. Features count from 1 here, and the constant is 0.

    Attributes:
        shares: Of the levels in the average level.
        groups: For each set of other factors: their own feature, then that with each level. It is
            None where there is no such feature.
        zero_mean: A group's coefficients are listed as differences from their mean.
    """

    shares: tuple[float, ...]
    groups: tuple[tuple[int | None, ...], ...]
    zero_mean: bool


@dataclass(frozen=True)
class FeatureMap(ABC):
    """Turns `width` columns into `size` features.

    Attributes:
        columns: Their names, if they have any.
        centre: Set by `about`.
        categories: The runs of columns that indicate levels.
    """

    width: int
    columns: tuple[str, ...] | None = None
    centre: tuple[float, ...] | None = field(default=None, kw_only=True)
    categories: tuple[Indicators, ...] = field(default=(), kw_only=True)
    crossed: tuple[Crossed, ...] = field(default=(), kw_only=True)

    @abstractmethod
    def __call__(self, X: Tensor) -> Tensor:
        """The features of float64 rows, on the device that holds them."""

    @property
    @abstractmethod
    def names(self) -> tuple[str, ...]: ...

    @property
    @abstractmethod
    def sources(self) -> list[tuple[int, ...]]:
        """For each feature, the columns that it is made of. Those with the same form a group."""

    @property
    def size(self) -> int:
        return len(self.names)

    @property
    def linear(self) -> int:
        """How many of the first features are the columns themselves."""
        return self.width

    @property
    def offsets(self) -> Array:
        """What the centre has taken from each feature that is a column itself; 0 for the others."""
        offsets = np.zeros(self.size)
        offsets[: self.linear] = self.centre[: self.linear] if self.centre else 0
        return offsets

    def made_of(self, columns: Collection[int]) -> tuple[int, ...]:
        """The features that need no column but these."""
        chosen = set(columns)
        return tuple(j for j, source in enumerate(self.sources) if chosen.issuperset(source))

    def exactly(self, X: Tensor) -> DoubleDouble:
        """The features in double-double."""
        return DoubleDouble.of(self(X))

    def centred(self, X: Tensor, mean: DoubleDouble, *, exact: bool = False) -> Tensor:
        """The features less their mean. With `exact`, no digit is lost to forming them first."""
        centred = minus_row(self(X), mean.high)
        if not isinstance(mean.low, np.ndarray) or mean.low.any():
            centred -= mean.low
        return centred

    def about(self, centre: tuple[float, ...] | None) -> "FeatureMap":
        """Features that span the same functions, and are better conditioned near the centre.

        None gives the user's own features. A map with no such basis returns itself.
        """
        return self

    def change_to(self, other: "FeatureMap") -> "BasisChange":
        """The features of a map made by `about`, in terms of these."""
        raise NotImplementedError


@dataclass(frozen=True)
class Identity(FeatureMap):
    """Each column is a feature."""

    def __call__(self, X: Tensor) -> Tensor:
        return X

    @cached_property
    def names(self) -> tuple[str, ...]:
        return self.columns or _numbered(self.width)

    @property
    def sources(self) -> list[tuple[int, ...]]:
        return [(j,) for j in range(self.width)]

    @property
    def size(self) -> int:
        return self.width


@lru_cache(maxsize=4)
def _numbered(width: int) -> tuple[str, ...]:
    return tuple(f"x{j}" for j in range(width))


_rational = np.vectorize(Fraction, otypes=[object])


@dataclass(frozen=True)
class BasisChange:
    """new[j] = Σᵢ old[i]·M[i, j], where feature 0 of both is the constant 1.

    For powers about two centres the sums cancel heavily, which is why they are taken exactly.
    """

    size: int
    entries: list[tuple[int, int, Fraction]]  # i, j, M[i, j]

    @property
    def matrix(self) -> Any:
        """M as a sparse array in float64, to carry factors, errors and covariances along."""
        from scipy.sparse import csr_array

        rows, columns, values = zip(*self.entries, strict=True)
        return csr_array((np.array(values, float), (rows, columns)), shape=(self.size,) * 2)

    def coefficients(self, new: DoubleDouble) -> DoubleDouble:
        """Those of the old features that give the same function: M·new."""
        return _product(self.entries, new)

    def values(self, old: DoubleDouble) -> DoubleDouble:
        """The new features' values, or means, from the old ones': Mᵀ·old."""
        return _product(((j, i, weight) for i, j, weight in self.entries), old)


def _product(entries: Iterable[tuple[int, int, Fraction]], vector: DoubleDouble) -> DoubleDouble:
    exact, total = _rational(vector.high) + _rational(vector.low), _rational(0 * vector.high)
    for i, j, weight in entries:
        total[i] += weight * exact[j]
    high = total.astype(np.float64)
    return DoubleDouble(high, (total - _rational(high)).astype(np.float64))
