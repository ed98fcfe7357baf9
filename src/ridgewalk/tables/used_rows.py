"""Which rows of a chunk a fit uses, with their target, weights, groups and times."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from copy import copy
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from ridgewalk.errors import InputError
from ridgewalk.formula.expressions import arguments_of
from ridgewalk.formula.selection import Selection
from ridgewalk.tables.batch import Batch, TermMatrix
from ridgewalk.tables.chunk import Chunk, Floats, Integers, Mask
from ridgewalk.tables.derived import derived_cells
from ridgewalk.tables.options import Format
from ridgewalk.tables.parse.cells import Cells, Measure, is_declared, read_cells
from ridgewalk.tables.parse.levels import level_hashes
from ridgewalk.wording import quoted

INCOMPLETE = "with a missing feature"


@dataclass(frozen=True)
class Hints:
    """What a read must assume about things that only the whole table settles.

    `ways` has each column's decimal mark or date order; `text` names the columns whose levels
    count even where they look like numbers; a gap in a `spared` column drops no row.
    `measures` says whether a column that arithmetic is done on holds numbers or dates.
    """

    ways: Mapping[str, str] = field(default_factory=dict)
    text: frozenset[str] = frozenset()
    spared: frozenset[str] = frozenset()
    measures: Mapping[str, str] = field(default_factory=dict)


class UsedRows:
    """The rows of a chunk that have a target and a weight, and a count of the others."""

    def __init__(self, chunk: Chunk, selection: Selection, format: Format, hints: Hints) -> None:
        self._selection, self._format, self._hints = selection, format, hints
        self.chunk, self.dropped = chunk, Counter[str]()
        self.cells = self._read(selection.formula.columns_in(selection.measured))
        gaps = [self.cells[name].blank for name in selection.formula.columns_in([selection.target])]
        self._drop(np.any(gaps, axis=0), "with no target")
        self.weights = None
        if selection.weights is not None:
            weights = self._present(selection.weights, "a weight").as_("number")
            if cell := self.cells[selection.weights].first(weights < 0):
                raise InputError(
                    f"Column {quoted(selection.weights)} has {cell}, but a weight cannot be "
                    "negative. Correct it, or make it 0 to leave the row out."
                )
            self._drop(weights == 0, "with a weight of zero")
            self.weights = self.cells[selection.weights].as_("number")
        columns = selection.formula.columns_in(selection.features)
        self.cells |= self._read(name for name in columns if name not in self.cells)
        self.cells |= self._derive()
        target = self.cells[selection.target]
        self.y = target.as_("number", "boolean", advice="; a target must be numeric")

    def __len__(self) -> int:
        return len(self.chunk)

    def complete(self) -> "UsedRows":
        """These rows, less any that the rule for missing features drops."""
        selection, incomplete = self._selection, np.zeros(len(self), dtype=bool)
        if selection.missing == "drop":
            for name in set(selection.features) - self._hints.spared:
                incomplete |= self.cells[name].blank
        if not incomplete.any():
            return self
        rows = UsedRows(self.chunk.only(~incomplete), selection, self._format, self._hints)
        rows.dropped = self.dropped + Counter({INCOMPLETE: int(incomplete.sum())})
        return rows

    @cached_property
    def tags(self) -> tuple[NDArray[np.uint64] | None, Floats | None]:
        """Each row's group and time, where the roles name them."""
        hashes = [self._hashes(name) for name in self._selection.groups]
        group = np.column_stack(hashes) if hashes else None
        if self._selection.time is None:
            return group, None
        cells = self._present(self._selection.time, "a time")
        measure: Measure = "date" if self._is_dated(self._selection.time) else "number"
        return group, cells.as_(measure, advice="; --time takes numbers or dates")

    def tag_counts(self) -> tuple[Any, Integers] | None:
        """The distinct times, or else the tags of the first grouping, and the rows of each."""
        group, time = self.tags
        if time is not None:  # adding 0 makes −0.0 into 0.0
            return np.unique(time + 0, return_counts=True)
        if group is None:
            return None
        cells = self.cells[self._selection.groups[0]]
        tags, of_spelling = np.unique(level_hashes(cells.keys), return_inverse=True)
        return tags, np.bincount(of_spelling[cells.levels[1]])

    def batches(self, matrix: TermMatrix, *, whole: bool = False) -> Iterator[Batch]:
        (group, time), row = self.tags, self.chunk.row + self.chunk.offset
        for part, X in matrix.slices(whole=whole):
            columns = self.y, self.weights, row, group, time
            yield Batch(X, *cast(Any, [each if each is None else each[part] for each in columns]))

    def _hashes(self, name: str) -> NDArray[np.uint64]:
        if name not in self.cells:
            self.cells |= read_cells(self.chunk, [name], [name], self._format, {})
        cells = self._present(name, "a group")
        return level_hashes(cells.keys)[cells.levels[1]]

    def _read(self, names: Iterable[str]) -> dict[str, Cells]:
        selection, frame, names = self._selection, self.chunk.frame, list(names)
        declared = {name for name in names if is_declared(frame[name].dtype)}
        categorical = selection.categorical | (declared - {*selection.measured})
        cells = read_cells(self.chunk, names, categorical, self._format, self._hints.ways)
        for name in cells.keys() & self._hints.text if self._format.not_na else ():
            cells[name].read_as_levels()
        return cells

    def _derive(self) -> dict[str, Cells]:
        derived = self._selection.formula.derived_among(self._selection.features)
        values = {name: self._values(name) for name in arguments_of(derived.values())}
        categorical = self._selection.categorical
        return derived_cells(self.chunk, derived, self.cells, values, categorical, self._format)

    def _values(self, name: str) -> Floats:
        cells = copy(self.cells[name])  # so that a column of true and false stays a category
        cells.values = dict(cells.values)
        return cells.as_("date") if self._is_dated(name) else cells.as_("number", "boolean")

    def _is_dated(self, name: str) -> bool:
        """Numbers such as 20240131 are dates too."""
        values = self.cells[name].values
        dates, numbers = (np.isfinite(values.get(m, ())).sum() for m in ("date", "number"))
        return self._hints.measures.get(name, "date" if 0 < dates >= numbers else "") == "date"

    def _drop(self, unwanted: Mask, why: str) -> None:
        if unwanted.any():
            self.dropped[why] = int(unwanted.sum())
            self.chunk = self.chunk.only(~unwanted)
            self.cells = self._read(self.cells)

    def _present(self, name: str, role: str) -> Cells:
        cells = self.cells[name]
        if cell := cells.first(cells.blank):
            raise InputError(
                f"Column {quoted(name)} has a missing value, {cell}, but every row needs {role}. "
                "Fill it in or delete the row."
            )
        return cells
