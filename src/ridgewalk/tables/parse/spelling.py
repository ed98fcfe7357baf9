"""The ways in which people write numbers, times and dates."""

import re
from datetime import UTC, datetime, timedelta

import numpy as np
import polars as pl

from ridgewalk.tables.chunk import Floats, Mask

MISSING_MARKS = (
    *("", ".", "?", "NA", "na", "N/A", "n/a", "N/a", "#N/A", "<NA>"),
    *("NaN", "nan", "-nan", "NAN", "NaT", "NULL", "null"),
    # A workbook's error cells, as they stand in the CSV that is saved from it.
    *("#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!", "#SPILL!", "#CALC!"),
)
MICROSECONDS_A_DAY = 86_400e6

_UNIT = "[%$€£¥₹]"
_WORD_UNIT = r"[0-9]\s*([\p{L}°][\p{L}°/²³]*|[a-z]?m[23])\.?$"
_TIME = r"^(?:(-?\d+) days?,? \+?)?(-?)(\d+):([0-5]\d)(?::(\d\d\.?\d*))? ?([AaPp][Mm])?$"
_LAP = r"^[0-5]?\d:[0-5]\d\.\d+$"  # a fraction shows that 7:24.1 is minutes and seconds
TIME_PATTERN = f"{_TIME}|{_LAP}"
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MONTHS = "january february march april may june july august september october november december"
_MONTH_NUMBERS = {
    name[:length]: number
    for number, name in enumerate(_MONTHS.split(), start=1)
    for length in (3, 4, len(name))
}
_MONTH_FIRST = r"^(0[1-9]|1[0-2])/((?:19|20)[0-9]{2})$"
# Other forms of ISO 8601, 01/2024 and pandas's periods, which stand for their first day.
_ISO_FORMS = {
    r"^([0-9]{4})([0-9]{2})([0-9]{2})[T ]([0-9]{2}):?([0-9]{2})": "${1}-${2}-${3}T${4}:${5}",
    r"(T[0-9]{2}:[0-9]{2})([0-9]{2})": "${1}:${2}",
    r"^([0-9-]{10})/[0-9-]{10}$": "${1}",
    _MONTH_FIRST: "${2}-${1}",
    **{rf"^([0-9]{{4}})[- ]?Q{q}$": f"${{1}}-{3 * q - 2:02}" for q in (1, 2, 3, 4)},
}
_RARE = r"^[0-9]{8}[T ][0-9]{2}:?[0-9]{2}|^[0-9-]{10}/[0-9-]{10}$|^[0-9]{4}[- ]?Q[1-4]$"
_RARE += f"|{_MONTH_FIRST}"
_DAY = (
    r"[0-9]{4}-[0-9]{2}|[0-9]{1,4}[-/.][0-9]{1,2}[-/.][0-9]{1,4}"
    r"|[0-9]{1,2}[-/. ]+[A-Za-z]{3,9}[-/., ]+[0-9]{2,4}"
    r"|[A-Za-z]{3,9}[-/. ]+(?:[0-9]{1,2}[-/., ]+)?[0-9]{4}"
)
_CLOCK = r"([0-9]{1,2})(:[0-9:.]+) ?([AaPp][Mm])? ?(?:UTC|GMT)?(Z|[+-][0-9:]+)?"
_DATE = re.compile(rf"^({_DAY})(?:(?:T|,? +){_CLOCK})?$")
DATE_PATTERN = f"{_DATE.pattern}|{_RARE}"


def read_numbers(text: pl.Series) -> pl.DataFrame:
    """Each text's value with a decimal point and with a decimal comma, if any, and its unit."""
    word = text.str.extract(_WORD_UNIT).str.replace(r"^(\p{L}{3,})s$", "${1}")  # 1 day, 2 days
    unit = word.fill_null(text.str.extract(f"({_UNIT})")).fill_null("")
    bare = text.str.replace_all("[−–]", "-")
    if word.count():
        bare = bare.str.replace(_WORD_UNIT.replace("[0-9]", "([0-9])", 1), "${1}")
    if (word.is_null() & (unit != "")).any():
        bare = bare.str.replace(rf"^([(+-]?)\s*{_UNIT}\s*|\s*{_UNIT}(\)?)$", "${1}${2}")
    # Accountants write a loss as (2), or as 2.50-.
    bare = bare.str.replace(r"^\((.*[0-9.])\)$|^(.*[.,][0-9]+)-$", "-${1}${2}")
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


def read_times(text: pl.Series) -> pl.DataFrame:
    """Times of day and durations in days, as `read_numbers` gives numbers.

    12:30 may be minutes and seconds, so it counts as another unit than 0:12:30.
    """
    text = text.str.replace(r"^\d:\d\d\.", "0${0}").str.replace(_LAP, "0:${0}")
    parts = text.str.extract_groups(_TIME).struct.unnest()
    days, _, hours, minutes, seconds, _ = parts.cast(pl.Float64, strict=False)
    hours = (hours % 12 + 12 * parts[:, 5].str.contains("[Pp]").cast(int)).fill_null(hours)
    clock = (3600 * hours + 60 * minutes + seconds.fill_null(0)).to_numpy()
    signed = np.where(parts[:, 1] == "-", -clock, clock)
    value = (86_400 * days.fill_null(0).to_numpy() + signed) / 86_400
    unit = np.where(seconds.is_null(), "h:mm", "day")
    return pl.DataFrame({".": value, ",": value, "unit": unit})


def read_moments(text: pl.Series) -> pl.Series:
    """ISO 8601 timestamps in UTC. They differ in every row, so they must not be left to Python."""
    stamps = text.str.extract("^([0-9]{4}-.*)").str.replace(" ", "T", literal=True)
    moments = pl.Series(dtype=pl.Datetime("us")).extend_constant(None, len(text))
    for form in ("%FT%T%.f", "%F", "%FT%T%.f%#z", "%FT%R", "%FT%R%#z"):
        if moments.count() < stamps.count():
            read = stamps.str.to_datetime(form, time_unit="us", strict=False)
            moments = moments.fill_null(read.dt.replace_time_zone(None))
    return moments


def read_compact_dates(numbers: Floats) -> Floats:
    """Days since 1970 for each number that is a date such as 20240131, or 202401."""
    days, likely = np.full(len(numbers), np.nan), like_compact_date(numbers)
    some = numbers[likely]
    whole = pl.Series(np.where(some < 1e6, 100 * some + 1, some).astype(np.int64))
    dates = whole.cast(pl.String).str.to_date("%Y%m%d", strict=False).cast(pl.Float64)
    days[likely] = np.where(some % 1 == 0, dates, np.nan)
    return days


def like_compact_date(numbers: Floats) -> Mask:
    return (numbers > 1900_00_00) & (numbers < 2100_00_00) | _like_month(numbers)


def _like_month(numbers: Floats) -> Mask:
    month = np.where((numbers > 1900_00) & (numbers < 2100_00), numbers, 0) % 100
    return np.isin(month, range(1, 13))


def read_dates(text: pl.Series) -> Floats:
    """A row each: days since 1970 read day first, and month first, and 1 for a short year."""
    for pattern, form in _ISO_FORMS.items() if text.str.contains(_RARE).any() else ():
        text = text.str.replace(pattern, form)
    days = read_moments(text).dt.epoch("us").to_numpy() / MICROSECONDS_A_DAY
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


def named_like_code(name: str) -> bool:
    """An id or a postcode, whose digits may look like a date."""
    return named_like_id(name) or bool(re.search(r"(?i)^(zip|pin|post(al)?)([\W_]?code)?$", name))


def named_like_id(name: str) -> bool:
    """Such as id, order_id, Order ID or orderId."""
    return bool(re.search(r"(^|[\W_])(?i:id)$|[a-z]I[Dd]$", name))
