"""What the page knows about a problem, as JSON.

The optimum at each stop of the alpha slider is computed here. The page takes the steps, and solves
only for an alpha that is typed or a point that is dragged.
"""

from collections.abc import Sequence

import numpy as np

from ridgewalk.descent.cost import TOLERANCE, QuadraticCost
from ridgewalk.descent.optimizers import OPTIMIZERS
from ridgewalk.descent.trace import Trace
from ridgewalk.errors import InputError
from ridgewalk.numerics.arrays import Array
from ridgewalk.options import check_kind
from ridgewalk.solve.problem import Problem
from ridgewalk.viz.explorer.sample import SEED, Json, complete_degree, sample
from ridgewalk.viz.labels import coefficient_kind, readable
from ridgewalk.viz.palette import GREY, INK, SERIES
from ridgewalk.viz.plane import Pair, choose_plane, positions
from ridgewalk.wording import counted

# Plotly takes 4.7 of the page's 6 MB. With the sample's limits, these hold the scene under 1 MB.
MAX_FEATURES = 100
ALPHA_STOPS = 60

MAX_STEPS = 1000
MAX_DRAGGED_DEGREE = 15  # beyond it, float64 powers no longer give Python's optimum
BROWN = "#8C510A"  # in place of the palette's ink, which beside the axes looks like one of them


def check_explorable(problem: Problem) -> None:
    """Refuse what the page cannot hold, or has nothing to show of."""
    check_kind(problem, Problem, "problem")
    problem.check_one_target()
    problem.penalty.check_plain("explore")
    if problem.size > MAX_FEATURES:
        raise InputError(
            f"The explorer takes at most {MAX_FEATURES} features, and this problem has "
            f"{problem.size:,}. Use fewer columns or a lower degree, or animate a trace."
        )
    if not problem.fitted_summary.sd[: problem.size].any():
        raise InputError("No feature varies, so there is nothing to descend. Use other columns.")


def describe(cost: QuadraticCost, traces: Sequence[Trace], pair: Pair | None, target: str) -> Json:
    """The scene: the objective, its optimum at each alpha, the planes to draw and a few rows."""
    problem, names = cost.problem, [shorten(name) for name in readable(cost.names)]
    rows = sample(problem, MAX_STEPS) if problem.policy.has_rows else None
    all_points = rows is not None and "x" in rows and "orders" in rows
    paths = [trace.path for trace in traces]
    return {
        "target": shorten(target),
        "names": names,
        "labels": _labels(problem, names),
        "rows": problem.summary.count,
        "facts": _facts(problem),
        "form": {
            "descendsIntercept": problem.descends_intercept,
            "centred": problem.policy.fit_intercept and not problem.descends_intercept,
            "standardize": problem.penalty.standardize,
            "weighted": rows is not None and problem.rows.weighted,
        },
        "arguments": _arguments(problem),
        "data": _data(cost),
        "costScale": problem.cost_scale,
        "ridgePerAlpha": problem.with_penalty(1).objective.ridge.tolist(),
        "l1": cost.l1.tolist(),
        "alpha": problem.alpha,
        "start": cost.start.tolist(),
        "maxSteps": MAX_STEPS,
        "tolerance": TOLERANCE,
        "seed": SEED,
        "pair": _pair(cost, pair),
        "motion": _motion(cost, paths) if len(names) > 2 else None,
        "sample": rows and rows | {"label": names[-problem.size]},
        "draggable": all_points and problem.size <= MAX_DRAGGED_DEGREE,
        "colours": dict(zip(OPTIMIZERS, SERIES, strict=False), cg=BROWN, ink=INK, grey=GREY),
    }


def shorten(text: str, most: int = 48) -> str:
    """Text that fits its place on the page."""
    return text if len(text) <= most else text[: most - 1] + "…"


def _labels(problem: Problem, names: list[str]) -> list[str]:
    slopes = [f"{coefficient_kind(problem)} of {name}" for name in names[-problem.size :]]
    return ["intercept"] * problem.descends_intercept + slopes


def _data(cost: QuadraticCost) -> Json:
    """What the page works out anew when a point is dragged."""
    problem, objective = cost.problem, cost.objective
    summarised = problem.without_rows()
    return {
        "system": np.column_stack([objective.root, objective.target]).tolist(),
        "floor": float(objective.floor),
        "columnScales": cost.column_scales.tolist(),
        "targetScale": float(problem.fitted_summary.sd[-1]),
        "means": [0.0] * problem.descends_intercept + problem.means.tolist(),
        "scales": cost.scales.tolist(),
        "offset": float(problem.origin.high[-1]),
        "stops": [_stop(summarised.with_penalty(alpha), cost.start) for alpha in _alphas(problem)],
    }


def _alphas(problem: Problem) -> list[float]:
    """Zero, the problem's own, and round values from too small to matter to overwhelming."""
    curvature = problem.with_penalty(0).curvature
    per_curvature = problem.summary.weight / (problem.cost_scale * problem.alpha_scale)
    low = curvature.smallest * per_curvature / 100
    high = max(curvature.largest * per_curvature, problem.alpha) * 10
    spread = (float(f"{alpha:.2g}") for alpha in np.geomspace(low, high, ALPHA_STOPS))
    return sorted({0.0, problem.alpha, *spread})


def _stop(problem: Problem, start: Array) -> Json:
    cost = QuadraticCost(problem, start)
    smallest, largest = problem.curvature.smallest, problem.curvature.largest
    stop = dict(alpha=problem.alpha, size=cost.size, smallest=smallest, largest=largest)
    return stop | dict(optimum=cost.optimum.tolist())


def _pair(cost: QuadraticCost, pair: Pair | None) -> list[int]:
    """Where the axes' coefficients stand in θ; by default, the two that have furthest to go."""
    if pair is not None:
        return positions(cost.names, pair)
    way = np.abs(cost.optimum - cost.start) * cost.column_scales
    return sorted(int(j) for j in np.argsort(-way, kind="stable")[:2])


def _motion(cost: QuadraticCost, paths: list[Array]) -> Json:
    plane = choose_plane(cost.names, cost.optimum, paths, None)
    return {"origin": plane.origin.tolist(), "axes": plane.axes.T.tolist()}


def _arguments(problem: Problem) -> list[str]:
    """Those of `Problem` that are not at their defaults, but for the data and alpha."""
    intercept = "descend" if problem.descends_intercept else problem.policy.fit_intercept
    free = np.flatnonzero(~problem.penalty.at(1).penalized(problem.size))
    given = {
        "l1": (problem.l1, 0),
        "fit_intercept": (intercept, True),
        "standardize": (problem.penalty.standardize, False),
        "degree": (complete_degree(problem.feature_map) or 1, 1),
        "unpenalized": (free.tolist(), []),
        "convention": (problem.convention, "ridgewalk"),
    }
    return [f"{name}={value!r}" for name, (value, default) in given.items() if value != default]


def _facts(problem: Problem) -> list[str]:
    features, rank = problem.size, problem.solution.rank or 0
    facts = {
        counted(features, "feature"): True,
        f"rank {rank}": rank < features,
        "standardised" if problem.penalty.standardize else "not standardised": True,
        "no intercept": not problem.policy.fit_intercept,
        f"the “{problem.convention}” cost": problem.convention != "ridgewalk",
        f"l1 = {problem.l1:g}, by proximal steps": problem.l1 > 0,
    }
    return [fact for fact, holds in facts.items() if holds]
