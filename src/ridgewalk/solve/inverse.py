"""The inverse of the penalised Gram matrix of the smaller side, and what it says of errors.

That is XᵀX + penalty for tall rows, and the kernel XXᵀ + alpha for wide ones. It reveals no rank
and serves one alpha, and so takes a fraction of the time of a `Factor`.
"""

import math
from abc import ABC, abstractmethod
from functools import lru_cache

import numpy as np
from scipy.linalg import blas, lapack

from ridgewalk.numerics.arrays import Array, Mask, column_squares
from ridgewalk.numerics.threads import lapack_for

INVERTED_SIDE = 128  # up to here the inverse is formed, and beyond it is sampled
PROBES = 16  # the length of a row of the inverse then comes out within a factor of 2


class Inverse(ABC):
    """P, the inverse of H = gram + diag(penalty).

    Attributes:
        root: root·rootᵀ is P: exactly if `exact`, and otherwise on average over the probes.
        variances: The diagonal of P.
        inflation: Σ Pⱼⱼ·gramⱼⱼ, the sum of the variance inflation factors at this penalty.
    """

    def __init__(self, root: Array, squares: Array, penalty: Array) -> None:
        self.root, self.penalty, self.exact = root, penalty, len(root) <= INVERTED_SIDE
        self.variances = column_squares(root.T)
        self.inflation = 1 + float(self.variances @ squares)

    @abstractmethod
    def solve(self, right: Array) -> Array:
        """P·right, for a matrix."""

    def response(self, lengths: Array) -> Array:
        """Columns whose outer products add up to the covariance of P·e, where the entries of e
        are independent errors of these sizes. If it is sampled, it is doubled for safety."""
        if self.exact:
            return (self.root @ self.root.T) * lengths
        return self.solve(2 * lengths[:, None] * _probes(len(lengths)))

    @property
    def penalty_is_slight(self) -> bool:
        """Whether gram ≥ H/2, so that its own inflation is at most twice this one.

        The eigenvalues of P·penalty are the shares that the penalty has of each direction, and
        the Frobenius norm bounds them. Probes may halve it, so they need a margin.
        """
        shares = (self.root.T * self.penalty) @ self.root
        return bool(np.vdot(shares, shares) < (0.5 if self.exact else 0.2) ** 2)


class Cholesky(Inverse):
    def __init__(self, lower: Array, squares: Array, penalty: Array, dead: Mask | None) -> None:
        self._lower, self._dead = lower, dead
        if len(lower) <= INVERTED_SIDE:
            root = lapack.dtrtri(lower, lower=True)[0].T
        else:
            root = blas.dtrsm(1.0, lower, _probes(len(lower)), lower=True, trans_a=True)
        super().__init__(root if dead is None else root * ~dead[:, None], squares, penalty)

    @staticmethod
    def of(gram: Array, penalty: Array, dead: Mask | None = None) -> "Cholesky | None":
        """None unless H is positive definite. The `dead` coordinates are held at 0."""
        H, side = np.array(gram.T, order="F"), len(gram)
        diagonal = H.T.reshape(-1)[:: side + 1]  # a view
        diagonal += penalty
        if dead is not None:
            H[dead], H[:, dead], diagonal[dead] = 0, 0, 1
        with lapack_for(side, least=128), np.errstate(all="ignore"):
            lower, failed = lapack.dpotrf(H, True, side <= INVERTED_SIDE, overwrite_a=True)
            found = None if failed else Cholesky(lower, gram.diagonal(), penalty, dead)
        return found if found and math.isfinite(found.inflation) else None

    @property
    def triangle(self) -> Array:
        """R such that H = RᵀR."""
        return self._lower.T if self.exact else np.triu(self._lower.T)

    def whiten(self, right: Array) -> Array:
        """R⁻ᵀ·right, for a matrix."""
        with lapack_for(len(right)):
            return np.asarray(lapack.dtrtrs(self._lower, right, lower=True)[0])

    def solve(self, right: Array) -> Array:
        if right.shape[1] == 1:  # BLAS's routine for a vector takes a third of the time
            half = blas.dtrsv(self._lower, right[:, 0], lower=True)
            solved = blas.dtrsv(self._lower, half, lower=True, trans=True)[:, None]
        else:
            with lapack_for(len(right)):
                solved = lapack.dpotrs(self._lower, right, lower=True)[0]
        return np.asarray(solved if self._dead is None else solved * ~self._dead[:, None])


class Diagonalized(Inverse):
    """P = vectors·diag(1 / values)·vectorsᵀ, where a search for alpha has found those."""

    def __init__(self, vectors: Array, values: Array, gram: Array, penalty: Array) -> None:
        self._vectors, self._values, self._gram = vectors, values, gram
        if len(values) <= INVERTED_SIDE:
            root = vectors / np.sqrt(values.T)
        else:
            root = vectors @ (_probes(len(values)) / np.sqrt(values))
        super().__init__(root, gram.diagonal(), penalty)

    def solve(self, right: Array) -> Array:
        """Eigenvectors are accurate only against the largest eigenvalue. One step of refinement
        leaves an error that is small in each entry of H, as Cholesky's is (Skeel, 1980)."""
        solved = self._roughly(right)
        return solved + self._roughly(right - self._gram @ solved - self.penalty[:, None] * solved)

    def _roughly(self, right: Array) -> Array:
        return self._vectors @ (self._vectors.T @ right / self._values)


@lru_cache(maxsize=4)
def _probes(side: int) -> Array:
    """Random vectors, the same each time, whose outer products add up to about the identity."""
    probes = np.random.default_rng(0).standard_normal((PROBES, side)).T / math.sqrt(PROBES)
    probes.setflags(write=False)
    return probes
