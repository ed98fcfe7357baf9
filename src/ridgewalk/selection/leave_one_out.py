"""Exact leave-one-out errors for all alphas, in one pass.

With Q the rows in the spectrum's orthonormal coordinates, row i's error is residual / room:

    residual = r₀ + Σⱼ Qᵢⱼ·zⱼ·α/(sⱼ² + α)        room = 1 − hᵢ = m + Σⱼ Qᵢⱼ²·α/(sⱼ² + α)

Only r₀ and m, the values at α = 0, are found by subtraction. Rows for which that cancels are
*delicate*, and are scored in `delicate.py`.
"""

from __future__ import annotations

import functools
from typing import NamedTuple

import numpy as np

from ridgewalk.data.rows import Block
from ridgewalk.errors import InputError
from ridgewalk.numerics.arrays import Array, Tensor, beside, namespace, ratio, to_host
from ridgewalk.selection.high_leverage import Delicate, Terms, delicate_squares, refit
from ridgewalk.selection.scores import Scores
from ridgewalk.solve.design import RELIABLE, Design

BATCH_CELLS = 500_000
DELICATE_ROOM = 1e-2  # leverages add up to the rank, so at most that many rows have less


class LeaveOneOut:
    """Scores alphas. If the features are standardised, all rows set the scales."""

    def __init__(self, design: Design) -> None:
        if design.rows.count < 2:
            raise InputError("Leave-one-out needs more than 1 sample. Give more rows, or an alpha.")
        self.design = design

    def __call__(self, alphas: Array) -> Scores:
        design = self.design = self.design.good_for(10 * self.design.spectrum.noise(alphas))
        terms, summary = Terms(design, alphas), design.factor.summary
        scale = min(1, 3 * (design.features + 1) / len(alphas))
        totals = design.rows.reduce(functools.partial(_of_block, terms), _Totals.merge, scale=scale)
        squares, doubt = delicate_squares(design, terms, totals.delicate)

        def noise() -> Array:
            total = totals.sums[0] + squares.sum(axis=0)
            ordinary = 1 / totals.least_room[:, None] + np.sqrt(ratio(np.ones_like(total), total))
            delicate = (squares * doubt).sum(axis=0) / (total + 1e-300)
            return np.asarray(terms.noise[:, None] * ordinary + delicate)

        if design.factor.method == "moments" and design.good_for(noise()) is not design:
            self.design = design.careful
            return self(alphas)
        refit(design, terms, totals.delicate, squares, doubt, totals.sums[0])

        first, second, cross = totals.sums + _sums(squares, totals.delicate.share)
        spread = np.maximum(second - 2 * first * cross + first**2 * totals.share_squares, 0)
        se, unit = (
            np.sqrt(spread * summary.count / (summary.count - 1)),
            terms.unit**2 / summary.weight,
        )
        return Scores(first * unit, se * unit, noise())


class _Totals(NamedTuple):
    """Sums over ordinary rows, and the delicate ones. v is a row's share of the weight."""

    sums: Array  # (3, alphas, targets): Σw·e², Σ(w·e²)² and Σv·w·e²
    share_squares: float  # Σv²
    least_room: Array  # (alphas,)
    delicate: Delicate

    def merge(self, other: _Totals) -> _Totals:
        return _Totals(
            self.sums + other.sums,
            self.share_squares + other.share_squares,
            np.minimum(self.least_room, other.least_room),
            Delicate._make(map(np.concatenate, zip(self.delicate, other.delicate, strict=True))),
        )


def _of_block(terms: Terms, block: Block) -> _Totals:
    Q, residual, m, share = terms.of_block(block)
    xp, z, shrinkage = namespace(Q), beside(terms.z, Q), beside(terms.shrinkage, Q)
    room = (Q * Q) @ shrinkage
    room += m[:, None]
    tightest = int(terms.alphas.argmin())
    marked = room[:, tightest] < min(float(terms.noise[tightest]) / RELIABLE * 10, DELICATE_ROOM)
    rows = np.flatnonzero(to_host(marked))
    delicate = Delicate(
        block.position[rows], *(to_host(each[marked]) for each in (Q, residual, m, share))
    )
    if len(rows):  # infinite room takes them out of the sums
        room = xp.where(marked[:, None], xp.full_like(room, np.inf), room)

    (rank, targets), count = terms.z.shape, len(terms.alphas)
    step, sums = max(1, BATCH_CELLS // (len(block) * targets)), []
    for start in range(0, count, step):
        batch = slice(start, min(start + step, count))
        width = batch.stop - start
        moved = xp.reshape(shrinkage[:, batch, None] * z[:, None, :], (rank, width * targets))
        errors = xp.reshape(Q @ moved, (len(block), width, targets))
        errors += residual[:, None, :]
        errors /= room[:, batch, None]
        errors *= errors
        sums.append(_sums(errors, share))
    least_room = to_host(xp.min(room, axis=0))
    return _Totals(np.concatenate(sums, axis=1), float(share @ share), least_room, delicate)


def _sums(squares: Tensor, share: Tensor) -> Array:
    """From w·e² (rows, alphas, targets), the sums that its mean and standard error need."""
    xp, (rows, *shape) = namespace(squares), squares.shape
    flat = xp.reshape(squares, (rows, shape[0] * shape[1]))
    ones = xp.ones_like(share)
    sums = [to_host(ones @ flat), to_host(ones @ (flat * flat)), to_host(share @ flat)]
    return np.reshape(sums, (3, *shape))
