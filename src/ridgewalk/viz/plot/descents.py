"""Where descents go, and how fast."""

from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from ridgewalk.solve.problem import Problem
from ridgewalk.viz.axes import axes, legend
from ridgewalk.viz.camera import checked_view
from ridgewalk.viz.curves import Clock, Measure, draw_curves
from ridgewalk.viz.labels import Traces, labelled_traces
from ridgewalk.viz.landscape import Kind, draw, projection
from ridgewalk.viz.plane import Pair
from ridgewalk.viz.scene import Scene


def landscape(
    subject: Problem | Traces,
    kind: Kind = "contour",
    limits: ArrayLike | None = None,
    pair: Pair | None = None,
    *,
    view: tuple[float, float] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """The cost over the coefficients, with the optimum and any paths on it.

    Args:
        subject: A problem, or descents on one: a trace, a list, or a dict from label to trace.
        kind: A surface needs 3D axes. With one coefficient, either kind is a curve.
        limits: ((low, high), (low, high)). By default they hold the paths and the optimum.
        pair: Of more than two features, the two to show, by name or position. By default, the
            plane in which the paths move most.
        view: A surface's (elevation, azimuth) in degrees. By default, one from which the paths
            are seen to go downhill.
    """
    scene, camera = Scene.of(subject, limits, pair), checked_view(view, kind)
    ax = axes(ax, (6.8, 6.4), projection(scene, kind))
    legend(ax, draw(ax, scene, camera).keys)
    return ax


def convergence(
    *traces: Traces, what: Measure = "excess cost", against: Clock = "steps", ax: Axes | None = None
) -> Axes:
    """Progress against the step, for traces given one by one, as a list or as a dict by label.

    Args:
        what: "excess cost" over the optimum's, "cost", "distance" to the optimum, or the
            "gradient" norm.
        against: "steps", or "epochs": passes over the rows, to compare batch sizes by their work.
    """
    named = labelled_traces(traces[0] if len(traces) == 1 else traces)  # type: ignore[arg-type]
    ax = axes(ax)
    draw_curves(ax, named, what, against)
    legend(ax)
    return ax
