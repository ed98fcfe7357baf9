"""What the penalty and the degree do to the coefficients and to the held-out error."""

from collections.abc import Iterable, Sequence
from typing import Literal, get_args

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from ridgewalk.errors import InputError
from ridgewalk.numerics.arrays import Array, Indices
from ridgewalk.options import check_choice, check_kind, check_number
from ridgewalk.selection.grid import DEGREES, whole_numbers
from ridgewalk.selection.path import Path, path_of
from ridgewalk.selection.search import Validation
from ridgewalk.solve.problem import Problem
from ridgewalk.viz.axes import (
    Style,
    axes,
    distinct_labels,
    dotted,
    heat_map,
    legend,
    number,
    penalty_axis,
    series,
)
from ridgewalk.viz.labels import coefficient_kind, heading, readable
from ridgewalk.viz.palette import BLUE, GREY, INK, SERIES, VERMILION

MOST_NAMED = 10  # lines in a legend
MOST_POWERS = 21  # of one column, which are all named, since none is of less interest
MOST_ROWS = 20  # of the penalty map

Against = Literal["penalty", "df", "shrinkage"]


def path(
    path: Path, mark: float | None = None, *, against: Against = "penalty", ax: Axes | None = None
) -> Axes:
    """The ridge or lasso trace: each standardised coefficient as the penalty varies.

    Of more than ten features the largest are named, and the rest are grey.

    Args:
        mark: A penalty to draw a line at, such as the one that validation chose.
        against: The "penalty" itself, the effective degrees of freedom ("df"), or the
            "shrinkage" factor: the coefficients' norm over that of least squares.
    """
    check_kind(path, Path, "path")
    check_choice(against, "against", get_args(Against))
    order = np.argsort(path.alphas)
    coef, (across, label) = _one_target(path.standardized_coef), _across(path, against)
    mark = None if mark is None else check_number(mark, "mark")
    ax = axes(ax)
    if against == "penalty":
        penalty_axis(ax, np.append(across, [] if mark is None else mark), label)
    _coefficient_lines(ax, across[order], coef[order], path.names, MOST_NAMED)
    if mark is not None:
        at, _ = _across(path_of(path.problem, np.array([mark]), path.penalty), against)
        ax.axvline(at.item(), color=INK, linestyle=":", label=f"{path.penalty} = {number(mark)}")
    ax.set(xlabel=label, ylabel="standardised coefficient")
    legend(ax)
    return ax


def coefficients(
    problem: Problem, degrees: Iterable[int] = DEGREES, *, ax: Axes | None = None
) -> Axes:
    """Each term's coefficient against the degree of the fit, under the problem's penalty.

    The coefficients are those that the penalty acts on: standardised if the problem is. If they
    grow a hundredfold, the axis is logarithmic on both sides of 0.
    """
    check_kind(problem, Problem, "problem")
    problem.check_one_target()
    values = np.unique(whole_numbers(degrees, "degrees"))
    fits = [problem.with_degree(degree) for degree in values.tolist()]
    theta = np.full((len(fits), fits[-1].size), np.nan)
    for row, fit in zip(theta, fits, strict=True):  # a higher degree adds its terms at the end
        row[: fit.size] = fit.solve().coef * fit.scales
    ax, most = axes(ax), MOST_POWERS if problem.feature_map.width == 1 else MOST_NAMED
    _coefficient_lines(ax, values, theta, fits[-1].names, most)
    sizes = np.nanmax(np.abs(theta), axis=1)
    if sizes.any() and sizes.max() > 100 * (typical := np.quantile(sizes[sizes > 0], 0.2)):
        ax.set_yscale("symlog", linthresh=10 ** np.floor(np.log10(typical)))
        ax.autoscale(axis="y")
    ax.xaxis.set_major_locator(MaxNLocator(nbins=16, integer=True))
    ax.set(xlabel="degree", ylabel=coefficient_kind(problem), title=heading(problem))
    legend(ax)
    return ax


def validation(validation: Validation, *, ax: Axes | None = None) -> Axes:
    """The held-out error against the penalty, with its standard error and the two usual choices.

    If each target has its own penalty, each has a curve with a dot at its best.
    """
    check_kind(validation, Validation, "validation")
    order = np.argsort(validation.alphas)
    alphas, mse, se = validation.alphas[order], validation.mse[order], validation.se[order]
    ax = axes(ax)
    penalty_axis(ax, alphas, validation.penalty)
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
    check_kind(path, Path, "path")
    theta = _one_target(path.theta)
    departure = theta - theta.mean(axis=0)
    shown = _largest(departure, MOST_ROWS)
    ax = axes(ax, (8, max(3, 1.6 + 0.28 * len(shown))))
    names = np.array(readable(path.names), object)[shown].tolist()
    heat_map(ax, departure.T[shown], path.alphas.tolist(), names, label="coefficient − its mean")
    ax.set(xlabel=path.penalty, ylabel="feature")
    if len(shown) < len(path.names):
        ax.set_title(f"The {len(shown)} of {len(path.names):,} coefficients that change most")
    return ax


def _across(path: Path, against: Against) -> tuple[Array, str]:
    """Where each of the path's penalties lies on the horizontal axis, and that axis's label."""
    if against == "penalty":
        return path.alphas, path.penalty
    if against == "shrinkage":
        norm = "‖θ‖₁" if path.penalty == "l1" else "‖θ‖₂"
        return path.shrinkage, f"shrinkage factor: {norm} over its value at {path.penalty} = 0"
    if np.isnan(path.df).any():
        raise InputError("Large sparse data have no degrees of freedom. Use against='shrinkage'.")
    return path.df, "effective degrees of freedom"


def _coefficient_lines(
    ax: Axes, across: Array | Indices, coef: Array, names: Sequence[str], most: int
) -> None:
    """A line for each column. Of more than `most`, the largest are named and the rest are grey."""
    named = _largest(coef, len(names) if len(names) <= most else len(SERIES))
    whole, dots = readable(names), dotted(len(across))
    labels = distinct_labels([whole[j] for j in named], 24)
    ax.axhline(0, color=GREY, linewidth=0.8)
    for k, j in enumerate(named):
        ax.plot(across, coef[:, j], label=labels[k], **series(k), **dots)
    if len(named) < len(names):
        faint: Style = {"color": GREY, "linewidth": 0.6, "alpha": 0.4, "zorder": 1.5}
        lines = ax.plot(across, np.delete(coef, named, axis=1), **faint, **dots)
        lines[0].set_label(f"{len(lines):,} others")


def _one_target(coef: Array) -> Array:
    if coef.ndim == 3 and coef.shape[1] > 1:
        raise InputError(f"This draws one target, and y has {coef.shape[1]}. Pass one column.")
    return coef.reshape(len(coef), -1)


def _largest(columns: Array, count: int) -> Indices:
    """The columns that get furthest from zero, in their own order."""
    return np.sort(np.argsort(-np.nanmax(np.abs(columns), axis=0), kind="stable")[:count])
