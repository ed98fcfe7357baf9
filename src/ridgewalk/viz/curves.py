"""Drawing the progress of descents against the step."""

from collections.abc import Sequence
from typing import Literal, get_args

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from ridgewalk.descent.cost import QuadraticCost
from ridgewalk.descent.trace import Trace
from ridgewalk.errors import InputError
from ridgewalk.numerics.arrays import EPS, Array
from ridgewalk.options import check_choice
from ridgewalk.viz.axes import DASHES, FEW, MARKERS, Style, dotted
from ridgewalk.viz.keys import room_under, stroke, wrapped
from ridgewalk.viz.palette import GREY

Measure = Literal["excess cost", "cost", "distance", "gradient"]
Clock = Literal["steps", "epochs"]
LABELS = {name: name for name in get_args(Measure)}
LABELS |= {"distance": "distance to the optimum", "gradient": "gradient norm"}
HEADROOM = 1e3  # how far above the other values a diverging run is followed
MARKS = 6  # markers along a longer line
ARROW: Style = {"linestyle": "none", "markersize": 8, "clip_on": False, "zorder": 5}


def draw_curves(
    ax: Axes, traces: dict[str, Trace], what: Measure, against: Clock = "steps"
) -> list[Line2D]:
    """A line for each trace, on scales that suit them all, and arrows where they leave those."""
    check_choice(what, "what", get_args(Measure))
    check_choice(against, "against", get_args(Clock))
    runs = list(traces.values())
    times = [_times(trace, against) for trace in runs]
    curves, floors = zip(*(_measure(trace, what) for trace in runs), strict=True)
    each = zip(runs, curves, strict=True)
    settled = np.concatenate([c[:1] if trace.status == "diverged" else c for trace, c in each])
    values = np.concatenate(curves)
    log = values.min() > 0 and (what != "cost" or values.max() > 30 * values.min())
    ceiling = HEADROOM * (np.abs(settled).max() or 1)
    ax.set(xlabel=against[:-1], ylabel=LABELS[what], yscale="log" if log else "linear")

    ends = [time[-1] for time in times]
    stretched = max(ends) > max(20 * min(ends), 300)  # or quick runs would be a spike at the left
    # A noisy line covers an area, so it goes beneath the smooth ones.
    turns = [np.count_nonzero(np.diff(np.diff(curve) > 0)) for curve in curves]
    lines = []
    for k, (label, time, curve) in enumerate(zip(traces, times, curves, strict=True)):
        style = _style(k, len(runs), np.log1p(time) if stretched else time)
        style |= {"label": wrapped(label, room_under(ax)), "zorder": 2 + 1 / (1 + turns[k] // FEW)}
        shown = np.minimum(curve, 1e3 * ceiling)  # off the top, and far from overflow
        lines += ax.plot(time, shown, **style)
    if values.max() > ceiling:
        ax.set_ylim(values.min() / 3 if log else None, ceiling)
    _mark_exits(ax, lines, floors, ceiling)

    if stretched:
        ax.set_xscale("symlog", linthresh=1, linscale=0.4)
        ax.set_xlim(-0.1, 1.2 * max(ends))
    else:
        whole = MaxNLocator("auto", integer=max(ends) >= 1, steps=[1, 2, 5], min_n_ticks=1)
        ax.xaxis.set_major_locator(whole)
    return lines


def _style(k: int, count: int, across: Array) -> Style:
    """Width, dashes and staggered hollow markers, so that lines that coincide can all be seen."""
    style = stroke(k, count) | {"linestyle": DASHES[k % len(DASHES)]}
    if count == 1:
        return style | dotted(len(across))
    style |= {"marker": MARKERS[k % len(MARKERS)], "markersize": 7, "markerfacecolor": "none"}
    if len(across) > FEW:
        places = (np.arange(MARKS) + (k + 0.5) / count) / MARKS * across[-1]
        style["markevery"] = np.unique(np.searchsorted(across, places)).tolist()
    return style


def _mark_exits(ax: Axes, lines: list[Line2D], floors: Sequence[float], ceiling: float) -> None:
    """An arrow where each line first passes the top of the axes, or sinks into rounding error."""
    meanings = {}
    for line, floor in zip(lines, floors, strict=True):
        time, curve = np.asarray(line.get_xydata()).T
        exits = (
            ("^", "off the scale", curve > ceiling, ceiling),
            ("v", "zero, to rounding", curve <= floor, floor),
        )
        for arrow, meaning, beyond, edge in exits:
            if beyond.any():
                ax.plot(time[beyond.argmax()], edge, marker=arrow, color=line.get_color(), **ARROW)
                meanings[arrow] = meaning
    for arrow, meaning in meanings.items():
        ax.plot([], [], marker=arrow, color=GREY, linestyle="none", label=meaning)


def _times(trace: Trace, against: Clock) -> Array:
    return np.asarray(trace.recorded if against == "steps" else trace.epochs, np.float64)


def _measure(trace: Trace, what: Measure) -> tuple[Array, float]:
    """The values, and the floor to which any that are lost in rounding have been raised."""
    if what == "cost":
        return trace.costs, -np.inf
    if what == "gradient":
        values, size = trace.gradient_norms, trace.gradient_norms[0]
    elif not isinstance(trace.cost, QuadraticCost) or trace.distances is None:
        raise InputError(
            f"The {what} needs the optimum, which is not known for a cost of your own. "
            "Use what='cost' or what='gradient'."
        )
    elif what == "distance":
        values, size = trace.distances, trace.distances[0]
    else:
        least = trace.cost.least
        values, size = trace.costs - least, max(least, EPS * trace.costs[0])
    # Below this there is only rounding, and an exact 0 has no place on a logarithmic axis.
    return np.asarray(np.clip(values, EPS * size, 1e300)), float(EPS * size)
