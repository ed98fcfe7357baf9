"""Where a descent ends, over a grid of learning rates and step budgets."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ridgewalk.data.inputs import check_penalties
from ridgewalk.descent.cost import Cost, CostFunction, QuadraticCost
from ridgewalk.descent.forecast import is_forecastable, plain_descent
from ridgewalk.descent.held_out import HeldOut
from ridgewalk.descent.iteration import Iteration
from ridgewalk.descent.optimizers import GradientDescent, Optimizer, as_optimizer
from ridgewalk.descent.run import Run, uninterrupted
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
        coef: (rates, columns, features), in the data's own units. The columns are the `steps`,
            or the `alphas` if there are any.
        error: (rates, columns): what `measure` says.
        against: "the optimum", "the true coefficients" or "the held-out rows"; "" for a cost.
    """

    problem: Problem | CostFunction
    optimizer: str
    learning_rates: Array
    steps: Indices
    coef: Array
    error: Array
    diverged: Mask
    against: str
    alphas: Array | None = None

    @property
    def measure(self) -> str:
        """Errors of coefficients are in the descent's coordinates."""
        return f"mean squared error against {self.against}" if self.against else "cost"

    @property
    def across(self) -> str:
        return "steps" if self.alphas is None else "alpha"

    @property
    def columns(self) -> list[str]:
        if self.alphas is None:
            return [f"{count:,}" for count in self.steps]
        return [f"{float(f'{alpha:.3g}'):g}" for alpha in self.alphas]

    @property
    def title(self) -> str:
        return f"{self.optimizer}: {self.measure}"

    def grid(self) -> Grid:
        cells = [["diverged" if np.isnan(e) else f"{e:.1e}" for e in row] for row in self.error]
        rows = [[f"{rate:.3g}", *row] for rate, row in zip(self.learning_rates, cells, strict=True)]
        return Grid([f"rate \\ {self.across}", *self.columns], rows, title=self.title)


def sweep(
    problem: Problem | CostFunction,
    learning_rates: ArrayLike,
    steps: ArrayLike,
    optimizer: Optimizer | str | None = None,
    *,
    truth: ArrayLike | None = None,
    held_out: tuple[Any, Any] | None = None,
    alphas: ArrayLike | None = None,
    start: ArrayLike | None = None,
    batch_size: int | None = None,
    seed: int = 0,
) -> Sweep:
    """Descend at each rate for each number of steps.

    Plain full-batch descent has a closed form and takes no time. Others are run, once per rate.

    Args:
        optimizer: Its learning rate is replaced; its other settings are kept.
        truth: True coefficients in the data's units, to measure from in place of the optimum.
            Without them, a cost of your own is measured by its value.
        held_out: Rows (X, y), on which to measure the error of prediction instead.
        alphas: Vary the ridge penalty, at one number of steps.
    """
    rates = check_penalties(learning_rates, "--learning-rates")
    check_number(float(rates.min()), "The least learning rate", positive=True)
    counts = check_penalties(steps, "--steps").tolist()
    budgets = np.array([check_count(count, "--steps", least=0) for count in counts])
    chosen, costs = as_optimizer(optimizer), [Cost.of(problem, start)]
    if not isinstance(chosen, Optimizer):
        raise InputError("A sweep sets the learning rate, so it needs a built-in optimiser.")
    if held_out is not None and (
        truth is not None or not isinstance(held_out, tuple | list) or len(held_out) != 2
    ):
        raise InputError("Give held_out as a pair (X, y), and without truth.")
    if alphas is not None:
        if not isinstance(problem, Problem) or len(budgets) > 1:
            raise InputError(
                "A sweep over alphas needs a regression problem, and one number of steps."
            )
        alphas = check_penalties(alphas, "alphas")
        costs = [QuadraticCost(problem.with_penalty(alpha), start) for alpha in alphas]
    warn(problem.solution.notes if isinstance(problem, Problem) else ())
    ends = [_ends_at_rates(cost, chosen, rates, budgets, batch_size, seed) for cost in costs]
    measured = [
        _errors(cost, theta, truth, held_out) for cost, theta in zip(costs, ends, strict=True)
    ]
    coef, error = costs[0].coef(np.hstack(ends)), np.hstack([error for error, _ in measured])
    name, against = chosen.title or chosen.name, measured[0][1]
    return Sweep(problem, name, rates, budgets, coef, error, np.isnan(error), against, alphas)


def _ends_at_rates(
    cost: Cost,
    optimizer: Optimizer,
    rates: Array,
    budgets: Indices,
    batch_size: int | None,
    seed: int,
) -> Array:
    """(rates, budgets, θ)."""
    plain = isinstance(optimizer, GradientDescent) and batch_size is None
    if plain and isinstance(cost, QuadraticCost) and is_forecastable(cost):
        theta = plain_descent(cost, rates, budgets)
        theta[(rates > cost.problem.curvature.stable_rate)[:, None] & (budgets > 0)] = np.nan
        return theta
    each = (replace(optimizer, learning_rate=rate) for rate in rates.tolist())
    return np.array([_ends(Iteration(cost, one, batch_size, seed), budgets) for one in each])


def _errors(
    cost: Cost, theta: Array, truth: ArrayLike | None, held_out: tuple[Any, Any] | None
) -> tuple[Array, str]:
    """And what they are measured against."""
    if held_out is not None:
        return HeldOut(cost, *held_out).mse(theta), "the held-out rows"
    if (reference := cost.reference(truth)) is not None:
        against = "the optimum" if truth is None else "the true coefficients"
        return np.mean((theta - reference) ** 2, axis=-1), against
    values, finite = np.full(theta.shape[:-1], np.nan), np.isfinite(theta).all(axis=-1)
    if finite.any():
        values[finite] = cost.measure(np.flatnonzero(finite), theta[finite]).cost
    return values, ""


def _ends(iteration: Iteration, budgets: Indices) -> Array:
    """θ after each budget of one run; NaN where a run of that length would have diverged."""
    run = Run(iteration, int(budgets.max()), None, wanted=budgets.tolist())
    trace = uninterrupted(run.finish())
    found = np.minimum(np.searchsorted(trace.recorded, budgets), len(trace.recorded) - 1)
    lost = (budgets > trace.steps) | (run.is_lost(trace.costs[found]) & (budgets > 0))
    return np.where(lost[:, None], np.nan, trace.path[found])
