"""Checking a gradient: fit it as a sum of the true gradient's parts, and read their multiples."""

import math
from collections.abc import Callable, Iterator
from itertools import product
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ridgewalk.numerics.arrays import Array
from ridgewalk.solve.problem import Problem
from ridgewalk.studies.check.finding import Check, Slips, penalty_slips
from ridgewalk.studies.check.freedom import constants, unseen
from ridgewalk.studies.check.probing import probe

EXACT, CLOSE = 1e-10, 1e-5  # float32 and finite differences fall between the two
NO_HALF = "If your course's cost has no half, yours is right for that cost: halve your rate."


class _Reading(NamedTuple):
    """One way of setting the problem up, evaluated at the test points."""

    slips: Slips
    squares: Array  # the gradient of half the mean squared error
    penalized: Array  # 1 for each coordinate that the penalty acts on
    intercept: Array  # 1 for the intercept's coordinate


def check_gradient(problem: Problem, gradient: Callable[[Array], ArrayLike]) -> Check:
    points, found = probe(problem, gradient)
    ridge, l1 = float(problem.objective.ridge.max()), problem.l1
    readings = list(_readings(problem, points))
    size = np.abs(readings[0].squares).max(axis=0) + ridge * np.abs(points).max(axis=0) + l1
    size = np.where(size > 0, size, size.max() or 1)
    if len(size) == problem.size:
        size[constants(problem)] = size.max()  # the intercept's slope, not the penalty's alone

    def miss(expected: Array) -> float:
        return float(np.abs((found - expected) / size).max())

    penalty = ridge * points + l1 * np.sign(points)
    error = min(miss(r.squares + r.penalized * penalty) for r in readings if not r.slips)
    slips: Slips = ("unknown",) if not error <= CLOSE else ()
    note = ""
    for reading in readings if EXACT < error < math.inf else ():
        penalties = reading.penalized * points, reading.penalized * np.sign(points)
        parts = np.array([reading.squares, *penalties, reading.intercept * points])
        basis = (parts / size).reshape(4, -1).T
        lengths = np.linalg.norm(basis, axis=0) + 1e-300
        multiples = np.linalg.lstsq(basis / lengths, (found / size).ravel())[0] / lengths
        left = miss(np.tensordot(multiples, parts, 1))
        # It must explain the difference far better than rounding could by chance.
        if multiples[0] and left < min(error / 1000, CLOSE * abs(multiples[0])):
            visible = 30 * left + 1e-12 * abs(multiples[0])
            real = np.abs(multiples) * np.abs(basis).max(axis=0) > visible
            named = _name(multiples * real, ridge, l1, problem.summary.weight)
            slips = reading.slips + named or slips
            note = NO_HALF if slips == ("factor of 2",) and multiples[0] > 1 else ""
            break
    return Check("Your gradient is", slips, error, note)


def _readings(problem: Problem, points: Array) -> Iterator[_Reading]:
    """The right ones first."""
    p, summary, scales = problem.size, problem.summary.to_qr(), problem.scales
    penalized = np.where(problem.penalty.penalized(p), 1.0, 0.0)
    x, y, mean = summary.R, summary.qty[:, 0], summary.mean.high

    def squares(
        theta: Array, scale: Array, x_left: Array, y_left: float, b: Array | float = 0.0
    ) -> tuple[Array, Array]:
        """For the slopes and for the intercept, when these parts of the means are left in."""
        coef = theta / scale
        level = coef @ x_left + b - y_left
        return ((coef @ x.T - y) @ x / summary.weight + np.outer(level, x_left)) / scale, level

    none = np.zeros(p)
    if points.shape[1] == p:
        kept = (none, 0.0) if problem.policy.fit_intercept else (mean[:p], mean[p])
        yield _Reading((), squares(points, scales, *kept)[0], penalized, none)
        carrier = np.where(constants(problem), 1.0, 0.0)
        if carrier.any() or _spans_intercept(problem):
            for x_left, y_left in product((mean[:p], mean[:p] * carrier), (mean[p], 0.0)):
                slopes = squares(points, scales, x_left, y_left)[0]
                yield _Reading((), slopes, penalized * (1 - carrier), carrier)
        setups: dict[Slips, tuple[Any, ...]] = {("no intercept",): (scales, mean[:p], mean[p])}
        if problem.penalty.standardize and summary.count > 1:
            setups[("not standardised",)] = (np.ones(p), *kept)
            sample_sd = scales * math.sqrt(summary.count / (summary.count - 1))
            setups[("sample sd",)] = (sample_sd, *kept)
        for slips, setup in setups.items():
            yield _Reading(slips, squares(points, *setup)[0], penalized, none)
        return
    for at in (0, p):
        for x_left in (none, mean[:p]):
            for y_left in (mean[p], 0.0):
                others = np.delete(points, at, axis=1)
                slopes, level = squares(others, scales, x_left, y_left, points[:, at])
                both = np.insert(slopes, at, level, axis=1)
                yield _Reading((), both, np.insert(penalized, at, 0), np.insert(none, at, 1))


def _spans_intercept(problem: Problem) -> bool:
    """Whether columns add up to a constant at no cost, as a full set of indicators does."""
    means = problem.means / problem.scales
    left = np.linalg.norm(unseen(problem, means))
    return not (problem.alpha or problem.l1) and bool(left > 1e-8 * (np.linalg.norm(means) + 1))


def _name(multiples: Array, ridge: float, l1: float, n: float) -> Slips:
    """The slips that these multiples of the squared errors, θ, sign(θ) and b amount to."""

    def near(value: float, *candidates: float) -> bool:
        return any(math.isclose(value, candidate, rel_tol=1e-3) for candidate in candidates)

    whole, slips = abs(multiples[0]), ["sign"] * bool(multiples[0] < 0)
    if near(whole, 2, 0.5, 2 * n, 2 / n):
        slips.append("factor of 2")
    if near(whole, n, 2 * n, 1 / n, 2 / n) and n > 2:
        slips.append("factor of n")
    if not near(whole, 1, 2, 0.5, n, 2 * n, 1 / n, 2 / n):
        slips.append("factor")
    for penalty, found, right in zip(("alpha", "l1"), multiples[1:3], (ridge, l1), strict=True):
        share = found / multiples[0] / right if right else math.inf if found else 1.0
        if near(share, 1):
            continue
        if right and near(found / right, 1):  # the penalty is right, and the rest is at fault
            slips += ["uneven factor"] * (not near(whole, 1))
            continue
        names = penalty_slips(penalty, n) | {"penalty sign": (-1, -n)}
        matching = (name for name, shares in names.items() if near(share, *shares))
        slips.append(next(matching, "wrong penalty"))
    slips += ["penalised intercept"] * bool(multiples[3])
    return tuple(dict.fromkeys(slips))
