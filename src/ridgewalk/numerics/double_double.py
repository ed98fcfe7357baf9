"""Double-double arithmetic: about 32 digits, from pairs of float64 arrays."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from ridgewalk.numerics.arrays import Array, Tensor, beside, namespace, to_host


@dataclass(frozen=True, slots=True)
class DoubleDouble:
    """The unevaluated sum high + low, where low is the rounding error of high."""

    high: Tensor
    low: Tensor

    @staticmethod
    def of(values: Tensor) -> DoubleDouble:
        return DoubleDouble(values, namespace(values).zeros_like(values))

    def __add__(self, other: DoubleDouble | Tensor) -> DoubleDouble:
        if isinstance(other, DoubleDouble):
            total = two_sum(self.high, other.high)
            return two_sum(total.high, total.low + (self.low + other.low))
        total = two_sum(self.high, other)
        return two_sum(total.high, total.low + self.low)

    def __neg__(self) -> DoubleDouble:
        return DoubleDouble(-self.high, -self.low)

    def __sub__(self, other: DoubleDouble | Tensor) -> DoubleDouble:
        return self + -other

    def __mul__(self, other: DoubleDouble | Tensor) -> DoubleDouble:
        if isinstance(other, DoubleDouble):
            product = two_product(self.high, other.high)
            cross = self.high * other.low + self.low * other.high
        else:
            product, cross = two_product(self.high, other), self.low * other
        return two_sum(product.high, product.low + cross)

    def __getitem__(self, index: Any) -> DoubleDouble:
        return DoubleDouble(self.high[index], self.low[index])

    def beside(self, like: Tensor) -> DoubleDouble:
        return DoubleDouble(beside(self.high, like), beside(self.low, like))

    def to_host(self) -> DoubleDouble:
        return DoubleDouble(to_host(self.high), to_host(self.low))


def join(parts: list[DoubleDouble], axis: int) -> DoubleDouble:
    """Concatenate."""
    xp = namespace(parts[0].high)
    high, low = [part.high for part in parts], [part.low for part in parts]
    return DoubleDouble(xp.concat(high, axis=axis), xp.concat(low, axis=axis))


def two_sum(a: Tensor, b: Tensor) -> DoubleDouble:
    """a + b with its rounding error (Knuth)."""
    total = a + b
    b_taken = total - a
    return DoubleDouble(total, (a - (total - b_taken)) + (b - b_taken))


def two_product(a: Tensor, b: Tensor) -> DoubleDouble:
    """a·b with its rounding error (Dekker)."""
    product = a * b
    (a1, a2), (b1, b2) = _halves(a), _halves(b)
    return DoubleDouble(product, ((a1 * b1 - product) + a1 * b2 + a2 * b1) + a2 * b2)


def _halves(a: Tensor) -> tuple[Tensor, Tensor]:
    spread = a * (2.0**27 + 1)
    upper = spread - (spread - a)
    return upper, a - upper


def dot(matrix: DoubleDouble, coef: DoubleDouble) -> DoubleDouble:
    """matrix @ coef, term by term, so that a row's result is the same on every machine."""
    total = matrix[:, :1] * coef[:1, :]
    for j in range(1, matrix.high.shape[1]):
        total += matrix[:, j : j + 1] * coef[j : j + 1, :]
    return total


def condensed(terms: Array) -> Array:
    """A few rows with the same column sums, to double-double precision in the largest term.

    Terms that are rounded to a coarse enough grid add up exactly (Rump, Ogita and Oishi).
    """
    if len(terms) < 100:
        return terms
    sums, headroom = [], math.ceil(math.log2(len(terms))) + 1
    for _ in range(2):
        rounder = np.ldexp(1.0, np.frexp(np.abs(terms).max(axis=0))[1] + headroom)
        coarse = (terms + rounder) - rounder
        sums.append(coarse.sum(axis=0))
        terms = terms - coarse
    return np.array([*sums, terms.sum(axis=0)])


def slice_bits(terms: int) -> int:
    """How many bits two factors may have for a sum of so many products to be exact."""
    return (51 - math.ceil(math.log2(terms))) // 2


class SlicedMatrix:
    """A matrix cut into slices of so few bits that BLAS multiplies them with no rounding (Ozaki).

    Ten ordinary products then give one product in double-double, far sooner than `dot` does.
    """

    def __init__(self, matrix: DoubleDouble) -> None:
        self._bits = slice_bits(max(matrix.high.shape))
        self._unit = _units(matrix.high)
        self._slices = self._cut(matrix, self._unit)
        self._column_unit = self._unit[:, None]

    def times(self, other: DoubleDouble) -> DoubleDouble:
        """matrix @ other."""
        unit = self._column_unit
        return self._multiply(self._slices, DoubleDouble(other.high * unit, other.low * unit))

    def transpose_times(self, other: DoubleDouble) -> DoubleDouble:
        """matrixᵀ @ other."""
        product = self._multiply([part.T for part in self._slices], other)
        return DoubleDouble(product.high * self._column_unit, product.low * self._column_unit)

    def _cut(self, matrix: DoubleDouble, unit: Tensor) -> list[Tensor]:
        """Three short slices of matrix / unit, and the rest."""
        rest = matrix.high / unit
        slices = []
        for level in (1, 2, 3):
            rounder = 1.5 * 2.0 ** (52 - level * self._bits)
            slices.append((rest + rounder) - rounder)
            rest = rest - slices[-1]
        return [*slices, rest + matrix.low / unit]

    def _multiply(self, a: list[Tensor], other: DoubleDouble) -> DoubleDouble:
        unit = _units(other.high)
        b, whole = self._cut(other, unit), other.high / unit
        leading = two_sum(a[0] @ b[0], a[0] @ b[1] + a[1] @ b[0])
        total = two_sum(leading.high, a[0] @ b[2] + a[1] @ b[1] + a[2] @ b[0])
        from_third = b[2] + b[3]
        rest = a[0] @ b[3] + a[1] @ from_third + a[2] @ (b[1] + from_third) + a[3] @ whole
        total = two_sum(total.high, total.low + leading.low + rest)
        return DoubleDouble(total.high * unit, total.low * unit)


def _units(matrix: Tensor) -> Tensor:
    """For each column, the power of two just above its largest entry."""
    largest: Array = to_host(namespace(matrix).max(abs(matrix), axis=0))
    return beside(np.ldexp(1.0, np.frexp(largest)[1]), matrix)
