"""Driving the explorer in a browser. The `page` fixture fails a test on any console error
or network request."""

import json

import numpy as np
from numpy.testing import assert_allclose

import ridgewalk as rw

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


def valley(**options):
    return rw.Problem(VALLEY.X, VALLEY.y, degree=2, standardize=True, **options)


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


def pixel_of(page, name, x, y):
    """Where a point of a plot lies in the window."""
    margin, across, up = plot(page, name, "[layout.margin, layout.xaxis.range, layout.yaxis.range]")
    box = page.locator(f"#{name} .plot").bounding_box()
    left, right = box["x"] + margin["l"], box["x"] + box["width"] - margin["r"]
    bottom, top = box["y"] + box["height"] - margin["b"], box["y"] + margin["t"]
    return np.interp(x, across, [left, right]), np.interp(y, up, [bottom, top])


def enter(page, selector, value):
    """By keys, since Firefox reports no change after `fill`."""
    page.locator(selector).select_text()
    page.keyboard.press("Backspace")
    page.keyboard.type(f"{value}\n")


def run_code(code, problem):
    """The trace that the page's Python makes."""
    names = {"problem": problem}
    exec(code, names)
    return names["trace"]


def assert_tuned_run_is_pythons(page, problem):
    status, steps, path = view(page, "[v.tuned.status, v.tuned.steps, v.tuned.path]")
    trace = run_code(page.text_content("#code"), problem)
    assert (status, steps) == (trace.status, trace.steps)
    assert_allclose(path, trace.path, rtol=1e-9, atol=1e-11)
    return trace
