"""Whether a table is the CSV of a locale that writes a decimal comma."""

from collections import Counter

from ridgewalk.tables.encoding import Encoding
from ridgewalk.tables.io.table import Table
from ridgewalk.tables.parse.cells import read_cells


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
