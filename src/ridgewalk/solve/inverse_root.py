"""A root of the inverse Hessian of the active columns, updated as columns enter and leave.

It starts as the inverse of Cholesky's factor, but need not stay triangular, as in Goldfarb and
Idnani's method for quadratic programs. So both updates are a few matrix products.
"""

import numpy as np
from scipy.linalg import lapack

from ridgewalk.numerics.arrays import Array, Indices, Mask, invert

INDEPENDENT = 1e-9  # the share of a column's sum of squares that the others must leave unexplained


def extended(U: Array, cross: Array, own: Array) -> tuple[Array, Indices]:
    """From H⁻¹ = U·Uᵀ to the same for [[H, cross], [crossᵀ, own]].

    Returns which of the new columns were independent enough to be taken, in their new order.
    """
    projected, lengths = U.T @ cross, np.sqrt(own.diagonal())
    schur = (own - projected.T @ projected) / lengths / lengths[:, None]
    if not schur.diagonal().max() > INDEPENDENT:  # LAPACK takes any positive first pivot
        return U, np.empty(0, np.intp)
    R, pivots, rank, _ = lapack.dpstrf(schur, tol=INDEPENDENT)
    taken, size = pivots[:rank].astype(np.intp) - 1, len(U)
    corner = invert(np.triu(R[:rank, :rank]) if rank > 1 else R[:1, :1]) / lengths[taken, None]
    grown = np.empty((size + rank, size + rank))
    grown[:size, :size], grown[:size, size:] = U, U @ (projected[:, taken] @ -corner)
    grown[size:, :size], grown[size:, size:] = 0, corner
    return grown, taken


def reduced(U: Array, kept: Mask) -> Array:
    """For the kept columns alone. Reflections gather the other rows of U in its first columns."""
    if not kept.any():
        return np.empty((0, 0))
    gone = U[~kept]
    reflections, block, _ = lapack.dgeqrt(min(len(gone), 32), gone.T)
    rotated, _ = lapack.dgemqrt(reflections, block, U[kept].T, trans="T", overwrite_c=True)
    return np.asarray(rotated[len(gone) :].T)
