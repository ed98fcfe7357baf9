"""The one place that picks a solver, and the one that turns its estimate into a `Solution`."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from ridgewalk.data.sparse import SparseSummary
from ridgewalk.data.summary import Summary
from ridgewalk.errors import AccuracyWarning, ConvergenceWarning, Note
from ridgewalk.numerics.arrays import Array, Indices
from ridgewalk.numerics.double_double import DoubleDouble, join
from ridgewalk.numerics.threads import THREADED_SIDE, blas_for
from ridgewalk.solve.accuracy import AccuracyPolicy
from ridgewalk.solve.active_set import MANY
from ridgewalk.solve.closed_form import ClosedForm, solve_in_closed_form
from ridgewalk.solve.conditioning import Conditioning, Deferred, from_gram
from ridgewalk.solve.conjugate_gradient import solve_iteratively
from ridgewalk.solve.direct import Direct
from ridgewalk.solve.duality import GAP_TOLERANCE, allowed_gap
from ridgewalk.solve.equation import Equation
from ridgewalk.solve.estimate import FEW_DIGITS, Estimate
from ridgewalk.solve.factor import Factor, summation_error
from ridgewalk.solve.lasso import MAX_SWEEPS, LassoFit, pinned, solve_lasso
from ridgewalk.solve.lasso_error import lasso_error
from ridgewalk.solve.lasso_route import lasso_route, sparse_for_lasso
from ridgewalk.solve.objective import Objective, SparseObjective, objectives_of
from ridgewalk.solve.penalty import Penalty
from ridgewalk.solve.primal import Primal
from ridgewalk.solve.refinement import at_origin
from ridgewalk.solve.solution import Solution
from ridgewalk.solve.spectrum import Spectrum
from ridgewalk.solve.stacked import solve_on_active_set
from ridgewalk.solve.wide_bounds import solve_on_free_columns
from ridgewalk.wording import bare, listed

if TYPE_CHECKING:
    from ridgewalk.solve.problem import Problem

SPARSE_SWEEPS = 60  # under bounds alone; about ten are usual


def solve(problem: Problem, spectrum: Spectrum | None = None) -> Solution:
    """Minimise J. That is quicker with the `spectrum` that a search for its alpha has used."""
    if not problem.penalty.is_linear:
        return _bounded_on_sparse_rows(problem) or solve_by_active_set(problem)[0]
    if problem.policy.iterative:
        return solve_by_conjugate_gradient(problem)[0]
    if not problem.penalty.has_matrix:
        return _exactly(problem, solve_in_closed_form(problem.policy, problem.penalty, spectrum))
    with blas_for(problem.size):
        return _exactly(problem, _stacked(problem))


def _bounded_on_sparse_rows(problem: Problem) -> Solution | None:
    """Ridge under bounds on large sparse data, by the lasso's coordinate descent.

    None for other problems, or if so small an alpha makes it crawl that a factor has to be made.
    """
    stated = problem.stated
    if stated.l1 or stated.matrix or not (problem.policy.dense and stated.alphas.all()):
        return None
    posed = sparse_for_lasso(problem.with_penalty(l1=1))
    if not (posed.policy.iterative and posed.stated.penalized(posed.size).all()):
        return None
    rows, penalty = posed.fitted_summary, posed.penalty.at(l1=0)
    assert isinstance(rows, SparseSummary)
    objectives, fits, errors = objectives_of(rows, penalty, posed.scales), [], []
    for J in objectives:
        if not (fit := solve_lasso(J, None, SPARSE_SWEEPS)).converged:
            return None
        fits.append(fit)
        errors.append(lasso_error(J, fit.theta, summation_error(rows.count)).bound)
    estimate = estimate_at(posed, np.array([f.theta for f in fits]), np.array(errors), objectives)
    if estimate.overall_digits().min() < FEW_DIGITS:
        return None
    return build_solution(posed, estimate, "active set")


def _stacked(problem: Problem, fits: Sequence[LassoFit] = ()) -> ClosedForm:
    """Under bounds, each target's fit says which of them are active."""
    policy, scales, parts = problem.policy, problem.scales, []
    factor = problem.factor_of_the_cost()
    # The rows would correct it towards float32 columns that the cost takes to be dependent.
    rows = policy.rows if policy.has_rows and not factor.input_rounding else None
    for k, alpha in enumerate(np.broadcast_to(problem.alphas, policy.source.targets)):
        penalty = problem.penalty.at(alpha)
        coef, unpressed = np.zeros(problem.size), np.zeros(problem.size, bool)
        if fits:
            coef, unpressed = penalty.coef(fits[k].theta, scales), fits[k].unpressed
        wide = np.count_nonzero(unpressed) > max(MANY, factor.rank)
        if wide and penalty.bounds and not penalty.has_matrix:
            parts.append(solve_on_free_columns(factor, penalty, scales, k, coef, penalty.bounds))
        else:
            parts.append(solve_on_active_set(factor, rows, penalty, scales, k, coef, unpressed))
    estimate = Estimate.side_by_side(parts, np.arange(len(parts)))
    overall = estimate.overall_digits()
    if factor.input_rounding:  # as in closed form, it lowers `digits` but does not warn
        rounding = factor.input_rounding * np.sqrt(factor.inflation) * estimate.scale
        estimate = replace(estimate, error=estimate.error + rounding)
    return ClosedForm(estimate, Equation.of(estimate.coef, factor.summary), overall, factor)


def _exactly(problem: Problem, found: ClosedForm) -> Solution:
    estimate, equation, overall, factor = found
    digits, notes = float(estimate.digits.min()), []
    if not isinstance(factor, Factor):
        if len(problem.alphas) == 1 or overall.min() >= FEW_DIGITS:
            return _directly(problem, found, factor, digits)
        factor = problem.policy.factor(_weakest(problem))  # another target took that route
    if factor.rank < problem.size and np.count_nonzero(problem.alphas) < len(problem.alphas):
        notes.append(_rank_note(problem, factor))
    if (overall < FEW_DIGITS).any():
        # If columns were judged dependent, the answer hangs on that judgement and not on rounding.
        judged = factor.rank < problem.size and factor.residual_dof > 0
        digits = 0.0 if judged else digits
        cause = "dependent to within rounding" if judged else "nearly dependent"
        notes.append(_accuracy_note(problem, overall, digits, cause))
    method = factor.method + ", active set" * bool(problem.penalty.bounds)
    method += ", refined" * estimate.refined
    return build_solution(problem, estimate, method, equation, digits=digits, notes=tuple(notes))


def _directly(problem: Problem, found: ClosedForm, direct: Direct, digits: float) -> Solution:
    """The rank is left until it is asked for. With no penalty, this route has shown it full."""
    policy, weakest, rank = problem.policy, _weakest(problem), len(direct.inverse.penalty)
    notes: tuple[str, ...] = ()
    if rank < problem.size and weakest.is_zero:
        notes = (_least_norm_note(problem, rank, _too_few_rows(direct.summary)),)
    if isinstance(direct, Primal) and direct.independent:
        conditioning = Deferred(from_gram(direct))
    else:
        conditioning = Deferred(lambda: _conditioning(policy, weakest), lambda: from_gram(direct))
    method = direct.method + ", refined" * found.estimate.refined
    own: dict[str, Any] = {"digits": digits, "notes": notes, "conditioning": conditioning}
    return build_solution(problem, found.estimate, method, found.equation, **own)


def _weakest(problem: Problem) -> Penalty:
    penalty = problem.penalty
    return penalty if len(penalty.alphas) == 1 else penalty.at(penalty.alphas.min())


def _conditioning(policy: AccuracyPolicy, penalty: Penalty) -> Conditioning:
    factor = policy.factor(penalty)
    if factor.truncation or factor.rotated:  # powers about their mean may show the true rank
        factor = policy.factor(penalty := penalty.at(0, 0))
    if factor.rotated and (plain := policy.factor(penalty, as_given=True)).rank == factor.rank:
        factor = plain
    return Conditioning.of(factor)


def _too_few_rows(summary: Summary) -> str:
    return f"there are only {summary.count:,} rows"


def _rank_note(problem: Problem, factor: Factor) -> str:
    cause = _too_few_rows(factor.summary)
    if factor.residual_dof > 0:
        names = listed(bare(problem.names[j]) for j in factor.dependent)
        cause = f"of constant or dependent columns ({names})"
        cause += ", to the precision that their values came in" * bool(factor.input_rounding)
    return _least_norm_note(problem, factor.rank, cause, factor.least_norm)


def _least_norm_note(problem: Problem, rank: int, cause: str, least_norm: bool = True) -> str:
    choice = "Many coefficients fit equally well; these have the least norm."
    if problem.penalty.bounds:
        choice = "Of the best fits within the bounds, this has the least norm."
    elif not least_norm:
        choice = "Many coefficients fit as well; these have the least norm that rounding allows."
    return f"The rank is {rank:,} of {problem.size:,}, because {cause}. {choice}"


def _accuracy_note(problem: Problem, overall: Array, digits: float, cause: str) -> Note:
    blamed = listed(bare(problem.names[j]) for j in np.flatnonzero(overall < FEW_DIGITS))
    left = f"Only about {digits:.0f} digits" if digits >= 2 else "Hardly a digit"
    return Note(
        f"{left} of the coefficients can be trusted, because these columns are {cause}: "
        f"{blamed}. Drop one, lower the degree or use a larger alpha.",
        AccuracyWarning,
    )


def solve_by_active_set(
    problem: Problem, start: Array | None = None, sweeps: int | None = None, tol: float = 0.0
) -> tuple[Solution, list[LassoFit]]:
    """The lasso or bounds, and each target's fit. `start` has a row of coefficients for each.

    The solver goes on to the minimum whatever `tol` is. It says when to warn if `sweeps` run out.
    """
    problem, objectives, epsilon, conditioning = lasso_route(problem, one_fit=True)
    with blas_for(min(problem.size, THREADED_SIDE) if problem.l1 else problem.size):
        objectives = list(map(pinned, objectives))
        starts = [None] * len(objectives) if start is None else start * problem.scales
        pairs = [(J, solve_lasso(J, at, sweeps)) for J, at in zip(objectives, starts, strict=True)]
        fits = [fit for _, fit in pairs]
        if (converged := all(fit.converged for fit in fits)) and not problem.l1:
            return _exactly(problem, _stacked(problem, fits)), fits
        errors, shared = zip(*(lasso_error(J, fit.theta, epsilon) for J, fit in pairs), strict=True)
    estimate = estimate_at(problem, np.array([f.theta for f in fits]), np.array(errors), objectives)
    outcome: dict[str, Any] = {"gap": problem.cost_scale * max(fit.gap for fit in fits)}
    if not converged:
        cut_short = any(fit.sweeps == sweeps != MAX_SWEEPS for fit in fits)
        close = tol > GAP_TOLERANCE and all(fit.gap <= allowed_gap(J, tol) for J, fit in pairs)
        notes = () if close else (_gap_note(problem, outcome["gap"], cut_short),)
        outcome |= {"converged": close, "digits": 0.0, "notes": notes}
    elif any(map(len, shared)):
        names = listed(bare(problem.names[j]) for j in np.unique(np.concatenate(shared)))
        note = (
            f"Other coefficients fit as well, since {names} can stand in for other columns. "
            "A ridge penalty as well makes the fit unique."
        )
        outcome |= {"digits": 0.0, "notes": (note,)}
    if conditioning:
        outcome["conditioning"] = conditioning
    return build_solution(problem, estimate, "active set", **outcome), fits


def _gap_note(problem: Problem, gap: float, cut_short: bool) -> Note:
    advice = "Standardise, lower the degree or use a larger penalty."
    return Note(
        f"The {'lasso' if problem.l1 else 'bounded fit'} has not converged: its cost may be "
        f"{gap:.2g} above the minimum. {'Raise max_iter.' if cut_short else advice}",
        ConvergenceWarning,
    )


def solve_by_conjugate_gradient(
    problem: Problem, limit: int | None = None, tol: float = 0.0
) -> tuple[Solution, Indices]:
    """And each target's iterations. `tol` is the relative residual that will do at the `limit`."""
    each = (J for J in problem.objectives if isinstance(J, SparseObjective))
    fits = [solve_iteratively(J, limit) for J in each]
    theta, residuals, error, converged, rounded, steps = map(np.array, zip(*fits, strict=True))
    estimate, residual = estimate_at(problem, theta, error), float(residuals.max())
    capped = steps == limit
    converged |= capped & (residuals <= tol)
    outcome: dict[str, Any] = {"residual": residual, "converged": bool(converged.all())}
    if not outcome["converged"]:
        advice = "Use a larger alpha, or drop nearly dependent columns."
        note = f"Conjugate gradient stopped at a relative residual of {residual:.1e}. "
        note += "Raise max_iter." if capped.any() else advice
        outcome["notes"] = (Note(note, ConvergenceWarning),)
    elif (overall := estimate.overall_digits()).min() < FEW_DIGITS and not any(rounded | capped):
        digits = float(estimate.digits.min())
        outcome["notes"] = (_accuracy_note(problem, overall, digits, "nearly dependent"),)
    return build_solution(problem, estimate, "conjugate gradient", **outcome), steps


def estimate_at(
    problem: Problem, theta: Array, error: Array, objectives: Sequence[Objective] = ()
) -> Estimate:
    """Of the coefficients θ (targets, features), each within `error`, with the best intercept."""
    summary, p, scales = problem.fitted_summary, problem.size, problem.scales
    slopes = DoubleDouble.of(problem.penalty.coef(theta, scales).T)
    mean, bound = summary.mean, (error / scales).T
    coef = at_origin(join([mean[None, p:] - mean.low[:p] @ slopes.high, slopes], 0), mean.high[:p])
    losses = [J.loss(row) for J, row in zip(objectives or problem.objectives, theta, strict=True)]
    error = np.vstack([np.abs(mean.high[:p]) @ bound, bound])  # b = ȳ − x̄·coef
    return Estimate(coef, error, 2 * summary.weight * np.array(losses), Estimate.scale_of(summary))


def build_solution(
    problem: Problem, estimate: Estimate, method: str, equation: Equation | None = None, **more: Any
) -> Solution:
    """`more` has the solver's own fields of the `Solution`."""
    policy, summary, p = problem.policy, problem.summary, problem.size
    coef, rss = np.ascontiguousarray(estimate.coef.high[1:].T), estimate.rss
    total = problem.fitted_summary.squares[p:]
    r2 = 1 - rss / np.where(total > 0, total, np.inf)  # a constant target is fully explained
    each = {"intercept": estimate.coef.high[0], "rss": rss, "r2": r2}
    more |= {name: value.item() for name, value in each.items()} if problem.one_target else each
    coef = coef[0] if problem.one_target else coef
    if "conditioning" not in more:
        found = Conditioning() if policy.iterative else _conditioning(policy, _weakest(problem))
        more["conditioning"] = Deferred.known(found)
    if "digits" not in more:
        more["digits"] = float(estimate.digits.min())
    return Solution(
        names=problem.names,
        coef=coef,
        standardized_coef=coef * summary.spread[:p],
        theta=problem.join(more["intercept"], coef),
        method=method,
        equation=equation or Equation.of(estimate.coef, summary),
        **more,
    )
