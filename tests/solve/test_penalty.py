"""The penalty's null space is exact: no alpha reaches into it, in any units."""

import exact
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn.model_selection import KFold
from sklearn.preprocessing import PolynomialFeatures

import ridgewalk as rw


@pytest.mark.parametrize("alpha", [1e20, 1e60, 1e200])
@pytest.mark.parametrize("unit", [1e-30, 1, 1e30])
def test_no_alpha_shrinks_an_unpenalised_column(alpha, unit):
    X, y = exact.sample()
    X[:, 1] *= unit
    problem, alone = rw.Problem(X, y, alpha, unpenalized=[1]), exact.fit(X[:, 1] / unit, y)[0][0]
    path = rw.path(problem, [alpha])
    assert_allclose([problem.solve().coef[1], path.coef[0, 1]], alone / unit, rtol=1e-12)
    assert path.df[0] == pytest.approx(1)


@st.composite
def dependent_with_free_columns(draw):
    rng = np.random.default_rng(draw(st.integers(0, 9999)))
    n = draw(st.sampled_from([6, 25, 25]))
    base = rng.integers(-40, 40, (n, 4)) / 4
    mixes = rng.integers(-2, 3, (4, draw(st.integers(1, 3)))) * (rng.random((4, 1)) < 0.7)
    X = np.c_[base, base @ mixes, np.eye(3)[np.arange(n) % 3]]
    X = rng.permutation(X.T).T * 2.0 ** rng.integers(-6, 7, X.shape[1])
    free = np.flatnonzero(rng.random(X.shape[1]) < 0.3).tolist()
    return X, rng.normal(size=n), free, draw(st.booleans())


@given(dependent_with_free_columns(), st.booleans())
def test_unpenalised_columns_take_all_they_can_of_a_dependency(case, from_summary):
    X, y, free, standardize = case
    problem = rw.Problem(X, y, 3, standardize=standardize, unpenalized=free)
    problem = problem.on(rw.summarize(X, y)) if from_summary else problem
    scales = problem.scales
    coef, _, fitted = exact.fit(exact.lift(X) / exact.lift(scales), y, 3, free=free)
    assert_allclose(problem.solve().theta, coef, atol=1e-9 * np.abs(coef).max())
    assert_allclose(rw.path(problem, [3]).theta[0], coef, atol=1e-9 * np.abs(coef).max())
    assert problem.solve().rank == exact.rank_and_condition(X)[0]

    theta, penalized = np.linspace(-1, 2, len(coef)), ~np.isin(range(len(coef)), free)
    residual = y - y.mean() - (X - X.mean(axis=0)) / scales @ theta
    cost = (residual @ residual + 3 * penalized @ theta**2) / (2 * len(y))
    assert problem.cost(theta) == pytest.approx(cost, rel=1e-10)
    assert_allclose(problem.solve().predict(X), fitted, atol=1e-9)


def test_with_no_penalty_no_column_is_special():
    X, y = exact.sample()
    X = np.c_[X, X[:, 0]]
    plain = rw.Problem(X, y).solve()
    assert_allclose(rw.Problem(X, y, unpenalized=[0]).solve().coef, plain.coef)
    assert plain.coef[0] == pytest.approx(plain.coef[4])


def test_degrees_of_freedom_and_the_evidence_leave_the_null_space_out():
    X, y = exact.sample(60, 5, noise=3)
    problem = rw.Problem(X, y, unpenalized=[0, 3])
    Q = np.linalg.qr(np.c_[np.ones(60), X[:, [0, 3]]], mode="complete").Q[:, 3:]
    projected = rw.Problem(Q.T @ X[:, [1, 2, 4]], Q.T @ y, fit_intercept=False)
    assert rw.alpha_for_df(problem, 3.5) == pytest.approx(rw.alpha_for_df(projected, 1.5))
    alphas = np.logspace(-2, 4, 200)
    assert rw.cross_validate(problem, alphas, "evidence").alpha == pytest.approx(
        rw.cross_validate(projected, alphas, "evidence").alpha
    )


def test_every_column_unpenalised_is_least_squares():
    X, y = exact.sample()
    problem = rw.Problem(X, y, 9, unpenalized=range(4))
    assert_allclose(problem.solve().coef, exact.fit(X, y)[0])
    assert_allclose(rw.cross_validate(problem).mse, exact.held_out_mse(X, y, [0]))
    assert_allclose(rw.infer(problem).standard_errors, rw.infer(rw.Problem(X, y)).standard_errors)


def test_a_tables_control_is_free_in_its_powers_but_not_in_products_with_others():
    (X, y), names = exact.sample(50, 3), ["c", "d", "z"]
    table = {**dict(zip(names, X.T, strict=True)), "y": y}
    model = rw.fit(table, "y", degree=2, unpenalized=["c", "d"], alpha=40)
    terms = list(model.coefficients)
    free = [terms.index(term) for term in ("c", "d", "c^2", "c d", "d^2")]
    features = rw.Problem(X, y, degree=2).features
    expected = exact.fit(features, y, 40, standardize=True, free=free)[0]
    assert_allclose(list(model.coefficients.values()), expected, rtol=1e-9)


def test_studies_over_degrees_free_a_term_wherever_it_exists():
    data, splits = rw.datasets.runge(n=24), list(KFold(3).split(range(24)))
    problem = rw.Problem(data.X, data.y, 2, degree=4, unpenalized=[0, 2])
    expected = [
        exact.held_out_mse(data.X ** np.arange(1, d + 1), data.y, [2], None, splits, free=free)[0]
        for d, free in ((1, [0]), (2, [0]), (3, [0, 2]))
    ]
    assert_allclose(rw.degree_curve(problem, [1, 2, 3], splits).validation, expected)
    assert_allclose(rw.degree_map(problem, [1, 2, 3], [2], splits).validation[:, 0], expected)
    assert np.isfinite(rw.degree_map(problem, [1]).validation).all()
    assert np.isfinite(rw.bias_variance(problem, [1, 3], resamples=3).error).all()


@pytest.mark.parametrize("alpha", [1e-20, 1e-12, 1])
def test_ill_conditioned_unpenalised_powers_cost_no_digits(alpha):
    rng = np.random.default_rng(0)
    X = np.c_[rng.integers(1500, 1521, 80), rng.integers(-4, 5, 80)]  # with exact powers
    y = np.sin(X[:, 0] / 4) + X[:, 1] + 0.3 * rng.normal(size=80)
    free, powers = [0, 2, 5, 9, 14], PolynomialFeatures(5, include_bias=False).fit_transform(X)
    problem = rw.Problem(X, y, alpha, degree=5, standardize=True, unpenalized=free)
    solution, expected = problem.solve(), exact.fit(powers, y, alpha, standardize=True, free=free)
    assert 11 < solution.digits <= exact.digits(solution.coef, expected[0])
    with rw.errors.quietly():
        assert rw.cross_validate(problem, [alpha]).mse[0] > solution.rss / 80


@pytest.mark.parametrize("seed", range(4))
def test_the_lasso_gives_dependent_unpenalised_columns_the_least_norm(seed):
    rng = np.random.default_rng(seed)
    levels, x = np.eye(3)[rng.integers(0, 3, 60)], rng.normal(size=(60, 2))
    X, y = np.c_[levels, x[:, 0], 1024 * x[:, 0], x[:, 1]], levels[:, 0] + x.sum(axis=1)
    problem = rw.Problem(X, y, l1=0.1, unpenalized=range(5))
    coef = problem.solve().coef
    assert_allclose(coef[:5], exact.fit(X[:, :5], y - coef[5] * X[:, 5])[0], rtol=1e-6)
    assert_allclose(rw.path(problem, [0.1], penalty="l1").coef[0], coef, rtol=1e-6)
