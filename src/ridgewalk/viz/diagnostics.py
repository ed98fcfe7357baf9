"""Figures for judging a fit: its coefficients, residuals and influential rows."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from scipy.special import ndtri

from ridgewalk.inference.influence import Influence
from ridgewalk.numerics.arrays import Array
from ridgewalk.viz.axes import axes, literal
from ridgewalk.viz.palette import BLUE, GREY, INK, VERMILION


def coefficients(
    names: Sequence[str], values: Array, half_widths: Array, ax: Axes | None = None
) -> Axes:
    """Standardised coefficients with their intervals; a NaN half-width draws none."""
    ax, rows = axes(ax), np.arange(len(names))
    ax.axvline(0, color=GREY, linewidth=1)
    ax.errorbar(values, rows, xerr=half_widths, fmt="o", color=BLUE, markersize=5, linewidth=1.8)
    ax.set_yticks(rows, [literal(name, 32) for name in names])
    ax.set(xlabel="change in the target for one standard deviation", ylim=(len(names) - 0.4, -0.6))
    return ax


def _dots(ax: Axes, x: Array, y: Array) -> None:
    ax.plot(x, y, "o", color=BLUE, ms=4, mew=0, alpha=0.7 if len(x) < 300 else 0.35)


def residuals(influence: Influence, extremes: Influence, ax: Axes | None = None) -> Axes:
    """Residuals against fitted values, with their mean in each tenth of a sample of the rows."""
    ax = axes(ax)
    ax.axhline(0, color=GREY, linewidth=1)
    drawn = influence.union(extremes)
    _dots(ax, drawn.fitted, drawn.residual)
    if len(influence.row) >= 50:
        tenths = [influence[part] for part in np.array_split(np.argsort(influence.fitted), 10)]
        means = np.array([(tenth.fitted.mean(), tenth.residual.mean()) for tenth in tenths])
        ax.plot(*means.T, color=VERMILION, linewidth=2)
    ax.set(xlabel="fitted value", ylabel="residual")
    ax.locator_params(axis="x", nbins=6)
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


def leverage(influence: Influence, marked: Influence | None = None, ax: Axes | None = None) -> Axes:
    """Studentised residuals against leverage, with the most influential rows numbered."""
    ax, marked = axes(ax), influence.largest(3) if marked is None else marked
    ax.axhline(0, color=GREY, linewidth=1)
    _dots(ax, influence.leverage, influence.studentized)
    ax.plot(marked.leverage, marked.studentized, "D", color=VERMILION, markersize=5)
    places = zip(marked.row, marked.leverage, marked.studentized, strict=True)
    for k, (row, x, y) in enumerate(places):
        offset = (7, (4, -11, -3)[k % 3])  # so that the numbers of rows close together do not meet
        ax.annotate(f"row {row}", (x, y), offset, textcoords="offset points", color=INK, size=9)
    ax.set(xlabel="leverage", ylabel="studentised residual")
    ax.margins(x=0.14, y=0.08)
    ax.set_xlim(left=0)
    return ax
