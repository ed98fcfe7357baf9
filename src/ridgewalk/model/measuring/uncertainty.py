"""The standard errors of a posed table."""

from dataclasses import replace
from typing import Any

import numpy as np

from ridgewalk.data.levels import split_levels
from ridgewalk.data.rows import Block, add_each
from ridgewalk.inference import sandwich
from ridgewalk.inference.covariance import Covariance, over_alphas
from ridgewalk.inference.infer import Inference, row_model, tabulate
from ridgewalk.inference.influence import RowModel
from ridgewalk.inference.levels import LevelCovariance, level_df, prior_variances, with_levels
from ridgewalk.inference.outliers import with_outlying_levels, with_outlying_terms
from ridgewalk.model.design.posing import PosedTable
from ridgewalk.model.measuring.robust import robust_errors, whitened
from ridgewalk.model.variance_function import VarianceFunction
from ridgewalk.numerics.arrays import Array, ratio
from ridgewalk.selection.choice import Choice
from ridgewalk.selection.criteria import evidence, ridge_spectrum
from ridgewalk.selection.evidence import Bands
from ridgewalk.selection.level_plan import LevelPlan
from ridgewalk.selection.plan import ValidationPlan
from ridgewalk.solve.elimination import Elimination, LevelEquation
from ridgewalk.solve.problem import Problem
from ridgewalk.tables.columns import Category

LENIENT = 4  # a direction's information, over the most that a penalty may add to it


def inference_for(posed: PosedTable) -> Inference:
    options, problem = posed.options, posed.problem
    model, kind = row_model_of(problem, posed.plan), options.kind_of_errors
    covariance = model.covariance
    if kind == "classical":
        if posed.choice and posed.terms.bands:
            covariance = _over_bands(posed.choice, posed.terms.bands)
        elif options.tuned:
            covariance = over_alphas(covariance, problem)
        errors = sandwich.classical(covariance)
    elif problem.penalty.is_zero:
        errors = robust_errors(posed, model)
    else:
        lenient = _less_shrunk(posed) or model
        covariance = lenient.covariance
        errors = robust_errors(posed, lenient)
        if lenient is not model:
            shift = _shift(model, lenient)
            errors = errors._replace(meat=errors.meat + np.outer(shift, shift))
    return _tabulated(posed, model, covariance, errors)


def under_uneven_noise(
    posed: PosedTable, inference: Inference, variance: VarianceFunction | None
) -> Inference:
    """A posterior takes in each row's own noise, and so does an eliminated level's mean. Classical
    errors stay those of R and statsmodels."""
    model, covariance, errors = inference.model, inference.covariance, inference.sandwich
    plain, levels = errors.kind == "classical", posed.levels
    if variance is None or inference.errors == "classical" or not (plain or levels):
        return inference
    wider, count = replace(model, covariance=covariance), len(levels.kept) if levels else 1

    def of_block(block: Block) -> list[Any]:
        fitted, _, q = wider.parts(block)
        each = variance.of_block(posed.encoding, block, fitted)
        own = split_levels(block.X)[1] if levels else np.zeros(len(block), int)
        sums = np.bincount(own, each * block.host_weights, count)
        grams = [q.T @ q, (each * q.T) @ q] if plain else []
        return [sums, each.sum() / posed.rows.count, *grams]

    sums, mean, *grams = posed.rows.reduce(of_block, add_each)
    if plain:
        sampling, uneven = grams
        # Only the sampling part changes. Doubt about alpha can make it seem more than the whole.
        values, vectors = np.linalg.eigh(sampling)
        at_most = (vectors / np.sqrt(np.maximum(values, 1))) @ vectors.T
        meat = np.eye(len(values)) + at_most @ (uneven / mean - sampling) @ at_most
        errors = errors._replace(kind="widened", meat=covariance.sigma**2 * meat)
    if levels and isinstance(covariance, LevelCovariance):
        more = levels.kept * (sums / mean / levels.summary.weights - 1)
        covariance = replace(covariance, variances=covariance.variances * np.append(1 + more, 1))
    return _tabulated(posed, model, covariance, errors)


def with_outlying_effects(posed: PosedTable, inference: Inference) -> tuple[Inference, list[str]]:
    """And the names of those that the penalty has shrunk by far."""
    problem, covariance, coded = posed.problem, inference.covariance, posed.encoding.coded
    if inference.errors != "posterior" or not posed.options.tuned:
        return inference, []
    fixed, levels = inference.model.covariance, posed.levels
    categories = (f for f in posed.encoding.features if isinstance(f, Category) and f.band)
    indicators = [j for f in categories for j in posed.encoding.terms_of(f.name)]
    errors, notable = with_outlying_terms(
        problem, fixed, covariance, inference.sandwich, indicators
    )
    names = [problem.names[j] for j in np.flatnonzero(notable & posed.terms.listed)]
    if coded and levels and not levels.absorbed and isinstance(covariance, LevelCovariance):
        covariance, notable = with_outlying_levels(levels, problem.solution, fixed, covariance)
        names += [coded.term(coded.levels[k]) for k in np.flatnonzero(notable)]
    if errors is inference.sandwich and covariance is inference.covariance:
        return inference, []
    errors = errors._replace(kind="widened") if errors.kind == "classical" else errors
    return _tabulated(posed, inference.model, covariance, errors), names


def _tabulated(
    posed: PosedTable, model: RowModel, covariance: Covariance, errors: sandwich.Sandwich
) -> Inference:
    options, problem, rows = posed.options, posed.problem, posed.rows
    if posed.levels and errors.kind != "classical":  # a level's own variance is not in the scores
        errors.meat[0], errors.meat[:, 0] = 0, 0
        rows_each = rows.count / len(posed.levels.kept)  # at worst, they all have one noise
        errors.meat[0, 0] = covariance.sigma**2 * np.clip(errors.lasting, 1, rows_each)
    inference = tabulate(problem, rows, model, covariance, errors, options.level)
    if posed.levels:
        inference = replace(inference, vif=_vif(posed, posed.levels, inference))
    return _without_absorbed(posed, inference) if posed.encoding.absorbed else inference


def _vif(posed: PosedTable, levels: Elimination, inference: Inference) -> Array:
    """Within the levels of all absorbed categories. Any other is terms like the rest, so it counts
    in the VIF whether or not it is eliminated."""
    problem, summary = posed.problem, levels.summary
    if posed.encoding.absorbed:
        squares = posed.within_squares
    else:
        mean = problem.summary.mean.high + (summary.mean - levels.centre)
        squares = summary.weight * (summary.sd**2 + (not posed.options.fit_intercept) * mean**2)
    vif = inference.vif * ratio(squares, problem.fitted_summary.squares)[:-1]
    return np.maximum(vif - squares[:-1] * prior_variances(levels, inference.model.covariance), 0)


def _without_absorbed(posed: PosedTable, inference: Inference) -> Inference:
    """The data say nothing of a column that is constant within each absorbed level, and the
    prior's interval would pass for a finding that it has no effect."""
    constant = np.append(False, (posed.within_squares[:-1] == 0) & posed.terms.listed)
    figures = inference.standard_errors, inference.lower, inference.upper
    se, lower, upper = (np.where(constant, np.nan, each) for each in figures)
    vif = np.where(constant[1:], np.nan, inference.vif)
    return replace(inference, standard_errors=se, lower=lower, upper=upper, vif=vif)


def _less_shrunk(posed: PosedTable) -> RowModel | None:
    """The fit in which no chosen alpha takes much over a fifth of its band's degrees of freedom,
    nor more than the evidence would.

    At a huge alpha the intervals would vanish, and the evidence, which otherwise says how sure
    the alphas are, takes the rows to be independent.
    """
    choice, bands = posed.choice, posed.terms.bands
    if choice and bands and choice.evidence and choice.likeliest is not None:
        alphas = choice.likeliest * np.minimum(choice.multiple, 1)
        alphas = np.minimum(alphas, choice.evidence.eigenvalues / LENIENT)
        alphas[list(bands.given)] = list(bands.given.values())
        plan = choice.plan.with_bands(bands, alphas)
    elif choice and posed.options.tuned:
        spectrum = ridge_spectrum(problem := choice.plan.problem)
        squares = spectrum.s[spectrum.free :] ** 2
        typical = squares @ squares / squares.sum() if len(squares) else problem.alpha
        alphas = min(problem.alpha, typical / LENIENT) * np.geomspace(1e-3, 1, 13)
        likeliest = alphas[evidence(spectrum, alphas).argmin()]
        plan = choice.plan.at(problem.penalty.at(likeliest))
    else:
        return None
    return row_model_of(plan.problem, plan)


def _shift(shown: RowModel, lenient: RowModel) -> Array:
    """How far the coefficients that are shown lie from the lenient ones, whitened as those are.
    An interval around them has to reach that far."""
    covariance = lenient.covariance
    both = shown.equation, lenient.equation
    equations = (each.equation if isinstance(each, LevelEquation) else each for each in both)
    own, other = (each.in_terms_of(covariance.feature_map).high[1:] for each in equations)
    return np.append(0, whitened(covariance, own - other))


def row_model_of(problem: Problem, plan: ValidationPlan | None) -> RowModel:
    model, solution = row_model(problem), problem.solution
    if not isinstance(plan, LevelPlan):
        return model
    levels = plan.levels
    parameters = model.parameters + level_df(levels, model.covariance.root)
    df = parameters - problem.policy.fit_intercept
    covariance = with_levels(model.covariance, levels, solution, df)
    return RowModel(levels.equation(solution), covariance, parameters)


def _over_bands(choice: Choice, bands: Bands) -> Covariance:
    """The posterior's, when the alphas are unknown too.

    At the most likely alphas, a band that the data say little about would have no variance at all.
    """
    plan = choice.plan.with_bands(bands, choice.cautious_alphas())
    return row_model_of(plan.problem, plan).covariance
