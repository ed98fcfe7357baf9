"""Descent under bounds, a penalty matrix and a prior."""

import exact
import numpy as np
import pytest
import stacked
from numpy.testing import assert_allclose

import ridgewalk as rw
from ridgewalk.descent.cost import Cost
from ridgewalk.descent.iteration import Iteration

X, Y = exact.sample(40, 4)
X[:, 1] += X[:, 0]
L, PRIOR, BOX = np.diff(np.eye(4), axis=0), np.array([1, -1, 0.5, 2]), (-0.3, [0.5, 0.2, 9, 0.4])
SHAPE = {"penalty_weights": [1, 0, 2, 3], "penalty_matrix": L, "prior": PRIOR}
PROBLEM = rw.Problem(X, Y, 5, standardize=True, bounds=BOX, **SHAPE)
COEF = stacked.fit(X, Y, 5, standardize=True, bounds=BOX, **SHAPE)[0].astype(float)


def users(theta, gradient, state):
    return theta - 0.3 * gradient


@pytest.mark.parametrize(
    "optimizer",
    [
        *["gd", "momentum", "nesterov", "adagrad", "rmsprop", "adam", "cg"],
        rw.Momentum(rw.LineSearch(), 0.5),
        users,
    ],
)
def test_every_optimiser_stays_within_the_bounds_and_ends_on_them(optimizer):
    trace = rw.descend(PROBLEM, optimizer, start=[9, -9, 0, 0])
    coef, held = trace.cost.coef(trace.path), (BOX[0] == COEF) | (BOX[1] == COEF)
    assert ((coef >= BOX[0]) & (coef <= BOX[1])).all()
    assert trace.status == "converged"
    assert_allclose(trace.coef, COEF, atol=1e-7)
    assert (trace.coef == COEF)[held].all()
    assert f"It has {held.sum()} coefficient" in trace.verdict
    assert trace.gradient_norms[-1] < 1e-6


def test_a_course_cost_with_the_intercept_in_theta_is_the_formula():
    options = {"convention": "mse", "fit_intercept": "descend", "bounds": BOX}
    problem, theta = rw.Problem(X, Y, 0.1, 0.05, **options, **SHAPE), np.array([1, 2, -1, 0.5, 3])
    v, slopes = np.array(SHAPE["penalty_weights"]), theta[1:]
    cost = np.mean((Y - theta[0] - X @ slopes) ** 2) + 0.05 * v @ abs(slopes)
    assert problem.cost(theta) == pytest.approx(
        cost + 0.1 * np.sum((L @ (v**0.5 * (slopes - PRIOR))) ** 2)
    )
    coef, intercept = stacked.fit(X, Y, 0.1 * 40, 0.025, bounds=BOX, **SHAPE)
    assert_allclose(
        rw.descend(problem, "nesterov").theta, np.append(intercept, coef).astype(float), atol=1e-6
    )


@pytest.mark.parametrize("compiled", [False, True])
@pytest.mark.parametrize("matrix", [None, L])
def test_minibatch_steps_are_those_of_a_plain_loop(compiled, matrix):
    problem = rw.Problem(X, Y, 5, penalty_matrix=matrix, prior=PRIOR, bounds=BOX)
    steps = Iteration(Cost.of(problem, None), rw.GradientDescent(0.1), 10, 0)
    Z, y, theta = X - X.mean(axis=0), Y - Y.mean(), np.zeros(4)
    penalty = 5 / 40 * (np.eye(4) if matrix is None else L.T @ L)
    for rows in np.random.default_rng(0).permutation(40).reshape(4, 10):
        gradient = Z[rows].T @ (Z[rows] @ theta - y[rows]) / 10 + penalty @ (theta - PRIOR)
        theta = np.clip(theta - 0.1 * gradient, *BOX)
    assert_allclose(steps.advance(np.ones(4, bool), 4, compiled=compiled)[-1], theta)


@pytest.mark.parametrize("options", [{"bounds": BOX}, {"prior": PRIOR}, SHAPE])
def test_a_sweep_ends_where_the_runs_do(options):
    problem = rw.Problem(X[:4], Y[:4], 2, **options)
    ends = rw.sweep(problem, [0.05], [7]).coef[0, 0]
    assert_allclose(ends, rw.descend(problem, rw.GradientDescent(0.05), max_steps=7).coef)


def test_the_forecast_holds_where_a_prior_pulls_along_what_the_data_miss():
    problem = rw.Problem(X[:3], Y[:3], 0.1, prior=PRIOR)
    short = rw.descend(problem, max_steps=10)
    assert 10 + short.remaining_steps == pytest.approx(rw.descend(problem).steps, rel=0.01)
    assert problem.curvature.smallest == pytest.approx(0.1 / 3)


def test_a_rate_that_only_the_bounds_contain_is_named():
    problem = rw.Problem(X, Y, bounds=(-2, 2))
    trace = rw.descend(
        problem, rw.GradientDescent(1.5 * problem.curvature.stable_rate), max_steps=200
    )
    assert trace.status == "max_steps"
    assert f"largest stable is {problem.curvature.stable_rate:.4g}" in trace.verdict


def test_a_path_that_ignores_the_bounds_is_told_so():
    path = rw.descend(rw.Problem(X, Y)).path
    assert "outside the bounds" in rw.Trace.from_path(rw.Problem(X, Y, bounds=BOX), path).verdict


def test_any_of_several_optima_counts_as_converged():
    levels = np.eye(3)[np.arange(40) % 3]
    problem = rw.Problem(levels, Y, positive=True)
    with rw.errors.quietly():  # of the rank
        trace = rw.descend(problem, start=[5, 5, 5])
    assert trace.status == "converged"
    assert "not the answer of least norm" in trace.verdict
    assert_allclose(trace.solution.predict(levels), problem.solution.predict(levels))
