"""Exact leave-one-out errors for all alphas, in one pass.

With Q the rows in the spectrum's orthonormal coordinates, row i's error is residual / (1 − h):

    residual = r₀ + Σⱼ Qᵢⱼ·zⱼ·α/(sⱼ² + α)        1 − hᵢ = m + Σⱼ Qᵢⱼ²·α/(sⱼ² + α)

Only r₀ and m, the values at α = 0, are found by subtraction. Rows for which that cancels are
scored in `high_leverage.py`. In the code, 1 − h is the leverage's `complement`.
"""

import functools
from typing import NamedTuple

import numpy as np

from ridgewalk.data.rows import Block
from ridgewalk.errors import InputError
from ridgewalk.numerics.arrays import Array, Tensor, beside, namespace, ratio, to_host
from ridgewalk.selection.hat_matrix import HatMatrix
from ridgewalk.selection.high_leverage import HighLeverage, high_leverage_squares, refits, to_refit
from ridgewalk.selection.scores import Scores
from ridgewalk.solve.accuracy import SCORES, AccuracyPolicy
from ridgewalk.solve.factor import Factor
from ridgewalk.solve.penalty import Penalty

BATCH_CELLS = 500_000
HIGH_LEVERAGE = 1e-2  # of 1 − h; leverages add up to the rank, so few rows can have less


def leave_one_out(policy: AccuracyPolicy, factor: Factor, penalty: Penalty) -> Scores | None:
    """At the penalty's alphas. If the features are standardised, all rows set the scales.

    None if the factor is of centred powers that the other rows cannot determine.
    """
    rows, alphas, summary = policy.rows_of(factor), penalty.alphas, factor.summary
    if rows.count < 2:
        raise InputError("Leave-one-out needs more than 1 sample. Give more rows, or an alpha.")
    if factor.centred and not factor.residual_dof:
        return None
    hat = HatMatrix(policy.spectrum(factor), rows, alphas)
    scale = min(1, 3 * (summary.features + 1) / len(alphas))
    totals = rows.reduce(functools.partial(_of_block, hat), _Totals.merge, scale=scale)
    squares, errors = high_leverage_squares(rows, hat, totals.high)

    if len(squares) and len(chosen := to_refit(hat, factor, squares, errors, totals.sums[0])):
        found, relative = refits(policy, factor, penalty, totals.high.position[chosen])
        squares[chosen], errors[chosen] = found / hat.unit**2, relative.max(axis=2, keepdims=True)
    first, second, cross = totals.sums + _sums(squares, totals.high.share)
    variance = np.maximum(second - 2 * first * cross + first**2 * totals.share_squares, 0)
    se, unit = np.sqrt(variance * rows.count / (rows.count - 1)), hat.unit**2 / summary.weight
    # An error ε in h and in the fitted values moves the errors by ε·e/(1 − h) and by ε·‖y‖.
    ordinary = 1 / totals.least_complement[:, None] + np.sqrt(ratio(np.ones_like(first), first))
    high = (squares * errors).sum(axis=0) / (first + 1e-300)
    return Scores(first * unit, se * unit, hat.rounding_error[:, None] * ordinary + high)


class _Totals(NamedTuple):
    """Sums over ordinary rows, and the rows of high leverage. v is a row's share of the weight."""

    sums: Array  # (3, alphas, targets): Σw·e², Σ(w·e²)² and Σv·w·e²
    share_squares: float  # Σv²
    least_complement: Array  # (alphas,)
    high: HighLeverage

    def merge(self, other: "_Totals") -> "_Totals":
        least = np.minimum(self.least_complement, other.least_complement)
        sums, shares = self.sums + other.sums, self.share_squares + other.share_squares
        return _Totals(sums, shares, least, self.high + other.high)


def _of_block(hat: HatMatrix, block: Block) -> _Totals:
    Q, residual, m, share = hat.of_block(block)
    xp, z, shrinkage = namespace(Q), beside(hat.z, Q), beside(hat.shrinkage, Q)
    complement = (Q * Q) @ shrinkage
    complement += m[:, None]
    tightest = int(hat.alphas.argmin())
    too_small = min(float(hat.rounding_error[tightest]) / SCORES * 10, HIGH_LEVERAGE)
    marked = complement[:, tightest] < too_small
    rows = np.flatnonzero(to_host(marked))
    kept = (to_host(each[marked]) for each in (Q, residual, m, share))
    high = HighLeverage(block.position[rows], *kept)
    if len(rows):  # an infinite denominator takes them out of the sums
        complement = xp.where(marked[:, None], xp.full_like(complement, np.inf), complement)

    (rank, targets), count = hat.z.shape, len(hat.alphas)
    step, sums = max(1, BATCH_CELLS // (len(block) * targets)), []
    for start in range(0, count, step):
        batch = slice(start, min(start + step, count))
        width = batch.stop - start
        moved = xp.reshape(shrinkage[:, batch, None] * z[:, None, :], (rank, width * targets))
        errors = xp.reshape(Q @ moved, (len(block), width, targets))
        errors += residual[:, None, :]
        errors /= complement[:, batch, None]
        errors *= errors
        sums.append(_sums(errors, share))
    least_complement = to_host(xp.min(complement, axis=0))
    return _Totals(np.concatenate(sums, axis=1), float(share @ share), least_complement, high)


def _sums(squares: Tensor, share: Tensor) -> Array:
    """From w·e² (rows, alphas, targets), the sums that its mean and standard error need."""
    xp, (rows, *shape) = namespace(squares), squares.shape
    flat = xp.reshape(squares, (rows, shape[0] * shape[1]))
    ones = xp.ones_like(share)
    sums = [to_host(ones @ flat), to_host(ones @ (flat * flat)), to_host(share @ flat)]
    return np.reshape(sums, (3, *shape))
