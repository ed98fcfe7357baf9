"""How the residuals of a fit moved in time."""

import numpy as np

from ridgewalk.data.rows import Block
from ridgewalk.inference.influence import RowModel
from ridgewalk.model.design.posing import PosedTable
from ridgewalk.model.horizons import FEWEST_MEANS, MOST_MEANS, Drift
from ridgewalk.numerics.arrays import Array, to_host
from ridgewalk.selection.folds import by_time


def drift_of(posed: PosedTable, model: RowModel) -> Drift | None:
    """None if the rows have too few times."""
    tags, sizes = posed.reading.tags()
    periods = by_time(tags, sizes, MOST_MEANS - 1)

    def of_block(block: Block) -> Array:
        residual = (to_host(block.y) - model.equation(to_host(block.X)))[:, 0]
        if block.weights is not None:
            residual *= np.sqrt(to_host(block.weights))
        label, summed = periods.label(block), (None, residual, block.tags - tags[0])
        return np.array([np.bincount(label, each, periods.count) for each in summed])

    sums = posed.rows.reduce(of_block)
    rows, residuals, times = sums[:, sums[0] > 0]
    if len(rows) < FEWEST_MEANS:
        return None
    return Drift(
        means=tuple((residuals / rows / model.covariance.sigma).tolist()),
        period=float(np.diff(times / rows)[len(rows) // 2 :].mean()),
        lead=(1 - periods.count / len(tags)) / 2,
    )
