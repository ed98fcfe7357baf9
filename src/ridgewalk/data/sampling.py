"""Which rows stand for all. Never the first, nor every k-th: data are often sorted or periodic."""

import math
from functools import lru_cache
from typing import Any

import numpy as np

from ridgewalk.numerics.arrays import Indices, Tensor, to_host


def scramble(values: Any) -> Any:
    """SplitMix64: random bits that are a function of a counter."""
    values = (values + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
    values = (values ^ values >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    values = (values ^ values >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return values ^ values >> np.uint64(31)


def row_hashes(*matrices: Tensor) -> Any:
    """Random bits that are a function of each row's values.

    The last 24 bits of a value are left out, since a mean that fills a gap rounds by the order.
    """
    values = np.hstack([to_host(matrix) for matrix in matrices], dtype=np.float64)
    multipliers = scramble(np.arange(values.shape[1], dtype=np.uint64)) | np.uint64(1)
    return scramble((values.view(np.uint64) >> np.uint64(24)) @ multipliers)


def by_content(hashes: Any, size: int) -> Indices:
    """The positions of `size` rows whose values are the same in any order of the rows.

    They are evenly spaced in the order of the hashes, so equal rows are drawn in proportion.
    """
    ranks = (2 * np.arange(size) + 1) * len(hashes) // (2 * size)
    return np.sort(np.argsort(hashes)[ranks])


@lru_cache(maxsize=16)
def at_random(count: int, size: int) -> Indices:
    """Up to `size` of `count` positions, the same each time, for rows that are dear to look at."""
    positions = np.sort(np.random.default_rng(0).choice(count, min(size, count), replace=False))
    positions.setflags(write=False)
    return positions


def stride_of(count: int, size: int) -> int:
    """The power of two that leaves nearest to `size` of `count` rows."""
    return int(2 ** max(round(math.log2(max(count, 1) / size)), 0))


def spread_out(stop: int, stride: int, start: int = 0) -> Indices:
    """A random position in each `stride` of them, a power of two. Those of a longer stride are
    among those of a shorter, so a stream of unknown length can thin its sample as it goes."""
    cells = np.arange(start // stride, -(-stop // stride), dtype=np.uint64)
    for level in reversed(range(stride.bit_length() - 1)):
        cells = 2 * cells + (scramble(64 * cells + level) & 1)
    return cells[(start <= cells) & (cells < stop)].astype(np.intp)
