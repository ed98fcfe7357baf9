"""Values that may stand for "missing", such as 999 or NA, on which the user must decide."""

import re
from collections.abc import Iterator, Mapping, Sequence
from math import floor

import numpy as np
import polars as pl

from ridgewalk.errors import InputError
from ridgewalk.tables.column_profile import TAIL, ValueStatistics
from ridgewalk.tables.parse.levels import level_values
from ridgewalk.tables.profile import TableProfile
from ridgewalk.wording import counted, quoted, rows_by_column

_NINES = r"9+(\.9+)?"
_NO_NUMBER = rf"{_NINES}|9+[78]|77+|88+"  # without the sign: 999.9, 998 or 88
_NO_DATE = r"(0...|1[0-8]..|190[0-4]|1969|1970|2099|2[1-9]..|[3-9]...)-(01-01|12-3[01])"


def is_real(profile: TableProfile, name: str, values: Sequence[float]) -> bool:
    """Whether the user has said so of any, in this column."""
    said = pl.Series(profile.format.of_column(name).not_na, dtype=pl.String)
    real = level_values(said).drop_nulls().to_numpy()
    return any(np.isclose(value, real, rtol=1e-7).any() for value in values)


def check_marks(profile: TableProfile) -> None:
    """Refuse values that may or may not mean "missing", until the user has said which."""
    for name in profile.selection.features:
        if profile.na_among_codes(name) and "empty" in (firsts := profile.whole[name].firsts):
            found = f"{firsts['NA']} among similar codes, and empty cells too"
            raise _ambiguous(name, found, ["NA"])
    for name, numbers in _measured(profile).items():
        tails, dated = numbers.tails, profile.kinds[name] == "date"
        for codes in filter(None, _suspects(tails, dated=dated)):
            if dated:
                marks = [*dict.fromkeys(map(_day, codes))]
                settled = not {*marks}.isdisjoint(profile.format.of_column(name).not_na)
            else:
                marks, settled = [*map(_mark, codes)], is_real(profile, name, codes)
            if (rows := sum(tails[code] for code in codes)) > len(codes) and not settled:
                found = f"{' or '.join(marks)} in {counted(rows, 'row')}, far from its other values"
                raise _ambiguous(name, found, marks, own=_real_elsewhere(profile, name, codes))


def about_spikes(profile: TableProfile) -> Iterator[str]:
    """Zeros, nines and -1 that are repeated and stand apart, but not so far as to be refused."""
    spikes: dict[float, dict[str, int]] = {}
    for name, numbers in _measured(profile).items():
        for value in _spikes(numbers) if profile.kinds[name] == "number" else ():
            if not is_real(profile, name, [value]):
                spikes.setdefault(value, {})[name] = numbers.tails[value]
    for value, rows in spikes.items():
        mark = f"{next(iter(rows))}={_mark(value)}"
        yield (
            f"{_mark(value)} was fitted as a real value, but stands apart from the others in "
            f"{rows_by_column(rows)}. If it marks a missing value, give "
            f"--na {quoted(mark, len(mark))}{', and likewise for each column' * (len(rows) > 1)}."
        )


def _measured(profile: TableProfile) -> dict[str, ValueStatistics]:
    """Of the columns of numbers or dates that the model is made from."""
    used = profile.selection.formula.columns_in([profile.selection.target, *profile.used])
    kinds = {name: profile.kinds[name] for name in used}
    return {
        n: profile.columns[n].statistics(k) for n, k in kinds.items() if k in ("number", "date")
    }


def _real_elsewhere(profile: TableProfile, name: str, codes: list[float]) -> bool:
    """Whether one is within the range of another column, and not suspected there."""
    kind = profile.kinds[name]
    for tails in (column.statistics("number").tails for column in profile.columns.values()):
        if kind == "number" and tails:
            ordinary = {*codes}.difference(*_suspects(tails, dated=False))
            if any(min(tails) <= code <= max(tails) for code in ordinary):
                return True
    return False


def _ambiguous(name: str, found: str, marks: list[str], *, own: bool = False) -> InputError:
    scoped = f"{name}={'|'.join(marks)}"
    mark = quoted(scoped, len(scoped)) if own else ",".join(marks)
    everywhere = f" For every column, give --na {','.join(marks)}." * own
    return InputError(
        f"Column {quoted(name)} has {found}. Give --na {mark} if it marks a missing value, or "
        f"--not-na {mark} if it is real.{everywhere}"
    )


def _suspects(tails: Mapping[float, int], *, dated: bool) -> Iterator[list[float]]:
    """The runs of values from each end of a column that may mean "missing", the longest first."""
    if len(tails) < 3 or max(tails.values()) < 2:
        return
    for inwards in sorted(tails), sorted(tails, reverse=True):
        depths = range(min(TAIL, len(inwards)) - 2, 1, -1)
        parts = [({value: tails[value] for value in inwards[:d]}, inwards[d:]) for d in depths]
        for outer, rest in parts:
            if _hides_code(outer, rest, dated=dated) or (not dated and _are_answers(outer, rest)):
                yield [*outer]
        yield _date_codes(inwards) if dated else _number_codes(inwards)
        if not dated:
            yield from (_among_strays(outer, rest) for outer, rest in parts)
            yield _heap(tails, inwards, steps=12, rows=5)
            yield _off_scale(tails, inwards)


def _among_strays(outer: dict[float, int], rest: list[float]) -> list[float]:
    """The `outer` values as far as a code that would stand apart but for a few rows around it.

    A long tail has repeats too, so one such row takes three of the code, and two take twelve.
    """
    commonest = max(outer, key=outer.__getitem__)
    coded = (v for v in outer if v == commonest or re.fullmatch(_NO_NUMBER, _written(v)))
    kept = [value for value in coded if outer[value] > 1 or abs(value - commonest) <= 2]
    strays = sum(rows for value, rows in outer.items() if value not in kept)
    if not 0 < 3 * strays**2 <= sum(outer[value] for value in kept):
        return []
    alone = _number_codes(kept + rest) == kept
    if not (alone or _hides_code({value: outer[value] for value in kept}, rest, dated=False)):
        return []
    return _as_far_as(kept[-1], [*outer])


def _off_scale(tails: Mapping[float, int], inwards: list[float]) -> list[float]:
    """A 9, with any 8 and 7, or a -1, that a well-filled scale such as 1 to 5 stops short of."""
    repeated = [value for value in inwards if tails[value] > 1]
    codes = [value for i, value in enumerate(repeated[:3]) if value == 9 - i]
    codes = codes or [value for value in repeated[:1] if value == -1]
    scale = repeated[len(codes) :]
    if not codes or len(scale) < 2 or len(tails) == 2 * TAIL or abs(scale[0] - codes[-1]) < 2:
        return []
    whole = min(scale) in (0, 1) and (np.abs(np.diff(scale)) == 1).all()
    filled = min(tails[codes[0]], tails[scale[0]]) >= max(5, 3 * (len(tails) - len(repeated)) ** 2)
    return _as_far_as(codes[-1], inwards) if whole and filled else []


def _as_far_as(code: float, inwards: list[float]) -> list[float]:
    return inwards[: inwards.index(code) + 1]


def _heap(tails: Mapping[float, int], inwards: list[float], steps: int, rows: int) -> list[float]:
    """The values as far as nines that fill so many `rows`, and lie so many `steps` from the rest.

    This finds 99 among ages up to 80, whose range is wider than the gap.
    """
    *_, code = outer = inwards[: 1 + (tails[inwards[0]] == 1)]
    if len(tails) < 2 * TAIL or not _is_nines(code) or 0 < code < 99 or tails[code] < rows:
        return []
    gap, step = _gap_and_step(tails, code, inwards[len(outer) : TAIL])
    return outer if gap > max(steps * step, abs(code - inwards[-2]) / 20) else []


def _spikes(numbers: ValueStatistics) -> Iterator[float]:
    """Hours worked and counts come down towards their zeros, but a blood pressure does not.

    Real zeros are often many, so the more there are, the further off the others must be.
    """
    tails, rising = numbers.tails, sorted(numbers.tails)
    if tails.get(-1, 0) >= 5 and rising[0] == -1 and rising[-1] >= 5 and rising[1] >= 0:
        yield -1.0
    if len(tails) < 2 * TAIL:
        return
    for inwards in rising, rising[::-1]:
        yield from _heap(tails, inwards, steps=4, rows=3)[-1:]
    if rising[0] == 0 and tails[0] > 1:
        gap, step = _gap_and_step(tails, 0, rising[1:TAIL])
        mean = numbers.total / (numbers.count - tails[0])
        if gap > max(4 * step, mean * (0.2 + tails[0] / numbers.count)):
            yield 0.0


def _gap_and_step(
    tails: Mapping[float, int], code: float, rest: list[float]
) -> tuple[float, float]:
    """From a code to the next values, and between those. One stray row does not count."""
    first, *others = rest[tails[rest[0]] == 1 :]
    return abs(first - code), abs(others[-1] - first) / len(others)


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


def _mark(value: float) -> str:
    return repr(value).removesuffix(".0")


def _written(value: float) -> str:
    return f"{abs(value):.7g}" if value % 1 else f"{abs(value):.0f}"


def _day(days: float) -> str:
    return str(np.datetime64(floor(days), "D"))
