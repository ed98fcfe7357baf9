"""The roles, matched to the columns of one table."""

import re
from dataclasses import dataclass

from ridgewalk.errors import InputError
from ridgewalk.tables.io.table import Table
from ridgewalk.tables.options import Roles
from ridgewalk.wording import quoted

# What R, pandas and Dask call an index without a name.
_ROW_LABELS = r"|Unnamed: 0(\.\d+)?|__index_level_\d+__|__null_dask_index__"


@dataclass(frozen=True)
class Selection:
    """Roles in a table's own names. `named` says that the user listed the features.

    `columns` are all that a fit reads, and `first` is the one that may label a row as totals.
    """

    target: str
    features: tuple[str, ...]
    named: bool
    categorical: frozenset[str]
    weights: str | None
    groups: tuple[str, ...]
    time: str | None
    missing: str | None
    row_labels: tuple[str, ...]
    columns: tuple[str, ...]
    first: str
    absorbed: tuple[str, ...]

    @classmethod
    def of(cls, table: Table, roles: Roles) -> "Selection":
        given, groups = (roles.weights, roles.time), tuple(table.match(roles.group))
        (target,) = table.match([str(roles.target)])
        weights, time = (None if n is None else table.match([n])[0] for n in given)
        excluded = {table.written[name] for name in table.match(roles.exclude, used=False)}
        absorbed = tuple(table.match(roles.absorb))
        categorical = frozenset([*table.match(roles.categorical, used=False), *absorbed])
        others, named = {target, weights, *groups}, roles.features is not None
        wanted = (
            table.match(roles.features or (), used=False) if named else set(table.names) - others
        )
        features = {name for name in wanted if table.written[name] not in excluded} | {*absorbed}
        labels = tuple(name for name in features if not named and re.fullmatch(_ROW_LABELS, name))
        ordered = tuple(table.match(n for n in table.names if n in features and n not in labels))
        if target in features | categorical | {weights}:
            raise InputError(
                f"{quoted(target)} is the target, so it cannot also be a feature, a category or "
                "the weights."
            )
        if clash := categorical & {weights, time}:
            raise InputError(f"{quoted(min(clash))} cannot be both a category and weights or time.")
        first = table.names[0]
        read = {*others, time, *ordered, None if table.typed else first}
        columns = tuple(name for name in table.names if name in read)
        roles_given = weights, groups, time, roles.missing
        return cls(
            target, ordered, named, categorical, *roles_given, labels, columns, first, absorbed
        )

    @property
    def measured(self) -> tuple[str, ...]:
        """The columns that must hold numbers, or for time, dates."""
        return tuple(name for name in (self.target, self.weights, self.time) if name is not None)
