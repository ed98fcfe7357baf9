"""Leave-one-out errors of rows whose leverage is so near 1 that 1 − h cancels.

The hat matrix H is a projector, so m·(1 − m) = Σ Hᵢₗ² and r₀·(1 − m) = −Σ Hᵢₗ·r₀ₗ over the other
rows l. Those sums do not cancel, and they tell a tiny m from one that is truly 0. The few rows that
are still in doubt are refitted.
"""

from __future__ import annotations

import functools
from typing import NamedTuple

import numpy as np

from ridgewalk.data.qr import QRSummary
from ridgewalk.data.rows import Block
from ridgewalk.numerics.arrays import Array, Indices, Tensor, beside, namespace, to_host
from ridgewalk.selection.folds import Folds
from ridgewalk.selection.holdout import Holdout
from ridgewalk.selection.whitening import Whitening
from ridgewalk.solve.design import RELIABLE, Design

REFIT_BUDGET = 1e8  # refits × rank² × features: about a second
ALWAYS_AFFORDABLE = 3


class Terms:
    """What the formula needs at some alphas. It holds no rows, so that it can go to a worker.

    Targets are measured in `unit`, their own length, so that no fourth power overflows.
    """

    def __init__(self, design: Design, alphas: Array) -> None:
        spectrum, summary = design.spectrum, design.factor.summary
        self.alphas, self.whiten, self.weight = alphas, Whitening(design), summary.weight
        squares = summary.squares[design.features :]
        self.unit = np.sqrt(np.where(squares > 0, squares, 1))
        self.z, self.shrinkage = (
            spectrum.z / self.unit,
            spectrum.shrinkage(spectrum.positive(alphas)),
        )
        self.y_mean, self.intercept = design.mean[design.features :], design.fit_intercept
        self.noise = spectrum.noise(alphas)

    def of_block(self, block: Block) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """Q, r₀ and m by subtraction, and each row's share of the weight."""
        Q = self.whiten(block)
        xp, y_mean = namespace(Q), self.y_mean.beside(Q)
        share = (
            xp.ones_like(block.y[:, 0]) if block.weights is None else block.weights
        ) / self.weight
        y = block.weighted(block.y - y_mean.high - y_mean.low) / beside(self.unit, Q)
        return (
            Q,
            y - Q @ beside(self.z, Q),
            1 - share * float(self.intercept) - xp.vecdot(Q, Q),
            share,
        )


class Delicate(NamedTuple):
    position: Indices
    Q: Array
    residual: Array
    m: Array
    share: Array


def delicate_squares(design: Design, terms: Terms, rows: Delicate) -> tuple[Array, Array]:
    """w·e² (rows, alphas, targets), and its relative error (rows, alphas, 1).

    At each alpha the surer of two forms is used. The plain one can win where the penalty is not
    tiny, since the errors of Q in directions that it suppresses cancel there.
    """
    if not len(rows.position):
        return np.empty((0, len(terms.alphas), len(terms.unit))), np.empty(
            (0, len(terms.alphas), 1)
        )
    noise = design.spectrum.noise(np.zeros(1)).item()  # of Q itself
    m, residual = np.zeros_like(rows.m), np.zeros_like(rows.residual)
    if not _saturated(design):
        sums = design.rows.reduce(functools.partial(_over_others, terms, rows))
        real = sums[:, 0] > noise**2
        m = real * 2 * sums[:, 0] / (1 + np.sqrt(np.maximum(1 - 4 * sums[:, 0], 0)))
        m = np.where(rows.m > 0.5, rows.m, m)  # the equation's other root, if Q is that poor
        residual = -sums[:, 1:] * (real / (1 - m))[:, None]
    by_penalty = rows.Q**2 @ terms.shrinkage + 1e-300
    moved = np.einsum("ir,ra,rk->iak", rows.Q, terms.shrinkage, terms.z, optimize=True)
    reach = np.where(m[:, None] > 0, 1, terms.shrinkage.max(axis=0, initial=0))
    plain_room, room = np.abs(rows.m[:, None] + by_penalty) + 1e-300, m[:, None] + by_penalty
    plain_doubt, doubt = terms.noise / plain_room, 2 * noise * np.sqrt(reach / room)
    plain = plain_doubt < doubt
    numerator = moved + np.where(plain[:, :, None], rows.residual[:, None], residual[:, None])
    errors = numerator / np.where(plain, plain_room, room)[:, :, None]
    return errors**2, np.minimum(plain_doubt, doubt)[:, :, None]


def _saturated(design: Design) -> bool:
    """Whether least squares passes through every row, so that each m is 0."""
    return design.factor.rank + design.fit_intercept >= design.rows.count


def _over_others(terms: Terms, rows: Delicate, block: Block) -> Array:
    """For each delicate row: Σ Hᵢₗ², then Σ Hᵢₗ·r₀ₗ for each target."""
    Q, residual, _, share = terms.of_block(block)
    H = beside(rows.Q, Q) @ Q.T
    if terms.intercept:
        H += beside(np.sqrt(rows.share), Q)[:, None] * share**0.5
    H *= beside(1.0 * (rows.position[:, None] != block.position), Q)
    return np.column_stack([to_host(namespace(H).vecdot(H, H)), to_host(H @ residual)])


def refit(
    design: Design, terms: Terms, rows: Delicate, squares: Array, doubt: Array, others: Array
) -> None:
    """Overwrite the squares and doubts of the rows that are worth a refit, within the budget.

    `others` is the sum of the squares of the rows that are not delicate.
    """
    if not len(rows.position):
        return
    harm = (squares * doubt / (others + squares.sum(axis=0) + 1e-300)).max(axis=(1, 2))
    affordable = int(REFIT_BUDGET / (design.factor.rank**2 * design.features + 2e5))
    chosen = np.sort(np.argsort(-harm)[: max(affordable, ALWAYS_AFFORDABLE)])
    helps = harm[chosen].sum() > max(RELIABLE, harm.sum() / 2)
    # An m that was taken for 0 may be too small to see, which matters if the penalty is as small.
    blind = terms.shrinkage.max(axis=0, initial=0).min() < 1e-12 and not _saturated(design)
    if not (helps or (blind and len(harm) <= affordable)):
        return
    positions = rows.position[chosen]

    def label(block: Block) -> Indices:
        found = np.minimum(np.searchsorted(positions, block.position), len(positions) - 1)
        return np.where(positions[found] == block.position, found, -1)

    folds, scales = (
        Folds("delicate rows", len(positions), label),
        design.penalty_scales(design.summary),
    )
    refitted, noise = Holdout(design, folds, scales=scales, form=QRSummary).errors(terms.alphas)
    squares[chosen], doubt[chosen] = refitted / terms.unit**2, noise.max(axis=2, keepdims=True)
