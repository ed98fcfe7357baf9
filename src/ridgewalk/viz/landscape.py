"""Drawing a scene: the cost as contours, a surface or a curve, and the paths on it."""

import math
import textwrap
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import BoundaryNorm, LinearSegmentedColormap, PowerNorm
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter

from ridgewalk.errors import InputError
from ridgewalk.numerics.arrays import Array
from ridgewalk.solve.problem import Problem
from ridgewalk.viz.axes import MARKERS, Style, colour_bar, literal, number, series
from ridgewalk.viz.labels import penalties
from ridgewalk.viz.palette import GREY, INK, MIST
from ridgewalk.viz.scene import Scene
from ridgewalk.viz.trail import Trail

Kind = Literal["contour", "surface"]

# Pale and of one hue, so that every path stands out on it.
GROUND = LinearSegmentedColormap.from_list("ground", ["#FFFFFF", "#DDE8F1", "#9DB7CD"])
SHEET = LinearSegmentedColormap.from_list("sheet", ["#EEF5FA", "#9CC2E0", "#3D78A8"])
# Each contour encloses a set share of the picture, which suits any cost. The least share is wide
# enough for the grid to resolve it even if it is a strip along a narrow valley.
SHARES = np.linspace(0.13, 1, 13) ** 2
DOTTED: Style = {"marker": "o", "ms": 3.5, "mew": 0, "snap": False, "solid_capstyle": "round"}
MOST_DOTS = 2000  # more steps than this would only thicken the line


@dataclass(frozen=True, eq=False)
class Route:
    """One descent in the picture: a line with a dot for each step, and a marker at its head."""

    trail: Trail
    line: Line2D
    head: Line2D

    def show(self, first: int, last: int) -> None:
        """Set the artists to the part between two recorded steps."""
        points, at = self.trail.points, self.trail.at
        _place(self.line, points[at[first] : at[last] + 1])
        dots = at[first : last + 1] - at[first] if len(at) <= MOST_DOTS else at[:0]
        self.line.set_markevery(dots.tolist())
        _place(self.head, points[at[last : last + 1]])


@dataclass(frozen=True, eq=False)
class Drawing:
    """What has been drawn. `marks` are the starts and the optimum, and `keys` make the legend."""

    routes: list[Route]
    marks: list[Line2D]
    keys: list[Line2D]


def projection(scene: Scene, kind: Kind) -> str | None:
    """Of the axes that this picture needs."""
    if kind not in ("contour", "surface"):
        raise InputError(f"kind is {kind!r}. Give 'contour' or 'surface'.")
    return "3d" if kind == "surface" and len(scene.limits) == 2 else None


def draw(ax: Axes, scene: Scene) -> Drawing:
    """Draw the scene with its paths in full; as a surface if the axes have three dimensions."""
    flat, limits = len(scene.limits) == 1, scene.limits
    drape = scene.height if ax.name == "3d" else None
    if flat:
        limits = np.vstack([limits, _curve(ax, scene)])
    else:
        (_surface if drape else _contours)(ax, scene)
    labels = [literal(label, 40 if drape else 56) for label in scene.plane.labels]
    if drape:  # long labels would meet at the near corner
        labels = [textwrap.fill(label, 30) for label in labels]
        for axis, label in zip((ax.xaxis, ax.yaxis), labels, strict=True):
            axis.labelpad += 12 * label.count("\n")
    ax.set(xlim=limits[0], ylim=limits[1], xlabel=labels[0], ylabel=labels[1])
    ax.set_title(title(scene))

    def trail(points: Array) -> Trail:
        if flat:
            with np.errstate(over="ignore"):
                points = np.column_stack([points, scene.height(points)])
        return Trail.of(points, limits, drape)

    def artist(points: Array, linestyle: str = "none", zorder: int = 4, **style: Any) -> Line2D:
        return ax.plot(*points.T, linestyle=linestyle, zorder=zorder, **style)[0]

    routes, marks, keys = [], [], []
    for k, (label, trace) in enumerate(scene.traces.items()):
        path, style = trail(scene.plane.project(trace.path)), series(k)
        head: Style = {"marker": MARKERS[k % len(MARKERS)], "ms": 9, "mec": "white"}
        line = artist(path.points[:0], **style, **DOTTED)
        route = Route(path, line, artist(path.points[:0], color=style["color"], zorder=6, **head))
        route.show(0, len(trace.path) - 1)
        routes.append(route)
        keys.append(Line2D([], [], label=literal(label, 40), **style, **head))
    if routes:
        starts = np.array([route.trail.points[0] for route in routes])
        marks.append(artist(starts, label="start", marker="o", ms=8, mfc="white", mec=INK))
    if scene.optimum is not None:
        best = trail(scene.optimum[None]).points
        star: Style = {"marker": "*", "ms": 21, "mfc": INK, "mec": "white"}
        marks.append(artist(best, label="optimum", zorder=7, **star))  # over the runs that reach it
    return Drawing(routes, marks, keys + marks)


def title(scene: Scene) -> str:
    """The penalty and the solution, or how the plane was chosen if it does not hold them all."""
    if not isinstance(scene.problem, Problem):
        return f"Your cost\n{scene.plane.note}".strip()
    penalty = penalties(scene.problem).replace("least", "Least")
    if scene.plane.note or scene.optimum is None:
        return f"{penalty}, {len(scene.plane.origin):,} coefficients\n{scene.plane.note}"
    return f"{penalty}: optimum at ({', '.join(number(value, 4) for value in scene.optimum)})"


def _place(line: Any, points: Array) -> None:
    (line.set_data_3d if points.shape[1] == 3 else line.set_data)(*points.T)


def _curve(ax: Axes, scene: Scene) -> Array:
    """Draw the cost against its only coefficient, and return limits for the cost."""
    (u,) = scene.ticks(401)
    costs = np.ma.masked_invalid(scene.height(u[:, None]))
    ax.plot(u, costs, color=GREY, linewidth=2)
    margin = 0.06 * (costs.max() - costs.min() or 1)
    return np.array([costs.min() - margin, costs.max() + margin])


def _levels(costs: Array) -> Array:
    finite = costs[np.isfinite(costs)]
    if not finite.size:
        raise InputError("The cost is not finite anywhere within the limits. Move them.")
    levels = np.unique(np.quantile(finite, [0, *SHARES]))
    return levels if len(levels) > 2 else levels[0] + np.array([-1.0, 1, 2]) * (levels[-1] or 1)


def _contours(ax: Axes, scene: Scene) -> None:
    u, v, costs = scene.grid(201)
    levels = _levels(costs)
    bands = ax.contourf(u, v, costs, levels, cmap=GROUND, norm=BoundaryNorm(levels, GROUND.N))
    bands.set(edgecolor="#7F97AD", linewidth=0.6, antialiased=True)
    ticks = levels[1::2]
    digits = max(3, math.ceil(math.log10((np.abs(ticks) / np.diff(levels)[::2]).max() + 1)))
    colour_bar(ax, bands, "cost", ticks=ticks, format=FuncFormatter(lambda c, _: number(c, digits)))
    if scene.has_corners:
        ax.axhline(0, color=GREY, linewidth=0.8, linestyle="--")
        ax.axvline(0, color=GREY, linewidth=0.8, linestyle="--")
    ax.grid(False)
    ax.locator_params(nbins=6)
    ax.ticklabel_format(scilimits=(-3, 4))


def _surface(ax: Any, scene: Scene) -> None:
    u, v, costs = scene.grid(33)
    levels = _levels(costs)
    ax.computed_zorder = False  # the paths stay visible through the near side of the cost
    heights, norm = np.where(np.isfinite(costs), costs, np.nan), PowerNorm(0.6, *levels[[0, -1]])
    ax.plot_surface(u, v, heights, cmap=SHEET, norm=norm, alpha=0.7, ec="#5B7F9E", lw=0.25)
    if scene.has_corners:
        for crease in (u == 0, v == 0):
            ax.plot(u[crease], v[crease], costs[crease], color=INK, linewidth=0.8, linestyle="--")
    ax.view_init(elev=45, azim=-45)
    ax.set(zlim=levels[[0, -1]], zlabel="cost")
    ax.set_box_aspect((1, 1, 0.7), zoom=0.95)
    # Layout engines leave no room for the labels of 3D axes, so blanks claim it for them.
    for edge, beyond in (((1, 0.5), (30, 0)), ((0.5, 0), (0, -28))):
        ax.annotate(" ", edge, beyond, xycoords="axes fraction", textcoords="offset points")
    ax.locator_params(nbins=5)
    ax.ticklabel_format(scilimits=(-3, 4))
    for axis in (ax.xaxis, ax.yaxis, ax.zaxis):
        axis.set_pane_color(MIST, alpha=0.35)
        axis.line.set_color(GREY)
        axis.labelpad = 9 if axis is ax.zaxis else 6
    ax.grid(False)  # it would show through the surface
