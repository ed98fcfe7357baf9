"""A penalty matrix, reduced to independent rows, and what neither it nor the data determine."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy.linalg import qr

from ridgewalk.data.inputs import is_sparse
from ridgewalk.numerics.arrays import Array, Indices, column_norms, triangle
from ridgewalk.numerics.frozen import Frozen

SINGULAR = 1e-12  # a singular value below this is rounding, once rows and columns have length 1


@dataclass(frozen=True, eq=False)
class PenaltyMatrix(Frozen):
    """‖root·θ‖ = ‖L·θ‖, and the rows of `root` are independent, so its null space is exact."""

    root: Array

    @staticmethod
    def of(L: Any) -> "PenaltyMatrix":
        """Of a dense or sparse matrix. A tall one is taken a block at a time."""
        rows, p = L.shape
        root = balanced = np.empty((0, p))
        lengths, size = _nonzero(np.sqrt((L * L).sum(axis=0))), max(2 * p, 1000)
        for start in range(0, rows, size):
            if start:
                root, balanced = _pivoted_root(root), triangle(balanced)
            block = L[start : start + size]
            block = block.toarray() if is_sparse(block) else block
            root = np.vstack([root, block[block.any(axis=1)]])
            balanced = np.vstack([balanced, unit_rows(block / lengths)])
        s = np.linalg.svd(balanced, compute_uv=False)
        if (rank := int(np.count_nonzero(s > SINGULAR * s.max(initial=0)))) < len(root):
            root = _pivoted_root(root / lengths)[:rank] * lengths
        return PenaltyMatrix(root)


def rowwise_qr(A: Array) -> tuple[Array, Array, Indices]:
    """A[:, pivots] = Q·R. With sorted rows and pivoted columns, Householder's method keeps each
    row's own relative accuracy, however the rows differ in size (Cox and Higham, 1998)."""
    order = np.argsort(-np.abs(A).max(axis=1, initial=0), kind="stable")
    Q, R, pivots = qr(A[order], mode="economic", pivoting=True, check_finite=False)
    return Q[np.argsort(order)], R, pivots


def _pivoted_root(A: Array) -> Array:
    _, R, pivots = rowwise_qr(A)
    return R[:, np.argsort(pivots)]


def unit_rows(A: Array) -> Array:
    return A / _nonzero(column_norms(A.T))[:, None]


def _nonzero(lengths: Array) -> Array:
    return np.where(lengths > 0, lengths, 1.0)


def column_units(norms: Array) -> Array:
    """What to divide the features by: their lengths, or a typical length for a constant."""
    return np.where(norms > 0, norms, np.median(norms[norms > 0]) if norms.any() else 1.0)


class Undetermined(NamedTuple):
    """The directions that change neither the fit nor the penalty."""

    pins: Array  # (directions, features): pins·coef = 0 gives θ the least norm along them
    share: Array  # (features,): the length of each θⱼ's unit vector within them
    error: Array  # (features,): the error of their entries, for a relative error 1 of the rows

    @staticmethod
    def of(data: Array, penalty: Array, units: Array, scales: Array) -> "Undetermined":
        """From both roots in the data's units. The penalty's strength makes no difference."""
        stack = np.vstack([data / units, unit_rows(penalty / units)])
        _, s, Vt = np.linalg.svd(stack, full_matrices=len(stack) < len(units))
        rank = int(np.count_nonzero(s > SINGULAR))
        gap, null = float(s[:rank].min(initial=1)), Vt[rank:]
        involved = column_norms(null) > min(SINGULAR / gap, 1e-6)
        Z, R, _ = rowwise_qr((null * involved * (scales / units)).T)
        error = involved * scales / units / (gap * np.abs(R.diagonal()).min(initial=np.inf))
        pins = unit_rows(Z.T * scales / units) * units
        return Undetermined(pins, column_norms(Z.T) * involved, error)
