"""What tells runs apart in a figure: their lines, and labels that keep every setting."""

import textwrap

from matplotlib.axes import Axes

from ridgewalk.viz.axes import HANDLE, LETTER, Style, literal, series

MOST_CHARACTERS = 200  # more than any optimiser's settings need


def stroke(k: int, count: int, spread: float = 2.4) -> Style:
    """The line of the k-th run. Later ones are thinner, so that one beneath shows on both sides.

    The first is at most `spread` points wider than the last.
    """
    step = spread / max(count - 1, 2)
    return series(k) | {"linewidth": (1.5 if count == 1 else 1.2) + step * (count - 1 - k)}


def wrapped(label: str, room: float) -> str:
    """A label in lines that fit a legend of `room` points, broken between settings if possible."""
    width = max(int((room - HANDLE) / LETTER), 20)
    lines = [""]
    for setting in literal(label, MOST_CHARACTERS).replace(", ", ",\n").split("\n"):
        joined = f"{lines[-1]} {setting}".strip()
        if len(joined) <= width:
            lines[-1] = joined
        else:
            lines += textwrap.wrap(setting, width)
    return "\n".join(filter(None, lines))


def room_under(ax: Axes) -> float:
    """The width of the axes in points."""
    return float(ax.bbox.width * 72 / ax.figure.dpi)
