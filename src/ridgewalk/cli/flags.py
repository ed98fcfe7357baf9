"""The flags that several commands share. Each becomes the `rw.fit` option of the same name."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Annotated, Any, NamedTuple

import typer
from typer.core import TyperCommand

Command = Callable[..., None]

Files = Annotated[
    list[str],
    typer.Argument(
        metavar="FILE...",
        help="CSV, TSV, gzip, Parquet or xlsx; a glob; - for standard input; or example:NAME.",
        show_default=False,
    ),
]
Target = Annotated[str | None, typer.Option(metavar="COL", help="The column to predict.")]


def names(text: str) -> tuple[str, ...]:
    """A list with commas between, in which quotes protect a comma."""
    import csv

    return tuple(next(csv.reader([text], skipinitialspace=True), ()))


def number(text: str) -> int | float | str:
    """A word is passed on, for the library to accept ("auto") or to refuse with its remedy."""
    try:
        value = float(text)
    except ValueError:
        return text
    return int(value) if value.is_integer() and abs(value) < 2**53 else value


class Flag(NamedTuple):
    option: str
    value: str | None  # its name in the help; None for a switch
    help: str
    read: Callable[[str], Any] = str
    spelling: str | None = None  # for a switch that turns the option off


FILE = (
    "Reading the file",
    [
        Flag("delimiter", "CHAR", "Between cells: a character, tab or space. Usually detected."),
        Flag("decimal", "MARK", "The decimal mark: . or ,"),
        Flag("encoding", "NAME", "If it is not UTF-8, such as cp1252."),
        Flag(
            "header",
            None,
            "The first row is data; columns are column_1, column_2…",
            spelling="--no-header",
        ),
        Flag("sheet", "NAME", "Of a workbook, by name or number."),
        Flag("na", "A,B", "Further marks for a missing value.", names),
        Flag("dates", "dmy|mdy", "Whether the day or the month comes first."),
    ],
)
COLUMNS = (
    "Columns",
    [
        Flag("features", "A,B", "The columns to use; by default all others.", names),
        Flag("exclude", "A,B", "Columns to leave out.", names),
        Flag("categorical", "A,B", "Columns of codes, to treat as categories.", names),
        Flag("unpenalized", "A,B", "Control columns, which no penalty applies to.", names),
        Flag("weights", "COL", "Row weights; 0 deletes a row."),
        Flag("group", "COL", "Keep rows with equal values in one fold."),
        Flag("time", "COL", "Predict each fold from its past only."),
        Flag(
            "missing", "RULE", "For a row that lacks a feature: keep (the default), drop or error."
        ),
    ],
)
MODEL = (
    "The model",
    [
        Flag(
            "alpha", "X", "The ridge penalty; 0 for least squares. By default it is chosen.", number
        ),
        Flag("df", "X", "Choose alpha by its effective degrees of freedom.", number),
        Flag("l1", "X|auto", "The lasso penalty.", number),
        Flag(
            "cv",
            "K",
            "Folds, or loo, gcv or evidence. By default loo up to 100,000 rows, then 10.",
            number,
        ),
        Flag("one_se", None, "Choose the largest penalty within one standard error of the best."),
        Flag("degree", "D|auto", "Polynomial terms in the numeric columns.", number),
        Flag("fit_intercept", None, "Fit through the origin.", spelling="--no-intercept"),
        Flag(
            "standardize",
            None,
            "Penalise and descend on unscaled terms.",
            spelling="--no-standardize",
        ),
        Flag("seed", "N", "Of the folds and the batches; 0 by default.", number),
    ],
)
OPTIMISERS = "gd, momentum, nesterov, adagrad, rmsprop, adam or cg"
BATCH_SIZE = Flag("batch_size", "N", "Rows per step; by default all.", number)
STEPS = [
    Flag("learning_rate", "X", "By default a sound one is derived from the problem.", number),
    Flag("max_steps", "N", "The most steps to take.", number),
    BATCH_SIZE,
]


class GroupedHelp(TyperCommand):
    """Help with the flags under headings. Typer's own needs Rich, which is slow to import."""

    def format_options(self, ctx: Any, formatter: Any) -> None:
        panels: dict[str, list[tuple[str, str]]] = {}
        for parameter in self.get_params(ctx):
            if record := parameter.get_help_record(ctx):
                panel = getattr(parameter, "rich_help_panel", None) or "Input and output"
                panels.setdefault(panel, []).append(record)
        for panel, records in panels.items():
            with formatter.section(panel):
                formatter.write_dl(records)


def with_flags(*panels: tuple[str, list[Flag]]) -> Callable[[Command], Command]:
    """Add flags to a command, which gets those that were given as its `options` dict."""
    flags = {flag.option: (panel, flag) for panel, group in panels for flag in group}

    def decorate(command: Command) -> Command:
        @wraps(command)
        def with_options(**arguments: Any) -> None:
            given = {option: arguments.pop(option) for option in flags}
            command(options={k: _value(flags[k][1], v) for k, v in given.items() if v}, **arguments)

        own = [p for p in inspect.signature(command).parameters.values() if p.name != "options"]
        parameters = [*own, *(_parameter(*entry) for entry in flags.values())]
        vars(with_options)["__signature__"] = inspect.Signature(parameters)
        with_options.__annotations__ = {p.name: p.annotation for p in parameters}
        return with_options

    return decorate


def _parameter(panel: str, flag: Flag) -> inspect.Parameter:
    spelling = flag.spelling or "--" + flag.option.replace("_", "-")
    option = typer.Option(spelling, metavar=flag.value, help=flag.help, rich_help_panel=panel)
    kind, default = (bool, False) if flag.value is None else (list[str] | None, None)
    return inspect.Parameter(
        flag.option,
        inspect.Parameter.KEYWORD_ONLY,
        default=default,
        annotation=Annotated[kind, option],
    )


def _value(flag: Flag, given: Any) -> Any:
    """Lists that are given twice add up; of anything else, the last counts."""
    if flag.value is None:
        return flag.spelling is None
    if flag.read is names:
        return tuple(name for text in given for name in names(text))
    return flag.read(given[-1])


def source(files: list[str]) -> str | list[str]:
    return files[0] if len(files) == 1 else files
