"""The penalty as a constraint: the disc of ridge and the diamond of the lasso."""

import numpy as np
from matplotlib.axes import Axes

from ridgewalk.errors import InputError
from ridgewalk.numerics.arrays import Array
from ridgewalk.options import check_kind
from ridgewalk.solve.problem import Problem
from ridgewalk.viz.axes import Style, axes, legend, literal, number
from ridgewalk.viz.labels import coefficient_kind, penalties, readable
from ridgewalk.viz.palette import BLUE, GREY, INK, VERMILION
from ridgewalk.viz.plane import Pair, positions

ANGLES = np.linspace(0, 2 * np.pi, 1441)  # with the four that are a diamond's corners
CIRCLE = np.column_stack([np.cos(ANGLES), np.sin(ANGLES)])
LEVELS = (0.25, 0.5, 0.75, 1.3, 1.6)  # the other contours' sizes, over that of the one that touches


def constraint(problem: Problem, pair: Pair | None = None, *, ax: Axes | None = None) -> Axes:
    """The contours of the squared error, touching at the solution the region of no more penalty.

    That region is a disc for ridge, a diamond for the lasso, and between them for the elastic net.

    Args:
        pair: Of more than two features, the two to show, by name or position; by default the two
            largest. The other coefficients are held at the solution.
    """
    check_kind(problem, Problem, "problem")
    problem.check_one_target()
    problem.penalty.check_plain("The picture of the constraint")
    if problem.penalty.is_zero:
        raise InputError("Least squares has no constraint. Give the problem an alpha or an l1.")
    theta = problem.solve().coef.ravel() * problem.scales
    chosen, objective = _pair(problem, theta, pair), problem.dense_objectives()[0]
    root, solution = objective.root[:, chosen], theta[chosen]
    _, s, directions = np.linalg.svd(root, full_matrices=False)
    if len(s) < 2 or s[1] <= 1e-8 * s[0]:
        raise InputError("These two features are dependent, so no contour closes. Choose others.")
    centre = solution + np.linalg.lstsq(root, objective.target - objective.root @ theta)[0]
    # The squared error exceeds its least by ‖root·(θ − centre)‖², so its contours are ellipses.
    ellipse = np.linalg.norm(root @ (solution - centre)) * (CIRCLE / s) @ directions
    region = _region(solution, objective.ridge[chosen[0]], objective.l1[chosen[0]])

    ax = axes(ax, (6.0, 6.0))
    ax.grid(False)
    ax.axhline(0, color=GREY, linewidth=0.8)
    ax.axvline(0, color=GREY, linewidth=0.8)
    ax.fill(*region.T, facecolor=(BLUE, 0.25), edgecolor=BLUE, label=_bound(problem, solution))
    for size in LEVELS:
        ax.plot(*(centre + size * ellipse).T, color=VERMILION, linewidth=0.8, alpha=0.55)
    ax.plot(*(centre + ellipse).T, color=VERMILION, linewidth=1.8, label="equal squared error")
    least = "least squares" if problem.size == 2 else "least in this plane"
    ax.plot(*centre, "o", color=VERMILION, label=least)
    star: Style = {"color": INK, "markersize": 15, "markeredgecolor": "white"}
    ax.plot(*solution, "*", label=f"solution ({', '.join(map(number, solution))})", **star)

    points = np.vstack([region, centre])
    middle, half = (points.min(axis=0) + points.max(axis=0)) / 2, np.ptp(points, axis=0).max() or 1
    xlim, ylim = middle[:, None] + 0.8 * np.array([-half, half])
    kind = coefficient_kind(problem)
    first, second = (f"{kind} of {literal(readable(problem.names)[j], 24)}" for j in chosen)
    note = "\nthe other coefficients are held at the solution" if problem.size > 2 else ""
    ax.set(xlim=xlim, ylim=ylim, xlabel=first, ylabel=second, title=penalties(problem) + note)
    ax.set_aspect("equal", adjustable="box")
    legend(ax)
    return ax


def _pair(problem: Problem, theta: Array, pair: Pair | None) -> list[int]:
    penalized = np.flatnonzero(problem.penalty.penalized(problem.size))
    if len(penalized) < 2:
        raise InputError("This needs two penalised features. Add a column, or raise the degree.")
    if pair is None:
        return sorted(penalized[np.argsort(-np.abs(theta[penalized]), kind="stable")[:2]].tolist())
    chosen = positions(problem.names, pair)
    if not np.isin(chosen, penalized).all():
        raise InputError(f"The pair is {pair!r}. Give two features that are penalised.")
    return chosen


def _region(solution: Array, ridge: float, l1: float) -> Array:
    """The points whose penalty is the solution's.

    In each direction that is the root r of ridge·r²/2 + slope·r = penalty.
    """
    penalty = ridge * (solution @ solution) / 2 + l1 * np.abs(solution).sum()
    if not penalty:
        return np.zeros_like(CIRCLE)
    slope = l1 * np.abs(CIRCLE).sum(axis=1, keepdims=True)
    return np.asarray(CIRCLE * 2 * penalty / (slope + np.sqrt(slope**2 + 2 * ridge * penalty)))


def _bound(problem: Problem, solution: Array) -> str:
    if not problem.l1:
        return f"θ₁² + θ₂² ≤ {number(float(solution @ solution))}"
    if problem.alphas.any():
        return "no more penalty"
    return f"|θ₁| + |θ₂| ≤ {number(np.abs(solution).sum())}"
