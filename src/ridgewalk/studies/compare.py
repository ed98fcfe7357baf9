"""Closed forms and optimisers side by side."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from ridgewalk.descent.cost import QuadraticCost
from ridgewalk.descent.optimizers import Optimizer, Stepper, as_optimizer
from ridgewalk.descent.run import descend, uninterrupted
from ridgewalk.descent.trace import Trace
from ridgewalk.display import Backend, Grid, Tabular, frame
from ridgewalk.errors import InputError
from ridgewalk.numerics.arrays import Array
from ridgewalk.numerics.frozen import Frozen
from ridgewalk.options import check_kind
from ridgewalk.selection.search import cross_validate
from ridgewalk.solve.penalty import PenaltyName
from ridgewalk.solve.problem import Problem
from ridgewalk.viz.labels import run_settings

Strength = float | Literal["tuned"]
COLUMNS = ("model", "method", "status", "steps", "error", "zeros")


@dataclass(frozen=True, eq=False)
class Entry(Frozen):
    model: str
    method: str
    status: str
    steps: int | None
    error: float  # the mean squared error of θ, in the descent's coordinates
    zeros: int
    coef: Array
    trace: Trace | None


@dataclass(frozen=True, eq=False, repr=False)
class Comparison(Tabular):
    """Printing it gives the table."""

    entries: tuple[Entry, ...]
    against: str

    @property
    def best(self) -> Entry:
        """The entry of least error; of equals, the first."""
        return min(self.entries, key=lambda entry: float(f"{entry.error:.6g}"))

    def to_frame(self, backend: Backend = "polars") -> Any:
        return frame({name: [getattr(e, name) for e in self.entries] for name in COLUMNS}, backend)

    def grid(self) -> Grid:
        entries = self.entries
        rows = [[e.model, e.method, e.status, e.steps, f"{e.error:.4e}", e.zeros] for e in entries]
        return Grid(COLUMNS, rows, 3, f"Mean squared coefficient error against {self.against}")


def compare(
    problem: Problem,
    optimizers: Sequence[Optimizer | Stepper | str] = ("gd",),
    *,
    alphas: Sequence[Strength] | None = None,
    l1s: Sequence[Strength] = (),
    truth: ArrayLike | None = None,
    batch_sizes: Sequence[int | None] = (None,),
    **options: Any,
) -> Comparison:
    """Solve each model exactly and by each optimiser, and measure how close each came.

    Args:
        alphas: Ridge penalties: 0 is least squares, and "tuned" is chosen by validation. With no
            `alphas` or `l1s`, the problem is taken as it is.
        l1s: Lasso penalties, likewise.
        truth: The true coefficients. Without them, errors are from each model's own optimum.
        batch_sizes: Each optimiser runs at each; None is the full batch.
        options: For `descend`, such as `max_steps` or `stop`.
    """
    check_kind(problem, Problem, "problem")
    plain, chosen = problem.with_penalty(0.0, 0.0), list(map(as_optimizer, _listed(optimizers)))
    models = [_model(plain, "alpha", value) for value in _listed(() if alphas is None else alphas)]
    models += [_model(plain, "l1", value) for value in _listed(l1s)]
    sizes = _listed(batch_sizes)
    entries = []
    for name, posed in models or [(_name(problem), problem)]:
        reference, exact = QuadraticCost(posed, None).reference(truth), posed.solve()
        method = "closed form" if posed.penalty.is_linear else "active set"
        status = "exact" if exact.converged else "not converged"
        found: list[tuple[str, str, Array, Trace | None]] = [(method, status, exact.theta, None)]
        for optimizer in chosen:
            searches = isinstance(optimizer, Optimizer) and optimizer.searches
            for size in sizes:
                if not (searches and (posed.l1 or size)):
                    trace = uninterrupted(descend(posed, optimizer, batch_size=size, **options))
                    label = ", ".join(run_settings(trace))
                    found.append((label, trace.status, trace.theta, trace))
        for method, status, theta, run in found:
            error, zeros = float(np.mean((theta - reference) ** 2)), int(np.sum(theta == 0))
            steps, coef = run.steps if run else None, posed.split(theta)[1]
            entries.append(Entry(name, method, status, steps, error, zeros, coef, run))
    against = "each model's optimum" if truth is None else "the true coefficients"
    return Comparison(tuple(entries), against)


def _listed(values: Any) -> list[Any]:
    """One value stands for a list of one."""
    several = isinstance(values, Iterable) and not isinstance(values, str)
    return list(values) if several else [values]


def _model(plain: Problem, penalty: PenaltyName, value: Strength) -> tuple[str, Problem]:
    if isinstance(value, str) and value != "tuned":
        raise InputError(f"{penalty} is {value!r}. Give a number, or 'tuned'.")
    size = cross_validate(plain, penalty=penalty).alpha if isinstance(value, str) else value
    problem = plain.with_penalty(l1=size) if penalty == "l1" else plain.with_penalty(alpha=size)
    return _name(problem) + " (tuned)" * isinstance(value, str), problem


def _name(problem: Problem) -> str:
    ridge, lasso = f"alpha {problem.stated.alphas[0]:.3g}", f"l1 {problem.l1:.3g}"
    if problem.alphas[0]:
        name = f"elastic net, {ridge}, {lasso}" if problem.l1 else f"ridge, {ridge}"
    else:
        name = f"lasso, {lasso}" if problem.l1 else "least squares"
    return f"{name} within bounds" if problem.stated.bounds else name
