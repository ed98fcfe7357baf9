"""The explorer, driven in headless Chromium. The `page` fixture fails a test on any console error
or network request."""

import json
import re

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from playwright.sync_api import expect

import ridgewalk as rw
from ridgewalk.errors import InputError
from ridgewalk.viz.explorer import explore
from ridgewalk.viz.explorer.scene import MAX_FEATURES, SAMPLE_ROWS

VALLEY = rw.datasets.valley()
RNG = np.random.default_rng(0)
X = RNG.standard_normal((60, 5)) + 1
Y = X @ [3, -2, 0, 0, 1] + RNG.standard_normal(60)

# Software WebGL takes seconds to start, so only the tests of the surface have it.
NO_WEBGL = """
const getContext = HTMLCanvasElement.prototype.getContext;
HTMLCanvasElement.prototype.getContext = function (kind, ...rest) {
  return kind.includes("webgl") ? null : getContext.call(this, kind, ...rest);
};
"""


def valley():
    return rw.Problem(VALLEY.X, VALLEY.y, degree=2, standardize=True)


@pytest.fixture
def show(page, tmp_path):
    def show(problem, webgl=False, **options):
        explore(problem, **options).save(tmp_path / "page.html")
        if not webgl:
            page.add_init_script(NO_WEBGL)
        page.goto((tmp_path / "page.html").as_uri())
        drawn(page)

    return show


def drawn(page):
    page.wait_for_selector("body[aria-busy=false]")


def view(page, expression):
    """An expression in the page's current view, `v`. JSON crosses far quicker than arrays do."""
    script = f"import('main').then(main => main.current()).then(v => JSON.stringify({expression}))"
    return json.loads(page.evaluate(script))


def plot(page, name, expression):
    """An expression in what Plotly has been given to draw."""
    drawn(page)
    script = f"({{data, layout}}) => JSON.stringify({expression})"
    return json.loads(page.eval_on_selector(f"#{name} .plot", script))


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


def assert_tuned_run_is_pythons(page, problem):
    run = view(page, "{...v.tuned, optimizer: v.tuned.optimizer.name, alpha: v.objective.alpha}")
    optimizer, start = twin(run["optimizer"], **run["settings"]), run["path"][0]
    trace = rw.descend(problem.with_penalty(run["alpha"]), optimizer, start=start, max_steps=1000)
    assert (run["status"], run["steps"]) == (trace.status, trace.steps)
    assert_allclose(run["path"], trace.path, rtol=1e-9, atol=1e-11)


PROBLEMS = {
    "one feature, weighted, no intercept": rw.Problem(
        X[:, 0], Y, alpha=25, fit_intercept=False, sample_weight=np.arange(60)
    ),
    "dependent, unscaled": rw.Problem(np.c_[X[:, :3] * [1, 10, 0.3], X[:, 0] + X[:, 2]], Y),
    "lasso, one unpenalised": rw.Problem(X, Y, alpha=2, l1=0.3, standardize=True, unpenalized=[2]),
}


@pytest.mark.parametrize("name", PROBLEMS)
def test_every_optimiser_takes_pythons_steps(page, show, name):
    problem = PROBLEMS[name]
    start = np.linspace(-1, 2, len(problem.names))
    show(problem, start=start)
    page.locator("#racers input:not(:checked)").evaluate_all("all => all.map(box => box.click())")
    runs = view(
        page, "v.runs.map(r => [r.optimizer.name, r.settings, r.path.slice(0, 41), r.excess])"
    )
    assert len(runs) == (6 if problem.l1 else 7)
    least = problem.cost(problem.solve().theta)
    for optimiser, settings, path, excess in runs:
        # Conjugate gradient ends within a step for each feature; what follows is rounding.
        steps = min(len(path) - 1, problem.solve().rank if optimiser == "cg" else 40)
        trace = rw.descend(
            problem, twin(optimiser, **settings), start=start, max_steps=steps, stop=None
        )
        assert_allclose(path[: steps + 1], trace.path, rtol=1e-9, atol=1e-10, err_msg=optimiser)
        assert_allclose(least + np.array(excess[: steps + 1]), trace.costs, rtol=1e-9)
    assert plot(page, "costs", "data[0].y") == runs[0][3]
    assert_tuned_run_is_pythons(page, problem)


def test_sliders_recompute_the_race(page, show):
    problem = valley()
    show(problem)
    expect(page.locator("#surface")).to_contain_text("needs WebGL")
    page.locator("#momentum").fill("0.5")
    page.locator("#rate").fill("-0.1")
    assert view(page, "v.tuned.settings") == pytest.approx({"rate": 10**-0.1, "beta": 0.5})
    assert_tuned_run_is_pythons(page, problem)

    page.click("#best")
    curvature = problem.curvature
    fastest = {"rate": curvature.best_momentum_rate, "beta": curvature.best_momentum}
    assert view(page, "v.tuned.settings") == pytest.approx(fastest)

    page.select_option("#tuned", "gd")
    expect(page.locator("#limit")).to_have_text("Stable up to 1.016")
    page.locator("#rate").fill("0")
    assert view(page, "v.tuned.status") == "converged"
    page.locator("#rate").fill("0.01")
    expect(page.locator("#verdict")).to_contain_text("1.023 is above the stable limit 1.016")
    assert_tuned_run_is_pythons(page, problem)

    page.select_option("#tuned", "adagrad")
    before = view(page, "v.tuned.error")
    page.locator("#rate").fill("-2")
    page.click("#best")
    assert view(page, "v.tuned.error") <= max(before, 1e-8)

    page.click("#reset")
    page.locator("#alpha").fill("40")
    ridge = problem.with_penalty(float(page.text_content("#alpha-value")))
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
    assert page.evaluate("document.documentElement.scrollWidth") == 400
    reached = []
    for _ in range(13):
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


def test_names_are_text_and_the_surface_turns(page, show):
    name, other, target = "</script><b>", "%{x} &amp; $a$<br>", "<i>%{y}</i>"
    problem = rw.Problem(pd.DataFrame({name: X[:, 0], other: X[:, 1]}), Y)
    show(problem, webgl=True, title=name, target=target)
    assert page.title() == page.text_content("h1") == name
    assert page.locator("#contours :is(.xtitle, .ytitle), #fit .xtitle").all_text_contents() == [
        f"coefficient of {name}",
        f"coefficient of {other}",
        f"observed {target}",
    ]
    # WebGL's labels are pixels. They take no entities, and a tag is broken by an invisible space.
    label = plot(page, "surface", "layout.scene.xaxis.title.text")
    assert label.replace("\u200b", "") == f"coefficient of {name}"
    assert "<b>" not in label
    page.locator("#fit .point").first.hover(force=True)
    expect(page.locator("#fit .hovertext")).to_have_text(re.compile(r"^\([-−\d., ]+\)$"))

    assert page.evaluate("document.documentElement.scrollHeight") == 900
    u, v, cost = plot(page, "surface", "[data[0].x, data[0].y, data[0].z]")
    assert_allclose(cost, problem.cost(np.stack(np.meshgrid(u, v), axis=-1)))
    eye = plot(page, "surface", "layout.scene.camera.eye")
    page.press("#surface .plot", "ArrowRight")
    nudged = plot(page, "surface", "layout.scene.camera.eye")
    page.locator("#surface .plot").hover()
    page.mouse.down()
    page.mouse.move(1250, 300)
    page.mouse.move(1300, 300)
    page.mouse.up()
    turned = plot(page, "surface", "layout.scene.camera.eye")
    assert len({round(each["x"], 3) for each in (eye, nudged, turned)}) == 3
    page.press("#back", "Enter")
    assert plot(page, "surface", "layout.scene.camera.eye") == pytest.approx(turned)


def test_a_notebook_shows_a_problem_that_has_no_rows(page):
    explorer = explore(rw.Problem(X, Y).without_rows())
    page.add_init_script(NO_WEBGL)
    page.set_content(explorer._repr_html_())
    frame = page.frame_locator("iframe")
    expect(frame.locator("#fit")).to_contain_text("no rows to show", timeout=30_000)
    expect(frame.locator("#contours .xtitle")).to_contain_text("principal direction 1")


def test_the_largest_problem_fits_in_six_megabytes(tmp_path):
    # Numbers as long as they can be in JSON, and names far longer than are shown.
    rng = np.random.default_rng(1)
    columns = [f"{j}" + "<" * 10_000 for j in range(MAX_FEATURES)]
    table = pd.DataFrame(1e-30 * rng.standard_normal((2000, MAX_FEATURES)), columns=columns)
    problem = rw.Problem(table, 1e-60 * rng.standard_normal(2000))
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
        (rw.Problem(X, Y), {"start": [0, 0]}, "Give 5 slopes"),
        (rw.Problem(X, Y), {"pair": ("x0", "z")}, "no feature 'z'"),
        (X, {}, r"Pass rw\.Problem"),
    ],
)
def test_refusals(problem, options, message):
    with pytest.raises(InputError, match=message):
        explore(problem, **options)
