"""A formula's terms, once the table has shown which of its variables are categories."""

import math
from collections.abc import Collection, Iterator

import polars as pl

from ridgewalk.errors import InputError
from ridgewalk.formula.contrasts import Coded, Product, full_rank
from ridgewalk.formula.formula import Formula, Power, Term
from ridgewalk.formula.operators import check_products
from ridgewalk.tables.columns import Category, Column, Quantity
from ridgewalk.tables.encoding import Encoding
from ridgewalk.tables.parse.levels import read_levels
from ridgewalk.tables.profile import TableProfile
from ridgewalk.wording import listed, quoted


def bases_of(formula: Formula, plain: Encoding) -> dict[str, str]:
    """The reference levels that the formula asks for."""
    same, asked = _same(plain), formula.categories
    return {same.get(name, name): base for name, base in asked.items() if base is not None}


def expanded(
    plain: Encoding, profile: TableProfile, intercept: bool, unreferenced: Collection[str]
) -> Encoding:
    """With the formula's terms in place of one for each variable.

    Each level of the `unreferenced` categories has a column, whatever that does to the rank.
    """
    formula = profile.selection.formula
    same, bases = _same(plain), bases_of(formula, plain)
    variables = {f.name: _rebased(f, bases.get(f.name)) for f in plain.features}
    for name, column in plain.derived.items():
        if isinstance(column, str) and name in variables:  # C(year) has terms such as year[2020]
            variables[name] = variables[name].model_copy(update={"label": column})
    absorbed = tuple(dict.fromkeys(same.get(name, name) for name in plain.absorbed))
    levels = {n: len(f.levels) for n, f in variables.items() if isinstance(f, Category)}
    terms = list(_usable(formula, profile, variables, same))
    _check_dates(formula, profile)
    # Before the coding, which takes 2ᵏ steps for a term of k categories.
    sizes = (math.prod(levels.get(p.variable, 1) for p in term) for term in terms if len(term) > 1)
    check_products(sum(sizes))

    features: dict[str, Column] = {}
    products: list[Product] = []
    for coded in full_rank(terms, levels, intercept, absorbed):
        own = coded._replace(referenced=coded.referenced - {*unreferenced})
        redundant = _size(own, levels) - _size(coded, levels)
        if (product := _product(own, len(features), redundant)).name in plain.explained:
            continue
        if own.term == (Power(name := product.name),):
            features[name] = _with_reference(variables[name], name in own.referenced)
        else:
            products.append(product)
    features |= {name: _with_reference(variables[name], True) for name in absorbed}

    operands: dict[str, Column] = {}
    for name, _, reference in (factor for product in products for factor in product.factors):
        variable, main = variables[name], features.get(name)
        if isinstance(variable, Category):
            if not isinstance(main, Category) or name in absorbed or main.reference > reference:
                operands[name] = _with_reference(variable, False)
        elif main is not variable:
            operands[name] = variable.model_copy(update={"missing_share": 0.0})
            if variable.missing_share:  # a term for its gaps, and none for its value
                point = {"low": variable.mean, "high": variable.mean}
                features[name] = variable.model_copy(update=point)
    return plain.model_copy(
        update={
            "features": tuple(features.values()),
            "operands": tuple(operands.values()),
            "products": tuple(products),
            "absorbed": absorbed,
            "derived": {name: each for name, each in plain.derived.items() if name not in same},
        }
    )


def _same(plain: Encoding) -> dict[str, str]:
    """C(d) beside d is d, if that is a category anyway."""
    categories = {f.name for f in plain.features if isinstance(f, Category)}
    return {n: c for n, c in plain.derived.items() if isinstance(c, str) and c in categories}


def _usable(
    formula: Formula, profile: TableProfile, variables: dict[str, Column], same: dict[str, str]
) -> Iterator[Term]:
    """A variable that was left out takes its products with it, unless they were asked for."""
    for written in formula.terms:
        term = tuple(dict.fromkeys(Power(same.get(name, name), k) for name, k in written))
        lacking = [name for name, _ in term if not _varies(variables.get(name))]
        if not lacking or (term == (Power(lacking[0]),) and lacking[0] in variables):
            yield term
        elif len(term) > 1 and lacking[0] in formula.named:
            raise InputError(
                f"The formula crosses {quoted(lacking[0])}, which is "
                f"{profile.left_out.get(lacking[0], 'constant')} in the rows used. Take it out."
            )
        for name in (n for n, k in term if k > 1 and isinstance(variables.get(n), Category)):
            raise InputError(f"The formula has a power of {quoted(name)}, which is a category.")


def _varies(variable: Column | None) -> bool:
    return variable is not None and (isinstance(variable, Category) or None in variable.slots)


def _check_dates(formula: Formula, profile: TableProfile) -> None:
    for name in (name for name in sorted(formula.dates) if profile.kinds[name] == "number"):
        raise InputError(
            f"{quoted(name)} holds numbers and not dates, so its season needs a period in its own "
            f"units, as in {quoted(f'season({name}, 12)')}."
        )


def _rebased(variable: Column, base: str | None) -> Column:
    """With the base level first."""
    if base is None or isinstance(variable, Quantity):
        return variable
    if (first := variable.find(read_levels(pl.Series([base]))).item()) < 0:
        raise InputError(
            f"{quoted(variable.name)} has no level {quoted(base)} in the rows used. Give one of "
            f"{listed(map(quoted, filter(None, variable.levels)))}."
        )
    order = sorted(range(len(variable.levels)), key=lambda k: k != first)
    moved = {
        name: tuple(getattr(variable, name)[k] for k in order) for name in ("levels", "shares")
    }
    return variable.model_copy(update=moved)


def _with_reference(variable: Column, reference: bool) -> Column:
    if isinstance(variable, Quantity):
        return variable
    return variable.model_copy(update={"reference": reference})


def _size(coded: Coded, levels: dict[str, int]) -> int:
    return math.prod(levels.get(name, 1) - (name in coded.referenced) for name, _ in coded.term)


def _product(coded: Coded, after: int, redundant: int) -> Product:
    factors = tuple((name, exponent, name in coded.referenced) for name, exponent in coded.term)
    return Product(factors=factors, after=after, redundant=redundant)
