import exact
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import approx_fprime
from sklearn.linear_model import LinearRegression, Ridge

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
        (lambda t: t * np.nan, ["not finite"]),
    ],
)
def test_planted_slips_in_a_gradient_are_named(gradient, slips):
    found = rw.check(PROBLEM, gradient)
    assert (list(found.slips), bool(found)) == (slips, not slips)
    assert repr(found).startswith("Your gradient is right") == bool(found)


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


@pytest.mark.parametrize(
    ("gradient", "message"),
    [
        (lambda theta: np.ones((7, 7)) @ theta, "raised ValueError: matmul.*vector of 3 slopes"),
        (lambda theta, knob: theta, "'knob' is for. Wrap it"),
        (lambda theta: Z @ theta, r"returned shape \(40,\)"),
        (lambda theta: None, "returned None"),
        (lambda theta: (ONES @ theta).transposed, "AttributeError.*transposed"),
    ],
)
def test_a_function_that_cannot_be_used_is_told_why(gradient, message):
    with pytest.raises(InputError, match=message):
        rw.check(PROBLEM, gradient)


def test_a_gradient_may_be_written_for_a_column():
    assert rw.check(PROBLEM, lambda t: misfit(t, y=T[:, None]) + ALPHA * t / N)
    assert rw.check(PROBLEM, lambda t: misfit(t, ONES, Y[:, None])).slips == ("missing penalty",)


def test_results_are_checked_as_they_are():
    own = rw.descend(rw.CostFunction(PROBLEM.cost, PROBLEM.gradient), start=np.zeros(3))
    fitted = rw.DescentRegressor(ALPHA, standardize=True).fit(X, Y)
    for result in rw.descend(PROBLEM), own, PROBLEM.solve(), fitted:
        assert rw.check(PROBLEM, result)
    assert rw.check(PROBLEM, LinearRegression().fit(X, Y)).slips == ("missing penalty",)
    with pytest.raises(InputError, match="Fit it"):
        rw.check(PROBLEM, Ridge())


def test_only_a_gradient_that_is_doubled_throughout_is_right_for_another_cost():
    assert "right for that cost" in repr(rw.check(PROBLEM, lambda t: 2 * PROBLEM.gradient(t)))
    uneven = rw.check(PROBLEM, lambda t: 2 * misfit(t) + ALPHA * t / N)
    assert uneven.slips == ("factor of 2", "uneven factor")
    for found in uneven, rw.check(PROBLEM, theta=2 * ridge()):
        assert "right for that cost" not in repr(found)


RUNGE = rw.datasets.runge(n=100)
POWERS, CENTRED = np.vander(RUNGE.X.ravel(), 6, increasing=True), RUNGE.y - RUNGE.y.mean()
FIFTH = rw.Problem(RUNGE.X, RUNGE.y, 0.1, degree=5, standardize=True)
F, EYE = FIFTH.features, np.eye(5)


def test_a_column_of_ones_carries_the_intercept():
    V, y = POWERS, RUNGE.y
    problem, answer = rw.Problem(V, y), np.linalg.lstsq(V, y)[0]
    for right in answer, answer.round(4), problem.solve().coef:
        assert rw.check(problem, right)
    assert rw.check(problem, answer + np.eye(6)[0]).slips == ("intercept",)
    assert rw.check(problem, problem.gradient)
    assert rw.check(problem, lambda t: V.T @ (V @ t - y) / 100)
    assert rw.check(problem, lambda t: V.T @ (V @ t - y)).slips == ("factor of n",)

    problem, spared = problem.with_penalty(2), np.diag([0, 2, 2, 2, 2, 2])
    for penalty, slips in (spared, ()), (2 * np.eye(6), ("penalised intercept",)):
        gram = V.T @ V + penalty
        assert rw.check(problem, np.linalg.solve(gram, V.T @ y)).slips == slips
        assert rw.check(problem, lambda t, gram=gram: (gram @ t - V.T @ y) / 100).slips == slips


@pytest.mark.parametrize("standardize", [False, True])
def test_with_dependent_columns_any_least_squares_answer_is_right(standardize):
    D = np.c_[X, np.eye(2)[np.arange(N) % 2]]
    problem = rw.Problem(D, Y, standardize=standardize)
    dropped = np.append(np.linalg.lstsq(np.c_[np.ones(N), D[:, :-1]], Y)[0], 0)
    for right in dropped, dropped.round(3), dropped[1:], np.linalg.lstsq(D, Y)[0]:
        assert rw.check(problem, right)
    assert rw.check(problem, dropped + np.eye(6)[0]).slips == ("intercept",)
    assert not rw.check(problem, dropped + np.eye(6)[5])
    assert not rw.check(problem.with_penalty(1e-9), dropped + np.array([-9, 0, 0, 0, 9, 9]))
    assert rw.check(problem, lambda t: misfit(t, D / problem.scales, Y))


def closed_form(added, F=F):
    return np.linalg.solve(F.T @ F + added, F.T @ CENTRED)


def test_wrong_closed_forms_are_not_taken_for_descents():
    assert rw.check(FIFTH, theta=closed_form(0.1)).slips == ("forgotten identity",)
    assert rw.check(FIFTH, theta=closed_form(-0.1 * EYE)).slips == ("penalty sign",)
    highest_first = np.polyfit(RUNGE.X.ravel(), RUNGE.y, 5)
    assert rw.check(FIFTH.with_penalty(0), highest_first).slips == ("reversed order",)
    assert rw.check(FIFTH, highest_first).slips == ("missing penalty", "reversed order")


@pytest.mark.parametrize(
    ("problem", "alpha", "digits"),
    [
        (FIFTH, 1, 16),
        (FIFTH, 1, 4),
        (FIFTH, 0.01, 16),
        (FIFTH, 0.3217, 16),
        (FIFTH.with_degree(15).with_penalty(0), 0.1, 16),
    ],
)
def test_an_answer_on_the_ridge_path_is_told_its_alpha(problem, alpha, digits):
    theta = closed_form(alpha * np.eye(len(problem.names)), problem.features)
    found = rw.check(problem, theta=theta.round(digits))
    assert found.slips == ("another penalty",)
    assert f"alpha = {alpha}, not {problem.alpha:g}" in repr(found)


def test_l1_is_not_divided_by_n():
    problem = rw.Problem(Z, T, l1=0.2)
    for mine in lambda t: misfit(t) + 0.2 * np.sign(t) / N, rw.Problem(Z, T, l1=0.2 / N).solve():
        assert "l1, unlike alpha, is not divided by n" in repr(rw.check(problem, mine))
    assert "l1 = 0.06" in repr(rw.check(problem, rw.Problem(Z, T, l1=0.06).solve()))


@pytest.mark.parametrize("kind", ["batches", "rmsprop", "subgradient"])
def test_a_right_descent_that_hovers_has_not_converged(kind):
    problem = FIFTH.with_penalty(0, 0.05) if kind == "subgradient" else FIFTH
    rng, theta, squares, path = np.random.default_rng(0), np.zeros(5), 0, []
    for _ in range(5000):
        rows = rng.choice(100, 10) if kind == "batches" else np.arange(100)
        slope = F[rows].T @ (F[rows] @ theta - CENTRED[rows]) / len(rows)
        slope += problem.alpha * theta / 100 + problem.l1 * np.sign(theta)
        squares = 0.9 * squares + 0.1 * slope**2
        theta -= 0.03 * slope / np.sqrt(squares + 1e-16) if kind == "rmsprop" else 0.05 * slope
        path.append(theta.copy())
    assert rw.check(problem, theta=theta).slips == ("unknown",)  # one point shows no hovering
    found = rw.check(problem, rw.Trace.from_path(problem, path))
    assert found.slips == ("not converged",)
    assert "falling rate" in repr(found)


@pytest.mark.parametrize("degree", [1, 2, 5, 15])
@pytest.mark.parametrize("optimizer", [rw.GradientDescent(0.01), rw.Momentum(0.001, 0.9)])
def test_a_descent_that_was_cut_short_is_not_given_another_alpha(degree, optimizer):
    problem = FIFTH.with_degree(degree).with_penalty(0)
    for steps in (30, 300):
        trace = rw.descend(problem, optimizer, max_steps=steps, stop=None)
        assert rw.check(problem, trace).slips == ("not converged",)
