"""Iterative refinement: Newton steps from gradients that the rows give in double-double."""

from __future__ import annotations

import functools
import math
from typing import NamedTuple

import numpy as np

from ridgewalk.data.features import Identity
from ridgewalk.data.rows import Block, Rows
from ridgewalk.numerics.arrays import (
    EPS,
    Array,
    Indices,
    beside,
    column_squares,
    take_rows,
    to_host,
)
from ridgewalk.numerics.double_double import DoubleDouble, SlicedMatrix, join, two_sum
from ridgewalk.solve.estimate import ALL_DIGITS, Estimate
from ridgewalk.solve.normal_equations import NormalEquations

MAX_CORRECTIONS = 12


def refine(
    system: NormalEquations, rows: Rows, coef: DoubleDouble, floor: Array, scale: Array
) -> Estimate:
    """From `coef`, whose row 0 is the fitted value at the mean, to an error of energy `floor`.

    A step solved with a factor of relative error ρ leaves ρ times the error before it, which the
    step's own energy measures. `rate` is ten times ρ, and 1 once the steps have stopped shrinking.
    """
    targets = system.targets
    mean, weight = system.mean, system.factor.summary.weight
    rate, previous = (
        min(10 * float(system.factor.rounding_error(system.inflation)), 1),
        np.array(np.inf),
    )
    for _ in range(MAX_CORRECTIONS):
        sums = rows.reduce(functools.partial(_residual_sums, coef, mean.high, targets), _Sums.merge)
        total, slopes = sums.products.high[0] * system.factor.intercept, sums.products[1:]
        if system.alpha:
            slopes -= coef[1:] * system.penalty
        whitened = system.root.T @ (slopes.high - mean.low[:, None] * total)
        step, energy = system.root @ whitened, np.sqrt(column_squares(whitened) + total**2 / weight)
        coef += np.concatenate([[total / weight - mean.low @ step], step])

        stalled = ((energy > previous / 4) | (energy <= floor)).all()
        error = system.sensitivity * (floor + energy * (1 if stalled else rate))
        rss = sums.squares if system.alpha else np.maximum(sums.squares - energy**2, 0)
        estimate = Estimate(at_origin(coef, mean.high), error, rss, scale, refined=True)
        if stalled or estimate.digits(zero=EPS).min() >= ALL_DIGITS:
            break
        previous = energy
    return estimate


def at_origin(coef: DoubleDouble, mean: Array) -> DoubleDouble:
    """With the intercept in row 0, in place of the fitted value at the mean."""
    terms = coef[1:] * -mean[:, None]
    sums = np.concatenate([coef.high[:1], coef.low[:1], terms.high, terms.low]).T.tolist()
    high, low = coef.high.copy(), coef.low.copy()
    for k, parts in enumerate(sums):
        high[0, k] = total = math.fsum(parts)
        low[0, k] = math.fsum([*parts, -total])
    return DoubleDouble(high, low)


class _Sums(NamedTuple):
    products: DoubleDouble  # [1, X − mean]ᵀ·w·residual
    squares: Array

    def merge(self, other: _Sums) -> _Sums:
        return _Sums(self.products + other.products, self.squares + other.squares)


def _residual_sums(coef: DoubleDouble, mean: Array, targets: Indices, block: Block) -> _Sums:
    X, shift = block.X, beside(-mean, block.X)
    plain = isinstance(block.feature_map, Identity)
    centred = two_sum(X, shift) if plain else block.feature_map.exactly(X) + shift
    ones = DoubleDouble.of(beside(np.ones((len(block), 1)), X))
    matrix = SlicedMatrix(join([ones, centred], axis=1))
    residual = -matrix.times(coef.beside(X)) + take_rows(block.y.T, targets).T
    weighted = residual if block.weights is None else residual * block.weights[:, None]
    squares = to_host(ones.high[:, 0] @ (weighted.high * residual.high))
    return _Sums(matrix.transpose_times(weighted).to_host(), squares)
