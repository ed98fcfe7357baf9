"""Why a table that was read cannot be fitted."""

from typing import TYPE_CHECKING

from ridgewalk.errors import InputError
from ridgewalk.tables.column_profile import MAX_LEVELS
from ridgewalk.tables.parse.cells import stray_error
from ridgewalk.wording import counted, listed, quoted

if TYPE_CHECKING:
    from ridgewalk.tables.profile import TableProfile

MAX_INDICATORS = 5000


def check_usable(profile: "TableProfile") -> None:
    if not profile.rows_used:
        why = listed(f"{counted(n, 'row')} {why}" for why, n in sorted(profile.dropped.items()))
        raise InputError(f"No rows are left to fit: it has {why or 'no rows of data'}.")
    for name, kind in profile.kinds.items():
        if kind in ("number", "date", "boolean") and (cell := profile.stray(name)):
            codes = "; if the column holds codes, give --categorical or --exclude"
            raise stray_error(name, kind, cell, "" if name in profile.selection.measured else codes)
    if len(profile.totals) == 1:
        raise InputError(
            f"The first column has {profile.totals[0]}, which looks like a row of totals. Delete "
            "the row, or if it is data, name that column in --categorical."
        )
    if summed := profile.last_row.totalled(profile.selection.target):
        raise InputError(
            f"The last row, {profile.last_row.place}, looks like a row of totals: it is the sum "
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


def _check_size(profile: "TableProfile") -> None:
    categories = (name for name in profile.used if profile.kinds[name] == "category")
    levels = {name: profile.columns[name].distinct for name in categories}
    total = sum(count for count in levels.values() if count > 2)
    name = max(levels, key=levels.__getitem__, default=None)
    if name is None or (levels[name] <= MAX_LEVELS and total <= MAX_INDICATORS):
        return
    raise InputError(
        f"Column {quoted(name)} has about {levels[name]:,} levels. The table's {total:,} "
        f"indicators would take {8 * total**2 / 1e6:,.0f} MB for each copy of their moments; "
        f"the limit is {MAX_LEVELS:,} a column and {MAX_INDICATORS:,} in all. Leave it out "
        "with --exclude, use it as --group, or merge its rare levels."
    )
