"""Where a problem has more than one right answer: constant and dependent columns."""

import numpy as np

from ridgewalk.numerics.arrays import Array, Mask
from ridgewalk.solve.problem import Problem


def constants(problem: Problem) -> Mask:
    """The columns, such as one of ones, that can carry the intercept."""
    return np.asarray((problem.summary.sd[:-1] == 0) & (problem.means != 0))


def free_part(problem: Problem, theta: Array, reference: Array) -> Array:
    """The part of θ − reference that makes θ no worse an answer."""
    carried = constants(problem) * (theta - reference)
    theta, l1 = theta - carried, problem.objective.l1
    if problem.alpha:
        return carried
    idle = problem.curvature.unseen(theta - reference)
    return carried + idle * (l1 @ np.abs(theta) <= (1 + 1e-6) * l1 @ np.abs(theta - idle))


def spans_intercept(problem: Problem) -> bool:
    """Whether columns add up to a constant at no cost, as a full set of indicators does."""
    means = problem.means / problem.scales
    left = np.linalg.norm(problem.curvature.unseen(means))
    return not (problem.alpha or problem.l1) and bool(left > 1e-8 * (np.linalg.norm(means) + 1))
