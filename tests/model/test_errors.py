"""What the user declares sets the standard errors, which are statsmodels'."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose
from scipy.signal import lfilter

import ridgewalk as rw
from ridgewalk.errors import InputError
from ridgewalk.model.reading import sources


def panel(seed=0):
    rng, firm, year = np.random.default_rng(seed), np.arange(2400) % 60, np.arange(2400) // 60
    shared = rng.normal(size=(2, 60))[:, firm] + rng.normal(size=(2, 40))[:, year]
    x, noise = shared + rng.normal(size=(2, 2400))
    return pd.DataFrame({"firm": firm, "year": year, "x": x, "y": x + noise, "w": 1 + firm % 3})


def series(rows=300, rho=0.8, seed=0):
    x, y = lfilter([1], [1, -rho], np.random.default_rng(seed).normal(size=(2, rows)))
    return pd.DataFrame({"t": np.arange(rows), "x": x, "y": y})


def figures(model, key):
    return [term[key] for term in model.to_dict()["terms"]]


@pytest.mark.parametrize(
    ("options", "kind", "more"),
    [
        ({"errors": "HC1"}, "HC1", {}),
        ({"errors": "Hc3"}, "HC3", {}),
        ({"group": "firm"}, "cluster", {"groups": panel().firm}),
        ({"group": ["firm", "year"]}, "cluster", {"groups": panel()[["firm", "year"]].to_numpy()}),
        ({"group": "firm", "errors": "classical"}, "nonrobust", {}),
        ({"lags": 3}, "HAC", {"maxlags": 3}),
    ],
    ids=str,
)
@pytest.mark.parametrize("streamed", [False, True])
def test_errors_are_statsmodels(options, kind, more, streamed, monkeypatch):
    monkeypatch.setattr(sources, "HELD_CELLS", 0 if streamed else sources.HELD_CELLS)
    table = panel()
    model = rw.fit(table, "y", features="x", weights="w", alpha=0, level=0.9, **options)
    peer = smf.wls("y ~ x", table, weights=table.w)
    peer = peer.fit(cov_type=kind, cov_kwds=more, use_t=True)
    assert_allclose(figures(model, "standard_error"), peer.bse, 1e-9)
    assert_allclose(figures(model, "p"), peer.pvalues, 1e-7)
    assert_allclose(figures(model, "upper"), peer.conf_int(0.1)[1], 1e-9)
    assert "90% from" in model.summary()


def test_the_workbench_has_the_same_errors():
    table = panel()
    problem = rw.Problem(table[["x"]], table.y)
    for given, options in [
        ({"groups": table[["firm", "year"]]}, {"group": ["firm", "year"]}),
        ({"errors": "HAC"}, {"errors": "hac"}),
        ({"errors": "hc1"}, {"errors": "hc1"}),
    ]:
        model = rw.fit(table, "y", features="x", alpha=0, **options)
        assert_allclose(
            rw.infer(problem, **given).standard_errors, figures(model, "standard_error")
        )


def test_time_is_a_feature_and_orders_the_rows():
    table = series().eval("y = y + t / 10")
    model = rw.fit(table.sample(frac=1, random_state=0), "y", time="t", alpha=0)
    found = model.to_dict()
    peer = smf.ols("y ~ t + x", table).fit(cov_type="HAC", cov_kwds={"maxlags": found["lags"]})
    assert found["errors"] == "hac"
    given = rw.fit(table.sample(frac=1, random_state=0), "y", time="t", alpha=0, lags=found["lags"])
    assert_allclose(figures(given, "standard_error"), peer.bse, 1e-9)
    in_order = rw.infer(rw.Problem(table[["t", "x"]], table.y), "hac")
    assert_allclose(figures(model, "standard_error"), in_order.standard_errors, 1e-9)
    assert f"a chosen lag of {found['lags']} steps of" in model.summary()
    assert rw.fit(series(rho=0), "y", time="t", alpha=0).to_dict()["lags"] < found["lags"] / 3
    assert list(rw.fit(table, "y", time="t", exclude="t").coefficients) == ["x"]


def test_rows_of_one_time_are_summed_first():
    table = panel()
    model = rw.fit(table, "y", features="x", time="year", lags=2, alpha=0)
    more = {"time": table.year.to_numpy(), "maxlags": 2, "use_correction": False}
    peer = smf.ols("y ~ x", table).fit(cov_type="hac-groupsum", cov_kwds=more)
    assert_allclose(figures(model, "standard_error"), peer.bse, 1e-9)


@pytest.mark.parametrize("declared", [{"group": "firm"}, {"time": "year"}])
def test_ridge_intervals_widen_as_those_of_least_squares_do(declared):
    table = panel()
    tuned, plain = (rw.fit(table, "y", features="x", alpha=a, **declared) for a in (1e-6, 0))
    assert tuned.standard_errors["x"] == pytest.approx(plain.standard_errors["x"], 0.05)
    assert tuned.standard_errors["x"] > 2 * rw.fit(table, "y", features="x").standard_errors["x"]


def test_only_a_given_lag_is_too_small_for_few_times():
    rejected = []
    for table in (series(20, 0.5, seed) for seed in range(80)):
        chosen, given = (rw.fit(table, "y", time="t", alpha=0, lags=lags) for lags in (None, 2))
        assert "often too small" in str(given)
        assert "often too small" not in str(chosen)
        rejected.append([np.less(figures(fit, "p")[1:], 0.05) for fit in (chosen, given)])
    chosen, given = np.mean(rejected, axis=(0, 2))
    assert chosen <= 0.08 < 0.15 < given


def test_a_random_walk_is_named_and_its_changes_are_not():
    table = series(rho=1)
    assert "Fitting the changes" in rw.fit(table, "y", time="t", alpha=0).summary()
    assert not rw.fit(table.diff().assign(t=table.t), "y", time="t", alpha=0).record.warnings


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"errors": "hc9"}, "Give one of classical, hc1"),
        ({"errors": "hc1", "alpha": 1}, "for least squares"),
        ({"group": ["firm", "year", "w"]}, "or two"),
        ({"group": "firm", "lags": 2}, "need their times"),
        ({"group": "firm", "errors": "cluster", "lags": 2}, 'lags is for errors="hac"'),
        ({"time": "year", "lags": 40}, "there are 40 times"),
        ({"level": 95}, "below 1"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(InputError, match=message):
        rw.fit(panel(), "y", **{"alpha": 0} | options)
