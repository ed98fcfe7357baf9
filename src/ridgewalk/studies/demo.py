"""Both classroom experiments as one page."""

from functools import partial
from typing import Any

import numpy as np
from markupsafe import Markup
from matplotlib.figure import Figure

from ridgewalk import datasets
from ridgewalk.descent.optimizers import Adam, ConjugateGradient, GradientDescent, Momentum
from ridgewalk.descent.run import descend
from ridgewalk.descent.stopping import CostChange
from ridgewalk.descent.sweep import sweep
from ridgewalk.display import Grid
from ridgewalk.selection.path import path
from ridgewalk.selection.search import cross_validate
from ridgewalk.solve.problem import Problem
from ridgewalk.studies.compare import compare
from ridgewalk.viz import plot
from ridgewalk.viz.animation import animate
from ridgewalk.viz.page import Part, Picture, drawn, page

PLAIN = GradientDescent(0.1)


def demo_page() -> str:
    data = datasets.valley()
    valley = Problem(data.X, data.y, degree=2, standardize=True)
    sections = {
        "A. Closed form against gradient descent": _two_ways(valley),
        "A. The penalty, the rate and the budget": _maps(valley, data),
        "A. A sparse truth": _sparse_truth(),
        "B. The descent, animated": _animated(),
        "B. A race down a narrow valley": _race(valley),
    }
    subtitle = "Least squares and ridge regression: solved exactly, descended visibly."
    return page("ridgewalk", subtitle, dict(sections))


def _two_ways(valley: Problem) -> list[Part]:
    problems = {"least squares": valley, "ridge, alpha 0.1": valley.with_penalty(0.1)}
    traces = {name: descend(problem, PLAIN, max_steps=1000) for name, problem in problems.items()}
    rows = [[name, "closed form", *p.solve().theta] for name, p in problems.items()]
    rows += [[name, "1,000 steps at rate 0.1", *trace.theta] for name, trace in traces.items()]
    narrow = "x and x² are so alike that the cost is a valley, along which the descent crawls."
    return [
        "The data are y = 2 − 2x + 5x² plus noise, at 100 points of [0, 1], "
        "with x and x² standardised.",
        Grid(["model", "method", "x", "x²"], rows, 2, "Standardised coefficients"),
        [f"{name.capitalize()}: {trace.verdict}" for name, trace in traces.items()],
        Picture.of(
            partial(plot.fit, valley, problems), "The two closed-form fits nearly coincide."
        ),
        Picture.of(partial(plot.landscape, traces["least squares"]), narrow),
    ]


def _maps(valley: Problem, data: datasets.Dataset) -> list[Part]:
    rates, budgets = np.logspace(-4, 0, 10), np.logspace(1, 5, 10, dtype=int)
    sweeps = [sweep(valley.with_penalty(a), rates, budgets, truth=data.coef) for a in (0, 0.1)]
    both = Figure(figsize=(12, 5), layout="constrained")
    plot.sweep(*sweeps, ax=list(both.subplots(1, 2)))
    alphas, validation = [0, *np.logspace(-5, 0, 7)], cross_validate(valley)
    departure = "Each coefficient's departure from its mean over these penalties."
    floor = "The error against the true coefficients levels off at the noise, not at zero."
    return [
        Picture.of(partial(plot.path, path(valley), validation.alpha), "The ridge trace."),
        Picture.of(partial(plot.validation, validation), "The leave-one-out error."),
        Picture.of(partial(plot.penalty_map, path(valley, alphas)), departure, (10, 3)),
        Picture.of_figure(both, floor),
    ]


def _sparse_truth() -> list[Part]:
    data = datasets.sparse()
    problem, rule = Problem(data.X, data.y, fit_intercept=False), CostChange(1e-5)
    models: Any = dict(alphas=[0, 0.1, "tuned"], l1s=["tuned"])
    table = compare(problem, [PLAIN], truth=data.coef, stop=rule, **models)
    closest = f"Closest to the truth: {table.best.model}, by {table.best.method}."
    return [
        "Of ten coefficients, three are not zero. "
        "Each descent stops when the cost changes by less than 1e-5.",
        [descend(problem, PLAIN, stop=rule).verdict, closest],
        table.grid(),
    ]


def _animated() -> list[Part]:
    data, limits = datasets.sine(), ((-5, 5), (-6, 3))
    problem = Problem(data.X, data.y, alpha=25, degree=2, fit_intercept=False)
    trace = descend(problem, GradientDescent(0.05), start=(4, -5))
    fits = {"alpha 0": problem.with_penalty(0), "alpha 25": problem}
    surface = drawn(lambda ax: plot.landscape(problem, "surface", limits, ax=ax), (5.6, 4.2), "3d")
    return [
        f"A noisy sine, fitted with x and x² and no intercept. "
        f"From (4, −5) at rate 0.05: {trace.verdict}",
        Picture.of(lambda ax: plot.fit(problem, fits, ax=ax), "A heavy penalty flattens the fit."),
        Picture.of_figure(surface, "The cost at alpha 25."),
        Markup(animate(trace, "contour", limits=limits).html()),
        Markup(animate(trace, "surface", limits=limits).html()),
    ]


def _race(valley: Problem) -> list[Part]:
    optimizers = GradientDescent(0.9), Momentum(0.3, 0.8), Adam(0.2), ConjugateGradient()
    traces = [descend(valley, optimizer, start=(-2, -1)) for optimizer in optimizers]
    distances = partial(plot.convergence, traces, what="distance")
    return [
        "Plain descent zigzags, momentum swings, and conjugate gradient takes a step a feature.",
        Markup(animate(traces, frames=80).html()),
        Picture.of(distances, "The distance to the optimum.", (5.6, 5.6)),
    ]
