"""The closed-form solution, corrected from the rows until it has the digits that they allow."""

from __future__ import annotations

import functools
import math
from typing import NamedTuple

import numpy as np

from ridgewalk.data.array_rows import ArrayRows
from ridgewalk.data.rows import Block, Rows
from ridgewalk.numerics.arrays import (
    EPS,
    Array,
    Indices,
    beside,
    column_norms,
    column_squares,
    take_rows,
    to_host,
)
from ridgewalk.numerics.double_double import DoubleDouble, SlicedMatrix, join, two_sum
from ridgewalk.solve.design import Design
from ridgewalk.solve.estimate import ALL_DIGITS, Estimate
from ridgewalk.solve.quick_refinement import polish
from ridgewalk.solve.system import System

SMALL_CELLS = 20_000  # up to here, a correction takes a fraction of a millisecond
MAX_CORRECTIONS = 12
POLISHED = 1e-14  # a bound, which is about a hundred times the error


def solve_directly(design: Design, alphas: Array) -> Estimate:
    """The solution with one alpha for all targets, or one for each."""
    targets = np.arange(len(design.factor.rss))
    if len(alphas) == 1:
        return _solve(design, float(alphas[0]), targets)
    groups = {alpha: targets[alphas == alpha] for alpha in set(alphas.tolist())}
    parts = [_solve(design, alpha, group) for alpha, group in groups.items()]
    return Estimate.side_by_side(parts, np.argsort(np.concatenate(list(groups.values()))))


def _solve(design: Design, alpha: float, targets: Indices) -> Estimate:
    factor, system = design.factor, System(design.factor, alpha, design.fit_intercept, targets)
    summary, p, u = factor.summary, design.features, system.u
    theta, y_norm = factor.basis.expand(u), np.sqrt(summary.squares[p + targets])
    lengths = np.concatenate(([summary.weight], summary.squares[:p] + system.penalty[:, 0]))
    reach = np.maximum(y_norm, 1e-140) / np.sqrt(lengths + 1e-280)[:, None]
    small = summary.count * p * len(factor.rss) <= SMALL_CELLS
    estimate = _polished(design.source, system, theta, reach) if small else None
    if estimate is None:
        estimate = _corrected(design, system, targets, theta, reach, always=small)
    estimate.error[:] += system.inherent_error(u, estimate.rss)
    return estimate


def _polished(rows: object, system: System, theta: Array, reach: Array) -> Estimate | None:
    """The quick correction, if it applies and leaves nothing worth a full one."""
    factor = system.factor
    if not isinstance(rows, ArrayRows) or rows.weighted or rows.targets > 1:
        return None
    on_host = isinstance(rows.X, np.ndarray) and isinstance(rows.y, np.ndarray)
    # With dependent columns, rounding the solution would move it off the least norm for good.
    independent = factor.method == "moments" and not factor.null.size
    if not (on_host and independent and rows.expansion.degree == 1):
        return None
    estimate = Estimate(*polish(system, rows.X, rows.y, theta), reach, refined=True)
    return estimate if (estimate.error <= POLISHED * abs(estimate.coef.high)).all() else None


def _corrected(
    design: Design, system: System, targets: Indices, theta: Array, reach: Array, *, always: bool
) -> Estimate:
    """The solution from the summary, refined from the rows if that is cheap or needed."""
    factor, summary, p = system.factor, system.factor.summary, design.features
    y_norm = np.sqrt(summary.squares[p + targets])
    rss = factor.rss[targets] + column_squares(factor.z[:, targets] - factor.R @ system.u)
    size, residual = y_norm + column_norms(theta * factor.norms[:, None]), np.sqrt(rss)

    # Until the end, row 0 is the fitted value at the rounded mean, which does not cancel.
    coef = DoubleDouble.of(np.empty((1 + p, len(targets))))
    coef.high[0], coef.high[1:] = summary.mean.high[p + targets], theta
    coef.low[0] = summary.mean.low[p + targets] - system.mean.low @ theta

    correctable = design.has_rows and factor.method != "kernel" and factor.rank > 0
    correct = correctable and (always or factor.method == "qr")
    if not correct:
        estimate = Estimate(
            _at_origin(coef, system), system.rounding_error(size, residual), rss, reach
        )
        correct = correctable and bool(
            np.median(estimate.digits()) < 5 or estimate.overall_digits().min() < 9
        )
    if correct:
        level = math.sqrt(summary.weight) * np.abs(coef.high[0]) * (y_norm > 0)
        floor = 256 * EPS**2 * (level + size + math.sqrt(system.inflation) * residual)
        estimate = _refine(system, design.rows, targets, coef, floor, reach)
    return estimate


def _refine(
    system: System, rows: Rows, targets: Indices, coef: DoubleDouble, floor: Array, reach: Array
) -> Estimate:
    """Newton steps from gradients in double-double. Each multiplies the error by about `rate`."""
    mean, weight = system.mean, system.factor.summary.weight
    rate, previous = min(10 * float(system.factor.noise(system.inflation)), 1), np.array(np.inf)
    for _ in range(MAX_CORRECTIONS):
        sums = rows.reduce(functools.partial(_residual_sums, coef, mean.high, targets), _Sums.merge)
        total, slopes = sums.products.high[0] * system.intercept, sums.products[1:]
        if system.alpha:
            slopes -= coef[1:] * system.penalty
        whitened = system.root.T @ (slopes.high - mean.low[:, None] * total)
        step, energy = system.root @ whitened, np.sqrt(column_squares(whitened) + total**2 / weight)
        coef += np.concatenate([[total / weight - mean.low @ step], step])

        stalled = ((energy > previous / 4) | (energy <= floor)).all()
        error = system.spread * (floor + energy * (1 if stalled else rate))
        rss = sums.squares if system.alpha else np.maximum(sums.squares - energy**2, 0)
        estimate = Estimate(_at_origin(coef, system), error, rss, reach, refined=True)
        if stalled or estimate.digits(zero=EPS).min() >= ALL_DIGITS:
            break
        previous = energy
    return estimate


def _at_origin(coef: DoubleDouble, system: System) -> DoubleDouble:
    """With the intercept in row 0, in place of the fitted value at the mean."""
    terms = coef[1:] * -system.mean.high[:, None]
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
    plain = block.expansion.degree == 1
    centred = two_sum(X, shift) if plain else block.expansion.exactly(X) + shift
    ones = DoubleDouble.of(beside(np.ones((len(block), 1)), X))
    matrix = SlicedMatrix(join([ones, centred], axis=1))
    residual = -matrix.times(coef.beside(X)) + take_rows(block.y.T, targets).T
    weighted = residual if block.weights is None else residual * block.weights[:, None]
    squares = to_host(ones.high[:, 0] @ (weighted.high * residual.high))
    return _Sums(matrix.transpose_times(weighted).to_host(), squares)
