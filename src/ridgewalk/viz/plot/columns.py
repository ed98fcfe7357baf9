"""What each column of a table does to the prediction."""

import math
from collections.abc import Sequence
from typing import Any, Protocol, runtime_checkable

import numpy as np
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.figure import Figure

from ridgewalk.errors import InputError
from ridgewalk.inference.effect import Effect
from ridgewalk.viz import axes as styled
from ridgewalk.viz.axes import axes, literal
from ridgewalk.viz.palette import BLUE, GREY

NAMED_LEVELS, MOST_PANELS = 20, 24
PANEL = (3.6, 2.8)  # inches


@runtime_checkable
class HasEffects(Protocol):
    def effects(self, columns: str | Sequence[str] | None = None) -> dict[str, Effect]: ...


def effect(model: HasEffects, column: str, ax: Axes | None = None) -> Axes:
    """One column's effect in a model from `rw.fit`, with its interval."""
    (found,) = _effects_of(model, [column])
    return draw_effect(found, ax)


def effects(
    model: HasEffects, columns: str | Sequence[str] | None = None, figure: Figure | None = None
) -> Any:
    """A panel for each column, on one scale, so that their sizes compare. Returns the axes."""
    found = _effects_of(model, columns)
    if len(found) > MOST_PANELS:
        raise InputError(f"That is {len(found)} panels. Name up to {MOST_PANELS} columns.")
    across = min(len(found), 2 if len(found) == 4 else 3)
    down = math.ceil(len(found) / across)
    figure = figure or styled.figure((max(PANEL[0] * across, 5), max(PANEL[1] * down, 3.4)))
    panels = figure.subplots(down, across, sharey=True, squeeze=False).ravel()
    for k, ax in enumerate(panels):
        if k >= len(found):
            ax.remove()
        elif draw_effect(found[k], ax) and k % across:
            ax.set_ylabel("")
    return panels[: len(found)]


def _effects_of(model: HasEffects, columns: str | Sequence[str] | None) -> list[Effect]:
    if not isinstance(model, HasEffects):
        raise InputError(f"model is of type {type(model).__name__}. Give the result of rw.fit.")
    return list(model.effects(columns).values())


def draw_effect(effect: Effect, ax: Axes | None = None) -> Axes:
    ax, label = axes(ax), literal(effect.column, 40)
    ax.axhline(0, color=GREY, linewidth=1)
    if effect.kind != "category":
        ax.fill_between(effect.x, effect.lower, effect.upper, color=BLUE, alpha=0.2, linewidth=0)
        ax.plot(effect.x, effect.value, color=BLUE, linewidth=2)
        ax.locator_params(axis="x", nbins=5)
    elif len(effect.x) <= NAMED_LEVELS:
        _named_levels(effect, ax)
    else:
        order = np.argsort(effect.value)
        rank, band = np.arange(1, len(order) + 1), (effect.lower[order], effect.upper[order])
        ax.fill_between(rank, *band, step="mid", color=BLUE, alpha=0.2, linewidth=0)
        ax.plot(rank, effect.value[order], color=BLUE, linewidth=2, drawstyle="steps-mid")
        label += f": {len(order):,} levels, in order of effect"
    if effect.kind == "date":  # Matplotlib's dates are days since 1970 too
        ax.xaxis.set_major_locator(locator := AutoDateLocator(minticks=3, maxticks=6))
        ax.xaxis.set_major_formatter(ConciseDateFormatter(locator))
    ax.set(xlabel=label, ylabel=f"effect on {literal(effect.target, 24)}")
    return ax


def _named_levels(effect: Effect, ax: Axes) -> None:
    places, labels = np.arange(len(effect.x)), [literal(level, 14) for level in effect.x]
    reach = np.abs([effect.value - effect.lower, effect.upper - effect.value])
    ax.errorbar(places, effect.value, reach, fmt="o", color=BLUE, markersize=5, linewidth=1.8)
    crowded = max(map(len, labels)) * len(labels) > 32
    ax.set_xticks(places, labels, rotation=60 * crowded, ha="right" if crowded else "center")
    ax.set_xlim(-0.6, len(places) - 0.4)
