"""What one column does to a model's prediction."""

import numpy as np

from ridgewalk.errors import InputError
from ridgewalk.inference.covariance import quantile
from ridgewalk.inference.effect import Effect
from ridgewalk.model.record import NO_DF, Record, Term
from ridgewalk.model.terms import mean_row
from ridgewalk.tables.columns import Category, Quantity
from ridgewalk.tables.io.header import match_names
from ridgewalk.wording import quoted

POINTS = 200


def columns_with_effects(record: Record) -> list[str]:
    encoding = record.encoding
    varying = (f for f in encoding.features if isinstance(f, Category) or f.low < f.high)
    return [f.name for f in varying if f.name not in encoding.absorbed]


def terms_by_column(record: Record) -> dict[str, list[Term]]:
    """The listed terms that are made of each column alone, its own value first."""
    terms: dict[str, list[Term]] = {name: [] for name in record.encoding.columns}
    for term in record.terms:
        if term.column in terms:
            terms[term.column].append(term)
    return terms


def bent_columns(record: Record) -> list[str]:
    """Those whose curve has not been shrunk to a straight line."""
    return [band.column for band in record.bands if band.kind == "curve" and band.df >= NO_DF]


def is_straight(record: Record, column: str) -> bool:
    return record.degree == 1 and column not in bent_columns(record)


def effect_ranges(record: Record) -> dict[str, float]:
    """How far the prediction moves as each column goes through its values."""
    terms, names = terms_by_column(record), set(columns_with_effects(record))
    off = {band.column for band in record.bands if band.df < NO_DF}
    values_only = record.model_copy(update={"spread": None})

    def size(feature: Quantity | Category) -> float:
        own = [term.coefficient for term in terms[feature.name]]
        if isinstance(feature, Category):
            return 0.0 if feature.name in off else float(np.ptp(own + [0] * feature.reference))
        if is_straight(record, feature.name):
            return abs(own[0]) * (feature.high - feature.low)
        return float(np.ptp(_of_values(values_only, feature).value))

    return {f.name: size(f) for f in record.encoding.features if f.name in names}


def effect_of(record: Record, column: str) -> Effect:
    (name,) = match_names([column], record.encoding.columns, "The model")
    feature = record.encoding.features[record.encoding.columns.index(name)]
    if isinstance(feature, Category):
        return _of_levels(record, feature)
    if feature.low == feature.high:
        raise InputError(f"{quoted(name)} has one value, and so no effect but that of its gaps.")
    return _of_values(record, feature)


def _of_levels(record: Record, category: Category) -> Effect:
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
    levels = np.array([level or "missing" for level in category.levels])
    return Effect(category.name, encoding.target, "category", levels, value, lower, upper)


def _of_values(record: Record, quantity: Quantity) -> Effect:
    """The other columns are at their means, and the column's own terms are measured from theirs."""
    encoding, equation = record.encoding, record.equation_of_columns()
    covariance = record.to_covariance()
    features = covariance.feature_map if covariance else equation.feature_map
    means, j = np.array(mean_row(encoding)), encoding.sources.index(quantity.name)
    knots = next((s.knots for s in record.splines if s.column == j), ())
    x = np.union1d(np.linspace(quantity.low, quantity.high, POINTS), knots)
    X = np.tile(means, (len(x), 1))
    X[:, j] = x
    origin = features.exactly(means[None])[0]
    if covariance:
        own = list(features.made_of([j]))
        origin.high[own], origin.low[own] = covariance.mean.high[own], covariance.mean.low[own]
    change = features.centred(X, origin, exact=True)
    value, half = change @ equation.in_terms_of(features).high[1:, 0], np.nan
    if covariance and record.spread:
        meat, dof = record.spread.sandwich()
        q = change @ covariance.root
        half = quantile(record.level, dof) * np.sqrt(np.maximum(np.vecdot(q @ meat[1:, 1:], q), 0))
    return Effect(
        quantity.name, encoding.target, quantity.kind, x, value, value - half, value + half
    )
