"""The singular values of the features, in which every alpha costs one division per direction."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack

from ridgewalk.numerics.arrays import EPS, Array, column_norms, column_squares, eigen
from ridgewalk.numerics.frozen import cached_property
from ridgewalk.numerics.threads import blas_for
from ridgewalk.solve.basis import RotatedBasis
from ridgewalk.solve.factor import Factor
from ridgewalk.solve.rank import TRUSTED_INFLATION
from ridgewalk.solve.standard_form import standard_form

JACOBI_SIDE = 50  # beyond this, Jacobi's method takes several times as long as the usual one
SMALL_ANGLE = 1e-6  # a correction of first order leaves its square

Singular = tuple[Array, Array]  # values s, and right vectors V


@dataclass(frozen=True, eq=False)
class Spectrum:
    """factor.R·V = U·diag(s) with U orthogonal, and z = Uᵀ·factor.z.

    The first `free` directions span the penalty's null space, and have s = 1. The others are the
    singular vectors of what those leave unexplained, with s descending. The factor is in
    `standard_form`, so under a prior the directions, and z, are measured from that.
    """

    factor: Factor
    s: Array  # (rank,)
    V: Array  # (rank, rank)
    z: Array  # (rank, targets)
    free: int = 0
    z_of_prior: Array | float = 0.0  # (rank, 1): z plus this is Uᵀ·y

    @staticmethod
    def of(factor: Factor) -> "Spectrum":
        with blas_for(factor.rank):
            if (factor := standard_form(factor)).prior is None:
                return Spectrum(factor, *_decomposed(factor, factor.z))
            s, V, z, free = _decomposed(factor, np.hstack([factor.z, factor.fit_of_prior]))
            return Spectrum(factor, s, V, z[:, :-1], free, z[:, -1:])

    @cached_property
    def directions(self) -> Array:
        """(features, rank): the coefficients that one unit along each direction makes."""
        return self.factor.basis.expand(self.V)

    def as_given(self, u: Array) -> Array:
        """From the factor's coordinates to the coefficients that the penalty falls on."""
        basis = self.factor.basis
        return basis.plain(u) if isinstance(basis, RotatedBasis) else basis.expand(u)

    def _penalties(self, alphas: Array) -> Array:
        """(rank, alphas), or one row for all directions."""
        return np.outer(np.arange(len(self.s)) >= self.free, alphas) if self.free else alphas[None]

    def eigenvalues(self, alphas: Array) -> Array:
        """(rank, alphas): s² + α, of XᵀX plus the penalty. Here and below, α is 0 where free."""
        return self.s[:, None] ** 2 + self._penalties(alphas)

    def shrinkage(self, alphas: Array) -> Array:
        """(rank, alphas): the share of each direction that the penalty takes, α / (s² + α)."""
        return self._penalties(alphas) / self.eigenvalues(alphas)

    def gain(self, alphas: Array) -> Array:
        """(rank, alphas): s / (s² + α), which turns z into the solution's coordinates."""
        return self.s[:, None] / self.eigenvalues(alphas)

    def coef(self, alphas: Array) -> Array:
        """(alphas, targets, features): the ridge path, in the data's units."""
        coordinates = self.gain(alphas)[:, :, None] * self.z[:, None, :]
        shape = len(alphas), self.z.shape[1]
        u = self.V @ coordinates.reshape(len(self.s), math.prod(shape))
        coef = self.as_given(u).T.reshape(*shape, -1)
        return coef if self.factor.prior is None else coef + self.factor.prior

    def df(self, alphas: Array) -> Array:
        """Effective degrees of freedom of the slopes: Σ s² / (s² + α)."""
        return self.s @ self.gain(alphas)

    def residual_dof(self, alphas: Array, power: int = 1) -> Array:
        """The trace of (I − H)^power for the hat matrix H. As a sum, it cannot cancel."""
        return np.asarray(self.factor.residual_dof + (self.shrinkage(alphas) ** power).sum(axis=0))

    @property
    def null_model_dof(self) -> int:
        """The residual degrees of freedom under an infinite penalty."""
        return self.factor.residual_dof + len(self.s) - self.free

    def rss(self, alphas: Array) -> Array:
        """(alphas, targets): the weighted sum of squared residuals."""
        least = self.factor.rss * (self.factor.residual_dof > 0)  # else it is only rounding
        return least + (self.shrinkage(alphas) ** 2).T @ self.z**2

    @cached_property
    def lengths(self) -> Array:
        """The squared length of each direction on columns of length 1."""
        if self.factor.method == "kernel":
            return np.full(len(self.s), self.s @ self.s / len(self.s) ** 2)
        return column_squares(self.directions * self.factor.norms[:, None])

    def rounding_error(self, alphas: Array) -> Array:
        """That of the factor at each alpha, where the VIFs add up to Σ lengths / (s² + α)."""
        return self.factor.rounding_error(1 + self.lengths @ (1 / self.eigenvalues(alphas)))

    def positive(self, alphas: Array) -> Array:
        """The alphas with 0 replaced by one too small to matter, so that 0/0 becomes its limit."""
        return np.maximum(alphas, 1e-40 * (self.s[-1] ** 2 if len(self.s) else 1))


def _decomposed(factor: Factor, right: Array) -> tuple[Array, Array, Array, int]:
    """s, V, Uᵀ·right, and the number of free directions."""
    if not (k := int(np.count_nonzero(~factor.basis.penalized))):
        return *_svd(factor.R, right, factor), 0
    order = np.argsort(factor.basis.penalized, kind="stable")
    Q, R = np.linalg.qr(factor.R[:, order])
    s, V, z = _svd(R[k:, k:], Q[:, k:].T @ right, factor)
    top = lapack.dtrtrs(R[:k, :k], np.hstack([np.eye(k), -R[:k, k:] @ V]))[0]
    V = np.block([[top], [np.zeros((len(s), k)), V]])
    return np.append(np.ones(k), s), V[np.argsort(order)], np.vstack([Q[:, :k].T @ right, z]), k


def _svd(R: Array, z: Array, factor: Factor) -> tuple[Array, Array, Array]:
    """s, V and Uᵀz, by the cheapest method that loses no more than the factor has."""
    if factor.method == "kernel" or not len(R):
        return R.diagonal(), np.eye(len(R)), z
    lengths = column_norms(R)
    grading = float(lengths.max() / lengths.min())
    condition = grading * math.sqrt(factor.inflation)  # bounds that of R, but for √rank
    if factor.method == "moments" and (found := _by_eigen(R, factor, grading)):
        s, V = found
        return s, V, V.T @ (R.T @ z) / s[:, None]
    if grading < 10 or condition < 1e5:
        U, s, Vt = np.linalg.svd(R)
        return s, Vt.T, U.T @ z
    if len(R) > JACOBI_SIDE and lengths.min() > 1e-8 * lengths.max():
        # With the longest columns first the usual method often does as well, which can be checked.
        order = np.argsort(-lengths)
        U, s, Vt = np.linalg.svd(R[:, order])
        V = Vt.T[np.argsort(order)]
        if s[-1] and np.abs(R @ V / s - U).max() * math.sqrt(len(R)) <= 1e5 * EPS:
            return s, V, U.T @ z
    # Only Jacobi's method gets small singular values right beside much larger columns.
    s, U, V, scaling, _, _ = lapack.dgejsv(R, joba=2, jobr=0, jobp=0)
    return s * (scaling[0] / scaling[1]), V, U.T @ z


def _by_eigen(R: Array, factor: Factor, grading: float) -> Singular | None:
    """s and V from the eigenvectors of RᵀR, at about half the cost of an SVD, if those will do."""
    condition = grading**2 * factor.inflation  # of RᵀR
    plain = condition < TRUSTED_INFLATION and grading < 30
    if not (plain or (len(R) > JACOBI_SIDE and EPS * condition < SMALL_ANGLE * len(R))):
        return None
    gram = factor.gram if R is factor.R else R.T @ R
    if not plain:
        return _corrected_eigen(R, gram)
    squares, V = eigen(gram)
    return np.sqrt(squares[::-1]), np.ascontiguousarray(V[:, ::-1])


def _corrected_eigen(R: Array, gram: Array) -> Singular | None:
    """For columns of unequal length, of which the longest are put first.

    Rounding in the long ones spills into the short ones, so the columns of R·V are not quite
    orthogonal. First-order perturbation theory gives the angle to turn each pair by. None unless
    every turn is small beside the shorter of its pair.
    """
    order = np.argsort(-gram.diagonal())
    V = eigen(gram.take(order, axis=0).take(order, axis=1))[1][np.argsort(order), ::-1]
    B = R @ V
    coupling = B.T @ B
    s, gaps = np.sqrt(coupling.diagonal()), coupling.diagonal() - coupling.diagonal()[:, None]
    np.fill_diagonal(gaps, np.inf)
    if not gaps.all():
        return None
    angles = coupling / gaps
    if not np.linalg.norm(angles * (s[:, None] / s)) <= SMALL_ANGLE:
        return None
    return s, V + V @ angles
