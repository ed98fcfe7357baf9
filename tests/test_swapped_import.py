"""Code written for scikit-learn's least squares and ridge, run on both libraries."""

import exact
import numpy as np
import pytest
import sklearn
from numpy.testing import assert_allclose
from sklearn import linear_model as peers
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import ridgewalk as rw
from ridgewalk.errors import InputError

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
