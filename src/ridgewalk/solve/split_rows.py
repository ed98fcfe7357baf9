"""Products with the rows to about 14 bits beyond float64, at a tenth of double-double's cost.

Each value is split into a leading part of few bits and the rest. Products of leading parts add up
with no rounding, so only the far smaller products with the rest are rounded.
"""

import functools
import math
from typing import NamedTuple

import numpy as np

from ridgewalk.data.rows import Block, Rows
from ridgewalk.data.summary import Summary
from ridgewalk.numerics.arrays import Array, Indices, Tensor, beside, namespace, to_host
from ridgewalk.numerics.double_double import DoubleDouble, join, slice_bits, two_sum
from ridgewalk.solve.refinement import at_origin

PART_CELLS = 131_072  # a part's two halves stay in the cache
PART_ROWS = 64
MAX_CORRECTIONS = 5
SPARE_DIGITS = 2  # by which a fit that was corrected this way must be assured, or QR may do better


class Products(NamedTuple):
    residuals: DoubleDouble  # (rows, targets)
    pull: DoubleDouble  # (features, targets): (X − centre)ᵀ·v


class SplitRows:
    """Plain columns, about a `centre` that is their mean to a few bits.

    Attributes:
        lengths: A product is as accurate as one in float64 with columns of these lengths.
        offset: The mean less the centre.
    """

    def __init__(self, rows: Rows, summary: Summary) -> None:
        p, self.rows = summary.features, rows
        mean, self._size = summary.mean.high[:p], max(PART_CELLS // p, PART_ROWS)
        self._bits = slice_bits(max(p, min(self._size, rows.count)))
        largest = np.sqrt(summary.squares[:p])
        if rows.weighted:  # a light row may lie far outside that
            largest = rows.reduce(functools.partial(_largest, mean), np.maximum)
        largest = 1.01 * np.maximum(largest, np.abs(mean) * 2.0**-26)
        self._unit = np.ldexp(1.0, np.frexp(largest)[1])
        self._rounder = 1.5 * 2.0 ** (52 - self._bits) * self._unit
        self.centre = (mean + self._rounder) - self._rounder
        self.offset = (mean - self.centre) + summary.mean.low[:p]
        self._y_mean = summary.mean.high[p:]
        self.weights = rows.collect_weights()
        self.lengths = largest * (math.sqrt(summary.weight) * 2.0 ** (2 - self._bits))

    def level(self, theta: Array, targets: Indices) -> Array:
        """About the fitted value at the centre."""
        return np.asarray(self._y_mean[targets] - self.offset @ theta)

    def moved(
        self, level: Array, theta: Array, at_mean: Array, step: Array
    ) -> tuple[DoubleDouble, Array, Array]:
        """After a step of the value at the mean and one of θ: the intercept above the slopes,
        exactly; and the new level and θ in float64."""
        start = np.concatenate([[level], theta])
        coef = two_sum(start, np.concatenate([[at_mean - self.offset @ step], step]))
        return at_origin(coef, self.centre), coef.high[0], coef.high[1:]

    def mean_of(self, residuals: DoubleDouble) -> Array:
        terms = residuals * self.weights[:, None] if self.rows.weighted else residuals
        columns = np.concatenate([terms.high, terms.low]).T.tolist()
        return np.array([math.fsum(column) / self.weights.sum() for column in columns])

    def products(self, level: Array, theta: Array, targets: Indices, v: Array | None) -> Products:
        """For the fit level + (X − centre)·θ. By default v is the weighted residuals."""
        unit = self._unit[:, None]
        coarse = self._rounded(theta * unit) / unit

        def of_part(block: Block, part: slice) -> Products:
            X = block.X[part, :]
            rounder, shift = (beside(a, X) for a in (self._rounder, self._rounder - self.centre))
            leading = X + shift
            rest = shift - leading
            rest += X
            leading -= rounder
            exact, small = _times(leading, rest, coarse, theta - coarse)
            y = two_sum(to_host(block.y[part, :])[:, targets], -level)
            residuals = two_sum(y.high, -exact)
            residuals = two_sum(residuals.high, residuals.low + y.low - small)
            if v is not None:
                own = DoubleDouble.of(v[block.position[part]])
            elif block.weights is None:
                own = residuals
            else:
                own = residuals * to_host(block.weights[part])[:, None]
            first = self._rounded(own.high)
            pull = _times(leading.T, rest.T, first, (own.high - first) + own.low)
            return Products(residuals, DoubleDouble(*pull))

        def of_block(block: Block) -> list[Products]:
            starts = range(0, len(block), self._size)
            return [of_part(block, slice(i, min(i + self._size, len(block)))) for i in starts]

        parts = self.rows.reduce(of_block)
        high, low = parts[0].pull.high, parts[0].pull.low
        for _, pull in parts[1:]:
            total = two_sum(high, pull.high)
            high, low = total.high, low + total.low + pull.low
        return Products(join([part.residuals for part in parts], 0), two_sum(high, low))

    def _rounded(self, values: Array) -> Array:
        """To the leading bits of each column's largest entry."""
        exponent = np.frexp(np.abs(values).max(axis=0))[1]
        rounder = np.ldexp(1.5, exponent + (52 - self._bits))
        return np.asarray((values + rounder) - rounder)


def _times(leading: Tensor, rest: Tensor, coarse: Array, fine: Array) -> tuple[Array, Array]:
    """(leading + rest)·(coarse + fine), as an exact part and a small one."""
    coarse, fine = beside(coarse, leading), beside(fine, leading)
    return to_host(leading @ coarse), to_host(leading @ fine + rest @ (coarse + fine))


def _largest(mean: Array, block: Block) -> Array:
    return to_host(namespace(block.X).max(abs(block.X - beside(mean, block.X)), axis=0))
