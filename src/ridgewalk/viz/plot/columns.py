"""What each column of a table does to the prediction."""

import math
from collections.abc import Sequence
from typing import Any, Protocol, runtime_checkable

import numpy as np
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter, date2num
from matplotlib.figure import Figure

from ridgewalk.errors import InputError
from ridgewalk.inference.effect import Effect
from ridgewalk.viz import axes as styled
from ridgewalk.viz.axes import axes, distinct_labels, literal, plain_ticks
from ridgewalk.viz.palette import BLUE, GREY

NAMED_LEVELS, MOST_PANELS = 20, 24
STEPS = 1000  # more levels than this cannot be told apart along an axis
SLANTED: styled.Style = {"rotation": 50, "ha": "right", "rotation_mode": "anchor"}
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
    if not 1 <= len(found) <= MOST_PANELS:
        raise InputError(f"That is {len(found)} panels. Name from 1 to {MOST_PANELS} columns.")
    across = min(len(found), 2 if len(found) == 4 else 3)
    down = math.ceil(len(found) / across)
    figure = figure or styled.figure((max(PANEL[0] * across, 5), max(PANEL[1] * down, 3.4)))
    panels = figure.subplots(down, across, sharey=True, squeeze=False).ravel()
    for k, label in enumerate(distinct_labels([each.column for each in found], 32)):
        draw_effect(found[k], panels[k], label)
        if k % across:
            panels[k].set_ylabel("")
    for ax in panels[len(found) :]:
        ax.remove()
    return panels[: len(found)]


def _effects_of(model: HasEffects, columns: str | Sequence[str] | None) -> list[Effect]:
    if not isinstance(model, HasEffects):
        raise InputError(f"model is of type {type(model).__name__}. Give the result of rw.fit.")
    return list(model.effects(columns).values())


def draw_effect(effect: Effect, ax: Axes | None = None, label: str = "") -> Axes:
    ax, label = axes(ax), label or literal(effect.column, 40)
    ax.axhline(0, color=GREY, linewidth=1)
    if effect.kind != "category":
        # Our dates are days since 1970, and Matplotlib's epoch is a setting.
        x = effect.x + (date2num(np.datetime64("1970-01-01")) if effect.kind == "date" else 0)
        ax.fill_between(x, effect.lower, effect.upper, color=BLUE, alpha=0.2, linewidth=0)
        ax.plot(x, effect.value, color=BLUE, linewidth=2)
        plain_ticks(ax)
    elif len(effect.x) <= NAMED_LEVELS:
        _named_levels(effect, ax)
    else:
        rank = np.unique(np.linspace(1, len(effect.x), STEPS).round().astype(int))
        order = np.argsort(effect.value)[rank - 1]
        band = effect.lower[order], effect.upper[order]
        ax.fill_between(rank, *band, step="mid", color=BLUE, alpha=0.2, linewidth=0)
        ax.plot(rank, effect.value[order], color=BLUE, linewidth=2, drawstyle="steps-mid")
        plain_ticks(ax)
        label += f"\n{len(effect.x):,} levels, in order of effect"
    if effect.kind == "date":
        ax.xaxis.set_major_locator(locator := AutoDateLocator(minticks=2, maxticks=6))
        ax.xaxis.set_major_formatter(ConciseDateFormatter(locator))
    ax.set(xlabel=label, ylabel=f"effect on {literal(effect.target, 24)}")
    return ax


def _named_levels(effect: Effect, ax: Axes) -> None:
    places, labels = np.arange(len(effect.x)), distinct_labels(list(effect.x), 16)
    reach = np.abs([effect.value - effect.lower, effect.upper - effect.value])
    ax.errorbar(places, effect.value, reach, fmt="o", color=BLUE, markersize=5, linewidth=1.8)
    crowded = max(map(len, labels)) * len(labels) > 32
    ax.set_xticks(places, labels, **(SLANTED if crowded else {}))
    ax.set_xlim(-0.6, len(places) - 0.4)
