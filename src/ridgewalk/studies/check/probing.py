"""Calling a student's function, whichever data and shape of θ it was written for."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from ridgewalk.errors import InputError
from ridgewalk.numerics.arrays import Array
from ridgewalk.studies.check.finding import Check
from ridgewalk.studies.check.setups import Data, Setup
from ridgewalk.studies.check.signatures import Signature

POINTS = 16


class Unusable(Exception):
    """The function cannot be called in this way. It may only be that θ has the wrong shape."""


@dataclass(frozen=True)
class Calling:
    """One way to call a function, and the setups that it may then have in mind."""

    signature: Signature
    data: Data
    setups: list[Setup]
    column: bool  # θ and y are columns, as textbooks write them
    X: Array | None = None
    y: Array | None = None

    @property
    def size(self) -> int:
        return self.setups[0].size

    def shaped(self, vector: Array) -> Array:
        return np.array(vector[:, None] if self.column else vector)

    def __call__(self, theta: Array, **more: Any) -> Any:
        """Every array is a copy, which the function is free to change."""
        problem, split = self.data.problem, self.signature.takes("intercept")
        values = {"theta": self.shaped(theta[split:]), "intercept": float(theta[0])}
        values |= {"alpha": problem.alpha, "l1": problem.l1, "weights": self.shaped(self.data.w)}
        if self.X is not None and self.y is not None:
            values |= {"X": self.X.copy(), "y": self.shaped(self.y)}
        try:
            return self.signature(values | more)
        except Exception as error:
            raise self.unusable(f"raised {type(error).__name__}: {error}") from error

    def numbers(self, returned: Any, count: int) -> Array:
        """What the function returned, as a vector with the intercept's entry first."""
        if returned is None:
            raise self.unusable("returned None")
        try:
            pieces = [returned]
            if self.signature.takes("intercept") and isinstance(returned, tuple):
                pieces = sorted(returned, key=lambda piece: (np.size(piece), np.ndim(piece)))
            vector = np.concatenate([np.asarray(piece, np.float64).ravel() for piece in pieces])
        except (TypeError, ValueError):
            raise self.unusable(f"returned a {type(returned).__name__} of other things") from None
        if len(vector) != count:
            shape = np.shape(returned) if len(pieces) == 1 else vector.shape
            raise self.unusable(f"returned shape {shape}")
        return vector

    def unusable(self, what: str) -> Unusable:
        shape = self.shaped(np.zeros(self.size - self.signature.takes("intercept"))).shape
        return Unusable(f"For θ of shape {shape}, it {what}.")

    def points(self, setup: Setup | None = None) -> Array:
        """Values of θ at which each slope matters alike. With a setup, the intercept is near its
        best, so that a large mean does not drown the rest."""
        problem, rng = self.data.problem, np.random.default_rng(0)
        sd = problem.fitted_summary.sd
        size = (sd[-1] or 1) * problem.scales / np.where(sd[:-1] > 0, sd[:-1], 1)
        draws = rng.standard_normal((POINTS, self.size))
        if self.size == problem.size:
            return np.asarray(draws * size)
        if setup is None:
            return np.asarray(draws * np.median(size))
        at = int(setup.intercept.argmax())
        points = draws * np.insert(size, at, sd[-1] or 1)
        points[:, at] -= setup.residuals(points * (1 - setup.intercept)) @ setup.w / setup.w.sum()
        return np.asarray(points)


def best_reading(
    data: Data, signature: Signature, what: str, judge: Callable[[Calling], Check]
) -> Check:
    """The kindest verdict over the ways in which the function can be called."""
    checks, failures = [], []
    for calling in _callings(data, signature):
        try:
            checks.append(judge(calling))
        except Unusable as failure:
            failures.append(failure)
        if checks and checks[-1].ok:
            return checks[-1]
    if checks:
        return min(checks, key=lambda check: check.rank[:2])

    def is_about_shape(failure: Unusable) -> int:
        cause = failure.__cause__  # NumPy says that a size is wrong with these two
        return 0 if cause is None else 1 + isinstance(cause, ValueError | IndexError)

    telling, p = min(failures, key=is_about_shape), data.problem.size
    returns = "one number" if what == "cost" else "as many"
    raise InputError(
        f"The {what} cannot be checked. {telling} It must take a vector of {p} slopes, or {p + 1} "
        f"numbers with the intercept, and return {returns}."
    ) from telling.__cause__


def _callings(data: Data, signature: Signature) -> Iterator[Calling]:
    problem, p = data.problem, data.problem.size
    sizes = [p + 1, p] if problem.descends_intercept else [p, p + 1]
    sizes = [p + 1] if signature.takes("intercept") else sizes
    layouts: list[tuple[list[Setup], Array | None, Array | None]]
    if signature.takes("X") or signature.takes("y"):
        layouts = [each for each in _given_data(data, signature) if each[0][0].size in sizes]
    else:
        layouts = [(data.setups(size), None, None) for size in sizes]
    for column in (False, True):
        yield from (Calling(signature, data, setups, column, X, y) for setups, X, y in layouts)


def _given_data(data: Data, signature: Signature) -> Iterator[tuple[list[Setup], Array, Array]]:
    """For a function that takes X and y: what to pass, and what it should then compute."""
    problem, p = data.problem, data.problem.size
    if not data.has_rows:
        raise InputError(
            "The function takes X and y, and this problem holds no rows to pass. "
            "Wrap it so that it takes theta alone."
        )
    ones = data.setups(p + 1)[0 if problem.descends_intercept else 1]
    passed = [] if problem.descends_intercept else [(data.own, data.own.X)]
    if not signature.takes("intercept") and not ones.slips:
        passed.append((ones, ones.X))
    passed.append((ones, ones.X[:, 1:]))  # to a function that adds the intercept itself
    for setup, X in passed:
        yield [setup, *data.unweighted(setup)], X, setup.y
    if problem.feature_map.width < p:  # to a function that makes the powers itself
        columns = problem.rows.collect(lambda block: block.X)
        yield from ((data.setups(size), columns, data.raw.y) for size in (p, p + 1))
