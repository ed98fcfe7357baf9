"""Ways to choose alpha that need only the spectrum."""

import math
import sys

import numpy as np

from ridgewalk.errors import InputError
from ridgewalk.numerics.arrays import Array, ratio
from ridgewalk.options import check_kind, check_number
from ridgewalk.selection.scores import Scores
from ridgewalk.solve.accuracy import COEFFICIENTS
from ridgewalk.solve.problem import Problem
from ridgewalk.solve.spectrum import Spectrum

REJECTED = 0.01


def gcv(spectrum: Spectrum, alphas: Array) -> Scores:
    """Generalised cross-validation: leave-one-out with every leverage set to their mean."""
    factor, summary, alphas = spectrum.factor, spectrum.factor.summary, spectrum.positive(alphas)
    dof, rss = spectrum.residual_dof(alphas)[:, None], spectrum.rss(alphas)
    if not dof.all():
        raise InputError("GCV needs more than 1 sample. Give more rows, or an alpha.")
    mse = rss / summary.weight * (summary.count / dof) ** 2
    # The least rss is what is left of Σy², so its error grows with their ratio.
    cancellation = ratio(summary.squares[summary.features :], rss) ** (factor.residual_dof > 0)
    error = spectrum.rounding_error(alphas)[:, None] + factor.rounding_error(cancellation)
    return Scores(mse, mse * np.sqrt(2 / np.maximum(dof, 1)), error)  # the rss varies as a χ²


def evidence(spectrum: Spectrum, alphas: Array) -> Array:
    """(alphas, targets): −2·log of the marginal likelihood, up to a constant.

    The model is θ ~ N(0, σ²/alpha), flat for the intercept and unpenalised columns, with σ² at
    its most likely value.
    """
    alphas = spectrum.positive(alphas)
    occam = np.log1p(spectrum.s[spectrum.free :, None] ** 2 / alphas).sum(axis=0)[:, None]
    least_cost = spectrum.factor.rss + spectrum.shrinkage(alphas).T @ spectrum.z**2
    return np.asarray(occam + spectrum.null_model_dof * np.log(np.maximum(least_cost, 1e-300)))


def evidence_misleads(spectrum: Spectrum, alpha: float) -> bool:
    """Whether the rows reject the evidence's model at this alpha, as they do where the signal is
    in the faintest directions. That is usual for powers."""
    shrinkage, factor = spectrum.shrinkage(np.array([alpha]))[:, 0], spectrum.factor
    misfit, expected = shrinkage**2 @ spectrum.z**2, float(shrinkage.sum())
    dof = expected**2 / float(shrinkage @ shrinkage + 1e-300)  # Satterthwaite's
    return lacks_fit(misfit, expected, dof, factor.rss, factor.residual_dof)


def lacks_fit(misfit: Array, expected: float, dof: float, rss: Array, left: float) -> bool:
    """An F test of the squares that a penalty leaves unfitted, of which its prior expects so many
    times σ², against those of least squares. Each has a value for each target."""
    from scipy.special import fdtrc

    if not (left >= 1 and expected > 1e-6 and (rss > 0).all()):
        return False
    return bool(fdtrc(dof, left, misfit / expected / (rss / left)).min() < REJECTED / len(rss))


def ridge_spectrum(problem: Problem, tolerance: float = math.inf) -> Spectrum:
    """The spectrum that holds at every positive alpha."""
    least = problem.penalty.at(sys.float_info.min)
    policy, loose = problem.policy, tolerance == math.inf
    return policy.spectrum((loose and policy.sharpened(least)) or policy.factor(least, tolerance))


def alpha_for_df(problem: Problem, df: float) -> float:
    """The alpha at which the slopes have `df` effective degrees of freedom, Σ s²/(s² + alpha)."""
    from scipy.optimize import brentq

    check_kind(problem, Problem, "problem")
    if problem.penalty.bounds:
        raise InputError(
            "Under bounds the degrees of freedom jump as alpha varies, so no one alpha has them. "
            "Read them from rw.path(problem).df."
        )
    spectrum, df = ridge_spectrum(problem, COEFFICIENTS), check_number(df, "--df")
    if not (free := spectrum.free) < df <= len(spectrum.s):
        raise InputError(f"--df is {df:g}. Give more than {free} and at most {len(spectrum.s)}.")
    if df == len(spectrum.s):
        return 0.0
    low, high = 2 * np.log(spectrum.s[[-1, free]])
    root = brentq(lambda t: spectrum.df(np.exp([t]))[0] - df, low - 50, high + 50, xtol=1e-14)
    return float(np.exp(root)) / problem.alpha_scale
