"""An animation's legend, with gaps in which each frame writes the step and the costs."""

from typing import TypeAlias

import numpy as np
from matplotlib.figure import Figure
from matplotlib.font_manager import findfont
from matplotlib.lines import Line2D
from matplotlib.text import Text
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

from ridgewalk.viz.axes import LEGEND, Style, legend_columns
from ridgewalk.viz.landscape import Drawing

Pixels: TypeAlias = NDArray[np.uint8]  # (height, width, 4)

BLANK = "\N{FIGURE SPACE}"  # as wide as a digit
WIDEST_COST = len("cost 1.2345e−10")


class Readout:
    """A gap of some digits' width at the end of a label.

    Matplotlib's text layout would take longer than all the rest of a frame, so Pillow writes here.
    """

    def __init__(self, label: Text, digits: int) -> None:
        """The figure must have been drawn, so that the label has its place."""
        style, page = label.get_fontproperties(), label.figure
        size = style.get_size_in_points() * page.dpi / 72
        self.font = ImageFont.truetype(findfont(style), size, layout_engine=ImageFont.Layout.BASIC)
        _, low, right, high = np.round(label.get_window_extent().extents).astype(int)
        bottom = int(page.bbox.height)
        self.rows = slice(bottom - high - 2, bottom - low + 1)
        self.columns = slice(right - round(self.font.getlength("0" * digits)), right)

    def write(self, pixels: Pixels, text: str) -> None:
        gap = pixels[self.rows, self.columns]
        image = Image.fromarray(gap).copy()
        ImageDraw.Draw(image).text((0, image.height / 2), text, "black", self.font, anchor="lm")
        gap[:] = np.asarray(image)


def legend_with_gaps(
    figure: Figure, drawing: Drawing, last_step: int, endings: list[str]
) -> list[tuple[Text, int]]:
    """Add the legend, and return each gap's label and width: the step's, then each run's cost's.

    `endings` are what follows each cost once its run has ended.
    """
    runs, digits = drawing.keys[: len(drawing.routes)], len(f"step {last_step:,}")
    widths = [WIDEST_COST + len(ending) for ending in endings]
    for key, width in zip(runs, widths, strict=True):
        key.set_label(f"{key.get_label()}:  {BLANK * width}")
    keys = [*runs, *drawing.marks, Line2D([], [], linestyle="none", label=BLANK * digits)]
    columns = legend_columns(keys, 72 * figure.get_figwidth())
    style: Style = dict(loc="outside lower center", columnspacing=1.2, markerscale=0.8)
    legend = figure.legend(handles=keys, ncols=columns, **style, **LEGEND)
    *labels, counter = legend.get_texts()
    return [(counter, digits), *zip(labels[: len(runs)], widths, strict=True)]
