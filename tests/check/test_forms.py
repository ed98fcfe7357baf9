"""What can be handed in, in each convention, and whether the advice helps."""

import functools
import re

import exact
import numpy as np
import pytest
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import ridgewalk as rw
from ridgewalk.errors import InputError

N, LAM = 40, 0.3
X, Y = exact.sample(N, 3)
X, Y = X * [1, 2, 0.5] + [1, -2, 0.3], Y + 4
Z, T = X - X.mean(axis=0), Y - Y.mean()
PROBLEM = rw.Problem(X, Y, LAM)
# The multiples of Σr² and of λ‖θ‖² in each convention's cost.
CONVENTIONS = {
    "ridgewalk": (0.5 / N, 0.5 / N),
    "mean": (0.5 / N, 0.5),
    "mse": (1 / N, 1),
    "sum": (1, 1),
}


def written_in(convention, spared=0, l1=0.0):
    a, b = CONVENTIONS[convention]

    def cost(X, y, theta, lam):
        slopes = theta[spared:]
        return a * np.sum((X @ theta - y) ** 2) + b * lam * slopes @ slopes + l1 * abs(slopes).sum()

    def gradient(X, y, theta, lam):
        slopes = np.r_[np.zeros(spared), theta[spared:]]
        return 2 * a * X.T @ (X @ theta - y) + 2 * b * lam * slopes + l1 * np.sign(slopes)

    return cost, gradient


@pytest.mark.parametrize("intercept", [True, False, "descend"])
@pytest.mark.parametrize("convention", CONVENTIONS)
def test_work_is_judged_in_the_problems_convention(convention, intercept):
    spared = int(intercept == "descend")
    problem = rw.Problem(X, Y, LAM, 0.01, intercept, convention=convention)
    assert rw.check(problem, problem.gradient)
    assert rw.check(problem, cost=problem.cost)
    assert rw.check(problem, theta=problem.solve().theta)
    assert rw.check(problem, step=lambda theta, rate: theta - rate * problem.gradient(theta))
    for other in CONVENTIONS:
        cost, gradient = written_in(other, spared, 0.01)
        for found in rw.check(problem, cost=cost), rw.check(problem, gradient):
            assert bool(found) == (other == convention)
            assert found or f'is right for a problem with convention="{other}"' in str(found)
            assert found or f'With convention="{convention}"' in str(found)
    problem = problem.with_penalty(l1=0)
    assert rw.check(problem, rw.descend(problem, "cg"))
    assert "alpha = 0.7, not 0.3" in str(rw.check(problem, problem.with_penalty(0.7).solve()))


@pytest.mark.parametrize("standardize", [False, True])
def test_a_descended_intercept_is_first_free_and_on_uncentred_features(standardize):
    problem = rw.Problem(X, Y, LAM, 0, "descend", standardize, convention="sum")
    A = np.c_[np.ones(N), X / (X.std(axis=0) if standardize else 1)]
    centred, right, shrunk = (
        A - np.r_[0, A.mean(axis=0)[1:]],
        *(written_in("sum", k)[1] for k in (1, 0)),
    )
    assert rw.check(problem, shrunk).slips == ("penalised intercept",)
    assert rw.check(problem, lambda t: right(centred, Y, t, LAM)).slips == ("centred features",)
    assert rw.check(problem, lambda t: shrunk(A[:, 1:], Y, t, LAM)).slips == ("no intercept",)
    theta = np.linalg.solve(A.T @ A + np.diag([0, LAM, LAM, LAM]), A.T @ Y)
    assert rw.check(problem, theta=theta)
    assert rw.check(problem, theta=np.r_[Y.mean(), theta[1:]]).slips == ("centred features",)
    assert rw.check(problem, theta=np.r_[Y.mean() + 1, theta[1:]]).slips == ("intercept",)
    shrunk_answer = np.linalg.solve(A.T @ A + LAM * np.eye(4), A.T @ Y)
    assert rw.check(problem, theta=shrunk_answer).slips == ("penalised intercept",)
    path = [np.zeros(4)]
    for _ in range(30):
        path.append(path[-1] - 1e-4 * right(A, Y, path[-1], LAM))
    assert "step 30 of plain descent" in str(rw.check(problem, theta=path[-1]))
    assert "Each step is 0.0001 times" in str(rw.check(problem, rw.Trace.from_path(problem, path)))


def general(X, y, theta, lam=0.0):
    return (X.T @ (X @ theta - y) + lam * theta) / len(y)


def apart(X, y, w, b, lambda_=1):
    r = X @ w + b - y
    return r.mean(), (X.T @ r + lambda_ * w) / len(y)


def in_place(X, y, theta, lam):
    y -= X @ theta
    X *= -1
    return (X.T @ y + lam * theta) / len(y)


@pytest.mark.parametrize(
    "function",
    [
        general,
        apart,
        in_place,
        lambda theta, X, y, alpha: general(X, y, theta, alpha),
        lambda A, t, v: general(A, t, v, LAM),
        lambda beta, lmbda: general(Z, T, beta, lmbda),
        lambda theta, X=Z, y=T, lam=LAM: general(X, y, theta, lam),
        lambda *args: general(Z, T, *args, LAM),
        functools.partial(general, Z, T, lam=LAM),
        lambda X, y, theta: general(X, y.reshape(-1, 1), theta.reshape(-1, 1), LAM),
        lambda X, y, theta: PROBLEM.cost(theta),
    ],
)
def test_parameters_are_known_by_name_or_place(function):
    assert rw.check(PROBLEM, function)


def test_a_penalty_that_the_student_bound_is_kept():
    assert rw.check(PROBLEM, functools.partial(general, lam=0)).slips == ("missing penalty",)


def test_a_function_may_take_the_weights_or_make_its_own_powers():
    w = np.linspace(0.5, 3, N)
    weighted = rw.Problem(X, Y, LAM, sample_weight=w)
    assert rw.check(
        weighted, lambda X, y, theta, w: (X.T @ (w * (X @ theta - y)) + LAM * theta) / w.sum()
    )
    assert rw.check(weighted, general).slips == ("missing weights",)
    cubic = rw.Problem(X[:, 0], Y, degree=3)
    assert rw.check(cubic, lambda x, y, theta: general(np.vander(x.ravel(), 4, True), y, theta))


def test_one_feature_and_a_problem_without_rows():
    for problem, F in (
        (rw.Problem(X[:, 0], Y, LAM), Z[:, :1]),
        (rw.Problem.from_summary(rw.summarize(X, Y), LAM), Z),
    ):
        cost, gradient = (functools.partial(f, F, T, lam=LAM) for f in written_in("ridgewalk"))
        assert rw.check(problem, gradient)
        assert rw.check(problem, cost)
        assert rw.check(problem, cost=lambda t, cost=cost: 2 * cost(t)).slips == ("factor of 2",)
        assert rw.check(problem, lambda t, F=F: general(F, T, t)).slips == ("missing penalty",)
        assert rw.check(problem, lambda t, F=F: general(F, -T, t, LAM)).slips == ("target sign",)


@pytest.mark.parametrize("alpha", [1e-2, 1e-5, 1e-8])
def test_a_small_alpha_hides_nothing(alpha):
    problem = PROBLEM.with_penalty(alpha)
    assert rw.check(problem, general)
    for penalty, slip in (
        (lambda t: 0, "missing penalty"),
        (lambda t: 1, "constant penalty"),
        (lambda t: -t, "penalty sign"),
        (lambda t: t**2, "penalty not differentiated"),
    ):
        found = rw.check(problem, lambda t, f=penalty: general(Z, T, t) + alpha * f(t) / N)
        assert found.slips == (slip,)
    assert not rw.check(problem, lambda t: general(Z, T, t) + alpha * np.tanh(t) / N)
    assert rw.check(problem, lambda t: general(Z, T, t, 7 * alpha)).slips == ("wrong penalty",)


def nesterov(theta, velocity, X, y, lam, eta, gamma):
    velocity = gamma * velocity - eta * general(X, y, theta + gamma * velocity, lam)
    return theta + velocity, velocity


def adam(theta, grad, m, v, t, lr, beta1=0.9, beta2=0.999, eps=1e-8):
    m, v = beta1 * m + (1 - beta1) * grad, beta2 * v + (1 - beta2) * grad**2
    return theta - lr * m / (1 - beta1**t) / (np.sqrt(v / (1 - beta2**t)) + eps), m, v


def test_a_step_may_carry_its_own_memory_and_take_its_settings():
    assert rw.check(PROBLEM, step=nesterov, optimizer="nesterov")
    assert rw.check(PROBLEM, step=adam, optimizer=rw.Adam(0.01, 0.8, 0.99))
    assert rw.check(PROBLEM, step=lambda theta, grad, alpha: theta - alpha * grad)
    assert not rw.check(PROBLEM, step=nesterov, optimizer="momentum")
    found = rw.check(
        PROBLEM, step=lambda t, g, state: t - 0.25 * g, optimizer=rw.GradientDescent(0.1)
    )
    assert "the step for rate 0.25" in str(found)

    def ista(theta, rate):
        moved = theta - rate * general(Z, T, theta)
        return np.sign(moved) * np.maximum(abs(moved) - rate * 0.2, 0)

    assert rw.check(PROBLEM.with_penalty(0, 0.2), step=ista)


@pytest.mark.parametrize(
    "optimizer",
    [
        rw.GradientDescent(0.1),
        rw.Momentum(0.1, 0.5),
        rw.AdaGrad(0.1),
        rw.RMSProp(0.1),
        rw.Adam(0.1),
    ],
)
def test_the_librarys_own_updates_pass(optimizer):
    whole = optimizer.completed(None)

    def step(theta, gradient, state):
        last, m, v = state.get("kept", (0, 0, 0))
        last, _, m, v = whole.update(gradient, last, m, v, state["step"], 0.1, whole.settings)
        state["kept"] = last, m, v
        return theta + last

    assert rw.check(PROBLEM, step=step, optimizer=optimizer)


def descend(rate, steps):
    theta = np.zeros(3)
    for _ in range(steps):
        theta = theta - rate * general(Z, T, theta, LAM)
    return theta


def test_the_advice_on_a_descent_helps():
    limit = 2 / np.linalg.eigvalsh(Z.T @ Z / N + LAM / N * np.eye(3))[-1]
    said = str(rw.check(PROBLEM, theta=descend(1.2 * limit, 15)))
    advised = float(re.search(r"Lower the rate to below ([\d.]+\d)", said)[1])
    assert advised == pytest.approx(limit, rel=5e-3)
    assert "Take more steps" in str(rw.check(PROBLEM, theta=descend(0.9 * advised, 15)))
    assert rw.check(PROBLEM, theta=descend(0.9 * advised, 5000))
    assert rw.check(PROBLEM, theta=descend(-0.01, 50)).slips == ("sign",)


def test_a_path_shows_the_gradient_that_it_followed():
    problem, path = PROBLEM.with_penalty(5), [np.zeros(3)]
    for _ in range(30):
        path.append(path[-1] - 0.05 * general(Z, T, path[-1]))
    assert rw.check(problem, rw.Trace.from_path(problem, path)).slips == ("missing penalty",)
    assert rw.check(problem, rw.descend(problem.with_penalty(0))).slips == ("missing penalty",)


def test_a_path_with_momentum_is_told_its_rate():
    path = [np.zeros(3), np.zeros(3)]
    for _ in range(20):
        path.append(path[-1] + 0.9 * (path[-1] - path[-2]) - 0.01 * general(Z, T, path[-1], LAM))
    assert "0.01 times the gradient, which is stable" in str(
        rw.check(PROBLEM, rw.Trace.from_path(PROBLEM, path[1:]))
    )
    assert rw.check(PROBLEM, path[0]).slips == ("all zeros",)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: rw.check(X, general), "Give rw.Problem"),
        (lambda: rw.check(PROBLEM), "exactly one"),
        (lambda: rw.check(PROBLEM, "gradient"), "no checking a str"),
        (lambda: rw.check(PROBLEM, PROBLEM), "no checking a Problem"),
        (lambda: rw.check(PROBLEM, {"a": 1}), "no checking a dict"),
        (lambda: rw.check(PROBLEM, [[1, 2], [3]]), "coef"),
        (lambda: rw.check(PROBLEM, np.eye(2)), r"shape \(2, 2\)"),
        (lambda: rw.check(PROBLEM, cost=0.3), "Give your function"),
        (lambda: rw.check(PROBLEM, cost=general), "return one number"),
        (lambda: rw.check(PROBLEM, lambda X, y: X.T @ y), "no parameter for θ"),
        (lambda: rw.check(PROBLEM, lambda theta: "theta"), "returned a str"),
        (lambda: rw.check(PROBLEM, adam), "as step="),
        (lambda: rw.check(PROBLEM, Ridge), "is a class"),
        (lambda: rw.check(PROBLEM, make_pipeline(Ridge())), "not fitted"),
        (lambda: rw.check(PROBLEM, make_pipeline(Ridge()).fit(X[:, :2], Y)), "cannot predict"),
        (lambda: rw.check(PROBLEM, StandardScaler().fit(X)), "cannot predict"),
        (lambda: rw.check(PROBLEM, general, optimizer="adam"), "as step="),
        (lambda: rw.check(PROBLEM, step=lambda theta: theta), "rate is not known"),
        (lambda: rw.check(PROBLEM, step=adam, optimizer="cg"), "constant rate"),
        (lambda: rw.check(PROBLEM, step=adam, optimizer=3), "3 is a learning rate"),
        (lambda: rw.check(rw.Problem(X, np.c_[Y, Y]), general), "one target"),
    ],
)
def test_a_wrong_kind_of_argument_gets_a_sentence(call, message):
    with pytest.raises(InputError, match=message):
        call()
