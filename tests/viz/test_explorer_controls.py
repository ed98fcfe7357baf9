"""Typing, copying, linking, the map, batches and dragged points in the explorer."""

import re

import numpy as np
import pandas as pd
import pytest
from explorer_page import (
    NO_WEBGL,
    VALLEY,
    X,
    Y,
    assert_tuned_run_is_pythons,
    drawn,
    enter,
    pixel_of,
    plot,
    run_code,
    valley,
    view,
)
from numpy.testing import assert_allclose
from playwright.sync_api import expect

import ridgewalk as rw
from ridgewalk import cli


def drag(page, start, end):
    page.mouse.move(*start)
    page.mouse.down()
    page.mouse.move(*end)
    page.mouse.up()


def test_what_is_typed_is_run_copied_and_linked(page, show):
    problem = rw.Problem(X, Y, l1=0.2, standardize=True, names=list("abcde"))
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    show(problem)
    for field, value in {"rate": 0.123456789, "momentum": 0.45, "alpha": 3.21}.items():
        enter(page, f"#{field}-value", value)
        for nonsense in "-1", "fast", "":
            enter(page, f"#{field}-value", nonsense)
            expect(page.locator(f"#{field}-value")).to_have_value(str(value))
    page.click("#show-coefficients")
    enter(page, "[aria-label='Start of c']", -2.5)
    page.select_option("#up", label="d")
    expect(page.locator("#contours .ytitle")).to_contain_text("coefficient of d")

    ridge = problem.with_penalty(3.21)
    optimum = page.locator("#theta td:last-child").all_text_contents()
    solution = ridge.solve()
    assert_allclose(np.double(optimum), [*solution.theta, ridge.cost(solution.theta)], rtol=1e-4)
    numbers = re.findall(r"[-−]? ?[\d.]+", page.text_content("#equation").replace("−", "-"))
    numbers = [float(each.replace(" ", "")) for each in numbers]
    assert_allclose(numbers, [solution.intercept, *solution.coef], rtol=1e-4)

    page.click("#show-python")
    page.click("#copy")
    expect(page.locator("#copied")).to_have_text("Copied.")
    copied = run_code(page.evaluate("navigator.clipboard.readText()"), problem)
    trace = rw.descend(ridge, rw.Momentum(0.123456789, 0.45), start=[0, 0, -2.5, 0, 0])
    assert_allclose(copied.path, trace.path, rtol=1e-14)
    expect(page.locator("#verdict")).to_contain_text(f"converged after {trace.steps} steps")

    page.select_option("#across", "motion")
    expect(page.locator("#contours .xtitle")).to_have_text(re.compile(r"0\.\d+ [a-e] [+−] 0\."))
    page.check("#racers [value=adam]")
    page.click("#back")
    state = "[v.runs.map(r => r.path), v.step, v.frame, v.plane, v.panel]"
    before = view(page, state)
    page.click("#link")
    link = page.evaluate("navigator.clipboard.readText()")
    page.wait_for_function("link => location.href === link", arg=link)
    page.reload()
    drawn(page)
    assert view(page, state) == before


def test_nonsense_in_the_address_is_passed_over(page, show):
    nonsense = "alpha=-1&start=1&racing=constructor&tuned=x&batch=0&pair=0,0&moves=999,1,1&cg=1"
    show(valley(), fragment=f"#{nonsense}&momentum=1&zoom=0&step=-3&panel=%&gd=0.25")
    assert view(page, "v.runs[0].settings.rate") == 0.25
    page.wait_for_function("location.hash === '#gd=0.25'")
    enter(page, "#rate-value", 1e100)
    expect(page.locator("#verdict")).to_contain_text("diverged after 1 step")


def test_the_map_shows_the_true_speed_and_sets_the_run(page, show):
    problem = valley()
    show(problem)
    page.click("#show-map")
    for name in "momentum", "nesterov":
        page.select_option("#tuned", name)
        check_map(page, problem, name)


def check_map(page, problem, name):
    rates, betas, slowness = plot(page, "map", "[data[0].x, data[0].y, data[0].z]")
    hessian, one = problem.objective.hessian, np.eye(2)
    for i, j in np.random.default_rng(0).integers(len(rates), size=(200, 2)):
        # One step, as a matrix on (θ − optimum, the last step).
        pull = -rates[j] * hessian
        carry = betas[i] * (one + pull * (name == "nesterov"))
        radius = np.abs(np.linalg.eigvals(np.block([[one + pull, carry], [pull, carry]]))).max()
        expected = np.log10(max(-1 / np.log10(radius), 1)) if radius < 1 else None
        assert slowness[i][j] == pytest.approx(expected)

    for rate, beta, status in (0.5, 0.7, "converged"), (1.05, 0.02, "diverged"):
        page.mouse.click(*pixel_of(page, "map", rate, beta))
        chosen = view(page, "v.tuned.settings")
        assert chosen == pytest.approx({"rate": rate, "beta": beta}, abs=0.01)
        assert assert_tuned_run_is_pythons(page, problem).status == status


WEIGHTS = 1 + np.arange(100) % 3
ONE_COLUMN = {
    "standardised": dict(degree=2, standardize=True, alpha=1),
    "a course's": dict(fit_intercept="descend", convention="sum", sample_weight=WEIGHTS, alpha=2),
    "lasso": dict(degree=3, l1=0.02, fit_intercept=False, standardize=True, unpenalized=[0]),
}


@pytest.mark.parametrize("name", ONE_COLUMN)
def test_batches_and_dragged_points_are_pythons(page, show, name):
    problem = rw.Problem(VALLEY.X, VALLEY.y, **ONE_COLUMN[name])
    show(problem)
    page.click("#batches summary")
    for size in 7, 99:
        enter(page, "#batch-value", size)
        assert assert_tuned_run_is_pythons(page, problem).batch_size == size
    enter(page, "#batch-value", 100)
    page.click("#show-python")
    page.check("#with-data")
    assert_tuned_run_is_pythons(page, None)
    page.uncheck("#with-data")

    given = np.c_[VALLEY.X, VALLEY.y]
    drag(page, pixel_of(page, "fit", 0.2, 5), pixel_of(page, "fit", 0.3, 4))
    assert view(page, "v.moves") == {}
    drag(page, pixel_of(page, "fit", *given[80]), pixel_of(page, "fit", 0.3, 5))
    points = np.transpose(plot(page, "fit", "[data[0].x, data[0].y]"))
    assert_allclose(points[(points != given).any(axis=1)], [[0.3, 5]], rtol=0.02)
    moved = rw.Problem(*points.T, **ONE_COLUMN[name])
    optimum, pair = moved.solve().theta, view(page, "v.pair")
    assert_allclose(plot(page, "contours", "[data.at(-1).x[0], data.at(-1).y[0]]"), optimum[pair])
    x, y, z = view(page, "[v.grid.x[3], v.grid.y[5], v.grid.z[5][3]]")
    theta = optimum.copy()
    theta[pair] = x, y
    assert z == pytest.approx(moved.cost(theta) - moved.cost(optimum))
    assert_allclose(assert_tuned_run_is_pythons(page, None).costs[0], moved.cost(0 * optimum))
    page.select_option("#tuned", "gd")
    enter(page, "#batch-value", 10)
    assert_tuned_run_is_pythons(page, None)


def test_only_a_left_press_on_the_contours_moves_the_start(page, show):
    show(valley())
    inside = pixel_of(page, "contours", 0.5, 1)
    page.mouse.click(*inside, button="right")
    drag(page, (1200, 300), inside)
    assert view(page, "v.start") == [0, 0]
    page.mouse.click(*inside)
    assert view(page, "v.start") == pytest.approx([0.5, 1], abs=0.01)


def test_a_race_of_seven_is_readable_at_each_width(page, show):
    show(valley(), fragment="#racing=gd,momentum,nesterov,adagrad,rmsprop,adam,cg&tuned=rmsprop")
    expect(page.locator("#racers .winner")).to_have_text(re.compile("Conjugate gradient1st2 steps"))
    above = view(page, "v.tuned.excess.at(-1)")
    label, value = page.text_content("#costs figcaption span").split(": ")
    assert (label, float(value)) == ("RMSProp", pytest.approx(above, rel=0.05))
    for width, height in (400, 800), (948, 900), (1280, 720):
        page.set_viewport_size({"width": width, "height": height})
        expect(page.locator("#verdict")).to_be_in_viewport(ratio=1)
        assert page.locator("#step").bounding_box()["width"] > 250
        for name in "contours", "costs", "directions", "fit":
            assert page.locator(f"#{name} .plot").bounding_box()["width"] > 280
        cut = "e => e.scrollWidth > e.clientWidth || e.scrollHeight > e.clientHeight"
        boxes = page.locator("figcaption, #verdict, #controls, #tabs")
        assert boxes.evaluate_all(f"all => all.filter({cut}).map(e => e.textContent)") == []


@pytest.mark.parametrize("options", [dict(degree=8, l1=1e-4), dict(degree=6, unpenalized=[0])])
def test_a_typed_alpha_has_pythons_optimum_among_close_columns(page, show, options):
    problem = rw.Problem(VALLEY.X, VALLEY.y, standardize=True, **options)
    show(problem, fragment="#alpha=1.234e-6")
    ridge = problem.with_penalty(1.234e-6)
    optimum, condition = view(page, "[v.objective.optimum, v.objective.condition]")
    assert_allclose(optimum, ridge.solve().theta, rtol=1e-8)
    assert condition == pytest.approx(ridge.curvature.condition)


def test_the_python_of_a_table_makes_its_own_problem(page, tmp_path, monkeypatch):
    # Code in a column's name must stay inside its quotes.
    target, rows = "y')\nraise SystemExit #", range(len(Y))
    table = pd.DataFrame({"a": X[:, 0], "kind": ["uvw"[i % 3] for i in rows], target: Y})
    table.to_parquet(tmp_path / "t.parquet")
    monkeypatch.chdir(tmp_path)
    assert not cli.run(["explore", str(tmp_path / "t.parquet"), "--target", target, "--seed", "3"])
    page.add_init_script(NO_WEBGL)
    page.goto((tmp_path / "explore.html").as_uri() + "#panel=python&batch=16&racing=adam")
    drawn(page)
    assert len(page.input_value("#alpha-value").replace(".", "").strip("0")) <= 3
    code = page.text_content("#code")
    assert str(tmp_path) not in code
    trace = run_code(code.replace("# problem", "problem"), None)
    page.check("#with-data")
    assert_allclose(assert_tuned_run_is_pythons(page, None).path, trace.path, atol=1e-10)
