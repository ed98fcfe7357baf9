"""Cholesky's factor of the penalised Gram matrix of the smaller side, and what it says of errors.

That is XᵀX + penalty for tall rows, and the kernel XXᵀ + alpha for wide ones. It reveals no rank
and serves one alpha, and so takes a fraction of the time of a `Factor`.
"""

import math
from functools import lru_cache

import numpy as np
from scipy.linalg import blas, lapack

from ridgewalk.numerics.arrays import Array, Mask, column_squares
from ridgewalk.numerics.threads import lapack_for

INVERTED_SIDE = 128  # up to here the inverse is formed, and beyond it is sampled
PROBES = 16  # the length of a row of the inverse then comes out within a factor of 2


class Cholesky:
    """Of H = gram + diag(penalty), where P is the inverse of H.

    Attributes:
        root: root·rootᵀ is P: exactly if `exact`, and otherwise on average over the probes.
        variances: The diagonal of P.
        inflation: Σ Pⱼⱼ·gramⱼⱼ, the sum of the variance inflation factors at this penalty.
    """

    def __init__(self, lower: Array, squares: Array, penalty: Array, dead: Mask | None) -> None:
        self._lower, self._dead, self.penalty = lower, dead, penalty
        self.exact = len(lower) <= INVERTED_SIDE
        if self.exact:
            root = lapack.dtrtri(lower, lower=True)[0].T
        else:
            root = blas.dtrsm(1.0, lower, _probes(len(lower)), lower=True, trans_a=True)
        self.root: Array = root if dead is None else root * ~dead[:, None]
        self.variances = column_squares(self.root.T)
        self.inflation = 1 + float(self.variances @ squares)

    @staticmethod
    def of(gram: Array, penalty: Array, dead: Mask | None = None) -> "Cholesky | None":
        """None unless H is positive definite. The `dead` coordinates are held at 0."""
        H, side = np.array(gram.T, order="F"), len(gram)
        diagonal = H.T.reshape(-1)[:: side + 1]  # a view
        diagonal += penalty
        if dead is not None:
            H[dead], H[:, dead], diagonal[dead] = 0, 0, 1
        with lapack_for(side), np.errstate(all="ignore"):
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
        """P·right, for a matrix."""
        if right.shape[1] == 1:  # BLAS's routine for a vector takes a third of the time
            half = blas.dtrsv(self._lower, right[:, 0], lower=True)
            solved = blas.dtrsv(self._lower, half, lower=True, trans=True)[:, None]
        else:
            with lapack_for(len(right)):
                solved = lapack.dpotrs(self._lower, right, lower=True)[0]
        return np.asarray(solved if self._dead is None else solved * ~self._dead[:, None])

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


@lru_cache(maxsize=4)
def _probes(side: int) -> Array:
    """Random vectors, the same each time, whose outer products add up to about the identity."""
    probes = np.random.default_rng(0).standard_normal((PROBES, side)).T / math.sqrt(PROBES)
    probes.setflags(write=False)
    return probes
