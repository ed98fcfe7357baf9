"""What should make the user doubt a fit."""

import math
from collections.abc import Iterator

import numpy as np

from ridgewalk.data.rows import Block, Rows
from ridgewalk.inference.infer import Inference
from ridgewalk.inference.influence import RowModel, fitted_only
from ridgewalk.model.design.posing import PosedTable
from ridgewalk.model.measuring.far_cells import (
    TARGET,
    Driver,
    Ordinary,
    driver,
    far_cells,
    ordinary_rows,
)
from ridgewalk.model.measuring.hidden_groups import about_hidden_groups, about_near_copies
from ridgewalk.model.measuring.noise_scores import Sample
from ridgewalk.model.measuring.uneven_noise import UnevenNoise, uneven_noise
from ridgewalk.model.reading.drawn import FEWEST
from ridgewalk.numerics.arrays import Array
from ridgewalk.solve.solution import Solution
from ridgewalk.tables.columns import Category, Quantity
from ridgewalk.wording import listed, quoted

LEAKED_R2, EXACT_R2 = 0.98, 0.99999
ONLY_ROUNDING = 1e-18  # of the target's squares
ROWS_TO_JUDGE, ROWS_FOR_A_LEAK = 10, 20


def findings_on(
    posed: PosedTable, solution: Solution, inference: Inference | None, within_r2: float | None
) -> tuple[list[str], UnevenNoise | None]:
    """Uneven noise is apart, since the model follows it."""
    said = [*_filled_gaps(posed)]
    count, total = posed.rows.count, posed.problem.summary.squares[-1]
    if count < ROWS_TO_JUDGE or not total:
        return said, None
    model = inference.model if inference else fitted_only(posed.equation_of(solution))
    rss = float(solution.rss)
    # About the mean even with no intercept, or a target far from zero would seem exact.
    exact = (1 - rss / total if within_r2 is None else within_r2) >= EXACT_R2
    has_residuals = solution.converged and rss > ONLY_ROUNDING * total
    far = far_cells(posed, model, rss) if has_residuals else []
    far = [cell for cell in far if not (exact and cell.column == TARGET)]
    unclear = {cell.column for cell in far} - {TARGET} | _blurred_by_gaps(posed)
    ordinary = ordinary_rows(posed, model, sorted(unclear), far)
    found = driver(far, ordinary, count)

    if count >= ROWS_FOR_A_LEAK and (leak := _leaked_column(posed, ordinary)):
        said.append(leak)
    elif exact and not found and count >= ROWS_FOR_A_LEAK:
        said += _exact_fit(posed, solution)
    if found:
        said.append(_driving_cell(posed, found))
    if exact or not has_residuals:
        return said, None
    undeclared, serial = not (posed.options.group or posed.options.kind_of_errors == "hac"), []
    if undeclared:
        first = posed.rows.beginning()
        serial = [*_serial(first, model)] or [*about_near_copies(posed.encoding, first, count)]
    said += serial
    if not (inference or posed.encoding.target in posed.encoding.derived):
        return said, None  # there are no intervals to widen, and no mean to smear
    sample = Sample.of(posed.encoding, model, posed.rows, FEWEST)
    if undeclared and inference and not serial:
        said += about_hidden_groups(posed.encoding, sample)
    bent_by = [cell.row for cell in far if found and cell.column == found.cell.column]
    return said, uneven_noise(posed, model, sample, bent_by)


def _filled_gaps(posed: PosedTable) -> Iterator[str]:
    profile = posed.reading.profile
    gaps = [quoted(name) for name in profile.used if profile.columns[name].missing]
    if gaps and len(profile.used) > 1:
        yield (
            f"Where {listed(gaps)} had gaps, related columns may stand in, so their coefficients "
            "are good for prediction but are no measure of their own effects. For that, give "
            "--missing drop."
        )


def _term_r2(posed: PosedTable) -> Array:
    """The share of the target that each term explains alone."""
    return np.asarray(posed.problem.summary.r2_alone * posed.terms.listed)


def _blurred_by_gaps(posed: PosedTable) -> set[int]:
    """The columns of X that may be the target over again, in the rows where they have a value."""
    encoding, r2 = posed.encoding, _term_r2(posed)
    gapped = (f for f in encoding.features if isinstance(f, Quantity) and len(f.slots) == 2)
    seen = {encoding.sources.index(f.name): 1 - f.missing_share for f in gapped}
    enough = ROWS_FOR_A_LEAK / posed.rows.count
    return {j for j, share in seen.items() if share >= enough and r2[j] > share / 2}


def _category_r2(posed: PosedTable, category: Category) -> float:
    """The share of the target that the levels' means explain, adjusted for their number."""
    summary, count = posed.problem.summary, posed.rows.count
    if category.coded and posed.levels:
        whole = posed.levels.summary
        left = whole.within[:, -1] @ whole.within[:, -1] / whole.squares[-1]
    elif posed.levels:  # the summary is not of the indicators themselves
        return 0.0
    else:
        own = posed.encoding.terms_of(category.name)
        sums = summary.cross_products[own, 0]
        shares = summary.mean.high[own] + summary.feature_map.offsets[own]
        if category.reference:
            sums, shares = np.append(sums, -sums.sum()), np.append(shares, 1 - shares.sum())
        weights = np.maximum(shares, 1e-15) * summary.weight
        left = 1 - np.sum(sums**2 / weights) / summary.squares[-1]
    spare = count - len(category.levels)
    return float(1 - max(left, 0) * (count - 1) / spare) if spare >= ROWS_TO_JUDGE else 0.0


def _leaked_column(posed: PosedTable, ordinary: dict[int, Ordinary]) -> str | None:
    """A number is judged without its far cells and gaps, and within any eliminated levels."""
    encoding, terms, r2 = posed.encoding, posed.terms, _term_r2(posed)
    if len(encoding.names) < 2:
        return None
    within = f" within each {quoted(encoding.coded.name)}" if encoding.coded else ""
    j = int(r2.argmax()) if len(r2) else None
    found = [] if j is None else [(r2[j], terms.columns[j] or terms.feature_map.names[j], within)]
    rejudged = {encoding.sources[j]: each.target_r2 for j, each in ordinary.items()}
    if not encoding.absorbed:
        found = [each for each in found if within or each[1] not in rejudged]
        found += [(share, name, " in its ordinary rows") for name, share in rejudged.items()]
    for feature in encoding.features:
        if isinstance(feature, Category) and feature.name not in encoding.absorbed:
            found.append((_category_r2(posed, feature), feature.name, ""))
    others = (each for each in found if not posed.is_time(each[1]))  # no target makes the time
    share, name, where = max(others, default=(0, "", ""))
    if share <= LEAKED_R2:
        return None
    return (
        f"{quoted(name)} alone accounts for {math.floor(1000 * share) / 10:g}% of the variation "
        f"of {quoted(encoding.target)}{where}. If it is made from the target, or known only "
        "afterwards, the target has leaked: give --exclude."
    )


def _exact_fit(posed: PosedTable, solution: Solution) -> Iterator[str]:
    summary, terms = posed.problem.summary, posed.terms
    large = (np.abs(solution.standardized_coef) > 1e-3 * summary.sd[-1]) & ~terms.absorbed
    columns = dict.fromkeys(terms.columns[j] or solution.names[j] for j in np.flatnonzero(large))
    if columns and summary.count > 2 * posed.problem.size + 5:
        yield (
            f"{quoted(posed.encoding.target)} is all but exactly made of "
            f"{listed(map(quoted, columns))}. Unless it should be, the target has leaked into "
            "them, or is their total."
        )


def _driving_cell(posed: PosedTable, found: Driver) -> str:
    encoding, cell = posed.encoding, found.cell
    if cell.column == TARGET:  # it inflates the noise that it is measured in
        name, distance, others = encoding.target, "over", "its prediction"
    else:
        name, distance, others = encoding.sources[cell.column], "about", "the other rows"
    is_date = any(f.name == name and f.kind == "date" for f in encoding.features)
    value = "" if is_date else f" is {cell.value:.6g}, which"
    return (
        f"{quoted(name)} in {posed.reading.place(cell.row)}{value} lies {distance} "
        f"{int(found.distance):,} standard deviations from {others}, and drives the fit. "
        "Check that cell."
    )


def _serial(rows: Rows, model: RowModel) -> Iterator[str]:
    def of_block(block: Block) -> Array:
        residual = block.weighted(block.y - model.equation(block.X))[:, 0]
        return np.array([residual[1:] @ residual[:-1], residual @ residual, len(residual)])

    product, squares, count = rows.reduce(of_block)
    correlation = product / (squares or 1)
    if correlation > max(0.1, 2.5 / math.sqrt(count)):
        yield (
            f"Each row's residual follows the one before (correlation {correlation:.2f}). Unless "
            "the rows are sorted by the target, they are not independent, and the errors are too "
            "small: give --time for a series, --group for rows that go together, or --smooth for "
            "a column that they are sorted by."
        )
