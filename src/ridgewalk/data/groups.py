"""Sums of rows by a key, for any number of keys."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csc_array

from ridgewalk.numerics.arrays import Array, Indices

GROUPED_SCALE = 32  # for `Rows.reduce`: in small blocks few keys repeat, so all is left to merge
_SLAB_CELLS = 2**15
_GOLDEN = np.uint64(0x9E3779B97F4A7C15)  # 2⁶⁴/φ, whose multiples spread evenly (Fibonacci hashing)


def distinct(*arrays: Any) -> Any:
    """Their values in order. On many whole numbers, `np.unique` takes twenty times as long."""
    values = np.sort(np.concatenate(arrays))
    return values[np.append(True, values[1:] != values[:-1])]


class KeyIndex:
    """Finds keys among sorted, distinct ones: by hashing, and where that fails by bisection."""

    def __init__(self, keys: Any) -> None:
        self.keys, self._bits = keys, len(keys).bit_length() + 3
        self._table = np.zeros(2**self._bits, np.int32)
        self._table[self._slots(keys)] = np.arange(len(keys))

    def find(self, keys: Any) -> Indices:
        """The position of each. One that is absent gets that of another key."""
        found: Indices = self._table.take(self._slots(keys)).astype(np.intp)
        missed = np.flatnonzero(self.keys.take(found) != keys)
        found[missed] = np.minimum(np.searchsorted(self.keys, keys[missed]), len(self.keys) - 1)
        return found

    def _slots(self, keys: Any) -> Any:
        hashes = keys.astype(f"{keys.dtype.kind}8", copy=False).view(np.uint64) * _GOLDEN
        hashes >>= np.uint64(64 - self._bits)
        return hashes.view(np.int64)


class Groups(NamedTuple):
    """Rows grouped by a key: the distinct keys in order, and the position of each row's."""

    keys: Any
    of_row: Indices

    @staticmethod
    def of(keys: Any) -> "Groups":
        present = distinct(keys)
        return Groups(present, KeyIndex(present).find(keys))

    def sum(self, values: Array, weights: Array | None = None) -> Array:
        """For each group, of a value or a row for each of its members."""
        rows = len(self.of_row)
        entries = np.ones(rows) if weights is None else weights, self.of_row, np.arange(rows + 1)
        return np.asarray(csc_array(entries, (len(self.keys), rows)) @ values)


def subtract_rows(values: Array, table: Array, index: Indices) -> None:
    """values −= table[index], in slabs that stay in the cache."""
    size = 1 + _SLAB_CELLS // (1 + table.shape[1])
    for start in range(0, len(index), size):
        values[start : start + size] -= table.take(index[start : start + size], axis=0)


def piled_up(keys: Sequence[Any]) -> bool:
    """Whether it is time to merge parts with these keys. At every block, many keys would cost
    their square."""
    return sum(map(len, keys)) > 5 * len(keys[0])


@dataclass(frozen=True, eq=False)
class GroupSums:
    """Those of several blocks add up with `+`."""

    parts: list[tuple[Any, list[Array]]]  # sorted, distinct keys, and each array's sums for them

    @staticmethod
    def of(keys: Any, terms: Iterable[tuple[Array, Array | None]]) -> "GroupSums":
        """Each term has values and their weights, as `Groups.sum` takes them."""
        groups = Groups.of(keys)
        return GroupSums([(groups.keys, [groups.sum(*term) for term in terms])])

    def __add__(self, other: "GroupSums") -> "GroupSums":
        both = GroupSums(self.parts + other.parts)
        keys = [keys for keys, _ in both.parts]
        return GroupSums([both.total()]) if keys and piled_up(keys) else both

    def total(self) -> tuple[Any, list[Array]]:
        """The keys in order, and the sums of each array."""
        if len(self.parts) == 1:
            return self.parts[0]
        every = distinct(*(keys for keys, _ in self.parts))
        totals = [np.zeros((len(every), *sums.shape[1:])) for sums in self.parts[0][1]]
        index = KeyIndex(every)
        for keys, arrays in self.parts:
            places = index.find(keys)
            for total, sums in zip(totals, arrays, strict=True):
                rows = total.take(places, axis=0)
                total[places] = np.add(rows, sums, out=rows)
        return every, totals


def long_gaps(values: Array, least: float, steps: float) -> tuple[tuple[float, float], ...]:
    """The ends of those between sorted, distinct values that are also so many usual steps long."""
    lengths = np.diff(values)
    wide = np.flatnonzero(lengths > max(least, steps * np.median(lengths)))
    return tuple(zip(values[wide].tolist(), values[wide + 1].tolist(), strict=True))
