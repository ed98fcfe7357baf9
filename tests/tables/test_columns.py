"""Which rows and columns are used, and the terms that they make."""

from datetime import date
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import ridgewalk as rw
from ridgewalk.errors import InputError

pytestmark = pytest.mark.usefixtures("any_chunking")

Y = [1, 2, 3, 4]


@pytest.mark.filterwarnings("ignore::ridgewalk.errors.RidgewalkWarning")
def test_reference_levels():
    data = {"c": ["b", "a", "c", "a"], "d": [10, 2, 2, 3], "e": ["u", "v", "u", "u"], "y": Y}

    def encoding(**options):
        return rw.fit(data, "y", categorical=["d"], **options).record.encoding

    full, partly, none = encoding(alpha=1), encoding(alpha=1, unpenalized="d"), encoding(alpha=0)
    assert full.terms == ("c[a]", "c[b]", "c[c]", "d[2]", "d[3]", "d[10]", "e[v]")
    assert none.terms == ("c[b]", "c[c]", "d[3]", "d[10]", "e[v]")
    assert partly.sources == ("c", "c", "c", "d", "d", "e")
    assert [each.dependencies for each in (full, partly, none)] == [2, 1, 0]


def test_missing_features_keep_their_rows(learn):
    data = {"x": [1, None, 5, 5], "c": ["a", "a", None, "a"], "w": [2, 1, 1, 1], "y": Y}
    found = learn(data, weights="w")
    assert found.columns == {
        "x": [1, 3, 5, 5],
        "x[missing]": [0, 1, 0, 0],
        "c[missing]": [0, 0, 1, 0],
    }
    assert found.encoding.continuous == (True, False, False)
    assert "indicator: 'x' (1 row)" in found.notes
    with pytest.raises(InputError, match=r"'x' has a missing value.*row 2"):
        learn(data, missing="error")


def test_a_column_that_is_left_out_costs_no_rows(learn):
    data = {"x": [1, None, 5, 6], "id": ["a", "b", "c", None], "none": [None] * 4, "y": Y}
    found = learn(data, missing="drop")
    assert (found.columns, found.row) == ({"x": [1, 5, 6]}, [1, 3, 4])
    assert (found.scan.profile.rows_read, found.scan.profile.rows_used) == (4, 3)
    assert "Dropped 1 row with a missing feature" in found.notes


def test_useless_columns_are_left_out_and_named(learn):
    data = {"id": list("abcd"), "k": [7] * 4, "s": ["s"] * 4, "e": [""] * 4, "x": Y, "y": Y}
    found = learn(data)
    assert found.encoding.columns == ("x",)
    for note in ("empty: 'e'", "constant: 'k', 's'", "identifier: 'id' (such as 'a')"):
        assert note in found.notes
    assert len(learn(data, categorical=["id"]).columns) == 5


@pytest.mark.parametrize(
    ("name", "values", "note"),
    [
        ("id", [4, 9, 2, 7], "suggest an identifier"),
        ("Order_ID", ["4", "9", "2", "7"], "suggest an identifier"),
        ("shop_id", [4, 9, 4, 9], ""),
        ("student_id", [20240101, 20240102, 20240201, 20240202], "suggest an identifier"),
        ("acid", [4, 9, 2, 7], ""),
        ("zip", ["20100", "01234"] * 2, "'01234' in row 2. If it holds codes, give --categorical"),
        ("x", ["0", "0.5", "10", "0e0"], ""),
    ],
)
def test_numbers_that_may_be_labels_are_kept_and_pointed_out(name, values, note, learn):
    found = learn({name: values, "y": Y})
    assert found.columns == {name: list(map(float, values))}
    assert note in found.notes if note else not found.notes


def test_a_zero_weight_deletes_the_row(learn):
    data = {"x": ["1", "word", "", "3"], "c": list("azbb"), "w": [1, 0, 1, 3], "y": Y}
    without = {name: values[:1] + values[2:] for name, values in data.items()}
    assert learn(data, weights="w").encoding == learn(without, weights="w").encoding


@pytest.mark.parametrize(
    ("column", "roles", "message"),
    [
        ([1, -1, 1, 1], {"weights": "c"}, "'-1' in row 2, but a weight cannot be negative"),
        ([1, 1, np.nan, 1], {"weights": "c"}, "row 3, but every row needs a weight"),
        ([0, 0, 0, 0], {"weights": "c"}, "4 rows with a weight of zero"),
        (["a", "", "a", "b"], {"group": "c"}, "row 2, but every row needs a group"),
        (list("abab"), {"time": "c"}, "time= takes numbers or dates"),
        (list("abab"), {"target": "c"}, "'a' in row 1.*a target must be numeric"),
        (["1", "2", "true", "3"], {"target": "c"}, "'true' in row 3"),
        ([1, np.inf, 2, 3], {}, "'inf' in row 2, which is infinite"),
        (Y, {"features": ["y"]}, "is the target"),
        (Y, {"exclude": ["cc"]}, "no column 'cc'. The nearest: 'c'"),
        (Y[:3], {}, "one length"),
        (Y, {"weights": np.ones(4)}, "weights takes the name of a column"),
        (Y, {"group": pd.Series(Y)}, "group takes the name of a column"),
        (Y, {"time": pl.Series(Y)}, "time takes the name of a column"),
        (["a", "b\udce9", "a", "a"], {}, r"'b\\udce9', which is not valid Unicode"),
    ],
)
def test_bad_columns_are_refused(column, roles, message, learn):
    with pytest.raises(InputError, match=message):
        learn({"c": column, "y": Y}, **roles)


def test_letter_case_matters_only_to_tell_names_apart(learn):
    data = {"ab": Y, "AB": Y[::-1]}
    assert learn(data, "AB").y == Y[::-1]
    with pytest.raises(InputError, match="could be 'ab' or 'AB'"):
        learn(data, "Ab")


def test_a_boolean_target_is_one_or_zero(learn):
    assert learn({"x": Y, "y": [True, False, None, True]}).y == [1, 0, 1]


def test_a_time_is_a_feature_and_a_group_only_on_request(learn):
    data = {"g": [1, 2, 1, 2], "t": ["1970-01-02", "1970-01-03"] * 2, "x": Y, "y": Y}
    found = learn(data, group="g", time="t")
    assert (found.encoding.columns, found.time) == (("t", "x"), [1, 2, 1, 2])
    assert found.group[0] == found.group[2] != found.group[1]
    assert learn(data | {"g": ["1.0", "2", "1", "2.0"]}, group="g").group == found.group
    assert learn(data, group="g", time="t", features=["t", "g"]).encoding.terms == ("t", "g")


def test_terms_have_distinct_names(learn):
    found = learn({"c": ["missing", None, "a", "a"], "y": Y})
    assert found.encoding.terms == ("c[a]", "c[missing]", "c[missing] (2)")


@pytest.mark.parametrize("typed", ["BERN", "bern", "Bern.", "Ｂｅｒｎ"])
def test_a_word_is_one_level_however_it_is_typed(typed, learn):
    found = learn({"c": [typed, "Bern", "Aarau", "Bern"], "y": Y})
    assert found.columns == {"c[Bern]": [1, 1, 0, 1]}
    assert f"read as one level: 'Bern' and '{typed}'" in found.notes


@pytest.mark.parametrize("codes", ["AA Aa", "AABB aabb", "AaBb aaBB", "MPa mPa", "abc1X ABC1x"])
def test_case_tells_codes_apart(codes, learn):
    first, second = codes.split()
    found = learn({"c": [first, second] * 2, "y": Y})
    assert list(found.columns.values()) in ([[0, 1, 0, 1]], [[1, 0, 1, 0]])
    assert "look alike, and were kept apart" in found.notes


@pytest.mark.parametrize(
    "labels",
    [
        ["1st", "2nd", "3rd"],
        ["< 1 year", "2 years", "3 years"],
        ["1A", "2B", "3C", "4D"],
        ["2D", "3D"],
        ["1A", "2A", "3A"],
        [f"{row}{seat}" for row in range(1, 12) for seat in "AB"],
    ],
)
def test_labels_that_start_with_a_digit_are_levels(labels, learn):
    (feature,) = learn({"c": labels * 3, "y": np.ones(3 * len(labels))}).encoding.features
    assert set(feature.levels) == set(labels)


@pytest.mark.parametrize("library", [dict, pd.DataFrame, pl.DataFrame, pa.table])
def test_frames_agree_with_files(library, save, learn):
    data = {
        "x": [0.5, None, 1.5, 4.0],
        "code": [1.0, 2.0, None, 1.0],
        "ok": [True, False, True, True],
        "day": [date(1970, 1, day) for day in Y],
        "price": [Decimal("0.1"), Decimal("0.2"), Decimal("0.7"), Decimal("0.1")],
        "y": Y,
    }
    path = save(
        "x,code,ok,day,price,y\n0.5,1,TRUE,1970-01-01,.1,1\n,2,false,1970-01-02,.2,2\n"
        "1.5,NA,True,1970-01-03,.7,3\n4,1.0,true,1970-01-04,.1,4\n"
    )
    roles = {"categorical": ["code"]}
    assert learn(library(data), **roles).columns == learn(path, **roles).columns


def test_intervals_are_in_order_as_text_too(learn):
    bins = pd.cut([50, 7, -3, 12], [-np.inf, 5, 10, 20, 100])
    assert learn({"c": [*map(str, bins)] * 2, "y": Y * 2}).encoding.terms == tuple(
        f"c[{interval}]" for interval in bins.categories
    )


def test_pandas_types(learn):
    frame = pd.DataFrame(
        {
            0: pd.Categorical([1, 2, 1, 2]),
            "n": pd.array([1, None, 3, 2], dtype="Int64"),
            "t": pd.date_range("1970-01-02 09:00", periods=4, tz="Asia/Tokyo"),
            "d": pd.to_timedelta(Y, unit="D"),
            "y": np.float32(Y),
        }
    )
    assert learn(frame).columns == {
        "0[2]": [0, 1, 0, 1],
        "n": [1, 2, 3, 2],
        "n[missing]": [0, 1, 0, 0],
        "t": Y,
        "d": Y,
    }


def test_what_is_not_a_table_is_refused(learn):
    with pytest.raises(InputError, match="from a ndarray"):
        learn(np.zeros((3, 2)))
    with pytest.raises(InputError, match="'c' holds List values"):
        learn(pl.DataFrame({"c": [[1], [2]], "y": [1, 2]}))


def test_measures_with_a_capital_for_a_unit_are_numbers(learn):
    data = {"t": ["-3C", "5C"] * 2, "v": ["1.5V", "12V"] * 2, "w": ["40 W", "60 W"] * 2, "y": Y}
    assert learn(data).columns == {"t": [-3, 5] * 2, "v": [1.5, 12] * 2, "w": [40, 60] * 2}


def test_a_duration_keeps_its_nanoseconds(learn):
    took = np.array([300, 900, 1500, 1900])
    for library in (pd.DataFrame, pl.DataFrame):
        found = learn(library({"took": took.astype("m8[ns]"), "y": Y}))
        np.testing.assert_allclose(found.columns["took"], took / 86_400e9, rtol=1e-15)


def test_row_labels_of_a_frame_saved_twice_are_left_out(learn):
    data = {"Unnamed: 0.1": Y, "Unnamed: 0": Y, "x": Y, "y": Y}
    assert learn(data).encoding.columns == ("x",)
