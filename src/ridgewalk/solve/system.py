"""The penalised normal equations at one alpha, and how rounding moves their solution.

With P = (XᵀX + penalty)⁻¹, an error whose *energy* ‖P^(−½)·error‖ is e leaves coefficient j
wrong by at most e·√Pⱼⱼ.
"""

from __future__ import annotations

import math

import numpy as np
from scipy.linalg import lapack

from ridgewalk.numerics.arrays import Array, Indices, column_norms, column_squares
from ridgewalk.solve.basis import ColumnBasis
from ridgewalk.solve.factor import Factor, invert


class System:
    """Factorised once. Errors come as (1 + features, targets), the intercept first.

    Attributes:
        u: (rank, targets): the solution, in the coordinates of the factor's basis.
        root: P = root·rootᵀ. Wide data has none.
        spread: √Pⱼⱼ.
        inflation: The sum of the variance inflation factors at this alpha.
    """

    def __init__(self, factor: Factor, alpha: float, intercept: bool, targets: Indices) -> None:
        self.factor, self.alpha, self.intercept = factor, alpha, intercept
        basis, p = factor.basis, factor.summary.features
        self.penalty, self.mean = alpha * basis.scales[:, None] ** 2, factor.summary.mean[:p]
        if isinstance(basis, ColumnBasis):
            self._inverse, self.u = _triangular_solution(factor.R, factor.z[:, targets], alpha)
            self.root = basis.expand(self._inverse)
            variance, at_origin = column_squares(self.root.T), self.mean.high @ self.root
            self.inflation = 1 + float(variance @ factor.summary.squares[:p])
        else:
            s = factor.R.diagonal()
            inverse = 1 / (s**2 + alpha)
            self.u = factor.z[:, targets] * (s * inverse)[:, None]
            # Rounding errors spread over all the features, so each gets a share of the bound.
            share = min(1, 16 * factor.rank / p) * (factor.summary.sd[:p] > 0)
            variance = inverse.max() * share / basis.scales**2
            at_origin = basis.restrict(self.mean.high[None])[0] * np.sqrt(inverse)
            self.inflation = float(inverse.max() / inverse.min())
        self._share = intercept / factor.summary.weight
        self.spread = np.sqrt(np.concatenate(([self._share + at_origin @ at_origin], variance)))[
            :, None
        ]

    def rounding_error(self, size: Array, residual: Array) -> Array:
        """From the summary's own rounding, given the lengths of the fit's terms and residuals."""
        factor, kappa = self.factor, math.sqrt(self.inflation)
        by_gradient, by_rows = (size, 0 * size) if factor.squared else (residual, size)
        error = self.spread * (kappa * by_gradient + by_rows)
        if isinstance(factor.basis, ColumnBasis) and (self.penalty[:, 0] > factor.norms**2).any():
            # A column that the penalty dominates is moved far less than its spread allows.
            root = np.vstack([self.mean.high @ self.root, self.root])
            from_gradient = column_norms((self.root * factor.norms[:, None]) @ root.T)
            from_rows = column_norms(factor.R @ self._inverse @ root.T)
            error = np.outer(from_gradient, by_gradient) + np.outer(from_rows, by_rows)
            error[0] += math.sqrt(self._share) * size
        return factor.rounding * error

    def inherent_error(self, u: Array, rss: Array) -> Array | float:
        """What no correction removes: rounded scales, and the rounded basis of a dependency."""
        factor, basis = self.factor, self.factor.basis
        error: Array | float = 0.0
        if self.alpha and (basis.scales != 1).any():
            error = self.spread * (factor.rounding * math.sqrt(self.alpha) * column_norms(u))
        if isinstance(basis, ColumnBasis) and len(basis.mixed):
            slopes = np.zeros((len(basis.scales), u.shape[1]))
            slopes[basis.mixed] = self._sharing_error(basis, u, np.sqrt(rss))
            slopes /= basis.scales[:, None]
            error = error + np.vstack([np.abs(self.mean.high) @ slopes, slopes])
        return error

    def _sharing_error(self, basis: ColumnBasis, u: Array, residual: Array) -> Array:
        """In how dependent columns share their effect: (mixed, targets), in the penalty's units."""
        factor, plain = self.factor, len(basis.plain)
        size = (factor.norms / basis.scales)[basis.mixed, None]
        error = factor.noise(self.inflation) * (np.abs(basis.mix) @ np.abs(u[plain:]))
        # The least norm is u = Xᵀλ, so a rounded column adds its error·λ along the null space.
        unseen = basis.null_share()[:, None]
        inverse, start = invert(factor.R)[plain:], 0
        for group in basis.groups:
            rows, start = slice(start, start + len(group)), start + len(group)
            own = basis.mix[rows].any(axis=0)
            multiplier = column_norms(inverse[own].T @ u[plain:][own])
            exposed = np.linalg.norm(unseen[rows] * size[rows])
            error[rows] += 4 * factor.rounding * unseen[rows] * exposed * multiplier
        if factor.blur:  # the dropped direction would have taken s·residual / (s² + alpha)
            s = 10 * factor.blur * size
            error += s * (residual + s * column_norms(u)) / (s**2 + self.alpha)
        return np.asarray(error)


def _triangular_solution(R: Array, z: Array, alpha: float) -> tuple[Array, Array]:
    """T⁻¹ for the triangle T of [R; √alpha·I], and the u that minimises ‖z − Ru‖² + alpha·‖u‖²."""
    rank = len(R)
    if not (alpha and rank):
        return invert(R), lapack.dtrtrs(R, z)[0] if rank else z
    T, reflectors, block, _ = lapack.dtpqrt(rank, min(rank, 32), R, math.sqrt(alpha) * np.eye(rank))
    rotated = lapack.dtpmqrt(rank, reflectors, block, z, np.zeros(z.shape), trans="T")[0]
    inverse, u = invert(T), lapack.dtrtrs(T, rotated)[0]
    # Reflections lose a coefficient whose penalty dwarfs its column; the equations restore it.
    return inverse, u + inverse @ (inverse.T @ (R.T @ (z - R @ u) - alpha * u))
