import itertools

import exact
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.preprocessing import PolynomialFeatures

import ridgewalk as rw
from ridgewalk.errors import InputError


@pytest.mark.parametrize(
    ("alpha", "intercept", "standardize", "weighted", "shape"),
    list(itertools.product([0, 2.5], *[[True, False]] * 3, [(30, 4), (7, 12)])),
)
def test_the_closed_form_matches_mpmath(alpha, intercept, standardize, weighted, shape):
    X, y = exact.sample(*shape)
    w = exact.weights(len(y)) if weighted else None
    solution = rw.Problem(X, y, alpha, 0, intercept, standardize, sample_weight=w).solve()
    coef, b, fitted = exact.fit(X, y, alpha, w, intercept=intercept, standardize=standardize)
    assert_allclose(solution.coef, coef, rtol=1e-11)
    assert solution.intercept == pytest.approx(b, rel=1e-11)
    assert_allclose(solution.predict(X), fitted, rtol=1e-11)


@pytest.mark.parametrize("l1", [0, 0.1])
def test_cost_and_gradient_are_those_of_the_stated_objective(l1):
    (X, y), w = exact.sample(), exact.weights(40)
    problem = rw.Problem(X, y, alpha=3, l1=l1, standardize=True, sample_weight=w)
    Z = X - np.average(X, axis=0, weights=w)
    Z /= np.sqrt(np.average(Z**2, axis=0, weights=w))
    theta = np.array([1, -2, 0.5, 3])
    residual = y - np.average(y, weights=w) - Z @ theta
    cost = (w @ residual**2 + 3 * theta @ theta) / (2 * w.sum()) + l1 * np.abs(theta).sum()
    assert_allclose(problem.features, Z)
    assert problem.cost(theta) == pytest.approx(cost, rel=1e-13)
    gradient = (3 * theta - Z.T @ (w * residual)) / w.sum() + l1 * np.sign(theta)
    assert_allclose(problem.gradient(theta), gradient, rtol=1e-12)
    assert_allclose(problem.gradient(problem.solve().theta), 0, atol=1e-13)


def test_each_target_is_fitted_as_if_alone():
    X, y = exact.sample()
    Y, alphas = np.c_[y, y**2, -y], [0, 5, 0.5]
    problem = rw.Problem(X, Y, alpha=alphas)
    solution = problem.solve()
    for k, alpha in enumerate(alphas):
        coef, b, _ = exact.fit(X, Y[:, k], alpha)
        assert_allclose([*solution.coef[k], solution.intercept[k]], [*coef, b], rtol=1e-13)
    assert_allclose(problem.gradient(solution.theta), np.zeros((3, 4)), atol=1e-12)


def test_polynomial_features_come_in_scikit_learns_order():
    X, y = exact.sample(60, 3)
    problem, peer = rw.Problem(X, y, degree=3), PolynomialFeatures(3, include_bias=False)
    features = peer.fit_transform(X)
    assert problem.names == tuple(peer.get_feature_names_out())
    assert_allclose(problem.features + problem.means, features, atol=1e-12)
    assert_allclose(problem.solve().coef, exact.fit(features, y)[0], rtol=1e-9)


@pytest.mark.parametrize("standardize", [False, True])
def test_unpenalised_columns_are_not_shrunk(standardize):
    X, y = exact.sample()
    solution = rw.Problem(X, y, alpha=500, standardize=standardize, unpenalized=[1, 3]).solve()
    coef = exact.fit(X, y, 500, standardize=standardize, free=[1, 3])[0]
    assert_allclose(solution.coef, coef, rtol=1e-12)


def test_a_weight_of_zero_deletes_the_row_whatever_it_holds():
    X, y = exact.sample()
    w = np.arange(40) % 3 * 1.0
    X[0], y[3] = np.nan, 1e300
    kept = rw.Problem(X[w > 0], y[w > 0], alpha=1, sample_weight=w[w > 0]).solve()
    assert_array_equal(rw.Problem(X, y, alpha=1, sample_weight=w).solve().coef, kept.coef)


@pytest.mark.parametrize("order", "CF")
def test_inputs_are_never_written_to(order):
    X, y = exact.sample(3000, 3)
    arrays = np.asarray(X, order=order), y, exact.weights(3000)
    for array in arrays:
        array.flags.writeable = False
    model = rw.RidgeCV(standardize=True).fit(*arrays)
    assert model.score(X, y) > 0.5


def test_wide_data_takes_the_small_side():
    X, y = exact.sample(120, 3000)
    solution = rw.Problem(X, y, alpha=7).solve()
    Z = X - X.mean(axis=0)
    dual = np.linalg.solve(Z @ Z.T + 7 * np.eye(120), y - y.mean())
    assert (solution.method, solution.rank) == ("kernel", 119)
    assert_allclose(solution.coef, Z.T @ dual, atol=1e-12)


def test_the_route_follows_the_conditioning_and_is_reported():
    X, y = exact.sample(9000, 4)
    assert rw.Problem(X, y).solve().method == "moments"
    X[:, 1] = X[:, 0] + 1e-7 * X[:, 1]
    solution = rw.Problem(X, y).solve()
    Z = X - X.mean(axis=0)
    assert (solution.method, solution.rank) == ("qr, refined", 4)
    assert solution.condition == pytest.approx(np.linalg.cond(Z / Z.std(axis=0)), rel=1e-3)


def test_a_small_problem_refuses_nan_when_it_is_made():
    with pytest.raises(InputError, match="NaN"):
        rw.Problem([1, np.nan, 3], [1, 2, 3])


def spoiled(array, value):
    array = array.copy()
    array.flat[5] = value
    return array


X, Y = exact.sample(20, 2)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"X": spoiled(X, np.nan)}, "X contains NaN at row 2, column 1"),
        ({"X": spoiled(X, -np.inf)}, "X contains infinity at row 2"),
        ({"X": np.ma.masked_greater(spoiled(X, 99), 98)}, "X contains NaN at row 2"),
        ({"y": spoiled(Y, np.nan)}, "y contains NaN at row 5"),
        ({"y": Y[:-1]}, "20 rows but y has 19"),
        ({"X": X[:0], "y": Y[:0]}, "nothing to fit"),
        ({"X": X * 1j}, "Complex"),
        ({"X": [["a", "b"]] * 20}, "array of numbers"),
        ({"X": X * 1e200}, "too large"),
        ({"X": X * 1e-200}, "too small"),
        ({"alpha": -1}, "alpha is -1"),
        ({"alpha": np.nan}, "alpha is nan"),
        ({"alpha": [1, 2]}, "2 alphas for 1 target"),
        ({"degree": 0}, "degree is 0"),
        ({"X": np.ones((20, 500)), "degree": 4}, "2,656,615,625 terms"),
        ({"X": np.ones((10**5, 200), "i1"), "y": np.ones(10**5), "degree": 2}, "3.3 GB"),
        ({"sample_weight": spoiled(np.ones(20), -1)}, "sample_weight is -1.0 at row 5"),
        ({"sample_weight": np.zeros(20)}, "Every weight is zero"),
    ],
)
def test_bad_input_is_refused_in_one_line(change, message):
    with pytest.raises(InputError, match=message) as caught:
        rw.Problem(**{"X": X, "y": Y} | change).solve()
    assert "\n" not in str(caught.value)
