"""What was done to the data, in plain sentences."""

import unicodedata
from collections.abc import Iterator

from ridgewalk.tables.census import Census
from ridgewalk.tables.tally import named_like_id
from ridgewalk.wording import counted, listed, quoted, rows_by_column


def describe(census: Census) -> Iterator[str]:
    yield from census.table_notes
    for why, count in sorted(census.dropped.items()):
        yield f"Dropped {counted(count, 'row')} {why}."
    yield from _left_out(census)
    yield from _readings(census)
    yield from _codes(census)
    yield from _categories(census)
    yield from _gaps(census)


def _left_out(census: Census) -> Iterator[str]:
    if census.selection.row_labels:
        yield "Left out the unnamed column of row labels."
    for reason in ("empty", "constant"):
        if names := [name for name, why in census.left_out.items() if why == reason]:
            yield f"Left out as {reason}: {listed(map(quoted, names))}."
    if names := [name for name, why in census.left_out.items() if why == "identifier"]:
        tallies = {n: (census.undropped or census.tallies)[n] for n in names}
        shown = (f"{quoted(n)} (such as {quoted(t.example.text, 30)})" for n, t in tallies.items())
        yield f"Left out as text that differs in most rows, like an identifier: {listed(shown)}."


def _readings(census: Census) -> Iterator[str]:
    target = census.selection.target
    if census.kinds[target] == "boolean":
        yield f"Read the target {quoted(target)} as 1 for true and 0 for false."
    readings: dict[str, list[str]] = {}
    for convention in census.conventions:
        for reading in convention.notes():
            readings.setdefault(reading, []).append(quoted(convention.name))
    yield from (f"{reading}: {listed(names)}." for reading, names in readings.items())


def _codes(census: Census) -> Iterator[str]:
    """Numbers that may be labels. Only the user can tell, so they stay numbers."""
    for name in (name for name in census.used if census.kinds[name] == "number"):
        tally = census.tallies[name]
        unique = named_like_id(name) and tally.distinct >= 0.9 * tally.present
        if unique and not census.selection.named:
            yield (
                f"{quoted(name)} was used as a number, but its name and values suggest an "
                "identifier. If it is one, give --exclude."
            )
        elif "leading zero" in tally.clues and not tally.clues.keys() & {".", ","}:
            yield (
                f"{quoted(name)} was used as a number, but has a leading zero: "
                f"{tally.clues['leading zero']}. If it holds codes, give --categorical or "
                "--exclude."
            )


def _categories(census: Census) -> Iterator[str]:
    tallies = {n: census.tallies[n] for n in census.used if census.kinds[n] == "category"}
    if tallies:
        sizes = (f"{quoted(name)} ({counted(t.distinct, 'level')})" for name, t in tallies.items())
        yield f"Read as categories: {listed(sizes)}."
    for name, tally in tallies.items():
        alike: dict[str, list[str]] = {}
        for level in sorted(tally.levels or ()):
            key = unicodedata.normalize("NFKC", level).casefold().rstrip(".")
            alike.setdefault(key, []).append(quoted(level))
        if twins := listed(" and ".join(levels) for levels in alike.values() if len(levels) > 1):
            yield f"{quoted(name)} has levels that look alike, and were kept apart: {twins}."


def _gaps(census: Census) -> Iterator[str]:
    gaps = {n: census.tallies[n].missing for n in census.used if census.tallies[n].missing}
    levels = {name: count for name, count in gaps.items() if census.kinds[name] == "category"}
    if filled := rows_by_column({name: n for name, n in gaps.items() if name not in levels}):
        yield f"Filled missing values with the mean, and added an indicator: {filled}."
    if levels:
        yield f"Made missing values a level of their own: {rows_by_column(levels)}."
