"""A fit's rows and residuals summed by period of time, in one pass."""

from functools import reduce
from operator import add
from typing import Any, NamedTuple

import numpy as np

from ridgewalk.data.groups import GroupSums
from ridgewalk.data.levels import split_levels
from ridgewalk.data.rows import Block, add_each
from ridgewalk.inference.influence import RowModel
from ridgewalk.model.design.posing import PosedTable
from ridgewalk.model.horizons import FEWEST_MEANS, MOST_MEANS, Drift
from ridgewalk.model.measuring.level_refits import LevelRefits
from ridgewalk.model.measuring.panel import Panel, rows_at_a_time
from ridgewalk.numerics.arrays import Array, to_host
from ridgewalk.selection.folds import by_time

PERIODS, FEWER_PERIODS, MANY_TERMS = 32, 11, 250  # each period keeps terms² numbers


class Periods(NamedTuple):
    """The arrays have an entry for each period that has rows."""

    grams: Array  # of the whitened rows beside their residuals over σ
    rows: Array
    middle: Array  # their mean time
    last: Array
    levels: LevelRefits | None  # if a category is eliminated
    drift: Drift | None  # in shorter periods, if there are enough
    panel: Panel | None  # if a time has two rows or more


def periods_of(posed: PosedTable, model: RowModel) -> Periods | None:
    """None without a time column, or for an exact fit."""
    if not (posed.options.time and posed.folds and model.covariance.sigma > 0):
        return None
    tags, sizes = posed.reading.tags()
    is_panel = rows_at_a_time(posed) >= 2
    count = PERIODS if model.covariance.root.shape[1] <= MANY_TERMS else FEWER_PERIODS
    periods = by_time(tags, sizes, max(count, posed.folds.count) - 1)
    shorter, eliminated = by_time(tags, sizes, MOST_MEANS - 1), posed.levels

    def of_block(block: Block) -> dict[int, Any]:
        return {period: summed(part) for period, part in periods.split(block)}

    def summed(part: Block) -> list[Any]:
        _, residual, q = model.parts(part)
        residual = residual / model.covariance.sigma
        root = np.ones(len(part)) if part.weights is None else np.sqrt(to_host(part.weights))
        if eliminated:  # a row's first entry is its level's, and here becomes one shift of them all
            q[:, 0] = root / np.sqrt(eliminated.summary.weight)
        both = np.column_stack([q, residual])
        label, summands = shorter.label(part), (None, residual, part.times - tags[0])
        by_shorter = np.array([np.bincount(label, values, shorter.count) for values in summands])
        sums = [part.times.max(), both.T @ both, len(part), part.times.sum(), by_shorter]
        sums.append(Panel.of(posed, part) if is_panel else 0)
        if eliminated:
            levels = split_levels(to_host(part.X))[1]
            sums.append(GroupSums.of(levels, [(root, root), (residual, root)]))
        return sums

    def merge(left: dict[int, Any], right: dict[int, Any]) -> dict[int, Any]:
        shared = ((k, left[k], right[k]) for k in left.keys() & right.keys())
        return left | right | {k: [max(a[0], b[0]), *add_each(a[1:], b[1:])] for k, a, b in shared}

    parts = posed.rows.reduce(of_block, merge, scale=10)
    fields = list(zip(*(parts[k] for k in sorted(parts)), strict=True))
    last, grams, rows, total, by_shorter = map(np.array, fields[:5])
    refits = LevelRefits.of(fields[6], eliminated.alphas) if eliminated else None
    drift = _drift(by_shorter.sum(axis=0), len(tags))
    panel = reduce(add, fields[5]) if is_panel else None
    return Periods(grams, rows, total / rows, last, refits, drift, panel)


def _drift(sums: Array, times: int) -> Drift | None:
    """From each period's number of rows and sums of residuals and of times."""
    rows, residuals, total = sums[:, sums[0] > 0]
    if len(rows) < FEWEST_MEANS:
        return None
    period = float(np.diff(total / rows)[len(rows) // 2 :].mean())
    lead = max(1 - len(rows) / times, 0) / 2
    return Drift(means=tuple((residuals / rows).tolist()), period=period, lead=lead)
