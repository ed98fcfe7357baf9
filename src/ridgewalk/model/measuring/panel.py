"""What a table with several rows at each time shows of the units that recur, such as firms."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.special import chdtri

from ridgewalk.data.groups import GroupSums
from ridgewalk.data.rows import Block
from ridgewalk.model.design.posing import PosedTable
from ridgewalk.model.horizons import Units
from ridgewalk.model.layout import levels_in, mean_row
from ridgewalk.numerics.arrays import Array
from ridgewalk.tables.columns import Category
from ridgewalk.wording import listed, quoted

STEADY = 0.5  # of the variance between times that fresh draws would give
BY_CHANCE = 0.002


@dataclass(frozen=True)
class Panel:
    """Those of several blocks add up with `+`.

    Attributes:
        category: The largest but for the time's.
        ends: For each of its levels, minus the first time and the last.
        by_time: The sums of 1 and of each term about its mean, and of their squares. None if the
            category has a level for each row of a time, and so stands for the units.
    """

    category: Category | None
    ends: Array
    by_time: GroupSums | None

    @classmethod
    def of(cls, posed: PosedTable, each: float, block: Block) -> "Panel":
        """For a table with `each` rows at a time."""
        encoding, count = posed.encoding, len(posed.encoding.sources)
        categories = (f for f in encoding.features if isinstance(f, Category))
        others = (category for category in categories if not posed.is_time(category.name))
        category = max(others, key=lambda category: len(category.levels), default=None)
        ends = np.full((len(category.levels) if category else 0, 2), -np.inf)
        if category:
            levels = levels_in(encoding, category, block.X)
            np.maximum.at(ends[:, 0], levels, -block.tags)
            np.maximum.at(ends[:, 1], levels, block.tags)
        if len(ends) >= each:
            return cls(category, ends, None)
        X = np.insert(block.X[:, :count] - mean_row(encoding)[:count], 0, 1, axis=1)
        return cls(category, ends, GroupSums.of(block.tags + 0, [(X, None), (X**2, None)]))

    def __add__(self, other: "Panel") -> "Panel":
        by_time = self.by_time and other.by_time and self.by_time + other.by_time
        return Panel(self.category, np.maximum(self.ends, other.ends), by_time)

    @property
    def units(self) -> Units | None:
        """If some came late or left early. Of levels such as months, only one reaches the end."""
        first, last = (self.ends * [-1, 1]).T.tolist()
        if self.category and last.count(max(last)) > 1 and np.ptp(self.ends, axis=0).any():
            return Units(name=self.category.name, first=tuple(first), last=tuple(last))
        return None

    def about_traits(self, posed: PosedTable) -> Iterator[str]:
        """Newey–West errors cannot see a level that a unit keeps, as it is in every time's sum."""
        if not (self.by_time and posed.options.kind_of_errors == "hac"):
            return
        steady = (posed.encoding.sources[j] for j in _steady(*self.by_time.total()[1]))
        if names := [name for name in dict.fromkeys(steady) if name not in posed.encoding.absorbed]:
            yield (
                f"The same values of {listed(map(quoted, names))} recur at each time. If the same "
                "firms or people do, those errors are far too small: give their column as --group "
                "in place of --time."
            )


def _steady(sums: Array, squares: Array) -> list[int]:
    """The terms whose mean differs between the times by clearly less than chance."""
    rows, dof = sums[:, 0].sum(), len(sums) - 1
    of_mean = sums.sum(axis=0) ** 2 / rows
    between = np.sum(sums**2 / sums[:, :1], axis=0) - of_mean
    variance = (squares.sum(axis=0) - of_mean) / (rows - 1)
    most = min(STEADY * dof, chdtri(dof, 1 - BY_CHANCE / len(variance)))
    return np.flatnonzero((between < most * variance)[1:]).tolist()
