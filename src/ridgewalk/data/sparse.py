"""The summary of a large sparse matrix: the rows themselves, centred only as they are used."""

import itertools
from dataclasses import dataclass, replace
from typing import Any, NoReturn, Self

import numpy as np

from ridgewalk.data.array_rows import ArrayRows
from ridgewalk.data.inputs import check_finite
from ridgewalk.data.precision import column_precision
from ridgewalk.data.summary import LARGEST, Summary, out_of_range
from ridgewalk.errors import InputError
from ridgewalk.numerics.arrays import Array, Indices, column_squares, to_host
from ridgewalk.numerics.double_double import DoubleDouble, two_sum
from ridgewalk.numerics.frozen import cached_property
from ridgewalk.numerics.threads import threaded_map

THREADED_ENTRIES, THREADED_PARTS = 1_000_000, 4
PRECISION_ENTRIES = 10_000


@dataclass(frozen=True, eq=False)
class CentredMatrix:
    """diag(left)·(X − centre)·diag(right) for a CSR matrix X, with `@` on either side."""

    X: Any
    centre: Array
    left: Array
    right: Array

    __array_ufunc__ = None  # so that NumPy leaves array @ self to __rmatmul__

    def __len__(self) -> int:
        return len(self.left)

    def __getitem__(self, rows: Indices) -> "CentredMatrix":
        return replace(self, X=self.X[rows], left=self.left[rows])

    def __matmul__(self, theta: Array) -> Array:
        coef = (theta.T * self.right).T
        return np.asarray((self.left * (self.X @ coef - self.centre @ coef).T).T)

    def __rmatmul__(self, vector: Array) -> Array:
        weighted = self.left * vector
        return np.asarray((self.X.T @ weighted - weighted.sum() * self.centre) * self.right)

    def row_squares(self) -> Array:
        scale, centre = self.right**2, self.centre
        cross = self.X @ (scale * centre)
        return np.asarray(self.left**2 * (self.X.power(2) @ scale - 2 * cross + scale @ centre**2))

    def gram_times(self, theta: Array) -> Array:
        """(self @ θ) @ self, with the rows shared among threads."""
        coef = theta * self.right
        level = self.centre @ coef

        def share(part: tuple[Any, Array]) -> Array:
            weighted = part[1] * (part[0] @ coef - level)
            return np.append(weighted @ part[0], weighted.sum())

        total: Any = sum(threaded_map(share, self._parts))
        return np.asarray((total[:-1] - total[-1] * self.centre) * self.right)

    @cached_property
    def _parts(self) -> list[tuple[Any, Array]]:
        """Runs of rows, with their weights. Their number is fixed, so threads change no bit."""
        from scipy.sparse import csr_array

        X, parts = self.X, []
        count = THREADED_PARTS if X.nnz > THREADED_ENTRIES else 1
        for start, stop in itertools.pairwise(np.linspace(0, len(self), count + 1, dtype=int)):
            part, span = csr_array((stop - start, X.shape[1])), slice(*X.indptr[[start, stop]])
            part.data, part.indices = X.data[span], X.indices[span]  # views, not copies
            part.indptr = X.indptr[start : stop + 1] - X.indptr[start]
            parts.append((part, self.left[start:stop] ** 2))
        return parts


@dataclass(frozen=True, eq=False, repr=False)
class SparseSummary(Summary):
    """Z and y are the centred, weighted rows, and zz the sum of squares of each column of Z."""

    Z: CentredMatrix
    y: Array
    zz: Array

    @staticmethod
    def of_rows(rows: ArrayRows, positions: Indices | None = None) -> "SparseSummary":
        """Of all the rows that are used, or of those at these positions among them."""
        rows.check_unchanged()
        X, y = rows.X, np.asarray(to_host(rows.y), np.float64)
        weights = np.ones(len(y)) if rows.weights is None else rows.weights
        for chosen in (rows.used, positions):
            if chosen is not None:
                X, y, weights = X[chosen], y[chosen], weights[chosen]
        exposed = X is rows.X and rows.checksums is not None  # the summary outlives that check
        X = X.astype(np.float64, copy=exposed or not X.has_canonical_format)
        X.sum_duplicates()
        check_finite(y, "y", rows.used if positions is None else None)
        if not np.isfinite(X.data.sum()):
            raise InputError("X contains NaN or infinity. Drop those rows or fill the values.")
        weight, root = float(weights.sum()), np.sqrt(weights)
        with np.errstate(all="ignore"):  # all the entries count as one column
            single = column_precision(X.data[:, None], min(X.nnz, PRECISION_ENTRIES))
        precision = None if single is None else np.repeat(single, X.shape[1])
        X, shift, centre, zz = _shifted(X, weights, weight)
        y_offset = weights @ (y - y[0]) / weight  # exactly 0 for a constant
        mean = two_sum(np.append(shift, y[0]), np.append(centre, y_offset))
        Z = CentredMatrix(X, centre, root, np.ones(len(zz)))
        y = (y - y[0] - y_offset) * root[:, None]
        summary = SparseSummary(rows.feature_map, len(y), weight, mean, precision, Z, y, zz)
        summary.check_range()
        if not summary.squares.sum() < LARGEST:
            raise out_of_range("large")
        return summary

    @cached_property
    def squares(self) -> Array:
        return np.concatenate([self.zz, column_squares(self.y)])

    def about(self, point: DoubleDouble) -> Self:
        gap, p = (self.mean - point).high, self.features
        Z, y = replace(self.Z, centre=self.Z.centre - gap[:p]), np.outer(self.Z.left, gap[p:])
        return replace(self, mean=point, Z=Z, y=self.y + y, zz=self.zz + self.weight * gap[:p] ** 2)

    def squared_error(self, coef: Array) -> Array:
        each = [column_squares(self.Z @ one - self.y) for one in coef.reshape(-1, *coef.shape[-2:])]
        return np.reshape(each, (*coef.shape[:-2], -1))

    def to_qr(self) -> NoReturn:
        raise InputError("A large sparse problem has no summary but its rows. Use fewer columns.")


def _shifted(X: Any, weights: Array, weight: float) -> tuple[Any, Array, Array, Array]:
    """X − shift, the shift, and the means and centred squares of X − shift.

    Only columns whose mean is over ten times their spread are shifted. They are nearly dense
    already, and centring them implicitly would cancel.
    """
    from scipy.sparse import csr_array

    (n, p), mean = X.shape, X.T @ weights / weight
    with np.errstate(over="ignore", invalid="ignore"):  # the caller checks the range
        squared = csr_array((X.data**2, X.indices, X.indptr), shape=X.shape)
        squares = squared.T @ weights - weight * mean**2
    shift, full = np.zeros(p), np.flatnonzero(squares < weight * mean**2 / 100)
    if len(full):
        columns = X[:, full].toarray()
        shift[full] = columns[weights.argmax()]
        columns -= shift[full]
        mean[full] = weights @ columns / weight
        squares[full] = weights @ (columns - mean[full]) ** 2
        starts = np.arange(n + 1) * len(full)
        X = X - csr_array((np.tile(shift[full], n), np.tile(full, n), starts), shape=(n, p))
    return X, shift, mean, squares
