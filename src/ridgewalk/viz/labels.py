"""Names for the results that share a picture."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import fields
from typing import Any, TypeAlias

from ridgewalk.descent.optimizers import EPSILON, ConjugateGradient, Optimizer, short
from ridgewalk.descent.schedules import LineSearch, Schedule
from ridgewalk.descent.trace import Trace
from ridgewalk.errors import InputError
from ridgewalk.solve.problem import Problem
from ridgewalk.solve.solution import Solution

Traces: TypeAlias = Trace | Sequence[Trace] | Mapping[str, Trace]
_RAISED = str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹")


def labelled(results: Any) -> dict[str, Any]:
    """One result, a list or a dict of them, as a dict with a different label for each."""
    if isinstance(results, Mapping):
        return {str(label): result for label, result in results.items()}
    results = results if isinstance(results, list | tuple) else [results]
    labels = list(map(_label, results))
    labels = [f"{a} ({k})" if labels.count(a) > 1 else a for k, a in enumerate(labels, 1)]
    return dict(zip(labels, results, strict=True))


def labelled_traces(traces: Traces) -> dict[str, Trace]:
    """As `labelled`, and the label of a run that diverged says so."""
    named = labelled(traces)
    if not named or not all(isinstance(trace, Trace) for trace in named.values()):
        raise InputError(
            "This draws traces. Pass one or more from rw.descend, or make one of your own path "
            "with rw.Trace.from_path(problem, path)."
        )
    return {label + " (diverged)" * (t.status == "diverged"): t for label, t in named.items()}


def penalties(problem: Problem) -> str:
    """Such as "least squares" or "alpha = 25"."""
    given = {"alpha": problem.stated.alphas[0], "l1": problem.l1}
    said = ", ".join(f"{k} = {value:.4g}" for k, value in given.items() if value) or "least squares"
    return f"{said} within bounds" if problem.stated.bounds else said


def heading(problem: Problem) -> str:
    """The `penalties` as a title. The names of arguments keep their small letter."""
    return penalties(problem).replace("least", "Least")


def coefficient_kind(problem: Problem) -> str:
    """What to call an entry of θ."""
    return "standardised coefficient" if problem.penalty.standardize else "coefficient"


def _label(result: object) -> str:
    if isinstance(result, Trace):
        return ", ".join(run_settings(result))
    if isinstance(result, Problem):
        return penalties(result)
    return "solution" if isinstance(result, Solution) else " ".join(repr(result).split())


def run_settings(trace: Trace) -> list[str]:
    """The optimiser's name in words, then each setting that `descend` needs to repeat the run."""
    optimizer = trace.optimizer
    if not isinstance(optimizer, Optimizer):
        return [trace.label]
    said = [optimizer.title or optimizer.name]
    for field in fields(optimizer):
        value = getattr(optimizer, field.name)
        if field.name == "learning_rate":
            said += [] if isinstance(optimizer, ConjugateGradient) else [_rate(value)]
        elif value != (EPSILON if field.name == "epsilon" else field.default):
            said.append(field.name if value is True else f"{field.name} {short(value)}")
    if trace.batch_size:
        said.append(f"batches of {trace.batch_size:,}")
        said += [] if trace.seed == 0 else [f"seed {trace.seed}"]
    return said if trace.proximal else [*said, "subgradient"]


def _rate(rate: Any) -> str:
    if isinstance(rate, Schedule):
        values = (short(value) for value in vars(rate).values() if value is not None)
        return f"rate {type(rate).__name__}({', '.join(values)})"
    if isinstance(rate, LineSearch):
        return "line search"
    return f"rate {getattr(rate, '__name__', 'by a function') if callable(rate) else short(rate)}"


def readable(names: Sequence[str]) -> list[str]:
    """Terms as a textbook writes them: x and x² for x0 and x0^2, where there is no x1."""
    one_column = all(re.fullmatch(r"x0(\^\d+)?|intercept", name) for name in names)
    names = [name.replace("x0", "x") for name in names] if one_column else names
    return [re.sub(r"\^(\d+)\b", lambda power: power[1].translate(_RAISED), n) for n in names]
