"""Other settings, really run, so that a verdict advises only what is known to help."""

import math
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from ridgewalk.descent.cost import LOST, QuadraticCost
from ridgewalk.descent.iteration import Iteration
from ridgewalk.descent.optimizers import GradientDescent, Momentum, Optimizer, short
from ridgewalk.descent.schedules import Cosine, Rate, Schedule
from ridgewalk.numerics.threads import serial_blas

# A trial has at most so many steps, and multiplications: about a twentieth of a second each.
MAX_STEPS, MAX_WORK = 5000, 5e7


class Outcome(NamedTuple):
    optimizer: Optimizer
    distance: float
    cost: float


@dataclass(frozen=True)
class Trials:
    """Runs from the start of one that was made, with its order of rows."""

    cost: QuadraticCost
    batch_size: int | None
    seed: int | None
    proximal: bool

    def affordable(self, steps: int) -> int:
        """How many of these steps a trial may take. Unseeded batches could not be repeated."""
        p = len(self.cost.start)
        too_many_rows = self.batch_size and (self.seed is None or self.cost.rows * p > MAX_WORK)
        if too_many_rows or self.cost.problem.policy.iterative:
            return 0
        return min(steps, MAX_STEPS, int(MAX_WORK / (p * max(p, self.batch_size or 0))))

    def run(self, optimizer: Optimizer, steps: int) -> Outcome:
        """With settings rounded as they are printed, so that a user gets the same."""
        optimizer = as_printed(optimizer)
        with np.errstate(all="ignore"), serial_blas():
            path = self._iteration(optimizer).advance(np.ones(steps, bool), steps, compiled=False)
            costs = self.cost.objective.cost(path)
        if not costs.max() < LOST * self.cost.typical:
            return Outcome(optimizer, math.inf, math.inf)
        distance = np.linalg.norm(self.cost.offset(path[-1]))
        return Outcome(optimizer, float(distance), float(costs[-1]))

    def alternatives(self, optimizer: Optimizer, steps: int) -> list[Outcome]:
        """The same kind of optimiser at its default rate, other rates and a falling one; and for
        plain descent, momentum. Only the rate is set, so that the command can repeat them."""
        rates: list[Rate | None] = [None]
        if rate := optimizer.constant_rate:
            rates += [rate / 10, rate / 3, rate * 3, rate * 10, Cosine(rate)]
        others = [type(optimizer)(each) for each in rates]
        if isinstance(optimizer, GradientDescent) and not self.batch_size:
            others.append(Momentum())
        completed: list[Any] = [self._iteration(other).optimizer for other in others]
        return [self.run(other, steps) for other in completed if not self._is_unstable(other)]

    def _is_unstable(self, optimizer: Optimizer) -> bool:
        """A short trial can end well although the run would diverge later."""
        limit = optimizer.stable_rate(self.cost.curvatures.largest)
        return bool(limit and (optimizer.constant_rate or 0) > limit)

    def _iteration(self, optimizer: Optimizer) -> Iteration:
        return Iteration(self.cost, optimizer, self.batch_size, self.seed, self.proximal)


def as_printed(settings: Any) -> Any:
    """An optimiser or a schedule, with no more digits than its `repr` shows."""
    floats = {name: value for name, value in vars(settings).items() if isinstance(value, float)}
    rounded: dict[str, Any] = {name: float(short(value)) for name, value in floats.items()}
    if isinstance(rate := getattr(settings, "learning_rate", None), Schedule):
        rounded["learning_rate"] = as_printed(rate)
    return replace(settings, **rounded)
