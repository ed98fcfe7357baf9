"""Checking a gradient or a cost, from its values at a few points."""

import math
from collections.abc import Callable
from typing import Any, get_args

import numpy as np

from ridgewalk.numerics.arrays import Array
from ridgewalk.solve.notation import Convention, Notation
from ridgewalk.solve.problem import Problem
from ridgewalk.studies.check.explanations import FORMULAS
from ridgewalk.studies.check.finding import UNKNOWN, Check
from ridgewalk.studies.check.fitting import Explanation, Sample, explain
from ridgewalk.studies.check.forms import Kind, losses, penalties
from ridgewalk.studies.check.probing import Calling, Unusable, best_reading
from ridgewalk.studies.check.setups import Data, Setup
from ridgewalk.studies.check.signatures import Signature

EXACT = 1e-13
TIGHT, LOOSE = 1e-7, 1e-5  # what dividing by sd + 1e-8 leaves; what finite differences leave
NO_HALF = "If your course's cost has no half, yours is right for that cost: halve your rate."
UNTESTED = "The penalty is about that small, so it is not tested. Check with a larger penalty too."
WEIGHTED = " Each row counts by its weight, and n is their sum."


def check_function(problem: Problem, function: Callable[..., Any], kind: Kind | None) -> Check:
    """If `kind` is None, a function that returns one number is taken for a cost."""
    signature = Signature.of(function, kind or "gradient")

    def as_kind(calling: Calling, kind: Kind) -> Check:
        count = calling.size if kind == "gradient" else 1
        return judge(calling, kind, lambda theta: calling.numbers(calling(theta), count))

    def verdict(calling: Calling) -> Check:
        if kind:
            return as_kind(calling, kind)
        if calling.size == 1:
            gradient, cost = as_kind(calling, "gradient"), as_kind(calling, "cost")
            return cost if cost.ok or cost.rank[:2] < gradient.rank[:2] else gradient
        try:
            return as_kind(calling, "gradient")
        except Unusable as failure:
            try:
                return as_kind(calling, "cost")
            except Unusable:
                raise failure from failure.__cause__

    return best_reading(Data(problem), signature, kind or "gradient", verdict)


def judge(calling: Calling, kind: Kind, function: Callable[[Array], Array]) -> Check:
    problem, subject = calling.data.problem, f"Your {kind} is"
    right = [setup for setup in calling.setups if not setup.slips]

    def sample_near(setup: Setup | None) -> tuple[Sample, Setup]:
        points = calling.points(setup)
        values = np.array([function(point) for point in points])
        each = [(_sample(kind, s, points, values), s) for s in right or calling.setups]
        return min(each, key=lambda pair: pair[0].miss(_expected(kind, pair[1], points)))

    sample, setup = sample_near(None)
    if calling.size > problem.size:
        sample, setup = sample_near(setup)
    if not np.abs(sample.values).max() < 1e150:
        return Check(subject, ("not finite",), math.inf)
    terms, expected = _terms(kind, setup, sample.points), _expected(kind, setup, sample.points)
    error = sample.miss(expected)
    if right and error <= EXACT:
        return Check(subject, (), error, _passed(calling, setup))
    if np.abs((function(sample.points[0]) - sample.values[0]) / sample.size).max() > LOOSE:
        return Check(subject, ("not repeatable",), error)
    if np.array_equal(sample.values, np.trunc(expected)):
        return Check(subject, ("integers" if sample.values.any() else "always zero",), error)

    # The smallest term sets the tolerance, unless the function's own rounding is larger.
    rounding = _rounding(function, sample)
    smallest = min((np.abs(t / sample.size).max() for t in terms if t.any()), default=1.0)
    loosest = np.clip(10 * rounding, LOOSE, 1e-3)
    tolerance = np.clip(max(smallest / 100, 1e6 * rounding), TIGHT, loosest)
    close = bool(right) and error <= tolerance
    allowed = max(smallest / 100, 1000 * rounding, EXACT)
    if close and _third_difference(function, sample, setup) > allowed:
        close = False
    # A cause must explain the difference far better than rounding could by chance.
    within = min(max(error / 1000, EXACT), LOOSE) if right else LOOSE
    cause = explain(problem, sample, calling.setups, within)
    # Rounding can look like an odd multiple, and so can other data if all curvatures are equal.
    doubtful = close and (rounding > EXACT or problem.standard.curvature.condition < 1.01)
    if cause and cause.slips and not (doubtful and cause.unusual):
        return Check(subject, cause.slips, error, _note(problem, kind, setup, cause))
    if not close:
        return Check(subject, UNKNOWN, error, _formula(problem, kind))
    return Check(subject, (), error, UNTESTED if smallest < 10 * error else _passed(calling, setup))


def _terms(kind: Kind, setup: Setup, points: Array) -> list[Array]:
    _, loss = next(losses(kind, setup, points))
    _, ridge, lasso = next(penalties(kind, setup, points))
    return [loss, setup.ridge * ridge, setup.l1 * lasso]


def _expected(kind: Kind, setup: Setup, points: Array) -> Array:
    return np.asarray(np.sum(_terms(kind, setup, points), axis=0))


def _sample(kind: Kind, setup: Setup, points: Array, values: Array) -> Sample:
    size = np.abs(_terms(kind, setup, points)).max(axis=1).sum(axis=0)
    if kind == "gradient":  # a column that centring has emptied has no size of its own
        size[~setup.X.any(axis=0)] = size.max()
    return Sample(kind, points, values, np.where(size > 0, size, size.max() or 1))


def _rounding(function: Callable[[Array], Array], sample: Sample) -> float:
    """A fourth difference over so short a way leaves nothing of a smooth function but rounding."""
    values = [function(sample.points[0] * (1 + 1e-5 * k)) / sample.size for k in range(7)]
    return float(np.nan_to_num(np.abs(np.diff(values, 4, axis=0)).max() / 8))


def _third_difference(function: Callable[[Array], Array], sample: Sample, setup: Setup) -> float:
    """The error's third difference along a line. Slightly different data change a cost by a
    quadratic, which has none, so this much is the formula's fault."""
    line = np.linspace(sample.points[0], -1.2 * sample.points[0], 6)
    errors = np.array([function(point) for point in line]) - _expected(sample.kind, setup, line)
    return float(np.abs(np.diff(errors / sample.size, 3, axis=0)).max())


def _passed(calling: Calling, setup: Setup) -> str:
    """Which data a function was right for, where its author may have had others in mind."""
    problem = calling.data.problem
    if calling.X is None or not problem.policy.fit_intercept or problem.penalty.is_zero:
        return ""
    if calling.signature.takes("intercept"):
        return ""
    if calling.size > problem.size:
        return f"That is with the intercept as θ[{setup.intercept.argmax()}]."
    return (
        'That is with X and y centred. To check it with an intercept, use fit_intercept="descend".'
    )


def _formula(problem: Problem, kind: Kind) -> str:
    present = (True, problem.alphas[0], problem.l1)
    terms = [t for t, used in zip(FORMULAS[kind][problem.convention], present, strict=True) if used]
    weights = "" if problem.summary.weight == problem.summary.count else WEIGHTED
    return (
        f'With convention="{problem.convention}" the {kind} is {" + ".join(terms)}, where '
        f"r = Xθ − y.{weights}"
    )


def _note(problem: Problem, kind: Kind, setup: Setup, cause: Explanation) -> str:
    sentences = [_formula(problem, kind)]
    loss, ridge, lasso = cause.multiples
    if "factor" in cause.slips:
        sentences.append(f"Your squared errors' term is {loss.value:.4g} times that.")
    n = problem.summary.weight
    if "factor of 2" in cause.slips and setup.size == 2 and loss.near(0.5, n / 2):
        divisor = "X.size" if loss.near(0.5) else "len(theta)"
        sentences.append(f"With two coefficients, dividing by {divisor} in place of n does that.")
    if "wrong penalty" in cause.slips and setup.ridge and not ridge.near(setup.ridge):
        sentences.append(f"Your ridge term is {ridge.value / setup.ridge:.4g} times that.")
    doubled = cause.slips == ("factor of 2",) and loss.near(2)
    if doubled and kind == "gradient" and problem.cost_scale == 1:
        sentences.append(NO_HALF)
    sizes = {"factor of 2", "factor of n", "uneven factor", "penalty factor of 2"}
    if set(cause.slips) <= sizes | {"mean-scale penalty", "penalty over n"}:
        for name in get_args(Convention):
            scale, alpha = Notation(name).cost_scale(n), Notation(name).alpha_scale(n)
            same = loss.near(scale / problem.cost_scale) and lasso.near(setup.l1)
            if same and ridge.near(problem.alpha * alpha * scale / n):
                sentences.append(f'Yours is right for a problem with convention="{name}".')
                break
    return " ".join(sentences)
