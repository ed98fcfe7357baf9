"""The region that bounds allow, on a landscape whose axes are coefficients."""

from typing import Any

import numpy as np
from matplotlib.lines import Line2D
from matplotlib.patches import PathPatch
from matplotlib.path import Path
from mpl_toolkits.mplot3d.art3d import pathpatch_2d_to_3d

from ridgewalk.numerics.arrays import Array
from ridgewalk.viz.axes import Style
from ridgewalk.viz.palette import GREY, INK
from ridgewalk.viz.scene import Scene

EDGE: Style = {"color": INK, "linewidth": 1.4, "zorder": 3}
OUTSIDE: Style = {"facecolor": (1, 1, 1, 0.55), "edgecolor": GREY, "hatch": "//", "linewidth": 0}


def draw_region(ax: Any, scene: Scene, limits: Array, floor: float) -> list[Line2D]:
    """Hatch what lies outside, or on a surface fence it off, and return a key for the legend.

    `limits` are those of the first two axes, and `floor` is the height of a surface's floor.
    """
    if scene.region is None:
        return []
    region = np.vstack([scene.region, [-np.inf, np.inf]])[:2]  # a curve's cost has no bounds
    seen = np.clip(region, limits[:, :1], limits[:, 1:])
    if (seen == limits).all():
        return []
    for axis, side in np.argwhere(seen == region):
        edge = np.linspace(seen[:, 0], seen[:, 1], 100)
        edge[:, axis] = region[axis, side]
        if ax.name == "3d":
            ax.plot(*edge.T, scene.height(edge), **EDGE)
            ax.plot(*edge.T, floor, **EDGE)
        else:
            ax.plot(*edge.T, **EDGE)
    # The inner ring runs the other way round, which makes it a hole.
    rings = _ring(limits), _ring(seen)[::-1]
    outside = Path.make_compound_path(*(Path(ring, closed=True) for ring in rings))
    patch = ax.add_patch(PathPatch(outside, zorder=2, **OUTSIDE))
    if ax.name == "3d":
        pathpatch_2d_to_3d(patch, z=floor)
    return [Line2D([], [], label="bounds (hatched: not allowed)", **EDGE)]


def _ring(box: Array) -> Array:
    return np.column_stack([box[0, [0, 1, 1, 0, 0]], box[1, [0, 0, 1, 1, 0]]])
