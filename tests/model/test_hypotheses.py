"""Tests, covariances and intervals for the mean are statsmodels', also once saved."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose
from wages import wages

import ridgewalk as rw
from ridgewalk.errors import InputError, quietly
from ridgewalk.model.design import coding
from ridgewalk.model.measuring import noise

TABLE = wages()
CODES = np.column_stack([pd.factorize(TABLE.firm)[0], TABLE.year])
ERRORS = [
    ({}, "nonrobust", {}),
    ({"errors": "hc1"}, "HC1", {}),
    ({"errors": "hc3"}, "HC3", {}),
    ({"group": "firm"}, "cluster", {"groups": CODES[:, 0]}),
    ({"group": ["firm", "year"], "errors": "cluster"}, "cluster", {"groups": CODES}),  # 15 years
    ({"lags": 3}, "HAC", {"maxlags": 3}),
]


def fit(table=TABLE, features=("a", "b", "d"), alpha=0, **options):
    with quietly():
        return rw.fit(table, "y", features=features, alpha=alpha, **options)


def reloaded(model, tmp_path):
    model.save(tmp_path / "model.json")
    return rw.load(tmp_path / "model.json")


def assert_same(test, peer):
    assert (test.df, test.df_denominator) == (peer.df_num, peer.df_denom)
    assert_allclose([test.f, test.p], [np.squeeze(peer.fvalue), peer.pvalue], 1e-8)


@pytest.mark.parametrize(("options", "kind", "more"), ERRORS, ids=[str(e[0]) for e in ERRORS])
def test_answers_are_statsmodels(options, kind, more, tmp_path):
    model = fit(weights="w", level=0.9, **options)
    peer = smf.wls("y ~ a + b + d", TABLE, weights=TABLE.w)
    peer = peer.fit(cov_type=kind, cov_kwds=more, use_t=True)
    order = ["Intercept", "a", "b", "d[T.q]", "d[T.r]"]
    new = wages(20, seed=1)[["a", "b", "d"]].assign(a=lambda t: t.a / 4, b=5.0)
    assert_allclose(model.residuals, peer.resid, atol=1e-12)
    for each in (model, reloaded(model, tmp_path)):
        for text in ("a = 0, b = 0", "a = b", "2*a - b = 1", "Intercept = 1, d[T.q] = d[T.r]"):
            assert_same(each.test(text), peer.f_test(text))
        assert_same(each.test("d"), peer.f_test("d[T.q] = 0, d[T.r] = 0"))
        one, contrast = each.test("2*a - b = 1"), peer.t_test("2*a - b = 1")
        wanted = [contrast.effect, contrast.sd, contrast.tvalue, *contrast.conf_int(0.1)[0]]
        found = [one.estimate, one.standard_error, one.t, one.lower, one.upper]
        assert_allclose(found, list(map(np.squeeze, wanted)), 1e-9)
        assert list(each.covariance) == ["intercept", *model.coefficients]
        assert_allclose(each.covariance, peer.cov_params().loc[order, order], 1e-8)
        assert_allclose(each.to_frame()["p"], peer.pvalues[order], 1e-8)
        mean = peer.get_prediction(new)
        mean.dist_args = (contrast.df_denom,)  # statsmodels counts the clusters only in its tests
        ends = mean.conf_int(alpha=0.2)
        assert_allclose(np.transpose(each.mean_interval(new, 0.8)), ends, 1e-9)


@pytest.mark.parametrize(
    ("text", "same"),
    [
        ("a, b", "a = 0, b = 0"),
        ("a = b = 0", "a = 0, b = 0"),
        ("0 == a = b,", "a = 0, b = 0"),
        (["a", " b=0 "], "a = 0, b = 0"),
        ("a = 0, b = 0, a + b = 0, a = b", "a = 0, b = 0"),
        ("a + b", "a = -b"),
        ("(a + b)/2 = .25", "a + b = 5e-1"),
        ("-(a - 1) * 2 = `b`", "2*a + b = 2"),
        ("intercept", "Intercept = 0"),
        ("(a = 0), (2*(b) = 2), ((d[q] + a) = 1)", "a, b = 1, d[q] = 1"),
        ("dq = factor(d)r, factor(d)", "d"),
        ("C(d), a", "d[q] = d[ r ] = A = 0"),
    ],
    ids=str,
)
def test_ways_to_write_one_hypothesis(text, same):
    model = fit()
    first, second = model.test(text), model.test(same)
    assert (first.df, first.f) == (second.df, pytest.approx(second.f, rel=1e-10))
    assert model.test(first.constraints).f == pytest.approx(first.f, rel=1e-10)


def test_names_may_be_any_text():
    names = ["a", "b", "a-b", "a, b", "x = y", "2020", "2nd", "p (%)", "-z", "intercept", "u*v:w"]
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(80, len(names) + 1)), columns=[*names, "y"])
    table["kind"] = rng.choice(["(0, 5]", "1+1=2", "so-so"], 80)
    model = fit(table, [*names, "kind"])
    b = model.coefficients
    for name in b:
        assert model.test(f"`{name}` = 1").estimate == b[name]
        assert name == "2020" or model.test(f"2*{name} + b = 1").estimate == 2 * b[name] + b["b"]
    assert model.test("a - b").estimate == b["a"] - b["b"]
    assert (model.test("a, b").df, model.test("`a`, b").df, model.test("kind").df) == (1, 2, 2)
    assert model.test("Intercept").estimate == model.intercept
    assert model.covariance.index.is_unique


def test_powers_far_from_the_origin(tmp_path):
    table = TABLE.assign(a=TABLE.a + 2000)
    model = reloaded(fit(table, ["a", "b"], degree=2), tmp_path)
    peer = smf.ols("y ~ a + b + I(a**2) + a:b + I(b**2)", TABLE).fit()
    assert_same(model.test("I(a**2), b:a"), peer.f_test("I(a ** 2) = 0, a:b = 0"))
    assert_same(model.test("a + 4000*a^2 = 0"), peer.f_test("a = 0"))


@pytest.mark.parametrize("options", [{}, {"fit_intercept": False}, {"weights": "w"}], ids=str)
def test_an_eliminated_category_is_as_its_columns(options, tmp_path):
    table = wages(firms=120)
    model = reloaded(fit(table, ["a", "b", "firm"], **options), tmp_path)
    assert model.record.encoding.coded
    intercept = options.get("fit_intercept", True)
    levels = pd.get_dummies(table.firm, drop_first=intercept, dtype=float)
    X = pd.concat([table.a, table.b, levels], axis=1)
    X = sm.add_constant(X) if intercept else X
    peer = sm.WLS(table.y, X, weights=table.w if "weights" in options else 1.0).fit()
    assert_allclose(model.covariance, peer.cov_params(), 1e-8, 1e-13)
    assert_same(model.test("firm, a"), peer.f_test(", ".join([*levels, "a"])))
    assert_same(model.test("firm[f0003] = firm[f0007] + b"), peer.f_test("f0003 = f0007 + b"))
    ends = peer.get_prediction(X[:5]).conf_int()
    assert_allclose(np.transpose(model.mean_interval(table[:5])), ends, 1e-9)


@pytest.mark.parametrize("intercept", [True, False])
def test_the_posterior_of_an_eliminated_category(intercept, tmp_path):
    table = wages(firms=120)
    model = fit(table, ["a", "firm"], alpha=3, standardize=False, fit_intercept=intercept)
    assert model.record.encoding.coded
    X = np.column_stack([np.ones(600), table.a, pd.get_dummies(table.firm)])[:, not intercept :]
    penalised = np.arange(X.shape[1]) >= intercept
    posterior = np.linalg.inv(X.T @ X + 3 * np.diag(penalised))
    if intercept:  # less that of a number added to every level and taken from the intercept
        common = np.array([-1, 0, *[1] * 120])
        posterior -= np.outer(common, common) / (3 * 120)
    posterior *= model.record.figures.sigma**2
    assert_allclose(reloaded(model, tmp_path).covariance, posterior, 1e-8, 1e-13)


@pytest.mark.parametrize("options", [{}, {"group": "year"}, {"smooth": "a"}], ids=str)
def test_a_tuned_covariance_has_the_listed_errors(options):
    model = fit(wages(firms=120), ["a", "b", "d", "firm"], alpha=None, **options)
    covariance = model.covariance.to_numpy()
    assert_allclose(np.sqrt(covariance.diagonal()), model.to_frame()["standard_error"])
    assert np.linalg.eigvalsh(covariance)[0] > -1e-12


def test_absorbed_levels_and_clusters():
    peer = smf.ols("y ~ a + b + d + firm", TABLE)
    assert_same(fit(absorb="firm").test("a = b, d"), peer.fit().f_test("a = b, d[T.q], d[T.r]"))
    # Nested levels cost no degrees of freedom, so 595 are left and not 556.
    peer = peer.fit(cov_type="cluster", cov_kwds={"groups": CODES[:, 0]}, use_t=True)
    test = fit(absorb="firm", group="firm").test("a, b")
    assert test.f == pytest.approx(peer.f_test("a, b").fvalue * 595 / 556, rel=1e-9)
    assert test.df_denominator == 39


def test_what_dependent_columns_leave_determined(tmp_path):
    table = TABLE.assign(c=1e6 * TABLE.a + 7e6, big=TABLE.d == "r", tiny=1e-9 * TABLE.b)
    model = reloaded(fit(table, ["a", "c", "tiny", "d", "big"]), tmp_path)
    peer = smf.ols("y ~ a + b + d", TABLE).fit()
    assert_same(model.test("a + 1e6*c = 0.1, tiny"), peer.f_test("a = 0.1, b"))
    assert_same(model.test("intercept + 7e6*c"), peer.f_test("Intercept"))
    assert_same(model.test("d"), peer.f_test("d[T.q]"))
    for text in ("a", "c = tiny", "a + c", "tiny, d[r]", "intercept"):
        with pytest.raises(InputError, match="do not determine"):
            model.test(text)
    assert np.isnan(model.covariance["a"]).all()
    assert model.covariance.loc["tiny", "tiny"] == pytest.approx(1e18 * peer.bse["b"] ** 2)


def test_more_terms_than_are_saved(monkeypatch, tmp_path):
    wanted = fit(errors="hc3")
    monkeypatch.setattr(noise, "MAX_INTERVAL_TERMS", 2)
    model = fit(errors="hc3")
    assert model.test("a, d").f == pytest.approx(wanted.test("a, d").f)
    assert_allclose(model.covariance, wanted.covariance)
    with pytest.raises(InputError, match="saves that of"):
        reloaded(model, tmp_path).test("a")


ALONE = TABLE.assign(d=["s", *TABLE.d[1:]], few=TABLE.year % 3)


@pytest.mark.parametrize(
    ("options", "text", "says", "remedy"),
    [
        ({"alpha": None}, "a", "alpha=0", {"alpha": 0}),
        ({"l1": 0.01}, "a", "without l1", {"l1": 0}),
        ({"smooth": "a"}, "a", "powers in place", {"smooth": (), "degree": 2}),
        ({"group": "few"}, "a, b, d[q]", "3 groups.* at most 2", {"errors": "classical"}),
        ({"errors": "hc3"}, "d", "fitted exactly", {"errors": "classical"}),
        (
            {"categorical": "few", "group": "few", "errors": "cluster", "features": "few"},
            "few[1]",
            "no positive",
            {},
        ),
        ({"absorb": "firm"}, "firm", "is absorbed", {"absorb": (), "features": ["a", "firm"]}),
        ({"absorb": "firm"}, "Intercept", "has absorbed it", {"absorb": ()}),
        ({"fit_intercept": False}, "intercept", "without one", {"fit_intercept": True}),
    ],
    ids=str,
)
def test_refusals_have_remedies_that_work(options, text, says, remedy, tmp_path):
    with pytest.raises(InputError, match=says):
        reloaded(fit(ALONE, **options), tmp_path).test(text)
    assert 0 <= fit(ALONE, **options | (remedy or {"errors": "classical"})).test(text).p <= 1


def test_robust_errors_beside_an_eliminated_category(monkeypatch):
    wanted = fit(features=["a", "b", "firm"], errors="hc1").test("a, b")
    monkeypatch.setattr(coding, "MAX_LEVELS_AS_COLUMNS", 10)
    model = fit(features=["a", "b", "firm"], errors="hc1")
    assert model.test("a, b").f == pytest.approx(wanted.f)
    with pytest.raises(InputError, match="no robust errors for them"):
        model.test("firm")


@pytest.mark.parametrize(
    ("text", "says"),
    [
        ("aa = 0", "no term 'aa'. The nearest: 'a'"),
        ("log(a, 2) + b", "no term 'log(a, 2)'"),
        ("__import__('os').getcwd()", "no term"),
        ("d[p] = 0", "measured from"),
        ("d = a", "such as 'd[q]'"),
        ("a * b", "not linear"),
        ("a > 0", "inequality"),
        ("a = 0, a = 1", "contradict"),
        ("a = a", "on no term"),
        ("a / 0", "divides by zero"),
        ("a = 1e999", "too large"),
        ("a =", "ends where"),
        ("a = 0 b = 0", "cannot be read from '0 b = 0'"),
        ("(a + b", "not closed"),
        ("(" * 5000 + "a", "too deeply"),
        ("", "must be text"),
        (np.eye(2), "must be text"),
        ({"a": 1}, "must be text"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_mistake_gets_one_line(text, says):
    with pytest.raises(InputError, match=re.escape(says)) as error:
        fit().test(text)
    assert "\n" not in str(error.value)


def test_what_is_printed():
    model, peer = fit(), smf.ols("y ~ a + b + d", TABLE).fit()
    assert repr(model.test("d")).startswith("d[q] = 0, d[r] = 0\nF(2, 595) = ")
    first, _, last = repr(model.test("1 - a = 2*b")).splitlines()
    assert first == "-a - 2*b = -1"
    assert last.startswith(f"estimate {-peer.params.a - 2 * peer.params.b:.4g}, standard error")


def test_the_mean_of_a_new_level_or_a_gap_is_covered():
    rng, covered = np.random.default_rng(0), []
    for _ in range(12):
        effects, a, b = rng.normal(size=(3, 400))
        level = np.append(np.arange(200) % 25, np.arange(200, 400))
        table = pd.DataFrame({"a": a, "b": b, "d": [f"l{k}" for k in level]})
        mean = a + b + effects[level]
        model = fit(table[:200].assign(y=mean[:200] + rng.normal(size=200)))
        for rows, new in [(slice(200, 400), table[200:]), (slice(200), table[:200].assign(b=None))]:
            with quietly():
                lower, upper = model.mean_interval(new)
                assert (upper < model.prediction_interval(new)[1]).all()
            covered.append(np.mean((lower < mean[rows]) & (mean[rows] < upper)))
    assert_allclose(np.reshape(covered, (-1, 2)).mean(axis=0), 0.95, atol=0.03)


def test_what_a_saved_model_cannot_answer(tmp_path):
    with pytest.raises(InputError, match="no residuals"):
        _ = reloaded(fit(), tmp_path).residuals
    old = rw.load(Path(__file__).with_name("saved") / "model-1.json")
    assert list(old.to_frame()["coefficient"][1:]) == list(old.coefficients.values())
    with pytest.raises(InputError, match="version 1"):
        _ = old.covariance
