"""Figures of error against a model's complexity."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Rectangle
from matplotlib.ticker import MaxNLocator

from ridgewalk.numerics.arrays import Array, Indices
from ridgewalk.viz.axes import Style, axes, heat_map, legend, number
from ridgewalk.viz.palette import BLUE, GREY, INK, VERMILION


def errors(columns: Mapping[str, Any], best: int | None, ax: Axes | None) -> Axes:
    ax, variable = axes(ax), next(iter(columns))
    values, training, validation, se = columns.values()
    ax.plot(values, training, "s--", color=BLUE, markersize=4, label="training")
    ax.plot(values, validation, "o-", color=VERMILION, markersize=5, label="validation")
    band: Style = {"color": VERMILION, "alpha": 0.15, "linewidth": 0, "label": "± 1 standard error"}
    ax.fill_between(values, np.maximum(validation - se, validation / 3), validation + se, **band)
    if best is not None:
        ax.axvline(best, color=INK, linestyle=":", label=f"best: {best}")
    return _finish(ax, variable, np.concatenate([training, validation]), validation.min())


def bias_variance(columns: Mapping[str, Any], ax: Axes | None) -> Axes:
    ax, (_, degrees), *curves = axes(ax), *columns.items()
    for name, values in curves:
        colour = BLUE if "bias" in name else VERMILION if "variance" in name else INK
        marker = "s" if "bias" in name else "^" if "variance" in name else "o"
        style: Style = {"color": colour, "marker": marker, "markersize": 5}
        if name.startswith("exact"):
            style |= {"linestyle": "--", "linewidth": 1.1, "markerfacecolor": "white"}
        style = {"color": GREY, "linestyle": ":"} if name == "noise" else style
        ax.plot(degrees, values, label=name, **style)
    every = np.concatenate([values for _, values in curves])
    return _finish(ax, "degree", every, columns["error"].min())


def _finish(ax: Axes, variable: str, values: Array, least: float) -> Axes:
    """Errors that explode or vanish leave the picture, so that the turning point can be seen."""
    shown = values[(values > 1e-4 * least) & (values < 1e4 * least)]
    if len(shown) and shown.max() > 10 * shown.min():
        ax.set_yscale("log")
        ax.set_ylim(shown.min() / 1.6, shown.max() * 1.6)
    ax.xaxis.set_major_locator(MaxNLocator(nbins=15 if variable == "degree" else 8, integer=True))
    ax.set(xlabel=variable, ylabel="mean squared error")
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
