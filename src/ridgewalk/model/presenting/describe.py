"""A model in words and tables, for the terminal, the notebook and the report alike."""

import html
import re
from collections import Counter

from ridgewalk import dialects
from ridgewalk.display import Grid, digits_for, number, p_value, percent, share
from ridgewalk.model.effects import bent_columns, terms_by_column
from ridgewalk.model.record import NO_DF, Band, Record, Term
from ridgewalk.wording import counted, listed, printable, quoted

FEW_LEVELS = 5  # a category with no more is never cut to one line
LISTED_LAST = 20  # a category with more is listed after the other terms
ERRORS = {  # each kind's name, and the heading of its column
    "classical": ("classical", "se"),
    "hc1": ("HC1, robust to uneven noise", "HC1 se"),
    "hc3": ("HC3, robust to uneven noise", "HC3 se"),
    "cluster": ("clustered", "clustered se"),
    "hac": ("Newey–West", "Newey–West se"),
    "posterior": ("posterior", "posterior sd"),
}
METHODS = {
    "moments": "the normal equations",
    "qr": "QR factorisation",
    "kernel": "the kernel form",
    "refined": "with iterative refinement",
    "GradientDescent": "gradient descent",
    "ConjugateGradient": "conjugate gradient",
    "Gradient": "gradient",
    "Conjugate": "conjugate",
    "Momentum": "momentum",
}


def title(record: Record) -> str:
    figures = record.figures
    kind = {(0, 0): "Least squares", (1, 0): "Ridge", (0, 1): "Lasso", (1, 1): "Elastic net"}
    degree = f", degree {record.degree}" * (record.degree > 1)
    name, curves = kind[figures.alpha > 0, figures.l1 > 0], len(bent_columns(record))
    smooth = f", with {counted(curves, 'smooth curve')}" * (curves > 0)
    return f"{name} fit of {record.encoding.target}{degree}{smooth}"


def subtitle(record: Record) -> str:
    used, read = record.figures.rows_used, record.figures.rows_read
    rows = counted(used, "row") if used == read else f"{used:,} of {read:,} rows"
    curves = sum(spline.size for spline in record.splines)
    terms = counted(len(record.terms), "term") + f" and {curves:,} of curves" * (curves > 0)
    return f"{record.source}: {rows}, {terms}"


def long_categories(record: Record, most: int) -> dict[str, list[Term]]:
    """Those that get one line, from the longest down, so that `most` lines hold the rest."""
    terms, long, left = terms_by_column(record), {}, len(record.terms)
    categories = [f.name for f in record.encoding.features if f.kind == "category"]
    for name in sorted(categories, key=lambda name: -len(terms[name])):
        if left > most and len(terms[name]) > FEW_LEVELS:
            long[name], left = terms[name], left - len(terms[name])
    return long


def largest(terms: list[Term], most: int) -> list[Term]:
    """The terms of greatest standardised coefficient, in their own order."""
    order = sorted(range(len(terms)), key=lambda j: -abs(terms[j].standardized or 0))
    return [terms[j] for j in sorted(order[:most])]


def coefficients(record: Record, most: int) -> Grid:
    """Up to `most` terms, then a line for each long category."""
    long = long_categories(record, most)
    others = [term for term in record.terms if term.column not in long]
    table = _table_of_terms(record, [*filter(None, [record.intercept]), *largest(others, most)])
    rows, blank = list(table.rows), [""] * (len(table.header) - 2)
    for name, levels in long.items():
        low, high = (pick(term.coefficient for term in levels) for pick in (min, max))
        digits = digits_for(max(high, -low), high - low, least=3)
        label = f"{name} ({len(levels):,} terms){_exemption(record, levels[0])}"
        rows.append([label, f"{number(low, digits)} to {number(high, digits)}", *blank])
    if len(others) > most:
        rows.append([f"({counted(len(others) - most, 'smaller term')})", "", *blank])
    return Grid(table.header, rows)


def _table_of_terms(record: Record, terms: list[Term]) -> Grid:
    """Columns with nothing in them are left out."""
    errors, bent = record.figures.errors, bent_columns(record)
    headings = {
        "standardized": "standardised",
        "standard_error": ERRORS.get(errors or "", ("", "se"))[1],
        "lower": f"{percent(record.level)}{' posterior' * (errors == 'posterior')} from",
        "upper": "to",
        "t": "t",
        "p": "p",
        "vif": "VIF",
    }
    shown = {"coefficient": "coefficient"}
    shown |= {k: v for k, v in headings.items() if any(getattr(t, k) is not None for t in terms)}
    sizes = Counter(term.column for term in terms if term.column)

    def row(term: Term) -> list[str | None]:
        straight = " (straight part)" * (term.name in bent)
        return [term.name + straight + _exemption(record, term), *map(_cells(term).get, shown)]

    ordered = sorted(terms, key=lambda term: sizes[term.column or ""] > LISTED_LAST)
    return Grid(["term", *shown.values()], list(map(row, ordered)))


def is_penalised(record: Record) -> bool:
    """Whether the ordinary terms are. A curve always is."""
    return bool(record.figures.alpha or record.figures.l1)


def is_compared(record: Record) -> bool:
    """With least squares. Nobody would fit a curve's splines freely, so that is no measure."""
    return record.figures.ols_cv_rmse is not None and is_penalised(record) and not record.curves


def is_centred(record: Record) -> bool:
    """Whether it has an intercept, or absorbed levels in its place."""
    return bool(record.intercept or record.encoding.absorbed)


def p_is(p: float | None) -> str:
    """Such as "p = 0.03" or "p <1e-300"."""
    text = p_value(p)
    return text and (f"p {text}" if text.startswith("<") else f"p = {text}")


def _exemption(record: Record, term: Term) -> str:
    choices = record.choices
    free = term.column in choices.unpenalized or term.name in choices.unpenalized_products
    return " (unpenalised)" * (free and is_penalised(record))


def is_shrunk_away(term: Term) -> bool:
    """A band that is switched off has a huge alpha, which leaves a trace of its coefficients."""
    return term.p is None and abs(term.coefficient) < 1e-6 * (term.standard_error or 0)


def _cells(term: Term) -> dict[str, str]:
    """The coefficient and the ends of its interval have enough digits to differ."""
    if is_shrunk_away(term):
        term = term.model_copy(update={"coefficient": 0, "standardized": 0, "vif": None})
    digits = digits_for(term.coefficient, term.standard_error or 0, least=4)
    return {
        "coefficient": number(term.coefficient, max(digits, 6)),
        "standardized": number(term.standardized),
        "standard_error": number(term.standard_error),
        "lower": number(term.lower, digits),
        "upper": number(term.upper, digits),
        "t": number(term.t, 3),
        "p": p_value(term.p),
        "vif": number(term.vif, 3),
    }


def bands(record: Record) -> Grid | None:
    """A curve's degrees of freedom are beside those of its straight term."""
    levels = {f.name: len(f.levels) for f in record.encoding.features if f.kind == "category"}

    shared = "slowly changing terms" if record.choices.time else "group-level terms"

    def row(band: Band) -> list[str]:
        names = {"terms": "other terms", "shared": shared, "curve": f"s({band.column})"}
        size = f" ({levels[band.column]:,} levels)" if band.column in levels else ""
        name = names.get(band.kind) or band.column + size
        if band.df < NO_DF:  # its alpha is then only the end of the search
            return [name, "straight" if band.kind == "curve" else "shrunk away", "0"]
        return [name, number(band.alpha), f"{band.df:.2f}"]

    rows = [row(band) for band in sorted(record.bands, key=lambda band: band.kind == "terms")]
    return Grid(["band", "alpha", "degrees of freedom"], rows) if rows else None


def facts(record: Record) -> list[tuple[str, str]]:
    """Labelled choices and figures; those that do not apply are left out."""
    return [(label, text) for label, text in (*_choices(record), *_figures(record)) if text]


def _choices(record: Record) -> list[tuple[str, str]]:
    f, choices = record.figures, record.choices
    scale = "on standardised terms" if record.standardize else "on unscaled terms"

    def penalty(value: float, chosen_by: str | None) -> str:
        if chosen_by:
            return f"{number(value)} ({scale}, chosen by {chosen_by})"
        return f"{number(value, 12)} (given, {scale})" if value else ""

    alpha = penalty(f.alpha, None if f.l1 else f.chosen_by) or "0" * (not f.l1)
    if record.bands and not f.chosen_by:
        alpha += "; each curve's is chosen by the evidence"
    elif record.bands:
        together = f", and scaled by {f.chosen_by}" * (f.chosen_by != "evidence")
        alpha = f"one for each band, chosen by the evidence{together}"
    errors = ERRORS.get(f.errors or "", (f.errors or "",))[0]
    errors += " and clustered" * bool(f.errors == "hac" and choices.group)
    return [
        ("formula", choices.formula or ""),
        ("alpha", alpha),
        ("l1", penalty(f.l1, f.chosen_by) if f.l1 else ""),
        ("unpenalised", listed(map(quoted, choices.unpenalized), 50) * is_penalised(record)),
        ("excluded", listed(map(quoted, choices.excluded), 50)),
        ("intercept", "none, as asked" * (not is_centred(record))),
        ("degree", f"{record.degree} (chosen on held-out rows)" * choices.degree_chosen),
        ("errors", errors and f"{errors}, with {percent(record.level)} intervals"),
        ("seed", str(choices.seed or "")),
    ]


def _figures(record: Record) -> list[tuple[str, str]]:
    f = record.figures

    def noted(value: str, note: str) -> str:
        return f"{value} ({note})" if value and note else value

    def scaled(value: str) -> str:
        return f"{value} in {record.encoding.target}" if value and record.scale else value

    plain = f"least squares: {number(f.ols_cv_rmse)}" * is_compared(record)
    adjusted = f"adjusted: {share(f.adjusted_r2)}" * (f.adjusted_r2 is not None)
    nested = "penalty chosen without the rows it is tested on"
    if record.choices.degree_chosen:
        nested = "degree and any penalty chosen without the rows they are tested on"
    method = re.sub(r"\w+", lambda w: METHODS.get(w[0], w[0]), record.choices.descent or f.method)
    accuracy = f"rank {f.rank:,}, features' condition number {number(f.condition, 3)}"
    accuracy += f", at least {counted(int(f.digits), 'digit')}" * (f.digits >= 1)
    terms = len(record.terms) + sum(spline.size for spline in record.splines)
    return [
        ("degrees of freedom", f"{number(round(f.df, 3))} of {terms:,}"),
        ("R²", noted(share(f.r2), adjusted)),
        ("within R²", noted(share(f.within_r2), "of what the absorbed levels leave")),
        (f"{f.cv} RMSE", noted(scaled(number(f.cv_rmse)), plain)),
        ("nested RMSE", noted(scaled(number(f.nested_rmse)), nested)),
        ("residual sd", scaled(number(f.sigma))),
        ("F", noted(number(f.f), p_is(f.f_p))),
        ("AIC, BIC", f"{f.aic:.1f}, {f.bic:.1f}" if f.aic and f.bic else ""),
        ("solved by", noted(method, accuracy)),
    ]


def cautions(record: Record) -> list[str]:
    """What bears on whether the coefficients can be believed."""
    return [*record.warnings, *record.findings, *filter(None, [record.figures.verdict])]


class Description:
    """A model's summary: text when it is printed, and a table in a notebook."""

    def __init__(self, record: Record, most: int) -> None:
        self._record = record
        self._tables = list(filter(None, [coefficients(record, most), bands(record)]))
        self._notes = list(map(dialects.shown, (*record.notes, *cautions(record))))

    def __repr__(self) -> str:
        record, figures = self._record, facts(self._record)
        width = max(len(label) for label, _ in figures)
        parts = [
            printable(title(record)) + "\n" + printable(subtitle(record)),
            *(table.text() for table in self._tables),
            "\n".join(printable(f"{label:<{width}}  {text}") for label, text in figures),
            "\n".join(f"- {printable(note)}" for note in self._notes),
        ]
        return "\n\n".join(filter(None, parts))

    def __contains__(self, text: str) -> bool:
        return text in repr(self)

    def _repr_html_(self) -> str:
        record = self._record
        notes = "".join(f"<li>{html.escape(note)}</li>" for note in self._notes)
        return (
            f'<div class="tex2jax_ignore mathjax_ignore"><p><b>{html.escape(title(record))}</b><br>'
            f"{html.escape(subtitle(record))}</p>{''.join(t.html() for t in self._tables)}"
            f"{Grid(['', ''], facts(record), labels=2).html()}<ul>{notes}</ul></div>"
        )
