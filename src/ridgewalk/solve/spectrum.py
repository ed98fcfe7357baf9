"""The singular values of the design, in which every alpha costs one division per direction."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack

from ridgewalk.numerics.arrays import Array, column_norms, column_squares
from ridgewalk.numerics.cached import cached_property
from ridgewalk.numerics.threads import blas_for
from ridgewalk.solve.factor import TRUSTED_INFLATION, Factor


@dataclass(frozen=True, eq=False)
class Spectrum:
    """factor.R = U·diag(s)·Vᵀ with s descending, and z = Uᵀ·factor.z."""

    factor: Factor
    s: Array  # (rank,)
    V: Array  # (rank, rank)
    z: Array  # (rank, targets)

    @staticmethod
    def of(factor: Factor) -> Spectrum:
        with blas_for(factor.rank):
            return Spectrum._decompose(factor)

    @staticmethod
    def _decompose(factor: Factor) -> Spectrum:
        R = factor.R
        if factor.method == "kernel" or factor.rank == 0:
            return Spectrum(factor, R.diagonal(), np.eye(len(R)), factor.z)
        lengths = column_norms(R)
        grading = float(lengths.max() / lengths.min())
        spread = grading * math.sqrt(factor.inflation)
        if factor.method == "moments" and spread < math.sqrt(TRUSTED_INFLATION) and grading < 30:
            squares, V = np.linalg.eigh(R.T @ R)
            s, V = np.sqrt(squares[::-1]), np.ascontiguousarray(V[:, ::-1])
            return Spectrum(factor, s, V, V.T @ (R.T @ factor.z) / s[:, None])
        if grading < 10 or spread < 1e5:
            U, s, Vt = np.linalg.svd(R)
            return Spectrum(factor, s, Vt.T, U.T @ factor.z)
        # Only Jacobi's method gets small singular values right beside much larger columns.
        s, U, V, scaling, _, _ = lapack.dgejsv(R, joba=2, jobr=0, jobp=0)
        return Spectrum(factor, s * (scaling[0] / scaling[1]), V, U.T @ factor.z)

    @cached_property
    def directions(self) -> Array:
        """(features, rank): the coefficients that one unit along each singular vector makes."""
        return self.factor.basis.expand(self.V)

    def shrinkage(self, alphas: Array) -> Array:
        """(rank, alphas): the share of each direction that the penalty takes, α / (s² + α)."""
        return alphas / (self.s[:, None] ** 2 + alphas)

    def gain(self, alphas: Array) -> Array:
        """(rank, alphas): s / (s² + α), which turns z into the solution's coordinates."""
        return self.s[:, None] / (self.s[:, None] ** 2 + alphas)

    def coef(self, alphas: Array) -> Array:
        """(alphas, targets, features): the ridge path, in the data's units."""
        coordinates = self.gain(alphas)[:, :, None] * self.z[:, None, :]
        shape = len(alphas), self.z.shape[1]
        theta = self.factor.basis.expand(
            self.V @ coordinates.reshape(len(self.s), math.prod(shape))
        )
        return theta.T.reshape(*shape, -1)

    def df(self, alphas: Array) -> Array:
        """Effective degrees of freedom of the slopes: Σ s² / (s² + α)."""
        return self.s @ self.gain(alphas)

    def rss(self, alphas: Array) -> Array:
        """(alphas, targets): the weighted sum of squared residuals."""
        return self.factor.rss + (self.shrinkage(alphas) ** 2).T @ self.z**2

    @cached_property
    def lengths(self) -> Array:
        """The squared length of each direction on columns of length 1; rounding grows with it."""
        if self.factor.method == "kernel":
            return np.full(len(self.s), np.mean(self.s**2) / len(self.s))
        return column_squares(self.directions * self.factor.norms[:, None])

    def noise(self, alphas: Array) -> Array:
        """The relative rounding error of fitted values and leverages at each alpha."""
        return self.factor.noise(1 + self.lengths @ (1 / (self.s[:, None] ** 2 + alphas)))

    def positive(self, alphas: Array) -> Array:
        """The alphas with 0 replaced by one too small to matter, so that 0/0 becomes its limit."""
        return np.maximum(alphas, 1e-40 * (self.s[-1] ** 2 if len(self.s) else 1))
