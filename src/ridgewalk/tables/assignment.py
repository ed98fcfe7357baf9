"""The roles, matched to the columns of one table."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import chain

from ridgewalk.errors import InputError
from ridgewalk.formula.expressions import Expression, arguments_of, columns_in
from ridgewalk.formula.formula import Formula, parse
from ridgewalk.tables.io.table import Table
from ridgewalk.tables.options import Roles
from ridgewalk.wording import quoted

# What R, pandas and Dask call an index without a name.
_ROW_LABELS = r"|Unnamed: 0(\.\d+)?|__index_level_\d+__|__null_dask_index__"


@dataclass(frozen=True)
class Selection:
    """Roles in a table's own names. `named` are the features that the user listed.

    `columns` are all that a fit reads, and `first` is the one that may label a row as totals.
    """

    target: str
    features: tuple[str, ...]
    named: frozenset[str]
    categorical: frozenset[str]
    weights: str | None
    groups: tuple[str, ...]
    time: str | None
    missing: str | None
    row_labels: tuple[str, ...]
    columns: tuple[str, ...]
    first: str
    absorbed: tuple[str, ...]
    formula: Formula | None

    @classmethod
    def of(cls, table: Table, roles: Roles) -> "Selection":
        given, groups = (roles.weights, roles.time), tuple(table.match(roles.group))
        weights, time = (None if n is None else table.match([n])[0] for n in given)
        left_out = {table.written[name] for name in table.match(roles.exclude, used=False)}
        excluded = {name for name in table.names if table.written[name] in left_out}
        absorbed, declared = table.match(roles.absorb), table.match(roles.categorical, used=False)
        rest = [
            name for name in table.names if name not in excluded and name not in (weights, *groups)
        ]
        labels = tuple(name for name in rest if re.fullmatch(_ROW_LABELS, name))
        rest, formula = [name for name in rest if name not in labels], None
        if roles.formula is not None:
            formula = parse(
                roles.formula, roles.target, table.match_one, rest, excluded, (weights, time)
            )
            target, wanted, named = formula.target, [*formula.variables], formula.named
            absorbed, declared = [*formula.absorbed, *absorbed], [*formula.categories, *declared]
        elif "~" in str(roles.target) and str(roles.target) not in table.names:
            raise InputError(f"{quoted(str(roles.target))} is no column. Give it as --formula.")
        else:
            target, listed = (
                table.match_one(str(roles.target)),
                table.match(roles.features or (), used=False),
            )
            wanted = [name for name in rest if name != target] if roles.features is None else listed
            wanted, named = [name for name in wanted if name not in excluded], frozenset(listed)
        features, categorical = (
            tuple(dict.fromkeys([*wanted, *absorbed])),
            frozenset([*declared, *absorbed]),
        )
        labels = labels if roles.features is None and formula is None else ()
        if target in {*features, *categorical, weights}:
            raise InputError(
                f"{quoted(target)} is the target, so it cannot also be a feature, a category or "
                "the weights."
            )
        if clash := categorical & {weights, time}:
            raise InputError(f"{quoted(min(clash))} cannot be both a category and weights or time.")
        first, derived = table.names[0], formula.derived if formula else {}
        used = (
            column for name in (target, *features) for column in columns_in(derived.get(name, name))
        )
        read = {*table.match(used), weights, time, *groups, None if table.typed else first}
        columns = tuple(name for name in table.names if name in read)
        roles_given, own = (
            (weights, groups, time, roles.missing),
            (labels, columns, first, tuple(absorbed)),
        )
        return cls(target, features, named, categorical, *roles_given, *own, formula)

    @property
    def derived(self) -> Mapping[str, Expression]:
        return self.formula.derived if self.formula else {}

    @cached_property
    def arguments(self) -> tuple[str, ...]:
        return arguments_of(self.derived.values())

    def columns_in(self, variables: Iterable[str]) -> list[str]:
        """The table's columns that these are, or are computed from."""
        each = (columns_in(self.derived.get(name, name)) for name in variables)
        return list(dict.fromkeys(chain(*each)))

    @property
    def measured(self) -> tuple[str, ...]:
        """The columns that must hold numbers, or for time, dates."""
        return tuple(name for name in (self.target, self.weights, self.time) if name is not None)
