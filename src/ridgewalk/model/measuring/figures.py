"""The figures of a fitted table: of each band, and of the whole."""

import math
from itertools import takewhile
from typing import Any

import numpy as np

from ridgewalk.descent.trace import Trace
from ridgewalk.inference.infer import Inference
from ridgewalk.inference.levels import residual_squares
from ridgewalk.inference.wald import FTest
from ridgewalk.model.design.posing import PosedTable, choose_penalty
from ridgewalk.model.measuring.uncertainty import row_model_of
from ridgewalk.model.record import Band, FitStatistics
from ridgewalk.selection.choice import Error
from ridgewalk.selection.folds import Folds
from ridgewalk.selection.nested import Errors, nested_errors, nested_mse
from ridgewalk.selection.plan import CRITERIA, ValidationPlan
from ridgewalk.selection.refits import refitted_mse
from ridgewalk.solve.elimination import Elimination
from ridgewalk.solve.solution import Solution


def bands_of(posed: PosedTable) -> tuple[Band, ...]:
    if not (choice := posed.choice) or (alphas := choice.alphas) is None:
        return ()
    df = choice.degrees_of_freedom()
    each = zip(posed.terms.band_names, alphas.tolist(), df.tolist(), strict=True)
    return tuple(Band(**name._asdict(), alpha=alpha, df=df) for name, alpha, df in each)


def statistics_of(
    posed: PosedTable, solution: Solution, inference: Inference | None, trace: Trace | None
) -> FitStatistics:
    problem, options, plan = posed.problem, posed.options, posed.plan
    tests = ("sigma", "adjusted_r2", "f", "f_p", "aic", "bic")
    measured: dict[str, Any] = {name: getattr(inference, name, None) for name in tests}
    measured |= {"r2": solution.r2, "df": _df(posed, solution, inference)}
    if (
        inference and inference.sandwich.kind != "classical"
    ):  # those errors are of a less shrunk fit
        measured["sigma"] = inference.model.covariance.sigma
    if posed.levels:
        measured |= _with_levels(posed, posed.levels, solution, inference)
    held_out = plan if solution.converged else None  # its errors are those of the optimum
    error = plain = _held_out_rmse(held_out, posed.error)
    nested, chosen_by = None, None
    if held_out and not problem.penalty.is_zero:
        unpenalized = held_out.unpenalized
        plain = _held_out_rmse(unpenalized, unpenalized.own_error())
    if held_out and posed.folds and (options.tuned or posed.terms.bands or posed.degrees[1:]):
        nested = _nested(posed, held_out, posed.folds)
    if plan and options.tuned:
        chosen_by = posed.validation.method if posed.validation else "evidence"
        chosen_by += ", one standard error" * options.one_se
    eliminated = len(posed.levels.kept) - options.fit_intercept if posed.levels else 0
    return FitStatistics(
        rows_read=posed.reading.profile.rows_read,
        rows_used=posed.reading.profile.rows_used,
        alpha=problem.alpha if options.alpha is None else float(options.alpha),
        l1=problem.l1,
        chosen_by="degrees of freedom" if options.df else chosen_by,
        cv=plan.errors_name if plan else None,
        cv_rmse=error,
        ols_cv_rmse=plain,
        nested_rmse=nested and math.sqrt(nested),
        method=solution.method,
        rank=(solution.rank or 0) + eliminated,
        condition=solution.condition or 1.0,
        digits=math.floor(10 * solution.digits) / 10,
        converged=solution.converged,
        verdict=trace.verdict if trace else None,
        errors=inference.errors if inference else None,
        lags=inference.sandwich.lags if inference else None,
        **{name: _finite(value) for name, value in measured.items()},
    )


def _held_out_rmse(plan: ValidationPlan | None, error: Error) -> float | None:
    if not (plan and error):
        return None
    closed_form = plan.errors_name == CRITERIA["loo"] and error[0] > plan.exact_fit_mse
    return math.sqrt(refitted_mse(plan.problem, error[0]) if closed_form else error[0])


def _finite(value: Any) -> Any:
    return float(value) if value is not None and math.isfinite(value) else None


def _df(posed: PosedTable, solution: Solution, inference: Inference | None) -> float:
    """Of the listed terms and the curves."""
    problem, levels, policy = posed.problem, posed.levels, posed.problem.policy
    unlisted = np.count_nonzero(posed.terms.absorbed)
    if problem.l1:
        return float(np.count_nonzero(solution.coef[~posed.terms.absorbed]))
    if posed.encoding.absorbed or not (inference or levels):
        spectrum = policy.spectrum(policy.factor(problem.penalty))
        return max(spectrum.df(problem.alphas).item() - unlisted, 0)
    model = inference.model if inference else row_model_of(problem, posed.plan)
    return model.parameters - posed.options.fit_intercept


def _with_levels(
    posed: PosedTable, levels: Elimination, solution: Solution, inference: Inference | None
) -> dict[str, float]:
    """The figures that the reduced problem has wrong, since it does not see the levels."""
    summary, intercept = levels.summary, posed.problem.policy.fit_intercept
    rss, mean = residual_squares(levels, solution), summary.mean[-1] + summary.origin.high[-1]
    centred = posed.options.fit_intercept or bool(posed.encoding.absorbed)
    total = summary.squares[-1] + (not centred) * summary.weight * mean**2
    found = {"r2": 1 - rss / (total or math.inf)}
    if posed.encoding.absorbed:
        found["within_r2"] = 1 - rss / (posed.within_squares[-1] or math.inf)
    if inference and (left := summary.count - intercept - inference.df) > 0:
        found["adjusted_r2"] = 1 - (1 - found["r2"]) * (summary.count - centred) / left
        if inference.f is not None:
            if posed.encoding.absorbed:
                slopes = np.eye(posed.problem.size + 1)[1:]
                test = inference.wald(slopes[~posed.terms.absorbed])
            else:
                count = inference.df + intercept - centred
                f = (total - rss) / count / (rss / left or math.nan)
                test = FTest(
                    count, f if inference.errors == "classical" else math.nan, inference.dof
                )
            found |= {"f": test.f, "f_p": test.p}
    return found


def _nested(posed: PosedTable, plan: ValidationPlan, folds: Folds) -> float | None:
    """Degrees above the chosen one take part for as long as they can be afforded."""
    tried, compared = posed.degrees or (posed,), len(posed.degrees) > 1
    found = [*takewhile(bool, (_nested_errors(each, folds, compared) for each in tried))]
    reached = sum(each.terms.degree <= posed.terms.degree for each in tried) <= len(found)
    return nested_mse(found, plan, folds) if reached else None


def _nested_errors(posed: PosedTable, folds: Folds, compared: bool) -> Errors:
    terms = posed.terms

    def again(side: ValidationPlan) -> tuple[ValidationPlan, Error]:
        choice = choose_penalty(side, terms, posed.choice)
        return choice.plan, choice.deciding_error(terms.options.one_se) if compared else None

    assert posed.plan
    validates = compared or terms.searched or bool(terms.bands and terms.bands.may_leave_one)
    return nested_errors(posed.plan, folds, posed.partition, again, validates=validates)
