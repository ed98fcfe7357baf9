"""On a cost of the user's own, "converged" is checked against an optimum that is known."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import ridgewalk as rw

BOWL = rw.CostFunction(lambda t: np.cosh(t).sum(), np.sinh)


def squares(X, y):
    return rw.CostFunction(
        lambda t: np.mean((X @ t - y) ** 2) / 2, lambda t: X.T @ (X @ t - y) / len(y)
    )


@pytest.mark.parametrize("name", ["gd", "momentum", "adam", "cg"])
@pytest.mark.parametrize("scale", [1e3, 1e5, 1e7])
@pytest.mark.parametrize("p", [2, 60])
def test_an_unscaled_column_does_not_hide_the_others(name, scale, p):
    X, coef = np.random.default_rng(0).normal(size=(200, p)), np.linspace(1, 5, p)
    X[:, 0] *= scale
    trace = rw.descend(squares(X, X @ coef), name, start=np.zeros(p), max_steps=400)
    if trace.status == "converged":
        assert_allclose(trace.theta, coef, rtol=2e-8)
    else:
        assert (name, scale) != ("cg", 1e3)
        assert str(trace).startswith("Not converged after 400 steps")
        assert rw.Trace.from_path(trace.problem, trace.path).status == "max_steps"


def test_a_steep_start_does_not_end_the_run_early():
    trace = rw.descend(BOWL, rw.GradientDescent(rw.LineSearch()), start=[25, 1])
    assert trace.status == "converged"
    assert_allclose(trace.theta, 0, atol=1e-8)
    stopped = rw.descend(BOWL, trace.optimizer, start=[25, 1], stop=rw.GradientNorm(100))
    assert stopped.status == "stopped"


@pytest.mark.parametrize("name", ["gd", "momentum", "cg"])
@pytest.mark.parametrize("seed", range(3))
def test_any_point_on_a_level_floor_has_converged(name, seed):
    rng = np.random.default_rng(seed)
    X, y = rng.normal(size=(50, 3)) @ rng.normal(size=(3, 8)), rng.normal(size=50)
    trace = rw.descend(squares(X, y), name, start=rng.normal(size=8), max_steps=5000)
    assert trace.status == "converged"
    assert_allclose(X @ trace.theta, X @ np.linalg.lstsq(X, y)[0], atol=1e-6)


def test_a_start_at_the_optimum_has_converged():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(50, 3)), rng.normal(size=50)
    trace = rw.descend(squares(X, y), start=np.linalg.lstsq(X, y)[0], max_steps=10)
    assert (trace.status, trace.steps) == ("converged", 0)


@pytest.mark.parametrize(
    ("cost", "gradient", "start", "least"),
    [
        (lambda t: (t[0] * t[1] - 1) ** 2, lambda t: 2 * (t[0] * t[1] - 1) * t[::-1], [2, 1], 0),
        (lambda t: np.maximum(1 - t, 0).sum(), lambda t: -1.0 * (t < 1), [0, -1], 0),
        (lambda t: np.sum(t**4 / 4 - t**2 / 2), lambda t: t**3 - t, [2, 1e-12], -0.5),
    ],
    ids=["a curved floor", "a hinge", "past a saddle"],
)
def test_costs_that_are_not_convex_or_not_smooth(cost, gradient, start, least):
    trace = rw.descend(rw.CostFunction(cost, gradient), rw.GradientDescent(0.1), start=start)
    assert trace.status == "converged"
    assert trace.costs[-1] == pytest.approx(least, abs=1e-14)


def test_a_flat_bottom_is_not_reached_early_and_asking_costs_little():
    calls = []
    quartic = rw.CostFunction(lambda t: np.sum(t**4), lambda t: calls.append(1) or 4 * t**3)
    trace = rw.descend(quartic, rw.Momentum(), start=[100, 50], max_steps=3000, tol=1e-4)
    assert trace.gradient_norms[-1] < 1e-6 * trace.gradient_norms[0]
    assert trace.status == "max_steps"
    assert len(calls) < 1.1 * 2 * 3000  # a step and its record take one each
