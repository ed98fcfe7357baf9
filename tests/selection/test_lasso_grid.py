import numpy as np
import pytest

import ridgewalk as rw


@pytest.mark.parametrize("seed", range(3))
def test_the_lassos_grid_goes_on_until_the_error_has_turned_up(seed):
    data = rw.datasets.runge(60, seed=seed)
    problem = rw.Problem(data.X, data.y, degree=15, standardize=True)
    found = rw.cross_validate(problem, penalty="l1")
    wide = rw.cross_validate(problem, np.logspace(-10, 0, 31), penalty="l1")
    assert found.mse.min() <= 1.01 * wide.mse.min()
    assert found.alpha > 3 * found.alphas[0]


@pytest.mark.parametrize("unit", [1e4, 1e6, 1e10])
def test_the_lassos_grid_reaches_columns_in_small_units(unit):
    X = np.random.default_rng(0).normal(size=(120, 8))
    y = X[:, 0] + X[:, -1] + 0.1 * np.random.default_rng(1).normal(size=120)
    X[:, :-1] *= unit
    assert rw.LassoCV().fit(X, y).score(X, y) > 0.99
    assert rw.path(rw.Problem(X, y), penalty="l1").coef[0, -1] == pytest.approx(1, abs=0.03)


@pytest.mark.parametrize("seed", range(4))
def test_the_default_path_of_high_powers_converges(seed):
    data = rw.datasets.runge(60, seed=seed)
    assert not rw.path(rw.Problem(data.X, data.y, degree=15, standardize=True), penalty="l1").notes
