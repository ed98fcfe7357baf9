"""Polynomials that are 0 on every row, as g² − g is for an indicator g.

They are found as by Buchberger and Möller (1982): in order of degree, and with the multiples of one
that is known written down, not estimated. So their rounding is the same at every power.
"""

from collections import Counter
from fractions import Fraction
from typing import NamedTuple

import numpy as np
from scipy.linalg import solve_triangular

from ridgewalk.data.departure import EXACT, Departure
from ridgewalk.data.features import FeatureMap
from ridgewalk.data.qr import QRSummary
from ridgewalk.numerics.arrays import Array, Indices, Mask, column_norms, triangle
from ridgewalk.numerics.double_double import DoubleDouble, dot

DISTINCT = 1e-7  # a feature with less of its own is no base for others
MOST_CANCELLATION = 1e6  # of terms that add up to 0 on every row, against the fit

Source = tuple[int, ...]


class Relation(NamedTuple):
    """How earlier features add up to one. They count from 1, and the constant is 0.

    Attributes:
        origin: The feature whose relation this is a multiple of.
        rounded: The weights may be off by rounding, as simple binary fractions are not.
    """

    weights: dict[int, Fraction]
    origin: int
    rounded: bool


class Vanishing(NamedTuple):
    """Relations as functions that are 0 on the rows. They matter only for new rows that break them.

    Attributes:
        matrix: (1 + features, relations): their coefficients.
        sizes: The summed lengths of their terms.
        mean_weight: Of a row.
        rounding: The relative error that estimated weights may leave in a fit's coefficients.
    """

    feature_map: FeatureMap
    matrix: Array
    sizes: Array
    mean_weight: float
    origins: Indices
    rounding: float

    @staticmethod
    def of(relations: dict[int, Relation], summary: QRSummary) -> "Vanishing":
        matrix = np.zeros((1 + summary.features, len(relations)))
        for k, (j, (weights, _, _)) in enumerate(relations.items()):
            matrix[[j, *weights], k] = [1, *(-float(w) for w in weights.values())]
        origins = np.array([each.origin for each in relations.values()], np.intp)
        rounding = 100 * EXACT * any(each.rounded for each in relations.values())
        sizes, weight = uncentred_root(summary)[1] @ np.abs(matrix), summary.weight / summary.count
        return Vanishing(summary.feature_map, matrix, sizes, weight, origins, rounding)

    def broken_by(self, other: QRSummary) -> Mask:
        rows, lengths = uncentred_root(other)
        return column_norms(rows @ self.matrix) > EXACT * lengths @ np.abs(self.matrix)

    def broken_at_zero(self) -> bool:
        """Whether some hold a constant, so that the plain powers' intercept is not determined."""
        each = Departure(self.feature_map, self.matrix, 0 * self.sizes, np.eye(len(self.sizes)))
        return bool(each(np.zeros((1, self.feature_map.width))).any())

    def split(self, weights: Array, fit: Array | float) -> tuple[DoubleDouble, Departure | None]:
        """Their part of the coefficients of fits of these lengths, and the relations that are
        kept apart as their multiples dwarf the fit."""
        vast, departure = self._largest(weights) > MOST_CANCELLATION * fit, None
        if (which := vast.any(axis=1)).any():
            sizes = self.sizes[which] / self.mean_weight**0.5
            apart = self.matrix[:, which], sizes, (weights * vast)[which]
            departure, weights = Departure(self.feature_map, *apart), weights * ~vast
        if not weights.any():
            return DoubleDouble.of(self.matrix @ weights), departure
        return dot(DoubleDouble.of(self.matrix), DoubleDouble.of(weights)), departure

    def _largest(self, weights: Array) -> Array:
        """For each weight, the size of the largest term of its origin."""
        largest = np.zeros((len(self.matrix), weights.shape[1]))
        np.maximum.at(largest, self.origins, self.sizes[:, None] * np.abs(weights))
        return largest[self.origins]


def relations_of(summary: QRSummary) -> dict[int, Relation]:
    """By feature, in order of degree. What is dependent only for want of rows, or only nearly,
    is left out."""
    sources = [(), *summary.feature_map.sources]
    position = {source: j for j, source in enumerate(sources)}
    base, found, origins = _Base(summary), dict[int, Relation](), list[Relation]()
    own = np.abs(triangle(base.rows).diagonal())
    if len(own) == len(sources) and (own > DISTINCT * base.spreads).all():
        return found
    for j in sorted(range(1, len(sources)), key=lambda j: (len(sources[j]), sources[j])):
        multiples = (_multiple(each, j, sources, position) for each in origins)
        if relation := next((each for each in multiples if each and base.holds(j, each)), None):
            found[j] = relation
        elif len(base.kept) < summary.count and (relation := base.explain(j)):
            found[j] = relation
            origins.append(relation)
    return found


def _multiple(
    relation: Relation, wanted: int, sources: list[Source], position: dict[Source, int]
) -> Relation | None:
    """Times the monomial that makes the wanted feature, if all the products are features."""
    if not {*sources[relation.origin]} <= {*sources[wanted]}:
        return None
    own, whole = Counter(sources[relation.origin]), Counter(sources[wanted])
    rest = tuple((whole - own).elements())
    products = {tuple(sorted(sources[i] + rest)): w for i, w in relation.weights.items()}
    if not (own <= whole and products.keys() <= position.keys()):
        return None
    return relation._replace(weights={position[source]: w for source, w in products.items()})


def uncentred_root(summary: QRSummary) -> tuple[Array, Array]:
    """A root of the moments of the constant and the features; and the lengths that round them."""
    rows = np.pad(summary.R, [(1, 0), (1, 0)])
    rows[0] = summary.weight**0.5 * np.append(1, summary.mean.high[: summary.features])
    return rows, np.hypot(rows[0], np.append(0, summary.error_scales))


class _Base:
    """The independent features so far, as Q·T by Gram and Schmidt. The first is the constant."""

    def __init__(self, summary: QRSummary) -> None:
        self.rows, self.lengths = uncentred_root(summary)
        self.spreads, self.kept = np.append(0, summary.error_scales), [0]
        self.Q, self.T = np.eye(len(self.rows)), np.eye(len(self.rows))
        self.T[0, 0] = self.rows[0, 0]

    def holds(self, j: int, relation: Relation) -> bool:
        terms, weights = [j, *relation.weights], np.array([-1, *relation.weights.values()], float)
        left = np.linalg.norm(self.rows[:, terms] @ weights)
        return bool(left <= EXACT * self.lengths[terms] @ np.abs(weights))

    def explain(self, j: int) -> Relation | None:
        """If they do not, the feature joins them."""
        k, column = len(self.kept), self.rows[:, j]
        Q, rest, along = self.Q[:k], column, np.zeros(k)
        for _ in range(2):
            along += (more := Q @ rest)
            rest = rest - more @ Q
        if (left := np.linalg.norm(rest)) > DISTINCT * self.spreads[j]:
            self.Q[k], self.T[: k + 1, k] = rest / left, np.append(along, left)
            self.kept.append(j)
        if left > 100 * EXACT * self.spreads[j]:
            return None
        shares = np.abs(solve_triangular(self.T[:k, :k], along)) * self.lengths[self.kept]
        used = np.array(self.kept)[shares > 1e-9 * self.lengths[j]]
        units = self.lengths[used]
        weights = np.linalg.lstsq(self.rows[:, used] / units, column)[0] / units
        estimated = dict(zip(used.tolist(), map(Fraction, weights), strict=True))
        simple = {i: weight.limit_denominator(100) for i, weight in estimated.items()}
        inexact = any(float(weight) != weight for weight in simple.values())
        tried = Relation(simple, j, rounded=inexact), Relation(estimated, j, rounded=True)
        return next((each for each in tried if self.holds(j, each)), None)
