import json
import os
import warnings

import exact
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import ridgewalk as rw
from ridgewalk.errors import AccuracyWarning

NIST = ["Norris", "Pontius", "NoInt1", "NoInt2", "Filip", "Longley"]
NIST += [f"Wampler{k}" for k in range(1, 6)]


@pytest.mark.parametrize("name", NIST)
def test_nist_in_any_row_order(reference_data, name):
    certified = json.loads((reference_data / "nist/certified.json").read_text())[name]
    data = np.loadtxt(reference_data / f"nist/{name}.csv", delimiter=",", skiprows=1)
    model, truth = certified["model"], np.array(certified["coefficients"], float)
    for seed in range(5):
        data = np.random.default_rng(seed).permutation(data)
        X, y = data[:, 1:], data[:, 0]
        fitted = rw.LinearRegression(model["intercept"], model["degree"]).fit(X, y)
        assert exact.digits([fitted.intercept_, *fitted.coef_][-len(truth) :], truth) >= 13
        inference = rw.infer(rw.Problem(X, y, 0, 0, model["intercept"], degree=model["degree"]))
        errors = np.array(certified["standard_errors"], float)
        assert_allclose(inference.standard_errors, errors, 1e-10, 1e-14 * (not errors.any()))
        assert inference.r2 == pytest.approx(float(certified["r_squared"]), rel=1e-12)


@st.composite
def hard_problems(draw):
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    n, p = rng.integers(12, 40), rng.integers(2, 7)
    U, V = np.linalg.qr(rng.normal(size=(n, p)))[0], np.linalg.qr(rng.normal(size=(p, p)))[0]
    X = U * np.logspace(0, -draw(st.sampled_from([0, 2, 4, 6, 8, 10, 12])), p) @ V
    y = X @ rng.normal(size=p) + draw(st.sampled_from([0, 1e-8, 1e-3, 1])) * rng.normal(size=n)
    X = X + draw(st.sampled_from([0, 1, 1e3, 1e7])) * rng.normal(size=p) * (rng.random(p) < 0.5)
    X *= 10 ** (draw(st.sampled_from([0, 3, 12])) * rng.uniform(-1, 1, p))
    y = (y + draw(st.sampled_from([1, 1e6]))) * 10.0 ** rng.integers(-12, 13)
    w = 10 ** (draw(st.sampled_from([0, 1, 5])) * rng.uniform(-1, 1, n))
    alpha = draw(st.sampled_from([0, 0, 1e-12, 1e-3, 10]))
    return X, y, w, alpha, draw(st.booleans())


@settings(max_examples=int(os.environ.get("RIDGEWALK_EXAMPLES", 150)))
@given(hard_problems(), st.booleans())
def test_no_answer_is_silently_wrong_and_no_digit_is_overstated(case, from_summary):
    X, y, w, alpha, standardize = case
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        if from_summary:
            summary = rw.summarize(X[:7], y[:7], w[:7]) + rw.summarize(X[7:], y[7:], w[7:])
            solution = rw.Problem.from_summary(summary, alpha, standardize=standardize).solve()
        else:
            solution = rw.Problem(X, y, alpha, 0, True, standardize, sample_weight=w).solve()
    coef, b, _ = exact.fit(X, y, alpha, w, standardize=standardize)
    truth, found = np.append(b, coef), np.append(solution.intercept, solution.coef)
    if solution.rank < X.shape[1] and not alpha and not caught:
        assert "least norm" in solution.notes[0]
        return
    assert solution.digits <= max(exact.digits(found, truth), 0)
    effects = np.abs(solution.coef - coef) * X.std(axis=0)
    assert caught or effects.max() <= 1e-6 * max(np.abs(coef * X.std(axis=0)).max(), y.std())


@pytest.mark.parametrize("power", [4, 8, 12])
def test_ill_conditioning_alone_costs_no_digits(power):
    X, y = exact.sample(50, 3)
    X[:, 2] = X[:, 0] - X[:, 1] + 10.0**-power * X[:, 2]
    solution = rw.Problem(X * [1e12, 1, 1e-12], y).solve()
    assert exact.digits(solution.coef, exact.fit(X * [1e12, 1, 1e-12], y)[0]) > 14


@pytest.mark.parametrize(
    ("x", "degree"),
    [
        (1.7e9 + 60 * np.arange(50.0), 6),
        (np.arange(1975, 2025), 9),
        (np.linspace(0, 1, 50), 22),
        (np.arange(40_000, 90_000, 1000, dtype=np.int32), 5),
        (np.arange(50, dtype=np.uint8), 4),
    ],
)
def test_high_powers_fit_and_predict_to_the_last_digits(x, degree):
    y = np.sin(np.arange(50) / 7) + 2
    model = rw.LinearRegression(degree=degree).fit(x[:, None], y)
    lifted = exact.lift(x)
    powers = np.array([(lifted - lifted[25]) ** k for k in range(1, degree + 1)]).T
    assert_allclose(model.predict(x[:, None]), exact.fit(powers, y)[2], rtol=1e-13)
    assert model.coef_[-1] == pytest.approx(exact.fit(powers, y)[0][-1], rel=1e-12)


def test_ridge_on_raw_powers_predicts_as_well_as_it_fits():
    x = np.arange(1975.0, 2025)
    y = np.sin(x / 7)
    coef, _, fitted = exact.fit(x, y, 1e-3, degree=5)
    model = rw.Ridge(1e-3, degree=5).fit(x[:, None], y)
    assert_allclose(model.coef_, coef, rtol=1e-11)
    assert_allclose(model.predict(x[:, None]), fitted, atol=1e-13)


@pytest.mark.parametrize("dtype", ["f4", "f2", "i2", "?"])
def test_arithmetic_is_float64_whatever_the_type(dtype):
    X, y = exact.sample(20_000, 3)
    X = (X > 0 if dtype == "?" else 20 * X + 900).astype(dtype)
    assert_array_equal(rw.Problem(X, y).solve().coef, rw.Problem(X.astype(float), y).solve().coef)


def dependent_columns():
    X, y = exact.sample(40, 3)
    X, dummies = X.round(2) * 128 // 1, np.eye(4)[np.arange(40) % 4]
    yield pytest.param(np.c_[dummies, X], y, 6, "x0, x1, x2, x3", id="dummies")
    yield pytest.param(np.c_[X, X[:, 0]], y, 3, "x0, x3", id="duplicate")
    yield pytest.param(np.c_[X, np.full(40, 0.1)], y, 3, "x3", id="constant")
    yield pytest.param(np.c_[X, X[:, 0] + X[:, 1] + 2**30], y, 3, "x0, x1, x3", id="offset sum")
    units = np.c_[X * [2.0**-40, 1, 2.0**40], dummies, X[:, 1] * 2.0**30]
    yield pytest.param(units, y, 6, "x1, x3, x4, x5, x6, x7", id="mixed units")
    powers = np.arange(40.0)[:, None] ** [1, 2, 3, 4, 5, 6, 7, 8, 1]
    yield pytest.param(powers, y, 8, "x0, x8", id="among powers")


@pytest.mark.parametrize(("X", "y", "rank", "involved"), list(dependent_columns()))
@pytest.mark.parametrize("weighted", [False, True])
def test_dependent_columns_give_the_least_norm_and_are_named(X, y, rank, involved, weighted):
    w = exact.weights(40) if weighted else None
    solution = rw.Problem(X, y, sample_weight=w).solve()
    coef, _, fitted = exact.fit(X, y, 0, w)
    assert (solution.rank, ", ".join(solution.dependent)) == (rank, involved)
    assert involved in solution.notes[0]
    assert_allclose(solution.coef, coef, rtol=1e-9, atol=1e-60)
    assert_allclose(solution.predict(X), fitted, rtol=1e-9)


@given(st.integers(0, 999), st.sampled_from([0, 2.0]), st.booleans(), st.booleans())
def test_ordinary_small_fits_have_the_digits_they_claim(seed, alpha, standardize, dummies):
    X, y = exact.sample(60, 3, seed)
    X = np.c_[X * 40 + 100, np.eye(3)[np.arange(60) % 3][:, : 2 + dummies]]
    solution = rw.Problem(X, y, alpha, standardize=standardize).solve()
    coef, b, _ = exact.fit(X, y, alpha, standardize=standardize)
    assert 8 < solution.digits <= exact.digits([solution.intercept, *solution.coef], [b, *coef])


def test_a_full_set_of_dummies_stays_on_the_fast_route():
    X, y = exact.sample(30_000, 2)
    X = np.c_[X, np.eye(7)[np.random.default_rng(0).integers(0, 7, len(y))]]
    solution = rw.Problem(X, y).solve()
    assert (solution.method, solution.rank) == ("moments", 8)
    assert_allclose(solution.coef, np.linalg.pinv(X - X.mean(axis=0), 1e-10) @ y, atol=1e-11)


def test_a_constant_target_has_no_slopes():
    solution = rw.Problem(
        exact.sample()[0], np.full(40, 0.3), sample_weight=exact.weights(40)
    ).solve()
    assert (solution.coef.tolist(), solution.intercept) == ([0] * 4, 0.3)


def test_scales_tell_tiny_from_constant():
    (X, y), w = exact.sample(100, 2), exact.weights(100)
    X = np.c_[np.full(100, 0.7), X[:, 0] * 1e-15, X[:, 1] + 1e9]
    scales = rw.Problem(X, y, standardize=True, sample_weight=w).scales
    assert_allclose(scales, exact.spreads(exact.lift(X), exact.lift(w)).astype(float), rtol=1e-14)


def test_when_few_digits_are_left_the_columns_are_blamed():
    X, y = exact.sample(50, 3)
    X[:, 2] = X[:, 0] + 1e-11 * X[:, 2]
    with pytest.warns(AccuracyWarning, match="nearly dependent: x0, x2."):
        solution = rw.Problem.from_summary(rw.summarize(X, y)).solve()
    assert solution.digits < 6


def test_a_dependency_blurred_by_rounding_is_reported():
    X, y = exact.sample(50, 2)
    X = np.c_[X, X[:, 0] + 1e6]
    with pytest.warns(AccuracyWarning, match="dependent to within rounding: x0, x2."):
        solution = rw.Problem(X, y).solve()
    slopes = exact.fit(X[:, :2], y)[0]
    assert_allclose(solution.coef, [slopes[0] / 2, slopes[1], slopes[0] / 2], rtol=1e-8)
