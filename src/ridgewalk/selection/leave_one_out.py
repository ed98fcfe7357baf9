"""Exact leave-one-out errors for all alphas, in one pass.

With Q the rows in the spectrum's orthonormal coordinates, row i's error is residual / (1 − hᵢ):

    residual = r₀ + Σⱼ Qᵢⱼ·zⱼ·α/(sⱼ² + α)        1 − hᵢ = m + Σⱼ Qᵢⱼ²·α/(sⱼ² + α)

Only r₀ and m, the values at α = 0, are found by subtraction. Rows for which that cancels are
*delicate*: they are refitted, or if m is truly 0, scored from the two sums alone.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ridgewalk.core.arrays import Array, Indices, Tensor, beside, namespace, ratio, to_host
from ridgewalk.core.design import Design
from ridgewalk.core.root import Root
from ridgewalk.core.rows import Block
from ridgewalk.core.whitening import Whitening
from ridgewalk.errors import InputError
from ridgewalk.selection.folds import Folds
from ridgewalk.selection.holdout import Holdout
from ridgewalk.selection.scores import RELIABLE, Scores

REFIT_BUDGET = 1e8  # refits × rank² × features: about a second
BATCH_CELLS = 500_000


class _Totals(NamedTuple):
    """Sums over ordinary rows, and a few figures for each delicate one."""

    sums: Array  # (3, alphas, targets): Σw·e², Σw²·e⁴ and Σw²·e²
    weight_squares: float
    least_room: Array  # (alphas,): the least 1 − h
    position: Indices
    weights: Array
    room: Array  # m
    squares: Array  # (delicate, alphas, targets): w·e², if m is 0

    def merge(self, other: _Totals) -> _Totals:
        return _Totals(
            self.sums + other.sums,
            self.weight_squares + other.weight_squares,
            np.minimum(self.least_room, other.least_room),
            np.concatenate([self.position, other.position]),
            np.concatenate([self.weights, other.weights]),
            np.concatenate([self.room, other.room]),
            np.concatenate([self.squares, other.squares]),
        )


class LeaveOneOut:
    """Scores alphas. If the features are standardised, all rows set the scales."""

    def __init__(self, design: Design) -> None:
        if design.rows.count < 2:
            raise InputError("Leave-one-out needs more than 1 sample. Give more rows, or an alpha.")
        self.design = design

    def __call__(self, alphas: Array) -> Scores:
        if self.design.spectrum.noise(alphas).max() > RELIABLE / 10:
            self.design = self.design.careful
        scores = self._score(alphas)
        if scores.noise.max() > RELIABLE and self.design.factor.method == "moments":
            self.design = self.design.careful
            return self._score(alphas)
        return scores

    def _score(self, alphas: Array) -> Scores:
        design, spectrum = self.design, self.design.spectrum
        one_pass = _Pass(design, alphas)
        totals = design.rows.reduce(
            one_pass, _Totals.merge, scale=min(1, 3 * (design.features + 1) / len(alphas))
        )
        squares, refit_noise = totals.squares, np.zeros(1)
        chosen = self._to_refit(totals, one_pass.noise)
        if len(chosen):
            squares[chosen], noise = self._refit(totals.position[chosen], alphas)
            refit_noise = (squares[chosen] * noise).sum(axis=0)
        first, second, cross = totals.sums + _sums(squares, totals.weights)

        summary = design.factor.summary
        mse = first / summary.weight
        spread = np.maximum(second - 2 * mse * cross + mse**2 * totals.weight_squares, 0)
        se = np.sqrt(spread * summary.count / (summary.count - 1)) / summary.weight
        cancellation = np.sqrt(ratio(summary.squares[design.features :], first))
        noise = spectrum.noise(alphas)[:, None] * (1 / totals.least_room[:, None] + cancellation)
        return Scores(mse, se, noise + refit_noise / np.where(first > 0, first, 1))

    def _to_refit(self, totals: _Totals, noise: float) -> Indices:
        """Every delicate row if that is cheap; otherwise those whose m is not 0."""
        design, s, count = self.design, self.design.spectrum.s, len(totals.position)
        even = not count or totals.weights.max() < 1e4 * totals.weights.min()
        if _saturated(design) and even and (not len(s) or s[0] < 1e4 * s[-1]):
            return np.arange(0)
        if count <= 3 or count * len(s) ** 2 * design.features <= REFIT_BUDGET:
            return np.arange(count)
        heavy = totals.weights > 1e4 * np.median(totals.weights)
        return np.flatnonzero((totals.room > noise) | heavy)

    def _refit(self, positions: Indices, alphas: Array) -> tuple[Array, Array]:
        def label(block: Block) -> Indices:
            found = np.minimum(np.searchsorted(positions, block.position), len(positions) - 1)
            return np.where(positions[found] == block.position, found, -1)

        design, folds = self.design, Folds("delicate rows", len(positions), label)
        scales = design.penalty_scales(design.summary)
        return Holdout(design, folds, scales=scales, form=Root).errors(alphas)


def _saturated(design: Design) -> bool:
    """Whether least squares passes through every row, so that each m is 0."""
    return design.factor.rank + design.fit_intercept >= design.rows.count


class _Pass:
    """The work on each block. It holds no rows, so that it can be sent to a worker."""

    def __init__(self, design: Design, alphas: Array) -> None:
        self.whiten, spectrum = Whitening(design), design.spectrum
        self.z, self.shrinkage = spectrum.z, spectrum.shrinkage(spectrum.positive(alphas))
        self.y_mean = design.mean[design.features :]
        self.noise = float(spectrum.noise(np.zeros(1))[0])
        self.cut = np.inf if _saturated(design) else min(self.noise / RELIABLE * 10, 1e-2)

    def __call__(self, block: Block) -> _Totals:
        Q, xp = self.whiten(block), namespace(block.X)
        z, shrinkage, y_mean = beside(self.z, Q), beside(self.shrinkage, Q), self.y_mean.beside(Q)
        weights = beside(np.ones(len(block)), Q) if block.weights is None else block.weights
        residual = block.weighted(block.y - y_mean.high - y_mean.low) - Q @ z
        squared = Q * Q
        m = 1 - weights * self.whiten.intercept_share - squared @ beside(np.ones(len(self.z)), Q)
        room = squared @ shrinkage
        delicate = m + room[:, int(self.shrinkage.sum(axis=0).argmin())] < self.cut
        ordinary = xp.astype(~delicate, xp.float64)
        room += (m * ordinary)[:, None]
        residual *= ordinary[:, None]

        (rank, targets), count = self.z.shape, self.shrinkage.shape[1]
        step = max(1, BATCH_CELLS // (len(block) * targets))
        sums, apart = [], []
        for start in range(0, count, step):
            batch = slice(start, min(start + step, count))
            width = batch.stop - start
            moved = xp.reshape(shrinkage[:, batch, None] * z[:, None, :], (rank, width * targets))
            errors = xp.reshape(Q @ moved, (len(block), width, targets))
            errors += residual[:, None, :]
            errors /= room[:, batch, None] + 1e-300
            errors *= errors
            apart.append(to_host(errors[delicate]))
            if len(apart[-1]):
                errors = xp.where(delicate[:, None, None], xp.zeros_like(errors), errors)
            sums.append(_sums(errors, weights))
        return _Totals(
            np.concatenate(sums, axis=1),
            float(weights @ weights),
            to_host(xp.min(room + (1 - ordinary)[:, None] if len(apart[0]) else room, axis=0)),
            block.position[to_host(delicate).astype(bool)],
            to_host(weights[delicate]),
            to_host(m[delicate]),
            np.concatenate(apart, axis=1),
        )


def _sums(squares: Tensor, weights: Tensor) -> Array:
    """From w·e² (rows, alphas, targets), the sums that its mean and standard error need."""
    xp, (rows, *shape) = namespace(squares), squares.shape
    flat = xp.reshape(squares, (rows, shape[0] * shape[1]))
    ones = xp.ones_like(weights)
    sums = [to_host(ones @ flat), to_host(ones @ (flat * flat)), to_host(weights @ flat)]
    return np.reshape(sums, (3, *shape))
