"""What one operand of a formula stands for, such as a, log(a), C(d) or poly(a, 2)."""

import ast
import math
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import date
from typing import Literal, NamedTuple

from ridgewalk.errors import InputError
from ridgewalk.formula.expressions import (
    NAMED,
    Call,
    Expression,
    arity,
    columns_in,
    name_of,
    written,
)
from ridgewalk.formula.syntax import Syntax
from ridgewalk.options import MAX_DEGREE

MAX_DEPTH = 60  # of an expression, which a model file must be able to hold
PERIODS = {"year": 365.25, "week": 7.0, "day": 1.0}  # in days
SEASONS = ("season", "calendar")
_SYMBOLS: dict[type, str] = {ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.Pow: "^"}
_SYMBOLS |= {ast.FloorDiv: "//", ast.Mod: "%", ast.And: "&", ast.Or: "|", ast.Eq: "=="}
_SYMBOLS |= {ast.NotEq: "!=", ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">="}
_PARAMETERS = {  # of the functions that make terms, with how each is used
    "C": (("x", "base"), "C(d) or C(d, base='x')"),
    "relevel": (("x", "ref"), "relevel(d, ref='x')"),
    "poly": (("x", "degree", "raw"), "poly(a, 3)"),
    "s": (("x",), "s(a)"),
    "season": (("x", "period", "harmonics"), "season(date, 'week') or season(t, 12, 3)"),
    "Treatment": (("reference",), "C(d, Treatment('x'))"),
}
_SYNONYMS = {"factor": "C", "absolute": "abs", "arcsinh": "asinh", "pow": "power"}
_SYNONYMS |= {"pmax": "maximum", "pmin": "minimum"}
_CONSTANTS = dict.fromkeys(["pi", "np.pi", "math.pi"], math.pi) | {"true": 1.0, "false": 0.0}
_INSTEAD = {  # of other libraries' functions
    "bs ns cr": "For a spline, write s(a), whose smoothness is chosen for you.",
    "scale standardize": "Write its mean and spread as numbers, as in I((a - 40) / 12).",
    "center": "Write the centre as a number, as in I(a - 40).",
    "i": "Write C(d, base='x'), or C(d, base='x'):a for a product.",
    "offset": "Subtract it from the target, as in I(y - a) ~ b.",
    "ifelse where": "Multiply by the condition, as in I(a * (b > 3)).",
    "lag lead diff shift mean": "A term is made from its own row alone. Make this a column first.",
}


class Part(NamedTuple):
    """A power of a variable, which is a column or is computed from some."""

    name: str
    expression: Expression
    exponent: int = 1


@dataclass(frozen=True)
class Factor:
    """Each of its parts makes a term. A "calendar" is a season whose period is in days."""

    parts: tuple[Part, ...]
    kind: Literal["plain", "category", "curve", "season", "calendar"] = "plain"
    base: str | None = field(default=None, compare=False)

    @staticmethod
    def of(column: str) -> "Factor":
        return Factor((Part(column, column),))


@dataclass(frozen=True)
class FactorReader:
    """`match` gives the table's own name for a column."""

    syntax: Syntax
    match: Callable[[str], str]

    def factor(self, masked: str) -> Factor:
        node = self.syntax.python(masked)
        if (function := _callee(node)) not in _PARAMETERS or function == "Treatment":
            return Factor((self._power(self.variable(node)),))
        given = self._arguments(node)
        if function == "relevel" and _callee(given["x"]) == "C":
            given |= self._arguments(given["x"])
        x = self.variable(given["x"])
        part = Part(name_of(x), x)
        if function in ("C", "relevel"):
            return Factor((part,), "category", self._base(given.get("base") or given.get("ref")))
        if function == "s":
            return Factor((part,), "curve")
        if function == "season":
            return self._season(node, x, given)
        if "raw" in given and self._word(given["raw"]).lower() not in ("true", "t"):
            raise self._refusal(node, "Its terms are plain powers, which fit the same curve.")
        degree = self._count(node, given.get("degree"), default=1)
        return Factor(tuple(part._replace(exponent=k + 1) for k in range(degree)))

    def variable(self, node: ast.expr) -> Expression:
        if not columns_in(expression := self._expression(node, MAX_DEPTH)):
            raise self._refusal(node, "It names no column. For no intercept, write - 1.")
        return expression

    def _power(self, expression: Expression) -> Part:
        """A whole power is formed by the solver, which keeps all its digits."""
        match expression:
            case Call("^", (base, float(exponent))) if exponent in range(1, MAX_DEGREE + 1):
                return Part(name_of(base), base, int(exponent))
        return Part(name_of(expression), expression)

    def _expression(self, node: ast.expr, depth: int) -> Expression:
        def call(function: str, *arguments: ast.expr) -> Call:
            return Call(function, tuple(self._expression(each, depth - 1) for each in arguments))

        if not depth:
            raise InputError(
                f"The formula has a term of over {MAX_DEPTH} operations in a row. Make it a column."
            )
        match node:
            case ast.Name(placeholder):
                return self._column(self.syntax.text(placeholder))
            case ast.Constant(int(value) | float(value)) if abs(value) < 1e308:
                return float(value)
            case ast.UnaryOp(ast.USub(), operand):
                return call("negative", operand)
            case ast.UnaryOp(ast.UAdd(), operand):
                return self._expression(operand, depth - 1)
            case ast.UnaryOp(ast.Not(), operand):
                return call("==", operand, ast.Constant(0))
            case ast.BoolOp(op, [*others, last]):
                rest = ast.BoolOp(op, others) if len(others) > 1 else others[0]
                return call(_SYMBOLS[type(op)], rest, last)
            case ast.BinOp(left, op, right) if type(op) in _SYMBOLS:
                return call(_SYMBOLS[type(op)], left, right)
            case ast.Compare(left, [op], [right]) if type(op) in _SYMBOLS:
                return call(_SYMBOLS[type(op)], *(self._compared(node, x) for x in (left, right)))
            case ast.Call(_, [argument], []) if _callee(node) in ("I", "Q"):
                return self._expression(argument, depth - 1)
            case ast.Call(_, [base, exponent], []) if _callee(node) == "power":
                return call("^", base, exponent)
            case ast.Call(_, arguments, []) if (name := _callee(node)) in NAMED:
                if len(arguments) == arity(name):
                    return call(name, *arguments)
        raise self._refusal(node, _why_not(_callee(node)))

    def _compared(self, comparison: ast.expr, side: ast.expr) -> ast.expr:
        """A date in quotes is its days since 1970, as a column's dates are."""
        if not (isinstance(side, ast.Name) and self.syntax.is_string(side.id)):
            return side
        try:
            return ast.Constant((date.fromisoformat(self._word(side)) - date(1970, 1, 1)).days)
        except ValueError:
            why = "Only numbers and dates such as '2024-01-31' are compared. For text, use C(d)."
            raise self._refusal(comparison, why) from None

    def _column(self, name: str) -> Expression:
        try:
            return self.match(name)
        except InputError:
            if name.lower() in _CONSTANTS:
                return _CONSTANTS[name.lower()]
            raise

    def _arguments(self, node: ast.expr) -> dict[str, ast.expr]:
        assert isinstance(node, ast.Call)
        names = _PARAMETERS[_callee(node)][0]
        given = dict(zip(names, node.args, strict=False))
        given |= {each.arg: each.value for each in node.keywords if each.arg in names}
        if len(given) != len(node.args) + len(node.keywords) or names[0] not in given:
            raise self._misuse(node)
        return given

    def _base(self, node: ast.expr | None) -> str | None:
        if node and _callee(node) == "Treatment":
            node = self._arguments(node)["reference"]
        if node and _callee(node):
            raise self._refusal(node, "Levels are measured against one: write C(d, base='x').")
        return self._word(node) if node else None

    def _season(self, node: ast.expr, x: Expression, given: dict[str, ast.expr]) -> Factor:
        word = self._word(given["period"]) if "period" in given else "year"
        period = PERIODS.get(word) or self._number(node, given["period"])
        label = f"season({written(x)}{f', {word}' * ('period' in given)})"
        parts = []
        for k in range(1, self._count(node, given.get("harmonics"), default=2) + 1):
            degrees = Call("/", (Call("*", (x, 360.0 * k)), period))
            parts += [Part(f"{label}[{f}{k}]", Call(f"{f}dg", (degrees,))) for f in ("sin", "cos")]
        return Factor(tuple(parts), "calendar" if word in PERIODS else "season")

    def _word(self, node: ast.expr) -> str:
        return self.syntax.text(node.id) if isinstance(node, ast.Name) else ast.unparse(node)

    def _number(self, call: ast.expr, node: ast.expr) -> float:
        match node:
            case ast.Constant(int(value) | float(value)) if 0 < value < 1e308:
                return float(value)
        raise self._misuse(call)

    def _count(self, call: ast.expr, node: ast.expr | None, default: int) -> int:
        count = self._number(call, node) if node else default
        if count not in range(1, MAX_DEGREE + 1):
            raise self._refusal(call, f"Give a whole number from 1 to {MAX_DEGREE}.")
        return int(count)

    def _misuse(self, call: ast.expr) -> InputError:
        return self._refusal(call, f"Write it as in {_PARAMETERS[_callee(call)][1]}.")

    def _refusal(self, node: ast.expr, why: str) -> InputError:
        return self.syntax.refusal(ast.unparse(node), why)


def _callee(node: ast.expr) -> str:
    """The function that is called, if any, without NumPy's prefix."""
    name = ast.unparse(node.func) if isinstance(node, ast.Call) else ""
    module, _, rest = name.partition(".")
    name = rest if module in ("np", "numpy", "math") else name
    return _SYNONYMS.get(name, name)


def _why_not(function: str) -> str:
    if function in (*NAMED, "I", "Q"):
        return f"{function} takes {'two arguments' if arity(function) == 2 else 'one argument'}."
    if advice := next((why for names, why in _INSTEAD.items() if function in names.split()), None):
        return advice
    if function in _PARAMETERS:
        return f"{function} makes terms, so it cannot be inside another function."
    known = ", ".join(["I", "C", "poly", "s", "season", *NAMED])
    return f"A formula is not code: it takes arithmetic and the functions {known}."
