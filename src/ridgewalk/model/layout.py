"""Where a table's variables are in X, and which of them each feature is made of."""

import math
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from ridgewalk.data.features import Crossed, FeatureMap, Indicators
from ridgewalk.data.levels import split_levels
from ridgewalk.data.polynomial import polynomial
from ridgewalk.data.products import Products
from ridgewalk.data.recentred import Recentred
from ridgewalk.data.splines import Curved, Spline
from ridgewalk.formula.contrasts import Product
from ridgewalk.formula.operators import check_products
from ridgewalk.names import distinct_names
from ridgewalk.numerics.arrays import Array, Indices
from ridgewalk.tables.columns import Category, Quantity
from ridgewalk.tables.encoding import Encoding
from ridgewalk.tables.parse.levels import MISSING

Slot = tuple[str, str | None]  # a variable, and its level or None for its value


class ProductTerm(NamedTuple):
    product: Product
    name: str
    slots: tuple[Slot, ...]  # with one for each power


def feature_map_of(
    encoding: Encoding, degree: int = 1, splines: tuple[Spline, ...] = (), recentred: bool = False
) -> FeatureMap:
    """Only numbers and dates are raised to powers."""
    raised, highest, categories, start = [], [], [], 0
    for feature in encoding.features:
        if isinstance(feature, Quantity) and None in feature.slots:
            raised.append(start)
            highest += [(start, feature.distinct - 1)] if feature.distinct else []
        elif isinstance(feature, Category) and feature.slots and not feature.zero_mean:
            stop = start + len(feature.slots)
            categories.append(Indicators(start, stop, feature.reference, alike=feature.band))
        start += len(feature.slots)
    base = polynomial(start, encoding.terms, degree, raised, tuple(highest))
    base = _with_products(encoding, recentred) if encoding.products else base
    base = Recentred.of(base, _centre(encoding)) if recentred else base
    crossed = tuple(_crossed(encoding, base))
    return replace(Curved.of(base, splines), categories=tuple(categories), crossed=crossed)


def _crossed(encoding: Encoding, features: FeatureMap) -> Iterator[Crossed]:
    names = encoding.crossed
    categories = {
        f.name: f for f in encoding.variables if isinstance(f, Category) and f.name in names
    }
    if not categories:
        return
    slots = slots_of(encoding)
    terms = [(), *(tuple(sorted((slots[j] for j in each), key=str)) for each in features.sources)]
    position = {term: j for j, term in reversed(list(enumerate(terms)))}
    for name, category in categories.items():
        found = defaultdict[tuple[Slot, ...], dict[str | None, int]](dict)
        for j, term in enumerate(terms):
            if (level := dict(term).get(name)) is not None:
                found[tuple(slot for slot in term if slot[0] != name)][level] = j
        groups = (
            (position.get(rest), *map(own.get, category.levels)) for rest, own in found.items()
        )
        yield Crossed(category.shares, tuple(groups), category.zero_mean)


def _with_products(encoding: Encoding, recentred: bool) -> Products:
    slots, terms = slots_of(encoding), list(products_of(encoding))
    column = {slot: j for j, slot in reversed(list(enumerate(slots)))}  # a feature's, if it can be
    names = distinct_names([*encoding.terms, *(term.name for term in terms)])[-len(terms) :]
    sources = (tuple(sorted(column[slot] for slot in term.slots)) for term in terms)
    products = tuple(zip(names, sources, strict=True))
    own: Any = dict(products=products, means=_centre(encoding))
    own["absorbed"] = tuple(
        j for j, (n, _) in enumerate(slots) if recentred and n in encoding.absorbed
    )
    return Products(len(slots), encoding.terms, **own)


def _centre(encoding: Encoding) -> tuple[float, ...]:
    """Indicators stay as they are."""
    each = zip(slots_of(encoding), mean_row(encoding), strict=True)
    return tuple(mean if level is None else 0.0 for (_, level), mean in each)


def products_of(encoding: Encoding) -> Iterator[ProductTerm]:
    """Named as in a:d[level]. The first factor's levels change fastest, as in R."""
    categories = {f.name: f for f in encoding.variables if isinstance(f, Category)}

    def choices(name: str, exponent: int, reference: bool) -> list[tuple[str, list[Slot]]]:
        if category := categories.get(name):
            return [
                (category.term(level), [(name, level)]) for level in category.levels[reference:]
            ]
        return [(name + f"^{exponent}" * (exponent > 1), [(name, None)] * exponent)]

    for each in encoding.products:
        factors = [choices(*factor) for factor in each.factors]
        check_products(math.prod(map(len, factors)))
        for chosen in (found[::-1] for found in product(*factors[::-1])):
            slots = tuple(slot for _, own in chosen for slot in own)
            yield ProductTerm(each, ":".join(name for name, _ in chosen), slots)


def slots_of(encoding: Encoding) -> list[Slot]:
    """What each column of X holds, but for a coded category."""
    return [(variable.name, slot) for variable in encoding.variables for slot in variable.slots]


def gap_columns(encoding: Encoding) -> dict[str, int]:
    """The column of X that marks each variable's gaps, for those that have one."""
    return {name: j for j, (name, slot) in enumerate(slots_of(encoding)) if slot == MISSING}


def levels_in(encoding: Encoding, category: Category, X: Array) -> Indices:
    """Each row's level by number, where that is known. Of two codings, the first is read."""
    if category.coded:
        return split_levels(X)[1]
    numbers = np.arange(category.reference, len(category.levels))
    own = [j for j, (name, _) in enumerate(slots_of(encoding)) if name == category.name]
    return np.asarray(X[:, own[: len(numbers)]] @ numbers).astype(np.intp)


def variables_of(encoding: Encoding, feature_map: FeatureMap) -> list[tuple[str, ...]]:
    """Those that each feature is made of."""
    slots = slots_of(encoding)
    return [tuple(sorted({slots[j][0] for j in each})) for each in feature_map.sources]


def columns_of(encoding: Encoding, feature_map: FeatureMap) -> list[str | None]:
    """The variable that each feature is made of; None for a product of several."""
    return [names[0] if len(names) == 1 else None for names in variables_of(encoding, feature_map)]


def mean_row(encoding: Encoding, by_rows: Collection[str] = ()) -> list[float]:
    """Of X, but for a coded category. A band's levels count alike, unless it is `by_rows`."""

    def means(f: Quantity | Category) -> Sequence[float]:
        if isinstance(f, Category):
            shares = f.row_shares if f.row_shares and f.name in by_rows else f.shares
            return () if f.coded else shares[f.reference :]
        return [f.mean if slot is None else f.missing_share for slot in f.slots]

    return [mean for variable in encoding.variables for mean in means(variable)]
