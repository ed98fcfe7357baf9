"""Checking coefficients: solve the problem again with each usual slip, and see which matches."""

import math
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from ridgewalk.data.inputs import as_numbers
from ridgewalk.descent.cost import QuadraticCost
from ridgewalk.descent.forecast import plain_descent
from ridgewalk.errors import InputError
from ridgewalk.numerics.arrays import Array
from ridgewalk.solve.problem import Problem
from ridgewalk.studies.check.finding import Check, Slips
from ridgewalk.studies.check.freedom import constants, free_part
from ridgewalk.studies.check.slips import implied_penalties, slipped

SUBJECT = "Your coefficients are"
CLOSE = 1e-4  # what an honest stopping rule leaves
HOVERING, CRAWLING = 0.03, 0.25  # excess costs, as shares of the cost of all zeros
NEARBY = 0.15  # a relative distance: chatter across a steep valley costs much and goes little way
GUESSES = (("not converged",), ("diverged",), ("unknown",))


def check_coefficients(problem: Problem, given: ArrayLike, *, standardized: bool) -> Check:
    values, p = np.array(as_numbers(given, "coef"), np.float64).ravel(), problem.size
    if len(values) not in (p, p + 1):
        raise InputError(
            f"There are {len(values)} coefficients. Give {p}, or {p + 1} with the intercept."
        )
    cost = QuadraticCost(problem, None)
    if not np.abs(values).max() < 1e150:
        return Check(SUBJECT, ("diverged",), math.inf)
    slack = _rounding(values)
    readings = [(values, 0.0, 0.0)]
    if len(values) > p:
        readings = [(np.delete(values, at), values[at], slack[at]) for at in (0, p)]
    checks = []
    for slopes, b, b_slack in readings:
        found = _judge(cost, slopes, standardized)
        carried = np.abs(slopes * problem.means)[constants(problem)].sum()
        if found and (len(values) > p or carried > CLOSE * problem.summary.sd[-1]):
            slips = _judge_intercept(cost, slopes, b, b_slack, standardized)
            found = replace(found, slips=slips)
        checks.append(found)
    return min(checks, key=lambda c: (not c, c.slips in GUESSES, "unknown" in c.slips, c.error))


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


def _judge(cost: QuadraticCost, values: Array, standardized: bool) -> Check:
    problem, slack, ones = cost.problem, _rounding(values), np.ones(len(values))
    asked, other = (ones, problem.scales) if standardized else (problem.scales, ones)

    def miss(theta: Array, units: Array = asked, order: int = 1, slack: Array = slack) -> float:
        """Relative to the size of `theta`, and less what rounding explains."""
        given, slack = values[::order] * units, slack[::order] * units
        free = free_part(problem, given, theta)
        if free[~constants(problem)].any():  # taking it out spreads the rounding
            slack = np.linalg.norm(slack) * ones
        beyond = np.maximum(np.abs(given - free - theta) - slack, 0)
        return float(cost.error(beyond) / (cost.error(theta) or 1))

    error, shown = miss(cost.optimum), miss(cost.optimum, slack=0 * slack)
    if error <= 1e-7:
        return Check(SUBJECT, (), shown)
    unit_slips: dict[Slips, Array] = {(): asked}
    if problem.penalty.standardize:
        unit_slips["data units" if standardized else "standardised units",] = other
    # A small error is only put down to a slip that explains it to the last digits.
    enough = min(CLOSE, error / 30) if error > CLOSE else 1e-11 * (not slack.any()) - 1e-300
    explained = [
        slips + wrong_units + wrong_order
        for slips, theta in [((), cost.optimum), *slipped(problem, cost.optimum)]
        for wrong_units, units in unit_slips.items()
        for wrong_order, order in (((), 1), (("reversed order",), -1))
        if miss(theta, units, order) <= enough
    ]
    if explained or error <= CLOSE:
        return Check(SUBJECT, min(explained, key=len, default=()), shown)
    for wrong_units, units in unit_slips.items():
        for name, value in implied_penalties(problem, values * units * ~constants(problem)):
            # A penalty fitted to the answer has to match it better than one named beforehand.
            if miss(problem.with_penalty(**{name: value}).solution.theta, units) <= 1e-5 * error:
                note = f"Yours fit {name} = {value:.4g}, not {getattr(problem, name):.4g}."
                return Check(SUBJECT, ("another penalty", *wrong_units), shown, note)
    theta = values * asked
    slip = _unfinished(cost, theta - free_part(problem, theta, cost.optimum))
    return Check(SUBJECT, (slip,), shown)


def _unfinished(cost: QuadraticCost, theta: Array) -> str:
    """Whether θ looks like the end of a descent that was cut short, hovers, or blew up."""
    objective, curvature, offset = cost.objective, cost.problem.curvature, theta - cost.optimum
    if objective.cost(theta) > 100 * cost.typical:
        return "diverged"
    # The excess cost leaves out the l1 term, in which even slight chatter around zero is dear.
    bend = cost.curvature_along(theta, offset)
    excess = bend / 2 / cost.typical
    along_the_floor = bend < curvature.largest / 100 * (offset @ offset)
    if excess < (CRAWLING if along_the_floor else HOVERING) or cost.error(offset) < NEARBY:
        return "not converged"
    if objective.cost(theta) >= cost.typical:
        return "unknown"
    shares = np.append(np.geomspace(1e-4, 0.3, 8), np.linspace(0.35, 0.99, 17))
    rates = curvature.stable_rate * shares
    ends = plain_descent(cost, rates, np.unique(np.geomspace(1, 1e9, 400).astype(int)))
    on_the_path = np.linalg.norm(ends - theta, axis=-1).min() < 0.15 * np.linalg.norm(offset)
    return "not converged" if on_the_path else "unknown"


def _judge_intercept(
    cost: QuadraticCost, slopes: Array, b: float, slack: float, standardized: bool
) -> Slips:
    """On centred features, the target's mean or 0 is as right as the usual one."""
    problem, carrier = cost.problem, constants(cost.problem)
    summary, means, level = problem.summary, problem.means, problem.fitted_summary.mean.high[-1]
    units = 1 / problem.scales if standardized else 1
    coef, slacks = slopes * units, _rounding(slopes) * units
    free = free_part(problem, coef * problem.scales, cost.optimum) / problem.scales
    intercept = problem.solution.intercept - means @ (free * ~carrier)
    b += float(means @ (coef * carrier))
    slack += float(np.abs(means) @ (slacks * (free != 0)))
    terms = np.abs(means) @ np.abs(coef * ~carrier) + summary.sd[-1]

    def near(*values: float) -> bool:
        return any(abs(b - value) <= CLOSE * (terms + abs(value)) + slack for value in values)

    if near(intercept, *([level, 0.0] * standardized)):
        return ()
    lost = level * problem.alpha / (summary.weight + problem.alpha)
    return ("penalised intercept",) if near(level - lost, intercept - lost) else ("intercept",)
