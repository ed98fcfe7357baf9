"""Pages and animations of a table whose terms are not all the powers of its columns."""

import numpy as np
import pandas as pd
import pytest
from explorer_page import NO_WEBGL, assert_tuned_run_is_pythons, drawn, plot
from numpy.testing import assert_allclose

import ridgewalk as rw
from ridgewalk import cli

RNG = np.random.default_rng(0)
TABLE = pd.DataFrame({"a": RNG.uniform(1, 4, 40), "b": RNG.normal(size=40), "k": list("uvwx") * 10})
TABLE["y"] = TABLE.a**3 + TABLE.b + RNG.normal(size=40)


@pytest.fixture
def explore(page, tmp_path, monkeypatch):
    def explore(*flags):
        monkeypatch.chdir(tmp_path)
        TABLE.to_csv("t.csv", index=False)
        assert not cli.run(["explore", "t.csv", "--alpha", "1", *flags])
        page.add_init_script(NO_WEBGL)
        page.goto((tmp_path / "explore.html").as_uri() + "#panel=python")
        drawn(page)

    return explore


@pytest.mark.parametrize(
    "flags", ["--formula y~a+I(a^3)", "--formula y~a*k", "--target y --degree 2"]
)
def test_the_page_shows_the_fit_and_copies_the_run_of_those_terms(page, explore, flags):
    explore(*flags.split())
    page.check("#with-data")
    problem = assert_tuned_run_is_pythons(page, None).problem
    X = np.array(eval(page.text_content("#code").split("X = ")[1].split("\n")[0]))
    observed, predicted = plot(page, "fit", "[data.at(-1).x, data.at(-1).y]")
    assert_allclose(observed, TABLE.y)
    assert_allclose(predicted, problem.solve().predict(X), atol=0.05)


def test_every_power_in_a_formula_is_still_a_curve_to_drag():
    problem = rw.fit(TABLE, formula="y ~ poly(a, 3)", alpha=1).fit.problem
    scene = rw.explore(problem).scene
    assert scene["draggable"]
    assert "degree=3" in scene["arguments"]


def test_fixed_effects_take_no_rows_from_the_count(page, explore):
    explore("--formula", "y ~ a + b | k")
    assert "40 rows" in page.text_content("header")


def test_the_moving_curve_of_a_lone_power_ends_on_the_best_one():
    from matplotlib.figure import Figure

    from ridgewalk.viz.panels import fitted_curves
    from ridgewalk.viz.scene import Scene

    trace = rw.descend(rw.fit(TABLE, formula="y ~ I(a^3)", alpha=0).fit.problem)
    (curve,) = fitted_curves(Figure().add_subplot(), Scene.of(trace, None, None))
    curve.show(0, trace.steps)
    cube, y = curve.head.get_xydata().T
    assert_allclose(y, np.polyval(np.polyfit(TABLE.a**3, TABLE.y, 1), cube), rtol=1e-6)
