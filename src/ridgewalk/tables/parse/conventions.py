"""Settling the decimal mark and the order of dates from the clues that cells give."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from ridgewalk.errors import InputError
from ridgewalk.tables.chunk import Cell
from ridgewalk.tables.options import Format
from ridgewalk.wording import quoted

Ways = Mapping[str, str]  # for some columns, the decimal mark or the order of dates
WAYS = {"number": (".", ","), "date": ("dmy", "mdy")}
MAX_UNITS = 3  # with more, such as 12A to 12F, the cells are labels
WORD_UNIT = "[^%$€£¥₹]"
MEANINGS = {".": "a decimal point", ",": "a decimal comma"}
MEANINGS |= {"dmy": "the day first", "mdy": "the month first"}
_BOTH_WAYS = {"1,234", "1.234", "01/02"}
_FLAGS = {"number": "--decimal . or --decimal ,", "date": "--dates dmy or --dates mdy"}


class Clues(dict[str, Cell]):
    """The first cell of a column to show each trait.

    The traits: ".", ",", "dmy" or "mdy" for a cell that reads only that way; "1,234", "1.234" or
    "01/02" for one that reads both ways, with "guessed WAY"; "short year"; "late short year"
    for one read as 2040 or after; "before 2000"; "leading zero"; "hundreds" for a number such as
    850; "time" for a time of day or a duration; and "unit NAME".
    """

    def add(self, trait: str, cell: Cell | None) -> None:
        if cell is not None:
            self[trait] = min(self.get(trait, cell), cell)

    def merge(self, other: "Clues") -> "Clues":
        return Clues(self | {trait: min(self.get(trait, c), c) for trait, c in other.items()})

    @property
    def units(self) -> dict[str, Cell]:
        """Where "" is that of a bare number."""
        return {trait[5:]: self[trait] for trait in sorted(self) if trait.startswith("unit ")}

    @property
    def unit(self) -> str:
        """Of the column. Times with and without seconds are both in days."""
        return max(self.units, default="").replace("h:mm", "day")


@dataclass(frozen=True)
class Convention:
    """How a column of numbers or dates is written. `way` is None if nothing shows it."""

    name: str
    measure: str
    clues: Clues
    way: str | None
    given: bool

    @property
    def misread(self) -> bool:
        """Whether some cells were read the other way, before this was known."""
        others = [way for way in WAYS[self.measure] if way != self.way]
        return self.way is not None and any(f"guessed {way}" in self.clues for way in others)

    def check(self, advice: str = "", unit: str | None = None) -> None:
        """Refuse a column whose cells leave a doubt, or contradict each other or a known unit."""
        clues, column = self.clues, f"Column {quoted(self.name)}"
        shown = [way for way in WAYS[self.measure] if way in clues]
        if len(shown) == 2:
            both = " and ".join(f"{clues[way]} with {MEANINGS[way]}" for way in shown)
            raise InputError(f"{column} has {both}. Write them alike{advice}.")
        if shown and self.way and shown != [self.way]:
            raise InputError(
                f"{column} has {clues[shown[0]]} with {MEANINGS[shown[0]]}, but is to be read "
                f"with {MEANINGS[self.way]}. Correct it, or choose {_FLAGS[self.measure]}"
            )
        if clues.keys() >= {"late short year", "before 2000"}:
            raise century_error(self.name, clues["late short year"], str(clues["before 2000"]))
        if "short year" in clues and not self.given:
            raise InputError(
                f"{column} has {clues['short year']}, a date with a two-digit year. If the year "
                f"comes last and is from 1969 to 2068, give {_FLAGS['date']}."
            )
        if self.way is None and clues.keys() & _BOTH_WAYS:
            raise self.doubt()
        units = clues.units  # only a currency goes without saying
        if len(units) > 1 + ("" in units and bool(units.keys() & set("$€£¥₹"))):
            both = " and ".join(map(str, list(units.values())[-2:]))
            raise InputError(f"{column} mixes units: {both}. Write it in one unit{advice}.")
        if unit is not None and clues.unit not in ("", unit) and (unit or self.worded):
            known = f"the unit {quoted(unit)}" if unit else "numbers without a unit"
            raise InputError(f"{column} has {units[max(units)]}, but was fitted with {known}.")

    @property
    def worded(self) -> bool:
        return "time" not in self.clues and bool(re.match(WORD_UNIT, self.clues.unit))

    def doubt(self) -> InputError:
        cell = min(self.clues[trait] for trait in self.clues.keys() & _BOTH_WAYS)
        cause = "the day or the month may come first"
        if self.measure == "number":
            cause = "the mark may set off decimals or thousands"
        return InputError(
            f"Column {quoted(self.name)} has {cell}, where {cause}. "
            f"Give {_FLAGS[self.measure]} to settle it."
        )


def century_error(name: str, cell: Cell, others: str) -> InputError:
    return InputError(
        f"Column {quoted(name)} has {cell}, whose century is in doubt: a two-digit year is read "
        f"as 1969 to 2068, which puts it far from {others}. Write the years with four digits."
    )


def settle(
    columns: Mapping[str, tuple[str, Clues]], format: Format, known: Ways
) -> list[Convention]:
    """Decide for each column, given as its measure and clues.

    The user's word comes first, then what is `known`, the column's own cells, and the other
    columns if they agree. Failing those, 1.234 has a decimal point, unless semicolons or whole
    numbers such as 850 beside it cast doubt.
    """
    shown = {name: clues.keys() & WAYS[measure] for name, (measure, clues) in columns.items()}
    anywhere = set[str]().union(*shown.values())
    conventions = []
    for name, (measure, clues) in columns.items():
        way = (format.decimal if measure == "number" else format.dates) or known.get(name)
        ways = {way} if way else shown[name] or anywhere & set(WAYS[measure])
        doubted = clues.keys() & {"1,234", "hundreds"} or format.delimiter == ";"
        if not ways and "1.234" in clues and not doubted:
            ways = {"."}
        only = min(ways) if len(ways) == 1 else None
        conventions.append(Convention(name, measure, clues, only, given=way is not None))
    return conventions
