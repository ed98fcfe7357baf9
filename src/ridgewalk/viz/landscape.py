"""Drawing a scene: the cost as contours, a surface or a curve, and the paths on it."""

import math
import textwrap
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import BoundaryNorm, LinearSegmentedColormap, PowerNorm, to_rgb
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, MaxNLocator

from ridgewalk.errors import InputError
from ridgewalk.numerics.arrays import Array
from ridgewalk.options import check_choice
from ridgewalk.solve.problem import Problem
from ridgewalk.viz.axes import MARKERS, Style, colour_bar, literal, number
from ridgewalk.viz.camera import View, choose_view
from ridgewalk.viz.keys import room_under, stroke, wrapped
from ridgewalk.viz.labels import heading
from ridgewalk.viz.palette import GREY, INK
from ridgewalk.viz.region import draw_region
from ridgewalk.viz.scene import Scene
from ridgewalk.viz.trail import Trail

Kind = Literal["contour", "surface"]

# Pale and of one hue, so that every path stands out on it.
GROUND = LinearSegmentedColormap.from_list("ground", ["#FFFFFF", "#DDE8F1", "#9DB7CD"])
CONTOUR = "#7F97AD"
SHEET = LinearSegmentedColormap.from_list("sheet", ["#EEF5FA", "#9CC2E0", "#3D78A8"])
# Each contour encloses a set share of the picture, which suits any cost. The least share is wide
# enough for the grid to resolve it even if it is a strip along a narrow valley.
SHARES = np.linspace(0.13, 1, 13) ** 2
DOTTED: Style = {"marker": "o", "mew": 0, "snap": False, "solid_capstyle": "round"}
SHADOW: Style = {"linewidth": 1.5, "snap": False, "solid_capstyle": "round"}
MOST_DOTS = 2000  # more steps than this would only thicken the line
TALL = 0.9  # a surface's box, over its width
LIFT = 0.35  # the share of that height between the floor and the surface


@dataclass(frozen=True, eq=False)
class Route:
    """One descent in the picture: a line with a dot for each step, and a marker at its head.

    A surface has the line's `shadow` on its floor, at the height `floor`.
    """

    trail: Trail
    line: Line2D
    head: Line2D
    shadow: Line2D | None = None
    floor: float = 0.0

    @property
    def lines(self) -> list[Line2D]:
        return [self.line] if self.shadow is None else [self.shadow, self.line]

    def show(self, first: int, last: int) -> None:
        """Set the artists to the part between two recorded steps."""
        points, at = self.trail.points, self.trail.at
        part = points[at[first] : at[last] + 1]
        _place(self.line, part)
        if self.shadow is not None:
            _place(self.shadow, np.column_stack([part[:, :2], np.full(len(part), self.floor)]))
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
    check_choice(kind, "kind", ("contour", "surface"))
    return "3d" if kind == "surface" and len(scene.limits) == 2 else None


def draw(ax: Axes, scene: Scene, view: View | None = None) -> Drawing:
    """Draw the scene with its paths in full; as a surface if the axes have three dimensions."""
    flat, limits = len(scene.limits) == 1, scene.limits
    drape = scene.height if ax.name == "3d" else None
    if flat:
        limits = np.vstack([limits, _curve(ax, scene)])
    elif not drape:
        _contours(ax, scene)

    def trail(points: Array) -> Trail:
        if flat:
            with np.errstate(over="ignore"):
                points = np.column_stack([points, scene.height(points)])
        return Trail.of(points, limits, drape)

    trails = [trail(scene.plane.project(trace.path)) for trace in scene.traces.values()]
    floor = _surface(ax, scene, trails, view) if drape else 0.0
    bounds = draw_region(ax, scene, limits, floor)
    labels = [literal(label, 40 if drape else 56) for label in scene.plane.labels]
    if drape:  # long labels would meet at the near corner
        roomy = min(ax.bbox.size) > 3.5 * ax.figure.dpi
        labels = [textwrap.fill(label, 30 if roomy else 18) for label in labels]
        for axis, label in zip((ax.xaxis, ax.yaxis), labels, strict=True):
            axis.labelpad += 12 * label.count("\n")
    ax.set(xlim=limits[0], ylim=limits[1], xlabel=labels[0], ylabel=labels[1])
    ax.set_title(title(scene))

    def artist(points: Array, linestyle: str = "none", zorder: int = 4, **style: Any) -> Line2D:
        return ax.plot(*points.T, linestyle=linestyle, zorder=zorder, **style)[0]

    routes, marks, keys = [], [], []
    for k, (label, path) in enumerate(zip(scene.traces, trails, strict=True)):
        style, nothing = stroke(k, len(trails), spread=1.4), path.points[:0]
        marker: Style = {"marker": MARKERS[k % len(MARKERS)], "ms": 9, "mec": "white"}
        line = artist(nothing, ms=style["linewidth"] + 2, **style, **DOTTED)
        head = artist(nothing, color=style["color"], zorder=6, **marker)
        shadow = artist(nothing, "-", 3, color=_dimmed(style["color"]), **SHADOW) if drape else None
        routes.append(Route(path, line, head, shadow, floor))
        routes[-1].show(0, len(path.at) - 1)
        keys.append(Line2D([], [], label=wrapped(label, room_under(ax)), **style, **marker))
    if routes:
        starts = np.array([route.trail.points[0] for route in routes])
        marks.append(artist(starts, label="start", marker="o", ms=8, mfc="white", mec=INK))
    if scene.optimum is not None:
        best = trail(scene.optimum[None]).points
        star: Style = {"marker": "*", "ms": 21, "mfc": INK, "mec": "white"}
        marks.append(artist(best, label="optimum", zorder=7, **star))  # over the runs that reach it
        if drape:
            artist(np.append(best[:, :2], [[floor]], axis=1), zorder=3, marker="+", color=INK)
    return Drawing(routes, marks, keys + marks + bounds)


def title(scene: Scene) -> str:
    """The penalty and the solution, or how the plane was chosen if it does not hold them all."""
    if not isinstance(scene.problem, Problem):
        return f"Your cost\n{scene.plane.note}".strip()
    penalty = heading(scene.problem)
    if scene.problem.convention != "ridgewalk":  # it gives alpha and the cost their meaning
        penalty += f' ("{scene.problem.convention}" cost)'
    if scene.plane.note or scene.optimum is None:
        return f"{penalty}, {len(scene.plane.origin):,} coefficients\n{scene.plane.note}"
    at = ", ".join(number(value, 4) for value in scene.optimum)
    return f"{penalty}: optimum at {at if len(scene.optimum) == 1 else f'({at})'}"


def _place(line: Any, points: Array) -> None:
    (line.set_data_3d if points.shape[1] == 3 else line.set_data)(*points.T)


def _dimmed(colour: str) -> tuple[float, ...]:
    """Halfway to grey. Transparency would darken wherever two frames' parts of a line meet."""
    return tuple(np.mean([to_rgb(colour), to_rgb("#B8C0C8")], axis=0))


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
    bands.set(edgecolor=CONTOUR, linewidth=0.6, antialiased=True)
    ticks = levels[1::2]
    digits = max(3, math.ceil(math.log10((np.abs(ticks) / np.diff(levels)[::2]).max() + 1)))
    colour_bar(ax, bands, "cost", ticks=ticks, format=FuncFormatter(lambda c, _: number(c, digits)))
    for line, creased in zip((ax.axvline, ax.axhline), scene.creases, strict=True):
        if creased:
            line(0, color=GREY, linewidth=0.8, linestyle="--")
    ax.grid(False)
    ax.locator_params(nbins=6)
    ax.ticklabel_format(scilimits=(-3, 4))


def _surface(ax: Any, scene: Scene, trails: list[Trail], view: View | None) -> float:
    """Draw the cost over its contours, aim the camera, and return the height of the floor."""
    fine = scene.grid(97)
    levels = _levels(fine[2])
    low, high = levels[[0, -1]]
    floor = float(low - (high - low) * LIFT / (1 - LIFT))
    ax.computed_zorder = False  # the paths stay visible through the near side of the cost
    ax.contour(*fine, levels[1:-1], offset=floor, colors=CONTOUR, linewidths=0.6, linestyles="-")

    u, v, costs = scene.grid(25)
    heights, norm = np.where(np.isfinite(costs), costs, np.nan), PowerNorm(0.6, low, high)
    sheet: Style = {"alpha": 0.6, "ec": "#5B7F9E", "lw": 0.25, "zorder": 2.5}
    ax.plot_surface(u, v, heights, cmap=SHEET, norm=norm, **sheet)
    for at, creased in zip((u == 0, v == 0), scene.creases, strict=True):
        if creased:
            ax.plot(u[at], v[at], costs[at], color=INK, linewidth=0.8, linestyle="--", zorder=3)

    corner = np.append(scene.limits[:, 0], floor)
    sides = np.append(np.ptp(scene.limits, axis=1), (high - floor) / TALL)
    boxed = [(trail.points - corner) / sides for trail in trails]
    ax.view_init(*(view or choose_view(boxed, (heights - floor) / sides[2])))
    ax.set_proj_type("ortho")
    # The floor is below the least cost, where a tick could show a cost that is impossible.
    ticks = MaxNLocator(4).tick_values(low, high)
    ax.set_zticks(ticks[(ticks >= low - 0.1 * (high - low)) & (ticks <= high)])
    ax.set(zlim=(floor, high), zlabel="cost")
    ax.set_box_aspect((1, 1, TALL), zoom=0.98)
    # Layout engines leave no room for the labels of 3D axes, so blanks claim it for them.
    for edge, beyond in (((0, 0.5), (-30, 0)), ((1, 0.5), (30, 0)), ((0.5, 0), (0, -20))):
        ax.annotate(" ", edge, beyond, xycoords="axes fraction", textcoords="offset points")
    for name in "xy":
        ax.locator_params(name, nbins=4, prune="both")  # ticks at the ends would meet
    ax.ticklabel_format(scilimits=(-3, 4))
    ax.xaxis.labelpad, ax.yaxis.labelpad, ax.zaxis.labelpad = 6, 6, 9
    ax.grid(False)  # it would show through the surface
    return floor
