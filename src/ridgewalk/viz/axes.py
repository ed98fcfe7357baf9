"""What all figures share: styled axes, text that stays text, legends and heat maps."""

import math
from collections.abc import Sequence
from itertools import zip_longest
from typing import Any

import numpy as np
from matplotlib import rcParams
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.colorbar import Colorbar
from matplotlib.colors import LogNorm, Normalize
from matplotlib.figure import Figure
from matplotlib.legend import Legend
from matplotlib.transforms import offset_copy
from numpy.typing import ArrayLike

from ridgewalk.errors import InputError
from ridgewalk.numerics.arrays import Array, Mask
from ridgewalk.viz.palette import GREY, INK, MIST, SERIES

Size = tuple[float, float]
Style = dict[str, Any]
SIZE = (7.0, 4.6)  # inches
MARKERS = ("o", "s", "D", "^", "v", "P", "X", "<")  # so that colour is never the only clue
LEGEND: Style = {"frameon": False, "handlelength": 1.6}
LETTER = 5.6  # points, about, for each character of a legend in the usual 10-point type
HANDLE = 39  # points beside a label, for its sample of line and the padding
DASHES = ("-", "--", "-.", ":")
FEW = 20  # points: a line of so few has a marker on each


def figure(size: Size) -> Figure:
    """A new pyplot figure, which shows in a notebook and with `plt.show()`."""
    from matplotlib import pyplot  # importing it picks a display, which given axes do not need

    return pyplot.figure(figsize=size, layout="constrained")


def axes(ax: Axes | None = None, size: Size = SIZE, projection: str | None = None) -> Axes:
    """The given axes, or new ones of `size` inches, in the style of all our figures."""
    if ax is None:
        ax = figure(size).add_subplot(projection=projection)
    if not isinstance(ax, Axes) or (ax.name == "3d") != (projection == "3d"):
        raise InputError(
            f"This figure cannot be drawn on {type(ax).__name__}. "
            f"Pass ax=figure.add_subplot(projection={projection!r}), or no axes."
        )
    if projection is None:
        ax.spines[["top", "right"]].set_visible(False)
        ax.spines[:].set_color(GREY)
        ax.tick_params(which="both", color=GREY)
        ax.grid(color=MIST, linewidth=0.8)
        ax.set_axisbelow(True)
    else:
        solid: Any = ax
        for axis in (solid.xaxis, solid.yaxis, solid.zaxis):
            axis.set_pane_color(MIST, alpha=0.35)
            axis.line.set_color(GREY)
    return ax


def side_by_side(
    ax: Axes | Sequence[Axes] | None, count: int, size: Size, projection: str | None = None
) -> list[Axes]:
    """As `axes`, for a figure of several panels."""
    if ax is None:
        ax = figure(size).subplots(1, count, subplot_kw={"projection": projection})
    panels = [axes(each, projection=projection) for each in np.ravel(np.array(ax, object))]
    if len(panels) != count:
        raise InputError(f"There are {len(panels)} axes for {count} panels. Give one each.")
    return panels


def literal(text: object, most: int | None = None) -> str:
    """Text that Matplotlib shows as it is, cut in the middle if it has over `most` characters."""
    text = str(text)
    if most is not None and len(text) > most:
        text = f"{text[: most // 2]}…{text[len(text) - (most - 1) // 2 :]}"
    if text.startswith("_"):  # legends skip such a label
        text = "\N{ZERO WIDTH SPACE}" + text
    dollars_are_math = rcParams["text.parse_math"] or rcParams["text.usetex"]
    return text.replace("$", r"\$") if dollars_are_math else text


def distinct_labels(names: Sequence[str], most: int) -> list[str]:
    """As `literal`, but names that would be cut to one label keep the part where they differ."""
    alike: dict[str, list[int]] = {}
    for k, name in enumerate(names):
        alike.setdefault(literal(name, most), []).append(k)
    labels = [literal(name, most) for name in names]
    for group in alike.values():
        if len(whole := {names[k] for k in group}) > 1:
            same = [len(set(letters)) == 1 for letters in zip_longest(*whole)]
            start = max(same.index(False) - most // 3, 0)
            parts = ["…" * (start > 0) + names[k][start:] for k in group]
            for k, part in zip(group, parts, strict=True):
                labels[k] = literal(part if len(part) <= most else part[: most - 1] + "…")
    return [f"{a} ({k})" if labels.count(a) > 1 else a for k, a in enumerate(labels, 1)]


def plain_ticks(ax: Axes) -> None:
    """Few enough to be written out, with no offset to add."""
    ax.ticklabel_format(useOffset=False, scilimits=(-5, 8))
    ax.locator_params(axis="x", nbins=4)


def number(value: float, digits: int = 3) -> str:
    """A number in few characters: 0.25, 1700, −1.5e−7."""
    rounded = float(f"{value + 0:.{digits}g}")
    mantissa, _, exponent = f"{rounded:.{max(digits, 5)}g}".partition("e")
    return (f"{mantissa}e{int(exponent)}" if exponent else mantissa).replace("-", "−")


def series(k: int) -> Style:
    """The colour of the k-th line, and its dashes once the colours have run out."""
    lap, colour = divmod(k, len(SERIES))
    return {"color": SERIES[colour], "linestyle": DASHES[lap % len(DASHES)]}


def dotted(count: int) -> Style:
    """Dots for a line of so few points that it would mislead without them."""
    return {"marker": "o", "markersize": 4} if count <= FEW else {}


def penalty_axis(ax: Axes, alphas: Array, label: str) -> None:
    """Logarithmic, with a linear stretch down to 0 if that is among the values."""
    if alphas.all():
        ax.set_xscale("log")
    elif alphas.any():
        ax.set_xscale("symlog", linthresh=10 ** np.floor(np.log10(alphas[alphas > 0].min())))
    ax.set_xmargin(0.01)
    ax.set_xlabel(label)


def legend(ax: Axes, handles: Sequence[Artist] | None = None) -> Legend | None:
    """A legend of what is labelled, under the axes, where it hides nothing."""
    handles = ax.get_legend_handles_labels()[0] if handles is None else handles
    page = ax.get_figure(root=True)
    if not handles or page is None:
        return None
    under = offset_copy(ax.transAxes, page, y=-32, units="points")
    place: Style = dict(loc="upper center", bbox_to_anchor=(0.5, 0), bbox_transform=under)
    columns = legend_columns(handles, 1.08 * _points(ax)[0])
    key = ax.legend(handles=handles, ncols=columns, columnspacing=1.5, **place, **LEGEND)
    if page.get_layout_engine() is None:  # nothing else will make room for it
        left, bottom, width, height = ax.get_position(original=True).bounds
        room = min((key.get_window_extent().height + 4) / ax.figure.bbox.height, height / 2)
        ax.set_position((left, bottom + room, width, height - room))
        ax.set_in_layout(True)  # a later tight_layout() should still count it
    return key


def legend_columns(handles: Sequence[Artist], room: float) -> int:
    """How many columns give a legend the fewest rows within a width in points."""
    widths = np.array([LETTER * len(str(handle.get_label())) + HANDLE for handle in handles])
    for rows in range(1, len(handles)):
        columns = math.ceil(len(handles) / rows)
        if sum(column.max() for column in np.array_split(widths, columns)) <= room:
            return columns
    return 1


def colour_bar(ax: Axes, colours: Any, label: str, **options: Any) -> Colorbar:
    bar = ax.figure.colorbar(colours, ax=ax, label=label, aspect=30, pad=0.03, **options)
    bar.ax.spines["outline"].set(edgecolor=GREY, linewidth=0.5)
    bar.ax.minorticks_off()
    bar.ax.tick_params(color=GREY)
    return bar


def colour_limits(values: Array, *, log: bool) -> tuple[float, float]:
    """The ends of a colour scale; it is symmetric if the values have both signs."""
    shown = values[np.isfinite(values) & ((values > 0) | (not log))]
    low, high = (float(shown.min()), float(shown.max())) if shown.size else (1.0, 1.0)
    if log:  # sixteen decades below the top there is only rounding
        return (max(low, 1e-16 * high), high) if low < high else (low / 10, high * 10)
    reach = max(-low, high) or 1.0
    return (-reach, reach) if low < 0 < high or low == high else (low, high)


def heat_map(
    ax: Axes,
    values: ArrayLike,
    xticks: Sequence[object],
    yticks: Sequence[object],
    *,
    label: str | None,
    log: bool = False,
    limits: tuple[float, float] | None = None,
) -> Axes:
    """Draw a matrix as coloured cells, its first row on top. NaN is a grey cell with a cross.

    Each value is written in its cell if there is room.

    Args:
        xticks: A number or a name for each column, as `yticks` for each row.
        label: Of the colour bar; None for no bar.
        limits: The ends of the colour scale. If they lie either side of 0, it has two hues.
    """
    cells = np.asarray(values, np.float64)
    low, high = limits or colour_limits(cells, log=log)
    norm = (LogNorm if log else Normalize)(low, high)
    crisp: Style = dict(aspect="auto", origin="upper", interpolation="nearest")
    colours = "RdBu_r" if low < 0 < high else "viridis"
    image = ax.imshow(np.clip(cells, low, high), colours, norm, **crisp)
    if label is not None:
        colour_bar(ax, image, label)
    ax.set_facecolor(MIST)
    ax.grid(False)
    ax.spines[:].set_visible(False)
    ax.tick_params(length=0)

    width, height = _points(ax)
    rows, names = _ticks(yticks, height / 11)
    ax.set_yticks(rows, names)
    width = max(width - 6 * max(map(len, names)), width / 2)
    columns, names = _ticks(xticks, width / 24)
    crowded = 5.5 * max(map(len, names)) > width / len(columns)
    slant: Style = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"} if crowded else {}
    ax.set_xticks(columns, names, **slant)

    width, height = width / len(xticks), height / len(yticks)
    if width >= 26 and height >= 10:
        brightness = image.to_rgba(np.clip(cells, low, high))[..., :3] @ (0.3, 0.59, 0.11)
        _annotate(ax, cells, brightness > 0.5, width, height)
    i, j = np.nonzero(np.isnan(cells))
    ax.plot(j, i, "x", color=INK, markersize=min(7, width / 2, height / 2))
    return ax


def _annotate(ax: Axes, cells: Array, light: Mask, width: float, height: float) -> None:
    """Write in each cell, at a size that lets the longest number fit."""
    finite = ((i, j, cells[i, j]) for i, j in np.argwhere(np.isfinite(cells)))
    texts = {(i, j): number(value, 3 if 10 <= abs(value) < 1e5 else 2) for i, j, value in finite}
    size = min(10, height / 1.5, 1.3 * width / max(map(len, texts.values()), default=1))
    for (i, j), text in texts.items():
        colour = "black" if light[i, j] else "white"
        ax.text(j, i, text, color=colour, size=size, ha="center", va="center", in_layout=False)


def _ticks(values: Sequence[object], most: float) -> tuple[range, list[str]]:
    shown = range(0, len(values), math.ceil(len(values) / max(most, 2)))
    picked = (values[k] for k in shown)
    return shown, [number(v) if isinstance(v, float) else literal(v, 24) for v in picked]


def _points(ax: Axes) -> Array:
    """About the width and height of the axes, before any layout or colour bar has its say."""
    cell = ax.get_subplotspec()
    page: Any = ax.figure
    share = ax.get_position() if cell is None else cell.get_topmost_subplotspec().get_position(page)
    return np.asarray(page.bbox.size * share.size * 72 / page.dpi)
