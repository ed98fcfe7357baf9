"""Points too far from the rest to share their axis: which they are, and how they are marked."""

import math
from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from ridgewalk.numerics.arrays import Array
from ridgewalk.viz.axes import FEW, Style, number
from ridgewalk.viz.palette import GREY

ABOVE, BELOW = 1e2, 1e-3  # how far from the median an error may lie
BLANK = 0.35  # the most of a logarithmic axis that a few points may leave empty
MOST_MARKS = 30  # along the whole edge
MOST_WRITTEN = 6  # values beside the marks of one line


def error_range(errors: Array, kept: Array) -> tuple[float, float]:
    """The least and the greatest error to show. Those `kept`, all positive, lie between them."""
    errors = np.sort(np.append(errors[(errors > 0) & np.isfinite(errors)], kept))
    middle = np.median(errors)
    low, high = min(BELOW * middle, *kept), max(ABOVE * middle, *kept)
    errors = errors[(errors >= low) & (errors <= high)]
    few = len(errors) / 4
    while len(gaps := np.diff(np.log(errors))):
        if gaps.max() < max(BLANK * gaps.sum(), np.log(4)):
            break
        rest, far = sorted(np.split(errors, [gaps.argmax() + 1]), key=len, reverse=True)
        if len(far) > few or np.isin(kept, far).any():
            break
        errors, few = rest, few - len(far)
    return float(errors[0]), float(errors[-1])


def mark_off_scale(ax: Axes, lines: Sequence[Line2D]) -> None:
    """Put an arrowhead at the edge for each point beyond it, with the values if they are few."""
    (low, high), edge, marked = ax.get_ylim(), ax.get_xaxis_transform(), False
    head: Style = {"linestyle": "none", "markersize": 8, "markerfacecolor": "white", "zorder": 5}
    for level, marker in ((1, "^"), (0, "v")):
        written: set[float] = set()
        for line in lines:
            x, y = np.asarray(line.get_xydata()).T
            off, colour = y > high if level else y < low, line.get_color()
            step = math.ceil(len(x) / MOST_MARKS)  # on a fine grid they would overlap
            off[np.flatnonzero(off)[np.arange(off.sum()) % step > 0]] = False
            if not off.any():
                continue
            place: Style = {"transform": edge, "clip_on": False, "color": colour}
            heights, marked = np.full(off.sum(), level), True
            ax.plot(x[off], heights, marker=marker, scaley=False, **head, **place)
            if off.sum() <= MOST_WRITTEN and len(x) <= FEW and written.isdisjoint(x[off]):
                for at, value in zip(x[off], y[off], strict=True):
                    text: Style = {"size": 8, "color": colour, "ha": "center", "va": "bottom"}
                    text["bbox"] = {"color": "white", "pad": 0.5}
                    offset: Style = {"xycoords": edge, "textcoords": "offset points"}
                    ax.annotate(number(value, 2), (at, level), (0, 7), **offset, **text)
                written.update(x[off])
    if marked:
        ax.plot([], [], marker="^", color=GREY, label="off the scale", scaley=False, **head)
