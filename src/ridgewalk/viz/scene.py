"""The geometry of a landscape picture: which plane, which part of it, and the cost there."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from ridgewalk.data.inputs import as_numbers
from ridgewalk.descent.cost import Cost, CostFunction, QuadraticCost
from ridgewalk.descent.trace import Trace
from ridgewalk.errors import InputError
from ridgewalk.numerics.arrays import Array, Mask, column_squares
from ridgewalk.solve.bounds import Bounds
from ridgewalk.solve.objective import Objective
from ridgewalk.solve.problem import Problem
from ridgewalk.viz.axes import number
from ridgewalk.viz.labels import Traces, labelled_traces
from ridgewalk.viz.plane import Pair, Plane, choose_plane

Height = Callable[[Array], Array]  # points of the plane, (n, 2) → the cost at each
RUNAWAY = 20  # a diverging run is kept in view until it has climbed this many times its descent
STALLED = 3  # runs are drawn without an optimum that is this many times their own extent away


@dataclass(frozen=True, eq=False)
class Scene:
    """A window on a plane of coefficients. For one coefficient, the plane is a line.

    Attributes:
        limits: A row of (low, high) for each axis of the plane.
        creases: For each axis, whether an l1 penalty folds the cost where that coordinate is 0.
        optimum: In the plane's coordinates; None if it is not in the plane, or not known.
        region: A row of (lower, upper) for each axis, if the problem has bounds.
    """

    problem: Problem | CostFunction
    traces: dict[str, Trace]
    plane: Plane
    height: Height
    limits: Array
    creases: Mask
    optimum: Array | None
    region: Array | None = None

    @staticmethod
    def of(subject: Problem | Traces, limits: ArrayLike | None, pair: Pair | None) -> "Scene":
        """The scene of a bare problem or of descents on one. Limits are chosen unless given."""
        if isinstance(subject, Problem):
            traces, cost = {}, Cost.of(subject, None)
            problem: Problem | CostFunction = subject
        else:
            traces = labelled_traces(subject)
            first, *others = traces.values()
            cost, problem = first.cost, first.problem
            for other in others:
                _check_same_cost(cost, other)
        held = [trace.path[: _held(trace)] for trace in traces.values()]

        if isinstance(cost, QuadraticCost):
            if pair is None and cost.bounds and len(cost.names) > 2:
                pair = _bounded_pair(cost, cost.bounds, held)
            end = _stalled_end(cost, held) if pair is None else None
            plane = _quadratic_plane(cost, held, pair, end)
            height, curvature = _section(cost.objective, plane)
            optimum = plane.project(cost.optimum) if end is None else None
            centre = cost.optimum if end is None else end
            ends = plane.project(np.vstack([centre, *(path[0] for path in held)]))
            if _creases(cost, plane).any() or _drop(height, ends) == 0:
                ends = np.vstack([ends, plane.project(np.zeros_like(cost.optimum))])
            points = np.vstack([ends, *map(plane.project, held)])
            # How far each coordinate must go alone to climb as high as the start. This keeps
            # the contours in proportion when the columns are in very different units.
            drop = _drop(height, ends) or cost.typical
            natural = np.sqrt(2 * drop / np.where(curvature > 0, curvature, np.inf))
        else:
            assert isinstance(problem, CostFunction)
            plane, height = _own_section(problem, held, pair)
            optimum, points = None, plane.project(np.vstack(held))
            natural = np.ptp(points, axis=0).max() / 2
        window = _window(points, optimum, natural) if limits is None else _given(limits, plane)
        region = None
        if cost.bounds:  # each axis is then a coefficient
            bounds = cost.bounds[plane.axes.argmax(axis=0)]
            region = np.column_stack([bounds.lower, bounds.upper])
        return Scene(problem, traces, plane, height, window, _creases(cost, plane), optimum, region)

    def ticks(self, count: int) -> list[Array]:
        """Even steps along each axis, and one on any crease, so that it comes out sharp."""
        lines = [np.linspace(low, high, count) for low, high in self.limits]
        return [
            np.union1d(line, np.clip(0, line[0], line[-1])) if creased else line
            for line, creased in zip(lines, self.creases, strict=True)
        ]

    def grid(self, count: int) -> tuple[Array, Array, Array]:
        """u, v and the cost, each about (count, count)."""
        u, v = np.meshgrid(*self.ticks(count))
        return u, v, self.height(np.column_stack([u.ravel(), v.ravel()])).reshape(u.shape)


def _check_same_cost(cost: Cost, trace: Trace) -> None:
    if trace.path.shape[1:] == cost.start.shape:
        some = trace.recorded[:3], trace.path[:3]
        if np.allclose(cost.measure(*some).cost, trace.costs[:3], rtol=1e-9, atol=0):
            return
    raise InputError(
        "These traces are on different costs, and a landscape shows one. "
        "Draw them apart, or compare them with rw.plot.convergence."
    )


def _held(trace: Trace) -> int:
    """How many points of the path the picture has to hold."""
    if trace.status != "diverged":
        return len(trace.path)
    descent = trace.cost.typical
    if isinstance(trace.cost, QuadraticCost):
        descent = abs(trace.costs[0] - trace.cost.least)
    near = np.abs(trace.costs - trace.costs[0]) <= RUNAWAY * descent
    return int(np.logical_and.accumulate(near).sum())


def _creases(cost: Cost, plane: Plane) -> Mask:
    aligned = np.isin(plane.axes, (0, 1)).all()
    return np.asarray(aligned & (cost.l1 @ plane.axes > 0))


def _drop(height: Height, points: Array) -> float:
    """The range of the cost over the points; 0 if rounding would drown it."""
    costs = height(points)
    return float(np.ptp(costs)) if np.ptp(costs) > 1e-12 * costs.max() + 1e-24 else 0.0


def _bounded_pair(cost: QuadraticCost, bounds: Bounds, paths: list[Array]) -> Pair:
    """The two coefficients that move most; or, in place of the second, one that runs into a bound.

    On a slanted plane, the shadow of a path could fall outside that plane's part of the region.
    """
    motion = np.ptp(np.vstack([cost.start, cost.optimum, *paths]), axis=0) * cost.column_scales
    first, *others = np.argsort(-motion, kind="stable").tolist()
    stopped = bounds.touched(cost.optimum) & (motion > 0)
    return sorted([first, others[0 if stopped[first] else stopped[others].argmax()]])


def _stalled_end(cost: QuadraticCost, paths: list[Array]) -> Array | None:
    """The best point reached, if a plane through the optimum would pass far from every path."""
    if len(cost.names) <= 2 or not paths:
        return None
    points = np.vstack(paths)
    extent = np.linalg.norm(np.ptp(points, axis=0))
    if not 0 < STALLED * extent < np.linalg.norm(points - cost.optimum, axis=1).min():
        return None
    ends = np.array([path[-1] for path in paths])
    return np.asarray(ends[cost.objective.cost(ends).argmin()])


def _quadratic_plane(
    cost: QuadraticCost, paths: list[Array], pair: Pair | None, end: Array | None
) -> Plane:
    """Through the optimum, or through the `end` of a run that stalled."""
    if pair is None and len(cost.names) > 2 and all(len(path) < 2 for path in paths):
        # With no motion to follow, show the two coefficients that do most for the fit.
        effect = np.abs(cost.optimum * cost.column_scales)
        pair = sorted(np.argsort(-effect)[:2].tolist())
    plane = choose_plane(cost.names, cost.optimum if end is None else end, paths, pair)
    if end is not None:
        gap = float(np.linalg.norm(cost.optimum - end))
        note = f"the plane of most motion; the optimum is {number(gap, 2)} away"
        plane = replace(plane, note=note)
    return plane.standardized() if cost.problem.penalty.standardize else plane


def _section(objective: Objective, plane: Plane) -> tuple[Height, Array]:
    """The cost on the plane, and its curvature along each axis.

    The smooth part is ½‖R·(u, v, 1)‖² + floor with a 3 × 3 R, however many features there are.
    """
    frame = np.column_stack([plane.axes, plane.origin])
    misfit = objective.root @ frame
    misfit[:, -1] -= objective.target
    frame[:, -1] -= objective.prior
    R = np.linalg.qr(np.vstack([misfit, np.sqrt(objective.ridge)[:, None] * frame])).R

    def height(points: Array) -> Array:
        costs = column_squares(R[:, :-1] @ points.T + R[:, -1:]) / 2 + objective.floor
        if objective.l1.any():
            blocks = np.array_split(points, 1 + len(points) * len(frame) // 1_000_000)
            costs += np.concatenate([np.abs(plane.lift(each)) @ objective.l1 for each in blocks])
        return costs

    return height, column_squares(R[:, :-1])


def _own_section(
    function: CostFunction, paths: list[Array], pair: Pair | None
) -> tuple[Plane, Height]:
    """The same for a user's cost, where the end of the first path stands in for the optimum."""
    end = paths[0][-1]
    plane = choose_plane([f"θ[{j}]" for j in range(len(end))], end, paths, pair)
    first, second = (name.removeprefix("coefficient of ") for name in plane.labels)
    note = plane.note.replace("the optimum", "the end of the path")

    def height(points: Array) -> Array:
        with np.errstate(all="ignore"):  # the window may reach outside the cost's domain
            return np.array([function.cost(plane.lift(at)) for at in points], np.float64).ravel()

    return replace(plane, labels=(first, second), note=note), height


def _window(points: Array, optimum: Array | None, natural: Array) -> Array:
    """Limits around the points, with room for some closed contours around the optimum."""
    span = np.maximum(np.ptp(points, axis=0), natural / 2)
    span = np.where(span > 0, span, span.max() or max(np.abs(points).max(), 1.0))
    centre = points[-1] if optimum is None else optimum
    low = np.minimum(points.min(axis=0) - 0.12 * span, centre - 0.45 * span)
    high = np.maximum(points.max(axis=0) + 0.12 * span, centre + 0.45 * span)
    width = high - low
    if width.max() < 3 * width.min():  # one scale for both axes keeps angles about right
        width = np.full_like(width, width.max())
    return np.column_stack([(low + high - width) / 2, (low + high + width) / 2])


def _given(limits: ArrayLike, plane: Plane) -> Array:
    window = np.array(as_numbers(limits, "limits"), np.float64, ndmin=2)
    shape = (plane.axes.shape[1], 2)
    if window.shape != shape or not (np.isfinite(window).all() and (np.diff(window) > 0).all()):
        example = "(-5, 5)" if shape[0] == 1 else "((-5, 5), (-6, 3))"
        raise InputError(
            f"--limits is {limits!r}. Give (low, high) for each axis, as in {example}."
        )
    return window
