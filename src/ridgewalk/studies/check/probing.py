"""Calling a student's gradient, whichever shape of θ it was written for."""

import inspect
import math
from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from ridgewalk.errors import InputError
from ridgewalk.numerics.arrays import Array
from ridgewalk.solve.problem import Problem

POINTS = 8


def probe(problem: Problem, gradient: Callable[[Array], ArrayLike]) -> tuple[Array, Array]:
    """Test points, with an intercept if the function wants one, and its value at each."""
    _check_arguments(gradient)
    rng, p = np.random.default_rng(0), problem.size
    sd = problem.fitted_summary.sd
    size = (sd[-1] or 1) * problem.scales / np.where(sd[:-1] > 0, sd[:-1], 1)
    returns, failures = [], []
    for scale in (size, np.full(p + 1, np.median(size))):
        points = scale * rng.standard_normal((POINTS, len(scale)))
        for shape in (scale.shape, (len(scale), 1)):
            try:
                values = [gradient(point.reshape(shape).copy()) for point in points]
                found = np.array(values, np.float64).reshape(POINTS, -1)
            except Exception as failure:  # it may only be that θ has the wrong shape
                failures.append((shape, failure))
                continue
            if values[0] is not None and found.shape == points.shape:
                return points, np.where(np.isnan(found), math.inf, found)
            returned = "None" if values[0] is None else f"shape {np.shape(values[0])}"
            returns.append(f"For θ of shape {shape}, the gradient returned {returned}.")
    wanted = (
        f"It must take a vector of {p} slopes, or {p + 1} numbers with the intercept, and return "
        "as many."
    )
    if returns:
        raise InputError(f"{returns[0]} {wanted}")
    # NumPy says that a size is wrong with these two, so any other error is the telling one.
    shape, error = min(failures, key=lambda each: isinstance(each[1], ValueError | IndexError))
    raise InputError(
        f"For θ of shape {shape}, the gradient raised {type(error).__name__}: {error}. {wanted}"
    ) from error


def _check_arguments(gradient: Callable[..., ArrayLike]) -> None:
    try:
        inspect.signature(gradient).bind(None)
    except ValueError:  # a compiled function may have no signature to read
        return
    except TypeError:
        raise InputError(
            "The gradient must take θ alone. Wrap it: lambda theta: gradient(X, y, theta)."
        ) from None
