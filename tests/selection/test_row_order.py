"""A number of folds does not part neighbouring rows that belong together."""

import array_api_strict as xp
import dask.array as da
import numpy as np
import pytest
import scipy.sparse
from numpy.testing import assert_allclose
from sklearn import linear_model as sk
from sklearn.model_selection import KFold, PredefinedSplit, cross_val_score

import ridgewalk as rw

pytestmark = pytest.mark.filterwarnings("ignore::ridgewalk.errors.GridEdgeWarning")


def subjects(seed, count=40, columns=30, own_columns=0):
    """Each has an effect of its own, and 6 to 14 rows that differ little but in `own_columns`."""
    rng = np.random.default_rng(seed)
    of_row = np.repeat(np.arange(count), rng.integers(6, 15, count))
    X = rng.normal(size=(count, columns))[of_row] + 0.05 * rng.normal(size=(len(of_row), columns))
    X[:, :own_columns] = rng.normal(size=(len(X), own_columns))
    return X, X[:, 0] + rng.normal(size=count)[of_row] + 0.3 * rng.normal(size=len(X))


def error_by(folds, X, y):
    return -cross_val_score(sk.Ridge(3), X, y, cv=folds, scoring="neg_mean_squared_error")


def fold_errors(X, y, **weights):
    return rw.RidgeCV([3], cv=5).fit(X, y, **weights).validation_.fold_mse[0]


@pytest.mark.parametrize("design", [{}, {"columns": 80}, {"own_columns": 20}], ids=str)
@pytest.mark.parametrize("name", ["LassoCV", "ElasticNetCV", "RidgeCV"])
def test_new_subjects_are_predicted_as_well_as_by_scikit_learn(name, design):
    grid = {"alphas": np.logspace(-2, 4, 13)} if name == "RidgeCV" else {"tol": 1e-2}
    models, scores = (getattr(rw, name)(cv=5), getattr(sk, name)(cv=5, **grid)), []
    for seed in range(3):
        old, new = subjects(seed, **design), subjects(10 + seed, 300, **design)
        scores.append([model.fit(*old).score(*new) for model in models])
    ours, theirs = np.mean(scores, axis=0)
    assert ours > theirs - 0.05


@pytest.mark.parametrize(
    "form",
    [
        np.asarray,
        scipy.sparse.csr_array,
        lambda X: xp.asarray(X, device=xp.Device("device1")),
        lambda X: da.from_array(X, chunks=(150, -1)),
    ],
    ids=["dense", "sparse", "device", "Dask"],
)
def test_subjects_get_scikit_learns_folds(form):
    X, y = subjects(0)
    assert_allclose(fold_errors(form(X), y), error_by(KFold(5), X, y))


def test_rows_of_weight_0_do_not_come_between_neighbours():
    X, y = subjects(0)
    spaced = np.random.default_rng(0).normal(size=(2 * len(y), 31))
    spaced[::2] = np.c_[X, y]
    found = fold_errors(spaced[:, :-1], spaced[:, -1], sample_weight=np.tile([1, 0], len(y)))
    assert_allclose(found, error_by(KFold(5), X, y))


def test_subjects_in_the_order_of_a_column_get_two_runs_in_each_fold():
    X, y = subjects(0, 45)
    X, y = np.c_[X[:400], np.arange(400)], y[:400]
    assert_allclose(fold_errors(X, y), error_by(PredefinedSplit(np.arange(400) // 40 % 5), X, y))


@pytest.mark.parametrize("order", ["none", "target", "feature", "falling feature"])
@pytest.mark.parametrize("columns", [1, 30, 900])
def test_independent_rows_are_shuffled_however_they_are_sorted(order, columns):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(200, columns)) + rng.normal(size=(200, 1))
    y = X[:, 0] + rng.normal(size=200)
    keys = {"none": np.arange(200), "target": y, "feature": X[:, 0], "falling feature": -X[:, 0]}
    index = np.argsort(keys[order])
    assert rw.RidgeCV([3], cv=5).fit(X[index], y[index]).validation_.method == "5-fold"
