"""Check a student's own code against the exact answer, and recognise the usual slips."""

from collections.abc import Callable
from typing import Any

from numpy.typing import ArrayLike

from ridgewalk.descent.trace import Trace
from ridgewalk.errors import InputError
from ridgewalk.numerics.arrays import Array
from ridgewalk.solve.problem import Problem
from ridgewalk.solve.solution import Solution
from ridgewalk.studies.check.coefficients import check_coefficients
from ridgewalk.studies.check.finding import Check
from ridgewalk.studies.check.gradients import check_gradient


def check(
    problem: Problem,
    gradient: Callable[[Array], ArrayLike] | ArrayLike | Trace | Solution | Any = None,
    *,
    coef: ArrayLike | None = None,
    theta: ArrayLike | None = None,
) -> Check:
    """Say whether your gradient or your answer is right for this problem, and if not, why not.

    Give one of the three. Each may have the intercept as an extra entry, first or last.

    Args:
        gradient: Your function θ → ∇J(θ). An array here is taken as `coef`, and so is a
            trace, a solution or a fitted estimator.
        coef: Your coefficients, in the data's own units.
        theta: Your coefficients in the descent's coordinates: standardised, if the problem is.

    Examples:
        >>> problem = Problem([0, 1, 2, 3], [1, 2, 5, 10])
        >>> check(problem, lambda theta: 2 * problem.gradient(theta)).slips
        ('factor of 2',)
    """
    given = [each for each in (gradient, coef, theta) if each is not None]
    if len(given) != 1:
        raise InputError("Give exactly one thing to check: gradient, coef or theta.")
    problem = problem.densified()
    if callable(given[0]):
        return check_gradient(problem, given[0])
    values, standardized = _answer(given[0], standardized=theta is not None)
    return check_coefficients(problem, values, standardized=standardized)


def _answer(given: Any, *, standardized: bool) -> tuple[ArrayLike, bool]:
    """The coefficients that a result holds, and whether they are in the descent's coordinates."""
    if isinstance(given, Trace) and not isinstance(given.problem, Problem):
        return given.theta, True
    if isinstance(given, Trace | Solution):
        return given.coef, False
    if hasattr(given, "fit") and not hasattr(given, "coef_"):
        raise InputError(f"This {type(given).__name__} has no coef_. Fit it, or pass coefficients.")
    return getattr(given, "coef_", given), standardized
