"""A curve is less sure where its column has no values."""

import numpy as np
import pandas as pd
import pytest

import ridgewalk as rw
from ridgewalk.errors import NoveltyWarning

pytestmark = pytest.mark.filterwarnings("ignore:Values in a long gap")


def bending(seed):
    """Drawn from a curve's own prior."""
    rng, x = np.random.default_rng(seed), np.arange(400)
    curve = rng.normal(size=400).cumsum().cumsum() / 300
    return pd.DataFrame({"x": x, "y": curve + 0.1 * rng.normal(size=400)})


def test_rows_in_a_hole_are_covered(tmp_path):
    shares = []
    for table in map(bending, range(200)):
        hole = table.x.between(130, 270)
        rw.fit(table[~hole], formula="y ~ s(x)").save(tmp_path / "m.json")
        shares.append(rw.load(tmp_path / "m.json").score(table[hole]).coverage)
    assert 0.9 < np.mean(shares) < 0.995


@pytest.mark.parametrize("phase", np.linspace(0, np.pi, 4, endpoint=False))
def test_a_hole_that_hides_a_whole_swing_is_covered(phase):
    shares = []
    for rng in map(np.random.default_rng, range(5)):
        x = rng.uniform(size=400)
        table = pd.DataFrame({"x": x, "y": np.cos(6 * np.pi * x + phase) + rng.normal(0, 0.2, 400)})
        hole = table.x.between(1 / 3, 2 / 3)
        shares.append(rw.fit(table[~hole], formula="y ~ s(x)").score(table[hole]).coverage)
    assert np.mean(shares) > 0.92


def test_the_effect_is_as_unsure_there_as_the_mean():
    table = bending(0)
    model = rw.fit(table[~table.x.between(130, 270)], formula="y ~ s(x)")
    effect, (lower, upper) = model.effects()["x"], model.mean_interval({"x": [200]})
    width = np.interp(200, effect.x, effect.upper - effect.lower)
    assert 0.8 < width / (upper - lower).item() < 1.25


def test_a_column_without_a_gap_has_no_hole():
    for rng in map(np.random.default_rng, range(5)):
        table = {"x": rng.uniform(size=300), "y": rng.normal(size=300)}
        assert not rw.fit(table, formula="y ~ s(x)").record.curves[0].holes


def test_rows_in_a_long_hole_are_counted_and_no_others(recwarn):
    table = bending(0)
    short, long = (
        rw.fit(table[~table.x.between(130, end)], formula="y ~ s(x)") for end in (160, 270)
    )
    short.predict(table)
    long.predict({"x": [129, 271]})
    assert not recwarn
    with pytest.warns(NoveltyWarning, match=r"long gap .* 'x' \(141 rows\)"):
        long.predict(table)
