"""The rows that a page holds: to plot, and if all are there, to take batches of and to drag."""

from base64 import b64encode
from itertools import chain, combinations_with_replacement, islice
from typing import Any

import numpy as np

from ridgewalk.data.features import FeatureMap
from ridgewalk.descent.iteration import Batches
from ridgewalk.solve.problem import Problem

Json = dict[str, Any]

SAMPLE_ROWS, SAMPLE_CELLS = 300, 12_000
SEED = 0


def sample(problem: Problem, max_steps: int) -> Json:
    """Each row's y, weight and the features that θ multiplies; and its x, if X is one column.

    If no row is left out, also what batches and the copied Python need: their orders, and X.
    """
    rows = problem.rows
    count = min(rows.count, SAMPLE_ROWS, SAMPLE_CELLS // problem.size)
    table = rows.take(rows.sample(count))
    X, y = table.collect(lambda block: block.X), table.collect(lambda block: block.y[:, 0])
    expanded = rows.feature_map(X)
    if complete_degree(rows.feature_map) is None:  # the page and its Python can only make powers
        X = expanded
    features = (expanded - problem.means) / problem.scales
    if problem.descends_intercept:
        features = np.insert(features, 0, 1.0, axis=1)
    held: Json = dict(of=rows.count, y=y.tolist(), weights=table.collect_weights().tolist())
    held["features"] = features.tolist()
    if X.shape[1] == 1:
        held["x"] = X[:, 0].tolist()
    if count == rows.count:
        held["orders"] = _orders(count, max_steps)
        if X.shape[1] > 1:
            held["X"] = X.tolist()
    return held


def complete_degree(features: FeatureMap) -> int | None:
    """The `degree` at which `Problem` makes these very features of X, if there is one."""
    degree, columns = max(map(len, features.sources)), range(features.width)
    monomials = chain(*(combinations_with_replacement(columns, d + 1) for d in range(degree)))
    return degree if list(islice(monomials, features.size + 1)) == features.sources else None


def _orders(rows: int, max_steps: int) -> str:
    """The order of the rows in each epoch of `descend`, which is the same for any batch size."""
    epochs = (max_steps + 1) // 2  # an epoch of minibatches has two steps or more
    order, _ = Batches(rows, rows, SEED).plan(np.arange(epochs))
    return b64encode(order.astype("<u2").tobytes()).decode()
