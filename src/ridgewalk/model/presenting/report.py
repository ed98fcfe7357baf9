"""The report: one offline page on a model."""

from collections.abc import Sequence
from functools import partial

import numpy as np
from matplotlib.axes import Axes

from ridgewalk.dialects import shown
from ridgewalk.display import Grid, number, percent
from ridgewalk.inference.effect import Effect
from ridgewalk.model.effects import bent_columns, effect_of, effect_ranges
from ridgewalk.model.measuring.fit import Fit
from ridgewalk.model.presenting import describe
from ridgewalk.model.presenting.interpretation import (
    WHOLE_NAME,
    held_how,
    interpretation,
    reading_guide,
)
from ridgewalk.model.presenting.report_rows import RowReport
from ridgewalk.model.record import Record
from ridgewalk.selection.path import path_of
from ridgewalk.selection.search import search
from ridgewalk.viz import plot
from ridgewalk.viz.page import Intervals, Part, Picture, page
from ridgewalk.viz.plot.columns import NAMED_LEVELS, draw_effect
from ridgewalk.wording import counted, listed, quoted

TERMS_LISTED, TERMS_APPENDED, TERMS_DRAWN, EFFECTS_DRAWN = 60, 500, 25, 12
HALF, THIRD = (5.6, 5.2), (3.6, 2.6)  # inches: small enough for the labels to be read on a phone


def report(record: Record, fit: Fit | None) -> str:
    rows = RowReport.of(record, fit) if fit else None
    cautions = [*record.warnings, *record.findings, *(rows.findings() if rows else ())]
    verdict = record.figures.verdict
    cautions += [verdict] if verdict and not record.figures.converged else []
    table, longer = (describe.coefficients(record, n) for n in (TERMS_LISTED, TERMS_APPENDED))
    why = "The fit passes through every row" if fit else "A saved model has no rows"
    no_residuals = [] if rows else [f"{why}, so there are no residuals to show."]
    sections: dict[str, Sequence[Part]] = {
        "Findings": [[*interpretation(record), *map(shown, cautions)]],
        "What was done to the data": [said] if (said := _preparation(record)) else [],
        "Coefficients": [
            " ".join(reading_guide(record)),
            table,
            *["A longer table is at the end."] * (longer != table),
            *_coefficient_figure(record),
        ],
        "Effects": _effects(record),
        "The fit": [Grid(["", ""], describe.facts(record), labels=2), *no_residuals],
        "The penalty": [*_bands(record), *(_path(fit) if fit else ())],
        "Residuals": rows.residuals() if rows else [],
        "Influential rows": rows.influential() if rows else [],
        "The descent": [
            *([shown(verdict)] if verdict and record.figures.converged else ()),
            *(_descent(fit) if fit else ()),
        ],
        "More coefficients": [longer] * (longer != table),
    }
    return page(describe.title(record), describe.subtitle(record), sections)


def _preparation(record: Record) -> list[str]:
    powers = f"Expanded the numeric columns to all products up to degree {record.degree}."
    return [*map(shown, record.notes), *[powers] * (record.degree > 1)]


def _coefficient_figure(record: Record) -> list[Part]:
    apart = {*describe.long_categories(record, TERMS_DRAWN), *bent_columns(record)}
    others = [term for term in record.terms if term.column not in apart]
    drawable = [t for t in others if t.standardized and not describe.is_shrunk_away(t)]
    if len(terms := describe.largest(drawable, TERMS_DRAWN)) < 2:
        return []
    figures = np.array([(t.coefficient, t.lower, t.upper) for t in terms], float).T
    value, lower, upper = figures * [(t.standardized or 0) / t.coefficient for t in terms]
    caption = "Standardised coefficients"
    if len(terms) < len(drawable):
        caption = f"The {len(terms)} largest standardised coefficients"
    caption += " that are not zero" * (len(drawable) < len(others))
    caption += f", with {percent(record.level)} intervals" * bool(np.isfinite(lower).any())
    caption += f", leaving out {listed(map(quoted, sorted(apart)))}" * bool(apart)
    names = [term.name for term in terms]
    return [Intervals(names, value, lower, upper, f"{caption}.", wide=True)]


def _effects(record: Record) -> list[Part]:
    """Curves first, then the columns of largest effect."""
    ranges, bent = effect_ranges(record), bent_columns(record)
    active = [name for name, size in ranges.items() if size]
    chosen = sorted(active, key=lambda name: (name not in bent, -ranges[name]))[:EFFECTS_DRAWN]
    if not (found := [effect_of(record, name) for name in chosen]):
        return []
    low = min(np.fmin(effect.lower, effect.value).min() for effect in found)
    high = max(np.fmax(effect.upper, effect.value).max() for effect in found)
    target = quoted(record.encoding.target, WHOLE_NAME)
    lead = f"What each column adds to the {'fit' if record.scale else 'prediction'} of {target}"
    lead += f", with the others {held_how(record)}" * (len(record.encoding.columns) > 1)
    lead += ", all on one scale." if len(found) > 1 else "."
    if any(np.isfinite(effect.lower[1:]).any() for effect in found):
        lead += f" The intervals are {percent(record.level)} ones."
    if any(effect.kind != "category" for effect in found):
        lead += " The effect of a number or a date is measured from its average."
    if len(found) < len(ranges):
        rest = "effects are smaller or straight" if len(found) < len(active) else "effect is zero"
        lead += f" Not drawn: {counted(len(ranges) - len(found), 'column')} whose {rest}."
    return [lead, *(_effect_figure(effect, low, high) for effect in found)]


def _effect_figure(effect: Effect, low: float, high: float) -> Part:
    """Names stay out of the picture, so that they can be of any length and in any script."""
    caption, value = "", effect.value
    if effect.kind == "category" and len(value) <= NAMED_LEVELS:
        ends = effect.lower, effect.upper
        return Intervals(list(effect.x), value, *ends, title=effect.column, span=(low, high))
    if effect.kind == "category":
        first, last = (
            f"{quoted(effect.x[k])} ({number(value[k], 3)})"
            for k in (value.argmin(), value.argmax())
        )
        caption = f"{len(value):,} levels in order of effect, from {first} to {last}."

    def draw(ax: Axes) -> None:
        draw_effect(effect, ax).update_datalim([(0, low), (0, high)], updatex=False)
        ax.set(xlabel="", ylabel="")
        ax.autoscale_view()

    return Picture.of(draw, caption, THIRD, title=effect.column)


def _bands(record: Record) -> list[Part]:
    lead = "A band is a set of terms that share an alpha."
    if record.curves:
        lead += " s(…) is a column's curve, whose degrees of freedom are beyond a straight line's."
    return [lead, bands] if (bands := describe.bands(record)) else []


def _path(fit: Fit) -> list[Part]:
    plan = fit.posed.plan
    if plan is None or plan.costly or fit.posed.terms.bands or fit.posed.options.least_squares:
        return []
    validation = fit.posed.validation or search(plan)
    trace = path_of(fit.problem, validation.alphas, validation.penalty)
    used = fit.problem.l1 or fit.problem.alpha
    pictures = {
        "The coefficients at each penalty.": partial(plot.path, trace, used or None),
        "The error on held-out rows at each penalty.": partial(plot.validation, validation),
    }
    return [Picture.of(draw, caption, (4.8, 4.6)) for caption, draw in pictures.items()]


def _descent(fit: Fit) -> list[Part]:
    if not (trace := fit.trace):
        return []
    return [
        Picture.of(partial(plot.convergence, trace), "How far the cost was above its least.", HALF),
        Picture.of(partial(plot.landscape, trace), "The path over the cost.", HALF),
    ]
