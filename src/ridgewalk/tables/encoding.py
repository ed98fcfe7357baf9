"""How a table becomes a matrix: the part of a model that is learned from the columns."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import count
from typing import Literal, Self

import numpy as np
import polars as pl
from pydantic import Field, model_validator

from ridgewalk.errors import InputError
from ridgewalk.tables.assignment import Selection
from ridgewalk.tables.batch import Batch, TermMatrix
from ridgewalk.tables.chunk import Floats
from ridgewalk.tables.columns import Category, Column, Quantity, Stored
from ridgewalk.tables.io.table import Table
from ridgewalk.tables.novelty import Novelty
from ridgewalk.tables.options import Format, Roles
from ridgewalk.tables.parse.cells import Cells, read_cells
from ridgewalk.tables.parse.conventions import WAYS, Clues, Convention, settle
from ridgewalk.tables.used_rows import Hints, UsedRows
from ridgewalk.wording import quoted


class Encoding(Stored):
    """The features of a model, and how its training table was written.

    `ways` has the decimal mark or date order of each column that showed one, and `spared` names
    the columns whose gaps dropped no rows.
    """

    target: str
    features: tuple[Column, ...]
    ways: dict[str, Literal[".", ",", "dmy", "mdy"]] = Field(default_factory=dict)
    delimiter: str | None = None
    na: tuple[str, ...] = ()
    spared: tuple[str, ...] = ()
    absorbed: tuple[str, ...] = ()

    @model_validator(mode="after")
    def _check(self) -> Self:
        if len({self.target, *self.columns}) != len(self.features) + 1:
            raise ValueError("the target and the features must have distinct names")
        for feature in self.features:
            if self.ways.get(feature.name) not in (None, *WAYS.get(feature.kind, ())):
                raise ValueError(f"the way of writing {quoted(feature.name)} is not of its kind")
        return self

    @property
    def columns(self) -> tuple[str, ...]:
        """The columns that a prediction needs."""
        return tuple(feature.name for feature in self.features)

    @property
    def terms(self) -> tuple[str, ...]:
        """`column`, `column[level]` or `column[missing]`, with a number added to any repeat."""
        terms: dict[str, None] = {}
        for feature in self.features:
            for slot in feature.slots:
                term = feature.name if slot is None else f"{feature.name}[{slot or 'missing'}]"
                choices = (term if i == 1 else f"{term} ({i})" for i in count(1))
                terms[next(choice for choice in choices if choice not in terms)] = None
        return tuple(terms)

    @property
    def sources(self) -> tuple[str, ...]:
        """The column of each term."""
        return tuple(feature.name for feature in self.features for _ in feature.slots)

    @property
    def continuous(self) -> tuple[bool, ...]:
        """Whether each term is a number or a date, as opposed to an indicator."""
        return tuple(slot is None for feature in self.features for slot in feature.slots)

    @property
    def coded(self) -> Category | None:
        return next((f for f in self.features if isinstance(f, Category) and f.coded), None)

    @property
    def width(self) -> int:
        """Of X."""
        return len(self.sources) + bool(self.coded)

    @property
    def dependencies(self) -> int:
        """How many sets of indicators are full, and so add up to the intercept's column."""
        return sum(isinstance(f, Category) and not (f.reference or f.coded) for f in self.features)

    def batches(self, table: Table, roles: Roles) -> Iterator[Batch]:
        """Read the training table again: the rows that the fit used, in these terms."""
        selection = Selection.of(table, roles)
        names = self._match(table)
        categorical = {names[f.name] for f in self.features if isinstance(f, Category)}
        needed = selection.features if selection.missing == "drop" else tuple(names.values())
        codes = frozenset(categorical - {*selection.measured})
        selection = replace(selection, features=needed, categorical=codes)
        hints = Hints(self.ways, spared=frozenset(self.spared))
        for chunk in table.chunks(selection.columns):
            if rows := UsedRows(chunk, selection, self._format(table), hints).complete():
                cells = {name: rows.cells[own] for name, own in names.items()}
                yield from rows.batches(self._matrix(cells, len(rows))[0])

    def encode(
        self, table: Table, *, whole: bool = True
    ) -> Iterator[tuple[pl.DataFrame, Floats, Novelty]]:
        """Yield every row as it was given, its terms, and findings that add up to the table's.

        Unless it is wanted `whole`, a row has only the model's columns.
        A table without rows gives one empty chunk, so that its header can be written.
        """
        names, format = self._match(table), self._format(table)
        categorical = {names[f.name] for f in self.features if isinstance(f, Category)}
        ways = {names[name]: str(way) for name, way in self.ways.items() if name in names}
        units = {f.name: f.unit for f in self.features if isinstance(f, Quantity)}
        seen = {name: Clues() for name in units}
        chunk = None
        for chunk in table.chunks(() if whole else list(names.values())):
            read = read_cells(chunk, names.values(), categorical, format, ways)
            clues = {name: seen[name].merge(read[names[name]].clues) for name in seen}
            conventions = self._settle(clues, table)
            ways = {names[c.name]: c.way for c in conventions if c.way}
            for convention in conventions:
                convention.check(unit=units[convention.name])
                name, own = convention.name, names[convention.name]
                if replace(convention, clues=seen[name]).misread:  # too late to take back
                    raise convention.doubt()
                if convention.misread:
                    read |= read_cells(chunk, [own], (), format, ways)
                seen[name] = seen[name].merge(read[own].clues)
            matrix, novelty = self._matrix({n: read[own] for n, own in names.items()}, len(chunk))
            for part, X in matrix.slices():
                yield chunk.frame[part], X, novelty if part.start == 0 else Novelty()
        if chunk is None:
            nothing = pl.DataFrame(schema=dict.fromkeys(table.names, pl.String))
            yield nothing, np.empty((0, self.width)), Novelty()

    def _settle(self, clues: Mapping[str, Clues], table: Table) -> list[Convention]:
        """Dates keep their order. The decimal mark is kept if the file looks as in training."""
        kinds = {feature.name: feature.kind for feature in self.features}
        marks = {n: way for n, way in self.ways.items() if kinds.get(n) == "number"}
        delimiter = table.format.delimiter
        alike = delimiter == self.delimiter or (delimiter is not None and len(table.names) == 1)
        alike &= not any({".": ",", ",": "."}[mark] in clues[n] for n, mark in marks.items())
        known = {name: way for name, way in self.ways.items() if alike or name not in marks}
        return settle({name: (kinds[name], clues[name]) for name in clues}, table.format, known)

    def _matrix(self, cells: Mapping[str, Cells], height: int) -> tuple[TermMatrix, Novelty]:
        matrix, novelty, first = TermMatrix(height, self.width), Novelty(), 0
        for feature in self.features:
            feature.write(cells[feature.name], matrix, first, novelty)
            first += len(feature.slots)
        return matrix, novelty

    def _match(self, table: Table) -> dict[str, str]:
        """The table's own name for each column."""
        own = table.match(self.columns)
        if shared := [name for name, uses in Counter(own).items() if uses > 1]:
            raise InputError(
                f"Column {quoted(shared[0])} of {table.label} matches more than one of the "
                "model's features. Give each under its exact name."
            )
        return dict(zip(self.columns, own, strict=True))

    def _format(self, table: Table) -> Format:
        return replace(table.format, na=(*self.na, *table.format.na))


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
