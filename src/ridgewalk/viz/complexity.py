"""Figures of error against a model's complexity."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import Rectangle
from matplotlib.ticker import MaxNLocator

from ridgewalk.numerics.arrays import Array, Indices
from ridgewalk.viz.axes import Style, axes, heat_map, legend, number, penalty_axis
from ridgewalk.viz.off_scale import error_range, mark_off_scale
from ridgewalk.viz.palette import BLUE, GREY, INK, VERMILION

MOST_MARKERS = 30  # on one line
LEAST_R2 = -0.5  # a fit that is so much worse than the mean is off the scale


def errors(columns: Mapping[str, Any], method: str, best: float | None, ax: Axes | None) -> Axes:
    ax, (variable, at) = axes(ax), _in_order(columns)
    values, training, validation, se = (at[k] for k in (variable, "training", "validation", "se"))
    lines = _both_sides(ax, values, training, validation, method)
    band: Style = {"color": VERMILION, "alpha": 0.15, "linewidth": 0, "label": "± 1 standard error"}
    ax.fill_between(values, np.maximum(validation - se, validation / 3), validation + se, **band)
    _scale_errors(ax, lines, validation.min())
    return _finish(ax, variable, values, best, f"mean squared error ({method})")


def r_squared(columns: Mapping[str, Any], method: str, best: float | None, ax: Axes | None) -> Axes:
    ax, (variable, at) = axes(ax), _in_order(columns)
    values, training, validation = at[variable], at["training R²"], at["validation R²"]
    lines = _both_sides(ax, values, training, validation, method)
    every, least = np.append(training, validation), min(LEAST_R2, validation.max())
    if len(shown := every[every >= least]) and np.ptp(shown):
        ax.set_ylim(shown.min() - 0.1 * np.ptp(shown), shown.max() + 0.05 * np.ptp(shown))
        mark_off_scale(ax, lines)
    return _finish(ax, variable, values, best, f"R² ({method})")


def bias_variance(columns: Mapping[str, Any], best: float, ax: Axes | None) -> Axes:
    ax, (variable, curves) = axes(ax), _in_order(columns)
    values, lines = curves.pop(variable), []
    for name, curve in curves.items():
        colour = BLUE if "bias" in name else VERMILION if "variance" in name else INK
        marker = "s" if "bias" in name else "^" if "variance" in name else "o"
        style: Style = {"color": colour, **_markers(values, marker)}
        if name.startswith("exact"):
            style |= {"linestyle": "--", "linewidth": 1.1, "markerfacecolor": "white"}
        style = {"color": GREY, "linestyle": "--"} if name == "noise" else style
        lines += ax.plot(values, curve, label=name, **style)
    _scale_errors(ax, lines, curves["error"].min(), curves["variance"][curves["error"].argmin()])
    parts = " + ".join(name for name in list(curves)[1:] if not name.startswith("exact"))
    ax.set_title(f"error = {parts}", pad=20)  # above any values that are off the scale
    return _finish(ax, variable, values, best, "mean squared error")


def _in_order(columns: Mapping[str, Any]) -> tuple[str, dict[str, Array]]:
    """The name of the first column, and all of them sorted by it."""
    variable = next(iter(columns))
    order = np.argsort(columns[variable], kind="stable")
    return variable, {name: column[order] for name, column in columns.items()}


def _markers(values: Array, marker: str) -> Style:
    return {"marker": marker, "markersize": 4.5} if len(values) <= MOST_MARKERS else {}


def _both_sides(
    ax: Axes, values: Array, training: Array, held_out: Array, method: str
) -> list[Line2D]:
    name = "test" if method.endswith(" split") else "validation"
    lines = ax.plot(values, training, "--", color=BLUE, label="training", **_markers(values, "s"))
    return lines + ax.plot(values, held_out, color=VERMILION, label=name, **_markers(values, "o"))


def _scale_errors(ax: Axes, lines: list[Line2D], least: float, part: float = 0.0) -> None:
    """Errors that explode or vanish leave the picture, so that the turning point can be seen.

    The `least` error stays in it, and so does a `part` of that, unless it is only rounding.
    """
    every = np.concatenate([np.asarray(line.get_ydata()) for line in lines])
    if not 0 < least < np.inf:
        return
    low, high = error_range(every, np.array([least, part] if part > 1e-6 * least else [least]))
    if high > 10 * low:
        margin = (high / low) ** 0.09
        ax.set(yscale="log", ylim=(low / margin, high * margin))
    else:
        margin = 0.12 * (high - low or high)
        ax.set_ylim(max(low - margin, 0), high + margin)
    mark_off_scale(ax, lines)


def _finish(ax: Axes, variable: str, values: Array, best: float | None, measure: str) -> Axes:
    if variable in ("alpha", "l1"):
        penalty_axis(ax, values, variable)
    else:
        ticks = MaxNLocator(nbins=16 if variable == "degree" else 8, integer=True)
        ax.xaxis.set_major_locator(ticks)
    if best is not None:
        ax.axvline(best, color=INK, linestyle=":", label=f"best: {number(best)}")
    ax.set(xlabel=variable, ylabel=measure)
    legend(ax)
    return ax


def degree_map(penalty: str, degrees: Indices, alphas: Array, mse: Array, ax: Axes | None) -> Axes:
    ax, least = axes(ax), float(mse.min())
    # One exploding corner would otherwise take the whole colour scale.
    limits = (least, min(float(mse.max()), 6 * least)) if 0 < least < mse.max() else None
    label = "mean squared error on held-out rows"
    heat_map(ax, mse, alphas.tolist(), degrees.tolist(), label=label, limits=limits)
    i, j = (int(k) for k in np.unravel_index(mse.argmin(), mse.shape))
    outline: Style = dict(fill=False, edgecolor=VERMILION, linewidth=2.5, clip_on=False)
    ax.add_patch(Rectangle((j - 0.5, i - 0.5), 1, 1, **outline))
    title = f"Best: degree {degrees[i]}, {penalty} = {number(alphas[j])}"
    ax.set(xlabel=penalty, ylabel="degree", title=title)
    return ax
