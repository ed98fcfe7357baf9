"""The way back from a transformed target, measured on the fit's residuals."""

from dataclasses import replace
from typing import Any

import numpy as np

from ridgewalk.data.rows import Block, each_at
from ridgewalk.formula.scale import EVEN, Line, Scale
from ridgewalk.model.design.posing import PosedTable
from ridgewalk.model.measuring.gaps import filling_errors
from ridgewalk.model.measuring.noise_scores import Sample
from ridgewalk.model.measuring.uneven_noise import UnevenNoise
from ridgewalk.numerics.arrays import Array
from ridgewalk.solve.solution import Solution
from ridgewalk.tables.columns import Category

MOST_FITTED = 0.9  # the share of the rows' degrees of freedom, beyond which it says no more
CLEARLY = 3  # standard errors of a correlation with the residuals' sizes
ABOVE = 2  # standard errors of the targets' total
BULK = 0.99  # of the rows; the rest are too noisy for a few residuals to show their mean


def scale_of(
    posed: PosedTable, solution: Solution, df: float, uneven: UnevenNoise | None
) -> Scale | None:
    """None if the target is predicted as it is fitted."""
    fitted = posed.encoding.derived.get(posed.encoding.target)
    if fitted is None or (scale := Scale.of(fitted)).target == fitted:
        return None
    if scale.function is None:
        return scale
    # Residuals are smaller than new rows' errors. In least squares the noise in the fitted values
    # makes up for that. A tuned fit has shrunk that noise away, so they are scaled as GCV does.
    share = min(df / posed.rows.count, MOST_FITTED) if posed.options.tuned else 0
    equation, function = posed.equation_of(solution), uneven.variance if uneven else None
    if function and not function.follows_more_than_weight:
        function = None  # see `_by_weight`
    measured_on = posed.rows.count
    if uneven and function:
        sample, measured_on = uneven.sample, len(uneven.sample.X)
        scale = _following(scale, sample, uneven.of_sample(posed.encoding) / sample.roots**2)

    # Where training rows had gaps in a number, their residuals have its spread already.
    variables = {f.name: f for f in posed.encoding.variables}.values()
    names = [f.name for f in variables if isinstance(f, Category) or not f.missing_share]
    errors_of = filling_errors(posed, solution, names)

    def of_block(block: Block) -> tuple[Array, Array, float]:
        fitted, more = equation(block.X)[:, 0], np.zeros(len(block))
        residuals = (block.y[:, 0] - fitted) / (1 - share)
        weights = block.host_weights
        if function:
            variance = function.of_block(posed.encoding, block, fitted, block.times)
            more = scale.beyond_even(variance / weights)
        noise = np.stack([np.ones(len(block)), 1 / weights, residuals**2 - more])
        sampled, errors = errors_of(block)
        sums = [scale.sums(residuals, weights, more), *(scale.sums(-e, sampled) for e in errors)]
        return np.array(sums), noise @ noise.T, weights.min()

    def merge(left: Any, right: Any) -> Any:
        return left[0] + right[0], left[1] + right[1], min(left[2], right[2])

    sums, moments, least = posed.rows.reduce(of_block, merge)
    variance = _by_weight(moments, sums[0, 0] / posed.rows.count)
    hidden = tuple(zip(names, map(scale.spread, sums[1:]), strict=True))
    smeared = replace(scale.smeared(sums[0]), doubt=scale.scatter(sums[0]) / measured_on)
    return replace(smeared, variance=variance, least_weight=float(least), hidden=hidden)


def _following(scale: Scale, sample: Sample, variance: Array) -> Scale:
    """Normal noise moves the mean by all of a row's variance. Skewed noise may move it by less,
    so where the residuals clearly speak against that, the share is what they show."""
    bulk = np.flatnonzero(variance <= np.quantile(variance, BULK))
    sample, variance = Sample(*each_at(bulk, *sample)), variance[bulk]
    mean = float(variance.mean())
    more = variance - mean

    def tilt(share: float) -> float:
        lifts = scale.lifts(sample.residuals, share * more).clip(max=1e100)
        products = more * (lifts - lifts.mean())
        return float(products.sum() / (np.linalg.norm(products) or 1))

    shares = np.linspace(1, 0, 21).tolist()
    share = 1 if tilt(1) > -CLEARLY else next((each for each in shares if tilt(each) >= 0), 0)
    if scale.function == "log":
        share = _within_total(scale, sample, more, [each for each in shares if each <= share])
        upper = np.maximum(sample.residuals * np.sign(scale.outer[0]), 0)
        kurtosis = 2 * np.sum((upper / np.sqrt(mean)) ** 4) / np.sum((variance / mean) ** 2) - 3
        scale = replace(scale, kurtosis=max(float(kurtosis), 0))
    return replace(scale, uneven=(share, -share * mean))


def _within_total(scale: Scale, sample: Sample, more: Array, shares: list[float]) -> float:
    """The first share, unless the predictions then add up to clearly more than the targets. If so,
    the one that matches them. Many zeros give a logarithm a vast variance, but no upper tail."""
    logs = sample.fitted / scale.outer[0]
    base = np.exp(logs - logs.max())

    def total(share: float) -> float:
        lift = scale.lifts(sample.residuals, share * more).mean()
        return float(base @ np.exp(share * more / (2 * scale.outer[0] ** 2)) * lift)

    with np.errstate(over="ignore", invalid="ignore"):
        targets = base * scale.lifts(sample.residuals)
        if total(shares[0]) <= targets.sum() + ABOVE * np.sqrt(len(base)) * targets.std():
            return shares[0]
        limit = max(total(0), targets.sum())
        return next((share for share in shares if total(share) <= limit), 0)


def _by_weight(moments: Array, mean_weight: float) -> Line:
    """`Scale.variance`, from the moments of 1, 1 / weight and the squared residuals. Precisions
    make the noise uneven, and a survey's weights do not."""
    count, mean = moments[0, 0], moments[0, 1:] / moments[0, 0]
    (of_weights, shared), (_, of_squares) = moments[1:, 1:] / count - np.outer(mean, mean)
    varies = of_weights > 1e-9 * mean[0] ** 2
    if not (varies and shared > 0 and count * shared**2 > CLEARLY**2 * of_weights * of_squares):
        return EVEN
    slope = float(min(shared / of_weights, mean[1] / mean[0]))  # no variance is negative
    return slope, -slope / float(mean_weight)
