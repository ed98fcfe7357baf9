"""Features that are chosen products of columns, as a formula asks for."""

from dataclasses import dataclass, replace

import numpy as np

from ridgewalk.data.features import FeatureMap
from ridgewalk.data.polynomial import Monomials
from ridgewalk.numerics.arrays import Array, Indices
from ridgewalk.numerics.double_double import DoubleDouble, two_sum
from ridgewalk.numerics.frozen import cached_property


@dataclass(frozen=True, kw_only=True)
class Products(Monomials):
    """The first columns, which are the named ones, and then the products.

    Attributes:
        products: Each one's name, and its columns in order, as a `Polynomial`'s sources.
        means: Of the columns. Those of indicators may be 0, as they need no centring.
        absorbed: Columns whose effects are fitted elsewhere, and need not be told of a centre.
    """

    products: tuple[tuple[str, tuple[int, ...]], ...]
    means: tuple[float, ...]
    absorbed: tuple[int, ...] = ()

    @property
    def linear(self) -> int:
        return len(self.columns or ())

    @cached_property
    def names(self) -> tuple[str, ...]:
        return (*(self.columns or ()), *(name for name, _ in self.products))

    @cached_property
    def sources(self) -> list[tuple[int, ...]]:
        return [*((j,) for j in range(self.linear)), *(columns for _, columns in self.products)]

    @cached_property
    def _steps(self) -> list[tuple[Indices, Indices]]:
        """For k = 0, 1, …: the features that have a k-th factor, and its column."""
        longest = max(map(len, self.sources))
        each = (
            [(j, s[k]) for j, s in enumerate(self.sources) if k < len(s)] for k in range(longest)
        )
        return [(pairs[:, 0], pairs[:, 1]) for pairs in map(np.array, each)]

    def __call__(self, X: Array) -> Array:
        X = X if self.centre is None else X - self.centre
        features = X[:, self._steps[0][1]]
        for which, columns in self._steps[1:]:
            features[:, which] *= X[:, columns]
        return features

    def exactly(self, X: Array) -> DoubleDouble:
        base = two_sum(X, -np.array(self.centre or [0.0] * self.width))
        features = base[:, self._steps[0][1]]
        for which, columns in self._steps[1:]:
            product = features[:, which] * base[:, columns]
            features.high[:, which], features.low[:, which] = product.high, product.low
        return features

    def about(self, centre: tuple[float, ...] | None) -> FeatureMap:
        """Any centre serves, so it is the map's own."""
        centre = None if centre is None else self._centre
        return self if centre == self.centre else replace(self, centre=centre)

    @cached_property
    def _centre(self) -> tuple[float, ...] | None:
        """A column can be centred only if each product, with that factor taken out, is a feature:
        (a − c)·b is a·b − c·b, and so needs b."""
        spanned, movable = {(), *self.sources, *((j,) for j in self.absorbed)}, dict[int, bool]()
        for _, columns in self.products:
            for k, j in enumerate(columns):
                movable[j] = movable.get(j, True) and columns[:k] + columns[k + 1 :] in spanned
        centre = tuple(mean if movable.get(j) else 0.0 for j, mean in enumerate(self.means))
        return centre if any(centre) else None
