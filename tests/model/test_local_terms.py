"""Terms that are fitted within one group, of which clustered errors know nothing."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose
from scipy.signal import lfilter

import ridgewalk as rw


def panel(seed, rho=0.0, firms=40, times=12):
    rng, (firm, t) = np.random.default_rng(seed), np.divmod(np.arange(firms * times), times)
    noise = lfilter([1], [1, -rho], rng.normal(size=(firms, times + 50)))[:, 50:].ravel()
    x, names = rng.normal(size=len(t)), [f"f{k:02}" for k in firm]
    return pd.DataFrame({"firm": names, "state": firm // 2, "t": t, "x": x, "y": x + noise})


@pytest.mark.parametrize(
    ("formula", "group", "rho"),
    [
        ("y ~ x + firm", "firm", 0),
        ("y ~ x + firm", "firm", 0.6),
        ("y ~ x * firm", "firm", 0),
        ("y ~ x + firm", "state", 0),
        ("y ~ x * firm", "state", 0),
        ("y ~ x + firm", ["firm", "t"], 0),
        ("y ~ x + firm | t", "firm", 0),
        ("y ~ x | firm", "firm", 0.6),
    ],
)
def test_firms_that_are_alike_are_seldom_told_apart_and_their_means_are_covered(
    formula, group, rho
):
    rejected, covered = [], []
    for table in (panel(seed, rho, times=24) for seed in range(25)):
        model = rw.fit(table, formula=formula, group=group, alpha=0)
        rejected += [term.p < 0.05 for term in model.record.terms if "firm[" in term.name]
        lower, upper = model.mean_interval(table)
        covered.append((lower < table.x) & (table.x < upper))
    assert sum(rejected) <= 0.08 * len(rejected)
    assert 0.92 < np.mean(covered) < 0.99


@pytest.mark.parametrize("rho", [0, 0.6])
def test_terms_for_the_firms_agree_with_absorbing_them(rho):
    table = panel(0, rho)
    own, absorbed = (rw.fit(table, formula=f"y ~ x {s} firm", group="firm", alpha=0) for s in "+|")
    widths = (np.diff(model.mean_interval(table), axis=0) for model in (own, absorbed))
    assert_allclose(*widths, rtol=0.03)
    assert "Each term of 'firm' is fitted within one group" in str(own)
    assert ("rows that follow each other" in str(own)) == bool(rho)
    assert not own.record.warnings


def test_so_are_the_slopes_of_firms_that_have_no_level_of_their_own():
    fits = (rw.fit(panel(s), formula="y ~ x:firm", group="state", alpha=0) for s in range(10))
    assert 0.92 < np.mean([t.lower < 1 < t.upper for m in fits for t in m.record.terms]) < 0.99


def test_other_terms_keep_statsmodels_errors_and_so_do_all_if_the_kind_is_named():
    table = panel(0)
    groups = {"groups": pd.factorize(table.firm)[0]}
    expected = smf.ols("y ~ x + firm", table).fit(cov_type="cluster", cov_kwds=groups).bse
    options = {"formula": "y ~ firm + x", "group": "firm", "alpha": 0}
    assert rw.fit(table, **options).standard_errors["x"] == pytest.approx(expected["x"])
    named = rw.fit(table, errors="cluster", **options)
    assert_allclose(named.to_frame()["standard_error"], expected)
    assert "far too small, as each term is fitted within one group" in str(named)
    assert "too small" not in str(rw.fit(table, **options | {"alpha": None}))


def test_the_order_of_the_rows_does_not_set_the_error_of_a_groups_own_slope():
    noise = lfilter([0.6], [1, -0.8], np.random.default_rng(0).normal(size=(20, 40))).ravel()
    firm, t = np.divmod(np.arange(800), 40)
    table = pd.DataFrame({"firm": [f"f{k}" for k in firm], "t": t, "y": noise})
    options = {"formula": "y ~ firm + firm:t", "alpha": 0, "group": "firm"}
    in_order = rw.fit(table, **options).standard_errors
    shuffled = rw.fit(table.sample(frac=1, random_state=0), **options).standard_errors
    classical = rw.fit(table, **options, errors="classical").standard_errors
    assert shuffled == pytest.approx(in_order)
    assert shuffled["firm[f3]:t"] > 2 * classical["firm[f3]:t"]
