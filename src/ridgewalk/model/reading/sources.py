"""A table as rows for the core: held if it is small, and otherwise streamed.

The first read learns the columns. For a large table it also summarises each fold, in provisional
terms that are converted afterwards, so that a tuned model usually needs no second read.
"""

import functools
from abc import ABC, abstractmethod
from collections.abc import Callable, Generator, Iterable, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from operator import add
from pathlib import Path
from typing import Any

import numpy as np

from ridgewalk.data.array_rows import ArrayRows
from ridgewalk.data.features import FeatureMap, Identity
from ridgewalk.data.gram import GramSummary
from ridgewalk.data.rows import Map, Merge, Result, Rows
from ridgewalk.data.summary import Summary
from ridgewalk.errors import InputError
from ridgewalk.formula.roles import Roles
from ridgewalk.formula.selection import Selection
from ridgewalk.model.layout import feature_map_of
from ridgewalk.model.reading.drawn import FEWEST, Drawn
from ridgewalk.model.reading.refusals import check_usable
from ridgewalk.model.reading.scan import Scan
from ridgewalk.numerics.arrays import Indices
from ridgewalk.selection.folds import Folds
from ridgewalk.selection.partition import Partition
from ridgewalk.solve.summaries import MAX_CELLS
from ridgewalk.tables.batch import Batch
from ridgewalk.tables.columns import Category
from ridgewalk.tables.encoding import Encoding
from ridgewalk.tables.io.table import Table
from ridgewalk.tables.profile import TableProfile
from ridgewalk.tables.used_rows import Hints, UsedRows

LARGE_ROWS = 100_000  # above this, folds replace leave-one-out and the rows are not held
HELD_CELLS = 20_000_000
MAX_EARLY_TERMS = 2000  # wider summaries wait for the final terms
_MAX_READS = 6  # each read settles at least one of four things, so more means a changing file


class Reading(ABC):
    """A table whose columns have been learned."""

    label: str
    paths: tuple[Path, ...]
    profile: TableProfile
    last_rows: Sequence[tuple[str, int]]  # each file's label, and the number of its last row

    @abstractmethod
    def rows(self, encoding: Encoding) -> Rows: ...

    def place(self, row: int) -> str:
        """Where to find a row whose number runs on from file to file, such as "row 7 of b.csv"."""
        for label, last in self.last_rows if len(self.last_rows) > 1 else ():
            if row <= last:
                return f"row {row} of {label}"
            row -= last
        return f"row {row}"

    def tags(self) -> tuple[Any, Any]:
        """Groups or times to plan folds on, and the number of rows of each."""
        assert self.profile.tags is not None
        return self.profile.tags["tag"].to_numpy(), self.profile.tags["rows"].to_numpy()

    def partition(self, encoding: Encoding) -> Partition[Summary] | None:
        """The summaries of the folds that were asked for, if the first read has made them."""
        return None


def read_until_settled(
    read: Callable[[TableProfile | None], TableProfile], label: str
) -> TableProfile:
    """Read a table again for as long as late rows overturn what early ones were read with.

    `read` is given the last read's profile.
    """
    profile = None
    for _ in range(_MAX_READS):
        if not (profile := read(profile)).stale:
            check_usable(profile)
            return profile
    raise InputError(f"{label} changes from one read to the next. Copy it.")


def batches_of(table: Table, roles: Roles, encoding: Encoding) -> Generator[Batch]:
    """Read the training table again: the rows that the fit used, in these terms."""
    selection = Selection.of(table, roles)
    names = {name: name for name in encoding.names} | encoding.match(table)
    categorical = {names[f.name] for f in encoding.variables if isinstance(f, Category)}
    used = tuple(names[name] for name in encoding.names)
    needed = selection.features if selection.missing == "drop" else used
    codes = frozenset(categorical - {*selection.measured})
    selection = replace(selection, features=needed, categorical=codes)
    measures = {each.name: each.kind for each in (*encoding.arguments, encoding.time) if each}
    hints = Hints(encoding.ways, spared=frozenset(encoding.spared), measures=measures)
    for chunk in table.chunks(selection.columns):
        if rows := UsedRows(chunk, selection, encoding.format_of(table), hints).complete():
            cells = {name: rows.cells[own] for name, own in names.items()}
            yield from rows.batches(encoding.matrix(cells, len(rows))[0])


def _joined(batches: list[Batch]) -> Batch:
    if len(batches) == 1:
        return batches[0]
    fields = zip(*(vars(batch).values() for batch in batches), strict=True)
    joined: list[Any] = [None if parts[0] is None else np.concatenate(parts) for parts in fields]
    return Batch(*joined)


def _converted(batches: list[Batch], conversion: Any) -> list[Batch]:
    return [replace(batch, X=batch.X @ conversion[: batch.X.shape[1]]) for batch in batches]


def _batch_rows(batch: Batch, feature_map: FeatureMap, offset: int) -> ArrayRows:
    labels = batch.group, batch.time, batch.row
    return ArrayRows(batch.X, batch.y[:, None], batch.weights, feature_map, *labels, offset)


@dataclass(eq=False)
class TableRows(Rows):
    """Each pass reads the table again."""

    table: Table
    roles: Roles
    encoding: Encoding
    feature_map: FeatureMap
    count: int
    offset: int = 0
    kept: tuple[Drawn, Any] | None = None  # rows that need no read, and their conversion

    def __post_init__(self) -> None:
        self.weighted, self.targets = self.roles.weights is not None, 1

    def reduce(self, function: Map[Result], merge: Merge[Result] = add, scale: float = 1) -> Result:
        def results() -> Iterable[Result]:
            offset = self.offset
            for batch in batches_of(self.table, self.roles, self.encoding):
                rows = _batch_rows(batch, self.feature_map, offset)
                yield rows.reduce(function, merge, scale=scale)
                offset += len(batch.y)

        return functools.reduce(merge, results())

    def take(self, positions: Indices) -> Rows:
        if self.kept and (batches := self.kept[0].at(positions)):
            return _batch_rows(_joined(_converted(batches, self.kept[1])), self.feature_map, 0)
        return super().take(positions)

    def beginning(self) -> Rows:
        if self.kept and (batches := self.kept[0].first):
            return _batch_rows(_joined(_converted(batches, self.kept[1])), self.feature_map, 0)
        with closing(batches_of(self.table, self.roles, self.encoding)) as unread:
            first = [next(unread)]
            while sum(len(batch.y) for batch in first) < min(FEWEST, self.count):
                first.append(next(unread))
        return _batch_rows(_joined(first), self.feature_map, self.offset)


class LocalReading(Reading):
    """A table read by this process.

    Args:
        folds: Those to summarise during the first read, if the table proves large.
        hold: Keep the rows in memory however many there are, up to the limit on a matrix.
    """

    def __init__(
        self, table: Table, roles: Roles, folds: Folds | None, *, hold: bool = False
    ) -> None:
        # Rows are held in case the table proves small, which a Parquet file may rule out at once.
        most = LARGE_ROWS if table.least_rows < 2 * LARGE_ROWS else 2 * MAX_EARLY_TERMS

        def read(earlier: TableProfile | None) -> TableProfile:
            self._scan, self._first = Scan(table, roles, earlier), _FirstRead(folds, hold, most)
            for batch in self._scan:
                self._first.add(batch)
            return self._scan.profile

        self.table, self.roles, self.label, self.paths = table, roles, table.label, table.paths
        self.profile = read_until_settled(read, table.label)
        self.last_rows = table.last_rows

    def rows(self, encoding: Encoding) -> Rows:
        feature_map, count = feature_map_of(encoding), self.profile.rows_used
        held, only, self._scan.only = self._first.held, self._scan.only, None
        if only and self._holds(encoding):
            held = list(only.batches(encoding.matrix(only.cells, len(only))[0], whole=True))
        elif held is not None and self._converts(encoding):
            held = _converted(held, self._scan.conversion(encoding))
        elif self._holds(encoding):
            held = list(batches_of(self.table, self.roles, encoding))
        else:
            rows = TableRows(self.table, self.roles, encoding, feature_map, count)
            if self._scan.usable:
                rows.log_weight = self._first.log_weight
            if self._converts(encoding):
                rows.kept = self._first.drawn, self._scan.conversion(encoding)
            return rows
        return _batch_rows(_joined(held), feature_map, 0)

    def partition(self, encoding: Encoding) -> Partition[Summary] | None:
        if self._first.partition is None or not self._summarised(encoding):
            return None
        convert = self._scan.conversion(encoding)
        partition = self._first.partition.mapped(lambda X: X @ convert[: X.shape[1]])
        features = feature_map_of(encoding)
        named = {k: replace(part, feature_map=features) for k, part in partition.parts.items()}
        return Partition(named)

    def _converts(self, encoding: Encoding) -> bool:
        """Whether what the first read made of the rows can be put in these terms."""
        return self._scan.usable and not encoding.coded

    def _summarised(self, encoding: Encoding) -> bool:
        return bool(self._first.partition and self._converts(encoding) and not encoding.products)

    def _holds(self, encoding: Encoding) -> bool:
        """A large frame is in memory anyway, so it is encoded once if it must be read again."""
        count, cells = self.profile.rows_used, self.profile.rows_used * encoding.width
        again = not (self.table.files or self._summarised(encoding))
        small = _fits(count, cells, self._first.hold, LARGE_ROWS)
        return small or (again and cells <= 2 * HELD_CELLS)


def _fits(rows: int, cells: int, hold: bool, most_rows: int) -> bool:
    return cells <= MAX_CELLS if hold else rows <= most_rows and cells <= HELD_CELLS


class _FirstRead:
    def __init__(self, folds: Folds | None, hold: bool, most_rows: int) -> None:
        self.folds, self.hold, self.most_rows = folds, hold, most_rows
        self.held: list[Batch] | None = []
        self.partition: Partition[Summary] | None = None
        self.count = self.summarised = self.width = 0
        self.log_weight, self.drawn = 0.0, Drawn()

    def add(self, batch: Batch) -> None:
        self.count += len(batch.y)
        if batch.weights is not None:
            self.log_weight += float(np.log(batch.weights).sum())
        waiting = [*(self.held or ()), batch]
        fits = _fits(self.count, self.count * batch.X.shape[1], self.hold, self.most_rows)
        self.held = waiting if fits and self.held is not None else None
        if self.held is None:
            for part in waiting:
                self._summarise(part)
                self.drawn.add(part)

    def _summarise(self, batch: Batch) -> None:
        width = batch.X.shape[1]
        if self.folds is None or not 0 < width <= MAX_EARLY_TERMS or self.count < 2 * width:
            self.folds = self.partition = None
            return
        rows = _batch_rows(batch, Identity(width), self.summarised)
        more = Partition.of(rows, self.folds, GramSummary)
        if self.partition is not None and width > self.width:  # new terms were 0 until now
            padding = [(0, 0), (0, width - self.width)]
            self.partition = self.partition.mapped(lambda X: np.pad(X, padding))
        self.partition = more if self.partition is None else self.partition + more
        self.summarised, self.width = self.summarised + len(batch.y), width
