"""One correction in about 75 bits, for small and well-conditioned fits.

It takes a quarter of the operations of a correction in double-double, which on a small problem is
a quarter of the time. The solution is first rounded to so few bits that its product with the
leading bits of the rows is exact; the Newton step from there restores the rest.
"""

from __future__ import annotations

import math

import numpy as np

from ridgewalk.numerics.arrays import EPS, Array
from ridgewalk.numerics.double_double import DoubleDouble, slice_bits, two_sum
from ridgewalk.solve.system import System


def polish(system: System, X: Array, y: Array, theta: Array) -> tuple[DoubleDouble, Array, Array]:
    """For unweighted rows and one target: the intercept and slopes, their error, and the rss."""
    (rows, p), mean = X.shape, system.factor.summary.mean.high
    A = np.empty((p + 2, rows))
    A[0], A[1:-1], A[-1] = 1, X.T, y.T
    bits = slice_bits(max(A.shape))
    rounder = 1.5 * 2.0 ** (52 - bits)
    unit = np.ldexp(1.0, np.frexp(abs(A).max(axis=1))[1])
    shift = (rounder * unit)[:, None]
    leading = (A + shift) - shift
    rest = A - leading

    def rounded(values: Array) -> Array:
        shift = math.ldexp(rounder, math.frexp(abs(values).max())[1])
        return (values + shift) - shift

    slopes = theta[:, 0]
    terms = rounded(np.concatenate(([mean[:p] @ slopes - mean[p]], -slopes, [1.0])) * unit)
    start = terms / unit  # −b, −θ, 1
    exact, small = start @ leading, start @ rest
    coarse = rounded(exact)
    fine = (exact - coarse) + small
    gradient = leading @ coarse + (rest @ coarse + A @ fine)

    total, pull = gradient[0] * system.intercept, system.penalty[:, 0] * start[1:-1]
    step = system.root @ ((gradient[1:-1] + pull - mean[:p] * total) @ system.root)
    step = np.concatenate(([total / rows - mean[:p] @ step], step))
    residual = coarse + fine - step @ A[:-1]
    rss, spread = residual @ residual, system.spread[1:, 0]

    # Offsets take their share of the bits, as the rows are not centred here.
    size = abs(terms).sum() * math.sqrt(rows) * math.sqrt(system.inflation)
    size += math.sqrt(rss * rows) * (unit[1:-1] @ spread + 1)
    energy = system.factor.rounding * 2.0 ** (4 - bits) * size
    energy += EPS * (spread @ (abs(pull) + 8 * abs(total * mean[:p])))
    usable = start[-1] == 1  # or the terms cancel so heavily that y's own was rounded away
    error = system.spread * (energy if usable else math.inf)
    return two_sum(-start[:-1], step)[:, None], error, np.array([rss])
