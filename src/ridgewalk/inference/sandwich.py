"""Covariances that are estimated from the residuals themselves."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy.special import stdtrit

from ridgewalk.data.groups import GROUPED_SCALE, GroupSums
from ridgewalk.data.rows import Block, Rows, add_each
from ridgewalk.data.sampling import scramble
from ridgewalk.errors import InputError
from ridgewalk.inference.covariance import Covariance
from ridgewalk.inference.influence import PINNED, RowModel
from ridgewalk.numerics.arrays import Array, Mask, ratio, to_host

MANY_GROUPS = 2000  # from here, their scores say whether another pass must count them
SWEEPS = 100  # of Jacobi's method
Keys = Callable[[Block], Any]  # each row's time, or its groups as (rows, 1 or 2) whole numbers


class Sandwich(NamedTuple):
    """The covariance of whitened coefficients.

    Attributes:
        pinned: Σ q·qᵀ over rows of leverage 1, whose residuals say nothing of their noise.
        units: How many groups or times there are.
        width: The share of the times that a chosen lag spans; 0 if it was given.
        wandering: The chance that the noise lasts too long for a series of this length.
        if_wandering: The meat of the smooth terms in that case.
        lasting: By how much the lags multiply the variance of the level.
        groups: How many there are, if the times are a panel's.
        shocks: Whether clusters also allow for what they share at a time.
        traits: The features whose values recur at each time, as undeclared units' would.
            None if there can be no such units.
        local: Those of which clusters say nothing, as each is fitted within one.
        correction: The factor on clustered errors for the terms' degrees of freedom.
        spread: The coefficients that so many groups carry, that they need no `effective` count.
        effective: How many equal groups each coefficient rests on, if they may be few.
        excess: What the meat lacks as the groups are few. Tests allow for it by their degrees of
            freedom. None unless the groups alone called for these errors.
        widened: The coefficients whose clustered errors were too small to show.
    """

    kind: str
    meat: Array
    pinned: Array
    dof: float
    units: int | None = None
    lags: int | None = None
    width: float = 0.0
    wandering: float = 0.0
    if_wandering: Array | None = None
    lasting: float = 1.0
    groups: int | None = None
    shocks: bool = False
    traits: tuple[int, ...] | None = None
    local: tuple[int, ...] = ()
    correction: float = 1.0
    spread: Mask | bool = False
    effective: Array | None = None
    excess: Array | None = None
    widened: Mask | bool = False

    @property
    def clusters(self) -> int | None:
        return self.units if self.kind == "cluster" else self.groups

    @property
    def wanders(self) -> bool:
        """The noise may not return to its mean if that is the likelier, or its window is wide."""
        return self.wandering > 1 / 2 or self.width > 1 / 3

    @property
    def may_wander(self) -> bool:
        """The noise seems to last, and a random walk cannot be ruled out."""
        return self.wandering > 0.05 and self.lasting > 4


class Nesting(NamedTuple):
    """How absorbed categories lie within the clusters. Each cluster then pays for its own levels,
    and they cost no further degrees of freedom (Cameron and Miller 2015, section III.B)."""

    largest: bool  # whether the eliminated one is nested
    dof: int  # of all those that are


def classical(covariance: Covariance) -> Sandwich:
    identity = np.eye(covariance.root.shape[1] + 1)
    return Sandwich("classical", covariance.sigma**2 * identity, 0 * identity, covariance.dof)


def heteroskedastic(model: RowModel, rows: Rows, kind: str) -> Sandwich:
    """Each row has a variance of its own (MacKinnon and White's HC1 or HC3)."""
    dof = model.covariance.dof

    def of_block(block: Block) -> Array:
        _, residual, q = model.parts(block)
        complement = 1 - np.vecdot(q, q)
        pinned = q[complement <= PINNED]
        divisor = complement if kind == "hc3" else math.sqrt(dof / rows.count)
        scores = q * (residual / np.where(complement > PINNED, divisor, np.inf))[:, None]
        return np.array([scores.T @ scores, pinned.T @ pinned])

    meat, pinned = rows.reduce(of_block)
    return Sandwich(kind, meat, pinned, dof)


def summed_scores(
    model: RowModel,
    rows: Rows,
    ways: Callable[[Block], list[Any]],
    *,
    ridge: bool,
    factors: bool = False,
) -> tuple[list[Array], Array, Array | None, Any]:
    """For each way to group the rows, the groups' scores in the order of their keys; `pinned`; for
    `ridge`, Σ q·qᵀ over all rows; and the first way's keys.

    A last column counts the rows, but for those that are alone in an absorbed level. With
    `factors`, each way is followed by the weighted sums of the whitened rows, and then of the
    residuals, of 1 and of the squares of the rows' first entry.
    """

    covariance = model.covariance
    # A residual is at most √(1 − leverage) times the length of them all, so few rows can be pinned.
    reach = covariance.sigma * math.sqrt(PINNED * rows.count)

    def of_block(block: Block) -> list[Any]:
        X, y = to_host(block.X), to_host(block.y)[:, 0]
        weights = np.ones(len(y)) if block.weights is None else to_host(block.weights)
        residual, root = y - model.equation(X)[:, 0], np.sqrt(weights)
        rounding = 1e-6 * np.abs(y).max()
        small = np.flatnonzero(~(np.abs(residual) > reach / root + rounding))
        q = root[small, None] * covariance.whiten(X[small])
        pinned = q[1 - np.vecdot(q, q) <= PINNED]
        share, centred = covariance.centred(X)
        pull, counted = weights * residual, 1.0 * (1 - weights * share > PINNED)
        terms: Any = (np.sqrt(share) * pull, None), (centred, pull), (counted, None)
        if factors:
            rest = np.column_stack(np.broadcast_arrays(residual, 1.0, share))
            terms += (np.sqrt(share) * weights, None), (centred, weights), (rest, weights)
        every = model.parts(block)[2] if ridge else q[:0]
        grams = np.array([pinned.T @ pinned, every.T @ every])
        return [grams, *(GroupSums.of(keys, terms) for keys in ways(block))]

    def whitened(intercept: Array, slopes: Array, rest: Array) -> Array:
        return np.column_stack([intercept, slopes @ covariance.root, rest])

    (pinned, sampling), *sums = rows.reduce(of_block, add_each, GROUPED_SCALE)
    keys, totals = zip(*(each.total() for each in sums), strict=True)
    sums = [whitened(*each[k : k + 3]) for each in totals for k in range(0, len(each), 3)]
    return sums, pinned, sampling if ridge else None, keys[0]


def clustered(
    model: RowModel, rows: Rows, groups: Keys, nesting: Nesting | None, *, ridge: bool = False
) -> Sandwich:
    """Rows that share a group may be correlated. Two ways to group them add up, less the pairs
    that both count (Cameron, Gelbach and Miller 2011)."""

    def ways(block: Block) -> list[Any]:
        first, *second = groups(block).astype(np.uint64, copy=False).T
        return [first, *second, *(scramble(first) + each for each in second)]

    sums, pinned, sampling, _ = summed_scores(model, rows, ways, ridge=ridge)
    counts = [int(np.count_nonzero(each[:, -1])) if nesting else len(each) for each in sums]
    if min(counts) < 2:
        raise InputError("Clustered standard errors need at least 2 groups, and there is one.")
    used, dof = sums[0][:, -1].sum() if nesting else rows.count, rows.count - model.parameters
    if nesting:
        dof += nesting.dof - nesting.largest * (rows.count - used)
        counts = [min(counts)] * len(counts)  # as fixest corrects two ways
    each = zip((1, 1, -1), counts, sums, strict=False)
    meat: Any = sum(sign * G / (G - 1) * S[:, :-1].T @ S[:, :-1] for sign, G, S in each)
    correction = (used - 1) / dof if dof > 0 else math.nan
    robust = Sandwich("cluster", correction * meat, pinned, min(counts) - 1, min(counts))
    robust = robust._replace(correction=correction)
    if min(counts) >= MANY_GROUPS:
        robust = robust._replace(spread=_well_spread(model.covariance, sums[:2]))
    return robust if sampling is None else with_prior(robust, model, sampling)


def _well_spread(covariance: Covariance, ways: list[Array]) -> Mask:
    """The coefficients to which many groups' scores clearly add. A term of one group leaves that
    no score, so its variance must also be near the classical one or above it."""
    rows, spread = covariance.coefficients(), []
    for sums in ways:
        squares = (sums[:, :-1] @ rows.T) ** 2
        variance = squares.sum(axis=0)
        large = variance > covariance.sigma**2 * np.vecdot(rows, rows) / 4
        spread.append(large & (squares.max(axis=0) < variance / 20))
    return np.asarray(np.all(spread, axis=0))


def more_doubt(few: Any, many: float) -> Any:
    """The factor on a variance of `few` degrees of freedom, whose t is taken to have `many`."""
    return np.maximum(stdtrit(few, 0.975) / stdtrit(many, 0.975), 1) ** 2


def with_prior(robust: Sandwich, model: RowModel, sampling: Array) -> Sandwich:
    """For ridge: the posterior's covariance, with its sampling part Σ q·qᵀ replaced by the robust
    one wherever that is larger. The rest of it is the doubt about the shrinkage."""
    variance = model.covariance.sigma**2
    if not np.isfinite(excess := robust.meat - variance * sampling).all():
        return classical(model.covariance)
    meat = variance * np.eye(len(excess)) + _positive_part(excess)
    return robust._replace(meat=meat, pinned=0 * meat)


def no_less(meat: Array, other: Array, apart: Array | None = None) -> Array:
    """The meat, raised to the other in the directions where that is larger. The span of some
    orthonormal columns is raised `apart`, so that its noise does not leak into the rest."""
    if not np.isfinite(excess := other - meat).all():
        return meat
    if apart is not None:
        own = apart @ apart.T
        rest = np.eye(len(own)) - own
        excess = own @ excess @ own + rest @ excess @ rest
    return np.asarray(meat + _positive_part(excess))


def no_less_within(meat: Array, span: Array, least: Array) -> Array:
    """The meat, raised to `least` in the coordinates of some orthonormal columns."""
    within = span.T @ meat @ span
    return np.asarray(meat + span @ (no_less(within, least) - within) @ span.T)


def raised(meat: Array, rows: Array, variances: Array, moves: Array) -> Array:
    """The meat, with at least these variances for the coefficients of these whitened rows. Each
    gains its doubt along one of the `moves`, less what it gains from the others', in no order."""
    lacking = ratio(variances - np.vecdot(rows @ meat, rows), variances)  # as a share
    short = (lacking > 0) & (np.vecdot(rows, moves) != 0)
    rows, moves = rows[short] / np.sqrt(variances[short])[:, None], moves[short]
    moves, lacking = moves / np.vecdot(rows, moves)[:, None], lacking[short]
    gains, added = (rows @ moves.T) ** 2, np.zeros(len(rows))
    steps = 1 / gains.sum(axis=1)
    for _ in range(SWEEPS):
        added = np.maximum(added + steps * (lacking - gains @ added), 0)
    added += np.maximum(lacking - gains @ added, 0)
    return np.asarray(meat + (added * moves.T) @ moves)


def _positive_part(symmetric: Array) -> Array:
    values, vectors = np.linalg.eigh(symmetric)
    return np.asarray((vectors * np.maximum(values, 0)) @ vectors.T)
