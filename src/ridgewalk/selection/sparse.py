"""K-fold errors for large sparse problems: a warm-started solve per fold and alpha."""

from __future__ import annotations

import numpy as np

from ridgewalk.data.array_rows import ArrayRows
from ridgewalk.data.rows import Block
from ridgewalk.numerics.arrays import Array
from ridgewalk.selection.folds import Folds, Split
from ridgewalk.selection.scores import Scores, over_folds
from ridgewalk.solve.design import Design
from ridgewalk.solve.sparse import SparseSystem

TOLERANCE = 1e-7  # a held-out error is flat near the solution, so it needs fewer digits


def sparse_grid(design: Design) -> Array:
    """A decade apart, around the sums of squares of the columns."""
    system = SparseSystem(design)
    curvature = (system.squares / system.scales**2)[system.squares > 0]
    typical = np.median(curvature) if len(curvature) else 1.0
    return typical * np.logspace(-3, 2, 6)


def sparse_scores(design: Design, splits: Folds | list[Split], alphas: Array) -> Scores:
    rows = design.rows
    assert isinstance(rows, ArrayRows)
    used = np.arange(rows.count) if rows.used is None else rows.used
    weights = np.ones(rows.X.shape[0]) if rows.weights is None else rows.weights
    if isinstance(splits, Folds):
        labels = splits.label(Block(None, None, None, rows.expansion, np.arange(rows.count), used))
        splits = splits.splits(labels)
    squares, held_out, noise = [], [], np.zeros((len(alphas), rows.targets))
    for train, test in splits:
        system = SparseSystem(design, weights * np.bincount(used[train], minlength=len(weights)))
        X, y, w = rows.X[used[test]], rows.y[used[test]], weights[used[test]]
        errors = np.empty_like(noise)
        for target in range(rows.targets):
            theta = None
            for k in np.argsort(-alphas):
                theta, residual = system.solve(alphas[k], target, theta, TOLERANCE)
                fitted = X @ theta + (system.y_mean[target] - system.mean @ theta)
                errors[k, target] = w @ (y[:, target] - fitted) ** 2
                noise[k, target] = max(noise[k, target], residual)
        squares.append(errors)
        held_out.append(float(w.sum()))
    return over_folds(squares, held_out, noise)
