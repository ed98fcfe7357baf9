"""What a budget of steps buys: over a grid of rates, and on held-out rows."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes

from ridgewalk.descent.sweep import Sweep
from ridgewalk.descent.trace import Trace
from ridgewalk.errors import InputError
from ridgewalk.numerics.arrays import Array, Indices
from ridgewalk.options import check_kind
from ridgewalk.selection.path import path_of
from ridgewalk.solve.problem import Problem
from ridgewalk.viz.axes import colour_limits, heat_map, legend, number, series, side_by_side
from ridgewalk.viz.labels import penalties, run_settings
from ridgewalk.viz.palette import INK


def sweep(*sweeps: Sweep, ax: Axes | Sequence[Axes] | None = None) -> Axes | list[Axes]:
    """The error at each rate and step budget, or alpha. Several sweeps share one colour scale.

    Args:
        ax: One for each sweep.

    Returns:
        The axes; a list of them for several sweeps.
    """
    if not sweeps or not all(isinstance(each, Sweep) for each in sweeps):
        raise InputError("This draws sweeps. Pass one or more results of rw.sweep.")
    panels = side_by_side(ax, len(sweeps), (1.2 + 6 * len(sweeps), 5))
    errors = np.concatenate([each.error.ravel() for each in sweeps])
    known = errors[~np.isnan(errors)]
    log = bool(0 <= known.min(initial=np.inf) < known.max(initial=0) / 30)
    limits = colour_limits(errors, log=log)
    measure = " or ".join(dict.fromkeys(each.measure for each in sweeps))
    for panel, each in zip(panels, sweeps, strict=True):
        label, rates = measure if panel is panels[-1] else None, each.learning_rates.tolist()
        heat_map(panel, each.error, each.columns, rates, label=label, log=log, limits=limits)
        if each.alphas is not None:
            fixed = f", {each.steps[0]:,} steps"
        else:
            fixed = f", {penalties(each.problem)}" if isinstance(each.problem, Problem) else ""
        across = each.across + "   (× diverged)" * bool(each.diverged.any())
        panel.set(title=each.optimizer + fixed, xlabel=across, ylabel="learning rate")
    return panels if len(panels) > 1 else panels[0]


def early_stopping(trace: Trace, *, ax: Sequence[Axes] | None = None) -> list[Axes]:
    """The held-out error against the step, beside ridge's against 1 / alpha: both regularise.

    Args:
        trace: From `descend` with `stop=rw.EarlyStopping(X, y)`.
        ax: Two axes.
    """
    check_kind(trace, Trace, "trace")
    if trace.validation is None or trace.held_out is None:
        raise InputError(
            "This trace has no validation rows. Use rw.descend with stop=rw.EarlyStopping(X, y)."
        )
    by_step, by_alpha = side_by_side(ax, 2, (13.2, 5))
    _with_best(by_step, trace.recorded, trace.held_out, trace.kept, f"step {trace.best_step:,}")
    by_step.set_xscale("symlog", linthresh=1, linscale=0.4)
    by_step.set(title=run_settings(trace)[0], xlabel="step", ylabel="held-out mean squared error")
    by_step.set_xlim(left=-0.1)

    ridge = path_of(trace.validation.problem.with_penalty(l1=0), None, "alpha")
    errors = trace.validation.mse_of(ridge.intercept.ravel(), ridge.coef.reshape(len(ridge.df), -1))
    best = int(errors.argmin())
    _with_best(by_alpha, 1 / ridge.alphas, errors, best, f"alpha {number(ridge.alphas[best])}")
    by_alpha.set(title="Ridge", xlabel="1 / alpha", xscale="log")
    by_alpha.sharey(by_step)
    low, high = min(errors.min(), trace.held_out.min()), max(errors.max(), trace.held_out.max())
    by_step.set_yscale("log" if 0 < low < high / 30 else "linear")
    return [by_step, by_alpha]


def _with_best(ax: Axes, x: Array | Indices, errors: Array, best: int, where: str) -> None:
    ax.plot(x, errors, **series(0))
    ax.plot(x[best], errors[best], "o", color=INK, label=f"{number(errors[best])} at {where}")
    legend(ax)
