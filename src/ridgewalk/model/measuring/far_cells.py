"""Cells that stand apart from their column, and what the column is like without them."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ridgewalk.data.rows import Block
from ridgewalk.inference.influence import RowModel
from ridgewalk.model.design.posing import PosedTable
from ridgewalk.model.layout import mean_row
from ridgewalk.model.reading.sources import LARGE_ROWS
from ridgewalk.numerics.arrays import Array, triangle
from ridgewalk.selection.far_cell import FAR_SDS, FAR_SHARE, is_far

TARGET = -1  # in place of a column of X
MOVED = 3.0  # standard errors


class FarCell(NamedTuple):
    """Its `share` is of its column's squares, or for the target of the residuals'."""

    column: int
    row: int
    value: float
    share: float
    moved: float  # the most standard errors by which its row moves a combination of coefficients


class Ordinary(NamedTuple):
    """A column over the rows in which it has neither a far cell nor a gap."""

    mean: float
    sd: float
    target_r2: float  # the share of the target that it explains there
    residual_t: float  # how clearly the fit has its slope wrong there


class Driver(NamedTuple):
    cell: FarCell
    distance: float  # from the other rows or from its prediction, in standard deviations


def far_cells(posed: PosedTable, model: RowModel, rss: float) -> list[FarCell]:
    """A table that is costly to read is searched only if its extremes suggest that it has one."""
    encoding, rows, summary = posed.encoding, posed.rows, posed.problem.summary
    target = posed.reading.profile.columns[encoding.target].statistics("number")
    reach = max((abs(value - target.mean) for value in target.tails), default=0)
    cheap, count = rows.in_memory and rows.count <= LARGE_ROWS, rows.count
    if not (cheap or posed.terms.far_cell or reach**2 > FAR_SHARE * rss):
        return []
    numeric = np.flatnonzero(encoding.continuous)
    columns, means = [*numeric.tolist(), TARGET], np.array(mean_row(encoding))[numeric]
    squares = np.maximum(np.append(summary.spread[numeric] ** 2 * summary.weight, rss), 1e-300)

    def of_block(block: Block) -> list[FarCell]:
        _, residual, q = model.parts(block)
        deviations = np.column_stack([block.weighted(block.X[:, numeric] - means), residual])
        shares, cells = np.minimum(deviations**2 / squares, 1 - 1e-15), []
        for i, k in zip(*np.nonzero(shares > FAR_SHARE), strict=True):
            if is_far(shares[i, k], count):
                h = min(q[i] @ q[i], 1 - 1e-15)
                if math.isnan(h):  # the lasso has no leverages; a far cell's is its share or more
                    h = shares[i, :-1].max(initial=0)
                moved = math.sqrt(count * shares[i, -1] * h) / (1 - h)
                value = block.y[i, 0] if columns[k] == TARGET else block.X[i, columns[k]]
                cells.append(FarCell(columns[k], int(block.row[i]), value, shares[i, k], moved))
        return cells

    return rows.reduce(of_block)


def ordinary_rows(
    posed: PosedTable, model: RowModel, columns: Sequence[int], far: Sequence[FarCell]
) -> dict[int, Ordinary]:
    """For these numeric columns of X, in one pass. Weights would let a few rows speak for all."""
    sources, count = posed.encoding.sources, posed.rows.count
    left_out = {j: [cell.row for cell in far if cell.column == j] for j in columns}
    has_gaps = {j: sources.count(sources[j]) > 1 for j in columns}  # their indicator comes next

    def of_block(block: Block) -> list[Array]:
        y, roots = block.y[:, 0], []
        residual = y - model.equation(block.X)[:, 0]
        for j in columns:
            kept = ~np.isin(block.row, left_out[j])
            if has_gaps[j]:
                kept &= block.X[:, j + 1] == 0
            values = np.column_stack([np.ones(len(y)), block.X[:, j], y, residual])
            roots.append(triangle(np.vstack([values[kept], np.zeros((4, 4))])))
        return roots

    def merge(left: list[Array], right: list[Array]) -> list[Array]:
        return [triangle(np.vstack(pair)) for pair in zip(left, right, strict=True)]

    def measured(R: Array) -> Ordinary:
        """Below its first row, R is a root of the three columns' moments about their means."""
        mean, sd = R[0, 1] / (R[0, 0] or 1), abs(R[1, 1] / (R[0, 0] or 1))
        if sd <= 1e-12 * abs(mean):
            return Ordinary(mean, 0, 0, 0)
        of_target, of_residual = R[1, 2:] ** 2 / np.maximum(np.sum(R[1:, 2:] ** 2, axis=0), 1e-300)
        return Ordinary(mean, sd, of_target, math.sqrt(count * of_residual))

    roots = posed.rows.reduce(of_block, merge) if columns else []
    return dict(zip(columns, map(measured, roots), strict=True))


def driver(far: Sequence[FarCell], ordinary: dict[int, Ordinary], count: int) -> Driver | None:
    """The far cell that does the most to the fit, if any does much."""
    drivers = []
    for cell in far:
        if cell.column == TARGET:
            distance = math.sqrt(count * cell.share / (1 - cell.share))
            drives = cell.moved > MOVED or cell.share > 2 * FAR_SHARE
        elif (others := ordinary[cell.column]).sd:  # else the column only marks this row
            distance = abs(cell.value - others.mean) / others.sd
            # Far cells can hide each other, and under a penalty they can hide by inflating their
            # column's scale. The other rows then call for another slope.
            held = sum(each.share for each in far if each.column == cell.column)
            drives = cell.moved > MOVED or (held > 0.5 and others.residual_t > MOVED)
        else:
            continue
        if drives and distance > FAR_SDS:
            drivers.append(Driver(cell, distance))
    # A wrong feature also leaves its row a large residual, so it is named before the target.
    return max(drivers, key=lambda d: (d.cell.moved, d.cell.column != TARGET), default=None)
