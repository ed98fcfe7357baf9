"""Fits and choices of alpha, on arrays in memory."""

import subprocess
import sys
import tracemalloc
from pathlib import Path

import numpy as np
from scipy import sparse
from sklearn import linear_model as sk
from sklearn.model_selection import KFold, cross_val_score

import ridgewalk as rw
from benchmarks.harness import ALPHAS, Row, agree, data, limit, race, seconds, side_by_side, timed

COMMAND = Path(sys.executable).with_name("ridgewalk")


def ridge():
    X, y = data(1_000_000, 100)
    (ours, model), (theirs, peer) = side_by_side(
        lambda: rw.Ridge().fit(X, y), lambda: sk.Ridge().fit(X, y)
    )
    agree(model.coef_, peer.coef_, 1e-10)
    yield race("ridge, 1,000,000 × 100", ours, "scikit-learn", theirs, 2)
    tracemalloc.start()
    rw.Ridge().fit(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    yield limit("its extra memory, as a share of X", peak / X.nbytes, 0.1, "{:.1%}".format)


def _leave_one_out(X, y):
    (ours, model), (theirs, peer) = side_by_side(
        lambda: rw.RidgeCV(ALPHAS).fit(X, y), lambda: sk.RidgeCV(ALPHAS).fit(X, y)
    )
    agree(model.cv_mse_.min(), -peer.best_score_, 1e-6)
    agree(model.coef_, peer.coef_, 1e-6)
    return ours, theirs, model


def leave_one_out():
    from fastridge import RidgeLOOCV

    X, y = data(100_000, 200)
    ours, theirs, model = _leave_one_out(X, y)
    yield race("leave-one-out, 100,000 × 200, 100 alphas", ours, "scikit-learn", theirs, 30)
    theirs, peer = timed(lambda: RidgeLOOCV(ALPHAS, normalize=False).fit(X, y))
    agree(model.coef_, peer.coef_, 1e-6)
    yield race("the same", ours, "fastridge", theirs, 12)


def ten_folds():
    X, y = data(100_000, 200)
    (ours, _), (bare, _) = side_by_side(
        lambda: rw.RidgeCV(ALPHAS, cv=10).fit(X, y), lambda: X.T @ X
    )
    scores = cross_val_score(sk.Ridge(30), X, y, cv=KFold(10), scoring="neg_mean_squared_error")
    agree(rw.RidgeCV([30], KFold(10)).fit(X, y).cv_mse_, -scores.mean(), 1e-10)
    peer, ratio = f"bare `X.T @ X` {seconds(bare)}", ours / bare
    yield Row(
        "ten folds, the same", seconds(ours), peer, f"{ratio:.1f}× as long", "≤ 3×", ratio <= 3
    )


def wide():
    ours, theirs, _ = _leave_one_out(*data(1000, 20_000))
    yield race("leave-one-out, 1,000 × 20,000, 100 alphas", ours, "scikit-learn", theirs, 2)


def many_targets():
    from himalaya.ridge import RidgeCV

    (X, Y), alphas, folds = data(5000, 500, 1000), np.logspace(-3, 5, 20), KFold(5)
    (ours, model), (theirs, peer) = side_by_side(
        lambda: rw.RidgeCV(alphas, folds, alpha_per_target=True).fit(X, Y),
        lambda: RidgeCV(alphas, fit_intercept=True, cv=folds).fit(X, Y),
    )
    # himalaya centres once, not in each fold, so a few close choices fall the other way.
    same = np.isclose(model.alpha_, peer.best_alphas_, rtol=1e-5)
    assert same.mean() > 0.9
    agree(model.coef_[same], peer.coef_.T[same], 1e-6)
    yield race(
        "five folds, 5,000 × 500, 1,000 targets, an alpha each", ours, "himalaya", theirs, 12
    )


def small():
    X, y = data(100, 10)
    for kind, peer_kind in ((rw.Ridge, sk.Ridge), (rw.LinearRegression, sk.LinearRegression)):
        ours, model = timed(lambda kind=kind: kind().fit(X, y), 3000)
        theirs, peer = timed(lambda kind=peer_kind: kind().fit(X, y), 3000)
        agree(model.coef_, peer.coef_, 1e-12)
        yield race(f"`{kind.__name__}`, 100 × 10", ours, "scikit-learn", theirs, 1)
    taken, _ = timed(lambda: subprocess.run([COMMAND, "--help"], check=True, capture_output=True))
    yield limit("`ridgewalk --help`", taken, 0.3, seconds)


def lasso():
    X, y = data(100_000, 200)
    (ours, model), (theirs, peer) = side_by_side(
        lambda: rw.LassoCV().fit(X, y), lambda: sk.LassoCV().fit(X, y)
    )
    assert model.cv_mse_.min() <= peer.mse_path_.mean(axis=1).min() * 1.001
    tight = sk.Lasso(model.alpha_, precompute=True, tol=1e-13, max_iter=100_000).fit(X, y)
    agree(model.coef_, tight.coef_, 1e-6)
    yield race("`LassoCV`, 100,000 × 200", ours, "scikit-learn", theirs, 1)


def large_sparse():
    rng, n, p = np.random.default_rng(0), 1_000_000, 100_000
    entries = rng.standard_normal(10 * n), rng.integers(0, p, 10 * n, np.int32)
    X = sparse.csr_array((*entries, np.arange(0, 10 * n + 1, 10, dtype=np.int32)), shape=(n, p))
    X.sum_duplicates()
    y = 3 + X @ rng.standard_normal(p) + rng.standard_normal(n)

    def residual(model):
        left = X.T @ (y - model.predict(X)) - model.coef_
        return np.linalg.norm(left) / np.linalg.norm(X.T @ (y - y.mean()))

    ours, model = timed(lambda: rw.Ridge().fit(X, y))
    theirs, peer = timed(lambda: sk.Ridge(tol=2 * residual(model)).fit(X, y))
    theirs -= timed(lambda: residual(model))[0]
    assert residual(model) <= 2 * residual(peer)
    agree(model.coef_, peer.coef_, 1e-7)
    job = f"sparse ridge, 1,000,000 × 100,000, to a residual of {residual(model):.0e}"
    yield race(job, ours, "scikit-learn", theirs, 1)


def careful_route():
    X, y = data(1_000_000, 100)
    fast, _ = timed(lambda: rw.LinearRegression().fit(X, y))
    X[:, 1] = X[:, 0] + 1e-8 * X[:, 1]
    (ours, model), (theirs, peer) = side_by_side(
        lambda: rw.LinearRegression().fit(X, y), lambda: sk.LinearRegression(tol=0).fit(X, y)
    )
    assert model.solution_.method == "qr, refined"
    agree(model.predict(X), peer.predict(X), 1e-7)
    yield race("least squares, 1,000,000 × 100, condition number 1e9", ours, "scikit-learn", theirs)
    yield Row(
        "the same", seconds(ours), f"our fast route {seconds(fast)}", f"{ours / fast:.0f}× as long"
    )
