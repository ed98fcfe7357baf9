"""What ridgewalk raises and warns with. Every message names the cause and the remedy."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from types import ModuleType


class InputError(ValueError):
    """The data, a file or a setting cannot be used as given."""


class DivergenceError(ArithmeticError):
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


@contextmanager
def quietly() -> Iterator[None]:
    """For fits that are only tried, whose warnings are not about the user's model."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", RidgewalkWarning)
        yield
