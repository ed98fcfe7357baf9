"""Each row's leave-one-out error, for those who want more than their mean square."""

import numpy as np

from ridgewalk.data.rows import Block
from ridgewalk.numerics.arrays import Array, to_host
from ridgewalk.selection.hat_matrix import HatMatrix
from ridgewalk.selection.high_leverage import HighLeverage, settled_errors
from ridgewalk.selection.leave_one_out import HIGH_LEVERAGE, leave_one_out
from ridgewalk.solve.accuracy import AccuracyPolicy
from ridgewalk.solve.factor import Factor
from ridgewalk.solve.penalty import Penalty


def row_errors(policy: AccuracyPolicy, penalty: Penalty) -> Array:
    """(rows, alphas, targets): √w·(y − the prediction from all the other rows)."""
    rows = policy.rows

    def reliably(part: Penalty) -> Array:
        def attempt(factor: Factor) -> tuple[Factor | None, float]:
            scores = leave_one_out(policy, factor, part)
            return (factor, float(scores.relative_error.max())) if scores else (None, np.inf)

        return _errors(policy, policy.reliable(part, attempt), part)

    errors = np.empty((rows.count, len(penalty.alphas), rows.targets))
    for group in policy.split(penalty):
        errors[:, group] = reliably(penalty.at(penalty.alphas[group]))
    return errors


def _errors(policy: AccuracyPolicy, factor: Factor, penalty: Penalty) -> Array:
    """By the formula of `leave_one_out.py`."""
    rows = policy.rows_of(factor)
    hat = HatMatrix(policy, factor, penalty.alphas)

    def of_block(block: Block) -> list[tuple[Array, HighLeverage]]:
        Q, residual, m, share = map(to_host, hat.of_block(block))
        complement = m[:, None] + Q**2 @ hat.shrinkage
        marked = (complement.min(axis=1) < HIGH_LEVERAGE) & (not hat.from_kernel)
        complement[marked] = np.inf
        errors = (residual[:, None] + hat.moved(Q)) / complement[:, :, None]
        return [(errors, HighLeverage(block.position, Q, residual, m, share)[marked])]

    parts = rows.reduce(of_block)
    errors = np.concatenate([part[0] for part in parts])
    if len(high := HighLeverage.join([part[1] for part in parts])):
        rest = np.sum(errors**2, axis=0)
        errors[high.position] = settled_errors(policy, factor, penalty, hat, high, rest)[0]
    return np.asarray(errors * hat.unit)
