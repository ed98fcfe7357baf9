"""A table read by Dask workers: the partitions of a frame, or one file each."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ridgewalk.data.features import FeatureMap
from ridgewalk.data.rows import Rows
from ridgewalk.distributed import PartitionedRows, delayed, tree_reduce
from ridgewalk.model.reading import Reading, TableRows, feature_map_of, tag_stride
from ridgewalk.tables.encoding import Encoding
from ridgewalk.tables.format import Format
from ridgewalk.tables.io.table import open_table
from ridgewalk.tables.profile import Reread, TableProfile, profile_of
from ridgewalk.tables.roles import Roles

_Counted = tuple[TableProfile, list[int]]  # with the rows used of each partition


class ClusterReading(Reading):
    def __init__(
        self,
        partitions: Sequence[Any],
        roles: Roles,
        format: Format,
        label: str,
        paths: tuple[Path, ...] = (),
    ) -> None:
        self.partitions, self.roles, self.format = partitions, roles, format
        self.label, self.paths = label, paths
        hints = None
        while True:

            def scan(partition: Any, hints: Any = hints) -> _Counted:
                found = profile_of(partition, roles, format, hints)
                return found, [found.rows_used]

            tasks = [delayed(scan)(partition) for partition in partitions]
            self._profile, self._counts = tree_reduce(tasks, _merged)
            try:
                self._profile.check()
                break
            except Reread as again:
                hints = again.hints
        self.rows_read, self.rows_used = self._profile.rows_read, self._profile.rows_used
        self.notes = self._profile.notes

    def encoding(self, reference: bool | Collection[str]) -> Encoding:
        return self._profile.encoding(reference)

    def rows(self, encoding: Encoding) -> Rows:
        roles, format = self.roles, self.format

        def opener(partition: Any, feature_map: FeatureMap, offset: int, count: int) -> Rows:
            return TableRows(
                open_table(partition, format), roles, encoding, feature_map, count, offset
            )

        weighted = roles.weights is not None
        rows = PartitionedRows(
            self.partitions, self._counts, opener, feature_map_of(encoding), 1, weighted
        )
        rows.tagged = roles.group is not None
        return rows

    def tags(self, rows: Rows) -> Any:
        stride = tag_stride(rows.count)
        return np.concatenate(rows.reduce(lambda block: [block.tags[block.position % stride == 0]]))


def _merged(left: _Counted, right: _Counted) -> _Counted:
    return left[0].merge(right[0]), left[1] + right[1]
