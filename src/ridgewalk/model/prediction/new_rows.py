"""Rows to be predicted, read as the training rows were."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import polars as pl

from ridgewalk.errors import InputError
from ridgewalk.formula.expressions import arguments_of
from ridgewalk.model.prediction.novelty import Novelty
from ridgewalk.tables.batch import TermMatrix
from ridgewalk.tables.chunk import Chunk, Floats
from ridgewalk.tables.columns import Category, Column, Findings, Quantity
from ridgewalk.tables.derived import derived_cells
from ridgewalk.tables.encoding import Encoding
from ridgewalk.tables.io.table import Table
from ridgewalk.tables.options import Format
from ridgewalk.tables.parse.cells import Cells, read_cells
from ridgewalk.tables.parse.conventions import Clues, Convention, century_error, settle
from ridgewalk.wording import quoted

_CENTURY = 36_525  # days


class NewRows(NamedTuple):
    chunk: Chunk  # as they were given
    X: Floats
    novelty: Novelty  # counts of what is new, which add up to the table's
    findings: dict[str, Findings]  # which rows those are in
    numbers: dict[str, Floats]  # NaN in a gap


def encode_rows(
    encoding: Encoding, table: Table, *, whole: bool = True, numbers: Sequence[str] = ()
) -> Iterator[NewRows]:
    """Yield every row, with the values of any further columns of `numbers`, such as weights.

    Unless it is wanted `whole`, a row has only the model's columns.
    A table without rows gives one empty chunk, so that its header can be written.
    """
    try:
        table.match(encoding.columns, used=False)
    except InputError as error:
        raise InputError(
            f"{error.written} A model needs all its features; to do without one, fit again with "
            "--exclude, or with a formula that lacks it."
        ) from None
    names, format = encoding.match(table), encoding.format_of(table)
    names |= dict(zip(numbers, table.match(numbers), strict=True))
    columns = _columns(encoding, numbers)
    categorical = {names[name] for name, f in columns.items() if isinstance(f, Category)}
    ways = {names[name]: str(way) for name, way in encoding.ways.items() if name in names}
    units = {name: f.unit for name, f in columns.items() if isinstance(f, Quantity)}
    seen = {name: Clues() for name in (*units, *numbers)}
    chunk = None
    for chunk in table.chunks(() if whole else list(names.values())):
        read = read_cells(chunk, names.values(), categorical, format, ways)
        clues = {name: seen[name].merge(read[names[name]].clues) for name in seen}
        conventions = _settle(encoding, clues, table)
        ways = {names[c.name]: c.way for c in conventions if c.way}
        for convention in conventions:
            convention.check(unit=units.get(convention.name))
            name, own = convention.name, names[convention.name]
            if replace(convention, clues=seen[name]).misread:  # too late to take back
                raise convention.doubt()
            if convention.misread:
                read |= read_cells(chunk, [own], (), format, ways)
            seen[name] = seen[name].merge(read[own].clues)
        cells = {name: read[own] for name, own in names.items()}
        for name, column in columns.items():
            if isinstance(column, Quantity) and column.kind in cells[name].values:
                (_check_century if column.kind == "date" else _check_percent)(column, cells[name])
        matrix, findings, novelty = _encoded(encoding, chunk, cells, format)
        values = {name: _numbers(encoding, name, cells[name]) for name in numbers}
        for part, X in matrix.slices():
            own_rows = {n: {k: rows[part] for k, rows in f.items()} for n, f in findings.items()}
            given = replace(chunk, frame=chunk.frame[part], row=chunk.row[part])
            counts = novelty if part.start == 0 else Novelty()
            yield NewRows(given, X, counts, own_rows, {n: v[part] for n, v in values.items()})
    if chunk is None:
        nothing = pl.DataFrame(schema=dict.fromkeys(table.names, pl.String))
        X, values = np.empty((0, encoding.width)), dict.fromkeys(numbers, np.empty(0))
        yield NewRows(Chunk(nothing, np.empty(0, np.int64)), X, Novelty(), {}, values)


def _check_century(column: Quantity, cells: Cells) -> None:
    """Refuse a two-digit year that would be in the training range a century earlier."""
    if len(index := cells.short_years):
        days, doubtful = cells.values["date"][index], np.zeros_like(cells.blank)
        earlier = column.findings(days - _CENTURY)
        doubtful[index] = (days > column.high) & ~earlier["outside"]
        if cell := cells.first(doubtful):
            raise century_error(cells.name, cell, "the dates of the fit")


def _check_percent(column: Quantity, cells: Cells) -> None:
    """Refuse 5 for a column fitted on 5%, and 5% for one fitted on 5. Either may be 0.05."""
    if {column.unit, cells.clues.unit} != {"", "%"}:
        return
    values, reach = cells.values["number"], max(-column.low, column.high)
    sizes, least = np.abs(values), max(column.low, -column.high, 0)
    span = f"{column.low:g} to {column.high:g}"
    if column.unit:
        wrong = (sizes > 3 * reach) & ((sizes > 1) | (sizes / 100 > least / 3))
        known, advice = f"percentages, read as {span}", "Add the % sign, or write 5% as 0.05"
    else:
        if reach > 1:
            fits = (column.low <= values) & (values <= column.high)
            wrong = (sizes > 0) & ~(fits & (100 * sizes > 3 * reach))
        else:
            wrong = (least <= 100 * sizes) & (100 * sizes <= reach) & (sizes < least / 3)
        known = f"numbers without a unit, from {span}, so a percentage is ambiguous"
        advice = "Write it as those were: 5 for 5%, or 0.05 if they are fractions"
    if cell := cells.first(wrong):
        raise InputError(
            f"Column {quoted(cells.name)} has {cell}, but was fitted with {known}. {advice}."
        )


def _encoded(
    encoding: Encoding, chunk: Chunk, cells: dict[str, Cells], format: Format
) -> tuple[TermMatrix, dict[str, Findings], Novelty]:
    """What is new is told of the table's own columns, and not of the numbers made of them."""
    derived = {name: encoding.derived[name] for name in encoding.names if name in encoding.derived}
    arguments = [f for f in encoding.arguments if f.name in arguments_of(derived.values())]
    categories = {f.name for f in encoding.variables if isinstance(f, Category)}
    values = {f.name: f.values(cells[f.name]) for f in arguments}
    cells = cells | derived_cells(chunk, derived, cells, values, categories, format)
    matrix, findings = encoding.matrix(cells, len(chunk))
    told = {f.name: f.findings(values[f.name]) for f in arguments}
    told |= {
        name: found for name, found in findings.items() if name in categories or name not in derived
    }
    return matrix, findings, Novelty.of(told, cells)


def _columns(encoding: Encoding, numbers: Collection[str]) -> dict[str, Column]:
    """The model's inputs, and its time if that is wanted as a number."""
    time = encoding.time
    return encoding.inputs | ({time.name: time} if time and time.name in numbers else {})


def _numbers(encoding: Encoding, name: str, cells: Cells) -> Floats:
    known = next((f for f in (encoding.time, *encoding.arguments) if f and f.name == name), None)
    return known.values(cells) if known else cells.as_("number", "boolean", advice="")


def _settle(encoding: Encoding, clues: Mapping[str, Clues], table: Table) -> list[Convention]:
    """Dates keep their order. The decimal mark is kept if the file looks as in training."""
    columns = {f.name: f for f in encoding.arguments} | _columns(encoding, clues)
    kinds = {name: columns[name].kind if name in columns else "number" for name in clues}
    marks = {n: way for n, way in encoding.ways.items() if kinds.get(n) == "number"}
    delimiter = table.format.delimiter
    alike = delimiter == encoding.delimiter or (delimiter is not None and len(table.names) == 1)
    alike &= not any({".": ",", ",": "."}[mark] in clues[n] for n, mark in marks.items())
    known = {name: way for name, way in encoding.ways.items() if alike or name not in marks}
    return settle({name: (kinds[name], clues[name]) for name in clues}, table.format, known)


def has_semicolons_and_commas(table: Table, encoding: Encoding) -> bool:
    """Judge by the first chunk, so that a copy can be written as the rest is read.

    Every column has a say, since those that the model does not use are copied too.
    """
    if table.format.delimiter != ";":
        return False
    if table.format.decimal:
        return table.format.decimal == ","
    chunk = next(table.chunks(), None)
    columns = read_cells(chunk, table.names, (), table.format, {}) if chunk else {}
    shown = Counter(clue for cells in columns.values() for clue in cells.clues)
    if shown[","] != shown["."]:
        return shown[","] > shown["."]
    return bool(shown[","] or shown["1,234"]) and "," in encoding.ways.values()
