import exact
import numba
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import Lasso

import ridgewalk as rw
from ridgewalk.descent import compiled, run
from ridgewalk.descent.optimizers import OPTIMIZERS
from ridgewalk.errors import InputError

(X, Y), W, ALPHA = exact.sample(23, 3), exact.weights(23), 2.0
Z, T = X - W @ X / W.sum(), Y - W @ Y / W.sum()
PROBLEM = rw.Problem(X, Y, ALPHA, sample_weight=W)


def gradient(theta, rows=slice(None)):
    share = W[rows] / W.mean() / len(W[rows])
    return Z[rows].T @ (share * (Z[rows] @ theta - T[rows])) + ALPHA / W.sum() * theta


def textbook(name, batches, rate=lambda t: 0.05):
    theta, m, v = np.zeros((3, 3))
    path = [theta]
    for t, rows in enumerate(batches, 1):
        eta, g = rate(t - 1), gradient(theta + 0.7 * m * (name == "nesterov"), rows)
        if name == "gd":
            theta = theta - eta * g
        elif name in ("momentum", "nesterov"):
            m = 0.7 * m - eta * g
            theta = theta + m
        elif name in ("adagrad", "rmsprop"):
            v = v + g**2 if name == "adagrad" else 0.9 * v + 0.1 * g**2
            theta = theta - eta * g / (np.sqrt(v) + 1e-8)
        else:
            m, v = 0.9 * m + 0.1 * g, 0.999 * v + 0.001 * g**2
            theta = theta - eta * m / (1 - 0.9**t) / (np.sqrt(v / (1 - 0.999**t)) + 1e-8)
        path.append(theta)
    return path


@pytest.fixture(params=["plain", "compiled"])
def engine(request, monkeypatch):
    monkeypatch.setattr(run, "WORTH_COMPILING", 0 if request.param == "compiled" else 10**9)


@pytest.mark.usefixtures("engine")
@pytest.mark.parametrize("name", [name for name in OPTIMIZERS if name != "cg"])
@pytest.mark.parametrize("size", [None, 5, 1])
def test_each_optimiser_matches_the_textbook_step_for_step(name, size):
    rng, batches = np.random.default_rng(7), []
    while len(batches) < 50:
        batches += np.split(rng.permutation(23), range(size or 23, 23, size or 23))
    optimizer = OPTIMIZERS[name](0.05, *[0.7] * (name in ("momentum", "nesterov")))
    trace = rw.descend(PROBLEM, optimizer, max_steps=50, stop=None, batch_size=size, seed=7)
    assert_allclose(trace.path, textbook(name, batches[:50]), rtol=1e-10, atol=1e-13)


@pytest.mark.parametrize(("disabled", "indexes"), [(0, 2), (1, 0)])
def test_each_rule_has_its_own_cache_unless_numba_is_off(disabled, indexes, monkeypatch, tmp_path):
    monkeypatch.setattr(run, "WORTH_COMPILING", 0)
    monkeypatch.setattr(compiled, "compiled_loop", compiled.compiled_loop.__wrapped__)
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(numba.config, "DISABLE_JIT", disabled)
    for name in ("gd", "adam"):
        trace = rw.descend(PROBLEM, OPTIMIZERS[name](0.05), max_steps=5, stop=None)
        assert_allclose(trace.path, textbook(name, [slice(None)] * 5), rtol=1e-10, atol=1e-13)
    assert len(list(tmp_path.rglob("*.nbi"))) == indexes


@pytest.mark.usefixtures("engine")
@pytest.mark.parametrize("preconditioned", [False, True])
def test_conjugate_gradient_matches_the_textbook(preconditioned):
    H = Z.T @ (W[:, None] * Z) / W.sum() + ALPHA / W.sum() * np.eye(3)
    M, theta, r = H.diagonal() if preconditioned else 1, np.zeros(3), -gradient(np.zeros(3))
    direction, path = r / M, [theta]
    for _ in range(3):
        step = r @ (r / M) / (direction @ H @ direction)
        theta, after = theta + step * direction, r - step * H @ direction
        direction, r = after / M + after @ (after / M) / (r @ (r / M)) * direction, after
        path.append(theta)
    trace = rw.descend(PROBLEM, rw.ConjugateGradient(preconditioned=preconditioned))
    assert_allclose(trace.path, path, rtol=1e-11)


@pytest.mark.parametrize("alpha", [0, 1e-9])
@pytest.mark.parametrize("preconditioned", [False, True])
def test_conjugate_gradient_crosses_a_long_valley_in_a_few_steps_a_feature(alpha, preconditioned):
    optimizer = rw.ConjugateGradient(preconditioned=preconditioned)
    problem = rw.Problem(*exact.long_valley(), alpha=alpha)
    assert rw.descend(problem, optimizer, max_steps=100).status == "converged"


def test_conjugate_gradient_forgets_the_rounding_of_a_distant_start():
    trace = rw.descend(PROBLEM, "cg", start=np.full(3, 1e12), tol=1e-13, max_steps=30)
    assert trace.status == "converged"


@pytest.mark.parametrize("alpha", [0, 1e-6])
def test_conjugate_gradient_stays_at_the_least_norm_of_dependent_columns(alpha):
    X = np.random.default_rng(0).normal(size=(20, 4))
    problem = rw.Problem(np.c_[X, X.sum(axis=1)], X[:, 0] ** 2, alpha=alpha)
    trace = rw.descend(problem, "cg", stop=None, max_steps=2000)
    assert_allclose(trace.coef, problem.solve().coef, rtol=1e-9)


@pytest.mark.parametrize(
    ("schedule", "rate"),
    [
        (rw.InverseTime(0.3, 0.1), lambda t: 0.3 / (1 + 0.1 * t)),
        (rw.Exponential(0.3, 0.1), lambda t: 0.3 * np.exp(-0.1 * t)),
        (rw.Cosine(0.3), lambda t: 0.15 * (1 + np.cos(np.pi * t / 40))),
        (rw.Cosine(0.3, 10, 0.1), lambda t: 0.2 + 0.1 * np.cos(np.pi * min(t / 10, 1))),
        (lambda t: 0.1 * (t % 2), lambda t: 0.1 * (t % 2)),
    ],
)
def test_schedules(schedule, rate):
    trace = rw.descend(PROBLEM, rw.GradientDescent(schedule), max_steps=40, stop=None)
    assert_allclose(trace.path, textbook("gd", [slice(None)] * 40, rate), rtol=1e-11)


def test_an_exact_line_search_turns_at_right_angles():
    steps = np.diff(rw.descend(PROBLEM, rw.GradientDescent(rw.LineSearch())).path[:6], axis=0)
    steps /= np.linalg.norm(steps, axis=1)[:, None]
    assert_allclose(np.sum(steps[1:] * steps[:-1], axis=1), 0, atol=1e-10)


@pytest.mark.parametrize("name", OPTIMIZERS)
@pytest.mark.parametrize(
    ("x_unit", "y_unit", "w_unit"), [(1, 1, 1), (1e6, 1e-9, 1e12), (1e-8, 1e7, 1e-9)]
)
def test_default_settings_converge_in_as_many_steps_in_any_units(name, x_unit, y_unit, w_unit):
    trace = rw.descend(rw.Problem(X * x_unit, Y * y_unit, sample_weight=W * w_unit), name)
    assert trace.status == "converged"
    assert trace.steps == rw.descend(rw.Problem(X, Y, sample_weight=W), name).steps
    assert_allclose(trace.coef * x_unit / y_unit, exact.fit(X, Y, 0, W)[0], atol=1e-7)


@pytest.mark.parametrize("name", [name for name in OPTIMIZERS if name != "cg"])
def test_default_settings_suit_minibatches(name):
    trace = rw.descend(PROBLEM, name, batch_size=4, epochs=300)
    assert trace.distances[-1] < 0.02 * trace.distances[0]


@pytest.mark.parametrize("name", [name for name in OPTIMIZERS if name != "cg"])
def test_proximal_steps_reach_the_lasso_with_its_zeros(name):
    data = rw.datasets.sparse()
    X = data.X * np.linspace(1, 3, 10)
    trace, peer = (
        rw.descend(rw.Problem(X, data.y, l1=0.3), name),
        Lasso(0.3, tol=1e-14).fit(X, data.y),
    )
    assert_allclose(trace.coef, peer.coef_, atol=1e-7)
    assert trace.status == "converged"
    assert_array_equal(trace.coef != 0, peer.coef_ != 0)


def test_subgradient_steps_hover_and_give_no_zeros():
    problem = PROBLEM.with_penalty(l1=0.6)
    trace = rw.descend(problem, rw.GradientDescent(0.05), proximal=False, max_steps=300)
    theta = np.zeros(3)
    for _ in range(300):
        theta = theta - 0.05 * (gradient(theta) + 0.6 * np.sign(theta))
    assert_allclose(trace.coef, theta)
    assert trace.coef.all()
    assert not problem.solve().coef.all()


def test_a_long_run_is_the_same_before_and_after_compiling_takes_over(monkeypatch):
    def path():
        return rw.descend(PROBLEM, rw.Momentum(1e-3, 0.5), max_steps=300).path

    plain = path()
    monkeypatch.setattr(run, "WORTH_COMPILING", 50)
    assert_allclose(path(), plain, rtol=1e-12)


def test_an_optimiser_in_plain_python():
    def heavy_ball(theta, g, state):
        state["v"] = 0.7 * state.get("v", 0) - 0.05 * g
        return theta + state["v"]

    trace = rw.descend(PROBLEM, heavy_ball, max_steps=30)
    assert trace.label == "heavy_ball"
    assert_allclose(trace.path, textbook("momentum", [slice(None)] * 30))


@pytest.mark.parametrize("name", OPTIMIZERS)
def test_a_cost_of_ones_own(name):
    centre = np.array([1.0, -2.0])
    function = rw.CostFunction(
        lambda theta: np.cosh(theta - centre) @ [1, 3] - 100,
        lambda theta: np.sinh(theta - centre) * [1, 3],
    )
    trace = rw.descend(function, name, start=[0, 0])
    assert (trace.status, trace.distances) == ("converged", None)
    assert_allclose(trace.coef, centre, atol=1e-6)


@pytest.mark.parametrize(
    "call",
    [
        lambda: rw.GradientDescent(-0.1),
        lambda: rw.Momentum(0.1, 1.0),
        lambda: rw.Adam(0.1, epsilon=0),
        lambda: rw.InverseTime(0),
        lambda: rw.ConjugateGradient(0.1),
        lambda: rw.descend(PROBLEM, "newton"),
        lambda: rw.descend(PROBLEM, "cg", batch_size=2),
        lambda: rw.descend(PROBLEM, start=[1, 2]),
        lambda: rw.descend(PROBLEM, start=[1, 2, np.nan]),
        lambda: rw.descend(PROBLEM, max_steps=-1),
        lambda: rw.descend(PROBLEM, stop=1e-5),
        lambda: rw.descend(rw.Problem(X, X)),
    ],
)
def test_bad_settings_are_refused(call):
    with pytest.raises(InputError):
        call()
