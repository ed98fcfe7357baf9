import base64
import io

import numpy as np
import pytest
from PIL import Image

import ridgewalk as rw

SINE = rw.datasets.sine(noise=0)
B = rw.Problem(SINE.X, SINE.y, alpha=25, degree=2, fit_intercept=False)
WALK = rw.descend(B, rw.GradientDescent(0.05), start=(4, -5))
SMALL = rw.animate(WALK, frames=5, size=(301, 260), fps=10)
DRAWN = np.array([frame[..., :3].copy() for frame in SMALL.film.frames()], int)


def shows(url, k):
    """Whether a data URL holds the k-th frame, but for the palette's rounding."""
    image = Image.open(io.BytesIO(base64.b64decode(url.partition(",")[2])))
    return np.abs(np.array(image.convert("RGBA"))[..., :3] - DRAWN[k]).max() <= 16


def canvas(player):
    return player.locator("canvas").evaluate("canvas => canvas.toDataURL()")


def open_players(page, html, tmp_path):
    """Load a page, and stop its clock so that only the test moves it."""
    (tmp_path / "page.html").write_text(html, encoding="utf-8")
    page.clock.install(time=0)
    page.goto((tmp_path / "page.html").as_uri())
    page.clock.pause_at(3600)
    players = page.locator(".rw-player").all()
    for player in players:
        player.locator("canvas").wait_for()
    return players


def position(player):
    return int(player.get_by_label("Frame", exact=True).input_value())


def test_the_player_shows_each_frame_in_any_order(page, tmp_path):
    html = SMALL.save(tmp_path / "a.html").read_text(encoding="utf-8")
    (player,) = open_players(page, html, tmp_path)
    for k in (0, 4, 1, 2):
        player.get_by_label("Frame", exact=True).fill(str(k))
        assert shows(canvas(player), k)
    page.set_viewport_size({"width": 280, "height": 600})
    assert page.evaluate("document.documentElement.scrollWidth") <= 280


def test_playback_modes_speed_and_keys_leave_other_players_alone(page, tmp_path):
    title = "</script><b>$x"
    other = rw.animate(WALK, frames=2, size=(200, 200), title=title)
    html = f"<meta charset=utf-8>{SMALL._repr_html_()}{other.html()}"
    player, idle = open_players(page, html, tmp_path)

    def watch(ticks, milliseconds=100):
        seen = []
        for _ in range(ticks):
            page.clock.run_for(milliseconds)
            seen.append(position(player))
        return seen

    player.get_by_label("Play", exact=True).click()
    assert watch(6) == [1, 2, 3, 4, 0, 1]
    player.get_by_label("At the end").select_option("reflect")
    assert watch(8) == [2, 3, 4, 3, 2, 1, 0, 1]
    player.get_by_label("Pause").click()
    assert watch(2) == [1, 1]
    player.get_by_label("At the end").select_option("once")
    player.get_by_label("Speed").select_option("2")
    player.locator("canvas").press("Space")
    assert watch(5, 50) == [2, 3, 4, 4, 4]
    assert player.get_by_label("Play", exact=True).is_visible()
    for key, frame in ("ArrowLeft", 3), ("Home", 0), ("ArrowRight", 1), ("End", 4):
        page.keyboard.press(key)
        assert position(player) == frame

    assert position(idle) == 0
    assert idle.get_attribute("aria-label") == title
    assert page.locator("b").count() == 0


@pytest.mark.parametrize("size", [(700, 700), (1280, 720), (400, 900)])
def test_a_saved_player_fits_a_laptop_and_space_plays_it_at_once(page, tmp_path, size):
    page.set_viewport_size({"width": 1366, "height": 650})
    saved = rw.animate(WALK, frames=3, size=size, fps=10).save(tmp_path / "a.html")
    (player,) = open_players(page, saved.read_text(encoding="utf-8"), tmp_path)
    assert page.evaluate("document.documentElement.scrollHeight") <= 650
    box = player.locator("canvas").bounding_box()
    assert box["height"] > 500
    assert box["width"] / box["height"] == pytest.approx(size[0] / size[1], rel=0.01)
    page.keyboard.press("Space")
    page.clock.run_for(100)
    page.keyboard.press("Space")
    page.clock.run_for(100)
    assert position(player) == 1
    assert "trust" not in player.inner_text()


def test_after_leaving_and_going_back_the_slider_agrees_with_the_picture(page, tmp_path):
    if page.context.browser.browser_type.name == "firefox":
        pytest.skip("Playwright loses track of a page that Firefox restores from its cache")
    (tmp_path / "other.html").write_text("<p>elsewhere")
    page.goto(SMALL.save(tmp_path / "a.html").as_uri())
    player = page.locator(".rw-player")
    player.get_by_label("Frame", exact=True).fill("3")
    page.goto((tmp_path / "other.html").as_uri())
    page.go_back()
    assert shows(canvas(player), position(player))
    player.get_by_label("Next frame").click()
    assert shows(canvas(player), position(player))


def test_an_untrusted_notebook_shows_the_whole_path_and_no_controls(page):
    # Jupyter's sanitiser drops these elements and this attribute, and keeps forms.
    sanitise = """html => {
        const clean = new DOMParser().parseFromString(html, "text/html").body;
        clean.querySelectorAll("script, style, svg").forEach(each => each.remove());
        clean.querySelectorAll("[hidden]").forEach(each => each.removeAttribute("hidden"));
        document.body.innerHTML = clean.innerHTML;
    }"""
    page.evaluate(sanitise, SMALL._repr_html_())
    assert page.locator("form, button, input, select").count() == 0
    assert "trust the notebook" in page.inner_text("body")
    assert shows(page.locator("img").get_attribute("src"), -1)
