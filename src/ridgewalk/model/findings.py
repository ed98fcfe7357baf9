"""What a fit did with the user's roles, and what should make the user doubt it."""

import math
from collections.abc import Iterator
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from ridgewalk.data.rows import Block
from ridgewalk.inference.infer import Inference
from ridgewalk.inference.influence import RowModel, fitted_only
from ridgewalk.inference.sandwich import effective_groups
from ridgewalk.model.posing import PosedTable
from ridgewalk.model.reading import LARGE_ROWS
from ridgewalk.model.terms import is_far, mean_row
from ridgewalk.numerics.arrays import Array
from ridgewalk.solve.elimination import LevelEquation
from ridgewalk.solve.solution import Solution
from ridgewalk.tables.columns import Category
from ridgewalk.wording import counted, listed, quoted

FEW_GROUPS, FEW_EFFECTIVE_GROUPS, MANY_GROUPS = 30, 12, 2000
FEW_SWINGS = 3.5  # a series with fewer degrees of freedom than this may not return to its mean
LEAKED_R2, EXACT_R2 = 0.98, 0.99999


def about_roles(posed: PosedTable, inference: Inference | None) -> list[str]:
    roles, absorbed = posed.options, posed.encoding.absorbed
    categories = [f for f in posed.encoding.features if isinstance(f, Category)]
    first = [f.term(f.levels[0]) for f in categories if f.reference and f.name not in absorbed]
    groups, time = [quoted(str(name)) for name in roles.group], quoted(str(roles.time))
    errors = inference.sandwich if inference else None
    kind, lags = (errors.kind, errors.lags or 0) if errors else (None, 0)
    subject = "Standard errors" if inference and inference.errors != "posterior" else "Intervals"
    window = counted(lags, "time" if roles.time else "row") + ", as the data suggest" * (
        roles.lags is None
    )
    said = [
        (first, f"Levels are measured against the first: {listed(first)}."),
        (
            absorbed,
            f"Fitted each level of {listed(map(quoted, absorbed))} freely, and did not list it.",
        ),
        (
            roles.weights,
            f"Weighted the rows by {quoted(str(roles.weights))}; the residual sd is for weight 1.",
        ),
        (groups, f"Kept the rows of each {''.join(groups[:1])} in one fold."),
        (roles.time, f"Predicted each fold from its past, by {time}."),
        (
            kind == "cluster",
            f"{subject} allow for noise shared within each {' and each '.join(groups)}.",
        ),
        (kind == "hac", f"{subject} allow for noise that lasts for {window} (Newey–West)."),
    ]
    return [sentence for applies, sentence in said if applies]


def about_errors(posed: PosedTable, inference: Inference) -> Iterator[str]:
    errors, encoding = inference.sandwich, posed.encoding
    shown = np.append([not encoding.absorbed], posed.terms.listed)[-len(inference.names) :]
    names, unknown = (
        np.array([quoted(n) for n in inference.names]),
        np.isnan(inference.standard_errors),
    )
    if len(blank := names[shown & unknown]):
        yield (
            f"There is no standard error for {listed(blank)}: the data do not determine it, or "
            "it rests on a row that is fitted exactly."
        )
    if errors.units is None:
        return
    if errors.units < FEW_GROUPS:
        what = ("groups", "clustered") if errors.kind == "cluster" else ("times", "Newey–West")
        yield "With only {} {}, {} errors are often too small.".format(errors.units, *what)
    elif errors.kind == "cluster" and errors.units < MANY_GROUPS:
        groups = effective_groups(inference.model, posed.rows, attrgetter("tags"))[-len(names) :]
        if len(few := names[shown & ~unknown & (groups < FEW_EFFECTIVE_GROUPS)]):
            yield f"A few groups carry most of {listed(few)}, so those errors are often too small."
    elif errors.kind == "hac" and posed.options.lags is None and errors.dof < FEW_SWINGS:
        yield (
            "The residuals wander too slowly for a series of this length, so the errors may be too "
            "small. Fit the changes from one time to the next instead."
        )
    own = set(posed.reading.profile.selection.groups) & set(encoding.columns) - set(
        encoding.absorbed
    )
    if errors.kind == "cluster" and own:
        yield "Clustered errors of the group column's own terms are far too small: ignore them."


def findings_on(
    posed: PosedTable, solution: Solution, inference: Inference | None
) -> Iterator[str]:
    profile = posed.reading.profile
    if gaps := [
        quoted(name)
        for name in profile.used
        if profile.columns[name].missing and len(profile.used) > 1
    ]:
        yield (
            f"Where {listed(gaps)} had gaps, related columns may stand in, so their coefficients "
            "are good for prediction but are no measure of their own effects. For that, give "
            "--missing drop."
        )
    if leak := _leak(posed, solution):
        yield leak
    if solution.converged and solution.r2 < EXACT_R2 and posed.rows.count >= 10:
        equation = solution.equation
        with_levels = (
            LevelEquation(equation, posed.levels.effects(solution)) if posed.levels else equation
        )
        model = inference.model if inference else fitted_only(with_levels)
        yield from _far_cell(posed, model, solution)
        if not (posed.options.group or posed.options.kind_of_errors == "hac"):
            yield from _serial(posed, model)


def _leak(posed: PosedTable, solution: Solution) -> str | None:
    """Within absorbed levels, if there are any."""
    problem, target = posed.problem, quoted(posed.encoding.target)
    summary, columns = problem.summary, posed.terms.columns
    if posed.rows.count < 20 or not summary.sd[-1]:
        return None
    r2 = _correlations(posed) ** 2 * posed.terms.listed
    if len(posed.encoding.columns) > 1 and r2.max(initial=0) > LEAKED_R2:
        name = columns[r2.argmax()] or solution.names[r2.argmax()]
        share = f"{math.floor(1000 * r2.max()) / 10:g}%"
        return (
            f"{quoted(name)} alone accounts for {share} of the variation of {target}. If it is "
            "made from the target, or known only afterwards, the target has leaked: give --exclude."
        )
    if solution.r2 >= EXACT_R2 and summary.count > 2 * problem.size + 5:
        large = np.abs(solution.standardized_coef) > 1e-3 * summary.sd[-1]
        names = listed(map(quoted, np.array(solution.names)[large].tolist()))
        return (
            f"{target} is all but exactly made of {names}. Unless it should be, the target has "
            "leaked into them, or is their total."
        )
    return None


def _correlations(posed: PosedTable) -> Array:
    summary = posed.problem.summary
    lengths = np.sqrt(summary.squares)
    return np.asarray(summary.cross_products[:, 0] / np.maximum(lengths[:-1] * lengths[-1], 1e-300))


class _Cell(NamedTuple):
    """A cell that stands apart from its column. The greatest does the most to the fit."""

    influence: float
    row: int
    column: str
    value: float
    distance: float  # from the other rows, in their standard deviations


def _far_cell(posed: PosedTable, model: RowModel, solution: Solution) -> Iterator[str]:
    """A number that holds a tenth of its column's squares, or of the residuals', and whose row
    moves some combination of the coefficients by three standard errors or doubles the noise."""
    encoding, rows, summary = posed.encoding, posed.rows, posed.problem.summary
    tails = posed.reading.profile.columns[encoding.target].statistics("number")
    reach = max((abs(value - tails.mean) for value in tails.tails), default=0)
    rss = max(float(solution.rss), 1e-300)
    cheap = rows.in_memory and rows.count <= LARGE_ROWS
    if not (cheap or posed.terms.far_cell or reach**2 > 0.1 * rss):
        return
    numeric = np.flatnonzero(encoding.continuous)
    means = np.array(mean_row(encoding))[numeric]
    squares = np.maximum(summary.spread[numeric] ** 2 * summary.weight, 1e-300)
    names, count = [*np.array(encoding.sources)[numeric].tolist(), encoding.target], rows.count

    def of_block(block: Block) -> list[_Cell]:
        _, residual, q = model.parts(block)
        weights = np.ones(len(block)) if block.weights is None else block.weights
        own = (block.X[:, numeric] - means) ** 2 * weights[:, None] / squares
        shares, cells = np.column_stack([own, residual**2 / rss]), []
        for i, j in zip(*np.nonzero(shares > 0.1), strict=True):
            share, h = min(shares[i, j], 1 - 1e-15), min(q[i] @ q[i], 1 - 1e-15)
            if math.isnan(h):  # the lasso has no leverages, and a far cell's is its share or more
                h = min(own[i].max(initial=0), 1 - 1e-15)
            moved = residual[i] ** 2 / rss * count * h / (1 - h) ** 2
            value = block.y[i, 0] if j == len(numeric) else block.X[i, numeric[j]]
            if is_far(share, count) and (moved > 9 or (j == len(numeric) and share > 0.2)):
                distance = math.sqrt(count * share / (1 - share))
                cells.append(
                    _Cell(moved + (j < len(numeric)), int(block.row[i]), names[j], value, distance)
                )
        return cells

    kinds = {f.name: f.kind for f in encoding.features}
    for cell in sorted(rows.reduce(of_block), reverse=True)[:1]:
        value = "" if kinds.get(cell.column) == "date" else f" is {cell.value:.6g}, which"
        others = "its prediction" if cell.column == encoding.target else "the other rows"
        yield (
            f"{quoted(cell.column)} in {posed.reading.place(cell.row)}{value} lies about "
            f"{cell.distance:,.0f} standard deviations from {others}, and drives the fit. "
            "Check that cell."
        )


def _serial(posed: PosedTable, model: RowModel) -> Iterator[str]:
    def of_block(block: Block) -> Array:
        residual = block.weighted(block.y - model.equation(block.X))[:, 0]
        return np.array([residual[1:] @ residual[:-1], residual @ residual, len(residual)])

    product, squares, count = posed.rows.beginning().reduce(of_block)
    correlation = product / (squares or 1)
    if correlation > max(0.1, 2.5 / math.sqrt(count)):
        yield (
            f"Each row's residual follows the one before (correlation {correlation:.2f}). Unless "
            "the rows are sorted by the target, they are not independent, and the errors are too "
            "small: give --time for a series, or --group for rows that go together."
        )
