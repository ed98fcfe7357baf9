"""What the coefficients come out as with each usual slip."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from ridgewalk.data.features import Identity
from ridgewalk.numerics.arrays import Array
from ridgewalk.numerics.double_double import DoubleDouble
from ridgewalk.solve.accuracy import AccuracyPolicy
from ridgewalk.solve.problem import Problem
from ridgewalk.studies.check.finding import Slips, penalty_slips
from ridgewalk.studies.check.freedom import constants


def slipped(problem: Problem, optimum: Array) -> Iterator[tuple[Slips, Array]]:
    """What θ comes out as with each slip."""
    policy, n, scales = problem.policy, problem.summary.weight, problem.scales
    yield ("sign",), -optimum
    for slip, factor in (("factor of 2", 2), ("factor of n", n)):
        yield (slip,), optimum * factor
        yield (slip,), optimum / factor

    def solved(
        alpha: float, l1: float = problem.l1, policy: AccuracyPolicy = policy, **changes: Any
    ) -> Array:
        penalty = replace(problem.penalty.at(alpha, l1), **changes)
        return np.asarray(Problem.of(policy, penalty).solution.coef * scales)

    alpha = float(problem.alphas[0])
    if policy.fit_intercept and not constants(problem).any():
        yield ("no intercept",), solved(alpha, policy=replace(policy, fit_intercept=False))
    if not (alpha or problem.l1):
        return
    if alpha:
        for slip, factors in penalty_slips("alpha", n).items():
            yield from (((slip,), solved(alpha * factor)) for factor in factors)
    if problem.l1:
        for slip, factors in penalty_slips("l1", n).items():
            yield from (((slip,), solved(alpha, problem.l1 * factor)) for factor in factors)
    if alpha and problem.l1:
        yield ("missing penalty",), solved(0, 0)
    if alpha and not (problem.l1 or problem.objective.wide):
        yield from _misformed(problem)
    if problem.penalty.standardize:
        yield ("not standardised",), solved(alpha, standardize=False)
        shrink = n / (n - 1) if n > 1 else 1
        yield ("sample sd",), (theta := solved(alpha * shrink, problem.l1 * math.sqrt(shrink)))
        yield ("sample sd",), theta * math.sqrt(shrink)
    if policy.fit_intercept:
        yield ("penalised intercept",), _with_ones(problem, alpha)
        yield ("penalised intercept", "mean-scale penalty"), _with_ones(problem, alpha * n)


def _misformed(problem: Problem) -> Iterator[tuple[Slips, Array]]:
    """θ from normal equations that have something else in the place of alpha·I."""
    objective, carrier = problem.objective, constants(problem)
    root, ridge = objective.root, objective.ridge
    gram, right = root.T @ root, root.T @ objective.target
    for slip, added in (("forgotten identity", ridge.max()), ("penalty sign", -np.diag(ridge))):
        yield (slip,), np.linalg.lstsq(gram + added, right)[0] * ~carrier


def _with_ones(problem: Problem, alpha: float) -> Array:
    """θ when the intercept is one more penalised column, of ones."""
    root, scales = problem.summary.to_qr(), problem.scales
    means = root.mean.high / np.append(scales, 1)
    means[:-1][constants(problem)] = 0  # the student's own column of ones is this one
    mean = DoubleDouble.of(np.concatenate([[1], means]))
    x = np.insert(root.R / scales, 0, 0, axis=1)
    features = Identity(x.shape[1])
    summary = replace(root, feature_map=features, mean=mean, R=x, precision=None, magnitudes=None)
    return Problem.from_summary(summary, alpha, problem.l1, fit_intercept=False).solution.coef[1:]


def implied_penalties(problem: Problem, theta: Array) -> Iterator[tuple[str, float]]:
    """Values of alpha or l1 for which θ may be the answer, the roundest first.

    At an optimum the gradient vanishes along θ, and that is linear in either penalty.
    """
    objective, weight = problem.objective, problem.summary.weight
    slope, held = theta @ objective.gradient(theta), theta * problem.penalty.penalized(len(theta))
    if not held.any():
        return
    implied = {"alpha": problem.alpha - weight * slope / (held @ held)}
    if problem.l1:
        implied["l1"] = problem.l1 - slope / np.abs(held).sum()
    # In a round bowl an unfinished descent is on the path too, so only a round value tells.
    digits = (1, 2) if problem.curvature.condition < 1.01 else (1, 2, 17)
    for name, value in implied.items():
        if 0 < value < math.inf:
            yield from ((name, float(f"{value:.{kept}g}")) for kept in digits)
