"""How a table becomes a matrix: the part of a model that is learned from the columns."""

from collections import Counter
from collections.abc import Generator, Mapping
from dataclasses import replace
from itertools import count
from typing import Literal, Self

from pydantic import Field, model_validator

from ridgewalk.errors import InputError
from ridgewalk.tables.assignment import Selection
from ridgewalk.tables.batch import Batch, TermMatrix
from ridgewalk.tables.columns import Category, Column, Findings, Stored
from ridgewalk.tables.io.table import Table
from ridgewalk.tables.options import Format, Roles
from ridgewalk.tables.parse.cells import Cells
from ridgewalk.tables.parse.conventions import WAYS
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

    def batches(self, table: Table, roles: Roles) -> Generator[Batch]:
        """Read the training table again: the rows that the fit used, in these terms."""
        selection = Selection.of(table, roles)
        names = self.match(table)
        categorical = {names[f.name] for f in self.features if isinstance(f, Category)}
        needed = selection.features if selection.missing == "drop" else tuple(names.values())
        codes = frozenset(categorical - {*selection.measured})
        selection = replace(selection, features=needed, categorical=codes)
        hints = Hints(self.ways, spared=frozenset(self.spared))
        for chunk in table.chunks(selection.columns):
            if rows := UsedRows(chunk, selection, self.format_of(table), hints).complete():
                cells = {name: rows.cells[own] for name, own in names.items()}
                yield from rows.batches(self.matrix(cells, len(rows))[0])

    def matrix(
        self, cells: Mapping[str, Cells], height: int
    ) -> tuple[TermMatrix, dict[str, Findings]]:
        # Work by level sums and gathers whole rows, and all other work takes columns.
        matrix, findings, first = TermMatrix(height, self.width, "C" if self.coded else "F"), {}, 0
        for feature in self.features:
            findings[feature.name] = feature.write(cells[feature.name], matrix, first)
            first += len(feature.slots)
        return matrix, findings

    def match(self, table: Table) -> dict[str, str]:
        """The table's own name for each column."""
        own = table.match(self.columns)
        if shared := [name for name, uses in Counter(own).items() if uses > 1]:
            raise InputError(
                f"Column {quoted(shared[0])} of {table.label} matches more than one of the "
                "model's features. Give each under its exact name."
            )
        return dict(zip(self.columns, own, strict=True))

    def format_of(self, table: Table) -> Format:
        """The table's format, with the marks for a missing value that training was given."""
        return replace(table.format, na=(*self.na, *table.format.na))
