"""Scores on held-out rows, strict predictions, records and residuals."""

import json

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import r2_score, root_mean_squared_error
from wages import wages

import ridgewalk as rw
from ridgewalk import cli
from ridgewalk.errors import InputError, NoveltyWarning
from ridgewalk.model.reading import sources
from ridgewalk.tables.io import frames

pytestmark = pytest.mark.filterwarnings("ignore::ridgewalk.errors.NoveltyWarning")
TRAIN, TEST = wages(), wages(200, seed=1)


@pytest.fixture(scope="module")
def model():
    return rw.fit(TRAIN, "y", features=["a", "b", "d"], weights="w")


@pytest.fixture(autouse=True)
def in_chunks(monkeypatch, tmp_path, model):
    monkeypatch.setattr(frames, "CHUNK_CELLS", 400)
    monkeypatch.chdir(tmp_path)
    model.save("model.json")


@pytest.mark.parametrize("way", ["frame", "file", "dask"])
def test_a_score_is_scikit_learns(model, way):
    table = TEST.assign(y=TEST.y.mask(TEST.index < 70), w=TEST.w.mask(TEST.index % 50 == 0, 0))
    table.to_csv("test.csv", index=False, sep=";", decimal=",")
    source = {"frame": table, "file": "test.csv", "dask": dd.from_pandas(table, npartitions=4)}
    score, used = model.score(source[way], level=0.8), table.query("y == y and w > 0")
    scored, (lower, upper) = (used.y, model.predict(used)), model.prediction_interval(used, 0.8)
    assert score.rmse == pytest.approx(root_mean_squared_error(*scored, sample_weight=used.w))
    assert score.r2 == pytest.approx(r2_score(*scored, sample_weight=used.w))
    assert score.coverage == used.y.between(lower, upper).mean()
    assert (score.rows_used, score.rows_left_out) == (128, 72)
    assert "on 128 rows, leaving out 72 with no target or no weight" in repr(score)


def test_scores_of_other_tables(model):
    with pytest.warns(NoveltyWarning, match="count alike"):
        plain = model.score(TRAIN.drop(columns="w"))
    assert plain.rmse == pytest.approx(np.sqrt(np.mean(model.residuals**2)))
    assert model.score(TEST.assign(y=0.1)).r2 is None
    lasso = rw.fit(TRAIN, "y", features=["a", "b"], l1=0.01)
    assert lasso.score(TRAIN).coverage is None
    assert lasso.score(TRAIN).r2 == pytest.approx(lasso.record.figures.r2)
    for table, says in [
        (TEST.drop(columns="y"), "no column 'y'"),
        (TEST.assign(y=np.nan), "nothing to score"),
        (TEST[:0], "nothing to score"),
        (TEST.assign(w=np.where(TEST.index == 150, -1, 1)), "negative weight in row 151"),
        (TEST.assign(y=["high", *TEST.y[1:]]), "'high' in row 1"),
    ]:
        with pytest.raises(InputError, match=says):
            model.score(table)


def test_a_target_is_read_as_in_training():
    for y in ([f"${1000 * v:,.2f}" for v in TRAIN.y + 10], TRAIN.y > 2):
        model = rw.fit(table := TRAIN[["a", "b"]].assign(y=y), "y")
        assert model.score(table).r2 == pytest.approx(model.record.figures.r2)


def test_the_commands(model, capsys):
    TEST.to_csv("test.csv", index=False)
    assert not cli.run(["score", "model.json", "test.csv", "--json"])
    assert json.loads(capsys.readouterr().out) == model.score("test.csv").to_dict()
    flags = ["--mean-interval", "--interval", "--level", "0.9", "--strict", "-o", "out.csv"]
    assert not cli.run(["predict", "model.json", "test.csv", *flags])
    out = pd.read_csv("out.csv")
    assert_allclose(out[["mean_lower", "mean_upper"]].T, model.mean_interval(TEST, 0.9))
    assert_allclose(out["prediction_upper"], model.prediction_interval(TEST, 0.9)[1])


@pytest.mark.parametrize(
    ("cells", "says"),
    [
        ({(180, "d"): "s", (190, "a"): None}, "'d' has 's' in row 181"),
        ({(180, "d"): "s", (170, "b"): None}, "'b' has a missing value in row 171"),
        ({(180, "d"): None}, "'d' has a missing value in row 181"),
    ],
)
def test_strict_names_the_first_cell(model, cells, says, capsys, tmp_path):
    table = TEST.copy()
    for cell, value in cells.items():
        table.loc[cell] = value
    for method in (model.predict, model.prediction_interval, model.mean_interval):
        with pytest.raises(InputError, match=says):
            method(table, strict=True)
    with pytest.raises(InputError, match=says):
        model.predict(dd.from_pandas(table, npartitions=1), strict=True).compute()
    table.to_parquet("test.parquet")
    assert cli.run(["predict", "model.json", "test.parquet", "--strict", "-o", "out.csv"]) == 1
    assert says in capsys.readouterr().err
    assert {path.name for path in tmp_path.iterdir()} == {"model.json", "test.parquet"}


def test_records_are_rows():
    day = pd.Timestamp("2020-01-01") + pd.to_timedelta(TRAIN.index % 50, "D")
    table = TRAIN.assign(day=day, tall=TRAIN.b > 5, b=TRAIN.b.mask(TRAIN.index == 2))
    model = rw.fit(table, "y", exclude="firm", categorical="year")
    wanted, records = model.predict(table[:3]), table[:3].to_dict("records")
    del records[2]["b"]
    assert_array_equal(model.predict(records), wanted)
    assert_array_equal(model.predict(records[1]), wanted[1:2])
    assert_array_equal(model.predict(records[2] | {"b": None}), wanted[2:])
    assert_array_equal(model.predict([table.iloc[k] for k in range(3)]), wanted)
    assert model.predict([]).shape == (0,)
    shouted = {key.upper(): value for key, value in records[1].items()}
    assert_array_equal(model.predict([records[0], shouted], strict=True), wanted[:2])
    assert model.predict(records[0] | {"tags": ["p", "q"], "user": {"id": 1}}) == wanted[0]
    numbers = TRAIN[["a", "year", "y"]]  # whose rows have the codes as floats
    model = rw.fit(numbers, "y", categorical="year")
    assert model.predict(numbers.iloc[99], strict=True) == model.predict(numbers)[99]


def test_keys_that_one_record_tells_apart_by_case_stay_apart():
    table = TRAIN[["a", "y"]].assign(A=TRAIN.b)
    model = rw.fit(table, "y")
    wanted = model.predict(pd.DataFrame({"a": [1, None], "A": [2, 3]}))
    assert_array_equal(model.predict([{"a": 1, "A": 2}, {"A": 3}]), wanted)


def test_a_cell_of_a_dask_frame_is_placed_in_its_partition(model):
    table = TEST.assign(d=TEST.d.mask(TEST.index == 113, "s"), w=TEST.w.mask(TEST.index == 113, -1))
    frame, place = dd.from_pandas(table, npartitions=4), r"row 14 of partitions\[2\]"
    assert frame.partitions[2].compute().index[14 - 1] == 113
    for call in (
        lambda: model.predict(frame, strict=True).compute(),
        lambda: model.score(frame),
        lambda: rw.fit(frame, "y", features=["a"], weights="w"),
        lambda: rw.fit(frame, formula="y ~ log(w)"),
    ):
        with pytest.raises(InputError, match=place):
            call()


def test_intervals_on_dask_are_lazy(model):
    ends = model.mean_interval(dd.from_pandas(TEST, npartitions=3))
    assert_allclose([end.compute() for end in ends], model.mean_interval(TEST))


@pytest.mark.parametrize("way", ["frame", "file", "dask"])
@pytest.mark.parametrize("options", [{"l1": 0.01}, {"absorb": "firm", "time": "year"}], ids=str)
def test_residuals_are_of_the_rows_used(way, options, monkeypatch):
    monkeypatch.setattr(sources, "HELD_CELLS", 0)
    table = TRAIN.assign(y=TRAIN.y.mask(TRAIN.index % 7 == 0))[::-1].reset_index(drop=True)
    table.to_csv("train.csv", index=False)
    source = {"frame": table, "file": "train.csv", "dask": dd.from_pandas(table, npartitions=2)}
    with rw.errors.quietly():
        model = rw.fit(source[way], "y", features=["a", "d"], weights="w", **options)
    assert_allclose(model.residuals, (table.y - model.predict(table)).dropna(), atol=1e-12)


def test_the_weights_of_intervals_are_checked(model):
    with pytest.raises(InputError, match="'w' has a negative weight in row 151"):
        model.prediction_interval(TEST.assign(w=TEST.w.mask(TEST.index == 150, -1)))
    gap = TEST.assign(w=TEST.w.mask(TEST.index == 150))
    with pytest.raises(InputError, match="'w' has a missing value in row 151"):
        model.prediction_interval(gap, strict=True)
    average = model.prediction_interval(TEST.drop(columns="w"))
    assert model.prediction_interval(gap)[0][150] == average[0][150]
