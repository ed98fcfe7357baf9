"""Why a table that was read cannot be fitted."""

import re
from collections import Counter
from collections.abc import Iterator
from math import isclose, isfinite

import numpy as np
import polars as pl

from ridgewalk.errors import InputError
from ridgewalk.tables.column_profile import MAX_LEVELS, ValueStatistics
from ridgewalk.tables.parse.cells import stray_error
from ridgewalk.tables.parse.levels import level_values
from ridgewalk.tables.profile import TableProfile
from ridgewalk.wording import counted, listed, quoted


def check_usable(profile: TableProfile) -> None:
    if not profile.rows_used:
        why = listed(f"{counted(n, 'row')} {why}" for why, n in sorted(profile.dropped.items()))
        raise InputError(f"No rows are left to fit: it has {why or 'no rows of data'}.")
    if len(profile.totals) == 1:
        raise InputError(
            f"The first column has {profile.totals[0]}, which looks like a row of totals. Delete "
            "the row, or if it is data, name that column in --categorical."
        )
    for name, kind in profile.kinds.items():
        if kind in ("number", "date", "boolean") and (cell := profile.stray(name)):
            codes = "; if the column holds codes, give --categorical or --exclude"
            raise stray_error(name, kind, cell, "" if name in profile.selection.measured else codes)
    if summed := _totalled(profile):
        raise InputError(
            f"The last row, {profile.last_row}, looks like a row of totals: it is the sum "
            f"of the rows above in {listed(map(quoted, summed), 3)}. Delete the row, or if it "
            "is data, move it up."
        )
    for convention in profile.conventions:
        measured = convention.name in profile.selection.measured
        convention.check(advice="" if measured else ", or give --categorical")
    gaps = [(t.firsts["missing"], n) for n in profile.used if (t := profile.columns[n]).missing]
    if gaps and profile.selection.missing == "error":
        cell, name = min(gaps)
        raise InputError(
            f"Column {quoted(name)} has a missing value, {cell}. Fill it in, or give "
            "--missing keep or --missing drop."
        )
    _check_size(profile)
    _check_marks(profile)


def _totalled(profile: TableProfile) -> list[str]:
    """The columns that the last row adds up, or none if that could well be chance."""
    columns, found, digits, towering = profile.undropped or profile.columns, [], 0, False
    filled = {n: c for n, c in columns.items() if c.last and isfinite(c.last)}
    for name, column in filled.items():
        last, numbers = column.last, column.statistics("number")
        peak = max(map(abs, Counter(numbers.tails) - Counter([last])), default=0)
        # A spreadsheet rounds its cells. Doubling (1, 1, 2, 4) adds up, but does not stand out.
        if abs(last) > 2 * peak and isclose(last, numbers.total - last, rel_tol=1e-4):
            found.append(name)
            digits += len(f"{abs(last):e}".partition("e")[0].replace(".", "").rstrip("0"))
            towering |= abs(last) > 10 * peak
    # Among many columns, one may add up by chance; and so may a few small or round numbers.
    broad = profile.selection.target in found or 2 * len(found) >= len(filled)
    return found if broad and (digits >= 4 or towering) else []


def _check_marks(profile: TableProfile) -> None:
    """Refuse values that may or may not mean "missing", until the user has said which."""
    said = level_values(pl.Series(profile.format.not_na, dtype=pl.String)).drop_nulls().to_numpy()
    for name in (profile.selection.target, *profile.used):
        column, kind, found = profile.columns[name], profile.kinds[name], ""
        numbers = column.statistics("number")
        for code in _codes(numbers) if kind == "number" else ():
            if not np.isclose(code, said, rtol=1e-7).any():
                mark = repr(code).removesuffix(".0")
                found = (
                    f"{mark} in {counted(numbers.tails[code], 'row')}, far from its other values"
                )
        if kind == "category" and column.na_among_codes and "empty" in column.firsts:
            mark, found = "NA", f"{column.firsts['NA']} among similar codes, and empty cells too"
        if found:
            raise InputError(
                f"Column {quoted(name)} has {found}. Give --na {mark} if it marks a missing "
                f"value, or --not-na {mark} if it is real."
            )


def _codes(numbers: ValueStatistics) -> Iterator[float]:
    """The least or greatest value, if it is repeated and stands apart as a code for missing does.

    A zero is data. So is a cap, which other values come close to, and the last of 1, 10, 100.
    """
    ordered = list(numbers.tails)
    for code, *rest in (ordered, ordered[::-1]) if len(ordered) > 2 else ():
        varied = len(rest) == 5  # the other end may then be a code as well
        gap, step = abs(code - rest[0]), abs(rest[0] - rest[1])
        spread, only_negative = abs(rest[0] - rest[-1 - varied]), code <= -9 and rest[0] >= 0
        if re.fullmatch(r"(-9|-?99+)(\.9+)?", f"{code:.7g}" if code % 1 else f"{code:.0f}"):
            apart = (gap > spread and gap > abs(rest[0]) / 2) or only_negative
        else:
            far = gap > max(3 * spread, abs(rest[0]) / 2) and 2 * step < spread
            apart = code % 1 == 0 and (far or (only_negative and varied and gap > 5 * step))
        if apart and code and numbers.tails[code] > 1:
            yield code


def _check_size(profile: TableProfile) -> None:
    for name in (name for name in profile.used if profile.kinds[name] == "category"):
        if profile.columns[name].levels is None:
            raise InputError(
                f"Column {quoted(name)} has about {profile.columns[name].distinct:,} levels, and "
                f"the limit is {MAX_LEVELS:,}. Give --exclude, or merge its rare levels."
            )
