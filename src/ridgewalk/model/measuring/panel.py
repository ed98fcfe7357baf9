"""What a table with several rows at each time shows of the units that recur, such as firms."""

from dataclasses import dataclass

import numpy as np

from ridgewalk.data.rows import Block
from ridgewalk.model.design.posing import PosedTable
from ridgewalk.model.horizons import Units
from ridgewalk.model.layout import levels_in
from ridgewalk.numerics.arrays import Array
from ridgewalk.tables.columns import Category

FEWEST_TIMES, FEWEST_UNITS = 10, 10


@dataclass(frozen=True)
class Panel:
    """Those of several blocks add up with `+`.

    Attributes:
        category: The largest but for the time's.
        ends: For each of its levels, minus the first time and the last.
    """

    category: Category | None
    ends: Array

    @classmethod
    def of(cls, posed: PosedTable, block: Block) -> "Panel":
        category = _largest_category(posed)
        ends = np.full((len(category.levels) if category else 0, 2), -np.inf)
        if category:
            levels = levels_in(posed.encoding, category, block.X)
            np.maximum.at(ends[:, 0], levels, -block.times)
            np.maximum.at(ends[:, 1], levels, block.times)
        return cls(category, ends)

    def __add__(self, other: "Panel") -> "Panel":
        return Panel(self.category, np.maximum(self.ends, other.ends))

    @property
    def units(self) -> Units | None:
        """If some came late or left early. Of levels such as months, only one reaches the end."""
        first, last = (self.ends * [-1, 1]).T.tolist()
        if self.category and last.count(max(last)) > 1 and np.ptp(self.ends, axis=0).any():
            return Units(name=self.category.name, first=tuple(first), last=tuple(last))
        return None


def rows_at_a_time(posed: PosedTable) -> float:
    return float(posed.reading.tags()[1].mean()) if posed.options.time else 1


def _largest_category(posed: PosedTable) -> Category | None:
    categories = (f for f in posed.encoding.features if isinstance(f, Category))
    others = (category for category in categories if not posed.is_time(category.name))
    return max(others, key=lambda category: len(category.levels), default=None)


def has_time_effects(posed: PosedTable) -> bool:
    times = len(posed.reading.tags()[0])
    categories = (f for f in posed.encoding.features if isinstance(f, Category))
    return any(posed.is_time(each.name) and len(each.levels) >= times for each in categories)


def only_clusters(posed: PosedTable) -> bool:
    """Of groups with times: whether effects have taken out the noise that they share at a time,
    or there are too few times to measure it."""
    return len(posed.reading.tags()[0]) < FEWEST_TIMES or has_time_effects(posed)


def possible_units(posed: PosedTable) -> Category | None:
    """The category that may have a level for each row of a time."""
    category = _largest_category(posed)
    return category if category and 2 <= rows_at_a_time(posed) <= len(category.levels) else None


def implied_units(posed: PosedTable) -> Category | None:
    """That category, if it is to stand in for a group."""
    units = (
        possible_units(posed) if posed.options.errors_implied and not posed.options.group else None
    )
    return units if units and len(units.levels) >= FEWEST_UNITS else None
