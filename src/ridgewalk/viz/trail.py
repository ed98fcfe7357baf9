"""A path as it is drawn: cut at the edge of the picture and, on a surface, laid on it."""

from dataclasses import dataclass

import numpy as np

from ridgewalk.numerics.arrays import Array, Indices
from ridgewalk.viz.scene import Height

DENSITY = 60  # points of a draped line for each width of the picture that it travels
MOST_POINTS = 50_000  # that draping may add


@dataclass(frozen=True, eq=False)
class Trail:
    """A line through the steps of a descent, with NaN for those outside the picture.

    Attributes:
        points: (n, 2), or (n, 3) on a surface.
        at: Where each step stands among the points.
    """

    points: Array
    at: Indices

    @staticmethod
    def of(steps: Array, limits: Array, drape: Height | None = None) -> "Trail":
        low, span = limits[:, 0], limits[:, 1] - limits[:, 0]
        unit = np.clip((steps - low) / span, -1e150, 1e150)  # so that squares do not overflow
        start, change = unit[:-1], np.diff(unit, axis=0)
        enter, leave = _inside(start, change)
        moves = (leave - enter) * np.linalg.norm(change, axis=1)  # in widths of the picture
        inside = np.abs(unit - 0.5).max(axis=1) <= 0.5

        # Each step is some points from where it enters to where it leaves, and then its end.
        count = np.where(inside[:-1] & inside[1:], 0, 2 * (moves > 0))
        if drape is not None:
            density = min(DENSITY, MOST_POINTS / (moves.sum() or 1))
            count += (np.minimum(moves, 2) * density).astype(np.intp)
        at = np.concatenate([[0], np.cumsum(count + 1)])
        step = np.repeat(np.arange(len(count)), count + 1)
        fraction = (np.arange(len(step)) - at[step]) / np.maximum(count[step] - 1, 1)
        t = enter[step] + np.minimum(fraction, 1) * (leave - enter)[step]
        between = np.clip(start[step] + t[:, None] * change[step], 0, 1)
        points = np.vstack([steps[:1], low + span * between])
        points[at] = np.where(inside[:, None], steps, np.nan)

        if drape is not None:
            heights, seen = np.full(len(points), np.nan), ~np.isnan(points[:, 0])
            heights[seen] = drape(points[seen])
            points = np.column_stack([points, heights])
        return Trail(points, at)


def _inside(start: Array, change: Array) -> tuple[Array, Array]:
    """The t in [0, 1] between which start + t·change is in the unit square (Liang and Barsky)."""
    with np.errstate(all="ignore"):
        crossings = np.stack([-start, 1 - start]) / change
    enter = np.fmax.reduce(crossings.min(axis=0), axis=1, initial=0).clip(max=1)
    leave = np.fmin.reduce(crossings.max(axis=0), axis=1, initial=1)
    return enter, np.maximum(enter, leave)
