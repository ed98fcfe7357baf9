"""The data, and what was fitted to them."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from ridgewalk.descent.trace import Trace
from ridgewalk.errors import InputError
from ridgewalk.numerics.arrays import Array
from ridgewalk.solve.problem import Problem
from ridgewalk.viz.axes import DASHES, MARKERS, Style, axes, legend, literal, series
from ridgewalk.viz.labels import labelled
from ridgewalk.viz.palette import GREY
from ridgewalk.viz.plane import position

MOST_ROWS = 5000
MOST_CELLS = 20_000_000


def fit(
    problem: Problem, fits: Any = None, feature: int | str | None = None, *, ax: Axes | None = None
) -> Axes:
    """The data with fitted curves or, for several columns, predicted against observed.

    Of more than 5,000 rows, a seeded sample is drawn.

    Args:
        fits: Solutions, traces, problems or fitted estimators: one, a list, or a dict from label
            to fit. By default the problem's own solution; `[]` shows the data alone.
        feature: Draw the target against this feature, given by name or position.
    """
    X, y = _sample(problem)
    named = labelled(problem if fits is None else fits)
    column = None if feature is None else position(problem.names, feature)
    ax = axes(ax)
    dots: Style = {"markersize": 5 if len(y) <= 500 else 2.5, "markeredgewidth": 0, "alpha": 0.7}

    def scatter(across: Array) -> None:
        for k, (label, each) in enumerate(named.items()):
            marker, colour = MARKERS[k % len(MARKERS)], series(k)["color"]
            ax.plot(across, _predict(each, X), marker, c=colour, label=literal(label, 44), **dots)

    if X.shape[1] > 1 and column is None:
        scatter(y)
        ax.axline((y[0], y[0]), slope=1, color=GREY, linewidth=1, zorder=1, label="exact")
        ax.set(xlabel="observed", ylabel="predicted")
    else:
        expand, column = problem.rows.feature_map, column or 0
        across = expand(X)[:, column]
        ax.plot(across, y, "o", color=GREY, label="data", **dots)
        ax.set(xlabel=literal(problem.names[column], 60), ylabel="target")
        if X.shape[1] > 1:
            scatter(across)
        else:
            grid = np.linspace(X.min(), X.max(), 400)[:, None]
            for k, (label, each) in enumerate(named.items()):
                curve = expand(grid)[:, column], _predict(each, grid)
                # Fits often coincide, and dashes let the one beneath show through.
                style: Style = series(k) | {"linestyle": DASHES[k % len(DASHES)], "linewidth": 2.2}
                ax.plot(*curve, label=literal(label, 44), **style)
    if len(y) < problem.rows.count:
        ax.set_title(f"A sample of {len(y):,} of the {problem.rows.count:,} rows")
    legend(ax)
    return ax


def _sample(problem: Problem) -> tuple[Array, Array]:
    if not isinstance(problem, Problem):
        raise InputError(f"The data are a {type(problem).__name__}. Pass rw.Problem(X, y) first.")
    rows = problem.rows
    problem.check_one_target()
    most = min(MOST_ROWS, MOST_CELLS // problem.size + 1)
    if rows.count > most:
        rows = rows.take(np.random.default_rng(0).choice(rows.count, most, replace=False))
    return rows.collect(lambda block: block.X), rows.collect(lambda block: block.y)[:, 0]


def _predict(fit: Any, X: Array) -> Array:
    if isinstance(fit, Problem | Trace):
        fit = fit.solution
    if not hasattr(fit, "predict"):
        raise InputError(
            f"Cannot predict from a {type(fit).__name__}. "
            "Pass solutions, traces, problems or fitted estimators."
        )
    return np.asarray(fit.predict(X), np.float64).reshape(len(X))
