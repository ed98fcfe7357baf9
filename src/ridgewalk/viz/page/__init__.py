"""Offline pages of text, tables and figures. Every string is escaped, unless it is `Markup`."""

import base64
import io
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from markupsafe import Markup
from matplotlib.figure import Figure

from ridgewalk.display import Grid, render
from ridgewalk.files import StrPath, output_file
from ridgewalk.viz.axes import SIZE, Size


@dataclass(frozen=True)
class Picture:
    source: str
    caption: str
    wide: bool = False

    @staticmethod
    def of(draw: Callable[..., object], caption: str, size: Size = (5.6, 4.2)) -> "Picture":
        return Picture.of_figure(drawn(draw, size), caption)

    @staticmethod
    def of_figure(figure: Figure, caption: str) -> "Picture":
        source = "data:image/png;base64," + base64.b64encode(png(figure)).decode()
        return Picture(source, caption, wide=figure.get_figwidth() > 8)


@dataclass(frozen=True)
class Embedded:
    """HTML of our own making, such as a player."""

    html: Markup
    caption: str
    wide: bool = False


def drawn(draw: Callable[..., object], size: Size = SIZE, projection: str | None = None) -> Figure:
    """What `draw` puts on new axes. pyplot is not involved, so no display is needed."""
    figure = Figure(figsize=size, layout="constrained")
    draw(ax=figure.add_subplot(projection=projection))
    return figure


def save(draw: Callable[..., object], path: StrPath) -> None:
    with output_file(path) as file:
        drawn(draw).savefig(file, format=Path(path).suffix[1:].lower(), dpi=150)


def png(figure: Figure, dpi: int = 140) -> bytes:
    buffer = io.BytesIO()
    figure.savefig(buffer, format="png", dpi=dpi)
    return buffer.getvalue()


# A paragraph, a list of sentences, a table, a picture, or something that moves.
Part = str | list[str] | Grid | Picture | Embedded


def page(title: str, subtitle: str, sections: dict[str, Sequence[Part]]) -> str:
    """Sections with no parts are left out."""
    shown = {h: [(type(p).__name__, p) for p in parts] for h, parts in sections.items() if parts}
    return render("page", "page.html", title=title, subtitle=subtitle, sections=shown)
