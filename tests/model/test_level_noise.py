"""Noise that differs between the levels of a category."""

import re

import numpy as np
import pytest
from noisy import ROBUST, finding, firms
from scipy.special import ndtr

import ridgewalk as rw

pytestmark = pytest.mark.filterwarnings("ignore::ridgewalk.errors.NoveltyWarning")


@pytest.mark.parametrize(
    ("count", "formula", "options"),
    [
        (5, "y ~ x | firm", ROBUST),
        (50, "y ~ x | firm", {"alpha": 0, "group": "firm"}),
        (50, "y ~ x + C(firm)", {"time": "t"}),
        (120, "y ~ x + C(firm)", {}),
    ],
)
def test_each_level_has_its_own_noise(count, formula, options, tmp_path):
    rw.fit(firms(0, count, 4000 // count), formula=formula, **options).save(tmp_path / "m.json")
    model, new = rw.load(tmp_path / "m.json"), firms(1, count, 4000 // count)
    assert "differs between the levels of 'firm'" in finding(model)
    assert float(re.search(r"are ([\d.]+) times", finding(model))[1]) == pytest.approx(4, rel=0.15)
    for rows in new[new.noisy], new[~new.noisy]:
        assert 0.93 < model.score(rows).coverage < 0.975
    assert 0.9 < model.score(new.assign(firm=-1)).coverage < 0.97


@pytest.mark.parametrize("rho", [0, 0.9])
def test_even_noise_is_seldom_said_to_differ_between_levels(rho):
    tables = (firms(seed, 30, 40, rho, sd=0.3) for seed in range(30))
    fits = (rw.fit(table, formula="y ~ x | firm", time="t", alpha=0) for table in tables)
    assert sum(bool(finding(model)) for model in fits) <= 3


def test_a_level_whose_noise_only_lasts_is_not_called_noisy_without_a_time():
    tables = (firms(seed, 30, 20, 0.8, sd=0.3) for seed in range(20))
    fits = (rw.fit(table, formula="y ~ x | firm", group="firm", alpha=0) for table in tables)
    assert sum(bool(finding(model)) for model in fits) <= 2


def test_the_mean_of_a_noisy_level_has_a_wider_interval():
    held = []
    for table in (firms(seed, 30, 20) for seed in range(30)):
        lower, upper = rw.fit(table, formula="y ~ x | firm", **ROBUST).mean_interval(table)
        held.append(((lower < table.x) & (table.x < upper)).groupby(table.noisy).mean())
    assert all(0.9 < share < 0.985 for share in np.mean(held, axis=0))


def test_noisy_firms_get_wider_forecasts_when_their_noise_lasts():
    held = []
    for table in (firms(seed, 40, 44, 0.9) for seed in range(12)):
        model = rw.fit(table[table.t < 40], formula="y ~ x | firm", time="t", alpha=0)
        held.append(model.score(table[(table.t >= 40) & table.noisy]).coverage)
    assert np.mean(held) > 0.87


@pytest.mark.parametrize(("each", "found"), [(6, 10), (12, 27)])
def test_one_rare_noisy_level_is_found_and_then_covered(each, found):
    """With the common width, 40% would be covered."""
    shares = []
    for rng in map(np.random.default_rng, range(30)):
        level = rng.permutation(np.r_[np.full(each, 5), rng.integers(5, size=400 - each)])
        table = {"c": level, "y": rng.normal(size=400) * np.where(level == 5, 4, 1)}
        if finding(model := rw.fit(table, "y", categorical="c")):
            shares.append(np.diff(ndtr(np.ravel(model.prediction_interval({"c": [5]})) / 4)))
    assert len(shares) >= found
    assert np.mean(shares) > 0.88


@pytest.mark.parametrize(("levels", "n"), [(60, 300), (30, 360)])
def test_far_targets_do_not_make_small_levels_seem_noisy(levels, n):
    named = 0
    for rng in map(np.random.default_rng, range(40)):
        table = {"c": [f"k{i}" for i in rng.integers(levels, size=n)], "y": rng.standard_t(3, n)}
        named += bool(finding(rw.fit(table, "y", alpha=0)))
    assert named <= 3
