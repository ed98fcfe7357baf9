"""The rank of columns that are each divided by their rounding error."""

import numpy as np
from scipy.linalg import qr

from ridgewalk.numerics.arrays import Array, Indices, Mask


def pivoted_qr(A: Array, penalized: Mask) -> tuple[Array, Array, Indices, int]:
    """Q, R, the order of the columns, and how many pivots exceed 1.

    Independent unpenalised columns go first, so that they take all that they can of a dependency.
    """
    priority, free = np.ones(A.shape[1]), np.flatnonzero(~penalized)
    if len(free):
        _, _, pivots, rank = pivoted_qr(A[:, free], np.ones(len(free), bool))
        priority[free[pivots[:rank]]] = 2.0**100  # changes the pivots' order, and no bit of Q
        A = A * priority
    Q, R, pivots = qr(A, mode="economic", pivoting=True, check_finite=False)
    R /= priority[pivots]
    return Q, R, pivots, int(np.count_nonzero(np.abs(R.diagonal()) > 1))
