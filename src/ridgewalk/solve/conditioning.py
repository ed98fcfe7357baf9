"""The rank and the condition number, which a fit may leave until they are asked for."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np

from ridgewalk.data.qr import QRSummary
from ridgewalk.data.summary import Summary
from ridgewalk.numerics.arrays import EPS, Array, Indices, column_norms
from ridgewalk.solve.direct import Direct
from ridgewalk.solve.factor import Factor
from ridgewalk.solve.primal import Primal

Value = TypeVar("Value")

RESOLUTION = 64 * EPS  # of a Gram matrix's eigenvalues, relative to the largest
ALIKE = 3  # scaling columns whose lengths are within this ratio hardly changes the condition
CHEAP_KERNEL = 2e7  # rows² × features: under a millisecond


class Conditioning(NamedTuple):
    """As in `Solution`, with the dependent features by position."""

    rank: int | None = None
    condition: float | None = None
    dependent: Indices = np.empty(0, np.intp)

    @staticmethod
    def of(factor: Factor) -> "Conditioning":
        if factor.rank == factor.summary.features:
            return Conditioning(factor.rank, factor.condition)
        return Conditioning(factor.rank, factor.condition, factor.dependent)


class Deferred(Generic[Value]):
    """A value that is found at its first use, or when it is pickled. What it was found from is
    then let go. `without_rows` makes a way to find it that holds no rows, if `find` does."""

    def __init__(
        self,
        find: Callable[[], Value],
        without_rows: Callable[[], Callable[[], Value]] | None = None,
    ) -> None:
        self._find, self._without_rows = find, without_rows

    @staticmethod
    def known(value: Value) -> "Deferred[Value]":
        return Deferred(lambda: value)

    def __call__(self) -> Value:
        value = self._find()
        self._find, self._without_rows = lambda: value, None
        return value

    def without_rows(self) -> "Deferred[Value]":
        make = self._without_rows
        return self if make is None else Deferred(make())

    def __reduce__(self) -> tuple[Any, ...]:
        return Deferred.known, (self(),)


def from_gram(direct: Direct) -> Callable[[], Conditioning]:
    """A way to find it that holds only the Gram matrix of the smaller side."""
    p = direct.summary.features
    if isinstance(direct, Primal):
        xtx, varies = direct.summary.xtx, direct.summary.sd[:p] > 0
        return lambda: _of_columns(xtx, varies)
    Z, kernel, lengths = direct.rows, direct.kernel, direct.lengths
    varies = lengths > 0
    grading = lengths.max() / (lengths.min() or lengths[varies].min())
    if grading > 2 and Z.size * len(Z) <= CHEAP_KERNEL:
        unit = Z / np.where(varies, lengths, 1)
        kernel, grading = unit @ unit.T, 1
    return lambda: _of_rows(kernel, varies, grading <= ALIKE)


def from_rows(summary: QRSummary) -> Callable[[], Conditioning]:
    """The same for a fit that has formed no Gram matrix. Unless one is cheap, nothing is known."""
    Z, p = summary.R, summary.features
    if Z.size * min(Z.shape) > CHEAP_KERNEL:
        return Conditioning
    if not (varies := summary.sd[:p] > 0).any():
        return partial(Conditioning, 0, 1.0, np.arange(p))
    if len(Z) >= p:
        return partial(_of_columns, Z.T @ Z, varies)
    unit = Z / np.sqrt(np.where(varies, summary.squares[:p], np.inf))
    return partial(_of_rows, unit @ unit.T, varies, True)


def _of_columns(xtx: Array, varies: Any) -> Conditioning:
    norms = np.sqrt(xtx.diagonal()[varies])
    gram, dependent = xtx[np.ix_(varies, varies)] / norms / norms[:, None], ~varies
    rank, condition = _rank_and_condition(gram)
    if rank < len(gram):
        null = np.linalg.eigh(gram).eigenvectors[:, : len(gram) - rank]
        dependent[varies] = column_norms(null.T) > 1e-6
    return Conditioning(rank, condition, np.flatnonzero(dependent))


def _of_rows(kernel: Array, varies: Any, scaled: bool) -> Conditioning:
    """Unscaled, columns in small units may hide below the rounding of the others."""
    rank, condition = _rank_and_condition(kernel)
    dependent = np.flatnonzero(~varies | (rank < varies.sum()))
    if scaled:
        return Conditioning(rank, condition, dependent)
    return Conditioning(rank, None, dependent) if rank == len(kernel) else Conditioning()


def _rank_and_condition(gram: Array) -> tuple[int, float]:
    squares = np.linalg.eigvalsh(gram)
    squares = squares[squares > RESOLUTION * squares[-1]]
    return len(squares), math.sqrt(squares[-1] / squares[0])


def singular_values(summary: Summary, *, by_kernel: bool) -> Deferred[Array]:
    """Of the summary's rows, one for each row or for each feature, whichever are fewer.

    A wide summary is the rows themselves, so it is not held; its kernel is, if the fit was by that.
    """
    count = min(summary.count, summary.features)

    def padded(values: Any) -> Array:
        return np.pad(values[:count], (0, max(count - len(values), 0)))

    def of_root(held: Summary = summary) -> Array:
        return padded(np.linalg.svd(held.to_qr().in_basis(None).R, compute_uv=False))

    if by_kernel:
        kernel = summary.to_qr().kernel(np.ones(summary.features)).matrix
        return Deferred(lambda: padded(np.sqrt(np.maximum(np.linalg.eigvalsh(kernel)[::-1], 0))))
    return Deferred.known(of_root()) if summary.reveals_rows else Deferred(of_root)
