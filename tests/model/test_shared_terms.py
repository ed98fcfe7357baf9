"""Terms that a group or a period shares do not set the alpha of the others."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.signal import lfilter

import ridgewalk as rw

pytestmark = pytest.mark.filterwarnings("ignore::ridgewalk.errors.NoveltyWarning")


def grouped(seed, groups=30, rows=20, traits=8):
    rng, g = np.random.default_rng(seed), np.repeat(np.arange(groups + 100), rows)
    table = pd.DataFrame(rng.normal(size=(groups + 100, traits))[g]).add_prefix("trait")
    table = table.assign(g=g, x=rng.normal(size=len(g)))
    table["y"] = table.x + 2 * rng.normal(size=groups + 100)[g] + rng.normal(size=len(g))
    return table[g < groups], table[g >= groups]


def panel(seed, years=12):
    rng, (firm, t) = np.random.default_rng(seed), np.divmod(np.arange(60 * (years + 3)), years + 3)
    table = pd.DataFrame({"firm": [f"f{k}" for k in firm], "year": 2000 + t})
    table = table.assign(x=rng.normal(size=len(t)), gdp=rng.normal(size=years + 3).cumsum()[t])
    shocks = rng.normal(size=years + 3)[t] + 2 * rng.normal(size=60)[firm]
    table["y"] = table.x + 0.2 * t + shocks + rng.normal(size=len(t))
    return table[t < years], table[t >= years]


def rmse(model, table):
    return np.sqrt(np.mean((model.predict(table) - table.y) ** 2))


@pytest.mark.parametrize(("groups", "rows"), [(30, 20), (250, 6)])
def test_traits_of_groups_leave_a_slope_alone_and_that_predicts_better(groups, rows):
    gains = []
    for train, new in (grouped(seed, groups, rows) for seed in range(6)):
        model, common = (rw.fit(train, "y", group="g", bands=bands) for bands in (True, False))
        plain = rw.fit(train, "y", group="g", alpha=0)
        assert model.coefficients["x"] == pytest.approx(plain.coefficients["x"], rel=0.1)
        gains.append(rmse(common, new) - rmse(model, new))
    assert np.mean(gains) > 0


@pytest.mark.parametrize("slow", ["year", "poly(year, 2)", "gdp", "s(year)"])
def test_the_shocks_of_a_short_panel_leave_a_slope_alone(slow):
    for train, _ in map(panel, range(8)):
        model = rw.fit(train, formula=f"y ~ x + {slow} | firm", time="year")
        assert model.coefficients["x"] == pytest.approx(1, abs=0.15)


def test_slow_columns_of_a_series_leave_a_quick_one_alone():
    slopes = []
    for seed in range(10):
        rng = np.random.default_rng(seed)
        slow = lfilter([0.44], [1, -0.9], rng.normal(size=(9, 310)))[:, 200:]
        table = pd.DataFrame(slow[1:].T).add_prefix("n").assign(t=range(110))
        table["x"] = rng.normal(size=110)
        slopes.append(
            rw.fit(table.assign(y=table.x + 2 * slow[0]), "y", time="t").coefficients["x"]
        )
    assert np.mean(slopes) == pytest.approx(1, abs=0.15)


def test_the_bands_are_named_and_are_the_fits_own(tmp_path):
    train, new = grouped(0)
    rw.fit(train, "y", group="g").save(tmp_path / "m.json")
    model = rw.load(tmp_path / "m.json")
    assert "group-level terms" in model.summary()
    alphas = {band.kind: band.alpha for band in model.record.bands}
    X = train.drop(columns=["g", "y"])
    Z = ((X - X.mean()) / X.std(ddof=0)).to_numpy()
    penalty = np.diag([alphas["shared"]] * 8 + [alphas["terms"]])
    fitted = Z @ np.linalg.solve(Z.T @ Z + penalty, Z.T @ train.y) + train.y.mean()
    assert_allclose(model.predict(train), fitted, 1e-8)
    assert model.predict(new).shape == (len(new),)


def test_rows_that_share_no_noise_keep_one_alpha():
    train, _ = grouped(0)
    y = train.x + train.trait0 + np.random.default_rng(1).normal(size=len(train))
    assert not rw.fit(train.assign(y=y), "y", group="g").record.bands


def test_the_error_quoted_for_a_curve_over_shocks_is_near_that_of_later_years():
    quoted, real = [], []
    for train, new in (panel(seed, 25) for seed in range(10)):
        model = rw.fit(train, formula="y ~ x + s(year) | firm", time="year")
        quoted.append(model.record.figures.nested_rmse or model.record.figures.cv_rmse)
        real.append(rmse(model, new))
    assert np.mean(quoted) == pytest.approx(np.mean(real), rel=0.3)


def test_a_given_number_of_forward_folds_is_kept():
    t = np.arange(60.0)
    table = {"t": t, "y": np.sin(t / 9) + np.random.default_rng(0).normal(size=60)}
    own, given = (rw.fit(table, "y", degree=4, alpha=0, time="t", cv=cv) for cv in (None, 10))
    assert own.record.figures.cv == "5-fold forward in time"
    assert given.record.figures.cv == "10-fold forward in time"


def test_a_category_of_groups_leaves_one_of_rows_alone():
    for train, _ in map(grouped, range(6)):
        kind = np.random.default_rng(9).choice(list("abcd"), len(train))
        train = train.assign(kind=kind, region=[f"r{g % 5}" for g in train.g])
        found = rw.fit(train.assign(y=train.y + (kind == "a")), "y", group="g").coefficients
        assert found["kind[a]"] - found["kind[b]"] > 0.5


def test_traits_that_are_shrunk_away_leave_the_fits_own_noise_and_intervals():
    widths = []
    for train, new in (grouped(seed, traits=24) for seed in range(6)):
        model = rw.fit(train, "y", group="g")
        assert model.record.figures.sigma == pytest.approx(np.std(model.residuals), rel=0.03)
        lower, upper = model.prediction_interval(new)
        widths.append(np.median(upper - lower) / 3.92 / rmse(model, new))
    assert 0.9 < np.mean(widths) < 1.35
