"""The cells of a formula's variables, computed from those of the table's columns."""

from collections.abc import Collection, Mapping
from dataclasses import replace

import polars as pl

from ridgewalk.formula.expressions import Expression, evaluate
from ridgewalk.tables.chunk import Chunk, Floats
from ridgewalk.tables.options import DETECTED, Format
from ridgewalk.tables.parse.cells import Cells, read_cells


def derived_cells(
    chunk: Chunk,
    derived: Mapping[str, Expression],
    columns: Mapping[str, Cells],
    values: Mapping[str, Floats],
    categorical: Collection[str],
    format: Format,
) -> dict[str, Cells]:
    """`values` are those of the `columns` that arithmetic is done on."""
    cells: dict[str, Cells] = {}
    for name, each in derived.items():
        copied = isinstance(each, str)  # the marks for a missing value apply only to cells
        column = columns[str(each)].given if copied else evaluate(each, values, chunk.place)
        own = replace(chunk, frame=pl.DataFrame({name: column}).fill_nan(None))
        marked = format.of_column(str(each)) if copied else DETECTED
        cells |= read_cells(own, [name], categorical, marked, {})
        cells[name].values.pop("date", None)  # 20240131 is a number here
    return cells
