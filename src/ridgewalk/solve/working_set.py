"""The few columns of an objective's root that a lasso is solved on, between looks at them all."""

from typing import Any

import numpy as np

from ridgewalk.data.sparse import CentredMatrix
from ridgewalk.numerics.arrays import Array, Indices
from ridgewalk.solve.objective import Objective, SparseObjective


class WorkingSet:
    """Columns of a dense root, each contiguous. `matrix` has `@` on either side."""

    def __init__(self, J: Objective) -> None:
        self.root, self.index = J.root, np.empty(0, np.intp)
        self.matrix: Any = np.empty((len(J.root), 0))

    @staticmethod
    def of(J: Objective) -> "WorkingSet":
        return SparseWorkingSet(J) if isinstance(J, SparseObjective) else WorkingSet(J)

    def choose(self, index: Indices) -> None:
        """Hold these columns. Those held already are quicker to copy than the root's are."""
        place = np.full(self.root.shape[1], -1)
        place[self.index] = np.arange(len(self.index))
        new = (place := place[index]) < 0
        if new.all():
            columns = self.root.T[index]
        else:
            columns = self.matrix.T[place]
            columns[new] = self.root.T[index[new]]
        self.index, self.matrix = index, columns.T

    def gram(self, left: Indices, right: Indices) -> Array:
        """The products of the columns at these positions in the set."""
        rows = self.matrix.T
        if len(right) < 8 and 2 * len(left) > len(rows):  # picking them would take longer
            return np.asarray((rows @ rows[right].T)[left])
        picked = rows[left]
        return np.asarray(picked @ (picked if right is left else rows[right]).T)


class SparseWorkingSet(WorkingSet):
    def choose(self, index: Indices) -> None:
        self.index, self.matrix = index, columns_of(self.root, index)

    def gram(self, left: Indices, right: Indices) -> Array:
        return _products(columns_of(self.matrix, left), columns_of(self.matrix, right))


def gram_of(J: SparseObjective, index: Indices) -> Array:
    """The products of these columns with each other."""
    return _products(columns := columns_of(J.root, index), columns)


def _products(a: CentredMatrix, b: CentredMatrix) -> Array:
    """Σ w·(a − ā)·(b − b̄), multiplied out so that the columns stay sparse."""
    weights = a.left**2
    products = (a.X.T @ b.X.multiply(weights[:, None]).tocsc()).toarray()
    products -= np.outer(a.centre, weights @ b.X - weights.sum() * b.centre)
    products -= np.outer(weights @ a.X, b.centre)
    return np.asarray(products * a.right[:, None] * b.right)


def columns_of(matrix: CentredMatrix, index: Indices) -> CentredMatrix:
    return CentredMatrix(matrix.X[:, index], matrix.centre[index], matrix.left, matrix.right[index])
