"""High powers of far values that the user has made, and so rounded, in float64."""

import exact
import numpy as np
import pytest
from scipy.optimize import nnls
from sklearn.preprocessing import PolynomialFeatures

import ridgewalk as rw
from ridgewalk.solve import beyond_rounding

pytestmark = pytest.mark.filterwarnings("ignore::ridgewalk.errors.AccuracyWarning")

KINDS = {
    "year": lambda rng, n: rng.uniform(1950, 2020, n),
    "seconds": lambda rng, n: 1.7e9 + rng.uniform(0, 3e7, n),
    "few years": lambda rng, n: rng.integers(2018, 2021, n),
    "1 and 2": lambda rng, n: rng.integers(1, 3, n),
    "mostly 1": lambda rng, n: rng.random(n) < 0.95,
    "tenths": lambda rng, n: rng.choice([0.1, 0.25, 0.7], n),
}
CASES = [
    (("year", "1 and 2"), 120, 8),
    (("year", "mostly 1"), 120, 8),
    (("year", "few years"), 120, 8),
    (("few years", "tenths"), 60, 9),
    (("seconds", "1 and 2", "seconds"), 100, 5),
    (("seconds", "tenths", "1 and 2"), 25, 5),
    (("year", "seconds", "mostly 1"), 25, 5),
]


def made(kinds, rows, degree):
    rng = np.random.default_rng(0)
    X = np.column_stack([KINDS[kind](rng, rows) for kind in kinds]).astype(float)
    z = (X - X.mean(axis=0)) / np.maximum(X.std(axis=0), 1e-9)
    y = np.sin(3 * z[:, 0]) + z[:, 1] + 0.2 * rng.normal(size=rows)
    return PolynomialFeatures(degree, include_bias=False).fit_transform(X), y - y.mean()


def cost(Z, y, coef, alphas):
    Z = exact.lift(Z)
    misses = ((Z - Z.sum(axis=0) / len(Z)) @ exact.lift(coef)).astype(float) - y
    return misses @ misses + np.sum(alphas * coef**2)


def least_cost(Z, y, alphas):
    """Of a fit that pays for 1e-12 of each column as if it were noise."""
    diagonal = exact.lift(alphas + (1e-12 * np.linalg.norm(Z, axis=0)) ** 2)
    with exact.mp.workdps(150):
        A = exact.lift(Z) - exact.lift(Z).sum(axis=0) / len(Z)
        hessian = exact.mp.matrix((A.T @ A + np.diag(diagonal)).tolist())
        coef = exact.mp.lu_solve(hessian, (A.T @ exact.lift(y)).tolist())
    return cost(Z, y, np.array(list(coef), float), alphas)


@pytest.mark.parametrize("alpha", [0, 1])
@pytest.mark.parametrize("case", CASES, ids=str)
def test_no_fit_that_keeps_clear_of_the_rounding_costs_less(case, alpha):
    Z, y = made(*case)
    problem, bound = rw.Problem(Z, y, alpha), 1.01 * least_cost(Z, y, alpha) + 1e-3
    assert cost(Z, y, problem.solve().coef, alpha) <= bound
    assert cost(Z, y, rw.path(problem, [alpha]).coef[0], alpha) <= bound


def test_unpenalised_columns_among_them_stay_so():
    Z, y = made(*CASES[0])
    alphas = np.where(np.arange(Z.shape[1]) < 2, 0, 1e4)
    found = rw.Problem(Z, y, 1e4, unpenalized=[0, 1]).solve()
    assert cost(Z, y, found.coef, alphas) <= 1.01 * least_cost(Z, y, alphas)


def test_their_coefficients_are_warned_of():
    with pytest.warns(rw.errors.AccuracyWarning, match="dependent to within rounding"):
        rw.Problem(*made(*CASES[0]), 1).solve()


def test_least_squares_fits_as_well_when_few_of_them_may_share(monkeypatch):
    monkeypatch.setattr(beyond_rounding, "MOST_SHARING", 3)
    Z, y = made(*CASES[0])
    assert cost(Z, y, rw.Problem(Z, y).solve().coef, 0) <= 1.01 * least_cost(Z, y, 0)


@pytest.mark.parametrize("alpha", [0, 1])
def test_a_bounded_fit_is_not_spoilt_by_its_last_correction(alpha):
    rng = np.random.default_rng(0)
    year = rng.uniform(1950, 2020, 120)
    X, y = np.c_[year, 2021 - year], np.sin(year / 9) + 0.5 * rng.normal(size=120)
    Z = PolynomialFeatures(8, include_bias=False).fit_transform(X)
    lengths = np.linalg.norm(Z, axis=0)
    A = np.vstack([Z - Z.mean(axis=0), np.diag(np.hypot(alpha**0.5, 1e-10 * lengths))]) / lengths
    least = nnls(A, np.pad(y - y.mean(), (0, len(lengths))), maxiter=10_000)[1] ** 2
    model = rw.Ridge(alpha, positive=True, degree=8).fit(X, y)
    misses = model.predict(X) - y
    assert misses @ misses + alpha * model.coef_ @ model.coef_ <= 1.01 * least
