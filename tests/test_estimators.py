import pickle

import array_api_strict as xp
import exact
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import linear_model as peers
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

import ridgewalk as rw
from ridgewalk.errors import DivergenceError, InputError

ALL = [rw.LinearRegression, rw.Ridge, rw.RidgeCV, rw.DescentRegressor, rw.Lasso, rw.LassoCV]
ALL += [rw.ElasticNet, rw.ElasticNetCV]


@pytest.mark.parametrize("kind", ALL)
def test_scikit_learns_own_checks(kind):
    assert {result["status"] for result in check_estimator(kind())} == {"passed"}


def test_pipelines_and_searches_agree_with_scikit_learn():
    X, y = exact.sample(60, 5, noise=3)
    ours, theirs = (
        GridSearchCV(make_pipeline(StandardScaler(), model), {"ridge__alpha": [0.1, 10, 1000]}).fit(
            X, y
        )
        for model in (clone(rw.Ridge()), peers.Ridge())
    )
    assert_allclose(ours.cv_results_["mean_test_score"], theirs.cv_results_["mean_test_score"])
    assert_allclose(ours.predict(X), theirs.predict(X))


def test_columns_in_another_order_are_refused():
    X, y = exact.sample(30, 3)
    frame = pd.DataFrame(X, columns=list("abc"))
    model = rw.Ridge(degree=2).fit(frame, y)
    assert model.solution_.names[3:5] == ("a^2", "a b")
    with pytest.raises(ValueError, match="same order"):
        model.predict(frame[list("cba")])


@pytest.mark.parametrize("kind", ALL)
def test_a_fitted_model_keeps_no_rows(kind):
    X, y = exact.sample(5000, 3)
    saved = pickle.dumps(model := kind().fit(X, y))
    assert len(saved) < X.nbytes / 4
    assert_array_equal(pickle.loads(saved).predict(X[:1]), model.predict(X[:1]))


def awkward():
    X, y = exact.sample(80, 3)
    yield pytest.param(X * [3000, 1, 1e-6] + [2e5, 0, 0], y, None, id="unscaled")
    yield pytest.param(X, y * 1e-12, None, id="tiny target")
    yield pytest.param(X, y, exact.weights(80) ** 8 * 1e9, id="heavy weights")
    yield pytest.param(np.c_[X * 1e3, np.eye(3)[np.arange(80) ** 2 % 7 % 3]], y, None, id="dummies")
    yield pytest.param(np.c_[X, X[:, 0] * 2.0**20, np.ones(80)], y, None, id="duplicate")
    yield pytest.param(np.arange(80.0)[:, None] ** [1, 2, 3, 4, 5], y, None, id="powers")
    yield pytest.param(*exact.sample(8, 20), None, id="wide")


@pytest.mark.parametrize(("X", "y", "w"), list(awkward()))
@pytest.mark.parametrize("alpha", [0, 1])
def test_descent_converges_by_default(X, y, w, alpha):
    model, coef = rw.DescentRegressor(alpha).fit(X, y, w), exact.fit(X, y, alpha, w)[0]
    sd = np.sqrt(np.cov(X.T, aweights=w, ddof=0).diagonal())
    assert model.trace_.status == "converged"
    assert np.linalg.norm((model.coef_ - coef) * sd) <= 1e-8 * np.linalg.norm(coef * sd)
    assert np.average(model.predict(X) - y, weights=w) == pytest.approx(0, abs=1e-11 * y.std())


def test_descent_warns_or_raises_when_it_fails():
    X, y = exact.sample()
    with pytest.warns(ConvergenceWarning, match="Not converged after 3 steps"):
        model = rw.DescentRegressor(optimizer="gd", max_steps=3).fit(X, y)
    assert model.solution_.digits < 3
    with pytest.raises(DivergenceError, match="largest stable rate"):
        rw.DescentRegressor(optimizer=rw.GradientDescent(0.01)).fit(1000 * X, y)


@pytest.mark.parametrize("first", ["fit", "partial_fit"])
@pytest.mark.parametrize("model", [rw.LinearRegression(), rw.Ridge(3, standardize=True, degree=2)])
def test_partial_fits_agree_with_one_fit(model, first):
    (X, y), w = exact.sample(300, 3), exact.weights(300)
    X[:, 0] += 1e7 if model.degree == 1 else 0
    w[100:101] = 0
    whole, parts = (
        clone(model).fit(X, y, w),
        getattr(clone(model), first)(X[:100], y[:100], w[:100]),
    )
    for rows in np.split(np.arange(100, 300), [1, 2, 50]):
        parts.partial_fit(X[rows], y[rows], w[rows])
    assert_allclose(parts.coef_, whole.coef_, rtol=1e-10)
    assert 8 < parts.solution_.digits <= exact.digits(parts.coef_, whole.coef_)


def test_partial_fits_are_as_accurate_as_qr():
    X, y = exact.sample(200, 3)
    X[:, 2] = X[:, 1] + 1e-6 * X[:, 2]
    model = rw.LinearRegression()
    for rows in np.split(np.arange(200), 20):
        model.partial_fit(X[rows], y[rows])
    assert exact.digits(model.coef_, exact.fit(X, y)[0]) > 8


def test_a_bad_batch_leaves_the_model_as_it_was():
    X, y = exact.sample()
    model = rw.Ridge().partial_fit(X[:20], y[:20])
    with pytest.raises(InputError):
        model.partial_fit(X * np.nan, y)
    assert_allclose(model.partial_fit(X[20:], y[20:]).coef_, exact.fit(X, y, 1)[0])


@pytest.mark.parametrize(
    "model",
    [
        rw.LinearRegression(degree=3),
        rw.RidgeCV(standardize=True),
        rw.RidgeCV(cv=4),
        rw.Lasso(0.1),
        rw.DescentRegressor(),
    ],
    ids=repr,
)
@pytest.mark.parametrize("case", ["plain", "weighted", "ill-conditioned"])
def test_device_arrays_are_fitted_and_predicted_where_they_are(model, case):
    X, y = exact.sample(90, 2)
    X = X.astype("f4") if case == "plain" else X
    if case == "ill-conditioned" and model.degree == 1:
        X = np.c_[X, X[:, 0] + 1e-4 * X[:, 1] ** 2, np.arange(90) == 3]
    w = exact.weights(90) * (np.arange(90) % 9 > 0) if case == "weighted" else None
    device = xp.Device("device1")  # its arrays refuse to become NumPy's
    moved = [None if a is None else xp.asarray(a, device=device) for a in (X, y, w)]
    there, here = clone(model).fit(*moved), clone(model).fit(X, y, w)
    predicted = there.predict(moved[0])
    assert predicted.device == device
    assert_allclose(np.from_dlpack(predicted, device="cpu"), here.predict(X), rtol=1e-7)


@pytest.mark.parametrize("kind", ALL)
def test_a_switch_given_as_text_is_refused(kind):
    X, y = exact.sample(20, 2)
    for name in {"fit_intercept", "standardize", "one_se", "alpha_per_target"} & {*vars(kind())}:
        with pytest.raises(InputError, match=f"{name} is 'False'. Give True or False"):
            kind(**{name: "False"}).fit(X, y)
    assert kind(fit_intercept=np.False_).fit(X, y).intercept_ == 0


@pytest.mark.parametrize("kind", [float, "Int64", "string", object, "category", "datetime64[s]"])
def test_a_row_with_no_group_is_refused_unless_it_has_no_weight(kind):
    X, y = exact.sample(20, 2)
    groups, used = pd.Series(np.arange(20) % 4).astype(kind), np.arange(20) > 0
    with pytest.raises(InputError, match="groups has gaps"):
        rw.RidgeCV().fit(X, y, groups=groups.where(used))
    found = rw.RidgeCV().fit(X, y, used * 1.0, groups.where(used))
    assert_allclose(found.coef_, rw.RidgeCV().fit(X[1:], y[1:], groups=groups[1:]).coef_)


def test_a_new_fit_keeps_nothing_of_the_last():
    X, y = exact.sample(20, 2)
    model = rw.RidgeCV()
    for bands in (None, [0, 1], None):
        model.set_params(bands=bands, store_cv_results=not bands).fit(X, y)
        assert vars(model).keys() == vars(clone(model).fit(X, y)).keys()


def test_penalty_weights_in_a_dict_are_refused():
    with pytest.raises(InputError, match="a pandas series with each one's name"):
        rw.Ridge(penalty_weights={"x0": 0}).fit(*exact.sample(20, 2))
