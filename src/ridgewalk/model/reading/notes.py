"""What a fit did to its table, in plain sentences."""

from collections.abc import Iterator

import polars as pl

from ridgewalk.model.reading.missing_codes import about_spikes
from ridgewalk.tables.encoding import Encoding
from ridgewalk.tables.labels import is_outright
from ridgewalk.tables.parse.conventions import MEANINGS, Convention
from ridgewalk.tables.parse.spelling import named_like_id
from ridgewalk.tables.profile import TableProfile
from ridgewalk.wording import counted, listed, quoted, rows_by_column


def notes_on(profile: TableProfile) -> Iterator[str]:
    yield from profile.table_notes
    for why, count in sorted(profile.dropped.items()):
        yield f"Dropped {counted(count, 'row')} {why}."
    yield from _labels(profile)
    yield from _left_out(profile)
    yield from _readings(profile)
    yield from _codes(profile)
    yield from about_spikes(profile)
    yield from _categories(profile)
    yield from _gaps(profile)


def about_explained(encoding: Encoding) -> Iterator[str]:
    if encoding.explained:
        yield (
            "Left out, with no estimate, what the absorbed levels account for: "
            f"{listed(map(quoted, encoding.explained))}."
        )


def _labels(profile: TableProfile) -> Iterator[str]:
    """Rows that may be summaries of others, though their numbers do not show it."""
    totals = profile.totals
    for name in totals.rows:
        lone = [row.cell for row in totals.single(name) if is_outright(row.cell.text)]
        if found := [cell for cell in totals.plain(name) if "total" in cell.text.lower()] or lone:
            more = ", and more such labels" * (len(found) > 1)
            yield (
                f"Column {quoted(name)} has {found[0]}{more}. Such rows were fitted as data; if "
                "they are totals or averages of others, delete them."
            )


def _left_out(profile: TableProfile) -> Iterator[str]:
    if profile.selection.row_labels:
        yield "Left out the unnamed column of row labels."
    for reason in ("empty", "constant"):
        if names := [name for name, why in profile.left_out.items() if why == reason]:
            yield f"Left out as {reason}: {listed(map(quoted, names))}."
    if names := [name for name, why in profile.left_out.items() if why == "identifier"]:
        cells = {n: profile.whole[n].firsts for n in names}
        examples = {n: (cell.get("number") or cell["date"]).text for n, cell in cells.items()}
        shown = (f"{quoted(n)} (such as {quoted(text, 30)})" for n, text in examples.items())
        yield f"Left out as text that differs in most rows, like an identifier: {listed(shown)}."


def _readings(profile: TableProfile) -> Iterator[str]:
    target = profile.selection.target
    if profile.kinds[target] == "boolean":
        yield f"Read the target {quoted(target)} as 1 for true and 0 for false."
    readings: dict[str, list[str]] = {}
    for convention in profile.conventions:
        for reading in _ways_read(convention):
            readings.setdefault(reading, []).append(quoted(convention.name))
    yield from (f"{reading}: {listed(names)}." for reading, names in readings.items())


def _ways_read(convention: Convention) -> Iterator[str]:
    """How such a column was read, wherever a user might have meant otherwise."""
    way, clues = convention.way, convention.clues
    if way == "," and clues.keys() & {",", "1,234", "1.234"}:
        yield "Read with a decimal comma"
    if way == "." and "1,234" in clues:
        yield "Read with commas between thousands"
    if "unit %" in clues:
        yield "Read percentages as fractions, so that 5% is 0.05"
    if "time" in clues:
        yield "Read times as days, so that 06:00 is 0.25"
    elif convention.worded:
        yield f"Read as numbers in the unit {quoted(clues.unit)}"
    if convention.measure == "date":
        order = f", with {MEANINGS[way]}" if way and "01/02" in clues else ""
        yield f"Read dates as days since 1970-01-01{order}"
    if "late short year" in clues:
        yield "Read two-digit years from 40 to 68 as 2040 to 2068; write an earlier century in full"
    elif "short year" in clues:
        yield "Read two-digit years as 1969 to 2068"


def _codes(profile: TableProfile) -> Iterator[str]:
    """Numbers that may be labels. Only the user can tell, so they stay numbers."""
    for name in (name for name in profile.used if profile.kinds[name] == "number"):
        column = profile.columns[name]
        unique = named_like_id(name) and column.distinct >= 0.9 * column.present
        if unique and name not in profile.selection.formula.named:
            yield (
                f"{quoted(name)} was used as a number, but its name and values suggest an "
                "identifier. If it is one, give --exclude."
            )
        elif "leading zero" in column.clues and not column.clues.keys() & {".", ","}:
            yield (
                f"{quoted(name)} was used as a number, but has a leading zero: "
                f"{column.clues['leading zero']}. If it holds codes, give --categorical or "
                "--exclude."
            )


def _categories(profile: TableProfile) -> Iterator[str]:
    columns = {n: profile.columns[n] for n in profile.used if profile.kinds[n] == "category"}
    if columns:
        sizes = (f"{quoted(name)} ({counted(t.distinct, 'level')})" for name, t in columns.items())
        yield f"Read as categories: {listed(sizes)}."
    for name, column in columns.items():
        levels, lower = column.merged_levels, pl.col("key").str.to_lowercase()
        repeated = levels.filter(lower.is_duplicated())
        alike = repeated.group_by(lower, maintain_order=True).agg("name")
        if merged := _pairs(levels["names"]):
            yield f"{quoted(name)} has spellings that were read as one level: {merged}."
        if twins := _pairs(alike["name"]):
            yield f"{quoted(name)} has levels that look alike, and were kept apart: {twins}."
    for name in profile.selection.features:
        if profile.na_among_codes(name):
            yield f"Read 'NA' in {quoted(name)} as missing. If it is a level, give --not-na NA."


def _pairs(groups: pl.Series) -> str:
    return listed(
        " and ".join(map(quoted, group)) for group in groups.filter(groups.list.len() > 1)
    )


def _gaps(profile: TableProfile) -> Iterator[str]:
    gaps = {n: profile.columns[n].missing for n in profile.used if profile.columns[n].missing}
    levels = {name: count for name, count in gaps.items() if profile.kinds[name] == "category"}
    if filled := rows_by_column({name: n for name, n in gaps.items() if name not in levels}):
        yield f"Filled missing values with the mean, and added an indicator: {filled}."
    if levels:
        yield f"Made missing values a level of their own: {rows_by_column(levels)}."
