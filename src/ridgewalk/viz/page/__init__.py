"""Offline pages of text, tables and figures. Every string is escaped, unless it is `Markup`."""

import base64
import io
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from markupsafe import Markup
from matplotlib.figure import Figure
from matplotlib.font_manager import findfont, get_font
from matplotlib.text import Text

from ridgewalk.display import Grid, render
from ridgewalk.viz.axes import SIZE, Size
from ridgewalk.viz.default_style import default_style
from ridgewalk.viz.page.intervals import Intervals as Intervals

Draw = Callable[..., object]  # takes `ax`


@dataclass(frozen=True)
class Picture:
    source: str
    caption: str
    wide: bool
    title: str  # of one panel among several

    @staticmethod
    def of(
        draw: Draw, caption: str, size: Size = (5.6, 4.2), title: str = "", panels: int = 1
    ) -> "Picture":
        with default_style():
            figure = drawn(draw, size, panels)
            caption += _footnotes(figure)
            source = "data:image/png;base64," + base64.b64encode(png(figure)).decode()
        return Picture(source, caption, wide=size[0] > 8, title=title)


def _footnotes(figure: Figure) -> str:
    """Put a number in place of each label that its font cannot draw, and return the key."""
    numbers: dict[str, int] = {}
    for label in figure.findobj(Text):
        text, font = label.get_text(), get_font(findfont(label.get_fontproperties()))
        if not all(font.get_char_index(ord(c)) for c in text if not c.isascii()):
            label.set_text(f"[{numbers.setdefault(text, len(numbers) + 1)}]")
    return "".join(f" [{k}] {text}" for text, k in numbers.items()).replace(r"\$", "$")


@dataclass(frozen=True)
class Embedded:
    """HTML of our own making, such as a player."""

    html: Markup
    caption: str
    wide: bool = False


def drawn(draw: Draw, size: Size = SIZE, panels: int = 1) -> Figure:
    """What `draw` puts on new axes. pyplot is not involved, so no display is needed."""
    figure = Figure(figsize=size, layout="constrained")
    draw(ax=figure.subplots(1, panels))
    return figure


def png(figure: Figure, dpi: int = 140) -> bytes:
    buffer = io.BytesIO()
    figure.savefig(buffer, format="png", dpi=dpi)
    return buffer.getvalue()


# A paragraph, a list of sentences, a table, a figure, or something that moves.
Part = str | list[str] | Grid | Picture | Intervals | Embedded


def page(title: str, subtitle: str, sections: dict[str, Sequence[Part]]) -> str:
    """Sections with no parts are left out."""
    shown = {h: [(type(p).__name__, p) for p in parts] for h, parts in sections.items() if parts}
    return render("page", "page.html", title=title, subtitle=subtitle, sections=shown)
