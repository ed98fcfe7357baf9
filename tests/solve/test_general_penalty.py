"""A penalty matrix, a prior and bounds, alone and together."""

import pickle

import exact
import numpy as np
import pytest
import stacked
from numpy.testing import assert_allclose
from scipy import optimize, sparse
from sklearn import linear_model
from sklearn.base import clone
from sklearn.model_selection import KFold

import ridgewalk as rw
from ridgewalk.errors import InputError

pytestmark = pytest.mark.filterwarnings("ignore::ridgewalk.errors.GridEdgeWarning")
X, Y = exact.sample(24, 6)
EYE = np.eye(6)
STEPS, BENDS = np.diff(EYE, axis=0), np.diff(EYE, 2, axis=0)
PRIOR, BOX = np.linspace(-1, 1, 6), (np.array([-0.5, -np.inf, 0.1, -1, 0, -0.2]), 0.3)
MATRICES = {
    "bends": BENDS,
    "one row": np.arange(6.0)[None],
    "tall and singular": np.vstack([STEPS, STEPS[:2] + STEPS[2:4], 0 * STEPS]),
    "tall": np.random.default_rng(0).normal(size=(9, 6)),
}
DESIGNS = {
    "tall": (X, Y),
    "wide": (X[:5], Y[:5]),
    "units": (X * 10.0 ** np.array([-4, 0, 3, 1, -2, 4]), Y),
    "levels": (EYE[np.arange(24) % 6], Y),
    "constant": (np.c_[X[:, :5], np.full(24, 3.0)], Y),
}


def agrees(design, alpha, l1=0, **options):
    """The solve has the digits that it claims, and the path has the same fit."""
    problem, truth = (
        rw.Problem(*design, alpha, l1, **options),
        stacked.fit(*design, alpha, l1, **options),
    )
    solution, coef = problem.solve(), truth[0].astype(float)
    size = np.abs(design[0]).max(axis=0)
    tolerance, kept = 1e-9 * np.abs(coef * size).max(), np.abs(coef) > 1e-40
    assert_allclose(solution.coef * size, coef * size, 0, tolerance)
    assert solution.intercept == pytest.approx(float(truth[1]), abs=10 * tolerance)
    assert 7 * (not l1) <= solution.digits <= exact.digits(solution.coef[kept], coef[kept])
    along = rw.path(problem, [l1 or alpha, 50], penalty="l1" if l1 else "alpha")
    assert_allclose(along.coef[0] * size, coef * size, 0, 10 * tolerance)
    return problem


@pytest.mark.parametrize("alpha", [1e-3, 3, 1e12])
@pytest.mark.parametrize("matrix", MATRICES)
@pytest.mark.parametrize("design", DESIGNS)
def test_a_matrix_of_any_shape_and_rank(design, matrix, alpha):
    agrees(DESIGNS[design], alpha, penalty_matrix=MATRICES[matrix])


@pytest.mark.parametrize("l1", [0, 0.05])
@pytest.mark.parametrize("alpha", [3, 1e12])
@pytest.mark.parametrize("design", DESIGNS)
def test_everything_at_once(design, alpha, l1):
    shape = {"penalty_weights": [1, 4, 1, 0.1, 2, 1], "penalty_matrix": BENDS, "prior": PRIOR}
    agrees(DESIGNS[design], alpha, l1, standardize=True, bounds=BOX, **shape)


@pytest.mark.parametrize("alpha", [0, 3])
@pytest.mark.parametrize("design", DESIGNS)
def test_active_coefficients_sit_exactly_on_their_bounds(design, alpha):
    with rw.errors.quietly():  # of the rank
        coef = agrees(DESIGNS[design], alpha, standardize=True, bounds=BOX).solve().coef
    near = np.isclose(coef, BOX[0]) | np.isclose(coef, BOX[1])
    assert near.any()
    assert ((coef == BOX[0]) | (coef == BOX[1]))[near].all()


def test_a_matrix_may_be_sparse_and_far_taller_than_wide():
    pairs = np.random.default_rng(0).integers(0, 6, (2, 2500))
    L = EYE[pairs[0]] - EYE[pairs[1]]
    found = rw.Ridge(0.01, penalty_matrix=sparse.coo_matrix(L)).fit(sparse.csr_array(X), Y)
    assert_allclose(found.coef_, stacked.fit(X, Y, 0.01, penalty_matrix=L)[0].astype(float), 1e-12)


def test_positive_is_scikit_learns():
    X, y = exact.sample(80, 30)
    both = np.c_[y, -y]
    ours = rw.LinearRegression(positive=True).fit(X, both)
    assert_allclose(
        ours.coef_, linear_model.LinearRegression(positive=True).fit(X, both).coef_, 0, 1e-12
    )
    for name, alpha in (("Ridge", 5), ("Lasso", 0.1)):
        theirs = getattr(linear_model, name)(alpha, positive=True, tol=1e-12, max_iter=10**5)
        ours = getattr(rw, name)(alpha, positive=True).fit(X, y)
        assert_allclose(ours.coef_, theirs.fit(X, y).coef_, atol=1e-6)


@pytest.mark.parametrize("alpha", [0, 2])
def test_bounds_on_far_more_features_than_rows(alpha):
    X, y = exact.sample(12, 500)
    Z, prior = X - X.mean(axis=0), np.linspace(-0.1, 0.1, 500) * bool(alpha)
    root = np.sqrt(alpha or 1e-8) * np.eye(500)
    expected = optimize.nnls(np.vstack([Z, root]), np.append(y - y.mean(), root @ prior))[0]
    solution = rw.Problem(X, y, alpha, prior=prior, positive=True).solution
    assert_allclose(solution.coef, expected, atol=1e-12 if alpha else 1e-8)
    assert solution.intercept == pytest.approx(y.mean() - X.mean(axis=0) @ expected)
    free = solution.coef > 0
    A, b = exact.lift(X[:, free]), exact.lift(y)
    A, b, start = A - A.mean(axis=0), b - b.mean(), exact.lift(prior[free])
    kernel = A @ A.T + exact.lift(np.eye(12) * (alpha or 1e-50))
    truth = (start + exact._inverse_times(kernel, b - A @ start) @ A).astype(float)
    assert 7 < solution.digits <= exact.digits(solution.coef[free], truth)


@pytest.mark.parametrize("features", [6, 300])
def test_bounds_may_leave_nothing_free(features):
    X, y = exact.sample(12, features)
    assert not rw.Problem(X, 0 * y, 1, positive=True).solve().coef.any()
    fixed = rw.Problem(X, y, 1, bounds=(2, 2))
    assert fixed.solve().intercept == pytest.approx(y.mean() - 2 * X.mean(axis=0).sum())
    assert rw.path(fixed, [1]).df[0] == 0


def test_each_target_has_its_own_alpha():
    options = {"penalty_matrix": STEPS, "prior": PRIOR, "penalty_weights": np.arange(6)}
    for more in ({}, {"bounds": BOX}):
        found = rw.Problem(X, np.c_[Y, Y**2], [0, 7], **options, **more).solve().coef
        for coef, y, alpha in zip(found, (Y, Y**2), (0, 7), strict=True):
            assert_allclose(coef, stacked.fit(X, y, alpha, **options, **more)[0].astype(float))


def test_the_criteria_and_the_posterior_are_those_of_the_hat_matrix():
    problem, Z = rw.Problem(X, Y, 3, penalty_matrix=BENDS, prior=PRIOR**2), X - X.mean(axis=0)
    left = Y - Y.mean() - Z @ PRIOR**2

    def posterior(alpha):
        return np.linalg.inv(Z.T @ Z + alpha * BENDS.T @ BENDS)

    def deviance(alpha):
        cost = left @ left - left @ Z @ posterior(alpha) @ Z.T @ left
        return 21 * np.log(cost) - np.linalg.slogdet(posterior(alpha))[1] - 4 * np.log(alpha)

    df, found = np.trace(posterior(3) @ Z.T @ Z), rw.infer(problem)
    gcv = 24 * problem.solve().rss / (23 - df) ** 2
    assert rw.cross_validate(problem, [3], "gcv").mse[0] == pytest.approx(gcv)
    assert rw.alpha_for_df(problem, df) == pytest.approx(3)
    assert_allclose(found.standard_errors[1:], found.sigma * posterior(3).diagonal() ** 0.5)
    alphas = np.logspace(-4, 3, 200)
    assert rw.cross_validate(problem, alphas, "evidence").alpha == min(alphas, key=deviance)


def test_the_posterior_of_what_the_data_do_not_see():
    X, y = DESIGNS["wide"]
    found, Z = rw.infer(rw.Problem(X, y, 3, penalty_matrix=BENDS)), X - X.mean(axis=0)
    variances = np.linalg.inv(Z.T @ Z + 3 * BENDS.T @ BENDS).diagonal()
    assert_allclose(found.standard_errors[1:], found.sigma * variances**0.5)
    # Differences leave the levels' common part free, and the intercept can take it all.
    X, y = DESIGNS["levels"]
    found, whole = (
        rw.infer(rw.Problem(X, y, 3, 0, b, penalty_matrix=STEPS)) for b in (True, False)
    )
    assert np.isnan(found.standard_errors).all()
    assert_allclose(found.prediction_interval(EYE), whole.prediction_interval(EYE))


def test_leave_one_out_where_the_free_part_fits_every_row():
    X, y = DESIGNS["wide"]
    found = rw.cross_validate(rw.Problem(X, y, unpenalized=range(5)), [3]).mse
    assert_allclose(found, exact.held_out_mse(X, y, [3], free=range(5)))


def test_bounds_take_folds_by_default_and_their_path_counts_free_coefficients():
    model = rw.RidgeCV(bounds=BOX).fit(X, Y)
    assert model.validation_.method == "5-fold"
    assert_allclose(model.coef_, stacked.fit(X, Y, model.alpha_, bounds=BOX)[0].astype(float))
    along = rw.path(rw.Problem(X, Y, bounds=BOX), [3])
    Z = (X - X.mean(axis=0))[:, (along.coef[0] > BOX[0]) & (along.coef[0] < BOX[1])]
    s = np.linalg.svd(Z, compute_uv=False)
    assert along.df[0] == pytest.approx(np.sum(s**2 / (s**2 + 3)))


def test_the_lassos_folds_and_grid_keep_to_the_bounds():
    options, splits = {"bounds": BOX, "penalty_weights": np.arange(6)}, list(KFold(3).split(Y))
    model = rw.LassoCV([0.05], splits, standardize=True, **options).fit(X, Y)
    expected = stacked.held_out_mse(X, Y, 0, 0.05, None, splits, standardize=True, **options)
    assert model.cv_mse_[0] == pytest.approx(expected)
    coef = rw.path(rw.Problem(X, Y, **options), penalty="l1").coef[:, 1:]
    resting = np.clip(0, *BOX)[1:]
    assert np.abs(coef[-1] - resting).max() < 1e-12 < np.abs(coef[-2] - resting).max()


@pytest.mark.parametrize("kind", [rw.Ridge, rw.RidgeCV, rw.DescentRegressor, rw.Lasso, rw.LassoCV])
def test_estimators_keep_their_penalty_when_cloned_and_pickled(kind):
    options = {"penalty_matrix": STEPS, "prior": PRIOR, "bounds": BOX, "penalty_weights": range(6)}
    lasso = kind in (rw.Lasso, rw.LassoCV)
    model = clone(kind(**options, **{"ridge": 2.0} if lasso else {})).fit(X, Y)
    model = pickle.loads(pickle.dumps(model))
    chosen = model.alpha_ if hasattr(model, "alpha_") else model.alpha
    coef, b = stacked.fit(X, Y, *((2, chosen) if lasso else (chosen,)), **options)
    assert_allclose(model.predict(X), X @ coef.astype(float) + float(b), atol=1e-7)


def test_bias_and_variance_are_simulated_under_bounds():
    data = rw.datasets.runge(n=20)
    fixed = rw.Problem(data.X, data.y, bounds=(0.5, 0.5))
    found = rw.bias_variance(fixed, [2, 3], function=lambda X: 0 * X, noise=1, resamples=300)
    assert_allclose(found.variance, 1 / 20, rtol=0.25)  # only the intercept is left to vary


BOUNDED = rw.Problem(X, Y, 1, positive=True)
REFUSED = {
    "validated by loo": lambda: rw.cross_validate(BOUNDED, cv="loo"),
    "validated by gcv": lambda: rw.RidgeCV(cv="gcv", bounds=BOX).fit(X, Y),
    "validated by evidence": lambda: rw.cross_validate(BOUNDED, cv="evidence"),
    "no standard errors": lambda: rw.infer(BOUNDED),
    "degrees of freedom jump": lambda: rw.alpha_for_df(BOUNDED, 2),
    "explore does not take a problem with bounds": lambda: rw.explore(BOUNDED),
    "check does not take a problem with a prior": lambda: rw.check(
        rw.Problem(X, Y, 1, prior=1), PRIOR
    ),
    "with penalty_weights": lambda: rw.plot.constraint(
        rw.Problem(X, Y, 1, penalty_weights=range(6))
    ),
    "another degree has": lambda: rw.degree_curve(
        rw.Problem(X, Y, 1, penalty_matrix=STEPS), [1, 2]
    ),
    "ridge penalty only": lambda: rw.LassoCV(penalty_matrix=STEPS).fit(X, Y),
    "has length 2": lambda: rw.Problem(X, Y, penalty_weights=[1, 2]),
    "penalty_weights is -1": lambda: rw.Problem(X, Y, penalty_weights=-np.ones(6)),
    "with 6 columns": lambda: rw.Problem(X, Y, penalty_matrix=STEPS.T),
    "entry of size nan": lambda: rw.Problem(X, Y, penalty_matrix=STEPS * np.nan),
    "limit is 5,000": lambda: rw.Problem(
        np.ones((2, 5001)), [1, 2], penalty_matrix=sparse.eye(5001)
    ),
    "prior has shape": lambda: rw.Problem(X, Y, prior=[1, 2]),
    "size inf": lambda: rw.Problem(X, Y, prior=np.inf),
    "not a pair": lambda: rw.Problem(X, Y, bounds=[(0, 1)] * 6),
    "Coefficient 2 cannot lie": lambda: rw.Problem(X, Y, bounds=(BOX[0], 0)),
    "from nan": lambda: rw.Problem(X, Y, bounds=(np.nan, None)),
    "with positive=True": lambda: rw.Problem(X, Y, positive=True, bounds=(None, -1)),
    "Give True or False": lambda: rw.Problem(X, Y, positive=[True] * 6),
}


@pytest.mark.parametrize("words", REFUSED)
def test_what_cannot_be_offered_is_refused_in_a_sentence(words):
    with pytest.raises(InputError, match=words):
        REFUSED[words]()
