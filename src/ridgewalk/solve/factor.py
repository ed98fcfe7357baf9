"""A summary reduced to a small triangular problem of full rank."""

import math
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from scipy.linalg import lapack, null_space

from ridgewalk.data.summary import Summary
from ridgewalk.numerics.arrays import EPS, Array, Indices, Mask, column_norms, invert, triangle
from ridgewalk.numerics.frozen import cached_property
from ridgewalk.solve.basis import Basis
from ridgewalk.solve.penalty import Penalty


def summation_error(rows: int) -> float:
    """The relative error of a sum of products over the rows.

    Roundings of either sign add up as EPS·√terms / 2, and BLAS adds partial sums of at most a few
    thousand terms. The 8 is for centring, weighting, merging and factorising.
    """
    return EPS * (8 + math.sqrt(min(rows, 4096)) / 2)


@dataclass(frozen=True, eq=False)
class Factor:
    """‖y − Xθ‖² = ‖z − R·u‖² + rss for θ = basis.expand(u), with X and y centred and weighted.

    The ridge penalty is alpha·‖u[basis.penalized]‖². If there is a `penalty_root` or a `prior`, it
    is alpha·‖penalty_root·(θ − prior)‖² instead, until `standard_form` has changed the variables.
    """

    method: Literal["moments", "qr", "kernel"]
    summary: Summary  # about the origin, if there is no intercept
    intercept: bool
    penalized: Mask  # (features,)
    basis: Basis
    R: Array  # (rank, rank), upper triangular
    z: Array  # (rank, targets)
    rss: Array  # (targets,): of least squares
    dependent: Indices  # the features that are constant, or take part in a dependency
    unit_R: Array  # a root of the Gram matrix of the varying features, each scaled to length 1
    inflation: float  # the sum of the independent features' variance inflation factors
    squared: bool = True  # errors grow with the square of the condition number
    growth: float = 1.0  # by which a change of basis has magnified the summary's rounding
    null: Array | None = None  # (features, nullity): dependencies that the rows must confirm
    coupled_root: Array | None = None  # `root`, if penalised features depend on unpenalised ones
    truncation: float = 0.0  # relative size of what was dropped as dependent, if not exactly so
    least_norm: bool = True  # or else the least that does not rest on the columns' rounding
    input_rounding: float = 0.0  # the same, of what was dropped as the rounding of float32 values
    resolving_alpha: float = math.inf  # above this, that rounding does no harm if it is kept
    penalty_root: Array | None = None  # (rows, features), in the data's units
    theta_scales: Array | float = 1.0  # those in which θ has the least norm under `penalty_root`
    prior: Array | None = None  # (features,), in the data's units
    xtx: Array | None = None  # the Gram matrix, if R is its Cholesky factor but for the scales
    rotated: "Factor | None" = None  # the same in `Rotated` features, if it is made from that

    @property
    def rank(self) -> int:
        return len(self.R)

    @property
    def nullity(self) -> int:
        return 0 if self.null is None else self.null.shape[1]

    @property
    def residual_dof(self) -> int:
        """The residual degrees of freedom of least squares."""
        return self.summary.count - self.intercept - self.rank

    @property
    def centred(self) -> bool:
        """Whether the features are powers about a centre, and not the user's own."""
        return self.summary.feature_map.centre is not None

    @property
    def changes_least_norm(self) -> bool:
        """Whether centred powers are exactly dependent. Their least norm is then not the user's."""
        exact = self.centred and not (self.truncation or self.rotated)
        return exact and bool(self.dependent.max(initial=0) >= self.summary.feature_map.linear)

    @property
    def root(self) -> Array:
        """(rank, features), such that ‖y − Xθ‖² = ‖z − root·θ‖² + rss for any θ."""
        if self.coupled_root is not None:
            return self.coupled_root
        # The basis is orthonormal under the penalty's scales, so its transpose inverts it.
        return self.basis.expand(self.R.T).T * self.basis.scales**2

    @property
    def gram(self) -> Array:
        """RᵀR."""
        scales = self.basis.scales
        return self.R.T @ self.R if self.xtx is None else self.xtx / scales / scales[:, None]

    @cached_property
    def fit_of_prior(self) -> Array:
        """(rank, 1): the part of z that the prior accounts for."""
        return np.zeros((self.rank, 1)) if self.prior is None else self.root @ self.prior[:, None]

    def under(self, penalty: Penalty) -> "Factor":
        """With the penalty's matrix and prior, which take no part in the factorisation."""
        if penalty.matrix is None and penalty.prior is None:
            return self
        p = self.summary.features
        factor = replace(self, prior=penalty.prior_of(p) if penalty.has_prior else None)
        if not penalty.has_matrix:
            return factor
        scales = self.basis.scales / np.sqrt(np.where(self.penalized, penalty.weights_of(p), 1))
        root, resolving = penalty.root_rows(scales, self.penalized), self.resolving_alpha
        if resolving < math.inf:  # by how much the matrix penalises the weakest dependency
            null = null_space(self.root / self.basis.scales)
            s = np.linalg.svd(root / self.basis.scales @ null, compute_uv=False)
            seen = (
                len(s) == null.shape[1] and s.min() > 1e-4 * np.abs(root / self.basis.scales).max()
            )
            resolving = resolving / s.min() ** 2 if seen else math.inf
        return replace(factor, penalty_root=root, theta_scales=scales, resolving_alpha=resolving)

    @cached_property
    def norms(self) -> Array:
        """The length of each centred feature."""
        return np.sqrt(self.summary.squares[: self.summary.features])

    @cached_property
    def epsilon(self) -> float:
        """The relative error of one entry of the summary."""
        return summation_error(self.summary.count) * self.growth

    @property
    def column_error(self) -> float:
        """`epsilon`, and what was dropped of the columns as dependent, with a margin of 10."""
        return self.epsilon + 10 * self.truncation

    def rounding_error(self, inflation: Array | float) -> Array:
        """The relative error of fitted values and leverages, for a sum of VIFs κ².

        A change of ε in the rows moves the hat matrix by κ·ε, and one in XᵀX by κ²·ε.
        """
        return np.asarray(self.epsilon * (inflation if self.squared else inflation**0.5))

    @cached_property
    def condition(self) -> float:
        """Of the user's features, centred and scaled: the ratio of the extreme singular values."""
        if self.rank == 0:
            return 1.0
        if self.centred:
            return self._condition_of_plain_powers()
        if self.method == "kernel":
            return self._condition_of_kernel()
        if self.rank <= 64:
            s = lapack.dgesdd(self.unit_R, compute_uv=0)[1]
            return float(s[0] / s[-1])
        square = self.unit_R if self.unit_R.shape[1] == self.rank else triangle(self.unit_R.T)
        return _norm(square) * _norm(invert(square))

    def _condition_of_plain_powers(self) -> float:
        """‖A‖·‖A⁻¹‖, each from the centred factor, as A itself may be singular in float64."""
        centred = self.summary.feature_map
        plain = centred.about(None)
        A = self.root @ centred.change_to(plain).matrix[1:, 1:]
        inverse = plain.change_to(centred).matrix[1:, 1:] @ self.basis.expand(invert(self.R))
        norms = np.maximum(column_norms(A), 1e-300)
        return _norm(A / norms) * _norm(inverse * norms[:, None])

    def _condition_of_kernel(self) -> float:
        """Scaling columns changes it by at most the ratio of the scales, ignored if under 2."""
        live = self.summary.sd[: self.summary.features] > 0
        lengths, squares = (self.norms / self.basis.scales)[live], self.R.diagonal() ** 2
        if lengths.max() > 2 * lengths.min():
            rows = self.unit_R[:, live] / self.norms[live]
            squares = np.asarray(np.linalg.eigvalsh(rows @ rows.T), np.float64)
        return math.sqrt(squares.max() / max(squares.min(), EPS * squares.max()))


def _norm(matrix: Array) -> float:
    """The largest singular value, to a few per cent, by power iteration."""
    size = np.abs(matrix).max()
    matrix = np.asfortranarray(matrix / size)
    vector = np.random.default_rng(0).standard_normal(matrix.shape[1])
    for _ in range(12):
        vector = matrix.T @ (matrix @ (vector / np.linalg.norm(vector)))
    return float(size * math.sqrt(np.linalg.norm(vector)))
