"""Checking a gradient: fit it as a sum of the true gradient's parts, and read their multiples."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ridgewalk.core.arrays import Array
from ridgewalk.core.problem import Problem
from ridgewalk.errors import InputError
from ridgewalk.studies.check.finding import Check

POINTS = 8
EXACT, CLOSE = 1e-10, 1e-5  # float32 and finite differences fall between the two


class _Reading(NamedTuple):
    """One way of setting the problem up, evaluated at the test points."""

    slips: tuple[str, ...]
    squares: Array  # the gradient of half the mean squared error
    penalized: Array  # 1 for each coordinate that the penalty acts on
    intercept: Array  # 1 for the intercept's coordinate


def check_gradient(problem: Problem, gradient: Callable[[Array], ArrayLike]) -> Check:
    points, found = _evaluate(problem, gradient)
    ridge, l1 = float(problem.objective.ridge.max()), problem.l1
    readings = list(_readings(problem, points))
    size = np.abs(readings[0].squares).max(axis=0) + ridge * np.abs(points).max(axis=0) + l1
    size = np.where(size > 0, size, size.max() or 1)

    def miss(expected: Array) -> float:
        return float(np.abs((found - expected) / size).max())

    error = min(
        miss(r.squares + r.penalized * (ridge * points + l1 * np.sign(points)))
        for r in readings
        if not r.slips
    )
    slips: tuple[str, ...] = ("unknown",) if not error <= CLOSE else ()
    for reading in readings if EXACT < error < math.inf else ():
        parts = np.array(
            [
                reading.squares,
                reading.penalized * points,
                reading.penalized * np.sign(points),
                reading.intercept * points,
            ]
        )
        basis = (parts / size).reshape(4, -1).T
        lengths = np.linalg.norm(basis, axis=0) + 1e-300
        multiples = np.linalg.lstsq(basis / lengths, (found / size).ravel())[0] / lengths
        left = miss(np.tensordot(multiples, parts, 1))
        # It must explain the difference far better than rounding could by chance.
        if multiples[0] and left < min(error / 1000, CLOSE * abs(multiples[0])):
            real = np.abs(multiples) * np.abs(basis).max(axis=0) > 30 * left + 1e-12 * abs(
                multiples[0]
            )
            slips = (
                reading.slips + _name(multiples * real, ridge, l1, problem.design.summary.weight)
                or slips
            )
            break
    return Check("Your gradient is", slips, error)


def _evaluate(problem: Problem, gradient: Callable[[Array], ArrayLike]) -> tuple[Array, Array]:
    """Test points, with an intercept if the function wants one, and its value at each."""
    design, rng = problem.design, np.random.default_rng(0)
    sd = design.about_origin(design.summary).sd
    size = (sd[-1] or 1) * problem.scales / np.where(sd[:-1] > 0, sd[:-1], 1)
    failures = []
    for scale in (size, np.full(len(size) + 1, np.median(size))):
        points = scale * rng.standard_normal((POINTS, len(scale)))
        try:
            found = np.array([np.ravel(gradient(point.copy())) for point in points], np.float64)
        except (ValueError, IndexError) as failure:  # how NumPy says that a size is wrong
            failures.append(failure)
            continue
        if found.shape == points.shape:
            return points, np.nan_to_num(found, nan=math.inf, posinf=math.inf, neginf=-math.inf)
    raise InputError(
        f"The gradient must take a vector of {len(size)} slopes, or {len(size) + 1} numbers with "
        "the intercept, and return as many. Wrap it: lambda theta: gradient(X, y, theta)."
    ) from next(iter(failures), None)


def _readings(problem: Problem, points: Array) -> Iterator[_Reading]:
    """The right ones first."""
    design, p = problem.design, problem.design.features
    summary, scales, penalized = (
        design.summary.root(),
        problem.scales,
        np.where(design.penalized, 1.0, 0.0),
    )
    x, y, mean = summary.x, summary.xy[:, 0], summary.mean.high

    def squares(
        theta: Array, scale: Array, x_left: Array, y_left: float, b: Array | float = 0.0
    ) -> tuple[Array, Array]:
        """For the slopes and for the intercept, when these parts of the means are left in."""
        coef = theta / scale
        level = coef @ x_left + b - y_left
        return ((coef @ x.T - y) @ x / summary.weight + np.outer(level, x_left)) / scale, level

    none = np.zeros(p)
    if points.shape[1] == p:
        kept = (none, 0.0) if design.fit_intercept else (mean[:p], mean[p])
        setups = {(): (scales, *kept), ("no intercept",): (scales, mean[:p], mean[p])}
        if design.standardize and summary.count > 1:
            setups[("not standardised",)] = (np.ones(p), *kept)
            setups[("sample sd",)] = (
                scales * math.sqrt(summary.count / (summary.count - 1)),
                *kept,
            )
        for slips, setup in setups.items():
            yield _Reading(slips, squares(points, *setup)[0], penalized, none)
        return
    for at in (0, p):
        for x_left in (none, mean[:p]):
            for y_left in (mean[p], 0.0):
                slopes, level = squares(
                    np.delete(points, at, axis=1), scales, x_left, y_left, points[:, at]
                )
                yield _Reading(
                    (),
                    np.insert(slopes, at, level, axis=1),
                    np.insert(penalized, at, 0),
                    np.insert(none, at, 1),
                )


def _name(multiples: Array, ridge: float, l1: float, n: float) -> tuple[str, ...]:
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
    for found, right in zip(multiples[1:3], (ridge, l1), strict=True):
        share = found / multiples[0] / right if right else math.inf if found else 1.0
        if near(share, 1) or (right and near(found / right, 1)):  # right beside either reading
            continue
        names = {
            "missing penalty": (0,),
            "mean-scale penalty": (n, 2 * n, n / 2, -n),
            "penalty factor of 2": (2, 0.5),
            "penalty over n": (1 / n, 2 / n),
            "penalty sign": (-1,),
        }
        slips.append(
            next((name for name, shares in names.items() if near(share, *shares)), "wrong penalty")
        )
    slips += ["penalised intercept"] * bool(multiples[3])
    return tuple(dict.fromkeys(slips))
