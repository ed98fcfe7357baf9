"""Model and summary files, of today and of each released format version."""

import json
import pickle

import exact
import numpy as np
import pytest
import statsmodels.formula.api as smf
from houses import design, houses
from numpy.testing import assert_allclose, assert_array_equal
from surveys import survey

import ridgewalk as rw
from ridgewalk.errors import InputError

TABLE = houses()
X, Y = design(TABLE), TABLE["price"].to_numpy()


@pytest.mark.parametrize("options", [{}, {"alpha": 0, "degree": 7}, {"l1": 1}, {"solver": "cg"}])
def test_a_saved_model_predicts_bit_for_bit(tmp_path, options):
    model = rw.fit(TABLE, "price", **options)
    model.save(tmp_path / "m.json")
    for again in rw.load(tmp_path / "m.json"), pickle.loads(pickle.dumps(model)):
        assert_array_equal(again.predict(TABLE), model.predict(TABLE))
        assert_array_equal(again.predict(TABLE[7:8]), model.predict(TABLE)[7:8])
        assert (repr(again), again.to_dict()) == (repr(model), model.to_dict())


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda m: m.update(version=3), "newer than this ridgewalk"),
        (lambda m: m.update(format="other"), "not a whole ridgewalk model"),
        (lambda m: m["equation"]["high"].pop(), "damaged"),
        (lambda m: m["equation"]["high"].__setitem__(0, float("nan")), "damaged"),
        (lambda m: m["spread"]["root"][0].pop(), "damaged"),
        (lambda m: m.update(degree=10**9), "damaged"),
        (lambda m: m.update(terms="__import__('os')"), "damaged"),
        (lambda m: m.pop("encoding"), "damaged"),
    ],
)
def test_a_model_file_is_validated(tmp_path, change, message):
    rw.fit(TABLE, "price").save(path := tmp_path / "m.json")
    change(content := json.loads(path.read_text(encoding="utf-8")))
    path.write_text(json.dumps(content))
    with pytest.raises(InputError, match=message):
        rw.load(path)


def test_summaries_are_saved_merged_and_solved(tmp_path):
    for k, rows in enumerate([slice(0, 1), slice(1, 4), slice(4, None)]):
        rw.summarize(X[rows] + 1e7, Y[rows]).save(tmp_path / f"{k}.json")
    first, second, third = (rw.load(tmp_path / f"{k}.json") for k in range(3))
    solution = rw.Problem.from_summary(first + second + third, alpha=2).solve()
    assert_allclose(solution.coef, exact.fit(X + 1e7, Y, 2)[0], rtol=1e-11)


def test_files_of_format_version_1_still_open(request):
    folder = request.path.with_name("saved")
    model, summary = rw.load(folder / "model-1.json"), rw.load(folder / "summary-1.json")
    fitted = exact.fit(X, Y, 2, standardize=True)[2]
    assert_allclose(model.predict(TABLE), fitted, rtol=1e-12)
    assert_allclose(np.mean(model.prediction_interval(TABLE), axis=0), fitted, rtol=1e-12)
    assert_allclose(
        rw.Problem.from_summary(summary, 2, standardize=True).solve().predict(X), fitted
    )


def test_summaries_of_format_version_2_still_open(request):
    """It holds the first 40 of these rows, as powers about their mean."""
    year = np.arange(1960.0, 2020)
    y = np.round(np.sin(year / 7), 3)
    saved = rw.load(request.path.with_name("saved") / "summary-2.json")
    whole = rw.Problem.from_summary(saved + rw.summarize(year[40:], y[40:], degree=6))
    assert_allclose(whole.solve().predict(year), np.polynomial.Legendre.fit(year, y, 6)(year))


def test_a_formula_of_format_version_2_still_opens(request):
    model, table = rw.load(request.path.with_name("saved") / "model-2-formula.json"), survey(60)
    assert model.record.choices.formula == "log(y) ~ sqrt(a) * e + I(b**2) + C(k, base=2) | d"
    peer = smf.ols("np.log(y) ~ np.sqrt(a) * e + I(b**2) + C(k) + d", table).fit(cov_type="HC1")
    smeared = np.exp(peer.fittedvalues) * np.exp(peer.resid).mean()
    assert_allclose(model.predict(table), smeared, rtol=1e-10)
    assert_allclose(model.test("b^2").f, peer.tvalues["I(b ** 2)"] ** 2, rtol=1e-9)
