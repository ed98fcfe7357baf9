"""Array types, and the few operations that differ between NumPy and arrays on a device."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import blas, lapack

from ridgewalk.errors import require
from ridgewalk.numerics.threads import serial_blas

Array: TypeAlias = NDArray[np.float64]
Indices: TypeAlias = NDArray[np.intp]
Mask: TypeAlias = NDArray[np.bool_]
Tensor: TypeAlias = Any  # a NumPy array, or any array-API array on its own device

_HOST = np.ndarray, np.generic
_SLAB = 1024  # rows
_LONG = 256  # entries of a row
_NARROW = 12  # columns: NumPy's loops take longer to start than to run along so few
ALL = slice(None)
EPS = float(np.finfo(np.float64).eps)


def on_device(value: object) -> bool:
    """Whether this is an array of another library, such as CuPy or PyTorch."""
    foreign = not isinstance(value, np.ndarray) and hasattr(value, "__dlpack__")
    return foreign and hasattr(value, "device") and hasattr(value, "ndim")


def namespace(array: Tensor) -> Any:
    """The array-API functions that act on this array where it lives."""
    if isinstance(array, np.ndarray):
        return np
    return _compat().array_namespace(array)


def _compat() -> Any:
    return require("array_api_compat", extra="device", purpose="An array on a device")


def holds_float64(array: Tensor) -> bool:
    """Whether its device does. Apple's GPUs refuse it, and by default JAX rounds it to float32."""
    try:
        return str(beside(np.zeros(1), array).dtype).endswith("float64")
    except (TypeError, ValueError, RuntimeError):
        return False


def beside(values: Tensor, like: Tensor) -> Tensor:
    """The values, on the device that holds `like`."""
    if isinstance(like, np.ndarray):
        return values if isinstance(values, _HOST) else to_host(values)
    if type(values) is not type(like):
        values = np.array(to_host(values), order="C")  # PyTorch takes no reversed or read-only view
    return namespace(like).asarray(values, device=like.device)


def to_host(array: Tensor) -> Array:
    """A NumPy array of the same values."""
    if isinstance(array, _HOST) or not on_device(array):
        return np.asarray(array)
    compat, xp = _compat(), namespace(array)
    if "bfloat16" in str(array.dtype):  # which NumPy lacks
        array = xp.astype(array, xp.float32)
    # DLPack cannot change device with older CuPy or PyTorch, nor gather what JAX has sharded.
    if compat.is_torch_array(array):
        return np.array(array.numpy(force=True))
    if compat.is_cupy_array(array):
        return np.asarray(array.get())
    return np.array(array if compat.is_jax_array(array) else np.from_dlpack(array, device="cpu"))


def column_squares(matrix: Array) -> Array:
    """The sum of squares of each column."""
    # einsum takes longer to start, and is the quicker only across columns that are stored apart.
    if matrix.size < 2000 or matrix.flags.f_contiguous:
        return np.asarray(np.vecdot(matrix.T, matrix.T))
    return np.asarray(np.einsum("ij,ij->j", matrix, matrix))


def column_norms(matrix: Array) -> Array:
    """The Euclidean length of each column."""
    return np.sqrt(column_squares(matrix))


def label_means(labels: Indices, values: Array) -> Array:
    """For each row, the mean of the rows with its label."""
    return np.asarray(np.bincount(labels, values)[labels] / np.bincount(labels)[labels])


def minus_row(matrix: Tensor, row: Tensor) -> Tensor:
    """matrix − row, stored by column if it is narrow."""
    narrow = isinstance(matrix, np.ndarray) and matrix.shape[1] <= _NARROW
    return np.subtract(matrix, row, order="F") if narrow else matrix - row


def from_first_row(matrix: Tensor) -> Tensor:
    """The other rows, less the first."""
    first = namespace(matrix).asarray(matrix[0, :], copy=True)  # whose entries may lie far apart
    if _in_short_runs(matrix) and matrix.size > 10_000:
        return subtract_row(matrix[1:].copy("K"), first)
    return matrix[1:, :] - first


def subtract_row(matrix: Tensor, row: Tensor) -> Tensor:
    """matrix − row, for which the matrix is overwritten."""
    if _in_short_runs(matrix):
        return add_outer(matrix, np.full(len(matrix), -1.0), row)
    matrix -= row
    return matrix


def _in_short_runs(matrix: Tensor) -> bool:
    """Whether NumPy's loops over it would spend their time starting."""
    if not isinstance(matrix, np.ndarray):
        return False
    (rows, columns), (down, across) = matrix.shape, matrix.strides
    return bool((columns if across <= down else rows) < _LONG)


def add_outer(matrix: Tensor, column: Tensor, row: Tensor) -> Tensor:
    """matrix + column·rowᵀ, for which the matrix is overwritten. BLAS needs no temporary."""
    if not isinstance(matrix, np.ndarray) or matrix.size < 10_000:
        matrix += column[:, None] * row
        return matrix
    with serial_blas():  # SciPy's threads would spin on beside NumPy's
        if matrix.flags.f_contiguous:
            return blas.dger(1.0, column, row, a=matrix, overwrite_a=True)
        return blas.dger(1.0, row, column, a=matrix.T, overwrite_a=True).T


@contextmanager
def _short_buffers() -> Iterator[None]:
    with np.errstate():  # which restores their size
        np.setbufsize(_LONG)
        yield


def buffers_for(width: int) -> AbstractContextManager[None]:
    """To broadcast along rows that are shorter than its buffers, NumPy copies them in. That pays
    for short rows, but doubles the time of long ones."""
    return _short_buffers() if width > _LONG else nullcontext()


def take_rows(array: Tensor, index: Indices) -> Tensor:
    if on_device(array):
        return namespace(array).take(array, beside(index, array), axis=0)
    if isinstance(array, np.ndarray) and array.flags.c_contiguous:
        return array.take(index, axis=0)
    by_column = isinstance(array, np.ndarray) and array.ndim == 2 and array.flags.f_contiguous
    return array.T.take(index, axis=1).T if by_column else array[index]


def triangle(matrix: Tensor) -> Array:
    """R of the QR factorisation, which is computed where the matrix is."""
    if isinstance(matrix, np.ndarray):
        # A tall, narrow matrix is quicker in slabs that stay in the cache.
        if len(matrix) >= 8 * _SLAB and 0 < (width := matrix.shape[1]) <= _SLAB // 16:
            cut = len(matrix) // _SLAB * _SLAB
            tops = np.linalg.qr(matrix[:cut].reshape(-1, _SLAB, width), mode="r")
            matrix = np.vstack([*tops, matrix[cut:]])
        return np.asarray(np.linalg.qr(matrix, mode="r"))
    return to_host(namespace(matrix).linalg.qr(matrix)[1])


def eigen(gram: Array) -> tuple[Array, Array]:
    """Ascending eigenvalues and their vectors. On a small matrix NumPy's checks take the time."""
    squares, vectors, failed = lapack.dsyevd(gram) if len(gram) < 32 else (gram, gram, True)
    # LAPACK stores by column, so the transpose is the quicker to copy in.
    return np.linalg.eigh(gram.T) if failed else (squares, vectors)


def upper(matrix: Array) -> Array:
    """The upper triangle, in place."""
    index = np.arange(matrix.shape[1])
    np.copyto(matrix, 0, where=index[: len(matrix), None] > index)
    return matrix


def invert(R: Array) -> Array:
    """Of an upper triangular matrix. By way of its transpose, R·inverse is I to rounding."""
    return np.asarray(lapack.dtrtri(R.T, lower=True)[0].T) if len(R) else R


def ratio(total: Array, part: Array) -> Array:
    """total / part, where a part too small to resolve counts as 1e-32 of the total."""
    return total / np.maximum(part, 1e-32 * total + 1e-300)
