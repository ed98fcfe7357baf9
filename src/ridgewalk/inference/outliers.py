"""Effects that are far larger than a tuned penalty expects, as one real one among null ones is.

The posterior would shrink such an effect with the rest, and be sure of it. Its interval is widened
to hold the one that it would have with no penalty of its own.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.linalg import lstsq
from scipy.special import ndtri

from ridgewalk.inference.covariance import Covariance
from ridgewalk.inference.levels import LevelCovariance, each_df, level_terms
from ridgewalk.inference.sandwich import Sandwich, raised
from ridgewalk.numerics.arrays import Array, Mask, column_norms, column_squares, ratio
from ridgewalk.solve.elimination import Elimination
from ridgewalk.solve.problem import Problem
from ridgewalk.solve.solution import Solution

BY_CHANCE = 0.05  # that any of a fit's null effects is significant
UNUSUAL = 0.2  # that any lies as far out under the prior, which a large one has itself widened
NOTABLE = 5  # times an effect's variance


def with_outlying_terms(
    problem: Problem,
    fixed: Covariance,
    covariance: Covariance,
    errors: Sandwich,
    levels: Sequence[int] = (),
) -> tuple[Sandwich, Mask]:
    """The same errors if none is outlying, and the features that are worth naming. The `fixed`
    covariance takes the problem's alpha as known. The indicators of `levels` are widened alone, as
    eliminated ones are."""
    penalty, alphas = problem.penalty, problem.alphas
    if penalty.has_matrix or penalty.has_prior:
        return errors, np.zeros(problem.size, bool)
    spectrum = problem.policy.spectrum_for_variances(penalty)
    root = penalty.ridge_root(problem.summary)
    fitted = (spectrum.s * spectrum.gain(alphas)[:, 0])[spectrum.free :]
    kept = (root[:, None] * spectrum.as_given(spectrum.V)[:, spectrum.free :]) ** 2 @ fitted
    rows, meat = covariance.coefficients()[1:], errors.meat
    variances = np.vecdot(rows @ meat, rows)
    coef, own = np.ravel(problem.solution.coef), alphas.item() * root**2
    posterior = column_squares((at_alpha := fixed.coefficients()[1:]).T)
    needed, notable = _needed(coef, own, kept, posterior, covariance.sigma, variances)
    outlying = needed > variances
    if outlying.any():  # freeing one moves the others as they go with it at this alpha
        units, changes = column_norms(rows.T)[:, None] + 1e-300, at_alpha @ at_alpha[outlying].T
        alone = np.isin(which := np.flatnonzero(outlying), levels)
        changes[:, alone] = np.arange(len(rows))[:, None] == which[alone]
        moves = lstsq(rows / units, changes / units, 1e-8, lapack_driver="gelsy")[0].T
        errors = errors._replace(meat=raised(meat, rows[outlying], needed[outlying], moves))
    return errors, notable


def with_outlying_levels(
    levels: Elimination, solution: Solution, fixed: Covariance, covariance: LevelCovariance
) -> tuple[LevelCovariance, Mask]:
    """The same for the penalised levels of an eliminated category."""
    effects, posterior = (each[1:] for each in level_terms(levels, solution, fixed, False))
    noise, kept = covariance.sigma**2, each_df(levels, fixed.root)
    variances = noise * level_terms(levels, solution, covariance, False).variances[1:]
    needed, notable = _needed(effects, levels.alphas, kept, posterior, covariance.sigma, variances)
    more = np.append(np.maximum(needed - variances, 0) / (noise or 1), 0)
    if more.any():
        covariance = replace(covariance, variances=covariance.variances + more)
    return covariance, notable


def _needed(
    coef: Array, alphas: Array, kept: Array, posterior: Array, sigma: float, variances: Array
) -> tuple[Array, Mask]:
    """The variance for each outlying effect, with 0 for the rest, and which are worth naming.

    One is clearly outlying if it would be significant among so many if it were free, is unusual
    under the prior, and is shrunk by over a standard deviation. It is enough to be so as a single
    one, if its interval holds 0 and rules out its free estimate.

    Args:
        kept: The share of each that its own alpha leaves.
        posterior: Its variance over σ². For a level, that is against the others' mean.
    """
    clear, unusual = ndtri(np.array([BY_CHANCE, UNUSUAL]) / 2 / (np.count_nonzero(alphas) or 1))
    bound = sigma**2 * kept * np.maximum(clear**2 * (1 - kept), unusual**2)
    growth = ratio(alphas * posterior, kept)  # of its size and its variance, once it is free
    shift, sd = growth * np.abs(coef), sigma * np.sqrt(posterior * (1 + growth))
    clearly, z = (alphas * coef**2 > bound) & (shift**2 > variances), ndtri(0.975)
    half = z * np.sqrt(np.maximum(variances, 0))
    alone = (alphas * coef**2 > (z * sigma) ** 2 * kept) & (np.abs(coef) < half) & (half < shift)
    needed = np.where(clearly | alone, (sd + shift / z) ** 2, 0)
    return needed, clearly & (needed > NOTABLE * variances)
