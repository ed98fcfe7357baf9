"""Leave-one-out errors of rows whose leverage is so near 1 that 1 − h cancels.

The hat matrix H is a projector, so m·(1 − m) = Σ Hᵢₗ² and r₀·(1 − m) = −Σ Hᵢₗ·r₀ₗ over the other
rows l. Those sums do not cancel, and they tell a tiny m from one that is truly 0. The few rows that
are still in doubt are refitted.
"""

import functools
from dataclasses import dataclass

import numpy as np

from ridgewalk.data.qr import QRSummary
from ridgewalk.data.rows import Block, Rows
from ridgewalk.errors import InputError
from ridgewalk.numerics.arrays import Array, Indices, beside, namespace, to_host
from ridgewalk.numerics.frozen import Columns
from ridgewalk.selection.folds import each_alone
from ridgewalk.selection.hat_matrix import HatMatrix
from ridgewalk.selection.holdout import Errors, RidgeFold, errors_of
from ridgewalk.selection.partition import Partition
from ridgewalk.solve.accuracy import SCORES, AccuracyPolicy
from ridgewalk.solve.factor import Factor
from ridgewalk.solve.penalty import Penalty

REFIT_BUDGET = 1e8  # refits × rank² × features: about a second
ALWAYS_AFFORDABLE = 3


@dataclass(frozen=True, eq=False)
class HighLeverage(Columns):
    position: Indices
    Q: Array
    residual: Array
    m: Array
    share: Array


def settled_errors(
    policy: AccuracyPolicy,
    factor: Factor,
    penalty: Penalty,
    hat: HatMatrix,
    rows: HighLeverage,
    rest: Array,
) -> Errors:
    """√w·e (rows, alphas, targets) and its relative error. `rest` sums all others' squares."""
    errors, relative = _by_sums(policy.rows_of(factor), hat, rows)
    if len(chosen := _to_refit(hat, factor, errors**2, relative, rest)):
        squares, error = refits(policy, factor, penalty, rows.position[chosen])
        errors[chosen] = np.copysign(np.sqrt(squares) / hat.unit, errors[chosen])
        relative[chosen] = error.max(axis=2, keepdims=True)
    return errors, relative


def _by_sums(source: Rows, hat: HatMatrix, rows: HighLeverage) -> Errors:
    """√w·e (rows, alphas, targets), and its relative error (rows, alphas, 1).

    At each alpha the surer of two forms is used. The plain one can win where the penalty is not
    tiny, since the errors of Q in directions that it suppresses cancel there. With ε the
    error of Q, the plain 1 − h is off by ε; a sum of squares of entries of H by 2·ε·√(1 − h).
    """
    m, residual = np.zeros_like(rows.m), np.zeros_like(rows.residual)
    if not hat.saturated:
        sums = source.reduce(functools.partial(_over_others, hat, rows))
        real = sums[:, 0] > hat.error_of_Q**2
        m = real * 2 * sums[:, 0] / (1 + np.sqrt(np.maximum(1 - 4 * sums[:, 0], 0)))
        m = np.where(rows.m > 0.5, rows.m, m)  # the equation's other root, if Q is that poor
        residual = -sums[:, 1:] * (real / (1 - m))[:, None]
    by_penalty = rows.Q**2 @ hat.shrinkage + 1e-300
    moved = hat.moved(rows.Q)
    exposed = np.where(m[:, None] > 0, 1, hat.shrinkage.max(axis=0, initial=0))
    plain_complement = np.abs(rows.m[:, None] + by_penalty) + 1e-300
    complement = m[:, None] + by_penalty
    plain_error = hat.rounding_error / plain_complement
    error = 2 * hat.error_of_Q * np.sqrt(exposed / complement)
    plain = plain_error < error
    numerator = moved + np.where(plain[:, :, None], rows.residual[:, None], residual[:, None])
    errors = numerator / np.where(plain, plain_complement, complement)[:, :, None]
    return errors, np.minimum(plain_error, error)[:, :, None]


def _over_others(hat: HatMatrix, rows: HighLeverage, block: Block) -> Array:
    """For each such row: Σ Hᵢₗ², then Σ Hᵢₗ·r₀ₗ for each target."""
    Q, residual, _, share = hat.of_block(block)
    H = beside(rows.Q, Q) @ Q.T
    if hat.intercept:
        H += beside(np.sqrt(rows.share), Q)[:, None] * share**0.5
    H *= beside(1.0 * (rows.position[:, None] != block.position), Q)
    return np.column_stack([to_host(namespace(H).vecdot(H, H)), to_host(H @ residual)])


def _to_refit(hat: HatMatrix, factor: Factor, squares: Array, error: Array, rest: Array) -> Indices:
    """Which of the rows of high leverage, within the budget. `rest` sums all others' squares."""
    harm = (squares * error / (rest + squares.sum(axis=0) + 1e-300)).max(axis=(1, 2))
    affordable = int(REFIT_BUDGET / (factor.rank**2 * factor.summary.features + 2e5))
    chosen = np.sort(np.argsort(-harm)[: max(affordable, ALWAYS_AFFORDABLE)])
    helps = harm[chosen].sum() > max(SCORES, harm.sum() / 2)
    # An m that was taken for 0 may be too small to see, which matters if the penalty is as small.
    if hat.saturated and hat.shrinkage.size and not hat.shrinkage.any():
        if len(harm) > len(chosen):
            raise InputError(
                "What the penalty leaves free fits every row exactly, so leave-one-out has no "
                "closed form. Give a number of folds, or penalise more."
            )
        return chosen
    blind = hat.shrinkage.max(axis=0, initial=0).min() < 1e-12 and not hat.saturated
    return chosen if helps or (blind and len(harm) <= affordable) else chosen[:0]


def refits(policy: AccuracyPolicy, whole: Factor, penalty: Penalty, positions: Indices) -> Errors:
    """The errors of these rows, each from a QR of all the others at the scales of the whole."""
    fits, folds = [], each_alone(positions)
    for train, test in Partition.of(policy.rows_of(whole), folds, QRSummary).sides():
        factor = policy.factorize(train, penalty, whole.basis.scales, whole)
        assert factor is not None  # as only a Gram summary can fail
        fits.append(RidgeFold(factor, test))
    return errors_of(fits, penalty.alphas)
