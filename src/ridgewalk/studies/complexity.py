"""Training and validation error as the model, or the data, grows."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ridgewalk.data.inputs import check_penalties
from ridgewalk.errors import InputError
from ridgewalk.numerics.arrays import Array, Indices
from ridgewalk.options import check_count
from ridgewalk.selection.criteria import ridge_spectrum
from ridgewalk.selection.folds import Splits, splits_of
from ridgewalk.selection.grid import lasso_grid
from ridgewalk.selection.plan import ValidationPlan, check_varies
from ridgewalk.selection.scores import Scores
from ridgewalk.solve.penalty import PenaltyName
from ridgewalk.solve.problem import Problem
from ridgewalk.studies.results import DegreeMap, ErrorCurve

DEGREES = range(1, 11)


def whole_numbers(values: Iterable[int], name: str) -> Indices:
    if not isinstance(values, Iterable):
        raise InputError(f"{name} is {values!r}. Give several, such as range(1, 16).")
    numbers = [check_count(n, f"One of the {name}") for n in np.ravel(list(values)).tolist()]
    return check_penalties(numbers, name).astype(np.intp)


def degree_curve(
    problem: Problem, degrees: Iterable[int] = DEGREES, cv: Any = 5, *, seed: int = 0
) -> ErrorCurve:
    """The errors at each degree, under the problem's penalty. `cv` is as in `cross_validate`."""
    values = whole_numbers(degrees, "degrees")
    posed, cv = [problem.with_degree(degree) for degree in values.tolist()], _reusable(cv)
    scores = [_held_out(each, cv, seed) for each in posed]
    training = np.array([_training_error(each) for each in posed])
    return ErrorCurve("degree", values, training, *_means(scores))


def degree_map(
    problem: Problem,
    degrees: Iterable[int] = DEGREES,
    alphas: ArrayLike | None = None,
    cv: Any = 5,
    *,
    penalty: PenaltyName = "alpha",
    seed: int = 0,
) -> DegreeMap:
    """The errors at each degree and each value of one penalty; by default, one for each decade."""
    values, cv = whole_numbers(degrees, "degrees"), _reusable(cv)
    check_varies(problem, penalty)
    if alphas is None:
        highest = problem.with_degree(int(values.max()))
        spectrum, decades = ridge_spectrum(highest), 10 if penalty == "alpha" else 6
        size = spectrum.s[spectrum.free :].max(initial=0) ** 2 or 1.0
        size = size if penalty == "alpha" else lasso_grid(highest)[-1]
        alphas = 10.0 ** (np.arange(-decades, 1) + np.round(np.log10(size)))
    penalties = check_penalties(alphas, "alphas")
    training, validation = [], []
    for each in map(problem.with_degree, values.tolist()):
        plan = ValidationPlan.of(each, cv, penalty, seed=seed)
        validation.append(plan.score(penalties).mse.mean(axis=1))
        training.append([_training_error(each.with_penalty(**{penalty: a})) for a in penalties])
    return DegreeMap(penalty, values, penalties, np.array(training), np.array(validation))


def learning_curve(
    problem: Problem, sizes: Iterable[int] | None = None, cv: Any = 5, *, seed: int = 0
) -> ErrorCurve:
    """The errors when each training side is cut down to each number of rows."""
    rows, rng = problem.rows, np.random.default_rng(seed)
    if isinstance(cv, str | None):
        raise InputError(f"cv is {cv!r}. A learning curve needs a number of folds, or splits.")
    whole = splits_of(rows, cv, seed=seed).listed(rows)
    splits = [(rng.permutation(train), test) for train, test in whole.pairs]
    most = min(len(train) for train, _ in splits)
    if sizes is None:
        least = min(max(2 * problem.size + 2, 5), max(most // 4, 1))
        sizes = np.unique(np.geomspace(least, most, 10).round())
    values = whole_numbers(sizes, "sizes")
    if values.max() > most:
        raise InputError(f"A training side has only {most:,} rows. Give sizes up to that.")

    def errors(size: int, held_out: bool) -> Scores:
        cut = Splits([(train[:size], test if held_out else train[:size]) for train, test in splits])
        return _held_out(problem, cut, seed)

    training, _ = _means([errors(size, False) for size in values])
    held_out = _means([errors(size, True) for size in values])
    return ErrorCurve("training rows", values, training, *held_out)


def _reusable(cv: Any) -> Any:
    """A generator of splits would be used up by the first degree."""
    return list(cv) if hasattr(cv, "__next__") else cv


def _held_out(problem: Problem, cv: Any, seed: int) -> Scores:
    return ValidationPlan.of(problem, cv, seed=seed).score_own()


def _training_error(problem: Problem) -> float:
    return float(np.mean(problem.solution.rss) / problem.summary.weight)


def _means(scores: list[Scores]) -> tuple[Array, Array]:
    return np.array([s.mse.mean() for s in scores]), np.array([s.se.mean() for s in scores])
