"""Typed columns, masks and device arrays, as the estimators and `Problem` take them."""

import array_api_strict as xp
import dask.dataframe as dd
import exact
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose

import ridgewalk as rw
from ridgewalk.errors import InputError
from ridgewalk.numerics import arrays
from ridgewalk.solve.equation import Equation

X, Y = exact.sample(40, 2)
DAYS = pd.Series(pd.date_range("2021-03-01", periods=40))
TIMES = {
    "instants": DAYS.dt.as_unit("ns"),
    "zoned": DAYS.dt.tz_localize("UTC"),
    "durations": DAYS - DAYS[0],
    "periods": DAYS.dt.to_period("D"),
    "categories": DAYS.astype("category"),
    "arrow": DAYS.astype("timestamp[ms][pyarrow]"),
}
FRAME = pd.DataFrame({"x": X[:, 0], "t": DAYS})
TABLES = {name: FRAME.assign(t=column) for name, column in TIMES.items()} | {
    "alone": FRAME[["t"]],
    "polars": pl.from_pandas(FRAME).cast({"t": pl.Date}),
    "pyarrow": pa.table(FRAME),
    "numpy": DAYS.to_numpy()[:, None],
    "masked": np.ma.array(DAYS.to_numpy()[:, None]),
    "lists": [[1.0, day] for day in DAYS.to_numpy("M8[ns]")],
}


def ways(width=2):
    fitted = rw.Ridge().fit(X[:, :width], Y)
    yield lambda table: rw.Ridge().fit(table, Y)
    yield lambda table: rw.Problem(table, Y)
    yield fitted.solution_.predict


@pytest.mark.parametrize("name", TABLES)
def test_times_are_refused_whatever_holds_them(name):
    for way in (*ways(), rw.Ridge().fit(X, Y).predict):
        with pytest.raises(InputError, match="dates or durations"):
            way(TABLES[name])


@pytest.mark.parametrize("name", TIMES)
def test_times_are_refused_as_targets_and_on_dask(name):
    for model in (rw.Ridge(), rw.DescentRegressor()):
        with pytest.raises(InputError, match="dates or durations"):
            model.fit(X, TIMES[name])
    lazy = dd.from_pandas(TABLES[name], 2)
    with pytest.raises(InputError, match="dates or durations"):
        rw.Ridge().fit(lazy, Y)
    with pytest.raises(InputError, match="dates or durations"):
        rw.Ridge().fit(FRAME.assign(t=X[:, 1]), Y).predict(lazy)


@pytest.mark.parametrize("unit", ["s", "ns"])
def test_the_remedy_for_times_gives_one_answer(unit):
    t = DAYS.dt.as_unit(unit)
    days = (t - t[0]) / np.timedelta64(1, "D")
    assert_allclose(rw.Problem(days, 3 * np.arange(40)).solve().coef, [3])


def typed(gap=False):
    values = [None if gap and i == 7 else i % 2 for i in range(40)]
    for dtype in ("Int8", "Float32", "boolean", "category", "int64[pyarrow]"):
        yield pd.DataFrame({"x": X[:, 0], "dtype": pd.Series(values, dtype="Int8").astype(dtype)})
    for dtype in (pl.Boolean, pl.Decimal(5, 1), pl.UInt8):
        yield pl.DataFrame({"x": X[:, 0], "c": pl.Series(values).cast(dtype)})
    yield pa.table({"x": X[:, 0], "c": pa.array(values).dictionary_encode()})
    masked = np.ma.array(np.c_[X[:, 0], np.arange(40) % 2])
    masked[7, 1] = np.ma.masked if gap else 1
    yield from (masked, list(masked))


def test_typed_columns_give_their_values():
    expected = exact.fit(np.c_[X[:, 0], np.arange(40) % 2], Y)[0]
    for table in typed():
        assert_allclose(rw.LinearRegression().fit(table, Y).coef_, expected)
        assert_allclose(rw.Problem(table, Y).solve().coef, expected)


def test_what_is_missing_or_masked_is_named():
    for table in typed(gap=True):
        for way in ways():
            with pytest.raises(InputError, match="NaN at row 7, column 1"):
                way(table)
    with pytest.raises(InputError, match="y contains NaN at row 3"):
        rw.DescentRegressor().fit(X, np.ma.array(Y, mask=np.arange(40) == 3))


def there(values):
    return xp.asarray(values, device=xp.Device("device1"))


@pytest.mark.parametrize("moved", range(1, 16))
def test_any_argument_may_be_on_a_device(moved):
    given = X, Y, exact.weights(40) * (np.arange(40) > 3), np.arange(40) % 5
    mixed = [there(each) if moved >> k & 1 else each for k, each in enumerate(given)]
    for make, method, count in ((lambda: rw.RidgeCV(cv=3), "fit", 4), (rw.Ridge, "partial_fit", 3)):
        found, expected = (getattr(make(), method)(*each[:count]) for each in (mixed, given))
        assert_allclose(found.coef_, expected.coef_, rtol=1e-6)
        assert_allclose(found.score(*mixed[:3]), expected.score(*given[:3]))


def test_coefficients_may_be_on_a_device():
    problem, theta = rw.Problem(X, Y), np.array([1.0, 2.0])
    assert problem.cost(there(theta)) == problem.cost(theta)
    assert_allclose(rw.descend(problem, start=there(theta), max_steps=1).path[0], theta)


@pytest.mark.parametrize("manner", ["rounds", "refuses"])
def test_a_device_without_float64_is_left_for_the_host(manner, monkeypatch):
    single = X.astype("f4") + np.float32(100)
    moved, compat = there(single), arrays.namespace(there(single))

    def asarray(values, device, original=xp.asarray):
        if manner == "refuses" and values.dtype == np.float64:
            raise TypeError("This device has no float64.")
        return original(values.astype("f4"), device=device)

    monkeypatch.setattr(compat, "asarray", asarray)
    model = rw.LinearRegression().fit(moved, Y)
    assert exact.digits(model.coef_, exact.fit(single.astype(float), Y)[0]) > 11
    assert model.predict(moved).dtype == np.float64


def test_a_device_predicts_in_large_blocks(monkeypatch):
    model, starts, block = rw.Ridge().fit(X, Y), [], Equation._block
    monkeypatch.setattr(Equation, "_block", lambda *given: starts.append(given[2]) or block(*given))
    many = np.tile(X, (10_000, 1))
    found = arrays.to_host(model.predict(there(many)))
    assert starts == [0]
    assert_allclose(found, many @ model.coef_ + model.intercept_)
