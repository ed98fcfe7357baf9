"""Variances when a category is eliminated, and the figures of its levels."""

import math
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from ridgewalk.data.groups import subtract_rows
from ridgewalk.data.levels import split_levels
from ridgewalk.inference.covariance import Covariance
from ridgewalk.numerics.arrays import Array, column_squares, triangle
from ridgewalk.solve.elimination import Elimination
from ridgewalk.solve.solution import Solution


@dataclass(frozen=True, eq=False)
class LevelCovariance(Covariance):
    """X's last column has each row's level. `shifts` and `variances` are an `Elimination`'s."""

    shifts: Array
    variances: Array
    source: Elimination | None = None  # which a saved model does not keep

    def centred(self, X: Array) -> tuple[Array | float, Array]:
        columns, levels = split_levels(X)
        centred = super().centred(columns)[1]
        subtract_rows(centred, self.shifts, levels)
        return self.variances[levels], centred


def residual_squares(levels: Elimination, solution: Solution) -> float:
    """The reduced problem's include the penalty on the levels."""
    penalty = levels.alphas @ levels.effects(solution)[:-1] ** 2
    return max(float(solution.rss - penalty), 0.0)


def level_df(levels: Elimination, root: Array) -> float:
    """The levels' degrees of freedom beside the intercept's, for a `Covariance`'s root."""
    if levels.absorbed:
        return len(levels.kept) - 1
    return float(each_df(levels, root).sum())


def each_df(levels: Elimination, root: Array) -> Array:
    """Those of each penalised level."""
    means = (levels.summary.means - levels.centre)[:, :-1]
    leverage = levels.between * (levels.centre_variance + column_squares((means @ root).T))
    return np.asarray(levels.kept * (1 - leverage))


def prior_variances(levels: Elimination, covariance: Covariance) -> Array | float:
    """How much of each slope's variance in the reduced problem, over σ², is not from sampling.

    It takes a level's mean for a row of weight h, though its noise is only h/n = 1 − ρ of one.
    """
    if levels.absorbed:
        return 0.0
    means = (levels.summary.means - levels.centre)[:, :-1] @ covariance.root
    root = triangle(np.sqrt(levels.between * levels.kept)[:, None] * means)
    return column_squares(root @ covariance.coefficients()[1:, 1:].T)


def with_levels(
    reduced: Covariance, levels: Elimination, solution: Solution, df: float
) -> LevelCovariance:
    """From the reduced problem's covariance and solution, and the df of all the terms."""
    if not levels.absorbed:
        left = levels.summary.count - levels.intercept - df
        sigma = math.sqrt(residual_squares(levels, solution) / left) if left > 0 else math.nan
        reduced = replace(reduced, sigma=sigma, dof=left if left > 0 else math.nan)
    shared: dict[str, Any] = vars(reduced) | {"share": levels.centre_variance}
    shared["departure"] = levels.beside(reduced.departure)
    shifts, own = levels.shifts[:, :-1], levels.summary.feature_map
    if own != reduced.feature_map:  # the levels' powers are centred, and a penalty's are not
        shifts = shifts @ own.change_to(reduced.feature_map).matrix[1:, 1:]
    shifts = np.ascontiguousarray(shifts)  # or `take` would copy it each time
    return LevelCovariance(**shared, shifts=shifts, variances=levels.variances, source=levels)


def common_variance(levels: Elimination) -> float:
    """Over σ², of one number added to every penalised level and taken from the intercept. That
    means nothing, so it is left out of their variances."""
    return float(levels.intercept / levels.alphas.sum())


class LevelTerms(NamedTuple):
    """The intercept and then each level, as they would be with a column for each."""

    coef: Array
    variances: Array  # over σ²


def level_terms(
    levels: Elimination, solution: Solution, covariance: Covariance | None, reference: bool
) -> LevelTerms:
    """With a `reference`, the first level is the intercept."""
    effects = levels.effects(solution)[:-1]
    if levels.absorbed:
        each = solution.intercept + effects
        coef = np.append(each[0], each - each[0]) if reference else np.append(0, each)
    else:
        coef = np.append(solution.intercept, effects)
    if not (isinstance(covariance, LevelCovariance) and covariance.source):
        return LevelTerms(coef, np.full(len(coef), np.nan))
    levels = covariance.source  # at the alphas that the variances are for
    shifts, own = covariance.shifts[:-1] @ covariance.root, covariance.variances[:-1]
    at_origin = -covariance.coefficients()[0, 1:]
    if not levels.absorbed:
        own = own + (2 * levels.kept - 1) * covariance.share
        variances = np.append(
            covariance.share + at_origin @ at_origin, own + column_squares(shifts.T)
        )
        return LevelTerms(coef, np.maximum(variances - common_variance(levels), 0))
    each = own + column_squares((shifts + at_origin).T)
    against_first = own + own[0] + column_squares((shifts - shifts[0]).T)
    return LevelTerms(coef, np.append(each[0], against_first if reference else each))
