"""How an option is declared and checked. The command imports this, so it needs no NumPy."""

import math
import numbers
import reprlib
from collections.abc import Collection, Iterable
from dataclasses import field, fields
from types import UnionType
from typing import Any, NamedTuple, TypeVar, get_args

from ridgewalk.errors import InputError

Value = TypeVar("Value")

MAX_DEGREE = 100
_REAL = float | int | numbers.Real  # the first two are far quicker to test
_MADE_BY = {
    "Problem": "rw.Problem(X, y)",
    "CostFunction": "rw.CostFunction(cost, gradient)",
    "Solution": "the result of problem.solve()",
    "Trace": "the result of rw.descend",
    "Sweep": "the result of rw.sweep",
    "Path": "the result of rw.path",
    "Validation": "the result of rw.cross_validate",
    "Summary": "the result of rw.summarize",
}


class Flag(NamedTuple):
    """An option as the command shows it. A switch's help says what leaving the default does."""

    value: str | None  # its name in the help, which also says how it is read; None for a switch
    help: str
    default: Any = None


def option(default: Value, value: str | None, help: str) -> Value:
    """A dataclass field that is an argument of `rw.fit` and a flag of the command."""
    return field(default=default, metadata={"flag": Flag(value, help, default)})


def flags_of(group: Any) -> dict[str, Flag]:
    """Those of a dataclass's fields that were made by `option`."""
    return {each.name: each.metadata["flag"] for each in fields(group) if each.metadata}


def check_kind(value: Any, kind: type | UnionType, name: str) -> None:
    """Refuse an argument that is not one of ridgewalk's own objects of this kind."""
    if not isinstance(value, kind):
        wanted = [each.__name__ for each in ([kind] if isinstance(kind, type) else get_args(kind))]
        makers = " or ".join(_MADE_BY.get(each, f"a {each}") for each in wanted)
        raise InputError(f"{name} is of type {type(value).__name__}. Give {makers}.")


def check_choice(value: Any, name: str, choices: Collection[str]) -> None:
    """Refuse anything but one of these words."""
    if not (isinstance(value, str) and value in choices):
        *others, last = map(repr, choices)
        raise InputError(f"{name} is {reprlib.repr(value)}. Give {', '.join(others)} or {last}.")


def check_switch(value: Any, name: str) -> bool:
    """True or False, as NumPy's too."""
    if str(value) not in ("True", "False", "1", "0", "None") or isinstance(value, str):
        raise InputError(f"{name} is {reprlib.repr(value)}. Give True or False.")
    return bool(value)


def as_names(value: Any, name: str) -> tuple[str, ...]:
    """One column's name, or several."""
    if isinstance(value, bool):
        raise InputError(f"{name} is {value}. Give the name of a column, or a list of them.")
    several = isinstance(value, Iterable) and not isinstance(value, str)
    return () if value is None else tuple(value) if several else (value,)


def errors_named(name: Any) -> str:
    """A kind of standard errors, in any letter case."""
    kinds = "classical", "hc1", "hc3", "cluster", "hac"
    if not (isinstance(name, str) and name.lower() in kinds):
        raise InputError(f"--errors is {name!r}. Give one of {', '.join(kinds)}.")
    return name.lower()


def check_number(
    value: Any, name: str, *, least: float = 0.0, below: float = math.inf, positive: bool = False
) -> float:
    """A real number in [least, below), and not 0 if `positive`."""
    if isinstance(value, _REAL) and least <= float(value) < below and (value or not positive):
        return float(value)
    wanted = "above 0" if positive else f"of at least {least:g}"
    wanted += f" and below {below:g}" if below < math.inf else ""
    raise InputError(f"{name} is {value!r}. Give a finite number {wanted}.")


def check_count(value: Any, name: str, *, least: int = 1, most: float = math.inf) -> int:
    """A whole number in [least, most]; 1e6 is one."""
    if isinstance(value, _REAL) and least <= float(value) <= most and value % 1 == 0:
        return round(float(value))
    wanted = f"from {least} to {most:,}" if most < math.inf else f"of at least {least}"
    raise InputError(f"{name} is {value!r}. Give a whole number {wanted}.")
