"""What one column does to a model's prediction."""

import numpy as np

from ridgewalk.errors import InputError
from ridgewalk.inference.covariance import quantile
from ridgewalk.inference.effect import Effect
from ridgewalk.model.record import Record
from ridgewalk.model.terms import mean_row
from ridgewalk.tables.columns import Category, Quantity
from ridgewalk.tables.io.header import match_names
from ridgewalk.wording import quoted

POINTS = 200


def columns_with_effects(record: Record) -> list[str]:
    encoding = record.encoding
    varying = (f for f in encoding.features if isinstance(f, Category) or f.low < f.high)
    return [f.name for f in varying if f.name not in encoding.absorbed]


def effect_of(record: Record, column: str) -> Effect:
    (name,) = match_names([column], record.encoding.columns, "The model")
    feature = record.encoding.features[record.encoding.columns.index(name)]
    if isinstance(feature, Category):
        return _of_levels(record, feature)
    if feature.low == feature.high:
        raise InputError(f"{quoted(name)} has one value, and so no effect but that of its gaps.")
    return _of_values(record, feature)


def _of_levels(record: Record, category: Category) -> Effect:
    encoding, figures = record.encoding, np.zeros((len(category.levels), 3))
    before = encoding.features[: encoding.columns.index(category.name)]
    start, own = sum(len(feature.slots) for feature in before), slice(category.reference, None)
    if category.name not in encoding.absorbed:
        listed = (f for f in before if f.name not in encoding.absorbed)
        start = sum(
            len(f.levels) - f.reference if f.kind == "category" else len(f.slots) for f in listed
        )
        terms = record.terms[start : start + len(figures[own])]
        figures[own] = [(term.coefficient, term.lower, term.upper) for term in terms]
    elif category.coded:
        figures[:, 0], figures[:, 1:] = (record.level_effects or ())[:-1], np.nan
    else:
        figures[own, 0], figures[:, 1:] = (
            record.equation.high[1 + start :][: len(category.slots)],
            np.nan,
        )
    levels = np.array([level or "missing" for level in category.levels])
    return Effect(category.name, record.encoding.target, "category", levels, *figures.T)


def _of_values(record: Record, quantity: Quantity) -> Effect:
    """The other columns are at their means, and the column's own terms are measured from theirs."""
    encoding, equation, covariance = (
        record.encoding,
        record.equation_of_columns(),
        record.to_covariance(),
    )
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
