"""The explorer's steps, views and limits."""

import json
import re

import exact
import numpy as np
import pandas as pd
import pytest
from explorer_page import (
    NO_WEBGL,
    VALLEY,
    X,
    Y,
    assert_tuned_run_is_pythons,
    plot,
    valley,
    view,
)
from numpy.testing import assert_allclose
from playwright.sync_api import expect

import ridgewalk as rw
from ridgewalk.errors import InputError
from ridgewalk.viz.explorer import explore
from ridgewalk.viz.explorer.sample import SAMPLE_ROWS
from ridgewalk.viz.explorer.scene import MAX_FEATURES


def twin(name, rate=None, beta=None):
    """Python's optimiser with the page's settings."""
    return {
        "gd": lambda: rw.GradientDescent(rate),
        "momentum": lambda: rw.Momentum(rate, beta),
        "nesterov": lambda: rw.Nesterov(rate, beta),
        "adagrad": lambda: rw.AdaGrad(rate),
        "rmsprop": lambda: rw.RMSProp(rate),
        "adam": lambda: rw.Adam(rate, beta),
        "cg": rw.ConjugateGradient,
    }[name]()


PROBLEMS = {
    "one feature, weighted, no intercept": rw.Problem(
        X[:, 0], Y, alpha=25, fit_intercept=False, sample_weight=np.arange(60)
    ),
    "dependent, unscaled": rw.Problem(np.c_[X[:, :3] * [1, 10, 0.3], X[:, 0] + X[:, 2]], Y),
    "a course's cost": rw.Problem(X, Y, alpha=0.1, fit_intercept="descend", convention="mse"),
    "lasso, one unpenalised": rw.Problem(X, Y, alpha=2, l1=0.3, standardize=True, unpenalized=[2]),
}


@pytest.mark.parametrize("name", PROBLEMS)
def test_every_optimiser_takes_pythons_steps(page, show, name):
    problem = PROBLEMS[name]
    start = np.linspace(-1, 2, len(problem.theta_names))
    show(problem, start=start)
    page.locator("#racers input:not(:checked)").evaluate_all("all => all.map(box => box.click())")
    runs = view(
        page, "v.runs.map(r => [r.optimizer.name, r.settings, r.path.slice(0, 41), r.excess])"
    )
    assert len(runs) == (6 if problem.l1 else 7)
    least = problem.cost(problem.solve().theta)
    for optimiser, settings, path, excess in runs:
        # Conjugate gradient ends within a step for each feature; what follows is rounding.
        steps = min(len(path) - 1, len(problem.curvature.values) if optimiser == "cg" else 40)
        trace = rw.descend(
            problem, twin(optimiser, **settings), start=start, max_steps=steps, stop=None
        )
        assert_allclose(path[: steps + 1], trace.path, rtol=1e-9, atol=1e-10, err_msg=optimiser)
        assert_allclose(least + np.array(excess[: steps + 1]), trace.costs, rtol=1e-9)
    assert plot(page, "costs", "data[0].y") == runs[0][3]
    assert_tuned_run_is_pythons(page, problem)


def test_conjugate_gradient_crosses_a_long_valley_as_in_python(page, show):
    show(rw.Problem(*exact.long_valley(), alpha=1e-9))
    page.locator("#racers input:not(:checked)").evaluate_all("all => all.map(box => box.click())")
    runs = dict(view(page, "v.runs.map(r => [r.optimizer.name, [r.status, r.steps]])"))
    assert runs["cg"][0] == "converged"
    assert runs["cg"][1] < 100


def test_sliders_recompute_the_race(page, show):
    problem = valley()
    show(problem)
    expect(page.locator("#surface")).to_contain_text("needs WebGL")
    page.locator("#momentum").fill("0.5")
    page.locator("#rate").fill("-0.1")
    assert view(page, "v.tuned.settings") == pytest.approx({"rate": 0.794, "beta": 0.5})
    assert_tuned_run_is_pythons(page, problem)

    page.click("#best")
    polyak = rw.Momentum(problem.curvature.best_momentum_rate, problem.curvature.best_momentum)
    shown = rw.Momentum(*(float(page.input_value(f"#{id}-value")) for id in ("rate", "momentum")))
    steps = view(page, "v.tuned.steps")
    assert steps == rw.descend(problem, shown).steps <= rw.descend(problem, polyak).steps

    page.select_option("#tuned", "gd")
    expect(page.locator("#limit")).to_have_text("Stable up to 1.016")
    page.locator("#rate").fill("0")
    assert view(page, "v.tuned.status") == "converged"
    page.locator("#rate").fill("0.01")
    expect(page.locator("#verdict")).to_contain_text("1.02 is 0.35% over the stable limit 1.016")
    assert_tuned_run_is_pythons(page, problem)

    page.select_option("#tuned", "adagrad")
    before = view(page, "v.tuned.error")
    page.locator("#rate").fill("-2")
    page.click("#best")
    assert view(page, "v.tuned.error") <= max(before, 1e-8)

    page.click("#reset")
    page.locator("#alpha").fill("40")
    ridge = problem.with_penalty(float(page.input_value("#alpha-value")))
    assert ridge.alpha > 1
    star = plot(page, "contours", "[data.at(-1).x[0], data.at(-1).y[0]]")
    assert_allclose(star, ridge.solve().theta, rtol=1e-10)
    assert_tuned_run_is_pythons(page, problem)


def test_the_start_follows_pointer_and_keys_within_the_chosen_pair(page, show):
    problem = rw.Problem(X, Y)
    show(problem, pair=("x1", 4), start=[1, 0, 2, 3, 0])
    expect(page.locator("#contours .xtitle")).to_have_text("coefficient of x1")
    box = page.locator("#contours .contourbg").evaluate("g => g.getBoundingClientRect().toJSON()")
    (left, right), (bottom, top) = plot(
        page, "contours", "[layout.xaxis.range, layout.yaxis.range]"
    )
    pixel = (right - left) / box["width"]

    def at(across, up):
        return box["left"] + across * box["width"], box["bottom"] - up * box["height"]

    def start_at(across, up):
        start = [1, left + across * (right - left), 2, 3, bottom + up * (top - bottom)]
        return pytest.approx(start, abs=pixel)

    page.mouse.click(*at(0.2, 0.9))
    assert view(page, "v.start") == start_at(0.2, 0.9)
    page.mouse.down()
    page.mouse.move(*at(0.7, 0.3))
    assert view(page, "v.start") == start_at(0.7, 0.3)
    page.mouse.up()
    page.keyboard.press("ArrowLeft")
    page.keyboard.press("Shift+ArrowUp")
    assert view(page, "v.start") == start_at(0.68, 0.4)
    assert_tuned_run_is_pythons(page, problem)

    observed, predicted = plot(page, "fit", "[data[1].x, data[1].y]")
    assert_allclose(observed, Y)
    assert_allclose(predicted, problem.solve().predict(X), atol=1e-6)


def test_playback_by_keyboard_at_phone_width(page, show):
    page.set_viewport_size({"width": 400, "height": 800})
    problem = valley()
    show(problem)
    assert page.evaluate("document.documentElement.scrollWidth") <= 400
    reached = []
    for _ in range(16):
        page.keyboard.press("Tab")
        reached.append(
            page.evaluate("document.activeElement.id || document.activeElement.ariaLabel")
        )
    assert {"The start", "play", "step", "tuned", "rate", "momentum", "best", "alpha"} < {*reached}

    page.press("#step", "Home")
    for button in "forward", "forward", "forward", "back":
        page.press(f"#{button}", "Enter")
    expect(page.locator("#step-value")).to_have_text("step 2")
    path = np.array(view(page, "v.tuned.path"))
    assert len(plot(page, "contours", "data[1].x")) == 3
    errors = np.abs((path - problem.solve().theta) @ problem.curvature.directions)
    assert_allclose(plot(page, "directions", "[data[0].y, data[2].y]"), errors.T, atol=1e-12)
    x, curve = np.array(plot(page, "fit", "[data[2].x, data[2].y]"))
    features = (np.c_[x, x**2] - problem.means) / problem.scales
    assert_allclose(curve, VALLEY.y.mean() + features @ path[2])

    page.press("#play", "Space")
    page.wait_for_function("document.getElementById('step').valueAsNumber > 3")
    page.press("#play", "Space")
    assert view(page, "[v.playing, v.step < v.steps]") == [False, True]
    page.press("#step", "End")
    page.press("#step", "ArrowLeft")
    page.press("#play", "Space")
    expect(page.locator("#step-value")).to_have_text(f"step {view(page, 'v.steps')}")
    expect(page.locator("#play")).to_have_text("Play")


@pytest.mark.parametrize("degree", [2, 5])
def test_standardised_axes_say_so_and_fit_a_projector(page, show, degree):
    page.set_viewport_size({"width": 1280, "height": 720})
    show(valley().with_degree(degree))
    assert page.evaluate("document.documentElement.scrollHeight") <= 720
    room = page.locator("#contours .plot").bounding_box()
    for title in page.locator("#contours :is(.xtitle, .ytitle)").all():
        expect(title).to_contain_text("standardised")
        box = title.bounding_box()
        for at, size in ("x", "width"), ("y", "height"):
            assert room[at] <= box[at] <= room[at] + room[size] - box[size]


def test_a_notebook_shows_a_problem_that_has_no_rows(page):
    explorer = explore(rw.Problem(X, Y).without_rows())
    page.add_init_script(NO_WEBGL)
    page.set_content(explorer._repr_html_())
    frame = page.frame_locator("iframe")
    expect(frame.locator("#fit")).to_contain_text("no rows to show", timeout=30_000)
    expect(frame.locator("#contours .xtitle")).to_have_text("coefficient of x0")
    expect(page.locator("img")).to_be_hidden()
    frame.locator("#rate").fill("-1")
    frame.locator("#show-python").click()
    expect(frame.locator("#code")).to_contain_text("rw.Momentum(0.1,")
    expect(frame.locator("#link")).to_be_hidden()


def test_a_notebook_without_scripts_shows_a_still_picture(browser):
    if browser.browser_type.name == "firefox":
        pytest.skip("Playwright cannot turn off Firefox's event handlers")
    page = browser.new_page(java_script_enabled=False)
    page.set_content(explore(valley())._repr_html_())
    expect(page.get_by_text("trust the notebook")).to_be_visible()
    expect(page.locator("iframe")).to_be_hidden()
    assert page.locator("img").bounding_box()["height"] > 400
    page.close()


@pytest.mark.parametrize(("rows", "features"), [(120, MAX_FEATURES), (SAMPLE_ROWS, 40)])
def test_the_largest_problem_fits_in_six_megabytes(tmp_path, rows, features):
    # Numbers as long as they can be in JSON, and names far longer than are shown.
    rng = np.random.default_rng(1)
    columns = [f"{j}" + "<" * 10_000 for j in range(features)]
    table = pd.DataFrame(1e-30 * rng.standard_normal((rows, features)), columns=columns)
    problem = rw.Problem(table, 1e-60 * rng.standard_normal(rows))
    explore(problem, pair=(0, 1), target=columns[0]).save(tmp_path / "page.html")
    assert (tmp_path / "page.html").stat().st_size <= 6_000_000


def test_no_rows_beyond_the_sample():
    rng = np.random.default_rng(2)
    x, y = rng.random((2, 5000))
    weights = np.arange(5000) % 2
    html = explore(rw.Problem(x, y, degree=2, sample_weight=weights)).html()
    scene = re.search(r'<script id="scene"[^>]*>(.*?)</script>', html)[1]
    numbers = [float(number) for number in re.findall(r"\d+\.\d+(?:e-\d+)?", scene)]
    held = np.isin(x, numbers) | np.isin(y, numbers)
    assert held.sum() == SAMPLE_ROWS
    assert weights[held].all()
    assert json.loads(scene)["sample"]["y"] == y[held].tolist()
    assert len(numbers) < 2500


@pytest.mark.parametrize(
    ("problem", "options", "message"),
    [
        (rw.Problem(X, Y, degree=4), {}, "at most 100 features, and this problem has 125"),
        (rw.Problem(X, np.c_[Y, Y]), {}, "one target"),
        (rw.Problem(np.ones((60, 2)), Y), {}, "No feature varies"),
        (rw.Problem(X, Y), {"start": [0, 0]}, "Give 5: the slopes"),
        (rw.Problem(X, Y), {"pair": ("x0", "z")}, "no feature 'z'"),
        (rw.Problem(X, Y), {"view": 30}, "elevation and azimuth"),
        (X, {}, r"Give rw\.Problem"),
    ],
)
def test_refusals(problem, options, message):
    with pytest.raises(InputError, match=message):
        explore(problem, **options)
