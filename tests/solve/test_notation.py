"""A course's own cost and intercept, against the few lines of NumPy that a student would write."""

import exact
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import ridgewalk as rw
from ridgewalk.errors import InputError
from ridgewalk.viz.labels import labelled, readable

X, Y = exact.sample(30, 3)
X = X + np.array([2, 0, -1])
N, W = len(Y), np.linspace(0.5, 2, len(Y))
COSTS = {
    "ridgewalk": lambda rss, n, square: (rss + square) / (2 * n),
    "mean": lambda rss, n, square: rss / (2 * n) + square / 2,
    "mse": lambda rss, n, square: rss / n + square,
    "sum": lambda rss, n, square: rss + square,
}
every_convention = pytest.mark.parametrize("convention", COSTS)


def by_hand(convention, intercept, theta, alpha, l1=0, w=W):
    b, slopes = (theta[0], theta[1:]) if intercept == "descend" else (0, theta)
    r = Y - b - X @ slopes
    r = r - np.average(r, weights=w) if intercept is True else r
    smooth = COSTS[convention](w @ r**2, w.sum(), alpha * slopes @ slopes)
    return smooth + l1 * np.abs(slopes).sum()


@every_convention
@pytest.mark.parametrize("intercept", [True, False, "descend"])
@pytest.mark.parametrize("l1", [0, 0.2])
def test_cost_gradient_curvature_and_optimum_are_the_conventions(convention, intercept, l1):
    problem = rw.Problem(X, Y, 0.3, l1, intercept, sample_weight=W, convention=convention)
    assert (problem.alpha, problem.l1) == (0.3, l1)
    theta, each = np.arange(1.0, 1 + len(problem.theta_names)), np.eye(len(problem.theta_names))

    def cost(theta):
        return by_hand(convention, intercept, theta, 0.3, l1)

    def gradient(theta):
        return np.array([cost(theta + e / 4) - cost(theta - e / 4) for e in each]) * 2

    assert_allclose(problem.cost(theta), cost(theta))
    assert_allclose(problem.gradient(theta), gradient(theta))
    hessian = [gradient(theta + e) - gradient(theta) for e in each]
    assert_allclose(problem.curvature.values, np.linalg.eigvalsh(hessian)[::-1])
    best = problem.solve().theta
    assert all(cost(best + 1e-4 * e) > cost(best) for e in [*each, *-each])
    trace = rw.descend(problem, rw.Momentum())
    assert trace.status == "converged"
    assert_allclose(trace.solution.predict(X), problem.solve().predict(X), atol=1e-6)


@every_convention
@pytest.mark.parametrize("batch", [None, 7])
def test_a_students_loop_takes_the_same_steps(convention, batch):
    problem = rw.Problem(X, Y, 0.3, fit_intercept="descend", convention=convention)
    A, theta, rng = np.c_[np.ones(N), X], np.zeros(4), np.random.default_rng(0)
    loss, penalty = 2 * COSTS[convention](1, N, 0), 2 * COSTS[convention](0, N, 0.3)
    for _ in range(3):
        order = rng.permutation(N)
        for rows in np.split(order, range(batch or N, N, batch or N)):
            errors = A[rows].T @ (A[rows] @ theta - Y[rows]) * N / len(rows)
            theta = theta - 1e-4 * (loss * errors + penalty * np.r_[0, theta[1:]])
    trace = rw.descend(problem, rw.GradientDescent(1e-4), epochs=3, batch_size=batch)
    assert_allclose(trace.theta, theta)
    assert_allclose(trace.costs[0], COSTS[convention](Y @ Y, N, 0))
    assert_allclose([trace.intercept, *trace.coef], theta)
    assert_allclose(trace.solution.rss, np.sum((Y - A @ theta) ** 2))
    assert_allclose(problem.features, A)
    assert trace.epochs[-1] == 3


@every_convention
@pytest.mark.parametrize("penalty", ["alpha", "l1"])
def test_penalties_go_in_and_come_out_in_the_convention(convention, penalty):
    problem, plain = rw.Problem(X, Y, convention=convention), rw.Problem(X, Y)
    loss = 2 * N * COSTS[convention](1, N, 0)
    unit = (2 * N * COSTS[convention](0, N, 1) if penalty == "alpha" else 1) / loss
    for function, field in (rw.path, "coef"), (rw.cross_validate, "mse"):
        ours, theirs = (function(each, penalty=penalty) for each in (problem, plain))
        assert_allclose(ours.alphas * unit, theirs.alphas)
        assert_allclose(getattr(ours, field), getattr(theirs, field), atol=1e-9)
    walked = rw.path(problem, [0.1], penalty=penalty)
    assert_allclose(walked.coef[0], problem.with_penalty(**{penalty: 0.1}).solve().coef)


@every_convention
def test_degrees_of_freedom_errors_and_translations_agree(convention):
    problem = rw.Problem(X, Y, fit_intercept="descend", convention=convention)
    ridge = problem.with_penalty(rw.alpha_for_df(problem, 2))
    same = rw.Problem(X, Y, rw.translate_penalty(ridge))
    assert_allclose(rw.infer(ridge).df, 2)
    assert_allclose(rw.infer(ridge).standard_errors, rw.infer(same).standard_errors)
    assert_allclose(rw.translate_penalty(same, to=convention), ridge.alpha)
    assert ridge.with_degree(2).convention == convention


def test_names_are_given_or_taken_from_the_data():
    named = rw.Problem(X[:, 0], Y, degree=2, names="area", target_name="price")
    assert (readable(named.names), named.target_name) == (["area", "area²"], "price")
    plain = rw.Problem(X[:, 0], pd.Series(Y, name="rent"), degree=2, fit_intercept="descend")
    assert (readable(plain.theta_names), plain.target_name) == (["intercept", "x", "x²"], "rent")
    assert readable(rw.Problem(X[:, :2], Y, degree=2).names) == ["x0", "x1", "x0²", "x0 x1", "x1²"]


@pytest.mark.parametrize("name", ["gd", "momentum", "nesterov", "adagrad", "rmsprop", "adam"])
def test_a_run_can_be_repeated_from_its_legend(name):
    problem = rw.Problem(X, Y)
    trace = rw.descend(problem, name, max_steps=10)
    title, *settings = next(iter(labelled(trace))).replace("rate", "learning_rate").split(", ")
    given = {key: float(value) for key, value in map(str.split, settings)}
    again = getattr(rw, title.replace(" d", "D"))(**given)
    assert_allclose(rw.descend(problem, again, max_steps=10).path, trace.path, atol=5e-3)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"convention": "rmse"}, "Choose from ridgewalk, mean, mse, sum"),
        ({"fit_intercept": "yes"}, "True, False or 'descend'"),
        ({"names": ["a"]}, "3 columns and names 1"),
    ],
)
def test_a_wrong_setting_is_named(given, message):
    with pytest.raises(InputError, match=message):
        rw.Problem(X, Y, **given)
