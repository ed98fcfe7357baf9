"""One table gives one model, whichever way it comes in."""

import itertools
import json
from datetime import date, time, timedelta, timezone
from decimal import Decimal

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import xlsxwriter
from numpy.testing import assert_allclose

import ridgewalk as rw
from ridgewalk.errors import InputError, NoveltyWarning

ROWS = 60
INDIA = timezone(timedelta(hours=5, minutes=30))


def random_table(seed):
    """Typed columns, and the numbers or level codes that they stand for."""
    rng = np.random.default_rng(seed)
    k = [rng.permutation(ROWS) % size for size in (60, 9, 3, 2, 4, 50, 40, 30, 24, 14, 20, 3, 3)]
    gap, start = rng.permutation(ROWS) < 4, pd.Timestamp("2020-01-01")
    months = pd.period_range(start, periods=14, freq="M")[k[9]]
    x = rng.normal(size=ROWS).round(9)
    columns = {
        "x": (np.where(gap, np.nan, x), [np.where(gap, 0, x), gap]),
        "single": (np.float32(k[0] / 8), [k[0]]),
        "count": (pd.array(k[1], "Int64"), [k[1]]),
        "town": (np.array(["Bern", "St. Gallen", 'Å,"re'])[k[2]], np.eye(3)[k[2]].T),
        "flag": (pd.array(k[3] == 1, "boolean"), [k[3]]),
        "size": (pd.Categorical.from_codes(k[4] - 1, ["S", "M", "L"]), np.eye(4)[k[4]].T),
        "day": ([date(2021, 1, 1) + timedelta(int(i)) for i in k[5]], [k[5]]),
        "at": ((start + pd.to_timedelta(k[6], "h")).tz_localize(INDIA), [k[6]]),
        "took": (pd.to_timedelta(5 * k[7] - 20, "h"), [k[7]]),
        "clock": ([time(int(hour), 30) for hour in k[8]], [k[8]]),
        "month": (months, [(months.start_time - start).days]),
        "price": ([Decimal(int(i)) / 4 for i in k[10]], [k[10]]),
        "band": (pd.interval_range(0, 3)[k[11]], np.eye(3)[k[11]].T),
        "code": (np.array([1.0, 2.0, 10.0])[k[12]], np.eye(3)[k[12]].T),
    }
    table = pd.DataFrame({name: typed for name, (typed, _) in columns.items()})
    X = np.column_stack([np.ones(ROWS), *(v for _, each in columns.values() for v in each)])
    return table.assign(y=rng.normal(size=ROWS).round(9)), X.astype(float)


def write_workbook(table, path):
    options = {"default_date_format": "yyyy-mm-dd hh:mm"}
    with xlsxwriter.Workbook(path, options) as book:
        sheet, hours = book.add_worksheet(), book.add_format({"num_format": "[h]:mm:ss"})
        table = table.astype({"month": str, "band": str}).assign(at=table["at"].dt.tz_convert(None))
        for j, (name, column) in enumerate(table.items()):
            cells = column.to_numpy(object, na_value=None).tolist()
            if name == "took":
                cells = [cell / timedelta(1) for cell in cells]
            sheet.write(0, j, name)
            sheet.write_column(1, j, cells, hours if name == "took" else None)


def every_format(table, folder):
    table.to_csv(folder / "t.csv", index=False)
    table.to_csv(folder / "t.csv.gz", index=False, sep="\t")
    table.to_parquet(folder / "t.parquet", row_group_size=25)
    write_workbook(table, folder / "t.xlsx")
    for_polars = table.assign(at=table["at"].dt.tz_convert("Asia/Tokyo"))
    if pl.__version__.startswith("1."):  # which keeps no trace of pandas's periods and intervals
        for_polars = for_polars.astype({"month": str, "band": str})
    return {
        **{name: folder / f"t.{name}" for name in ("csv", "csv.gz", "parquet", "xlsx")},
        "pandas": table,
        "polars": pl.from_arrow(pa.table(for_polars)),
        "arrow": pa.table(table),
        "dict": {name: column.tolist() for name, column in table.items()},
        "dask": dd.from_pandas(table, 3),
    }


@pytest.mark.filterwarnings("ignore:.*Missing values, treated as in training or else as the")
@pytest.mark.parametrize("seed", range(2))
def test_every_format_gives_one_model_and_predicts_every_other(seed, tmp_path):
    table, X = random_table(seed)
    sources = every_format(table, tmp_path)
    fitted = X @ np.linalg.lstsq(X, table["y"])[0]
    ridge = {name: rw.fit(source, "y", categorical="code") for name, source in sources.items()}
    for name, model in ridge.items():
        assert model.coefficients == pytest.approx(ridge["csv"].coefficients, rel=1e-6), name
    models = {
        n: rw.fit(s, "y", alpha=0, missing="keep", categorical="code") for n, s in sources.items()
    }
    for first, second in itertools.product(sources, repeat=2):
        predicted = np.asarray(models[first].predict(sources[second]))
        assert_allclose(predicted, fitted, atol=1e-8, err_msg=f"{first} to {second}")


@pytest.mark.parametrize("route", ["pandas", "parquet", "arrow", "polars", "dask"])
def test_a_declared_order_gives_the_reference_and_a_declared_na_is_real(route, tmp_path):
    levels = ["low", "NA", "high"]
    table = pd.DataFrame({"c": pd.Categorical(levels[::-1] * 4, levels), "y": [7.0, 3, 1] * 4})
    table.to_parquet(tmp_path / "t.parquet")
    sources = {"pandas": table, "parquet": tmp_path / "t.parquet", "arrow": pa.table(table)}
    sources["polars"] = pl.from_pandas(table).cast({"c": pl.Enum(levels)})
    sources["dask"] = dd.from_pandas(table, 5)
    model = rw.fit(sources[route], "y", alpha=0)
    assert list(model.coefficients) == ["c[NA]", "c[high]"]
    assert_allclose(model.predict({"c": levels}), [1, 3, 7])


SPELLINGS = [
    ([False, True], [0, 1], ["FALSE", "True"], [0.0, 1.0]),
    (["007", "12"], [7, 12], [7.0, 12.0]),
    ([1.5, 2.0], ["1.50", "2"], np.float32([1.5, 2]), [Decimal("1.50"), Decimal("2.00")]),
    ([2**62, 2**62 + 1], [str(2**62), str(2**62 + 1)], pd.array([2**62, 2**62 + 1], "Int64")),
    (
        ["2024-01-01", "2024-01-02"],
        pd.date_range("2024", periods=2),
        np.arange(19723, 19725).astype("M8[D]"),
    ),
    (["2024-01-01T05:30+05:30", "2024-01-02T00:00Z"], pd.date_range("2024", periods=2, tz="UTC")),
    (["06:00", "18:30"], pl.Series([time(6), time(18, 30)])),
    (["Bern", "Chur"], ["BERN", "chur"], pd.array(["Bern", "Chur"], pd.ArrowDtype(pa.string()))),
]


@pytest.mark.parametrize("spellings", SPELLINGS)
def test_a_level_has_one_identity(spellings):
    for trained in spellings:
        model = rw.fit({"c": trained, "y": [1, 5]}, "y", alpha=0, categorical="c")
        for given in spellings:
            assert_allclose(model.predict({"c": given}), [1, 5], err_msg=f"{trained}, {given}")


def test_a_column_of_zeros_and_ones_takes_booleans():
    model = rw.fit({"c": [0, 1, 0], "y": [1, 5, 1]}, "y", alpha=0)
    assert_allclose(model.predict({"c": [True, False]}), [5, 1])


def test_a_model_of_version_1_keeps_its_levels_apart(request):
    """It was fitted to Bern 1, bern 2, BERN 3, "." 4 and "12 kg" 5, with no penalty."""
    path = request.path.parent.parent / "model" / "saved" / "model-1-levels.json"
    assert json.loads(path.read_text())["version"] == 1
    with pytest.warns(NoveltyWarning, match="'bERN'"):
        predicted = rw.load(path).predict({"c": ["Bern", "bern", "BERN", ".", "12 kg", "bERN"]})
    assert_allclose(predicted, [1, 2, 3, 4, 5, 3])


@pytest.mark.parametrize(
    "x",
    [
        np.ma.array([1, -9999, 3], mask=[0, 1, 0]),
        np.ma.array(["1", "x", "3"], mask=[0, 1, 0]),
        np.ma.array([1, 7, 3], mask=[0, 1, 0], dtype="M8[D]"),
        np.array([1, np.nan, 3], ">f2"),
        pd.array([1, None, 3], "Float32"),
        pd.array([1, None, 3], "int8[pyarrow]"),
        pd.arrays.SparseArray([1, np.nan, 3]),
        pd.Series([1, pd.NA, 3.0], dtype=object),
        pa.chunked_array([[1], [None, 3]]),
        pa.array([Decimal(1), None, Decimal(3)], pa.decimal256(50)),
        pl.Series([Decimal(1), None, Decimal(3)]),
        [np.float32(1), None, np.int8(3)],
        [Decimal(1), Decimal("NaN"), Decimal(3)],
    ],
)
def test_a_gap_is_a_gap_in_any_container(x, learn):
    assert learn({"x": x, "y": [1, 2, 3]}).columns == {"x": [1, 2, 3], "x[missing]": [0, 1, 0]}


def test_series_are_not_paired_against_their_index():
    x = pd.Series([3.0, 1, 2, 5])
    columns = {"x": x, "y": 2 * x.sort_values()}
    with pytest.raises(InputError, match=r"another index.*pandas\.DataFrame\(columns\)"):
        rw.fit(columns, "y")
    assert rw.fit(pd.DataFrame(columns), "y", alpha=0).coefficients == pytest.approx({"x": 2})


@pytest.mark.parametrize("index", [["t"], ["c"], ["c", "t"]])
def test_a_named_index_is_a_column(index, tmp_path, learn):
    flat = pd.DataFrame({"t": [10, 12, 14, 16], "c": list("abba"), "y": [1, 2, 3, 5]})
    flat.set_index(index).to_parquet(tmp_path / "t.parquet")
    for source in (flat.set_index(index), tmp_path / "t.parquet"):
        assert learn(source).columns == learn(flat).columns


@pytest.mark.parametrize("pattern", ["", "**/*.parquet", "*", "c=*/year=*/*"])
def test_partitions_keep_their_columns(pattern, tmp_path):
    k = np.arange(24)
    c = np.array(["a/b", "c d", None])[k % 3]
    table = pd.DataFrame({"c": c, "year": 2020 + k % 4, "x": np.sin(k), "y": np.cos(k)})
    table.to_parquet(tmp_path, partition_cols=["c", "year"])
    model = rw.fit(str(tmp_path / pattern), "y", alpha=0)
    assert model.coefficients == pytest.approx(rw.fit(table, "y", alpha=0).coefficients)


def test_the_parts_of_a_folder_are_in_order(tmp_path, learn):
    dd.from_pandas(pd.DataFrame({"y": range(12)}), 12).to_parquet(
        tmp_path, write_metadata_file=True
    )
    found = learn(tmp_path)
    assert (found.y, found.columns) == (list(range(12)), {})
    assert sorted(learn(str(tmp_path / "*")).y) == found.y


def test_a_column_that_is_not_used_causes_no_error(tmp_path, save):
    used = {"x": [1, 2, 4], "y": [2, 4, 8]}
    odd = {"list": [[1], [], [2]], "bytes": [b"\xff"] * 3, "struct": [{"a": 1}] * 3}
    odd["zone"] = pd.date_range("2020", periods=3, tz=INDIA)
    pd.DataFrame(odd | used).to_parquet(tmp_path / "t.parquet")
    worse = {"short": [1], "text": ["\udce9"] * 3, "matrix": np.eye(3), "scalar": 1}
    twice = save("a,a,x,y\ninf,1/2/3,1,2\n1,5%,2,4\nb,2,4,8\n")
    sources = [tmp_path / "t.parquet", pa.table(odd | used), worse | odd | used, twice]
    for source in (*sources, pd.DataFrame(odd | used).rename(columns={"bytes": "list"})):
        assert_allclose(rw.fit(source, "y", features="x", alpha=0).predict(source), used["y"])
    assert rw.fit(twice, "y", exclude="a", alpha=0).coefficients == pytest.approx({"x": 2})
