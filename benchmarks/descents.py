"""Descents, sweeps and animations."""

import tempfile
from pathlib import Path

import numpy as np
from PIL import Image
from sklearn.linear_model import SGDRegressor

import ridgewalk as rw
from benchmarks import recipes
from benchmarks.harness import Row, agree, data, limit, race, seconds, side_by_side, timed


def numpy_loop(Z, y, alpha, rate, steps):
    theta = np.zeros(Z.shape[1])
    for _ in range(steps):
        theta = theta - rate * (Z.T @ (Z @ theta - y) + alpha * theta) / len(y)
    return theta


def full_batch():
    (X, y), descent = data(100_000, 100), rw.GradientDescent(0.01)
    (ours, trace), (theirs, theta) = side_by_side(
        lambda: rw.descend(rw.Problem(X, y), descent, max_steps=1000, stop=None),
        lambda: numpy_loop(X - X.mean(axis=0), y - y.mean(), 0, 0.01, 1000),
    )
    agree(trace.coef, theta, 1e-10)
    yield race("1,000 descent steps, 100,000 × 100", ours, "NumPy loop", theirs, 100)


def sweep():
    valley = rw.datasets.valley()
    rates, budgets = np.logspace(-4, 0, 10), np.logspace(1, 5, 10, dtype=int)
    Z, y = (
        rw.Problem(valley.X, valley.y, degree=2, standardize=True).features,
        valley.y - valley.y.mean(),
    )
    ours, maps = timed(
        lambda: [rw.sweep(rw.Problem(Z, y, a), rates, budgets).coef for a in (0, 0.1)]
    )
    theirs, ends = timed(
        lambda: [[[numpy_loop(Z, y, a, r, n) for n in budgets] for r in rates] for a in (0, 0.1)]
    )
    agree(maps, ends, 1e-10)
    yield race(
        "two maps of 10 rates × 10 budgets (3,121,800 steps)", ours, "NumPy loop", theirs, 2000
    )


def one_row():
    (X, y), descent = data(100_000, 100), rw.GradientDescent(1e-4)

    def descend():
        return rw.descend(rw.Problem(X, y), descent, batch_size=1, epochs=10, stop=None)

    first, _ = timed(descend, 1)
    peer, centred = (
        SGDRegressor(penalty=None, learning_rate="constant", eta0=1e-4, max_iter=10, tol=None),
        X - X.mean(axis=0),
    )
    (ours, trace), (theirs, _) = side_by_side(descend, lambda: peer.fit(centred, y))
    agree(trace.coef, peer.coef_, 0.1)  # the orders of the rows differ, and so does the noise
    yield race("ten epochs of one-row descent, 100,000 × 100", ours, "`SGDRegressor`", theirs, 1.5)
    yield Row("its first run in a process, which loads or compiles the loop", seconds(first))


def animation():
    with tempfile.TemporaryDirectory() as folder:
        for kind in ("contour", "surface"):
            files = Path(folder, "ours.gif"), Path(folder, "theirs.gif")
            ours, _ = timed(lambda kind=kind, path=files[0]: recipes.ours(kind, path))
            theirs, _ = timed(lambda kind=kind, path=files[1]: recipes.peer(kind, path))
            for file in files:
                with Image.open(file) as image:
                    assert (image.size, image.n_frames) == ((700, 700), 100)
            yield race(f"{kind} GIF, 100 frames of 700 × 700", ours, "`FuncAnimation`", theirs, 15)
            yield limit("its size", files[0].stat().st_size / 1e6, 1, "{:.2f} MB".format)
