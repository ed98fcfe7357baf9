"""The error on the rows that were fitted, where validation makes no refits.

With M = I − H and residuals r, leaving row i out makes the others' residuals r − d·M[:, i], where
d = rᵢ / Mᵢᵢ. Their sum of squares is rss − 2d·(Mr)ᵢ + d²·(M²)ᵢᵢ. In the terms of
`leave_one_out.py`, a second factor M only squares the shrinkage.
"""

import functools

import numpy as np

from ridgewalk.data.rows import Block
from ridgewalk.numerics.arrays import Array, to_host
from ridgewalk.selection.criteria import gcv
from ridgewalk.selection.hat_matrix import HatMatrix
from ridgewalk.selection.scores import Scores
from ridgewalk.solve.accuracy import AccuracyPolicy
from ridgewalk.solve.factor import Factor


def training_error(policy: AccuracyPolicy, factor: Factor, alphas: Array, *, loo: bool) -> Scores:
    """Of the fit to all rows; or, with `loo`, pooled over the fits that leave one out."""
    spectrum = policy.spectrum(factor)
    rss, weight = spectrum.rss(spectrum.positive(alphas)), spectrum.factor.summary.weight
    if loo:
        hat, n = HatMatrix(policy, factor, alphas), policy.rows.count
        change = policy.rows_of(factor).reduce(functools.partial(_change, hat)) * hat.unit**2
        rss, weight = np.maximum(n * rss + change, 0), (n - 1) * weight
    return Scores(rss / weight, np.zeros_like(rss), gcv(spectrum, alphas).relative_error)


def _change(hat: HatMatrix, block: Block) -> Array:
    """(alphas, targets): what leaving a row out adds to the rss, summed over the block."""
    Q, residual, m, _ = map(to_host, hat.of_block(block))
    m = np.maximum(m, hat.error_of_Q)  # at leverage 1, rounding must not be divided by 0
    if hat.saturated:
        residual, m = np.zeros_like(residual), np.zeros_like(m)

    def times(shrinkage: Array) -> tuple[Array, Array]:
        """A power of M: its product with y, and its diagonal."""
        return residual + Q @ (shrinkage[:, None] * hat.z), (m + Q**2 @ shrinkage)[:, None]

    changes = []
    for shrinkage in hat.shrinkage.T:
        (r, diagonal), (Mr, squared_diagonal) = times(shrinkage), times(shrinkage**2)
        d = r / diagonal
        changes.append(np.sum(d * (d * squared_diagonal - 2 * Mr), axis=0))
    return np.array(changes)
