"""Named values with their intervals, drawn in HTML so that the names are text at any width."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from matplotlib.ticker import MaxNLocator

from ridgewalk.numerics.arrays import Array
from ridgewalk.viz.axes import number


@dataclass(frozen=True, eq=False)
class Intervals:
    """An end that is NaN draws no interval. The axis covers zero, the intervals and `span`."""

    names: Sequence[str]
    value: Array
    lower: Array
    upper: Array
    caption: str = ""
    title: str = ""
    span: tuple[float, float] = (0, 0)
    wide: bool = False

    @cached_property
    def _limits(self) -> tuple[float, float]:
        covered = np.concatenate([[0, *self.span], self.value, self.lower, self.upper])
        low, high = float(np.nanmin(covered)), float(np.nanmax(covered))
        margin = 0.05 * (high - low) or 1
        return low - margin, high + margin

    def at(self, value: float) -> str:
        """A position along the axis, or nothing for NaN."""
        low, high = self._limits
        return "" if np.isnan(value) else f"{(value - low) / (high - low):.2%}"

    @cached_property
    def ticks(self) -> list[tuple[str, str]]:
        low, high = self._limits
        values = MaxNLocator(5 if self.wide else 4, steps=[1, 2, 5]).tick_values(low, high)
        return [(self.at(value), number(value)) for value in values if low <= value <= high]

    def rows(self) -> Iterator[tuple[str, ...]]:
        for name, *values in zip(self.names, self.value, self.lower, self.upper, strict=True):
            yield name, *map(self.at, values)
