"""A forecast's interval follows its horizon, how the series ended, and each series of a panel."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.linalg import null_space
from scipy.signal import lfilter

import ridgewalk as rw
from ridgewalk.errors import InputError, NoveltyWarning
from ridgewalk.inference import kriging
from ridgewalk.model.reading import sources

pytestmark = pytest.mark.filterwarnings("ignore::ridgewalk.errors.NoveltyWarning")


def widths(model, table):
    lower, upper = model.prediction_interval(table)
    return np.asarray(upper - lower)


def covered(model, table):
    lower, upper = model.prediction_interval(table)
    return np.asarray((lower <= table.y) & (table.y <= upper))


def timed(y):
    return pd.DataFrame({"t": np.arange(len(y)), "y": y})


def panel(seed, rho, times=60, firms=20):
    rng, (t, firm) = np.random.default_rng(seed), np.divmod(np.arange(times * firms), firms)
    noise = lfilter([1], [1, -rho], rng.normal(size=(firms, times + 50)))[:, 50:]
    table = pd.DataFrame({"t": t, "firm": [f"f{k}" for k in firm], "x": rng.normal(size=len(t))})
    return table.assign(y=table.x + 3 * rng.normal(size=firms)[firm] + noise[firm, t])


@pytest.mark.parametrize("which", [0, 100, 251])
def test_a_mix_solves_the_equations_of_universal_kriging(which):
    shape = len(kriging.MEMORIES), len(kriging.WHITE), len(kriging.BENDS)
    i, j, k = np.unravel_index(which, shape)
    t = np.append(np.arange(30), 29 + kriging.STEPS[:8]) / 30
    distance, F = np.abs(t[:, None] - t), np.vander(t, 2)
    N, ar = null_space(F[:30].T), np.exp(-distance / kriging.MEMORIES[i])
    K = (1 - kriging.WHITE[j]) * ar * 28 / np.trace(N.T @ ar[:30, :30] @ N)
    K += kriging.WHITE[j] * np.eye(38)
    parabola = N @ N.T @ t[:30] ** 2
    along = [parabola @ each[:30, :30] @ parabola for each in (K, distance**3)]
    K += kriging.BENDS[k] * along[0] / along[1] * distance**3
    right = np.vstack([K[:30, 30:], F[30:].T])
    solved = np.linalg.solve(np.block([[K[:30, :30], F[:30]], [F[:30].T, np.zeros((2, 2))]]), right)
    mix = kriging.Mix(*(field[which] for field in kriging._mixes(30)))
    assert_allclose(mix.forecast[:8], solved[:30].T, atol=1e-7)
    assert_allclose(mix.variance[:8], K.diagonal()[30:] - np.sum(solved * right, axis=0), 1e-6)


@pytest.mark.parametrize("level", [0.5, 0.95])
def test_the_reach_of_a_long_independent_series_is_its_quantile(level):
    y = np.random.default_rng(0).normal(size=(100, 64))
    found = np.mean([kriging.reach(tuple(each), 3.0, level)[0, 2] for each in y])
    assert found == pytest.approx(2 * {0.5: 0.6745, 0.95: 1.96}[level], 0.03)


def test_a_series_that_ends_far_from_its_line_is_covered_too():
    tables = (timed(np.random.default_rng(seed).normal(size=205).cumsum()) for seed in range(250))
    fits = ((table, rw.fit(table[:200], "y", time="t", alpha=0)) for table in tables)
    ends = [
        (abs(table.y[199] - fit.predict(table)[199]) / fit.record.spread.sigma, table, fit)
        for table, fit in fits
    ]
    far = [covered(fit, table[200:]) for end, table, fit in ends if end > 2]
    assert len(far) > 15
    assert np.mean(far) > 0.9


def test_each_end_has_its_own_residuals():
    noise = lfilter([1], [1, -0.9], np.random.default_rng(0).normal(size=200))
    table = timed(noise + 25 * np.exp(np.arange(-200, 0) / 10))
    model = rw.fit(table, "y", time="t", alpha=0)
    before, after = model.record.spread.unknowns.forecast.drift.reach(np.array([-1.0, 1]), 0.95)[0]
    mirror = rw.fit(table.eval("t = -t"), "y", time="t", alpha=0).record.spread.unknowns.forecast
    assert after > 1.5 * before
    assert_allclose(mirror.drift.reach(np.array([1.0, -1]), 0.95)[0], [before, after], 0.15)
    assert widths(model, {"t": [200]}) / 2 > table.y[199] - model.predict(table)[199]


@pytest.mark.parametrize("weights", [None, "w"])
def test_absorbed_levels_are_backtested_as_their_indicators_are(weights, monkeypatch):
    table = panel(0, 0.9).assign(w=lambda d: 1 + d.index % 4)
    if weights:  # which are the same for a firm's rows, and so can be their precisions
        table["y"] = table.x + (table.y - table.x) / np.sqrt(table.w)
    options = {"time": "t", "alpha": 0, "weights": weights}
    plain = rw.fit(table[:800], formula="y ~ x + t + firm", **options)
    monkeypatch.setattr(sources, "HELD_CELLS", 0)
    absorbed = rw.fit(
        table[:800].sample(frac=1, random_state=0), formula="y ~ x + t | firm", **options
    )
    assert_allclose(widths(absorbed, table), widths(plain, table), 0.02)


@pytest.mark.parametrize("terms", ["x + t | firm", "x | firm", "x | firm + t"])
@pytest.mark.parametrize("rho", [0, 0.9])
def test_forecasts_of_a_panel_cover(terms, rho):
    tables = (panel(seed, rho, 50) for seed in range(30))
    fits = ((t, rw.fit(t[:800], formula=f"y ~ {terms}", time="t", alpha=0)) for t in tables)
    near, far = np.mean([covered(fit, t[800:]) for t, fit in fits], axis=0).reshape(2, -1).mean(1)
    assert 0.92 < near < 0.98
    assert 0.92 < far < 0.98


def test_penalised_levels_are_backtested_on_their_own_past():
    table = panel(0, 0.8, 12, 400)
    model = rw.fit(table[table.t < 10], "y", time="t")
    assert model.record.level_effects
    assert 0.92 < covered(model, table[table.t >= 10]).mean() < 0.98


@pytest.mark.parametrize("written", ["%Y-%m-%d", "%d/%m/%Y", "%Y%m%d"])
@pytest.mark.parametrize("terms", ["x + t | firm", "x | firm", "x | firm + t"])
def test_the_way_that_times_are_written_changes_no_interval(terms, written, tmp_path):
    table = panel(0, 0.9).eval("y = y + t / 5")
    dates = pd.Timestamp("2020-01-13") + pd.to_timedelta(7 * table.t, "D")
    dated = table.assign(t=dates.dt.strftime(written))
    dated[:800].to_csv(past := tmp_path / "past.csv", index=False)
    dated.to_csv(whole := tmp_path / "whole.csv", index=False)
    rw.fit(past, formula=f"y ~ {terms}", time="t", alpha=0).save(tmp_path / "m.json")
    plain = rw.fit(table[:800], formula=f"y ~ {terms}", time="t", alpha=0)
    assert_allclose(widths(rw.load(tmp_path / "m.json"), whole), widths(plain, table), 1e-5)


def test_a_table_without_the_time_is_told_which_horizon_it_gets():
    table = panel(0, 0.9)
    model, new = rw.fit(table[:800], formula="y ~ x | firm", time="t", alpha=0), table[800:820]
    with pytest.warns(NoveltyWarning, match="no 't', so the intervals are for") as caught:
        found = widths(model, new.drop(columns="t"))
    said = next(str(each.message) for each in caught if "no 't'" in str(each.message))
    share = float(said.split("for ")[1].split("%")[0]) / 100
    assert_allclose(found, widths(model, new.assign(t=39 * (1 + share))), 0.02)
    assert said in model.score(new.drop(columns="t")).notes
    assert (widths(model, new) < found).all()


def test_far_forecasts_are_counted():
    table = timed(np.random.default_rng(0).normal(size=130)).eval("t = t - 10")
    model = rw.fit(table[10:111], "y", time="t", alpha=0)
    (far,) = (note for note in model.score(table).notes if "beyond 5%" in note)
    assert far.endswith("'t' (19 rows).")  # 5 before −5, and 14 after 105
    assert not any("beyond" in note for note in model.score(table[5:116]).notes)
    with pytest.warns(NoveltyWarning, match="beyond 5%"):
        model.mean_interval(table)


@pytest.mark.parametrize(
    ("formula", "options"),
    [
        ("y ~ x | firm + t", {"target": "y", "absorb": ["firm", "t"]}),
        ("y ~ x | firm + t", {"formula": "y ~ x | firm", "absorb": "t"}),
        ("y ~ C(t) + firm + x", {"target": "y", "categorical": "t"}),
        ("y ~ x + C(t)", {"formula": "y ~ x + t + C(t)", "categorical": "t"}),
    ],
)
def test_an_option_makes_a_category_of_the_time_as_a_formula_does(formula, options):
    table = panel(3, 0.8, times=24, firms=8)
    past, new = table[table.t < 20], table[table.t >= 18]
    model, same = (rw.fit(past, time="t", alpha=0, **o) for o in (options, {"formula": formula}))
    assert_allclose(model.prediction_interval(new), same.prediction_interval(new), rtol=1e-9)
    columns = ["t", "firm"] if "firm" in formula else ["t"]
    X = pd.get_dummies(past[["x", *columns]], columns=columns).to_numpy(float)
    assert_allclose(model.predict(past), X @ np.linalg.lstsq(X, past.y)[0], atol=1e-9)


def test_a_time_is_not_both_absorbed_and_a_curve():
    with pytest.raises(InputError, match="'t' cannot be both a category and a curve"):
        rw.fit(panel(3, 0.8), formula="y ~ x + s(t)", absorb="t", time="t")


def test_rows_in_a_hole_are_as_far_as_its_nearer_end():
    shares = []
    for seed in range(30):
        table = timed(np.random.default_rng(seed).normal(size=154).cumsum())
        hole = table.t.between(30, 120)
        model = rw.fit(table[~hole], "y", time="t", alpha=0)
        shares.append(covered(model, table[hole]).mean())
    assert np.mean(shares) > 0.9
    beside, within, middle = widths(model, timed(np.zeros(154)).iloc[[29, 40, 75]])
    assert beside < within <= middle
    with pytest.warns(NoveltyWarning, match="beyond 5% of the training span"):
        model.prediction_interval(table[75:76])


@pytest.mark.parametrize("formula", ["y ~ x | firm", "y ~ x + firm"])
def test_a_firm_that_left_is_forecast_from_its_own_last_time(formula, tmp_path):
    shares = []
    for table in (panel(seed, 1, times=41) for seed in range(12)):
        left = table.firm.isin([f"f{k}" for k in range(8)])
        model = rw.fit(table[table.t < np.where(left, 12, 40)], formula=formula, time="t", alpha=0)
        shares.append(covered(model, table[left & (table.t == 40)]).mean())
    assert np.mean(shares) > 0.92
    model.save(tmp_path / "model.json")
    found = widths(rw.load(tmp_path / "model.json"), table[table.t == 40])
    assert found[:8].min() > 1.3 * found[8:].max()
    assert_allclose(found, widths(model, table[table.t == 40]))


def test_the_mean_of_an_absorbed_time_does_not_follow_the_rows_order():
    table = panel(0, 0.8, times=20, firms=8)
    orders = table, table[::-1], table.sample(frac=1, random_state=0)
    fits = (rw.fit(each, formula="y ~ x | firm + t", time="t", alpha=0) for each in orders)
    first, *others = (model.mean_interval(table[:5]) for model in fits)
    assert_allclose(others, [first, first], rtol=1e-8)


@pytest.mark.parametrize("written", ["%Y%m%d", "%d %b %Y", "%Y-%m", "%d.%m.%Y"])
def test_an_absorbed_date_is_found_however_it_is_written(written):
    table = panel(0, 0, times=12, firms=5)
    months = pd.date_range("2024-01", periods=12, freq="ME" if "." in written else "MS")
    stamps = table.assign(t=months[table.t])
    text = stamps.assign(t=stamps.t.dt.strftime(written))
    for old, new in (stamps, text), (text, stamps):
        model = rw.fit(old, formula="y ~ x | firm + t", time="t", alpha=0)
        assert_allclose(model.predict(new), model.predict(old))


@pytest.mark.parametrize("rows", [4, 6, 10, 16])
def test_a_short_true_line_is_seldom_said_to_have_gone_astray(rows):
    noise = np.random.default_rng(0).normal(size=(40, rows))
    fits = (rw.fit(timed(each + np.arange(rows)), "y", time="t", alpha=0) for each in noise)
    assert sum("Long forecasts" in str(fit) for fit in fits) <= 3


def test_a_firm_is_less_sure_before_its_first_time():
    table = panel(0, 1)
    late = table.firm == "f0"
    model = rw.fit(table[~late | (table.t >= 45)], formula="y ~ x | firm", time="t", alpha=0)
    before, within = widths(model, table[late].iloc[[20, 50]])
    assert before > 1.5 * within


def test_the_chosen_lag_does_not_follow_the_rows_order():
    for table in (panel(seed, 0.3) for seed in range(4)):
        orders = table, table.sort_values("firm"), table.sample(frac=1, random_state=0)
        fits = (rw.fit(each, formula="y ~ x | firm + t", time="t", alpha=0) for each in orders)
        first, *others = (model.standard_errors["x"] for model in fits)
        assert others == pytest.approx([first, first], rel=1e-8)


def test_a_curve_is_unsure_in_a_long_gap_of_the_times():
    t, shares = np.arange(400), []
    hole = (t >= 150) & (t < 250)
    for seed in range(40):
        steps, noise = np.random.default_rng(seed).normal(size=(2, 400))
        table = pd.DataFrame({"t": t, "y": steps.cumsum().cumsum() / 50 + noise})
        model = rw.fit(table[~hole], formula="y ~ s(t)", time="t")
        shares.append(covered(model, table[hole]).mean())
    assert 0.93 < np.mean(shares) < 0.99
