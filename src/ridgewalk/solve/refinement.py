"""Iterative refinement: Newton steps from gradients that the rows give in double-double."""

import functools
import math
from typing import NamedTuple

import numpy as np

from ridgewalk.data.array_rows import ArrayRows
from ridgewalk.data.features import Identity
from ridgewalk.data.rows import Block, Rows
from ridgewalk.data.summary import Summary
from ridgewalk.numerics import arrays
from ridgewalk.numerics.arrays import EPS, Array, Indices, beside, column_squares, to_host
from ridgewalk.numerics.double_double import (
    DoubleDouble,
    SlicedMatrix,
    condensed,
    join,
    slice_bits,
    two_product,
    two_sum,
)
from ridgewalk.solve.estimate import ALL_DIGITS, Estimate
from ridgewalk.solve.factor import summation_error
from ridgewalk.solve.normal_equations import Equations

MAX_CORRECTIONS = 12
SMALL_CELLS = 20_000  # up to here, a correction takes a fraction of a millisecond
ENOUGH = 1e-14  # for the quick step's bound, which is about a hundred times its error


def is_small(summary: Summary) -> bool:
    """Whether a correction is so cheap that it is always made."""
    return summary.count * summary.features * summary.targets <= SMALL_CELLS


def refine(
    system: Equations, rows: Rows, coef: DoubleDouble, floor: Array, scale: Array
) -> Estimate:
    """From `coef`, whose row 0 is the fitted value at the mean, to an error of energy `floor`.

    A step solved with a factor of relative error ρ leaves ρ times the error before it, which the
    step's own energy measures. `rate` is ten times ρ, and 1 once the steps have stopped shrinking.
    """
    targets = system.targets
    mean, weight = system.mean, system.factor.summary.weight
    rate = min(10 * float(system.factor.rounding_error(system.inflation)), 1)
    previous = np.array(np.inf)
    for _ in range(MAX_CORRECTIONS):
        sums = rows.reduce(functools.partial(_residual_sums, coef, mean.high, targets), _Sums.merge)
        total, slopes = sums.products.high[0] * system.factor.intercept, sums.products[1:]
        if system.alpha:
            slopes -= system.penalty_gradient(coef[1:])
        whitened = system.root.T @ (slopes.high - mean.low[:, None] * total)
        step, energy = system.root @ whitened, np.sqrt(column_squares(whitened) + total**2 / weight)
        coef += np.concatenate([[total / weight - mean.low @ step], step])

        stalled = ((energy > previous / 4) | (energy <= floor)).all()
        error = system.sensitivity * (floor + energy * (1 if stalled else rate))
        rss = sums.squares if system.alpha else np.maximum(sums.squares - energy**2, 0)
        estimate = Estimate(at_origin(coef, mean.high), error, rss, scale, refined=True)
        if stalled or estimate.digits_against(EPS).min() >= ALL_DIGITS:
            break
        previous = energy
    return estimate


def remaining_gradient(system: Equations, rows: Rows, estimate: Estimate) -> Array:
    """Minus half the gradient of the penalised sum of squares in the slopes, from the rows."""
    mean = system.mean
    coef = at_origin(estimate.coef, -mean.high)
    sums = functools.partial(_residual_sums, coef, mean.high, system.targets)
    products = rows.reduce(sums, _Sums.merge).products
    slopes = products[1:] - system.penalty_gradient(coef[1:])
    return np.asarray(slopes.high - mean.low[:, None] * products.high[0] * system.factor.intercept)


def about_mean(summary: Summary, theta: Array, targets: Indices) -> DoubleDouble:
    """The slopes below the fitted value at the rounded mean, which does not cancel."""
    p, mean = summary.features, summary.mean
    coef = DoubleDouble.of(np.empty((1 + p, len(targets))))
    coef.high[0], coef.high[1:] = mean.high[p + targets], theta
    coef.low[0] = mean.low[p + targets] - mean.low[:p] @ theta
    return coef


def with_intercept(summary: Summary, theta: Array, targets: Indices) -> DoubleDouble:
    """Slopes that are not to be corrected, below their intercept."""
    p, mean = summary.features, summary.mean.high
    if summary.near_origin:  # the slopes' own errors then outweigh the rounding of this sum
        return DoubleDouble.of(np.concatenate([[mean[p + targets] - mean[:p] @ theta], theta]))
    return at_origin(about_mean(summary, theta, targets), mean[:p])


def at_origin(coef: DoubleDouble, mean: Array) -> DoubleDouble:
    """With the intercept in row 0, in place of the fitted value at the mean."""
    terms = two_product(coef.high[1:], -mean[:, None])
    small = terms.low - coef.low[1:] * mean[:, None]
    parts = coef.high[:1], coef.low[:1], condensed(terms.high), small.sum(axis=0, keepdims=True)
    sums = np.concatenate(parts).T.tolist()
    high, low = coef.high.copy(), coef.low.copy()
    for k, column in enumerate(sums):
        high[0, k] = total = math.fsum(column)
        low[0, k] = math.fsum([*column, -total])
    return DoubleDouble(high, low)


class _Sums(NamedTuple):
    products: DoubleDouble  # [1, X − mean]ᵀ·w·residual
    squares: Array

    def merge(self, other: "_Sums") -> "_Sums":
        return _Sums(self.products + other.products, self.squares + other.squares)


def _residual_sums(coef: DoubleDouble, mean: Array, targets: Indices, block: Block) -> _Sums:
    X, shift = block.X, beside(-mean, block.X)
    plain = isinstance(block.feature_map, Identity)
    centred = two_sum(X, shift) if plain else block.feature_map.exactly(X) + shift
    ones = DoubleDouble.of(beside(np.ones((len(block), 1)), X))
    matrix = SlicedMatrix(join([ones, centred], axis=1))
    residual = -matrix.times(coef.beside(X)) + arrays.take_rows(block.y.T, targets).T
    weighted = residual if block.weights is None else residual * block.weights[:, None]
    squares = to_host(ones.high[:, 0] @ (weighted.high * residual.high))
    return _Sums(matrix.transpose_times(weighted).to_host(), squares)


class Start(NamedTuple):
    """Of `refine_quickly`, for independent plain columns. The names are those of `Equations`."""

    theta: Array
    penalty: Array  # (features,)
    root: Array
    sensitivity: Array
    inflation: float


def refine_quickly(
    summary: Summary, intercept: bool, rows: Rows, scale: Array, start: Start
) -> Estimate | None:
    """One step in about 75 bits, at a quarter of the cost; None unless that applies and is enough.

    The solution is first rounded to so few bits that its product with the leading bits of the
    rows is exact. The Newton step from there restores the rest.
    """
    if not isinstance(rows, ArrayRows) or rows.weighted or rows.targets > 1:
        return None
    if not (isinstance(rows.X, np.ndarray) and isinstance(rows.y, np.ndarray)):
        return None
    estimate = Estimate(*_step(summary, intercept, start, rows.X, rows.y), scale, refined=True)
    return estimate if (estimate.error <= ENOUGH * abs(estimate.coef.high)).all() else None


def _step(
    summary: Summary, intercept: bool, system: Start, X: Array, y: Array
) -> tuple[DoubleDouble, Array, Array]:
    """The intercept and slopes, their error, and the rss."""
    (rows, p), mean = X.shape, summary.mean.high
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
    gradient, remainder = leading @ coarse, rest @ coarse + A @ fine

    # The penalty's leading bits times θ are exact too, and cancel against the exact sums.
    penalty = system.penalty * (2.0**27 + 1)
    penalty -= penalty - system.penalty
    remainder[1:-1] += (system.penalty - penalty) * start[1:-1]
    gradient[1:-1] += penalty * start[1:-1]
    gradient += remainder
    total = gradient[0] * intercept
    step = system.root @ ((gradient[1:-1] - mean[:p] * total) @ system.root)
    step = np.concatenate(([total / rows - mean[:p] @ step], step))
    residual = coarse + fine - step @ A[:-1]
    rss, sensitivity = residual @ residual, system.sensitivity[1:, 0]

    # Only products with `rest` or `fine` are rounded, and those are 2^−bits of the whole. So this
    # is `NormalEquations.rounding_error` times 2^−bits, with a margin of 16, but for uncentred
    # rows. The last term is the float64 arithmetic on the gradient.
    size = abs(terms).sum() * math.sqrt(rows) * math.sqrt(system.inflation)
    size += math.sqrt(rss * rows) * (unit[1:-1] @ sensitivity + 1)
    energy = summation_error(rows) * 2.0 ** (4 - bits) * size
    energy += EPS * (sensitivity @ (8 * abs(total * mean[:p]) + abs(remainder[1:-1])))
    usable = start[-1] == 1  # or the terms cancel so heavily that y's own was rounded away
    error = system.sensitivity * (energy if usable else math.inf)
    return two_sum(-start[:-1], step)[:, None], error, np.array([rss])
