import exact
import numpy as np
import pytest
import statsmodels.api as sm
from glum import GeneralizedLinearRegressor
from matplotlib.figure import Figure
from numpy.testing import assert_allclose
from sklearn.linear_model import Lasso, Ridge, SGDRegressor
from sklearn.model_selection import KFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures, StandardScaler

import ridgewalk as rw

RUNGE = rw.datasets.runge(60)
FOLDS = KFold(4, shuffle=True, random_state=0)


def peer_errors(model, degree):
    pipeline = make_pipeline(
        PolynomialFeatures(degree, include_bias=False), StandardScaler(), model
    )
    held_out = -cross_val_score(
        pipeline, RUNGE.X, RUNGE.y, cv=FOLDS, scoring="neg_mean_squared_error"
    )
    return np.mean(
        (pipeline.fit(RUNGE.X, RUNGE.y).predict(RUNGE.X) - RUNGE.y) ** 2
    ), held_out.mean()


@pytest.mark.parametrize("alpha", [0, 0.1])
def test_the_degree_curve_matches_a_scikit_learn_pipeline(alpha):
    curve = rw.degree_curve(rw.Problem(RUNGE.X, RUNGE.y, alpha, standardize=True), [1, 4, 9], FOLDS)
    expected = [peer_errors(Ridge(alpha, solver="svd"), degree) for degree in (1, 4, 9)]
    assert_allclose(np.c_[curve.training, curve.validation], expected)
    assert curve.best == [1, 4, 9][np.argmin(expected, axis=0)[1]]


@pytest.mark.parametrize(
    ("penalty", "peer"), [("alpha", Ridge), ("l1", lambda a: Lasso(a, tol=1e-13, max_iter=10**6))]
)
def test_the_degree_map_matches_it_too(penalty, peer):
    problem = rw.Problem(RUNGE.X, RUNGE.y, standardize=True)
    found = rw.degree_map(problem, [2, 5], [0.003, 0.1], FOLDS.split(RUNGE.X), penalty=penalty)
    expected = [[peer_errors(peer(alpha), degree) for alpha in (0.003, 0.1)] for degree in (2, 5)]
    assert_allclose(np.stack([found.training, found.validation], axis=-1), expected)
    assert found.best == (5, [0.003, 0.1][np.argmin(expected[1], axis=0)[1]])


def test_the_learning_curve_closes_on_the_noise_from_both_sides():
    problem = rw.Problem(*exact.sample(600, 10, noise=1))
    curve = rw.learning_curve(problem, [16, 60, 480])
    assert curve.validation[-1] == pytest.approx(rw.cross_validate(problem, [0], 5).mse[0])
    assert (np.diff(curve.validation) < 0).all()
    assert_allclose(curve.training, 1 - 11 / curve.values, rtol=0.3)


@pytest.mark.parametrize("alpha", [0, 0.5])
def test_bias_and_variance_match_refits_and_the_smoother_matrix(alpha):
    problem = rw.Problem(RUNGE.X, RUNGE.y, alpha)
    found = rw.bias_variance(problem, [4], function=RUNGE.function, noise=0.1, resamples=20, seed=3)
    rng, F, f = np.random.default_rng(3), RUNGE.X ** np.arange(5), RUNGE.function(RUNGE.X)
    test, train = np.split(rng.permutation(60), [12])

    def smoother(rows):
        return F[test] @ np.linalg.solve(
            F[rows].T @ F[rows] + alpha * np.diag([0, 1, 1, 1, 1]), F[rows].T
        )

    fits = np.array([smoother(rows) @ RUNGE.y[rows] for rows in rng.choice(train, (20, 48))])
    assert_allclose(found.variance, fits.var(axis=0).mean())
    assert_allclose(found.bias2, np.mean((fits.mean(axis=0) - f[test]) ** 2))
    assert_allclose(found.exact_bias2, np.mean((smoother(train) @ f[train] - f[test]) ** 2))
    assert_allclose(found.exact_variance, 0.01 * np.sum(smoother(train) ** 2) / 12)
    assert found.noise == pytest.approx(np.mean((RUNGE.y - f)[test] ** 2))


def test_without_the_truth_the_noise_stays_in_the_bias():
    found = rw.bias_variance(rw.Problem(RUNGE.X, RUNGE.y, l1=0.01), [1, 6], resamples=10)
    assert_allclose(found.error, found.bias2 + found.variance)
    assert list(found.columns()) == ["degree", "error", "bias² + noise", "variance"]


def test_each_study_is_a_table_and_a_figure():
    problem = rw.Problem(RUNGE.X, RUNGE.y, degree=3, standardize=True)
    curve = rw.degree_curve(problem, [1, 2, 3])
    assert_allclose(curve.plot(Figure().add_subplot()).lines[1].get_ydata(), curve.validation)
    for study in (
        curve,
        rw.learning_curve(problem),
        rw.degree_map(problem, [1, 2]),
        rw.bias_variance(problem, [1, 2], resamples=3),
    ):
        shown = study._repr_mimebundle_()
        assert shown["image/png"].startswith(b"\x89PNG")
        assert "----" in shown["text/plain"]


def test_the_lasso_recovers_the_sparse_truth_best():
    data = rw.datasets.sparse()
    problem = rw.Problem(data.X, data.y, fit_intercept=False)
    table = rw.compare(
        problem,
        [rw.GradientDescent(0.1), "cg"],
        alphas=[0, 0.1, "tuned"],
        l1s=["tuned"],
        truth=data.coef,
        stop=rw.CostChange(1e-5),
    )
    closed, descent = table.entries[:2]
    assert closed.error == pytest.approx(
        np.mean((np.linalg.lstsq(data.X, data.y)[0] - data.coef) ** 2)
    )
    assert (descent.steps, f"{descent.error:.4e}") == (85, "3.7636e-03")
    assert table.best.model.startswith("lasso")
    assert len(table.to_frame()) == 11  # conjugate gradient sits the lasso out


def test_franke_and_runge_have_their_published_values():
    assert rw.datasets.franke().function([[0, 0], [0.5, 0.5]]).round(4).tolist() == [0.7664, 0.3258]
    assert RUNGE.function([0, 0.2, -1]).tolist() == [1, 0.5, 1 / 26]


@pytest.mark.parametrize("w", [None, exact.weights(50)])
def test_translated_penalties_give_the_peers_the_same_fit(w):
    X, y = exact.sample(50, 3)
    problem = rw.Problem(X, y, alpha=20, fit_intercept=False, sample_weight=w)

    def to(convention):
        value = rw.translate_penalty(problem, to=convention)
        assert rw.translate_penalty(problem, value, source=convention) == pytest.approx(20)
        return value

    coef = problem.solve().coef
    assert_allclose(Ridge(to("sklearn"), fit_intercept=False).fit(X, y, w).coef_, coef)
    glum = GeneralizedLinearRegressor(
        alpha=to("glum"), l1_ratio=0, fit_intercept=False, gradient_tol=1e-12
    )
    assert_allclose(glum.fit(X, y, sample_weight=w).coef_, coef)
    weighted = sm.WLS(y, X, 1 if w is None else w)
    assert_allclose(weighted.fit_regularized(alpha=to("statsmodels"), L1_wt=0).params, coef)
    sgd = SGDRegressor(
        alpha=to("SGDRegressor"), fit_intercept=False, max_iter=20_000, tol=None, random_state=0
    )
    assert_allclose(sgd.fit(X, y, sample_weight=w).coef_, coef, atol=3e-3)


def test_glmnets_penalty_is_the_mean_scale_one_for_a_target_of_unit_spread():
    X, y = exact.sample(50, 3)
    problem, Z = rw.Problem(X, y, standardize=True), StandardScaler().fit_transform(X)
    theta = y.std() * np.linalg.solve(
        Z.T @ Z / 50 + 0.7 / y.std() * np.eye(3), Z.T @ y / y.std() / 50
    )
    alpha = rw.translate_penalty(problem, 0.7, source="glmnet")
    assert_allclose(problem.with_penalty(alpha).solve().theta, theta)
