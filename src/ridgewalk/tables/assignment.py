"""The roles, matched to the columns of one table."""

from collections.abc import Sequence
from dataclasses import dataclass

from ridgewalk.errors import InputError
from ridgewalk.tables.io.header import ROW_LABELS, match_names
from ridgewalk.tables.io.table import Table
from ridgewalk.tables.options import Roles
from ridgewalk.wording import quoted


@dataclass(frozen=True)
class Selection:
    """Roles in a table's own names. `named` says that the user listed the features."""

    target: str
    features: tuple[str, ...]
    named: bool
    categorical: frozenset[str]
    weights: str | None
    group: str | None
    time: str | None
    missing: str
    row_labels: tuple[str, ...]

    @classmethod
    def of(cls, table: Table, roles: Roles) -> "Selection":
        def every(names: Sequence[str]) -> list[str]:
            return match_names(names, table.names, table.label)

        def one(name: str | None) -> str | None:
            return None if name is None else every((name,))[0]

        (target,) = every((str(roles.target),))
        weights, group, time = one(roles.weights), one(roles.group), one(roles.time)
        excluded, categorical = set(every(roles.exclude)), set(every(roles.categorical))
        row_labels: tuple[str, ...] = ()
        if roles.features is None:
            others = excluded | {target, weights, group, time}
            row_labels = tuple(n for n in table.names if n in ROW_LABELS and n not in others)
            features = set(table.names) - others - set(row_labels)
        else:
            features = set(every(roles.features)) - excluded
        if target in features | categorical | {weights}:
            raise InputError(
                f"{quoted(target)} is the target, so it cannot also be a feature, a category or "
                "the weights."
            )
        if clash := categorical & {weights, time}:
            raise InputError(f"{quoted(min(clash))} cannot be both a category and weights or time.")
        ordered = tuple(name for name in table.names if name in features)
        codes = frozenset(categorical | (set(table.categorical) - {target, weights, time}))
        named = roles.features is not None
        return cls(target, ordered, named, codes, weights, group, time, roles.missing, row_labels)

    @property
    def measured(self) -> tuple[str, ...]:
        """The columns that must hold numbers, or for time, dates."""
        return tuple(name for name in (self.target, self.weights, self.time) if name is not None)
