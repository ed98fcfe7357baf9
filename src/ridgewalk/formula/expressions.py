"""Arithmetic on columns, as a tree of functions from a fixed list."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import cosdg, sindg

from ridgewalk.errors import InputError
from ridgewalk.numerics.arrays import Array
from ridgewalk.wording import quoted

NAMED: dict[str, Any] = {
    name: getattr(np, name)
    for name in (
        *("log", "log10", "log2", "log1p", "sqrt", "exp", "abs", "floor", "sin", "cos", "asinh"),
        *("maximum", "minimum"),
    )
}
CONDITIONS = {
    "<": np.less,
    "<=": np.less_equal,
    ">": np.greater,
    ">=": np.greater_equal,
    "==": np.equal,
    "!=": np.not_equal,
    "&": np.logical_and,
    "|": np.logical_or,
}
# From those that bind least to those that bind most. A condition within another is written in
# brackets, since R and Python would read it differently.
OPERATORS: list[dict[str, Any]] = [
    CONDITIONS,
    {"+": np.add, "-": np.subtract},
    {"*": np.multiply, "/": np.divide, "//": np.floor_divide, "%": np.mod},
    {"negative": np.negative},
    {"^": np.power},
]
_BINDING = {symbol: k for k, alike in enumerate(OPERATORS) for symbol in alike}
# Seasons are in degrees, since sin(π) is not 0 in floating point.
_FUNCTIONS = NAMED | {s: OPERATORS[k][s] for s, k in _BINDING.items()}
_FUNCTIONS |= {"sindg": sindg, "cosdg": cosdg}
# An hour is no exact fraction of a day, and 24 times it may fall just short of a whole number.
_FUNCTIONS["floor"] = lambda values: np.floor(values + 1e-9)


def arity(function: str) -> int:
    return 2 if function in (*_BINDING, "maximum", "minimum") and function != "negative" else 1


@dataclass(frozen=True)
class Call:
    function: str
    arguments: tuple["str | float | Call", ...]

    def __post_init__(self) -> None:
        if self.function not in _FUNCTIONS or len(self.arguments) != arity(self.function):
            raise ValueError("a formula has no such function")


Expression = str | float | Call  # a column, a constant, or a function of others


def columns_in(expression: Expression) -> tuple[str, ...]:
    if isinstance(expression, Call):
        return tuple(dict.fromkeys(c for each in expression.arguments for c in columns_in(each)))
    return (expression,) if isinstance(expression, str) else ()


def arguments_of(expressions: Iterable[Expression]) -> tuple[str, ...]:
    """The columns that arithmetic is done on."""
    calls = (each for each in expressions if isinstance(each, Call))
    return tuple(dict.fromkeys(column for call in calls for column in columns_in(call)))


def name_of(expression: Expression) -> str:
    """Such as "a", "log(a + 1)" or "I(a / b)"."""
    bare = not isinstance(expression, Call) or expression.function not in _BINDING
    return written(expression) if bare else f"I({written(expression)})"


def written(expression: Expression, binding: int = 0) -> str:
    """In brackets if its operator binds less than `binding`."""
    if not isinstance(expression, Call):
        return expression if isinstance(expression, str) else _constant(expression)
    function, (first, *second) = expression.function, expression.arguments
    if (own := _BINDING.get(function)) is None:
        return f"{function}({', '.join(map(written, expression.arguments))})"
    if not second:
        text = f"-{written(first, own)}"
    elif function == "^":
        text = f"{written(first, own + 1)}^{written(second[0], own)}"
    else:
        left = written(first, own + (function in CONDITIONS))
        text = f"{left} {function} {written(second[0], own + 1)}"
    return text if own >= binding else f"({text})"


def _constant(value: float) -> str:
    return "pi" if value == np.pi else repr(value).removesuffix(".0")


def evaluate(
    expression: Expression, columns: Mapping[str, Array], place: Callable[[int], str] | None = None
) -> Array:
    """NaN where a column has a gap, or the expression has no finite value. With a `place`, which
    says where the row at an index is, the latter is refused."""
    if not isinstance(expression, Call):
        return columns[expression] if isinstance(expression, str) else np.array([expression])
    arguments = np.broadcast_arrays(*(evaluate(a, columns, place) for a in expression.arguments))
    with np.errstate(all="ignore"):
        values = _FUNCTIONS[expression.function](*arguments).astype(float, copy=False)
    gaps = np.logical_or.reduce([np.isnan(each) for each in arguments])
    undefined = ~(np.isfinite(values) | gaps)
    if place and undefined.any():
        raise _refusal(expression, columns, int(undefined.argmax()), place)
    values[gaps | undefined] = np.nan
    return np.asarray(values)


def _refusal(
    call: Call, columns: Mapping[str, Array], index: int, place: Callable[[int], str]
) -> InputError:
    cells = " and ".join(
        f"{quoted(name)} is {columns[name][index]:.12g}" for name in columns_in(call)
    )
    where = f" in {place(index)}, where {cells}" if cells else ""
    why = {
        "log": "A logarithm needs a positive value. ",
        "sqr": "A square root needs a value of at least 0. ",
        "/": "It divides by zero. ",
    }.get(call.function[:3], "")
    remedy = "Correct the cell, or change the formula." if cells else "Change the formula."
    return InputError(f"{quoted(name_of(call))} has no finite value{where}. {why}{remedy}")
