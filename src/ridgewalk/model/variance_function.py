"""What a model keeps of noise that differs from row to row."""

import math
from collections.abc import Mapping
from typing import Any, Literal, Self

import numpy as np
from pydantic import Field, NonNegativeInt, PositiveFloat, model_validator

from ridgewalk.data.rows import Block
from ridgewalk.model.layout import gap_columns, levels_in
from ridgewalk.numerics.arrays import Array, Indices, Mask
from ridgewalk.tables.columns import Stored
from ridgewalk.tables.encoding import Encoding

Source = NonNegativeInt | Literal["fitted", "weight", "time"]  # a column of X, or one of these
FURTHEST = 64  # times an end's distance from the middle knot; then the noise stays as it is


def score_of(source: Source, X: Array, fitted: Array, weights: Array, times: Any) -> Any:
    if isinstance(source, int):
        return X[:, source]
    return np.log(weights) if source == "weight" else fitted if source == "fitted" else times


class Dependence(Stored):
    """What one score adds to the logarithm of the variance. It is straight between the knots.

    Attributes:
        rows: How many each knot's value rests on.
        average: What it adds where its `variable` has a gap or a new level.
    """

    column: Source
    variable: str | None
    knots: tuple[float, ...] = Field(min_length=2)
    values: tuple[float, ...]
    rows: tuple[float, ...]
    average: float

    @model_validator(mode="after")
    def _check(self) -> Self:
        shaped = len(self.knots) == len(self.values) == len(self.rows)
        if not (shaped and min(np.diff(self.knots)) > 0 and min(self.rows) > 0):
            raise ValueError("the noise needs knots in order, and a value and some rows for each")
        return self

    def at(self, score: Array, furthest: float) -> tuple[Array, Array]:
        """That, and its doubt as one over a count of rows. Noise that has risen from the middle
        knot to an end goes on rising. Its size grows in a straight line: over the next such
        distance by the same factor, or at most twofold."""
        knots, values, doubts = np.array(self.knots), np.array(self.values), 1 / np.array(self.rows)
        found, doubt = np.interp(score, knots, values), np.interp(score, knots, doubts)
        for end, middle in (0, len(knots) // 2), (-1, (len(knots) - 1) // 2):
            beyond = np.clip((score - knots[end]) / (knots[end] - knots[middle]), 0, furthest)
            growth = 1 + np.clip(np.expm1((values[end] - values[middle]) / 2), 0, 1) * beyond
            found += 2 * np.log(growth)
            share = np.minimum(beyond / growth, 1)  # of an error in that rise
            doubt += share * (share * doubts[middle] + (2 + share) * doubts[end])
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
    def follows_features(self) -> bool:
        return bool(self.by_level or {e.column for e in self.dependences} - {"weight", "time"})

    def of_block(self, encoding: Encoding, block: Block, fitted: Array) -> Array:
        """That product for each of these training rows. A far one counts as at the last knot."""
        unknown = {name: block.X[:, j] == 1 for name, j in gap_columns(encoding).items()}
        return self.at(encoding, block.X, fitted, block.host_weights, unknown, furthest=0)[0]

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
        """That product for each row, and its degrees of freedom. A time that is no feature counts
        only if the `times` are given, since predictions do not depend on it."""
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
