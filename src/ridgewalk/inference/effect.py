"""A column's effect, as figures draw it."""

from dataclasses import dataclass
from typing import Any, Literal

from ridgewalk.numerics.arrays import Array
from ridgewalk.numerics.frozen import Frozen


@dataclass(frozen=True, eq=False, repr=False)
class Effect(Frozen):
    """What a column adds to the prediction, with the other columns held fixed.

    Attributes:
        x: Values over the column's range (for dates, days since 1970), or its levels.
        value: Measured from the column's average effect, or from its reference level's.
        lower, upper: The interval at each x. NaN where the model has none.
    """

    column: str
    target: str
    kind: Literal["number", "date", "category"]
    x: Any
    value: Array
    lower: Array
    upper: Array

    def __repr__(self) -> str:
        span = f"from {self.value.min():.4g} to {self.value.max():.4g}"
        return f"Effect({self.column!r} on {self.target!r}, {span}, at {len(self.x):,} values)"
