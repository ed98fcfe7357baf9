"""A formula, as the variables that it needs and the terms that it makes of them."""

import math
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain, product
from typing import Any, NamedTuple

from ridgewalk.errors import InputError
from ridgewalk.formula.expressions import Expression, arguments_of, columns_in, name_of
from ridgewalk.formula.factors import SEASONS, Factor, FactorReader, Part
from ridgewalk.formula.operators import Algebra, check_products, summands, symbol
from ridgewalk.formula.syntax import Syntax
from ridgewalk.wording import quoted


class Power(NamedTuple):
    variable: str
    exponent: int = 1


Term = tuple[Power, ...]


@dataclass(frozen=True)
class Formula:
    """A variable is a column, or is `derived` from columns. A term is a product of their powers.

    Attributes:
        derived: A column that is both a number and a category is derived as "C(name)".
        categories: The variables that are declared so, each with its base level if it has one.
        named: The variables that were written out, and not reached by a dot or a season.
        dates: The columns whose season is that of the calendar.
    """

    target: str
    terms: tuple[Term, ...]
    intercept: bool = True
    absorbed: tuple[str, ...] = ()
    smooth: tuple[str, ...] = ()
    derived: Mapping[str, Expression] = field(default_factory=dict)
    categories: Mapping[str, str | None] = field(default_factory=dict)
    named: frozenset[str] = frozenset()
    dates: frozenset[str] = frozenset()

    @property
    def variables(self) -> tuple[str, ...]:
        each = (power.variable for term in self.terms for power in term)
        return tuple(dict.fromkeys((*each, *self.absorbed)))

    @cached_property
    def arguments(self) -> tuple[str, ...]:
        return arguments_of(self.derived.values())

    def derived_among(self, variables: Collection[str]) -> dict[str, Expression]:
        """Those of these variables that are derived, and the target if it is."""
        return {n: each for n, each in self.derived.items() if n == self.target or n in variables}

    def columns_in(self, variables: Iterable[str]) -> list[str]:
        """The table's columns that these are, or are computed from."""
        each = (columns_in(self.derived.get(name, name)) for name in variables)
        return list(dict.fromkeys(chain(*each)))

    def with_levels_of(self, column: str) -> "Formula":
        """With a category in place of a column that is still read as numbers for another use."""
        if column in self.smooth:
            raise InputError(f"{quoted(column)} cannot be both a category and a curve.")
        new = {column: levels_of(column)}
        terms = (tuple(Power(new.get(name, name), n) for name, n in term) for term in self.terms)
        derived = {**self.derived, new[column]: column}
        return replace(self, terms=tuple(dict.fromkeys(terms)), derived=derived)


def levels_of(column: str) -> str:
    return f"C({column})"


def parse(
    text: str,
    target: str | None = None,
    match: Callable[[str], str] = str,
    others: Sequence[str] = (".",),
    excluded: Collection[str] = (),
    numbers: Collection[str | None] = (),
) -> Formula:
    """Without a table, names stand as they are written.

    Args:
        target: For a formula with no left side.
        match: Gives the table's own name for a column.
        others: The columns that a dot may stand for.
        excluded: Columns whose terms are left out.
        numbers: Columns that are read as numbers for some other purpose.
    """
    reader = FactorReader(Syntax(text), match)
    try:
        left, right, behind = _sides(reader.syntax.tree())
        y = _target(reader, left, target)
        absorbed = tuple(_absorbed(reader, *summand) for summand in summands(behind))
        spelt_out = [*chain(*Algebra(reader, ()).right_side(right)[0].values()), *absorbed]
        taken = {*columns_in(y), *(f.parts[0].name for f in spelt_out if f.kind == "category")}
        dot = tuple(Factor.of(name) for name in others if name not in taken)
        terms, intercept = Algebra(reader, dot).right_side(right)
    except RecursionError:
        raise InputError("The formula is nested too deeply. Write it with fewer steps.") from None
    kept = [term for term in terms.values() if _columns(term).isdisjoint(excluded)]
    factors = [*chain(*kept), *absorbed]
    _check(y, kept, factors)

    numeric = _columns(f for f in factors if f.kind != "category") | {*numbers}
    numeric |= {*arguments_of(factor.parts[0].expression for factor in factors)}

    def name(factor: Factor, part: Part) -> str:
        both = factor.kind == "category" and part.name in numeric
        return levels_of(part.name) if both else part.name

    def first_names(some: Iterable[Factor], kind: str) -> dict[str, str | None]:
        by_base = sorted((f for f in some if f.kind == kind), key=lambda f: f.base is not None)
        return {name(f, f.parts[0]): f.base for f in by_base}

    variables = {name(f, part): part.expression for f in factors for part in f.parts}
    derived = {n: e for n, e in {name_of(y): y, **variables}.items() if n != e}
    if clash := derived.keys() & {*columns_in(y), *_columns(factors)}:
        raise InputError(f"{quoted(min(clash))} is both a column and a term. Rename the column.")
    return Formula(
        target=name_of(y),
        terms=_expanded(kept, name),
        intercept=intercept,
        absorbed=tuple(first_names(absorbed, "category")),
        smooth=tuple(first_names(factors, "curve")),
        derived=derived,
        categories=first_names(factors, "category"),
        named=frozenset(name(f, f.parts[0]) for f in spelt_out if f.kind not in SEASONS),
        dates=frozenset(_columns(f for f in factors if f.kind == "calendar")),
    )


def _sides(tree: Any) -> tuple[Any, Any, Any]:
    """Of left ~ right | absorbed. Those that are not there are None."""
    if tree is None:
        raise InputError("The formula is empty. Write it as in y ~ a + log(b).")
    left, right = None, tree
    if symbol(tree) == "~":
        left, right = tree.args if len(tree.args) == 2 else (None, *tree.args)
    return (left, right.args[0], right.args[1]) if symbol(right) == "|" else (left, right, None)


def _target(reader: FactorReader, left: Any, given: str | None) -> Expression:
    if left is None and given is None:
        raise InputError("The formula does not say what is to be predicted. Begin it with y ~.")
    if symbol(left):
        raise InputError(
            "The formula has several terms before ~. Give one target, with any arithmetic in I()."
        )
    column = None if given is None else reader.match(str(given))
    y = reader.variable(reader.syntax.python(left.token)) if left else column or ""
    if column is not None and column.casefold() not in map(str.casefold, columns_in(y)):
        raise InputError(f"The formula does not predict {quoted(column)}. Drop --target.")
    return y


def _absorbed(reader: FactorReader, added: bool, node: Any) -> Factor:
    factor = reader.factor(node.token) if added and not symbol(node) else None
    if not factor or factor.kind not in ("plain", "category") or factor.parts[-1].exponent > 1:
        raise InputError(
            "After | a formula takes categories to absorb, as in | firm + year. For an effect of "
            "each pair of levels, put C(region):C(year) before the |."
        )
    return Factor(factor.parts, "category")


def _columns(factors: Iterable[Factor]) -> set[str]:
    return {c for factor in factors for part in factor.parts for c in columns_in(part.expression)}


def _check(y: Expression, terms: list[tuple[Factor, ...]], factors: list[Factor]) -> None:
    for curve in (f for term in terms if len(term) > 1 for f in term if f.kind == "curve"):
        name = curve.parts[0].name
        raise InputError(
            f"The formula crosses {quoted(f's({name})')} with another term, which a curve cannot "
            f"be. Cross {quoted(f'poly({name}, 3)')} instead."
        )
    if len(own := columns_in(y)) == 1 and own[0] in _columns(factors):
        raise InputError(f"The formula has {quoted(own[0])} on both sides. Take it off the right.")
    sizes = (math.prod(len(factor.parts) for factor in term) for term in terms if len(term) > 1)
    check_products(sum(sizes))


def _expanded(
    terms: list[tuple[Factor, ...]], name: Callable[[Factor, Part], str]
) -> tuple[Term, ...]:
    """poly(a, 2):b is a:b and a^2:b. Powers of one variable multiply."""
    found: dict[frozenset[Power], Term] = {}
    for factors in terms:
        for parts in product(*(factor.parts for factor in factors)):
            exponents = Counter[str]()
            for factor, part in zip(factors, parts, strict=True):
                exponents[name(factor, part)] += part.exponent
            term = tuple(Power(*each) for each in exponents.items())
            found.setdefault(frozenset(term), term)
    return tuple(found.values())
