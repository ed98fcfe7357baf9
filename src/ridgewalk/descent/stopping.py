"""Stopping rules. Combine them with | (either) and & (both)."""

from __future__ import annotations

import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ridgewalk.descent.cost import Cost, Steps
from ridgewalk.descent.held_out import HeldOut
from ridgewalk.errors import InputError
from ridgewalk.numerics.arrays import Array, Mask
from ridgewalk.options import check_count, check_number

# Takes steps, the first of them seen before, and marks the later ones that should end the run.
Watcher = Callable[[Steps], Mask]


@dataclass(frozen=True, eq=False)
class State:
    """What a callback, or a stopping rule in plain Python, is told after each step."""

    step: int
    theta: Array
    cost: float
    previous_cost: float
    gradient_norm: float
    error: float  # the relative distance to the optimum


def states(steps: Steps) -> list[State]:
    figures = np.c_[steps.cost[1:], steps.cost[:-1], steps.gradient_norm[1:], steps.error[1:]]
    each = zip(steps.number[1:].tolist(), steps.theta[1:], figures, strict=True)
    return [State(number, theta.copy(), *map(float, rest)) for number, theta, rest in each]


class Rule(ABC):
    @abstractmethod
    def watcher(self, cost: Cost, tol: float) -> Watcher:
        """The rule's test for one run. Whatever it must remember lives there, not in the rule."""

    @property
    def parts(self) -> Sequence[Rule]:
        return [self]

    def __or__(self, other: Stop) -> Rule:
        return Combined("|", self, as_rule(other))

    def __ror__(self, other: Stop) -> Rule:
        return as_rule(other) | self

    def __and__(self, other: Stop) -> Rule:
        return Combined("&", self, as_rule(other))

    def __rand__(self, other: Stop) -> Rule:
        return as_rule(other) & self


Stop = Rule | Callable[[State], bool] | Sequence["Stop"]


def as_rule(stop: Stop) -> Rule:
    """A rule from a rule, a function of the `State`, or a list of them, of which any will do."""
    if isinstance(stop, Rule):
        return stop
    if callable(stop) and not isinstance(stop, type):
        return Function(stop)
    if isinstance(stop, list | tuple) and stop:
        return as_rule(stop[0]) if len(stop) == 1 else as_rule(stop[0]) | stop[1:]
    raise InputError(
        f"stop is {stop!r}. Give a rule such as rw.CostChange(1e-5), a function or None."
    )


@dataclass(frozen=True)
class Converged(Rule):
    """The default: θ is within `descend`'s `tol` of the optimum, whatever the units."""

    def watcher(self, cost: Cost, tol: float) -> Watcher:
        due = 0

        def watch(steps: Steps) -> Mask:
            nonlocal due
            near = cost.near(steps, tol)[1:] & (steps.number[1:] >= due)
            if near[-1] and not cost.converged(steps, tol):  # costly, so not asked again at once
                near[-1], due = False, int(1.1 * steps.number[-1])
            return near

        return watch


@dataclass(frozen=True)
class _Threshold(Rule):
    tolerance: float

    def __post_init__(self) -> None:
        check_number(self.tolerance, "tolerance")


class CostChange(_Threshold):
    """The cost has changed by less than `tolerance`. In a flat valley that comes far too early."""

    def watcher(self, cost: Cost, tol: float) -> Watcher:
        return lambda steps: np.abs(np.diff(steps.cost)) < self.tolerance


class GradientNorm(_Threshold):
    """‖∇J‖ is below `tolerance`."""

    def watcher(self, cost: Cost, tol: float) -> Watcher:
        return lambda steps: steps.gradient_norm[1:] < self.tolerance


class StepSize(_Threshold):
    """θ has moved by less than `tolerance`."""

    def watcher(self, cost: Cost, tol: float) -> Watcher:
        return lambda steps: np.linalg.norm(np.diff(steps.theta, axis=0), axis=1) < self.tolerance


@dataclass(frozen=True)
class TimeLimit(Rule):
    """The run has lasted `seconds`."""

    seconds: float

    def watcher(self, cost: Cost, tol: float) -> Watcher:
        deadline = time.monotonic() + check_number(self.seconds, "seconds")
        return lambda steps: (steps.number[1:] == steps.number[-1]) & (time.monotonic() >= deadline)


@dataclass(frozen=True, eq=False)
class EarlyStopping(Rule):
    """The error on the validation rows X, y has not fallen for `patience` checks.

    The trace keeps the whole path, and its `theta`, `coef` and `solution` are the best step's.
    """

    X: Any = field(repr=False)
    y: Any = field(repr=False)
    patience: int = 10

    def watcher(self, cost: Cost, tol: float) -> Watcher:
        patience, errors = check_count(self.patience, "patience"), HeldOut(cost, self.X, self.y).mse
        best, waited = errors(cost.start[None])[0], 0

        def watch(steps: Steps) -> Mask:
            nonlocal best, waited
            fired = []
            for error in errors(steps.theta[1:]):
                best, waited = (error, 0) if error < best else (best, waited + 1)
                fired.append(waited >= patience)
            return np.array(fired, bool)

        return watch


@dataclass(frozen=True, repr=False)
class Function(Rule):
    function: Callable[[State], bool]

    def watcher(self, cost: Cost, tol: float) -> Watcher:
        return lambda steps: np.array([bool(self.function(s)) for s in states(steps)], bool)

    def __repr__(self) -> str:
        return getattr(self.function, "__name__", type(self.function).__name__)


@dataclass(frozen=True, repr=False)
class Combined(Rule):
    operator: str
    left: Rule
    right: Rule

    @property
    def parts(self) -> Sequence[Rule]:
        return [*self.left.parts, *self.right.parts]

    def watcher(self, cost: Cost, tol: float) -> Watcher:
        left, right = self.left.watcher(cost, tol), self.right.watcher(cost, tol)
        combine = np.logical_or if self.operator == "|" else np.logical_and
        return lambda steps: combine(left(steps), right(steps))

    def __repr__(self) -> str:
        return f"({self.left} {self.operator} {self.right})"
