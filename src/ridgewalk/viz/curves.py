"""Drawing the progress of descents against the step."""

from typing import Literal, get_args

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from ridgewalk.descent.cost import QuadraticCost
from ridgewalk.descent.trace import Trace
from ridgewalk.errors import InputError
from ridgewalk.numerics.arrays import EPS, Array
from ridgewalk.viz.axes import dotted, literal, series

Measure = Literal["excess cost", "cost", "distance", "gradient"]
LABELS = {name: name for name in get_args(Measure)}
LABELS |= {"distance": "distance to the optimum", "gradient": "gradient norm"}
HEADROOM = 1e3  # how far above the other values a diverging run is followed


def draw_curves(ax: Axes, traces: dict[str, Trace], what: Measure) -> list[Line2D]:
    """A line for each trace, on scales that suit them all."""
    if what not in get_args(Measure):
        raise InputError(f"what is {what!r}. Choose from {', '.join(map(repr, LABELS))}.")
    curves = [_measure(trace, what) for trace in traces.values()]
    each = zip(traces.values(), curves, strict=True)
    settled = np.concatenate([c[:1] if trace.status == "diverged" else c for trace, c in each])
    values = np.concatenate(curves)
    log = values.min() > 0 and (what != "cost" or values.max() > 30 * values.min())
    ceiling = HEADROOM * (np.abs(settled).max() or 1)
    ax.set(xlabel="step", ylabel=LABELS[what], yscale="log" if log else "linear")
    lines = []
    for k, ((label, trace), curve) in enumerate(zip(traces.items(), curves, strict=True)):
        style = series(k) | dotted(len(curve))
        shown = np.minimum(curve, 1e3 * ceiling)  # off the top, and far from overflow
        lines += ax.plot(trace.recorded, shown, label=literal(label, 44), **style)
    if values.max() > ceiling:
        ax.set_ylim(values.min() / 3 if log else None, ceiling)

    steps = [trace.steps for trace in traces.values()]
    if max(steps) > max(20 * min(steps), 300):  # or the quick runs would be a spike at the left
        ax.set_xscale("symlog", linthresh=1, linscale=0.4)
        ax.set_xlim(-0.1, 1.2 * max(steps))
    else:
        whole = MaxNLocator("auto", integer=True, steps=[1, 2, 5], min_n_ticks=1)
        ax.xaxis.set_major_locator(whole)
    return lines


def _measure(trace: Trace, what: Measure) -> Array:
    if what == "cost":
        return trace.costs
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
    return np.asarray(np.clip(values, EPS * size, 1e300))
