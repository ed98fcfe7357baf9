"""Each formula against statsmodels' fit of the same, from a frame, a stream and a saved file."""

import re

import numpy as np
import pytest
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose
from surveys import streaming, survey

import ridgewalk as rw
from ridgewalk.errors import quietly

TABLE, NEW = survey(), survey(30, seed=1)
WAVES = " + ".join(f"np.{f}({2 * k} * np.pi * t / 12)" for k in (1, 2) for f in ("sin", "cos"))
FORMULAS = {  # ours, and statsmodels' if it differs
    "y ~ a + b": None,
    "y ~ a * b": None,
    "y ~ a:b": None,
    "y ~ b + a:b - 1": None,
    "y ~ 0 + e + a": None,
    "y ~ a + d + e - 1": None,
    "y ~ a * d": None,
    "y ~ a:d": None,
    "y ~ d / a": None,
    "y ~ a + a:d + c": None,
    "y ~ d * e": None,
    "y ~ d:e": None,
    "y ~ d:e - 1": None,
    "y ~ d:e:C(k)": None,
    "y ~ d:e + e:C(k) + a:d:e": None,
    "y ~ a * d * e": None,
    "y ~ (a + b + c + e)**2 - a:c": None,
    "y ~ (a + b) * (d + c)": None,
    "y ~ a + I(a**2) + I(a**3)": None,
    "y ~ I(a**2):d + I(b**2)": None,
    "y ~ I(a / b) + I((a + c) * 2 - b % 3) + I(-a**0.5)": None,
    "y ~ np.log(a) * np.sqrt(c) + np.exp(b / 10)": None,
    "y ~ C(k) + a * C(k)": None,
    "y ~ C(t % 7) + k:a": None,
    "y ~ t + C(k) + I(k * a)": None,
    "y ~ C(d, Treatment(reference='south')) * a": None,
    "y ~ C(d, base='west') + C(k, base=2)": "y ~ C(d, Treatment('west')) + C(k, Treatment(2))",
    "y ~ I(a > 3) * b": "y ~ I(1.0 * (a > 3)) * b",
    "y ~ I(a^2 + b)": "y ~ I(a**2 + b)",
    "y ~ poly(a, 3) * e": "y ~ (a + I(a**2) + I(a**3)) * e",
    "y ~ t + season(t, 12)": f"y ~ t + {WAVES}",
    "y ~ . - firm - t - w": "y ~ a + b + c + d + e + k",
    "y ~ a * e | firm": "y ~ a * e + firm",
    "y ~ a:d + b | d + firm": "y ~ d + firm + a:d + b",
    "log(y) ~ a * b + I(a**2) + d": "np.log(y) ~ a * b + I(a**2) + d",
    "np.sqrt(y) ~ Q('a') + e": None,
}
ERRORS = [
    ({}, {}),
    ({"errors": "hc1"}, {"cov_type": "HC1"}),
    ({"errors": "hc3"}, {"cov_type": "HC3"}),
]


def in_our_names(theirs):
    """With the factors of a product in any order."""
    name = re.sub(r"np\.|T\.|, Treatment\([^)]*\)", "", theirs).replace("Intercept", "intercept")
    name = re.sub(r"C\((\w)\)|Q\('(\w)'\)", r"\1\2", name).replace("C(t % 7)", "I(t % 7)")
    name = re.sub(r"I\((\w) \*\* (\d)\)", r"\1^\2", name).replace(" ** ", "^")
    name = re.sub(r"(\w+)\((\d) \* pi.*", lambda m: f"season(t, 12)[{m[1]}{int(m[2]) // 2}]", name)
    return frozenset(name.replace("1.0 * (a > 3)", "a > 3").split(":"))


def fitted(way, formula, options, folder):
    if way == "stream":
        TABLE.to_csv(folder / "t.csv", index=False)
        with streaming():
            model = rw.fit(folder / "t.csv", formula=formula, alpha=0, **options)
        assert not model.fit.posed.rows.in_memory
        return model
    model = rw.fit(TABLE, formula=formula, alpha=0, **options)
    if way == "saved":
        model.save(folder / "m.json")
    return rw.load(folder / "m.json") if way == "saved" else model


@pytest.mark.parametrize("way", ["frame", "stream", "saved"])
@pytest.mark.parametrize(("number", "formula"), list(enumerate(FORMULAS)))
def test_a_formula_gives_what_statsmodels_does(number, formula, way, tmp_path):
    ours, theirs = ERRORS[number % 3]
    peer = smf.ols(FORMULAS[formula] or formula, TABLE).fit(use_t=True, **theirs)
    model = fitted(way, formula, ours, tmp_path)

    absorbed = formula.partition("|")[2].replace("+", "").split()
    names = {in_our_names(name): name for name in peer.params.index}
    terms = [term for term in (model.record.intercept, *model.record.terms) if term]
    own = [names.pop(frozenset(term.name.split(":"))) for term in terms]
    assert all(min(name).partition("[")[0] in ("intercept", *absorbed) for name in names)
    assert not names or absorbed
    assert_allclose([t.coefficient for t in terms], peer.params[own], rtol=1e-8)
    assert_allclose([t.standard_error for t in terms], peer.bse[own], rtol=1e-8)
    assert_allclose([t.p for t in terms], peer.pvalues[own], rtol=1e-6, atol=1e-300)
    assert_allclose(model.record.figures.aic, peer.aic, rtol=1e-10)
    chosen, names = own[-2:], [term.name for term in terms[-2:]]
    joint = peer.f_test(np.array([peer.params.index == name for name in chosen], float))
    assert_allclose((found := model.test(names)).f, joint.fvalue, rtol=1e-7)
    assert_allclose(found.p, joint.pvalue, rtol=1e-6, atol=1e-300)
    units = np.outer(peer.bse[own], peer.bse[own])
    assert_allclose(model.covariance / units, peer.cov_params().loc[own, own] / units, atol=1e-9)

    if model.record.variance and (ours or model.record.scale):  # statsmodels has only even noise
        model = fitted(way, formula, {"errors": "classical"}, tmp_path)
    line, e = peer.predict(NEW).to_numpy(), peer.resid.to_numpy()
    means = {"log": np.exp(line) * np.exp(e).mean(), "np.": line**2 + np.mean(e**2)}
    with quietly():
        assert_allclose(model.predict(NEW), means.get(formula[:3], line), rtol=1e-9)
        lower, upper = model.prediction_interval(NEW)
    plain = smf.ols(FORMULAS[formula] or formula, TABLE).fit()
    ends = plain.get_prediction(NEW).conf_int(obs=True).T
    back = {"log": np.exp, "np.": lambda end: np.maximum(end, 0) ** 2}.get(formula[:3], np.array)
    assert_allclose([lower, upper], back(ends), rtol=1e-8)
