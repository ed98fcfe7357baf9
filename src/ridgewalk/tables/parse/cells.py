"""What the cells of a column hold: nothing, a number, a date or a word."""

import re
from collections.abc import Collection, Iterable
from functools import cached_property, lru_cache
from typing import Literal, NamedTuple

import numpy as np
import polars as pl

from ridgewalk.errors import InputError
from ridgewalk.tables.chunk import Cell, Chunk, Floats, Integers, Mask
from ridgewalk.tables.io.series import to_text
from ridgewalk.tables.options import Format
from ridgewalk.tables.parse import spelling
from ridgewalk.tables.parse.conventions import MAX_UNITS, WORD_UNIT, Clues, Ways
from ridgewalk.tables.parse.levels import MISSING, factorize, level_keys, read_levels
from ridgewalk.tables.parse.spelling import MICROSECONDS_A_DAY
from ridgewalk.wording import quoted

Measure = Literal["number", "date", "boolean"]

_DOUBTFUL = r"^\s*[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}\s*$"  # 1.234 may mean 1234
_GLANCE = 8  # the first cells, which often answer a question for the whole column
_YEAR_2000, _YEAR_2040 = np.array(["2000", "2040"], "M8[D]").astype(int)
_NOUNS = {"number": "a number", "date": "a date", "boolean": "true or false"}


class Cells:
    """One column of a chunk.

    `values` has an array for each measure that some cell is, with NaN in the other cells.
    A cell that can be read two ways is read the given `way`, and `clues` records that it did.
    `worded` counts the numbers that might be labels, such as 2nd, 12 kg or 06:00.
    `short_years` has the positions of the dates with two-digit years.
    """

    def __init__(self, chunk: Chunk, name: str, format: Format, way: str | None) -> None:
        self.name, self._chunk, format = name, chunk, format.of_column(name)
        self._marks, self._real = _read_marks(tuple(format.na)), format.not_na
        self._decimal = "," if (way or format.decimal) == "," else "."
        self._order = "mdy" if (way or format.dates) == "mdy" else "dmy"
        column = chunk.frame.get_column(name).alias("cell")
        if column.dtype.is_nested() or column.dtype in (pl.Binary, pl.Object):
            raise InputError(
                f"Column {quoted(name)} holds {column.dtype.base_type()} values, which a model "
                "cannot use. Leave it out with --exclude."
            )
        self.given = self._column = column.cast(pl.String) if column.dtype == pl.Null else column
        self.dtype, self.worded = self._column.dtype, 0
        self.values: dict[Measure, Floats] = {}
        self.clues = Clues()
        self.short_years: Integers = np.empty(0, np.int64)
        self.blank: Mask = np.zeros(len(chunk), dtype=bool)

    def first(self, where: Mask) -> Cell | None:
        """The first cell for which `where` holds."""
        return self._chunk.cell(self._column, int(where.argmax())) if where.any() else None

    def stray(self, measure: Measure) -> Cell | None:
        """The first cell that is neither missing nor a finite value of the measure."""
        values = self.values.get(measure)
        return self.first(~self.blank if values is None else ~(np.isfinite(values) | self.blank))

    def as_(self, *measures: Measure, advice: str = "") -> Floats:
        """The values in whichever of the measures most cells are, provided that all are."""
        if "boolean" in measures and self.stray("number"):
            levels, codes = self.levels
            truth = levels.replace_strict({"false": 0.0, "true": 1.0}, default=np.nan)
            self.values["boolean"] = truth.to_numpy()[codes]
        found = {m: self.values[m] for m in measures if m in self.values}
        found = found or {measures[0]: np.full(len(self.blank), np.nan)}
        measure, values = min(found.items(), key=lambda m: np.count_nonzero(np.isnan(m[1])))
        if cell := self.stray(measure):
            # A column of one repeated word may need --na; one of several is the wrong column.
            if np.isnan(values).all() and self._column.filter(~self.blank).n_unique() > 1:
                raise InputError(
                    f"Column {quoted(self.name)} has {cell}, which is not {_NOUNS[measure]}, nor "
                    f"are the cells below it{advice}. Check that it is the column you mean."
                )
            raise stray_error(self.name, measure, cell, advice)
        return values

    @cached_property
    def spellings(self) -> tuple[pl.Series, Integers]:
        """The name of each distinct value, and which each cell has. Only those become text."""
        distinct, codes = factorize(self._column)
        names = read_levels(to_text(distinct).fill_null(MISSING))
        marks = self._marks.texts
        return names.set(names.is_in(marks), MISSING) if marks else names, codes

    def named(self, real: pl.Series) -> pl.Series:
        """The level of each spelling, where marks such as NA are missing unless they are `real`."""
        names = self.spellings[0]
        marked = names.is_in(spelling.MISSING_MARKS)
        return names.set(marked & ~names.is_in(real.implode()), MISSING) if marked.any() else names

    @cached_property
    def levels(self) -> tuple[pl.Series, Integers]:
        """As `spellings`, with the missing ones so named. A declared level is always real."""
        names, codes = self.spellings
        real = names if is_declared(self.dtype) else pl.Series(self._real, dtype=pl.String)
        return self.named(real), codes

    @cached_property
    def keys(self) -> pl.Series:
        """Of the `levels`."""
        return level_keys(self.levels[0])

    def read_as_levels(self) -> None:
        levels, codes = self.levels
        self.blank = (levels == MISSING).to_numpy()[codes]

    def castable(self) -> pl.Series:
        """The column in the form that lets a cast read most of its numbers."""
        if not (self.dtype.is_float() or self.dtype.is_integer() or self.dtype.is_temporal()):
            self._column = self._column.cast(pl.String)
        column = self._column
        if self.dtype in (pl.Time, pl.Duration):
            duration = column.cast(pl.Duration("ns")) if self.dtype == pl.Time else column
            return duration.dt.total_microseconds(fractional=True)
        if column.dtype != pl.String or self.dtype.is_decimal():
            return column
        if any(text and text != text.strip() for text in column.head(_GLANCE).to_list()):
            column = column.str.strip_chars()
        if self._decimal == ",":  # a point is then not plain, and must fail the cast
            column = column.str.replace(".", "?", literal=True).str.replace(",", ".", literal=True)
        return column

    def read(self, plain: Floats) -> None:
        """Read numbers and dates, given the values of the cells that are plain numbers."""
        if self.dtype in (pl.Date, pl.Datetime):
            self.values["date"] = self._column.dt.epoch("us").to_numpy() / MICROSECONDS_A_DAY
            self.blank = self._column.is_null().to_numpy()
        else:
            self._read_plain(plain)
        if "date" in self.values and self._marks.days:
            self._blank_out(np.isin(np.floor(self.values["date"]), self._marks.days))

    def _blank_out(self, marked: Mask) -> None:
        self.blank = self.blank | marked
        self.values = {m: np.where(self.blank, np.nan, v) for m, v in self.values.items()}

    def _read_plain(self, plain: Floats) -> None:
        if self.dtype in (pl.Time, pl.Duration):
            plain = plain / MICROSECONDS_A_DAY
            for trait in ("time", "unit day"):
                self.clues.add(trait, self.first(~np.isnan(plain)))
        self.values["number"], self.blank = plain, np.isnan(plain)
        marks = np.array(self._marks.numbers, np.float32 if self.dtype == pl.Float32 else None)
        if self._column.dtype == pl.String and not self.dtype.is_decimal():
            self._read_text(plain, self.blank | np.isin(plain, marks))
        if len(marks):
            self._blank_out(np.isin(self.values["number"], marks))
        numbers, start = self.values["number"], self.blank.argmin() if len(plain) else 0
        glance = numbers[start : start + _GLANCE]
        if spelling.like_compact_date(glance).any() and not spelling.named_like_code(self.name):
            dates = spelling.read_compact_dates(numbers)
            self.values["date"] = np.fmin(dates, self.values.get("date", dates))

    def _read_text(self, plain: Floats, odd: Mask) -> None:
        self._note_plain(~odd, plain)
        if not odd.any():
            return
        index = np.flatnonzero(odd)
        text = self._column.gather(index).fill_null("").str.strip_chars()
        missing = text.is_in([*spelling.MISSING_MARKS, *self._marks.texts]).to_numpy()
        self.blank = np.zeros_like(odd)
        self.blank[index[missing]] = True
        self.values["number"] = np.where(odd, np.nan, plain)
        index, text = index[~missing], text.filter(~missing)
        if not len(index):
            return
        dated = text.str.contains(spelling.DATE_PATTERN).to_numpy()
        timed = text.str.contains(spelling.TIME_PATTERN).to_numpy()
        numeric = text.str.contains(r"^[^\p{L}:/]*[0-9][^:]*$").to_numpy() & ~dated
        for some, read in ((numeric, spelling.read_numbers), (timed, spelling.read_times)):
            if some.any():
                self._read_numbers(index[some], text.filter(some), read(text.filter(some)))
        self._note("time", index[timed])
        if dated.any():
            self._read_dates(index[dated], text.filter(dated))

    def _note_plain(self, plain: Mask, values: Floats) -> None:
        """Record what the plain numbers show about the decimal mark, or of being codes."""
        mark, column = self._decimal, self._column
        self.clues.add("unit ", self.first(plain))
        start = zip(column.head(_GLANCE).to_list(), plain[:_GLANCE], strict=True)
        telling = np.array([ok and mark in t and not re.match(_DOUBTFUL, t) for t, ok in start])
        if not telling.any() and plain.any():
            hundreds = plain & _is_hundreds(values)
            telling = plain & column.str.contains(mark, literal=True).fill_null(False).to_numpy()
            if telling.any():
                doubtful = telling & column.str.contains(_DOUBTFUL).fill_null(False).to_numpy()
                self.clues.add(f"1{mark}234", self.first(doubtful))
                self.clues.add(f"guessed {mark}", self.first(doubtful))
                telling, hundreds = telling & ~doubtful, hundreds & ~doubtful
            else:
                zero = column.str.starts_with("0").fill_null(False).to_numpy()
                self.clues.add("leading zero", self.first(plain & zero & (values >= 1)))
            self.clues.add("hundreds", self.first(hundreds))
        self.clues.add(mark, self.first(telling))

    def _read_numbers(self, index: Integers, text: pl.Series, table: pl.DataFrame) -> None:
        readings = {mark: table[mark].to_numpy() for mark in ".,"}
        values, doubtful = self._choose(index, readings, self._decimal)
        self.values["number"][index] = values
        has_comma = text.str.contains(",", literal=True).to_numpy()
        self._note("1,234", index[doubtful & has_comma])
        self._note("1.234", index[doubtful & ~has_comma])
        self._note("hundreds", index[~doubtful & _is_hundreds(values)])
        index, units = index[~np.isnan(values)], table["unit"].filter(~np.isnan(values))
        self.worded += int(units.str.contains(WORD_UNIT).sum())
        for unit in units.unique().sort().head(MAX_UNITS + 2):
            self._note(f"unit {unit}", index[(units == unit).to_numpy()])

    def _read_dates(self, index: Integers, text: pl.Series) -> None:
        day_first, month_first, short = spelling.read_dates(text).T
        values, doubtful = self._choose(index, {"dmy": day_first, "mdy": month_first}, self._order)
        self.values["date"] = np.full(len(self.blank), np.nan)
        self.values["date"][index] = values
        self._note("01/02", index[doubtful])
        self.short_years = index[(short == 1) & ~np.isnan(values)]
        self._note("short year", self.short_years)
        self._note("late short year", index[(short == 1) & (values >= _YEAR_2040)])
        self._note("before 2000", index[values < _YEAR_2000])

    def _choose(
        self, index: Integers, readings: dict[str, Floats], way: str
    ) -> tuple[Floats, Mask]:
        """Read each cell the one way that works, or else `way`. Also say which were in doubt."""
        (other,) = readings.keys() - {way}
        works, other_works = ~np.isnan(readings[way]), ~np.isnan(readings[other])
        self._note(way, index[works & ~other_works])
        self._note(other, index[other_works & ~works])
        doubtful = works & other_works & (readings[way] != readings[other])
        self._note(f"guessed {way}", index[doubtful])
        return np.where(works, readings[way], readings[other]), doubtful

    def _note(self, clue: str, index: Integers) -> None:
        if len(index):
            self.clues.add(clue, self._chunk.cell(self._column, int(index[0])))


def read_cells(
    chunk: Chunk, names: Iterable[str], categorical: Collection[str], format: Format, ways: Ways
) -> dict[str, Cells]:
    """Read the named columns, the categorical ones as levels alone."""
    columns = {name: Cells(chunk, name, format, ways.get(name)) for name in names}
    measured = [cells for name, cells in columns.items() if name not in categorical]
    # One cast, correctly rounded and in parallel, reads nearly every cell of most tables.
    frame = pl.DataFrame({str(i): cells.castable() for i, cells in enumerate(measured)})
    for cells, plain in zip(measured, frame.cast(pl.Float64, strict=False), strict=True):
        cells.read(plain.to_numpy())
    for name in columns.keys() & categorical:
        columns[name].read_as_levels()
    return columns


def _is_hundreds(values: Floats) -> Mask:
    return (np.abs(values) >= 100) & (np.abs(values) < 1000)


def stray_error(name: str, measure: Measure, cell: Cell, advice: str) -> InputError:
    infinite = re.fullmatch(r"(?i)\s*[+-]?(inf|infinity|[\d.]+e\+?\d{3,})\s*", cell.text)
    fault = "infinite" if infinite else f"not {_NOUNS[measure]}"
    remedy = f"Correct it, or give --na {quoted(cell.text.strip())} if it marks a missing value"
    if cell.skipped_by:
        remedy, advice = f"If that row is part of the header, give {cell.skipped_by}. {remedy}", ""
    if cell.text.strip() == name:
        remedy, advice = "If that row repeats the header, delete it", ""
    return InputError(f"Column {quoted(name)} has {cell}, which is {fault}. {remedy}{advice}.")


def is_declared(dtype: pl.DataType) -> bool:
    """Whether the type says that the column is a category."""
    return dtype in (pl.Categorical, pl.Enum)


class _Marks(NamedTuple):
    """The user's marks of a missing value as text, and those that are numbers or dates."""

    texts: list[str]
    numbers: list[float]
    days: list[float]


@lru_cache
def _read_marks(na: tuple[str, ...]) -> _Marks:
    given = pl.Series(na, dtype=pl.String)
    numbers = given.cast(pl.Float64, strict=False).drop_nulls()
    days = given.str.to_date("%F", strict=False).drop_nulls().to_physical()
    return _Marks([*na, *read_levels(given)], numbers.to_list(), days.to_list())
