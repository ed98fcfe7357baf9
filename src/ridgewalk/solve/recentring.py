"""A problem with its penalty on the powers of centred columns, and the way back."""

from dataclasses import replace

import numpy as np

from ridgewalk.data.recentred import Recentred, uncentring
from ridgewalk.solve.problem import Problem
from ridgewalk.solve.solution import Solution


def recentred(problem: Problem) -> Problem:
    """The same one if it has no powers, or no intercept to take up the centre."""
    plain = problem.feature_map
    features = Recentred.of(plain, tuple(problem.summary.mean.high[: plain.width].tolist()))
    if features is plain or not problem.policy.fit_intercept:
        return problem
    penalty = problem.stated
    if penalty.prior is not None:
        change = uncentring(features, inverse=True)[1:, 1:]
        penalty = replace(penalty, prior=change @ penalty.at(1).prior_of(plain.size))
    return problem.under(problem.policy.on(problem.rows.with_features(features)), penalty)


def uncentred(solution: Solution, plain: Problem) -> Solution:
    """With the coefficients of the problem that was `recentred`."""
    if not isinstance(features := solution.equation.feature_map, Recentred):
        return solution
    change, own = plain.feature_map.change_to(features.base), solution.equation.coef
    found = change.coefficients(own).high
    lost = np.log10((abs(change.matrix) @ np.abs(own.high) + 1e-300) / (np.abs(found) + 1e-300))
    intercept, coef = (found[0, 0], found[1:, 0]) if plain.one_target else (found[0], found[1:].T)
    return replace(
        solution,
        coef=coef,
        intercept=intercept,
        standardized_coef=coef * plain.summary.spread[: plain.size],
        theta=plain.join(intercept, coef),
        digits=max(solution.digits - float(lost.max()), 0),
    )
