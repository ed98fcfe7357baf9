"""What one column does to a model's prediction."""

from typing import cast

import numpy as np

from ridgewalk.data.features import FeatureMap
from ridgewalk.errors import InputError
from ridgewalk.formula.contrasts import Product
from ridgewalk.formula.expressions import Call, columns_in, evaluate
from ridgewalk.inference.covariance import is_undetermined, quantile
from ridgewalk.inference.effect import Effect
from ridgewalk.inference.wald import degrees_of_freedom, rests_on_pinned
from ridgewalk.model.layout import Slot, mean_row, products_of, slots_of
from ridgewalk.model.record import NO_DF, Record, Term
from ridgewalk.names import match_names
from ridgewalk.numerics.arrays import Array
from ridgewalk.tables.columns import Category, Column, Quantity
from ridgewalk.wording import listed, quoted

POINTS, POINTS_OF_A_FUNCTION = 200, 2000  # a season may repeat many times
MOST_SETTINGS = 20  # levels at which a crossed effect is measured


def columns_of_effects(record: Record) -> dict[str, Column]:
    """The categories, and the table's columns that the other variables are made of."""
    encoding, inputs, found = record.encoding, record.encoding.inputs, dict[str, Column]()
    for variable in encoding.variables:
        own = [] if isinstance(variable, Category) else encoding.columns_in(variable.name)
        for name, column in [(n, inputs[n]) for n in own] or [(variable.name, variable)]:
            found.setdefault(name, column)
    return found


def columns_with_effects(record: Record) -> list[str]:
    each = columns_of_effects(record).items()
    varying = (name for name, f in each if isinstance(f, Category) or f.low < f.high)
    unknown = {*record.encoding.absorbed, *_explained_columns(record)}
    return [name for name in varying if name not in unknown]


def _explained_columns(record: Record) -> set[str]:
    """Their own effects are within the absorbed levels', even if their products have terms."""
    encoding = record.encoding
    made_of = (column for name in encoding.explained for column in encoding.columns_in(name))
    return {*encoding.explained, *made_of} - {*encoding.absorbed}


def terms_beyond_levels(record: Record, column: str | None = None) -> list[Term]:
    """The products of a column whose own effect the absorbed levels have taken, as is the
    treatment of a difference in differences; or those of all such columns."""
    encoding = record.encoding
    columns = {column} if column else _explained_columns(record)

    def has_one(product: Product) -> bool:
        return any(columns & {*encoding.columns_in(name)} for name, *_ in product.factors)

    names = {term.name for term in products_of(encoding) if has_one(term.product)}
    return [term for term in record.terms if term.name in names]


def terms_by_column(record: Record) -> dict[str, list[Term]]:
    """The listed terms that are made of each variable alone, its own value first."""
    terms: dict[str, list[Term]] = {name: [] for name in record.encoding.names}
    for term in record.terms:
        if term.column in terms:
            terms[term.column].append(term)
    return terms


def bent_columns(record: Record) -> list[str]:
    """Those whose curve has not been shrunk to a straight line."""
    return [band.column for band in record.bands if band.kind == "curve" and band.df >= NO_DF]


def stands_alone(record: Record, column: str) -> bool:
    """Whether a formula makes no other terms of it."""
    encoding = record.encoding
    return column not in (*encoding.crossed, *(argument.name for argument in encoding.arguments))


def effect_ranges(record: Record) -> dict[str, float]:
    """How far the prediction moves as each column goes through its values."""
    terms, columns = terms_by_column(record), columns_of_effects(record)
    off, bent = {band.column for band in record.bands if band.df < NO_DF}, bent_columns(record)
    values_only = record.model_copy(update={"spread": None})

    def size(name: str, column: Column) -> float:
        curved = isinstance(column, Quantity) and (record.degree > 1 or name in bent)
        if curved or not stands_alone(record, name):
            return float(np.ptp(_effect(values_only, column).value))
        own = [term.coefficient for term in terms[name]]
        if isinstance(column, Category):
            return 0.0 if name in off else float(np.ptp(own + [0] * column.reference))
        return abs(own[0]) * (column.high - column.low)

    return {name: size(name, columns[name]) for name in columns_with_effects(record)}


def widest_effect(record: Record, name: str) -> tuple[float, str]:
    """The largest range of a number's effect, as one variable that it is crossed with takes each
    of its levels or the ends of its range; and where that is, in words."""
    encoding, column, found = record.encoding, columns_of_effects(record)[name], [(0.0, "")]
    crossed = ({factor for factor, *_ in product.factors} for product in encoding.products)
    partners = {other for each in crossed if name in each for other in each} - {name}
    values_only = record.model_copy(update={"spread": None})
    for other in encoding.variables if isinstance(column, Quantity) else ():
        settings = _settings(other) if other.name in partners else {}
        for words, slots in settings.items():
            size = np.ptp(_of_values(values_only, cast(Quantity, column), slots).value)
            found.append((float(size), f"{quoted(other.name)} is {words}"))
    return max(found)


def _settings(variable: Column) -> dict[str, dict[Slot, float]]:
    if isinstance(variable, Quantity):
        ends = {"least": variable.low, "greatest": variable.high}
        return {words: {(variable.name, None): value} for words, value in ends.items()}
    levels = variable.levels
    commonest = (levels[k] for k in np.argsort(variable.shares)[-MOST_SETTINGS:])
    return {
        quoted(own or "missing"): {(variable.name, each): float(each == own) for each in levels}
        for own in commonest
    }


def effect_of(record: Record, name: str) -> Effect:
    columns = columns_of_effects(record)
    column = columns[match_names([name], list(columns), "The model")[0]]
    if column.name in _explained_columns(record):
        terms = [quoted(term.name) for term in terms_beyond_levels(record, column.name)]
        raise InputError(
            f"The absorbed levels take in the effect of {quoted(name)} by itself."
            + f" For what is left, see the coefficient of {listed(terms)}." * bool(terms)
        )
    if isinstance(column, Quantity) and column.low == column.high:
        raise InputError(f"{quoted(name)} has one value, and so no effect but that of its gaps.")
    return _effect(record, column)


def _effect(record: Record, column: Column) -> Effect:
    if isinstance(column, Quantity):
        return _of_values(record, column)
    alone = stands_alone(record, column.name)
    x = np.array([level or "missing" for level in column.levels])
    figures = _of_levels(record, column) if alone else _of_crossed_levels(record, column)
    return Effect(column.name, record.encoding.target, "category", x, *figures)


def _of_levels(record: Record, category: Category) -> tuple[Array, Array, Array]:
    """A reference level's effect is 0. Absorbed levels are not listed, and have no intervals."""
    encoding, first = record.encoding, int(category.reference)
    value, lower, upper = np.zeros((3, len(category.levels)))
    if category.name in encoding.absorbed:
        lower[:] = upper[:] = np.nan
        if category.coded and record.level_effects:
            value[:] = record.level_effects[:-1]  # the last is the average level's
        else:
            start = 1 + encoding.sources.index(category.name)  # after the intercept
            value[first:] = record.equation.high[start : start + len(category.slots)]
    else:
        terms = terms_by_column(record)[category.name][: len(value) - first]
        figures = np.array([(term.coefficient, term.lower, term.upper) for term in terms], float)
        value[first:], lower[first:], upper[first:] = figures.T
    return value, lower, upper


def _of_crossed_levels(record: Record, category: Category) -> tuple[Array, Array, Array]:
    """A level's own coefficient is for other factors of 0, which may be far from any row."""
    encoding = record.encoding
    means = np.array(mean_row(encoding, {*encoding.names} - {category.name}))
    X = np.tile(means, (len(category.levels), 1))
    for j, (name, level) in enumerate(slots_of(encoding)):
        if name == category.name:
            X[:, j] = np.array(category.levels) == level
    from_first = category.reference and not category.coded
    figures = _measured(record, X, X[0] if from_first else means, [])
    if category.name not in encoding.absorbed:
        return figures
    value = figures[0] + (_of_levels(record, category)[0] if category.coded else 0)
    return value, value * np.nan, value * np.nan


def _of_values(record: Record, quantity: Quantity, at: dict[Slot, float] | None = None) -> Effect:
    """The other columns are `at` these values or their means, and the column's own terms are
    measured from theirs."""
    encoding, name = record.encoding, quantity.name
    made = {
        j: encoding.derived.get(variable, variable)
        for j, (variable, level) in enumerate(slots_of(encoding))
        if level is None and name in encoding.columns_in(variable)
    }
    points = POINTS_OF_A_FUNCTION if any(isinstance(e, Call) for e in made.values()) else POINTS
    knots = next((s.knots for s in record.splines if made.get(s.column) == name), ())
    x = np.union1d(np.linspace(quantity.low, quantity.high, points), knots)
    columns = {each.name: np.array([each.mean]) for each in encoding.arguments} | {name: x}
    each = zip(slots_of(encoding), mean_row(encoding, encoding.names), strict=True)
    means = np.array([(at or {}).get(slot, mean) for slot, mean in each])
    X = np.tile(means, (len(x), 1))
    for j, expression in made.items():
        X[:, j] = evaluate(expression, columns)
    defined = np.isfinite(X).all(axis=1)
    if not defined.any():  # as for log(a - b), with b at its mean
        x, X, defined = np.array([quantity.mean]), means[None], np.array([True])
    own = [j for j, expression in made.items() if columns_in(expression) == (name,)]
    figures = _measured(record, X[defined], means, own)
    return Effect(name, encoding.target, quantity.kind, x[defined], *figures)


def _crossed(features: FeatureMap, own: list[int]) -> dict[int, list[int]]:
    """The features that are one of the `own` columns' times one of the others', with those two."""
    position = {source: j for j, source in reversed(list(enumerate(features.sources)))}
    parts = {
        j: [tuple(k for k in source if (k in own) == side) for side in (True, False)]
        for j, source in enumerate(features.sources)
    }
    return {j: [position[s] for s in two] for j, two in parts.items() if position.keys() >= {*two}}


def _measured(record: Record, X: Array, start: Array, own: list[int]) -> tuple[Array, Array, Array]:
    """The change in the fit from one row to each of X, with its interval. The features that are
    made of the `own` columns start from their means instead, and so do such factors of others."""
    equation, covariance = record.equation_of_columns(), record.to_covariance()
    features = covariance.feature_map if covariance else equation.feature_map
    origin = features.exactly(start[None])[0]
    if covariance:
        made = list(features.made_of(own))
        origin.high[made], origin.low[made] = covariance.mean.high[made], covariance.mean.low[made]
        for j, factors in _crossed(features, own).items():
            origin.high[j], origin.low[j] = origin.high[factors].prod(), 0
    change = features.centred(X, origin, exact=True)
    value, half = change @ equation.in_terms_of(features).high[1:, 0], np.full(len(X), np.nan)
    if apart := equation.departure:
        value += (apart(X) - apart(start[None]))[:, 0]
    if covariance and record.spread:
        errors = record.spread.sandwich()
        q = change @ covariance.root
        if apart := covariance.departure:
            q += apart(X) - apart(start[None])
        q = np.pad(q, [(0, 0), (1, 0)])  # the intercept has no part in a change
        reach = quantile(record.level, degrees_of_freedom(q, errors))
        squares = reach**2 * np.maximum(np.vecdot(q @ errors.meat, q), 0)
        for spline, band, coef in record.fitted_splines:
            bend = spline.bridge(X[:, spline.column], coef, covariance.sigma**2 / band.alpha)
            squares += quantile(record.level, max(band.df, 1)) ** 2 * bend * (spline.column in own)
        half = np.sqrt(squares)
        half[rests_on_pinned(q, errors.pinned)] = np.nan
        if (unknowns := record.spread.unknowns) and unknowns.null:
            half[is_undetermined(change, np.array(unknowns.null))] = np.nan
    return value, value - half, value + half
