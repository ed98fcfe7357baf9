"""The penalised normal equations at one alpha, and how rounding moves their solution.

With P = (XᵀX + penalty)⁻¹, an error whose *energy* ‖P^(−½)·error‖ is e leaves coefficient j
wrong by at most e·√Pⱼⱼ, by Cauchy and Schwarz.
"""

import math
from abc import ABC, abstractmethod

import numpy as np
from scipy.linalg import lapack

from ridgewalk.numerics.arrays import (
    EPS,
    Array,
    Indices,
    column_norms,
    column_squares,
    invert,
    triangle,
)
from ridgewalk.numerics.double_double import DoubleDouble
from ridgewalk.solve.basis import ColumnBasis
from ridgewalk.solve.factor import Factor

MAX_WHOLE_INVERSE = 4000  # features, for which P takes 128 MB


class Equations(ABC):
    """Factorised once. Errors come as (1 + features, targets), the intercept first.

    Attributes:
        theta: (features, targets): the solution, in the data's units.
        penalty: (features, 1): the penalty's diagonal.
        root: P = root·rootᵀ. Wide data has none.
        sensitivity: √Pⱼⱼ.
        inflation: The sum of the variance inflation factors at this alpha.
    """

    factor: Factor
    alpha: float
    targets: Indices
    mean: DoubleDouble
    theta: Array
    penalty: Array
    root: Array
    sensitivity: Array
    inflation: float

    @property
    def size_of_terms(self) -> Array:
        """‖y‖ + ‖(θⱼ·‖xⱼ‖)‖: what relative errors in the columns are multiplied by."""
        factor, summary = self.factor, self.factor.summary
        y = np.sqrt(summary.squares[summary.features + self.targets])
        size = y + column_norms(self.theta * factor.norms[:, None])
        return size if factor.prior is None else size + np.linalg.norm(factor.prior * factor.norms)

    def input_error(self, rss: Array) -> Array:
        """A bound for the rounding of float32 columns that were taken to be dependent."""
        size = self.size_of_terms + math.sqrt(self.inflation) * np.sqrt(rss)
        return self.sensitivity * (self.factor.input_rounding * size)

    @abstractmethod
    def misfit(self) -> Array:
        """(rank, targets): the part of the factor's z that the solution leaves."""

    @abstractmethod
    def penalty_gradient(self, slopes: DoubleDouble) -> DoubleDouble:
        """Half that of the penalty."""

    @abstractmethod
    def rounding_error(self, residual: Array) -> Array:
        """From the summary's own rounding, to first order, given the length of the residuals."""


class NormalEquations(Equations):
    """For a penalty with no matrix. u is the solution, less any prior, in the factor's basis."""

    def __init__(self, factor: Factor, alpha: float, targets: Indices) -> None:
        self.factor, self.alpha, self.targets = factor, alpha, targets
        basis, p = factor.basis, factor.summary.features
        self.penalty = (alpha * factor.penalized * basis.scales**2)[:, None]
        self.mean = factor.summary.mean[:p]
        z = factor.z[:, targets]
        if factor.prior is not None:
            z = z - factor.fit_of_prior
        if isinstance(basis, ColumnBasis):
            alphas = np.where(basis.penalized, alpha, 0.0) if alpha else None
            self._inverse, self.u = triangular_solution(factor.R, z, alphas)
            self.root = basis.expand(self._inverse)
            variance, at_origin = column_squares(self.root.T), self.mean.high @ self.root
            self.inflation = 1 + float(variance @ factor.summary.squares[:p])
        else:
            s = factor.R.diagonal()
            inverse = 1 / (s**2 + alpha)
            self.u = z * (s * inverse)[:, None]
            # An error in `rank` directions has rank / p of its square in a feature, on average.
            # The 16 allows four standard deviations.
            share = min(1, 16 * factor.rank / p) * (factor.summary.sd[:p] > 0)
            variance = inverse.max() * share / basis.scales**2
            at_origin = basis.restrict(self.mean.high[None])[0] * np.sqrt(inverse)
            self.inflation = float(inverse.max() / inverse.min())
        self.theta, self._share = basis.expand(self.u), factor.intercept / factor.summary.weight
        if factor.prior is not None:
            self.theta += factor.prior[:, None]
        self._z = z
        variances = np.concatenate(([self._share + at_origin @ at_origin], variance))
        self.sensitivity = np.sqrt(variances)[:, None]

    def misfit(self) -> Array:
        return self._z - self.factor.R @ self.u

    @property
    def _dominated(self) -> bool:
        """Whether some column's penalty is more than its own sum of squares."""
        factor = self.factor
        return isinstance(factor.basis, ColumnBasis) and bool(
            (self.penalty[:, 0] > factor.norms**2).any()
        )

    def penalty_gradient(self, slopes: DoubleDouble) -> DoubleDouble:
        prior = self.factor.prior
        return (slopes if prior is None else slopes + -prior[:, None]) * self.penalty

    def rounding_error(self, residual: Array) -> Array:
        """An error E in the rows moves θ by P·Eᵀr − P·XᵀE·θ, of energy ε·(κ·‖r‖ + size). An error
        E in XᵀX moves it by P·E·θ, of energy ε·κ·size. Here κ² is the inflation."""
        size = self.size_of_terms
        factor, kappa = self.factor, math.sqrt(self.inflation)
        by_gradient, by_rows = (size, 0 * size) if factor.squared else (residual, size)
        error = self.sensitivity * (kappa * by_gradient + by_rows)
        if self._dominated:
            # A column that the penalty dominates is moved far less than that allows, so take the
            # lengths of the rows of P and of P·Xᵀ themselves.
            root = np.vstack([self.mean.high @ self.root, self.root])
            scaled = self.root * factor.norms[:, None]
            wide = len(scaled) > 2 * scaled.shape[1]  # P itself may then not fit in memory
            from_gradient = column_norms((triangle(scaled) if wide else scaled) @ root.T)
            from_rows = column_norms(factor.R @ self._inverse @ root.T)
            error = np.outer(from_gradient, by_gradient) + np.outer(from_rows, by_rows)
            error[0] += math.sqrt(self._share) * size
        return factor.epsilon * error

    def inherent_error(self, rss: Array, gradient: Array | None = None) -> Array | float:
        """What no correction removes: rounded scales, and the rounded basis of a dependency.

        A relative error ε in the scales adds ε·alpha·u to the gradient, of energy ε·√alpha·‖u‖.
        The `gradient` that the rows leave at the solution may give a closer bound.
        """
        factor, basis, u = self.factor, self.factor.basis, self.u
        error: Array | float = 0.0
        if self.alpha and (basis.scales != 1).any():
            energy = factor.epsilon * math.sqrt(self.alpha) * column_norms(u[basis.penalized])
            error = self.sensitivity * energy
            # Term by term, as the energy is almost all in the other columns.
            if self._dominated and len(self.root) <= max(MAX_WHOLE_INVERSE, 2 * factor.rank):
                P = np.vstack([self.mean.high @ self.root, self.root]) @ self.root.T
                pull = self.penalty * np.abs(basis.expand(u))
                error = np.minimum(error, 2 * factor.epsilon * np.abs(P) @ pull)
        if isinstance(basis, ColumnBasis) and len(basis.mixed):
            slopes = np.zeros((len(basis.scales), u.shape[1]))
            slopes[basis.mixed] = self._sharing_error(basis, u, np.sqrt(rss), gradient)
            slopes /= basis.scales[:, None]
            error = error + np.vstack([np.abs(self.mean.high) @ slopes, slopes])
        if not factor.least_norm:  # any of the dependent columns might have had all of the fit
            slopes = np.zeros((len(self.theta), u.shape[1]))
            which = factor.dependent[factor.norms[factor.dependent] > 0]
            slopes[which] = self.size_of_terms / factor.norms[which, None]
            error = error + np.vstack([np.abs(self.mean.high) @ slopes, slopes])
        if factor.prior is not None:  # adding it rounds, also in directions that the data miss
            slopes = np.zeros((len(self.theta), u.shape[1]))
            slopes[factor.dependent] = EPS * np.abs(self.theta[factor.dependent])
            error = error + np.vstack([np.abs(self.mean.high) @ slopes, slopes])
        return error

    def _sharing_error(
        self, basis: ColumnBasis, u: Array, residual: Array, gradient: Array | None
    ) -> Array:
        """In how dependent columns share their effect: (mixed, targets), in the penalty's units."""
        factor, plain = self.factor, len(basis.plain)
        size = (factor.norms / basis.scales)[basis.mixed, None]
        # Each entry of `mix` comes from the factor, and has its relative error.
        error = factor.rounding_error(self.inflation) * (np.abs(basis.mix) @ np.abs(u[plain:]))
        # The least norm is u = Xᵀλ, so a rounded column adds its error·λ along the null space.
        unseen = basis.null_share()[:, None]
        inverse, start = invert(factor.R)[plain:], 0
        for group in basis.groups:
            rows, start = slice(start, start + len(group)), start + len(group)
            own = basis.mix[rows].any(axis=0)
            multiplier = column_norms(inverse[own].T @ u[plain:][own])
            exposed = np.linalg.norm(unseen[rows] * size[rows])
            drift = factor.epsilon * exposed * multiplier
            if gradient is not None and factor.penalized[group].all():
                # Outside the basis the curvature is at least alpha.
                mix, slope = basis.mix[rows], gradient[group] / basis.scales[group, None]
                outside = column_norms(slope - mix @ (mix.T @ slope)) + EPS * column_norms(slope)
                drift = np.minimum(drift, outside / self.alpha)
            error[rows] += 4 * unseen[rows] * drift
        if factor.truncation:  # the dropped direction would have taken s·r / (s² + alpha)
            s = 10 * factor.truncation * size
            error += s * (residual + s * column_norms(u)) / (s**2 + self.alpha)
        return np.asarray(error)


def triangular_solution(R: Array, z: Array, alphas: Array | None) -> tuple[Array, Array]:
    """T⁻¹ for the triangle T of [R; diag(√alphas)], and the u of least ‖z − Ru‖² + Σ alphas·u²."""
    rank = len(R)
    if alphas is None or not rank:
        return invert(R), lapack.dtrtrs(R, z)[0] if rank else z
    T, reflectors, block, _ = lapack.dtpqrt(rank, min(rank, 32), R, np.diag(np.sqrt(alphas)))
    rotated = lapack.dtpmqrt(rank, reflectors, block, z, np.zeros(z.shape), trans="T")[0]
    inverse, u = invert(T), lapack.dtrtrs(T, rotated)[0]
    # Reflections lose a coefficient whose penalty dwarfs its column; the equations restore it.
    return inverse, u + inverse @ (inverse.T @ (R.T @ (z - R @ u) - alphas[:, None] * u))
