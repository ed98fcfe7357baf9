"""Evidence that an answer came from a descent which went wrong: in its path, or in the answer."""

from dataclasses import replace
from itertools import product

import numpy as np

from ridgewalk.descent.optimizers import Optimizer
from ridgewalk.descent.trace import Trace
from ridgewalk.numerics.arrays import Array
from ridgewalk.solve.problem import Problem
from ridgewalk.studies.check.finding import UNKNOWN, Check, Slips
from ridgewalk.studies.check.fitting import Sample, explain
from ridgewalk.studies.check.setups import Data, Setup

Evidence = tuple[Slips, str]
MOST_STEPS = 5000  # that are counted; a longer run is known by having settled its steep directions


def from_the_answer(setup: Setup, theta: Array, *, counted: bool = False) -> Evidence | None:
    """Descent multiplies the gradient along each eigenvector by a number of its own.

    For plain descent from zero that is (1 − rate·eigenvalue)ᵏ, which no formula gives by chance.
    With `counted`, nothing less will do.
    """
    if setup.l1:
        return None
    values, directions = np.linalg.eigh(setup.hessian)
    first, last = (setup.gradient(each) @ directions for each in (0 * theta, theta))
    seen = (values > 1e-12 * values[-1]) & (np.abs(first) > 1e-9 * np.abs(first).max())
    if seen.sum() < 2 or values[seen][0] > 0.99 * values[seen][-1]:
        return None
    values, first, last, limit = values[seen], first[seen], last[seen], 2 / values[-1]
    distances, shares = np.abs(last / values), np.abs(last / first)
    if not counted and distances[:-1].max() < 1e-6 * distances[-1] and shares[-1] > 1000:
        # Nothing else is left to tell an overshoot from a climb.
        cause = f"Plain descent does so at a rate above {limit:.3g}, or if it adds the gradient."
        return ("diverged",), cause
    if run := _plain_run(values, first, last):
        slips, advice = _by_rate(run[0], limit)
        return slips, f"The slopes are step {run[1]:,} of plain descent from zero. {advice}"
    if counted:
        return None
    settled = np.abs(last) < 1e-7 * np.abs(last).max()
    steepest_first = settled[-1] and shares[-1] < 1e-9 and (np.diff(settled.astype(int)) >= 0).all()
    untouched = np.isclose(shares, 1, rtol=1e-7).any()  # as by a truncated SVD
    if steepest_first and not untouched and np.abs(last).max() < np.abs(first).max():
        return ("not converged",), (
            "They are exact along the cost's steepest direction and not yet along its flattest. "
            "Take more steps."
        )
    return None


def with_an_intercept(data: Data, theta: Array, b: float, at: int) -> Evidence | None:
    """For slopes θ and the intercept b, which may be that of centred features."""
    of_slopes = from_the_answer(data.slopes, theta)
    if not of_slopes:  # a descent on features that were not centred
        return from_the_answer(data.raw.with_ones(at), np.insert(theta, at, b))
    if not from_the_answer(data.slopes, theta, counted=True):
        return of_slopes
    at_means, setup = np.array([b, b + data.x_mean @ theta]), data.setup(0, data.y_mean)
    best = [data.y_mean, *[0.0] * (not data.problem.descends_intercept)]
    size = abs(data.y_mean) + data.problem.summary.sd[-1]
    if np.abs(np.subtract.outer(at_means, best)).min() < 1e-4 * size:
        return of_slopes
    right = setup.with_ones(at)
    penalised = replace(right, penalized=np.insert(setup.penalized, at, 1))
    for each, value in product((right, penalised.slipped("penalised intercept")), at_means):
        if from_the_answer(each, np.insert(theta, at, value), counted=True):
            return (*each.slips, *of_slopes[0]), of_slopes[1]
    return ("stray intercept", *of_slopes[0]), of_slopes[1]


def _plain_run(values: Array, first: Array, last: Array) -> tuple[float, int] | None:
    """The rate and the count of steps that turn the first gradient into the last, if any do."""
    j, steps = np.abs(last).argmax(), np.arange(1, MOST_STEPS + 1)
    with np.errstate(all="ignore"):
        shrink = np.abs(last[j] / first[j]) ** (1 / steps)
        rates, steps = (1 - np.append(shrink, -shrink)) / values[j], np.tile(steps, 2)
        misses = np.abs(first * (1 - np.outer(rates, values)) ** steps[:, None] - last).max(axis=1)
    matches = np.flatnonzero(misses < 1e-9 * min(abs(last[j]), np.abs(last - first).max()))
    return (float(rates[matches[0]]), int(steps[matches[0]])) if len(matches) == 1 else None


def _by_rate(rate: float, limit: float) -> Evidence:
    if rate < 0:
        return ("sign",), f"Each step adds {-rate:.3g} times the gradient."
    if rate >= limit:
        return ("diverged",), (
            f"Each step is {rate:.3g} times the gradient. Lower the rate to below {limit:.3g}. If "
            "it is there already, your gradient is too large by a factor, such as 2 or n."
        )
    stable = f"Each step is {rate:.3g} times the gradient, which is stable."
    return ("not converged",), f"{stable} Take more steps."


def from_the_path(data: Data, trace: Trace, end: Check) -> Check:
    """Explain a trace whose last point was found wrong, with this verdict."""
    if isinstance(trace.optimizer, Optimizer) and trace.optimum is not None:
        slip = "diverged" if trace.status == "diverged" else "not converged"
        return replace(end, slips=(slip,), note=trace.verdict)
    size = trace.path.shape[1]
    evidence = _from_plain_steps(data, data.setups(size), trace)
    if not evidence and end.slips in (UNKNOWN, ("not finite",)) and size == data.own.size:
        evidence = _from_the_costs(trace, data.own)
    if evidence:
        return replace(end, slips=evidence[0], note=evidence[1])
    return replace(end, note="") if end.slips == UNKNOWN else end


def _from_plain_steps(data: Data, setups: list[Setup], trace: Trace) -> Evidence | None:
    """If each step is one rate times a gradient, with momentum or not, the path shows both."""
    single = np.flatnonzero(np.diff(trace.recorded) == 1)
    moves = trace.path[single] - trace.path[single + 1]
    lengths = np.abs(moves).max(axis=1)
    usable = np.flatnonzero((lengths > 1e-4 * lengths[:1]) & (lengths < 1e4 * lengths[:1]))
    if len(usable) < 4:
        return None
    chosen = usable[np.unique(np.geomspace(1, len(usable), 24).astype(int)) - 1]
    sample = Sample("gradient", trace.path[single[chosen]], moves[chosen], lengths[chosen, None])
    right = [setup for setup in setups if not setup.slips]
    for setup in right:
        (rate,), left = sample.fit([setup.gradient(sample.points)])
        if left < 1e-9 and rate.value:
            slips, advice = _by_rate(rate.value, 2 / np.linalg.eigvalsh(setup.hessian)[-1])
            # At a corner of the l1 term a constant rate hovers, however long it runs.
            return None if setup.l1 and slips == ("not converged",) else (slips, advice)
    if sample.miss(moves[0]) < 1e-9:
        return ("stale gradient",), ""
    before = np.vstack([0 * moves[0], moves])[chosen]
    for setup in right:
        (rate, momentum), left = sample.fit([setup.gradient(sample.points), before])
        if left < 1e-9 and momentum.near(1):
            return ("accumulated gradient",), ""
        if left < 1e-9 and 0 < momentum.value < 1 and not setup.l1:  # the heavy ball
            largest = np.linalg.eigvalsh(setup.hessian)[-1]
            return _by_rate(rate.value, 2 * (1 + momentum.value) / largest)
    # In one direction, any rule that is linear in θ would fit some gradient.
    if np.linalg.matrix_rank(sample.values / sample.size, 1e-4) < 2:
        return None
    cause = explain(data.problem, sample, setups, 1e-9, scaled=True)
    if cause and cause.slips and cause.slips != ("missing loss",):
        return cause.slips, "That is so of the gradient that the steps follow."
    return None


def _from_the_costs(trace: Trace, setup: Setup) -> Evidence | None:
    """For any other rule: what the cost and the direction of the steps show."""
    path, costs = trace.path, trace.costs
    if len(path) < 6 or trace.optimum is None or not isinstance(trace.problem, Problem):
        return None
    uphill = np.einsum("ij,ij->i", np.diff(path, axis=0), setup.gradient(path[:-1])) > 0
    if uphill.all():
        return ("sign",), "Every step goes uphill."
    if trace.status == "diverged":
        return ("diverged",), f"The cost went from {costs[0]:.3g} to {costs[-1]:.3g}."
    half = len(path) // 2
    late, moves = path[half:], np.diff(path[half:], axis=0)
    distances = np.linalg.norm(late - trace.optimum, axis=1)
    if (np.diff(costs[half:]) < 0).all() and distances[-1] < 0.99 * distances[len(late) // 2]:
        return ("not converged",), "The cost is still falling. Take more steps, and check again."
    turns_back = np.einsum("ij,ij->i", moves[1:], moves[:-1]) < 0
    # The late points' average shows what a lower rate would gain.
    least, averaged = trace.problem.cost([trace.optimum, late.mean(axis=0)])
    if turns_back.mean() > 0.25 and averaged - least < (np.median(costs[half:]) - least) / 2:
        return ("not converged",), "They hover around the optimum. Use a lower or a falling rate."
    return None
