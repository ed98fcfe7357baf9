"""A term that starts late keeps its effect, its error and its intervals."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from scipy.linalg import toeplitz

import ridgewalk as rw
from ridgewalk.data.features import Identity
from ridgewalk.data.gram import GramSummary
from ridgewalk.data.rows import Block
from ridgewalk.inference.bartlett import local_loss, windows
from ridgewalk.model.reading import sources

pytestmark = pytest.mark.filterwarnings("ignore::ridgewalk.errors.NoveltyWarning")


def step(seed, start=146, jump=30):
    """154 rows to fit, in periods of 14, and then 50 new ones."""
    rng, t = np.random.default_rng(seed), np.arange(204)
    table = pd.DataFrame({"t": t, "x": rng.normal(size=204), "post": 1 * (t >= start)})
    table["shop"] = rng.choice(list("abcd"), 204)
    table["regime"] = np.where(t >= start, "c", np.where(t < 60, "a", "b"))
    table["y"] = table.x + jump * table.post + rng.normal(size=204)
    return table[:154], table[154:]


def event(seed, times=40, firms=20, lasting=1, effect=0):
    rng, (t, firm) = np.random.default_rng(seed), np.divmod(np.arange(times * firms), firms)
    table = pd.DataFrame({"t": t, "firm": firm, "x": rng.normal(size=len(t))})
    table["treated"], table["post"] = 1 * (firm < firms / 2), 1 * (t >= times - lasting)
    table["d"] = table.treated * table.post
    return table.assign(y=effect * table.d + rng.normal(size=firms)[firm] + rng.normal(size=len(t)))


@pytest.mark.parametrize(
    "options",
    [
        {"formula": "y ~ x + t + post"},
        {"formula": "y ~ x + regime"},
        {"formula": "y ~ x + I(t >= 146)"},
        {"formula": "y ~ x + post + shop + s(t)"},
        {"formula": "y ~ x + t + post", "l1": "auto"},
        {"target": "y", "features": ["x", "t", "post"], "degree": "auto"},
    ],
)
def test_a_late_step_is_forecast_about_as_well_as_the_noise_allows(options):
    fits = ((rw.fit(past, time="t", **options), new[:10]) for past, new in map(step, range(6)))
    assert np.mean([model.score(new).rmse for model, new in fits]) < 1.2


@pytest.mark.parametrize(("terms", "name"), [("d", "d"), ("treated * post", "treated:post")])
def test_a_treatment_in_the_last_year_is_not_shrunk(terms, name):
    for seed in range(8):
        table = event(seed, times=10, effect=5)
        model = rw.fit(table, formula=f"y ~ x + {terms} | firm + t", time="t")
        expected = smf.ols("y ~ x + d + C(firm) + C(t)", table).fit().params["d"]
        assert model.coefficients[name] == pytest.approx(expected, rel=0.03)
        assert f"starts late and has a clear effect: '{name}'" in str(model)


@pytest.mark.parametrize("streamed", [False, True])
def test_the_error_is_that_of_refits_without_the_fold_of_the_start(streamed, monkeypatch):
    past, _ = step(0, start=105)
    monkeypatch.setattr(sources, "LARGE_ROWS", 10 if streamed else 1000)
    errors = {}
    for end in range(14, 154, 14):
        fit = smf.ols("y ~ x + post" if end > 105 else "y ~ x", past[:end]).fit()
        errors[end] = np.mean((past.y - fit.predict(past))[end : end + 14] ** 2)
    model, given = (
        rw.fit(past, formula="y ~ x + post", time="t", alpha=0, cv=cv) for cv in (None, 10)
    )
    assert given.record.figures.cv_rmse == pytest.approx(np.mean([*errors.values()]) ** 0.5)
    del errors[98]
    assert model.record.figures.cv_rmse == pytest.approx(np.mean([*errors.values()]) ** 0.5)
    assert model.record.figures.cv == "9-fold forward in time"
    assert "Held out no fold that has the start of 'post'" in str(model)
    assert "Held out no fold" not in str(given)


def test_a_given_penalty_or_an_unclear_effect_frees_nothing():
    for past, options in (step(0)[0], {"alpha": 5}), (step(0, jump=0)[0], {}):
        assert "unpenalised" not in str(rw.fit(past, formula="y ~ x + post", time="t", **options))


def test_a_step_that_is_fitted_does_not_widen_forecasts():
    for past, new in (step(seed, start=80) for seed in range(8)):
        lower, upper = rw.fit(past, formula="y ~ x + post", time="t").prediction_interval(new[:4])
        assert np.mean(upper - lower) < 1.3 * 2 * 1.96


@pytest.mark.parametrize("lags", [0, 2])
def test_the_local_loss_is_what_the_sum_lacks_on_average(lags):
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.normal(size=40), rng.normal(size=40) * (np.arange(40) >= 32)])
    q, t = np.linalg.qr(X).Q, np.arange(40) // 4
    weights = toeplitz(np.maximum(1 - np.arange(10) / (lags + 1), 0))[t][:, t]
    expected = q.T @ (weights * (np.eye(40) - q @ q.T)) @ q
    grams = np.array([q[t == k].T @ q[t == k] for k in range(10)])
    assert np.eye(2) - local_loss(grams, lags + 1) == pytest.approx(expected)
    summed = windows(np.eye(10), lags)
    assert (summed.T @ summed)[t][:, t] == pytest.approx(weights)


@pytest.mark.parametrize("lasting", [1, 4])
def test_a_brief_treatment_has_about_its_true_error(lasting):
    tables = [event(seed, lasting=lasting) for seed in range(30)]
    fits = [rw.fit(each, formula="y ~ x + d | firm + t", time="t", alpha=0) for each in tables]
    true = np.sqrt(4 / 20 * (1 / lasting + 1 / (40 - lasting)))
    found = np.sqrt(np.mean([fit.record.terms[-1].standard_error ** 2 for fit in fits]))
    assert found == pytest.approx(true, rel=0.15)


@pytest.mark.parametrize("gap", [5, 80])
def test_a_gap_is_not_taken_for_the_start(gap):
    past, _ = step(0)
    past = past.assign(post=past.post.where(past.t != gap))
    model = rw.fit(past, "y", features=["x", "t", "post"], time="t")
    assert model.coefficients["post"] == pytest.approx(30, abs=1.5)
    assert model.record.figures.cv_rmse < 1.5


@pytest.mark.parametrize(("noise", "degree"), [(100, 1), (200, 1), (3, 2)])
def test_a_late_step_is_kept_among_many_terms(noise, degree):
    for seed in range(3):
        past = step(seed, jump=8)[0][["post", "t", "y"]]
        columns = pd.DataFrame(np.random.default_rng(seed + 9).normal(size=(154, noise)))
        model = rw.fit(past.join(columns.add_prefix("n")), "y", time="t", degree=degree)
        new = past[-8:].join(columns.add_prefix("n"))
        assert np.mean(model.predict(new)) == pytest.approx(new.y.mean(), abs=0.3)


def late_level(seed, levels, jump):
    rng, t = np.random.default_rng(seed), np.arange(25 * levels + 20)
    late = t >= 24.5 * levels - 5
    table = pd.DataFrame({"t": t, "x": rng.normal(size=len(t))})
    table["shop"] = np.where(late, "new", [f"s{k}" for k in t % levels])
    table["y"] = table.x + jump * late + rng.normal(size=len(t))
    return table[:-20], table[-20:]


@pytest.mark.parametrize("options", [{}, {"bands": False}])
@pytest.mark.parametrize("levels", [6, 40, 110])
def test_a_late_level_among_many_keeps_its_effect(levels, options):
    for seed in range(12 if levels < 10 else 2):
        past, new = late_level(seed, levels, 30)
        assert rw.fit(past, formula="y ~ x + shop", time="t", **options).score(new).rmse < 1.7
        past, _ = late_level(seed, levels, 0)
        assert "starts late" not in str(rw.fit(past, formula="y ~ x + shop", time="t", **options))


def test_outliers_in_rare_late_levels_free_nothing():
    for seed in range(4):
        rng, t = np.random.default_rng(seed), np.arange(1800) // 30
        table = pd.DataFrame(
            {"t": t, "k": rng.integers(0, 600, 1800), "y": rng.standard_t(3, 1800)}
        )
        table.loc[1799, ["k", "y"]] = 600, 15
        assert "starts late" not in str(rw.fit(table, formula="y ~ C(k)", time="t"))


def test_a_late_level_leaves_its_category_the_alpha_of_the_evidence():
    past, _ = late_level(0, 40, 10)
    timed, plain = (rw.fit(past, formula="y ~ x + shop", **roles) for roles in ({"time": "t"}, {}))
    assert timed.record.bands[1].alpha == pytest.approx(plain.record.bands[1].alpha, rel=1e-3)
    assert "Penalised 'shop' no more than the evidence does" in str(timed)
    assert "unpenalised" not in str(timed)


def test_batches_that_follow_lasting_noise_stay_penalised():
    for seed in range(10):
        past = late_level(seed, 12, 0)[0]
        walk = np.random.default_rng(seed + 50).normal(size=len(past)).cumsum()
        past = past.assign(batch=(past.t // 10).map("b{}".format), y=past.y + walk)
        assert "starts late" not in str(rw.fit(past, formula="y ~ x + batch", time="t"))


def test_a_large_category_alone_has_no_late_terms():
    model = rw.fit(event(0, times=5, firms=130), formula="y ~ C(firm)", time="t")
    assert "starts late" not in str(model)
    assert model.record.figures.cv == "4-fold forward in time"


def test_a_combination_that_is_constant_has_no_spread():
    for seed in range(20):
        X = np.eye(3)[np.random.default_rng(seed).integers(0, 3, 50)]
        summary = GramSummary.of(Block(X, X[:, :1], None, Identity(3), *[np.arange(50)] * 2))
        assert summary.mapped(lambda X: X @ np.ones((3, 1))).sd[0] == pytest.approx(0, abs=1e-7)


def test_a_gap_in_a_late_products_factor_does_not_erase_it():
    for seed in range(8):
        table = event(seed, times=10, effect=5)
        expected = smf.ols("y ~ x + d + C(firm) + C(t)", table.drop(3)).fit().params["d"]
        table["post"] = table.post.mask(table.index == 3)
        model = rw.fit(table, formula="y ~ x + treated:post | firm + t", time="t")
        assert model.coefficients["treated:post"] == pytest.approx(expected, rel=0.03)
