"""Ridge on a large sparse matrix, by preconditioned conjugate gradient. X is never densified."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from ridgewalk.data.array_rows import ArrayRows
from ridgewalk.data.inputs import check_finite, is_sparse
from ridgewalk.errors import InputError
from ridgewalk.numerics.arrays import EPS, Array, Indices
from ridgewalk.numerics.threads import serial_blas
from ridgewalk.solve.design import Design

# Up to this many operations (rows × features × the smaller of them), or if a tenth is filled,
# sparse rows are fitted exactly as dense ones are, a block at a time.
DENSE_WORK = 2e10
TOLERANCE = 1e-10
MAX_ITERATIONS = 20_000
PROBE_ITERATIONS = 3000


def is_large_sparse(design: Design) -> bool:
    rows = design.source
    if not (isinstance(rows, ArrayRows) and is_sparse(rows.X) and rows.expansion.degree == 1):
        return False
    n, p = rows.count, design.features
    filled = rows.X.nnz > n * p / 10 and n * p * min(n, p) < 100 * DENSE_WORK
    return not filled and (n * p * min(n, p) > DENSE_WORK or p * min(n, 2 * p) > 2e7)


class SparseSystem:
    """(XᵀWX + alpha·D²)·θ = XᵀWy for centred X, with the centring applied to vectors."""

    def __init__(self, design: Design, weights: Array | None = None) -> None:
        rows = design.rows
        assert isinstance(rows, ArrayRows)
        X, y = rows.X, np.asarray(rows.y, np.float64)
        weights = rows.weights if weights is None else weights
        if weights is not None and not weights.all():
            X, y, weights = X[weights > 0], y[weights > 0], weights[weights > 0]
        X = X.astype(np.float64, copy=not X.has_canonical_format)
        X.sum_duplicates()
        check_finite(y, "y")
        self.weights = np.ones(len(y)) if weights is None else weights
        self.weighted, self.weight = weights is not None, float(self.weights.sum())
        self.mean = X.T @ self.weights / self.weight
        if not np.isfinite(self.mean).all():
            raise InputError("X contains NaN or infinity. Drop those rows or fill the values.")
        self.X, self.shift, self.sd = self._shifted(X, design.fit_intercept)
        self.intercept, first = design.fit_intercept, y[0] * design.fit_intercept
        offset = self.weights @ (y - first) / self.weight * self.intercept  # 0 for a constant
        self.y, self.y_mean = y - first - offset, first + offset
        self.scales = np.where((self.sd > 0) & design.standardize, self.sd, 1.0)
        self.penalty = self.scales**2
        self.penalty[list(design.unpenalized)] = 0
        self.squares = self.weight * (self.sd**2 + (not self.intercept) * self.mean**2)
        self.mean *= self.intercept

    def _shifted(self, X: Any, intercept: bool) -> tuple[Any, Array, Array]:
        """X with its nearly full columns centred outright, where an offset would cancel."""
        from scipy.sparse import csr_array

        n, p = X.shape
        squared = csr_array((X.data**2, X.indices, X.indptr), shape=X.shape)
        variance = squared.T @ self.weights / self.weight - self.mean**2
        full = np.flatnonzero(variance < self.mean**2 / 100)
        shift = np.zeros(p)
        if len(full):
            columns = X[:, full].toarray()
            shift[full] = columns[self.weights.argmax()]
            columns -= shift[full]
            centred = columns - self.weights @ columns / self.weight
            variance[full] = self.weights @ centred**2 / self.weight
            if intercept:
                starts = np.arange(n + 1) * len(full)
                X = X - csr_array((np.tile(shift[full], n), np.tile(full, n), starts), shape=(n, p))
        sd = np.sqrt(variance)
        return X, shift * intercept, np.where(sd > EPS * np.abs(self.mean), sd, 0.0)

    def fitted(self, theta: Array) -> Array:
        """Centred X @ θ."""
        fitted = self.X @ theta
        return np.asarray(fitted - self.intercept * (self.weights @ fitted) / self.weight)

    def solve(
        self, alpha: float, target: int, start: Array | None = None, tolerance: float = TOLERANCE
    ) -> tuple[Array, float]:
        """θ, and the relative residual of the scaled normal equations, computed afresh."""
        live = self.squares > 0
        diagonal = np.where(live, self.squares + alpha * self.penalty, np.inf)
        right = live * (self.X.T @ (self.weights * self.y[:, target]))
        if not right.any():
            return np.zeros(len(right)), 0.0
        with serial_blas() as workers, ThreadPoolExecutor(workers) as pool:
            gram = self._gram(pool, workers)

            def apply(theta: Array) -> Array:
                return np.asarray(live * gram(theta) + alpha * self.penalty * theta)

            def residual(theta: Array) -> float:
                left = right - apply(theta)
                return math.sqrt((left @ (left / diagonal)) / (right @ (right / diagonal)))

            theta = _conjugate_gradient(apply, right, diagonal, start, tolerance)
            if alpha == 0 and len(dependent := _dependent(apply, diagonal)):
                shared = _shared(diagonal, dependent, self.scales**2)
                least = _conjugate_gradient(
                    apply, right, shared, None, tolerance / 1000, PROBE_ITERATIONS
                )
                theta = least if residual(least) <= max(residual(theta), tolerance) else theta
            return theta, residual(theta)

    def _gram(self, pool: ThreadPoolExecutor, workers: int) -> Callable[[Array], Array]:
        """θ → XᵀWXθ for centred X, with a share of the rows to each thread."""
        from scipy.sparse import csr_array

        X, parts = self.X, []
        for start, stop in itertools.pairwise(np.linspace(0, X.shape[0], workers + 1, dtype=int)):
            part = csr_array((stop - start, X.shape[1]))  # filled with views, not copies
            span = slice(X.indptr[start], X.indptr[stop])
            part.data, part.indices = X.data[span], X.indices[span]
            part.indptr = X.indptr[start : stop + 1] - X.indptr[start]
            parts.append((part, part.T, self.weights[start:stop]))
        mean = self.intercept * (X.T @ self.weights) / self.weight

        def gram(theta: Array) -> Array:
            def share(piece: tuple[Any, Any, Array]) -> Any:
                part, transposed, weights = piece
                fitted = part @ theta
                return transposed @ (fitted * weights if self.weighted else fitted)

            return np.asarray(sum(pool.map(share, parts)) - self.weight * (mean @ theta) * mean)

        return gram


def _conjugate_gradient(
    apply: Callable[[Array], Array],
    right: Array,
    diagonal: Array,
    start: Array | None,
    tolerance: float,
    most: int = MAX_ITERATIONS,
) -> Array:
    """SciPy's iteration on the system scaled to a unit diagonal, so that units do not matter."""
    from scipy.sparse.linalg import LinearOperator, cg

    scale = diagonal**-0.5
    operator = LinearOperator((len(right),) * 2, lambda u: scale * apply(scale * u), dtype=float)
    first = None if start is None else start / np.where(scale > 0, scale, 1)
    u: Array = cg(operator, scale * right, first, rtol=tolerance, maxiter=most)[0]
    return scale * u


def _dependent(apply: Callable[[Array], Array], diagonal: Array) -> Indices:
    """The columns in which a random θ cannot be recovered from its own right side."""
    theta = np.random.default_rng(0).standard_normal(len(diagonal)) * diagonal**-0.5
    found = _conjugate_gradient(
        apply, apply(theta), diagonal, None, TOLERANCE / 1000, PROBE_ITERATIONS
    )
    live = np.flatnonzero(np.isfinite(diagonal))
    return live[np.abs(found - theta)[live] * np.sqrt(diagonal[live]) > 1e-7]


def _shared(diagonal: Array, dependent: Indices, penalty: Array) -> Array:
    """A preconditioner whose steps keep to the least norm: it treats dependent columns alike.

    Columns in very different units are taken to belong to different dependencies.
    """
    size = diagonal / penalty
    order = dependent[np.argsort(size[dependent])]
    for group in np.split(order, np.flatnonzero(np.diff(np.log10(size[order])) > 4) + 1):
        size[group] = np.median(size[group])
    return size * penalty
