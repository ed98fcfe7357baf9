"""`animate`: descents as a GIF, a video or a player."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import ArrayLike

from ridgewalk.descent.cost import CostFunction
from ridgewalk.descent.trace import Trace
from ridgewalk.errors import InputError
from ridgewalk.files import StrPath, output_file
from ridgewalk.numerics.arrays import Indices
from ridgewalk.options import check_count, check_number, check_switch
from ridgewalk.solve.problem import Problem
from ridgewalk.viz.camera import checked_view
from ridgewalk.viz.encoding import write_gif, write_mp4
from ridgewalk.viz.film import Film, choose_steps
from ridgewalk.viz.labels import Traces
from ridgewalk.viz.landscape import Kind, projection
from ridgewalk.viz.palette import SERIES
from ridgewalk.viz.panels import curve_problem
from ridgewalk.viz.plane import Pair
from ridgewalk.viz.player import player, write_html
from ridgewalk.viz.scene import Scene
from ridgewalk.wording import bare

MAX_FRAMES = 1000
MAX_TRACES = len(SERIES)  # a colour for each
MAX_FPS = 50  # browsers slow down a GIF that is any quicker
SIDES = 200, 2400  # pixels
SQUARE, WIDE = (700, 700), (1000, 560)
WRITERS = {".gif": write_gif, ".mp4": write_mp4, ".html": write_html}


@dataclass(frozen=True, eq=False, repr=False)
class Animation:
    """Plays in a notebook, and saves as GIF, MP4 or HTML. Nothing is rendered until then."""

    film: Film
    fps: float

    @property
    def steps(self) -> Indices:
        """The step that each frame shows."""
        return self.film.steps

    def save(self, path: StrPath) -> Path:
        """Write a .gif, .mp4 or .html file, whole or not at all, and return its path."""
        write = writer(path)
        with output_file(path) as file:
            write(self.film, self.fps, file)
        return Path(path)

    def html(self) -> str:
        """The player, as a fragment that needs no other file. Several can share a page."""
        return player(self.film, self.fps)

    def _repr_html_(self) -> str:
        return self.html()

    def __repr__(self) -> str:
        width, height = self.film.size
        return f"Animation({len(self.steps)} frames of {width} × {height}, {self.fps:g} a second)"


def animate(
    traces: Traces | ArrayLike | Mapping[str, Trace | ArrayLike],
    kind: Kind = "contour",
    frames: int = 100,
    *,
    limits: ArrayLike | None = None,
    pair: Pair | None = None,
    view: tuple[float, float] | None = None,
    cost_curve: bool = False,
    fit_curve: bool = False,
    fps: float | None = None,
    size: tuple[int, int] | None = None,
    title: str | None = None,
    problem: Problem | CostFunction | None = None,
) -> Animation:
    """Show descents step by step on the landscape of their cost.

    Args:
        traces: A trace, a list, or a dict from label to trace: up to 7, all on one problem.
        kind: "contour" or "surface". With one coefficient, either is the cost as a curve.
        frames: Up to 1,000, spaced so that the motion shows. A shorter run has one for each step.
        limits: ((low, high), (low, high)). By default they hold the paths and the optimum.
        pair: Of more than two features, the two to show, by name or position. By default, the
            plane in which the paths move most.
        view: A surface's (elevation, azimuth) in degrees. By default, one from which the paths
            are seen to go downhill.
        cost_curve: Add the cost against the step: beside a wide picture, and under any other.
        fit_curve: Add the data and the curve that each step fits to them. X must be one column.
        fps: Frames a second, up to 50. By default 20, or fewer so that it lasts five seconds.
        size: Width and height in pixels, each from 200 to 2,400. By default 700 × 700, or
            1,000 × 560 with `fit_curve`.
        title: In place of the penalty and the solution.
        problem: With this, an array of θ after each step can stand in for a trace.
    """
    frames, size = check_options(frames, size, fps)
    panels = check_switch(cost_curve, "cost_curve"), check_switch(fit_curve, "fit_curve")
    size, camera = size or (WIDE if fit_curve else SQUARE), checked_view(view, kind)
    if not isinstance(title, str | None):
        raise InputError(f"title is {title!r}. Give text.")
    if isinstance(traces, Problem):
        raise InputError(
            "A problem has no motion to show. It needs a trace from rw.descend: "
            "rw.animate(rw.descend(problem)). For a still picture, use rw.plot.landscape(problem)."
        )
    scene = Scene.of(_as_traces(traces, problem), limits, pair)
    if not 1 <= len(scene.traces) <= MAX_TRACES:
        raise InputError(f"There are {len(scene.traces)} traces. Give from 1 to {MAX_TRACES}.")
    if fit_curve:
        curve_problem(scene)
    steps = choose_steps(scene, frames)
    film = Film(scene, projection(scene, kind), camera, steps, size, title, *panels)
    return Animation(film, float(fps or min(20, max(2, len(steps) // 5))))


def check_options(frames: int, size: Any, fps: float | None) -> tuple[int, tuple[int, int] | None]:
    """The frames and any size as whole numbers, if all three are in range."""
    if size is not None:
        if np.shape(np.array(size, object)) != (2,):
            raise InputError(f"size is {size!r}. Give (width, height) in pixels, as in (700, 700).")
        size = tuple(check_count(side, "--size", least=SIDES[0], most=SIDES[1]) for side in size)
    if fps is not None and check_number(fps, "--fps", least=0.1) > MAX_FPS:
        raise InputError(f"--fps is {fps!r}. Give at most {MAX_FPS}, or ask for fewer frames.")
    return check_count(frames, "--frames", most=MAX_FRAMES), size


def writer(path: StrPath) -> Callable[[Film, float, BinaryIO], None]:
    """For the format that the name ends in."""
    if not isinstance(path, str | PathLike):
        raise InputError(f"The path is {path!r}. Give a file name, as in 'descent.gif'.")
    write = WRITERS.get(Path(path).suffix.lower())
    if write is None:
        raise InputError(f"Cannot tell a format from {bare(path)}. End it in .gif, .mp4 or .html.")
    return write


def _as_traces(given: Any, problem: Problem | CostFunction | None) -> Any:
    """The same trace, list or dict, with a trace in place of each path."""
    if problem is None or isinstance(given, Trace):
        return given
    if isinstance(given, Mapping):
        return {label: _as_traces(each, problem) for label, each in given.items()}
    # A list of vectors is one path. A list of matrices is several.
    several = isinstance(given, list | tuple)
    if several and any(isinstance(each, Trace) or np.ndim(each) > 1 for each in given):
        return [_as_traces(each, problem) for each in given]
    return Trace.from_path(problem, given)
