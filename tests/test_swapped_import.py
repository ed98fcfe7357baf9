"""Code written for scikit-learn's least squares and ridge, run on both libraries."""

import pickle

import exact
import numpy as np
import pytest
import sklearn
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn import linear_model as peers
from sklearn.metrics import make_scorer, mean_absolute_error
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold, ShuffleSplit, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_info, threadpool_limits

import ridgewalk as rw
from ridgewalk.errors import ConvergenceWarning, InputError
from ridgewalk.solve import accuracy

pytestmark = pytest.mark.filterwarnings("ignore::ridgewalk.errors.GridEdgeWarning")

X, Y = exact.sample(60, 5, noise=3)
GROUPS, WEIGHTS, ALPHAS = np.arange(60) // 5, exact.weights(60), [0.1, 3, 30, 300]


@pytest.fixture
def routing():
    with sklearn.config_context(enable_metadata_routing=True):
        yield


@pytest.mark.usefixtures("routing")
@pytest.mark.parametrize("kind", [rw.RidgeCV, rw.LassoCV])
@pytest.mark.parametrize("cv", [None, 3, GroupKFold(3)], ids=str)
def test_groups_are_routed_without_being_asked_for(kind, cv):
    direct = kind(cv=cv).fit(StandardScaler().fit_transform(X), Y, groups=GROUPS)
    pipeline = make_pipeline(StandardScaler(), kind(cv=cv))
    assert_allclose(pipeline.fit(X, Y, groups=GROUPS)[-1].cv_mse_, direct.cv_mse_)
    outer = {"cv": GroupKFold(2), "params": {"groups": GROUPS}, "return_indices": True}
    found = cross_validate(kind(cv=cv), X, Y, return_estimator=True, **outer)
    train = found["indices"]["train"][0]
    alone = kind(cv=cv).fit(X[train], Y[train], groups=GROUPS[train])
    assert_allclose(found["estimator"][0].cv_mse_, alone.cv_mse_)


@pytest.mark.usefixtures("routing")
def test_weights_and_groups_reach_a_search_as_in_scikit_learn():
    def scores(kind):
        model = kind().set_fit_request(sample_weight=True).set_score_request(sample_weight=True)
        search = GridSearchCV(model, {"alpha": ALPHAS}, cv=GroupKFold(3))
        return search.fit(X, Y, groups=GROUPS, sample_weight=WEIGHTS).cv_results_["mean_test_score"]

    assert_allclose(scores(rw.Ridge), scores(peers.Ridge))


@pytest.mark.usefixtures("routing")
def test_a_splitter_gets_groups_under_its_own_alias():
    model = rw.RidgeCV(cv=GroupKFold(3).set_split_request(groups="firm"))
    expected = rw.RidgeCV(cv=GroupKFold(3)).fit(X, Y, groups=GROUPS).cv_mse_
    assert_allclose(model.fit(X, Y, firm=GROUPS).cv_mse_, expected)
    assert_allclose(make_pipeline(model).fit(X, Y, firm=GROUPS)[-1].cv_mse_, expected)
    with pytest.raises(TypeError, match="plant"):
        model.fit(X, Y, firm=GROUPS, plant=GROUPS)


def test_groups_are_never_ignored():
    for cv in (KFold(7), list(KFold(7).split(X))):
        with pytest.raises(InputError, match="no notice of the groups"):
            rw.RidgeCV(cv=cv).fit(X, Y, groups=GROUPS)
    whole = rw.RidgeCV(cv=KFold(4))  # these folds happen to keep the groups together
    assert whole.fit(X, Y, groups=GROUPS).alpha_ == whole.fit(X, Y).alpha_
    with pytest.raises(InputError, match="enable_metadata_routing"):
        rw.RidgeCV().fit(X, Y, firm=GROUPS)


@pytest.mark.parametrize("name", ["LinearRegression", "Ridge", "RidgeCV"])
def test_every_parameter_is_taken_and_every_attribute_is_there(name):
    theirs = getattr(peers, name)().fit(X, Y)
    given = theirs.get_params()
    given.pop("store_cv_values", None)  # scikit-learn 1.6 lists it, though it is deprecated
    ours = getattr(rw, name)(**given).fit(X, Y)
    for attribute in (each for each in vars(theirs) if each.endswith("_")):
        mine, expected = getattr(ours, attribute), getattr(theirs, attribute)
        if attribute == "n_iter_":  # theirs is None, which their own checks refuse of others
            expected = 1
        assert mine == expected if isinstance(expected, str) else np.allclose(mine, expected)


@pytest.mark.parametrize(
    "model",
    [rw.Ridge(solver="qr"), rw.Ridge(tol=-1), rw.Ridge(max_iter=0), rw.RidgeCV(gcv_mode="fast")],
    ids=repr,
)
def test_a_bad_setting_is_refused(model):
    with pytest.raises(InputError, match="Give"):
        model.fit(X, Y)


def test_n_jobs_limits_the_threads_during_the_fit_only():
    def threads():
        return {each["num_threads"] for each in threadpool_info() if each["user_api"] == "blas"}

    class Watched:
        def __array__(self, *_, **__):
            seen.update(threads())
            return Y

    with threadpool_limits(2, "blas"):
        seen = set()
        rw.LinearRegression(n_jobs=1).fit(X, Watched())
        assert (seen, threads()) == ({1}, {2})


@pytest.mark.parametrize("shape", [(60, 5), (40, 39), (30, 200), (4, 6)], ids=str)
@pytest.mark.parametrize("case", ["plain", "weighted", "no intercept", "repeated"])
def test_rank_and_singular_values(shape, case):
    X, y = exact.sample(*shape)
    w = exact.weights(len(y)) if case == "weighted" else None
    if case == "repeated":
        X[:, 1], X[1] = X[:, 0], X[0]
        X[1, 1] = X[1, 0]
    fit_intercept = case != "no intercept"
    ours = pickle.loads(pickle.dumps(rw.LinearRegression(fit_intercept).fit(X, y, w)))
    theirs = peers.LinearRegression(fit_intercept=fit_intercept).fit(X, y, w)
    assert ours.rank_ == theirs.rank_
    assert_allclose(ours.singular_, theirs.singular_, atol=1e-9)


def test_max_iter_caps_the_iterations_of_large_sparse_data(monkeypatch):
    monkeypatch.setattr(accuracy, "DENSE_WORK", 0)
    X = sparse.random_array((300, 80), density=0.05, format="csr", rng=0)
    y = X @ np.arange(80.0)
    whole = rw.Ridge().fit(X, y)
    assert (whole.solver_, whole.n_iter_.shape) == ("sparse_cg", (1,))
    with pytest.warns(ConvergenceWarning, match="Raise max_iter"):
        assert rw.Ridge(max_iter=2).fit(X, y).n_iter_ == 2
    close = rw.Ridge(max_iter=8, tol=1e-2).fit(X, y)
    assert close.n_iter_ == 8
    assert close.solution_.residual <= 1e-2
    assert close.solution_.digits <= max(exact.digits(close.coef_, whole.coef_), 0)
    assert_allclose(rw.Ridge(max_iter=whole.n_iter_[0]).fit(X, y).coef_, whole.coef_)


@pytest.mark.parametrize("scoring", [None, "neg_mean_absolute_error", "r2"])
@pytest.mark.parametrize("targets", ["one", "two", "an alpha each"])
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("shape", [(60, 5), (12, 11), (40, 150)], ids=str)
def test_leave_one_out_results_are_scikit_learns(scoring, targets, weighted, shape):
    X, y = exact.sample(*shape, noise=3)
    y = y if targets == "one" else np.c_[y, y[::-1]]
    each, w = targets == "an alpha each", exact.weights(len(y)) if weighted else None
    own = dict(scoring=scoring, store_cv_results=True, alpha_per_target=each)
    ours, theirs = (
        kind([1e-2, *ALPHAS], **own).fit(X, y, w) for kind in (rw.RidgeCV, peers.RidgeCV)
    )
    for name in ("alpha_", "best_score_", "cv_results_", "coef_"):
        assert np.shape(getattr(ours, name)) == np.shape(getattr(theirs, name))
        assert_allclose(getattr(ours, name), getattr(theirs, name), rtol=1e-6, err_msg=name)


@pytest.mark.parametrize(
    "scoring",
    [None, "neg_median_absolute_error", lambda model, X, y: -abs(model.coef_[..., 0].sum() - 1)],
)
@pytest.mark.parametrize("cv", [KFold(4), ShuffleSplit(3, random_state=0)], ids=["folds", "splits"])
@pytest.mark.parametrize("y", [Y, np.c_[Y, X[:, 0] + Y / 9]], ids=["one", "two"])
@pytest.mark.parametrize("w", [None, WEIGHTS], ids=["plain", "weighted"])
@pytest.mark.filterwarnings("ignore:The scoring")
def test_scores_of_splits_are_scikit_learns(scoring, cv, y, w):
    if w is not None and sklearn.__version__.startswith("1.6."):
        pytest.skip("scikit-learn weights the scores of splits from 1.7 on")
    ours = rw.RidgeCV(ALPHAS, cv, scoring=scoring).fit(X, y, w)
    alphas = [ours.alpha_] if scoring is None else ALPHAS  # we choose by the squared error
    theirs = peers.RidgeCV(alphas, cv=cv, scoring=scoring).fit(X, y, w)
    assert ours.alpha_ == theirs.alpha_
    assert ours.best_score_ == pytest.approx(theirs.best_score_)


def test_a_scorer_leads_our_own_search():
    own = dict(scoring="neg_mean_absolute_error")
    ours = rw.RidgeCV(**own, store_cv_results=True).fit(X, Y)
    finest = peers.RidgeCV(np.logspace(-2, 3, 200), **own).fit(X, Y)
    assert ours.best_score_ == pytest.approx(finest.best_score_, rel=1e-4)
    errors = np.abs(ours.cv_results_ - Y[:, None]).mean(axis=0)
    assert errors[ours.alphas_ == ours.alpha_] == pytest.approx(-ours.best_score_)
    with pytest.raises(InputError, match="store_cv_results"):
        rw.RidgeCV(cv=3, store_cv_results=True).fit(X, Y)


def test_a_row_of_weight_0_has_no_error():
    w = WEIGHTS * (np.arange(60) != 7)
    ours, theirs = (
        kind(ALPHAS, store_cv_results=True).fit(X, Y, w) for kind in (rw.RidgeCV, peers.RidgeCV)
    )
    assert_allclose(ours.cv_results_, theirs.cv_results_)
    assert ours.best_score_ == pytest.approx(theirs.best_score_)


@pytest.mark.usefixtures("routing")
def test_a_scorer_gets_the_metadata_that_it_asks_for():
    scorer = make_scorer(mean_absolute_error, greater_is_better=False)
    own = dict(scoring=scorer.set_score_request(sample_weight="cost"), cv=GroupKFold(3))
    ours, theirs = (
        kind(ALPHAS, **own).fit(X, Y, groups=GROUPS, cost=WEIGHTS)
        for kind in (rw.RidgeCV, peers.RidgeCV)
    )
    assert ours.best_score_ == pytest.approx(theirs.best_score_)


def test_a_scorer_that_takes_no_weights_is_said_to_ignore_them():
    own = dict(cv=GroupKFold(3), scoring="neg_max_error")
    groups, weights = np.arange(len(X)) % 6, 1.0 + np.arange(len(X)) % 3
    with pytest.warns(rw.errors.RidgewalkWarning, match="held-out rows count alike"):
        model = rw.RidgeCV([1], **own).fit(X, X[:, 0] ** 2, weights, groups)
    errors = [
        X[b, 0] ** 2 - peers.Ridge().fit(X[a], X[a, 0] ** 2, weights[a]).predict(X[b])
        for a, b in own["cv"].split(X, groups=groups)
    ]
    assert model.best_score_ == pytest.approx(-np.mean([abs(each).max() for each in errors]))
