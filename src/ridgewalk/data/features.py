"""From the columns of X to the named features that are fitted."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from ridgewalk.numerics.arrays import Tensor
from ridgewalk.numerics.double_double import DoubleDouble
from ridgewalk.numerics.frozen import cached_property

if TYPE_CHECKING:
    from ridgewalk.data.basis_change import BasisChange


@dataclass(frozen=True)
class FeatureMap(ABC):
    """Turns `width` columns into `size` features.

    Attributes:
        columns: Their names, if they have any.
        centre: Set by `about`.
    """

    width: int
    columns: tuple[str, ...] | None = None
    centre: tuple[float, ...] | None = field(default=None, kw_only=True)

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
        return 0

    def made_of(self, columns: Collection[int]) -> tuple[int, ...]:
        """The features that need no column but these."""
        chosen = set(columns)
        return tuple(j for j, source in enumerate(self.sources) if chosen.issuperset(source))

    def exactly(self, X: Tensor) -> DoubleDouble:
        """The features in double-double."""
        return DoubleDouble.of(self(X))

    def about(self, centre: tuple[float, ...] | None) -> FeatureMap:
        """Features that span the same functions, and are better conditioned near the centre.

        None gives the user's own features. A map with no such basis returns itself.
        """
        return self

    def change_to(self, other: FeatureMap) -> BasisChange:
        """The features of a map made by `about`, in terms of these."""
        raise NotImplementedError


@dataclass(frozen=True)
class Identity(FeatureMap):
    """Each column is a feature."""

    def __call__(self, X: Tensor) -> Tensor:
        return X

    @cached_property
    def names(self) -> tuple[str, ...]:
        return self.columns or tuple(f"x{j}" for j in range(self.width))

    @property
    def sources(self) -> list[tuple[int, ...]]:
        return [(j,) for j in range(self.width)]

    @property
    def size(self) -> int:
        return self.width

    linear = size
