"""The shape of uneven noise along one score: where it bends or steps, and how it ends."""

from itertools import product
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from ridgewalk.model.measuring.noise_scores import FEWEST_A_SIDE
from ridgewalk.numerics.arrays import Array, Indices

CLEAR = 3.7  # standard errors; the best of all cuts through smooth noise seldom has more
ALIKE = 4  # squared standard errors, within which two places or shapes fit as well
RAMP = 0.0025  # of the rows on each side of a step, whose place another sample would shift
NEAR = 30  # rows; fewer between a knot and a step or an end say too little
SLOPED = 0.25  # the prior odds that a stretch on one side of a cut is not flat


def first_knots(score: Array) -> Array:
    """More for more rows, and closer together in the tails. A median is among them, and for a
    column that is mostly one value, the quantiles of its distinct values."""
    count = 3 if len(score) < 150 else 5 if len(score) < 1500 else 9
    shares = (1 - np.cos(np.linspace(0, np.pi, count))).round(9) / 2
    knots = np.unique(np.quantile(score, shares, method="nearest"))
    if len(knots) <= count / 2:
        knots = np.union1d(knots, np.quantile(np.unique(score), shares[::2], method="nearest"))
    return knots


def with_tails(score: Array, knots: Array) -> Array:
    """And one in each long thin tail, or its many near rows would set the slope of its far ones."""
    ordered, more = np.sort(score), []
    for end, inner, row in (0, 1, NEAR), (-1, -2, -1 - NEAR):
        tail = (score - knots[inner]) / (knots[end] - knots[inner])
        if np.count_nonzero(tail > 0) > 5 * NEAR and np.count_nonzero(tail > 3 / 4) < NEAR:
            more.append(ordered[row])
    return np.union1d(knots, more)


def hats(score: Array, knots: Array) -> Array:
    """Each row's share in the value at each knot."""
    return np.column_stack([np.interp(score, knots, peak) for peak in np.eye(len(knots))])


def more_knots(score: Array, knots: Array, errors: Array) -> Array:
    """With one at a bend, or one on each side of a step, if the `errors` of a fit at these knots
    clearly have that. Their variance is 1."""
    order = np.argsort(score, kind="stable")
    score, cuts = score[order], _cuts(score[order])
    basis = np.linalg.qr(hats(score, knots))[0]
    both = np.column_stack([errors[order] - basis @ (errors[order] @ basis), basis])
    x = (score - score[0]) / np.ptp(score)
    at = x[cuts]

    def up_to(values: Array) -> Array:
        return np.asarray(values.cumsum(axis=0)[cuts])

    def size(products: Array, squares: Array) -> Array:
        """Rao's score statistic of a new term, from its products with both and with itself."""
        free = squares - np.sum(products[:, 1:] ** 2, axis=1)
        return np.asarray(np.abs(products[:, 0]) / np.sqrt(np.maximum(free, 1e-10 * (cuts + 1))))

    steps = size(up_to(both), up_to(np.ones(len(x))))
    bends = size(
        at[:, None] * up_to(both) - up_to(x[:, None] * both),
        at**2 * (cuts + 1) - 2 * at * up_to(x) + up_to(x**2),
    )
    step, bend = steps.max(initial=0), bends.max(initial=0)
    if max(step, bend) < CLEAR:
        return knots
    if bend**2 > step**2 - ALIKE:
        return np.union1d(knots, score[cuts[bends.argmax()]])
    places, ramp = cuts[steps**2 > step**2 - ALIKE], int(RAMP * len(x))
    first, last = max(places[0] - ramp, 0), min(places[-1] + 1 + ramp, len(x) - 1)
    low, high = np.take(score, [first - NEAR, last + NEAR], mode="clip")
    return np.union1d(knots[(knots <= low) | (knots >= high)], score[[first, last]])


def last_slope(score: Array, logs: Array, variance: float) -> float:
    """By how much `logs` of that variance still rise where the score ends, in a unit of it.

    They may lie on one line, or be cut anywhere into two stretches that are each flat or sloped.
    The last slopes of all these, if positive, are averaged by their evidence. Slopes and the jump
    at the cut are of the order of 1."""
    order = np.argsort(score, kind="stable")
    x, y = score[order], logs[order] - logs.mean()
    sums = np.cumsum([np.ones(len(x)), x, y, x * x, x * y], axis=1)
    cuts = _cuts(x)
    cuts = cuts[x[cuts + 1] < x[-1]]  # one value cannot show that they have stopped rising
    whole, before, after = (
        _Stretch.of(each, variance)
        for each in (sums[:, -1:], sums[:, cuts], sums[:, -1:] - sums[:, cuts])
    )
    jump = _evidence(before.rows * after.rows / len(x), before.total, variance)
    jump -= np.log(max(len(cuts), 1))
    evidence, slopes = [whole.evidence], [whole.slope]
    for first, last in product((0, 1), repeat=2):
        sloped = first * before.evidence + last * after.evidence + (first + last) * np.log(SLOPED)
        evidence.append(jump + sloped)
        slopes.append(last * after.slope)
    return float(softmax(np.concatenate(evidence)) @ np.concatenate(slopes).clip(0))


class _Stretch(NamedTuple):
    rows: Array
    total: Array
    slope: Array
    evidence: Array  # for a slope

    @staticmethod
    def of(sums: Array, variance: float) -> "_Stretch":
        rows, x, y, xx, xy = sums
        xx, xy = np.maximum(xx - x * x / rows, 0), xy - x * y / rows
        return _Stretch(rows, y, xy / (xx + variance), _evidence(xx, xy, variance))


def _evidence(xx: Array, xy: Array, variance: float) -> Array:
    """The log Bayes factor of a standard normal coefficient against none."""
    return np.asarray(xy**2 / variance / (xx + variance) - np.log1p(xx / variance)) / 2


def _cuts(ordered: Array) -> Indices:
    """The rows after which the value changes, with enough on each side."""
    cuts = np.flatnonzero(np.diff(ordered) > 0)
    return cuts[(cuts + 1 >= FEWEST_A_SIDE) & (cuts + 1 <= len(ordered) - FEWEST_A_SIDE)]
