"""The spread of a fit: the square root of its coefficients' covariance, and what follows."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import stdtrit

from ridgewalk.data.inputs import check_number
from ridgewalk.data.polynomial import Expansion
from ridgewalk.errors import InputError
from ridgewalk.numerics.arrays import Array, ratio, to_host, triangle
from ridgewalk.numerics.double_double import DoubleDouble
from ridgewalk.selection.criteria import evidence
from ridgewalk.solve.design import Design
from ridgewalk.solve.factor import invert
from ridgewalk.solve.problem import Problem

MAX_FEATURES = 4000  # the covariance is features × features


@dataclass(frozen=True, eq=False)
class Covariance:
    """Cov(θ) = sigma²·root·rootᵀ: over samples for least squares, the posterior's for ridge.

    Attributes:
        expansion: The features that θ belongs to here; powers may be about a centre.
        share: The variance of the fit at the mean, over sigma²: 1/Σw, or 0 with no intercept.
        sigma: The noise of a row of weight 1. NaN if no degrees of freedom are left.
        dof: Those of sigma.
    """

    expansion: Expansion
    mean: DoubleDouble
    root: Array
    share: float
    sigma: float
    dof: float

    def whiten(self, X: Array) -> Array:
        """Rows q, the intercept's entry first, such that the fit's variance is sigma²·‖q‖²."""
        centred = (self.expansion.exactly(to_host(X)) - self.mean).high
        return np.column_stack([np.full(len(centred), math.sqrt(self.share)), centred @ self.root])

    def coefficients(self) -> Array:
        """The same for the intercept and the coefficients of plain powers, one row each."""
        matrix = np.zeros((len(self.root) + 1, self.root.shape[1] + 1))
        matrix[0, 0], matrix[0, 1:] = math.sqrt(self.share), -self.mean.high @ self.root
        matrix[1:, 1:] = self.root
        return matrix if self.expansion.centre is None else self.expansion.uncentring() @ matrix

    def half_width(self, X: Array, level: float, weights: Array | float = 1.0) -> Array:
        """Of the interval that holds a new observation at each row with probability `level`."""
        variance = 1 / weights + np.sum(self.whiten(X) ** 2, axis=1)
        return np.asarray(quantile(level, self.dof) * self.sigma * np.sqrt(variance))


def quantile(level: float, dof: float) -> float:
    """How many standard errors a two-sided interval reaches."""
    return float(stdtrit(dof, (1 + check_number(level, "level", below=1, positive=True)) / 2))


def working_design(problem: Problem) -> Design:
    """The design to take variances from: they lose twice the digits that a refined fit does."""
    problem.check_one_target()
    design = problem.design if problem.alphas.any() else problem.design.least_squares
    factor, alpha = design.factor, problem.alphas[:1]
    cancellation = ratio(factor.summary.squares[-1:], design.spectrum.rss(alpha)).item()
    noise = max(design.spectrum.noise(alpha).item(), factor.rounding * cancellation)
    cheap = design.has_rows and design.rows.in_memory and design.rows.count * design.features < 1e7
    return design.good_for(np.array(noise * (1e5 if cheap else 1)))


def covariance(problem: Problem, design: Design) -> Covariance:
    if problem.l1:
        raise InputError(
            "The lasso has no standard errors. Refit the chosen columns, or use ridge."
        )
    if design.features > MAX_FEATURES:
        raise InputError(
            f"Standard errors need a matrix of {design.features:,}² numbers; "
            f"the limit is {MAX_FEATURES:,} terms. Use fewer."
        )
    solution, spectrum, summary = problem.solve(), design.spectrum, design.factor.summary
    alpha, spare = problem.alphas[:1], summary.count - design.fit_intercept - len(spectrum.s)
    root = spectrum.directions / np.sqrt(spectrum.s**2 + alpha)
    if alpha.item():
        root = _with_unseen(design, root, 1 / alpha.item())

    # Under the model, rss is σ² times a sum of χ² terms with these weights (Satterthwaite).
    shrinkage = spectrum.shrinkage(alpha)
    left = spare + float(shrinkage.sum())
    rss = np.asarray(solution.rss if "refined" in solution.method else spectrum.rss(alpha)).item()
    sigma = math.sqrt(rss / left) if left > 0 else math.nan
    dof = left**2 / (spare + float(np.sum(shrinkage**2))) if left > 0 else math.nan
    share = design.fit_intercept / summary.weight
    return Covariance(summary.expansion, summary.mean[: design.features], root, share, sigma, dof)


def over_alphas(fixed: Covariance, design: Design, alpha: Array) -> Covariance:
    """The posterior's spread around the fit at `alpha`, when alpha is unknown too.

    Taking a tuned alpha as known makes intervals vanish where it is huge, and the noise vanish
    where it is tiny. Here every number of degrees of freedom is equally likely beforehand.
    """
    spectrum, free = design.spectrum, design.free_directions
    s, z, count = spectrum.s, spectrum.z[:, 0], design.summary.count - design.fit_intercept - free
    if len(s) == free or not z.any() or count < 1:
        return fixed
    alphas = np.geomspace(min(1e-6 * s[-1] ** 2, alpha.item() / 1000), 1e4 * s[free] ** 2, 600)
    shrinkage, score = spectrum.shrinkage(alphas), evidence(design, alphas)[:, 0]
    belief = np.exp((score.min() - score) / 2) * (
        s[:, None] * spectrum.gain(alphas) * shrinkage
    ).sum(axis=0)
    belief /= belief.sum()
    noise = (spectrum.factor.rss + z**2 @ shrinkage) / count  # σ² at each alpha
    if not (variance := float(belief @ noise)):
        return fixed
    weights = belief * noise / variance
    within = np.diag(np.sqrt((1 / (s[:, None] ** 2 + alphas)) @ weights))
    between = (
        (spectrum.gain(alphas) - spectrum.gain(alpha)) * z[:, None] * np.sqrt(belief / variance)
    )
    root = spectrum.directions @ triangle(np.hstack([within, between]).T).T
    root = _with_unseen(design, root, float(weights @ (1 / alphas)))
    return replace(fixed, root=root, sigma=math.sqrt(variance), dof=float(count))


def _with_unseen(design: Design, root: Array, variance: float) -> Array:
    """Add the prior's variance along the directions that the data do not see.

    Adding one number to every level of a category is such a direction, but it means nothing, so
    it is left out.
    """
    s = design.spectrum.s
    if design.features - len(s) <= design.dependencies:
        return root
    # The posterior under a prior of variance 1, as the data become overwhelming.
    scales, summary = design.scales(design.summary), design.factor.summary
    data = design.objectives(np.zeros(1), 0.0)[0].root * (
        1e5 * math.sqrt(summary.weight) / s.min(initial=np.inf)
    )
    prior = np.diag(design.penalized + 1e-30)
    unseen = invert(triangle(np.vstack([data, prior]))) / scales[:, None]
    return triangle(np.hstack([root, math.sqrt(variance) * unseen]).T).T
