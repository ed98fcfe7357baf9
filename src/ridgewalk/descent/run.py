"""`descend`: advance the loop in stretches, and watch for convergence, divergence and Ctrl-C."""

import math
import time
from collections.abc import Callable, Generator, Sequence
from contextlib import closing, nullcontext
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from ridgewalk.descent.cost import LOST, TOLERANCE, Cost, CostFunction, QuadraticCost, Steps
from ridgewalk.descent.held_out import HeldOut
from ridgewalk.descent.iteration import Iteration
from ridgewalk.descent.optimizers import Optimizer, Stepper, as_optimizer
from ridgewalk.descent.recorder import Recorder
from ridgewalk.descent.stopping import (
    Converged,
    EarlyStopping,
    Function,
    Rule,
    State,
    Stop,
    as_rule,
    states,
)
from ridgewalk.descent.trace import Status, Trace
from ridgewalk.display import progress_bar
from ridgewalk.errors import InputError, warn
from ridgewalk.numerics.arrays import Array, Indices, Mask
from ridgewalk.numerics.threads import one_ahead, serial_blas
from ridgewalk.options import check_count, check_number
from ridgewalk.solve.problem import Problem

MAX_STEPS = 100_000
CONVERGED = Converged()
INTERRUPTED = "Ctrl-C"
# Loading the compiler takes about as long as this many steps of plain NumPy.
WORTH_COMPILING = 50_000
STRETCH_SECONDS = 0.02  # between looks at the clock, the progress bar and Ctrl-C


def descend(
    problem: Problem | CostFunction,
    optimizer: Optimizer | Stepper | str | None = None,
    *,
    max_steps: int | None = None,
    stop: Stop | None = CONVERGED,
    start: ArrayLike | None = None,
    batch_size: int | None = None,
    epochs: int | None = None,
    seed: int | None = 0,
    tol: float = TOLERANCE,
    proximal: bool = True,
    callback: Callable[[State], object] | None = None,
    progress: bool | None = None,
) -> Trace:
    """Walk down the cost, step by step. The trace says how far that got, and why.

    Args:
        optimizer: Plain `GradientDescent` by default. Also a name such as "adam", or your own
            function (θ, gradient, state) → the next θ, where state is a dict kept for the run.
        max_steps: The most updates to make; 100,000 by default.
        stop: A rule, a function of the `State`, or None to run all the steps. With minibatches,
            the built-in rules are checked after each epoch.
        start: The first θ; zeros by default. Under bounds it is clipped to them, as each step is.
        batch_size: Rows per step, in a new random order each epoch. By default all of them.
        epochs: In place of `max_steps`: passes over the rows.
        seed: Of the rows' order.
        tol: The relative distance from the optimum, in column-scaled coordinates, that counts
            as converged.
        proximal: With an l1 penalty, threshold after each step, which gives exact zeros. If
            False, follow a subgradient instead.
        callback: Called with the `State` after each step.
        progress: Show a bar. By default one appears if the run is long and someone is watching.

    Examples:
        >>> from ridgewalk import Momentum
        >>> problem = Problem([0, 1, 2, 3], [1, 2, 5, 10], degree=2, standardize=True)
        >>> descend(problem, Momentum()).status
        'converged'
    """
    if callback is not None and not callable(callback):
        raise InputError(f"callback is {callback!r}. Give a function of the state.")
    if epochs is not None and max_steps is not None:
        raise InputError("Both epochs and max_steps are given. Give one of them.")
    cost = Cost.of(problem, start)
    iteration = Iteration(cost, as_optimizer(optimizer), batch_size, seed, proximal)
    if epochs is not None:
        max_steps = check_count(epochs, "epochs", least=0) * iteration.per_epoch
    rule = None if stop is None else as_rule(stop)
    run = Run(iteration, max_steps, rule, check_number(tol, "tol", positive=True), callback)
    warn(problem.solution.notes if isinstance(problem, Problem) else ())
    return run.finish(progress)


def uninterrupted(trace: Trace) -> Trace:
    """Ctrl-C ends a lone descent with a trace. If the descent is part of a job, it ends the job."""
    if trace.reason == INTERRUPTED:
        raise KeyboardInterrupt
    return trace


class Run:
    """`wanted` has steps that the record must hold."""

    def __init__(
        self,
        iteration: Iteration,
        max_steps: int | None,
        rule: Rule | None = CONVERGED,
        tol: float = TOLERANCE,
        callback: Callable[[State], object] | None = None,
        wanted: Sequence[int] = (),
    ) -> None:
        self.iteration, self.rule, self.tol, self.callback = iteration, rule, tol, callback
        max_steps = MAX_STEPS if max_steps is None else max_steps
        self.max_steps = check_count(max_steps, "--max-steps", least=0)
        cost = iteration.cost
        parts = self.rule.parts if self.rule else []
        self.watch = self.rule.watcher(cost, self.tol) if self.rule else None
        # The user's own code sees each step as it is taken, and is never run ahead of.
        watched_by_user = self.callback or any(isinstance(part, Function) for part in parts)
        self.stepwise = bool(watched_by_user) or not iteration.built_in
        self.check_every = 1 if watched_by_user else iteration.per_epoch
        self.expected = self.max_steps if self.rule is None or iteration.batches else 0
        self.recorder = Recorder(cost.origin, self.expected, wanted)
        self.checked = cost.origin
        self.stable = _is_stable(iteration)
        bounded = isinstance(iteration.optimizer, Optimizer) and iteration.optimizer.bounded
        # Stop at 100× the typical cost if the rate is provably unstable, at 1e6× if unknown.
        times = LOST if self.stable is False else 1e6
        self.ceiling = math.inf if self.stable or bounded else times * cost.typical

    def finish(self, progress: bool | None = None) -> Trace:
        users_code = self.stepwise or callable(self.iteration.rate)  # it keeps its BLAS threads
        blas = nullcontext(1) if users_code else serial_blas()
        bar = progress_bar("Descending", progress)
        try:
            with bar as show, np.errstate(all="ignore"), blas as threads:
                status, reason = self._walk(show, threads)
        except KeyboardInterrupt:
            status, reason = "stopped", INTERRUPTED
        steps, iteration = self.recorder.steps, self.iteration
        if status != "diverged" and iteration.cost.converged(steps, self.tol):
            status = "converged"
        elif len(steps) > 1 and self.is_lost(steps.cost[-1:])[0]:
            status = "diverged"
        trace = replace(
            Trace.of(iteration.cost, steps, iteration.optimizer, status),
            reason=reason,
            tol=self.tol,
            batch_size=iteration.batches.size if iteration.batches else None,
            seed=iteration.seed,
            proximal=not iteration.rules.subgradient,
        )
        return self._at_best_step(trace, steps) if status != "diverged" else trace

    def _at_best_step(self, trace: Trace, steps: Steps) -> Trace:
        """With early stopping, the result is the checked step of least held-out error."""
        rules = [r for r in (self.rule.parts if self.rule else ()) if isinstance(r, EarlyStopping)]
        if not rules:
            return trace
        validation = HeldOut(trace.cost, rules[0].X, rules[0].y)
        errors = validation.mse(trace.path)
        checked = (trace.recorded % self.check_every == 0) | (trace.recorded == trace.steps)
        best = int(np.where(checked, errors, np.inf).argmin())
        trace = replace(trace, held_out=errors, validation=validation)
        if best == len(steps) - 1 or max(steps.error[[best, -1]]) <= self.tol:
            return trace
        return replace(trace, kept=best, status="stopped")

    def is_lost(self, costs: Array) -> Mask:
        """Whether a run that ends at each of these costs, short of the optimum, has diverged."""
        if self.stable is None:
            return costs > LOST * self.iteration.cost.typical
        return np.full(len(costs), not self.stable)

    def _walk(self, show: Callable[[float], None], threads: int) -> tuple[Status, str]:
        cost = self.iteration.cost
        if isinstance(self.rule, Converged) and cost.converged(self.checked, self.tol):
            return "converged", ""
        # The compiled loop frees the interpreter, which measures the last stretch meanwhile.
        overlap = threads > 1 and self.expected > WORTH_COMPILING
        with closing(one_ahead(self._stretches()) if overlap else self._stretches()) as stretches:
            for number, theta in stretches:
                if outcome := self._record(cost.measure(number, theta)):
                    return outcome
                show(number[-1] / self.max_steps)
        return "max_steps", ""

    def _stretches(self) -> Generator[tuple[Indices, Array]]:
        """Take the steps. Of each stretch: the numbers of those to measure, and θ after them."""
        iteration, length = self.iteration, 1 if self.stepwise else 16
        longest = 1 if self.stepwise else max(16, min(2**16, 2**21 // iteration.state.shape[1]))
        late = 2 * WORTH_COMPILING  # a run of unknown length is compiled from this step on
        while iteration.done < self.max_steps:
            done = iteration.done
            compiled = not self.stepwise and (self.expected > WORTH_COMPILING or done >= late)
            end = int(min(done + length, self.max_steps, late if done < late else math.inf))
            began, number = time.perf_counter(), np.arange(done, end) + 1
            keep = self.recorder.keeps(number) | (number == end)
            if self.watch or self.callback:
                keep |= number % self.check_every == 0
            yield number[keep], iteration.advance(keep, self.max_steps, compiled=compiled)
            if time.perf_counter() - began < STRETCH_SECONDS:
                length = min(2 * length, longest)

    def _record(self, steps: Steps) -> tuple[Status, str] | None:
        """Add these steps to the record, up to any at which the run ends."""
        steps, outcome = self._until_divergence(steps)
        window = Steps.join([self.checked, steps[steps.number % self.check_every == 0]])
        if self.watch and len(window) > 1 and (fired := self.watch(window)).any():
            steps = steps[steps.number <= window.number[1 + fired.argmax()]]
            outcome = "stopped", repr(self.rule)
        self.checked = window[-1:]
        if len(steps):
            self.recorder.add(steps)
        if self.callback:
            for state in states(window):
                self.callback(state)
        return outcome

    def _until_divergence(self, steps: Steps) -> tuple[Steps, tuple[Status, str] | None]:
        """The steps up to the first that is too high, which is kept if it is finite."""
        finite = (np.abs(steps.cost) < 1e300) & np.isfinite(steps.gradient_norm)
        lost = ~finite | (steps.cost > self.ceiling)
        if not lost.any():
            return steps, None
        first = int(lost.argmax())
        return steps[: first + int(finite[first])], ("diverged", "")


def _is_stable(iteration: Iteration) -> bool | None:
    """Whether the run must converge or must diverge; None where the curvature does not say."""
    optimizer, cost = iteration.optimizer, iteration.cost
    if not (isinstance(optimizer, Optimizer) and isinstance(cost, QuadraticCost)):
        return None
    if iteration.batches or not cost.objective.is_quadratic or optimizer.constant_rate is None:
        return None
    limit = optimizer.stable_rate(cost.curvatures.largest)
    return None if limit is None else optimizer.constant_rate <= limit
