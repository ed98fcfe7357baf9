"""Where a descent ends, over a grid of learning rates and step budgets."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from ridgewalk.data.inputs import check_penalties
from ridgewalk.descent.cost import QuadraticCost
from ridgewalk.descent.forecast import plain_descent
from ridgewalk.descent.iteration import Iteration
from ridgewalk.descent.optimizers import GradientDescent, Optimizer, as_optimizer
from ridgewalk.descent.run import Run
from ridgewalk.display import Grid, Tabular
from ridgewalk.errors import InputError, warn
from ridgewalk.numerics.arrays import Array, Indices, Mask
from ridgewalk.numerics.frozen import Frozen
from ridgewalk.options import check_count, check_number
from ridgewalk.solve.problem import Problem


@dataclass(frozen=True, eq=False, repr=False)
class Sweep(Frozen, Tabular):
    """Printing it gives the map. Cells that diverge hold NaN.

    Attributes:
        coef: (rates, steps, features), in the data's own units.
        error: (rates, steps): the mean squared error of θ, in the descent's coordinates.
        against: What the error is measured from: "the optimum" or "the true coefficients".
    """

    problem: Problem
    optimizer: str
    learning_rates: Array
    steps: Indices
    coef: Array
    error: Array
    diverged: Mask
    against: str

    @property
    def title(self) -> str:
        return f"{self.optimizer}: mean squared coefficient error against {self.against}"

    def grid(self) -> Grid:
        cells = [["diverged" if np.isnan(e) else f"{e:.1e}" for e in row] for row in self.error]
        rows = [[f"{rate:.3g}", *row] for rate, row in zip(self.learning_rates, cells, strict=True)]
        header = ["rate \\ steps", *(f"{count:,}" for count in self.steps)]
        return Grid(header, rows, title=self.title)


def sweep(
    problem: Problem,
    learning_rates: ArrayLike,
    steps: ArrayLike,
    optimizer: Optimizer | str | None = None,
    *,
    truth: ArrayLike | None = None,
    start: ArrayLike | None = None,
    batch_size: int | None = None,
    seed: int = 0,
) -> Sweep:
    """Descend at each rate for each number of steps.

    Plain full-batch descent has a closed form and takes no time. Others are run, once per rate.

    Args:
        optimizer: Its learning rate is replaced; its other settings are kept.
        truth: True coefficients in the data's units, to measure from in place of the optimum.
    """
    rates = check_penalties(learning_rates, "learning_rates")
    check_number(float(rates.min()), "The least learning rate", positive=True)
    counts = check_penalties(steps, "steps").tolist()
    budgets = np.array([check_count(count, "steps", least=0) for count in counts])
    cost, chosen = QuadraticCost(problem, start), as_optimizer(optimizer)
    if not isinstance(chosen, Optimizer):
        raise InputError("A sweep sets the learning rate, so it needs a built-in optimiser.")
    warn(problem.solution.notes)
    plain = isinstance(chosen, GradientDescent) and batch_size is None and not problem.l1
    if plain and problem.curvature.complete:
        theta = plain_descent(cost, rates, budgets)
        theta[(rates > problem.curvature.stable_rate)[:, None] & (budgets > 0)] = np.nan
    else:
        each = (replace(chosen, learning_rate=rate) for rate in rates.tolist())
        theta = np.array([_ends(Iteration(cost, o, batch_size, seed), budgets) for o in each])
    error = np.mean((theta - cost.reference(truth)) ** 2, axis=-1)
    against = "the optimum" if truth is None else "the true coefficients"
    coef = cost.coef(theta)
    return Sweep(problem, chosen.name, rates, budgets, coef, error, np.isnan(error), against)


def _ends(iteration: Iteration, budgets: Indices) -> Array:
    """θ after each budget of one run; NaN where a run of that length would have diverged."""
    run = Run(iteration, int(budgets.max()), None, wanted=budgets.tolist())
    trace = run.finish()
    if trace.reason:
        raise KeyboardInterrupt
    found = np.minimum(np.searchsorted(trace.recorded, budgets), len(trace.recorded) - 1)
    lost = (budgets > trace.steps) | (run.is_lost(trace.costs[found]) & (budgets > 0))
    return np.where(lost[:, None], np.nan, trace.path[found])
