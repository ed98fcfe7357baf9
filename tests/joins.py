"""A Dask frame that comes out of a shuffle, and the same rows in pandas."""

import dask.dataframe as dd
import numpy as np
import pandas as pd


def joined(rows=1200, **options):
    rng = np.random.default_rng(0)
    left = pd.DataFrame({"k": rng.permutation(rows), "a": rng.normal(size=rows)})
    right = pd.DataFrame({"k": np.arange(rows), "b": rng.normal(size=rows)})
    left["y"] = 2 * left.a + 3 * right.b.to_numpy()[left.k] + rng.normal(size=rows)
    right["w"], right["g"] = rng.integers(0, 3, rows), rng.choice(list("pqrstuv"), rows)
    both = dd.from_pandas(left, 4, sort=False).merge(dd.from_pandas(right, 4), on="k", **options)
    return both, left.merge(right, on="k")


def columns(frame):
    return frame[["a", "b"]].to_numpy(), frame.y.to_numpy()
