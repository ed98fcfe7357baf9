"""What filling a gap adds to the variance of a prediction.

Each variable has a part in the fit. Filling puts a constant in its place, and so misses how that
part varies over the rows.
"""

import itertools
from collections.abc import Callable

import numpy as np

from ridgewalk.data.features import FeatureMap
from ridgewalk.data.rows import Block
from ridgewalk.data.sampling import at_random
from ridgewalk.model.design.posing import PosedTable
from ridgewalk.model.layout import mean_row, slots_of
from ridgewalk.numerics.arrays import Array, Mask
from ridgewalk.numerics.double_double import DoubleDouble
from ridgewalk.solve.elimination import Elimination
from ridgewalk.solve.solution import Solution
from ridgewalk.tables.columns import Quantity
from ridgewalk.tables.parse.levels import MISSING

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


def filling_errors(
    posed: PosedTable, solution: Solution, names: list[str]
) -> Callable[[Block], tuple[Array, Array]]:
    """For a block's share of a sample of the rows: their weights, and how the fit moves as each
    variable in turn is filled."""
    encoding, equation = posed.encoding, posed.equation_of(solution)
    coded = [(encoding.coded.name, None)] if encoding.coded else []
    slots, filled = slots_of(encoding) + coded, np.array(mean_row(encoding) + [-1.0] * len(coded))
    marks = {(f.name, MISSING) for f in encoding.variables if isinstance(f, Quantity)}
    masks = [[slot[0] == name and slot not in marks for slot in slots] for name in names]
    size = max(FILLED_CELLS // (len(names) * posed.problem.size or 1), LEAST_FILLED_ROWS)
    sample = at_random(posed.rows.count, size)

    def of_block(block: Block) -> tuple[Array, Array]:
        block = block.take(np.flatnonzero(np.isin(block.position, sample)))
        fitted = equation(block.X)[:, 0]
        errors = [equation(np.where(mask, filled, block.X))[:, 0] - fitted for mask in masks]
        return block.host_weights, np.reshape(errors, (len(names), len(block)))

    return of_block


def _by_filling(posed: PosedTable, names: list[str]) -> tuple[Array, Array]:
    """As `_of_sums`, for products."""
    errors_of = filling_errors(posed, posed.problem.solution, names)

    def of_block(block: Block) -> Array:
        weights, errors = errors_of(block)
        both = np.vstack([np.ones(len(weights)), errors])
        return np.asarray(both * weights @ both.T)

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


def gap_variance(parts: Parts, moments: Array, gaps: dict[str, Mask], rows: int) -> Array:
    """What the filling of these columns' gaps adds to each row's variance."""
    variance, gaps = np.zeros(rows), {name: mask for name, mask in gaps.items() if mask.any()}
    if affected := [k for k, name in enumerate(parts) if name in gaps]:
        unknown = np.column_stack([gaps[parts[k]] for k in affected]).astype(float)
        variance = np.vecdot(unknown @ moments[np.ix_(affected, affected)], unknown)
    return np.asarray(np.maximum(variance, 0))
