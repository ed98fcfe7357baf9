import exact
import numpy as np
import pytest
import statsmodels.api as sm
from matplotlib.figure import Figure
from numpy.testing import assert_allclose
from sklearn.linear_model import Lasso, Ridge, SGDRegressor
from sklearn.metrics import mean_squared_error, r2_score
from sklearn.model_selection import (
    KFold,
    LeaveOneOut,
    ShuffleSplit,
    TimeSeriesSplit,
    cross_val_predict,
    cross_validate,
    train_test_split,
)
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures, StandardScaler

import ridgewalk as rw
from ridgewalk.errors import InputError

RUNGE = rw.datasets.runge(60)
FOLDS = KFold(4, shuffle=True, random_state=0)


def pipeline(model, degree):
    return make_pipeline(PolynomialFeatures(degree, include_bias=False), StandardScaler(), model)


def peer_errors(model, degree):
    scoring = {"scoring": "neg_mean_squared_error", "return_train_score": True}
    found = cross_validate(pipeline(model, degree), RUNGE.X, RUNGE.y, cv=FOLDS, **scoring)
    return -found["train_score"].mean(), -found["test_score"].mean()


def on_one_split(model, degree, share=0.2, seed=0):
    """Both sides' mean squared error, then their R², as a student would find them."""
    X, X_test, y, y_test = train_test_split(RUNGE.X, RUNGE.y, test_size=share, random_state=seed)
    fit = pipeline(model, degree).fit(X, y)
    sides = (y, fit.predict(X)), (y_test, fit.predict(X_test))
    return [score(*side) for score in (mean_squared_error, r2_score) for side in sides]


def scores(curve):
    return np.c_[curve.training, curve.validation, curve.training_r2, curve.validation_r2]


@pytest.mark.parametrize(("share", "seed"), [(0.2, 0), (0.33, 42)])
@pytest.mark.parametrize("intercept", [True, "descend"])
def test_one_split_gives_both_sides_scores_against_degree_and_alpha(share, seed, intercept):
    problem = rw.Problem(RUNGE.X, RUNGE.y, 1e-3, 0, intercept, True, degree=6, convention="mse")
    curve = rw.degree_curve(problem, [2, 6], share, seed=seed)
    assert_allclose(scores(curve), [on_one_split(Ridge(0.06), d, share, seed) for d in (2, 6)])
    assert_allclose(curve.se, curve.validation * np.sqrt(2 / np.ceil(60 * share)))
    with rw.errors.quietly():
        curve = rw.penalty_curve(problem, [0.1, 0], share, seed=seed)
    assert_allclose(scores(curve), [on_one_split(Ridge(a), 6, share, seed) for a in (6, 0)])


def test_the_lassos_curve_is_in_the_problems_convention_too():
    problem = rw.Problem(RUNGE.X, RUNGE.y, degree=4, standardize=True, convention="mse")
    curve = rw.penalty_curve(problem, cv=0.2, penalty="l1")
    peer = Lasso(curve.values[-30] / 2, tol=1e-13, max_iter=10**6)
    assert_allclose(scores(curve)[-30], on_one_split(peer, 4))
    assert curve.best == rw.cross_validate(problem, cv=0.2, penalty="l1").alpha


@pytest.mark.parametrize(
    "cv",
    ["loo", "evidence", "gcv", 14, TimeSeriesSplit(3), ShuffleSplit(3, random_state=0)],
    ids=str,
)
@pytest.mark.parametrize(("columns", "alpha"), [(3, 0), (3, 2.5), (13, 0), (20, 0), (20, 2.5)])
def test_the_training_error_is_of_each_fits_own_rows(cv, columns, alpha):
    (X, y), w = exact.sample(14, columns), exact.weights(14)
    X[:, 0] = np.arange(14) == 5  # a row of leverage 1
    splits = list((LeaveOneOut() if isinstance(cv, str | int) else cv).split(X))
    sides = [np.arange(14)] if cv == "gcv" else [train for train, _ in splits]
    fits = [Ridge(alpha or 1e-12, solver="svd").fit(X[s], y[s], w[s]).predict(X) for s in sides]
    squares = sum(w[s] @ (fit - y)[s] ** 2 for s, fit in zip(sides, fits, strict=True))
    found = rw.degree_curve(rw.Problem(X, y, alpha, sample_weight=w), [1], cv).training
    assert_allclose(found, squares / sum(w[s].sum() for s in sides), atol=1e-12)


def test_every_degree_has_the_same_splits_of_an_unseeded_splitter():
    splitter = ShuffleSplit(2, random_state=np.random.RandomState(0))
    first, second = rw.degree_curve(rw.Problem(RUNGE.X, RUNGE.y), [3, 3], splitter).validation
    assert first == second


def test_the_r2_of_folds_is_that_of_their_pooled_predictions():
    curve = rw.degree_curve(rw.Problem(RUNGE.X, RUNGE.y), [5], FOLDS)
    predicted = cross_val_predict(pipeline(Ridge(0), 5), RUNGE.X, RUNGE.y, cv=FOLDS)
    assert_allclose(curve.validation_r2, r2_score(RUNGE.y, predicted))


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


@pytest.mark.parametrize("penalty", ["alpha", "l1"])
def test_the_default_map_goes_on_while_its_edge_is_best(penalty):
    data = rw.datasets.runge(80, noise=0.02)
    problem = rw.Problem(data.X, data.y, standardize=True)
    found = rw.degree_map(problem, [4, 15], penalty=penalty)
    further = rw.degree_map(
        problem, [4, 15], found.alphas[0] * np.array([0.1, 1e-3]), penalty=penalty
    )
    assert found.validation.min() < 1.001 * further.validation.min()


def test_the_learning_curve_closes_on_the_noise_from_both_sides():
    problem = rw.Problem(*exact.sample(600, 10, noise=1))
    curve = rw.learning_curve(problem, [16, 60, 480])
    assert curve.validation[-1] == pytest.approx(rw.cross_validate(problem, [0], 5).mse[0])
    assert (np.diff(curve.validation) < 0).all()
    assert_allclose(curve.training, 1 - 11 / curve.values, rtol=0.3)


def test_a_map_and_a_comparison_speak_the_problems_convention():
    plain = rw.Problem(RUNGE.X, RUNGE.y, degree=2)
    course = rw.Problem(RUNGE.X, RUNGE.y, fit_intercept="descend", degree=2, convention="mse")
    found = rw.degree_map(course, [2, 5], cv=0.2)
    assert_allclose(
        found.validation, rw.degree_map(plain, [2, 5], 60 * found.alphas, 0.2).validation
    )
    closed, descent = rw.compare(course, "cg", alphas=0.01).entries
    assert closed.model == "ridge, alpha 0.01"
    assert_allclose([closed.coef, descent.coef], [plain.with_penalty(0.6).solve().coef] * 2, 1e-6)


@pytest.mark.parametrize(
    "study",
    [
        rw.degree_curve,
        rw.penalty_curve,
        rw.degree_map,
        rw.learning_curve,
        rw.bias_variance,
        rw.compare,
    ],
)
def test_a_study_of_something_else_says_what_to_give(study):
    with pytest.raises(InputError, match=r"Give rw\.Problem"):
        study(RUNGE)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda p: rw.degree_curve(p, seed="one"), "whole number"),
        (lambda p: rw.degree_curve(p, cv=1.5), "a share to hold out"),
        (lambda p: rw.degree_curve(p, cv=([0, 1], [2, 3])), "not a list of splits"),
        (lambda p: rw.degree_curve(p, cv=0.999), "none to train on"),
        (lambda p: rw.degree_curve(p, [1]).plot(what="R2"), "'mse' or 'r2'"),
        (lambda p: rw.bias_variance(p, function=RUNGE.y), "Give a function"),
        (lambda p: rw.bias_variance(p, [1], alphas=[1]), "Vary one"),
        (lambda p: rw.compare(p, alphas=["best"]), "or 'tuned'"),
        (lambda p: rw.datasets.runge(seed="one"), "whole number"),
        (lambda p: rw.datasets.quadratic(interval=2), "two ends"),
        (lambda p: rw.datasets.quadratic(coefficients=2), "Give a list"),
    ],
)
def test_refusals_say_what_to_do(call, message):
    with pytest.raises(InputError, match=message):
        call(rw.Problem(RUNGE.X, RUNGE.y))


def test_each_study_is_a_table_and_a_figure():
    problem = rw.Problem(RUNGE.X, RUNGE.y, degree=3, standardize=True)
    curve = rw.degree_curve(problem, [1, 2, 3])
    assert_allclose(curve.plot(Figure().add_subplot()).lines[1].get_ydata(), curve.validation)
    for study in (
        curve,
        rw.learning_curve(problem, cv=0.2),
        rw.penalty_curve(problem),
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
    weighted = sm.WLS(y, X, 1 if w is None else w)
    assert_allclose(weighted.fit_regularized(alpha=to("statsmodels"), L1_wt=0).params, coef)
    sgd = SGDRegressor(
        alpha=to("SGDRegressor"), fit_intercept=False, max_iter=20_000, tol=None, random_state=0
    )
    assert_allclose(sgd.fit(X, y, sample_weight=w).coef_, coef, atol=3e-3)
    glum = pytest.importorskip("glum").GeneralizedLinearRegressor(  # it lags behind new Pythons
        alpha=to("glum"), l1_ratio=0, fit_intercept=False, gradient_tol=1e-12
    )
    assert_allclose(glum.fit(X, y, sample_weight=w).coef_, coef)


def test_glmnets_penalty_is_the_mean_scale_one_for_a_target_of_unit_spread():
    X, y = exact.sample(50, 3)
    problem, Z = rw.Problem(X, y, standardize=True), StandardScaler().fit_transform(X)
    theta = y.std() * np.linalg.solve(
        Z.T @ Z / 50 + 0.7 / y.std() * np.eye(3), Z.T @ y / y.std() / 50
    )
    alpha = rw.translate_penalty(problem, 0.7, source="glmnet")
    assert_allclose(problem.with_penalty(alpha).solve().theta, theta)
