"""The summary names noise that differs from row to row, and only then."""

import re

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

import ridgewalk as rw
from ridgewalk.model.reading import sources

pytestmark = pytest.mark.filterwarnings("ignore::ridgewalk.errors.NoveltyWarning")


def finding(model):
    return next((each for each in model.record.findings if "times as large" in each), "")


def rows(seed, sd, n=600):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame({"x": rng.uniform(-1, 1, n), "z": rng.normal(size=n)})
    table["shop"] = rng.choice(["a", "b", "c"], n, p=[0.45, 0.45, 0.1])
    return table.assign(y=3 * table.z + sd(table) * rng.normal(size=n))


@pytest.mark.parametrize("alpha", [0, None])
@pytest.mark.parametrize(
    ("sd", "place", "there"),
    [
        (lambda t: 1.1 + t.x, "grows with 'x'", lambda t: t.x > 0),
        (lambda t: 1.1 - t.x, "shrinks with 'x'", lambda t: t.x < 0),
        (
            lambda t: 0.1 + t.x**2,
            "grows with the distance of 'x' from its mean",
            lambda t: t.x.abs() > 0.5,
        ),
        (
            lambda t: 1 + 3 * (t.shop == "c"),
            "grows with the indicator 'shop[c]'",
            lambda t: t.shop == "c",
        ),
    ],
)
def test_the_finding_says_where_and_by_how_much(sd, place, there, alpha):
    model, new = rw.fit(rows(0, sd), "y", alpha=alpha), rows(1, sd, 20_000)
    assert f"The noise {place}: " in finding(model)
    assert finding(model)[:40] in str(model)
    times = float(re.search(r"are ([\d.]+) times", finding(model))[1])
    assert times == pytest.approx(sd(new)[there(new)].mean() / sd(new)[~there(new)].mean(), rel=0.2)
    assert model.score(new[there(new)]).coverage < 0.92
    weighted = rows(0, sd).assign(w=lambda t: sd(t) ** -2.0)
    assert not finding(rw.fit(weighted, "y", alpha=alpha, weights="w"))


def test_a_false_effect_from_uneven_noise_is_rarely_unnamed():
    fits = [rw.fit(rows(s, lambda t: t.x**2, 100), "y", alpha=0) for s in range(60)]
    wrong = [m for m in fits if m.to_frame().loc["x", "p"] < 0.05]
    assert len(wrong) > 6
    assert sum(not finding(m) for m in wrong) <= 0.05 * len(fits)


def even(rng, kind, n=300):
    table = pd.DataFrame({"x": rng.lognormal(size=n), "t": np.arange(n), "g": np.arange(n) // 6})
    noise = rng.standard_t(3, n)
    if kind == "group":
        table["x"], noise = rng.normal(size=(2, n // 6))[:, table.g] + 0.1 * noise
    if kind == "time":
        noise = lfilter([1], [1, -0.97], noise)
    y = table.x + noise
    if kind == "gaps":
        table["x"] = table.x.mask(rng.random(n) < 0.3)
    roles = {"group": {"group": "g"}, "time": {"time": "t"}, "gaps": {"missing": "keep"}}
    return rw.fit(table.assign(y=y), formula="y ~ x + t", alpha=0, **roles.get(kind, {}))


@pytest.mark.parametrize("kind", ["heavy tails", "group", "time", "gaps"])
def test_even_noise_is_seldom_called_uneven(kind):
    rng = np.random.default_rng(0)
    assert sum(bool(finding(even(rng, kind))) for _ in range(50)) <= 2


def test_a_log_target_is_told_that_its_means_are_biased():
    table = rows(0, lambda t: 1.1 + t.x).assign(y=lambda t: np.exp(t.y))
    assert "Predictions are biased" in finding(rw.fit(table, formula="log(y) ~ x + z"))
    assert "biased" not in finding(rw.fit(table.assign(y=np.log(table.y)), "y"))


def test_the_report_sees_past_the_first_rows_of_a_large_file(tmp_path, monkeypatch):
    monkeypatch.setattr(sources, "LARGE_ROWS", 100)
    table = rows(0, lambda t: 1 + 4 * (t.x > 0), 2000).sort_values("x")
    table[:900].to_csv(tmp_path / "a.csv", index=False)
    table[900:].to_csv(tmp_path / "b.csv", index=False)
    model = rw.fit([tmp_path / "a.csv", tmp_path / "b.csv"], "y", alpha=0)
    assert model.report().count("times as large") == 1


def test_a_far_target_does_not_hide_the_noise_that_made_it():
    fits = (rw.fit(rows(s, lambda t: np.exp(t.z), 150), "y", alpha=0) for s in range(12))
    with_cell = [model for model in fits if "Check that cell" in str(model)]
    assert sum("noise grows" in finding(model) for model in with_cell) > len(with_cell) / 2
    table = rows(0, lambda t: 1, 150)
    table.loc[0, "y"] = 3000
    assert not finding(rw.fit(table, "y", alpha=0))
