"""From what the user names to a table that has been read once, here or on a cluster."""

import contextlib
import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, cast

from ridgewalk.data.features import FeatureMap
from ridgewalk.data.inputs import is_dask
from ridgewalk.data.rows import Rows
from ridgewalk.display import progress_bar
from ridgewalk.distributed import (
    PartitionedRows,
    connected,
    delayed,
    steady_partitions,
    tree_reduce,
)
from ridgewalk.errors import InputError
from ridgewalk.files import StrPath, check_writable
from ridgewalk.formula.roles import Roles
from ridgewalk.model.layout import feature_map_of
from ridgewalk.model.options import Options
from ridgewalk.model.reading.sources import LocalReading, Reading, TableRows, read_until_settled
from ridgewalk.selection.folds import Folds
from ridgewalk.tables.encoding import Encoding
from ridgewalk.tables.io.table import Table, open_part, open_table
from ridgewalk.tables.options import DETECTED, Format
from ridgewalk.tables.profile import TableProfile
from ridgewalk.tables.used_rows import Hints

Checksums = dict[tuple[str, ...], int]
Part = tuple[int, Any, Checksums, int]  # its number; last, that of the row before its first


@contextlib.contextmanager
def open_reading(
    source: Any, options: Options, folds: Folds | None, outputs: tuple[StrPath, ...]
) -> Iterator[Reading]:
    """Within the context, further reads show progress and reach the cluster.

    `folds` are summarised during the first read, if the table proves large. `outputs` are files
    about to be written, which are refused early if they are inputs.
    """
    roles, format = options.roles, options.only(Format)
    with connected(options.scheduler) if options.scheduler else contextlib.nullcontext():
        if is_dask(source):
            yield ClusterReading(steady_partitions(source), roles, format, "the Dask frame", ())
            return
        table = open_table(source, format)
        for output in outputs:
            check_writable(output, table.paths)
        if options.scheduler and not 0 < len(table.paths) == len(table.files):
            raise InputError(
                "Workers need files that they can open, or a Dask frame. Save the table."
            )
        if options.scheduler:
            yield ClusterReading(table.files, roles, format, table.label, table.paths)
            return
        try:
            with progress_bar("Reading") as table.on_progress:
                yield LocalReading(table, roles, folds, hold=options.batch_size is not None)
        finally:
            table.on_progress = None


@dataclass(eq=False)
class ClusterReading(Reading):
    """Files or Dask partitions. Each travels with the checksums of its first read."""

    partitions: Sequence[Any]
    roles: Roles
    format: Format
    label: str
    paths: tuple[Path, ...]

    def __post_init__(self) -> None:
        self._parts: list[Part] = [(k, each, {}, 0) for k, each in enumerate(self.partitions)]
        self.profile = read_until_settled(self._read, self.label)

    def _read(self, earlier: TableProfile | None) -> TableProfile:
        roles, format, hints = self.roles, self.format, earlier.hints if earlier else None

        def scan(part: Part) -> tuple[TableProfile, list[tuple[Any, ...]]]:
            found = profile_of(table := _open(part, format), roles, format, hints)
            return found, [(found.rows_used, table.checksums, *table.last_rows)]

        tasks = list(map(delayed(scan), self._parts))
        profile, found = tree_reduce(tasks, lambda a, b: (a[0].merge(b[0]), a[1] + b[1]))
        self._counts, checksums, last_rows = zip(*found, strict=True)
        offsets = itertools.accumulate((last for _, last in last_rows[:-1]), initial=0)
        self._parts = list(zip(itertools.count(), self.partitions, checksums, offsets))
        self.last_rows = last_rows if self.paths else ()
        return cast(TableProfile, profile)

    def rows(self, encoding: Encoding) -> Rows:
        roles, format = self.roles, self.format

        def opener(part: Part, feature_map: FeatureMap, offset: int, count: int) -> Rows:
            return TableRows(_open(part, format), roles, encoding, feature_map, count, offset)

        weighted = roles.weights is not None
        features = feature_map_of(encoding)
        return PartitionedRows(self._parts, self._counts, opener, features, 1, weighted)


def profile_of(
    frame: Any, roles: Roles, format: Format = DETECTED, hints: Hints | None = None
) -> TableProfile:
    """Profile one part of a table, with the hints of an earlier read of the whole."""
    table = open_table(frame, format)
    whole = TableProfile.empty(table, roles)
    for chunk in table.chunks(whole.selection.columns):
        whole, _ = whole.read(chunk, hints or Hints())
    return whole


def _open(part: Part, format: Format) -> Table:
    number, source, checksums, offset = part
    table = open_part(source, format, number)
    table.checksums.update(checksums)
    table.offset = offset
    return table
