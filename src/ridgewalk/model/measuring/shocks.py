"""Noise that a short panel's groups share at each time, which clustering by group misses."""

from operator import attrgetter

import numpy as np
from scipy.linalg import block_diag

from ridgewalk.data.groups import GROUPED_SCALE, GroupSums
from ridgewalk.data.rows import Block
from ridgewalk.inference.influence import RowModel
from ridgewalk.inference.newey_west import newey_west
from ridgewalk.inference.sandwich import Sandwich, more_doubt, no_less_within
from ridgewalk.model.design.posing import PosedTable

SHARED = 4  # times the squares that independent rows would give to the sums of their times


def with_shocks(posed: PosedTable, model: RowModel, errors: Sandwich) -> Sandwich:
    """The level, and the combinations of terms that a time's rows share, get no less than their
    Newey–West errors, widened for its few degrees of freedom. The rest stay as they are."""

    def of_block(block: Block) -> GroupSums:
        root, slopes = np.sqrt(block.host_weights), model.parts(block)[2][:, 1:]
        return GroupSums.of(block.times + 0, [(slopes, root), (root[:, None], root)])

    sums, weights = posed.rows.reduce(of_block, scale=GROUPED_SCALE).total()[1]
    left = int(len(sums) - 1 - np.sum(sums**2 / weights) + 0.25)  # others take a little by chance
    if left < 1:  # the terms are the times' own effects
        return errors
    _, sizes, directions = np.linalg.svd(sums, full_matrices=False)
    span = block_diag(1, directions[sizes**2 > SHARED].T)
    ridge, absorbed = not posed.problem.penalty.is_zero, posed.terms.absorbed
    by_time = newey_west(
        model, posed.rows, attrgetter("times"), None, ridge=ridge, unlisted=absorbed
    )
    least = more_doubt(min(by_time.dof, left), errors.dof) * span.T @ by_time.meat @ span
    return errors._replace(meat=no_less_within(errors.meat, span, least), shocks=True)
