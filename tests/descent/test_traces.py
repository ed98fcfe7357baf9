import re
from contextlib import nullcontext

import exact
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import ridgewalk as rw
from ridgewalk.descent import recorder
from ridgewalk.descent.optimizers import OPTIMIZERS

DATA = rw.datasets.valley()
VALLEY = rw.Problem(DATA.X, DATA.y, degree=2, standardize=True)
SLOW = rw.GradientDescent(0.1)


@given(
    st.integers(0, 9999), st.sampled_from(list(OPTIMIZERS)), st.sampled_from([1e-3, 1e-8, 1e-11])
)
def test_converged_is_never_further_than_it_claims(seed, name, tol):
    rng = np.random.default_rng(seed)
    X, y = exact.sample(rng.integers(3, 20), 4, seed)
    X, y = (
        X * 10 ** rng.uniform(-1, 1, 4) * 10.0 ** rng.integers(-6, 6),
        y * 10.0 ** rng.integers(-9, 9),
    )
    alpha = rng.choice([0, X.var()])
    trace = rw.descend(rw.Problem(X, y, alpha), name, max_steps=600, tol=tol)
    truth, sd = exact.fit(X, y, alpha)[0], X.std(axis=0)
    error = np.linalg.norm((trace.coef - truth) * sd) / np.linalg.norm(truth * sd)
    assert error <= tol + 1e-14 if trace.status == "converged" else error > tol - 1e-14


@pytest.mark.parametrize(
    "optimizer",
    [
        SLOW,
        rw.GradientDescent(1.01),
        rw.Momentum(0.1, 0.9),
        rw.Momentum(),
        rw.Nesterov(0.02, 0.5),
        rw.Nesterov(),
    ],
    ids=repr,
)
def test_the_predicted_number_of_steps_comes_true(optimizer):
    short = rw.descend(VALLEY, optimizer, max_steps=20, start=[3, 1])
    whole = rw.descend(VALLEY, optimizer, start=[3, 1])
    assert short.steps + short.remaining_steps == pytest.approx(whole.steps, rel=0.002)


@pytest.mark.parametrize(
    "kind", [rw.GradientDescent, lambda r: rw.Momentum(r, 0.5), lambda r: rw.Nesterov(r, 0.5)]
)
def test_the_stable_rate_is_where_runs_begin_to_diverge(kind):
    limit = kind(1).stable_rate(np.linalg.eigvalsh(VALLEY.features.T @ VALLEY.features / 100)[-1])
    assert rw.descend(VALLEY, kind(0.99 * limit)).status == "converged"
    trace = rw.descend(VALLEY, kind(1.01 * limit), max_steps=10**8, stop=None)
    assert (trace.status, trace.steps < 1000) == ("diverged", True)
    assert trace.costs[-1] > 50 * trace.costs[0]
    assert f"largest stable rate is {limit:.4g}" in trace.verdict


@pytest.mark.parametrize(
    "settings",
    [
        {"optimizer": rw.GradientDescent(1e300)},
        {"optimizer": rw.GradientDescent(1.0165), "max_steps": 5},
        {"optimizer": rw.GradientDescent(3), "batch_size": 1},
        {"optimizer": rw.GradientDescent(rw.Exponential(50))},
        {"optimizer": rw.RMSProp(1e4), "max_steps": 100},
        {"optimizer": lambda theta, g, state: theta + g},
        {"optimizer": lambda theta, g, state: theta * np.nan},
    ],
)
def test_divergence_is_caught_early_and_keeps_the_finite_part(settings):
    trace = rw.descend(VALLEY, **settings)
    assert (trace.status, trace.steps <= 100) == ("diverged", True)
    assert np.isfinite(trace.path).all()
    assert np.isfinite(trace.costs).all()
    assert trace.verdict.startswith("Diverged")


@pytest.mark.parametrize("name", OPTIMIZERS)
def test_default_settings_do_not_climb_the_walls_of_a_long_valley(name):
    data = rw.datasets.runge()
    trace = rw.descend(
        rw.Problem(data.X, data.y, degree=15, standardize=True), name, max_steps=1500
    )
    assert trace.costs[-1] < trace.costs[0]
    assert trace.costs.max() < 1000 * trace.costs[0]


def test_the_advised_settings_work_as_printed():
    data = rw.datasets.runge()
    problem = rw.Problem(data.X, data.y, degree=9, standardize=True)
    steps, advice = re.search(
        r"about ([\d,]+) in all with (.*\))", rw.descend(problem, max_steps=9).verdict
    ).groups()
    trace = rw.descend(problem, eval(advice, {"Momentum": rw.Momentum}))
    assert trace.status == "converged"
    assert trace.steps == pytest.approx(int(steps.replace(",", "")), rel=0.1)


def test_verdicts_name_the_right_cause():
    assert (
        "still on its way"
        in rw.descend(VALLEY, rw.GradientDescent(1e-4), batch_size=50, epochs=10).verdict
    )
    assert (
        "noise of batches"
        in rw.descend(VALLEY, rw.GradientDescent(0.3), batch_size=5, epochs=200).verdict
    )
    assert "check the sign" in rw.descend(VALLEY, lambda theta, g, state: theta + 0.1 * g).verdict
    assert "stable rate" in rw.descend(VALLEY, lambda theta, g, state: theta - 2 * g).verdict


def test_theta_may_be_a_column():
    theta, path = np.ones((2, 1)), []
    for _ in range(5):
        path.append(theta)
        theta = theta - 0.1 * VALLEY.gradient(theta)
    trace = rw.descend(VALLEY, SLOW, start=path[0], max_steps=4)
    assert_allclose(rw.Trace.from_path(VALLEY, path).path, trace.path)
    assert VALLEY.cost(path[0]) == pytest.approx(trace.costs[0])


def first(mask):
    return 1 + int(np.argmax(mask))


def test_each_rule_fires_at_the_first_step_that_meets_it():
    whole = rw.descend(VALLEY, SLOW)
    change = np.abs(np.diff(whole.costs)) < 1e-6
    flat = whole.gradient_norms[1:] < 1e-3
    short = np.linalg.norm(np.diff(whole.path, axis=0), axis=1) < 1e-5
    for rule, mask in [
        (rw.CostChange(1e-6), change),
        (rw.GradientNorm(1e-3), flat),
        (rw.StepSize(1e-5), short),
        (rw.CostChange(1e-6) & rw.StepSize(1e-5), change & short),
        ([rw.GradientNorm(1e-3), rw.StepSize(1e-5)], flat | short),
        (lambda state: state.previous_cost - state.cost < 1e-6, change),
        ((lambda state: state.step == 9) | rw.StepSize(1e-5), np.arange(1, 20) == 9),
    ]:
        trace = rw.descend(VALLEY, SLOW, stop=rule)
        assert (trace.status, trace.steps) == ("stopped", first(mask))
    assert_allclose(whole.costs, VALLEY.cost(whole.path))


def test_a_time_limit_ends_an_endless_run():
    trace = rw.descend(VALLEY, rw.GradientDescent(1e-12), max_steps=10**12, stop=rw.TimeLimit(0.01))
    assert trace.status == "stopped"
    assert "TimeLimit" in trace.verdict


def test_early_stopping_waits_for_its_patience():
    X, y = exact.sample(60, 20, noise=3)
    problem = rw.Problem(X[:25], y[:25], standardize=True)
    trace = rw.descend(problem, SLOW, stop=rw.EarlyStopping(X[25:], y[25:], patience=7))
    fitted = y[:25].mean() + trace.path @ ((X[25:] - problem.means) / problem.scales).T
    errors = np.mean((fitted - y[25:]) ** 2, axis=1)
    assert (trace.best_step, trace.steps) == (errors.argmin(), errors.argmin() + 7)
    assert_allclose(trace.held_out, errors)


def test_ctrl_c_keeps_the_trace_so_far():
    seen = []

    def callback(state):
        seen.append(state.theta)
        if state.step == 37:
            raise KeyboardInterrupt

    trace = rw.descend(VALLEY, SLOW, callback=callback)
    assert (trace.status, trace.steps) == ("stopped", 37)
    assert_array_equal(trace.path[1:], seen)
    assert "Ctrl-C" in trace.verdict


@pytest.mark.parametrize("stop", [None, rw.Converged()])
def test_a_long_run_is_thinned_to_bounded_memory(monkeypatch, stop):
    whole = rw.descend(VALLEY, rw.GradientDescent(1e-3), max_steps=9001, stop=stop)
    monkeypatch.setattr(recorder, "MAX_STEPS_KEPT", 1000)
    thin = rw.descend(VALLEY, rw.GradientDescent(1e-3), max_steps=9001, stop=stop)
    assert len(thin.path) <= 1001 < len(whole.path) == 9002
    assert thin.recorded[[0, 1, 100, -1]].tolist() == [0, 1, 100, 9001]
    assert_array_equal(thin.path, whole.path[thin.recorded])


def test_with_no_rule_every_step_is_run_and_the_status_is_still_true():
    trace = rw.descend(VALLEY, "momentum", max_steps=500, stop=None)
    assert (trace.steps, trace.status) == (500, "converged")


@pytest.mark.parametrize("y", [np.full(4, 0.3), np.array([0.1, -0.1, -0.1, 0.1])])
@pytest.mark.parametrize("start", [None, [2]])
def test_an_optimum_at_zero_is_reached(y, start):
    assert rw.descend(rw.Problem([0.1, 0.2, 0.3, 0.4], y), start=start).status == "converged"


def test_the_data_frame_and_the_progress_bar(capsys):
    trace = rw.descend(VALLEY, SLOW, max_steps=40, progress=True)
    frame = trace.to_frame("pandas")
    assert list(frame) == ["step", "cost", "gradient_norm", "distance", "theta[x0]", "theta[x0^2]"]
    assert_allclose(frame["distance"], np.linalg.norm(trace.path - VALLEY.solve().theta, axis=1))
    assert "Descending" in capsys.readouterr().err


@pytest.mark.parametrize("optimizer", [rw.GradientDescent, rw.Momentum, rw.Adam])
@pytest.mark.parametrize("wide", [False, True])
def test_a_sweep_matches_real_runs(optimizer, wide):
    problem = rw.Problem(*exact.sample(3, 5), alpha=1) if wide else VALLEY.with_penalty(0.1)
    rates, steps, start = [1e-4, 0.1, 1.0, 1.1, 30], [0, 1, 10, 300], np.ones(len(problem.names))
    result = rw.sweep(problem, rates, steps, optimizer(), start=start)
    for i, j in np.ndindex(5, 4):
        trace = rw.descend(problem, optimizer(rates[i]), max_steps=steps[j], stop=None, start=start)
        assert result.diverged[i, j] == (trace.status == "diverged")
        if not result.diverged[i, j]:
            assert_allclose(result.coef[i, j], trace.coef, rtol=1e-10)
            assert result.error[i, j] == pytest.approx(trace.distances[-1] ** 2 / len(start))
    assert "diverged" in repr(result)


@pytest.mark.parametrize(
    ("rate", "stop", "status"),
    [(1e-4, None, "max_steps"), (1e-4, rw.Converged(), "converged"), (9, None, "diverged")],
)
def test_measuring_beside_the_loop_changes_nothing(monkeypatch, rate, stop, status):
    X = np.random.default_rng(0).normal(size=(200, 3))
    problem = rw.Problem(X, X @ [1, 2, 3] + (stop is None) * X[:, 0] ** 2)

    def descend(threads):
        monkeypatch.setattr("ridgewalk.descent.run.serial_blas", lambda: nullcontext(threads))
        optimizer = rw.GradientDescent(rate)
        return rw.descend(problem, optimizer, batch_size=1, epochs=2000, stop=stop)

    alone, beside = descend(1), descend(2)
    assert alone.status == beside.status == status
    assert_array_equal(alone.recorded, beside.recorded)
    assert_array_equal(alone.path, beside.path)
