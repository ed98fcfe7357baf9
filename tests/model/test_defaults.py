"""Gaps, intervals, held-out errors and findings, with default settings."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose
from scipy.signal import lfilter

import ridgewalk as rw
from ridgewalk.errors import InputError

pytestmark = pytest.mark.filterwarnings("ignore::ridgewalk.errors.RidgewalkWarning")


def sample(rows=400, seed=0):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(
        rng.normal(size=(rows, 3)) + rng.normal(size=(rows, 1)), columns=list("abc")
    )
    return table.assign(y=table @ [3, 2, 0] + rng.normal(size=rows))


def with_gaps(table, column, share):
    return table.assign(**{column: table[column].mask(np.arange(len(table)) % 10 < 10 * share)})


def covered(model, table):
    lower, upper = model.prediction_interval(table)
    return np.mean((lower <= table.y) & (table.y <= upper))


def test_least_squares_drops_rows_with_gaps_and_ridge_says_that_it_filled_them():
    table = with_gaps(sample(), "a", 0.3)
    model, peer = rw.fit(table, "y", alpha=0), smf.ols("y ~ a + b + c", table).fit()
    assert_allclose([model.intercept, *model.coefficients.values()], peer.params)
    assert "Dropped 120 rows" in model.summary()
    assert not model.record.findings
    for filled in rw.fit(table, "y"), rw.fit(table, "y", alpha=0, missing="keep"):
        assert filled.to_dict()["rows_used"] == 400
        assert "no measure of their own effects" in filled.summary()
    assert (
        abs(rw.fit(table, "y", missing="drop").coefficients["c"]) < 0.1 < filled.coefficients["c"]
    )


def test_losing_most_rows_is_refused_with_remedies_that_work():
    table = with_gaps(with_gaps(sample(), "c", 0.6), "a", 0.1)
    with pytest.raises(InputError, match=r"leave 160 of 400.*'c' \(240 rows\), 'a' \(40 rows\)"):
        rw.fit(table, "y", alpha=0)
    remedies = {"exclude": "c"}, {"missing": "drop"}, {"missing": "keep"}
    assert [rw.fit(table, "y", alpha=0, **r).to_dict()["rows_used"] for r in remedies] == [
        360,
        160,
        400,
    ]


@pytest.mark.parametrize("options", [{}, {"alpha": 0}, {"degree": 2}, {"smooth": "auto"}], ids=str)
@pytest.mark.parametrize("trained", [0, 0.3])
def test_intervals_widen_by_what_a_gap_hides(options, trained, tmp_path):
    rw.fit(with_gaps(sample(1500), "a", trained), "y", **options).save(tmp_path / "m.json")
    model, new = rw.load(tmp_path / "m.json"), sample(3000, seed=1)
    for blank in [], ["a"], ["a", "b"]:
        assert 0.92 < covered(model, new.assign(**dict.fromkeys(blank, np.nan))) < 0.98, blank


def test_a_gap_that_means_something_widens_nothing():
    table = with_gaps(sample(1000), "a", 0.3)
    table["y"] = 3 * table.a.fillna(-5) + np.random.default_rng(1).normal(size=1000)
    lower, upper = rw.fit(table, "y").prediction_interval(table[:10])
    assert_allclose(upper - lower, 2 * 1.96, 0.15)


@pytest.mark.parametrize(
    "options", [{}, {"alpha": 0}, {"alpha": 300}, {"alpha": 0, "absorb": "shop"}]
)
@pytest.mark.parametrize("levels", [60, 200])
def test_intervals_widen_by_the_spread_between_levels(options, levels):
    table, shop = sample(4000), np.append(np.arange(1000) % levels, levels + np.arange(3000))
    table["y"] += 3 * np.random.default_rng(2).normal(size=4000)[shop]
    table["shop"] = [f"s{i}" for i in shop]
    model = rw.fit(table[:1000], "y", **options)
    assert 0.92 < covered(model, table[1000:]) < 0.985
    assert 0.92 < covered(model, table[1000:].assign(shop=None)) < 0.985


def test_a_row_that_the_fit_cannot_determine_has_no_bounds():
    table = sample().eval("c = 1e6 + a - 2 * b")
    new = pd.DataFrame({"a": [1.0, 1], "b": [50.0, 50], "c": [1e6 - 99, 1e6 - 98]})
    inference = rw.infer(rw.Problem(table[list("abc")], table.y))
    for fitted in rw.fit(table, "y", alpha=0), inference:
        lower, upper = fitted.prediction_interval(new)
        peer = smf.ols("y ~ a + b", table).fit().get_prediction(new[:1]).conf_int(obs=True)
        assert_allclose([lower[0], upper[0]], peer[0], 1e-6)
        assert (lower[1], upper[1]) == (-np.inf, np.inf)


def test_one_bad_cell_does_not_choose_alpha_and_is_named():
    table = sample(600)
    table.loc[7, "b"] = 300
    tuned, plain = rw.fit(table, "y"), rw.fit(table, "y", alpha=0)
    assert tuned.to_dict()["chosen_by"] == "evidence"
    assert_allclose(tuned.coefficients["a"], plain.coefficients["a"], 0.01)
    assert_allclose(tuned.standard_errors["a"], plain.standard_errors["a"], 0.05)
    for model in tuned, plain, rw.fit(table, "y", l1=0.01):
        assert "'b' in row 8 is 300, which lies about 2" in model.summary()
    assert not rw.fit(table.drop(index=7), "y").record.findings
    assert (
        "'y' in row 3 is 90,"
        in rw.fit(sample().assign(y=lambda t: t.y.mask(t.index == 2, 90)), "y").summary()
    )


def test_a_far_value_that_follows_the_line_is_data():
    table = sample()
    table.loc[0, ["a", "y"]] += [20, 60]
    model = rw.fit(table, "y")
    assert not model.record.findings
    assert model.coefficients["a"] == pytest.approx(3, abs=0.1)


def test_a_leak_is_named():
    table = sample()
    assert "'net' alone accounts for 99" in rw.fit(table.eval("net = y - c / 10"), "y").summary()
    assert "made of 'a', 'rest'." in rw.fit(table.eval("rest = y - 2 * a"), "y", alpha=0).summary()


def test_residuals_that_follow_each_other_are_named_until_time_is_declared():
    table = sample().assign(t=range(400))
    table["y"] += lfilter([1], [1, -0.7], np.random.default_rng(3).normal(size=400))
    residuals = smf.ols("y ~ a + b + c + t", table).fit().resid.to_numpy()
    correlation = residuals[1:] @ residuals[:-1] / (residuals @ residuals)
    assert f"(correlation {correlation:.2f})" in rw.fit(table, "y", alpha=0).summary()
    assert not rw.fit(table, "y", alpha=0, time="t").record.findings


def rare_levels(rows=60):
    towns = [*"UVW", "X", "X", *np.resize(["M", "N", "O"], rows - 5)]
    table = sample(rows).assign(town=towns, open=["no", *["yes"] * (rows - 1)])
    return table.assign(y=table.y + 20 * (table.town == "M"))


def with_outlier():
    table = sample(50)
    table.loc[0, "a"] = 60
    return table


@pytest.mark.parametrize(
    ("table", "options"),
    [
        (with_outlier(), {"alpha": 3}),
        (sample(12), {"alpha": 20}),
        (rare_levels(), {"alpha": 0}),
        (rare_levels().replace({"U": "A"}), {"alpha": 0, "degree": 2}),
        (rare_levels(), {"alpha": 2, "standardize": False}),
        (rare_levels().replace({"U": "A"}), {"alpha": 0, "cv": 4}),
        (rare_levels(), {"l1": 0.05, "cv": 3}),
    ],
)
def test_the_held_out_error_is_what_refits_predict(table, options):
    model, errors = rw.fit(table, "y", **options), []
    posed = model.fit.posed
    folds = posed.rows.collect(posed.folds.label) if "cv" in options else np.arange(len(table))
    for fold in np.unique(folds):
        again = rw.fit(table[folds != fold], "y", **options | {"cv": 2})
        errors += list(again.predict(table[folds == fold]) - table.y[folds == fold])
    assert model.to_dict()["cv_rmse"] == pytest.approx(np.sqrt(np.mean(np.square(errors))), 0.005)


def test_powers_that_only_repeat_lower_ones_are_not_terms():
    table = sample()[["a", "y"]].assign(treat=np.arange(400) % 2, dose=np.arange(400) % 3 * 5.0)
    model = rw.fit(table, "y", alpha=0, degree=3)
    assert {"a treat", "a^2 treat", "dose^2", "treat dose^2"} < set(model.coefficients)
    assert not [name for name in model.coefficients if "treat^" in name or "dose^3" in name]
    assert model.to_dict()["rank"] == len(model.coefficients) == 14


@pytest.mark.parametrize("periods", [3, 4])
def test_the_degree_goes_on_for_a_curve_with_many_swings(periods):
    for rng in map(np.random.default_rng, range(2)):
        x = rng.uniform(size=500)
        y = np.sin(2 * np.pi * periods * x) + rng.normal(0, 0.3, 500)
        assert rw.fit({"x": x, "y": y}, "y", degree="auto").record.figures.nested_rmse < 0.36
