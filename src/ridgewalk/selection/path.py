"""Coefficients as the penalty varies."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ridgewalk.data.inputs import check_penalties
from ridgewalk.errors import AccuracyWarning, ConvergenceWarning, Note, warn
from ridgewalk.numerics.arrays import Array
from ridgewalk.numerics.frozen import Frozen, cached_property
from ridgewalk.options import check_kind
from ridgewalk.selection.grid import lasso_grid, lasso_reach, ridge_grid
from ridgewalk.selection.plan import check_varies
from ridgewalk.solve.accuracy import COEFFICIENTS
from ridgewalk.solve.active_set import degrees_of_freedom
from ridgewalk.solve.estimate import FEW_DIGITS
from ridgewalk.solve.lasso_path import Ray, lasso_path
from ridgewalk.solve.lasso_route import lasso_route, posed_for_lasso
from ridgewalk.solve.objective import objectives_of
from ridgewalk.solve.penalty import PenaltyName
from ridgewalk.solve.problem import Problem


@dataclass(frozen=True, eq=False, repr=False)
class Path(Frozen):
    """The solution at each penalty. With several targets, each array has a middle axis for them.

    Attributes:
        penalty: Which penalty `alphas` are values of: "alpha" or "l1".
        coef: (alphas, features), in the data's own units.
        standardized_coef: `coef` times each feature's standard deviation.
        theta: `coef` in the coordinates of the cost and the descent.
        df: Effective degrees of freedom of the slopes; for the lasso, how many are not 0.
            A coefficient on a bound has none. NaN for ridge on large sparse data.
    """

    penalty: PenaltyName
    names: tuple[str, ...]
    alphas: Array
    coef: Array
    intercept: Array
    standardized_coef: Array
    theta: Array
    df: Array
    problem: Problem
    notes: tuple[str, ...] = ()

    @cached_property
    def shrinkage(self) -> Array:
        """The shrinkage factor: the norm of the penalised coefficients over its value with this
        penalty at 0. The norm is the penalty's own: ‖θ‖₁ for the lasso and ‖θ‖₂ for ridge."""
        problem = self.problem
        both = self.coef, problem.with_penalty(**{self.penalty: 0.0}).solution.coef
        norm, most = (problem.penalty.norm(self.penalty, coef, problem.scales) for coef in both)
        return np.asarray(norm / np.where(most > 0, most, 1))

    def __repr__(self) -> str:
        return (
            f"Path({len(self.alphas)} values of {self.penalty} from {self.alphas.min():.3g} to "
            f"{self.alphas.max():.3g}, {len(self.names)} features)"
        )


def path(
    problem: Problem, alphas: ArrayLike | None = None, *, penalty: PenaltyName = "alpha"
) -> Path:
    """The coefficients at each value of one penalty. The default grid comes from the data."""
    check_kind(problem, Problem, "problem")
    check_varies(problem, penalty)
    found = path_of(problem, None if alphas is None else check_penalties(alphas, "alphas"), penalty)
    warn(found.notes)
    return found


def path_of(problem: Problem, values: Array | None, varies: PenaltyName) -> Path:
    posed = posed_for_lasso(problem.with_penalty(l1=1)) if varies == "l1" else problem
    policy, p, mean = problem.policy, problem.size, posed.fitted_summary.mean.high
    if values is None and varies == "l1":
        values = lasso_grid(problem, decades=2.5 + sum(lasso_reach(problem)))
    values = ridge_grid(problem) if values is None else values
    along = _lasso if varies == "l1" else _bounded if problem.penalty.bounds else _ridge
    coef, df, error, notes = along(problem, values)
    intercept = mean[p:] - coef @ mean[:p]

    # Where the whole path at once is not accurate enough, solve as `Problem.solve` does.
    inexact = np.argsort(-error)[: np.count_nonzero(error > COEFFICIENTS)]
    affordable = max(policy.affordable_passes // 4, np.count_nonzero(error == np.inf))
    for k in inexact[:affordable]:
        solution = problem.with_penalty(**{varies: values[k]}).solution
        coef[k], intercept[k], error[k] = solution.coef, solution.intercept, 0
        notes += [] if notes else [note for note in solution.notes if isinstance(note, Note)]
    if (doubtful := values[error > 10**-FEW_DIGITS]).size:
        note = (
            f"Up to alpha {doubtful.max():.3g} the path may have fewer than {FEW_DIGITS} correct "
            "digits, because the columns are nearly dependent. Use solve for such an alpha."
        )
        notes.append(Note(note, AccuracyWarning))
    if problem.one_target:
        coef, intercept = coef[:, 0], intercept[:, 0]
    forms = coef * posed.summary.spread[:p], coef * posed.scales
    return Path(varies, problem.names, values, coef, intercept, *forms, df, problem, tuple(notes))


def _ridge(problem: Problem, alphas: Array) -> tuple[Array, Array, Array, list[Note]]:
    """The coefficients, degrees of freedom and relative error: infinite where a solve is needed."""
    policy, alphas = problem.policy, alphas * problem.alpha_scale
    coef = np.zeros((len(alphas), policy.source.targets, problem.size))
    df, error = np.full((2, len(alphas)), [[np.nan], [np.inf]])
    for group in () if policy.iterative else policy.split(problem.penalty.at(alphas)):
        penalty = problem.penalty.at(some := alphas[group])
        factor = policy.resolved(policy.factor(penalty, COEFFICIENTS), penalty)
        spectrum = policy.spectrum(factor)
        coef[group], df[group] = spectrum.coef(some), spectrum.df(some)
        error[group] = np.where(some > 0, spectrum.rounding_error(some), np.inf)
        if factor.truncation:  # a solve knows what that costs, which is most at the least alpha
            error[group[some.argmin()]] = np.inf
    return coef, df, error, []


def _bounded(problem: Problem, alphas: Array) -> tuple[Array, Array, Array, list[Note]]:
    """Fewer columns are no worse conditioned, so the error without bounds stands for the error."""
    coef, df, error, _ = _ridge(problem, alphas)
    penalty, df = problem.penalty.at(alphas * problem.alpha_scale), np.zeros(len(df))
    factor = problem.policy.factor(penalty.at(penalty.alphas.min()), COEFFICIENTS, as_given=True)
    factor = problem.policy.resolved(factor, penalty)
    for k, unit in enumerate(units := objectives_of(factor, penalty.at(1), problem.scales)):
        theta, converged = lasso_path(Ray(unit, both=True), penalty.alphas)
        coef[:, k], error = penalty.coef(theta, problem.scales), np.where(converged, error, np.inf)
        each = zip(map(unit.with_ridge_times, penalty.alphas), theta, strict=True)
        df += [degrees_of_freedom(J, fit) for J, fit in each]
    return coef, df / len(units), error, []


def _lasso(problem: Problem, l1s: Array) -> tuple[Array, Array, Array, list[Note]]:
    problem, units, _, _ = lasso_route(problem.with_penalty(l1=1))
    theta, converged = zip(*(lasso_path(Ray(unit), l1s) for unit in units), strict=True)
    coef, bounds = problem.penalty.coef(np.stack(theta, 1), problem.scales), problem.penalty.bounds
    moving = coef if bounds is None else coef * ~bounds.touched(coef)
    note = "Part of the lasso path has not converged. Standardise or lower the degree."
    done = np.array(converged)[:, l1s > 0].all()
    df, error = np.count_nonzero(moving, axis=2).mean(axis=1), np.where(l1s > 0, 0, np.inf)
    return coef, df, error, [] if done else [Note(note, ConvergenceWarning)]
