"""What a table with several rows at each time shows of the units that recur, such as firms."""

from dataclasses import dataclass

import numpy as np
from scipy.special import chdtri

from ridgewalk.data.groups import GROUPED_SCALE, GroupSums
from ridgewalk.data.rows import Block
from ridgewalk.model.design.posing import PosedTable
from ridgewalk.model.horizons import Units
from ridgewalk.model.layout import levels_in, mean_row
from ridgewalk.numerics.arrays import Array, ratio
from ridgewalk.tables.columns import Category

STEADY = 0.5  # of the variance between times that fresh draws would give
LEAST = 0.4  # of that of squared deviations, which fresh draws of an even indicator halve
RECURRING, MARKS = 0.75, 8  # the same for a category's levels, each marked by random numbers
BY_CHANCE = 0.002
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


def _units(posed: PosedTable) -> Category | None:
    """The category that may have a level for each row of a time."""
    category = _largest_category(posed)
    return category if category and 2 <= rows_at_a_time(posed) <= len(category.levels) else None


def implied_units(posed: PosedTable) -> Category | None:
    """That category, if it is to stand in for a group."""
    units = _units(posed) if posed.options.errors_implied and not posed.options.group else None
    return units if units and len(units.levels) >= FEWEST_UNITS else None


def traits_of(posed: PosedTable) -> list[int] | None:
    """The features whose values recur at each time, as those of firms would. Newey–West errors
    cannot see a level that a firm keeps, since it is in every time's sum. None if a time has one
    row, or if the firms are a category, whose levels then recur too."""
    if rows_at_a_time(posed) < 2 or len(posed.reading.tags()[0]) < 2:
        return None
    terms, units = posed.terms, _units(posed)
    features, own = terms.feature_map, units.name if units else None
    others = np.array([own not in each for each in terms.variables], bool)
    judged = np.flatnonzero(others & ~terms.absorbed)
    centre = features(np.array([mean_row(posed.encoding)])[:, : features.width])[:, judged]
    scale = ratio(np.ones(len(judged)), posed.problem.summary.spread[judged])
    marks = np.random.default_rng(0).normal(size=(len(units.levels), MARKS) if units else (0, 0))

    def sums(block: Block) -> GroupSums:
        values = (features(block.X[:, : features.width])[:, judged] - centre) * scale
        mark = marks[levels_in(posed.encoding, units, block.X)] if units else values[:, :0]
        squares = values * values
        powers = values, squares, squares * values, squares * squares
        each = np.ones((len(block), 1)), mark, mark * mark, *powers
        return GroupSums.of(block.times + 0, [(summands, None) for summands in each])

    rows, mark, mark_squares, *powers = posed.rows.reduce(sums, scale=GROUPED_SCALE).total()[1]
    if units and _against_chance(rows, mark, mark_squares).mean() < RECURRING:
        return None
    dof = len(rows) - 1
    most = min(STEADY, chdtri(dof, 1 - BY_CHANCE / (len(judged) or 1)) / dof)
    steady = _against_chance(rows, powers[0], powers[1]) < most
    # A value that moves with the time, as an age does, keeps its distance from that time's mean.
    steady |= _against_chance(rows, *_squares_within(rows, *powers)) < LEAST * most
    return [*judged[steady].tolist()]


def _squares_within(
    rows: Array, first: Array, second: Array, third: Array, fourth: Array
) -> tuple[Array, Array]:
    """From each time's sums of powers, those of the squared deviations and of their squares."""
    mean = first / rows
    squares = second - rows * mean**2
    fourths = fourth - 4 * mean * third + 6 * mean**2 * second - 3 * rows * mean**4
    beyond_rounding = squares.sum(axis=0) > 1e-5 * second.sum(axis=0)
    return squares * beyond_rounding, fourths * beyond_rounding


def _against_chance(rows: Array, sums: Array, squares: Array) -> Array:
    """The variance of each mean between the times, over that of fresh draws. 1 for a constant."""
    of_mean = sums.sum(axis=0) ** 2 / rows.sum()
    between = (np.sum(sums**2 / rows, axis=0) - of_mean) / (len(sums) - 1)
    variance = (squares.sum(axis=0) - of_mean) / (rows.sum() - 1)
    varies = variance > 1e-9 * of_mean / rows.sum()
    return np.where(varies, ratio(between, variance), 1)
