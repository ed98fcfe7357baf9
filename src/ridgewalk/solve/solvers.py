"""The one place that picks a solver, and says what its answer is worth."""

from __future__ import annotations

import warnings
from dataclasses import replace
from typing import Any

import numpy as np

from ridgewalk.errors import AccuracyWarning, ConvergenceWarning
from ridgewalk.numerics.arrays import Array
from ridgewalk.numerics.double_double import DoubleDouble, dot, join
from ridgewalk.numerics.threads import blas_for
from ridgewalk.solve.closed_form import solve_directly
from ridgewalk.solve.design import Design
from ridgewalk.solve.equation import Equation
from ridgewalk.solve.estimate import Estimate
from ridgewalk.solve.factor import Factor
from ridgewalk.solve.lasso import lasso_error, solve_lasso
from ridgewalk.solve.objective import Objective
from ridgewalk.solve.solution import Solution
from ridgewalk.solve.sparse import TOLERANCE, SparseSystem, is_large_sparse
from ridgewalk.wording import listed

FEW_DIGITS = 6


def solve(design: Design, alphas: Array, l1: float) -> Solution:
    """Minimise J. The result has an axis of targets; `single` drops it."""
    with blas_for(design.features):
        if l1 > 0:
            return _by_coordinates(design, design.objectives(alphas, l1))
        if is_large_sparse(design):
            return _by_conjugate_gradient(design, alphas)
        return _in_closed_form(design, alphas)


def single(solution: Solution, **changes: Any) -> Solution:
    """The solution for a y that was a vector."""
    fields = vars(solution) | changes
    for name in ("coef", "standardized_coef", "theta"):
        fields[name] = fields[name][0]
    for name in ("intercept", "rss", "r2"):
        fields[name] = fields[name].item()
    return Solution(**fields)


def _in_closed_form(design: Design, alphas: Array) -> Solution:
    working = design if alphas.any() else design.least_squares
    estimate, factor = solve_directly(working, alphas), working.factor
    equation = Equation.of(estimate.coef, working.summary)
    overall = estimate.overall_digits()
    if working is not design:
        expansion = working.source.expansion
        spread = np.abs(expansion.uncentring())
        coef = DoubleDouble.of(expansion.uncentre(estimate.coef))
        lengths = np.sqrt(design.summary.squares[: design.features])
        reach = np.vstack(
            [estimate.reach[:1], estimate.reach[1:] * (factor.norms / lengths)[:, None]]
        )
        estimate = replace(estimate, coef=coef, error=spread @ estimate.error, reach=reach)
    method = factor.method + ", refined" * estimate.refined
    digits = float(estimate.digits().min())
    notes = _dependency_notes(design, factor, ridge=bool(alphas.all()))
    if overall.min(initial=15) < FEW_DIGITS:
        blamed = [design.names[j] for j in np.flatnonzero(overall < FEW_DIGITS)]
        # If columns were judged dependent, the answer hangs on that judgement and not on rounding.
        judged = factor.rank < min(design.features, factor.summary.count - design.fit_intercept)
        digits, cause = (
            (0.0, "dependent to within rounding") if judged else (digits, "nearly dependent")
        )
        left = f"Only about {digits:.0f} digits" if digits >= 2 else "Hardly a digit"
        notes += (
            f"{left} of the coefficients can be trusted, because these columns are {cause}: "
            f"{listed(blamed)}. Drop one, lower the degree or use a larger alpha.",
        )
        warnings.warn(notes[-1], AccuracyWarning, stacklevel=4)
    return _solution(design, factor, estimate, equation, method, digits=digits, notes=notes)


def _dependency_notes(design: Design, factor: Factor, *, ridge: bool) -> tuple[str, ...]:
    if factor.rank == design.features or ridge:
        return ()
    if factor.rank >= factor.summary.count - design.fit_intercept:
        cause = f"there are only {factor.summary.count:,} rows"
    else:
        names = [design.names[j] for j in factor.dependent]
        cause = f"of constant or dependent columns ({listed(names)})"
    return (
        f"The rank is {factor.rank:,} of {design.features:,}, because {cause}. "
        "Many coefficients fit equally well; these have the least norm.",
    )


def _by_coordinates(design: Design, objectives: list[Objective]) -> Solution:
    fits = [solve_lasso(objective) for objective in objectives]
    theta = np.array([fit.theta for fit in fits])
    rounding, gap = design.factor.rounding, max(fit.gap for fit in fits)
    error = np.array([lasso_error(o, t, rounding) for o, t in zip(objectives, theta, strict=True)])
    solution = at(design, theta, error, "coordinate descent")
    if all(fit.converged for fit in fits):
        return replace(solution, gap=gap)
    note = (
        f"The lasso has not converged: its cost may be {gap:.2g} above the minimum. "
        "Standardise, lower the degree or use a larger penalty."
    )
    warnings.warn(note, ConvergenceWarning, stacklevel=4)
    return replace(solution, gap=gap, converged=False, digits=0.0, notes=(note,))


def at(design: Design, theta: Array, error: Array, method: str) -> Solution:
    """The solution that has the coefficients θ (targets, features), each within `error`."""
    factor, p, scales = design.factor, design.features, design.scales(design.summary)
    slopes, mean = DoubleDouble.of((theta / scales).T), design.mean
    coef = join([mean[None, p:] - dot(mean[None, :p], slopes), slopes], axis=0)
    bound = (error / scales).T
    reach = np.sqrt(factor.summary.squares[p:]) / np.maximum(factor.norms, 1e-140)[:, None]
    plain = design.objectives(np.zeros(1), 0.0)
    rss = (
        2 * factor.summary.weight * np.array([o.cost(t) for o, t in zip(plain, theta, strict=True)])
    )
    estimate = Estimate(
        coef,
        np.vstack([np.abs(mean.high[:p]) @ bound, bound]),
        rss,
        np.vstack([factor.summary.sd[p:], reach]),
    )
    digits = float(estimate.digits().min())
    return _solution(
        design, factor, estimate, Equation.of(coef, design.summary), method, digits=digits
    )


def _solution(
    design: Design, factor: Factor, estimate: Estimate, equation: Equation, method: str, **more: Any
) -> Solution:
    summary, p = design.summary, design.features
    coef = np.ascontiguousarray(estimate.coef.high[1:].T)
    return Solution(
        names=design.names,
        coef=coef,
        intercept=estimate.coef.high[0],
        standardized_coef=coef * summary.sd[:p],
        theta=coef * design.scales(summary),
        rss=estimate.rss,
        r2=_r2(estimate.rss, factor.summary.squares[p:]),
        method=method,
        rank=factor.rank,
        condition=factor.condition,
        equation=equation,
        dependent=tuple(design.names[j] for j in factor.dependent) if factor.rank < p else (),
        **more,
    )


def _r2(rss: Array, total: Array) -> Array:
    """A constant target counts as fully explained."""
    return 1 - rss / np.where(total > 0, total, np.inf)


def _by_conjugate_gradient(design: Design, alphas: Array) -> Solution:
    system = SparseSystem(design)
    each = np.broadcast_to(alphas, system.y.shape[1]).tolist()
    solved = [system.solve(alpha, target) for target, alpha in enumerate(each)]
    coef, residual = np.array([theta for theta, _ in solved]), max(left for _, left in solved)
    intercept = system.y_mean - coef @ system.mean
    rss = system.weights @ (system.y - system.fitted(coef.T)) ** 2
    converged, notes = residual <= 100 * TOLERANCE, []
    if not converged:
        notes.append(
            f"Conjugate gradient stopped at a relative residual of {residual:.1e}. "
            "Use a larger alpha, or drop nearly dependent columns."
        )
        warnings.warn(notes[0], ConvergenceWarning, stacklevel=4)
    # The scaled system's least curvature is at least the penalty's share of its diagonal.
    penalty = min(each) * system.penalty
    live = system.squares > 0
    curvature = (penalty[live] / (system.squares + penalty)[live]).min(initial=1)
    bound = residual * np.sqrt(design.features) / max(curvature, 1e-6)
    return Solution(
        names=design.names,
        coef=coef,
        intercept=intercept,
        standardized_coef=coef * system.sd,
        theta=coef * system.scales,
        rss=rss,
        r2=_r2(rss, system.weights @ system.y**2),
        method="conjugate gradient",
        rank=None,
        condition=None,
        digits=float(np.clip(-np.log10(max(bound, 1e-15)), 0, None)),
        equation=Equation(
            design.rows.expansion, DoubleDouble.of(np.vstack([intercept, coef.T])), False
        ),
        converged=converged,
        residual=residual,
        notes=tuple(notes),
    )
