"""Panels and series with default settings, against the effects that they were made with."""

import numpy as np
import pandas as pd
import pytest

import ridgewalk as rw
from ridgewalk.errors import InputError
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
