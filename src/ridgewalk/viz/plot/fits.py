"""The data, and what was fitted to them."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from ridgewalk.descent.trace import Trace
from ridgewalk.errors import InputError
from ridgewalk.numerics.arrays import Array
from ridgewalk.options import check_kind
from ridgewalk.solve.problem import Problem
from ridgewalk.viz.axes import DASHES, MARKERS, Style, axes, legend, literal, series, side_by_side
from ridgewalk.viz.labels import labelled, readable
from ridgewalk.viz.palette import GREY
from ridgewalk.viz.plane import position

MOST_ROWS = 5000
MOST_CELLS = 20_000_000


def fit(
    problem: Problem, fits: Any = None, feature: int | str | None = None, *, ax: Axes | None = None
) -> Axes:
    """The data with fitted curves or, for several columns, predicted against observed.

    Of more than 5,000 rows, a sample is drawn.

    Args:
        fits: Solutions, traces, problems, fitted estimators or functions of X: one, a list, or a
            dict from label to fit. By default the problem's own solution; `[]` shows no fit.
        feature: Draw the target against this feature, given by name or position.
    """
    X, y = sample_rows(problem)
    named = labelled(problem if fits is None else fits)
    column = None if feature is None else position(problem.names, feature)
    ax, target = axes(ax), literal(problem.target_name, 50)
    dots: Style = {"markersize": 5 if len(y) <= 500 else 2.5, "markeredgewidth": 0, "alpha": 0.7}

    def scatter(across: Array) -> None:
        for k, (label, each) in enumerate(named.items()):
            marker, colour = MARKERS[k % len(MARKERS)], series(k)["color"]
            ax.plot(across, _predict(each, X), marker, c=colour, label=literal(label, 44), **dots)

    if X.shape[1] > 1 and column is None:
        scatter(y)
        ax.axline((y[0], y[0]), slope=1, color=GREY, linewidth=1, zorder=1, label="exact")
        ax.set(xlabel=f"observed {target}", ylabel=f"predicted {target}")
    else:
        expand, column = problem.rows.feature_map, column or 0
        across = expand(X)[:, column]
        ax.plot(across, y, "o", color=GREY, label="data", **dots)
        ax.set(xlabel=literal(readable(problem.names)[column], 60), ylabel=target)
        if X.shape[1] > 1:
            scatter(across)
        else:
            grid = curve_inputs(X)
            for k, (label, each) in enumerate(named.items()):
                curve = expand(grid)[:, column], _predict(each, grid)
                # Fits often coincide, and dashes let the one beneath show through.
                style: Style = series(k) | {"linestyle": DASHES[k % len(DASHES)], "linewidth": 2.2}
                ax.plot(*curve, label=literal(label, 44), **style)
    if len(y) < problem.rows.count:
        ax.set_title(f"A sample of {len(y):,} of the {problem.rows.count:,} rows")
    legend(ax)
    return ax


def fitted_surface(
    problem: Problem, fits: Any = None, *, ax: Sequence[Axes] | None = None
) -> list[Axes]:
    """For two columns: the data in three dimensions and, beside them, the surface of each fit.

    Args:
        fits: As for `fit`.
        ax: 3D axes: one for the data, and one for each fit.

    Returns:
        Those axes. They share their limits and colours.
    """
    X, y = sample_rows(problem)
    if X.shape[1] != 2:
        raise InputError(f"A surface needs two columns, and X has {X.shape[1]}. Use rw.plot.fit.")
    named = labelled(problem if fits is None else fits)
    u, v = np.meshgrid(*np.linspace(X.min(axis=0), X.max(axis=0), 41).T)
    grid = np.column_stack([u.ravel(), v.ravel()])
    heights = [_predict(each, grid).reshape(u.shape) for each in named.values()]
    count = 1 + len(named)
    panels: list[Any] = side_by_side(ax, count, (4.8 * count, 4.4), "3d")

    # A fit may explode in a corner that has no rows; that must not flatten the rest.
    every, reach = np.append(y, heights), np.ptp(y) / 2 or 1.0
    low, high = max(every.min(), y.min() - reach), min(every.max(), y.max() + reach)
    colours: Style = {"cmap": "viridis", "vmin": y.min(), "vmax": y.max()}
    panels[0].scatter(*X.T, y, c=y, s=12 if len(y) <= 1000 else 3, depthshade=False, **colours)
    titles = ["data" if len(y) == problem.rows.count else f"a sample of {len(y):,} rows"]
    for panel, label, height in zip(panels[1:], named, heights, strict=True):
        outside = (height < low) | (height > high)
        panel.plot_surface(u, v, np.where(outside, np.nan, height), linewidth=0, **colours)
        titles.append(literal(label, 40) + "\n(cut where it leaves the scale)" * int(outside.any()))
    first, second, target = (literal(n, 24) for n in (*problem.names[:2], problem.target_name))
    for panel, title in zip(panels, titles, strict=True):
        panel.set(xlabel=first, ylabel=second, zlabel=target, title=title)
        panel.set_zlim((low, high) if low < high else (low - 1, high + 1))
        _face_the_slope(panel, X, y)
    return panels


def _face_the_slope(ax: Any, X: Array, y: Array) -> None:
    """Look from the corner where the data are lowest, so that high ground hides the least."""
    rising = (X - X.mean(axis=0)).T @ (y - y.mean()) > 0
    corner = np.where(rising, -1, 1)
    ax.view_init(elev=24, azim=np.degrees(np.arctan2(corner[1], corner[0])) + 15)
    ax.set_box_aspect((1, 1, 0.75), zoom=0.88)  # layout engines leave no room for the labels
    ax.locator_params(nbins=5)


def curve_inputs(X: Array) -> Array:
    """The values of a lone column at which a fitted curve is drawn."""
    return np.linspace(X.min(), X.max(), 400)[:, None]


def sample_rows(problem: Problem) -> tuple[Array, Array]:
    """X and y, of no more rows than a figure can show."""
    check_kind(problem, Problem, "problem")
    rows = problem.rows
    problem.check_one_target()
    most = min(MOST_ROWS, MOST_CELLS // problem.size + 1)
    if rows.count > most:
        rows = rows.take(rows.sample(most))
    return rows.collect(lambda block: block.X), rows.collect(lambda block: block.y)[:, 0]


def _predict(fit: Any, X: Array) -> Array:
    if isinstance(fit, Problem | Trace):
        fit = fit.solution
    if not callable(predict := getattr(fit, "predict", fit)):
        raise InputError(
            f"Cannot predict from a {type(fit).__name__}. "
            "Pass solutions, traces, problems, fitted estimators or functions of X."
        )
    if (values := np.asarray(predict(X), np.float64)).size != len(X):
        raise InputError(f"A fit gave {values.size} values for {len(X)} rows. Give one each.")
    return values.reshape(len(X))
