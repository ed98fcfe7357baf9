"""Rendering frames quickly: the landscape is drawn once, and each frame adds only what moved."""

import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.lines import Line2D
from mpl_toolkits.mplot3d.art3d import Line3D
from mpl_toolkits.mplot3d.proj3d import proj_transform

from ridgewalk.descent.trace import Trace
from ridgewalk.numerics.arrays import Indices
from ridgewalk.viz.axes import axes, literal, number
from ridgewalk.viz.camera import View
from ridgewalk.viz.default_style import default_style
from ridgewalk.viz.landscape import Drawing, draw
from ridgewalk.viz.panels import Mover, cost_curves, fitted_curves
from ridgewalk.viz.plane import step_lengths
from ridgewalk.viz.readouts import Pixels, Readout, legend_with_gaps
from ridgewalk.viz.scene import Scene

INCHES = 6.4  # the shorter side, whatever the pixels, so that text keeps its proportion
BY_MOTION = 0.85  # the share of frames spaced by distance moved; the rest go by log(step)


@dataclass(frozen=True, eq=False)
class Film:
    """A scene, how to show it, and the step that each frame shows."""

    scene: Scene
    projection: str | None
    view: View | None
    steps: Indices
    size: tuple[int, int]
    title: str | None
    cost_curve: bool
    fit_curve: bool

    def frames(self) -> Iterator[Pixels]:
        """Each frame in turn. All share one buffer, so copy what you keep."""
        with default_style():
            figure = self._figure()
            canvas: Any = FigureCanvasAgg(figure)
            drawing, panels = self._compose(figure)
            traces = list(self.scene.traces.values())
            # A lone run ends with the film, and the step counter says when.
            endings = [f" at step {trace.steps:,}" * (len(traces) > 1) for trace in traces]
            by_label = dict(zip(self.scene.traces, endings, strict=True))
            gaps = legend_with_gaps(figure, drawing, self.steps[-1], by_label)
            runs: list[tuple[Mover, ...]] = list(zip(drawing.routes, *panels, strict=True))
            movers = [mover for run in runs for mover in run]
            lasting = sorted((line for m in movers for line in m.lines), key=Artist.get_zorder)
            marks = [_flattened(mark) for mark in drawing.marks]
            passing = sorted(marks + [m.head for m in movers], key=Artist.get_zorder)
            for artist in lasting + passing:
                artist.set(animated=True, in_layout=False)
            canvas.draw()
            counter, *costs = (Readout(label, digits) for label, digits in gaps)
        pixels = np.asarray(canvas.buffer_rgba())
        background, reached = pixels.copy(), [0] * len(traces)

        for step in self.steps:
            for k, trace in enumerate(traces):
                first, reached[k] = reached[k], _row(trace, step)
                for mover in runs[k]:
                    mover.show(first, reached[k])
            pixels[:] = background
            for artist in lasting:
                figure.draw_artist(artist)
            background[:] = pixels
            for artist in passing:
                figure.draw_artist(artist)
            counter.write(pixels, f"step {step:,}")
            for cost, trace, row, end in zip(costs, traces, reached, endings, strict=True):
                ending = end if step >= trace.steps else ""
                cost.write(pixels, f"cost {number(trace.costs[row], 5)}{ending}")
            yield pixels

    def _figure(self) -> Figure:
        dpi = min(self.size) / INCHES
        # The half pixel keeps rounding from losing a whole one.
        width, height = ((pixels + 0.5) / dpi for pixels in self.size)
        return Figure((width, height), dpi, layout=ConstrainedLayoutEngine(h_pad=0.09, w_pad=0.09))

    def _compose(self, figure: Figure) -> tuple[Drawing, list[Sequence[Mover]]]:
        """The landscape, and for each panel beside or under it, what moves there for each run."""
        panels = [fitted_curves] * self.fit_curve + [cost_curves] * self.cost_curve
        count = len(panels)
        if not panels:
            main, others = figure.add_gridspec(1, 1)[0], []
        elif self.size[0] > 1.25 * self.size[1]:
            cells = figure.add_gridspec(count, 2, width_ratios=(3, 2))
            main, others = cells[:, 0], [cells[k, 1] for k in range(count)]
        else:
            cells = figure.add_gridspec(2, count, height_ratios=(7, 3 if self.fit_curve else 2))
            main, others = cells[0, :], [cells[1, k] for k in range(count)]
        ax = axes(figure.add_subplot(main, projection=self.projection), projection=self.projection)
        drawing = draw(ax, self.scene, self.view)
        if self.title is not None:
            title = literal(textwrap.fill(self.title, 52, max_lines=3, placeholder=" …"))
            ax.set_title(f"{title}\n{self.scene.plane.note}".strip())
        each = zip(panels, others, strict=True)
        return drawing, [panel(axes(figure.add_subplot(cell)), self.scene) for panel, cell in each]


def choose_steps(scene: Scene, frames: int) -> Indices:
    """The step for each frame, from the first to the last, spaced so that the motion shows."""
    steps = np.unique(np.concatenate([trace.recorded for trace in scene.traces.values()]))
    if len(steps) <= frames:
        return steps
    travelled = np.zeros(len(steps))
    for trace in scene.traces.values():
        unit = scene.plane.project(trace.path).clip(*scene.limits.T) / np.ptp(scene.limits, axis=1)
        arc = step_lengths(unit).cumsum()
        travelled += np.interp(steps, trace.recorded, arc / (arc[-1] or 1))
    elapsed = np.log1p(steps) / np.log1p(steps[-1])
    progress = BY_MOTION * travelled / (travelled[-1] or 1) + (1 - BY_MOTION) * elapsed

    # Each frame takes an equal share of the progress that is left, and at least one step.
    rows = [0]
    for left in range(frames - 1, 0, -1):
        goal = progress[rows[-1]] + (progress[-1] - progress[rows[-1]]) / left
        rows.append(int(np.clip(np.searchsorted(progress, goal), rows[-1] + 1, len(steps) - left)))
    return np.append(steps[rows[:-1]], steps[-1])


def _row(trace: Trace, step: int) -> int:
    """The last recorded step up to this one: a run that has ended stays where it is."""
    return int(np.searchsorted(trace.recorded, step, side="right")) - 1


def _flattened(mark: Line2D) -> Line2D:
    """A mark on a surface as a plain one. The camera is still, and projecting takes time."""
    ax: Any = mark.axes
    if not isinstance(mark, Line3D):
        return mark
    across, up, _ = proj_transform(*mark.get_data_3d(), ax.get_proj())
    flat = Line2D(across, up, zorder=mark.get_zorder())
    flat.update_from(mark)
    mark.set_visible(False)
    ax.add_artist(flat)
    return flat
