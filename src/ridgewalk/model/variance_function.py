"""What a model keeps of noise that differs from row to row."""

import math
from collections.abc import Mapping
from typing import Any, Literal, Self

import numpy as np
from pydantic import Field, NonNegativeInt, PositiveFloat, model_validator

from ridgewalk.data.rows import Block
from ridgewalk.model.layout import gap_columns, levels_in
from ridgewalk.numerics.arrays import Array, Mask
from ridgewalk.tables.columns import Stored
from ridgewalk.tables.encoding import Encoding

Source = NonNegativeInt | Literal["fitted", "weight"]  # a column of X, or else one of these


def score_of(source: Source, X: Array, fitted: Array, weights: Array) -> Array:
    if isinstance(source, int):
        return X[:, source]
    return fitted if source == "fitted" else np.log(weights)


class Dependence(Stored):
    """What one score adds to the logarithm of the variance. It is straight between the knots, and
    constant beyond them.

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


class ByLevel(Stored):
    """The same for a category, with a value for each of its levels."""

    variable: str
    values: tuple[float, ...]
    rows: tuple[PositiveFloat, ...]
    average: float


class VarianceFunction(Stored):
    """A row's variance times its weight is `level` times a factor for each of the `dependences`,
    and for each category `by_level`.

    Attributes:
        mean: Of the complete rows that it was fitted to.
        recent: That of the last rows in time, over that of them all, if it is the larger.
    """

    level: float = Field(gt=0, lt=math.inf)
    mean: float = Field(gt=0, lt=math.inf)
    dependences: tuple[Dependence, ...]
    by_level: tuple[ByLevel, ...]
    recent: float = Field(default=1.0, ge=1)
    mean_weight: float = Field(gt=0)  # which the lasso has no covariance to keep

    @property
    def only_by_weight(self) -> bool:
        return not self.by_level and all(each.column == "weight" for each in self.dependences)

    def of_block(self, encoding: Encoding, block: Block, fitted: Array) -> Array:
        """That product for each of these training rows."""
        unknown = {name: block.X[:, j] == 1 for name, j in gap_columns(encoding).items()}
        return self.at(encoding, block.X, fitted, block.host_weights, unknown)[0]

    def at(
        self,
        encoding: Encoding,
        X: Array,
        fitted: Array,
        weights: Array,
        unknown: Mapping[str, Mask],
    ) -> tuple[Array, Array]:
        """That product for each row, and its degrees of freedom."""
        logarithm, doubt = np.zeros(len(X)), np.full(len(X), 1e-12)

        def add(each: Dependence | ByLevel, score: Any, knots: Any) -> None:
            own, hidden = (
                np.interp(score, knots, each.values),
                unknown.get(each.variable or "", False),
            )
            logarithm[:] += np.where(hidden, each.average, own)
            doubt[:] += np.where(hidden, 0, np.interp(score, knots, 1 / np.array(each.rows)))

        for each in self.dependences:
            add(each, score_of(each.column, X, fitted, weights), each.knots)
        for levels in self.by_level:
            category = encoding.category(levels.variable)
            add(levels, levels_in(encoding, category, X), np.arange(len(category.levels)))
        return self.level * np.exp(logarithm), 1 / doubt
