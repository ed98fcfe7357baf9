"""`rw.table`: models side by side, for a paper."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Literal

from ridgewalk.display import digits_for, number, share
from ridgewalk.errors import InputError
from ridgewalk.model import describe
from ridgewalk.model.effects import bent_columns
from ridgewalk.model.estimates import listed_terms
from ridgewalk.model.model import Model
from ridgewalk.model.record import Record, Term
from ridgewalk.model.term_names import factors
from ridgewalk.model.typesetting import FORMATS, Cell, Figure, Layout, Typeset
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


def _estimates(records: list[Record]) -> Block:
    """A term that a later model adds is put after the others."""
    rows: dict[tuple[str, ...], dict[int, Term]] = {(): {}}
    for column, record in enumerate(records):
        for k, term in enumerate(listed_terms(record)):
            constant = k == 0 and record.intercept is not None
            key = () if constant else tuple(sorted(factors(term.name)))  # b:a is a:b
            if term.column == term.name or column in rows.get(key, ()):  # unless it is a column
                key = (term.name,)
            rows.setdefault(key, {})[column] = term
    block: Block = []
    for terms in filter(None, rows.values()):
        cells = (_cells(terms[k]) if k in terms else ("", "") for k in range(len(records)))
        estimates, errors = zip(*cells, strict=True)
        block.append([next(iter(terms.values())).name, *estimates])
        block += [["", *errors]] * any(errors)
    return block


def _cells(term: Term) -> tuple[Cell, Cell]:
    value, se = 0.0 if describe.is_shrunk_away(term) else term.coefficient, term.standard_error
    stars = 0 if term.p is None else sum(term.p < limit for limit in STARS)
    estimate = Figure(number(value, digits_for(value, se or 0, least=4)), stars)
    return estimate, "" if se is None else Figure(f"({number(se)})")


def _figures(records: list[Record]) -> Block:
    def figure(name: str) -> Callable[[Record], Cell]:
        return lambda r: Figure(text) if (text := share(getattr(r.figures, name))) else ""

    facts: dict[str, Callable[[Record], Cell]] = {
        "N": lambda record: f"{record.figures.rows_used:,}",
        "R²": figure("r2"),
        "Adjusted R²": figure("adjusted_r2"),
        "Within R²": figure("within_r2"),
        "Absorbed": lambda record: ", ".join(record.encoding.absorbed),
        "Weights": lambda record: record.weights or "",
        "Penalty": _penalty,
        "Curves": lambda record: ", ".join(bent_columns(record)),
        "Errors": _errors,
    }
    rows: Block = [[label, *map(fact, records)] for label, fact in facts.items()]
    return [row for row in rows if any(row[1:])]


def _penalty(record: Record) -> str:
    figures = record.figures
    ridge = "ridge, by band" if record.bands else f"alpha {number(figures.alpha, 3)}"
    parts = [ridge] * bool(figures.alpha) + [f"l1 {number(figures.l1, 3)}"] * bool(figures.l1)
    return ", ".join(parts)


def _errors(record: Record) -> str:
    figures, groups = record.figures, " and ".join(record.choices.group)
    kinds = {"hc1": "HC1", "hc3": "HC3", "cluster": "clustered" + f" by {groups}" * bool(groups)}
    kinds["hac"] = f"Newey–West, {counted(figures.lags or 0, 'lag')}"
    return kinds.get(figures.errors or "", figures.errors or "")


def _legend(records: list[Record]) -> tuple[str, tuple[float, ...]]:
    """What the parentheses hold, and the limits of the stars if any estimate could have some."""
    kinds = {record.figures.errors for record in records} - {None}
    held = ["standard errors"] * bool(kinds - {"posterior"})
    held += ["posterior standard deviations"] * ("posterior" in kinds)
    note = f"{' or '.join(held).capitalize()} in parentheses." * bool(held)
    return note, STARS if kinds - {"posterior"} else ()
