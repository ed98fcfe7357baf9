"""What the penalty does to the coefficients and to the held-out error."""

import numpy as np
from matplotlib.axes import Axes

from ridgewalk.errors import InputError
from ridgewalk.numerics.arrays import Array, Indices
from ridgewalk.options import check_number
from ridgewalk.selection.path import Path
from ridgewalk.selection.search import Validation
from ridgewalk.viz.axes import Style, axes, dotted, heat_map, legend, literal, number, series
from ridgewalk.viz.palette import BLUE, GREY, INK, SERIES, VERMILION

MOST_NAMED = 10  # lines in a legend
MOST_ROWS = 20  # of the penalty map


def path(path: Path, mark: float | None = None, *, ax: Axes | None = None) -> Axes:
    """The ridge or lasso trace: each standardised coefficient against the penalty.

    Of more than ten features the largest are named, and the rest are grey.

    Args:
        mark: A penalty to draw a line at, such as the one that validation chose.
    """
    order = np.argsort(path.alphas)
    alphas, coef = path.alphas[order], _one_target(path.standardized_coef)[order]
    marks = [] if mark is None else [check_number(mark, "mark")]
    ax = axes(ax)
    _penalty_axis(ax, np.append(alphas, marks), path.penalty)
    count = len(path.names)
    named = _largest(coef, count if count <= MOST_NAMED else len(SERIES))
    dots = dotted(len(alphas))
    ax.axhline(0, color=GREY, linewidth=0.8)
    for k, j in enumerate(named):
        ax.plot(alphas, coef[:, j], label=literal(path.names[j], 24), **series(k), **dots)
    if len(named) < count:
        rest = np.delete(coef, named, axis=1)
        lines = ax.plot(alphas, rest, color=GREY, linewidth=0.6, alpha=0.4, zorder=1.5)
        lines[0].set_label(f"{len(lines):,} others")
    for value in marks:
        ax.axvline(value, color=INK, linestyle=":", label=f"{path.penalty} = {number(value)}")
    ax.set_ylabel("standardised coefficient")
    legend(ax)
    return ax


def validation(validation: Validation, *, ax: Axes | None = None) -> Axes:
    """The held-out error against the penalty, with its standard error and the two usual choices.

    If each target has its own penalty, each has a curve with a dot at its best.
    """
    order = np.argsort(validation.alphas)
    alphas, mse, se = validation.alphas[order], validation.mse[order], validation.se[order]
    ax = axes(ax)
    _penalty_axis(ax, alphas, validation.penalty)
    if mse.ndim == 2:
        for k, (errors, best) in enumerate(zip(mse.T, validation.alpha, strict=True)):
            label = f"target {k}: {number(best)}" if mse.shape[1] <= MOST_NAMED else None
            at = [np.searchsorted(alphas, best)]
            ax.plot(alphas, errors, marker="o", markevery=at, label=label, **series(k))
    else:
        ax.plot(alphas, mse, color=BLUE, linewidth=2, label="error", **dotted(len(alphas)))
        band: Style = {"color": BLUE, "alpha": 0.15, "linewidth": 0, "label": "± 1 standard error"}
        ax.fill_between(alphas, np.maximum(mse - se, mse / 10), mse + se, **band)
        best, lean = validation.alpha, validation.alpha_1se
        ax.axvline(best, color=VERMILION, label=f"best: {number(best)}")
        ax.axvline(lean, color=INK, linestyle="--", label=f"one-SE choice: {number(lean)}")
    finite = mse[np.isfinite(mse)]
    if finite.max() > 30 * finite.min() > 0:
        ax.set_yscale("log")
    ax.set_ylabel(f"mean squared error ({validation.method})")
    legend(ax)
    return ax


def penalty_map(path: Path, *, ax: Axes | None = None) -> Axes:
    """Each coefficient's departure from its mean over the penalties, as a heat map.

    The coefficients are those that the penalty acts on: standardised if the problem is.
    Of more than twenty features, those that change most are shown.
    """
    theta = _one_target(path.theta)
    departure = theta - theta.mean(axis=0)
    shown = _largest(departure, MOST_ROWS)
    ax = axes(ax, (8, max(3, 1.6 + 0.28 * len(shown))))
    names = [path.names[j] for j in shown]
    heat_map(ax, departure.T[shown], path.alphas.tolist(), names, label="coefficient − its mean")
    ax.set(xlabel=path.penalty, ylabel="feature")
    if len(shown) < len(path.names):
        ax.set_title(f"The {len(shown)} of {len(path.names):,} coefficients that change most")
    return ax


def _one_target(coef: Array) -> Array:
    if coef.ndim == 3:
        raise InputError(f"This draws one target, and y has {coef.shape[1]}. Pass one column.")
    return coef


def _largest(columns: Array, count: int) -> Indices:
    """The columns that get furthest from zero, in their own order."""
    return np.sort(np.argsort(-np.abs(columns).max(axis=0), kind="stable")[:count])


def _penalty_axis(ax: Axes, alphas: Array, label: str) -> None:
    """Logarithmic, with a linear stretch down to 0 if that is among the values."""
    if alphas.all():
        ax.set_xscale("log")
    elif alphas.any():
        ax.set_xscale("symlog", linthresh=10 ** np.floor(np.log10(alphas[alphas > 0].min())))
    ax.set_xmargin(0.01)
    ax.set_xlabel(label)
