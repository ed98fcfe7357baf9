"""A summary reduced to a small triangular problem of full rank. Rank is decided here.

It is decided on columns scaled to one length, so units cannot change it.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.linalg import lapack, qr

from ridgewalk.data.gram import MOMENTS_RESOLUTION, GramSummary
from ridgewalk.data.qr import QRSummary
from ridgewalk.data.summary import Summary
from ridgewalk.numerics.arrays import EPS, Array, Indices, column_norms, column_squares
from ridgewalk.numerics.cached import cached_property
from ridgewalk.solve.basis import Basis, ColumnBasis, RowBasis, combinations, least_norm_basis

# Moments lose about log10 of this many digits: the sum of the variance inflation factors.
TRUSTED_INFLATION = 1e7
# A column is dependent if the others explain all but this fraction of its length,
DEPENDENT = 1e-13
# or all but the rounding of its own values, which for a large offset is more, up to this.
COARSEST_ROUNDING = 1e-7
# Below this many operations (rows² × features), a pivoted QR of wide data takes no time.
SMALL_WIDE = 1e5

Method = Literal["moments", "qr", "kernel"]


@dataclass(frozen=True, eq=False)
class Factor:
    """‖y − Xθ‖² = ‖z − R·u‖² + rss for θ = basis.expand(u), with X and y centred and weighted."""

    method: Method
    summary: Summary  # about the origin, if there is no intercept
    basis: Basis
    R: Array  # (rank, rank), upper triangular
    z: Array  # (rank, targets)
    rss: Array  # (targets,): of least squares
    unit_R: Array  # the factor of the independent columns, each scaled to length 1
    inflation: float  # ‖unit_R⁻¹‖², Frobenius
    null: Array  # (features, nullity): the dependencies, if moments found them; else empty
    blur: float = 0.0  # relative size of what was dropped as dependent, if it was not exactly so

    @property
    def rank(self) -> int:
        return len(self.R)

    @cached_property
    def norms(self) -> Array:
        """The length of each centred feature."""
        return np.sqrt(self.summary.squares[: self.summary.features])

    @property
    def rounding(self) -> float:
        """The relative error of one entry of the summary, with room for its long sums."""
        return EPS * (8 + math.sqrt(min(self.summary.count, 4096)) / 2)

    @property
    def squared(self) -> bool:
        """Whether errors grow with the square of the condition number."""
        return self.method != "qr" or self.summary.squared

    def noise(self, inflation: Array | float) -> Array:
        """The relative error of fitted values and leverages from a system this inflated."""
        return self.rounding * np.power(inflation, 1.0 if self.squared else 0.5)

    @cached_property
    def condition(self) -> float:
        """The condition number of the independent columns, centred and scaled."""
        if self.rank == 0:
            return 1.0
        if self.rank <= 64 or self.method == "kernel":
            kernel = self.method == "kernel"
            s = self.R.diagonal() if kernel else lapack.dgesdd(self.unit_R, compute_uv=0)[1]
            return float(s.max() / s.min())
        return _norm(self.unit_R) * _norm(invert(self.unit_R))

    @cached_property
    def dependent(self) -> Indices:
        """The columns that are constant, or take part in a dependency."""
        involved = np.ones(self.summary.features, bool)
        if isinstance(self.basis, ColumnBasis):
            involved[self.basis.plain] = False
        return np.flatnonzero(involved)


def factorise(summary: Summary, scales: Array) -> Factor | None:
    """The factor under a penalty on scales·θ, or None if moments are too ill-conditioned."""
    summary.check_range()
    live = np.flatnonzero(summary.sd[: summary.features])
    if isinstance(summary, GramSummary):
        return _from_moments(summary, scales, live)
    assert isinstance(summary, QRSummary)
    rows = len(summary.x)
    wide = rows < len(live) and rows**2 * len(live) > SMALL_WIDE
    return (wide and _from_kernel(summary, scales, live)) or _from_root(summary, scales, live)


def _from_moments(summary: GramSummary, scales: Array, live: Indices) -> Factor | None:
    """Pivoted Cholesky."""
    norms = np.sqrt(summary.squares[live])
    gram = summary.x if len(live) == summary.features else summary.x[np.ix_(live, live)]
    R, pivots, rank = np.empty((0, 0)), np.empty(0, np.intp), 0
    if len(live):
        R, pivots, rank, _ = lapack.dpstrf(
            (gram / norms / norms[:, None]).T, tol=MOMENTS_RESOLUTION
        )
    R, columns, norms = np.triu(R[:rank]), live[pivots - 1], norms[pivots - 1]
    inverse = invert(R[:, :rank])
    inflation = float(np.vdot(inverse, inverse))
    if inflation > TRUSTED_INFLATION:
        return None
    z = inverse.T @ (summary.xy[columns[:rank]] / norms[:rank, None])
    rss = np.maximum(summary.yy - column_squares(z), 0)
    C, null = np.empty((rank, 0)), np.zeros((summary.features, len(live) - rank))
    if rank < len(live):
        noise = DEPENDENT * max(1, math.sqrt(inflation) / 10)
        C = combinations(
            R[:, :rank], R[:, rank:], inverse, lambda C: noise * np.maximum(1, column_norms(C))
        )
        vectors = np.vstack([-C, np.eye(len(live) - rank)])
        null[columns] = vectors / column_norms(vectors) / norms[:, None]
    basis, reduced, z = _reduce(R[:, :rank], z, C, columns, norms, scales)
    return Factor("moments", summary, basis, reduced, z, rss, R[:, :rank], inflation, null)


def _from_root(summary: QRSummary, scales: Array, live: Indices) -> Factor:
    """Pivoted QR, of columns measured in their own rounding errors."""
    norms = np.sqrt(summary.squares[live])
    floor = DEPENDENT * max(1, math.sqrt(min(len(summary.x), len(live))) / 8)
    offset = np.abs(summary.mean.high[live]) / summary.sd[live]
    given = live < summary.expansion.width  # powers are ours, and are not rounded
    units = norms * np.clip(EPS * offset * given, floor, COARSEST_ROUNDING)
    Q, R, pivots = qr(
        summary.x[:, live] / units, mode="economic", pivoting=True, check_finite=False
    )
    rank = int(np.count_nonzero(np.abs(R.diagonal()) > 1))
    columns, units, norms = live[pivots], units[pivots], norms[pivots]
    z = Q[:, :rank].T @ summary.xy
    rss = summary.yy
    if rank < len(Q):
        rss = rss + column_squares(summary.xy - Q[:, :rank] @ z)
    kept, unit_R = R[:rank, :rank], R[:rank, :rank] * (units / norms)[:rank]
    inverse = invert(kept)
    inflation = float(column_squares(inverse.T) @ (norms / units)[:rank] ** 2)
    C, blur = np.empty((rank, 0)), 0.0
    if rank < len(live):
        grain, left = floor / 8 * norms / units, 3 * column_norms(R[rank:, rank:])
        C = combinations(
            kept,
            R[:rank, rank:],
            inverse,
            lambda C: left + grain[rank:] + column_norms(C * grain[:rank, None]),
        )
    if rank < min(len(Q), len(live)):
        dropped = float((column_norms(R[rank:, rank:]) * (units / norms)[rank:]).max())
        no_gap = inflation > 1e20  # the columns fade into dependence, as high powers do
        blur = max(dropped, EPS) if dropped > floor / 4 or no_gap else 0.0
    basis, reduced, z = _reduce(kept, z, C, columns, units, scales)
    none = np.empty((summary.features, 0))
    return Factor("qr", summary, basis, reduced, z, rss, unit_R, inflation, none, blur)


def _from_kernel(summary: QRSummary, scales: Array, live: Indices) -> Factor | None:
    """Eigenvectors of the n × n side, if that is well conditioned."""
    multiplier = np.zeros(summary.features)
    multiplier[live] = 1 / scales[live]
    as_is = (multiplier == 1).all()
    rows = summary.x if as_is else summary.x * multiplier
    squares, vectors = np.linalg.eigh(rows @ rows.T)
    if not squares[0] * TRUSTED_INFLATION > squares[-1]:
        return None
    s, U = np.sqrt(squares[::-1]), np.ascontiguousarray(vectors[:, ::-1])
    basis, R, none = RowBasis(scales, rows, U / s), np.diag(s), np.empty((summary.features, 0))
    inflation = float(squares[-1] / squares[0])
    return Factor("kernel", summary, basis, R, U.T @ summary.xy, summary.yy, R, inflation, none)


def _reduce(
    R: Array, z: Array, C: Array, columns: Indices, units: Array, scales: Array
) -> tuple[ColumnBasis, Array, Array]:
    """From X[:, columns] / units = Q·R·[I, C] to the basis, and R and z in its coordinates."""
    rank, size = len(R), units / scales[columns]
    if not C.size:
        return ColumnBasis(scales, columns[:rank], columns[:0], C[:0]), R * size[:rank], z
    basis, T = least_norm_basis(columns, size, C, scales)
    Q, R = np.linalg.qr(R @ T)
    return basis, R, Q.T @ z


def invert(R: Array) -> Array:
    """The inverse of an upper triangular matrix."""
    inverse: Array = lapack.dtrtri(R)[0] if len(R) else R
    return inverse


def _norm(matrix: Array) -> float:
    """The largest singular value, to a few per cent, by power iteration."""
    matrix = np.asfortranarray(matrix)
    vector = np.random.default_rng(0).standard_normal(len(matrix))
    for _ in range(12):
        vector = matrix.T @ (matrix @ (vector / np.linalg.norm(vector)))
    return math.sqrt(np.linalg.norm(vector))
