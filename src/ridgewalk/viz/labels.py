"""Names for the results that share a picture."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

from ridgewalk.descent.trace import Trace
from ridgewalk.errors import InputError
from ridgewalk.solve.problem import Problem
from ridgewalk.solve.solution import Solution

Traces: TypeAlias = Trace | Sequence[Trace] | Mapping[str, Trace]


def labelled(results: Any) -> dict[str, Any]:
    """One result, a list or a dict of them, as a dict with a different label for each."""
    if isinstance(results, Mapping):
        return {str(label): result for label, result in results.items()}
    results = results if isinstance(results, list | tuple) else [results]
    plain = Counter(map(_label, results))
    labels = [_label(each) + (_rate(each) if plain[_label(each)] > 1 else "") for each in results]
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
    given = {"alpha": problem.alphas[0], "l1": problem.l1}
    return ", ".join(f"{k} = {value:.4g}" for k, value in given.items() if value) or "least squares"


def _label(result: object) -> str:
    if isinstance(result, Trace):
        return result.label
    if isinstance(result, Problem):
        return penalties(result)
    return "solution" if isinstance(result, Solution) else " ".join(repr(result).split())


def _rate(result: object) -> str:
    rate = getattr(getattr(result, "optimizer", None), "learning_rate", None)
    return f", rate {rate:.3g}" if isinstance(rate, int | float) else ""
