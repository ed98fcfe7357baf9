"""The command: arguments in, text out. Nothing heavy is imported until a command runs."""

import functools
import io
import os
import sys
import warnings
from collections.abc import Sequence

import typer

from ridgewalk.cli import modelling, watching
from ridgewalk.cli.flags import GroupedHelp
from ridgewalk.errors import DivergenceError, InputError, MissingExtraError, redirected
from ridgewalk.wording import printable

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
WATCHING = watching.animate, watching.explore, watching.sweep, watching.demo
for command in (modelling.fit, modelling.predict, *WATCHING):
    app.command(cls=GroupedHelp)(command)


def _version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"ridgewalk {version('ridgewalk')}")
        raise typer.Exit


VERSION = typer.Option(False, "--version", callback=_version, help="Show the version.")


@app.callback(epilog="Start with: ridgewalk fit example:diabetes")
def _ridgewalk(version: bool = VERSION) -> None:
    """Least squares and ridge regression: solved exactly, descended visibly."""


def _say(kind: str, message: object) -> None:
    print(f"{kind}: {printable(str(message))}", file=sys.stderr)


def run(arguments: Sequence[str]) -> int:
    """Run the command, with each warning and any error as one line. Returns the exit status."""
    with redirected(functools.cache(lambda note: _say("warning", note))):  # each only once
        try:
            return int(app(list(arguments) or ["--help"], "ridgewalk", standalone_mode=False) or 0)
        except (InputError, DivergenceError, MissingExtraError) as error:
            _say("error", error)
        except BrokenPipeError:  # the reader has what it wanted, and Python must not flush again
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        except OSError as error:
            _say("error", f"{error}. Check the file, its permissions and the free space.")
        except MemoryError:
            _say("error", "Out of memory. Use fewer columns, levels or powers.")
        except typer.TyperException as error:
            _say("error", f"{error.format_message()} See ridgewalk --help.")
            return 2
    return 1


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):  # a console's code page may lack ² or a name
        sys.stdout.reconfigure(errors="backslashreplace")
    warnings.showwarning = lambda message, *_, **__: _say("warning", message)  # other libraries'
    sys.exit(run(sys.argv[1:]))
