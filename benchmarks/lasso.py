"""The lasso on several shapes: its path beside glmnet's, one fit beside celer's, and `LassoCV`."""

import multiprocessing
import shutil
import subprocess
import tempfile
import warnings
from pathlib import Path

import numpy as np
from scipy import sparse
from sklearn import linear_model as sk
from sklearn.model_selection import KFold

import ridgewalk as rw
from benchmarks.harness import Row, agree, race, seconds, timed

SHAPES = [(442, 10), (1000, 100), (20_000, 200), (100, 5000), (500, 5000), (2000, 2000)]

# Reads X, y and the penalties; writes the least time of a few runs, and then the coefficients.
GLMNET = """
suppressMessages(library(glmnet))
given <- commandArgs(TRUE)
n <- as.integer(given[2]); p <- as.integer(given[3])
input <- file(given[1], "rb")
X <- matrix(readBin(input, "double", n * p), n); y <- readBin(input, "double", n)
lambda <- readBin(input, "double", 100)
close(input)
times <- c()
while (length(times) < 20 && sum(times) < 1.5) {
    began <- Sys.time()
    fit <- glmnet(X, y, lambda = lambda, standardize = FALSE, thresh = 1e-10, maxit = 1e7)
    times <- c(times, as.double(Sys.time() - began, units = "secs"))
}
writeBin(c(min(times), as.vector(as.matrix(fit$beta))), given[1])
"""


def data(rows, columns):
    """Standardised columns with correlation 0.5, of which twenty matter, and noise of half the
    signal's spread. Also the least l1 at which every coefficient is 0."""
    rng = np.random.default_rng(0)
    X = rng.standard_normal((rows, columns)) + rng.standard_normal((rows, 1))
    X = (X - X.mean(axis=0)) / X.std(axis=0)
    signal = X[:, :20] @ rng.standard_normal(min(20, columns))
    y = signal + 0.5 * signal.std() * rng.standard_normal(rows)
    return X, y, np.abs(y @ X).max() / rows


def costs(X, y, coef, l1):
    """The lasso's cost at each row of coefficients."""
    return np.var(y - coef @ X.T, axis=-1) / 2 + l1 * np.abs(coef).sum(axis=-1)


def glmnet(X, y, l1s):
    """Its time and coefficients, or why there are none."""
    if not (rscript := shutil.which("Rscript")):
        return "Rscript is not on PATH"
    if subprocess.run([rscript, "-e", "library(glmnet)"], capture_output=True).returncode:
        return "R has no glmnet"
    with tempfile.TemporaryDirectory() as folder:
        script, numbers = Path(folder, "path.R"), Path(folder, "numbers")
        script.write_text(GLMNET)
        np.concatenate([X.ravel("F"), y, l1s]).tofile(numbers)
        subprocess.run(
            [rscript, script, numbers, *map(str, X.shape)], check=True, capture_output=True
        )
        found = np.fromfile(numbers)
    return found[0], found[1:].reshape(len(l1s), -1)


def least_time(job):
    return timed(job, runs=100, patience=0.7)


def paths():
    for rows, columns in SHAPES:
        X, y, largest = data(rows, columns)
        l1s, job = largest * np.logspace(0, -2, 100), f"lasso path, {rows:,} × {columns:,}"
        ours, path = least_time(lambda: rw.path(rw.Problem(X, y), l1s, penalty="l1"))  # noqa: B023
        if isinstance(peer := glmnet(X, y, l1s), str):
            yield Row(job, seconds(ours), f"glmnet not run: {peer}", target="≥ 1×")
            continue
        own, theirs = costs(X, y, path.coef, l1s), costs(X, y, peer[1], l1s)
        agree(own, theirs, 1e-5)
        assert (own <= theirs * (1 + 1e-12)).all(), "glmnet has found a lower cost"
        yield race(job, ours, "glmnet", peer[0], 1)


def _one_fit(job, X, y, l1, target):
    import celer

    rw.Lasso(l1).fit(X, y)  # a sparse fit compiles its loop
    ours, model = least_time(lambda: rw.Lasso(l1).fit(X, y))
    theirs, peer = least_time(lambda: celer.Lasso(l1, tol=1e-10).fit(X, y))
    agree(model.coef_, peer.coef_, 1e-4)
    return race(job, ours, "celer", theirs, target)


def fits():
    for rows, columns in SHAPES:
        X, y, largest = data(rows, columns)
        yield _one_fit(f"one lasso, {rows:,} × {columns:,}", X, y, 0.05 * largest, 1)


def _peer_search(rows, columns):
    X, y, _ = data(rows, columns)
    with warnings.catch_warnings(action="ignore"):
        theirs, peer = least_time(lambda: sk.LassoCV(cv=KFold(5)).fit(X, y))
    return theirs, peer.mse_path_.mean(axis=1).min()


def _search(rows, columns):
    """On large shapes scikit-learn takes minutes. It is stopped once the target is well met, and
    only the last fit is then checked against it."""
    (X, y, _), job = data(rows, columns), f"`LassoCV`, {rows:,} × {columns:,}"
    ours, model = least_time(lambda: rw.LassoCV(cv=KFold(5)).fit(X, y))
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        pool.apply(data, (2, 2))  # waits for the imports
        running = pool.apply_async(_peer_search, (rows, columns))
        running.wait(1 + (patience := max(8, 3 * ours)))  # a second to make the data
        found = running.get() if running.ready() else None
    if found:
        agree(model.cv_mse_.min(), found[1], 1e-2)
        return race(job, ours, "scikit-learn", found[0], 2)
    peer = sk.Lasso(model.alpha_, tol=1e-10, warm_start=True)
    peer.coef_ = model.coef_.copy()
    agree(model.coef_, peer.fit(X, y).coef_, 1e-6)
    stopped = f"scikit-learn stopped after {seconds(patience)}"
    return Row(job, seconds(ours), stopped, f"over {patience / ours:.1f}× as fast", "≥ 2×", True)


def searches():
    return (_search(*shape) for shape in SHAPES)


def large_sparse():
    rng = np.random.default_rng(0)
    X = sparse.random_array((10_000, 50_000), density=2e-3, rng=rng, format="csc")
    signal = X[:, :1000] @ rng.standard_normal(1000)
    y = signal + 0.5 * signal.std() * rng.standard_normal(len(signal))
    largest = np.abs((y - y.mean()) @ X).max() / len(y)
    yield _one_fit(
        "one lasso, sparse 10,000 × 50,000", sparse.csc_matrix(X), y, 0.05 * largest, None
    )
