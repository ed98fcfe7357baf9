"""A row that sums the others is refused, and data that happen to add up are not."""

import re

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import ridgewalk as rw
from ridgewalk.errors import InputError
from ridgewalk.tables.io import frames

pytestmark = pytest.mark.usefixtures("any_chunking")

ROWS = "age,town,x,y\n5,a,9.5,195.51\n1,b,8.4,214.34\n7,a,,212.3\n2,b,6.5,189.01\n"


@pytest.mark.parametrize(
    ("last", "roles", "columns"),
    [
        (",All,24.4,811.16", {}, "'x', 'y'"),
        (",,24.4,811.16", {}, "'x', 'y'"),
        (",,,811.2", {}, "'y'"),
        ("15,,24.4,202.79", {}, "'age', 'x'"),
        ("15,a,24.4,811.16", {"weights": "age", "missing": "drop"}, "'x', 'y', 'age'"),
    ],
)
def test_a_row_of_sums_is_refused(last, roles, columns, save, learn):
    with pytest.raises(InputError, match=rf"row 6, .* totals: .* in {columns}\. Delete the row"):
        learn(save(f"{ROWS}{last}\n"), **roles)


@pytest.mark.parametrize("place", [0, 2, 4])
def test_a_row_of_sums_is_found_anywhere_and_may_be_called_real(place, save, learn):
    header, *rows = ROWS.splitlines()
    rows.insert(place, "15,England,24.4,811.16")
    path = save("\n".join([header, *rows]))
    with pytest.raises(InputError, match=r"totals: .* has 15 in 'age', .* give not_na=..15"):
        learn(path)
    assert len(rw.fit(path, "y", not_na="15").residuals) == 5


def test_a_round_sum_of_many_rows_is_refused(learn):
    with pytest.raises(InputError, match=r"row 21, .* totals"):
        learn({"y": [-2, -3] * 10 + [-50]})


@pytest.mark.parametrize(
    "y",
    [
        [1, 1, 2, 4],
        [1, 2, 1, 2, 6],
        [100, 200, 100, 100, 500],
        [1, *(2**k for k in range(17))],
        [0, 0, 19.99, 0, 0, 19.99],
        [0, 0, 0, 0],
        [20, *[1] * 20],
    ],
)
def test_data_that_add_up_are_kept(y, learn):
    assert learn({"x": y, "y": y}).y == y


def test_subtotals_are_refused_and_a_repeated_total_is_pointed_out(save, learn):
    text = "g,x,y\na,1,2\na,2,5\n{0},4,7\nb,3,4\nb,5,4\n{0},8,9\n"
    with pytest.raises(InputError, match=r"'Subtotal' in row 4, .* totals"):
        learn(save(text.format("Subtotal")))
    assert len(learn(save(text.format("Subtotal")), categorical="g").y) == 6
    assert "'Total' in row 4, and more such labels" in learn(save(text.format("Total"))).notes
    assert "labels" not in learn(save(text.format("Average"))).notes


def report(label, how="sum", *, above=False, years=1):
    """Sales of 100 + ads / 2 in three regions, and a labelled row for each."""
    rng, parts = np.random.default_rng(0), []
    for region in ["North", "South", "East"] * years:
        ads = rng.integers(5, 50, 4)
        rows = pd.DataFrame({"region": region, "ads": ads, "sales": 100 + ads / 2})
        total = rows[["ads", "sales"]].agg([how]).assign(region=label.format(region))
        parts += [total, rows] if above else [rows, total]
    return pd.concat(parts, ignore_index=True)[["region", "ads", "sales"]]


@pytest.mark.parametrize("label", ["{} Total", "Total {}", "Subtotal for {}:", "{} - SUM", "Total"])
@pytest.mark.parametrize("layout", [{}, {"above": True}, {"years": 2}])
@pytest.mark.parametrize("roles", [{}, {"features": ["ads"]}])
def test_the_subtotals_of_groups_are_refused(label, layout, roles, save, learn):
    path = save(report(label, **layout).to_csv(index=False))
    with pytest.raises(InputError, match=f"'{label.format('North')}' in row [26], .* subtotals"):
        learn(path, "sales", **roles)


@pytest.mark.parametrize("label", ["{} Total", "Total"])
def test_the_advice_on_subtotals_works_in_any_column(label):
    table = report(label)[["ads", "region", "sales"]]
    with pytest.raises(InputError, match=r"Column 'region' .* Delete .* in categorical="):
        rw.fit(table, "sales")
    assert len(rw.fit(table, "sales", categorical="region").residuals) == 15
    deleted = table[~table.region.str.contains("Total")]
    assert rw.fit(deleted, "sales", alpha=0).coefficients["ads"] == pytest.approx(0.5)


@pytest.mark.parametrize(
    "roles",
    [
        {"formula": "sales ~ ads | region"},
        {"formula": "sales ~ ads + C(region)"},
        {"target": "sales", "absorb": "region"},
        {"target": "sales", "group": "region"},
    ],
)
@pytest.mark.parametrize("order", [["region", "ads", "sales"], ["ads", "region", "sales"]])
def test_only_categorical_vouches_for_subtotals(roles, order):
    table = report("{} Total")[order]
    with pytest.raises(InputError, match=r"'North Total' .* Delete .* in categorical="):
        rw.fit(table, alpha=0, **roles)
    assert len(rw.fit(table, alpha=0, categorical="region", **roles).residuals) == 15
    deleted = table[~table.region.str.contains("Total")]
    assert rw.fit(deleted, alpha=0, **roles).coefficients["ads"] == pytest.approx(0.5)


@pytest.mark.parametrize("dtype", [str, "category"])
@pytest.mark.parametrize(
    "kind", ["pandas", "dict", "polars", "arrow", "parquet", "dask", "csv", "csv.gz", "xlsx"]
)
@pytest.mark.parametrize("order", [["region", "ads", "sales"], ["ads", "sales", "region"]])
def test_labels_count_in_every_format_though_their_column_is_not_used(kind, dtype, order, tmp_path):
    table, path = report("{} Total").astype({"region": dtype})[order], tmp_path / f"t.{kind}"
    (table.to_excel if kind == "xlsx" else table.to_csv)(path, index=False)
    table.to_parquet(tmp_path / "t.parquet")
    source = {
        "pandas": table,
        "dict": table.to_dict("list"),
        "polars": pl.from_pandas(table),
        "arrow": pa.table(table),
        "parquet": tmp_path / "t.parquet",
        "dask": dd.from_pandas(table, npartitions=2),
    }.get(kind, path)
    with pytest.raises(InputError, match=r"'North Total' .* subtotals"):
        rw.fit(source, formula="sales ~ ads")


@pytest.mark.parametrize("above", [False, True])
def test_the_averages_of_groups_are_refused(above, save, learn):
    text = report("{} Average", "mean", above=above).round(1).to_csv(index=False)
    with pytest.raises(InputError, match=r"'North Average' in row \d, .* the mean of those"):
        learn(save(text.replace("\nSouth", "\n\nSouth", 1)), "sales")


@pytest.mark.parametrize(
    "label", ["{} Average", "Average of {}", "{} (avg.)", "{} Median", "Mean: {}", "{} Mittelwert"]
)
@pytest.mark.parametrize("last", [False, True])
def test_a_lone_average_is_refused(label, last, save, learn):
    table = report(label, "median").drop([4, 14])
    table = pd.concat([table.drop(9), table.loc[[9]]]) if last else table
    path = save(table.to_csv(index=False))
    with pytest.raises(InputError, match=re.escape(f"{label.format('South')!r} in row")):
        learn(path, "sales")
    assert len(learn(path, "sales", categorical="region").y) == 13


@pytest.mark.parametrize("label", ["Average", "National average", "Mean (all)"])
@pytest.mark.parametrize("roles", [{}, {"features": ["ads"]}])
def test_the_average_of_all_rows_is_refused_in_any_column(label, roles, learn):
    table = report("").query("region != ''")[["ads", "region", "sales"]].astype({"ads": float})
    table.loc[99] = round(table.ads.mean(), 1), label, round(table.sales.mean(), 2)
    with pytest.raises(InputError, match=re.escape(f"'{label}' in row 13, and that row is the")):
        learn(table, "sales", **roles)


def test_the_lone_total_of_a_small_group_is_refused_or_if_out_of_reach_named(learn):
    table = report("{} Total").drop([4, 14])
    table.loc[:3, ["ads", "sales"]] *= 10
    if frames.CHUNK_CELLS == 1:
        assert "'South Total' in row 9. Such rows" in learn(table, "sales").notes
    else:
        with pytest.raises(InputError, match="'South Total' in row 9, and that row is the sum"):
            learn(table, "sales")


def test_a_level_that_adds_up_the_others_is_refused_in_any_order(learn):
    counts = np.random.default_rng(0).integers(100, 900, (2, 10))
    sex, y = np.repeat(["Female", "Male", "Total"], 10), [*counts.ravel(), *counts.sum(axis=0)]
    with pytest.raises(InputError, match=r"'Total' in row 21, .* add up to all the others"):
        learn({"year": [*range(2000, 2010)] * 3, "sex": sex, "y": y})


def test_a_total_is_refused_though_one_row_is_most_of_it(learn):
    table = {"x": [1, 5, 3, 2], "land": ["a", "b", "c", "Total"], "y": [900, 41, 17, 958]}
    with pytest.raises(InputError, match="'Total' in row 4, and that row is the sum of others"):
        learn(table)


def test_two_rows_of_summaries_do_not_excuse_each_other(save, learn):
    with pytest.raises(InputError, match="'Median' in row 6"):
        learn(save(f"{ROWS}Median,,8.4,203.9\nTotal,,24.4,811.16\n"), exclude="age")


def test_an_unused_column_may_hold_anything_and_be_vouched_for():
    table = report("{} Total")[["ads", "region", "sales"]].to_dict("list")
    table |= {"text": ["\ud800"] * 15, "arrays": [np.zeros(2)] * 15, "gaps": [None] * 15}
    assert len(rw.fit(table, "sales", features=["ads"], categorical="region").residuals) == 15


def test_subtotals_out_of_place_or_alone_are_refused_by_their_size(learn):
    table = report("{} Total")
    for rows in table.sort_values("ads"), table.drop([4, 14]):
        with pytest.raises(InputError, match=r"'(North|South) Total' .* far larger than"):
            learn(rows, "sales")


@pytest.mark.parametrize("rare", [["Total Knee"], ["Mean Girls"], ["Knee Total", "Total Hip"]])
@pytest.mark.parametrize("order", [np.sort, np.random.default_rng(0).permutation])
def test_a_rare_label_that_names_a_level_is_data(rare, order, learn):
    rng, labels = np.random.default_rng(0), order(["Knee", "Hip", "Girls"] * 10 + rare)
    x, y = rng.normal(size=len(labels)), rng.normal(1000, 3, len(labels))
    assert learn({"kind": labels, "x": x, "y": y}).y == y.tolist()


def test_subtotals_count_the_rows_that_are_dropped_and_may_be_dropped_themselves(learn):
    table = report("Total").assign(x=np.arange(15.0))
    with pytest.raises(InputError, match="subtotals"):
        learn(table.assign(x=table.x.mask(table.x % 5 == 0)), "sales", missing="drop")
    table["x"] = table.x.mask(table.region == "Total")
    assert len(learn(table, "sales", missing="drop").y) == 12


@pytest.mark.parametrize(
    "brands",
    [
        ["Shell", "BP"] * 10 + ["Total Energies"],
        ["Crest", "Oral-B"] * 10 + ["Colgate Total"],
        ["Colgate", "Colgate Total"] * 25,
        ["Shell", "BP", "Total"] * 25,
        ["High", "Average", "Low"] * 10 + ["High Average"],
        ["Good", "Poor"] * 10 + ["Above Average"],
        ["Colgate", "Colgate Total", "Crest", "Oral-B"],
    ],
)
def test_brands_are_data(brands, learn):
    rng = np.random.default_rng(0)
    x, y = rng.integers(0, 2, len(brands)), rng.normal(1000, 3, len(brands))
    assert learn({"brand": brands, "x": x, "y": y}).y == y.tolist()


def test_a_subtotal_operation_is_a_level(learn):
    rng = np.random.default_rng(0)
    table = {"x": rng.normal(size=90), "surgery": rng.choice(["Subtotal", "Total", "Partial"], 90)}
    assert len(learn(table | {"y": rng.uniform(5, 9, 90)}).y) == 90
