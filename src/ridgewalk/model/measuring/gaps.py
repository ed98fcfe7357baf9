"""What filling a gap adds to the variance of a prediction.

Each variable has a part in the fit. Filling puts a constant in its place, and so misses how that
part varies over the rows.
"""

import itertools
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ridgewalk.data.features import FeatureMap
from ridgewalk.data.rows import Block, add_each
from ridgewalk.data.sampling import at_random
from ridgewalk.inference.infer import Inference
from ridgewalk.model.design.posing import PosedTable
from ridgewalk.model.layout import mean_row, slots_of
from ridgewalk.numerics.arrays import Array, Mask
from ridgewalk.numerics.double_double import DoubleDouble
from ridgewalk.solve.elimination import Elimination
from ridgewalk.tables.columns import Category, Quantity
from ridgewalk.tables.parse.levels import MISSING

PRIOR_ROWS = 3  # how many rows' worth of trust a gap's theoretical variance starts with
FILLED_CELLS, LEAST_FILLED_ROWS = 10**7, 500  # rows × terms × variables; rows

Parts = tuple[str, ...]  # the variables


def gap_moments(posed: PosedTable, features: FeatureMap) -> tuple[Parts, Array]:
    """The parts, an eliminated category's last, and the second moments of their errors."""
    encoding, problem, levels = posed.encoding, posed.problem, posed.levels
    names, members = _members(posed)
    # What a penalty leaves of a part's effect is in the residuals, and goes with the part.
    penalties = problem.alphas * problem.penalty.ridge_root(problem.summary) ** 2
    shrunk = (penalties * problem.solution.coef**2) @ members
    if levels and (coded := encoding.coded) and coded.name not in names:
        names.append(coded.name)
        shrunk = np.append(shrunk, levels.alphas @ levels.effects(problem.solution)[:-1] ** 2)
    crossed = posed.terms.crossed
    moments, bias = _by_filling(posed, names) if crossed else _of_sums(posed, features, members)
    moments += np.diag(2 * shrunk / problem.summary.weight)

    # Training rows that were filled themselves add nothing to the moments, and have a term that
    # makes up for the bias.
    gaps = {f.name: f.missing_share for f in encoding.features if isinstance(f, Quantity)}
    seen = np.array([1 - gaps.get(name, 0) for name in names])
    bias[seen < 1] = 0
    moments = moments / np.sqrt(np.outer(seen, seen)) + np.outer(bias, bias)
    return tuple(names), moments


def _members(posed: PosedTable) -> tuple[list[str], Array]:
    """The variables, and 1 where a feature is made of one. Terms for gaps are of none."""
    each = posed.terms.variables
    position = {name: k for k, name in enumerate(dict.fromkeys(itertools.chain(*each)))}
    members = np.zeros((len(each), len(position)))
    for j, names in enumerate(each):
        members[j, [position[name] for name in names]] = 1
    slots = [slot for f in posed.encoding.features for slot in f.slots]
    members[np.flatnonzero([slot == MISSING for slot in slots])] = 0
    return list(position), members


def _of_sums(posed: PosedTable, features: FeatureMap, members: Array) -> tuple[Array, Array]:
    """Where each term is of one variable: the parts' covariance, and their errors' means."""
    encoding, problem, levels = posed.encoding, posed.problem, posed.levels
    features = levels.summary.feature_map if levels else features
    B = problem.solution.equation.in_terms_of(features).high[1:] * members
    if levels:
        moments, mean = _moments_with_levels(levels, levels.effects(problem.solution), B)
    else:
        factor = problem.policy.spectrum_for_variances(problem.penalty).factor
        whole = problem.policy.summary_behind(factor)
        root = whole.mapped(lambda X: X @ B).to_qr().R
        moments, mean = root.T @ root / whole.weight, whole.mean[:-1]
    # A power or a curve at the mean is not its own mean.
    bias = np.zeros(len(moments))
    if len(B):
        filled = features.centred(np.array([mean_row(encoding)]), mean, exact=True)[0]
        bias[: B.shape[1]] = filled @ B
    return moments, bias


def _by_filling(posed: PosedTable, names: list[str]) -> tuple[Array, Array]:
    """The same for products, by filling each variable in turn in a sample of the rows."""
    encoding, equation = posed.encoding, posed.equation_of(posed.problem.solution)
    coded = [(encoding.coded.name, None)] if encoding.coded else []
    slots, filled = slots_of(encoding) + coded, np.array(mean_row(encoding) + [-1.0] * len(coded))
    marks = {(f.name, MISSING) for f in encoding.variables if isinstance(f, Quantity)}
    masks = [[slot[0] == name and slot not in marks for slot in slots] for name in names]
    size = max(FILLED_CELLS // (len(names) * posed.problem.size), LEAST_FILLED_ROWS)
    sample = at_random(posed.rows.count, size)

    def of_block(block: Block) -> Array:
        block = block.take(np.flatnonzero(np.isin(block.position, sample)))
        fitted = equation(block.X)[:, 0]
        errors = (equation(np.where(mask, filled, block.X))[:, 0] - fitted for mask in masks)
        both = np.column_stack([np.ones(len(block)), *errors])
        return np.asarray(both.T * block.host_weights @ both)

    sums = posed.rows.reduce(of_block, scale=10)
    bias = sums[0, 1:] / sums[0, 0]
    return sums[1:, 1:] / sums[0, 0] - np.outer(bias, bias), bias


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
    if affected := [k for k, name in enumerate(parts) if name in gaps]:
        unknown = np.column_stack([gaps[parts[k]] for k in affected]).astype(float)
        variance = np.vecdot(unknown @ moments[np.ix_(affected, affected)], unknown)
    return np.asarray(np.maximum(variance, 0))


class Calibrated(NamedTuple):
    """The variance of a complete row, the parts' moments, and the covariance of the whitened
    coefficients if the rows' unequal variances are to change it."""

    noise: float
    moments: Array
    meat: Array | None = None


def calibrated(
    posed: PosedTable, inference: Inference, noise: float, parts: Parts, moments: Array
) -> Calibrated:
    """σ² is an average over rows with and without gaps, so split it by their residuals.

    Squared residuals are regressed on the gaps' theoretical variance. The slope is below 1 where a
    gap means something, as "no garage" does, or where other columns stand in for it.

    A row of leverage h and variance v has the squared residual v·(1 − 2h) + h·σ² on average, since
    the noise of the others is in its fitted value.
    """
    encoding, model = posed.encoding, inference.model
    if not (trained := {f.name for f in encoding.variables if _had_gaps(f)}):
        return Calibrated(noise, moments)
    columns = {name: j for j, (name, slot) in enumerate(slots_of(encoding)) if slot == MISSING}
    coded = encoding.coded if encoding.coded and encoding.coded.name in trained else None
    # Robust errors allow for this already, and eliminated levels have no common whitening.
    sandwiched = inference.errors == "posterior" and inference.sandwich.kind == "classical"
    sandwiched &= not posed.levels

    def of_block(block: Block) -> list[Array]:
        gaps = {name: block.X[:, j] == 1 for name, j in columns.items()}
        gaps |= {coded.name: block.X[:, -1] == coded.levels.index(MISSING)} if coded else {}
        _, residual, q = model.parts(block)
        extra = gap_variance(parts, moments, gaps, len(block)) / (noise or 1) * block.host_weights
        h = np.minimum(np.vecdot(q, q), 1)
        design = np.column_stack([np.ones(len(block)), extra]) / (1 + extra[:, None])
        known = np.column_stack([1 - h, extra * (1 - 2 * h), h, residual**2 / (noise or 1)])
        known /= 1 + extra[:, None]
        counts = np.array([np.sum(gaps.get(name, 0)) for name in parts])
        q = (
            replace(model, covariance=inference.covariance).parts(block)[2]
            if sandwiched
            else q[:, :0]
        )
        return [design.T @ known, extra.sum(), counts, q.T @ q, q.T * extra @ q]

    sums, extras, counts, every, of_gaps = posed.rows.reduce(of_block, add_each)
    sums[:, 1] += sums[:, 2] * extras / posed.rows.count
    gram, moment = sums[:, :2] + np.diag([1e-9, PRIOR_ROWS]), sums[:, 3] + [1e-9, PRIOR_ROWS]
    if not np.linalg.det(gram) > 0:  # too few rows are complete, or left over, to tell
        return Calibrated(noise, moments)
    base, slope = np.linalg.solve(gram, moment).clip(0)
    doubt = moment[0] / gram[0, 0] * np.sqrt(2 * np.linalg.inv(gram)[0, 0])  # its standard error
    base = max(base, min(doubt, 1))
    meat = None
    if sandwiched:  # the rest of the posterior is the doubt about the shrinkage
        values, vectors = np.linalg.eigh(every)
        rest = (vectors * np.maximum(1 - values, 0)) @ vectors.T
        meat = noise * (rest + base * every + slope * of_gaps)
    # Failing that: the term for a column's gaps is the mean of so many rows, each off by as much.
    of_term = (not sandwiched) / np.maximum(counts, 1)
    scale = np.where(counts, np.sqrt(slope * (1 + of_term)), 1)
    return Calibrated(noise * float(base), moments * np.outer(scale, scale), meat)
