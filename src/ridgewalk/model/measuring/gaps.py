"""What filling a gap adds to the variance of a prediction.

The fit is a sum of parts, one for each set of columns that some term is made of, with products
taken about the values that fill gaps. Filling a column puts a constant in place of each of its
parts, and so misses how they vary over the rows.
"""

import math
from dataclasses import replace

import numpy as np

from ridgewalk.data.features import FeatureMap
from ridgewalk.data.polynomial import Monomials
from ridgewalk.data.products import Products
from ridgewalk.data.recentred import Recentred
from ridgewalk.data.rows import Block
from ridgewalk.data.splines import Curved
from ridgewalk.inference.influence import RowModel
from ridgewalk.model.design.posing import PosedTable
from ridgewalk.model.layout import mean_row, slots_of
from ridgewalk.numerics.arrays import Array, Mask
from ridgewalk.numerics.double_double import DoubleDouble
from ridgewalk.solve.elimination import Elimination
from ridgewalk.tables.columns import Category, Quantity
from ridgewalk.tables.parse.levels import MISSING

PRIOR_ROWS = 3  # how many rows' worth of trust a gap's theoretical variance starts with

Parts = tuple[tuple[str, ...], ...]


def gap_moments(posed: PosedTable, features: FeatureMap) -> tuple[Parts, Array]:
    """The parts, an eliminated category's last, and the second moments of their errors."""
    encoding, problem, levels = posed.encoding, posed.problem, posed.levels
    features = levels.summary.feature_map if levels else features
    parts, members = _parts(posed)
    B = _coefficients_by_part(posed, features, members)
    # What a penalty leaves of a part's effect is in the residuals, and goes with the part.
    penalties = problem.alphas * problem.penalty.ridge_root(problem.summary) ** 2
    shrunk = (penalties * problem.solution.coef**2) @ members
    if levels and encoding.coded:
        effects = levels.effects(problem.solution)
        parts += ((encoding.coded.name,),)
        moments, mean = _moments_with_levels(levels, effects, B)
        shrunk = np.append(shrunk, levels.alphas @ effects[:-1] ** 2)
    else:
        factor = problem.policy.spectrum_for_variances(problem.penalty).factor
        whole = problem.policy.summary_behind(factor)
        root = whole.mapped(lambda X: X @ B).to_qr().R
        moments, mean = root.T @ root / whole.weight, whole.mean[:-1]
    moments += np.diag(2 * shrunk / problem.summary.weight)

    # Training rows that were filled themselves add nothing to the moments.
    gaps = {f.name: f.missing_share for f in encoding.features if isinstance(f, Quantity)}
    seen = np.array([math.prod(1 - gaps.get(name, 0) for name in part) for part in parts])
    # A power or a curve at the mean is not its own mean, unless a term for gaps makes up for that.
    bias = np.zeros(len(parts))
    if len(B):
        filled = features.centred(np.array([mean_row(encoding)]), mean, exact=True)[0]
        bias[: B.shape[1]] = filled @ B
    bias[seen < 1] = 0
    return parts, moments / np.sqrt(np.outer(seen, seen)) + np.outer(bias, bias)


def _parts(posed: PosedTable) -> tuple[Parts, Array]:
    """And 1 where a feature is in a part. Terms for gaps are in none."""
    each = posed.terms.variables
    position = {part: k for k, part in enumerate(dict.fromkeys(each))}
    members = np.zeros((len(each), len(position)))
    members[np.arange(len(each)), [position[part] for part in each]] = 1
    slots = [slot for f in posed.encoding.features for slot in f.slots]
    members[np.flatnonzero([slot == MISSING for slot in slots])] = 0
    return tuple(position), members


def _coefficients_by_part(posed: PosedTable, features: FeatureMap, members: Array) -> Array:
    """B such that features @ B has a column for each part."""
    coef, own = posed.problem.solution.equation.in_terms_of(features), features
    B = coef.high[1:] * members
    while isinstance(own, Curved | Recentred):
        own = own.base
    if isinstance(own, Monomials):
        # About 0, a part with year·x would hold most of the effect of x, and x's own undo it.
        filled, size = tuple(mean_row(posed.encoding)), own.size
        anchored = (replace(own, means=filled) if isinstance(own, Products) else own).about(filled)
        there = anchored.change_to(own).coefficients(coef[: size + 1]).high[1:]
        B[:size] = own.change_to(anchored).matrix[1:, 1:] @ (there * members[:size])
    return np.asarray(B)


def _moments_with_levels(
    levels: Elimination, effects: Array, B: Array
) -> tuple[Array, DoubleDouble]:
    """The covariance of the parts and the levels' effects over the rows, and the features' mean."""
    summary = levels.summary
    of_levels = (summary.means - summary.mean)[:, :-1] @ B
    between = np.column_stack([of_levels, effects[:-1] - effects[-1]])
    within = np.pad(summary.within[:, :-1] @ B, [(0, 0), (0, 1)])
    squares = within.T @ within + between.T * summary.weights @ between
    return squares / summary.weight, (summary.origin + summary.mean)[:-1]


def _had_gaps(feature: Quantity | Category) -> bool:
    return MISSING in (feature.levels if isinstance(feature, Category) else feature.slots)


def gap_variance(parts: Parts, moments: Array, gaps: dict[str, Mask], rows: int) -> Array:
    """What the filling of these columns' gaps adds to each row's variance."""
    variance, gaps = np.zeros(rows), {name: mask for name, mask in gaps.items() if mask.any()}
    if affected := [k for k, part in enumerate(parts) if gaps.keys() & part]:
        masks = ([gaps[name] for name in parts[k] if name in gaps] for k in affected)
        unknown = np.column_stack([np.any(each, axis=0) for each in masks]).astype(float)
        variance = np.vecdot(unknown @ moments[np.ix_(affected, affected)], unknown)
    return np.asarray(np.maximum(variance, 0))


def calibrated(
    posed: PosedTable, model: RowModel, noise: float, parts: Parts, moments: Array
) -> tuple[float, Array]:
    """σ² is an average over rows with and without gaps, so split it by their residuals.

    Squared residuals are regressed on the gaps' theoretical variance. The slope is below 1 where a
    gap means something, as "no garage" does, or where other columns stand in for it.
    """
    encoding = posed.encoding
    if not (trained := {f.name for f in encoding.variables if _had_gaps(f)}):
        return noise, moments
    columns = {name: j for j, (name, slot) in enumerate(slots_of(encoding)) if slot == MISSING}
    coded = encoding.coded if encoding.coded and encoding.coded.name in trained else None

    def of_block(block: Block) -> Array:
        gaps = {name: block.X[:, j] == 1 for name, j in columns.items()}
        gaps |= {coded.name: block.X[:, -1] == coded.levels.index(MISSING)} if coded else {}
        _, residual, q = model.parts(block)
        extra = gap_variance(parts, moments, gaps, len(block)) / (noise or 1)
        extra *= 1 if block.weights is None else block.weights
        complement = np.maximum(1 - np.vecdot(q, q), 0)
        design = np.column_stack([np.ones(len(block)), extra]) / (1 + extra[:, None])
        known = np.column_stack(
            [design * complement[:, None], residual**2 / (noise or 1) / (1 + extra)]
        )
        return np.asarray(design.T @ known)

    sums = posed.rows.reduce(of_block)
    gram, moment = sums[:, :2] + np.diag([1e-9, PRIOR_ROWS]), sums[:, 2] + [1e-9, PRIOR_ROWS]
    base, slope = np.linalg.solve(gram, moment)
    if not base > 0:  # too few rows are complete to tell
        return noise, moments
    scale = np.where([bool(trained & set(part)) for part in parts], math.sqrt(max(slope, 0)), 1)
    return noise * float(base), moments * np.outer(scale, scale)
