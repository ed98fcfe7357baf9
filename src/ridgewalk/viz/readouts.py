"""An animation's legend, with gaps in which each frame writes the step and the costs."""

from __future__ import annotations

from functools import cached_property
from typing import TypeAlias

import numpy as np
from matplotlib.figure import Figure
from matplotlib.font_manager import findfont
from matplotlib.lines import Line2D
from matplotlib.text import Text
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

from ridgewalk.viz.axes import legend_columns
from ridgewalk.viz.landscape import Drawing

Pixels: TypeAlias = NDArray[np.uint8]  # (height, width, 4)

BLANK = "\N{FIGURE SPACE}"  # as wide as a digit
WIDEST_COST = len("cost 1.2345e−10")


class Readout:
    """A gap of some digits' width at the end of a label.

    Matplotlib's text layout would take longer than all the rest of a frame, so Pillow writes here.
    """

    def __init__(self, label: Text, digits: int) -> None:
        self.label, self.digits = label, digits

    @cached_property
    def _font(self) -> ImageFont.FreeTypeFont:
        style = self.label.get_fontproperties()
        pixels = style.get_size_in_points() * self.label.figure.dpi / 72
        return ImageFont.truetype(findfont(style), pixels, layout_engine=ImageFont.Layout.BASIC)

    @cached_property
    def _box(self) -> tuple[int, int, int, int]:
        """Left, top, right and bottom in pixels. It is known once the figure has been drawn."""
        _, low, right, high = self.label.get_window_extent().extents
        top = int(self.label.figure.bbox.height) - high
        left = right - self._font.getlength("0" * self.digits)
        return round(left), round(top) - 2, round(right), round(top + high - low) + 1

    def write(self, pixels: Pixels, text: str) -> None:
        left, top, right, bottom = self._box
        gap = pixels[top:bottom, left:right]
        image = Image.fromarray(gap).copy()
        ImageDraw.Draw(image).text((0, image.height / 2), text, "black", self._font, anchor="lm")
        gap[:] = np.asarray(image)


def readouts(figure: Figure, drawing: Drawing, last_step: int) -> list[Readout]:
    """Add the legend, and return the gap for the step and then that for each run's cost."""
    runs, digits = drawing.keys[: len(drawing.routes)], len(f"step {last_step:,}")
    for key in runs:
        key.set_label(f"{key.get_label()}:  {BLANK * WIDEST_COST}")
    keys = [*runs, *drawing.marks, Line2D([], [], linestyle="none", label=BLANK * digits)]
    legend = figure.legend(
        handles=keys,
        loc="outside lower center",
        ncols=legend_columns(keys, 72 * figure.get_figwidth()),
        frameon=False,
        columnspacing=1.2,
        markerscale=0.8,
        handlelength=1.6,
    )
    *labels, counter = legend.get_texts()
    return [Readout(counter, digits), *(Readout(each, WIDEST_COST) for each in labels[: len(runs)])]
