"""An animation's legend, with gaps in which each frame writes the step and the costs."""

from typing import TypeAlias

import numpy as np
from matplotlib.figure import Figure
from matplotlib.font_manager import findfont
from matplotlib.lines import Line2D
from matplotlib.text import Text
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

from ridgewalk.viz.axes import HANDLE, LEGEND, LETTER, Style, legend_columns
from ridgewalk.viz.keys import wrapped
from ridgewalk.viz.landscape import Drawing

Pixels: TypeAlias = NDArray[np.uint8]  # (height, width, 4)

BLANK = "\N{FIGURE SPACE}"  # as wide as a digit
DIGIT = 6.4  # points, in 10-point type
ASIDE = 100  # points for a column of the start, the optimum and the step
SMALL = 0.8  # the type of a legend with long labels, over the usual
WIDEST_COST = len("cost 1.2345e−10")


class Readout:
    """A gap of some digits' width at the end of a label's last line.

    Matplotlib's text layout would take longer than all the rest of a frame, so Pillow writes here.
    """

    def __init__(self, label: Text, digits: int) -> None:
        """The figure must have been drawn, so that the label has its place."""
        style, page = label.get_fontproperties(), label.figure
        size = style.get_size_in_points() * page.dpi / 72
        self.font = ImageFont.truetype(findfont(style), size, layout_engine=ImageFont.Layout.BASIC)
        left, low, _, high = label.get_window_extent().extents
        *above, last = label.get_text().split("\n")
        line = Text(text=last, fontproperties=style, figure=page).get_window_extent()
        top = low + line.height if above else high
        right, bottom = round(left + line.width), int(page.bbox.height)
        self.rows = slice(bottom - round(top) - 2, bottom - round(low) + 1)
        self.columns = slice(right - round(self.font.getlength("0" * digits)), right)

    def write(self, pixels: Pixels, text: str) -> None:
        gap = pixels[self.rows, self.columns]
        image = Image.fromarray(gap).copy()
        ImageDraw.Draw(image).text((0, image.height / 2), text, "black", self.font, anchor="lm")
        gap[:] = np.asarray(image)


def legend_with_gaps(
    figure: Figure, drawing: Drawing, last_step: int, endings: dict[str, str]
) -> list[tuple[Text, int]]:
    """Add the legend, and return each gap's label and width: the step's, then each run's cost's.

    `endings` are what follows each cost once its run has ended, by the run's label.
    """
    runs, digits = drawing.keys[: len(drawing.routes)], len(f"step {last_step:,}")
    widths = [WIDEST_COST + len(ending) for ending in endings.values()]
    room, beside = 72 * figure.get_figwidth() - 16, DIGIT * (max(widths) + 2)
    scale = 1 if LETTER * max(map(len, endings)) + HANDLE + beside + ASIDE <= room else SMALL
    for key, label, width in zip(runs, endings, widths, strict=True):
        key.set_label(f"{wrapped(label, room / scale - beside)}:  {BLANK * width}")
    keys = [*drawing.keys, Line2D([], [], linestyle="none", label=BLANK * digits)]
    columns, counter = legend_columns(keys, room / scale), len(keys) - 1
    # Rather than make one long column, stand the short entries beside the runs.
    padded = keys + [Line2D([], [], linestyle="none", label=" ")] * (2 * len(runs) - len(keys))
    if columns == 1 and legend_columns(padded, room / scale) == 2:
        keys, columns = padded, 2
    style: Style = dict(loc="outside lower center", columnspacing=1.2, markerscale=0.8 * scale)
    legend = figure.legend(handles=keys, ncols=columns, fontsize=10 * scale, **style, **LEGEND)
    labels = legend.get_texts()
    return [(labels[counter], digits), *zip(labels[: len(runs)], widths, strict=True)]
