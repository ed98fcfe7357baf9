"""Slopes by group: their effects, their listing, their gaps and their held-out errors."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import ridgewalk as rw

pytestmark = pytest.mark.filterwarnings("ignore::ridgewalk.errors.NoveltyWarning")
TUNED_OR_NOT = pytest.mark.parametrize("alpha", [None, 0])


def slopes(by_level, seed=0, rows=600, shares=None):
    """Every level's intercept is 0."""
    rng = np.random.default_rng(seed)
    g, x = rng.choice(len(by_level), rows, p=shares), rng.normal(50, 2, rows)
    y = np.array(by_level)[g] * x + rng.normal(size=rows)
    h = [f"h{k}" for k in rng.integers(3, size=rows)]
    return pd.DataFrame({"x": x, "g": [f"g{k}" for k in g], "h": h, "y": y})


@TUNED_OR_NOT
def test_an_effect_weighs_the_levels_by_their_rows(alpha):
    table = slopes([2, -2, -2, -2], shares=[0.85, 0.05, 0.05, 0.05])
    model = rw.fit(table, formula="y ~ x * g", alpha=alpha)
    effect, step = model.effects("x")["x"], model.predict(table.eval("x = x + 1"))
    assert np.polyfit(effect.x, effect.value, 1)[0] == pytest.approx(
        np.mean(step - model.predict(table))
    )


@TUNED_OR_NOT
@pytest.mark.parametrize("formula", ["y ~ x * g | g", "y ~ x * h | g + h"])
def test_an_absorbed_level_has_its_effect_at_the_mean_of_its_slope(formula, alpha):
    table, name = slopes([1, 2, 3, 4]), formula[8]
    model = rw.fit(table, formula=formula, alpha=alpha)
    effect = model.effects(name)[name]
    expected = [model.predict(table.assign(**{name: level})).mean() for level in effect.x]
    assert_allclose(np.diff(effect.value), np.diff(expected), 1e-6)


def test_tuned_slopes_are_listed_about_their_mean(tmp_path):
    table = slopes([2, -2, -2, -2])
    model = rw.fit(table, formula="y ~ x * g")
    found, true = model.to_frame(), [0, -1, 0, 0, 0, 0, 3, -1, -1, -1]
    assert (np.abs(found.coefficient - true) < 3 * found.standard_error).all()
    G, coef = pd.get_dummies(table.g).to_numpy(), found.coefficient.to_numpy()
    fitted = coef[0] + G @ coef[2:6] + table.x * (coef[1] + G @ coef[6:])
    assert_allclose(fitted, model.predict(table))
    model.save(tmp_path / "m.json")
    assert_allclose(rw.load(tmp_path / "m.json").covariance.iloc[2:6].sum(), 0, atol=1e-8)


@pytest.mark.parametrize("terms", ["x * g", "g / x", "x * g * h", "x:g", "x * g | h"])
@pytest.mark.parametrize("alpha", [0, 1e-3])
def test_a_held_out_level_is_predicted_as_a_refit_would(terms, alpha):
    table, options = slopes([1, 2, 4, 7]), {"formula": f"y ~ {terms}", "alpha": alpha}
    errors = [
        held.y - rw.fit(table.drop(held.index), **options).predict(held)
        for _, held in table.groupby("g")
    ]
    found = rw.fit(table, group="g", cv=4, **options).to_dict()["cv_rmse"]
    assert found == pytest.approx(np.sqrt(np.mean(pd.concat(errors) ** 2)), rel=0.01)


@pytest.mark.parametrize("cv", [None, 4])
@pytest.mark.parametrize("seed", range(3))
def test_groups_that_are_bands_keep_their_own_terms(seed, cv):
    by_level = np.random.default_rng(seed).normal(size=12)
    model = rw.fit(slopes(by_level, seed), formula="y ~ x * g", group="g", cv=cv)
    assert model.score(slopes(by_level, 99)).rmse < 1.1


@TUNED_OR_NOT
@pytest.mark.parametrize("terms", ["x * g", "g / x", "x:g", "x:g | g"])
def test_a_gap_in_the_slope_adds_nothing_for_the_known_level(terms, alpha):
    table = slopes([1, 2, 3, 4])
    model, gaps = rw.fit(table, formula=f"y ~ {terms}", alpha=alpha), table.assign(x=np.nan)
    lower, upper = model.prediction_interval(gaps)
    assert_allclose(upper - lower, 2 * 1.96 * model.score(gaps).rmse, 0.05)


@pytest.mark.parametrize("column", ["x", "g"])
def test_one_gap_in_training_leaves_its_term_unsure(column):
    covered = []
    for seed in range(40):
        table = slopes([1, 1.04, 1.08, 1.12, 1.16], seed, 150)
        gaps = table.assign(**{column: table[column].mask(table.index >= 0)})
        model = rw.fit(pd.concat([gaps[:1], table[1:]]), formula="y ~ x + g")
        covered.append(model.score(gaps[1:]).coverage)
    assert np.mean(covered) > 0.92  # about 0.83 without


def test_gaps_in_a_category_do_not_widen_the_intervals_of_complete_rows():
    table = slopes([1, 1.3, 1.6, 1.9], rows=1200)
    model = rw.fit(table.assign(g=table.g.mask(table.index < 300)), formula="y ~ x * g")
    width = np.median(np.diff(model.prediction_interval(table), axis=0))
    assert width == pytest.approx(2 * 1.96 * model.score(table).rmse, rel=0.08)
