"""One set of features in terms of another, in exact rational arithmetic."""

from collections.abc import Iterable
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np

from ridgewalk.numerics.double_double import DoubleDouble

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
