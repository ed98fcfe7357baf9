"""Nothing can go stale, and nothing leaks: not results, warning filters, threads or rows."""

import ast
import copy
import dataclasses
import pickle
import warnings
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import exact
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from threadpoolctl import threadpool_info, threadpool_limits

import ridgewalk as rw
from ridgewalk.errors import AccuracyWarning, GridEdgeWarning, InputError

X, Y = exact.sample()
RESULTS = {
    "problem": lambda p: p,
    "penalty": lambda p: p.penalty,
    "solution": lambda p: p.solve(),
    "solution of several targets": lambda p: rw.Problem(X, np.c_[Y, Y]).solve(),
    "curvature": lambda p: p.curvature,
    "objective": lambda p: p.objective,
    "summary": lambda p: rw.summarize(X, Y),
    "path": rw.path,
    "validation": rw.cross_validate,
    "trace": rw.descend,
    "sweep": lambda p: rw.sweep(p, [0.1], [5]),
    "inference": rw.infer,
    "influence": lambda p: rw.infer(p).influence,
    "curve": lambda p: rw.degree_curve(p, [1, 2]),
    "map": lambda p: rw.degree_map(p, [1], [1.0]),
    "bias and variance": lambda p: rw.bias_variance(p, [1], resamples=2),
    "entry": lambda p: rw.compare(p).best,
}


@pytest.mark.parametrize("pickled", [False, True])
@pytest.mark.parametrize("name", RESULTS)
def test_results_are_frozen_and_their_arrays_read_only(name, pickled):
    result = RESULTS[name](rw.Problem(X, Y, alpha=1))
    result = pickle.loads(pickle.dumps(result)) if pickled else result
    for field in dataclasses.fields(result):
        with pytest.raises(AttributeError):
            setattr(result, field.name, None)
        value = getattr(result, field.name)
        assert not (isinstance(value, np.ndarray) and value.flags.writeable), field.name


def test_a_problem_is_out_of_reach_of_its_inputs_and_leaves_them_writable():
    given = X.copy(), Y.copy(), np.array([2.0]), exact.weights(40)
    problem = rw.Problem(*given[:3], sample_weight=given[3])
    rw.cross_validate(problem, given[2])
    for array in given:
        array[0] = 99
    problem.means[:], problem.scales[:], problem.features[:] = 0, 0, 0
    assert_allclose(problem.solve().coef, exact.fit(X, Y, 2, exact.weights(40))[0])
    for name in ("alpha", "l1", "standardize"):
        with pytest.raises(AttributeError):
            setattr(problem, name, 50)


def test_no_answer_depends_on_what_was_asked_before():
    X, y = exact.sample(150_000, 8)
    X[:, 1] = X[:, 0] + 1e-3 * X[:, 1]
    questions = [
        lambda p: p.solve().coef,
        lambda p: rw.cross_validate(p, [0, 1], 5).mse,
        lambda p: rw.cross_validate(p, [0, 1]).mse,
        lambda p: rw.path(p, [0, 1]).coef,
        lambda p: rw.infer(p).standard_errors,
        lambda p: p.cost(np.ones(8)),
    ]
    shared = rw.Problem(X, y)
    backwards = [ask(shared) for ask in questions[::-1]][::-1]
    for ask, found in zip(questions, backwards, strict=True):
        assert_array_equal(found, ask(rw.Problem(X, y)))


@pytest.mark.parametrize("kind", [rw.Ridge, rw.RidgeCV, rw.Lasso, rw.DescentRegressor])
@pytest.mark.parametrize("degree", [1, 2])
def test_an_estimator_predicts_from_its_coefficients_as_they_stand(kind, degree):
    x = X[:, :1]
    model = kind(degree=degree).fit(x, Y)
    fitted = model.solution_.coef.copy()
    model.coef_[:] = [3, -1][:degree]
    assert_allclose(model.predict(x), model.intercept_ + 3 * x[:, 0] - (degree > 1) * x[:, 0] ** 2)
    model.coef_, model.intercept_ = fitted, 0.0
    assert_allclose(model.predict(x), x ** np.arange(1, degree + 1) @ fitted)
    assert_array_equal(model.solution_.coef, fitted)


def test_coefficients_can_be_given_to_an_estimator_that_was_never_fitted():
    model = rw.LinearRegression()
    model.coef_, model.intercept_ = np.eye(4)[:2], np.array([1, 2])
    assert_allclose(model.predict(X), X[:, :2] + [1, 2])
    with pytest.raises(InputError, match="4 entries for 3 features"):
        model.predict(X[:, :3])


def test_the_source_never_touches_the_warning_filters_and_warns_in_one_place():
    calls = {
        (path.name, node.attr)
        for path in Path(rw.__file__).parent.rglob("*.py")
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8")))
        if isinstance(node, ast.Attribute) and getattr(node.value, "id", None) == "warnings"
    }
    assert calls == {("errors.py", "warn"), ("__init__.py", "showwarning")}


def test_fits_in_threads_leave_the_filters_alone_and_silence_only_their_own():
    table = {"x": X[:, 0], "y": Y}
    rw.fit(table, "y", degree="auto").report()  # libraries add filters as they are imported
    before = list(warnings.filters)
    with rw.errors.quietly(), ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: rw.fit(table, "y", degree="auto"), range(8)))
        assert rw.cross_validate(rw.Problem(X, Y), [1e5, 1e6]).notes
        with pytest.raises(GridEdgeWarning):  # as the tests' own filter makes it an error
            pool.submit(rw.cross_validate, rw.Problem(X, Y), [1e5, 1e6]).result()
    assert warnings.filters == before


BLURRED = np.c_[X, X[:, 0] + 1e6]


@pytest.mark.parametrize(
    "call",
    [
        lambda: rw.Problem(BLURRED, Y).solve(),
        lambda: rw.path(rw.Problem(BLURRED, Y), [0]),
        lambda: rw.infer(rw.Problem(BLURRED, Y)),
        lambda: rw.descend(rw.Problem(BLURRED, Y), max_steps=3),
        lambda: rw.sweep(rw.Problem(BLURRED, Y), [0.1], [3]),
        lambda: rw.explore(rw.Problem(BLURRED, Y)),
        lambda: rw.LinearRegression().fit(BLURRED, Y),
        lambda: rw.LinearRegression().partial_fit(BLURRED, Y),
        lambda: rw.fit({**dict(zip("abcde", BLURRED.T, strict=True)), "y": Y}, "y", alpha=0),
    ],
)
def test_each_entry_point_warns_once_at_the_users_own_line(call):
    with pytest.warns(AccuracyWarning, match="dependent to within rounding") as caught:
        call()
    assert [warning.filename for warning in caught] == [__file__]


def test_a_users_code_runs_with_the_users_blas_threads():
    seen, problem = {}, rw.Problem(*exact.sample(200, 40), alpha=1)

    def spy(name, result):
        def function(*arguments):
            seen.setdefault(name, set()).update(
                each["num_threads"] for each in threadpool_info() if each["user_api"] == "blas"
            )
            return result(*arguments)

        return function

    class Splitter:
        split = spy("splitter", lambda *_: [(np.arange(100), np.arange(100, 200))])

    own = rw.CostFunction(spy("cost", lambda t: t @ t), spy("gradient", lambda t: 2 * t))
    with threadpool_limits(2, user_api="blas"):
        spy("outside", lambda: None)()
        rw.descend(problem, max_steps=2, callback=spy("callback", id))
        rw.descend(problem, max_steps=2, stop=spy("rule", lambda _: False))
        rw.descend(problem, spy("optimiser", lambda t, g, _: t - g / 100), max_steps=2)
        rw.descend(problem, rw.GradientDescent(spy("rate", lambda _: 0.01)), max_steps=2)
        rw.descend(own, start=[1.0], max_steps=2)
        rw.cross_validate(problem, [1], Splitter())
    assert seen == dict.fromkeys(seen, seen["outside"])
    assert len(seen) == 8


@pytest.mark.parametrize(
    "kind", [rw.LinearRegression, rw.Ridge, rw.RidgeCV, rw.Lasso, rw.LassoCV, rw.DescentRegressor]
)
def test_a_pickle_of_a_fit_to_wide_data_holds_no_rows(kind):
    X, y = exact.sample(50, 1500)
    model = kind(**{"alphas": [0.5]} if "CV" in kind.__name__ else {}).fit(X, y)
    path = getattr(getattr(model, "trace_", None), "path", np.empty(0))
    saved = pickle.dumps(model)
    assert len(saved) - path.nbytes < X.nbytes / 2
    assert_array_equal(pickle.loads(saved).predict(X), model.predict(X))


def test_such_a_trace_keeps_its_results_and_says_what_it_lacks():
    live = rw.DescentRegressor().fit(*exact.sample(10, 30)).trace_
    trace = copy.deepcopy(pickle.loads(pickle.dumps(live)))
    assert (trace.verdict, trace.intercept) == (live.verdict, live.intercept)
    assert trace.to_frame().equals(live.to_frame())
    assert rw.plot.convergence(trace).lines
    assert rw.plot.landscape(live).lines
    with pytest.raises(InputError, match="would reveal the rows"):
        rw.plot.landscape(trace)


@pytest.mark.parametrize("change", ["column", "target", "order", "weights"])
def test_a_large_problem_refuses_arrays_that_changed_under_it(change):
    rng = np.random.default_rng(0)
    X, y, weights = rng.normal(size=(60_000, 20)), rng.normal(size=60_000), np.ones(60_000)
    problem = rw.Problem(X, y, sample_weight=weights)
    rw.infer(problem, errors="hc3")
    if change == "order":
        rng.shuffle(X)
    else:
        {"column": X[:, 7], "target": y, "weights": weights}[change][:] *= 2
    with pytest.raises(rw.errors.InputError, match="have changed since"):
        rw.infer(problem, errors="hc3")
