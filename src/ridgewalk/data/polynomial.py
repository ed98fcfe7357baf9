"""Polynomial features, in the order of scikit-learn's `PolynomialFeatures` without its constant."""

import itertools
import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import lru_cache

import numpy as np

from ridgewalk.data.features import BasisChange, FeatureMap, Identity
from ridgewalk.errors import InputError
from ridgewalk.numerics.arrays import Indices, Tensor, beside, namespace
from ridgewalk.numerics.double_double import DoubleDouble, join, two_sum
from ridgewalk.numerics.frozen import cached_property
from ridgewalk.options import MAX_DEGREE, check_count

MAX_TERMS = 200_000


def polynomial(
    width: int,
    columns: tuple[str, ...] | None,
    degree: int,
    raised: Sequence[int] | None = None,
    highest: tuple[tuple[int, int], ...] = (),
) -> FeatureMap:
    """The columns, then all products up to the degree of the `raised` ones (by default, all)."""
    degree = check_count(degree, "degree", most=MAX_DEGREE)
    raised = range(width) if raised is None else raised
    if degree == 1 or not raised:
        return Identity(width, columns)
    features = Polynomial(width, columns, degree, tuple(raised), highest)
    if features.size > MAX_TERMS:
        raise InputError(
            f"Degree {degree} makes {features.size:,} terms of {width} columns; "
            f"the limit is {MAX_TERMS:,}. Lower the degree or use fewer columns."
        )
    return features


def degree_of(feature_map: FeatureMap) -> int:
    return feature_map.degree if isinstance(feature_map, Polynomial) else 1


class Monomials(FeatureMap):
    """Products of powers of x, or of x − centre. The source (0, 0, 1) is x0²·x1."""

    def centred(self, X: Tensor, mean: DoubleDouble, *, exact: bool = False) -> Tensor:
        return (self.exactly(X) - mean).high if exact else super().centred(X, mean)

    def change_to(self, other: FeatureMap) -> BasisChange:
        return _binomial_change(self, other)


@lru_cache(maxsize=4)  # every fold asks for the same ones
def _binomial_change(own: FeatureMap, other: FeatureMap) -> BasisChange:
    """By the binomial theorem, as x − other.centre = (x − centre) + shift."""
    old, new = (each.centre or [0.0] * own.width for each in (own, other))
    shift = [Fraction(a) - Fraction(b) for a, b in zip(old, new, strict=True)]
    position = {monomial: i for i, monomial in enumerate([(), *own.sources])}
    entries = []
    for monomial, j in position.items():
        powers = Counter(monomial)
        for kept in itertools.product(*(range(n + 1) for n in powers.values())):
            part: tuple[int, ...] = ()
            weight = Fraction(1)
            for (column, n), k in zip(powers.items(), kept, strict=True):
                part += (column,) * k
                weight *= math.comb(n, k) * shift[column] ** (n - k)
            entries += [(position[part], j, weight)] if weight and part in position else []
    return BasisChange(len(position), entries)


@dataclass(frozen=True)
class Polynomial(Monomials):
    """All monomials up to a degree.

    `highest` pairs some columns with their highest power. On k values, a power of k or more only
    repeats the lower ones.
    """

    degree: int = 2
    raised: tuple[int, ...] = ()
    highest: tuple[tuple[int, int], ...] = ()

    @cached_property
    def size(self) -> int:
        highest, counts = dict(self.highest), [1] + [0] * self.degree  # monomials by degree
        for column in self.raised:
            most = highest.get(column, self.degree)
            counts = [sum(counts[max(d - most, 0) : d + 1]) for d in range(self.degree + 1)]
        return self.width + sum(counts[2:])

    @cached_property
    def sources(self) -> list[tuple[int, ...]]:
        monomials = Identity(self.width).sources
        level, highest = [monomials[j] for j in self.raised], dict(self.highest)
        for _ in range(1, self.degree):
            grown = ((*below, j) for below in level for j in self.raised if j >= below[-1])
            level = [
                each for each in grown if each.count(each[-1]) <= highest.get(each[-1], self.degree)
            ]
            monomials += level
        return monomials

    @cached_property
    def names(self) -> tuple[str, ...]:
        """Such as "x0", "x0^2" and "x0 x1"."""
        base = Identity(self.width, self.columns).names
        return tuple(
            " ".join(base[j] + (f"^{n}" if n > 1 else "") for j, n in Counter(monomial).items())
            for monomial in self.sources
        )

    @cached_property
    def _recurrence(self) -> list[tuple[Indices, Indices]]:
        """For each higher degree: which features of the one below, times which columns."""
        levels = [list(group) for _, group in itertools.groupby(self.sources, key=len)]
        steps = []
        for below, level in itertools.pairwise(levels):
            position = {monomial: i for i, monomial in enumerate(below)}
            parents = np.array([position[monomial[:-1]] for monomial in level])
            steps.append((parents, np.array([monomial[-1] for monomial in level])))
        return steps

    def __call__(self, X: Tensor) -> Tensor:
        levels = [X if self.centre is None else X - beside(np.array(self.centre), X)]
        for parents, columns in self._recurrence:
            levels.append(_take(levels[-1], parents) * _take(levels[0], columns))
        return namespace(X).concat(levels, axis=1)

    def exactly(self, X: Tensor) -> DoubleDouble:
        """Powers rounded to float64 would alone cost NIST's Filip six digits."""
        levels = [two_sum(X, -beside(np.array(self.centre or [0.0] * self.width), X))]
        for parents, columns in self._recurrence:
            below, base = levels[-1], levels[0]
            below = DoubleDouble(_take(below.high, parents), _take(below.low, parents))
            levels.append(below * DoubleDouble(_take(base.high, columns), _take(base.low, columns)))
        return join(levels, axis=1)

    def about(self, centre: tuple[float, ...] | None) -> FeatureMap:
        return self if centre == self.centre else replace(self, centre=centre)


def _take(matrix: Tensor, columns: Indices) -> Tensor:
    return namespace(matrix).take(matrix, beside(columns, matrix), axis=1)
