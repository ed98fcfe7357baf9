"""An unfinished descent is judged by its intercept as well as by its slopes."""

import numpy as np
import pytest

import ridgewalk as rw

rng = np.random.default_rng(1)
X = rng.normal(size=(80, 2)) @ [[1, 0.7], [0, 0.7]]
X = (X - X.mean(axis=0)) / X.std(axis=0)
Y, A = 370 + X @ [60, 10] + 30 * rng.normal(size=80), np.insert(X, 0, 1, axis=1)
PROBLEM = rw.Problem(X, Y, alpha=5, fit_intercept="descend")


def walk(steps, rate=0.01, penalised=(0, 1, 1), moved=(1, 1, 1), factor=1):
    path = [np.zeros(3)]
    for _ in range(steps):
        gradient = (A.T @ (A @ path[-1] - Y) + 5 * path[-1] * penalised) / 80
        path.append(path[-1] - rate * factor * gradient * moved)
    return path


@pytest.mark.parametrize("steps", [100, 600])
@pytest.mark.parametrize(
    ("slip", "named"),
    [
        ({}, ()),
        ({"penalised": (1, 1, 1)}, ("penalised intercept",)),
        ({"moved": (0, 1, 1)}, ("stray intercept",)),
    ],
)
def test_more_steps_are_all_the_advice_only_where_they_would_help(steps, slip, named):
    found = rw.check(PROBLEM, theta=walk(steps, **slip)[-1])
    assert found.slips == (*named, "not converged")
    assert rw.check(PROBLEM, theta=walk(10_000, **slip)[-1]).ok == (not named)


def test_the_error_counts_an_intercept_that_is_wrong():
    assert rw.check(PROBLEM, theta=walk(600, moved=(0, 1, 1))[-1]).error > 0.5


def test_centred_features_are_not_blamed_where_the_problem_has_them():
    trace = rw.Trace.from_path(PROBLEM, walk(500, 0.1, moved=(0, 1, 1)))
    assert rw.check(PROBLEM, trace).slips == ("idle intercept",)


def test_a_path_cannot_tell_the_rate_from_a_factor_on_the_gradient():
    said = str(rw.check(PROBLEM, rw.Trace.from_path(PROBLEM, walk(10, 0.1, factor=80))))
    assert "Each step is 8 times the gradient" in said
    assert "too large by a factor" in said
