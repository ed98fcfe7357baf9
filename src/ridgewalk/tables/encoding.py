"""How a table becomes a matrix: the part of a model that is learned from the columns."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from typing import Literal, Self

import numpy as np
from pydantic import Field, model_validator

from ridgewalk.errors import InputError
from ridgewalk.formula.contrasts import Product
from ridgewalk.formula.expressions import Expression, arguments_of, columns_in
from ridgewalk.names import distinct_names
from ridgewalk.numerics.arrays import Indices
from ridgewalk.tables.batch import TermMatrix
from ridgewalk.tables.columns import Category, Column, Findings, Quantity, Stored
from ridgewalk.tables.io.table import Table
from ridgewalk.tables.options import Format
from ridgewalk.tables.parse.cells import Cells
from ridgewalk.tables.parse.conventions import WAYS
from ridgewalk.wording import quoted


class Encoding(Stored):
    """The features of a model, and how its training table was written.

    `ways` has the decimal mark or date order of each column that showed one, and `spared` names
    the columns whose gaps dropped no rows.

    A formula adds `products` of variables. X has columns for the features, and then for the
    `operands`, which only products use. A variable may be `derived` from columns, the `arguments`.
    """

    target: str
    features: tuple[Column, ...]
    ways: dict[str, Literal[".", ",", "dmy", "mdy"]] = Field(default_factory=dict)
    delimiter: str | None = None
    na: tuple[str, ...] = ()
    spared: tuple[str, ...] = ()
    absorbed: tuple[str, ...] = ()
    explained: tuple[str, ...] = ()  # terms left out, as the absorbed levels account for them
    operands: tuple[Column, ...] = ()
    products: tuple[Product, ...] = ()
    derived: dict[str, Expression] = Field(default_factory=dict)
    arguments: tuple[Quantity, ...] = ()
    time: Quantity | None = None  # if one was declared, whether or not terms are made of it

    @model_validator(mode="after")
    def _check(self) -> Self:
        if len({self.target, *(f.name for f in self.features)}) != len(self.features) + 1:
            raise ValueError("the target and the features must have distinct names")
        if not {*arguments_of(self.derived.values())} <= {each.name for each in self.arguments}:
            raise ValueError("a variable is computed from a column that the model lacks")
        for feature in self.variables:
            if isinstance(feature, Quantity) and not feature.slots:
                raise ValueError("a column must vary")
            if self.ways.get(feature.name) not in (None, *WAYS.get(feature.kind, ())):
                raise ValueError(f"the way of writing {quoted(feature.name)} is not of its kind")
        return self

    @property
    def variables(self) -> tuple[Column, ...]:
        return (*self.features, *self.operands)

    @property
    def names(self) -> tuple[str, ...]:
        """Of the variables."""
        return tuple(dict.fromkeys(variable.name for variable in self.variables))

    @property
    def crossed(self) -> set[str]:
        """The variables that are factors of products."""
        return {name for product in self.products for name, _, _ in product.factors}

    @property
    def inputs(self) -> dict[str, Column]:
        """The table's columns that a prediction needs, and what each held in training."""
        made = [(self.derived.get(f.name, f.name), f) for f in self.variables]
        needed = arguments_of(expression for expression, _ in made)
        copied = {column: f for column, f in made if isinstance(column, str)}
        plain = {f.name: f for column, f in made if column == f.name}
        return copied | {f.name: f for f in self.arguments if f.name in needed} | plain

    @property
    def columns(self) -> tuple[str, ...]:
        return tuple(self.inputs)

    def columns_in(self, variable: str) -> tuple[str, ...]:
        return columns_in(self.derived.get(variable, variable))

    @property
    def terms(self) -> tuple[str, ...]:
        """`column`, `column[level]` or `column[missing]`."""
        return distinct_names(f.term(slot) for f in self.features for slot in f.slots)

    @property
    def sources(self) -> tuple[str, ...]:
        """The variable of each term."""
        return tuple(feature.name for feature in self.features for _ in feature.slots)

    def category(self, name: str) -> Category:
        return next(f for f in self.variables if isinstance(f, Category) and f.name == name)

    def terms_of(self, variable: str) -> Indices:
        """Their positions."""
        return np.flatnonzero([source == variable for source in self.sources])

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
        return sum(len(variable.slots) for variable in self.variables) + bool(self.coded)

    @property
    def dependencies(self) -> int:
        """How many columns are known to repeat others, as a full set of indicators adds up to 1."""
        full = (isinstance(f, Category) and not (f.reference or f.coded) for f in self.features)
        return sum(full) + sum(product.redundant for product in self.products)

    def matrix(
        self, cells: Mapping[str, Cells], height: int
    ) -> tuple[TermMatrix, dict[str, Findings]]:
        # Work by level sums and gathers whole rows, and all other work takes columns.
        matrix, findings, first = TermMatrix(height, self.width, "C" if self.coded else "F"), {}, 0
        for feature in self.variables:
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
