"""Groups and times together, and the errors that times alone cannot give."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose
from scipy.signal import lfilter

import ridgewalk as rw
from ridgewalk.model.reading import sources

pytestmark = pytest.mark.filterwarnings("ignore::ridgewalk.errors.NoveltyWarning")
BOTH = {"group": "firm", "time": "t"}


def panel(seed, firms=40, times=30, shocks=1):
    """x, z and y each have a level for each firm; x and y also a shock at each time."""
    rng, (t, firm) = np.random.default_rng(seed), np.divmod(np.arange(firms * times), firms)
    levels, shared = rng.normal(size=(3, firms))[:, firm], rng.normal(size=(2, times))[:, t]
    x, y = levels[:2] + shocks * shared + rng.normal(size=(2, len(t)))
    own = rng.normal(size=len(t))
    return pd.DataFrame({"t": t, "firm": firm, "x": x, "z": levels[2], "w": own, "y": y + own})


def errors(table, formula, **options):
    return rw.fit(table, formula=formula, alpha=0, **options).to_frame()["standard_error"]


@pytest.mark.parametrize("lags", [0, 2])
def test_the_covariance_is_thompsons_sum_of_statsmodels_three(lags):
    table = panel(0)
    fit, spells = smf.ols("y ~ x", table).fit, table.firm * 100 + table.t // (lags + 1)
    firms, both = (fit(cov_type="cluster", cov_kwds={"groups": g}) for g in (table.firm, spells))
    lasting = errors(table, "y ~ x", time="t", lags=lags)
    expected = np.sqrt(firms.bse.to_numpy() ** 2 + lasting**2 - both.bse.to_numpy() ** 2)
    assert_allclose(errors(table, "y ~ x", lags=lags, **BOTH), expected, rtol=1e-9)


@pytest.mark.parametrize("alpha", [0, None])
def test_true_nulls_are_seldom_rejected_and_the_errors_are_not_far_too_large(alpha):
    fits = [rw.fit(panel(s), formula="y ~ x + z + w", alpha=alpha, **BOTH) for s in range(40)]
    for terms in zip(*(fit.record.terms[:2] for fit in fits), strict=True):
        assert sum(not term.lower < 0 < term.upper for term in terms) <= 4
        spread = np.std([term.coefficient for term in terms])
        assert np.mean([term.standard_error for term in terms]) == pytest.approx(spread, rel=0.3)


def test_the_errors_are_no_smaller_than_by_either_alone():
    for table in map(panel, range(5)):
        both = errors(table, "y ~ x + z + w", **BOTH)
        for alone in {"group": "firm"}, {"time": "t", "errors": "hac"}:
            assert (both >= errors(table, "y ~ x + z + w", **alone) * (1 - 1e-9)).all()


@pytest.mark.parametrize(
    ("formula", "times", "options"),
    [("y ~ x | firm + t", 30, {}), ("y ~ x + z", 30, {"errors": "cluster"}), ("y ~ z + t", 2, {})],
)
def test_time_effects_or_a_named_kind_leave_the_clusters(formula, times, options):
    table = panel(0, times=times)
    expected = errors(table, formula, group="firm")
    assert_allclose(errors(table, formula, **BOTH, **options), expected)


@pytest.mark.parametrize("times", [3, 5, 9])
@pytest.mark.parametrize("formula", ["y ~ x", "y ~ t", "y ~ rate", "y ~ rate | firm"])
def test_the_shocks_of_a_short_panel_do_not_pass_for_effects(formula, times):
    wrong = {None: 0, "cluster": 0}
    for seed in range(20):
        table = panel(seed, firms=120, times=times)
        table["rate"] = np.random.default_rng(seed + 99).normal(size=times)[table.t]
        for kind in wrong:
            model = rw.fit(table, formula=formula, alpha=0, errors=kind, **BOTH)
            wrong[kind] += model.record.terms[0].p < 0.05
            assert ("and at each 't'" in str(model)) == (kind is None)
    assert wrong[None] <= 3 < 6 < wrong["cluster"]


def test_shocks_that_the_terms_have_fitted_are_not_said_to_be_allowed_for():
    summary = str(rw.fit(panel(0, times=2), formula="y ~ z * t", alpha=0, **BOTH))
    assert "and at each" not in summary
    assert "an effect for each time" in summary


def test_terms_that_differ_within_a_short_panels_times_keep_their_clustered_errors():
    table = panel(0, times=4).assign(treated=lambda t: t.firm % 2, post=lambda t: t.t // 2)
    for formula, term in ("y ~ z + t", "z"), ("y ~ treated * post", "treated:post"):
        expected = smf.ols(formula, table).fit(cov_type="cluster", cov_kwds={"groups": table.firm})
        assert errors(table, formula, **BOTH)[term] == pytest.approx(expected.bse[term], rel=1e-9)


def test_a_short_panel_that_is_only_clustered_is_told_to_absorb_its_times_and_that_helps():
    wrong, clustered = {"": 0, "t": 0}, BOTH | {"errors": "cluster"}
    for table in (panel(seed, firms=100, times=5) for seed in range(20)):
        for absorb in wrong:
            model = rw.fit(table, formula="y ~ x", alpha=0, absorb=absorb or (), **clustered)
            wrong[absorb] += model.record.terms[0].p < 0.05
            assert ("an effect for each time" in str(model)) == (not absorb)
    assert wrong["t"] <= 3 < 8 < wrong[""]


def test_firms_that_have_terms_are_groups_too():
    wrong = {None: 0, "hac": 0}
    for seed in range(40):
        table, rng = panel(seed, firms=50), np.random.default_rng(seed + 99)
        table["y"] = rng.normal(size=(30, 50)).cumsum(axis=0).ravel()
        table["d"] = 1 * ((table.firm < 25) & (table.t >= 15))
        for kind in wrong:
            model = rw.fit(table, formula="y ~ d | firm + t", time="t", alpha=0, errors=kind)
            wrong[kind] += model.record.terms[0].p < 0.05
            assert ("within each 'firm'" in str(model)) == (kind is None)
    assert wrong[None] <= 3 < 6 < wrong["hac"]


def test_the_folds_follow_time_and_the_summary_says_so(tmp_path):
    table = panel(0)
    model, timed = (rw.fit(table, formula="y ~ x + w", **roles) for roles in (BOTH, {"time": "t"}))
    assert model.record.figures.cv_rmse == pytest.approx(timed.record.figures.cv_rmse)
    assert "shared within each 'firm', and noise that lasts" in str(model)
    assert "in one fold" not in str(model)
    assert "On later rows" in model.report()
    assert "If the same firms" in str(timed)
    assert "If the same firms" not in str(model)
    model.save(tmp_path / "model.json")
    assert_allclose(rw.load(tmp_path / "model.json").covariance, model.covariance)


@pytest.mark.parametrize("roles", [BOTH, {"time": "t"}])
def test_a_stream_and_shuffled_rows_agree(roles, tmp_path, monkeypatch):
    table = panel(0)
    expected = errors(table, "y ~ x + z", **roles)
    monkeypatch.setattr(sources, "LARGE_ROWS", 100)
    paths, table = [tmp_path / "a.csv", tmp_path / "b.csv"], table.sample(frac=1, random_state=0)
    for path, part in zip(paths, (table[:500], table[500:]), strict=True):
        part.to_csv(path, index=False)
    assert_allclose(errors(paths, "y ~ x + z", **roles), expected, rtol=1e-7)


@pytest.mark.parametrize("alpha", [0, None])
@pytest.mark.parametrize("formula", ["y ~ w + z", "y ~ w + z | t"])
def test_a_trait_that_tells_the_firms_apart_has_about_the_error_that_the_group_gives(
    formula, alpha
):
    table = panel(0, shocks=0).sample(frac=0.9, random_state=0)
    model, grouped, plain = (
        rw.fit(table, formula=formula, time="t", alpha=alpha, **options)
        for options in ({}, {"group": "firm"}, {"errors": "hac"})
    )
    assert model.standard_errors == pytest.approx(grouped.standard_errors, rel=0.15)
    assert plain.standard_errors["z"] < model.standard_errors["z"] / 2
    assert "Much the same values of 'z' recur at each time" in str(model)
    assert "recur" not in str(grouped) + str(plain)
    assert np.isfinite([model.prediction_interval(table), model.mean_interval(table)]).all()


@pytest.mark.parametrize(
    "trait", ["firm % 2", "firm // 3 + t", "z + t / 10"], ids=["arm", "age", "drifting"]
)
@pytest.mark.parametrize("lasting", [0.1, 0.5])
def test_a_null_trait_that_does_not_tell_them_apart_is_seldom_rejected(trait, lasting):
    terms = []
    for seed in range(40):
        table, rng = panel(seed), np.random.default_rng(seed + 99)
        level = np.sqrt(lasting / (1 - lasting)) * rng.normal(size=40)[table.firm]
        table = table.assign(z=table.eval(trait), y=level + rng.normal(size=len(table)))
        terms.append(rw.fit(table, formula="y ~ z + t", time="t", alpha=0).record.terms[0])
    assert sum(term.p < 0.05 for term in terms) <= 4
    spread = np.std([term.coefficient for term in terms])
    assert np.mean([term.standard_error for term in terms]) < 2 * spread


@pytest.mark.parametrize("formula", ["y ~ hour + day", "y ~ C(part) + day", "y ~ poly(hour, 3)"])
def test_the_hours_of_a_day_keep_about_their_errors_and_can_be_tested(formula):
    (day, hour), rng = np.divmod(np.arange(24 * 200), 24), np.random.default_rng(0)
    noise = lfilter([1], [1, -0.7], rng.normal(size=len(day)))
    table = pd.DataFrame({"day": day, "hour": hour, "part": hour // 6, "y": noise})
    model = rw.fit(table, formula=formula, time="day", alpha=0)
    ratios = model.to_frame().standard_error / errors(table, formula, time="day", errors="hac")
    assert ratios.between(0.999, 1.5).all()
    assert model.test(model.record.terms[0].name).p > 0.01
    assert np.isfinite(model.mean_interval(table)).all()


def test_terms_that_change_or_name_the_firms_keep_their_errors():
    for formula in "y ~ w + t", "y ~ w + C(firm)":
        assert "same values" not in str(rw.fit(panel(0), formula=formula, time="t", alpha=0))


@pytest.mark.parametrize(
    "change",
    [
        lambda t, rng: t.assign(z=t.z + 0.1 * t.t),
        lambda t, rng: t.assign(z=t.z + rng.normal(size=60)[t.t]),
        lambda t, rng: t.assign(c=(t.t % 12).map("m{}".format)),
        lambda t, rng: t.assign(c=rng.choice(list("abcdefgh"), len(t))),
    ],
)
def test_neither_a_shift_in_time_nor_another_category_hides_a_trait(change):
    table = change(panel(0, firms=8, times=60), np.random.default_rng(0))
    model = rw.fit(table, "y", time="t", alpha=0, exclude=["firm", "x"])
    assert "Much the same values of 'z' recur" in str(model)
    grouped = rw.fit(table, "y", alpha=0, exclude="x", **BOTH)
    assert model.standard_errors["z"] > 0.8 * grouped.standard_errors["z"]


@pytest.mark.parametrize("each", [2, 5, 50])
def test_fresh_rows_at_each_time_keep_their_errors(each):
    for rng in map(np.random.default_rng, range(10)):
        n, t = 40 * each, np.repeat(np.arange(40), each)
        draws = rng.normal(size=n), rng.lognormal(size=n), rng.integers(2, size=n), rng.random(n)
        table = pd.DataFrame(dict(zip("abcy", draws, strict=True))).assign(t=t, d=np.sin(t))
        model = rw.fit(table, formula="y ~ a + b + c + d + t", time="t", alpha=0)
        assert "same values" not in str(model)


@pytest.mark.parametrize("roles", [BOTH, {"time": "t"}])
def test_terms_for_the_firms_leave_a_slope_the_error_that_absorbing_them_does(roles):
    tables = [panel(seed, firms=80, times=15, shocks=0) for seed in range(6)]
    own, absorbed = (
        np.mean([errors(table, formula, **roles)["w"] for table in tables])
        for formula in ("y ~ w + C(firm)", "y ~ w | firm")
    )
    assert own == pytest.approx(absorbed, rel=0.08)


@pytest.mark.parametrize("formula", ["y ~ w + x + C(firm)", "y ~ w + x | firm"])
def test_the_firms_of_an_unbalanced_panel_are_still_known_for_its_units(formula):
    for seed in range(4):
        table = panel(seed, firms=60, times=15, shocks=0).sample(frac=0.7, random_state=seed)
        model = rw.fit(table, formula=formula, time="t", alpha=0)
        assert "recur" not in str(model)
        assert np.isfinite(model.mean_interval(table)).all()


def test_a_curve_over_the_days_of_a_week_keeps_the_interval_of_its_mean():
    (week, day), rng = np.divmod(np.arange(700), 7), np.random.default_rng(0)
    table = {"week": week, "day": day, "y": 5 * np.sin(day) + rng.normal(size=700)}
    fits = (rw.fit(table, formula="y ~ s(day)", time="week", errors=e) for e in (None, "hac"))
    assert_allclose(*(np.diff(fit.mean_interval(table), axis=0) for fit in fits), rtol=0.3)


def test_the_time_in_a_product_with_a_trait_is_not_said_to_recur():
    model = rw.fit(panel(0), formula="y ~ z * t", time="t", alpha=0)
    assert "Much the same values of 'z' recur" in str(model)
