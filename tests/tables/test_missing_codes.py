"""A code for missing is found whatever lies beyond it, and honest columns are left alone."""

import json
import re

import numpy as np
import pytest

import ridgewalk as rw
from ridgewalk.errors import InputError
from ridgewalk.tables.options import Format

AGES, ANSWERS = [*range(18, 80)], [1, 2, 3, 4, 5] * 8
INCOMES = [0, 0, *range(900, 90_000, 3000)]
SURVEY = {-9: 5, -8: 5, -2: 5, -1: 10}


def column_of(others, rows):
    x = [*others, *(value for value, count in rows.items() for _ in range(count))]
    return np.random.default_rng(0).permutation(x)


@pytest.mark.parametrize(
    ("others", "codes"),
    [
        (AGES, {1985: 1, 999: 10}),
        (AGES, {1999: 1, 999: 10}),
        (AGES, {1990: 1, 1985: 2, 999: 1, 998: 10}),
        (range(0, 200, 4), {9999: 1, 999: 5, 998: 5}),
        (AGES, {9999: 1, 999: 10}),
        (AGES, {9999: 3, 999: 10}),
        (AGES, {-9999: 1, -999: 5}),
        ([*range(11)] * 3, {99: 5, 88: 5, 77: 5}),
        (AGES, {-9: 10, -1: 10}),
        (AGES, SURVEY),
        (ANSWERS, SURVEY),
        (INCOMES, SURVEY),
        (INCOMES, {-1200: 1, -999: 2}),
        (ANSWERS, {120: 1, 99: 3}),
        ([*ANSWERS, 55], {99: 3}),
        ([*range(21), 77], {99: 10}),
        ([*range(21), 66], {444: 1, 99: 10, 98: 2}),
        ([*ANSWERS, -3], {-9: 5}),
        (AGES, {-12: 1, -1: 5}),
        (AGES, {1985: 1, 888: 5}),
        (AGES, {99: 5}),
        ([*AGES, 96], {99: 5}),
        (AGES, {120: 1, 99: 5}),
        (ANSWERS, {9: 5}),
        (ANSWERS, {44: 1, 9: 5, 8: 2}),
        (ANSWERS, {-1: 5}),
    ],
)
def test_all_the_codes_are_named_and_the_advice_works(others, codes, any_chunking):
    x, marks = column_of(others, codes), [*map(str, codes)]
    table = {"x": x, "y": np.where(np.isin(x, others), x, np.median(others)) / 2}
    with pytest.raises(InputError, match=re.escape(f" na={json.dumps(marks)} if")):
        rw.fit(table, "y")
    assert rw.fit(table, "y", alpha=0, na=marks).coefficients["x"] == pytest.approx(0.5)
    assert len(rw.fit(table, "y", not_na=marks).residuals) == len(x)


def test_a_real_value_does_not_excuse_a_code_beyond_it(learn):
    x = column_of(AGES, {999: 10, 9999: 10})
    with pytest.raises(InputError, match="has 9999 in 10 rows"):
        learn({"x": x, "y": np.ones(len(x))}, format=Format(not_na="999"))


@pytest.mark.parametrize("formula", ["y ~ answer + kg", "y ~ C(answer) + kg", "y ~ answer + I(kg)"])
def test_the_advice_spares_the_real_values_of_other_columns(formula, tmp_path):
    answer, kg = column_of(ANSWERS, {99: 8, 98: 2}), np.arange(60, 110)
    table = {"Answer": answer, "kg": kg, "y": np.where(answer > 5, 3, answer) + kg / 4}
    with pytest.raises(InputError, match=re.escape('na=["Answer=99|98"] if it marks')):
        rw.fit(table, "y")
    rw.fit(table, formula=formula, alpha=0, na="answer=99|98").save(tmp_path / "m.json")
    model = rw.load(tmp_path / "m.json")
    assert "Dropped 10 rows" in str(model)
    assert model.predict({"answer": [2], "kg": [99]}) == pytest.approx(2 + 99 / 4)


def test_a_value_is_real_only_in_the_column_that_is_named(learn):
    x = column_of(ANSWERS, {99: 5})
    with pytest.raises(InputError, match="Column 'b' has 99"):
        learn({"a": x, "b": x, "y": np.ones(len(x))}, format=Format(not_na="a=99"))


def test_zeros_far_from_the_other_values_are_named_and_the_advice_works():
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.normal([120, 32], [25, 5], (700, 2)).round(1), rng.poisson(2, 700)])
    y = X @ [0.5, 2, 3] + rng.normal(size=700)
    X[:8, 0] = X[8:40, 1] = 0
    table = {"glucose": X[:, 0], "bmi": X[:, 1], "births": X[:, 2], "y": y}
    summary = " ".join(str(rw.fit(table, "y", alpha=0)).split())
    assert "others in 'glucose' (8 rows), 'bmi' (32 rows). If" in summary
    assert 'na=["glucose=0"], and likewise' in summary
    mended = rw.fit(table, "y", alpha=0, na=["glucose=0", "bmi=0"])
    expected = np.linalg.lstsq(np.column_stack([X, np.ones(700)])[40:], y[40:])[0]
    assert [*mended.coefficients.values()] == pytest.approx(expected[:3])
    for model in mended, rw.fit(table, "y", not_na="0"):
        assert "a real value" not in " ".join(str(model).split())


def test_real_zeros_are_fitted_without_a_note(learn):
    rng = np.random.default_rng(0)
    amounts = [rng.normal(36, 12, 500).clip(1), rng.lognormal(4, 1, 500), rng.poisson(9, 500)]
    table = {f"x{i}": x.round() * (rng.random(500) > 0.3) for i, x in enumerate(amounts)}
    found = learn(table | {"y": np.ones(500)})
    assert (found.columns, found.notes) == ({n: x.tolist() for n, x in table.items()}, "")


@pytest.mark.parametrize(("others", "code"), [(range(18, 92), 99), ([*range(7)] * 9, -1)])
def test_a_value_that_may_well_be_real_is_fitted_and_named(others, code, learn):
    x = column_of(others, {code: 9})
    found = learn({"x": x, "y": np.ones(len(x))})
    assert found.columns == {"x": x.tolist()}
    assert f"{code} was fitted as a real value" in found.notes


def test_a_date_that_stands_for_none_is_found_behind_a_slip(learn):
    days = ["1024-05-17", "1900-01-01", "1900-01-01", *(f"2024-05-{day}" for day in range(10, 30))]
    table = {"x": days, "y": np.ones(23)}
    with pytest.raises(InputError, match="1024-05-17 or 1900-01-01 in 3 rows"):
        learn(table)
    assert sum(learn(table, format=Format(na=days[:2])).columns["x[missing]"]) == 3


@pytest.mark.parametrize(
    "x",
    [
        [*range(-9, 10)] * 5,
        [-9, -3, 0, 3, 9] * 5,
        [-2, -1, 0, 1, 2] * 5,
        [-5, -3, -2, -1, -1, -1, 5, 5, 6, 8, 9, 13, 14, 21],
        [*range(20)] * 3 + [31, 44, 99, 99, 250, 1200],
        [19, 29, 49, 99, 199, 999, 1299] * 3,
        [*range(10, 46), *[99] * 10, 120, 150],
        [*range(20, 200, 5), *[999] * 10, 1299, 1299, 1499],
        [0, 1, 2, 3, 4, 5, 100, 200, 500] * 4,
        [*range(-9, -4), *range(4)] * 5,
        [*range(-9, -5), 0, 1, *range(4, 11)] * 5,
        [-9, -8, -7, -2, -1, 0, *range(4, 11)] * 5,
        [-9, -3, -1, 0, 1, 3, 9] * 5,
        [0, 1, 2, 3, 33, 66, 99] * 5,
        [*range(1, 7), 22, 44] * 5,
        [3, 5, 9, 12, 24, 111, 222] * 5,
        [*range(0, 30, 5)] * 9 + [99] * 8 + [100] * 4,
        [*range(40, 98), *[99] * 20],
        [*range(1, 10)] * 9,
        [0, 1, 2, 3] * 20 + [4, 4, 5, 5, 6, 9, 9],
        [-1, 0, 1, 2, 3] * 9,
    ],
)
def test_signed_numbers_tails_and_prices_are_data(x, learn):
    assert learn({"x": x, "y": np.ones(len(x))}).columns == {"x": x}


@pytest.mark.parametrize("rows", [30, 100, 1000])
def test_columns_drawn_at_random_are_data(rows, learn):
    rng, size = np.random.default_rng(0), (20, rows)
    temperatures = rng.normal(rng.uniform(0, 20, (20, 1)), 6, size)
    differences = rng.poisson(3, size) - rng.poisson(2, size)
    counts, prices = np.floor(rng.pareto(1, size)), 100 * np.ceil(rng.lognormal(1, 1, size)) - 1
    X = np.vstack([temperatures.round(), temperatures.round(1), differences, counts, prices])
    table = {f"x{i}": x for i, x in enumerate(X)} | {"y": np.ones(rows)}
    assert len(learn(table).columns) == len(X)
