"""Findings are made when they are true, and only then."""

import numpy as np
import pandas as pd
import pytest

import ridgewalk as rw

pytestmark = pytest.mark.filterwarnings("ignore::ridgewalk.errors.RidgewalkWarning")
ROWS = np.arange(200)


@pytest.fixture
def table():
    rng = np.random.default_rng(1)
    table = pd.DataFrame(rng.normal(size=(200, 2)), columns=["a", "b"])
    return table.assign(y=table.a + table.b + rng.normal(size=200))


def findings(table, **options):
    return " ".join(rw.fit(table, "y", **options).record.findings)


def levels(count):
    return [f"level {i % count}" for i in ROWS]


@pytest.mark.parametrize("options", [{}, {"absorb": "c"}, {"alpha": 0}, {"one_se": True}])
@pytest.mark.parametrize("cells", [{7: 987.6}, {7: 987.6, 17: -1234.5}])
def test_far_cells_hide_neither_behind_a_penalty_nor_behind_each_other(table, cells, options):
    others = table.a.drop(index=list(cells))
    table.loc[list(cells), "a"] = list(cells.values())
    said = findings(table.assign(c=levels(5)), **options)
    distances = {row: abs(x - others.mean()) / others.std(ddof=0) for row, x in cells.items()}
    assert any(
        f"'a' in row {row + 1} is {cells[row]}, which lies about {int(distance):,} standard" in said
        for row, distance in distances.items()
    )


@pytest.mark.parametrize("size", [1e3, 1e6])
def test_one_far_row_is_no_leak(table, size):
    table.loc[7, ["a", "y"]] = [1.2345 * size, 2.3456 * size]
    assert findings(table).startswith("'a' in row 8")


def test_a_heavy_row_or_a_rare_flag_is_no_far_cell(table):
    marked = table.assign(flag=1.0 * (ROWS == 3), y=table.y + 4 * (ROWS == 3))
    assert not findings(marked)
    heavy = table.assign(w=np.where(ROWS < 3, 300, 1))
    assert "the other rows" not in findings(heavy, weights="w", alpha=0)


@pytest.mark.parametrize("options", [{}, {"alpha": 0}, {"degree": 2, "alpha": 0}])
def test_a_leak_into_a_category_is_named(table, options):
    table["grade"] = [f"grade {i}" for i in pd.qcut(table.y, 40, labels=False)]
    left = (table.y - table.groupby("grade").y.transform("mean")).var(ddof=40) / table.y.var()
    share = np.floor(1000 * (1 - left)) / 10
    assert f"'grade' alone accounts for {share:g}%" in findings(table, **options)


@pytest.mark.parametrize("spoilt", [{7: 500.5}, dict.fromkeys(range(40), np.nan)])
def test_a_leak_is_named_in_spite_of_gaps_or_a_far_cell(table, spoilt):
    table["net"] = 2 * table.y + table.a**2 / 10
    share = table.drop(index=list(spoilt)).corr().y.net ** 2
    table.loc[list(spoilt), "net"] = list(spoilt.values())
    assert f"'net' alone accounts for {np.floor(1000 * share) / 10:g}%" in findings(table)


def test_a_large_mean_or_large_fixed_effects_do_not_make_a_fit_exact(table):
    assert not findings(table + np.array([1e4, 0, 1e4]), fit_intercept=False, alpha=0)
    table = table.assign(c=levels(13), g=levels(7), y=table.y + 1000 * (ROWS % 7))
    assert not findings(table, absorb=["c", "g"], alpha=0)


def test_the_advice_helps_rows_that_are_sorted_by_a_bent_column(table):
    table = table.assign(y=table.y + table.a**2).sort_values("a")
    assert "--smooth for a column that they are sorted by" in findings(table)
    assert not findings(table, smooth="a")
