"""The record of a descent."""

import copy
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from ridgewalk.data.inputs import as_columns, as_host, check_finite
from ridgewalk.descent.cost import (
    LOST,
    TOLERANCE,
    Cost,
    CostFunction,
    QuadraticCost,
    Steps,
    UserCost,
)
from ridgewalk.descent.forecast import steps_to_converge
from ridgewalk.descent.held_out import HeldOut
from ridgewalk.descent.optimizers import Optimizer, Stepper
from ridgewalk.descent.verdict import verdict
from ridgewalk.display import Backend, frame
from ridgewalk.errors import InputError
from ridgewalk.numerics.arrays import Array, Indices
from ridgewalk.numerics.frozen import Frozen, cached_property
from ridgewalk.solve.problem import Problem
from ridgewalk.solve.solution import Solution
from ridgewalk.solve.solvers import build_solution, estimate_at

Status = Literal["converged", "stopped", "max_steps", "diverged"]


@dataclass(frozen=True, eq=False, repr=False)
class Trace(Frozen):
    """Where a descent went, how close it got, and why. Printing it gives the verdict.

    The arrays have a row for each recorded step, step 0 included. That is every step, unless
    the run was too long for that (over 100,000 steps, or 2,000,000 numbers).

    Attributes:
        optimizer: With the settings that were left out filled in. None for a path from elsewhere.
        status: "converged" if θ is within `tol` of the optimum; otherwise "stopped" by a rule or
            by Ctrl-C, out of "max_steps", or "diverged".
        recorded: The number of each recorded step.
        path: θ, in the descent's coordinates.
        gradient_norms: Under bounds, without what only presses θ against them.
        held_out: With `EarlyStopping`, the mean squared error on its rows.
    """

    cost: Cost
    optimizer: Optimizer | Stepper | None
    status: Status
    recorded: Indices
    path: Array
    costs: Array
    gradient_norms: Array
    reason: str = ""
    tol: float = TOLERANCE
    batch_size: int | None = None
    seed: int | None = 0
    proximal: bool = True
    held_out: Array | None = None
    validation: HeldOut | None = None
    kept: int = -1  # the row of the path that is the result
    private: bool = False  # its cost would reveal the rows, and is not pickled

    @staticmethod
    def of(cost: Cost, steps: Steps, optimizer: Any, status: Status) -> "Trace":
        columns = steps.number, steps.theta, steps.cost, steps.gradient_norm
        return Trace(cost, optimizer, status, *columns)

    @staticmethod
    def from_path(problem: Problem | CostFunction, path: ArrayLike) -> "Trace":
        """A trace of your own loop's θ after each step, to judge or animate like any other."""
        theta = as_host(path, "path")
        theta = theta[..., 0] if theta.shape[2:] == (1,) else theta  # a column for each step
        theta = np.array(as_columns(theta, "path"), np.float64)
        if not len(theta):
            raise InputError("The path is empty. Give θ at each step, one row a step.")
        check_finite(theta[:1], "path")
        cost = Cost.of(problem, theta[0])
        with np.errstate(all="ignore"):
            steps = cost.measure(np.arange(len(theta)), theta)
        steps = steps[np.logical_and.accumulate(np.abs(steps.cost) < 1e300)]
        if len(steps) < len(theta) or steps.cost[-1] > LOST * cost.typical:
            return Trace.of(cost, steps, None, "diverged")
        status: Status = "converged" if cost.converged(steps, TOLERANCE) else "max_steps"
        return Trace.of(cost, steps, None, status)

    def without_rows(self) -> "Trace":
        """The same trace with no hold on X and y, to be kept inside a model."""
        problem = self._quadratic.problem
        if problem.policy.iterative:  # the cost is the rows themselves, so it goes at once
            return copy.copy(replace(self, validation=None, private=True))
        cost = QuadraticCost(problem.without_rows(), self.path[0])
        return replace(self, cost=cost, validation=None, private=problem.summary.reveals_rows)

    def __getstate__(self) -> dict[str, Any]:
        if not self.private:
            return vars(self)
        results = {name: getattr(self, name) for name in ("solution", "remaining_steps", "verdict")}
        return vars(self) | results | {"cost": self._quadratic.without_problem(), "private": False}

    @property
    def problem(self) -> Problem | CostFunction:
        if isinstance(self.cost, UserCost):
            return self.cost.function
        return self._quadratic.problem

    @property
    def _quadratic(self) -> QuadraticCost:
        if not isinstance(self.cost, QuadraticCost):
            raise InputError("This needs a regression problem, and the descent was on your cost.")
        return self.cost

    @property
    def steps(self) -> int:
        """How many updates were made."""
        return int(self.recorded[-1])

    @property
    def epochs(self) -> Array:
        """The passes over the rows that had been made at each recorded step."""
        per_epoch = -(-self.cost.rows // self.batch_size) if self.batch_size else 1
        return self.recorded / per_epoch

    @property
    def theta(self) -> Array:
        """The last point of the path; with early stopping, the best."""
        return np.array(self.path[self.kept])

    @property
    def best_step(self) -> int:
        """The number of the step that `theta` is from."""
        return int(self.recorded[self.kept])

    @property
    def stopped_early(self) -> bool:
        """Whether the held-out error had passed its least, which counts as a success."""
        return self.kept >= 0

    @property
    def succeeded(self) -> bool:
        return self.status == "converged" or self.stopped_early

    @property
    def optimum(self) -> Array | None:
        """The exact answer in the descent's coordinates; None on a cost of your own."""
        return self.cost.optimum

    @cached_property
    def distances(self) -> Array | None:
        """From each point of the path to the optimum, Euclidean."""
        return None if self.optimum is None else np.linalg.norm(self.path - self.optimum, axis=1)

    @cached_property
    def solution(self) -> Solution:
        """`theta` as a fitted model, with the digits that it has got right so far."""
        problem, optimum = self._quadratic.problem, self._quadratic.optimum
        error = np.abs(self.theta - optimum) + np.abs(optimum) * 10**-problem.solution.digits
        estimate = estimate_at(
            problem, self.theta[None, -problem.size :], error[None, -problem.size :]
        )
        if problem.descends_intercept:
            estimate = estimate.with_intercept(self.theta[0], error[0], problem.summary.weight)
        single = Problem.of(problem.policy, problem.stated, True, problem.notation)  # y may be 2-D
        return build_solution(single, estimate, self.label, converged=self.succeeded)

    @property
    def coef(self) -> Array:
        """The slopes of `theta`, in the data's own units."""
        return self.cost.coef(self.theta)

    @property
    def standardized_coef(self) -> Array:
        return self.solution.standardized_coef

    @property
    def intercept(self) -> float:
        return float(self.solution.intercept)

    @property
    def label(self) -> str:
        """The optimiser's name, for tables and legends."""
        if isinstance(self.optimizer, Optimizer):
            name = self.optimizer.name
        else:
            name = getattr(self.optimizer, "__name__", "your path")
        return f"{name}, batches of {self.batch_size:,}" if self.batch_size else name

    @cached_property
    def remaining_steps(self) -> int | None:
        """How many more steps would converge, for full-batch plain descent and momentum."""
        if self.status == "converged":
            return 0
        if self.batch_size or self.status == "diverged" or self.stopped_early:
            return None
        if not (isinstance(self.cost, QuadraticCost) and isinstance(self.optimizer, Optimizer)):
            return None
        needed = steps_to_converge(self.cost, self.optimizer, self.tol)
        return needed - self.steps if needed is not None and needed > self.steps else None

    @cached_property
    def verdict(self) -> str:
        """What happened and why, in plain words."""
        return verdict(self)

    def to_frame(self, backend: Backend = "polars") -> Any:
        """A data frame with a row for each recorded step."""
        columns: dict[str, Any] = dict(step=self.recorded, cost=self.costs)
        columns["gradient_norm"] = self.gradient_norms
        if self.distances is not None:
            columns["distance"] = self.distances
        if self.held_out is not None:
            columns["held_out"] = self.held_out
        names = self.cost.names
        columns |= {f"theta[{name}]": self.path[:, j] for j, name in enumerate(names)}
        return frame(columns, backend)

    def __repr__(self) -> str:
        return self.verdict
