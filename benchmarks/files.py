"""Whole processes on files, and how time and memory grow with the rows."""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl
import psutil

import ridgewalk as rw
from benchmarks.fits import COMMAND
from benchmarks.harness import Row, agree, data, limit, race, seconds, side_by_side

PEER = """
import json, sys, pandas
from sklearn.linear_model import RidgeCV
table = pandas.read_csv(sys.argv[1])
y = table.pop("y")
print(json.dumps(RidgeCV().fit(table, y).coef_.tolist()))
"""


def write_csv(path, copies):
    X, y = data(2_000_000, 20)
    table = pl.DataFrame(X).with_columns(y=y)
    with path.open("wb") as file:
        for copy in range(copies):
            table.write_csv(file, float_precision=6, include_header=copy == 0)


def watched(*arguments):
    """A process's time, peak resident memory in MB, and the JSON that it prints."""
    began, peak = time.perf_counter(), 0
    with psutil.Popen(arguments, stdout=subprocess.PIPE) as process:
        while process.poll() is None:
            peak = max(peak, process.memory_info().rss)
            time.sleep(0.01)
        return time.perf_counter() - began, peak / 1e6, json.load(process.stdout)


def best(runs, *arguments):
    return min((watched(*arguments) for _ in range(runs)), key=lambda run: run[0])


def csv_to_model():
    with tempfile.TemporaryDirectory() as folder:
        write_csv(path := Path(folder, "rows.csv"), 1)
        command = COMMAND, "fit", path, "--target", "y", "--json"
        ours, memory, model = best(3, *command)
        theirs, their_memory, coef = best(3, sys.executable, "-c", PEER, path)
        agree(list(model["coefficients"].values()), coef, 1e-4)  # their alphas differ
        job = f"CSV of 2,000,000 × 21 ({path.stat().st_size / 1e6:.0f} MB) to a tuned model"
        yield race(job, ours, "pandas and `RidgeCV`", theirs, 1.5)
        row = limit("its peak memory", memory, 600, "{:.0f} MB".format)
        row.peer = f"{their_memory:,.0f} MB"
        yield row
        write_csv(path, 10)
        longer, more, _ = best(1, *command)
        ratio = f"{more / memory:.2f}× as much"
        yield Row(
            "its peak memory at ten times the rows",
            f"{more:.0f} MB",
            "",
            ratio,
            "≤ 1.05×",
            more <= 1.05 * memory,
        )
        yield _grown("its time at ten times the rows", ours, longer)


def one_row_group():
    import pandas as pd

    X, y = data(1_000_000, 79)
    table = pd.DataFrame(X).add_prefix("x").assign(y=y)
    with tempfile.TemporaryDirectory() as folder:
        table.to_parquet(one := Path(folder, "one.parquet"))
        table.to_parquet(small := Path(folder, "small.parquet"), row_group_size=20_000)
        fits = [best(3, COMMAND, "fit", path, "--target", "y", "--json") for path in (one, small)]
    (ours, memory, model), (theirs, _, same) = fits
    agree(*(list(each["coefficients"].values()) for each in (model, same)), 1e-9)
    job, peer = "Parquet of 1,000,000 × 80 in one row group", f"small groups {seconds(theirs)}"
    ratio = ours / theirs
    yield Row(job, seconds(ours), peer, f"{ratio:.2f}× as long", "≤ 1.3×", ratio <= 1.3)
    yield limit("its peak memory", memory, 500, "{:.0f} MB".format)


def _grown(job, short, long):
    return Row(job, seconds(long), "", f"{long / short:.1f}× as long", "≤ 12×", long <= 12 * short)


def growth():
    import dask.array

    def in_batches(X, y):
        model = rw.Ridge()
        for start in range(0, len(y), 50_000):
            model.partial_fit(X[start : start + 50_000], y[start : start + 50_000])
        return model

    def by_dask(X, y):
        return rw.RidgeCV(cv=10).fit(dask.array.from_array(X, (100_000, -1), name=False), y)

    routes = {
        "`RidgeCV`": lambda X, y: rw.RidgeCV().fit(X, y),
        "`partial_fit`": in_batches,
        "Dask, ten folds": by_dask,
    }
    X, y = data(5_000_000, 20)
    for name, fit in routes.items():
        # All ten tenths are timed, since the least of short runs would catch quieter moments.
        (short, _), (long, model) = side_by_side(
            lambda fit=fit: list(map(fit, np.split(X, 10), np.split(y, 10))),
            lambda fit=fit: fit(X, y),
            runs=5,
        )
        agree(model.coef_, np.linalg.solve(np.cov(X.T), np.cov(X.T, y)[-1, :-1]), 1e-3)
        yield _grown(f"{name}, 5,000,000 × 20 against a tenth of it", short / 10, long)
