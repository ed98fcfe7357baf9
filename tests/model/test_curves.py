"""Smooth curves, and the effects that are drawn of them."""

import json

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose
from scipy.integrate import simpson
from scipy.interpolate import make_smoothing_spline
from statsmodels import datasets

import ridgewalk as rw
from ridgewalk.data.splines import Spline
from ridgewalk.errors import InputError

pytestmark = pytest.mark.filterwarnings("ignore::ridgewalk.errors.NoveltyWarning")


def bent(rows=400, seed=0):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame({"a": rng.uniform(0, 6, rows), "b": rng.normal(size=rows)})
    table["few"], table["town"] = rng.integers(4, size=rows), rng.choice(list("PQR"), rows)
    truth = 2 * np.sin(table.a) + table.b + (table.town == "P")
    return table.assign(y=truth + rng.normal(size=rows) / 2), truth


def bands(model):
    return {band["column"]: band for band in model.to_dict()["bands"]}


def test_the_penalty_is_the_roughness():
    knots = np.array([10, 10.5, 12, 17, 18, 30.0])
    spline, theta = Spline.on(0, knots, knots), np.array([1, -2, 0.5, 3])
    u = np.linspace(0, 1, 4001)
    second = np.diff(spline(10 + 20 * u) @ theta, 2) / u[1] ** 2
    assert simpson(second**2, x=u[1:-1]) == pytest.approx(theta @ theta, 1e-4)
    assert_allclose(np.vander(knots, 2).T @ spline(knots), 0, atol=1e-12)


def test_with_a_knot_at_each_value_it_is_the_smoothing_spline():
    x = np.repeat([0, 1, 2.5, 3, 5, 6, 8.0], 3)
    y = np.sin(x) + np.random.default_rng(0).normal(size=len(x)) / 5
    model = rw.fit({"x": x, "y": y}, "y", smooth="x", alpha=0)
    roughness = bands(model)["x"]["alpha"] * 8**3  # the column is taken to run from 0 to 1
    theirs = make_smoothing_spline(x[::3], y.reshape(-1, 3).mean(axis=1), lam=roughness / 3)
    grid = np.linspace(0, 8, 33)
    assert_allclose(model.predict({"x": grid}), theirs(grid), atol=1e-9)


def test_curves_bend_where_the_data_do_and_are_straight_elsewhere():
    (table, _), (new, truth) = bent(), bent(seed=1)
    model, linear = rw.fit(table, "y", smooth="auto"), rw.fit(table, "y")
    found = bands(model)
    assert found.keys() == {"", "a", "b", "town"}
    assert found["a"]["df"] > 3
    assert found["b"]["df"] < 0.5
    assert np.std(model.predict(new) - truth) < 0.12 < 0.7 < np.std(linear.predict(new) - truth)
    assert list(model.coefficients) == list(linear.coefficients)
    (line,) = [line for line in str(model).splitlines() if "s(a)" in line]
    assert f"{found['a']['df']:.2f}" in line


def test_outside_the_data_a_curve_goes_on_straight():
    table, _ = bent()
    model = rw.fit(table[["a", "y"]], "y", smooth="auto")
    for end, way in (table.a.min(), -1), (table.a.max(), 1):
        steps = way * np.array([-1e-4, 0, 1, 7, 1000])
        slopes = np.diff(model.predict({"a": end + steps})) / np.diff(steps)
        assert_allclose(slopes, slopes[-1], 1e-6)


def test_order_units_and_gaps():
    table, _ = bent(6000)
    model = rw.fit(table, "y", smooth="auto")
    mixed = rw.fit(table.sample(frac=1, random_state=0), "y", smooth="auto")
    assert_allclose(mixed.predict(table), model.predict(table), atol=1e-6)
    small, moved = table[:400], table[:400].assign(a=1e9 + 1e3 * table.a)
    assert_allclose(*(rw.fit(t, "y", smooth="a").predict(t) for t in (small, moved)), atol=1e-6)
    gappy = table.assign(a=table.a.mask(table.index % 10 == 0))
    filled = rw.fit(gappy, "y", smooth="a")
    assert np.std(filled.predict(table) - model.predict(table)) < 0.05


def test_bands_of_effects_hold_the_truth():
    held = []
    for seed in range(12):
        table, _ = bent(200, seed)
        effects = rw.fit(table, "y", smooth="auto", cv="evidence").effects()
        a, b = effects["a"], effects["b"]
        truths = 2 * (np.sin(a.x) - np.sin(table.a).mean()), b.x - table.b.mean()
        held += [(e.lower <= t) & (t <= e.upper) for e, t in zip((a, b), truths, strict=True)]
    assert 0.92 < np.mean(np.concatenate(held)) < 0.995


@pytest.mark.parametrize("options", [{"smooth": "auto"}, {"alpha": 0, "degree": 2}, {"l1": 0.01}])
def test_effects_are_differences_of_predictions(options, tmp_path):
    table, _ = bent()
    rw.fit(table, "y", **options).save(tmp_path / "m.json")
    model = rw.load(tmp_path / "m.json")
    typical = {name: table[name].mean() for name in ("a", "b", "few")} | {"town": "P"}
    for name, effect in model.effects().items():
        predicted = model.predict(pd.DataFrame(typical | {name: effect.x}))
        assert np.ptp(predicted - effect.value) < 1e-9
    panels = rw.plot.effects(model, figure=Figure())
    assert [ax.get_xlabel() for ax in panels] == ["a", "b", "few", "town"]
    assert_allclose(panels[0].lines[1].get_ydata(), model.effects("A")["a"].value)


def test_a_straight_effect_has_its_coefficients_interval():
    table, _ = bent()
    model = rw.fit(table, "y", alpha=0, errors="hc3")
    effect, (term,) = model.effects("b")["b"], [t for t in model.record.terms if t.name == "b"]
    assert effect.upper[-1] == pytest.approx(term.upper * (table.b.max() - table.b.mean()))


def test_refusals(tmp_path):
    table, _ = bent()
    for options, message in [
        ({"smooth": "town"}, "'town' is not one"),
        ({"smooth": "c"}, "no column 'c'"),
        ({"smooth": "a", "l1": 0.1}, "neither l1="),
        ({"smooth": True}, "name of a column"),
    ]:
        with pytest.raises(InputError, match=message):
            rw.fit(table, "y", **options)
    saved = json.loads(rw.fit(table, "y", smooth="a").record.model_dump_json())
    saved["curves"][0]["knots"].reverse()
    (tmp_path / "m.json").write_text(json.dumps(saved))
    with pytest.raises(InputError, match="knots in order"):
        rw.load(tmp_path / "m.json")


@pytest.mark.filterwarnings("ignore::ridgewalk.errors.NoveltyWarning")
def test_intervals_beyond_a_curve_allow_for_its_going_on_bending():
    covered = []
    for seed in range(40):
        rng, x = np.random.default_rng(seed), np.arange(460.0)
        y = 0.01 * rng.normal(size=460).cumsum().cumsum() + rng.normal(size=460)
        model = rw.fit({"x": x[:400], "y": y[:400]}, "y", smooth="x")
        covered.append(model.score({"x": x[430:], "y": y[430:]}).coverage)
    assert 0.9 < np.mean(covered) < 0.99


@pytest.mark.parametrize(("name", "target"), [("scotland", "YES"), ("statecrime", "murder")])
def test_curves_that_were_switched_off_stay_off(name, target):
    table = getattr(datasets, name).load_pandas().data
    fold = np.random.default_rng(0).permutation(len(table)) % 5
    for k in range(5):
        plain, model = (rw.fit(table[fold != k], target, smooth=s) for s in ((), "auto"))
        assert sum(band.df for band in model.record.bands if band.kind == "curve") < 0.01
        assert model.alpha == pytest.approx(plain.alpha, rel=0.1)
