"""Ridge on plain powers of values far from 0, which float64 cannot tell apart."""

import itertools

import exact
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import ridgewalk as rw

rng = np.random.default_rng(0)
YEAR = np.arange(1980.0, 2021)
NOISE, OTHER = rng.normal(size=(2, 41))
Y = np.sin(YEAR / 4) + 0.1 * NOISE
COLUMNS = {
    "years": (YEAR[:, None], 10),
    "seconds": (1.7e9 + 600 * YEAR[:, None], 5),
    "milliseconds": (1.7e12 + 7 * YEAR[:, None], 3),
    "fewer values than powers": (YEAR[:, None] // 6 * 6, 9),
    "years and another": (np.c_[YEAR, OTHER], 6),
    "two far columns": (np.c_[YEAR, 5e4 + OTHER], 4),
    "a constant beside them": (np.c_[YEAR, 0 * YEAR + 3], 6),
    "two near columns": (np.c_[YEAR, 1 + OTHER, NOISE**2], 6),
    "more terms than rows": (np.c_[YEAR, OTHER], 8),
}


@pytest.fixture(autouse=True)
def _more_digits():
    with exact.mp.workdps(260):
        yield


def powers(X, degree):
    X, columns = exact.lift(X), range(X.shape[1])
    each = (itertools.combinations_with_replacement(columns, k + 1) for k in range(degree))
    return np.column_stack([X[:, list(term)].prod(axis=1) for term in itertools.chain(*each)])


@pytest.mark.parametrize(("alpha", "standardize"), [(1, False), (1e-9, False), (1e-25, True)])
@pytest.mark.parametrize("name", COLUMNS)
def test_the_fit_is_the_exact_one_from_rows_a_summary_and_a_path(name, alpha, standardize):
    X, degree = COLUMNS[name]
    Z = powers(X, degree)
    coef, intercept, fitted = exact.fit(Z, Y, alpha, standardize=standardize)
    size = exact.spreads(*exact.features(Z)).astype(float) if standardize else 1
    problem = rw.Problem(X, Y, alpha, standardize=standardize, degree=degree)
    summary = rw.summarize(X[:17], Y[:17], degree=degree) + rw.summarize(
        X[17:], Y[17:], None, degree
    )
    merged = rw.Problem.from_summary(summary, alpha, standardize=standardize)
    path = rw.path(problem, [alpha, 1e5])
    for solution in problem.solve(), merged.solve():
        assert_allclose(solution.predict(X), fitted, 0, 1e-9)
        assert solution.intercept == pytest.approx(intercept, rel=1e-8)
        kept = np.abs(coef) > 1e-150
        assert solution.digits <= max(exact.digits(solution.coef[kept], coef[kept]), 0)
    for found in problem.solve().coef, merged.solve().coef, path.coef[0]:
        assert_allclose(found * size, coef * size, 0, 1e-8 * np.abs(coef * size).max())
    assert path.intercept[0] == pytest.approx(intercept, rel=1e-8)


@pytest.mark.parametrize("degree", [6, 8, 10, 15])
def test_even_the_least_coefficient_is_right(degree):
    coef = exact.fit(YEAR, Y, 1, degree=degree)[0]
    assert_allclose(rw.Ridge(1, degree=degree).fit(YEAR[:, None], Y).coef_, coef, 1e-13)
    assert_allclose(rw.path(rw.Problem(YEAR, Y, degree=degree), [1]).coef[0], coef, 1e-8)


@pytest.mark.parametrize(("alpha", "standardize"), [(1, False), (1e-25, True)])
@pytest.mark.parametrize("name", ["years", "fewer values than powers"])
def test_the_posterior_is_the_exact_one(name, alpha, standardize):
    X, degree = COLUMNS[name]
    Z, w = exact.features(X, degree)
    scales = exact.spreads(Z, w) if standardize else w[:degree]
    A = np.column_stack([w, Z])
    hessian = A.T @ A + np.diag(np.append(0, alpha * scales**2))
    P = np.array((exact.mp.matrix(hessian.tolist()) ** -1).tolist())
    found = rw.infer(rw.Problem(X, Y, alpha, standardize=standardize, degree=degree))
    assert_allclose(found.standard_errors, found.sigma * P.diagonal().astype(float) ** 0.5, 1e-6)
    leverage = (A @ P * A).sum(axis=1).astype(float)
    assert_allclose(np.sum(found.covariance.whiten(X) ** 2, axis=1), leverage, 1e-6)
    assert found.df == pytest.approx(leverage.sum() - 1, rel=1e-8)


@pytest.mark.parametrize("cv", [None, 5])
def test_a_tables_own_choice_of_alpha_follows_the_curve(cv, tmp_path):
    table = pd.DataFrame({"year": YEAR, "y": np.sin(YEAR / 2) + 0.1 * NOISE})
    model = rw.fit(table, target="y", degree=10, cv=cv)
    model.save(tmp_path / "model.json")
    fitted = exact.fit(YEAR, table.y, model.alpha, degree=10, standardize=True)[2]
    assert_allclose(rw.load(tmp_path / "model.json").predict(table), fitted, 0, 1e-9)
    assert np.std(fitted - table.y) < 0.2


def test_the_choice_of_an_estimator_is_the_least_error_of_exact_refits():
    model = rw.RidgeCV(degree=10).fit(YEAR[:, None], Y)
    alphas = model.alpha_ * np.array([1, 1e-3, 0.1, 10, 1e3])
    errors = exact.held_out_mse(exact.features(YEAR, 10)[0], Y, alphas)
    assert -model.best_score_ == pytest.approx(errors[0], rel=1e-7)
    assert errors.argmin() == 0


@pytest.mark.parametrize("seed", range(8))
def test_digits_allow_for_the_rounding_of_dependent_powers(seed):
    rng = np.random.default_rng(seed)
    X = (rng.normal(size=(3, 2)) * [0.05, 1e-3] + [5, -9])[np.arange(12) % 3]
    solution = rw.Problem(X, Y[:12], 1e-20, standardize=True, degree=3).solve()
    coef = exact.fit(powers(X, 3), Y[:12], 1e-20, standardize=True)[0]
    assert solution.digits <= exact.digits(solution.coef, coef)


def test_alphas_may_span_more_than_float64_can_divide():
    seconds = 1.7e9 + 2000 * (YEAR[:, None] - 1980)
    assert rw.RidgeCV(degree=12).fit(seconds, Y).score(seconds, Y) > 0.95


@pytest.mark.parametrize("standardize", [False, True])
def test_folds_of_two_far_columns_give_the_error_of_refits(standardize):
    X, degree = COLUMNS["two far columns"]
    splits = [(np.flatnonzero(np.arange(41) % 3 != k), np.arange(k, 41, 3)) for k in range(3)]
    alphas, problem = [1e-30, 1e-12], rw.Problem(X, Y, standardize=standardize, degree=degree)
    truth = exact.held_out_mse(powers(X, degree), Y, alphas, None, splits, standardize=standardize)
    with rw.errors.quietly():
        assert_allclose(rw.cross_validate(problem, alphas, splits).mse, truth, 1e-7)
