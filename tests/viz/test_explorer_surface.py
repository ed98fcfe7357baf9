"""The explorer's surface, drawn with software WebGL."""

import re

import numpy as np
import pandas as pd
import pytest
from explorer_page import (
    X,
    Y,
    plot,
    valley,
)
from numpy.testing import assert_allclose
from playwright.sync_api import expect

import ridgewalk as rw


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
    assert label.replace("<br>", " ").replace("\u200b", "") == f"θ of {name}"
    assert "<b>" not in label
    page.locator("#fit .point").first.hover(force=True)
    expect(page.locator("#fit .hovertext")).to_have_text(re.compile(r"^\([-−\d., ]+\)$"))

    assert page.evaluate("document.documentElement.scrollHeight") == 900
    u, v, cost = plot(page, "surface", "[data[0].x, data[0].y, data[0].z]")
    least = problem.cost(problem.solve().theta)
    assert_allclose(least + np.array(cost), problem.cost(np.stack(np.meshgrid(u, v), axis=-1)))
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


def test_the_path_runs_down_the_screen_unless_a_view_is_given(page, show):
    problem = valley()
    show(problem, webgl=True)
    for start in ["0,0", "-1.5,0.5", "1,1.5", "0.5,0.4", "-1,3"]:
        page.evaluate("start => location.hash = `start=${start}&anchor=${start}`", start)
        expect(page.get_by_label("Start of x²")).to_have_value(start.split(",")[1])
        scene, path, shadow = plot(page, "surface", "[layout.scene, data[3], data[4]]")
        low, high = np.transpose([scene[f"{k}axis"]["range"] for k in "xyz"])
        box, eye, centre = (
            np.array([each[k] for k in "xyz"])
            for each in (scene["aspectratio"], scene["camera"]["eye"], scene["camera"]["center"])
        )
        rays = ((np.transpose([path[k] for k in "xyz"]) - low) / (high - low) - 0.5) * box - eye
        ahead = (centre - eye) / np.linalg.norm(centre - eye)
        heights = rays @ ([0, 0, 1] - ahead[2] * ahead) / (rays @ ahead)
        assert heights[0] - heights[-1] > 0.05, start
        assert heights[-1] - heights.min() < 0.25 * (heights[0] - heights[-1]), start
        assert (shadow["x"], shadow["y"]) == (path["x"], path["y"])
        assert_allclose(shadow["z"], low[2], rtol=0.05)

    page.goto("about:blank")
    show(problem, webgl=True, view=(30, -90))
    x, y, z = plot(page, "surface", "Object.values(layout.scene.camera.eye)")
    assert_allclose(np.degrees([np.arctan2(z, np.hypot(x, y)), np.arctan2(y, x)]), [30, -90])
