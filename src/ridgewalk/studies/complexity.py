"""Training and validation error as the model, or the data, grows."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ridgewalk.data.inputs import check_count, check_penalties
from ridgewalk.errors import InputError, quietly
from ridgewalk.numerics.arrays import Array, Indices
from ridgewalk.selection.folds import Folds, Splits, plan
from ridgewalk.selection.grid import lasso_grid
from ridgewalk.selection.scores import Scores
from ridgewalk.selection.validate import Penalty, alphas_beside, scorer
from ridgewalk.solve.problem import Problem
from ridgewalk.studies.results import DegreeMap, ErrorCurve

DEGREES = range(1, 11)


def whole_numbers(values: Iterable[int], name: str) -> Indices:
    if not isinstance(values, Iterable):
        raise InputError(f"{name} is {values!r}. Give several, such as range(1, 16).")
    numbers = [
        check_count(value, f"One of the {name}") for value in np.ravel(list(values)).tolist()
    ]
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
    penalty: Penalty = "alpha",
    seed: int = 0,
) -> DegreeMap:
    """The errors at each degree and each value of one penalty; by default, one for each decade."""
    values, fixed_alphas, cv = (
        whole_numbers(degrees, "degrees"),
        alphas_beside(problem, penalty),
        _reusable(cv),
    )
    if alphas is None:
        design = problem.with_degree(int(values.max())).design
        size = (
            design.spectrum.s[design.free_directions] ** 2
            if fixed_alphas is None
            else lasso_grid(design, fixed_alphas)[-1]
        )
        alphas = 10.0 ** np.arange(-10 if fixed_alphas is None else -6, 1) * 10 ** np.round(
            np.log10(size)
        )
    penalties = check_penalties(alphas, "alphas")
    training, validation = [], []
    for each in map(problem.with_degree, values.tolist()):
        validation.append(
            scorer(each.design, cv, fixed_alphas, seed=seed)[1](penalties).mse.mean(axis=1)
        )
        training.append(
            [_training_error(each.with_penalty(**{penalty: a})) for a in penalties.tolist()]
        )
    return DegreeMap(penalty, values, penalties, np.array(training), np.array(validation))


def learning_curve(
    problem: Problem, sizes: Iterable[int] | None = None, cv: Any = 5, *, seed: int = 0
) -> ErrorCurve:
    """The errors when each training side is cut down to each number of rows."""
    rows, rng = problem.design.rows, np.random.default_rng(seed)
    folds = plan(rows, cv, seed=seed)
    whole = folds.splits(rows.collect(folds.label)) if isinstance(folds, Folds) else folds
    splits = [(rng.permutation(train), test) for train, test in whole]
    most = min(len(train) for train, _ in splits)
    if sizes is None:
        least = min(max(2 * problem.design.features + 2, 5), max(most // 4, 1))
        sizes = np.unique(np.geomspace(least, most, 10).round())
    values = whole_numbers(sizes, "sizes")
    if values.max() > most:
        raise InputError(f"A training side has only {most:,} rows. Give sizes up to that.")

    def errors(size: int, held_out: bool) -> Scores:
        cut = Splits((train[:size], test if held_out else train[:size]) for train, test in splits)
        return _held_out(problem, cut, seed)

    training, _ = _means([errors(size, False) for size in values])
    return ErrorCurve(
        "training rows", values, training, *_means([errors(size, True) for size in values])
    )


def _reusable(cv: Any) -> Any:
    """A generator of splits would be used up by the first degree."""
    return list(cv) if hasattr(cv, "__next__") else cv


def _held_out(problem: Problem, cv: Any, seed: int) -> Scores:
    design = problem.design if problem.alphas.any() or problem.l1 else problem.design.least_squares
    score = scorer(design, cv, problem.alphas if problem.l1 else None, seed=seed)[1]
    return score(np.array([problem.l1]) if problem.l1 else problem.alphas[:1])


def _training_error(problem: Problem) -> float:
    with quietly():  # about the coefficients, which are not asked for
        return float(np.mean(problem.solve().rss) / problem.design.summary.weight)


def _means(scores: list[Scores]) -> tuple[Array, Array]:
    return np.array([s.mse.mean() for s in scores]), np.array([s.se.mean() for s in scores])
