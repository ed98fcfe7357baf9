"""Checking coefficients: solve the problem again with each usual slip, and see which matches."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ridgewalk.core.arrays import Array
from ridgewalk.core.extended import Extended
from ridgewalk.core.inputs import as_numbers
from ridgewalk.core.polynomial import Expansion
from ridgewalk.core.problem import Problem
from ridgewalk.core.root import Root
from ridgewalk.descent.forecast import plain_descent
from ridgewalk.descent.terrain import Bowl
from ridgewalk.errors import InputError, quietly
from ridgewalk.studies.check.finding import Check

CLOSE = 1e-4  # what an honest stopping rule leaves
Slips = tuple[str, ...]


def check_coefficients(problem: Problem, given: ArrayLike, *, standardized: bool) -> Check:
    values, p = np.array(as_numbers(given, "coef"), np.float64).ravel(), problem.design.features
    if len(values) not in (p, p + 1):
        raise InputError(
            f"There are {len(values)} coefficients. Give {p}, or {p + 1} with the intercept."
        )
    subject, bowl = "Your coefficients are", Bowl(problem, None)
    if not np.abs(values).max() < 1e150:
        return Check(subject, ("diverged",), math.inf)
    if len(values) == p:
        return Check(subject, *_judge(bowl, values, standardized))
    verdicts = []
    for at in (0, p):
        slips, error = _judge(bowl, np.delete(values, at), standardized)
        slips = slips or _judge_intercept(problem, values[at], _rounding(values)[at], standardized)
        verdicts.append((slips, error))
    return Check(subject, *min(verdicts, key=lambda v: (bool(v[0]), v[0] == ("unknown",), v[1])))


def _rounding(values: Array) -> Array:
    """How far each value may have moved, if they were all copied to a few decimals or digits."""
    magnitude = np.floor(np.log10(np.abs(values) + (values == 0)))
    slack = np.zeros(len(values))
    for kept in range(2, 8):
        for unit in (np.full(len(values), 10.0**-kept), 10.0 ** (magnitude - kept)):
            steps = values / unit
            if np.abs(steps - steps.round()).max() < 1e-7 and np.abs(steps).max() >= 10:
                slack = np.maximum(slack, unit / 2)
    return slack


def _judge(bowl: Bowl, values: Array, standardized: bool) -> tuple[Slips, float]:
    problem, slack = bowl.problem, _rounding(values)
    asked, other = (1, problem.scales) if standardized else (problem.scales, 1)

    def miss(theta: Array, units: Array | float, slack: Array | float = slack) -> float:
        """Relative to the size of `theta`, and less what rounding explains."""
        beyond = np.maximum(np.abs(values * units - theta) - slack * units, 0)
        return float(bowl.error(beyond) / (bowl.error(theta) or 1))

    error, shown = miss(bowl.optimum, asked), miss(bowl.optimum, asked, 0)
    if error <= 1e-7:
        return (), shown
    wrong_units = "data units" if standardized else "standardised units"
    with quietly():
        candidates = [((), bowl.optimum), *_slipped(problem, bowl.optimum)]
    matches = [(miss(theta, asked), slips) for slips, theta in candidates[1:]]
    if problem.design.standardize:
        matches += [(miss(theta, other), (*slips, wrong_units)) for slips, theta in candidates]
    # A small error is only put down to a slip that explains it to the last digits.
    enough = min(CLOSE, error / 30) if error > CLOSE else 1e-11 * (not slack.any()) - 1e-300
    if explained := [slips for distance, slips in matches if distance <= enough]:
        return min(explained, key=len), shown
    return () if error <= CLOSE else (_unfinished(bowl, values * asked),), shown


def _slipped(problem: Problem, optimum: Array) -> Iterator[tuple[Slips, Array]]:
    """What θ comes out as with each slip."""
    design, n, scales = problem.design, problem.design.summary.weight, problem.scales
    yield ("sign",), -optimum
    for slip, factor in (("factor of 2", 2), ("factor of n", n)):
        yield (slip,), optimum * factor
        yield (slip,), optimum / factor

    def solved(alpha: float, l1: float = problem.l1, **changes: Any) -> Array:
        changed = replace(design, **changes) if changes else design
        return np.asarray(Problem.of(changed, alpha, l1).solve().coef * scales)

    alpha = float(problem.alphas[0])
    if design.fit_intercept:
        yield ("no intercept",), solved(alpha, fit_intercept=False)
    if not (alpha or problem.l1):
        return
    factors: dict[str, list[float]] = {
        "missing penalty": [0],
        "mean-scale penalty": [n, 2 * n, n / 2],
        "penalty factor of 2": [2, 0.5],
        "penalty over n": [1 / n],
    }
    for slip, each in factors.items():
        for factor in each:
            yield (slip,), solved(alpha * factor) if alpha else solved(0, problem.l1 * factor)
    if alpha and problem.l1:
        yield ("missing penalty",), solved(alpha, 0)
        yield ("missing penalty",), solved(0, 0)
    if design.standardize:
        yield ("not standardised",), solved(alpha, standardize=False)
        shrink = n / (n - 1) if n > 1 else 1
        yield ("sample sd",), (theta := solved(alpha * shrink, problem.l1 * math.sqrt(shrink)))
        yield ("sample sd",), theta * math.sqrt(shrink)
    if design.fit_intercept:
        yield ("penalised intercept",), _with_ones(problem, alpha)
        yield ("penalised intercept", "mean-scale penalty"), _with_ones(problem, alpha * n)


def _with_ones(problem: Problem, alpha: float) -> Array:
    """θ when the intercept is one more penalised column, of ones."""
    root, scales = problem.design.summary.root(), problem.scales
    mean = Extended.of(np.concatenate([[1], root.mean.high / np.append(scales, 1)]))
    x = np.insert(root.x / scales, 0, 0, axis=1)
    summary = Root(Expansion(x.shape[1]), root.count, root.weight, mean, x, root.xy, root.yy)
    return Problem.from_summary(summary, alpha, problem.l1, fit_intercept=False).solve().coef[1:]


def _unfinished(bowl: Bowl, theta: Array) -> str:
    """Whether θ looks like the end of a descent that was cut short, or that blew up."""
    objective, curvature, offset = bowl.objective, bowl.problem.curvature, theta - bowl.optimum
    if objective.cost(theta) > 100 * bowl.height:
        return "diverged"
    if objective.cost(theta) >= bowl.height:
        return "unknown"
    rates = curvature.stable_rate * np.append(
        np.geomspace(1e-4, 0.3, 8), np.linspace(0.35, 0.99, 17)
    )
    ends = plain_descent(bowl, rates, np.unique(np.geomspace(1, 1e9, 400).astype(int)))
    on_the_path = np.linalg.norm(ends - theta, axis=-1).min() < 0.15 * np.linalg.norm(offset)
    flattest = bowl.bend(theta, offset) / (offset @ offset) < curvature.largest / 20
    return "not converged" if on_the_path or flattest or bowl.error(offset) < 0.03 else "unknown"


def _judge_intercept(problem: Problem, b: float, slack: float, standardized: bool) -> Slips:
    """On centred features, the target's mean or 0 is as right as the usual one."""
    summary, solution, level = problem.design.summary, problem.solve(), problem.design.mean.high[-1]
    terms = np.abs(problem.means) @ np.abs(solution.coef) + summary.sd[-1]

    def near(*values: float) -> bool:
        return any(abs(b - value) <= CLOSE * (terms + abs(value)) + slack for value in values)

    if near(solution.intercept, *([level, 0.0] * standardized)):
        return ()
    lost = level * problem.alpha / (summary.weight + problem.alpha)
    return (
        ("penalised intercept",)
        if near(level - lost, solution.intercept - lost)
        else ("intercept",)
    )
