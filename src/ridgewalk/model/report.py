"""The report: one offline page on a model."""

from functools import partial

import numpy as np
from matplotlib.axes import Axes

from ridgewalk.display import Grid
from ridgewalk.inference.effect import Effect
from ridgewalk.inference.influence import Influence, digest, fitted_only
from ridgewalk.model import describe
from ridgewalk.model.effects import columns_with_effects, effect_of
from ridgewalk.model.model import Fit
from ridgewalk.model.record import Record
from ridgewalk.selection.path import path_of
from ridgewalk.selection.search import search
from ridgewalk.viz import diagnostics, plot
from ridgewalk.viz.page import Part, Picture, page
from ridgewalk.viz.plot.columns import draw_effect
from ridgewalk.wording import counted, listed, quoted

TERMS_LISTED, TERMS_DRAWN, ROWS_DRAWN, ROWS_LISTED = 500, 25, 2000, 8
EFFECTS_DRAWN = 12


def report(record: Record, fit: Fit | None) -> str:
    sections: dict[str, list[Part]] = {
        "Findings": [],
        "What was done to the data": [_preparation(record)],
        "Coefficients": [
            describe.coefficients(record, TERMS_LISTED),
            *_coefficient_picture(record),
        ],
        "Effects": _effects(record),
        "The fit": [Grid(["measure", "value"], describe.facts(record), labels=2)],
        "The penalty": [bands] if (bands := describe.bands(record)) else [],
    }
    findings = [*describe.findings(record), *describe.cautions(record)]
    if fit is None:
        sections["The fit"].append("A saved model has no rows, so there are no residuals to show.")
    else:
        model = fit.inference.model if fit.inference else fitted_only(record.to_equation())
        sample, extremes, top, pinned = digest(model, fit.posed.rows, ROWS_DRAWN, ROWS_LISTED)
        findings += _row_findings(sample, top, pinned)
        sections["The penalty"] += _penalty(fit)
        sections["Residuals"] = _residuals(sample, extremes, record.figures.rows_used)
        sections["Influential rows"] = _influential(sample.union(extremes), top)
        if trace := fit.trace:
            excess = "How far the cost was above its least."
            curve = Picture.of(partial(plot.convergence, trace), excess)
            ground = Picture.of(partial(plot.landscape, trace), "The path over the cost.")
            sections["The descent"] = [trace.verdict, curve, ground]
    sections["Findings"] = [findings]
    return page(describe.title(record), describe.subtitle(record), dict(sections))


def _preparation(record: Record) -> list[str]:
    figures = record.figures
    said = [f"{counted(figures.rows_read, 'row')} read, {figures.rows_used:,} used.", *record.notes]
    if record.degree > 1:
        said.append(f"Numeric columns were expanded to all products up to degree {record.degree}.")
    if record.standardize and (figures.alpha or figures.l1):
        units = "Coefficients are in the data's own units."
        said.append(f"Terms were standardised for the penalty. {units}")
    return said


def _coefficient_picture(record: Record) -> list[Part]:
    if not (terms := describe.largest(record, TERMS_DRAWN)):
        return []
    values = np.array([term.standardized for term in terms], float)
    coef, upper = np.array([(term.coefficient or np.nan, term.upper) for term in terms], float).T
    half = np.abs((upper - coef) * values / coef)
    cut = len(record.terms) > len(terms)
    which = f"The {len(terms)} largest standardised" if cut else "Standardised"
    errors = record.figures.errors
    kind = f", with 95%{' posterior' * (errors == 'posterior')} intervals" if errors else ""
    draw = partial(diagnostics.coefficients, [term.name for term in terms], values, half)
    return [Picture.of(draw, f"{which} coefficients{kind}.", size=(10, 1.2 + 0.26 * len(terms)))]


def _effects(record: Record) -> list[Part]:
    """Curves first, then the columns of largest effect."""
    curved = {band.column for band in record.bands if band.kind == "curve" and band.df > 0.5}
    sizes = dict.fromkeys(columns_with_effects(record), 0.0)
    for term in record.terms:
        if term.column in sizes:
            sizes[term.column] += (term.standardized or 0) ** 2
    chosen = sorted(sizes, key=lambda name: (name not in curved, -sizes[name]))[:EFFECTS_DRAWN]
    found = [effect_of(record, name) for name in sizes if name in chosen]
    low = min((np.fmin(effect.lower, effect.value).min() for effect in found), default=0)
    high = max((np.fmax(effect.upper, effect.value).max() for effect in found), default=0)

    def picture(effect: Effect) -> Picture:
        def draw(ax: Axes) -> None:
            draw_effect(effect, ax).update_datalim([(0, low), (0, high)], updatex=False)
            ax.autoscale_view()

        return Picture.of(draw, f"The effect of {quoted(effect.column)}.", (5.0, 3.2))

    band = f", and their {record.level:.0%} intervals" * any(
        np.isfinite(e.lower).any() for e in found
    )
    some = f" These are {len(found)} of {len(sizes):,} columns." * (len(found) < len(sizes))
    lead = f"What each column adds to the prediction with the others held fixed{band}.{some}"
    return [lead, *map(picture, found)] if found else []


def _penalty(fit: Fit) -> list[Part]:
    if (
        fit.posed.plan is None
        or fit.posed.terms.bands
        or fit.posed.plan.costly
        or fit.posed.options.least_squares
    ):
        return []
    validation = fit.posed.validation or search(fit.posed.plan)
    trace = path_of(fit.problem, validation.alphas, validation.penalty)
    used = fit.problem.l1 or fit.problem.alpha
    shrinking = "How the coefficients shrink as the penalty grows."
    pictures = {shrinking: partial(plot.path, trace, used or None)}
    pictures["The error on held-out rows at each penalty."] = partial(plot.validation, validation)
    return [Picture.of(draw, caption, (5.6, 4.8)) for caption, draw in pictures.items()]


def _residuals(sample: Influence, extremes: Influence, rows: int) -> list[Part]:
    caption = "A bend means a missing term; a funnel, noise that is not even."
    parts: list[Part] = [Picture.of(partial(diagnostics.residuals, sample, extremes), caption)]
    if np.isfinite(sample.studentized).any():
        caption = "The intervals assume normal noise, whose dots would lie on the line."
        tails = np.sort(extremes.studentized[np.isfinite(extremes.studentized)])
        ends = tails[:ROWS_LISTED], tails[-ROWS_LISTED:]
        parts.append(Picture.of(partial(diagnostics.quantiles, sample, ends, rows), caption))
    if len(sample.row) < rows:
        parts.append(f"The pictures show a sample of {len(sample):,} rows, and the most extreme.")
    return parts


def _influential(sample: Influence, top: Influence) -> list[Part]:
    top = top[np.isfinite(top.cooks_distance)]
    if not len(top.row):
        return []
    header = ["row", "observed", "fitted", "studentised", "leverage", "Cook's distance"]
    observed = top.fitted + top.residual
    columns = observed, top.fitted, top.studentized, top.leverage, top.cooks_distance
    each = zip(top.row, *columns, strict=True)
    rows = [[int(row), *(f"{value:.4g}" for value in values)] for row, *values in each]
    caption = "Rows far to the right and far from zero pull hardest."
    return [
        "Cook's distance is how far all fitted values would move without the row. "
        "Rows have their numbers in the source.",
        Grid(header, rows, labels=0),
        Picture.of(partial(diagnostics.leverage, sample, top[:3]), caption),
    ]


def _row_findings(sample: Influence, top: Influence, pinned: Influence) -> list[str]:
    said = []
    if len(pinned.row):
        said.append(
            "Check these rows. Each has a term to itself, or lies far from all others, so the "
            f"fit passes through it whatever its target: {listed(map(str, pinned.row))}."
        )
    if len(heavy := top.row[top.cooks_distance > 0.5]):
        said.append(
            f"Check these rows, each of which moves the fit much "
            f"(Cook's distance over 0.5): {listed(map(str, heavy))}."
        )
    sample = sample[np.isfinite(sample.studentized)]
    size, count = np.abs(sample.studentized), len(sample.row)
    if count >= 30 and size.std() and sample.fitted.std():
        trend = np.corrcoef(size, sample.fitted)[0, 1]
        if abs(trend) > max(0.2, 3 / np.sqrt(count)):
            said.append(
                f"The noise {'grows' if trend > 0 else 'shrinks'} with the fitted value, so "
                "intervals that assume even noise mislead. Consider weights, a logarithm "
                "of the target, or HC3 errors."
            )
    return said
