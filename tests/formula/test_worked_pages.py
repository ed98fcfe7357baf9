"""The manual's three analyses, beside the shortest statsmodels code that does the same."""

import re
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

pytestmark = pytest.mark.filterwarnings("ignore::ridgewalk.errors.NoveltyWarning")
STATSMODELS = {
    "side-by-side": """
import statsmodels.api as sm
from statsmodels.iolib.summary2 import summary_col
data = sm.datasets.ccard.load_pandas().data
terms = ["INCOME", "INCOME + I(INCOME**2)", "INCOME + I(INCOME**2) + AGE + OWNRENT"]
models = [sm.formula.ols(f"AVGEXP ~ {each}", data).fit(cov_type="HC1") for each in terms]
print(summary_col(models, stars=True))
print(joint := models[2].f_test("INCOME = 0, I(INCOME ** 2) = 0"))
""",
    "panel": """
import statsmodels.api as sm
data = sm.datasets.grunfeld.load_pandas().data
dummies = sm.formula.ols("invest ~ value + capital + C(firm) + C(year)", data)
model = dummies.fit(cov_type="cluster", cov_kwds={"groups": data.firm.factorize()[0]}, use_t=True)
print(model.summary2().tables[1].loc[["value", "capital"]])
""",
    "forecast": """
import numpy as np
import statsmodels.api as sm
data = sm.datasets.co2.load_pandas().data.dropna()
data["t"] = (data.index - np.datetime64("1970")).days / 365.25
past, future = data[:"1999"], data["2000":]
waves = " + ".join(f"np.{f}({k} * np.pi * t)" for k in (2, 4) for f in ("sin", "cos"))
model = sm.formula.ols(f"co2 ~ t + I(t**2) + I(t**3) + {waves}", past)
model = model.fit(cov_type="HAC", cov_kwds={"maxlags": 104})
lower, upper = model.get_prediction(future).conf_int(obs=True).T
print(rmse := np.sqrt(np.mean((future.co2 - model.predict(future)) ** 2)))
""",
}


def both(page):
    """The variables that our code and theirs leave, once ours is known to be no longer."""
    text = (Path(__file__).parents[2] / f"docs/{page}.md").read_text(encoding="utf-8")
    codes = re.search(r"```python\n(.*?)```", text, re.S)[1], STATSMODELS[page]
    ours, theirs = (len(re.findall(r"^\w", code, re.M)) for code in codes)
    assert ours <= theirs
    variables = {}, {}
    for code, names in zip(codes, variables, strict=True):
        exec(code, names)
    return variables


def test_three_models_and_a_joint_test():
    ours, theirs = both("side-by-side")
    for model, peer in zip(ours["models"], theirs["models"], strict=True):
        assert_allclose(model.to_frame().coefficient, peer.params, rtol=1e-9)
        assert_allclose(model.to_frame().standard_error, peer.bse, rtol=1e-9)
    joint = theirs["joint"]
    assert_allclose([ours["joint"].f, ours["joint"].p], [joint.fvalue, joint.pvalue], rtol=1e-8)


def test_a_panel():
    ours, theirs = both("panel")
    frame, peer, slopes = ours["model"].to_frame(), theirs["model"], ["value", "capital"]
    assert_allclose(frame.coefficient, peer.params[slopes], rtol=1e-9)
    spared = np.sqrt(peer.df_resid / (peer.df_resid + 10))  # the firms cost no degrees of freedom
    assert_allclose(frame.standard_error, peer.bse[slopes] * spared, rtol=1e-8)


def test_a_forecast():
    ours, theirs = both("forecast")
    forecast = theirs["model"].predict(theirs["future"])
    assert_allclose(ours["model"].predict(ours["future"].dropna()), forecast, rtol=1e-10)
    assert_allclose(ours["score"].rmse, theirs["rmse"], rtol=1e-8)
