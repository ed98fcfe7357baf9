"""One slip in a cell does not make the default `RidgeCV` shrink every coefficient."""

import dask.array as da
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.preprocessing import PolynomialFeatures, scale

import ridgewalk as rw


def slipped(value=200):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(100, 5))
    y = X.sum(axis=1) + rng.normal(size=100)
    X[0, 0] = value
    return X, y


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array, pd.DataFrame, da.from_array])
@pytest.mark.parametrize("value", [30, -200, 1e5])
def test_the_other_columns_keep_their_effects(form, value):
    X, y = slipped(value)
    assert rw.RidgeCV().fit(form(X), y).coef_[1:] == pytest.approx(1, abs=0.45)


def test_it_is_the_tables_choice_and_a_named_method_keeps_its_own():
    X, y = slipped()
    table = rw.fit(pd.DataFrame(X).add_prefix("x").assign(y=y), "y")
    assert rw.RidgeCV(standardize=True).fit(X, y).alpha_ == pytest.approx(table.alpha)
    named = rw.RidgeCV(cv="loo").fit(X, y)
    assert named.alpha_ == named.alphas_[named.cv_mse_.argmin()] > 1000


def test_the_far_powers_of_a_column_are_no_slip():
    for rng in map(np.random.default_rng, range(20)):
        x = rng.normal(size=(40, 1))
        X = scale(PolynomialFeatures(9, include_bias=False).fit_transform(x))
        y = 3 * np.sin(2 * x[:, 0]) + rng.normal(size=40)
        assert rw.RidgeCV().fit(X, y).alpha_ == rw.RidgeCV(cv="loo").fit(X, y).alpha_
