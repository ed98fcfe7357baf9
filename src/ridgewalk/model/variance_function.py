"""What a model keeps of noise that differs from row to row."""

import math
from collections.abc import Mapping
from typing import Any, Literal, Self

import numpy as np
from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, model_validator

from ridgewalk.data.rows import Block
from ridgewalk.model.layout import gap_columns, levels_in
from ridgewalk.numerics.arrays import Array, Indices, Mask
from ridgewalk.tables.columns import Stored
from ridgewalk.tables.encoding import Encoding

Source = NonNegativeInt | Literal["fitted", "weight", "time"]  # a column of X, or one of these
FURTHEST = 64  # times an end's distance from the median; then the noise stays as it is


def score_of(source: Source, X: Array, fitted: Array, weights: Array, times: Any) -> Any:
    if isinstance(source, int):
        return X[:, source]
    return np.log(weights) if source == "weight" else fitted if source == "fitted" else times


class Dependence(Stored):
    """What one score adds to the logarithm of the variance. It is straight between the knots.

    Attributes:
        rows: The degrees of freedom of each knot's value.
        reach: How far the first knot and the last are from the score's median.
        growth: What the noise's size gains in each such distance beyond them, as a share of that
            at the knot.
        average: What it adds where its `variable` has a gap or a new level.
    """

    column: Source
    variable: str | None
    knots: tuple[float, ...] = Field(min_length=2)
    values: tuple[float, ...]
    rows: tuple[float, ...]
    reach: tuple[PositiveFloat, ...] = Field(min_length=2, max_length=2)
    growth: tuple[NonNegativeFloat, ...] = Field(min_length=2, max_length=2)
    average: float

    @model_validator(mode="after")
    def _check(self) -> Self:
        shaped = len(self.knots) == len(self.values) == len(self.rows)
        if not (shaped and min(np.diff(self.knots)) > 0 and min(self.rows) > 0):
            raise ValueError("the noise needs knots in order, and a value and some rows for each")
        return self

    def at(self, score: Array, furthest: float) -> tuple[Array, Array]:
        """That, and its doubt as one over its degrees of freedom. Growth is followed up to the
        `furthest` reach."""
        knots, doubts = np.array(self.knots), 1 / np.array(self.rows)
        place = np.interp(score, knots, np.arange(len(knots)))
        k = np.minimum(place.astype(int), len(knots) - 2)
        found = np.interp(score, knots, self.values)
        doubt = (k + 1 - place) ** 2 * doubts[k] + (place - k) ** 2 * doubts[k + 1]
        for end, past in (0, knots[0] - score), (-1, score - knots[-1]):
            growth = 1 + self.growth[end] * np.clip(past / self.reach[end], 0, furthest)
            found += 2 * np.log(growth)
            doubt += doubts[end] * ((2 - 1 / growth) ** 2 - 1)  # an error in the end sets both
        return found, doubt


class ByLevel(Stored):
    """The same for a category, with a value for each of its levels."""

    variable: str
    values: tuple[float, ...]
    rows: tuple[PositiveFloat, ...]
    average: float

    def at(self, levels: Indices) -> tuple[Array, Array]:
        values, rows = (np.take(each, levels, mode="clip") for each in (self.values, self.rows))
        return values, 1 / rows


class VarianceFunction(Stored):
    """A row's variance times its weight is `level` times a factor for each of the `dependences`,
    and for each category `by_level`.

    Attributes:
        mean: Of the complete rows that it was fitted to.
    """

    level: float = Field(gt=0, lt=math.inf)
    mean: float = Field(gt=0, lt=math.inf)
    dependences: tuple[Dependence, ...]
    by_level: tuple[ByLevel, ...]
    mean_weight: float = Field(gt=0)  # which the lasso has no covariance to keep

    @property
    def follows_more_than_weight(self) -> bool:
        return bool(self.by_level or {e.column for e in self.dependences} - {"weight"})

    @property
    def follows_time(self) -> bool:
        return any(each.column == "time" for each in self.dependences)

    def of_block(
        self, encoding: Encoding, block: Block, fitted: Array, times: Array | None = None
    ) -> Array:
        """That product for each of these training rows. A far one counts as at the last knot."""
        unknown = {name: block.X[:, j] == 1 for name, j in gap_columns(encoding).items()}
        return self.at(encoding, block.X, fitted, block.host_weights, unknown, times, furthest=0)[0]

    def at(
        self,
        encoding: Encoding,
        X: Array,
        fitted: Array,
        weights: Array,
        unknown: Mapping[str, Mask],
        times: Array | None = None,
        furthest: float = FURTHEST,
    ) -> tuple[Array, Array]:
        """That product for each row, and its degrees of freedom. Without `times`, a time that is
        no feature has its average."""
        logarithm, doubt = np.zeros(len(X)), np.full(len(X), 1e-12)

        def add(each: Dependence | ByLevel, own: Array, its_doubt: Array) -> None:
            hidden = unknown.get(each.variable or "", False)
            logarithm[:] += np.where(hidden, each.average, own)
            doubt[:] += np.where(hidden, 0, its_doubt)

        for each in self.dependences:
            if (score := score_of(each.column, X, fitted, weights, times)) is None:
                logarithm += each.average
            else:
                add(each, *each.at(score, furthest))
        for levels in self.by_level:
            add(levels, *levels.at(levels_in(encoding, encoding.category(levels.variable), X)))
        return self.level * np.exp(logarithm), 1 / doubt
