"""Polynomial features, in the order of scikit-learn's `PolynomialFeatures` without its constant."""

from __future__ import annotations

import itertools
import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from ridgewalk.errors import InputError
from ridgewalk.numerics.arrays import Array, Indices, Tensor, beside, namespace
from ridgewalk.numerics.cached import cached_property
from ridgewalk.numerics.double_double import DoubleDouble, join, two_sum

MAX_DEGREE = 100
MAX_TERMS = 200_000

Term = tuple[int, ...]  # the columns that are multiplied: (0, 0, 1) is x0²·x1


@dataclass(frozen=True)
class Expansion:
    """Turns `width` columns into `size` features.

    Only the `raised` columns (all, if None) enter products. With a `centre`, the features are
    powers of x − centre: the same polynomials, in a far better conditioned basis.
    """

    width: int
    degree: int = 1
    raised: tuple[int, ...] | None = None
    centre: tuple[float, ...] | None = None
    columns: tuple[str, ...] | None = None  # their names

    def __post_init__(self) -> None:
        if self.degree > 1 and self.size > MAX_TERMS:
            raise InputError(
                f"Degree {self.degree} makes {self.size:,} terms of {self.width} columns; "
                f"the limit is {MAX_TERMS:,}. Lower the degree or use fewer columns."
            )

    @cached_property
    def size(self) -> int:
        raised = len(self._raised)
        return self.width + math.comb(raised + self.degree, self.degree) - 1 - raised

    @property
    def _raised(self) -> Sequence[int]:
        return range(self.width) if self.raised is None else self.raised

    @cached_property
    def terms(self) -> list[Term]:
        terms: list[Term] = [(column,) for column in range(self.width)]
        for degree in range(2, self.degree + 1):
            terms += itertools.combinations_with_replacement(self._raised, degree)
        return terms

    @cached_property
    def names(self) -> tuple[str, ...]:
        """Names such as "x0", "x0^2" and "x0 x1"."""
        base = self.columns or [f"x{j}" for j in range(self.width)]
        products = (
            " ".join(base[j] + (f"^{n}" if n > 1 else "") for j, n in Counter(term).items())
            for term in (self.terms[self.width :] if self.degree > 1 else ())
        )
        return (*base, *products)

    @cached_property
    def _recipe(self) -> list[tuple[Indices, Indices]]:
        """For each higher degree: which features of the one below, times which columns."""
        levels = [list(group) for _, group in itertools.groupby(self.terms, key=len)]
        recipe = []
        for below, level in itertools.pairwise(levels):
            position = {term: i for i, term in enumerate(below)}
            parents = np.array([position[term[:-1]] for term in level])
            recipe.append((parents, np.array([term[-1] for term in level])))
        return recipe

    def __call__(self, X: Tensor) -> Tensor:
        """The features of float64 rows."""
        if self.degree == 1:
            return X
        xp = namespace(X)
        levels = [X if self.centre is None else X - beside(np.array(self.centre), X)]
        for parents, columns in self._recipe:
            levels.append(_take(levels[-1], parents) * _take(levels[0], columns))
        return xp.concat(levels, axis=1)

    def exactly(self, X: Tensor) -> DoubleDouble:
        """The features in double-double. Rounded powers alone cost NIST's Filip six digits."""
        if self.degree == 1:
            return DoubleDouble.of(X)
        base = two_sum(X, -beside(np.array(self.centre or [0.0] * self.width), X))
        levels = [base]
        for parents, columns in self._recipe:
            below = DoubleDouble(_take(levels[-1].high, parents), _take(levels[-1].low, parents))
            levels.append(below * DoubleDouble(_take(base.high, columns), _take(base.low, columns)))
        return join(levels, axis=1)

    @cached_property
    def _binomials(self) -> list[tuple[int, int, Fraction]]:
        """Each feature multiplied out: (plain power, feature, its weight), the constant first."""
        assert self.centre is not None
        position = {term: i for i, term in enumerate([(), *self.terms])}
        shift = [-Fraction(value) for value in self.centre]
        entries = []
        for term, feature in position.items():
            powers = Counter(term)
            for kept in itertools.product(*(range(n + 1) for n in powers.values())):
                plain: Term = ()
                weight = Fraction(1)
                for (column, n), k in zip(powers.items(), kept, strict=True):
                    plain += (column,) * k
                    weight *= math.comb(n, k) * shift[column] ** (n - k)
                entries.append((position[plain], feature, weight))
        return entries

    def uncentre(self, coef: DoubleDouble) -> Array:
        """Coefficients of plain powers from those about the centre; the intercept is row 0.

        The sums cancel heavily, so they are taken in exact rational arithmetic.
        """
        exact = np.vectorize(Fraction, otypes=[object])
        centred = exact(coef.high) + exact(coef.low)
        plain = np.zeros(coef.high.shape, dtype=object)
        for power, feature, weight in self._binomials:
            plain[power] += weight * centred[feature]
        return plain.astype(np.float64)

    def uncentring(self) -> Array:
        """`uncentre` as a matrix in float64, to carry errors and covariances along."""
        matrix = np.zeros((self.size + 1, self.size + 1))
        for power, feature, weight in self._binomials:
            matrix[power, feature] = weight
        return matrix


def _take(matrix: Tensor, columns: Indices) -> Tensor:
    return namespace(matrix).take(matrix, beside(columns, matrix), axis=1)
