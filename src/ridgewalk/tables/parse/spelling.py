"""The ways in which people write numbers, dates and levels."""

import re
from datetime import UTC, datetime, timedelta

import numpy as np
import polars as pl

from ridgewalk.tables.chunk import Floats

MISSING_MARKS = (
    *("", "?", "NA", "na", "N/A", "n/a", "N/a", "#N/A", "<NA>"),
    *("NaN", "nan", "-nan", "NAN", "NaT", "NULL", "null"),
    # A workbook's error cells, as they stand in the CSV that is saved from it.
    *("#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!", "#SPILL!", "#CALC!"),
)
MICROSECONDS_A_DAY = 86_400e6

_UNIT = "[%$€£¥₹]"
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MONTHS = "january february march april may june july august september october november december"
_MONTH_NUMBERS = {
    name[:length]: number
    for number, name in enumerate(_MONTHS.split(), start=1)
    for length in (3, 4, len(name))
}
_DAY = (
    r"[0-9]{4}-[0-9]{2}|[0-9]{1,4}[-/.][0-9]{1,2}[-/.][0-9]{1,4}"
    r"|[0-9]{1,2}[-/. ]+[A-Za-z]{3,9}[-/., ]+[0-9]{2,4}"
    r"|[A-Za-z]{3,9}[-/. ]+(?:[0-9]{1,2}[-/., ]+)?[0-9]{4}"
)
_CLOCK = r"([0-9]{1,2})(:[0-9:.]+) ?([AaPp][Mm])? ?(?:UTC|GMT)?(Z|[+-][0-9:]+)?"
DATE_PATTERN = rf"^({_DAY})(?:(?:T|,? +){_CLOCK})?$"
_DATE = re.compile(DATE_PATTERN)


def read_numbers(text: pl.Series) -> pl.DataFrame:
    """Each text's value with a decimal point and with a decimal comma, if any, and its unit."""
    unit = text.str.extract(f"({_UNIT})").fill_null("")
    bare = text.str.replace_all("[−–]", "-")
    if (unit != "").any():
        bare = bare.str.replace(rf"^([(+-]?)\s*{_UNIT}\s*|\s*{_UNIT}(\)?)$", "${1}${2}")
    bare = bare.str.replace(r"^\((.*[0-9.])\)$", "-${1}")  # as accountants write a loss
    # An exponent in the text, unlike a division, keeps a percentage correctly rounded.
    exponent = pl.when(pl.col("unit") == "%").then(pl.lit("e-2")).otherwise(pl.lit(""))

    def value(decimal: str, thousands: str) -> pl.Expr:
        gap = rf"[{thousands}\s'’]"
        lakhs = rf"[1-9][0-9]?({gap}[0-9]{{2}})+,[0-9]{{3}}"
        whole = rf"[0-9]*|[1-9][0-9]{{0,2}}({gap}[0-9]{{3}})+|{lakhs}"
        pattern = rf"^[+-]?({whole})(\{decimal}[0-9]*)?([eE][+-]?[0-9]+)?$"
        fits = pl.col("bare").str.contains(pattern)
        digits = pl.when(fits).then("bare").str.replace_all(gap, "")
        plain = digits.str.replace(decimal, ".", literal=True) + exponent
        return plain.cast(pl.Float64, strict=False).alias(decimal)

    cells = pl.DataFrame({"bare": bare, "unit": unit})
    return cells.select(value(".", ","), value(",", "."), "unit")


def read_dates(text: pl.Series) -> Floats:
    """A row each: days since 1970 read day first, and month first, and 1 for a short year."""
    # Timestamps differ in every row, so their usual form must not be left to Python.
    stamps = text.str.extract(r"^([0-9]{4}-.*?)(Z|\+00:?00)?$").str.replace(" ", "T", literal=True)
    moments = stamps.str.to_datetime("%Y-%m-%dT%H:%M:%S%.f", time_unit="us", strict=False)
    days = moments.dt.epoch("us").to_numpy() / MICROSECONDS_A_DAY
    dates = np.column_stack([days, days, np.zeros_like(days)])
    if others := text.filter(np.isnan(days)).to_list():
        distinct = {spelling: _read_date(spelling) for spelling in set(others)}
        dates[np.isnan(days)] = np.array([distinct[spelling] for spelling in others], dtype=float)
    return dates


def _read_date(text: str) -> tuple[float | None, float | None, bool]:
    match = _DATE.match(text)
    if match is None:
        return None, None, False
    day, hour, rest, half, zone = match.groups()
    if half:
        hour = int(hour) % 12 + 12 * (half.lower() == "pm")
    clock = f"{hour:0>2}{rest}{zone or ''}" if rest else "00:00"
    parts = re.split(r"[-/., ]+", day)
    if len(parts) == 2:  # a month stands for its first day
        parts = [*parts, "1"] if parts[0].isdigit() else ["1", *parts]
    a, b, c = parts
    if a.isdigit() and len(a) == 4:
        days = _days(a, b, c, clock)
        return days, days, False
    short = len(c) == 2
    year = str(1969 + (int(c) - 69) % 100) if short else c  # the POSIX rule
    day_first, month_first = _days(year, b, a, clock), _days(year, a, b, clock)
    if not (a + b).isdigit():  # a month's name leaves no doubt
        day_first = month_first = month_first if day_first is None else day_first
    return day_first, month_first, short


def _days(year: str, month: str, day: str, clock: str) -> float | None:
    number = _MONTH_NUMBERS.get(month.lower(), month)
    try:
        moment = datetime.fromisoformat(f"{year}-{number:0>2}-{day:0>2}T{clock}")
    except ValueError:
        return None
    return (moment.replace(tzinfo=moment.tzinfo or UTC) - _EPOCH) / timedelta(days=1)


def read_levels(text: pl.Series) -> pl.Series:
    """One spelling for each level: 1.0 is 1, TRUE is true, and accents and spaces are uniform."""
    return (
        text.str.strip_chars()
        .str.normalize("NFC")
        .str.replace_all(r"\s{2,}|[^\S ]", " ")
        .str.replace(r"^(-?[0-9]+)(\.0+|,00?)$", "${1}")
        .str.replace("(?i)^true$", "true")
        .str.replace("(?i)^false$", "false")
    )
