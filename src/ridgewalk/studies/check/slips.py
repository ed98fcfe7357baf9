"""What the coefficients come out as with each usual slip."""

import math
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from typing import Any

import numpy as np

from ridgewalk.data.array_rows import array_rows
from ridgewalk.data.features import Identity
from ridgewalk.numerics.arrays import Array
from ridgewalk.numerics.double_double import DoubleDouble
from ridgewalk.solve.accuracy import AccuracyPolicy
from ridgewalk.solve.problem import Problem
from ridgewalk.studies.check.finding import Slips, penalty_slips
from ridgewalk.studies.check.freedom import constants
from ridgewalk.studies.check.setups import Data, Setup


def slipped(data: Data) -> Iterator[tuple[Slips, Array]]:
    """What the slopes of θ come out as with each slip, the likeliest first."""
    yield from _misposed(data)
    if not (data.problem.l1 or data.problem.standard.objective.wide):
        yield from _misformed(data)


def _misposed(data: Data) -> Iterator[tuple[Slips, Array]]:
    """The exact answers to slightly different problems."""
    problem = data.problem.standard
    optimum, sd = problem.solution.theta.ravel(), problem.summary.sd
    policy, n, scales = problem.policy, problem.summary.weight, problem.scales
    yield ("sign",), -optimum
    for slip, factor in (("factor of 2", 2), ("factor of n", n)):
        yield (slip,), optimum * factor
        yield (slip,), optimum / factor
    yield ("standardised target",), optimum / (sd[-1] or 1)

    def solved(
        alpha: float, l1: float = problem.l1, policy: AccuracyPolicy = policy, **changes: Any
    ) -> Array:
        penalty = replace(problem.penalty.at(alpha, l1), **changes)
        return np.asarray(Problem.of(policy, penalty).solution.coef * scales)

    alpha = float(problem.alphas[0])
    if policy.fit_intercept and not constants(problem).any():
        yield ("no intercept",), solved(alpha, policy=replace(policy, fit_intercept=False))
    if not policy.fit_intercept:
        yield ("extra intercept",), solved(alpha, policy=replace(policy, fit_intercept=True))
    if data.weighted:
        X, y = data.raw.X * scales, data.raw.y
        rows = array_rows(X, y, None, 1)
        yield ("missing weights",), solved(alpha, policy=AccuracyPolicy(rows, policy.fit_intercept))
    if not (alpha or problem.l1):
        return
    if alpha:
        for slip, factors in penalty_slips("alpha", n).items():
            yield from (((slip,), solved(alpha * factor)) for factor in factors)
        yield ("factor of n", "mean-scale penalty"), n * solved(alpha * n)  # only XᵀX is averaged
    if problem.l1:
        for slip, factors in penalty_slips("l1", n).items():
            yield from (((slip,), solved(alpha, problem.l1 * factor)) for factor in factors)
    if alpha and problem.l1:
        yield ("missing penalty",), solved(0, 0)
    elif alpha:  # the same number, given to scikit-learn's other estimator
        yield ("lasso for ridge",), solved(0, data.problem.alpha)
    else:
        yield from ((("ridge for lasso",), solved(data.problem.l1 * k, 0)) for k in (1, n))
    if problem.penalty.is_weighted:
        yield ("penalised free slope",), solved(alpha, weights=None)
    elif problem.size > 1:
        yield ("unpenalised slope",), solved(alpha, weights=np.zeros(1))
    if not problem.penalty.standardize:
        yield ("standardised",), (theta := solved(alpha, standardize=True))
        yield ("standardised",), theta * sd[:-1]
    else:
        yield ("not standardised",), solved(alpha, standardize=False)
        shrink = n / (n - 1) if n > 1 else 1
        yield ("sample sd",), (theta := solved(alpha * shrink, problem.l1 * math.sqrt(shrink)))
        yield ("sample sd",), theta * math.sqrt(shrink)
    if policy.fit_intercept:
        yield ("penalised intercept",), _with_ones(problem, alpha)
        yield ("penalised intercept", "mean-scale penalty"), _with_ones(problem, alpha * n)


def _misformed(data: Data) -> Iterator[tuple[Slips, Array]]:
    """θ from normal equations that were written wrongly, with or without a column of ones."""
    problem, setups = data.problem.standard, [data.slopes]
    if problem.policy.fit_intercept:
        setups.append(data.raw.with_ones(0))
    for setup in setups:
        with np.errstate(all="ignore"):
            found = list(_closed_forms(data, setup))
        for slip, theta in found:
            if np.abs(theta).max() < 1e150:
                yield (slip,), theta[-problem.size :] * ~constants(problem)


def _closed_forms(data: Data, setup: Setup) -> Iterator[tuple[str, Array]]:
    def solve(matrix: Array, right: Array) -> Array:
        return np.asarray(np.linalg.lstsq(matrix, right)[0])

    to_sums = data.w.sum() / setup.w.sum()
    gram, right, alpha = setup.gram * to_sums, setup.back(setup.y) * to_sums, setup.ridge * to_sums
    penalty = alpha * np.diag(setup.penalized)
    yield "missing inverse", (gram + penalty) @ right
    if setup.size > 1:
        yield "elementwise inverse", (1 / (gram + penalty)) @ right
        yield "columns fitted apart", right / np.diag(gram + penalty)
    for even in islice(data.unweighted(setup), 1):  # centred and scaled with the weights
        scale = len(even.y) / even.w.sum()
        yield "missing weights", solve(even.gram * scale + penalty, even.back(even.y) * scale)
    if not alpha:
        return
    yield "forgotten identity", solve(gram + alpha, right)
    yield "penalty sign", solve(gram - penalty, right)
    yield "penalty outside the inverse", solve(gram, right) + penalty @ right
    yield "penalty multiplied", solve(gram * (1 + alpha), right)
    shifted = replace(setup, X=setup.X + alpha)
    yield "alpha added to X", solve(shifted.gram, shifted.back(setup.y))
    squares, V = np.linalg.eigh(gram)
    root = V * np.sqrt(np.maximum(squares, 0)) @ V.T
    yield "unsquared singular values", solve(gram + alpha * root, right)
    yield "constant penalty", solve(gram, right - np.diag(penalty))
    if data.has_rows and data.problem.penalty.standardize:
        for low, high in np.percentile(setup.X, [[0, 100], [25, 75]], axis=0):
            yield "other scaling", solve(gram + penalty * (high - low) ** 2, right)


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
    """Values of alpha or l1, in the convention, that may give these slopes; the roundest first.

    At an optimum the gradient vanishes along θ, and that is linear in either penalty.
    """
    plain, weight = problem.standard, problem.summary.weight
    slope, held = theta @ plain.gradient(theta), theta * problem.penalty.penalized(len(theta))
    if not held.any():
        return
    implied = {"alpha": (plain.alpha - weight * slope / (held @ held)) / problem.alpha_scale}
    if problem.l1:
        implied["l1"] = (plain.l1 - slope / np.abs(held).sum()) * problem.cost_scale
    # If all curvatures are equal, an unfinished descent is exactly some ridge solution. Only a
    # value of one or two digits then shows that a penalty was meant.
    digits = (1, 2) if plain.curvature.condition < 1.01 else (1, 2, 17)
    for name, value in implied.items():
        if 0 < value < math.inf:
            yield from ((name, float(f"{value:.{kept}g}")) for kept in digits)
