"""Tests, intervals for the mean and scores of formulas, against statsmodels' of the same."""

from contextlib import nullcontext

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose
from surveys import streaming, survey

import ridgewalk as rw
from ridgewalk.errors import InputError

pytestmark = pytest.mark.filterwarnings("ignore::ridgewalk.errors.RidgewalkWarning")
TABLE, NEW = survey(), survey(30, seed=1)
WAVES = " + ".join(f"np.{f}({2 * k} * np.pi * t / 12)" for k in (1, 2) for f in ("sin", "cos"))
CUBIC = "(a + I(a**2) + I(a**3))"


@pytest.mark.parametrize(
    ("formula", "hypothesis", "full", "without"),
    [
        ("y ~ a * b", "a = 0, b:a = 0", None, "b"),
        ("y ~ a * d", "d:a", None, "a + d"),
        ("y ~ a * C(d, Treatment('west'))", "C(d, Treatment('west')), a:C(d)", None, "a"),
        ("y ~ a * d * e", "e:d:a", None, "(a + d + e)**2"),
        ("y ~ I(a / b) + np.log(c) + I(b**2)", "I(a/b), I(b ** 2)", None, "np.log(c)"),
        ("y ~ b + np.log(c) + np.sqrt(c)", "np.log(c) = sqrt(c)", None, "b + I(np.log(c) + c**.5)"),
        ("y ~ b + np.log(c) + np.sqrt(c)", "c", None, "b"),
        ("y ~ C(k) + k:a", "C(k)", None, "k:a"),
        ("y ~ C(k) + a", "C(k)[T.2] = k[3]", None, "I(k > 1) + a"),
        ("y ~ C(t % 7) + I(a - b)", "C(t % 7)", None, "I(a - b)"),
        ("y ~ poly(a, 3) + b", "poly(a, 3)", f"{CUBIC} + b", "b"),
        ("y ~ poly(a, 3) * d", "poly(a, 3):d", f"{CUBIC} * d", f"{CUBIC} + d"),
        ("y ~ t + season(t, 12)", "season(t,12)", f"t + {WAVES}", "t"),
        ("y ~ a + season(t, 12, 2)", "season(t, 12, 2)", f"a + {WAVES}", "a"),
        ("y ~ a + season(t, 12)", "t", f"a + {WAVES}", "a"),
        ("y ~ a * e | firm", "a:e, e", "a * e + firm", "a + firm"),
        ("y ~ a * b + C(t % 110)", "a:b, C(t % 110)", None, "a + b"),
    ],
)
def test_a_test_compares_two_fits(formula, hypothesis, full, without, tmp_path):
    rw.fit(TABLE, formula=formula, alpha=0).save(tmp_path / "m.json")
    model, peer = rw.load(tmp_path / "m.json"), smf.ols(f"y ~ {full}" if full else formula, TABLE)
    test, peer = model.test(hypothesis), peer.fit()
    wanted = peer.compare_f_test(smf.ols(f"y ~ {without}", TABLE).fit())
    assert_allclose([test.f, test.p, test.df], wanted, 1e-8)
    assert_allclose(model.mean_interval(NEW), peer.get_prediction(NEW).conf_int().T, 1e-8)


@pytest.mark.filterwarnings("ignore:The design matrix is rank-deficient")
def test_an_interaction_with_an_empty_cell():
    table = TABLE.query("d != 'west' or k != 2")
    test = rw.fit(table, formula="y ~ d * C(k)", alpha=0).test("d:k")
    full, without = (smf.ols(f"y ~ d {sign} C(k)", table).fit() for sign in "*+")
    assert_allclose([test.f, test.p, test.df], full.compare_f_test(without), 1e-8)
    assert test.df == 5


def test_a_logarithm_is_tested_as_fitted_and_scored_in_its_own_units(tmp_path):
    TABLE.to_csv(tmp_path / "t.csv", index=False)
    with streaming():
        model = rw.fit(tmp_path / "t.csv", formula="log(y) ~ a * b + e", alpha=0, errors="hc3")
    peer = smf.ols("np.log(y) ~ a * b + e", TABLE).fit(cov_type="HC3", use_t=True)
    order = ["Intercept", "a", "b", "a:b", "e[T.yes]"]
    assert_allclose(model.covariance, peer.cov_params().loc[order, order], 1e-8)
    assert_allclose(model.residuals, peer.resid, atol=1e-12)
    assert model.test("a, a:b").p == pytest.approx(peer.f_test("a, a:b").pvalue)
    smearing, line = np.exp(peer.resid).mean(), peer.get_prediction(NEW)
    doubt = (np.var(np.exp(peer.resid) / smearing) - np.var(peer.resid)) / len(TABLE)
    half = np.hypot(np.ptp(line.conf_int(), axis=1) / 2, 1.959963984540054 * np.sqrt(doubt))
    ends = line.predicted_mean + np.outer([-1, 1], half)
    assert_allclose(model.mean_interval(NEW), smearing * np.exp(ends), 1e-9)
    score, errors = model.score(NEW), NEW.y - smearing * np.exp(line.predicted_mean)
    assert (score.target, score.rmse) == ("y", pytest.approx(np.sqrt(np.mean(errors**2))))
    assert score.coverage == NEW.y.between(*model.prediction_interval(NEW)).mean()


def test_strict_names_the_tables_own_column():
    model = rw.fit(TABLE, formula="y ~ log(a) + b:d")
    record = {"a": 2, "b": 9, "d": "west"}
    assert model.predict(record, strict=True) == model.predict([record, record])[1]
    for wrong, says in [({"a": None}, "'a' has a missing"), ({"d": "up"}, "'d' has 'up' in row 2")]:
        with pytest.raises(InputError, match=says):
            model.predict([record, record | wrong], strict=True)


def test_a_table_lines_up_products_in_either_order():
    models = [rw.fit(TABLE, formula=f, alpha=0) for f in ("y ~ a * e", "log(y) ~ e * a")]
    rows = [line.replace(" ", "").split("|")[1:4] for line in rw.table(models).splitlines()]
    assert rows[2] == ["Target", "y", "log(y)"]
    assert [row[0] for row in rows[3:13:2]] == ["intercept", "a", "e[yes]", "a:e[yes]", "N"]
    assert all(rows[9])


def test_a_new_level_of_a_crossed_category_of_few_levels_is_covered():
    rng, covered = np.random.default_rng(0), []
    level = np.append(np.arange(100) % 4, np.arange(100, 200))
    for _ in range(60):
        a, heights, slopes, noise = rng.normal(size=(4, 200))
        mean = 2 * heights[level] + (1 + 0.5 * slopes[level]) * a
        table = pd.DataFrame({"a": a, "d": [f"l{k}" for k in level], "y": mean + noise})
        model = rw.fit(table[:100], formula="y ~ a * d", alpha=0)
        lower, upper = model.mean_interval(table[100:])
        inside = (lower < mean[100:]) & (mean[100:] < upper)
        covered.append([inside.mean(), model.score(table[100:]).coverage])
    assert_allclose(np.mean(covered, axis=0), 0.95, atol=0.04)


@pytest.mark.parametrize("streamed", [False, True])
def test_difference_in_differences_has_only_the_terms_that_the_effects_leave(streamed, tmp_path):
    table = TABLE.assign(year=TABLE.t % 8, treated=1 * (TABLE.firm < "f05"))
    table = table.assign(post=1 * (table.year > 3), size=table.groupby("firm").b.transform("mean"))
    formula = "y ~ treated * post + a + poly(size, 2) + C(t % 8 > 5) | firm + year"
    with streaming() if streamed else nullcontext():
        rw.fit(table, formula=formula, alpha=0).save(tmp_path / "m.json")
    model = rw.load(tmp_path / "m.json")
    peer = smf.ols("y ~ treated:post + a + firm + C(year)", table).fit()
    assert model.coefficients == pytest.approx(peer.params[["treated:post", "a"]].to_dict())
    assert model.standard_errors == pytest.approx(peer.bse[["treated:post", "a"]].to_dict())
    assert_allclose(model.mean_interval(table), peer.get_prediction().conf_int().T)
    assert_allclose(model.effects("year")["year"].value[1:], peer.params.filter(like="C(year)"))
    assert "account for: 'treated', 'post', 'size', " in model.summary()
    assert list(model.effects()) == ["a"]
    with pytest.raises(InputError, match="'post' has no estimate"):
        model.test("post")
    with pytest.raises(InputError, match=r"No column is left.* account for: 'size'"):
        rw.fit(table, formula="y ~ s(size) | firm")
    assert list(rw.fit(table, formula="y ~ a + s(size) | firm").coefficients) == ["a"]
