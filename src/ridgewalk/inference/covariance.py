"""The square root of the coefficients' covariance, and the intervals that follow from it."""

import math
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from scipy.linalg import solve_triangular
from scipy.special import stdtrit

from ridgewalk.data.departure import EXACT, Departure
from ridgewalk.data.features import FeatureMap
from ridgewalk.data.relations import MOST_CANCELLATION
from ridgewalk.data.summary import Summary
from ridgewalk.numerics.arrays import EPS, Array, Mask, invert, to_host, triangle
from ridgewalk.numerics.double_double import DoubleDouble
from ridgewalk.numerics.frozen import Frozen
from ridgewalk.options import check_number
from ridgewalk.selection.criteria import evidence, evidence_misleads, gcv
from ridgewalk.solve.basis import MatrixBasis, RotatedBasis
from ridgewalk.solve.factor import Factor
from ridgewalk.solve.problem import Problem
from ridgewalk.solve.spectrum import Spectrum

MOST_DOUBT = 1e10  # over σ, of a row's terms along directions that the data do not see


@dataclass(frozen=True, eq=False)
class Covariance(Frozen):
    """Cov(θ) = sigma²·root·rootᵀ: over samples for least squares, the posterior's for ridge.

    Attributes:
        feature_map: The features that θ belongs to here; powers may be about a centre.
        share: The variance of the fit at the mean, over sigma²: 1/Σw, or 0 with no intercept.
        sigma: The noise of a row of weight 1. NaN if no degrees of freedom are left.
        dof: Those of sigma.
        plain_root: That of the intercept and the plain powers, where taking it from `root` would
            cancel.
        departure: The part of `root` that only rows unlike the fit's own see.
    """

    feature_map: FeatureMap
    mean: DoubleDouble
    root: Array
    share: float
    sigma: float
    dof: float
    plain_root: Array | None = field(default=None, kw_only=True)
    departure: Departure | None = field(default=None, kw_only=True)

    def whiten(self, X: Array) -> Array:
        """Rows q, the intercept's entry first, such that the fit's variance is sigma²·‖q‖²."""
        share, centred = self.centred(to_host(X))
        q = np.empty((len(centred), 1 + self.root.shape[1]))
        q[:, 0] = np.sqrt(share)
        np.matmul(centred, self.root, out=q[:, 1:])
        if self.departure:
            q[:, 1:] += self.departure(to_host(X))
        return q

    def centred(self, X: Array) -> tuple[Array | float, Array]:
        """The `share` of the point that each row is measured from, and the features from there."""
        return self.share, self.feature_map.centred(X, self.mean, exact=True)

    def coefficients(self) -> Array:
        """The same for the intercept and the coefficients of plain powers, one row each."""
        matrix = np.zeros((len(self.root) + 1, self.root.shape[1] + 1))
        matrix[0, 0], matrix[0, 1:] = math.sqrt(self.share), -self.mean.high @ self.root
        matrix[1:, 1:] = self.root
        if (centred := self.feature_map).centre is not None:
            matrix = np.asarray(centred.about(None).change_to(centred).matrix @ matrix)
        if self.plain_root is not None:
            matrix[:, 1:] = self.plain_root
        return matrix

    def half_width(self, X: Array, level: float, weights: Array | float = 1.0) -> Array:
        """Of the interval that holds a new observation at each row with probability `level`."""
        variance = 1 / weights + np.sum(self.whiten(X) ** 2, axis=1)
        return np.asarray(quantile(level, self.dof) * self.sigma * np.sqrt(variance))


def null_combinations(factor: Factor, *, ridge: bool) -> Array:
    """Rows n with X·n = 0 that no penalty sees either, scaled so that |x·n| > 1 is more than
    rounding for a centred row x."""
    summary, p, basis = factor.summary, factor.summary.features, factor.basis
    free = ~factor.penalized if ridge else np.ones(p, bool)
    rank = np.count_nonzero(~basis.penalized) if ridge else factor.rank
    if rank >= free.sum() or (ridge and isinstance(basis, MatrixBasis)):
        return np.empty((0, p))
    mean, units = np.abs(summary.mean.high[:p]), feature_units(summary)
    rounding = 1e-6 + 100 * (factor.input_rounding + factor.truncation + EPS * (mean / units).max())
    null = np.zeros((free.sum() - rank, p))
    null[:, free] = np.linalg.svd((factor.root / units)[:, free])[2][rank:]
    return np.asarray(null / units / rounding)


def feature_units(summary: Summary) -> Array:
    """Each feature's standard deviation, or its size if it is constant."""
    mean, sd = summary.mean.high[: summary.features], summary.spread[: summary.features]
    return np.where(sd > 0, sd, np.maximum(np.abs(mean), 1))


def is_undetermined(centred: Array, null: Array) -> Mask:
    return np.asarray((np.abs(centred @ null.T) > 1).any(axis=1))


def quantile(level: float, dof: Array | float) -> Any:
    """How many standard errors a two-sided interval reaches."""
    return stdtrit(dof, (1 + check_number(level, "level", below=1, positive=True)) / 2)


def covariance_of(problem: Problem, spectrum: Spectrum) -> Covariance:
    solution, summary, alpha = problem.solution, spectrum.factor.summary, problem.alphas
    along = spectrum.V / np.sqrt(spectrum.eigenvalues(alpha)[:, 0])
    roots = _roots(problem, spectrum, along, 1 / alpha.item() if alpha.item() else 0)

    # Under the model, rss is σ² times a weighted sum of χ² terms (Satterthwaite).
    left = spectrum.residual_dof(alpha).item()
    rss = np.asarray(solution.rss if "refined" in solution.method else spectrum.rss(alpha)).item()
    sigma = math.sqrt(rss / left) if left > 0 else math.nan
    dof = left**2 / spectrum.residual_dof(alpha, 2).item() if left > 0 else math.nan
    share = spectrum.factor.intercept / summary.weight
    mean = summary.mean[: problem.size]
    return Covariance(summary.feature_map, mean, share=share, sigma=sigma, dof=dof, **roots)


def over_alphas(fixed: Covariance, problem: Problem) -> Covariance:
    """The posterior's covariance around the problem's fit, when alpha is unknown too.

    Taking a tuned alpha as known makes intervals vanish where it is huge, and the noise vanish
    where it is tiny. Here every number of degrees of freedom is equally likely beforehand.
    """
    spectrum = problem.policy.spectrum_for_variances(problem.penalty)
    alpha, free = problem.alphas, spectrum.free
    s, z, count = spectrum.s, spectrum.z[:, 0], spectrum.null_model_dof
    if len(s) == free or not z.any() or count < 1:
        return fixed
    alphas = np.geomspace(min(1e-6 * s[-1] ** 2, alpha.item() / 1000), 1e4 * s[free] ** 2, 600)
    shrinkage, score = spectrum.shrinkage(alphas), evidence(spectrum, alphas)[:, 0]
    if evidence_misleads(spectrum, alphas[score.argmin()]):
        score = count * np.log(gcv(spectrum, alphas).mse[:, 0])  # as Akaike's weights
    belief = np.exp((score.min() - score) / 2)
    belief *= (s[:, None] * spectrum.gain(alphas) * shrinkage).sum(axis=0)  # −d df / d log alpha
    belief /= belief.sum()
    noise = (spectrum.factor.rss + z**2 @ shrinkage) / count  # σ² at each alpha
    if not (variance := float(belief @ noise)):
        return fixed
    weights = belief * noise / variance
    within = np.diag(np.sqrt((1 / spectrum.eigenvalues(alphas)) @ weights))
    between = spectrum.gain(alphas) - spectrum.gain(alpha)
    between *= z[:, None] * np.sqrt(belief / variance)
    along = spectrum.V @ triangle(np.hstack([within, between]).T).T
    roots = _roots(problem, spectrum, along, float(weights @ (1 / alphas)))
    return replace(fixed, sigma=math.sqrt(variance), dof=float(count), **roots)


def _roots(
    problem: Problem, spectrum: Spectrum, along: Array, prior_variance: float
) -> dict[str, Any]:
    """`root`, `plain_root` and `departure`, from the root in the factor's coordinates."""
    factor, basis = spectrum.factor.rotated or spectrum.factor, spectrum.factor.basis
    seen, unseen = factor.basis.expand(along), _unseen(problem, factor, prior_variance)
    mean, rotated = factor.summary.mean.high[: problem.size], isinstance(basis, RotatedBasis)

    def both(unseen: Array) -> Array:
        return triangle(np.hstack([seen, unseen]).T).T if unseen.size else seen

    # The rounding of a vast doubt about new rows would spill into the old ones.
    excess = factor.norms @ np.abs(unseen) / (MOST_CANCELLATION if rotated else MOST_DOUBT)
    found: dict[str, Any] = {"root": both(unseen / np.maximum(excess, 1)), "plain_root": None}
    if isinstance(basis, RotatedBasis):
        plain = basis.features.to_plain.high @ (root := both(unseen))
        plain[0] -= mean @ root
        root, departure = basis.features.centred_root(found["root"])
        return {"root": root, "plain_root": plain, "departure": departure}
    if (excess > 1).any():
        at_origin = -mean @ unseen
        at_origin *= np.abs(at_origin) > EXACT * np.abs(mean) @ np.abs(unseen)
        Q = np.linalg.qr(np.hstack([seen, unseen / excess.max()]).T).Q
        found["plain_root"] = np.block([[-mean @ seen, at_origin], [seen, unseen]]) @ Q
    return found


def _unseen(problem: Problem, factor: Factor, variance: float) -> Array:
    """The root of the prior's variance along the directions that the data do not see.

    Adding one number to every level of a category is such a direction, but it means nothing, so
    it is left out.
    """
    if not variance or problem.size - factor.rank <= problem.policy.dependencies:
        return np.empty((problem.size, 0))
    # The posterior under a prior of variance 1, with each direction of the data at least as sure.
    scales, prior = factor.basis.scales, np.diag(factor.penalized + 1e-30)
    data = factor.root / scales
    data /= np.minimum(np.abs(factor.R.diagonal()), 1)[:, None]
    if factor.penalty_root is not None:
        prior = factor.penalty_root / scales
    # What has no prior either is reported as undetermined, and must not swamp the rest.
    null = null_combinations(factor, ridge=True) * scales
    null /= np.linalg.norm(null, axis=1, keepdims=True)
    unseen = invert(triangle(np.vstack([data, prior, null]))) / scales[:, None]
    if factor.coupled_root is None:  # R⁻¹·root, with no rounding from columns in other units
        unseen -= factor.basis.expand(factor.basis.restrict(unseen.T * scales**2).T)
    elif factor.rank:
        unseen -= factor.basis.expand(solve_triangular(factor.R, factor.root @ unseen))
    return np.asarray(math.sqrt(variance) * unseen)
