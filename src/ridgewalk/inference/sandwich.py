"""Covariances that are estimated from the residuals themselves."""

from typing import NamedTuple

import numpy as np

from ridgewalk.data.groups import GroupSums
from ridgewalk.data.rows import Block, Rows
from ridgewalk.errors import InputError
from ridgewalk.inference.covariance import Covariance
from ridgewalk.inference.influence import PINNED, RowModel
from ridgewalk.numerics.arrays import Array, Indices


class Sandwich(NamedTuple):
    """The covariance of whitened coefficients."""

    kind: str
    meat: Array
    pinned: Array  # Σ q·qᵀ over rows of leverage 1, whose residuals say nothing of their noise
    dof: float


class Nesting(NamedTuple):
    """How absorbed categories lie within the clusters. Each cluster then pays for its own levels,
    and they cost no further degrees of freedom (Cameron and Miller 2015, section III.B)."""

    largest: bool  # whether the eliminated one is nested
    dof: int  # of all those that are


def classical(covariance: Covariance, kind: str = "classical") -> Sandwich:
    identity = np.eye(covariance.root.shape[1] + 1)
    return Sandwich(kind, covariance.sigma**2 * identity, 0 * identity, covariance.dof)


def hc3(model: RowModel, rows: Rows) -> Sandwich:
    """Each row has a variance of its own (MacKinnon and White's HC3)."""

    def of_block(block: Block) -> Array:
        _, residual, q = model.parts(block)
        complement = 1 - np.vecdot(q, q)
        scores = q * (residual / np.where(complement > PINNED, complement, np.inf))[:, None]
        pinned = q[complement <= PINNED]
        return np.array([scores.T @ scores, pinned.T @ pinned])

    meat, pinned = rows.reduce(of_block)
    return Sandwich("hc3", meat, pinned, model.covariance.dof)


def clustered(
    model: RowModel, rows: Rows, codes: Indices | None = None, nesting: Nesting | None = None
) -> Sandwich:
    """Rows of one group may be correlated. The groups are `codes`, or else the rows' tags.

    A row that is alone in an absorbed level says nothing of the slopes, and is not counted.
    """

    def of_block(block: Block) -> tuple[GroupSums, Array]:
        _, residual, q = model.parts(block)
        groups = block.tags if codes is None else codes[block.position]
        pinned, counted = q[1 - np.vecdot(q, q) <= PINNED], 1 - q[:, 0] ** 2 > PINNED
        scores = np.column_stack([q * residual[:, None], counted | (nesting is None)])
        return GroupSums.of(groups, scores), pinned.T @ pinned

    sums, pinned = rows.reduce(of_block, lambda a, b: (a[0] + b[0], a[1] + b[1]))
    scores, sizes = np.hsplit(sums.total()[1], [-1])
    if (count := int(np.count_nonzero(sizes))) < 2:
        raise InputError("Clustered standard errors need at least 2 groups, and there is one.")
    used, dof = sizes.sum(), model.covariance.dof
    if nesting:
        dof += nesting.dof - nesting.largest * (rows.count - used)
    correction = count / (count - 1) * (used - 1) / dof
    return Sandwich("cluster", correction * scores.T @ scores, pinned, count - 1)
