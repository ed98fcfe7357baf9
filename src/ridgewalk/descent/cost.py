"""What a descent minimises: a regression problem, or a cost of the user's own."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ridgewalk.data.inputs import as_host, check_finite
from ridgewalk.errors import InputError
from ridgewalk.numerics.arrays import EPS, Array, Indices, Mask
from ridgewalk.numerics.frozen import Columns, cached_property
from ridgewalk.options import check_kind
from ridgewalk.solve.bounds import Bounds
from ridgewalk.solve.objective import Objective
from ridgewalk.solve.problem import Problem

TOLERANCE = 1e-8  # the relative distance from the optimum that counts as converged
LOST = 100  # a run has diverged if it ends at so many times the `typical` cost


@dataclass(frozen=True)
class CostFunction:
    """A cost and its gradient, both functions of a vector θ, to use in place of a problem."""

    cost: Callable[[Array], float]
    gradient: Callable[[Array], ArrayLike]

    def __post_init__(self) -> None:
        if not (callable(self.cost) and callable(self.gradient)):
            raise InputError("The cost and the gradient must be functions of θ, not their values.")


@dataclass(frozen=True, eq=False)
class Steps(Columns):
    """Where a descent stood after some steps. Each array has a row for each."""

    number: Indices
    theta: Array
    cost: Array
    gradient_norm: Array
    error: Array  # the relative distance to the optimum; if that is unknown, the relative gradient


class Extremes(NamedTuple):
    smallest: float
    largest: float


class Cost(ABC):
    start: Array
    l1: Array
    scales: Array  # θ = scales·coef
    names: tuple[str, ...]
    optimum: Array | None = None
    bounds: Bounds | None = None  # of θ
    rows = 0
    first_slope = 0  # 1 if θ begins with the intercept

    @staticmethod
    def of(problem: Problem | CostFunction, start: ArrayLike | None) -> "Cost":
        check_kind(problem, Problem | CostFunction, "problem")
        if isinstance(problem, Problem):
            return QuadraticCost(problem, start)
        if start is None:
            raise InputError("A cost of your own has no known size. Give a start.")
        return UserCost(problem, start)

    @abstractmethod
    def measure(self, number: Indices, theta: Array) -> Steps: ...

    @abstractmethod
    def gradient(self, theta: Array) -> Array: ...

    @abstractmethod
    def curvature_along(self, theta: Array, direction: Array) -> float:
        """directionᵀ·Hessian·direction."""

    @property
    @abstractmethod
    def curvatures(self) -> Extremes:
        """μ and L, as far as they are known."""

    @property
    @abstractmethod
    def distance(self) -> float:
        """About how far one coordinate has to travel."""

    @property
    @abstractmethod
    def typical(self) -> float:
        """The size of cost that a descent starts from, to measure divergence against."""

    def near(self, steps: Steps, tol: float) -> Mask:
        """The steps that may be within a relative `tol` of the optimum, at no further expense."""
        return steps.error <= tol

    def converged(self, steps: Steps, tol: float) -> bool:
        """Whether the last of these steps is."""
        return bool(self.near(steps, tol)[-1])

    def reference(self, truth: ArrayLike | None) -> Array | None:
        """The θ that errors are measured from: that of the true coefficients, or the optimum."""
        if truth is None:
            return None
        return _vector(truth, len(self.start), "truth", "one for each entry of θ") * self.scales

    def coef(self, theta: Array) -> Array:
        """The slopes of θ, or of a stack, in the data's own units."""
        return (theta / self.scales)[..., self.first_slope :]

    @cached_property
    def origin(self) -> Steps:
        return self.measure(np.zeros(1, np.intp), self.start[None])


def _vector(
    values: ArrayLike, size: int | None, name: str = "--start", of: str = "numbers"
) -> Array:
    vector = np.array(as_host(values, name), np.float64, ndmin=1)
    vector = vector[:, 0] if vector.shape[1:] == (1,) else vector
    if vector.shape != (size or len(vector),):
        raise InputError(f"{name} has shape {vector.shape}. Give {size or 'a vector'}: {of}.")
    check_finite(vector[:, None], name)
    return vector


class QuadraticCost(Cost):
    """A regression problem, whose optimum and curvature are known."""

    optimum: Array

    def __init__(self, problem: Problem, start: ArrayLike | None) -> None:
        self._problem: Problem | None = problem
        self.l1, self.names, self.scales = self.objective.l1, problem.theta_names, problem.scales
        self.rows, self.first_slope = problem.summary.count, int(problem.descends_intercept)
        p, sd = len(self.names), problem.fitted_summary.sd
        if problem.descends_intercept:  # nothing is centred, and the first column is all ones
            sd = np.append(1.0, np.hypot(sd, problem.summary.mean.high))
            self.scales = np.append(1.0, self.scales)
        start = np.zeros(p) if start is None else _vector(start, p, of=problem.theta_is)
        self.start, self.bounds = self.objective.nearest(start), self.objective.bounds
        self.optimum, self._penalty = problem.solution.theta.reshape(p), problem.penalty
        self.column_scales = np.where(sd[:p] > 0, sd[:p] / self.scales, 1.0)
        # An optimum of zero, or of pure rounding, has no size of its own; the target's stands in.
        slope_at_zero = self.objective.gradient(np.zeros(p)) / self.column_scales
        self.size = float(np.linalg.norm(self.optimum * self.column_scales))
        zero_is_optimal = np.abs(slope_at_zero).max() <= 64 * EPS * sd[p] * problem.cost_scale
        if self.size == 0 or (zero_is_optimal and not self.objective.nearest(np.zeros(p)).any()):
            self.size = sd[p] or float(np.linalg.norm(self.start * self.column_scales)) or 1.0

    @property
    def problem(self) -> Problem:
        if self._problem is None:
            raise InputError(
                "This trace was saved without its cost, which for data this wide would reveal the "
                "rows. Run rw.descend on the problem again."
            )
        return self._problem

    @property
    def objective(self) -> Objective:
        return self.problem.objective

    @cached_property
    def least(self) -> float:
        return float(self.objective.cost(self.optimum))

    def without_problem(self) -> "QuadraticCost":
        """Only what is known of the optimum."""
        cost = copy.copy(self)
        cost.least, cost._problem = self.least, None
        return cost

    def coef(self, theta: Array) -> Array:
        return self._penalty.coef(theta[..., self.first_slope :], self.scales[self.first_slope :])

    def gradient(self, theta: Array) -> Array:
        return self.objective.projected_gradient(theta)

    def offset(self, theta: Array) -> Array:
        """From the optimum. Under bounds no descent keeps to the least norm, so where dependent
        columns leave many optima, only what the cost sees of it counts."""
        offset = theta - self.optimum
        if self.bounds is None or self.l1.any():
            return offset
        curvature = self.problem.curvature
        if curvature.flat or len(curvature.values) == len(self.start):
            return offset
        return offset - curvature.unseen(offset) + (theta - self.bounds.clip(theta))

    def measure(self, number: Indices, theta: Array) -> Steps:
        cost, slope = self.objective.cost(theta), _lengths(self.gradient(theta))
        return Steps(number, theta, cost, slope, self.error(self.offset(theta)))

    def curvature_along(self, theta: Array, direction: Array) -> float:
        along = self.objective.root @ direction
        return float(along @ along + self.objective.ridge @ direction**2)

    def reference(self, truth: ArrayLike | None) -> Array:
        found = super().reference(truth)
        return self.optimum if found is None else found

    def error(self, offset: Array) -> Array:
        """The relative length, in column-scaled coordinates, of these offsets from the optimum."""
        return _lengths(offset * self.column_scales) / self.size

    @property
    def curvatures(self) -> Extremes:
        """μ is ridge's alone if the run has a way to go that dependent columns hide."""
        curvature = self.problem.curvature
        hidden = self.error(curvature.unseen(self.start - self.optimum)) > TOLERANCE
        flat = curvature.flat if hidden and self.objective.is_quadratic else 0.0
        return Extremes(flat or curvature.smallest, curvature.largest)

    @property
    def distance(self) -> float:
        return float(np.abs(self.optimum - self.start).max()) or 1.0

    @property
    def typical(self) -> float:
        J = self.objective
        return float(max(self.origin.cost[0], J.cost(J.nearest(0 * self.start))))


class UserCost(Cost):
    """A user's cost. Where its gradient is small, a Newton step tells how far the optimum is."""

    def __init__(self, function: CostFunction, start: ArrayLike) -> None:
        self.function, self.start = function, _vector(start, None)
        self.l1, self.scales = np.zeros_like(self.start), np.ones_like(self.start)
        self.names = tuple(str(j) for j in range(len(self.start)))
        self.slope = float(np.linalg.norm(self.gradient(self.start)))
        if not np.isfinite(self.slope + self.origin.cost[0]):
            raise InputError("The cost or its gradient is not finite at the start. Move the start.")

    def gradient(self, theta: Array) -> Array:
        gradient = np.array(self.function.gradient(theta.copy()), np.float64, ndmin=1)
        if gradient.shape != theta.shape:
            raise InputError(f"The gradient has shape {gradient.shape}. Return {theta.shape}.")
        return gradient

    def measure(self, number: Indices, theta: Array) -> Steps:
        costs = np.array([self.function.cost(row.copy()) for row in theta], np.float64).ravel()
        if len(costs) != len(theta):
            raise InputError("The cost returns several numbers. Return one: their sum or mean.")
        slope = _lengths(np.array([self.gradient(row) for row in theta]))
        return Steps(number, theta, costs, slope, slope / (self.slope or 1.0))

    def near(self, steps: Steps, tol: float) -> Mask:
        """The start's own gradient is no measure if the start is close to the optimum."""
        steep = self.curvatures.largest * float(np.linalg.norm(self.start))
        return steps.gradient_norm <= tol * max(self.slope, steep)

    def converged(self, steps: Steps, tol: float) -> bool:
        if not super().converged(steps, tol):
            return False
        with np.errstate(all="ignore"):
            return self._newton_step_is_short(steps.theta[-1], tol, int(steps.number[-1]))

    def _newton_step_is_short(self, theta: Array, tol: float, effort: int) -> bool:
        """Whether it moves no entry by over `tol` of its size, by conjugate gradient.

        That step only grows as it is built up, so a long one shows early. A slope that θ's
        rounding could cause is no slope, which lets any point on a level floor pass.
        """
        least = min(1.0, np.abs([theta, self.start]).max()) or 1.0  # an entry at 0 has no size
        size, step = np.maximum(np.abs(theta), least), np.zeros_like(theta)
        gradient, rng = self.gradient(theta), np.random.default_rng(0)
        nearby = theta + 16 * EPS * size * rng.standard_normal((3, len(theta)))
        noise = size * np.abs([self.gradient(each) - gradient for each in nearby]).max(axis=0)
        direction = residual = -size * gradient
        for _ in range(min(5 * len(theta), max(effort, 50))):
            if (np.abs(residual) <= noise).all():
                break
            h, squares = 1e-5 / np.abs(direction).max(), residual @ residual
            change = size * self._hessian_times(theta, size * direction, h)
            if not np.isfinite(curvature := direction @ change):  # at the edge of the cost's domain
                break
            length = squares / curvature
            step, residual = step + length * direction, residual - length * change
            if curvature <= 0 or np.abs(step).max() > tol:
                return bool(squares <= np.abs(direction) @ noise)
            direction = residual + (residual @ residual / squares) * direction
        return True

    def curvature_along(self, theta: Array, direction: Array) -> float:
        return abs(float(direction @ self._hessian_times(theta, direction)))

    def _hessian_times(self, theta: Array, direction: Array, h: float = 0.0) -> Array:
        """By a central difference of gradients, h times the direction to either side."""
        h = h or float(1e-4 * (np.linalg.norm(theta) or 1.0) / (np.linalg.norm(direction) or 1.0))
        change = self.gradient(theta + h * direction) - self.gradient(theta - h * direction)
        return np.asarray(change / (2 * h))

    @cached_property
    def curvatures(self) -> Extremes:
        """L at the start by power iteration, and the μ for which (1 − √(μ/L))², the default
        momentum, is the customary 0.9."""
        vector = np.random.default_rng(0).standard_normal(len(self.start))
        for _ in range(20):
            vector = self._hessian_times(self.start, vector / (np.linalg.norm(vector) or 1.0))
        largest = float(np.linalg.norm(vector)) or 1.0
        return Extremes(largest / 380, largest)

    @property
    def distance(self) -> float:
        return max(float(np.abs(self.start).max()), self.slope / self.curvatures.largest) or 1.0

    @property
    def typical(self) -> float:
        return max(abs(float(self.origin.cost[0])), self.slope * self.distance)


def _lengths(rows: Array) -> Array:
    return np.asarray(np.sqrt(np.einsum("...i,...i", rows, rows)))
