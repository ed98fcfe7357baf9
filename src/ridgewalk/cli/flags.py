"""Flags made from the declaration of `rw.fit`'s options, and how their values are read."""

import inspect
import io
from collections.abc import Callable
from functools import wraps
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from ridgewalk.formula.roles import Roles
from ridgewalk.model.options import ModelOptions, SolverOptions
from ridgewalk.options import Flag, flags_of
from ridgewalk.tables.options import Format

Command = Callable[..., None]

_SOURCES = "CSV, TSV, gzip, Parquet or xlsx; a glob; - for standard input; or example:NAME."
Files = Annotated[list[str], typer.Argument(metavar="FILE...", help=_SOURCES, show_default=False)]
Target = Annotated[str | None, typer.Option(metavar="COL", help="The column to predict.")]


def flag(default: Any, value: str | None, help: str, *spellings: str) -> Any:
    """A parameter's default that makes it a flag of one command."""
    return typer.Option(default, *spellings, metavar=value, help=help)


def names(text: str) -> tuple[str, ...]:
    """A list with commas or line breaks between, in which quotes protect either."""
    import csv

    lines = csv.reader(io.StringIO(text, newline=""), skipinitialspace=True)
    return tuple(name for line in lines for name in line)


def number(text: str) -> int | float | str:
    """A word is passed on, for the library to accept ("auto") or to refuse with its remedy."""
    try:
        value = float(text)
    except ValueError:
        return text
    return int(value) if value.is_integer() and abs(value) < 2**53 else value


MODEL, COLUMNS = ("The model", flags_of(ModelOptions)), ("Columns", flags_of(Roles))
SOLVER, FILE = ("Solving", flags_of(SolverOptions)), ("Reading the file", flags_of(Format))
OUTPUT = "--output", "-o"
NUMERIC = ("X", "N", "K", "X|auto", "D|auto")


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


def with_flags(*panels: tuple[str, dict[str, Flag]]) -> Callable[[Command], Command]:
    """Add flags to a command, which gets those that were given as its `options` dict."""
    flags = {name: (panel, flag) for panel, group in panels for name, flag in group.items()}

    def decorate(command: Command) -> Command:
        @wraps(command)
        def with_options(**arguments: Any) -> None:
            given = {option: arguments.pop(option) for option in flags}
            command(options={k: _value(flags[k][1], v) for k, v in given.items() if v}, **arguments)

        own = [p for p in inspect.signature(command).parameters.values() if p.name != "options"]
        parameters = [*own, *(_parameter(name, *entry) for name, entry in flags.items())]
        with_options.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        with_options.__annotations__ = {p.name: p.annotation for p in parameters}
        return with_options

    return decorate


def _parameter(name: str, panel: str, flag: Flag) -> inspect.Parameter:
    words = f"no-{name.removeprefix('fit_')}" if flag.default is True else name
    spelling = "--" + words.replace("_", "-")
    option = typer.Option(spelling, metavar=flag.value, help=flag.help, rich_help_panel=panel)
    kind, default = (bool, False) if flag.value is None else (list[str] | None, None)
    keyword = inspect.Parameter.KEYWORD_ONLY
    return inspect.Parameter(name, keyword, default=default, annotation=Annotated[kind, option])


def _value(flag: Flag, given: Any) -> Any:
    """Lists that are given twice add up; of anything else, the last counts."""
    if flag.value is None:
        return not flag.default
    if flag.value == "A,B":
        return tuple(name for text in given for name in names(text))
    return number(given[-1]) if flag.value in NUMERIC else given[-1]


def source(files: list[str]) -> str | list[str]:
    return files[0] if len(files) == 1 else files
