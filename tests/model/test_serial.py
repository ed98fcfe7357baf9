"""Tests and forecasts keep their word when the noise lasts."""

import json
import re

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from scipy.linalg import toeplitz
from scipy.signal import lfilter

import ridgewalk as rw
from ridgewalk.errors import InputError
from ridgewalk.inference import bartlett
from ridgewalk.inference.persistence import persistence_of
from ridgewalk.model.reading import sources

pytestmark = pytest.mark.filterwarnings("ignore::ridgewalk.errors.NoveltyWarning")


def lasting(rng, rho, *shape):
    return lfilter(
        [np.sqrt(1 - rho**2)], [1, -rho], rng.normal(size=(*shape[:-1], shape[-1] + 200))
    )[..., 200:]


def series(seed, rows=300, rho=0.9):
    rng = np.random.default_rng(seed)
    x, noise = lasting(rng, rho, 2, rows)
    return pd.DataFrame({"t": np.arange(rows), "x": x, "y": noise + rng.normal(size=rows)})


@pytest.mark.parametrize("lags", [0, 3, 20])
def test_the_mean_of_the_sum_is_that_of_dense_matrices(lags):
    Z = np.linalg.qr(np.random.default_rng(0).normal(size=(40, 3)).cumsum(axis=0))[0]
    autocovariance = 0.8 ** np.arange(40) + (np.arange(40) == 0)
    noise, M = toeplitz(autocovariance), np.eye(40) - Z @ Z.T
    weights = toeplitz(np.maximum(1 - np.arange(40) / (lags + 1), 0))
    true, expected = bartlett.moments(Z, autocovariance, lags)
    assert_allclose(true, Z.T @ noise @ Z, atol=1e-12)
    assert_allclose(expected, Z.T @ (weights * (M @ noise @ M)) @ Z, atol=1e-12)


def test_the_working_model_finds_the_autocovariance():
    table = series(0, 20_000)
    found = persistence_of(table.y.to_numpy(), np.ones((20_000, 1)))
    assert_allclose(found.autocovariance[[0, 1, 5]], [2, 0.9, 0.9**5], atol=0.12)
    assert found.wandering < 0.01


@pytest.mark.parametrize(("rows", "rho", "degree"), [(300, 0.95, 1), (80, 0.8, 1), (200, 0.9, 3)])
def test_a_trend_that_is_not_there_is_seldom_found(rows, rho, degree):
    rejected = []
    for seed in range(200):
        table = series(seed, rows, rho)
        X = np.column_stack([np.vander(table.t / rows, degree + 1)[:, :-1], table.x])
        found = rw.infer(rw.Problem(X, table.y), "hac")
        rejected.append(np.append(found.p[1:], found.f_p) < 0.05)
    assert np.mean(rejected, axis=0).max() <= 0.1  # a quarter or more, uncorrected


def test_independent_noise_keeps_most_of_its_power():
    ratios = []
    for seed in range(30):
        table = series(seed, rho=0)
        problem = rw.Problem(table[["t", "x"]], table.y)
        ours, plain = rw.infer(problem, "hac"), rw.infer(problem)
        ratios.append((ours.upper - ours.coef) / (plain.upper - plain.coef))
    assert (np.median(ratios, axis=0)[1:] < [1.2, 1.05]).all()


def test_a_long_series_has_the_true_error_of_its_trend():
    t, tables = np.arange(30_000) - 14_999.5, (series(seed, 30_000, 0.98) for seed in range(8))
    found = [rw.infer(rw.Problem(t[:, None], each.y), "hac").standard_errors[1] for each in tables]
    assert np.mean(found) == pytest.approx(np.sqrt((1 + 1.98 / 0.02) / (t @ t)), 0.15)


@pytest.mark.parametrize("terms", ["a short event", "52 weeks"])
def test_terms_of_few_rows_are_seldom_found(terms):
    t, rejected = np.arange(260), []
    X = t[:, None] % 52 == np.arange(1, 52) if terms == "52 weeks" else t[:, None] // 5 == 30
    for seed in range(100):
        y = lasting(np.random.default_rng(seed), 0.5, 260)
        found = rw.infer(rw.Problem(1.0 * X, y), "hac")
        rejected.append([np.mean(found.p[1:] < 0.05), found.f_p < 0.05])
    assert np.mean(rejected, axis=0).max() <= 0.08


def test_absorbed_levels_are_corrected_as_their_indicators_are():
    rng, (t, firm) = np.random.default_rng(0), np.divmod(np.arange(2400), 30)
    y = lasting(rng, 0.8, 80)[t] + rng.normal(size=2400) + firm
    table = pd.DataFrame({"t": t, "firm": [f"f{k}" for k in firm], "y": y})
    absorbed = rw.fit(table, "y", time="t", absorb="firm", alpha=0)
    alone = rw.fit(table.groupby("t", as_index=False).y.mean(), "y", time="t", alpha=0)
    assert absorbed.standard_errors["t"] == pytest.approx(alone.standard_errors["t"], 0.02)


def test_streamed_and_saved_models_agree(monkeypatch, tmp_path):
    table = series(0, 400).assign(w=lambda d: 1 + d.t % 3)
    held = rw.fit(table[:300], "y", time="t", weights="w", alpha=0)
    monkeypatch.setattr(sources, "HELD_CELLS", 0)
    shuffled = table[:300].sample(frac=1, random_state=0)
    rw.fit(shuffled, "y", time="t", weights="w", alpha=0).save(tmp_path / "m.json")
    loaded = rw.load(tmp_path / "m.json")
    assert_allclose(loaded.prediction_interval(table), held.prediction_interval(table), 1e-8)
    assert loaded.test("t, x").p == pytest.approx(held.to_dict()["f_p"])
    assert loaded.test("t").p == pytest.approx(held.to_frame().p["t"])


def test_the_backtest_is_that_of_refits():
    table = series(0, 320)
    X, y = sm.add_constant(table[["t", "x"]]).to_numpy(), table.y.to_numpy()
    errors, noise = [], []
    for end in range(100, 320, 10):
        fit, new = sm.OLS(y[:end], X[:end]).fit(), slice(end, end + 10)
        forecast = fit.get_prediction(X[new])
        expected = 10 + forecast.var_pred_mean.sum() / fit.scale
        errors.append(np.sum((y[new] - forecast.predicted_mean) ** 2) / expected)
        noise.append(fit.scale)
    first = rw.fit(table, "y", time="t", alpha=0).record.spread.unknowns.forecast.horizons[0]
    assert (first.ahead, first.ratio) == pytest.approx((5.5, sum(errors) / sum(noise)))


@pytest.mark.parametrize("sums", [0, 1])
def test_forecasts_cover_near_and_far(sums):
    covered = []
    for seed in range(100):
        noise = lasting(np.random.default_rng(seed), 0 if sums else 0.8, 250)
        table = pd.DataFrame({"t": np.arange(250), "y": noise.cumsum() if sums else noise})
        lower, upper = rw.fit(table[:200], "y", time="t", alpha=0).prediction_interval(table[200:])
        covered.append((lower <= table.y[200:]) & (table.y[200:] <= upper))
    near, far = np.mean(covered, axis=0).reshape(2, 25).mean(axis=1)
    assert 0.92 < near < 0.98
    assert 0.92 < far < 0.98


def test_forecasts_of_carbon_dioxide_cover():
    data = sm.datasets.co2.load_pandas().data.reset_index(names="date").dropna()
    coverage = []
    for year in range(1975, 2001):
        past, formula = data[data.date < str(year)], "co2 ~ poly(date, 3) + season(date)"
        model = rw.fit(past, formula=formula, alpha=0, time="date")
        coverage.append(model.score(data[len(past) :][:104]).coverage)
    assert 0.92 < np.mean(coverage) < 0.98


def test_a_series_that_starts_late_has_finite_intervals():
    table = series(0, 200, 0).eval("y = y * (t > 120)")
    model = rw.fit(table, "y", features="t", time="t", alpha=0)
    lower, upper = model.prediction_interval({"t": [205, 300]})
    assert (upper - lower < np.array([20, 200]) * table.y[121:].std()).all()


def test_a_backtest_by_no_time_is_refused(tmp_path):
    rw.fit(series(0), "y", time="t", alpha=0).save(path := tmp_path / "m.json")
    saved = json.loads(path.read_text())
    del saved["encoding"]["time"]
    path.write_text(json.dumps(saved))
    with pytest.raises(InputError, match="damaged"):
        rw.load(path)


def test_a_line_through_a_wandering_slope_is_named_and_a_curve_is_not():
    named = []
    for seed in range(10):
        noise, steps = np.random.default_rng(seed).normal(size=(2, 300))
        table = pd.DataFrame({"t": np.arange(300), "y": noise + 0.005 * steps.cumsum().cumsum()})
        fits = (rw.fit(table, formula=f"y ~ {terms}", time="t") for terms in ("t", "s(t)"))
        named.append(
            [
                bool(re.search("The evidence for|Long forecasts|residuals wander", str(fit)))
                for fit in fits
            ]
        )
    line, curve = np.sum(named, axis=0)
    assert line >= 7
    assert not curve


@pytest.mark.parametrize("lags", [None, 2])
def test_a_time_with_a_term_of_its_own_has_no_standard_error(lags):
    x, y = np.random.default_rng(0).normal(size=(2, 800))
    table = pd.DataFrame({"t": np.arange(800) // 20, "x": x, "y": y})
    model = rw.fit(table, formula="y ~ C(t) + x", time="t", alpha=0, lags=lags)
    errors = model.to_frame().standard_error
    assert errors.drop("x").isna().all()
    assert errors["x"] == pytest.approx(800**-0.5, rel=0.4)
    assert "a time that is fitted exactly" in model.summary()


def test_the_level_is_covered_and_not_made_needlessly_unsure():
    found = [rw.infer(rw.Problem(s[["x"]], s.y), "hac") for s in map(series, range(100))]
    assert np.mean([each.p[0] < 0.05 for each in found]) <= 0.08
    found = [
        rw.infer(rw.Problem(s[["x"]], s.y), "hac") for s in (series(k, rho=0) for k in range(30))
    ]
    assert np.median([each.standard_errors[0] for each in found]) < 1.2 * np.sqrt(2 / 300)


def walk(seed, rows=300, noise=1.5):
    steps, white = np.random.default_rng(seed).normal(size=(2, rows))
    return pd.DataFrame({"t": np.arange(rows), "y": steps.cumsum() + noise * white})


def test_a_random_walk_seldom_gets_a_trend_with_nothing_named():
    fits = [rw.fit(walk(seed), "y", time="t", alpha=0) for seed in range(150)]
    found = [fit for fit in fits if fit.test("t").p < 0.05]
    assert sum(not fit.record.warnings for fit in found) <= 0.05 * len(fits)
    doubted = [
        k for k, fit in enumerate(fits) if "The evidence for 't'" in str(fit.record.warnings)
    ]
    changes = [walk(seed).y.diff().dropna() for seed in doubted]
    p = [sm.OLS(each, 0 * each + 1).fit().pvalues.item() for each in changes]
    assert len(p) > 5
    assert np.mean(np.less(p, 0.05)) < 0.1  # the advice clears them


def test_a_plain_trend_is_seldom_doubted():
    tables = (series(seed, rho=0.5).eval("y = y + t / 100") for seed in range(40))
    records = [rw.fit(table, "y", time="t", alpha=0).record for table in tables]
    assert np.mean([bool(each.warnings or each.findings) for each in records]) <= 0.1


def test_the_mean_is_surer_than_a_new_row():
    ratios = []
    for table in (series(seed, 200) for seed in range(20)):
        model = rw.fit(table, "y", time="t", alpha=0)
        mean, new = model.mean_interval(table), model.prediction_interval(table)
        ratios.append(np.median(np.diff(mean, axis=0) / np.diff(new, axis=0)))
    assert np.median(ratios) < 0.6


def test_forecasts_that_went_astray_are_named_with_what_refits_miss_by():
    t = np.arange(320)
    table = pd.DataFrame({"t": t, "y": (t / 50) ** 2 + np.random.default_rng(0).normal(size=320)})
    X, errors, noise = sm.add_constant(t), 0, 0
    for end in range(100, 170, 10):
        fit, new = sm.OLS(table.y[:end], X[:end]).fit(), slice(end + 80, end + 160)
        forecast = fit.get_prediction(X[new])
        expected = 1 + forecast.var_pred_mean / fit.scale
        errors += np.mean((table.y[new] - forecast.predicted_mean) ** 2 / expected)
        noise += fit.scale
    said = f"missed by {np.sqrt(errors / noise):.0f} times"
    assert said in rw.fit(table, formula="y ~ t", time="t", alpha=0).record.findings[-1]
    assert not rw.fit(table, formula="y ~ poly(t, 2)", time="t", alpha=0).record.findings


def test_the_changes_of_a_wandering_series_tell_more():
    tables = (walk(seed, noise=0).assign(x=series(seed + 99).x) for seed in range(10))
    fits = ((table, rw.fit(table, "y", time="t", alpha=0)) for table in tables)
    noted = [(table, fit) for table, fit in fits if "The residuals wander" in str(fit.record.notes)]
    assert len(noted) >= 8
    for table, fit in noted:
        changes = rw.fit(table.diff()[1:].assign(t=table.t), "y", time="t", alpha=0)
        assert changes.standard_errors["x"] < fit.standard_errors["x"] / 2


def panel(seed, times, firms=8):
    rng, (t, firm) = np.random.default_rng(seed), np.divmod(np.arange(times * firms), firms)
    table = pd.DataFrame({"t": t, "firm": [f"f{k}" for k in firm], "x": rng.normal(size=len(t))})
    return table, table.x + 5 * rng.normal(size=firms)[firm], rng


def test_the_mean_of_an_absorbed_level_allows_for_lasting_noise():
    covered = []
    for seed in range(20):
        table, mean, rng = panel(seed, 100)
        table["y"] = mean + lasting(rng, 0.8, 8, 100).T.ravel()
        model = rw.fit(table, formula="y ~ x | firm", time="t", alpha=0)
        lower, upper = model.mean_interval(table)
        covered.append((lower < mean) & (mean < upper))
    assert np.mean(covered) > 0.92  # two thirds with the classical variance


def test_a_new_time_may_be_as_far_out_as_the_last():
    table, mean, rng = panel(0, 48)
    table["y"] = mean + 0.3 * table.t + rng.normal(size=len(table))
    model = rw.fit(table[table.t < 40], formula="y ~ x | firm + t", time="t", alpha=0)
    assert model.score(table[table.t >= 40]).coverage > 0.92


def test_the_time_is_not_said_to_leak_the_target():
    table = series(0, 120, 0).eval("y = y + t")
    assert "leaked" in rw.fit(table, "y", alpha=0).summary()
    assert "leaked" not in rw.fit(table, "y", time="t", alpha=0).summary()


def test_hardly_a_random_walk_goes_without_a_remark():
    fits = (rw.fit(walk(seed), formula="y ~ t", time="t", alpha=0) for seed in range(100))
    notes = [" ".join(fit.record.notes) for fit in fits]
    assert sum("wander" in said for said in notes) >= 97
    assert sum("may wander" in said for said in notes) >= 5


@pytest.mark.parametrize(
    ("rows", "rho", "most"), [(40, 0, 3), (100, 0, 1), (300, 0.5, 1), (1000, 0.9, 1)]
)
def test_noise_that_returns_is_seldom_said_to_be_a_possible_walk(rows, rho, most):
    fits = (rw.fit(series(seed, rows, rho), "y", time="t", alpha=0) for seed in range(30))
    assert sum("may wander" in str(fit.record.notes) for fit in fits) <= most


def test_the_changes_show_that_a_possible_walk_has_no_trend():
    tables = [walk(seed) for seed in range(100)]
    fits = ((table, rw.fit(table, formula="y ~ t", time="t", alpha=0)) for table in tables)
    noted = [table for table, fit in fits if "may wander" in str(fit.record.notes)]
    changes = (table.diff()[1:].assign(t=table.t - table.t.mean()) for table in noted)
    drifts = [rw.fit(each, formula="y ~ t", time="t", alpha=0).record.intercept for each in changes]
    assert np.mean([drift.lower < 0 < drift.upper for drift in drifts]) > 0.85
