"""Check a student's own code against the exact answer, and recognise the usual slips."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ridgewalk.descent.optimizers import Optimizer
from ridgewalk.descent.trace import Trace
from ridgewalk.errors import InputError
from ridgewalk.options import check_kind
from ridgewalk.solve.problem import Problem
from ridgewalk.solve.solution import Solution
from ridgewalk.studies.check.coefficients import check_coefficients
from ridgewalk.studies.check.descents import from_the_path
from ridgewalk.studies.check.estimators import check_estimator
from ridgewalk.studies.check.finding import Check
from ridgewalk.studies.check.functions import check_function
from ridgewalk.studies.check.setups import Data
from ridgewalk.studies.check.steps import check_step


def check(
    problem: Problem,
    gradient: Callable[..., ArrayLike] | ArrayLike | Trace | Solution | Any = None,
    *,
    coef: ArrayLike | None = None,
    theta: ArrayLike | None = None,
    cost: Callable[..., ArrayLike] | None = None,
    step: Callable[..., Any] | None = None,
    optimizer: Optimizer | str | None = None,
) -> Check:
    """Say whether your code or your answer is right for this problem, and if not, why not.

    Give one thing to check. It is judged in the problem's `convention`, and may have the intercept
    as an extra entry of θ, first or last.

    Args:
        gradient: Your function of `(theta)` or `(X, y, theta)`. An array here is taken as `coef`.
            A trace, a solution, or a fitted estimator or pipeline may stand here too.
        coef: Your coefficients, in the data's own units.
        theta: Your coefficients in the descent's coordinates: standardised, if the problem is.
        cost: Your cost, as a function of `(theta)` or `(X, y, theta)`.
        step: Your function that returns the next θ, from `(theta, gradient, state)`, `(theta)` or
            `(X, y, theta)`.
        optimizer: What the step should match, such as `Adam(0.1)`; by default plain descent.

    Examples:
        >>> problem = Problem([0, 1, 2, 3], [1, 2, 5, 10])
        >>> check(problem, lambda X, y, theta: 2 * X.T @ (X @ theta - y) / len(y)).slips
        ('factor of 2',)
    """
    check_kind(problem, Problem, "problem")
    given = [each for each in (gradient, coef, theta, cost, step) if each is not None]
    if len(given) != 1:
        raise InputError("Give exactly one thing to check: gradient, coef, theta, cost or step.")
    if optimizer is not None and step is None:
        raise InputError("optimizer says what a step should match. Give your function as step=.")
    for name, function in (("cost", cost), ("step", step)):
        if function is not None and not callable(function):
            raise InputError(f"{name} is of type {type(function).__name__}. Give your function.")
    problem.check_one_target()
    problem.penalty.check_plain("check")
    problem, work = problem.densified(), given[0]
    with np.errstate(all="ignore"):  # wrong code overflows, which the result then says
        if step is not None:
            return check_step(problem, step, optimizer)
        if callable(getattr(work, "fit", None)):
            return check_estimator(Data(problem), work)
        if callable(work):
            return check_function(problem, work, None if cost is None else "cost")
        if isinstance(work, Trace):
            return _check_trace(Data(problem), work)
        if isinstance(work, Solution):
            return check_coefficients(Data(problem), work.coef, standardized=False)
        if np.asarray(work, object).ndim == 0 and not isinstance(work, int | float | np.number):
            raise InputError(
                f"There is no checking a {type(work).__name__}. Give a function, an array of "
                "coefficients, a trace, or a fitted estimator."
            )
        return check_coefficients(Data(problem), work, standardized=theta is not None)


def _check_trace(data: Data, trace: Trace) -> Check:
    own = trace.problem
    if not isinstance(own, Problem):
        end = check_coefficients(data, trace.theta, standardized=True)
        return end if end.ok else from_the_path(data, trace, end)
    values = np.append(trace.theta[0], trace.coef) if own.descends_intercept else trace.coef
    end = check_coefficients(data, values, standardized=False)
    if end.ok:
        return end
    if trace.optimizer is not None:  # it ran on its own problem, which may be another one
        aim = check_coefficients(data, own.solution.coef, standardized=False)
        if not aim.ok:
            return Check(aim.subject, aim.slips, end.error, aim.note)
    return from_the_path(data, trace, end)
