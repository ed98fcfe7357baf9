"""Each row of X meets its own target, weight and group, or the fit is refused."""

import gc
import tempfile

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from joins import columns, joined
from numpy.testing import assert_allclose
from sklearn import linear_model as peers

import ridgewalk as rw
from ridgewalk.errors import InputError

pytestmark = pytest.mark.filterwarnings("ignore::ridgewalk.errors.GridEdgeWarning")
BOTH, WHOLE = joined()
AB = ["a", "b"]


def tuned(frame, X=None):
    X = frame[AB] if X is None else X
    return rw.RidgeCV([1, 100], cv=3).fit(X, frame.y, frame.w, frame.g)


@pytest.mark.parametrize(
    "after",
    [
        lambda frame: frame,
        lambda frame: frame.repartition(npartitions=7),
        lambda frame: frame.set_index("g", drop=False),
        lambda frame: frame.drop_duplicates("k", split_out=3),
    ],
    ids=["join", "repartition", "index", "distinct"],
)
def test_weights_and_groups_after_a_shuffle(after):
    frame = after(BOTH)
    there, here = tuned(frame), tuned(WHOLE)
    peer = peers.Ridge(there.alpha_).fit(*columns(WHOLE), WHOLE.w)
    assert_allclose(there.coef_, peer.coef_)
    assert_allclose(there.cv_mse_, here.cv_mse_)
    assert_allclose(there.score(frame[AB], frame.y, frame.w), peer.score(*columns(WHOLE), WHOLE.w))


def test_folds_by_position_repeat_and_follow_a_sort(tmp_path, monkeypatch):
    def errors(frame):
        table = rw.fit(frame[[*AB, "y"]], "y", cv=4).to_dict()["cv_rmse"]
        return [table, *rw.RidgeCV([1, 100], cv=4).fit(frame[AB], frame.y).cv_mse_]

    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    assert_allclose(errors(BOTH), errors(BOTH), rtol=1e-12)
    assert_allclose(errors(BOTH.sort_values("a")), errors(WHOLE.sort_values("a")))
    gc.collect()
    assert not list(tmp_path.glob("ridgewalk*"))


def test_an_unused_column_of_lists_after_a_join():
    frame = BOTH.map_partitions(lambda part: part.assign(tags=[[1]] * len(part)))
    found = rw.fit(frame, "y", features=AB, alpha=0).coefficients
    assert_allclose(list(found.values()), peers.LinearRegression().fit(*columns(WHOLE)).coef_)


def test_predictions_after_a_join_stay_beside_their_rows():
    estimator, model = rw.Ridge().fit(WHOLE[AB], WHOLE.y), rw.fit(WHOLE, "y", features=AB)
    found = BOTH.assign(p=estimator.predict(BOTH[AB]), q=model.predict(BOTH)).compute()
    assert_allclose(found.p, estimator.predict(found[AB]))
    assert_allclose(found.q, model.predict(found))


def test_separate_shuffles_are_refused_until_persisted():
    def arrays(frame):
        return frame[AB].to_dask_array(lengths=True), frame.y.values

    for X, y in (arrays(BOTH), (BOTH[AB], WHOLE.y.to_numpy())):
        with pytest.raises(InputError, match="persist"):
            rw.Ridge().fit(X, y)
    whole, expected = BOTH[[*AB, "y"]].values, peers.Ridge().fit(*columns(WHOLE)).coef_
    for X, y in (arrays(BOTH.persist()), (whole[:, :2], whole[:, 2])):
        assert_allclose(rw.Ridge().fit(X, y).coef_, expected)


def test_rows_that_differ_on_each_pass_are_refused_until_persisted():
    frame = dd.from_pandas(WHOLE, 3).map_partitions(lambda p: p.sample(frac=1, ignore_index=True))
    with pytest.raises(InputError, match="persist"):
        tuned(frame)
    assert_allclose(tuned(frame.persist()).cv_mse_, tuned(WHOLE).cv_mse_)


@pytest.mark.parametrize("kind", ["frames", "arrays", "local"])
def test_arguments_that_are_cut_differently(kind):
    cut = {
        "frames": dd.from_pandas,
        "arrays": lambda column, n: da.from_array(np.asarray(column.tolist()), 100 * n + 1),
        "local": lambda column, n: column,
    }[kind]
    X = dd.from_pandas(WHOLE[AB], 5)
    given = cut(WHOLE.y, 2), cut(WHOLE.w, 7), cut(WHOLE.g, 3)
    assert_allclose(rw.RidgeCV([1, 100], cv=3).fit(X, *given).cv_mse_, tuned(WHOLE).cv_mse_)
    with pytest.raises(InputError, match="1,200 rows but sample_weight has 1,199"):
        rw.Ridge().fit(X, given[0], cut(WHOLE.w[1:], 4))


def test_several_targets_and_a_scalar_weight():
    frame = dd.from_pandas(WHOLE, 3)
    model = rw.Ridge().fit(frame[AB], frame[["y", "k"]], 2.0)
    peer = peers.Ridge(0.5).fit(WHOLE[AB], WHOLE[["y", "k"]])
    assert_allclose(*dask.compute(model.predict(frame[AB]), peer.predict(WHOLE[AB])))


@pytest.mark.parametrize(
    "fit",
    [
        lambda y: rw.Ridge().fit(WHOLE[AB], y).coef_,
        lambda y: rw.DescentRegressor().fit(WHOLE[AB], y).coef_,
        lambda y: rw.Problem(WHOLE[AB], y).solve().coef,
        lambda y: rw.Ridge().fit(WHOLE[AB], WHOLE.y, y**2).coef_,
        lambda y: rw.RidgeCV(cv=3).fit(WHOLE[AB], WHOLE.y, groups=y // 2).cv_mse_,
        lambda y: rw.Ridge().fit(WHOLE[AB], WHOLE.y).score(WHOLE[AB], y),
        lambda y: rw.Ridge().fit(dd.from_pandas(WHOLE[AB], 3), y).coef_,
    ],
)
def test_the_same_labels_in_another_order_are_refused(fit):
    y = WHOLE.y.sort_values()
    with pytest.raises(InputError, match="index of X in another order"):
        fit(y)
    expected = fit(WHOLE.y.to_numpy())
    assert_allclose(fit(y.loc[WHOLE.index]), expected)
    assert_allclose(fit(WHOLE.y.set_axis(WHOLE.index + 1)), expected)  # other labels say nothing


@pytest.mark.parametrize(
    ("name", "given"),
    [
        ("penalty_weights", lambda each: each([0, 50])),
        ("prior", lambda each: each([3, -1])),
        ("bounds", lambda each: (each([-9, 5]), each([0, None], dtype=object))),
        ("penalty_matrix", lambda each: each([1, 7]).to_frame().T),
        ("bands", lambda each: each(["p", "q"])),
    ],
)
def test_a_series_that_names_the_features_is_matched_by_name(name, given):
    def fit(series):
        model = rw.RidgeCV(None if name == "bands" else [100], **{name: given(series)})
        model.fit(WHOLE[AB], WHOLE.y)
        return [*model.coef_, *np.ravel(model.alpha_)]

    expected = fit(pd.Series)
    assert fit(lambda values, **kind: pd.Series(values, AB, **kind)[::-1]) == expected
    assert fit(lambda values, **kind: pd.Series(values, **kind)[::-1]) != expected
