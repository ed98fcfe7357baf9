"""Values that may stand for "missing", such as 999 or NA, on which the user must decide."""

import re
from collections.abc import Iterator, Mapping
from math import floor

import numpy as np
import polars as pl

from ridgewalk.errors import InputError
from ridgewalk.tables.column_profile import TAIL
from ridgewalk.tables.parse.levels import level_values
from ridgewalk.tables.profile import TableProfile
from ridgewalk.wording import counted, quoted

_NINES = r"9+(\.9+)?"
_NO_NUMBER = rf"{_NINES}|9+[78]|77+|88+"  # without the sign: 999.9, 998 or 88
_NO_DATE = r"(0...|1[0-8]..|190[0-4]|1969|1970|2099|2[1-9]..|[3-9]...)-(01-01|12-3[01])"


def is_real(profile: TableProfile, values: list[float]) -> bool:
    """Whether the user has said so of any."""
    real = level_values(pl.Series(profile.format.not_na, dtype=pl.String)).drop_nulls().to_numpy()
    return any(np.isclose(value, real, rtol=1e-7).any() for value in values)


def check_marks(profile: TableProfile) -> None:
    """Refuse values that may or may not mean "missing", until the user has said which."""
    for name in profile.selection.features:
        if profile.na_among_codes(name) and "empty" in (firsts := profile.whole[name].firsts):
            found = f"{firsts['NA']} among similar codes, and empty cells too"
            raise _ambiguous(name, found, "NA")
    for name in profile.selection.formula.columns_in([profile.selection.target, *profile.used]):
        column, kind = profile.columns[name], profile.kinds[name]
        if kind != "number" and kind != "date":
            continue
        tails = column.statistics(kind).tails
        for codes in _suspects(tails, dated=kind == "date"):
            if kind == "date":
                marks = [*dict.fromkeys(map(_day, codes))]
                settled = not {*marks}.isdisjoint(profile.format.not_na)
            else:
                marks = [repr(code).removesuffix(".0") for code in codes]
                settled = is_real(profile, codes)
            if (rows := sum(tails[code] for code in codes)) > len(codes) and not settled:
                found = f"{' or '.join(marks)} in {counted(rows, 'row')}, far from its other values"
                raise _ambiguous(name, found, ",".join(marks))


def _ambiguous(name: str, found: str, mark: str) -> InputError:
    return InputError(
        f"Column {quoted(name)} has {found}. Give --na {mark} if it marks a missing value, or "
        f"--not-na {mark} if it is real."
    )


def _suspects(tails: Mapping[float, int], *, dated: bool) -> Iterator[list[float]]:
    """The runs of values from each end of a column that may mean "missing", the longest first."""
    for inwards in (sorted(tails), sorted(tails, reverse=True)) if len(tails) > 2 else ():
        for depth in range(min(TAIL, len(inwards)) - 2, 1, -1):
            outer, rest = {value: tails[value] for value in inwards[:depth]}, inwards[depth:]
            if _hides_code(outer, rest, dated=dated) or (not dated and _are_answers(outer, rest)):
                yield [*outer]
        yield _date_codes(inwards) if dated else _number_codes(inwards)


def _hides_code(outer: dict[float, int], rest: list[float], *, dated: bool) -> bool:
    """Whether the last `outer` value is a code, and those beyond it are codes or a few slips.

    Percentages, a long tail and a list of prices go on past 99, so slips ask for 999 and more room.
    """
    *_, code = outer
    pattern, spelled = (_NO_DATE, _day) if dated else (_NO_NUMBER, _written)
    slips = {v: rows for v, rows in outer.items() if not re.fullmatch(pattern, spelled(v))}
    code_rows = [rows for value, rows in outer.items() if value not in slips]
    if code in slips or max(code_rows) <= max(1, sum(slips.values())):
        return False
    if dated:
        return bool(_date_codes([code, *rest]))
    prices = any(rows > 1 and _written(value).endswith("9") for value, rows in slips.items())
    far = abs(code - rest[0]) > 3 * abs(rest[0] - rest[-1 - (len(rest) > 4)]) or code < 0 <= rest[0]
    if not any(map(_is_nines, outer)) or (slips and (abs(code) < 997 or prices or not far)):
        return False
    runs = ([*outer][-length:] for length in (1, 2, 3))  # 997 is a code beside 998 and 999
    return any(_number_codes(run + rest) == run for run in runs)


def _are_answers(outer: dict[float, int], rest: list[float]) -> bool:
    """Whether they are a survey's -9, -8, -2 and -1 below its answers, and not signed numbers."""
    coded = all(v in (-1, -2, -7, -8) or re.fullmatch(_NO_NUMBER, _written(v)) for v in outer)
    if not (coded and max(outer) == -1 and rest[0] >= 0):
        return False
    nines = max(rows * _is_nines(value) for value, rows in outer.items())
    balanced = 0.8 < rest[-1] / -min(outer) < 1.5  # as a score from -10 to 10 is
    return min(nines, outer[-1]) > 2 and not balanced


def _number_codes(inwards: list[float]) -> list[float]:
    """The first of these values from one end of a column, if it stands apart as a code does.

    A zero is data. So are a cap, which other values come close to, the last of 1, 10, 100, and
    the last of the prices 19, 29, 99. Surveys put further codes beside the nines: 97, 98, 99.
    """
    code = inwards[0]
    nines = not 0 < code < 99 and _is_nines(code)
    candidates = inwards[: 3 if nines else 1]
    codes = [value for i, value in enumerate(candidates) if abs(value - code) == i]
    if not code or len(rest := inwards[len(codes) :]) < 2:
        return []
    varied = len(inwards) >= 6  # the other end may then be a code as well
    gap, step = abs(codes[-1] - rest[0]), abs(rest[0] - rest[1])
    spread, only_negative = abs(rest[0] - rest[-1 - varied]), code < 0 <= rest[0]
    if nines:
        prices = all(_written(value).endswith("9") for value in inwards[:4] + inwards[-4:])
        apart = (gap > max(spread, abs(rest[0]) / 2) and not prices) or only_negative
    else:
        usual = code < 0 or len(set(_written(code))) == 1  # such as -200 or 888
        far = gap > max((3 if usual else 10) * spread, abs(rest[0]) / 2) and 2 * step < spread
        alone = only_negative and varied and gap > 5 * step and (code == -1 or code <= -9)
        apart = code % 1 == 0 and ((far and abs(code) >= 9) or alone)
    return codes if apart else []


def _date_codes(inwards: list[float]) -> list[float]:
    """The first of these dates, if it is one that software writes for none, and stands apart."""
    code, nearest, following, *_ = inwards
    apart = abs(code - nearest) > max(3650, 20 * abs(nearest - following))
    return [code] if apart and re.fullmatch(_NO_DATE, _day(code)) else []


def _is_nines(value: float) -> bool:
    return bool(re.fullmatch(_NINES, _written(value)))


def _written(value: float) -> str:
    return f"{abs(value):.7g}" if value % 1 else f"{abs(value):.0f}"


def _day(days: float) -> str:
    return str(np.datetime64(floor(days), "D"))
