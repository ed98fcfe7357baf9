"""Linear constraints, read from text such as "a = b, 2*c - d = 1".

A term's name can be any text, so there are no tokens: wherever a value is due, the longest known
name that ends before an operator is taken.
"""

import math
import re
from bisect import bisect
from collections import defaultdict
from dataclasses import dataclass, field
from itertools import accumulate
from typing import NamedTuple

from ridgewalk.errors import InputError
from ridgewalk.model.hypotheses.term_names import Meaning, TermNames
from ridgewalk.wording import quoted

NUMBER = re.compile(r"(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")
END_OF_NAME = re.compile(r"(?<=[^\s])(?=\s*([-+/=,)<>!~]|(?<!\*)\*(?!\*)|\Z))")
MAX_DEPTH = 50
EXAMPLE = "Write constraints such as 'a = b, 2*c - d = 1'"


class Constraint(NamedTuple):
    """Σ weight·term = value. A key of several terms stands alone, and each has the value."""

    weights: dict[tuple[int, ...], float]
    value: float


@dataclass(frozen=True)
class _Sum:
    weights: dict[tuple[int, ...], float] = field(default_factory=dict)
    constant: float = 0.0

    def times(self, factor: float) -> "_Sum":
        return _Sum({key: factor * w for key, w in self.weights.items()}, factor * self.constant)

    def plus(self, other: "_Sum", sign: float) -> "_Sum":
        weights = defaultdict(float, self.weights)
        for key, weight in other.weights.items():
            weights[key] += sign * weight
        return _Sum(dict(weights), self.constant + sign * other.constant)


def constraints_in(text: str, names: TermNames) -> list[Constraint]:
    return _Parser(text, names).constraints()


class _Parser:
    """By recursive descent."""

    def __init__(self, text: str, names: TermNames) -> None:
        self.text, self.names, self.at, self.depth = text.strip(), names, 0, 0
        self.ends = [match.start() for match in END_OF_NAME.finditer(self.text)]

    def constraints(self) -> list[Constraint]:
        found = self._bracketed() or self._equation()
        while self._take(",") and self._rest():
            found += self._bracketed() or self._equation()
        if self._rest()[:1] in ("<", ">", "!"):
            raise self._error("is an inequality, and the test is of equalities", "Use '='")
        if self._rest():
            raise self._error(f"cannot be read from {quoted(self._rest(), 20)} on")
        return found

    def _bracketed(self) -> list[Constraint]:
        """An equation in brackets, as statsmodels' manual writes them, if one comes next."""
        self._rest()
        depths = accumulate((c == "(") - (c == ")") for c in self.text[self.at :])
        end = self.at + next((k for k, depth in enumerate(depths) if not depth), 0)
        whole = self.text[end + 1 :].lstrip()[:1] in ("", ",")
        inside = self.text[self.at + 1 : end]
        if not (whole and "=" in inside) or self.names.find(f"({inside})", exactly=True):
            return []
        self._take("(")
        found = self._equation()
        self._take(")")
        return found

    def _equation(self) -> list[Constraint]:
        sides = [self._sum()]
        while self._take("==") or self._take("="):
            sides.append(self._sum())
        # In 0 = a = b, each term is held to the number.
        sides.sort(key=lambda side: not side.weights)
        *others, last = sides if len(sides) > 1 else [*sides, _Sum()]
        return [self._constraint(side.plus(last, -1)) for side in others]

    def _constraint(self, difference: _Sum) -> Constraint:
        weights = {key: weight for key, weight in difference.weights.items() if weight}
        if not all(map(math.isfinite, [*weights.values(), difference.constant])):
            raise self._error("has a number that is too large", "Use smaller ones")
        if not weights:
            advice = "Name one, in backticks if it looks like a number"
            raise self._error("has a constraint on no term", advice)
        if len(weights) > 1 and (several := [key for key in weights if len(key) > 1]):
            example = quoted(self.names.names[several[0][0]])
            advice = f"Name one of them, such as {example}"
            raise self._error("combines a name that stands for several terms with another", advice)
        return Constraint(weights, 0 - difference.constant)

    def _sum(self) -> _Sum:
        total = self._product()
        while sign := self._take("+") or -self._take("-"):
            total = total.plus(self._product(), sign)
        return total

    def _product(self) -> _Sum:
        left = self._value()
        while power := self._take("*") or -self._take("/"):
            right = self._value()
            if right.weights and (left.weights or power < 0):
                advice = "Multiply terms by numbers only; an interaction is written a:b"
                raise self._error("is not linear in the coefficients", advice)
            if power < 0 and not right.constant:
                raise self._error("divides by zero", "Correct it")
            if right.weights:
                left, right = right, left
            left = left.times(right.constant if power > 0 else 1 / right.constant)
        return left

    def _value(self) -> _Sum:
        if not self._rest():
            raise self._error("ends where a term or a number is due")
        number = NUMBER.match(self.text, self.at)
        if terms := self._name(number.end() if number else self.at):
            return _Sum({terms: 1.0})
        if number and number.end() in self.ends:
            self.at = number.end()
            return _Sum(constant=float(number[0]))
        if self._rest()[0] not in "+-(":
            raise self._unknown()
        self.depth += 1
        if self.depth > MAX_DEPTH:
            raise self._error("is nested too deeply", "Use fewer signs and brackets")
        if sign := self._take("+") or -self._take("-"):
            value = self._value().times(sign)
        else:
            self._take("(")
            value = self._sum()
            if not self._take(")"):
                raise self._error("has a bracket that is not closed", "Close it")
        self.depth -= 1
        return value

    def _name(self, beyond: int) -> tuple[int, ...]:
        """The terms of the name that starts here and reaches `beyond` any number, if one does.

        An exact name comes first, so that a - b is no respelling of a column "a-b".
        """
        reach = self.at + 3 * self.names.longest + 60  # other spellings are longer
        ends = self.ends[bisect(self.ends, beyond) : bisect(self.ends, reach)]
        for exactly in (True, False):
            for end in reversed(ends):
                name = self.text[self.at : end]
                meaning: Meaning | None = self.names.find(name, exactly=exactly)
                if isinstance(meaning, str):
                    raise InputError(f"{quoted(name)} {meaning}.")
                if meaning:
                    self.at = end
                    return meaning
        return ()

    def _unknown(self) -> InputError:
        names = (self.text[self.at : end] for end in self.ends if end > self.at)
        balanced = (n for n in names if sum(map(n.count, "([")) <= sum(map(n.count, ")]")))
        name = next(balanced, self._rest())
        if name[0] in "*/=,)" or re.match(rf"{NUMBER.pattern}\s", name):
            return self._error(f"cannot be read from {quoted(self._rest(), 20)} on")
        return self.names.unknown(name)

    def _rest(self) -> str:
        """The start of what is still to be read, once any spaces have been passed."""
        while self.text[self.at : self.at + 1].isspace():
            self.at += 1
        return self.text[self.at : self.at + 60]

    def _take(self, symbol: str) -> int:
        """1 if the symbol comes next, which is then passed, and otherwise 0."""
        found = self._rest().startswith(symbol)
        self.at += found * len(symbol)
        return int(found)

    def _error(self, fault: str, advice: str = EXAMPLE) -> InputError:
        return InputError(f"The hypothesis {quoted(self.text)} {fault}. {advice}.")
