"""What happened to a descent, and why, in plain words."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from ridgewalk.descent.cost import QuadraticCost
from ridgewalk.descent.forecast import steps_to_converge
from ridgewalk.descent.optimizers import Geometry, GradientDescent, Momentum, Optimizer
from ridgewalk.descent.schedules import LineSearch, Schedule
from ridgewalk.wording import counted

if TYPE_CHECKING:
    from ridgewalk.descent.trace import Trace


def verdict(trace: Trace) -> str:
    steps = counted(trace.steps, "step")
    cost = trace.cost if isinstance(trace.cost, QuadraticCost) else None
    if trace.status == "diverged":
        return f"Diverged after {steps}: {_why_diverged(trace)}"
    if trace.distances is None:
        first, last = trace.gradient_norms[[0, -1]]
        where = f"the gradient's norm is {last:.2g}, from {first:.2g}"
    else:
        where = f"{trace.distances[-1]:.2g} from the optimum"
    if cost and _unequal_scales(trace) and trace.status != "converged":
        where += f" (a relative {cost.error(trace.theta - cost.optimum):.2g} on scaled columns)"
    if trace.status == "converged":
        return f"Converged after {steps}: {where}."
    if trace.status == "stopped":
        opening = f"Stopped by {trace.reason} after {steps}, not converged: {where}."
    else:
        opening = f"Not converged after {steps}: {where}."
    return f"{opening} {_why_slow(trace, cost)}" if cost else opening


def _why_diverged(trace: Trace) -> str:
    optimizer, largest = trace.optimizer, trace.cost.curvatures.largest
    if not isinstance(optimizer, Optimizer) and _first_step_climbs(trace):
        return "the first step went uphill. A step must subtract the gradient: check the sign."
    built_in = optimizer if isinstance(optimizer, Optimizer) else GradientDescent()
    limit, rate = built_in.stable_rate(largest), built_in.constant_rate
    if limit is None:
        return (
            f"the steps of {built_in.name} are about as long as its rate, and the optimum was only "
            f"{trace.cost.distance:.2g} away. Lower the rate, or leave it out."
        )
    near = "" if isinstance(trace.cost, QuadraticCost) else " near the start"
    if trace.batch_size:
        return (
            f"the largest stable rate is {limit:.4g} for a full batch, and lower for batches of "
            f"{trace.batch_size:,}. Lower the rate, or leave it out."
        )
    whose = " of plain descent" * (built_in is not optimizer)
    given = f"the rate is {rate:.4g}, and " if rate else ""
    return (
        f"{given}the largest stable rate{whose}{near} is {limit:.4g}, because the steepest "
        f"curvature is {largest:.4g}. Lower the rate or leave it out"
        f"{', or standardise the features' * _unequal_scales(trace)}."
    )


def _why_slow(trace: Trace, cost: QuadraticCost) -> str:
    curvature, optimizer = cost.problem.curvature, trace.optimizer
    condition = f"The condition number is {_rounded(curvature.condition)}"
    offset = trace.theta - cost.optimum
    seen = curvature.directions @ (offset @ curvature.directions)
    unpenalized = curvature.complete and not curvature.flat and not cost.l1.any()
    if unpenalized and cost.error(seen) <= trace.tol:
        return "The columns are dependent: this fits as well, but is not the answer of least norm."
    rate = optimizer.learning_rate if isinstance(optimizer, Optimizer) else None
    if trace.batch_size and _still_travelling(trace, cost):
        return f"{condition}, and θ is still on its way. It needs more epochs, or a higher rate."
    if trace.batch_size:
        cure = "more epochs" if isinstance(rate, Schedule) else "a falling rate"
        return (
            f"{condition}, and the noise of batches of {trace.batch_size:,} keeps θ moving. "
            f"Larger batches or {cure} would get closer."
        )
    if cost.l1.any():
        zeros = np.count_nonzero(cost.optimum == 0), np.count_nonzero(trace.theta == 0)
        return f"{condition}. The optimum has {zeros[0]} exact zeros, and this has {zeros[1]}."

    advice = []
    if trace.remaining_steps is not None:
        advice.append(f"about {_rounded(trace.remaining_steps)} more steps at this rate")
    best = Momentum().completed(Geometry(*cost.curvatures, cost.distance, noisy=False, smooth=True))
    if (quickest := steps_to_converge(cost, best, trace.tol)) is not None:
        advice.append(f"about {_rounded(quickest)} in all with {best}")
    text = f"{condition}: it takes {', or '.join(advice)}." if advice else f"{condition}."
    adaptive = isinstance(optimizer, Optimizer) and optimizer.bounded
    if adaptive and not isinstance(rate, Schedule | LineSearch):
        recent = trace.costs[-max(3, len(trace.costs) // 5) :]
        if np.count_nonzero(np.diff(recent) > 0) > len(recent) / 10:
            name = getattr(optimizer, "name", "")
            text += f" At a constant rate {name} chatters around the optimum; let it fall."
    return text + " The columns differ in scale, so standardise them." * _unequal_scales(trace)


def _unequal_scales(trace: Trace) -> bool:
    cost = trace.cost
    return isinstance(cost, QuadraticCost) and bool(np.ptp(np.log10(cost.column_scales)) > 1)


def _first_step_climbs(trace: Trace) -> bool:
    """Whether even a small part of it raises the cost, as no step down the gradient does."""
    if trace.steps == 0:
        return False
    nudged = trace.path[:1] + 1e-6 * (trace.path[1] - trace.path[0])
    return bool(trace.cost.measure(trace.recorded[:1], nudged).cost[0] > trace.costs[0])


def _still_travelling(trace: Trace, cost: QuadraticCost) -> bool:
    """Whether most of the way is left, or the run's later half was heading for the optimum."""
    moved, left = trace.theta - trace.path[len(trace.path) // 2], cost.optimum - trace.theta
    heading = moved @ left > 0.9 * np.linalg.norm(moved) * np.linalg.norm(left) and len(left) > 1
    return bool(heading or np.linalg.norm(left) > np.linalg.norm(cost.optimum - cost.start) / 2)


def _rounded(value: float) -> str:
    """To three digits, or whole."""
    return f"{float(f'{value:.3g}'):,.0f}" if 10 <= value < 1e9 else f"{value:.2g}"
