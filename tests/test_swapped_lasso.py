"""Code written for scikit-learn's lasso and elastic net, run on both libraries."""

import inspect
import warnings

import exact
import numpy as np
import pytest
import sklearn
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import linear_model as peers
from sklearn.model_selection import GroupKFold, KFold

import ridgewalk as rw
from ridgewalk.errors import ConvergenceWarning, GridEdgeWarning, InputError

pytestmark = pytest.mark.filterwarnings("ignore::ridgewalk.errors.GridEdgeWarning")

X, Y = exact.sample(62, 8, noise=3)
WEIGHTS, GROUPS, TIGHT = exact.weights(62), np.arange(62) // 7, {"tol": 1e-13, "max_iter": 10**6}


def both(name, X=X, y=Y, fit=None, **settings):
    return [getattr(m, name)(**settings | TIGHT).fit(X, y, **fit or {}) for m in (rw, peers)]


def assert_same_attributes(ours, theirs):
    for name in (name for name in vars(theirs) if name.endswith("_")):
        own, other = getattr(ours, name), getattr(theirs, name)
        assert np.shape(own) == np.shape(other), name
        if name != "n_iter_":
            assert_allclose(own, other, rtol=1e-7, atol=1e-8, err_msg=name)


@pytest.mark.parametrize("name", ["Lasso", "LassoCV", "ElasticNet", "ElasticNetCV"])
def test_every_parameter_is_taken(name):
    theirs = getattr(peers, name)().get_params()
    assert theirs.keys() <= inspect.signature(getattr(rw, name)).parameters.keys()
    theirs = {name: value for name, value in theirs.items() if value not in ("warn", "deprecated")}
    assert getattr(rw, name)(**theirs | {"selection": "random"}).fit(X, Y).score(X, Y) > 0


@pytest.mark.parametrize("name", ["Lasso", "ElasticNet"])
@pytest.mark.parametrize("y", [Y, np.c_[Y, Y**2]], ids=["one target", "two"])
@pytest.mark.parametrize("weights", [None, WEIGHTS], ids=["plain", "weighted"])
@pytest.mark.parametrize("more", [{}, {"positive": True}, {"fit_intercept": False}], ids=str)
def test_one_fit_has_the_same_attributes(name, y, weights, more):
    ours, theirs = both(name, X, y, {"sample_weight": weights}, alpha=0.2, **more)
    if y.ndim > 1 and "fit_intercept" in more:
        theirs.intercept_ = np.zeros(2)  # one number there
    assert_same_attributes(ours, theirs)
    assert sparse.issparse(ours.sparse_coef_)
    assert_allclose(ours.sparse_coef_.toarray(), theirs.sparse_coef_.toarray(), atol=1e-8)


@pytest.mark.filterwarnings("ignore::UserWarning:sklearn")
@pytest.mark.parametrize("ratio", [0, 0.1, 1])
def test_the_ends_of_the_elastic_net(ratio):
    ours, theirs = both("ElasticNet", alpha=0.3, l1_ratio=ratio)
    assert_allclose(ours.coef_, theirs.coef_, atol=1e-7)


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("LassoCV", {"eps": 1e-3}),
        ("LassoCV", {"eps": 0.01, "positive": True}),
        ("LassoCV", {"eps": 0.01, "fit_intercept": False}),
        ("LassoCV", {"alphas": [0.01, 1, 0.1]}),
        ("ElasticNetCV", {"eps": 0.01}),
        ("ElasticNetCV", {"eps": 0.01, "l1_ratio": [0.2, 1, 0.9]}),
        ("ElasticNetCV", {"alphas": [0.01, 1, 0.1], "l1_ratio": [0.9, 0.2]}),
    ],
    ids=str,
)
@pytest.mark.parametrize("weights", [None, WEIGHTS], ids=["plain", "weighted"])
def test_a_search_has_the_same_attributes(name, settings, weights):
    assert_same_attributes(*both(name, fit={"sample_weight": weights}, cv=KFold(4), **settings))


def test_alphas_may_be_a_count():
    expected = peers.LassoCV(cv=KFold(3)).fit(X, Y).alphas_[::11]
    for count in ({"alphas": 10}, {"n_alphas": 10}):
        assert_allclose(rw.LassoCV(**count).fit(X, Y).alphas_, expected)


def test_routed_groups_make_the_same_folds():
    with sklearn.config_context(enable_metadata_routing=True):
        assert_same_attributes(
            *both("ElasticNetCV", X, Y, {"groups": GROUPS}, cv=GroupKFold(3), eps=0.01)
        )


@pytest.mark.parametrize("model", [rw.LassoCV(), rw.ElasticNetCV(l1_ratio=[0.5, 1])], ids=repr)
@pytest.mark.parametrize("noise", [3, 1e-3, 1e-7])
def test_the_default_grid_descends_and_has_its_minimum_inside(model, noise):
    model.fit(*exact.sample(200, 4, noise=noise))
    assert (np.diff(model.alphas_) < 0).all()
    assert model.mse_path_.shape == (*model.alphas_.shape, 5)
    assert_allclose(model.mse_path_.mean(axis=-1), model.cv_mse_)
    assert model.cv_mse_[model.alphas_ == model.alpha_].min() <= model.cv_mse_.min() * (1 + 1e-4)
    assert model.alpha_ > model.validation_.alphas.min()


def test_only_an_edge_that_can_be_passed_warns():
    with pytest.warns(GridEdgeWarning, match="smallest"):
        rw.LassoCV(5, eps=0.5).fit(X, Y)
    noise = np.random.default_rng(1).normal(size=62)
    with warnings.catch_warnings(action="error"):
        model = rw.LassoCV(5).fit(X, noise - rw.LinearRegression().fit(X, noise).predict(X) * 0.5)
    assert model.alpha_ == model.alphas_[0]


@pytest.mark.parametrize("shape", [(90, 40), (60, 400)])
def test_max_iter_is_a_cap_and_its_advice_helps(shape):
    X, y = exact.sample(*shape)
    with pytest.warns(ConvergenceWarning, match="Raise max_iter"):
        cut = rw.Lasso(0.01, max_iter=1).fit(X, y)
    whole = rw.Lasso(0.01).fit(X, y)
    assert (cut.n_iter_, cut.solution_.digits) == (1, 0)
    cost = rw.Problem(X, y, l1=0.01).cost
    assert 0 < cost(cut.coef_) - cost(whole.coef_) <= cut.dual_gap_
    assert_allclose(rw.Lasso(0.01, max_iter=whole.n_iter_ + 1).fit(X, y).coef_, whole.coef_)
    loose = rw.Lasso(0.01, max_iter=1, tol=1.0).fit(X, y)  # which does not warn
    assert loose.dual_gap_ <= y.var()


def test_a_warm_start_ends_at_the_same_fit_sooner():
    X, y = exact.sample(60, 400)
    cold, warm = rw.Lasso(0.05).fit(X, y), rw.Lasso(0.055, warm_start=True).fit(X, y)
    warm.set_params(alpha=0.05).fit(X, y)
    assert warm.n_iter_ < cold.n_iter_
    assert_allclose(warm.coef_, cold.coef_, atol=1e-10)
    assert_array_equal(warm.fit(X[:, :9], y).coef_, rw.Lasso(0.05).fit(X[:, :9], y).coef_)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (rw.ElasticNet(l1_ratio=1.5), "l1_ratio is 1.5"),
        (rw.ElasticNetCV(l1_ratio=[0, 1]), "Give the alphas"),
        (rw.ElasticNetCV(l1_ratio=[]), "l1_ratio"),
        (rw.LassoCV(0), "number of alphas"),
        (rw.LassoCV(eps=0), "eps is 0"),
        (rw.Lasso(max_iter=0), "max_iter"),
        (rw.Lasso(selection="greedy"), "selection"),
    ],
)
def test_bad_settings_are_refused(model, message):
    with pytest.raises(InputError, match=message):
        model.fit(X, Y)
