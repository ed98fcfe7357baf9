"""Uneven noise beyond the training values and times."""

import numpy as np
import pandas as pd
import pytest
from noisy import rows, widths
from numpy.testing import assert_allclose

import ridgewalk as rw

pytestmark = pytest.mark.filterwarnings("ignore::ridgewalk.errors.NoveltyWarning")


def test_beyond_the_training_values_noise_that_fell_stays_as_at_their_end():
    model = rw.fit(rows(0, lambda t: 1.1 - t.x, 3000), "y")
    end, beyond = widths(model, {"x": [1, 1.5], "z": [0, 0], "shop": ["a", "a"]})
    assert end <= beyond < 1.2 * end


@pytest.mark.parametrize("side", [-1, 1])
def test_beyond_them_noise_that_rose_goes_on_rising_and_stays_finite(side):
    model = rw.fit(rows(0, lambda t: 2 ** (side * t.x), 3000), "y")
    beyond, far = widths(model, {"x": [2 * side, 1e100 * side], "z": [0, 0], "shop": ["a", "a"]})
    assert beyond == pytest.approx(2 * 1.96 * 4, rel=0.25)
    assert np.isfinite(far)


@pytest.mark.parametrize("formula", ["y ~ x + block", "y ~ x", "y ~ x | block"])
@pytest.mark.parametrize("count", [3, 5, 15])
def test_the_next_time_is_covered_where_the_noise_grows(count, formula, tmp_path):
    shares = []
    for seed in range(12):
        rng, block = np.random.default_rng(seed), np.repeat(np.arange(count + 1), 600 // count)
        x, noise = rng.normal(size=(2, len(block)))
        table = pd.DataFrame({"block": block, "x": x, "y": x + 3 ** (block / (count - 1)) * noise})
        rw.fit(table[block < count], formula=formula, time="block").save(tmp_path / "m.json")
        shares.append(rw.load(tmp_path / "m.json").score(table[block == count]).coverage)
    assert 0.92 < np.mean(shares) < 0.98


def test_a_time_that_is_no_feature_moves_the_interval_and_not_the_prediction():
    table = rows(0, lambda t: np.linspace(0.1, 0.6, 600)).assign(t=np.arange(600))
    model = rw.fit(table, formula="y ~ z", time="t")
    new = {"z": [0, 0, 0], "t": [0, 599, None]}
    early, late, unknown = widths(model, new)
    assert 2 * early < late < unknown
    assert_allclose(model.predict(new), model.predict({"z": [0]}).item(), rtol=1e-12)


@pytest.mark.parametrize("options", [{}, {"alpha": 0}, {"l1": 1e-4}])
def test_but_the_mean_of_a_logarithm_follows_the_noise_of_its_time(options):
    past, _ = series(0, lambda u: np.where(u > 0.7, 1.2, 0.4), 6000)
    model = rw.fit(past.assign(y=np.exp(past.y)), formula="log(y) ~ x", time="t", **options)
    true = np.exp(np.array([0.4, 1.2, 1.2]) ** 2 / 2)
    assert_allclose(model.predict({"x": [0, 0, 0], "t": [2000, 5000, 6500]}), true, rtol=0.15)
    assert_allclose(model.predict({"x": [0]}), true[-1], rtol=0.15)


def test_noise_that_grows_in_time_is_counted_once_in_a_forecast():
    t, ratios = np.arange(430), []
    for seed in range(10):
        y = np.exp(t / 200) * np.random.default_rng(seed).normal(size=430)
        model = rw.fit({"t": t[:400], "y": y[:400]}, "y", time="t", alpha=0)
        ratios.append(np.mean(widths(model, {"t": t[400:]}) / (2 * 1.96 * np.exp(t[400:] / 200))))
    assert np.mean(ratios) == pytest.approx(1, abs=0.15)


def series(seed, sd, times, each=1):
    """Twice as many times, with the true size of the noise. That is a function of the time as a
    share of the first half."""
    rng, t = np.random.default_rng(seed), np.repeat(np.arange(2 * times), each)
    x, noise = rng.normal(size=(2, len(t)))
    size = sd(t / (times - 1))
    table = pd.DataFrame({"t": t, "x": x, "y": x + size * noise, "sd": size})
    return table[t < times], table[t >= times]


@pytest.mark.parametrize(
    ("place", "factor", "times", "each"), [(0.8, 3, 1000, 1), (0.6, 2, 1000, 1), (0.6, 2, 15, 60)]
)
def test_noise_that_stepped_up_and_stayed_is_not_taken_to_grow(place, factor, times, each):
    ratios, shares = [], []
    for seed in range(10):
        past, future = series(seed, lambda u: np.where(u > place, factor, 1), times, each)
        model = rw.fit(past, formula="y ~ x", time="t")
        ratios.append(widths(model, future)[[0, -1]] / (2 * 1.96 * factor))
        shares.append(model.score(future).coverage)
    assert np.median(ratios, axis=0) == pytest.approx(1, abs=0.2)
    assert 0.93 < np.mean(shares) < 0.975


@pytest.mark.parametrize("side", [-1, 1])
def test_nor_is_a_step_along_a_column(side):
    x = side * np.array([0.5, 0.7, 1, 2])
    tables = (rows(seed, lambda t: np.where(side * t.x > 0.6, 3, 1), 3000) for seed in range(5))
    found = [widths(rw.fit(table, formula="y ~ x + z"), {"x": x, "z": 0 * x}) for table in tables]
    assert_allclose(np.median(found, axis=0), 2 * 1.96 * np.array([1, 3, 3, 3]), rtol=0.15)


@pytest.mark.parametrize(
    "sd", [lambda u: 3**u, lambda u: 1 + 2 * u, lambda u: np.where(u > 0.3, 3, 1) * 3**u]
)
def test_noise_that_still_grows_is_covered_far_ahead(sd):
    shares = []
    for past, future in (series(seed, sd, 600) for seed in range(12)):
        shares.append(rw.fit(past, formula="y ~ x", time="t").score(future[:300]).coverage)
    assert 0.93 < np.mean(shares) < 0.98


@pytest.mark.parametrize(
    ("place", "factor", "times", "each"), [(0.9, 3, 300, 1), (0.9, 3, 15, 40), (0.7, 1 / 3, 15, 40)]
)
def test_a_step_that_no_trend_shows_is_followed(place, factor, times, each):
    ratios, shares = [], []
    for seed in range(10):
        past, future = series(seed, lambda u: np.where(u > place, factor, 1), times, each)
        model = rw.fit(past, formula="y ~ x", time="t")
        ratios.append(widths(model, future)[0] / (2 * 1.96 * factor))
        shares.append(model.score(future[: len(future) // 5]).coverage)
    assert np.median(ratios) == pytest.approx(1.1, abs=0.2)
    assert 0.93 < np.mean(shares) < 0.98
