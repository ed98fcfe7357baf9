"""What an animation can show beside its landscape: the cost so far, and the fit so far."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from ridgewalk.errors import InputError
from ridgewalk.numerics.arrays import Array
from ridgewalk.solve.problem import Problem
from ridgewalk.viz.curves import draw_curves
from ridgewalk.viz.keys import stroke
from ridgewalk.viz.palette import INK
from ridgewalk.viz.plot.fits import curve_inputs, fit, sample_rows
from ridgewalk.viz.scene import Scene


class Mover(Protocol):
    """One run in one panel. What its `lines` draw stays; its `head` is drawn afresh each frame."""

    @property
    def lines(self) -> list[Line2D]: ...

    @property
    def head(self) -> Line2D: ...

    def show(self, first: int, last: int) -> None:
        """Set the artists to the part between two recorded steps."""


@dataclass(frozen=True, eq=False)
class CostCurve:
    """A cost curve that grows over a faint copy of itself."""

    points: Array
    lines: list[Line2D]
    head: Line2D

    def show(self, first: int, last: int) -> None:
        self.lines[0].set_data(*self.points[first : last + 1].T)
        self.head.set_data(*self.points[last : last + 1].T)


@dataclass(frozen=True, eq=False)
class FittedCurve:
    """The predictions of the θ that a run has reached."""

    path: Array
    predict: Callable[[Array], Array]
    lines: list[Line2D]
    head: Line2D

    def show(self, first: int, last: int) -> None:
        self.head.set_ydata(self.predict(self.path[last]))


def cost_curves(ax: Axes, scene: Scene) -> Sequence[Mover]:
    known = isinstance(scene.problem, Problem)
    curves = []
    for whole in draw_curves(ax, scene.traces, "excess cost" if known else "cost"):
        whole.set(alpha=0.25, marker="none", linestyle="-")
        colour, width = whole.get_color(), whole.get_linewidth()
        lines = ax.plot([], [], color=colour, linewidth=width, solid_capstyle="round")
        (head,) = ax.plot([], [], "o", color=colour, markeredgecolor="white")
        curves.append(CostCurve(np.asarray(whole.get_xydata()), lines, head))
    return curves


def curve_problem(scene: Scene) -> Problem:
    """The scene's problem, if its fit can be drawn as a curve through the data."""
    problem = scene.problem
    if not isinstance(problem, Problem):
        raise InputError("A cost of your own has no data to fit a curve to. Leave out fit_curve.")
    if (columns := problem.rows.feature_map.width) > 1:
        raise InputError(
            f"A fitted curve needs one column of X, and there are {columns:,}. "
            "Fit one column, or leave out --fit-curve."
        )
    return problem


def fitted_curves(ax: Axes, scene: Scene) -> Sequence[Mover]:
    """The data, the best fit as a dashed line, and each run's fit."""
    problem = curve_problem(scene)
    data, best = fit(problem, ax=ax).lines
    best.set(color=INK, linewidth=1, linestyle="--", label="best fit")
    ax.legend(handles=[best], loc="best", frameon=False)
    features = problem.feature_map(curve_inputs(sample_rows(problem)[0]))
    x = features[:, 0]

    def predict(theta: Array) -> Array:
        intercept, coef = problem.split(theta)
        return np.asarray(intercept + features @ coef)

    # The limits hold the first fits too, unless that would squeeze the data to a stripe.
    paths, y = [trace.path for trace in scene.traces.values()], np.asarray(data.get_ydata())
    reach = 3 * (np.ptp(y) or np.abs(y).max())
    first = np.clip([predict(path[0]) for path in paths], y.min() - reach, y.max() + reach)
    ax.update_datalim([(x[0], first.min()), (x[0], first.max())])
    ax.autoscale_view()
    ax.autoscale(False)
    heads = (ax.plot(x, x, **stroke(k, len(paths)))[0] for k in range(len(paths)))
    return [FittedCurve(path, predict, [], head) for path, head in zip(paths, heads, strict=True)]
