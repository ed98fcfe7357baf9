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
from ridgewalk.numerics.arrays import Array, Tensor, beside, namespace, to_host
from ridgewalk.selection.hat_matrix import HatMatrix
from ridgewalk.selection.high_leverage import HighLeverage, settled_errors
from ridgewalk.selection.scores import Scores
from ridgewalk.solve.accuracy import SCORES, AccuracyPolicy
from ridgewalk.solve.factor import Factor
from ridgewalk.solve.penalty import Penalty

BATCH_CELLS = 1_000_000
HIGH_LEVERAGE = 1e-2  # of 1 − h; leverages add up to the rank, so few rows can have less


def leave_one_out(policy: AccuracyPolicy, factor: Factor, penalty: Penalty) -> Scores | None:
    """At the penalty's alphas. If the features are standardised, all rows set the scales.

    None if the factor is of centred powers that the other rows cannot determine.
    """
    rows, alphas, summary = policy.rows_of(factor), penalty.alphas, factor.summary
    if rows.count < 2:
        raise InputError("Leave-one-out needs more than 1 sample. Give more rows, or an alpha.")
    if factor.centred and not (factor.residual_dof or factor.rotated):
        return None
    hat = HatMatrix(policy, factor, alphas)
    scale = min(1, 3 * (summary.features + 1) / len(alphas))
    totals = rows.reduce(functools.partial(_of_block, hat), _Totals.merge, scale=scale)
    sums, high = totals.sums, np.zeros(1)
    if len(totals.high):
        errors, relative = settled_errors(policy, factor, penalty, hat, totals.high, sums[0])
        squares = errors**2
        sums = sums + _sums(squares.transpose(1, 2, 0), totals.high.share, weighted=True)
        high = (squares * relative).sum(axis=0) / (sums[0] + 1e-300)
    first, second, cross = sums
    variance = np.maximum(second - 2 * first * cross + first**2 * totals.share_squares, 0)
    se, unit = np.sqrt(variance * rows.count / (rows.count - 1)), hat.unit**2 / summary.weight
    # An error ε in h and in the fitted values moves the errors by ε·e/(1 − h) and by ε·‖y‖.
    least = totals.least_complement
    error = hat.rounding_error[:, None] * (1 / least[:, None] + 1 / np.sqrt(first + 1e-32))
    if hat.from_kernel:  # nothing was subtracted; see `high_leverage.py`
        error = np.minimum(error, 2 * hat.error_of_Q * np.sqrt(hat.shrinkage[-1] / least)[:, None])
    return Scores(first * unit, se * unit, error + high)


class _Totals(NamedTuple):
    """Sums over ordinary rows, and the rows of high leverage. v is a row's share of the weight."""

    sums: Array  # (3, alphas, targets): Σw·e², Σ(w·e²)² and Σv·w·e²
    share_squares: float  # Σv²
    least_complement: Array  # (alphas,), or one for them all
    high: HighLeverage

    def merge(self, other: "_Totals") -> "_Totals":
        least = np.minimum(self.least_complement, other.least_complement)
        sums, shares = self.sums + other.sums, self.share_squares + other.share_squares
        high = self.high + other.high if len(other.high) else self.high
        return _Totals(sums, shares, least, high)


def _of_block(hat: HatMatrix, block: Block) -> _Totals:
    """The rows run along the last axis of every large array, which is the quick one."""
    Q, residual, m, share = hat.of_block(block)
    xp, z, shrinkage = namespace(Q), beside(hat.z, Q), beside(hat.shrinkage, Q).T
    complement = shrinkage @ (Q * Q).T
    complement += m
    tightest, high = int(hat.alphas.argmin()), _no_rows(*hat.z.shape)
    least = float(xp.min(complement[tightest, :]))
    too_small = min(float(hat.rounding_error[tightest]) / SCORES * 10, HIGH_LEVERAGE)
    if least < too_small and not hat.from_kernel:
        marked = complement[tightest, :] < too_small
        kept = (to_host(each[marked]) for each in (Q, residual, m, share))
        high = HighLeverage(block.position[to_host(marked) > 0], *kept)
        # An infinite denominator takes them out of the sums.
        complement = xp.where(marked, xp.full_like(complement, np.inf), complement)
    # 1 − h grows with alpha up to 1, so if its least is not small, that will do for every alpha.
    least_complement = np.array([least]) if least > 0.5 else to_host(xp.min(complement, axis=1))

    (rank, targets), count = hat.z.shape, len(hat.alphas)
    step, sums = max(1, BATCH_CELLS // (len(block) * targets)), []
    for start in range(0, count, step):
        batch = slice(start, min(start + step, count))
        width = batch.stop - start
        moved = xp.reshape(shrinkage[batch, None, :] * z.T, (width * targets, rank))
        errors = xp.reshape(moved @ Q.T, (width, targets, len(block)))
        errors += residual.T
        errors /= complement[batch, None, :]
        errors *= errors
        sums.append(_sums(errors, share, weighted=block.weights is not None))
    return _Totals(np.concatenate(sums, axis=1), float(share @ share), least_complement, high)


@functools.lru_cache(maxsize=1)
def _no_rows(rank: int, targets: int) -> HighLeverage:
    none = np.empty(0)
    return HighLeverage(
        np.empty(0, np.intp), np.empty((0, rank)), np.empty((0, targets)), none, none
    )


def _sums(squares: Tensor, share: Tensor, *, weighted: bool) -> Array:
    """From w·e² (alphas, targets, rows), the sums that its mean and standard error need."""
    xp, (*shape, rows) = namespace(squares), squares.shape
    flat = xp.reshape(squares, (shape[0] * shape[1], rows))
    cross = flat @ share
    total = flat @ xp.ones_like(share) if weighted else cross / share[0]
    sums = total, xp.vecdot(flat, flat), cross
    return np.array([to_host(each) for each in sums]).reshape(3, *shape)
