"""What ridgewalk raises and warns with. Every message names the cause and the remedy."""

import sys
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from importlib import import_module
from types import ModuleType

from ridgewalk.dialects import in_python


class Refusal(Exception):
    """An error whose message names Python's arguments. `written` is the same with flags.

    Both are made at once, so it does not matter in which thread or process it is raised.
    """

    def __init__(self, message: str = "") -> None:
        super().__init__(in_python(message))
        self.written = message


class InputError(Refusal, ValueError):
    """The data, a file or a setting cannot be used as given."""


class DivergenceError(Refusal, ArithmeticError):
    """A descent that was asked for a model moved away from the optimum instead."""


class MissingExtraError(ImportError):
    """An optional dependency is needed and is not installed."""


class RidgewalkWarning(UserWarning):
    """A result was returned, and there is something that its user should know."""


class AccuracyWarning(RidgewalkWarning):
    """The data leave few correct digits in the answer."""


class ConvergenceWarning(RidgewalkWarning):
    """An iteration ended before it reached the optimum."""


class GridEdgeWarning(RidgewalkWarning):
    """The best penalty of a caller's grid is its smallest or its largest."""


class NoveltyWarning(RidgewalkWarning):
    """Rows to be predicted have levels, values or gaps that the training rows did not."""


def require(module: str, *, extra: str, purpose: str) -> ModuleType:
    """Import an optional dependency, or say which extra installs it."""
    try:
        return import_module(module)
    except ImportError as error:
        raise MissingExtraError(
            f"{purpose} needs the package {module}: install ridgewalk with its '{extra}' extra, "
            f'for example with pip install ".[{extra}]" in a clone.'
        ) from error


class Note(str):
    """A sentence about a result that deserves a warning.

    Inner code only returns notes. The function that the user called passes them to `warn`.
    """

    category: type[RidgewalkWarning]

    def __new__(cls, text: str, category: type[RidgewalkWarning] = RidgewalkWarning) -> "Note":
        note = super().__new__(cls, text)
        note.category = category
        return note


_listener: ContextVar[Callable[[Note], object] | None] = ContextVar("listener", default=None)


def warn(notes: Iterable[str]) -> None:
    """Warn of each `Note` among the sentences, at the line of the user's own code."""
    for note in (note for note in notes if isinstance(note, Note)):
        if listener := _listener.get():
            listener(note)
            continue
        frame, level = sys._getframe(), 1
        while frame.f_back and frame.f_globals.get("__name__", "").startswith("ridgewalk."):
            frame, level = frame.f_back, level + 1
        warnings.warn(in_python(note), note.category, stacklevel=level)


@contextmanager
def redirected(listener: Callable[[Note], object]) -> Iterator[None]:
    """Give this thread's ridgewalk warnings to a function. The warning filters are not touched."""
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


def quietly() -> AbstractContextManager[None]:
    """Within `with quietly():`, this thread's fits do not warn. Their results keep the notes."""
    return redirected(lambda note: None)
