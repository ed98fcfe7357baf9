"""No sample depends on how the rows are sorted."""

import dask.array as da
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import ndtri

import ridgewalk as rw
from ridgewalk.dask_input import dask_rows
from ridgewalk.data.precision import column_precision
from ridgewalk.data.sampling import spread_out
from ridgewalk.inference.influence import digest
from ridgewalk.viz import diagnostics
from ridgewalk.viz.explorer.sample import sample

RNG = np.random.default_rng(0)
X = RNG.normal(size=150_000)
Y, ORDER = X + RNG.standard_t(3, len(X)), RNG.permutation(len(X))


def test_pictures_draw_the_same_rows_in_any_order():
    def drawn(rows):
        problem = rw.Problem(X[rows], Y[rows])
        found = digest(rw.infer(problem).model, problem.rows, 500, 4)
        return np.sort(rows[found.sample.row]), sorted(sample(problem, 10)["y"])

    for a, b in zip(drawn(np.argsort(X)), drawn(ORDER), strict=True):
        assert_array_equal(a, b)


def test_extremes_are_kept_and_drawn_at_their_own_ranks():
    inference = rw.infer(problem := rw.Problem(X, Y))
    found, every = digest(inference.model, problem.rows, 500, 4), inference.influence
    for values in (every.fitted, every.residual, every.studentized, every.leverage):
        assert set(np.argsort(values)[[0, 3, -4, -1]]) <= set(found.extremes.row)
    ordered = np.sort(every.studentized)
    ax = diagnostics.quantiles(found.sample, (ordered[:4], ordered[-4:]), len(X))
    assert_allclose(ax.lines[-1].get_xydata()[-1], [ndtri(1 - 0.5 / len(X)), ordered[-1]])


@pytest.mark.parametrize("streamed", [False, True])
def test_repeated_rows_are_drawn_in_proportion(streamed):
    kind = np.arange(60_000.0)[:, None] % 4 // 3  # every fourth row
    lazy = da.from_array(kind, 7000)
    rows = dask_rows(lazy, kind, None, None, 1) if streamed else rw.Problem(kind, kind).rows
    assert kind[rows.sample(1000)].mean() == pytest.approx(0.25, abs=0.04)


def test_uneven_noise_is_found_in_alternating_rows():
    odd = np.arange(4000) % 2
    table = pd.DataFrame({"odd": odd, "y": 20 * odd + X[:4000] * (1 + 9 * odd)})
    assert "noise grows" in rw.fit(table, "y", alpha=0).report()


def test_the_first_rows_do_not_decide_a_columns_precision():
    single = X[:1000, None].astype("f4").astype(float)
    with np.errstate(all="ignore"):
        assert column_precision(np.r_[np.zeros((100, 1)), single], 64) is not None
        assert column_precision(np.r_[single[:100], X[:1000, None]], 64) is None


def test_a_spread_out_sample_is_the_same_in_parts_and_within_any_denser_one():
    whole = spread_out(100_003, 64)
    assert_array_equal(np.r_[spread_out(40_001, 64), spread_out(100_003, 64, 40_001)], whole)
    assert np.isin(whole, spread_out(100_003, 8)).all()
    assert_array_equal(whole[:1562] // 64, np.arange(1562))


def test_a_spread_out_sample_has_no_period():
    counts = np.bincount(spread_out(1_000_000, 64) % 64)
    assert np.abs(counts / counts.mean() - 1).max() < 0.25
