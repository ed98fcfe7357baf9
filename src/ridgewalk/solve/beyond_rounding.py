"""The least norm of nearly dependent columns in very different units, such as powers of years.

The rounding error of a large column can be longer than the whole of a small one. The plain least
norm would use it to stand in for that, and so fit nothing. Here each column's error is a row of its
own below the data. The singular directions of that stack, in the penalty's units, are made of data
or made of errors, and the first kind are the basis.
"""

from typing import Any

import numpy as np
from scipy.linalg import lapack, qr

from ridgewalk.data.qr import QRSummary
from ridgewalk.numerics.arrays import Array, Indices, Mask, column_squares, invert
from ridgewalk.solve.basis import ColumnBasis

# In a fit of length 1: how many times a column's error may enter, and by how much the factor may
# misjudge the squared length. Corrections from the rows diverge from about 30 and 1 on.
MOST_SPILL, MOST_MISJUDGED = 10, 0.3
MOST_SHARING = 1000  # dependent columns, the largest: the time grows with the cube of their number


def spills(summary: QRSummary, found: dict[str, Any], columns: Indices, units: Array) -> bool:
    """Whether a factor's fits rest on the columns' errors, or on what it dropped of them."""
    directions = found["basis"].expand(invert(found["R"]))
    if np.abs(units[:, None] * directions[columns]).max(initial=0) > MOST_SPILL:
        return True
    fits = summary.R @ directions
    return bool(np.linalg.norm(fits.T @ fits - np.eye(fits.shape[1])) > MOST_MISJUDGED)


def least_norm_beyond_rounding(
    summary: QRSummary,
    trapezoid: Array,
    columns: Indices,
    units: Array,
    scales: Array,
    penalized: Mask,
) -> dict[str, Any]:
    """A `Factor`'s basis with R and z in it, where X[:, columns] / units is nearly Q·trapezoid and
    the independent unpenalised columns come first."""
    rank, size, free = len(trapezoid), units / scales[columns], ~penalized[columns]
    used = np.ones(len(columns), bool)
    used[rank + np.argsort(-size[rank:])[MOST_SHARING:]] = False
    mix, in_free = np.zeros((len(columns), rank)), np.arange(rank) < free[:rank].sum()
    for own, rows in (used & free, in_free), (used & ~free, ~in_free):
        if rows.any():
            mix[np.ix_(own, rows)] = _of_data(trapezoid[np.ix_(rows, own)], size[own])
    basis = ColumnBasis(scales, ~in_free, columns[:0], columns, mix)
    return dict(basis=basis, least_norm=False) | refactorized(summary, basis)


def refactorized(summary: QRSummary, basis: ColumnBasis) -> dict[str, Any]:
    """The columns as given in a reduced basis, so that R matches refinement's sums."""
    Q, R = np.linalg.qr(basis.restrict(summary.R))
    z = Q.T @ summary.qty
    rss = summary.rss + column_squares(summary.qty - Q @ z)
    return dict(R=R, z=z, rss=rss, coupled_root=Q.T @ summary.R)


def _of_data(rows: Array, size: Array) -> Array:
    """As many directions as there are rows: those whose fits span the most of them. Only Jacobi's
    method keeps the tiny entries that large columns have in the directions of small ones."""
    stack = np.vstack([rows, np.eye(len(size))]) * size
    _, U, V, *_ = lapack.dgejsv(stack, joba=0, jobr=0, jobp=0)
    _, pivots = qr(U[: len(rows)], mode="r", pivoting=True)
    return np.asarray(V[:, np.sort(pivots[: len(rows)])])
