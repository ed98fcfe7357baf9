"""A curve gets the knots that its rows call for."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import ridgewalk as rw
from ridgewalk.model.reading import sources

pytestmark = pytest.mark.filterwarnings("ignore::ridgewalk.errors.NoveltyWarning")


def rush_hours(x):
    return 4 * np.exp(-((x - 8) ** 2)) + 4 * np.exp(-((x - 17.5) ** 2) / 2)


def day(truth, rows=1000, seed=0, whole=False):
    rng = np.random.default_rng(seed)
    x = rng.integers(24, size=rows) if whole else rng.uniform(0, 24, rows)
    return pd.DataFrame({"x": x, "y": truth(x) + rng.normal(size=rows) / 2})


def knots(model):
    return len(model.record.curves[0].knots)


@pytest.mark.parametrize(
    ("truth", "whole"),
    [
        (rush_hours, True),
        (rush_hours, False),
        (lambda x: np.sin(2 * x), False),
        (lambda x: np.sin(5 * x), False),
    ],
    ids=["hours", "rush hours", "eight swings", "nineteen swings"],
)
def test_a_fine_pattern_is_followed_and_covered(truth, whole):
    new, covered = day(truth, seed=9, whole=whole), []
    for seed in range(4):
        model = rw.fit(day(truth, seed=seed, whole=whole), "y", smooth="x")
        assert model.score(new).rmse < 0.55  # the noise is 0.5
        lower, upper = model.mean_interval(new)
        covered.append((lower < truth(new.x)) & (truth(new.x) < upper))
    assert np.mean(covered) > 0.9


@pytest.mark.parametrize("truth", [np.zeros_like, np.sqrt, lambda x: np.sin(x / 4)])
def test_a_plain_curve_keeps_ten(truth):
    assert {knots(rw.fit(day(truth, seed=seed), "y", smooth="x")) for seed in range(5)} == {10}


def test_the_time_does_not_follow_a_random_walk():
    walk = {"t": np.arange(500), "y": np.random.default_rng(0).normal(size=500).cumsum()}
    assert knots(rw.fit(walk, "y", smooth="t", time="t")) == 10


@pytest.mark.parametrize("options", [{}, {"absorb": "shop", "weights": "w", "alpha": 0}], ids=str)
def test_a_shuffled_stream_and_a_saved_file_have_the_same_curve(options, monkeypatch, tmp_path):
    table = day(rush_hours).assign(shop=np.arange(1000) % 7, w=1 + np.arange(1000) % 2)
    held = rw.fit(table, "y", features="x", smooth="x", **options)
    monkeypatch.setattr(sources, "HELD_CELLS", 0)
    shuffled = table.sample(frac=1, random_state=0)
    rw.fit(shuffled, "y", features="x", smooth="x", **options).save(tmp_path / "model.json")
    assert knots(held) > 10
    assert_allclose(rw.load(tmp_path / "model.json").predict(table), held.predict(table), atol=1e-6)
