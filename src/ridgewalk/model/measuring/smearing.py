"""The way back from a transformed target, measured on the fit's residuals."""

import numpy as np

from ridgewalk.data.rows import Block
from ridgewalk.formula.scale import Scale
from ridgewalk.model.design.posing import PosedTable
from ridgewalk.numerics.arrays import Array
from ridgewalk.solve.solution import Solution

MOST_FITTED = 0.9  # the share of the rows' degrees of freedom, beyond which it says no more


def scale_of(posed: PosedTable, solution: Solution, df: float) -> Scale | None:
    """None if the target is predicted as it is fitted."""
    fitted = posed.encoding.derived.get(posed.encoding.target)
    if fitted is None or (scale := Scale.of(fitted)).target == fitted:
        return None
    if scale.function is None:
        return scale
    # Residuals are smaller than new rows' errors. In least squares the noise in the fitted values
    # makes up for that. A tuned fit has shrunk that noise away, so they are scaled as GCV does.
    share = min(df / posed.rows.count, MOST_FITTED) if posed.options.tuned else 0
    equation = posed.equation_of(solution)

    def of_block(block: Block) -> Array:
        residuals = (block.y - equation(block.X))[:, 0] / (1 - share)
        weights = np.ones(len(block)) if block.weights is None else block.weights
        return scale.sums(residuals, weights)

    return scale.smeared(posed.rows.reduce(of_block))
