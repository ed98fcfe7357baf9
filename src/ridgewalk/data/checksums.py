"""What is kept of an array that is too large to copy, to tell later whether it has changed."""

import zlib
from typing import Any

import numpy as np

from ridgewalk.data.inputs import float64, is_sparse
from ridgewalk.data.sampling import at_random
from ridgewalk.numerics.arrays import Array, Tensor, beside, on_device, to_host
from ridgewalk.numerics.threads import threaded_map

SUMS = 4096  # of each part
PART_CELLS = 2_000_000
DEVICE_ROUNDING = 1e-12  # of a sum of magnitudes: a device may add in another order each time


class Checksums:
    """Of every cell of a NumPy array, a CSR matrix or a device array."""

    def __init__(self, array: Tensor) -> None:
        self.exact: list[int] = []
        self.sums = self.rounding = np.zeros(0)
        if on_device(array):
            self.sums, self.rounding = np.hstack([_on_device(part) for part in _parts(array)])
        else:
            held = (array.data, array.indices, array.indptr) if is_sparse(array) else (array,)
            parts = [part for each in held for part in _parts(each)]
            self.exact = list(threaded_map(_of_bits, parts))

    def match(self, other: "Checksums") -> bool:
        moved = np.abs(self.sums - other.sums) > self.rounding
        lost = np.isfinite(self.sums) != np.isfinite(other.sums)
        return self.exact == other.exact and not (moved | lost).any()


def _parts(array: Tensor) -> list[Tensor]:
    cells = array[:, None] if array.ndim == 1 else array
    rows, size = cells.shape[0], max(PART_CELLS // cells.shape[1], 1)
    return [cells[start : min(start + size, rows), :] for start in range(0, rows, size)]


def _of_bits(cells: Any) -> int:
    """Sums of the cells' bits lose nothing to rounding. Each takes rows that lie far apart, so that
    changes which cancel, such as a swap, seldom fall into the same one. A sample shows those that
    cancel in all of them, as a change of every sign can."""
    cells = cells if cells.itemsize <= 8 else cells.astype(float)
    bits, (rows, width) = cells.view(f"u{cells.itemsize}"), cells.shape
    apart = max(SUMS // width, 30) | 1
    whole = rows - rows % apart
    sums = bits[:whole].reshape(-1, apart, width).sum(axis=0, dtype=bits.dtype)
    sums[: rows - whole] += bits[whole:]
    return zlib.crc32(sums.tobytes() + bits[at_random(rows, SUMS // width + 3)].tobytes())


def _on_device(cells: Tensor) -> Array:
    """A random combination of the rows, and its rounding. A device shows no bits."""
    cells = float64(cells)
    shares = beside(np.random.default_rng(0).uniform(1, 2, cells.shape[0]), cells)
    return np.stack([to_host(shares @ cells), DEVICE_ROUNDING * to_host(shares @ abs(cells))])
