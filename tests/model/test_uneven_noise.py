"""Noise that differs from row to row is named and followed, and even noise is not."""

import re

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from noisy import ROBUST, finding, rows, weighted, widths
from numpy.testing import assert_allclose
from scipy.signal import lfilter
from statsmodels.datasets import grunfeld, star98

import ridgewalk as rw
from ridgewalk.model.measuring.noise_scores import Sample, _rank_statistics
from ridgewalk.model.reading import sources

pytestmark = pytest.mark.filterwarnings("ignore::ridgewalk.errors.NoveltyWarning")


@pytest.mark.parametrize("options", [ROBUST, {}])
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
def test_the_finding_says_where_and_by_how_much(sd, place, there, options):
    model, new = rw.fit(rows(0, sd), "y", **options), rows(1, sd, 20_000)
    assert f"The noise {place}: " in finding(model)
    assert finding(model)[:40] in str(model)
    times = float(re.search(r"are ([\d.]+) times", finding(model))[1])
    assert times == pytest.approx(sd(new)[there(new)].mean() / sd(new)[~there(new)].mean(), rel=0.2)
    fits = [rw.fit(rows(seed, sd), "y", **options) for seed in range(2, 8)]
    for side in new[there(new)], new[~there(new)]:
        assert 0.92 < np.mean([fit.score(side).coverage for fit in fits]) < 0.98
    even = rw.fit(rows(0, sd), "y", **options | {"errors": "classical"})
    assert even.score(new[there(new)]).coverage < 0.92
    assert ("assume even noise" if options else "would allow for it without") in finding(even)
    weighted = rows(0, sd).assign(w=lambda t: sd(t) ** -2.0)
    assert not finding(rw.fit(weighted, "y", weights="w", **options))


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


@pytest.mark.parametrize(
    "sd",
    [
        lambda t: (1.2 + t.x) * np.exp(t.z / 2),
        lambda t: 0.5 + t.z.abs(),
        lambda t: (1.5 + t.x) * (1 + 2 * (t.shop == "c")),
    ],
)
def test_with_many_rows_each_width_is_that_of_the_true_noise(sd):
    model, new = rw.fit(rows(0, sd, 6000), "y"), rows(1, sd)
    ratios = widths(model, new) / (2 * 1.96 * sd(new))
    assert np.quantile(ratios, [0.05, 0.95]) == pytest.approx(1, abs=0.13)


def test_classical_intervals_are_those_of_statsmodels_and_say_what_they_assume():
    table = rows(0, lambda t: 1.1 + t.x)
    expected = smf.ols("y ~ x + z", table).fit().get_prediction(table).conf_int(obs=True)
    model = rw.fit(table, formula="y ~ x + z", alpha=0)
    assert_allclose(model.prediction_interval(table), expected.T)
    assert "intervals assume even noise" in finding(model)


def test_a_gap_or_a_new_level_has_the_average_noise():
    def sd(t):
        return np.exp(t.x) * (1 + 3 * (t.shop == "c"))

    model, new = rw.fit(rows(0, sd, 3000), "y"), rows(1, sd, 20_000)
    for unknown in new.assign(x=np.nan), new.assign(shop="other"):
        assert 0.93 < model.score(unknown).coverage < 0.97


def test_a_tuned_fit_seldom_finds_an_effect_in_rows_that_are_only_noisy():
    found = {None: 0, "classical": 0}
    for table in (rows(seed, lambda t: 1 + 3 * (t.shop == "c")) for seed in range(50)):
        table["shop"] = 1 * (table.shop == "c")
        for kind in found:
            term = rw.fit(table, "y", errors=kind).to_frame().loc["shop"]
            found[kind] += not term.lower < 0 < term.upper
    assert found[None] <= 5 < 12 < found["classical"]


@pytest.mark.parametrize("options", [ROBUST, {}])
def test_weights_that_are_not_precisions_are_named_and_do_not_set_the_widths(options, tmp_path):
    table, new = weighted(0, 3000, lambda t: 1), weighted(1, 20_000, lambda t: 1)
    rw.fit(table, formula="y ~ x", weights="w", **options).save(tmp_path / "m.json")
    model = rw.load(tmp_path / "m.json")
    assert "the weights are not the rows' precisions" in finding(model)
    for side in new[new.w < 0.5], new[new.w > 2], new.drop(columns="w").assign(w=table.w.mean()):
        assert 0.93 < model.score(side).coverage < 0.97


def test_a_far_row_of_large_noise_does_not_multiply_a_tuned_fits_errors():
    table = star98.load_pandas().data
    tuned, robust = (rw.fit(table, "NABOVE", **options).standard_errors for options in ({}, ROBUST))
    for name in "NBELOW", "LOWINC", "PERASIAN":
        assert 0.5 < tuned[name] / robust[name] < 2


def test_a_saved_model_follows_the_noise_too(tmp_path):
    table = rows(0, lambda t: 1.1 + t.x).assign(y=lambda t: np.exp(t.y))
    model = rw.fit(table, formula="log(y) ~ x + z")
    model.save(tmp_path / "model.json")
    loaded = rw.load(tmp_path / "model.json")
    assert_allclose(loaded.predict(table), model.predict(table))
    assert_allclose(widths(loaded, table), widths(model, table))


def test_files_are_judged_past_their_first_rows(tmp_path, monkeypatch):
    table = rows(0, lambda t: 1 + 4 * (t.x > 0), 6000).sort_values("x")
    held = rw.fit(table, "y", **ROBUST)
    monkeypatch.setattr(sources, "LARGE_ROWS", 100)
    table[:2500].to_csv(tmp_path / "a.csv", index=False)
    table[2500:].to_csv(tmp_path / "b.csv", index=False)
    model = rw.fit([tmp_path / "a.csv", tmp_path / "b.csv"], "y", **ROBUST)
    assert model.report().count("times as large") == 1
    assert_allclose(widths(model, table), widths(held, table), rtol=1e-6)


def test_a_far_feature_neither_hides_uneven_noise_nor_passes_for_it():
    for seed in range(5):
        even, uneven = (rows(seed, sd) for sd in (lambda t: 1, lambda t: 1.1 + t.x))
        even.loc[0, "z"] = uneven.loc[0, "z"] = 15
        assert not finding(rw.fit(even, "y", alpha=0))
        assert "grows with 'x'" in finding(rw.fit(uneven, "y", alpha=0))


def test_a_far_target_does_not_hide_the_noise_that_made_it():
    fits = (rw.fit(rows(s, lambda t: np.exp(t.z), 150), "y", alpha=0) for s in range(12))
    with_cell = [model for model in fits if "Check that cell" in str(model)]
    assert sum("noise grows" in finding(model) for model in with_cell) > len(with_cell) / 2
    table = rows(0, lambda t: 1, 150)
    table.loc[0, "y"] = 3000
    assert not finding(rw.fit(table, "y", alpha=0))


def test_a_stream_sees_late_noise_that_leaves_the_whole_variance_alone(tmp_path):
    table = rows(0, lambda t: np.where(t.index < 110_000, 1, 0.2 + 1.2 * (t.x > 0)), 220_000)
    table.to_parquet(tmp_path / "t.parquet", row_group_size=20_000)
    held, streamed, back = (rw.fit(t, "y") for t in (table, tmp_path / "t.parquet", table[::-1]))
    assert not streamed.fit.posed.rows.in_memory
    assert "grows with 'x'" in finding(streamed)
    assert_allclose(widths(streamed, table[:500]), widths(held, table[:500]), rtol=1e-6)
    assert_allclose(widths(back, table[:500]), widths(held, table[:500]), rtol=0.15)


def in_blocks(seed, count, sd, n=600):
    table = rows(seed, lambda t: 0, n).assign(block=np.arange(n) * count // n)
    return table.assign(y=table.y + sd(table) * np.random.default_rng([seed, 1]).normal(size=n))


@pytest.mark.parametrize("role", ["group", "time"])
@pytest.mark.parametrize("count", [3, 5, 8])
def test_few_groups_or_times_do_not_hide_uneven_noise(role, count):
    tables = [in_blocks(seed, count, lambda t: 1.1 + t.x) for seed in range(7)]
    fits = [rw.fit(table, "y", **{role: "block"}) for table in tables[1:]]
    assert all("The noise grows with 'x'" in finding(fit) for fit in fits)
    noisy = tables[0][tables[0].x > 0.5]
    assert np.mean([fit.score(noisy).coverage for fit in fits]) > 0.92


@pytest.mark.parametrize("count", [3, 5, 15])
def test_noise_that_grows_over_a_few_times_is_named(count):
    table = in_blocks(0, count, lambda t: 3 ** (t.block / t.block.max()))
    assert "The noise grows with 'block'" in finding(rw.fit(table, "y", time="block"))


@pytest.mark.parametrize("role", ["group", "time"])
def test_the_shocks_of_a_few_groups_or_times_do_not_pass_for_uneven_noise(role):
    def named(seed):
        table = in_blocks(seed, 5, lambda t: 1)
        trait, shock = np.random.default_rng(seed).normal(size=(2, 5))[:, table.block]
        table = table.assign(x=trait, y=table.y + 2 * shock)
        return bool(finding(rw.fit(table, "y", alpha=0, **{role: "block"})))

    assert sum(map(named, range(40))) <= 2


def test_grunfelds_large_firms_are_covered_like_the_small_ones_under_a_time():
    table = grunfeld.load_pandas().data
    model = rw.fit(table, formula="invest ~ value + capital", alpha=0, time="year")
    assert "The noise grows" in finding(model)
    assert model.score(table[table.capital > table.capital.quantile(2 / 3)]).coverage > 0.92


def test_copies_of_a_row_have_no_scatter_to_rank():
    def statistics(units):
        rng = np.random.default_rng(0)
        tags = np.repeat(np.arange(8), rng.integers(10, 40, 8))
        x, residuals = rng.normal(size=(2, 8))[:, tags]
        sample = Sample(None, None, units * residuals, None, None, tags, tags, None)
        return _rank_statistics((x - x.mean())[:, None], np.abs(sample.residuals), sample)

    assert_allclose([statistics(units) for units in (0.1, 3, 7, 1e6)], [statistics(1)] * 4)
