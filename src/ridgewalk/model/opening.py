"""From what the user names to a table that has been read once, here or on a cluster."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from typing import Any

from ridgewalk.data.inputs import is_dask
from ridgewalk.display import progress_bar
from ridgewalk.distributed import connected
from ridgewalk.errors import InputError
from ridgewalk.files import StrPath, check_writable
from ridgewalk.model.cluster import ClusterReading
from ridgewalk.model.options import Options
from ridgewalk.model.reading import LocalReading, Reading
from ridgewalk.selection.folds import Folds
from ridgewalk.tables.format import Format
from ridgewalk.tables.io.table import open_table
from ridgewalk.tables.roles import Roles


@contextlib.contextmanager
def open_reading(
    source: Any, options: Options, folds: Folds | None, outputs: tuple[StrPath, ...]
) -> Iterator[Reading]:
    """Within the context, further reads show progress and reach the cluster.

    `folds` are summarised during the first read, if the table proves large. `outputs` are files
    about to be written, which are refused early if they are inputs.
    """
    roles, format = options.only(Roles), options.only(Format)
    with connected(options.scheduler) if options.scheduler else contextlib.nullcontext():
        if is_dask(source):
            yield ClusterReading(source.to_delayed(), roles, format, "the Dask frame")
            return
        table = open_table(source, format)
        for output in outputs:
            check_writable(output, table.paths)
        if options.scheduler and not table.paths:
            raise InputError("Workers need files that they can open, or a Dask frame. Save it.")
        if options.scheduler:
            files = [str(path.resolve()) for path in table.paths]
            yield ClusterReading(files, roles, format, table.label, table.paths)
            return
        try:
            with progress_bar("Reading") as table.on_progress:
                yield LocalReading(table, roles, folds, hold=options.batch_size is not None)
        finally:
            table.on_progress = None
