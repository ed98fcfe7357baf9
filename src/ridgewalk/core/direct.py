"""The closed-form solution, corrected until it has the digits that the data allow.

Errors are tracked as one number per target, the *energy* ‖R·error‖. Coefficient j is then wrong
by at most energy·√Pⱼⱼ, where P = (XᵀX + penalty)⁻¹.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from ridgewalk.core.arrays import EPS, Array, Indices, beside, column_norms, column_squares, to_host
from ridgewalk.core.basis import ColumnBasis
from ridgewalk.core.design import Design
from ridgewalk.core.extended import Extended, SlicedMatrix, exact_sum, join
from ridgewalk.core.factor import Factor, invert
from ridgewalk.core.rows import Block, Rows, take_rows

ALL_DIGITS = 15.0
SMALL_CELLS = 20_000  # up to here, a correction takes a fraction of a millisecond
MAX_CORRECTIONS = 12


@dataclass(eq=False)
class Estimate:
    """Coefficients with the intercept in row 0, and a bound on the error of each."""

    coef: Extended  # (1 + features, targets)
    error: Array  # (1 + features, targets)
    rss: Array  # (targets,)
    reach: Array  # (1 + features, targets): a coefficient this large would explain all of y
    refined: bool = False

    def digits(self, zero: float = 1.0) -> Array:
        """Of each coefficient. One lost in its own error is measured against zero·reach."""
        size = np.abs(self.coef.high)
        size = np.where(size > self.error, size, np.maximum(size, zero * self.reach))
        return _digits(self.error, size)

    def overall_digits(self) -> Array:
        """Of each slope, measured against the largest effect of any on the fit."""
        effect = (np.abs(self.coef.high[1:]) / self.reach[1:]).max(axis=0, initial=1)
        return _digits(self.error[1:], effect * self.reach[1:])


def _digits(error: Array, size: Array) -> Array:
    relative = np.maximum(error / np.maximum(size, 1e-300), 10**-ALL_DIGITS)
    return np.maximum(-np.log10(relative), 0)


class Ridge:
    """The penalised system at one alpha: factorised once, then solved for any right side."""

    def __init__(self, factor: Factor, alpha: float, intercept: bool) -> None:
        self.factor, self.alpha, self.intercept = factor, alpha, intercept
        summary, p = factor.summary, factor.summary.features
        self.penalty = alpha * factor.basis.scales[:, None] ** 2
        self._inverse, self.u = _penalised(factor, alpha)
        self.mean = summary.mean[:p]
        if isinstance(factor.basis, ColumnBasis):
            self.root = factor.basis.expand(self._inverse)  # P = root @ rootᵀ
            spread, at_origin = column_norms(self.root.T), self.mean.high @ self.root
            self.inflation = 1 + float(np.sum((spread * factor.norms) ** 2))
        else:
            diagonal = self._inverse.diagonal()
            spread = diagonal.max() * math.sqrt(min(1, 16 * factor.rank / p)) / factor.basis.scales
            spread *= summary.sd[:p] > 0
            at_origin = factor.basis.restrict(self.mean.high[None])[0] * diagonal
            self.inflation = float(diagonal.max() / diagonal.min()) ** 2
        lever = math.sqrt(intercept / summary.weight + at_origin @ at_origin)
        self.spread = np.concatenate([[lever], spread])[:, None]

    def solve(self, rows: Rows | None, targets: Indices) -> Estimate:
        """The solution for these targets, corrected from the rows if that is worth a pass."""
        factor, summary = self.factor, self.factor.summary
        p, u = summary.features, self.u[:, targets]
        theta, y_norm = factor.basis.expand(u), np.sqrt(summary.squares[p + targets])
        rss = factor.rss[targets] + column_squares(factor.z[:, targets] - factor.R @ u)

        # Row 0 is the fitted value at the rounded mean, which is better conditioned than b.
        level = summary.mean[None, p + targets] - self.mean.low @ theta
        coef = join([level, Extended.of(theta)], axis=0)
        size = y_norm + column_norms(theta * factor.norms[:, None])
        kappa = math.sqrt(self.inflation)
        sensitivity = size + kappa * np.sqrt(rss) if factor.method == "qr" else kappa * size
        lengths = np.sqrt(np.append(summary.weight, factor.norms**2 + self.penalty[:, 0]))
        reach = np.maximum(y_norm, 1e-140) / np.maximum(lengths, 1e-140)[:, None]
        inherent = self._inherent_error(u, rss)

        def estimate(energy: Array, refined: bool) -> Estimate:
            return Estimate(coef, self.spread * energy, rss, reach, refined)

        result = estimate(factor.rounding * sensitivity, refined=False)
        if rows is not None and self._worth_refining(result, rows):
            rate, previous = float(factor.noise(self.inflation)), np.inf
            floor = 64 * EPS**2 * (size + kappa * np.sqrt(rss))
            for _ in range(MAX_CORRECTIONS):
                step, energy, rss = self._correction(rows, coef, targets)
                coef += step
                stalled = np.all((energy > previous / 4) | (energy <= floor))
                result = estimate(floor + energy * (1 if stalled else min(rate, 1)), refined=True)
                if stalled or self._at_origin(result).digits(zero=EPS).min() >= ALL_DIGITS:
                    break
                previous = energy
        result = self._at_origin(result, exact=True)
        result.error = result.error + inherent
        return result

    def _at_origin(self, estimate: Estimate, *, exact: bool = False) -> Estimate:
        """With the intercept in row 0, in place of the fitted value at the mean."""
        coef = estimate.coef
        if exact:
            terms = coef[1:] * -self.mean.high[:, None]
            columns = np.vstack([coef.high[:1], coef.low[:1], terms.high, terms.low]).T.tolist()
            high = [math.fsum(column) for column in columns]
            low = [
                math.fsum([*column, -total]) for column, total in zip(columns, high, strict=True)
            ]
            intercept = Extended(np.array([high]), np.array([low]))
        else:
            intercept = Extended(coef.high[:1] - self.mean.high @ coef.high[1:], coef.low[:1])
        coef = join([intercept, coef[1:]], axis=0)
        return Estimate(coef, estimate.error, estimate.rss, estimate.reach, estimate.refined)

    def _worth_refining(self, estimate: Estimate, rows: Rows) -> bool:
        if self.factor.method == "kernel" or self.factor.rank == 0:
            return False
        if rows.count * self.factor.summary.features * rows.targets <= SMALL_CELLS:
            return True
        worst = np.median(self._at_origin(estimate).digits().min(axis=0))
        return bool(self.factor.method == "qr" or worst < 7 or estimate.overall_digits().min() < 10)

    def _correction(
        self, rows: Rows, coef: Extended, targets: Indices
    ) -> tuple[Array, Array, Array]:
        """One Newton step from a gradient in double-double, its energy, and the rss."""
        mean = self.mean.high
        sums = rows.reduce(lambda block: _residual_sums(block, coef, mean, targets), _Sums.merge)
        total = sums.products.high[:1] * self.intercept
        slopes = sums.products[1:] - coef[1:] * self.penalty if self.alpha else sums.products[1:]
        whitened = self.root.T @ (slopes.high - self.mean.low[:, None] * total)
        step, weight = self.root @ whitened, self.factor.summary.weight
        energy = np.sqrt(column_squares(whitened) + total[0] ** 2 / weight)
        return np.vstack([total / weight - self.mean.low @ step, step]), energy, sums.squares

    def _inherent_error(self, u: Array, rss: Array) -> Array:
        """What no correction removes: rounded scales, and the rounded basis of a dependency."""
        factor, basis = self.factor, self.factor.basis
        error = np.zeros((len(self.spread), u.shape[1]))
        if self.alpha and (basis.scales != 1).any():
            error += self.spread * (factor.rounding * math.sqrt(self.alpha) * column_norms(u))
        if isinstance(basis, ColumnBasis) and len(basis.mixed):
            scales = basis.scales[basis.mixed, None]
            shared = np.abs(basis.mix) @ np.abs(u[len(basis.plain) :]) / scales
            shared *= factor.noise(factor.inflation)
            if factor.blur:  # the dropped direction would have taken s·residual / (s² + alpha)
                s = factor.blur * factor.norms[basis.mixed, None] / scales
                shared += s * (np.sqrt(rss) + s * column_norms(u)) / (s**2 + self.alpha) / scales
            error[1 + basis.mixed] += shared
            error[0] += np.abs(self.mean.high[basis.mixed]) @ shared
        return error


def _penalised(factor: Factor, alpha: float) -> tuple[Array, Array]:
    """T⁻¹ for the triangle T of [R; √alpha·I], and the solution's coordinates."""
    R, z, rank = factor.R, factor.z, factor.rank
    if factor.method == "kernel":
        s = R.diagonal()
        return np.diag((s**2 + alpha) ** -0.5), z * (s / (s**2 + alpha))[:, None]
    if alpha and rank:
        R, reflectors, T, _ = lapack.dtpqrt(rank, min(rank, 32), R, math.sqrt(alpha) * np.eye(rank))
        z = lapack.dtpmqrt(rank, reflectors, T, z, np.zeros_like(z), trans="T")[0]
    return invert(R), lapack.dtrtrs(R, z)[0] if rank else z


class _Sums(NamedTuple):
    products: Extended  # [1, X − mean]ᵀ·w·residual
    squares: Array

    def merge(self, other: _Sums) -> _Sums:
        return _Sums(self.products + other.products, self.squares + other.squares)


def _residual_sums(block: Block, coef: Extended, mean: Array, targets: Indices) -> _Sums:
    X, shift = block.X, beside(-mean, block.X)
    plain = block.expansion.degree == 1
    centred = exact_sum(X, shift) if plain else block.expansion.exactly(X) + shift
    ones = Extended.of(beside(np.ones((len(block), 1)), X))
    matrix = SlicedMatrix(join([ones, centred], axis=1))
    residual = -matrix.times(coef.beside(X)) + take_rows(block.y.T, targets).T
    weighted = residual if block.weights is None else residual * block.weights[:, None]
    squares = to_host(ones.high[:, 0] @ (weighted.high * residual.high))
    return _Sums(matrix.transpose_times(weighted).to_host(), squares)


def solve_directly(design: Design, alphas: Array) -> Estimate:
    """The solution with one alpha for all targets, or one for each."""
    factor = design.factor
    rows = design.source if isinstance(design.source, Rows) else None
    targets = np.arange(len(factor.rss))
    if len(alphas) == 1:
        return Ridge(factor, float(alphas[0]), design.fit_intercept).solve(rows, targets)
    groups = {alpha: targets[alphas == alpha] for alpha in set(alphas.tolist())}
    parts = [Ridge(factor, a, design.fit_intercept).solve(rows, g) for a, g in groups.items()]
    order = np.argsort(np.concatenate(list(groups.values())))
    return Estimate(
        join([part.coef for part in parts], axis=1)[:, order],
        np.hstack([part.error for part in parts])[:, order],
        np.hstack([part.rss for part in parts])[order],
        np.hstack([part.reach for part in parts])[:, order],
        any(part.refined for part in parts),
    )
