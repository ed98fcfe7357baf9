"""Rank allows for the precision that the values came in, and for no more."""

import exact
import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose

import ridgewalk as rw


def total(seed=0, rows=300, level=50.0, dtype="f4"):
    rng = np.random.default_rng(seed)
    a, b = rng.normal([level, 20], [10, 5], (rows, 2)).astype(dtype).T
    y = 1.0 * a - b + 5 * rng.normal(size=rows)
    return np.c_[a, b, a + b], y.astype(float), np.c_[a, b, a.astype(float) + b]


@pytest.mark.parametrize("level", [0, 50, 1e4, 3e5])
@pytest.mark.parametrize("rows", [20, 300, 90_000])
def test_a_float32_total_is_a_dependent_column(level, rows):
    X, y, unrounded = total(rows=rows, level=level)
    found, expected = rw.Problem(X, y).solve(), rw.Problem(unrounded, y).solve()
    assert (found.rank, found.dependent) == (2, ("x0", "x1", "x2"))
    assert "to the precision that their values came in" in found.notes[0]
    assert found.digits <= exact.digits(found.coef, expected.coef)
    assert_allclose(found.coef, expected.coef, atol=2e-7 * (level + 100))


@pytest.mark.parametrize(
    "way",
    [
        lambda X: X.astype(float),
        lambda X: pd.DataFrame(X).astype({0: float}),
        pl.DataFrame,
        lambda X: X.astype(str).astype(float),
        np.ndarray.tolist,
    ],
    ids=["widened", "mixed frame", "polars", "printed", "lists"],
)
def test_it_stays_one_by_every_way_in(way):
    X, y, unrounded = total()
    model = rw.LinearRegression().fit(way(X), y)
    assert_allclose(model.coef_, exact.fit(unrounded, y)[0], atol=1e-5)


def test_it_stays_one_in_a_printed_file_and_among_its_powers(tmp_path):
    X, y, unrounded = total()
    pd.DataFrame(X).add_prefix("x").assign(y=y).to_csv(tmp_path / "t.csv", index=False)
    model = rw.fit(tmp_path / "t.csv", "y", alpha=0, degree=2, standardize=False)
    expected = rw.Problem(unrounded[:, :2], y, degree=2).solve().predict(unrounded[:, :2])
    assert model.to_dict()["rank"] == 5
    assert_allclose(model.predict(tmp_path / "t.csv"), expected, atol=1e-3)
    assert np.abs(list(model.coefficients.values())).max() < 5


@pytest.mark.parametrize("parts", [3, 10, 100])
def test_shares_that_add_up_to_one_in_float32(parts):
    rng = np.random.default_rng(parts)
    X = rng.random((500, parts), dtype="f4")
    X, y = X / X.sum(axis=1, keepdims=True), rng.normal(size=500)
    assert rw.Problem(X, y).solve().rank == parts - 1


def test_a_float16_total():
    X, y, _ = total(dtype="f2")
    assert rw.Problem(X, y).solve().rank == 2


@pytest.mark.parametrize("cv", [None, 5, "gcv", "evidence"])
def test_no_search_for_alpha_fits_the_rounding(cv):
    for seed in range(20):
        X, y, _ = total(seed)
        with rw.errors.quietly():  # the best may be the least of the grid
            for alphas in (None, np.logspace(-14, 2, 17)):
                assert np.abs(rw.RidgeCV(alphas, cv).fit(X, y).coef_).max() < 1.5


def test_a_penalty_that_resolves_it_gives_the_exact_answer():
    X, y, _ = total()
    solution = rw.Problem(X, y, alpha=1).solve()
    assert 12 < solution.digits <= exact.digits(solution.coef, exact.fit(X, y, 1)[0])
    assert solution.rank == 2


def independent():
    X, _, unrounded = total()
    noise = np.random.default_rng(1).normal(size=(300, 3))
    yield pytest.param(unrounded + 1e-9 * noise, 1, id="float64, however close")
    yield pytest.param((X + 1e-3 * noise).astype("f4"), 1, id="float32, clearly apart")
    counts = (1e5 * unrounded[:, :2]).round()
    whole = np.c_[counts, counts.sum(axis=1) + (np.arange(300) == 7)].astype("f4")
    yield pytest.param(whole, 1, id="whole numbers, which float32 holds exactly")
    yield pytest.param(np.linspace(1990, 2020, 300, dtype="f4")[:, None], 5, id="powers")


@pytest.mark.parametrize(("X", "degree"), list(independent()))
def test_what_the_values_do_tell_apart_is_kept(X, degree):
    y = total()[1]
    for alpha in (0, 1e-9):
        found = rw.Problem(X, y, alpha, degree=degree).solve()
        assert found.rank == X.shape[1] * degree
        assert_allclose(found.coef, exact.fit(X, y, alpha, degree=degree)[0], rtol=1e-10)


@pytest.mark.parametrize(("level", "decimals"), [(1010, 4), (12.4, 6), (110, 5)])
def test_decimals_finer_than_float32_are_not_taken_for_it(level, decimals):
    rng = np.random.default_rng(0)
    a = np.round(level + rng.normal(size=200) / 3, decimals)
    X = np.c_[a, np.round(a + 2 * 10.0**-decimals * rng.normal(size=200), decimals)]
    y = rng.normal(size=200)
    assert_allclose(rw.Problem(X, y).solve().coef, exact.fit(X, y)[0])


def close_pairs():
    rng = np.random.default_rng(0)
    start = 1.7e9 + rng.uniform(0, 1e6, 2000)
    yield pytest.param(np.c_[start, start + rng.uniform(0, 600, 2000)].astype("f4"), id="times")
    a = 1000 + rng.normal(size=2000)
    X = np.c_[a, a + 1e-4 * rng.normal(size=2000)]
    X[:100] = X[:100].astype("f4")
    yield pytest.param(X, id="only the first rows")
    yield pytest.param(X[::-1], id="only the last rows")


@pytest.mark.parametrize("X", list(close_pairs()))
def test_a_gap_as_small_as_the_rounding_is_kept_if_it_predicts(X):
    gap = np.diff(X.astype(float))[:, 0]
    y = gap / gap.std() + np.random.default_rng(1).normal(size=len(X))
    streamed = rw.LinearRegression().partial_fit(X[100:], y[100:]).partial_fit(X[:100], y[:100])
    for model in rw.LinearRegression().fit(X, y), streamed:
        assert_allclose(model.coef_, exact.fit(X, y)[0])


def test_a_total_stays_dependent_without_any_noise():
    X, _, _ = total()
    assert rw.Problem(X, X.astype(float) @ [2, -1, 0]).solve().rank == 2


def times(rng, columns, longest_gap, first=1.7e9, span=1e7):
    """As float32, and the time from the first to the last, in spreads of one gap."""
    gaps = rng.uniform(0, longest_gap, (300, columns))
    true = first + rng.uniform(0, span, (300, 1)) + gaps.cumsum(axis=1)
    return true.astype("f4"), gaps[:, 1:].sum(axis=1) / gaps.std()


@pytest.mark.parametrize("effect", [0, 0.1, 0.25])
@pytest.mark.parametrize("shape", [(400, 1.7e9, 1e7), (400, 1.7e9, 1e5), (60, 0, 2.5e8)])
def test_a_gap_beyond_the_spacing_of_its_values_is_kept_whatever_its_effect(shape, effect):
    rng = np.random.default_rng(0)
    X, length = times(rng, 2, *shape)
    y = effect * length + rng.normal(size=300)
    assert_allclose(rw.LinearRegression().fit(X, y).coef_, exact.fit(X, y)[0])
    assert_allclose(rw.Ridge().fit(X, y).coef_, exact.fit(X, y, 1)[0])


@pytest.mark.parametrize("columns", [3, 6, 20])
def test_a_series_of_times_predicts_as_well_as_plain_least_squares(columns):
    rng = np.random.default_rng(0)
    (X, length), (new, truth) = times(rng, columns, 600), times(rng, columns, 600)
    y, mean = length + rng.normal(size=300), X.mean(axis=0, dtype=float)
    plain = (new - mean) @ np.linalg.lstsq(X - mean, y - y.mean())[0] + y.mean()
    ours = rw.LinearRegression().fit(X, y).predict(new)
    assert np.std(ours - truth) < 1.1 * np.std(plain - truth)


def test_what_was_computed_in_float32_stays_dependent_beside_a_gap():
    rng = np.random.default_rng(0)
    (X, length), (parts, y, _) = times(rng, 2, 400), total()
    assert rw.Problem(np.c_[X, parts], y + length).solve().dependent == ("x2", "x3", "x4")
    for made in X[:, 0] + 3648, X[:, 0] / 86400, X[:, 0] * 1.3 / 7 * 2.54:
        assert rw.Problem(np.c_[X[:, 0], made], y).solve().rank == 1
