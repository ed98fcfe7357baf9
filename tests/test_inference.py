import json

import exact
import numpy as np
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from statsmodels.stats.outliers_influence import variance_inflation_factor

import ridgewalk as rw
from ridgewalk.errors import InputError

X, Y = exact.sample(60, 3)
GROUPS = np.arange(60) % 11


@pytest.mark.parametrize("errors", ["classical", "hc3", "cluster"])
@pytest.mark.parametrize("w", [None, exact.weights(60)])
@pytest.mark.parametrize(("intercept", "degree"), [(True, 1), (False, 1), (True, 2)])
def test_least_squares_matches_statsmodels(errors, w, intercept, degree):
    problem = rw.Problem(X, Y, 0, 0, intercept, True, degree, w)
    features = problem.features * problem.scales + problem.means
    kind = {"classical": "nonrobust", "hc3": "HC3", "cluster": "cluster"}[errors]
    peer = sm.WLS(Y, sm.add_constant(features) if intercept else features, 1 if w is None else w)
    peer = peer.fit(
        cov_type=kind, cov_kwds={"groups": GROUPS} if errors == "cluster" else None, use_t=True
    )
    ours = rw.infer(problem, errors, groups=GROUPS)
    assert_allclose(
        [ours.coef, ours.standard_errors, ours.t], [peer.params, peer.bse, peer.tvalues]
    )
    assert_allclose([ours.p, ours.lower, ours.upper], [peer.pvalues, *peer.conf_int().T])
    assert_allclose([ours.f, ours.f_p], [peer.fvalue, peer.f_pvalue], rtol=1e-6)
    assert_allclose(
        [ours.r2, ours.adjusted_r2, ours.aic, ours.bic],
        [peer.rsquared, peer.rsquared_adj, peer.aic, peer.bic],
    )


def test_diagnostics_and_prediction_intervals_match_statsmodels():
    ours, peer = rw.infer(rw.Problem(X, Y), level=0.9), sm.OLS(Y, sm.add_constant(X)).fit()
    influence = peer.get_influence()
    assert_allclose(ours.influence.leverage, influence.hat_matrix_diag)
    assert_allclose(ours.influence.cooks_distance, influence.cooks_distance[0])
    assert_allclose(ours.influence.studentized, influence.resid_studentized_internal)
    assert_allclose(ours.vif, [variance_inflation_factor(sm.add_constant(X), j) for j in (1, 2, 3)])
    expected = peer.get_prediction(sm.add_constant(3 * X)).conf_int(obs=True, alpha=0.1)
    assert_allclose(ours.prediction_interval(3 * X), expected.T)


def test_rows_of_weight_zero_lend_no_degrees_of_freedom():
    ours = rw.infer(rw.Problem(X, Y, sample_weight=np.arange(60) % 2))
    peer = sm.OLS(Y[1::2], sm.add_constant(X[1::2])).fit()
    assert_allclose([*ours.standard_errors, ours.dof, ours.aic], [*peer.bse, 26, peer.aic])


def test_terms_that_the_data_do_not_determine_have_no_standard_error():
    dummies = np.eye(3)[np.arange(60) % 3]
    ours = rw.infer(rw.Problem(np.c_[X, dummies], Y))
    peer = sm.OLS(Y, np.c_[X, dummies]).fit()
    assert_allclose(ours.standard_errors, [np.nan, *peer.bse[:3], np.nan, np.nan, np.nan])
    twice = rw.infer(rw.Problem(np.c_[X, 2 * X[:, 0]], Y)).standard_errors
    assert_allclose(twice, [*sm.OLS(Y, sm.add_constant(X)).fit().bse * [1, np.nan, 1, 1], np.nan])
    for errors in ("hc3", "cluster"):
        lone = rw.infer(rw.Problem(np.c_[X, np.arange(60) == 5], Y), errors, groups=GROUPS)
        assert np.isnan(lone.standard_errors).tolist() == [False] * 4 + [True]


@pytest.mark.parametrize("shape", [(40, 4), (8, 15)])
def test_ridge_has_a_posterior_and_no_tests(shape):
    X, y = exact.sample(*shape)
    ours, Z = rw.infer(rw.Problem(X, y, alpha=5, unpenalized=[0])), X - X.mean(axis=0)
    P = np.linalg.inv(Z.T @ Z + np.diag([0] + [5] * (shape[1] - 1)))
    hat = Z @ P @ Z.T + 1 / len(y)
    variance = np.sum((y - hat @ y) ** 2) / (len(y) - hat.trace())
    assert (ours.errors, ours.p, ours.t, ours.f) == ("posterior", None, None, None)
    assert_allclose(ours.standard_errors[1:], np.sqrt(variance * P.diagonal()))
    assert_allclose(ours.influence.leverage, hat.diagonal())
    assert_allclose(ours.vif, (P @ Z.T @ Z @ P).diagonal() * np.sum(Z**2, axis=0))
    assert "posterior" in repr(ours)
    with pytest.raises(InputError, match="only its posterior"):
        rw.infer(rw.Problem(X, y, alpha=5), "hc3")


@pytest.mark.parametrize(
    ("rows", "columns", "tuned"),
    [(30, 8, False), (30, 8, True), (200, 20, True), (20, 18, True), (60, 100, True)],
)
def test_prediction_intervals_cover_what_they_say(rows, columns, tuned):
    covered = []
    for seed in range(150):
        X, y = exact.sample(rows + 100, columns, seed, noise=0.6 * np.sqrt(columns))
        problem = rw.Problem(X[:rows], y[:rows], standardize=True)
        problem = problem.with_penalty(rw.cross_validate(problem).alpha if tuned else 0)
        lower, upper = rw.infer(problem, tuned=tuned).prediction_interval(X[rows:])
        covered.append((lower < y[rows:]) & (y[rows:] < upper))
    assert 0.93 < np.mean(covered) < 0.97


def test_a_weak_signal_does_not_collapse_the_intervals_of_a_tuned_fit():
    covered = []
    for rng in map(np.random.default_rng, range(150)):
        X, truth = rng.normal(size=(40, 3)), 0.15 * rng.normal(size=3)
        problem = rw.Problem(X, X @ truth + rng.normal(size=40))
        found = rw.infer(problem.with_penalty(rw.cross_validate(problem).alpha), tuned=True)
        covered.append((found.lower[1:] < truth) & (truth < found.upper[1:]))
        assert found.standard_errors.min() > 0.05
    assert np.mean(covered) > 0.93


def test_the_prostate_tables_of_the_elements_of_statistical_learning(reference_data):
    import pandas as pd

    table = pd.read_csv(reference_data / "tables/prostate.csv")
    book = json.loads((reference_data / "tables/prostate_published.json").read_text())
    X, y, train = table[book["terms"][1:]], table["lpsa"], table["train"] == "T"
    X = (X - X.mean()) / X.std()
    problem = rw.Problem(X[train], y[train])
    ours = rw.infer(problem)
    for key, values in {"coef": ours.coef, "se": ours.standard_errors, "z": ours.t}.items():
        assert [f"{value:.2f}" for value in values] == book["table_3_2"][key]
    assert [f"{value:.3f}" for value in ours.coef] == book["table_3_3"]["ls"]["coef"]
    ridge = problem.with_penalty(alpha := rw.alpha_for_df(problem, 5)).solve()
    assert (round(alpha, 3), round(ridge.intercept, 3)) == (23.999, 2.464)
    thousandths = np.array(book["table_3_3"]["ridge"]["coef"][1:], float) * 1000
    assert np.abs((ridge.coef * 1000).round() - thousandths.round()).max() <= 2
    errors = [
        np.mean((fit.predict(X[~train]) - y[~train]) ** 2) for fit in (problem.solve(), ridge)
    ]
    assert np.round(errors, 3).tolist() == [0.521, 0.490]
