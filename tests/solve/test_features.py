"""The solvers know features only through a `FeatureMap`."""

from dataclasses import dataclass

import exact
import numpy as np
import pytest
from numpy.testing import assert_allclose

import ridgewalk as rw
from ridgewalk.data.features import FeatureMap


@dataclass(frozen=True)
class Waves(FeatureMap):
    names = ("sin(a)", "cos(a)", "a sin(b)")
    sources = ((0,), (0,), (0, 1))

    def __call__(self, X):
        return np.c_[np.sin(X[:, 0]), np.cos(X[:, 0]), X[:, 0] * np.sin(X[:, 1])]


@pytest.mark.parametrize("alpha", [0, 2])
def test_a_map_that_is_no_polynomial_takes_every_route(alpha):
    (X, y), waves = exact.sample(30, 2), Waves(2)
    plain = rw.Problem(X, y, alpha)
    problem = plain.on(plain.rows.with_features(waves))
    coef, _, fitted = exact.fit(waves(X), y, alpha)
    assert problem.solve().names == waves.names
    assert waves.made_of([0]) == (0, 1)
    for found in (
        problem.solve().coef,
        rw.path(problem, [alpha]).coef[0],
        rw.descend(problem).coef,
    ):
        assert_allclose(found, coef, rtol=1e-6)
    assert_allclose(problem.solve().predict(X), fitted)
    for cv in (None, 30):
        found = rw.cross_validate(problem, [alpha], cv).mse
        assert_allclose(found, exact.held_out_mse(waves(X), y, [alpha]))
    assert_allclose(rw.infer(problem).upper, rw.infer(rw.Problem(waves(X), y, alpha)).upper)
