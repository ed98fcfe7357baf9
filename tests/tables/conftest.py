from types import SimpleNamespace

import numpy as np
import pytest

from ridgewalk.formula.roles import Roles
from ridgewalk.model.reading.notes import notes_on
from ridgewalk.model.reading.scan import Scan
from ridgewalk.model.reading.sources import batches_of, read_until_settled
from ridgewalk.tables.io import delimited, frames
from ridgewalk.tables.io.table import open_table
from ridgewalk.tables.options import Format


@pytest.fixture
def save(tmp_path):
    """Write text or bytes exactly as given, and return the path."""

    def write(content, name="table.csv"):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write


@pytest.fixture(params=["whole", "row by row"])
def any_chunking(request, monkeypatch):
    """Run a test on whole tables, and again with each row in a chunk of its own."""
    if request.param == "row by row":
        monkeypatch.setattr(delimited, "BLOCK_CELLS", 1)
        monkeypatch.setattr(frames, "CHUNK_CELLS", 1)


@pytest.fixture
def learn():
    """Scan a table as a fit does, and check that a second read gives the same matrix."""

    def run(source, target="y", *, format=None, **roles):
        table, roles = open_table(source, format or Format()), Roles(target, **roles)
        done = []

        def read(earlier):
            scan = Scan(table, roles, earlier)
            done.append((scan, list(scan)))
            return scan.profile

        encoding = read_until_settled(read, table.label).encoding()
        (scan, batches), reads = done[-1], len(done)
        final = list(batches_of(table, roles, encoding))
        again = np.vstack([batch.X for batch in final])
        if scan.usable:
            T = scan.conversion(encoding)
            X = np.vstack([batch.X @ T[: batch.X.shape[1]] for batch in batches])
            np.testing.assert_allclose(X, again, rtol=1e-14, atol=1e-14)
        else:
            batches, reads = final, reads + 1

        def joined(field):
            parts = [getattr(batch, field) for batch in batches]
            return None if parts[0] is None else np.concatenate(parts).tolist()

        return SimpleNamespace(
            **{field: joined(field) for field in ("y", "weights", "row", "group", "time")},
            X=again,
            columns=dict(zip(encoding.terms, again.T.tolist(), strict=True)),
            encoding=encoding,
            scan=scan,
            notes=" ".join(notes_on(scan.profile)),
            reads=reads,
        )

    return run
