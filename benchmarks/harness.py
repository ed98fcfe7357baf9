"""Timing, the standard data, and the rows of the table."""

import time
from dataclasses import dataclass

import numpy as np

ALPHAS = np.logspace(-3, 5, 100)


def data(rows, columns, targets=None):
    """Correlated columns off centre, and noise of 5."""
    rng, shape = np.random.default_rng(0), () if targets is None else (targets,)
    X = rng.standard_normal((rows, columns))
    X += 0.5 * X[:, :1] + 3
    return X, X @ rng.standard_normal((columns, *shape)) + 5 * rng.standard_normal((rows, *shape))


def timed(job, runs=5, patience=6.0):
    """The least time of several runs, and the result. A slow job is run fewer times."""
    times = []
    while len(times) < runs and sum(times) < patience:
        if runs < 100 or not times:
            time.sleep(0.15)  # lets the previous job's BLAS threads stop spinning
        began = time.perf_counter()
        result = job()
        times.append(time.perf_counter() - began)
    return min(times), result


def side_by_side(ours, theirs, runs=12, patience=10.0):
    """`timed` for two jobs, taking turns so that a busy moment slows both."""
    timings, spent = ([], []), [0.0, 0.0]
    for _ in range(runs):
        for side, job in enumerate((ours, theirs)):
            if spent[side] < patience:
                timings[side].append(timed(job, 1))
                spent[side] += timings[side][-1][0]
    return [min(side, key=lambda timing: timing[0]) for side in timings]


def agree(ours, theirs, tolerance):
    """Stop the benchmark if the two sides have not solved the same problem."""
    difference = np.abs(np.subtract(ours, theirs)).max() / np.abs(theirs).max()
    assert difference <= tolerance, f"the answers differ by {difference:.1e}"


def seconds(value):
    return f"{value:.3g} s" if value >= 0.1 else f"{1000 * value:.3g} ms"


@dataclass
class Row:
    job: str
    ours: str
    peer: str = ""
    result: str = ""
    target: str = ""
    met: bool | None = None

    def __str__(self):
        verdict = {None: "", True: ": met", False: ": **missed**"}[self.met]
        return (
            f"| {self.job} | {self.ours} | {self.peer} | {self.result} | {self.target}{verdict} |"
        )


def race(job, ours, peer, theirs, target=None):
    ratio = theirs / ours
    shown = f"{ratio:,.0f}" if ratio >= 20 else f"{ratio:.{1 if ratio >= 2 else 2}f}"
    goal = ("", None) if target is None else (f"≥ {target:,}×", ratio >= target)
    return Row(job, seconds(ours), f"{peer} {seconds(theirs)}", f"{shown}× as fast", *goal)


def limit(job, value, most, show):
    return Row(job, show(value), target=f"≤ {show(most)}", met=value <= most)
