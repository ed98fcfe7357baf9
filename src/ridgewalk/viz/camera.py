"""Where to stand, so that a path on a surface is seen to go the way that its cost does.

On screen a point rises with its height and also with its distance from the camera. So a descent
that runs away from the camera appears to climb, and no fixed view suits every start.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ridgewalk.errors import InputError
from ridgewalk.numerics.arrays import Array
from ridgewalk.options import check_number
from ridgewalk.viz.plane import step_lengths


class View(NamedTuple):
    """In degrees, as Matplotlib's `view_init` takes them."""

    elevation: float
    azimuth: float


USUAL = View(25, -55)  # if nothing moves; of views that are equally good, the nearest wins
ELEVATIONS = np.arange(10, 36, 5)
# Within 15° of looking along an axis, that axis's labels would run together.
AZIMUTHS = np.array([angle for angle in range(-180, 180, 10) if 15 < angle % 90 < 75])
SAMPLES = 40  # points of each path that a view is judged on


def checked_view(view: Any, kind: str) -> View | None:
    if view is None:
        return None
    if str(kind) != "surface":
        raise InputError("--view places the camera of a surface. Give --kind surface too.")
    if not isinstance(view, Sequence | np.ndarray) or np.shape(np.array(view, object)) != (2,):
        raise InputError(
            f"--view is {view!r}. Give the elevation and azimuth in degrees, as in --view 25,-55."
        )
    elevation = check_number(view[0], "The view's elevation", least=-90, below=91)
    return View(elevation, check_number(view[1], "The view's azimuth", least=-360, below=361))


def choose_view(paths: Sequence[Array], heights: Array) -> View:
    """The orthographic view that shows the least well served of the paths best.

    Args:
        paths: Each (points, 3), in a box whose floor is the unit square. NaN is out of the picture.
        heights: The surface on an even grid over that floor, a row for each v.
    """
    paths = [path[np.isfinite(path).all(axis=1)] for path in paths]
    paths = [_evenly(path) for path in paths if len(path) and np.ptp(path, axis=0).max() > 1e-9]
    if not paths:
        return USUAL
    elevation, azimuth = (each.ravel() for each in np.meshgrid(ELEVATIONS, AZIMUTHS))
    e, a = np.radians(elevation), np.radians(azimuth)
    right = np.stack([-np.sin(a), np.cos(a), np.zeros_like(a)])
    up = np.stack([-np.sin(e) * np.cos(a), -np.sin(e) * np.sin(a), np.cos(e)])
    towards = np.stack([np.cos(e) * np.cos(a), np.cos(e) * np.sin(a), np.sin(e)])

    merits = [_merit(path, right, up) - 0.3 * _hidden(path, towards, heights) for path in paths]
    unusual = 0.012 * np.abs(elevation - USUAL.elevation) + 1e-5 * np.abs(azimuth - USUAL.azimuth)
    best = (np.min(merits, axis=0) - unusual).argmax()
    return View(float(elevation[best]), float(azimuth[best]))


def _evenly(path: Array) -> Array:
    """Points at equal distances along the path."""
    arc = step_lengths(path).cumsum()
    at = np.linspace(0, arc[-1], SAMPLES)
    return np.column_stack([np.interp(at, arc, coordinate) for coordinate in path.T])


def _merit(path: Array, right: Array, up: Array) -> Array:
    """For each view: the fall and the breadth on screen, less any motion in the wrong direction."""
    moves = np.diff(path, axis=0) / np.linalg.norm(np.ptp(path, axis=0))
    rises = moves @ up
    fall = -rises.sum(axis=0) * (1 if path[-1, 2] <= path[0, 2] else -1)
    false_climb = rises[moves[:, 2] <= 0].clip(min=0).sum(axis=0)
    breadth = np.ptp(np.cumsum(moves @ right, axis=0), axis=0)
    # A fall of half the path's extent is plain to see, and more is not worth a head-on view.
    return np.asarray(2 * np.minimum(fall, 0.5) + 0.6 * breadth - 8 * false_climb)


def _hidden(path: Array, towards: Array, heights: Array) -> Array:
    """For each view, the share of the path that lies behind another part of the surface."""
    distances = np.linspace(0.08, 0.9, 8)[:, None, None, None]
    u, v, z = np.moveaxis(path[::2, :, None] + distances * towards, 2, 0)
    inside = (np.abs(u - 0.5) <= 0.5) & (np.abs(v - 0.5) <= 0.5)
    rows, columns = (
        np.rint(coordinate.clip(0, 1) * (count - 1)).astype(int)
        for coordinate, count in zip((v, u), heights.shape, strict=True)
    )
    return np.asarray((inside & (heights[rows, columns] > z)).any(axis=0).mean(axis=0))
