"""The command: arguments in, text out. Nothing heavy is imported until a command runs."""

import functools
import gc
import sys
import warnings
from collections.abc import Sequence

import typer

from ridgewalk.cli import modelling, process, watching
from ridgewalk.cli.flags import GroupedHelp
from ridgewalk.dialects import as_command, shown
from ridgewalk.errors import MissingExtraError, Refusal, redirected
from ridgewalk.wording import printable

CLOSED_PIPE = 141  # the status of a command that SIGPIPE has ended

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
WATCHING = watching.animate, watching.explore, watching.sweep, watching.demo
for command in (modelling.fit, modelling.predict, modelling.score, *WATCHING):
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
    once = functools.cache(lambda note: _say("warning", shown(note)))
    with as_command(), redirected(once):
        try:
            status = app(list(arguments) or ["--help"], "ridgewalk", standalone_mode=False)
            sys.stdout.flush()
            return int(status or 0)
        except Refusal as error:
            _say("error", shown(error.written))
        except MissingExtraError as error:
            _say("error", error)
        except BrokenPipeError:
            return CLOSED_PIPE
        except SystemExit as leaving:  # Typer's answer to a broken pipe within a command
            if not isinstance(leaving.__context__, BrokenPipeError):
                raise
            return CLOSED_PIPE
        except OSError as error:
            cause = f"{error.strerror or error}".rstrip(".")
            where = f"{error.filename}: " if error.filename else ""
            _say("error", f"{where}{cause}. Check the file, its permissions and the free space.")
        except MemoryError:
            _say("error", "Out of memory. Use fewer columns, levels or powers.")
        except typer.TyperException as error:
            _say("error", f"{error.format_message()} See ridgewalk --help.")
            return 2
    return 1


def main() -> None:
    process.prepare_streams()
    process.end_on_signals()
    warnings.showwarning = lambda message, *_, **__: _say("warning", message)  # other libraries'
    if status := run(sys.argv[1:]):
        process.abandon_output()
    gc.freeze()  # collecting the libraries' objects on the way out takes a sixth of a small fit
    sys.exit(status)
