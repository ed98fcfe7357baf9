"""Values that recur at each time, as those of undeclared firms would, and what they may hide."""

from typing import Any, NamedTuple

import numpy as np
from scipy.special import chdtri

from ridgewalk.data.groups import GROUPED_SCALE, GroupSums, distinct
from ridgewalk.data.rows import Block, add_each
from ridgewalk.data.sampling import row_hashes
from ridgewalk.inference.influence import RowModel
from ridgewalk.inference.sandwich import Keys
from ridgewalk.model.design.posing import PosedTable
from ridgewalk.model.layout import levels_in, mean_row
from ridgewalk.model.measuring.panel import possible_units, rows_at_a_time
from ridgewalk.numerics.arrays import Array, ratio

STEADY = 0.5  # of the variance between times that fresh draws would give
LEAST = 0.4  # of that of squared deviations, which fresh draws of an even indicator halve
RECURRING, MARKS = 0.75, 8  # the same for a category's levels, each marked by random numbers
BY_CHANCE = 0.002
MOSTLY_OWN = 0.75  # distinct values for each row of a time, so that they tell the firms apart


class Traits(NamedTuple):
    features: tuple[int, ...]
    moving: bool  # some move with the time, as an age does


def traits_of(posed: PosedTable) -> Traits | None:
    """The features whose values recur at each time, as those of firms would. Newey–West errors
    cannot see a level that a firm keeps, since it is in every time's sum. None if a time has one
    row, or if the firms are a category, whose levels then recur too."""
    if rows_at_a_time(posed) < 2 or len(posed.reading.tags()[0]) < 2:
        return None
    terms, units = posed.terms, possible_units(posed)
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
    # A value that moves with the time keeps its distance from that time's mean.
    moving = ~steady & (_against_chance(rows, *_squares_within(rows, *powers)) < LEAST * most)
    return Traits(tuple(judged[steady | moving].tolist()), bool(moving.any()))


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


def units_by_traits(posed: PosedTable, traits: Traits) -> Keys | None:
    """Each row's firm, if the traits tell them apart, and stay the same from time to time."""
    if traits.moving:
        return None
    sources = posed.terms.feature_map.sources
    columns = sorted({k for j in traits.features for k in sources[j]})
    most = int(posed.rows.count / np.clip(len(posed.reading.tags()[0]) / 2, 1.5, 4))

    def units(block: Block) -> Any:
        return row_hashes(block.X[:, columns] + 0)[:, None]

    def merge(*parts: Any) -> Any:
        return distinct(*parts)[: most + 1]

    count = len(posed.rows.reduce(lambda block: merge(units(block)[:, 0]), merge, GROUPED_SCALE))
    return units if max(MOSTLY_OWN * rows_at_a_time(posed), 2) <= count <= most else None


def lasting_levels(posed: PosedTable, model: RowModel, directions: Array) -> Array:
    """The meat that the firms' own levels add, where no row's firm is known. The traits are these
    whitened `directions`, of which only the differences within a time can be a firm's."""

    def of_block(block: Block) -> list[Any]:
        _, residual, q = model.parts(block)
        z, e = q @ directions, residual[:, None]
        each = q, np.ones_like(e), e, e * e, z * z, z * e
        return [q.T @ z, GroupSums.of(block.times + 0, [(summands, None) for summands in each])]

    products, by_time = posed.rows.reduce(of_block, add_each, GROUPED_SCALE)
    q, rows, e, ee, zz, ze = by_time.total()[1]
    z = q @ directions
    squares = np.where(zz - z**2 / rows > 1e-9 * zz, zz - z**2 / rows, 0)
    along, slopes = np.sum(ratio((ze - z * e / rows) ** 2, squares)), np.count_nonzero(squares)
    rest, spare = np.sum(ee - e**2 / rows) - along, rows.sum() - len(rows) - slopes
    variance = _lasting_variance(along, int(slopes) - len(z.T), rest, spare)
    within = products - q.T @ (z / rows)
    meat = within @ np.linalg.pinv(directions.T @ within, 1e-8, hermitian=True) @ within.T
    meat[0, 0] += 1
    return np.asarray(len(rows) * variance * meat)


def _lasting_variance(along: float, dof: float, rest: float, spare: float) -> float:
    """From the residuals' squares `along` each time's own slopes on the traits, and the `rest`.

    The firms' levels are in the rest, but move every time's slope alike. Their share is averaged
    over its likelihood, since few times say little of it.
    """
    if min(dof, spare, rest) <= 0:
        return 0.0
    passing = (np.arange(1000) + 0.5) / 1000  # the share that does not last
    likelihood = -(dof * np.log(passing) + (dof + spare) * np.log(along / passing + rest)) / 2
    lasting = np.average(1 - passing, weights=np.exp(likelihood - likelihood.max()))
    return float(lasting * rest / spare)
