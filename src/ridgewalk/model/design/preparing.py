"""A table read and posed, and posed again where the first fit calls for other terms."""

import contextlib
import math
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from ridgewalk import datasets
from ridgewalk.errors import InputError
from ridgewalk.files import StrPath
from ridgewalk.formula.formula import parse
from ridgewalk.model.design.coding import encode
from ridgewalk.model.design.late_levels import erased_levels
from ridgewalk.model.design.late_terms import MOST_LEVELS, LateTerms, late_terms
from ridgewalk.model.design.more_knots import knots_wanted
from ridgewalk.model.design.posing import PosedTable, fold_count, optimizer_of, posed_from
from ridgewalk.model.options import Options
from ridgewalk.model.reading.opening import open_reading
from ridgewalk.selection.folds import (
    Folds,
    shuffled,
)
from ridgewalk.selection.sparing import SUSPECT
from ridgewalk.tables.columns import Category
from ridgewalk.tables.profile import TableProfile
from ridgewalk.tables.used_rows import INCOMPLETE
from ridgewalk.wording import rows_by_column


@contextlib.contextmanager
def pose(source: Any, options: Options, outputs: tuple[StrPath, ...] = ()) -> Iterator[PosedTable]:
    """The rows can be read again for as long as the context lasts."""
    example = datasets.example(source)
    options = _completed(options, example)
    optimizer_of(options)  # refuses a wrong one before the table is read
    special = options.group or options.time or options.smooth or options.absorb
    plain = options.degree in (None, 1) and not special
    early = shuffled(fold_count(options), options.seed) if plain else None
    with open_reading(example.table if example else source, options, early, outputs) as reading:
        reading.label = source if example else reading.label
        _check_rows_kept(reading.profile, options)
        posed = posed_from(reading, options, encode(reading.profile, options))
        if explained := _explained(posed):
            posed = posed_from(reading, options, encode(reading.profile, options, explained))
        yield _with_more_knots(_with_late_terms(posed))


def _completed(options: Options, example: datasets.Dataset | None) -> Options:
    """With what a formula or an example says."""
    if options.formula is None:
        target = example.target if example and options.target is None else options.target
        if target is None:
            raise InputError(
                "Which column is to be predicted? Name it with --target, or give --formula."
            )
        degree = options.degree or (example.degree if example else 1)
        return replace(options, target=target, degree=degree)
    formula = parse(options.formula, options.target)  # its faults show before the table is read
    smooth = options.smooth if options.smooth == ("auto",) else (*formula.smooth, *options.smooth)
    intercept = options.fit_intercept and formula.intercept
    return replace(options, smooth=smooth, fit_intercept=intercept)


def _check_rows_kept(profile: TableProfile, options: Options) -> None:
    """Unasked, gaps may cost at most half of the rows."""
    if options.missing is None and (lost := profile.dropped[INCOMPLETE]) > profile.rows_used:
        counts = ((column.missing, name) for name, column in profile.undropped.items())
        gaps = {
            n: k for k, n in sorted(counts, reverse=True) if k and n not in profile.hints.spared
        }
        raise InputError(
            f"Least squares drops rows with gaps, which would leave {profile.rows_used:,} of "
            f"{lost + profile.rows_used:,}. The gaps are in {rows_by_column(gaps)}. Leave columns "
            "out with --exclude, accept the loss with --missing drop, or fill the gaps with "
            "--missing keep, which biases the coefficients."
        )


def _explained(posed: PosedTable) -> tuple[str, ...]:
    """The variables and products of which the absorbed levels leave nothing, such as a firm's
    country. Any coefficient would fit those equally well."""
    terms, varies = posed.terms, dict[str, bool]()
    for j in np.flatnonzero(~terms.absorbed).tolist() if posed.encoding.absorbed else ():
        for name in [terms.products[j].name] if j in terms.products else terms.variables[j]:
            varies[name] = varies.get(name, False) or posed.within_squares[j] > 0
    return tuple(name for name in varies if not varies[name])


def _with_late_terms(posed: PosedTable) -> PosedTable:
    """No chosen penalty shrinks them, and the folds that they start in are only trained on."""
    reading, options, folds, plain = posed.reading, posed.options, posed.folds, posed
    if not (folds and folds.forward):
        return posed
    if posed.terms.degree > 1:  # powers can chase a start, and share its effect
        plain = posed_from(reading, replace(options, degree=1), posed.encoding)
    late = late_terms(plain.terms, plain.rows, folds, plain.plan) if plain.plan else LateTerms()
    for found in _erased_levels(posed, folds):
        late = late.with_level(*found)
    if not late.names:
        return posed
    if options.cv is not None or 3 * len(late.folds) >= folds.count:  # too few would be left
        late = late._replace(folds=frozenset())
    if options.tuned:
        options = replace(options, unpenalized=(*options.unpenalized, *late.variables))
    elif not late.folds:  # nothing would change
        return posed
    encoding = encode(reading.profile, options, posed.encoding.explained)
    return replace(posed_from(reading, options, encoding, late), late=late)


def _erased_levels(posed: PosedTable, folds: Folds) -> Iterable[tuple[Category, str, int]]:
    """Bands that the folds have left near the evidence's alphas need no search."""
    scaled = posed.choice and np.max(posed.choice.multiple) > SUSPECT
    large = [
        f
        for f in posed.encoding.features
        if isinstance(f, Category) and len(f.levels) > MOST_LEVELS and (scaled or not f.band)
        if not (f.name in posed.terms.controls or posed.is_time(f.name))
    ]
    if not (large and posed.options.tuned):
        return ()
    solution, rows = posed.problem.solution, posed.rows
    noise = math.sqrt(float(solution.rss) / rows.count)
    return erased_levels(posed.encoding, large, rows, folds, posed.equation_of(solution), noise)


def _with_more_knots(posed: PosedTable) -> PosedTable:
    """If they lower the held-out error. The time gets none, as they would follow lasting noise."""
    sources = posed.encoding.sources
    splines = [each for each in posed.terms.splines if not posed.is_time(sources[each.column])]
    if not (splines and posed.plan and posed.error) or posed.error[0] <= posed.plan.exact_fit_mse:
        return posed
    equation = posed.equation_of(posed.problem.solution)
    if not (knots := knots_wanted(splines, posed.rows, equation)):
        return posed
    finer = posed_from(posed.reading, posed.options, posed.encoding, posed.late, knots)
    better = finer.error and finer.error[0] < posed.error[0]
    return replace(finer, late=posed.late) if better else posed
