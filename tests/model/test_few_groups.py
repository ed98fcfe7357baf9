"""Tests and intervals hold where a few groups carry a term."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose
from scipy import stats
from scipy.signal import lfilter
from statsmodels.datasets import grunfeld

import ridgewalk as rw
from ridgewalk.inference import jackknife
from ridgewalk.model.reading import sources


def traits(seed, firms, count=2):
    rng, firm = np.random.default_rng(seed), np.arange(6 * firms) % firms
    table = pd.DataFrame(rng.normal(size=(firms, count))[firm]).add_prefix("x")
    return table.assign(firm=firm, y=rng.normal(size=firms)[firm] + rng.normal(size=len(firm)))


def investment(seed):
    """Grunfeld's design, with lasting noise that grows with the firm, and no effects."""
    table = grunfeld.load_pandas().data
    noise = lfilter([1], [1, -0.5], np.random.default_rng(seed).normal(size=(11, 20))).ravel()
    size = table.groupby("firm").invest.transform("mean") ** 0.6
    return table.assign(y=noise * size, x0=table.value, x1=table.capital)


def by_refits(table, formula, term):
    """The half-width of the jackknife's interval."""

    def fit(rows):
        return smf.wls(formula, rows, weights=rows.w).fit()

    whole, firms = fit(table), table.firm.unique()
    moves = [fit(table[table.firm != k]).params[term] - whole.params[term] for k in firms]
    pull = pd.DataFrame(np.linalg.pinv(whole.model.wexog).T, columns=whole.params.index)
    pull = pull[term].groupby(table.firm)
    each = pull.sum() ** 2 + pull.apply(lambda own: own @ own)
    dof = min(each.sum() ** 2 / (each**2).sum() + 1, len(firms) - 1)
    return stats.t.ppf(0.975, dof) * np.sqrt((len(firms) - 1) * np.mean(np.square(moves)))


@pytest.mark.parametrize("streamed", [False, True])
def test_an_interval_is_that_of_refits_without_each_group(streamed, monkeypatch):
    monkeypatch.setattr(sources, "HELD_CELLS", 0 if streamed else sources.HELD_CELLS)
    monkeypatch.setattr(jackknife, "CELLS", 20 if streamed else jackknife.CELLS)  # several passes
    table = traits(0, 20, 1).assign(w=lambda t: 1 + t.index % 3)
    model = rw.fit(table, "y", group="firm", weights="w", alpha=0)

    whole = smf.wls("y ~ x0", table, weights=table.w)
    whole = whole.fit(cov_type="cluster", cov_kwds={"groups": table.firm})
    half = by_refits(table, "y ~ x0", "x0")
    term = model.to_frame().loc["x0"]
    assert term.standard_error == pytest.approx(whole.bse.x0, 1e-9)
    assert term.upper - term.coefficient == pytest.approx(half, 1e-6)


@pytest.mark.parametrize(
    ("simulate", "formula"),
    [
        (lambda seed: traits(seed, 6), "y ~ x0 + x1"),
        (lambda seed: traits(seed, 60, 20), "y ~ . - firm"),
        (investment, "y ~ x0 + x1 | firm + year"),
    ],
    ids=["six firms", "many traits", "Grunfeld"],
)
def test_true_nulls_are_seldom_rejected(simulate, formula):
    rejected = {None: [], "cluster": []}
    for table in map(simulate, range(60)):
        for kind, found in rejected.items():
            model = rw.fit(table, formula=formula, group="firm", alpha=0, errors=kind)
            found.append(np.append(model.to_frame().p[["x0", "x1"]], model.to_dict()["f_p"]) < 0.05)
    assert np.mean(rejected[None]) <= 0.08 < 0.15 < np.mean(rejected["cluster"])


@pytest.mark.parametrize("streamed", [False, True])
def test_absorbed_levels_that_cross_the_groups_are_refitted_too(streamed, monkeypatch):
    monkeypatch.setattr(sources, "HELD_CELLS", 0 if streamed else sources.HELD_CELLS)
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(150, 2)) ** [3, 1], columns=["x", "y"])
    table = table.assign(firm=rng.integers(4, size=150), day=rng.integers(20, size=150))
    term = rw.fit(table, formula="y ~ x | day", group="firm", alpha=0).to_frame().loc["x"]
    half = by_refits(table.assign(w=1), "y ~ x + C(day)", "x")
    assert term.upper - term.coefficient == pytest.approx(half, 1e-6)


def test_the_workbench_widens_the_same_errors():
    table = pd.DataFrame(few_treated(0, 1, 50))
    model = rw.fit(table, "y", group="firm", alpha=0).to_frame()
    found = rw.infer(rw.Problem(table[["x", "treated"]], table.y), groups=table.firm)
    assert_allclose([found.standard_errors, found.p], [model.standard_error, model.p], 1e-7)


def test_a_real_effect_is_still_found():
    tables = (traits(seed, 20).eval("y = y + x0") for seed in range(30))
    fits = (rw.fit(table, "y", group="firm", alpha=0) for table in tables)
    assert np.mean([fit.to_frame().lower.x0 > 0 for fit in fits]) > 0.7


def test_a_joint_test_of_many_terms_allows_for_their_number():
    rejected = []
    for rng in map(np.random.default_rng, range(60)):
        table = pd.DataFrame(rng.normal(size=(400, 25))).add_prefix("x")
        table = table.assign(y=rng.normal(size=400), firm=np.arange(400) % 50)
        fits = (rw.fit(table, "y", group="firm", alpha=0, errors=e) for e in (None, "cluster"))
        rejected.append([fit.to_dict()["f_p"] < 0.05 for fit in fits])
    default, named = np.mean(rejected, axis=0)
    assert default <= 0.08 < 0.3 < named


@pytest.mark.parametrize("level", [0.8, 0.95])
def test_every_route_gives_the_same_test(level, tmp_path):
    table = traits(1, 9)
    model = rw.fit(table, "y", group="firm", alpha=0, level=level)
    model.save(tmp_path / "model.json")
    term, loaded = model.to_frame().loc["x0"], rw.load(tmp_path / "model.json")
    test = loaded.test("x0")
    assert_allclose([test.p, test.lower, test.t], [term.p, term.lower, term.t], 1e-7)
    assert test.p == pytest.approx(2 * stats.t.sf(abs(term.t), test.df_denominator))
    assert f"{test.df_denominator:.2g} for 'x0'" in loaded.summary()
    assert "For the usual ones, give" in loaded.summary()
    usual = rw.fit(table, "y", group="firm", alpha=0, errors="cluster")
    assert usual.test("x0").df_denominator == 8
    assert loaded.test("x0, x1").p == pytest.approx(model.to_dict()["f_p"])
    problem = rw.Problem(table[["x0", "x1"]], table.y)
    assert_allclose(rw.infer(problem, groups=table.firm, level=level).p, model.to_frame().p, 1e-7)
    effect = loaded.effects("x0")["x0"]
    slopes = (effect.upper - effect.value)[[0, -1]] / np.abs(effect.value[[0, -1]])
    assert_allclose(slopes, (term.upper - term.coefficient) / abs(term.coefficient), 1e-6)


def test_the_interval_for_the_mean_at_the_origin_is_the_intercepts():
    model = rw.fit(traits(1, 9), "y", group="firm", alpha=0)
    ends = model.mean_interval({"x0": [0.0], "x1": [0.0]})
    assert_allclose(np.ravel(ends), model.to_frame().loc["intercept", ["lower", "upper"]], 1e-7)


def test_terms_that_fit_each_groups_mean_get_no_vanishing_error():
    table = traits(0, 3)
    clustered = rw.fit(table, "y", group="firm", alpha=0).standard_errors["x0"]
    assert clustered >= 0.99 * smf.ols("y ~ x0 + x1", table).fit().bse.x0


@pytest.mark.parametrize(("groups", "named"), [(30, True), (39, True), (40, False)])
def test_too_few_groups_are_allowed_for_or_named(groups, named):
    x, y = np.random.default_rng(0).normal(size=(2, 10 * groups))
    table = {"x": x, "y": y, "firm": np.arange(len(x)) % groups}
    model = rw.fit(table, "y", group="firm", alpha=0, errors="cluster")
    assert (f"With only {groups} groups" in model.summary()) == named
    default = rw.fit(table, "y", group="firm", alpha=0)
    assert not default.record.warnings
    assert ("follow a jackknife" in default.summary()) == named


def few_treated(seed, treated, firms):
    rng, firm = np.random.default_rng(seed), np.arange(5 * firms) % firms
    x, y = rng.normal(size=(2, len(firm)))
    return {
        "x": x,
        "treated": 1 * (firm < treated),
        "firm": firm,
        "y": y + rng.normal(size=firms)[firm],
    }


@pytest.mark.parametrize(
    ("treated", "firms"), [(1, 50), (4, 50), (7, 50), (2, 30), (1, 2100), (3, 2100)]
)
def test_a_null_treatment_of_a_few_groups_is_seldom_rejected(treated, firms):
    wrong, spilt = {None: 0, "cluster": 0}, []
    for table in (few_treated(seed, treated, firms) for seed in range(60)):
        fits = {kind: rw.fit(table, "y", group="firm", alpha=0, errors=kind) for kind in wrong}
        for kind, model in fits.items():
            wrong[kind] += model.record.terms[1].p < 0.05
        widened = fits[None].standard_errors["treated"] > fits["cluster"].standard_errors["treated"]
        assert widened or treated > 1
        assert ("'treated' allow for resting on a few groups" in str(fits[None])) == widened
        assert "often too small" in str(fits["cluster"])
        spilt.append(fits[None].standard_errors["x"] / fits["cluster"].standard_errors["x"])
    assert np.mean(spilt) < 1.1
    assert wrong[None] <= 4 < wrong["cluster"]


@pytest.mark.parametrize("alpha", [0, None])
def test_a_term_of_one_group_leaves_the_other_rows_their_intervals(alpha):
    table = pd.DataFrame(few_treated(0, 1, 200))
    rest = table[table.treated == 0]
    fits = (
        rw.fit(table, "y", group="firm", alpha=alpha, features=f) for f in ("x", ["x", "treated"])
    )
    without, beside = (np.diff(fit.prediction_interval(rest), axis=0) for fit in fits)
    assert_allclose(beside, without, rtol=0.05)
