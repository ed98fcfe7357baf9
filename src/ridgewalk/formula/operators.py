"""Wilkinson and Rogers's algebra: the sets of terms that + - : * / and ^ make."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain
from typing import Any

from ridgewalk.errors import InputError
from ridgewalk.formula.factors import Factor, FactorReader
from ridgewalk.wording import bare

MAX_PRODUCTS = 5000

# A term is a set of factors, but is named in the order that they were written.
TermSet = dict[frozenset[Factor], tuple[Factor, ...]]


def term_set(terms: Iterable[tuple[Factor, ...]]) -> TermSet:
    found: TermSet = {}
    for term in terms:
        found.setdefault(frozenset(term), tuple(dict.fromkeys(term)))
    return found


def check_products(count: int) -> None:
    if count > MAX_PRODUCTS:
        raise InputError(
            f"The formula's products make over {MAX_PRODUCTS:,} terms, which is the limit. "
            "Cross fewer columns or levels."
        )


def symbol(node: Any) -> str:
    """The operator of a node of formulaic's tree; nothing for a leaf."""
    return str(node.operator.symbol) if hasattr(node, "operator") else ""


def summands(node: Any) -> Iterator[tuple[bool, Any]]:
    """Each operand of a run of + and -, with whether it is added."""
    later = []
    while symbol(node) in ("+", "-"):  # a loop, as a run may be longer than Python recurses
        later.append((symbol(node) == "+", node.args[-1]))
        node = node.args[0] if len(node.args) == 2 else None
    yield from [] if node is None else [(True, node)]
    yield from reversed(later)


@dataclass(frozen=True)
class Algebra:
    """`others` are the factors that a dot stands for."""

    reader: FactorReader
    others: tuple[Factor, ...]

    def right_side(self, node: Any) -> tuple[TermSet, bool]:
        """The terms, and whether there is an intercept."""
        intercept, rest = True, []
        for added, each in summands(node):
            if not symbol(each) and each.token in ("0", "1"):
                intercept = added == (each.token == "1")
            else:
                rest.append((added, each))
        return self._sum(rest), intercept

    def terms(self, node: Any) -> TermSet:
        operator = symbol(node)
        if not operator:
            factors = self.others if node.token == "." else [self.reader.factor(node.token)]
            return term_set((factor,) for factor in factors)
        if operator in ("+", "-"):
            return self._sum(summands(node))
        if operator in ("^", "**"):
            return self._power(*node.args)
        if operator in ("~", "|"):
            raise InputError(f"The formula has a second {operator}. Write it as y ~ a + b | firm.")
        left, right = map(self.terms, node.args)
        if operator == ":":
            return _crossed(left, right)
        if operator == "*":
            return term_set(chain(left.values(), right.values(), _crossed(left, right).values()))
        if operator == "in":  # a %in% b is a:b
            return _crossed(left, _as_one(right))
        return term_set(chain(left.values(), _crossed(_as_one(left), right).values()))  # a + a:b

    def _sum(self, operands: Iterable[tuple[bool, Any]]) -> TermSet:
        total: TermSet = {}
        for added, node in operands:
            for key, term in self.terms(node).items():
                total.setdefault(key, term) if added else total.pop(key, None)
        return total

    def _power(self, base: Any, exponent: Any) -> TermSet:
        """All products of up to so many of the terms."""
        terms = self.terms(base)
        if symbol(exponent) or not exponent.token.isdecimal() or not exponent.token.strip("0"):
            raise InputError("The formula has ^ with no whole number. For a power, write I(a^0.5).")
        if not symbol(base) and base.token != ".":
            name = self.reader.syntax.restored(base.token)
            power = bare(f"I({name}^{exponent.token})")
            why = f"Outside I(), ^ crosses terms. For a power, write {power}."
            raise self.reader.syntax.refusal(f"{base.token}^{exponent.token}", why)
        found = terms
        for _ in range(min(int(exponent.token[:9]), len(terms)) - 1):
            found = term_set(chain(found.values(), _crossed(found, terms).values()))
        return found


def _as_one(terms: TermSet) -> TermSet:
    return term_set([tuple(chain(*terms.values()))])


def _crossed(left: TermSet, right: TermSet) -> TermSet:
    found: TermSet = {}
    for first in left.values():
        for key, term in term_set(first + second for second in right.values()).items():
            found.setdefault(key, term)
        check_products(len(found))
    return found
