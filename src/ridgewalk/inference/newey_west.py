"""The covariance of coefficients when noise lasts from one time to the next."""

import math

import numpy as np

from ridgewalk.data.rows import Block, Rows
from ridgewalk.data.sampling import scramble
from ridgewalk.errors import InputError
from ridgewalk.inference.bartlett import bias_of, lags_for, local_loss, windows
from ridgewalk.inference.covariance import Covariance
from ridgewalk.inference.influence import PINNED, RowModel
from ridgewalk.inference.sandwich import (
    Keys,
    Nesting,
    Sandwich,
    clustered,
    no_less,
    summed_scores,
    with_prior,
)
from ridgewalk.numerics.arrays import Array, Mask

FEWEST_PERIODS, MOST_PERIODS, WORK = 16, 256, 2e9  # each period costs terms³


def newey_west(
    model: RowModel,
    rows: Rows,
    times: Keys,
    lags: int | None,
    *,
    ridge: bool = False,
    unlisted: Mask | None = None,
) -> Sandwich:
    """Rows may be correlated with those up to `lags` times away, with Bartlett's weights. Rows
    of one time are summed first (Driscoll and Kraay 1998). `unlisted` terms choose no lag."""
    (sums, factors), pinned, sampling, every = summed_scores(
        model, rows, lambda block: [times(block) + 0], ridge=ridge, factors=True
    )
    scores, count, chosen = sums[:, :-1], len(sums), lags is None
    pinned = pinned + _pinned_times(factors)
    if lags is None:
        # The terms' own scores, since rounding may turn the whitened ones any way.
        slopes = model.covariance.coefficients()[1:][slice(None) if unlisted is None else ~unlisted]
        slopes = slopes / (np.linalg.norm(slopes, axis=1, keepdims=True) + 1e-300)
        lags = lags_for(np.column_stack([scores[:, 0], scores @ slopes.T]))
    elif lags >= count:
        raise InputError(f"--lags is {lags:,}, and there are {count:,} times. Give fewer.")
    summed, dof = windows(scores, lags), min(model.covariance.dof, count - 1)
    robust = Sandwich("hac", summed.T @ summed, pinned, dof, count, lags)
    if chosen and model.covariance.sigma > 0:
        local = 0 * pinned if ridge else _local_loss(model, rows, times, every, lags)
        robust = _corrected(robust, factors, local, model.covariance, rows.count)
    # Where each time has an effect of its own, the level's score is only rounding.
    if (at_once := float(scores[:, 0] @ scores[:, 0])) > PINNED * model.covariance.sigma**2:
        robust = robust._replace(lasting=robust.meat[0, 0] / at_once)
    return robust if sampling is None else with_prior(robust, model, sampling)


def within_groups(
    lasting: Sandwich,
    model: RowModel,
    rows: Rows,
    every: Array,
    nesting: Nesting | None,
    local: Array | None,
    *,
    ridge: bool,
) -> Sandwich:
    """For a panel at `every` time, in which a group's rows may also be correlated however far
    apart: the clustered covariance plus the `lasting` one, less the pairs of rows that both count
    (Thompson 2011). It is no less than either, within the `local` directions and outside them.

    Spells of lags + 1 times hold a group's pairs with Bartlett's weights, on average.
    """
    starts = np.sort(every)[:: (lasting.lags or 0) + 1]

    def spells(block: Block) -> Array:
        spell = starts.searchsorted(block.times, "right").astype(np.uint64)
        return np.asarray(scramble(block.groups) + spell[:, None])

    groups = clustered(model, rows, lambda block: block.groups, nesting, ridge=ridge)
    both = clustered(model, rows, spells, nesting, ridge=ridge)
    meat = no_less(groups.meat, groups.meat + lasting.meat - both.meat, local)
    meat = no_less(meat, lasting.meat, local)
    lasting = lasting._replace(meat=meat, dof=min(lasting.dof, groups.dof), groups=groups.units)
    return lasting._replace(correction=groups.correction, spread=groups.spread)


def _pinned_times(factors: Array) -> Array:
    """`pinned` for the times whose mean is fitted exactly, as when each has a term of its own.
    Their residuals add up to 0, whatever noise they share."""
    q = factors[:, :-3] / np.sqrt(factors[:, -2:-1]) / _units(factors)
    pinned = q[np.abs(1 - np.vecdot(q, q)) < PINNED]
    return np.asarray(pinned.T @ pinned)


def _units(factors: Array) -> Array:
    """Of the whitened rows' entries. The first serves all eliminated levels."""
    return np.append(math.sqrt(factors[:, -1].sum()) or 1, np.ones(factors.shape[1] - 4))


def _local_loss(model: RowModel, rows: Rows, times: Keys, every: Array, lags: int) -> Array:
    """`local_loss` of the slopes, in periods of equally many of `every` time."""
    size = model.covariance.root.shape[1]
    step = math.ceil(len(every) / np.clip(WORK // (size + 1) ** 3, FEWEST_PERIODS, MOST_PERIODS))
    starts = every[::step]

    def of_block(block: Block) -> Array:
        periods = np.searchsorted(starts, times(block), "right") - 1
        q, grams = model.parts(block)[2][:, 1:], np.zeros((len(starts), size, size))
        for period in np.unique(periods):
            own = q[periods == period]
            grams[period] = own.T @ own
        return grams

    return np.pad(local_loss(rows.reduce(of_block, scale=10), (lags + 1) / step), (1, 0))


def _corrected(
    plain: Sandwich, factors: Array, local: Array, covariance: Covariance, count: int
) -> Sandwich:
    """With its bias added back, as Bell and McCaffrey (2002) correct clusters by a working model.

    Adding is steadier than scaling where the residuals show little, as for a short event's term.
    """
    q, (residuals, weights, _), units = factors[:, :-3], factors[:, -3:].T, _units(factors)
    width = ((plain.lags or 0) + 1) / len(factors)
    bias = bias_of(q / units, residuals / covariance.sigma, weights, plain.lags or 0)
    # The rest, such as what differs within a time, loses this much as its scores add up to 0
    # (Kiefer and Vogelsang 2005), and as residuals are smaller than the noise.
    kept, identity = (1 - width + width**2 / 3) * covariance.dof / count, np.eye(len(units))
    stretch = identity + (kept**-0.5 - 1) * (identity - bias.covered)
    meat = stretch @ (plain.meat / np.outer(units, units)) @ stretch
    # Of that rest, a term that lives in a few times loses more.
    excess, vectors = np.linalg.eigh(local - (1 - kept) * identity)
    brief = (identity - bias.covered) @ vectors * np.sqrt(np.maximum(excess, 0) / kept)
    meat = (meat + covariance.sigma**2 * (bias.lost + brief @ brief.T)) * np.outer(units, units)
    # The wider the window, the less sure its sum. Satterthwaite's degrees of freedom are
    # 1.5 / width for a stationary term, and somewhat fewer for a trend.
    dof = min(plain.dof, 1.25 / width)
    otherwise = covariance.sigma**2 * bias.if_wandering * np.outer(units, units)
    corrected = plain._replace(meat=meat, dof=dof, width=width)
    return corrected._replace(wandering=bias.wandering, if_wandering=otherwise)
