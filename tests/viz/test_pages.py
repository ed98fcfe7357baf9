import pytest
from houses import houses
from matplotlib import style

import ridgewalk as rw
from ridgewalk import cli

HOSTILE = "</script><b>$\\frac{x}$"


def fits_the_window(page):
    return page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_the_report_in_a_browser(page, tmp_path):
    table = houses().rename(columns={"area": HOSTILE}).replace({"east": "<img src=x>"})
    table.loc[17, ["price", "age"]] = 3000, 200
    model = rw.fit(table, "price", solver="gd")
    model.report(tmp_path / "report.html")
    page.goto((tmp_path / "report.html").as_uri())
    assert page.locator("h2").all_inner_texts() == [
        "Findings",
        "What was done to the data",
        "Coefficients",
        "Effects",
        "The fit",
        "The penalty",
        "Residuals",
        "Influential rows",
        "The descent",
    ]
    text = page.inner_text("main")
    assert all(part in text for part in (HOSTILE, "district[<img src=x>]", "row 18", "no p-values"))
    assert page.locator("b, script").count() == 0
    assert page.evaluate("[...document.images].filter(image => image.naturalWidth).length") == 7
    page.set_viewport_size({"width": 400, "height": 800})
    assert fits_the_window(page)
    page.set_content(model._repr_html_())
    assert page.locator("td").get_by_text(HOSTILE).count() == 1


@pytest.mark.parametrize("options", [{"l1": "auto"}, {"alpha": 0, "degree": 2}])
def test_other_models_have_reports_before_and_after_saving(tmp_path, options):
    model = rw.fit(houses(), "price", **options)
    model.save(tmp_path / "m.json")
    assert "<h2>Residuals" in model.report()
    assert "no residuals to show" in rw.load(tmp_path / "m.json").report()


def test_a_report_is_the_same_whatever_your_matplotlib_style():
    model = rw.fit(houses(), "price", alpha=0)
    with style.context(["dark_background", {"text.usetex": True, "font.size": 22}]):
        styled = model.report()
    assert styled == model.report()


def test_the_demo_in_a_browser(page, tmp_path):
    assert cli.run(["demo", "-o", str(tmp_path / "demo.html")]) == 0
    page.goto((tmp_path / "demo.html").as_uri())
    assert "after 85 steps" in page.inner_text("main")
    assert page.locator("h2").first.inner_text() == "What this page shows"
    assert page.locator("section").count() == page.locator("h2 + p").count() == 8
    assert page.locator("section > figure").count() == page.locator("figcaption").count() == 14
    for player in range(4):
        page.locator("figure > .rw-player canvas").nth(player).wait_for()
    page.frame_locator("figure iframe").locator(".js-plotly-plot").first.wait_for()
    page.set_viewport_size({"width": 400, "height": 800})
    assert fits_the_window(page)
