"""Learning rates that change with the step. The first step is t = 0."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ridgewalk.numerics.arrays import Array, Indices
from ridgewalk.options import check_count, check_number


@dataclass(frozen=True)
class Schedule(ABC):
    initial: float

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if value is not None:
                check_number(value, name, positive=name in ("initial", "steps"))

    @abstractmethod
    def rates(self, t: Array, max_steps: int) -> Array: ...


@dataclass(frozen=True)
class InverseTime(Schedule):
    """initial / (1 + decay·t). It is slow enough for stochastic descent to reach the optimum."""

    decay: float = 0.01

    def rates(self, t: Array, max_steps: int) -> Array:
        return self.initial / (1 + self.decay * t)


@dataclass(frozen=True)
class Exponential(Schedule):
    """initial·exp(−decay·t)."""

    decay: float = 0.001

    def rates(self, t: Array, max_steps: int) -> Array:
        return self.initial * np.exp(-self.decay * t)


@dataclass(frozen=True)
class Cosine(Schedule):
    """Half a cosine wave from `initial` down to `final`, over `steps` or the whole run."""

    steps: int | None = None
    final: float = 0.0

    def rates(self, t: Array, max_steps: int) -> Array:
        done = np.minimum(t / check_count(self.steps or max_steps, "steps"), 1)
        return np.asarray(self.final + (self.initial - self.final) * np.cos(np.pi * done / 2) ** 2)


@dataclass(frozen=True)
class LineSearch:
    """In place of a rate: go to the lowest point along each step's direction."""


Rate = float | Schedule | LineSearch | Callable[[int], float]


def rates(rate: Rate, t: Indices, max_steps: int) -> Array:
    """The rate at each of these steps. A line search rescales a step of rate 1."""
    if isinstance(rate, Schedule):
        return rate.rates(t.astype(float), max_steps)
    if callable(rate):
        return np.array([check_number(rate(step), "The learning rate") for step in t.tolist()])
    return np.full(len(t), 1.0 if isinstance(rate, LineSearch) else float(rate))
