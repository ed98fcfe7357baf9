"""What the data leave open: new levels, dependent columns, and columns that levels absorb."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.stats import norm
from statsmodels.datasets import co2

import ridgewalk as rw

pytestmark = pytest.mark.filterwarnings("ignore::ridgewalk.errors.RidgewalkWarning")


def shops(rows=120, count=5, seed=0, between=1.0):
    rng, shop = np.random.default_rng(seed), np.arange(rows) % count
    table = pd.DataFrame(rng.normal(size=(rows, 2)), columns=["a", "b"])
    y = table.a + table.b + between * rng.normal(size=count)[shop] + rng.normal(size=rows)
    return table.assign(shop=[f"shop {i}" for i in shop], y=y)


def half_widths(model, table):
    lower, upper = model.prediction_interval(table)
    return (upper - lower) / 2


def test_a_new_level_is_covered_after_only_two():
    new, covered = {"a": [0.0], "b": [0.0], "shop": ["new"]}, []
    for seed in range(40):
        lower, upper = rw.fit(shops(40, 2, seed, 2), "y", alpha=0).prediction_interval(new)
        covered.append(np.diff(norm.cdf([lower[0], upper[0]], scale=np.hypot(2, 1))))
    assert 0.92 < np.mean(covered) < 0.98


@pytest.mark.parametrize(
    "options",
    [
        {"alpha": 0},
        {"alpha": 0, "absorb": "shop"},
        {"alpha": 0, "smooth": "b"},
        {"unpenalized": ["a", "twice"]},
    ],
)
def test_free_dependent_columns_leave_only_the_rows_that_break_them_open(options):
    table = shops().eval("twice = 2 * a")
    new = pd.DataFrame({"a": 1.0, "b": 0.0, "twice": [2, 30] * 2})
    new["shop"] = ["shop 1", "shop 1", "new", "new"]
    model = rw.fit(table, "y", **options)
    assert model.standard_errors["a"] is None
    assert np.isinf(half_widths(model, new)[[1, 3]]).all()
    alone = options | {"unpenalized": "a"} if "unpenalized" in options else options
    expected = half_widths(rw.fit(table, "y", exclude="twice", **alone), new)
    assert_allclose(half_widths(model, new)[[0, 2]], expected[[0, 2]], 1e-3)


def test_a_new_level_may_bring_its_own_value_of_a_column_of_the_levels():
    table = shops().assign(area=np.arange(120) % 5 * 1.5)
    new = table.head(2).assign(area=4.0, shop=["shop 1", "new"])
    found = half_widths(rw.fit(table, "y", alpha=0), new)
    assert np.isfinite(found).tolist() == [False, True]


@pytest.mark.parametrize("period", [5, 3])
@pytest.mark.parametrize("options", [{}, {"unpenalized": "area"}, {"l1": 0.01}], ids=str)
def test_a_column_that_the_levels_absorb_is_left_out(period, options):
    table = shops().assign(year=np.arange(120) % 3, area=np.arange(120) % period * 1.5)
    model = rw.fit(table.eval("y = y + area"), "y", absorb=["shop", "year"], **options)
    assert list(model.coefficients) == ["a", "b"]
    assert "absorbed levels account for: 'area'" in model.summary()


def test_dependent_columns_have_no_interval_for_their_effects_or_in_a_table():
    model = rw.fit(shops().eval("twice = 2 * a"), "y", alpha=0)
    effects = model.effects()
    assert np.isnan(effects["a"].lower[[0, -1]]).all()
    assert np.isfinite(effects["b"].lower).all()
    assert rw.table(model).count("(n/a)") == 2


def test_roles_may_be_columns_that_are_named_by_numbers():
    table = shops().assign(t=np.arange(120) // 2, w=1 + np.arange(120) % 3)
    table = table[["t", "a", "b", "w", "y"]]
    named = rw.fit(table, "y", time="t", weights="w", alpha=0)
    numbered = rw.fit(table.set_axis(range(5), axis=1), 4, time=0, weights=3, alpha=0)
    for key in "errors", "cv", "cv_rmse", "f":
        assert numbered.to_dict()[key] == named.to_dict()[key]


def test_the_nested_error_predicts_a_lacking_level_as_a_refit_does_without_an_intercept():
    table = shops(40).eval("y = y + 5")
    table.loc[:5, "shop"] = list("UVWXYZ")
    model, errors = rw.fit(table, "y", fit_intercept=False), []
    folds = model.fit.posed.rows.collect(model.fit.posed.folds.label)
    for fold in range(10):
        again = rw.fit(table[folds != fold], "y", fit_intercept=False)
        errors += list(again.predict(table[folds == fold]) - table.y[folds == fold])
    nested = model.to_dict()["nested_rmse"]
    assert nested == pytest.approx(np.sqrt(np.mean(np.square(errors))), 1e-4)


def test_absorbing_states_beside_their_shops_changes_no_clustered_error():
    table = shops(240, 24).assign(state=np.arange(240) % 8)
    plain, both = (
        rw.fit(table, "y", alpha=0, group="state", absorb=absorb)
        for absorb in ("shop", ["shop", "state"])
    )
    assert both.standard_errors == pytest.approx(plain.standard_errors)


def test_two_groups_with_absorbed_levels_are_corrected_by_the_smaller_count():
    """As fixest does. The shops are nested in the first group, and so count as one parameter."""
    table = shops(240, 24).assign(day=np.arange(240) // 40)
    model = rw.fit(table, "y", alpha=0, absorb="shop", group=["shop", "day"])
    within = table[["a", "b", "y"]] - table.groupby("shop")[["a", "b", "y"]].transform("mean")
    pull = np.linalg.pinv(within[["a", "b"]])
    residual = within.y - within[["a", "b"]] @ (pull @ within.y)
    table["score"] = pull[0] * residual
    shop, day, both = (
        (table.groupby(by).score.sum() ** 2).sum() for by in ("shop", "day", ["shop", "day"])
    )
    variance = (shop + day - both) * 6 / 5 * 239 / (240 - 3)
    assert model.standard_errors["a"] == pytest.approx(np.sqrt(variance))


def saved_table():
    """Made without a random generator, whose stream may change."""
    i = np.arange(96)
    table = pd.DataFrame({"x": np.sin(i * 1.7) * 2, "z": np.cos(i * 0.9), "town": i % 12})
    table = table.assign(shop=[f"shop {k}" for k in i % 24], kind=[f"kind {k}" for k in i % 5])
    noise = np.sin(i**2 * 0.37) / 3
    return table.assign(y=table.x**2 + table.z + np.sin(i % 24) + i % 5 / 2 + noise)


def test_files_of_format_version_2_still_open(request):
    """It holds the fit of `saved_table` with smooth="x", absorb="shop" and group="town"."""
    model, table = rw.load(request.path.with_name("saved") / "model-2.json"), saved_table()
    record = model.record
    assert [band.kind for band in record.bands] == ["terms", "category", "curve"]
    assert record.encoding.coded.name == "shop"
    assert record.spread.meat

    # The same penalised least squares, from the file's knots and alphas but not its coefficients.
    alphas = [band.alpha for band in record.bands]
    shop, kind = (pd.get_dummies(table[name]).to_numpy(float) for name in ("shop", "kind"))
    X = np.column_stack([shop, table.x, table.z, kind, record.splines[0](table.x.to_numpy())])
    ridge = [0] * 24 + list(alphas[0] * table[["x", "z"]].var(ddof=0))
    ridge += [alphas[1]] * 5 + [alphas[2]] * 8
    fitted = X @ np.linalg.solve(X.T @ X + np.diag(ridge), X.T @ table.y)
    assert_allclose(model.predict(table), fitted, rtol=1e-8)

    new = table.head(3).assign(shop=["shop 0", "new", "shop 2"], z=[1, 0, np.nan])
    when_saved = [[0.3856059, 2.6480077, 0.820161], [1.5958452, 6.2106962, 3.9266144]]
    assert_allclose(model.prediction_interval(new), when_saved, atol=1e-6)


def test_forecasts_are_as_unsure_as_those_of_the_past_proved(tmp_path):
    data = co2.load_pandas().data.reset_index(names="date").dropna()
    coverage = []
    for year in range(1976, 2001, 4):
        past = data[data.date < str(year)]
        model = rw.fit(past, formula="co2 ~ s(date) + season(date)", time="date")
        model.save(tmp_path / "m.json")
        coverage.append(rw.load(tmp_path / "m.json").score(data[len(past) :][:104]).coverage)
    assert 0.92 < np.mean(coverage) < 0.99  # two thirds, by the model's own variances
    assert 0.93 < model.score(past).coverage < 0.98


def test_a_sound_trend_is_forecast_as_least_squares_does():
    table = shops(330).assign(t=np.arange(330))
    timed, plain = (
        rw.fit(table[:300], formula="y ~ a + b + shop + t", alpha=0, time=time)
        for time in ("t", None)
    )
    assert_allclose(half_widths(timed, table[300:]), half_widths(plain, table[300:]), 0.06)


@pytest.mark.parametrize("options", [{}, {"alpha": 0}])
def test_the_nested_error_chooses_the_degree_again_as_refits_would(options):
    rng = np.random.default_rng(2)
    table = pd.DataFrame({"x": rng.uniform(-1, 1, 40)})
    table["y"] = np.sin(3 * table.x) + 0.4 * rng.normal(size=40)
    model = rw.fit(table, "y", degree="auto", **options)
    fold = model.fit.posed.rows.collect(model.fit.posed.folds.label)
    refits = [rw.fit(table[fold != k], "y", degree="auto", **options) for k in range(10)]
    misses = [fit.predict(table[fold == k]) - table.y[fold == k] for k, fit in enumerate(refits)]
    assert len({fit.record.degree for fit in refits}) > 1
    expected = np.sqrt(np.mean(np.concatenate(misses) ** 2))
    assert model.record.figures.nested_rmse == pytest.approx(expected, rel=1e-3)
