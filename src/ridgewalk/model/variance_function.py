"""What a model keeps of noise that differs from row to row."""

import math
from collections.abc import Mapping
from typing import Self

import numpy as np
from pydantic import Field, model_validator

from ridgewalk.numerics.arrays import Array, Mask
from ridgewalk.tables.columns import Stored


class Dependence(Stored):
    """What one column of X, or else the fitted value, adds to the logarithm of the variance. It is
    straight between the knots, and level beyond them.

    Attributes:
        rows: How many each knot's value rests on.
        average: What it adds where its `variable` has a gap or a new level.
    """

    column: int | None = Field(ge=0)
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


class VarianceFunction(Stored):
    """The variance of a row of weight 1 is `level` times a factor for each of the `dependences`.

    Attributes:
        mean: Of the rows that it was fitted to.
        recent: That of the last rows in time, over that of them all, if it is the larger.
    """

    level: float = Field(gt=0, lt=math.inf)
    mean: float = Field(gt=0, lt=math.inf)
    dependences: tuple[Dependence, ...] = Field(min_length=1)
    recent: float = Field(default=1.0, ge=1)

    def at(self, X: Array, fitted: Array, unknown: Mapping[str, Mask]) -> tuple[Array, Array]:
        """Each row's variance, and its degrees of freedom."""
        logarithm, doubt = np.zeros((2, len(X)))
        for each in self.dependences:
            score = fitted if each.column is None else X[:, each.column]
            own = np.interp(score, each.knots, each.values)
            logarithm += np.where(unknown.get(each.variable or "", False), each.average, own)
            doubt += np.interp(score, each.knots, 1 / np.array(each.rows))
        return self.level * np.exp(logarithm), 1 / doubt
