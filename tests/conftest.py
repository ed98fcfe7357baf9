import os
import shutil
import sys
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")
os.environ.setdefault("MPLBACKEND", "Agg")
os.environ.setdefault("SCIPY_ARRAY_API", "1")  # or scikit-learn skips one of its checks


@pytest.fixture(autouse=True)
def close_figures():
    yield
    if pyplot := sys.modules.get("matplotlib.pyplot"):
        pyplot.close("all")


@pytest.fixture(scope="session")
def reference_data():
    """The folder of certified and published data sets, which are not ours to distribute."""
    folder = os.environ.get("RIDGEWALK_REFERENCE_DATA")
    if not folder:
        pytest.skip("RIDGEWALK_REFERENCE_DATA is not set")
    return Path(folder).resolve()


@pytest.fixture(scope="session")
def browser():
    """Headless Chromium, or the Firefox that RIDGEWALK_FIREFOX names. In CI, one is required.

    A stock Firefox is driven through BiDi, and has WebGL only on a display, such as xvfb-run's.
    """
    from playwright.sync_api import sync_playwright

    if firefox := os.environ.get("RIDGEWALK_FIREFOX"):
        with sync_playwright() as playwright:
            yield playwright.firefox.launch(
                channel="moz-firefox", executable_path=firefox, headless=False
            )
        return
    names = os.environ.get("RIDGEWALK_CHROMIUM"), "chromium", "chromium-browser", "google-chrome"
    program = next(filter(None, map(shutil.which, filter(None, names))), None)
    if program is None:
        give_up = pytest.fail if os.environ.get("CI") else pytest.skip
        give_up("Chromium is not on PATH, and RIDGEWALK_CHROMIUM does not name it")
    quiet = ["--disable-quic", "--disable-background-networking", "--disable-component-update"]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=program, args=[*quiet, "--enable-unsafe-swiftshader"]
        )


@pytest.fixture
def page(browser):
    """A page that fails its test on any console error or network request."""
    page, faults = browser.new_page(viewport={"width": 1400, "height": 900}), []

    def refuse(route):
        faults.append(f"request for {route.request.url}")
        route.abort()

    page.route(lambda url: not url.startswith(("file:", "data:", "blob:")), refuse)
    page.on("pageerror", lambda error: faults.append(str(error)))
    page.on("console", lambda message: message.type == "error" and faults.append(message.text))
    yield page
    page.close()
    assert not faults


@pytest.fixture
def show(page, tmp_path):
    """Open the explorer of a problem on the `page`."""
    from explorer_page import NO_WEBGL, drawn

    from ridgewalk import explore

    def show(problem, webgl=False, fragment="", **options):
        explore(problem, **options).save(tmp_path / "page.html")
        if not webgl:
            page.add_init_script(NO_WEBGL)
        page.goto((tmp_path / "page.html").as_uri() + fragment)
        drawn(page)

    return show
