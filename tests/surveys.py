"""A table with every kind of variable that a formula takes, and a way to stream it."""

from contextlib import contextmanager
from unittest import mock

import numpy as np
import pandas as pd

from ridgewalk.model.reading import sources
from ridgewalk.tables.io import delimited, frames


def survey(rows=400, seed=0):
    random = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "a": random.uniform(1, 5, rows),
            "b": random.normal(10, 2, rows),
            "c": random.gamma(2, 1, rows),
            "d": random.choice(["east", "north", "south", "west"], rows),
            "e": random.choice(["no", "yes"], rows),
            "k": random.integers(1, 4, rows),
            "firm": random.choice([f"f{i:02}" for i in range(12)], rows),
            "t": np.arange(rows),
            "w": random.integers(1, 4, rows),
        }
    )
    signal = 0.3 * table.a - 0.02 * table.a * table.b + 0.1 * table.a * (table.d == "west")
    signal += 0.2 * (table.e == "yes") + 0.2 * np.sin(2 * np.pi * table.t / 12)
    return table.assign(y=np.exp(1 + signal + random.normal(0, 0.4, rows)))


@contextmanager
def streaming():
    """Within it a few hundred rows are many: they come in chunks, and are not held."""
    with (
        mock.patch.object(sources, "HELD_CELLS", 50),
        mock.patch.object(delimited, "BLOCK_CELLS", 1500),
        mock.patch.object(frames, "CHUNK_CELLS", 500),
    ):
        yield
