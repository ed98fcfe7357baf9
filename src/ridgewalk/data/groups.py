"""Sums of rows by a key, for any number of keys."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.sparse import csc_array

from ridgewalk.numerics.arrays import Array


def distinct(*arrays: Any) -> Any:
    """Their values in order. On many whole numbers, `np.unique` takes twenty times as long."""
    values = np.sort(np.concatenate(arrays))
    return values[np.append(True, values[1:] != values[:-1])]


@dataclass(frozen=True, eq=False)
class GroupSums:
    """Those of several blocks add up with `+`."""

    parts: list[tuple[Any, Array]]  # sorted, distinct keys, and a row of sums for each

    @staticmethod
    def of(keys: Any, rows: Array, weights: Array | None = None) -> "GroupSums":
        present, index = np.unique(keys, return_inverse=True)
        weights = np.ones(len(keys)) if weights is None else weights
        members = csc_array((weights, index, np.arange(len(keys) + 1)), (len(present), len(keys)))
        return GroupSums([(present, members @ rows)])

    def __add__(self, other: "GroupSums") -> "GroupSums":
        # Summing only once the parts have doubled keeps many keys from costing their square.
        both = GroupSums(self.parts + other.parts)
        doubled = sum(len(keys) for keys, _ in both.parts) > 2 * len(both.parts[0][0])
        return GroupSums([both.total()]) if doubled else both

    def total(self) -> tuple[Any, Array]:
        """The keys in order, and their sums."""
        if len(self.parts) == 1:
            return self.parts[0]
        every = distinct(*(keys for keys, _ in self.parts))
        total = np.zeros((len(every), self.parts[0][1].shape[1]))
        for keys, sums in self.parts:
            total[np.searchsorted(every, keys)] += sums
        return every, total
