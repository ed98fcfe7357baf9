"""The standard errors of a posed table."""

from collections.abc import Sequence
from dataclasses import replace
from operator import attrgetter
from typing import Any

import numpy as np
from scipy.linalg import orth

from ridgewalk.data.levels import split_levels
from ridgewalk.data.rows import Block, add_each
from ridgewalk.inference import sandwich
from ridgewalk.inference.covariance import Covariance, over_alphas
from ridgewalk.inference.infer import Inference, row_model, tabulate
from ridgewalk.inference.influence import RowModel
from ridgewalk.inference.levels import LevelCovariance, level_df, prior_variances, with_levels
from ridgewalk.inference.newey_west import newey_west, within_groups
from ridgewalk.model.design.posing import PosedTable
from ridgewalk.model.layout import levels_in
from ridgewalk.model.measuring.nesting import lasting_within, local_terms, nesting_of, terms_within
from ridgewalk.model.measuring.panel import implied_units, only_clusters, traits_of
from ridgewalk.model.variance_function import VarianceFunction
from ridgewalk.numerics.arrays import Array, column_norms, ratio
from ridgewalk.selection.choice import Choice
from ridgewalk.selection.criteria import evidence, ridge_spectrum
from ridgewalk.selection.evidence import Bands
from ridgewalk.selection.level_plan import LevelPlan
from ridgewalk.selection.plan import ValidationPlan
from ridgewalk.solve.elimination import Elimination, LevelEquation
from ridgewalk.solve.problem import Problem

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
        errors = _robust(posed, model)
    else:
        lenient = _less_shrunk(posed) or model
        covariance = lenient.covariance
        errors = _robust(posed, lenient)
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
        return [q.T @ q, (each * q.T) @ q, sums, each.sum() / posed.rows.count]

    sampling, uneven, sums, mean = posed.rows.reduce(of_block, add_each)
    if plain:
        # Only the sampling part changes. Doubt about alpha can make it seem more than the whole.
        values, vectors = np.linalg.eigh(sampling)
        at_most = (vectors / np.sqrt(np.maximum(values, 1))) @ vectors.T
        meat = np.eye(len(values)) + at_most @ (uneven / mean - sampling) @ at_most
        errors = errors._replace(kind="uneven", meat=covariance.sigma**2 * meat)
    if levels and isinstance(covariance, LevelCovariance):
        more = levels.kept * (sums / mean / levels.summary.weights - 1)
        covariance = replace(covariance, variances=covariance.variances * np.append(1 + more, 1))
    return _tabulated(posed, model, covariance, errors)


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


def _robust(posed: PosedTable, model: RowModel) -> sandwich.Sandwich:
    options, rows, ridge = posed.options, posed.rows, not posed.problem.penalty.is_zero
    kind, implied = options.kind_of_errors, options.errors_implied
    if kind == "cluster" or (implied and options.group and only_clusters(posed)):
        return _clustered(posed, model)
    if kind != "hac":
        return sandwich.heteroskedastic(model, rows, kind)
    times = attrgetter("position" if options.time is None else "times")
    lags = options.lags and int(options.lags)
    errors = newey_west(model, rows, times, lags, ridge=ridge, unlisted=posed.terms.absorbed)
    if options.group:
        every = posed.reading.tags()[0]
        span = _span(model.covariance, local := local_terms(posed))
        errors = within_groups(errors, model, rows, every, nesting_of(posed), span, ridge=ridge)
        return errors._replace(local=local)
    if units := implied_units(posed):
        nested = units.coded and units.name in posed.encoding.absorbed
        nesting = sandwich.Nesting(True, len(units.levels) - 1) if nested else None

        def levels(block: Block) -> Any:
            return levels_in(posed.encoding, units, block.X)[:, None]

        by_unit = sandwich.clustered(model, rows, levels, nesting, ridge=ridge)
        span = _span(model.covariance, terms_within(posed, {units.name}))
        errors = errors._replace(meat=sandwich.no_less(errors.meat, by_unit.meat, span))
    if implied and (traits := traits_of(posed)) is not None:
        return _without(errors, model.covariance, traits)
    return errors


def _clustered(posed: PosedTable, model: RowModel) -> sandwich.Sandwich:
    """Classical errors stand in for those of the local terms, as they do for an absorbed level's.
    Ridge's are no less than the posterior's anyway."""
    ridge, groups = not posed.problem.penalty.is_zero, attrgetter("groups")
    errors = sandwich.clustered(
        model, posed.rows, groups, nesting := nesting_of(posed), ridge=ridge
    )
    count = errors.units or 1
    errors = errors._replace(local=local_terms(posed, count))
    if len(posed.options.group) == 1 and (errors.local or (nesting and nesting.largest)):
        errors = errors._replace(lasting=lasting_within(posed, model, count))
    stands_in = posed.options.errors_implied and not ridge
    if not stands_in or (span := _span(model.covariance, errors.local)) is None:
        return errors
    within = span.T @ errors.meat @ span
    least = errors.lasting * model.covariance.sigma**2 * np.eye(len(within))
    more = sandwich.no_less(within, least) - within
    return errors._replace(meat=errors.meat + span @ more @ span.T)


def _without(
    errors: sandwich.Sandwich, covariance: Covariance, traits: list[int]
) -> sandwich.Sandwich:
    """With the directions pinned in which only these features' coefficients move."""
    if not traits:
        return errors._replace(withheld=())
    moves = _moves(covariance, traits)
    return errors._replace(pinned=errors.pinned + moves @ moves.T, withheld=tuple(traits))


def _span(covariance: Covariance, features: Sequence[int]) -> Array | None:
    """Orthonormal directions in which only their coefficients and the intercept move."""
    if not features:
        return None
    moves = _moves(covariance, features)
    return np.asarray(orth(np.hstack([np.eye(len(moves), 1), moves]), 1e-8))


def _moves(covariance: Covariance, features: Sequence[int]) -> Array:
    """For each feature, the whitened direction in which only its coefficient moves."""
    moves = _whitened(covariance, np.eye(len(covariance.root))[:, list(features)])
    return np.pad(moves / (column_norms(moves) + 1e-300), [(1, 0), (0, 0)])


def _whitened(covariance: Covariance, changes: Array) -> Array:
    """Columns of changes to the slopes, as changes to the whitened ones."""
    units = column_norms(covariance.root.T)[:, None] + 1e-300
    return np.asarray(np.linalg.lstsq(covariance.root / units, changes / units)[0])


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
    return np.append(0, _whitened(covariance, own - other))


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
