"""Why a table that was read cannot be fitted."""

import re
from collections import Counter
from collections.abc import Collection
from math import isclose, isfinite

from ridgewalk.errors import InputError
from ridgewalk.model.reading.missing_codes import check_marks, is_real
from ridgewalk.tables.column_profile import MAX_LEVELS
from ridgewalk.tables.labels import is_mean, is_outright
from ridgewalk.tables.parse.cells import stray_error
from ridgewalk.tables.profile import TableProfile
from ridgewalk.wording import counted, listed, quoted


def check_usable(profile: TableProfile) -> None:
    if not profile.rows_used:
        why = listed(f"{counted(n, 'row')} {why}" for why, n in sorted(profile.dropped.items()))
        raise InputError(f"No rows are left to fit: it has {why or 'no rows of data'}.")
    _check_labels(profile)
    for name, kind in profile.kinds.items():
        if kind in ("number", "date", "boolean") and (cell := profile.stray(name)):
            codes = "; if the column holds codes, give --categorical or --exclude"
            raise stray_error(name, kind, cell, "" if name in profile.selection.measured else codes)
    _check_totals(profile)
    for convention in profile.conventions:
        measured = convention.name in profile.selection.measured
        convention.check(advice="" if measured else ", or give --categorical")
    used = profile.selection.formula.columns_in(profile.used)
    gaps = [(t.firsts["missing"], n) for n in used if (t := profile.columns[n]).missing]
    if gaps and profile.selection.missing == "error":
        cell, name = min(gaps)
        raise InputError(
            f"Column {quoted(name)} has a missing value, {cell}. Fill it in, or give "
            "--missing keep or --missing drop."
        )
    _check_size(profile)
    check_marks(profile)


def _check_labels(profile: TableProfile) -> None:
    """A repeated Total or Average may be a level, as may Total Energies, or a Subtotal operation.
    In the first column, a Subtotal is none."""
    totals = profile.totals
    for name in totals.rows:
        first = name == profile.selection.first
        single = {row.cell for row in totals.single(name) if first}
        for label in totals.plain(name):
            if label in single or re.search("(?i)grand" + "|sub" * first, label.text):
                raise InputError(
                    f"{'The first column' if first else f'Column {quoted(name)}'} has {label}, "
                    "which looks like a row of totals. Delete the row, or if it is data, name that "
                    "column in --categorical."
                )
        if found := _subtotal(profile, name):
            raise InputError(
                f"Column {quoted(name)} has {found}. Delete the rows of subtotals, or if they are "
                "data, name that column in --categorical."
            )


def _subtotal(profile: TableProfile, name: str) -> str | None:
    """A label in this column, and what shows its row to be a subtotal."""
    totals, whole = profile.totals, profile.whole
    numbers = {n: whole[n].statistics("number") for n in profile.sums}
    varied = [n for n in numbers if len(numbers[n].tails) > 2]  # zeros and ones add up by chance
    grouped = name not in whole or whole[name].kind != "identifier"
    levels = {*whole[name].merged_levels["names"].explode()} if grouped and name in whole else ()
    singles = totals.of_levels(name, levels) if grouped else []
    every, lone = totals.rows[name], totals.single(name)
    outright = [row for row in lone if row.group and is_outright(row.cell.text)]
    for find, suspects, fewest, what in (
        (totals.summing, every, 1, "the sum of those next to it"),
        (totals.averaging, singles, 1, "the mean of those next to it"),
        (totals.towering, singles + outright, 1, "far larger than those without such a label"),
        (totals.summing_peers, lone, 1, "the sum of others"),
        (totals.averaging_peers, lone, 2, "the mean of others"),  # one row may be so by chance
        (totals.matching, every, 1, "one of those that add up to all the others"),
    ):
        labels = {row.cell for row in suspects}
        searched = varied if labels else []
        found = {
            n: [r.cell for r in find(name, n, numbers[n]) if r.cell in labels] for n in searched
        }
        shown = [n for n in searched if found[n]]
        if len(shown) >= fewest and _are_most(profile, shown, len(varied)):
            return f"{found[shown[0]][0]}, and that row is {what} in {quoted(shown[0])}"
    graded = any(is_mean(label.text) for label in totals.plain(name))  # High Average beside Average
    for row in singles if not graded else ():
        if row in outright and is_mean(row.cell.text):  # it may be weighted, or a median
            return f"{row.cell}, which reads as a summary of the rows of {quoted(row.group)}"
    return None


def _are_most(profile: TableProfile, summed: Collection[str], columns: int) -> bool:
    """Among many columns, one may add up by chance. The target counts for all."""
    target = profile.selection.formula.columns_in([profile.selection.target])
    return not {*summed}.isdisjoint(target) or 2 * len(summed) >= columns


def _check_totals(profile: TableProfile) -> None:
    """The last row's numbers may be sums; or each column's largest, as a whole country's is."""
    columns = {name: profile.whole[name] for name in profile.sums}
    last = {name: column.last for name, column in columns.items()}
    tails = {name: column.statistics("number").tails for name, column in columns.items()}
    largest = {name: max(each, key=abs, default=0) for name, each in tails.items()}
    for row, values in (f"The last row, {profile.last_row},", last), ("One row", largest):
        if summed := _totalled(profile, values, roundly=values is last):
            value = repr(values[summed[0]]).removesuffix(".0")
            raise InputError(
                f"{row} looks like a row of totals: it is the sum of the others in "
                f"{listed(map(quoted, summed), 3)}. Delete the row, which has {value} in "
                f"{quoted(summed[0])}, or if it is data, give --not-na {value}."
            )


def _totalled(profile: TableProfile, row: dict[str, float], *, roundly: bool) -> list[str]:
    """The columns that the row adds up, or none if that could well be chance or it is real."""
    found, digits, towering = [], 0, False
    filled = {name: value for name, value in row.items() if value and isfinite(value)}
    for name, value in filled.items():
        numbers = profile.whole[name].statistics("number")
        peak = max(map(abs, Counter(numbers.tails) - Counter([value])), default=0)
        # A spreadsheet rounds its cells. Doubling (1, 1, 2, 4) adds up, but does not stand out.
        if abs(value) > 2 * peak and isclose(value, numbers.total - value, rel_tol=1e-4):
            found.append(name)
            digits += len(f"{abs(value):e}".partition("e")[0].replace(".", "").rstrip("0"))
            towering |= roundly and abs(value) > 10 * peak
    broad = _are_most(profile, found, len(filled))
    real = any(is_real(profile, name, [filled[name]]) for name in found)
    # A few small or round numbers may add up by chance too.
    return found if broad and (digits >= 4 or towering) and not real else []


def _check_size(profile: TableProfile) -> None:
    for name in (name for name in profile.used if profile.kinds[name] == "category"):
        if profile.columns[name].levels is None:
            raise InputError(
                f"Column {quoted(name)} has about {profile.columns[name].distinct:,} levels, and "
                f"the limit is {MAX_LEVELS:,}. Give --exclude, or merge its rare levels."
            )
