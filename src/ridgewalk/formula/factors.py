"""What one operand of a formula stands for, such as a, log(a), C(d) or poly(a, 2)."""

import ast
import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from ridgewalk.errors import InputError
from ridgewalk.formula.expressions import NAMED, Call, Expression, columns_in, name_of, written
from ridgewalk.formula.syntax import Syntax
from ridgewalk.options import MAX_DEGREE

MAX_DEPTH = 60  # of an expression, which a model file must be able to hold
PERIODS = {"year": 365.25, "week": 7.0, "day": 1.0}  # in days
SEASONS = ("season", "calendar")
_SYMBOLS: dict[type, str] = {ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.Pow: "^"}
_SYMBOLS |= {ast.FloorDiv: "//", ast.Mod: "%", ast.BitAnd: "&", ast.BitOr: "|", ast.Eq: "=="}
_SYMBOLS |= {ast.NotEq: "!=", ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">="}
_PARAMETERS = {  # of the functions that make terms, with how each is used
    "C": (("x", "base"), "C(d) or C(d, base='x')"),
    "poly": (("x", "degree", "raw"), "poly(a, 3)"),
    "s": (("x",), "s(a)"),
    "season": (("x", "period", "harmonics"), "season(date, 'week') or season(t, 12, 3)"),
    "Treatment": (("reference",), "C(d, Treatment('x'))"),
}
_SYNONYMS = {"factor": "C", "absolute": "abs"}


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
        x = self.variable(given["x"])
        part = Part(name_of(x), x)
        if function == "C":
            return Factor((part,), "category", self._base(given.get("base")))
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
            case ast.BinOp(left, op, right) if type(op) in _SYMBOLS:
                return call(_SYMBOLS[type(op)], left, right)
            case ast.Compare(left, [op], [right]) if type(op) in _SYMBOLS:
                sides = [side.id for side in (left, right) if isinstance(side, ast.Name)]
                if any(map(self.syntax.is_string, sides)):
                    raise self._refusal(node, "Only numbers are compared. For text, use C(d).")
                return call(_SYMBOLS[type(op)], left, right)
            case ast.Call(_, [argument], []) if _callee(node) in ("I", "Q"):
                return self._expression(argument, depth - 1)
            case ast.Call(_, [argument], []) if _callee(node) in NAMED:
                return call(_callee(node), argument)
        raise self._refusal(node, _why_not(_callee(node)))

    def _column(self, name: str) -> Expression:
        try:
            return self.match(name)
        except InputError:
            if name in ("pi", "np.pi", "math.pi"):
                return math.pi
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
        return f"{function} takes one argument."
    if function in _PARAMETERS:
        return f"{function} makes terms, so it cannot be inside another function."
    known = ", ".join(["I", "C", "poly", "s", "season", *NAMED])
    return f"A formula is not code: it takes arithmetic and the functions {known}."
