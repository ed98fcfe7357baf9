"""Default fits over a grid of shapes, beside scikit-learn's."""

import numpy as np
from scipy.stats import gmean
from sklearn import linear_model as sk

import ridgewalk as rw
from benchmarks.harness import Row, agree, data, race, side_by_side, timed

SHAPES = [(100, 10), (1000, 100), (10_000, 20), (1_000_000, 5), (500, 500), (2000, 2000)]
SHAPES += [(5000, 2000), (100, 5000), (1000, 10_000)]
GRID = [*((*shape, "") for shape in SHAPES), (5000, 1000, "scaled"), (5000, 1000, "float32")]


def _data(rows, columns, kind):
    X, y = data(rows, columns)
    if kind == "scaled":
        X *= 10 ** np.random.default_rng(1).uniform(-2, 2, columns)
    return (X.astype("f4"), y.astype("f4")) if kind == "float32" else (X, y)


def _both(name, X, y):
    """Our time and model, and scikit-learn's. Quick fits are run many times on end."""
    jobs = [lambda: getattr(rw, name)().fit(X, y), lambda: getattr(sk, name)().fit(X, y)]
    if X.size > 1e6:
        return side_by_side(*jobs, runs=4, patience=3)
    turns = [[timed(job, 1000, 0.12) for job in jobs] for _ in range(3)]
    return [min(side, key=lambda timing: timing[0]) for side in zip(*turns, strict=True)]


def _job(name, rows, columns, *kinds):
    return ", ".join([f"`{name}`", f"{rows:,} × {columns:,}", *filter(None, kinds)])


def _overall(ratios, target):
    result = f"{gmean(ratios):.2f}× as fast, from {min(ratios):.2f}× to {max(ratios):.1f}×"
    return Row("their geometric mean", "", "", result, f"≥ {target}×", gmean(ratios) >= target)


def fits(grid=GRID):
    ratios = []
    for rows, columns, kind in grid:
        X, y = _data(rows, columns, kind)
        for name in ("Ridge",) if kind else ("LinearRegression", "Ridge"):
            for order in "CF":
                (ours, model), (theirs, peer) = _both(name, np.asarray(X, order=order), y)
                agree(model.coef_, peer.coef_, 1e-2 if kind == "float32" else 1e-7)
                job = _job(name, rows, columns, kind, "Fortran order" * (order == "F"))
                yield race(job, ours, "scikit-learn", theirs, 0.6 if kind == "float32" else 1)
                ratios += [theirs / ours] * (not kind)
    yield _overall(ratios, 2)


def searches(grid=GRID):
    ratios = []
    for rows, columns, kind in grid:
        X, y = _data(rows, columns, kind)
        (ours, model), (theirs, peer) = _both("RidgeCV", X, y)
        assert model.best_score_ >= peer.best_score_ * (1 + 1e-6)  # a search does no worse
        yield race(_job("RidgeCV", rows, columns, kind), ours, "scikit-learn", theirs, 0.8)
        ratios.append(theirs / ours)
    yield _overall(ratios, 1.2)
