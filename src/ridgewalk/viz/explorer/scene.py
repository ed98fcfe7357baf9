"""What the page knows about a problem, as JSON.

Whatever needs a solver is computed here, once for each stop of the alpha slider. The page only
takes steps.
"""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ridgewalk.data.rows import Block
from ridgewalk.descent.cost import QuadraticCost
from ridgewalk.descent.iteration import Iteration
from ridgewalk.descent.optimizers import OPTIMIZERS
from ridgewalk.descent.run import Run
from ridgewalk.descent.trace import TOLERANCE
from ridgewalk.errors import InputError, warn
from ridgewalk.numerics.arrays import Array, to_host
from ridgewalk.solve.problem import Problem
from ridgewalk.viz.palette import GREY, INK, SERIES
from ridgewalk.viz.plane import Pair, Plane, choose_plane
from ridgewalk.wording import counted

Json = dict[str, Any]

# Plotly takes 4.7 of the page's 6 MB. These limits hold the scene under 1 MB.
MAX_FEATURES = 100
SAMPLE_ROWS, SAMPLE_CELLS = 300, 12_000
ALPHA_STOPS = 60
CURVE_POINTS = 120

MAX_STEPS = 1000


def describe(problem: Problem, start: ArrayLike | None, pair: Pair | None, target: str) -> Json:
    """The scene: the objective, its optimum at each alpha, the plane to draw and a few rows."""
    _check(problem)
    problem = problem.densified()
    warn(problem.solution.notes)  # those of the other alphas, which are only drawn, are passed over
    cost, objective = QuadraticCost(problem, start), problem.objective
    summarised, alphas = problem.without_rows(), _alphas(problem)
    stops = [_stop(summarised.with_penalty(alpha), cost.start) for alpha in alphas]
    plane = _plane(cost, pair)
    if problem.penalty.standardize:
        plane = plane.standardized()
    return {
        "target": shorten(target),
        "facts": _facts(problem),
        "root": objective.root.tolist(),
        "rootTarget": objective.target.tolist(),
        "floor": float(objective.floor),
        "penalized": problem.penalty.at(1).penalized(problem.size).tolist(),
        "l1": objective.l1.tolist(),
        "columnScales": cost.column_scales.tolist(),
        "directions": problem.curvature.directions.T.tolist(),
        "stops": stops,
        "stop": alphas.index(problem.alpha),
        "start": cost.start.tolist(),
        "maxSteps": MAX_STEPS,
        "tolerance": TOLERANCE,
        "plane": {
            "origin": plane.origin.tolist(),
            "axes": plane.axes.T[: len(cost.start)].tolist(),
            "labels": [shorten(label) for label in plane.labels],
            "note": plane.note,
        },
        "sample": _sample(problem) if problem.policy.has_rows else None,
        "colours": {**dict(zip(OPTIMIZERS, SERIES, strict=True)), "ink": INK, "grey": GREY},
    }


def shorten(text: str, most: int = 48) -> str:
    """Text that fits its place on the page."""
    return text if len(text) <= most else text[: most - 1] + "…"


def _check(problem: Problem) -> None:
    if not isinstance(problem, Problem):
        raise InputError(f"Cannot explore a {type(problem).__name__}. Pass rw.Problem(X, y).")
    if problem.size > MAX_FEATURES:
        raise InputError(
            f"The explorer takes at most {MAX_FEATURES} features, and this problem has "
            f"{problem.size:,}. Use fewer columns or a lower degree, or animate a trace."
        )
    if not problem.fitted_summary.sd[: problem.size].any():
        raise InputError("No feature varies, so there is nothing to descend. Use other columns.")


def _alphas(problem: Problem) -> list[float]:
    """Zero, the problem's own, and round values from too small to matter to overwhelming."""
    curvature, weight = problem.with_penalty(0).curvature, problem.summary.weight
    low = curvature.smallest * weight / 100
    high = max(curvature.largest * weight, problem.alpha) * 10
    spread = (float(f"{alpha:.2g}") for alpha in np.geomspace(low, high, ALPHA_STOPS))
    return sorted({0.0, problem.alpha, *spread})


def _stop(problem: Problem, start: Array) -> Json:
    cost = QuadraticCost(problem, start)
    smallest, largest = cost.curvatures
    stop = dict(alpha=problem.alpha, ridge=float(problem.objective.ridge.max()), size=cost.size)
    return stop | dict(optimum=cost.optimum.tolist(), smallest=smallest, largest=largest)


def _plane(cost: QuadraticCost, pair: Pair | None) -> Plane:
    if len(cost.names) == 1 and pair is None:
        return Plane(np.zeros(1), np.eye(1, 2), (f"coefficient of {cost.names[0]}", "cost"))
    runs = (Run(Iteration(cost, OPTIMIZERS[name]()), MAX_STEPS) for name in ("gd", "momentum"))
    paths = [run.finish(progress=False).path for run in runs]
    return choose_plane(cost.names, cost.optimum, paths, pair)


def _facts(problem: Problem) -> list[str]:
    rows, features, rank = problem.summary.count, problem.size, problem.solution.rank or 0
    facts = {
        counted(rows, "row"): True,
        counted(features, "feature"): True,
        f"rank {rank}": rank < features,
        "standardised" if problem.penalty.standardize else "not standardised": True,
        "no intercept": not problem.policy.fit_intercept,
        f"l1 = {problem.l1:g}, by proximal steps": problem.l1 > 0,
    }
    return [fact for fact, holds in facts.items() if holds]


def _sample(problem: Problem) -> Json:
    """Rows to plot, and the features to predict from: theirs, or a grid's if X is one column."""
    rows = problem.rows
    count = min(rows.count, SAMPLE_ROWS, SAMPLE_CELLS // problem.size)
    table = rows.take(np.random.default_rng(0).choice(rows.count, count, replace=False))
    cells = table.collect(_cells)
    X, y, weights = cells[:, :-2], cells[:, -2], cells[:, -1]
    curve = None
    if rows.feature_map.width == 1:
        x, X = X[:, 0], np.linspace(X.min(), X.max(), CURVE_POINTS)[:, None]
        curve = {"label": shorten(problem.names[0]), "x": x.tolist(), "grid": X[:, 0].tolist()}
    features = ((rows.feature_map(X) - problem.means) / problem.scales).tolist()
    points = dict(of=rows.count, y=y.tolist(), weights=(weights / weights.max()).round(2).tolist())
    offset = float(problem.fitted_summary.mean.high[-1])
    return points | dict(features=features, offset=offset, curve=curve)


def _cells(block: Block) -> Array:
    weights = np.ones(len(block)) if block.weights is None else to_host(block.weights)
    return np.column_stack([to_host(block.X), to_host(block.y), weights])
