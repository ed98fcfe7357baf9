"""Leave-one-out as real refits would give it, for the rows on which the closed form differs.

The closed form keeps the scales of all the rows, and gives a level that has lost its only row no
effect. A refit standardises the other rows by themselves, and predicts the average level.
"""

import functools

import numpy as np

from ridgewalk.data.categories import as_predicted
from ridgewalk.data.qr import QRSummary
from ridgewalk.data.rows import Block
from ridgewalk.numerics.arrays import Array, Indices, to_host
from ridgewalk.selection.folds import each_alone
from ridgewalk.selection.holdout import RidgeFold
from ridgewalk.selection.partition import Partition
from ridgewalk.solve.accuracy import SCORES
from ridgewalk.solve.problem import Problem

SMALL_SHARE = 0.02  # of a column's squares: without such a row, its penalty changes by as little
TOLERATED = 0.01  # of the squared errors, so half a per cent of their root
BUDGET = 2e9  # refits × terms × rank², which takes a second or two
MOST_REFITS = 500


def refitted_mse(problem: Problem, closed_form: float) -> float:
    """The leave-one-out error at the problem's own alpha, given that of the closed form."""
    policy, penalty, summary = problem.policy, problem.penalty, problem.summary
    standardized = penalty.standardize and not penalty.is_zero
    if not (standardized or _may_have_lone_level(problem)):
        return closed_form
    whole = policy.factor(penalty, SCORES)
    found = problem.rows.reduce(functools.partial(_harm, problem))
    positions, harm = (np.concatenate(each) for each in zip(*found, strict=True))
    order = np.argsort(-harm)
    left = np.cumsum(harm[order][::-1])[::-1]  # the harm of each row and of all that do less
    affordable = min(max(int(BUDGET / (problem.size * whole.rank**2 + 1)), 3), MOST_REFITS)
    chosen = np.sort(positions[order][left > TOLERATED * closed_form * summary.weight][:affordable])
    if not len(chosen):
        return closed_form
    change, folds = 0.0, each_alone(chosen)
    for train, test in Partition.of(policy.rows_of(whole), folds, QRSummary).sides():
        real = policy.factorize(train, penalty, whole=whole), as_predicted(test, train)
        closed = policy.factorize(train, penalty, whole.basis.scales, whole), test
        for sign, (factor, held_out) in (1, real), (-1, closed):
            assert factor  # as only a Gram summary can fail
            change += sign * RidgeFold(factor, held_out).errors(penalty.alphas)[0].item()
    refitted = max(closed_form + change / summary.weight, 0.0)
    # Where the closed form is as good as promised, it stands, and agrees with the search's curve.
    return closed_form if abs(refitted - closed_form) < TOLERATED / 2 * closed_form else refitted


def _may_have_lone_level(problem: Problem) -> bool:
    """The summary has each level's share of the weight, which without weights gives its rows."""
    summary = problem.summary
    for start, stop, reference, *_ in problem.feature_map.categories:
        shares = summary.mean.high[start:stop]
        least = min(shares.min(), 1 - shares.sum() if reference else 1)
        if problem.rows.weighted or least * summary.count < 1.5:
            return True
    return False


def _harm(problem: Problem, block: Block) -> list[tuple[Indices, Array]]:
    """Some rows' positions, and by how much a refit may change each one's squared error."""
    summary, p = problem.summary, problem.size
    weights = block.host_weights
    centred = to_host(block.centred(summary.mean[:p]))
    rest = np.maximum(1 - weights / summary.weight, 1e-300)
    share = centred**2 * (weights / rest)[:, None] / np.maximum(summary.squares[:p], 1e-300)
    alone = np.zeros(len(block), bool)
    for start, stop, reference, _ in problem.feature_map.categories:
        alone |= (share[:, start:stop] > 1 - 1e-9).any(axis=1)
        first = reference & (to_host(block.X)[:, start:stop].sum(axis=1) == 0)
        alone |= first & np.isclose(summary.mean.high[start:stop].sum(), rest, 1e-12, 0)
    harm = np.where(alone, np.inf, 0)
    penalty = problem.penalty
    if penalty.standardize and not penalty.is_zero:
        share[:, list(penalty.unscaled)] = 0
        if len(own := np.flatnonzero((share.max(axis=1, initial=0) > SMALL_SHARE) & ~alone)):
            harm[own] = _by_rescaling(problem, block.take(own), share[own], rest[own])
    return [(block.position[harm > 0], harm[harm > 0])]


def _by_rescaling(problem: Problem, block: Block, share: Array, rest: Array) -> Array:
    """To first order, a change ΔΛ in the penalty moves a prediction by xᵀH⁻¹·ΔΛ·θ / (1 − h)."""
    policy, penalty = problem.policy, problem.penalty
    spectrum = policy.spectrum(policy.factor(penalty, SCORES))
    weights = block.host_weights
    summary, solution = spectrum.factor.summary, problem.solution
    x = summary.feature_map.centred(to_host(block.X), summary.mean[: problem.size])
    along = x @ spectrum.directions
    weighed = along / spectrum.eigenvalues(penalty.alphas).T
    pull = spectrum.as_given(spectrum.V @ weighed.T).T
    leverage = weights * (np.vecdot(weighed, along) + policy.fit_intercept / summary.weight)
    complement = np.maximum(1 - leverage, 1e-12)
    error = to_host(block.y - solution.equation(block.X))[:, 0] / complement
    without = solution.coef - pull * (weights * error)[:, None]
    # Measured against the new penalty, so that a column which loses nearly all its spread shows.
    change = rest[:, None] / np.maximum(1 - share, 1e-12) - 1
    ridge = penalty.alphas * penalty.ridge_root(problem.summary) ** 2
    moved = np.abs(np.vecdot(pull * ridge * change, without)) / complement
    return np.asarray(weights * moved * (2 * np.abs(error) + moved))
