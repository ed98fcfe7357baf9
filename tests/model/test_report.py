"""What the report and the summary say is so."""

import html
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from houses import houses

import ridgewalk as rw
from ridgewalk import display
from ridgewalk.dialects import shown
from ridgewalk.model.presenting.interpretation import interpretation
from ridgewalk.model.presenting.report_rows import RowReport

TABLE = houses()


def words(page):
    page = re.sub(r"<style>.*?</style>", "", page, flags=re.S)
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", page)).split())


def said(model):
    rows = RowReport.of(model.record, model.fit)
    findings = *model.record.findings, *(rows.findings() if rows else ())
    return shown(" ".join([*interpretation(model.record), *findings]))


@pytest.mark.parametrize(
    ("show", "value", "expected"),
    [
        (display.number, 445943.2, "445943"),
        (display.number, 9999.7, "10000"),
        (display.number, 123456789.0, "123456789"),
        (display.number, -0.0, "0"),
        (display.p_value, 0.0, "<1e-300"),
        (display.p_value, 3.21e-40, "3.2e-40"),
        (display.p_value, 0.04996, "0.04996"),
        (display.share, 0.99999962, "0.99999962"),
        (display.percent_share, 0.9967, "99.67%"),
        (display.percent_share, 0.874, "87%"),
        (display.percent_share, 0.003, "under 1%"),
        (display.percent, 0.975, "97.5%"),
    ],
)
def test_digits_tell_values_apart(show, value, expected):
    assert show(value) == expected


def test_an_interval_s_ends_and_a_row_s_target_keep_their_digits():
    table = pd.DataFrame({"x": TABLE["age"], "lat": (47.3 + TABLE["price"] / 1e5).round(4)})
    model = rw.fit(table, "lat", alpha=0)
    line = next(line for line in str(model).splitlines() if line.startswith("intercept"))
    peer = sm.OLS(table["lat"], sm.add_constant(table["x"])).fit()
    ends = list(map(float, line.split()[3:5]))
    assert ends == pytest.approx(list(peer.conf_int().iloc[0]), abs=0.05 * peer.bse.iloc[0])
    first = peer.get_influence().cooks_distance[0].argmax()
    assert f"distance row {first + 1} {table['lat'][first]} " in words(model.report())


def test_every_choice_is_stated_and_survives_saving(tmp_path):
    table = TABLE.assign(w=1 + TABLE["age"] % 3, shop=np.arange(120) % 40)
    options = dict(unpenalized=["AGE", "area"], weights="w", group="shop", exclude=["garden"])
    model = rw.fit(table, "price", alpha=200.25, degree=2, seed=7, solver="cg", **options)
    model.save(tmp_path / "m.json")
    loaded = rw.load(tmp_path / "m.json")
    for text in (" ".join(str(model).split()), words(loaded._repr_html_()), words(loaded.report())):
        for part in ("alpha 200.25 (given", "by 'w'", "'shop'", "excluded 'garden'", "seed 7"):
            assert part in text
        assert "solved by conjugate gradient" in text
        assert text.count("(unpenalised)") == 5  # two columns, their squares and their product
        assert "area age (unpenalised)" in text


@pytest.mark.parametrize("options", [{"alpha": 1}, {"degree": 2}, {"smooth": "auto"}, {"l1": 30}])
def test_the_largest_changes_are_those_of_predictions(options):
    table = TABLE.assign(price=TABLE["price"] + 0.3 * (TABLE["age"] - 40) ** 2).drop(
        columns="garden"
    )
    table["price"] += 100 * (table["district"] == "north") - 2 * table["age"]
    table.loc[:9, "area"] = np.nan
    model, changes = rw.fit(table, "price", **options), {}
    for name in ("area", "age", "district"):
        column = table[name]
        values = column.unique() if name == "district" else np.linspace(column.min(), column.max())
        rows = {"area": table["area"].mean(), "age": table["age"].mean(), "district": "east"}
        changes[name] = np.ptp(model.predict(pd.DataFrame(rows | {name: values})))
    found = re.findall(r"'(\w+)' \((?:up by |down by )?([\d.]+)", said(model))
    assert [name for name, _ in found] == sorted(changes, key=changes.get, reverse=True)
    assert {name: float(size) for name, size in found} == pytest.approx(changes, rel=0.01)
    assert "'area' (up by" in said(model) or "degree" in options


def test_advice_on_uneven_noise_is_open_to_the_fit_and_helps():
    rng = np.random.default_rng(0)
    x = rng.uniform(0, 2, 600)
    table = pd.DataFrame({"x": x, "y": np.exp(x + 0.2 * rng.normal(size=600))})
    plain = said(rw.fit(table, "y", alpha=0))
    assert all(part in plain for part in ("noise grows", "errors=", "hc3", "logarithm", "weights"))
    grouped = table.assign(shop=np.arange(600) % 50)
    for model in (
        rw.fit(table, "y", alpha=0, errors="hc3"),
        rw.fit(grouped, "y", alpha=0, errors="cluster", group="shop"),
        rw.fit(table, "y"),
    ):
        assert "noise grows" in said(model)
        assert "hc3" not in said(model).lower()
    assert "logarithm" not in said(rw.fit(table.assign(y=table["y"] - 3), "y", alpha=0))
    assert "The noise" not in said(rw.fit(table.assign(y=np.log(table["y"])), "y", alpha=0))
    weighted = rw.fit(table.assign(w=np.exp(-2 * x)), "y", alpha=0, degree=2, weights="w")
    assert "The noise" not in said(weighted)


def test_least_squares_says_nothing_of_a_penalty():
    text = words(rw.fit(TABLE, "price", alpha=0, errors="hc3", unpenalized=["age"]).report())
    assert not re.search("penal|posterior|descent", text, re.I)


def test_a_fit_through_every_row_has_no_residuals_to_judge():
    text = words(
        rw.fit({"a": [0, 1, 3], "b": [1, 0, 7], "y": [2, 5, 1]}, "y", alpha=1e-30).report()
    )
    assert "enough terms to fit any target" in text
    assert "passes through every row" in text


def test_an_influential_row_is_placed_in_its_file_and_named_once(tmp_path):
    table = TABLE.copy()
    table.loc[65, ["price", "age"]] = 3000, 200
    table[:60].to_csv(tmp_path / "a.csv", index=False)
    table[60:].to_csv(tmp_path / "b.csv", index=False)
    findings, rest = words(rw.fit(tmp_path / "*.csv", "price").report()).split("What was done")
    assert (tmp_path / "b.csv").read_text().splitlines()[7 - 1].endswith(",3000.0")
    assert findings.count(place := f"row 7 of {tmp_path / 'b.csv'}") == 1
    assert f"distance {place} 3000 " in rest


@pytest.mark.parametrize("levels", [300, 5000])
def test_many_levels_hide_no_other_column(levels):
    table = houses(3 * levels).drop(columns="district")
    table.insert(0, "street", [f"s{k % levels}" for k in range(len(table))])
    table["price"] += np.tile(np.linspace(-900, 900, levels), 3)
    model = rw.fit(table, "price", categorical=["street"])
    lines = str(model).split("\n\n")[1].splitlines()[2:]
    names = ["intercept", "area", "age", "garden[true]", "street"]
    assert [line.split()[0] for line in lines] == names
    page = model.report()
    assert words(page).count("street[") == (levels if levels < 500 else 0)
    assert len(page) < 600_000


def test_a_model_of_the_first_format_has_its_effects():
    model = rw.load(Path(__file__).parent / "saved" / "model-1.json")
    levels = model.effects("district")["district"]
    assert list(levels.value) == [model.coefficients[f"district[{level}]"] for level in levels.x]
    assert f"'district' ({np.ptp(levels.value):.3g} between" in words(model.report())
