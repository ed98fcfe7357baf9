"""What happened to a descent, and why, in plain words.

Each sentence is a measurement of the run, a fact about the cost, an exact forecast, or the result
of a trial. Where none of these shows a cause, none is named.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from ridgewalk.descent.cost import QuadraticCost
from ridgewalk.descent.forecast import steps_to_converge
from ridgewalk.descent.optimizers import Geometry, GradientDescent, Momentum, Optimizer
from ridgewalk.descent.trials import Trials, as_printed
from ridgewalk.solve.bounds import Bounds
from ridgewalk.solve.problem import Problem
from ridgewalk.wording import counted

if TYPE_CHECKING:
    from ridgewalk.descent.trace import Trace

STEPS_AFTER_DIVERGING = 100  # of a trial, as the run itself may have ended after one
NOT_LEAST_NORM = (
    "The columns are dependent: this fits as well, but is not the answer of least norm."
)


def verdict(trace: Trace) -> str:
    steps = counted(trace.steps, "step")
    if trace.status == "diverged":
        return " ".join([f"Diverged after {steps}: {_why_diverged(trace)}.", *_recovery(trace)])
    if trace.status == "converged":
        return " ".join([f"Converged after {steps}: {_where(trace)}.", *_on_bounds(trace)])
    if trace.stopped_early:
        return _best_step(trace)
    opening = f"Not converged after {steps}: {_where(trace)}."
    if trace.status == "stopped":
        opening = f"Stopped by {trace.reason} after {steps}, not converged: {_where(trace)}."
    if not isinstance(trace.cost, QuadraticCost):
        return opening
    return " ".join([opening, *_why_slow(trace, trace.cost)])


def _where(trace: Trace) -> str:
    if not isinstance(cost := trace.cost, QuadraticCost):
        first, last = trace.gradient_norms[[0, -1]]
        return f"the gradient's norm is {last:.2g}, from {first:.2g}"
    offset = cost.offset(trace.theta)
    where = f"{_rounded(np.linalg.norm(offset))} from the optimum"
    if np.ptp(np.log10(cost.column_scales)) > 1 and trace.status != "converged":
        where += f" (a relative {cost.error(offset):.2g} on scaled columns)"
    return where


def _on_bounds(trace: Trace) -> Iterator[str]:
    if not isinstance(cost := trace.cost, QuadraticCost) or cost.bounds is None:
        return
    if held := int(np.count_nonzero(cost.bounds.touched(trace.theta))):
        yield f"It has {counted(held, 'coefficient')} on a bound."
    if cost.error(trace.theta - cost.optimum) > 100 * trace.tol:
        yield NOT_LEAST_NORM


def _best_step(trace: Trace) -> str:
    assert trace.held_out is not None
    return (
        f"Stopped early after {counted(trace.steps, 'step')}, and kept step {trace.best_step:,}: "
        f"its held-out mean squared error is the least, {trace.held_out[trace.kept]:.4g}, against "
        f"{trace.held_out[0]:.4g} at the start and {trace.held_out[-1]:.4g} at the end."
    )


def _why_diverged(trace: Trace) -> str:
    optimizer, largest = trace.optimizer, trace.cost.curvatures.largest
    first, last = trace.costs[[0, -1]]
    if isinstance(optimizer, Optimizer):
        rate, limit = optimizer.constant_rate, optimizer.stable_rate(largest)
        given, whose = "the rate is", " for a full batch" if trace.batch_size else ""
    elif _first_step_climbs(trace):
        return "the first step went uphill. A step must subtract the gradient: check the sign"
    else:
        rate, limit = _first_rate(trace), GradientDescent().stable_rate(largest)
        given, whose = "the first step had a rate of", " of plain descent"
    if rate and limit and rate > limit:
        near = "" if isinstance(trace.cost, QuadraticCost) else " near the start"
        not_yet = ". The cost is not yet above the start's" if last <= first else ""
        return (
            f"{given} {rate:.4g}, and the largest stable rate{whose}{near} is {limit:.4g}, "
            f"because the steepest curvature is {largest:.4g}{not_yet}"
        )
    if last > first:
        return f"the cost rose from {first:.3g} to {last:.3g}"
    return "the cost after the next step was not a finite number"


def _recovery(trace: Trace) -> Iterator[str]:
    """Settings under which the cost falls."""
    if not (isinstance(trace.optimizer, Optimizer) and isinstance(trace.cost, QuadraticCost)):
        return
    trials = Trials(trace.cost, trace.batch_size, trace.seed, trace.proximal)
    if steps := trials.affordable(max(trace.steps, STEPS_AFTER_DIVERGING)):
        tried = trials.alternatives(trace.optimizer, steps)
        if cure := next((each for each in tried if each.cost < trace.costs[0]), None):
            yield f"With {cure.optimizer} the cost falls to {cure.cost:.4g} in {steps:,} steps."
    yield from _better_posed(trace.cost.problem)


def _why_slow(trace: Trace, cost: QuadraticCost) -> Iterator[str]:
    if cost.bounds is not None:
        yield from _why_unsettled(trace, cost, cost.bounds)
    curvature, offset = cost.problem.curvature, cost.offset(trace.theta)
    unseen, smallest = curvature.unseen(offset), curvature.smallest
    unpenalized = not curvature.flat and cost.objective.is_quadratic
    if unpenalized and cost.error(offset - unseen) <= trace.tol:
        yield NOT_LEAST_NORM
        return
    if np.linalg.norm(unseen) > np.linalg.norm(offset - unseen):
        yield "The columns are dependent, and most of that distance changes no prediction."
        smallest = curvature.flat or smallest
    condition = f"The condition number is {_rounded(curvature.largest / smallest)} for this cost"
    forecasts = list(_forecasts(trace, cost))
    yield f"{condition}: it takes {', or '.join(forecasts)}." if forecasts else f"{condition}."
    yield from _better_posed(cost.problem)
    zeros = int(sum(cost.optimum == 0)), int(sum(trace.theta == 0))
    if cost.l1.any() and zeros[0] != zeros[1]:
        yield f"The optimum has {counted(zeros[0], 'exact zero')}, and this has {zeros[1]}."
    if isinstance(trace.optimizer, Optimizer) and trace.remaining_steps is None:
        yield from _tried(trace, trace.optimizer, cost)


def _why_unsettled(trace: Trace, cost: QuadraticCost, bounds: Bounds) -> Iterator[str]:
    if outside := int(np.count_nonzero(bounds.clip(trace.theta) != trace.theta)):
        yield f"It has {counted(outside, 'coefficient')} outside the bounds: clip after each step."
    if isinstance(optimizer := trace.optimizer, Optimizer):
        rate, limit = optimizer.constant_rate, optimizer.stable_rate(cost.curvatures.largest)
        if rate and limit and rate > limit:
            yield f"The rate is {rate:.4g}, and without bounds the largest stable is {limit:.4g}."


def _forecasts(trace: Trace, cost: QuadraticCost) -> Iterator[str]:
    if trace.batch_size:
        return
    if (remaining := trace.remaining_steps) is not None:
        yield f"about {_rounded(remaining)} more step{'s' * (remaining > 1)} at this rate"
    geometry = Geometry(*cost.curvatures, cost.distance, noisy=False, smooth=True)
    quick = as_printed(Momentum().completed(geometry))
    steps = steps_to_converge(cost, quick, trace.tol)
    if steps is not None and (remaining is None or steps < trace.steps + remaining):
        yield f"about {_rounded(steps)} {'in all' if remaining else 'steps'} with {quick}"


def _tried(trace: Trace, optimizer: Optimizer, cost: QuadraticCost) -> Iterator[str]:
    """What trials show: whether the batches are to blame, and settings that get twice as close."""
    trials = Trials(cost, trace.batch_size, trace.seed, trace.proximal)
    if not (steps := trials.affordable(trace.steps)):
        return
    halfway, distance = np.linalg.norm(cost.offset(trace.path[[len(trace.path) // 2, -1]]), axis=1)
    if trace.batch_size and steps == trace.steps:
        whole = replace(trials, batch_size=None).run(optimizer, steps).distance
        if whole < distance / 3:
            cause = f"The noise of batches of {trace.batch_size:,} keeps θ away"
            yield f"{cause}: with a full batch the run ends {_rounded(whole)} from the optimum."
        elif distance < halfway:
            yield f"θ is still on its way: halfway through the run it was {halfway:.3g} away."
    best = min(trials.alternatives(optimizer, steps), key=lambda outcome: outcome.distance)
    if best.distance < distance / 2:
        away = _rounded(best.distance)
        yield f"With {best.optimizer} it ends {away} away in {counted(steps, 'step')}."


def _better_posed(problem: Problem) -> Iterator[str]:
    """Centring or standardising, if that makes the condition number ten times smaller."""
    if not problem.curvature.complete:
        return
    changes, centred = {}, replace(problem.notation, descends_intercept=False)
    if not problem.stated.standardize:
        name = "fit_intercept=True and " * problem.descends_intercept + "standardize=True"
        changes[name] = replace(problem.stated, standardize=True)
    if problem.descends_intercept:
        changes["fit_intercept=True"] = problem.stated
    for name, penalty in changes.items():
        condition = Problem.of(problem.policy, penalty, True, centred).curvature.condition
        if condition < problem.curvature.condition / 10:
            yield f"With {name} the cost's condition number falls to {_rounded(condition)}."
            return


def _first_step_climbs(trace: Trace) -> bool:
    """Whether even a small part of it raises the cost, as no step down the gradient does."""
    if trace.steps == 0:
        return False
    nudged = trace.path[:1] + 1e-6 * (trace.path[1] - trace.path[0])
    return bool(trace.cost.measure(trace.recorded[:1], nudged).cost[0] > trace.costs[0])


def _first_rate(trace: Trace) -> float | None:
    """The rate of the first step, if it went straight down the gradient."""
    if trace.steps == 0 or not trace.gradient_norms[0]:
        return None
    step, gradient = trace.path[1] - trace.path[0], trace.cost.gradient(trace.path[0])
    rate = float(-step @ gradient / (gradient @ gradient))
    return rate if np.linalg.norm(step + rate * gradient) <= 1e-6 * np.linalg.norm(step) else None


def _rounded(value: float | np.floating) -> str:
    """Three digits written out in full from 10 to a billion, and otherwise two."""
    return f"{float(f'{value:.3g}'):,.0f}" if 10 <= value < 1e9 else f"{value:.2g}"
