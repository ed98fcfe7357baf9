"""What each column of a table is for, whether a formula or the options say so."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Protocol

from ridgewalk.errors import InputError
from ridgewalk.formula.formula import Formula, Power, levels_of, parse
from ridgewalk.formula.roles import Roles
from ridgewalk.wording import quoted

# What R, pandas and Dask call an index without a name.
_ROW_LABELS = r"|Unnamed: 0(\.\d+)?|__index_level_\d+__|__null_dask_index__"


class Named(Protocol):
    """What is needed here of a `Table`."""

    names: tuple[str, ...]
    written: dict[str, str]

    def labelled(self, names: tuple[str, ...]) -> list[str]: ...

    def match(self, wanted: Iterable[str], *, used: bool = True) -> list[str]: ...

    def match_one(self, name: str) -> str: ...


@dataclass(frozen=True)
class Selection:
    """Roles in a table's own names. The `features` are the variables of the `formula`, which
    without one from the user has a term for each column.

    `columns` are all that a fit reads, with any that may label a row as totals, as `first` may.
    `vouched` are those that the `categorical` role itself names, whose labels are all data.
    """

    formula: Formula
    features: tuple[str, ...]
    categorical: frozenset[str]
    weights: str | None
    groups: tuple[str, ...]
    time: str | None
    missing: str | None
    row_labels: tuple[str, ...]
    columns: tuple[str, ...]
    first: str
    absorbed: tuple[str, ...]
    vouched: frozenset[str]

    @classmethod
    def of(cls, table: Named, roles: Roles) -> "Selection":
        given, groups = (roles.weights, roles.time), tuple(table.match(roles.group))
        weights, time = (None if n is None else table.match([n])[0] for n in given)
        unwanted = {table.written[name] for name in table.match(roles.exclude, used=False)}
        excluded = {name for name in table.names if table.written[name] in unwanted}
        taken = {*excluded, weights, *groups}
        labels = tuple(n for n in table.names if re.fullmatch(_ROW_LABELS, n) and n not in taken)
        others = [name for name in table.names if name not in taken and name not in labels]
        if roles.formula is None:
            asked = _implied(table, roles, others, excluded)
        else:
            numbers = weights, time
            asked = parse(roles.formula, roles.target, table.match_one, others, excluded, numbers)
        absorb, coded = table.match(roles.absorb), table.match(roles.categorical, used=False)
        vouched = frozenset(coded)
        if time in {*absorb, *coded}:
            asked = asked.with_levels_of(time)
            absorb, coded = ([levels_of(n) if n == time else n for n in c] for c in (absorb, coded))
        absorbed = (*asked.absorbed, *absorb)
        features = tuple(dict.fromkeys([*asked.variables, *absorbed]))
        categorical = {*asked.categories, *coded, *absorbed}
        if asked.target in {*features, *categorical, weights}:
            raise InputError(
                f"{quoted(asked.target)} is the target, so it cannot also be a feature, a category "
                "or the weights."
            )
        if weights in categorical:
            raise InputError(f"{quoted(weights)} cannot be both a category and the weights.")
        used = table.match(asked.columns_in([asked.target, *features]))
        read = {*used, weights, time, *groups}
        read.update(table.labelled(tuple(name for name in table.names if name not in read)))
        return cls(
            formula=asked,
            features=features,
            categorical=frozenset(categorical),
            weights=weights,
            groups=groups,
            time=time,
            missing=roles.missing,
            row_labels=labels if roles.features is None and roles.formula is None else (),
            columns=tuple(name for name in table.names if name in read),
            first=table.names[0],
            absorbed=absorbed,
            vouched=vouched,
        )

    @property
    def target(self) -> str:
        return self.formula.target

    @property
    def measured(self) -> tuple[str, ...]:
        """The columns that must hold numbers, or for time, dates."""
        return tuple(name for name in (self.target, self.weights, self.time) if name is not None)


def _implied(table: Named, roles: Roles, others: list[str], excluded: set[str]) -> Formula:
    """A term for each column that is listed, or else for each of the others."""
    if "~" in (given := str(roles.target)) and given not in table.names:
        raise InputError(f"{quoted(given)} is no column. Give it as --formula.")
    target, listed = table.match_one(given), table.match(roles.features or (), used=False)
    wanted = [name for name in others if name != target] if roles.features is None else listed
    terms = tuple((Power(name),) for name in wanted if name not in excluded)
    return Formula(target, terms, named=frozenset(listed))
