"""A model in words and tables, for the terminal, the notebook and the report alike."""

import html

from ridgewalk.display import Grid
from ridgewalk.model.record import Band, Record, Term
from ridgewalk.wording import counted, listed, printable, quoted

HIGH_VIF = 10
FEW_LEVELS = 5  # a category with no more is never cut to one line
EXACT_R2 = 0.99999
NO_DF = 0.005  # a band with fewer degrees of freedom has been shrunk away


def title(record: Record) -> str:
    figures = record.figures
    kind = {(0, 0): "Least squares", (1, 0): "Ridge", (0, 1): "Lasso", (1, 1): "Elastic net"}
    degree = f", degree {record.degree}" * (record.degree > 1)
    name, curves = kind[figures.alpha > 0, figures.l1 > 0], len(record.curves)
    smooth = f", with {counted(curves, 'smooth curve')}" * (curves > 0)
    return f"{name} fit of {record.encoding.target}{degree}{smooth}"


def subtitle(record: Record) -> str:
    used, read = record.figures.rows_used, record.figures.rows_read
    rows = counted(used, "row") if used == read else f"{used:,} of {read:,} rows"
    return f"{record.source}: {rows}, {counted(len(record.terms), 'term')}"


def largest(record: Record, most: int) -> list[Term]:
    """The terms of greatest standardised effect, in their own order, but for `long_categories`."""
    long = long_categories(record, most)
    terms = [term for term in record.terms if term.column not in long]
    order = sorted(range(len(terms)), key=lambda j: -abs(terms[j].standardized or 0))
    return [terms[j] for j in sorted(order[:most])]


def long_categories(record: Record, most: int) -> dict[str, list[Term]]:
    """Those that get one line, from the longest down, so that `most` lines hold the rest."""
    levels: dict[str, list[Term]] = {
        f.name: [] for f in record.encoding.features if f.kind == "category"
    }
    for term in record.terms:
        if term.column in levels:
            levels[term.column].append(term)
    long, left = {}, len(record.terms)
    for name in sorted(levels, key=lambda name: -len(levels[name])):
        if left > most and len(levels[name]) > FEW_LEVELS:
            long[name], left = levels[name], left - len(levels[name])
    return long


def coefficients(record: Record, most: int) -> Grid:
    """Columns with nothing in them are left out."""
    posterior, errors = record.figures.errors == "posterior", record.figures.errors
    spread = {"posterior": "posterior sd", "cluster": "clustered se", "hac": "Newey–West se"}
    spread |= {"hc1": "HC1 se", "hc3": "HC3 se"}
    columns = {
        "coefficient": ("coefficient", 6),
        "standardized": ("standardised", 4),
        "standard_error": (spread.get(errors or "", "se"), 4),
        "lower": (f"{100 * record.level:g}%{' posterior' * posterior} from", 4),
        "upper": ("to", 4),
        "t": ("t", 3),
        "p": ("p", 2),
        "vif": ("VIF", 3),
    }
    terms = [*filter(None, [record.intercept]), *largest(record, most)]
    shown = [key for key in columns if any(getattr(term, key) is not None for term in terms)]
    rows = [[t.name, *(_number(getattr(t, k), columns[k][1]) for k in shown)] for t in terms]
    smaller = len(record.terms) - len(terms) + bool(record.intercept)
    for name, levels in long_categories(record, most).items():
        low, high = (pick(term.coefficient for term in levels) for pick in (min, max))
        span = f"{_number(low, 3)} to {_number(high, 3)}"
        rows.append([f"{name} ({len(levels):,} terms)", span, *[""] * (len(shown) - 1)])
        smaller -= len(levels)
    if smaller:
        rows.append([f"({counted(smaller, 'smaller term')})", *[""] * len(shown)])
    return Grid(["term", *(columns[key][0] for key in shown)], rows)


def bands(record: Record) -> Grid | None:
    """A curve's degrees of freedom are beside those of its straight term."""
    levels = {f.name: len(f.levels) for f in record.encoding.features if f.kind == "category"}

    def row(band: Band) -> list[str]:
        names = {"terms": "other terms", "curve": f"s({band.column})"}
        name = names.get(band.kind) or f"{band.column} ({levels.get(band.column, 0):,} levels)"
        gone = {"curve": "straight"}.get(band.kind, "no effect") * (band.df < NO_DF)
        return [name, _number(band.alpha), f"{band.df:.2f}", gone]

    rows = [row(band) for band in sorted(record.bands, key=lambda band: band.kind == "terms")]
    return Grid(["band", "alpha", "degrees of freedom", ""], rows) if rows else None


def _number(value: float | None, digits: int = 4) -> str:
    if value is None:
        return ""
    return f"{value:.0f}" if 10**digits <= abs(value) < 1e7 else f"{value + 0:.{digits}g}"


def facts(record: Record) -> list[tuple[str, str]]:
    """Labelled figures; those that were not computed are left out."""
    f, n = record.figures, _number
    scale = "on standardised terms" if record.standardize else "on unscaled terms"
    how = f"{scale}, chosen by {f.chosen_by}" if f.chosen_by else scale
    condition = f"features' condition number {n(f.condition, 3)}"
    compared = f.ols_cv_rmse is not None and (f.alpha or f.l1)
    plain = f" (least squares: {n(f.ols_cv_rmse)})" if compared else ""
    adjusted = f" (adjusted: {n(f.adjusted_r2)})" if f.adjusted_r2 is not None else ""
    nested = f"{n(f.nested_rmse)} (penalty chosen without the rows it is tested on)"
    solved = f"{f.method} (rank {f.rank:,}, {condition}, at least {int(f.digits)} digits)"
    alpha = f"{n(f.alpha)} ({scale if f.l1 else how})" if f.alpha else "0"
    if record.bands and not f.chosen_by:
        alpha += "; each curve's is chosen by the evidence"
    elif record.bands:
        together = f", and scaled together by {f.chosen_by}" * (f.chosen_by != "evidence")
        alpha = f"one for each band, chosen by the evidence{together}"
    terms = len(record.terms) + sum(spline.size for spline in record.splines)
    known = [
        ("alpha", True, alpha),
        ("l1", f.l1 or None, f"{n(f.l1)} ({how})"),
        ("degrees of freedom", True, f"{n(f.df)} of {terms:,}"),
        ("R²", True, n(f.r2) + adjusted),
        ("within R²", f.within_r2, f"{n(f.within_r2)} (of what the absorbed levels leave)"),
        (f"{f.cv} RMSE", f.cv_rmse, n(f.cv_rmse) + plain),
        ("nested RMSE", f.nested_rmse, nested),
        ("residual sd", f.sigma, n(f.sigma)),
        ("F", f.f, f"{n(f.f)} (p = {n(f.f_p, 2)})"),
        ("AIC, BIC", f.aic, f"{n(f.aic, 6)}, {n(f.bic, 6)}"),
        ("solved by", True, solved),
    ]
    return [(label, text) for label, value, text in known if value is not None]


def cautions(record: Record) -> list[str]:
    """What bears on whether the coefficients can be believed."""
    return [*record.warnings, *record.findings, *filter(None, [record.figures.verdict])]


def findings(record: Record) -> list[str]:
    """What the figures mean."""
    f, target, said = record.figures, quoted(record.encoding.target), []
    said.append(
        f"The model accounts for {max(f.r2, 0):.0%} of the variation of {target}"
        f"{'' if record.intercept or record.encoding.absorbed else ' about zero'}."
    )
    if (error := f.cv_rmse if f.nested_rmse is None else f.nested_rmse) is not None:
        typical = _number(error, 3)
        said.append(f"On new rows like these, expect a typical error (RMSE) of {typical}.")
    if f.cv_rmse and f.ols_cv_rmse and (f.alpha or f.l1) and f.r2 < EXACT_R2:
        gain = 1 - f.cv_rmse / f.ols_cv_rmse
        change = f"{'lowers' if gain > 0 else 'raises'} by {abs(gain):.0%}"
        change = change if abs(gain) >= 0.01 else "hardly changes"
        said.append(f"The penalty {change} the {f.cv} error.")
    if f.r2 >= EXACT_R2:
        said.append(
            "The fit is all but exact. Check that no feature is made from the target, that the "
            "target varies, and that no row is a total."
        )
    effective = [term for term in record.terms if term.standardized]
    determined = [term for term in effective if term.standard_error is not None or not f.errors]
    top = sorted(determined, key=lambda term: -abs(term.standardized or 0))[:3]
    if (f.r2 if f.adjusted_r2 is None else f.adjusted_r2) < 0.01:
        said.append("The terms predict hardly better than the mean does.")
    elif effects := [f"{quoted(t.name)} ({t.standardized:+.3g})" for t in top]:
        said.append(
            f"The largest changes in {target} for one standard deviation of a term, the others "
            f"held fixed, go with {listed(effects)}. They are associations, not proof of cause."
        )
    if unsure := [t for t in record.terms if (t.lower or 0) < 0 < (t.upper or 0)]:
        said.append(f"The data leave the sign open for {listed(quoted(t.name) for t in unsure)}.")
    if tangled := [quoted(t.name) for t in record.terms if (t.vif or 0) > HIGH_VIF]:
        said.append(
            f"Read these together, since other terms nearly repeat them "
            f"(VIF over {HIGH_VIF}): {listed(tangled)}."
        )
    full = any(c.kind == "category" and not c.reference for c in record.encoding.features)
    if full and (f.alpha or f.l1):
        said.append("A category has a term for each level, so read the differences between them.")
    if f.l1:
        kept = f"{f.df:.0f} of {len(record.terms):,} terms"
        said.append(f"The lasso kept {kept}. It has no standard errors.")
    elif f.errors == "posterior":
        said.append(
            "Ridge shrinks coefficients on purpose, so the intervals are posterior ones: they "
            "take the true effects to be scattered around zero. There are no p-values."
        )
    return said


class Description:
    """A model's summary: text when it is printed, and a table in a notebook."""

    def __init__(self, record: Record, most: int) -> None:
        self._record = record
        self._tables = list(filter(None, [coefficients(record, most), bands(record)]))
        self._notes = [*record.notes, *cautions(record)]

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
