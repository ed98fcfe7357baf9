"""Figures for judging a fit: its residuals and influential rows."""

import numpy as np
from matplotlib.axes import Axes
from scipy.special import ndtri

from ridgewalk.inference.influence import Influence
from ridgewalk.numerics.arrays import Array
from ridgewalk.viz.axes import axes, plain_ticks
from ridgewalk.viz.palette import BLUE, GREY, INK, VERMILION

ROWS_FOR_MEANS = 50


def _dots(ax: Axes, x: Array, y: Array) -> None:
    ax.plot(x, y, "o", color=BLUE, ms=4, mew=0, alpha=0.7 if len(x) < 300 else 0.35)


def residuals(influence: Influence, extremes: Influence, ax: Axes | None = None) -> Axes:
    """Residuals against fitted values, with their mean in each tenth of a sample of the rows."""
    ax = axes(ax)
    ax.axhline(0, color=GREY, linewidth=1)
    drawn = influence.union(extremes)
    _dots(ax, drawn.fitted, drawn.residual)
    if len(influence.row) >= ROWS_FOR_MEANS:
        tenths = [influence[part] for part in np.array_split(np.argsort(influence.fitted), 10)]
        means = np.array([(tenth.fitted.mean(), tenth.residual.mean()) for tenth in tenths])
        ax.plot(*means.T, color=VERMILION, linewidth=2)
    ax.set(xlabel="fitted value", ylabel="residual")
    plain_ticks(ax)
    return ax


def quantiles(
    sample: Influence, tails: tuple[Array, Array], rows: int, ax: Axes | None = None
) -> Axes:
    """Studentised residuals against what normal noise would give.

    `tails` are the lowest and the highest of all the `rows`, sorted, whose ranks are known exactly.
    """
    ax, found = axes(ax), np.sort(sample.studentized[np.isfinite(sample.studentized)])
    ax.axline((0, 0), slope=1, color=GREY, linewidth=1)
    share = (np.arange(len(found)) + 0.5) / len(found)
    if len(sample) < rows:
        low, high = tails
        ends, between = (np.arange(len(low)) + 0.5) / rows, (low[-1] < found) & (found < high[0])
        share = np.concatenate([ends, share[between], 1 - ends[::-1]])
        found = np.concatenate([low, found[between], high])
    _dots(ax, ndtri(share), found)
    ax.set(xlabel="normal quantile", ylabel="studentised residual")
    return ax


def leverage(influence: Influence, marked: Influence, ax: Axes | None = None) -> Axes:
    """Studentised residuals against leverage, with the `marked` rows numbered from 1."""
    ax = axes(ax)
    ax.axhline(0, color=GREY, linewidth=1)
    _dots(ax, influence.leverage, influence.studentized)
    ax.plot(marked.leverage, marked.studentized, "D", color=VERMILION, markersize=5)
    places = zip(marked.leverage, marked.studentized, strict=True)
    for k, (x, y) in enumerate(places):
        offset = (7, (4, -11, -3)[k % 3])  # so that the numbers of rows close together do not meet
        ax.annotate(str(k + 1), (x, y), offset, textcoords="offset points", color=INK, size=10)
    ax.set(xlabel="leverage", ylabel="studentised residual")
    ax.update_datalim([(0, 0)])  # so that there is a margin even if all leverages are alike
    ax.margins(x=0.08, y=0.08)
    ax.set_xlim(left=0)
    return ax
