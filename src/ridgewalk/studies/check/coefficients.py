"""Checking coefficients: solve the problem again with each usual slip, and see which matches."""

import math
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

import numpy as np

from ridgewalk.data.inputs import as_host
from ridgewalk.descent.cost import QuadraticCost
from ridgewalk.errors import InputError
from ridgewalk.numerics.arrays import Array
from ridgewalk.studies.check.descents import from_the_answer, with_an_intercept
from ridgewalk.studies.check.finding import UNKNOWN, Check, Slips
from ridgewalk.studies.check.forms import penalties
from ridgewalk.studies.check.freedom import constants, free_part
from ridgewalk.studies.check.setups import Data
from ridgewalk.studies.check.slips import implied_penalties, slipped

SUBJECT = "Your coefficients are"
EXACT = 1e-11
CLOSE = 1e-4  # what an honest stopping rule leaves
SURE = 1e-4  # a slip that leaves this share of the error unexplained is no coincidence


def check_coefficients(data: Data, given: Any, *, standardized: bool) -> Check:
    name, p = "theta" if standardized else "coef", data.problem.size
    values = np.array(as_host(given, name), np.float64)
    if values.size not in (p, p + 1) or values.squeeze().ndim > 1:
        raise InputError(
            f"{name} has shape {values.shape}. Give {p} slopes, or {p + 1} with the intercept."
        )
    values, cost = values.ravel(), QuadraticCost(data.problem.standard, None)
    if not np.abs(values).max() < 1e150:
        return Check(SUBJECT, ("not finite",), math.inf)
    checks = []
    for at in (0, p) if len(values) > p else (None,):
        checks.append(_judge(data, cost, values, at, standardized))
        if checks[-1].ok:
            break
    return min(checks, key=lambda check: check.rank)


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


@dataclass(frozen=True)
class _Slopes:
    """A student's slopes, and the factors that turn them into θ."""

    cost: QuadraticCost
    values: Array
    slack: Array
    units: Array

    @property
    def theta(self) -> Array:
        return self.values * self.units

    def miss(self, theta: Array) -> float:
        """Relative to the size of `theta`, and less what rounding explains."""
        cost, slack = self.cost, self.slack * self.units
        free = free_part(cost.problem, self.theta, theta)
        if free[~constants(cost.problem)].any():  # taking it out spreads the rounding
            slack = np.full_like(slack, np.linalg.norm(slack))
        beyond = np.maximum(np.abs(self.theta - free - theta) - slack, 0)
        return float(cost.error(beyond) / (cost.error(theta) or 1))

    def misread(self, standardized: bool) -> dict[Slips, "_Slopes"]:
        """As they are, and in the other units or order in which they may have been meant."""
        scales = self.cost.problem.scales
        found: dict[Slips, _Slopes] = {(): self}
        if (scales != 1).any():
            if standardized:
                found["data units",] = replace(self, units=scales)
            else:
                found["standardised units",] = replace(self, units=np.ones_like(scales))
                found["multiplied by the scales",] = replace(self, units=1 / scales)
        backwards = replace(self, values=self.values[::-1], slack=self.slack[::-1])
        for slips, each in list(found.items()):
            found[*slips, "reversed order"] = replace(backwards, units=each.units)
        return found


def _judge(
    data: Data, cost: QuadraticCost, given: Array, at: int | None, standardized: bool
) -> Check:
    """With the intercept at this position, if there is one."""
    problem, values = cost.problem, given if at is None else np.delete(given, at)
    units = np.ones(problem.size) if standardized else problem.scales
    slopes = _Slopes(cost, values, _rounding(values), units)
    error, shown = slopes.miss(cost.optimum), replace(slopes, slack=0 * values).miss(cost.optimum)
    if error > CLOSE and not values.any():
        return Check(SUBJECT, ("all zeros",), shown)
    miss, slips, note = (0.0, (), "") if error <= EXACT else _cause(data, slopes, standardized)
    # A descent that stops early falls short, and a missing penalty overshoots: it needs less proof.
    overshoots = slips == ("missing penalty",) and problem.size > 1 and 1e-9 < error <= CLOSE
    if slips and miss <= (0.03 if overshoots else SURE) * min(error, 1):
        return Check(SUBJECT, slips, shown, note)
    if error <= CLOSE:
        b, slack = (0.0, 0.0) if at is None else (given[at], _rounding(given)[at])
        carried = np.abs(values * problem.means)[constants(problem)].sum()
        if at is not None or carried > CLOSE * problem.summary.sd[-1]:
            slips, off = _judge_intercept(data, slopes, b, slack, standardized)
            if slips:
                return Check(SUBJECT, slips, max(shown, off))
        return Check(SUBJECT, (), shown, _untested(cost, shown))
    if at is None:
        evidence = from_the_answer(data.slopes, slopes.theta)
    else:
        evidence = with_an_intercept(data, slopes.theta, given[at], at)
    if evidence and at is not None and evidence[0][0].endswith("intercept"):
        shown = max(shown, _judge_intercept(data, slopes, given[at], 0.0, standardized)[1])
    if evidence:
        return Check(SUBJECT, evidence[0], shown, evidence[1])
    if miss <= min(CLOSE, error / 100):
        return Check(SUBJECT, slips, shown, note)
    scale = data.problem.cost_scale
    note = (
        f"Their cost is {scale * cost.objective.cost(slopes.theta):.6g}, and the least is "
        f"{scale * cost.least:.6g}. If they came from a loop, check "
        "rw.Trace.from_path(problem, path), whose steps show more."
    )
    return Check(SUBJECT, UNKNOWN, shown, note)


def _cause(data: Data, slopes: _Slopes, standardized: bool) -> tuple[float, Slips, str]:
    """The slips that come closest to the slopes, after what they leave unexplained."""
    optimum, readings = slopes.cost.optimum, slopes.misread(standardized)
    answers = [((), optimum), *slipped(data)]
    misses = [
        (each.miss(theta), slips + misread)
        for (slips, theta), (misread, each) in product(answers, readings.items())
        if slips + misread
    ]
    least = min(miss for miss, _ in misses)
    near = [each for each in misses if each[0] <= 10 * least + 1e-14]
    miss, slips = min(near, key=lambda each: len(each[1]))
    # A penalty fitted to the answer has to match it better than one named beforehand.
    enough = min(1e-5 * slopes.miss(optimum), 1e-5, miss / 1000)
    for misread, each in readings.items() if miss > 1e-13 else ():
        theta = each.theta * ~constants(slopes.cost.problem)
        for name, value in implied_penalties(data.problem, theta):
            other = data.problem.with_penalty(**{name: value}).standard
            if each.miss(other.solution.theta.ravel()) <= enough:
                note = f"Yours fit {name} = {value:.4g}, not {getattr(data.problem, name):.4g}."
                return 0.0, ("another penalty", *misread), note
    if miss > 1e-13 and (resting := _resting(data, slopes.theta)):
        return 0.0, resting, ""
    return miss, slips, ""


def _resting(data: Data, theta: Array) -> Slips:
    """The wrong form of ridge's gradient, if any, under which a descent comes to rest here."""
    setup, n = data.slopes, data.w.sum()
    if setup.l1 or not setup.ridge or setup.size < 2:
        return ()
    loss, size = setup.back(setup.residuals(theta)), np.abs(setup.gradient(theta)).max()
    (_, _, sign), *wrong = penalties("gradient", setup, theta[None])
    forms: list[tuple[Slips, Array]] = [(("lasso for ridge",), sign)]
    forms += [(slips, form) for slips, form, _ in wrong]
    ridges = setup.ridge * np.array([[1], [2], [n], [2 * n]])
    for slips, form in forms:
        if np.abs(loss + ridges * form).max(axis=1).min() < SURE * size:
            return ("forgotten identity",) if slips == ("summed penalty",) else slips
    return ()


def penalty_effect(cost: QuadraticCost) -> float:
    """The relative distance from the answer to that of least squares."""
    unpenalized = cost.problem.with_penalty(0, 0).solution.theta.ravel()
    return float(cost.error(unpenalized - cost.optimum))


def _untested(cost: QuadraticCost, error: float) -> str:
    """Say so if the answer is too rough to show the penalty."""
    if cost.problem.penalty.is_zero or error <= EXACT:
        return ""
    if (effect := penalty_effect(cost)) > 10 * error:
        return ""
    return (
        f"The penalty moves the answer by only {effect:.0e}, so this does not test it. Check your "
        "gradient, or use a larger penalty."
    )


def _judge_intercept(
    data: Data, slopes: _Slopes, b: float, slack: float, standardized: bool
) -> tuple[Slips, float]:
    """The slips and the relative error. On centred features, y's mean or 0 is right too."""
    problem, optimum = slopes.cost.problem, slopes.cost.optimum
    summary, means, level = problem.summary, problem.means, problem.fitted_summary.mean.high[-1]
    carrier, coef = constants(problem), slopes.theta / problem.scales
    free = free_part(problem, slopes.theta, optimum) / problem.scales
    intercept = float(np.ravel(problem.solution.intercept)[0] - means @ (free * ~carrier))
    b += float(means @ (coef * carrier))
    slack += float(np.abs(means) @ (slopes.slack * slopes.units / problem.scales * (free != 0)))
    terms = np.abs(means) @ np.abs(coef * ~carrier) + summary.sd[-1]
    centred = standardized and not data.problem.descends_intercept
    right = min([intercept, *[level, 0.0] * centred], key=lambda value: abs(b - value))
    off, size = abs(b - right), terms + abs(right)
    lost = level * problem.alpha / (summary.weight + problem.alpha)
    visible = min(off, abs(lost))
    if visible > 2 * slack + EXACT * size and abs(b + lost - level) <= SURE * visible + slack:
        return ("penalised intercept",), off / size
    if off <= CLOSE * size + slack:
        return (), off / (size or 1)
    of_centred = data.problem.descends_intercept and abs(b - level) <= CLOSE * size + slack
    return ("centred features" if of_centred else "intercept",), off / (size or 1)
