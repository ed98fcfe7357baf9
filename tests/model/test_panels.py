"""Panels and series with default settings, against the effects that they were made with."""

import re
from unittest import mock

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

import ridgewalk as rw
from ridgewalk.errors import InputError
from ridgewalk.model.measuring import figures
from ridgewalk.model.presenting.interpretation import interpretation


def panel(seed, firms=60, years=10, by="firm"):
    """x is low where the effect of the firm, or of the year, is high."""
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(np.indices((firms, years)).reshape(2, -1).T, columns=["firm", "year"])
    effect = rng.normal(size=max(firms, years))[table[by]]
    table["x"] = rng.normal(size=len(table)) - 0.5 * effect
    return table.assign(y=0.5 * table.x + 3 * effect + rng.normal(size=len(table)))


@pytest.mark.parametrize("penalty", [{}, {"l1": "auto"}])
@pytest.mark.parametrize(
    ("by", "shape", "declared"),
    [
        ("firm", (60, 10), "group"),
        ("firm", (12, 50), "group"),
        ("year", (50, 12), "time"),
        ("year", (12, 50), "time"),
    ],
)
def test_a_tuned_fit_keeps_the_slope_within_absorbed_levels(by, shape, declared, penalty):
    options = {"formula": "y ~ x | firm + year", declared: by, **penalty}
    with rw.errors.quietly():
        models = [rw.fit(panel(seed, *shape, by), **options) for seed in range(4)]
    assert np.mean([m.coefficients["x"] for m in models]) == pytest.approx(0.5, abs=0.07)
    assert "within levels" in models[0].summary()


def test_the_reported_error_is_still_that_of_predicting_a_new_firm():
    table = panel(0, firms=10)
    with rw.errors.quietly():
        model = rw.fit(table, formula="y ~ x | firm", group="firm")
        squares = [
            rw.fit(table[table.firm != k], formula="y ~ x | firm", alpha=model.alpha).score(rows)
            for k, rows in table.groupby("firm")
        ]
    refits = np.sqrt(np.mean([score.rmse**2 for score in squares]))
    assert model.record.figures.cv_rmse == pytest.approx(refits)


def test_a_degree_is_chosen_within_absorbed_levels():
    table = panel(0).eval("y = 0.3 * x**2 + y + 5 * (firm % 7)")
    assert rw.fit(table, "y", absorb="firm", group="firm", degree="auto").record.degree == 2


def test_the_treatment_of_a_difference_in_differences_is_named():
    table = panel(0).eval("treated = firm % 2").eval("post = year // 5")
    table["y"] += 6 * table.treated * table.post
    model = rw.fit(table, formula="y ~ x + treated * post | firm + year", alpha=0)
    said = " ".join(interpretation(model.record))
    assert f"'treated:post' adds {model.coefficients['treated:post']:.3g}" in said
    with pytest.raises(InputError, match="see the coefficient of 'treated:post'"):
        model.effects("treated")


@pytest.mark.parametrize("years", [10, 40])
def test_independent_noise_is_not_said_to_wander_beside_absorbed_years(years):
    for seed in range(8):
        table = panel(seed, 30, years)
        model = rw.fit(table, formula="y ~ x | firm + year", alpha=0, time="year")
        assert "residuals wander" not in model.summary()


@pytest.mark.parametrize("alpha", [0, None])
@pytest.mark.parametrize(
    ("season", "step", "rows"), [("season(date)", "D", 730), ("C(month)", "MS", 60)]
)
def test_part_of_a_season_does_not_set_the_error_on_later_rows(season, step, rows, alpha):
    date, rng = pd.date_range("2020", periods=rows, freq=step), np.random.default_rng(0)
    y = 10 * np.sin(2 * np.pi * date.dayofyear / 365.25) + 2 * rng.normal(size=rows)
    table = pd.DataFrame({"date": date, "month": date.month, "y": y})
    model = rw.fit(table, formula=f"y ~ date + {season}", alpha=alpha, time="date")
    assert model.record.figures.cv == "5-fold forward in time"
    assert model.record.figures.cv_rmse == pytest.approx(2.2, rel=0.25)


def lasting(seed, firms=50, years=10):
    """x and the noise last within each firm, and three other columns say nothing."""
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(np.indices((firms, years)).reshape(2, -1).T, columns=["firm", "year"])
    x, noise = lfilter([0.6], [1, -0.8], rng.normal(size=(2, firms, years + 20)))[..., 20:]
    table[["a", "b", "c", "y"]] = 1.5 * rng.normal(size=(firms, 4))[table.firm]
    table["treat"] = (table.firm % 2) * (table.year >= 5)
    return table.assign(x=x.ravel(), y=table.y + (x + noise).ravel() + 0.4 * table.treat)


@pytest.mark.parametrize(
    ("formula", "name", "truth"),
    [("y ~ x + a + b + c + treat", "x", 1), ("y ~ treat + x | firm + year", "treat", 0.4)],
)
def test_a_clustered_interval_reaches_from_the_shrunk_estimate_to_the_truth(formula, name, truth):
    with rw.errors.quietly(), mock.patch.object(figures, "_nested", return_value=None):
        fits = (rw.fit(lasting(seed), formula=formula, group="firm") for seed in range(60))
        terms = pd.DataFrame([fit.to_frame().loc[name] for fit in fits])
    assert np.mean((terms.lower < truth) & (truth < terms.upper)) >= 0.88


@pytest.mark.parametrize("absorb", ["firm", None])
def test_a_curve_that_forecasts_wildly_does_not_take_the_slopes_with_it(absorb):
    slopes = []
    for seed in range(8):
        table = panel(seed, years=12, by="year").astype({"firm": "category"})
        table["x"] = np.random.default_rng(seed + 99).normal(size=len(table))
        table["y"] = table.y / 3 + table.x + table.firm.cat.codes % 3
        with rw.errors.quietly():
            model = rw.fit(table, "y", absorb=absorb, smooth="auto", time="year")
        slopes.append(model.to_frame().loc["x"])
        assert "The penalty" not in " ".join(interpretation(model.record))
    slopes = pd.DataFrame(slopes)
    assert slopes.coefficient.mean() > 0.8
    assert np.mean((slopes.lower < 1) & (slopes.upper > 1)) > 0.85


@pytest.mark.parametrize("years", [10, 40])
def test_absorbed_levels_have_a_nested_error_in_time(years):
    with rw.errors.quietly():
        found = rw.fit(panel(0, years=years), formula="y ~ x | firm", time="year").record.figures
    assert found.nested_rmse == pytest.approx(found.cv_rmse, rel=0.03)


@pytest.mark.parametrize("arm", ["C(side)", "side"])
def test_an_effect_that_cancels_on_average_is_named(arm):
    table = panel(0).eval("side = 2 * (firm % 2) - 1").eval("y = y / 10 + 2 * x * side")
    said = interpretation(rw.fit(table, formula=f"y ~ x * {arm}", alpha=0).record)
    size = re.search(r"effect of 'x' is much larger .*: ([\d.]+) where 'side' is", " ".join(said))
    assert float(size[1]) == pytest.approx(2 * np.ptp(table.x), rel=0.1)


@pytest.mark.parametrize("firms", [60, 200])
@pytest.mark.parametrize("options", [{}, {"group": "firm"}, {"l1": "auto"}])
def test_a_panel_of_two_times_keeps_its_slope(firms, options):
    rng, (t, firm) = np.random.default_rng(0), np.divmod(np.arange(2 * firms), firms)
    x, noise = rng.normal(size=(2, len(t)))
    table = {"t": t, "firm": firm, "x": x, "y": x + rng.normal(size=firms)[firm] + noise / 3}
    model = rw.fit(table, formula="y ~ x | firm", time="t", **options)
    assert model.coefficients["x"] == pytest.approx(1, abs=0.15)
    assert "Shuffled the folds" in str(model)
