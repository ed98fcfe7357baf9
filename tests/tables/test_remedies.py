"""An ambiguous table is refused, and what the message advises gives the right model."""

import errno
import io
import json
import re
import shlex
import shutil
import sys
from unittest import mock

import numpy as np
import pandas as pd
import pytest
import xlsxwriter

import ridgewalk as rw
from ridgewalk.cli import run
from ridgewalk.dialects import in_python
from ridgewalk.errors import InputError
from ridgewalk.tables.options import Format

BODY = "".join(f"{i},{2 * i}\n" for i in range(1, 21))
REGIONS = "x,c,y\n" + "".join(
    f"{i},{c},{2 * i + 9 * (c == 'NA')}\n" for i, c in enumerate(["EU", "NA", "AS", ""] * 3)
)

# The table, the pattern of the advice, and the arguments if the advice cannot know them.
CASES = {
    "units": ("x,y\ncm,kg\n" + BODY, "--header-row 1 --skip-rows 1", None),
    "title and two rows of units": (
        "Log\n\nx,y\nlength,mass\ncm,kg\n" + BODY,
        r"--header-row 3 --skip-rows 2",
        None,
    ),
    "long prose": (
        'He said, "well\n' + "Some words; more\n" * 250 + "x,y\n" + BODY,
        "--header-row",
        "--header-row 252",
    ),
    "details like data": ("Site,7\nHeight,12\nx,y\n" + BODY, "--header-row", "--header-row 3"),
    "repeated group names": ("a,a\n1,1\nx,y\n" + BODY, "--header-row", "--header-row 3"),
    "code for missing": ("x,y\n" + BODY + "-200,5\n-200,9\n", "--na -200", None),
    "code in the target": ("x,y\n" + BODY + "5,999.9\n6,999.9\n", "--na 999.9", None),
    "code behind a slip": ("x,y\n" + BODY + "999,5\n999,9\n1985,7\n", "--na 1985,999", None),
    "a survey's codes": ("x,y\n" + BODY + "-9,5\n-1,9\n" * 3, "--na -9,-1", None),
    "a real far value": (
        "x,y\n" + BODY + "900,1800\n900,1800\n",
        "--not-na 1800",
        "--not-na 900,1800",
    ),
    "a real NA": (REGIONS, "--not-na NA", None),
}


def keywords(arguments):
    pairs = zip(arguments[::2], arguments[1::2], strict=True)
    return {k[2:].replace("-", "_"): v.split(",") if "na" in k else int(v) for k, v in pairs}


@pytest.mark.parametrize("case", CASES)
def test_the_advice_works(case, save, capsys):
    text, advice, filled_in = CASES[case]
    path, arguments = save(text), shlex.split(filled_in or advice)
    with pytest.raises(InputError, match=re.escape(in_python(f"with {advice}")[5:])):
        rw.fit(path, "y")
    assert run(["fit", str(path), "--target", "y"]) == 1
    assert advice in capsys.readouterr().err
    assert rw.fit(path, "y", alpha=0, **keywords(arguments)).coefficients["x"] == pytest.approx(2)
    assert not run(["fit", str(path), "--target", "y", "--alpha", "0", "--json", *arguments])
    assert json.loads(capsys.readouterr().out)["r2"] > 0.99


def test_a_header_row_is_counted_alike_in_a_workbook_and_in_a_prediction(tmp_path):
    with xlsxwriter.Workbook(path := tmp_path / "book.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_column("B3", ["x", "cm", 1, 2, 4])
        sheet.write_column("C3", ["y", "kg", 2, 4, 8])
    with pytest.raises(InputError, match="header_row=3, skip_rows=1"):
        rw.fit(path, "y")
    model = rw.fit(path, "y", alpha=0, header_row=3, skip_rows=1)
    assert model.predict(path, header_row=3, skip_rows=1) == pytest.approx([2, 4, 8])
    with pytest.raises(InputError, match=r"Row 2 of .* is empty"):
        rw.fit(path, "y", header_row=2)


def test_a_real_na_is_still_missing_among_numbers(save, learn, any_chunking):
    path = save("x,c,y\nNA,NA,1\n1,EU,2\n3,,3\n2,NA,4\n5,EU,4\n")
    found = learn(path, format=Format(not_na="NA"), missing="drop")
    assert found.columns == {"x": [1, 2, 5], "c[NA]": [0, 1, 0]}


SPREAD = np.linspace(20, 90, 30).tolist()


@pytest.mark.parametrize(
    ("others", "codes"),
    [
        (SPREAD, [9999]),
        (SPREAD, [-9999, 9999]),
        ([1000 * value for value in SPREAD], [-999]),
        ([20 * value for value in SPREAD], [-200]),
        ([1, 2, 3, 4, 5], [99]),
        ([0, 1], [-9]),
        (SPREAD, [-1]),
        (SPREAD, [888]),
    ],
)
def test_codes_for_missing_are_refused(others, codes, learn, any_chunking):
    x = codes + others + codes
    with pytest.raises(InputError, match=f"{codes[-1]} in 2 rows, far from its other values"):
        learn({"x": x, "y": np.ones(len(x))})


@pytest.mark.parametrize(
    "x",
    [
        [0] * 50 + [1000 + value for value in SPREAD],
        [*SPREAD, 99, 99, 99],
        [*SPREAD, 9999],
        [1, 10, 100, 1000] * 3,
        [-10, 0, 10, 20, 30, 40] * 2,
        [2000, 2019, 2020, 2021, 2022] * 2,
        [-1, 0, 1] * 3,
        [-9, -8, 0, 3, 5],
        [-1, 0, 1, 2, 3, 4, 5] * 2,
        [0, 0.02, 0.03, 0.1, 0.15, 0.2, 1] * 2,
        [9.99, 19.99, 29.99, 99.99] * 2,
        [0, 5, 10, 15, 20, 100] * 2,
        [12, 24, 36, 48, 60, 360] * 2,
        list(range(100)) * 2,
    ],
)
def test_zeros_caps_designs_and_one_outlier_are_data(x, learn):
    assert learn({"x": x, "y": np.ones(len(x))}).columns == {"x": x}


def test_a_prediction_must_be_in_the_units_of_the_fit():
    model = rw.fit({"x": ["1 kg", "2 kg", "4 kg"], "y": [2, 4, 8]}, "y", alpha=0)
    assert [*model.predict({"x": ["3kg"]}), *model.predict({"x": [3]})] == pytest.approx([6, 6])
    with pytest.raises(InputError, match="'3 lb' in row 1, but was fitted with the unit 'kg'"):
        model.predict({"x": ["3 lb"]})


def fitted_on(cells):
    """A model that predicts the number in the cell, with 5% as 0.05."""
    y = [float(cell.replace("%", "e-2")) for cell in cells.split()]
    return rw.fit({"x": cells.split(), "y": y}, "y", alpha=0)


@pytest.mark.filterwarnings("ignore::ridgewalk.errors.RidgewalkWarning")
@pytest.mark.parametrize(
    ("training", "wrong", "advised", "value"),
    [
        ("1% 4% 9%", 5, ["5%", 0.05], 0.05),
        ("1% 4% 9%", "0.8", ["0.8%", 0.008], 0.008),
        ("0% 40% 100%", 5, ["5%", 0.05], 0.05),
        ("80% 90% 99%", 5, ["5%", 0.05], 0.05),
        ("-9% -4% 2%", -5, ["-5%", -0.05], -0.05),
        ("1 4 9", "5%", [5], 5),
        ("1 4 9", "12%", [12], 12),
        ("0 40 100", "5%", [5], 5),
        ("0 40 100", "105%", [105], 105),
        ("0.2 0.4 0.9", "0.5%", [0.5], 0.5),
        ("-2.5 0.4 2.5", "1.5%", [1.5], 1.5),
        ("-2.5 0.4 2.5", "-3%", [-3], -3),
        ("0 0.4 2.5", "1.5%", [1.5], 1.5),
        ("0 0.4 2.5", "1%", [0.01], 0.01),
    ],
)
def test_a_percentage_on_the_other_scale_is_refused(training, wrong, advised, value):
    model = fitted_on(training)
    with pytest.raises(InputError, match=f"'{wrong}' in row 1, but was fitted with .* 0.05"):
        model.predict({"x": [wrong]})
    for cell in advised:
        assert model.predict({"x": [cell]}) == pytest.approx([value])


@pytest.mark.filterwarnings("ignore::ridgewalk.errors.RidgewalkWarning")
@pytest.mark.parametrize(
    ("training", "cell", "value"),
    [
        ("1% 4% 9%", 0.25, 0.25),
        ("1% 4% 9%", 0, 0),
        ("1% 4% 9%", "500%", 5),
        ("50% 200% 700%", 5, 5),
        ("0.01 0.04 0.09", "5%", 0.05),
        ("0.2 0.4 0.9", "2%", 0.02),
        ("0 0.4 2.5", "40%", 0.4),
        ("0 0.4 2.5", "0%", 0),
        ("1 4 9", "500%", 5),
    ],
)
def test_a_fraction_and_its_percentage_are_one_number(training, cell, value):
    assert fitted_on(training).predict({"x": [cell]}) == pytest.approx([value])


def test_a_two_digit_year_is_not_predicted_a_century_after_the_fit():
    born = ["01/01/1945", "13/01/1950", "01/01/1970", "01/01/1999"]
    model = rw.fit({"born": born, "y": [-9131, -7293, 0, 10592]}, "y", alpha=0)
    with pytest.raises(InputError, match=r"'01/01/50' in row 1, whose century .* four digits"):
        model.predict({"born": ["01/01/50"]})
    assert model.predict({"born": ["01/01/1950", "02/01/70"]}) == pytest.approx([-7305, 1])


DAYS = np.datetime64("2020-01-01") + np.arange(0, 300, 10)
AS_SAVED = {
    "typed": lambda days: days.astype("M8[s]") + np.timedelta64(86_399, "s"),
    "ISO": lambda days: days.astype(str),
    "day first": lambda days: [f"{d.day}/{d.month}/{d.year}" for d in days.tolist()],
}


@pytest.mark.parametrize("saved", AS_SAVED)
@pytest.mark.parametrize("code", ["9999-12-31", "1900-01-01", "1970-01-01"])
def test_a_date_that_stands_for_none_is_refused(code, saved, learn):
    days = np.append(DAYS, [np.datetime64(code)] * 2)
    table = {"x": AS_SAVED[saved](days), "y": np.ones(32)}
    with pytest.raises(InputError, match=rf' na=\["{code}"\] if .* not_na=\["{code}"\] if'):
        learn(table)
    assert learn(table, format=Format(na=code)).columns["x[missing]"] == [0] * 30 + [1, 1]
    kept = learn(table, format=Format(not_na=code)).columns["x"]
    assert np.floor(kept).tolist() == days.astype(int).tolist()


def test_dates_of_a_census_are_data(learn):
    days = np.array(["1900", "1950", "1960", "1970"] * 2, "M8[D]")
    assert learn({"x": days, "y": np.ones(8)}).columns == {"x": days.astype(int).tolist()}


@pytest.mark.parametrize("codes", ["99,98", "999,998,997", "-9,-8,-7"])
def test_a_survey_s_codes_are_refused_together(codes, learn):
    marks = codes.split(",")
    table = {"x": [1, 2, 3, 4, 5, *map(int, marks * 2)], "y": np.ones(5 + 2 * len(marks))}
    with pytest.raises(InputError, match=re.escape(f" na={json.dumps(codes.split(','))} if")):
        learn(table)
    assert learn(table, format=Format(na=marks)).columns["x"][5:] == [3, 3] * len(marks)
    assert learn(table, format=Format(not_na=marks)).columns["x"] == table["x"]


def test_a_full_temporary_folder_is_named_as_the_cause(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(b"x,y\n1,2\n")))
    full = OSError(errno.ENOSPC, "No space left on device")
    monkeypatch.setattr(shutil, "copyfileobj", mock.Mock(side_effect=full))
    with pytest.raises(InputError, match=r"to the temporary folder: No space.*Set TMPDIR"):
        rw.fit("-", "y")


def test_a_prediction_without_the_training_index_says_what_to_do():
    table = pd.DataFrame({"x": [1, 2, 4, 3], "y": [2, 4, 8, 6]}).rename_axis("row")
    with pytest.raises(InputError, match=r"no column 'row'.*fit again with exclude="):
        rw.fit(table, "y", alpha=0).predict({"x": [5]})
    assert rw.fit(table, "y", alpha=0, exclude="row").predict({"x": [3]}) == pytest.approx([6])


@pytest.mark.parametrize(
    "others", [["EU", "AS"], ["EU", "EU"], ["EMEA", "APAC", "LATAM"], ["EU27", "UK&I", "Other"]]
)
def test_least_squares_names_the_na_that_cost_it_rows(save, others):
    rows = (f"{i},{c},{2 * i + 9 * (c == 'NA')}\n" for i, c in enumerate([*others, "NA"] * 6))
    path = save("x,c,y\n" + "".join(rows))
    assert "Read 'NA' in 'c' as missing" in str(rw.fit(path, "y", alpha=0))
    assert rw.fit(path, "y", alpha=0, not_na="NA").coefficients["c[NA]"] == pytest.approx(9)
    gaps = save(path.read_text() + "7,,14\n", "gaps.csv")
    with pytest.raises(InputError, match="among similar codes, and empty cells too"):
        rw.fit(gaps, "y", alpha=0)
    assert rw.fit(gaps, "y", alpha=0, not_na="NA").coefficients["c[NA]"] == pytest.approx(9)


@pytest.mark.parametrize(
    "levels",
    [
        *("Adelie Gentoo", "MALE FEMALE", "YES NO", "LOW MID HIGH", "A B", "USA France Spain"),
        *("MALE FEMALE OTHER", "GOOD FAIR POOR", "AAA BBB BB", "OK NO MAYBE"),
    ],
)
def test_na_among_ordinary_levels_is_missing(levels, learn):
    cells = [*levels.split(), "NA", ""] * 3
    found = learn({"c": cells, "y": np.ones(len(cells))})
    assert sum(found.columns["c[missing]"]) == 6
    assert "'NA'" not in found.notes
