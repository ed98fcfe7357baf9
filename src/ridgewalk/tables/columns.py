"""How one column becomes terms of a model."""

import re
from collections.abc import Callable
from functools import lru_cache
from math import isclose
from typing import Annotated, Literal, Self

import numpy as np
import polars as pl
from pydantic import BaseModel, ConfigDict, Field, model_validator

from ridgewalk.errors import InputError
from ridgewalk.tables.batch import TermMatrix
from ridgewalk.tables.chunk import Floats, Integers, Mask
from ridgewalk.tables.parse.cells import Cells, Measure
from ridgewalk.tables.parse.conventions import WORD_UNIT
from ridgewalk.tables.parse.levels import (
    MISSING,
    level_days,
    level_keys,
    level_values,
    positions,
    read_levels,
)
from ridgewalk.wording import quoted

Findings = dict[Literal["unseen", "outside", "missing"], Mask]  # of each row of a column


class Stored(BaseModel):
    """A part of a model file, which is trusted no further than it is validated."""

    model_config = ConfigDict(frozen=True, strict=True, extra="forbid", allow_inf_nan=False)


class Quantity(Stored):
    """Numbers or dates: a term for the value if it varies, and one for being missing if any was."""

    kind: Literal["number", "date"]
    name: str
    mean: float
    low: float
    high: float
    missing_share: float = Field(ge=0, le=1)
    unit: str = ""
    distinct: int | None = Field(default=None, ge=1)  # if there are very few values

    @model_validator(mode="after")
    def _check(self) -> Self:
        if not self.low <= self.mean <= self.high:
            raise ValueError("a column's mean must lie within its range")
        return self

    @property
    def slots(self) -> tuple[str | None, ...]:
        """What each term stands for: None for the value, or else the level that it indicates."""
        return (None,) * (self.low < self.high) + (MISSING,) * (self.missing_share > 0)

    def term(self, slot: str | None) -> str:
        return self.name if slot is None else f"{self.name}[missing]"

    def values(self, cells: Cells) -> Floats:
        indicator = self.kind == "number" and (self.low, self.high) == (0, 1)
        measures: list[Measure] = [self.kind, "boolean"] if indicator else [self.kind]
        values = cells.as_(*measures)
        if self.kind == "number" and (self.unit or cells.clues.unit):
            self._check_scale(cells, values)
        return values

    def _check_scale(self, cells: Cells, values: Floats) -> None:
        """Refuse what seems written in another unit, though nothing but its size may show it."""
        units, reach, sizes = cells.clues.units, max(-self.low, self.high), np.abs(values)
        if re.match(WORD_UNIT, self.unit) and "" in units:  # 5 for 05:00, or 5000 for 5k
            wrong = sizes > reach * (3 if self.unit == "day" else 100)
        elif self.unit == "day" and "h:mm" in units:  # 59:00 for 0:59:00
            wrong = (sizes > 10 * reach) & (sizes >= 1)
        elif self.unit == "day" and "day" in units:  # 1:01:00 for 61:00
            wrong = (sizes < self.low / 10) & (60 * sizes > max(1, self.low / 2))
        else:  # 05:00 for 5, unless those were fractions of a day
            clock = not self.unit and "h:mm" in units and reach > 1
            wrong = (sizes > 0) & clock
        if cell := cells.first(wrong):
            known = {"day": "times", "": "numbers without a unit"}.get(self.unit)
            raise InputError(
                f"Column {quoted(cells.name)} has {cell}, but was fitted with "
                f"{known or f'the unit {quoted(self.unit)}'}, read as {self.low:g} to "
                f"{self.high:g}, which seems another scale. Write it as those were."
            )

    def write(self, cells: Cells, matrix: TermMatrix, first: int) -> Findings:
        values = self.values(cells)
        filled = np.where(cells.blank, self.mean, values) if cells.blank.any() else values
        for term, slot in enumerate(self.slots, first):
            matrix.put(term, filled if slot is None else cells.blank)
        return self.findings(values)

    def findings(self, values: Floats) -> Findings:
        return {"outside": (values < self.low) | (values > self.high), "missing": np.isnan(values)}


class Category(Stored):
    """Levels and their shares of the weight. The level "" stands for a missing value.

    With `reference`, the first level has no indicator. With `any_spelling`, a cell that is no
    level's name is matched by its key, and failing that by its value or date. If `coded`, it
    has no terms, and X's last column has each row's level by number: −1 if it is unknown.
    """

    kind: Literal["category"] = "category"
    name: str
    levels: tuple[str, ...] = Field(min_length=2)
    shares: tuple[Annotated[float, Field(ge=0, le=1)], ...]
    reference: bool
    label: str = ""  # in the names of its terms, if that is not its name
    any_spelling: bool = False
    coded: bool = False
    band: bool = False  # it has an alpha of its own, and its levels have equal shares
    row_shares: tuple[float, ...] = ()  # their real ones in that case, if it is in a product
    zero_mean: bool = False  # of its effects, so a fold's lacking level is the average one as it is

    @model_validator(mode="after")
    def _check(self) -> Self:
        if not len(set(self.levels)) == len(self.levels) == len(self.shares):
            raise ValueError("levels must be distinct, with one share each")
        if len(self.row_shares) not in (0, len(self.levels)):
            raise ValueError("each level must have one share of the rows")
        if not isclose(sum(self.shares), 1.0):
            raise ValueError("the shares of the levels must add up to 1")
        return self

    @property
    def slots(self) -> tuple[str | None, ...]:
        """The level that each term indicates."""
        return () if self.coded else self.levels[self.reference :]

    def term(self, level: str | None) -> str:
        return f"{self.label or self.name}[{level or 'missing'}]"

    def find(self, names: pl.Series) -> Integers:
        """Which level each name is, or −1."""
        found = positions(names, _known(self.levels))
        for form in (level_keys, level_values, level_days) if self.any_spelling else ():
            if (found < 0).any():
                again = positions(form(names), _known(self.levels, form))
                found = np.where(found < 0, again, found)
        return found

    def write(self, cells: Cells, matrix: TermMatrix, first: int) -> Findings:
        names, codes = cells.named(real=_known(self.levels)), cells.spellings[1]
        found = self.find(names)
        unknown, blank = (found < 0)[codes], (names == MISSING).to_numpy()[codes]
        if self.coded:
            matrix.put(-1, found[codes])
        else:
            terms = np.where(found < self.reference, -1, first + found - self.reference)
            matrix.indicate(terms[codes])
            if unknown.any():
                matrix.patch(unknown, first, np.array(self.shares[self.reference :]))
        return {"unseen": unknown & ~blank, "missing": blank}


@lru_cache
def _known(
    levels: tuple[str, ...], form: Callable[[pl.Series], pl.Series] | None = None
) -> pl.Series:
    """A model's levels as names, or in another form: worked out once, and not for each chunk."""
    return form(_known(levels)) if form else read_levels(pl.Series(levels))


Column = Annotated[Quantity | Category, Field(discriminator="kind")]
