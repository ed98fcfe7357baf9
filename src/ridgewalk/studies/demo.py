"""A tour for a newcomer, as one page: the classroom experiments, and the explorer."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from markupsafe import Markup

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
from ridgewalk.viz.animation import Animation, animate
from ridgewalk.viz.explorer import explore
from ridgewalk.viz.page import Embedded, Part, Picture, page

PLAIN = GradientDescent(0.1)


def demo_page() -> str:
    data = datasets.valley()
    valley = Problem(data.X, data.y, degree=2, standardize=True)
    sections: dict[str, Sequence[Part]] = {
        "What this page shows": _introduction(),
        "1. A line finds its data": _line(),
        "2. Down the bowl": _bowl(),
        "3. Closed form against gradient descent": _two_ways(valley),
        "4. A race down the valley": _race(valley),
        "5. The penalty, the rate and the budget": _maps(valley, data),
        "6. A sparse truth": _sparse_truth(),
        "7. Try it yourself": _explorer(valley),
    }
    subtitle = "Least squares and ridge regression: solved exactly, descended visibly."
    return page("ridgewalk", subtitle, sections)


def _player(animation: Animation, caption: str, wide: bool = False) -> Embedded:
    return Embedded(Markup(animation.html()), caption, wide)


def _introduction() -> list[Part]:
    return [
        "To fit a curve to data is to choose its coefficients so that the cost is least. The cost "
        "is half the mean squared error, plus any penalty. Ridge regression penalises large "
        "coefficients, and alpha says how much; at alpha 0 it is plain least squares.",
        "There are two ways to the best coefficients, the optimum. The closed form computes them "
        "at once. Gradient descent starts anywhere and takes step after step downhill, and its "
        "learning rate sets the length of the steps.",
        "Six small experiments follow, and then a panel for your own. "
        "Press the blue button under an animation to play it.",
    ]


def _line() -> list[Part]:
    data = datasets.quadratic(30, 0.5, coefficients=(3, 1.5), interval=(0, 3))
    problem = Problem(data.X, data.y, fit_intercept="descend")
    trace = descend(problem, PLAIN)
    return [
        "The data are y = 3 + 1.5x plus noise. A straight line has two coefficients, its intercept "
        "and its slope, and the descent starts with both at 0.",
        _player(
            animate(trace, frames=60, fit_curve=True),
            "Each point of the map on the left is a line on the right. The contours join points "
            "of equal cost, and the star is the optimum.",
            wide=True,
        ),
        [trace.verdict],
    ]


def _bowl() -> list[Part]:
    data, limits = datasets.sine(), ((-5, 5), (-6, 3))
    problem = Problem(data.X, data.y, alpha=25, degree=2, fit_intercept=False)
    trace = descend(problem, GradientDescent(0.05), start=(4, -5))
    fits = {"alpha 0": problem.with_penalty(0), "alpha 25": problem}
    penalty = "The heavy penalty flattens the fit."
    closing = "The excess is the cost less the optimum's. It falls by a nearly fixed share a step."
    return [
        "A noisy sine is fitted with x and x², with no intercept and with alpha 25. The cost is a "
        "bowl over the two coefficients. The descent starts at (4, −5), with a rate of 0.05.",
        _player(
            animate(trace, "surface", limits=limits),
            "The bowl from the side: height is cost. The path's shadow falls on the floor.",
        ),
        _player(
            animate(trace, "contour", limits=limits),
            "The same descent from above. It crosses the contours, in ever shorter steps.",
        ),
        [trace.verdict],
        Picture.of(lambda ax: plot.fit(problem, fits, ax=ax), penalty),
        Picture.of(partial(plot.convergence, trace), closing),
    ]


def _two_ways(valley: Problem) -> list[Part]:
    problems = {"least squares": valley, "ridge, alpha 0.1": valley.with_penalty(0.1)}
    traces = {name: descend(problem, PLAIN, max_steps=1000) for name, problem in problems.items()}
    rows = [[name, "closed form", *p.solve().theta] for name, p in problems.items()]
    rows += [[name, "1,000 steps at rate 0.1", *trace.theta] for name, trace in traces.items()]
    narrow = "x and x² are so alike that the cost is a valley, along which the descent crawls."
    return [
        "The data are y = 2 − 2x + 5x² plus noise, at 100 points of [0, 1], "
        "with x and x² standardised: each is shifted and scaled to mean 0 and variance 1. "
        "Do 1,000 steps of descent reach the closed form's answer?",
        Grid(["model", "method", "x", "x²"], rows, 2, "Standardised coefficients"),
        [f"{name.capitalize()}: {trace.verdict}" for name, trace in traces.items()],
        Picture.of(
            partial(plot.fit, valley, problems), "The two closed-form fits nearly coincide."
        ),
        Picture.of(partial(plot.landscape, traces["least squares"]), narrow),
    ]


def _race(valley: Problem) -> list[Part]:
    optimizers = GradientDescent(0.9), Momentum(0.3, 0.8), Adam(0.2), ConjugateGradient()
    traces = [descend(valley, optimizer, start=(-2, -1)) for optimizer in optimizers]
    distances = partial(plot.convergence, traces, what="distance")
    return [
        "Other optimisers use their earlier steps to choose the next, which can be quicker in a "
        "valley. Here three race plain descent, on the least squares of experiment 3.",
        _player(
            animate(traces, frames=80),
            "Plain descent zigzags, momentum and Adam swing, and conjugate gradient takes one step "
            "for each coefficient.",
        ),
        Picture.of(distances, "The sooner a line falls, the quicker its optimiser.", (5.6, 5.6)),
    ]


def _maps(valley: Problem, data: datasets.Dataset) -> list[Part]:
    rates, budgets = np.logspace(-4, 0, 10), np.logspace(1, 5, 10, dtype=int)
    sweeps = [sweep(valley.with_penalty(a), rates, budgets, truth=data.coef) for a in (0, 0.1)]
    alphas, validation = [0, *np.logspace(-5, 0, 7)], cross_validate(valley)
    ridge_trace = "The penalty draws the coefficients towards zero. The chosen alpha is marked."
    held_out = "Alpha is chosen by the error on each row when the fit leaves that row out."
    departure = "Each coefficient's departure from its mean over these penalties."
    floor = "The error against the true coefficients levels off at the noise, not at zero."
    return [
        "Three settings decide where a descent ends: alpha, the learning rate, and the budget of "
        "steps. Here each is varied on the data of experiment 3.",
        Picture.of(partial(plot.path, path(valley), validation.alpha), ridge_trace),
        Picture.of(partial(plot.validation, validation), held_out),
        Picture.of(partial(plot.penalty_map, path(valley, alphas)), departure, (10, 3)),
        Picture.of(partial(plot.sweep, *sweeps), floor, (12, 5), panels=2),
    ]


def _sparse_truth() -> list[Part]:
    data = datasets.sparse()
    problem, rule = Problem(data.X, data.y, fit_intercept=False), CostChange(1e-5)
    models: Any = dict(alphas=[0, 0.1, "tuned"], l1s=["tuned"])
    table = compare(problem, [PLAIN], truth=data.coef, stop=rule, **models)
    closest = f"Closest to the truth: {table.best.model}, by {table.best.method}."
    return [
        "Of ten true coefficients, only three are not zero. Which fit recovers them best? The "
        "lasso is a penalty that can set a coefficient to exactly zero. "
        "Each descent stops when the cost changes by less than 1e-5.",
        [descend(problem, PLAIN, stop=rule).verdict, closest],
        table.grid(),
    ]


def _explorer(valley: Problem) -> list[Part]:
    explorer = explore(valley, title="The valley of experiment 3")
    return [
        "Click the contours to move the start, choose an optimiser, and raise its rate until the "
        "descent flies off.",
        Embedded(
            Markup(explorer._repr_html_()),
            "For a page like this on a table of your own: ridgewalk explore FILE --target COLUMN.",
            wide=True,
        ),
    ]
