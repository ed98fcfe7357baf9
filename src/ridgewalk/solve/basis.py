"""The coefficient vectors that a solution can be made of.

A basis maps r coordinates u to p coefficients θ, such that ‖scales·θ‖ = ‖u‖. When columns are
dependent, r < p, and every θ it yields has the least penalty among those that fit alike. Each
coordinate belongs to penalised features only, or to unpenalised ones only.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.linalg import solve_triangular

from ridgewalk.data.rotated import Rotated
from ridgewalk.numerics.arrays import Array, Indices, Mask, column_norms, column_squares
from ridgewalk.solve.penalty_matrix import rowwise_qr


@dataclass(frozen=True, eq=False)
class ColumnBasis:
    """One coordinate for each `plain` column, then shared ones for the dependent, `mixed` ones."""

    scales: Array
    penalized: Mask  # (r,)
    plain: Indices
    mixed: Indices
    mix: Array  # (len(mixed), r − len(plain)), with orthonormal columns
    groups: tuple[Indices, ...] = ()  # the mixed columns, one dependency at a time

    def expand(self, u: Array) -> Array:
        """(r, k) coordinates → (p, k) coefficients."""
        theta = np.zeros((len(self.scales), u.shape[1]))
        theta[self.plain] = u[: len(self.plain)]
        if len(self.mixed):
            theta[self.mixed] = self.mix @ u[len(self.plain) :]
        return theta / self.scales[:, None]

    def restrict(self, X: Array) -> Array:
        """(m, p) features → (m, r), such that restrict(X) @ u = X @ expand(u)."""
        X = X / self.scales
        return np.hstack([X[:, self.plain], X[:, self.mixed] @ self.mix])

    def null_share(self) -> Array:
        """For each mixed column, the length of its unit vector's part outside the basis."""
        outside = 1 - column_squares(self.mix.T)
        # Where that cancels, use Pᵢᵢ(1 − Pᵢᵢ) = Σⱼ≠ᵢ Pᵢⱼ² for a projector P. Terms between two
        # such columns are of second order, and what is computed of them is rounding.
        small = np.flatnonzero(outside < 1e-12)
        rows = self.mix @ self.mix[small].T
        rows[small] = 0
        outside[small] = column_squares(rows)
        return np.sqrt(outside)


@dataclass(frozen=True, eq=False)
class RowBasis:
    """Combinations of the rows, for wide data. The p × r matrix itself is never formed."""

    scales: Array
    rows: Array  # (r, p), already divided by the scales
    U: Array  # (r, r): their left singular vectors
    s: Array  # (r,)

    @property
    def penalized(self) -> Mask:
        return np.ones(len(self.rows), bool)

    @property
    def groups(self) -> tuple[Indices, ...]:
        return (np.arange(len(self.scales)),)

    def expand(self, u: Array) -> Array:
        return self.rows.T @ (self.U @ (u / self.s[:, None])) / self.scales[:, None]

    def restrict(self, X: Array) -> Array:
        return (X / self.scales) @ self.rows.T @ self.U / self.s


@dataclass(frozen=True, eq=False)
class MatrixBasis:
    """Under a penalty matrix, for which it is the penalty itself that equals ‖u[penalized]‖²."""

    scales: Array
    vectors: Array  # (p, r)
    penalized: Mask  # (r,)
    undetermined: Mask  # (p,): the coefficients that neither the data nor the penalty fix
    groups: tuple[Indices, ...] = ()

    def expand(self, u: Array) -> Array:
        return self.vectors @ u

    def restrict(self, X: Array) -> Array:
        return X @ self.vectors


@dataclass(frozen=True, eq=False)
class RotatedBasis:
    """Of centred powers, while the penalty and its `scales` are those of the plain ones."""

    scales: Array
    features: Rotated
    inner: "Basis"  # of the rotated features
    groups: tuple[Indices, ...] = ()

    @property
    def penalized(self) -> Mask:
        return self.inner.penalized

    def expand(self, u: Array) -> Array:
        return np.asarray(self.features.to_centred.high @ self.inner.expand(u))

    def restrict(self, X: Array) -> Array:
        return self.inner.restrict(X @ self.features.to_centred.high)

    def plain(self, u: Array) -> Array:
        """The plain powers' coefficients. Taken from the centred ones', they would cancel."""
        return np.asarray(self.features.to_plain.high[1:] @ self.inner.expand(u))


Basis = ColumnBasis | RowBasis | MatrixBasis | RotatedBasis


def combinations(trapezoid: Array, inverse: Array, tolerance: Callable[[Array], Array]) -> Array:
    """C with trapezoid = R·[I, C], in which columns that take no part get exactly 0.

    Rounding leaves 1e-16 there. Beside a column in units 1e12 times smaller, the least-norm
    solution would lean on that as if it were real. `tolerance(C)` is the length by which each
    combination may miss its column.
    """
    R, dependent = np.hsplit(trapezoid, [len(trapezoid)])
    C: Array = solve_triangular(R, dependent, check_finite=False)
    allowed = tolerance(C)
    real = np.abs(C) > np.outer(column_norms(inverse.T), allowed)
    for j in np.flatnonzero(~real.all(axis=0)):
        part, cleaned = real[:, j], np.where(real[:, j], C[:, j], 0)
        if np.linalg.norm(R @ cleaned - dependent[:, j]) > allowed[j] and part.sum() <= 200:
            cleaned[part] = np.linalg.lstsq(R[:, part], dependent[:, j], rcond=0)[0]
        if np.linalg.norm(R @ cleaned - dependent[:, j]) <= 2 * allowed[j]:
            C[:, j] = cleaned
    return C


def least_norm_problem(
    R: Array, z: Array, C: Array, columns: Indices, units: Array, scales: Array, penalized: Mask
) -> dict[str, Any]:
    """From X[:, columns] / units = Q·R·[I, C] to a `Factor`'s basis, with R and z in it."""
    rank, size, dependent = len(R), units / scales[columns], np.ones(len(scales), bool)
    kept, dropped, root = columns[:rank], columns[rank:], None
    if not C.size:
        basis, R = ColumnBasis(scales, penalized[kept], kept, columns[:0], C[:0]), R * size[:rank]
        dependent[kept] = False
    else:
        # The part of a penalised column that unpenalised ones explain (`coupling`) costs no
        # penalty, so it is left out of the least norm.
        dependent[kept] = C.any(axis=1)
        alike = np.equal.outer(penalized[kept], penalized[dropped])
        coupling = C * np.outer(~penalized[kept], penalized[dropped])
        basis, T = _least_norm_basis(columns, size, C * alike, scales, penalized)
        if coupling.any():
            T += (coupling * units[rank:]) @ basis.expand(np.eye(rank))[dropped]
            root = np.zeros((rank, len(scales)))
            root[:, columns] = np.hstack([R, R @ (C * alike + coupling)]) * units
        Q, R = np.linalg.qr(R @ T)
        z, root = Q.T @ z, None if root is None else Q.T @ root
    return dict(basis=basis, R=R, z=z, dependent=np.flatnonzero(dependent), coupled_root=root)


def _least_norm_basis(
    columns: Indices, size: Array, C: Array, scales: Array, penalized: Mask
) -> tuple[ColumnBasis, Array]:
    """The basis when the features are X[:, columns] / scales = B·[I, C]·diag(size).

    Also returns T, with X @ basis = B @ T. Each group of dependent columns is treated alone, so
    that rounding in one cannot swamp another in smaller units.
    """
    alone = ~C.any(axis=1)
    rank, plain = len(C), int(alone.sum())
    T = np.zeros((rank, rank))
    T[np.flatnonzero(alone), np.arange(plain)] = size[:rank][alone]
    mix = np.zeros((len(columns) - plain, rank - plain))
    groups: list[Indices] = []
    row, done = 0, plain
    for base, extra in _groups(C != 0):
        members = np.concatenate([base, extra])
        span = np.vstack([np.eye(base.sum()), C[np.ix_(base, extra)].T]) * size[members, None]
        Q, R, pivots = rowwise_qr(span)
        T[np.flatnonzero(base)[pivots], done : done + len(R)] = R.T
        mix[row : row + len(Q), done - plain : done - plain + len(R)] = Q
        groups.append(columns[members])
        row, done = row + len(Q), done + len(R)
    mixed = np.concatenate([columns[:0], *groups])
    single, mix = columns[:rank][alone], mix[:row]
    coordinates = np.concatenate([penalized[single], mix[penalized[mixed]].any(axis=0)])
    return ColumnBasis(scales, coordinates, single, mixed, mix, tuple(groups)), T


def _groups(links: Mask) -> list[tuple[Mask, Mask]]:
    """The connected groups of a bipartite graph, as masks of its rows and columns."""
    groups = []
    waiting = np.asarray(links.any(axis=0))
    while waiting.any():
        rows, grown = np.zeros(len(links), bool), links[:, waiting.argmax()]
        while (grown != rows).any():
            rows = grown
            columns = np.asarray(links[rows].any(axis=0))
            grown = np.asarray(links[:, columns].any(axis=1))
        groups.append((rows, columns))
        waiting &= ~columns
    return groups
