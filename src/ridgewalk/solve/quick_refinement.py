"""One correction in about 75 bits, for small and well-conditioned fits.

It takes a quarter of the operations of a correction in double-double, which on a small problem is
a quarter of the time. The solution is first rounded to so few bits that its product with the
leading bits of the rows is exact; the Newton step from there restores the rest.
"""

from __future__ import annotations

import math

import numpy as np

from ridgewalk.data.array_rows import ArrayRows
from ridgewalk.data.features import Identity
from ridgewalk.data.rows import Rows
from ridgewalk.numerics.arrays import EPS, Array
from ridgewalk.numerics.double_double import DoubleDouble, slice_bits, two_sum
from ridgewalk.solve.estimate import Estimate
from ridgewalk.solve.normal_equations import NormalEquations

ENOUGH = 1e-14  # for the bound, which is about a hundred times the error


def refine_quickly(system: NormalEquations, rows: Rows | None, scale: Array) -> Estimate | None:
    """None unless it applies, and leaves nothing that is worth a full correction."""
    if not isinstance(rows, ArrayRows) or rows.weighted or rows.targets > 1:
        return None
    on_host = isinstance(rows.X, np.ndarray) and isinstance(rows.y, np.ndarray)
    # With dependent columns, rounding the solution would move it off the least norm for good.
    independent = system.factor.method == "moments" and not system.factor.nullity
    if not (on_host and independent and isinstance(rows.feature_map, Identity)):
        return None
    estimate = Estimate(*_step(system, rows.X, rows.y), scale, refined=True)
    return estimate if (estimate.error <= ENOUGH * abs(estimate.coef.high)).all() else None


def _step(system: NormalEquations, X: Array, y: Array) -> tuple[DoubleDouble, Array, Array]:
    """The intercept and slopes, their error, and the rss."""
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

    slopes = system.theta[:, 0]
    terms = rounded(np.concatenate(([mean[:p] @ slopes - mean[p]], -slopes, [1.0])) * unit)
    start = terms / unit  # −b, −θ, 1
    exact, small = start @ leading, start @ rest
    coarse = rounded(exact)
    fine = (exact - coarse) + small
    gradient = leading @ coarse + (rest @ coarse + A @ fine)

    total, ridge = gradient[0] * system.factor.intercept, system.penalty[:, 0] * start[1:-1]
    step = system.root @ ((gradient[1:-1] + ridge - mean[:p] * total) @ system.root)
    step = np.concatenate(([total / rows - mean[:p] @ step], step))
    residual = coarse + fine - step @ A[:-1]
    rss, sensitivity = residual @ residual, system.sensitivity[1:, 0]

    # Only products with `rest` or `fine` are rounded, and those are 2^−bits of the whole. So this
    # is `NormalEquations.rounding_error` times 2^−bits, with a margin of 16, but for uncentred
    # rows. The last term is the float64 arithmetic on the gradient.
    size = abs(terms).sum() * math.sqrt(rows) * math.sqrt(system.inflation)
    size += math.sqrt(rss * rows) * (unit[1:-1] @ sensitivity + 1)
    energy = system.factor.epsilon * 2.0 ** (4 - bits) * size
    energy += EPS * (sensitivity @ (abs(ridge) + 8 * abs(total * mean[:p])))
    usable = start[-1] == 1  # or the terms cancel so heavily that y's own was rounded away
    error = system.sensitivity * (energy if usable else math.inf)
    return two_sum(-start[:-1], step)[:, None], error, np.array([rss])
