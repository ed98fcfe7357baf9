"""The report on paper and on a phone."""

import io
import re
import unicodedata
import warnings

import numpy as np
import pytest
from houses import houses
from matplotlib import dates, rc_context
from matplotlib.figure import Figure
from pypdf import PdfReader

import ridgewalk as rw
from ridgewalk.errors import InputError
from ridgewalk.viz.axes import distinct_labels

LONG = "the_name_of_a_column_that_goes_on_and_on_and_{}_then_goes_on_for_a_good_while_longer_still"
ONE, TWO = LONG.format("one"), LONG.format("two")


def awkward():
    """Long names that differ in the middle, Japanese ones, and numbers of every size."""
    table = houses()
    table = table.assign(price=1e6 * table["price"], area=1e12 * table["area"])
    return table.rename(columns={"area": ONE, "age": TWO, "district": "地区"})


def many_levels():
    return houses(400).assign(street=[f"s{k % 90}" for k in range(400)])


FITS = {
    "robust": lambda: rw.fit(houses(), "price", alpha=0, errors="hc3"),
    "awkward": lambda: rw.fit(awkward(), "price", alpha=0, errors="hc3"),
    "several pages": lambda: rw.fit(many_levels(), "price"),
}


@pytest.fixture(scope="module", params=FITS)
def html(request):
    return FITS[request.param]().report()


def test_every_number_prints_whole_on_a4_and_no_heading_is_stranded(page, html):
    page.set_content(html)
    # Playwright gives Firefox a size in inches, which Firefox takes for centimetres.
    unit = "in" if page.context.browser.browser_type.name == "firefox" else "cm"
    pdf = PdfReader(io.BytesIO(page.pdf(width=f"21{unit}", height=f"29.7{unit}")))
    assert pdf.pages[0].mediabox.width == pytest.approx(595, abs=2)
    sheets = [unicodedata.normalize("NFKC", each.extract_text()) for each in pdf.pages]  # no ﬁ
    printed = " " + " ".join(" ".join(sheets).split()) + " "
    rows = page.locator("section:has(h2:text('coefficients')) tbody tr").evaluate_all(
        "rows => rows.map(row => [...row.cells].slice(1).map(cell => cell.textContent))"
    )
    assert len(rows) >= 6
    for row in rows:
        assert f" {' '.join(filter(None, row))} " in printed
    headings = page.locator("h2").all_inner_texts()
    assert not {sheet.strip().splitlines()[-1] for sheet in sheets} & {*headings}


@pytest.mark.parametrize("width", [400, 800, 1280])
def test_every_number_is_in_view_and_every_label_legible(page, html, width):
    page.set_viewport_size({"width": width, "height": 800})
    page.set_content(html)
    hidden = page.locator("html, .table, td").evaluate_all(
        "all => all.filter(e => e.scrollWidth > e.clientWidth + 1).map(e => e.textContent)"
    )
    assert hidden == []
    sizes = page.locator(".intervals :is(span, text)").evaluate_all(
        "all => all.map(e => parseFloat(getComputedStyle(e).fontSize))"
    )
    assert min(sizes) >= 12
    # A picture has 140 dots to the inch, and its labels are of 10 points.
    scales = page.locator("img").evaluate_all("all => all.map(e => e.width / e.naturalWidth)")
    assert min(scales) * 140 * 10 / 72 >= 9


def test_the_figure_has_whole_names_and_each_mark_where_the_axis_says(page):
    model = rw.fit(awkward(), "price", alpha=2)
    with warnings.catch_warnings():
        warnings.filterwarnings("error", "Glyph")
        page.set_content(model.report())
    figure, terms = page.locator(".intervals.wide"), model.record.terms
    assert figure.locator("span").all_inner_texts()[:-1] == [term.name for term in terms]
    assert (
        "] 地区[east]" in page.locator("figcaption", has_text="coefficients at each").inner_text()
    )

    def places(selector, attribute):
        found = figure.locator(selector).all()
        return [float(each.get_attribute(attribute).rstrip("%")) for each in found]

    ticks = [float(text.replace("−", "-")) for text in figure.locator("text").all_text_contents()]
    axis = np.polynomial.Polynomial.fit(ticks, places("text", "x"), 1)
    sd = np.array([term.standardized / term.coefficient for term in terms])
    for field, *mark in [("coefficient", "circle", "cx"), ("upper", "line[y1]", "x2")]:
        values = sd * [getattr(term, field) for term in terms]
        assert places(*mark) == pytest.approx(axis(values), abs=0.05)


def test_long_names_leave_the_summary_s_numbers_in_view(page):
    model = rw.fit(houses().rename(columns={"area": ONE, "age": TWO}), "price", alpha=0)
    table = str(model).split("\n\n")[1].splitlines()
    assert max(map(len, table)) <= 100
    assert table[table.index(TWO) + 1].split()[0] == f"{model.coefficients[TWO]:.6g}"
    page.set_viewport_size({"width": 800, "height": 800})
    page.set_content(model._repr_html_())
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_cut_labels_keep_what_differs():
    table = houses().rename(columns={"area": ONE, "age": TWO})
    panels = rw.plot.effects(rw.fit(table, "price"), figure=Figure())
    assert [re.findall("one|two", ax.get_xlabel()) for ax in panels[:2]] == [["one"], ["two"]]
    nested = [LONG.format(k) + str(j) + "_" * 30 for k in "ab" for j in range(2)]
    assert len(set(distinct_labels(nested, 16))) == 4


def test_effects_of_no_column_are_refused():
    with pytest.raises(InputError, match="Name from 1 to"):
        rw.plot.effects(rw.fit(houses(), "price"), [])


def test_dates_and_dollars_show_as_they_are_under_other_matplotlib_settings(monkeypatch):
    monkeypatch.setattr(dates, "_epoch", "0000-12-31T00:00:00")  # `set_epoch` works only once
    table = houses().assign(day=np.datetime64("2000-06-01") + np.arange(120))
    model = rw.fit(table.rename(columns={"price": "$"}), "$")
    with rc_context({"text.parse_math": False}):
        ax = rw.plot.effect(model, "day", Figure().add_subplot())
    assert [dates.num2date(end).year for end in ax.get_xlim()] == [2000, 2000]
    assert ax.get_ylabel() == "effect on $"


@pytest.mark.parametrize("days", [2, 70, 900, 20_000])
def test_dates_of_any_span_get_ticks(days):
    hours = np.linspace(0, 24 * days, 120).astype(int)
    table = houses().assign(day=np.datetime64("2000-01-01T00") + hours.astype("m8[h]"))
    with warnings.catch_warnings():
        warnings.filterwarnings("error", "AutoDateLocator")
        ax = rw.plot.effect(rw.fit(table, "price"), "day", Figure().add_subplot())
        assert 2 <= len(ax.get_xticks()) <= 8
