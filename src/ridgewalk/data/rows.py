"""Rows as blocks. Every pass over the data is one `Rows.reduce`, wherever the rows live."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from operator import add
from typing import Any, Self, TypeVar

import numpy as np

from ridgewalk.data.features import FeatureMap
from ridgewalk.data.inputs import check_finite
from ridgewalk.data.sampling import at_random, by_content, row_hashes
from ridgewalk.numerics.arrays import Array, Indices, Tensor, take_rows, to_host
from ridgewalk.numerics.double_double import DoubleDouble
from ridgewalk.numerics.frozen import cached_property

Result = TypeVar("Result")
Map = Callable[["Block"], Result]
Merge = Callable[[Result, Result], Result]

BLOCK_CELLS = 200_000  # a block and its centred copy stay in a core's cache
DEVICE_BLOCK_CELLS = 2**24  # a device wants few, large launches


def add_each(left: list[Any], right: list[Any]) -> list[Any]:
    """A `Merge` for lists of sums."""
    return [a + b for a, b in zip(left, right, strict=True)]


def each_at(index: Indices | slice, *arrays: Any) -> Any:
    """Those rows of each array. One that is None stays so."""
    return [None if array is None else array[index] for array in arrays]


@dataclass(frozen=True)
class Block:
    """Some rows of positive weight, in float64: X is (m, width), y is (m, targets)."""

    X: Tensor
    y: Tensor
    weights: Tensor | None
    feature_map: FeatureMap
    position: Indices  # of each row among all the rows that are used
    row: Indices  # of each row in the user's data, for messages
    groups: Any = None  # on the host, as are the times: a column or two of labels
    times: Any = None
    epsilon: float = 0.0  # of X's own type, if that is known and its values would not show it

    def __len__(self) -> int:
        return len(self.position)

    def take(self, index: Indices) -> "Block":
        weights = None if self.weights is None else take_rows(self.weights, index)
        X, y = take_rows(self.X, index), take_rows(self.y, index)
        position, row, groups, times = each_at(
            index, self.position, self.row, self.groups, self.times
        )
        return Block(X, y, weights, self.feature_map, position, row, groups, times, self.epsilon)

    @property
    def host_weights(self) -> Array:
        """As a NumPy array, with ones if there are none."""
        return np.ones(len(self)) if self.weights is None else to_host(self.weights)

    def weighted(self, values: Tensor) -> Tensor:
        """Each row of `values` times the square root of its weight."""
        return values if self.weights is None else values * (self.weights**0.5)[:, None]

    def centred(self, mean: DoubleDouble, *, exact: bool = False) -> Tensor:
        """The features less their mean, with powers formed in double-double if `exact`."""
        return self.feature_map.centred(self.X, mean.beside(self.X), exact=exact)

    def check_finite(self) -> None:
        check_finite(to_host(self.X), "X", self.row)
        check_finite(to_host(self.y), "y", self.row)


class Rows(ABC):
    """A source of blocks that can be read any number of times."""

    feature_map: FeatureMap
    targets: int
    count: int  # rows of positive weight
    weighted: bool
    in_memory = False  # otherwise a pass is costly, and the rows are never gathered

    @abstractmethod
    def reduce(self, function: Map[Result], merge: Merge[Result] = add, scale: float = 1) -> Result:
        """Merge `function(block)` over all blocks, in order, whatever the number of threads.

        `scale` multiplies the size of a block: above 1 if the function splits blocks itself, and
        below 1 if it needs much memory for each row.
        """

    def collect(self, function: Callable[[Block], Tensor]) -> Any:
        """`function(block)` for all rows, as one NumPy array."""
        return np.concatenate(self.reduce(lambda block: [to_host(function(block))]))

    def collect_weights(self) -> Any:
        """Of all rows; ones if they have none."""
        return self.collect(lambda block: block.weights) if self.weighted else np.ones(self.count)

    @cached_property
    def log_weight(self) -> float:
        """Σ log w, which the likelihood needs."""
        return float(self.weighted and self.reduce(lambda b: np.log(to_host(b.weights)).sum()))

    def block_size(self, scale: float = 1) -> int:
        # With fewer rows than twice the features, merging would cost more than summarising.
        cells = BLOCK_CELLS * scale / (self.feature_map.size + self.targets)
        return max(int(cells), 2 * self.feature_map.size, 1024)

    def with_features(self, feature_map: FeatureMap) -> Self:
        """The same rows with other features."""
        rows = copy.copy(self)
        rows.feature_map = feature_map
        return rows

    def sample(self, size: int) -> Indices:
        """The positions of up to `size` rows. In memory, the rows' order has no say in which."""
        if size >= self.count or not self.in_memory:
            return at_random(self.count, size)
        return by_content(self.collect(lambda block: row_hashes(block.X, block.y)), size)

    def beginning(self) -> "Rows":
        """The first rows, if a pass over all is costly: enough to see what neighbours share."""
        return self

    def take(self, positions: Indices) -> "Rows":
        """The rows at these positions; one that is named twice counts twice."""
        return _Subset(self, np.sort(positions))


class _Subset(Rows):
    def __init__(self, source: Rows, positions: Indices) -> None:
        self.source, self.positions, self.count = source, positions, len(positions)
        self.feature_map, self.targets = source.feature_map, source.targets
        self.weighted, self.in_memory = source.weighted, source.in_memory

    def reduce(self, function: Map[Result], merge: Merge[Result] = add, scale: float = 1) -> Result:
        positions = self.positions

        def apply(block: Block) -> list[Result]:
            start, stop = np.searchsorted(positions, [block.position[0], block.position[-1] + 1])
            part = block.take(positions[start:stop] - block.position[0])
            return [function(replace(part, position=np.arange(start, stop)))] if len(part) else []

        def present(left: list[Result], right: list[Result]) -> list[Result]:
            return [merge(left[0], right[0])] if left and right else left or right

        return self.source.with_features(self.feature_map).reduce(apply, present, scale)[0]
