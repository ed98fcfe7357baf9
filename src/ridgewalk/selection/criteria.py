"""Ways to choose alpha that need only the spectrum."""

from __future__ import annotations

import numpy as np

from ridgewalk.data.inputs import check_number
from ridgewalk.errors import InputError
from ridgewalk.numerics.arrays import Array, ratio
from ridgewalk.selection.scores import Scores
from ridgewalk.solve.design import Design
from ridgewalk.solve.problem import Problem


def gcv(design: Design, alphas: Array) -> Scores:
    """Generalised cross-validation: leave-one-out with every leverage set to their mean."""
    spectrum, summary = design.spectrum, design.factor.summary
    alphas = spectrum.positive(alphas)
    spare = summary.count - design.fit_intercept - len(spectrum.s)
    if not spare and not len(spectrum.s):
        raise InputError("GCV needs more than 1 sample. Give more rows, or an alpha.")
    shrinkage = spectrum.shrinkage(alphas)
    left = (spare + shrinkage.sum(axis=0))[:, None]  # n − df, with no subtraction to cancel
    rss = bool(spare) * spectrum.factor.rss + (shrinkage**2).T @ spectrum.z**2
    mse = rss / summary.weight * (summary.count / left) ** 2
    cancellation = ratio(summary.squares[design.features :], rss) if spare else np.ones_like(rss)
    noise = spectrum.noise(alphas)[:, None] + spectrum.factor.noise(cancellation)
    if design.good_for(noise) is not design:
        return gcv(design.careful, alphas)
    return Scores(mse, mse * np.sqrt(2 / np.maximum(left, 1)), noise)


def evidence(design: Design, alphas: Array) -> Array:
    """(alphas, targets): −2·log of the marginal likelihood, up to a constant.

    The model is θ ~ N(0, σ²/alpha), flat for the intercept and unpenalised columns, with σ² at
    its most likely value.
    """
    spectrum, free = design.spectrum, design.free_directions
    alphas = spectrum.positive(alphas)
    occam = np.log1p(spectrum.s[free:, None] ** 2 / alphas).sum(axis=0)
    misfit = spectrum.factor.rss + spectrum.shrinkage(alphas).T @ spectrum.z**2
    count = design.summary.count - design.fit_intercept - free
    score: Array = occam[:, None] + count * np.log(np.maximum(misfit, 1e-300))
    return score


def alpha_for_df(problem: Problem, df: float) -> float:
    """The alpha at which the slopes have `df` effective degrees of freedom, Σ s²/(s² + alpha)."""
    from scipy.optimize import brentq

    spectrum, free = problem.design.spectrum, problem.design.free_directions
    if not free < check_number(df, "df") <= len(spectrum.s):
        raise InputError(f"df is {df:g}. Give more than {free} and at most {len(spectrum.s)}.")
    if df == len(spectrum.s):
        return 0.0
    low, high = 2 * np.log(spectrum.s[[-1, free]])
    root = brentq(lambda t: spectrum.df(np.exp([t]))[0] - df, low - 50, high + 50, xtol=1e-14)
    return float(np.exp(root))
