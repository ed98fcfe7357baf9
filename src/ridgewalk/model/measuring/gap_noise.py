"""The noise of rows with and without gaps, where the training rows had some.

σ² is an average over both kinds. Squared residuals are regressed on the gaps' theoretical variance.
The slope is below 1 where a gap means something, as "no garage" does, or where other columns stand
in for it. Variances are over σ² here, so a row's is v = base + slope·extra.
"""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ridgewalk.data.rows import Block, add_each
from ridgewalk.inference.infer import Inference
from ridgewalk.model.design.posing import PosedTable
from ridgewalk.model.layout import gap_columns
from ridgewalk.model.measuring.gaps import Parts, gap_variance
from ridgewalk.numerics.arrays import Array
from ridgewalk.tables.columns import Category, Quantity
from ridgewalk.tables.parse.levels import MISSING

PRIOR_ROWS = 3  # how many rows' worth of trust a gap's theoretical variance starts with


class Calibrated(NamedTuple):
    """The variance of a complete row, the parts' moments, and the covariance of the whitened
    coefficients if the rows' unequal variances are to change it."""

    noise: float
    moments: Array
    meat: Array | None = None


def calibrated(
    posed: PosedTable, inference: Inference, noise: float, parts: Parts, moments: Array
) -> Calibrated:
    encoding, model = posed.encoding, inference.model
    if not (trained := {f.name for f in encoding.variables if _had_gaps(f)}):
        return Calibrated(noise, moments)
    columns = gap_columns(encoding)
    coded = encoding.coded if encoding.coded and encoding.coded.name in trained else None
    # Robust errors allow for the unequal variances already.
    sandwiched = inference.errors == "posterior" and inference.sandwich.kind == "classical"
    cautious = replace(model, covariance=inference.covariance)

    def of_block(block: Block) -> list[Any]:
        def extra_of(gaps: dict[str, Any]) -> Array:
            variance = gap_variance(parts, moments, gaps, len(block))
            return np.asarray(variance / (noise or 1) * block.host_weights)

        gaps = {name: block.X[:, j] == 1 for name, j in columns.items()}
        in_levels = extra = extra_of(gaps)
        if coded:
            gaps[coded.name] = block.X[:, -1] == coded.levels.index(MISSING)
            extra = extra_of(gaps)
        _, residual, q = model.parts(block)
        h, ones = np.minimum(np.vecdot(q, q), 1), np.ones(len(block))
        design = np.array([ones, extra]) / (1 + extra) ** 2
        known = np.column_stack([1 - h, extra * (1 - 2 * h), residual**2 / (noise or 1)])
        counts = np.array([np.sum(gaps.get(name, 0)) for name in parts])
        own = _grams(cautious.parts(block)[2], ones, extra) if sandwiched else 0
        means = np.array([extra.sum(), in_levels.sum()]) / posed.rows.count
        return [design @ known, counts, means, _grams(q, *design), _grams(q, ones, extra), own]

    sums, counts, means, by_design, grams, own = posed.rows.reduce(of_block, add_each)
    in_levels = means[1] if posed.levels else None
    # A squared residual is v·(1 − 2h) on average, plus the variance of its fitted value.
    sums[:, 1] += np.tensordot(by_design, _meat(grams, means[0], (0, 1), in_levels))
    gram, moment = sums[:, :2] + np.diag([1e-9, PRIOR_ROWS]), sums[:, 2] + [1e-9, PRIOR_ROWS]
    if not np.linalg.det(gram) > 0:  # too few rows are left over to tell
        return Calibrated(noise, moments)
    base, slope = np.linalg.solve(gram, moment).clip(0)
    doubt = moment[0] / gram[0, 0] * np.sqrt(2 * abs(np.linalg.inv(gram)[0, 0]))
    base = max(base, min(doubt, 1))  # no less than its standard error
    meat = noise * _meat(own, 1, (base, slope), in_levels) if sandwiched else None
    # Where the meat lacks it: the term for gaps is the mean of so many rows, each off by as much.
    lacking = np.array([not sandwiched or bool(coded and name == coded.name) for name in parts])
    scale = np.where(counts, np.sqrt(slope * (1 + lacking / np.maximum(counts, 1))), 1)
    return Calibrated(noise * float(base), moments * np.outer(scale, scale), meat)


def _had_gaps(feature: Quantity | Category) -> bool:
    return MISSING in (feature.levels if isinstance(feature, Category) else feature.slots)


def _grams(q: Array, *weights: Array) -> Array:
    """Σ w·q·qᵀ for each w."""
    roots = (q[w > 0] * np.sqrt(w[w > 0, None]) for w in weights)
    return np.array([root.T @ root for root in roots])


def _meat(grams: Array, prior: float, line: tuple[float, float], in_levels: float | None) -> Array:
    """The whitened coefficients' covariance, from Σ q·qᵀ and Σ extra·q·qᵀ, for a base and a slope.

    What sampling leaves is the doubt about the shrinkage, at the `prior` variance. If levels are
    eliminated, the first entry serves them all, and their rows have this mean extra.
    """
    if in_levels is not None:
        grams = np.pad(grams[:, 1:, 1:], [(0, 0), (1, 0), (1, 0)])
        grams[:, 0, 0] = 1, in_levels
    values, vectors = np.linalg.eigh(grams[0])
    rest = (vectors * np.maximum(1 - values, 0)) @ vectors.T
    return np.asarray(prior * rest + np.tensordot(line, grams, 1))
