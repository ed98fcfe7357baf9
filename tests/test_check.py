import exact
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import approx_fprime
from sklearn.linear_model import Ridge

import ridgewalk as rw
from ridgewalk.errors import InputError

N, ALPHA = 40, 0.7
X, Y = exact.sample(N, 3)
X = X @ [[1, 2, 0], [0, 0.5, 0], [0, 0, 9]]
Z, T = (X - X.mean(axis=0)) / X.std(axis=0), Y - Y.mean()
ONES = np.c_[np.ones(N), Z]
PROBLEM = rw.Problem(X, Y, ALPHA, standardize=True)


def misfit(theta, Z=Z, y=T):
    return Z.T @ (Z @ theta - y) / N


@pytest.mark.parametrize(
    ("gradient", "slips"),
    [
        (lambda t: misfit(t) + ALPHA * t / N, []),
        (lambda t: misfit(t, ONES, Y) + ALPHA * np.r_[0, t[1:]] / N, []),
        (lambda t: 2 * (misfit(t) + ALPHA * t / N), ["factor of 2"]),
        (lambda t: N * misfit(t) + ALPHA * t, ["factor of n"]),
        (lambda t: 2 * N * misfit(t) + 2 * ALPHA * t, ["factor of 2", "factor of n"]),
        (lambda t: -misfit(t) - ALPHA * t / N, ["sign"]),
        (lambda t: -misfit(t) + ALPHA * t / N, ["sign"]),
        (lambda t: misfit(t) + ALPHA * t, ["mean-scale penalty"]),
        (lambda t: 2 * misfit(t) + 2 * ALPHA * t, ["factor of 2", "mean-scale penalty"]),
        (lambda t: misfit(t) + 2 * ALPHA * t / N, ["penalty factor of 2"]),
        (lambda t: misfit(t) - ALPHA * t / N, ["penalty sign"]),
        (misfit, ["missing penalty"]),
        (lambda t: misfit(t, ONES, Y) + ALPHA * t / N, ["penalised intercept"]),
        (lambda t: misfit(t, X / X.std(axis=0), Y) + ALPHA * t / N, ["no intercept"]),
        (lambda t: misfit(t, X - X.mean(axis=0)) + ALPHA * t / N, ["not standardised"]),
        (lambda t: misfit(t, Z * np.sqrt(1 - 1 / N)) + ALPHA * t / N, ["sample sd"]),
        (lambda t: misfit(t)[::-1], ["unknown"]),
        (lambda t: t * np.nan, ["unknown"]),
    ],
)
def test_planted_slips_in_a_gradient_are_named(gradient, slips):
    found = rw.check(PROBLEM, gradient)
    assert (list(found.slips), bool(found)) == (slips, not slips)
    assert ("right" if found else "off by") in repr(found)


def test_a_lasso_gradient_needs_its_sign_term():
    problem = rw.Problem(Z, T, l1=0.2)
    assert rw.check(problem, lambda t: misfit(t) + 0.2 * np.sign(t))
    assert rw.check(problem, misfit).slips == ("missing penalty",)


def ridge(alpha=ALPHA, Z=Z, y=T):
    return np.linalg.solve(Z.T @ Z + alpha * np.eye(Z.shape[1]), Z.T @ y)


def descended(steps, rate=0.1):
    theta = np.zeros(3)
    for _ in range(steps):
        theta -= rate * (misfit(theta) + ALPHA * theta / N)
    return theta


SD = X.std(axis=0)


@pytest.mark.parametrize(
    ("coef", "slips"),
    [
        (ridge() / SD, []),
        (np.r_[Y.mean() - X.mean(axis=0) @ (ridge() / SD), ridge() / SD], []),
        (np.r_[ridge() / SD, Y.mean()], ["intercept"]),
        (-ridge() / SD, ["sign"]),
        (2 * ridge() / SD, ["factor of 2"]),
        (ridge() / N / SD, ["factor of n"]),
        (ridge(N * ALPHA) / SD, ["mean-scale penalty"]),
        ((ridge(N * ALPHA) / SD).round(4), ["mean-scale penalty"]),
        (ridge(0) / SD, ["missing penalty"]),
        (ridge(), ["standardised units"]),
        (ridge(N * ALPHA), ["mean-scale penalty", "standardised units"]),
        (ridge(Z=np.c_[np.ones(N), X / SD], y=Y)[1:] / SD, ["penalised intercept"]),
        (ridge(Z=X - X.mean(axis=0)), ["not standardised"]),
        (descended(10) / SD, ["not converged"]),
        (descended(400) / SD, ["not converged"]),
        (descended(100, 1.2) / SD, ["diverged"]),
        (ridge() * [1, 1, 0.3] / SD, ["unknown"]),
    ],
)
def test_planted_slips_in_coefficients_are_named(coef, slips):
    assert list(rw.check(PROBLEM, coef=coef).slips) == slips


def test_a_penalised_intercept_is_seen_on_centred_features_too():
    assert rw.check(PROBLEM, theta=ridge(Z=ONES, y=Y)).slips == ("penalised intercept",)


@given(st.integers(0, 9999), st.sampled_from([0, 1e-9, 1e-4, 1, 1e4]), st.booleans())
def test_a_right_answer_is_never_accused(seed, alpha, standardize):
    rng = np.random.default_rng(seed)
    X, y = exact.sample(rng.integers(8, 60), rng.integers(1, 6), seed)
    X, y = X * 10 ** rng.uniform(-2, 2, X.shape[1]), y * 10 ** rng.uniform(-3, 3)
    problem = rw.Problem(X, y, alpha, standardize=standardize)
    Z, t = (X - X.mean(axis=0)) / (X.std(axis=0) if standardize else 1), y - y.mean()

    def gradient(theta, Z=Z, t=t):
        return (Z.T @ (Z @ theta - t) + alpha * theta) / len(t)

    def by_differences(theta):
        return approx_fprime(theta, problem.cost, 1e-7 * y.std() / Z.std(axis=0))

    assert rw.check(problem, gradient)
    assert rw.check(problem, lambda theta: gradient(*(a.astype("f4") for a in (theta, Z, t))))
    assert alpha > 1 or rw.check(problem, by_differences)
    theta = Ridge(alpha, solver="svd").fit(Z, t).coef_
    for answer in theta, theta.astype("f4"), [float(f"{v:.4g}") for v in theta], theta * (1 + 1e-5):
        assert rw.check(problem, theta=answer)
    assert rw.check(problem, rw.DescentRegressor(alpha, standardize=standardize).fit(X, y).coef_)


def test_a_function_of_the_wrong_shape_is_refused():
    with pytest.raises(InputError, match="vector of 3 slopes"):
        rw.check(PROBLEM, lambda theta: np.ones((7, 7)) @ theta)
