"""`rw.table`: models side by side, for a paper."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Literal

from ridgewalk.display import digits_for, number
from ridgewalk.errors import InputError
from ridgewalk.model.effects import bent_columns
from ridgewalk.model.estimates import listed_terms
from ridgewalk.model.hypotheses.term_names import factors
from ridgewalk.model.model import Model
from ridgewalk.model.presenting import describe
from ridgewalk.model.presenting.typesetting import FORMATS, Cell, Figure, Layout, Typeset
from ridgewalk.model.record import Record, Term
from ridgewalk.options import as_names, check_choice
from ridgewalk.wording import counted

STARS = 0.05, 0.01, 0.001
Block = list[list[Cell]]


def table(
    models: Model | Sequence[Model] | Mapping[str, Model],
    format: Literal["markdown", "latex", "html"] = "markdown",
    *,
    names: Sequence[str] | None = None,
) -> Typeset:
    """Each model's estimates with their errors under them, and the figures of its fit.

    The result is a string, which a notebook shows as a table. The LaTeX needs no package.

    Args:
        names: Of the columns; by default (1), (2) and so on, or the keys of a dict of models.
    """
    check_choice(format, "format", FORMATS)
    if isinstance(models, Mapping):
        names = list(models) if names is None else names
        models = list(models.values())
    each = list(models) if isinstance(models, Iterable) else [models]
    if not (each and all(isinstance(model, Model) for model in each)):
        raise InputError("A table is of models. Give a list of the results of rw.fit or rw.load.")
    numbers = [f"({k})" for k in range(1, len(each) + 1)]
    heads = numbers if names is None else list(map(str, as_names(names, "names")))
    if len(heads) != len(each):
        raise InputError(f"names has {len(heads)} for {len(each)} models. Give one for each.")
    records = [model.record for model in each]
    targets: Block = [["Target", *(record.encoding.target for record in records)]]
    blocks = [targets, _estimates(records), _figures(records)]
    return Typeset(Layout(["", *heads], blocks, *_legend(records)), format)


def _rows(records: list[Record]) -> list[dict[int, Term]]:
    """For each term, its figures by model. One that a later model adds comes after the others,
    or after those of its own category."""
    rows: dict[tuple[str, ...], dict[int, Term]] = {(): {}}
    place: dict[tuple[str, ...], int] = {(): 0}
    last_of_category: dict[str | None, int] = {}
    for model, record in enumerate(records):
        categories = {f.name for f in record.encoding.features if f.kind == "category"}
        for k, term in enumerate(listed_terms(record)):
            constant = k == 0 and record.intercept is not None
            key = () if constant else tuple(sorted(factors(term.name)))  # b:a is a:b
            if term.column == term.name or model in rows.get(key, ()):  # unless it is a column
                key = (term.name,)
            rows.setdefault(key, {})[model] = term
            place.setdefault(key, last_of_category.get(term.column, len(place)))
            if term.column in categories:
                last_of_category[term.column] = place[key]
    return [rows[key] for key in sorted(rows, key=place.__getitem__) if rows[key]]


def _estimates(records: list[Record]) -> Block:
    block: Block = []
    for terms in _rows(records):
        cells = (_cells(terms[k], r) if k in terms else ("", "") for k, r in enumerate(records))
        estimates, errors = zip(*cells, strict=True)
        block.append([next(iter(terms.values())).name, *estimates])
        block += [["", *errors]] * any(errors)
    return block


def _cells(term: Term, record: Record) -> tuple[Cell, Cell]:
    value, se = 0.0 if describe.is_shrunk_away(term) else term.coefficient, term.standard_error
    stars = 0 if term.p is None else sum(term.p < limit for limit in STARS)
    estimate = Figure(_rounded(value, digits_for(value, se or 0, least=4)), stars)
    lacking = "" if record.figures.sigma is None else "(n/a)"  # where other terms have one
    return estimate, lacking if se is None else Figure(f"({_rounded(se, 4)})")


def _rounded(value: float, digits: int) -> str:
    """With its trailing zeros, which in a paper say how many digits are meant."""
    padded = f"{value:#.{digits}g}".rstrip(".")
    return number(value, digits) if "e+" in padded or not value else padded


def _share(value: float | None) -> Cell:
    return "" if value is None else Figure(_rounded(value, digits_for(0.9, 1 - value, least=4)))


def _references(records: list[Record]) -> Block:
    """A row for each category whose levels the models do not all measure from the same one."""
    found: dict[str, dict[int, str]] = {}
    for model, record in enumerate(records):
        for f in record.encoding.features:
            if f.kind == "category" and f.name not in record.encoding.absorbed:
                first = f.levels[0] or "missing"
                found.setdefault(f.name, {})[model] = first if f.reference else "(none)"
    return [
        [f"Reference for {name}", *(levels.get(k, "") for k in range(len(records)))]
        for name, levels in found.items()
        if len(set(levels.values())) > 1
    ]


def _figures(records: list[Record]) -> Block:
    facts: dict[str, Callable[[Record], Cell]] = {
        "N": lambda record: f"{record.figures.rows_used:,}",
        "R²": lambda record: _share(record.figures.r2),
        "Adjusted R²": lambda record: _share(record.figures.adjusted_r2),
        "Within R²": lambda record: _share(record.figures.within_r2),
        "Absorbed": lambda record: ", ".join(record.encoding.absorbed),
        "Weights": lambda record: record.weights or "",
        "Penalty": _penalty,
        "Curves": lambda record: ", ".join(bent_columns(record)),
        "Errors": _errors,
    }
    rows: Block = [[label, *map(fact, records)] for label, fact in facts.items()]
    return [row for row in rows if any(row[1:])] + _references(records)


def _penalty(record: Record) -> str:
    figures = record.figures
    ridge = "ridge, by band" if record.bands else f"alpha {number(figures.alpha, 3)}"
    parts = [ridge] * bool(figures.alpha) + [f"l1 {number(figures.l1, 3)}"] * bool(figures.l1)
    return ", ".join(parts)


def _errors(record: Record) -> str:
    figures, groups = record.figures, " and ".join(record.choices.group)
    kinds = {"hc1": "HC1", "hc3": "HC3", "cluster": "clustered" + f" by {groups}" * bool(groups)}
    kinds["hac"] = f"Newey–West, {counted(figures.lags or 0, 'lag')}"
    kinds["hac"] += f", and {kinds['cluster']}" * bool(groups)
    return kinds.get(figures.errors or "", figures.errors or "")


def _legend(records: list[Record]) -> tuple[str, tuple[float, ...]]:
    """What the parentheses hold, and the limits of the stars if any estimate could have some."""
    kinds = {record.figures.errors for record in records if record.figures.sigma is not None}
    held = ["standard errors"] * bool(kinds - {"posterior"})
    held += ["posterior standard deviations"] * ("posterior" in kinds)
    note = f"{' or '.join(held).capitalize()} in parentheses." * bool(held)
    return note, STARS if kinds - {"posterior"} else ()
