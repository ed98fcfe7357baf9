"""The spread of a fit: the square root of its coefficients' covariance, and what follows."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from ridgewalk.core.arrays import Array, ratio, to_host, triangle
from ridgewalk.core.design import Design
from ridgewalk.core.extended import Extended
from ridgewalk.core.factor import invert
from ridgewalk.core.inputs import check_number
from ridgewalk.core.polynomial import Expansion
from ridgewalk.core.problem import Problem
from ridgewalk.errors import InputError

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
    mean: Extended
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
    return design.careful if noise > (1e-12 if cheap else 1e-7) else design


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
    # The prior alone speaks for directions that the data do not see. Adding one number to every
    # level of a category is such a direction, but it means nothing, so it is left out.
    levels_only = design.features - len(spectrum.s) <= design.dependencies
    if alpha.item() and not levels_only:
        objective = design.objectives(alpha, 0.0)[0]
        prior = np.diag(np.sqrt(objective.ridge) + 1e-30 * np.sqrt(objective.diagonal.max() or 1))
        R = triangle(np.vstack([objective.root, prior]))
        root = invert(R) / (math.sqrt(summary.weight) * problem.scales[:, None])
    else:
        root = spectrum.directions / np.sqrt(spectrum.s**2 + alpha)

    # Under the model, rss is σ² times a sum of χ² terms with these weights (Satterthwaite).
    shrinkage = spectrum.shrinkage(alpha)
    left = spare + float(shrinkage.sum())
    rss = np.asarray(solution.rss if "refined" in solution.method else spectrum.rss(alpha)).item()
    sigma = math.sqrt(rss / left) if left > 0 else math.nan
    dof = left**2 / (spare + float(np.sum(shrinkage**2))) if left > 0 else math.nan
    share = design.fit_intercept / summary.weight
    return Covariance(summary.expansion, summary.mean[: design.features], root, share, sigma, dof)
