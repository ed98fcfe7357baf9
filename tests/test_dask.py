"""On a real cluster of separate processes, on loopback."""

import json
import os
import pickle
import time
from unittest import mock

import dask
import dask.array as da
import dask.dataframe as dd
import exact
import numpy as np
import pytest
from distributed import Client, LocalCluster
from houses import houses, numbers
from joins import columns, joined
from numpy.testing import assert_allclose
from sklearn.base import clone

import ridgewalk as rw
from ridgewalk import cli, distributed
from ridgewalk.errors import InputError, NoveltyWarning
from ridgewalk.model.design.preparing import pose
from ridgewalk.model.options import Options

CHUNKS = (1, 0, 2500, 37, 0, 3462)
(X, Y), W = exact.sample(6000, 4, noise=20), exact.weights(6000) * (np.arange(6000) % 11 > 0)
X[:, 0] += 1e7
X[:, 3] = np.arange(6000) == 2510  # a row of leverage 1


@pytest.fixture(scope="module")
def client():
    settings = {
        "n_workers": 2,
        "threads_per_worker": 1,
        "host": "127.0.0.1",
        "dashboard_address": None,
    }
    with (
        LocalCluster(processes=True, silence_logs=50, **settings) as cluster,
        Client(cluster) as client,
    ):
        yield client


pytestmark = pytest.mark.usefixtures("client")


@pytest.mark.parametrize(
    "model",
    [
        rw.LinearRegression(),
        rw.RidgeCV(standardize=True),
        rw.RidgeCV(cv=5),
        rw.RidgeCV([0, 1e3, 1e9]),
        rw.LassoCV(),
        rw.DescentRegressor(),
    ],
    ids=repr,
)
def test_uneven_and_empty_partitions_give_the_fit_in_memory(model):
    parts, sent = da.from_array(X, (CHUNKS, 2)), []

    def measured(*arguments, reduce=distributed.tree_reduce):
        sent.append(result := reduce(*arguments))
        return result

    with mock.patch.object(distributed, "tree_reduce", measured):
        there = clone(model).fit(parts, da.from_array(Y, 1000), W)
    here = clone(model).fit(X, Y, W)
    assert_allclose([*there.coef_, there.intercept_], [*here.coef_, here.intercept_], rtol=1e-9)
    assert_allclose(getattr(there, "cv_mse_", 0), getattr(here, "cv_mse_", 0), rtol=1e-9)
    assert_allclose(there.predict(parts).compute(), here.predict(X), atol=1e-7)
    assert 0 < len(pickle.dumps(sent)) < X.nbytes / 10


def test_a_worker_killed_in_the_middle_of_a_fit(client, tmp_path):
    def rows(start, flag=str(tmp_path / "killed")):
        if start == 4000 and not os.path.exists(flag):  # noqa: PTH110
            os.mkdir(flag)  # noqa: PTH102
            os._exit(1)
        return np.random.default_rng(start).normal(size=(1000, 3))

    parts = [da.from_delayed(dask.delayed(rows)(s), (1000, 3), float) for s in range(0, 6000, 1000)]
    model = rw.RidgeCV(cv=4).fit(da.concatenate(parts), Y)
    assert (tmp_path / "killed").exists()
    whole = np.vstack([rows(start) for start in range(0, 6000, 1000)])
    assert_allclose(model.coef_, rw.RidgeCV(cv=4).fit(whole, Y).coef_, rtol=1e-9)
    client.wait_for_workers(2)


def test_a_bad_value_on_a_worker_is_reported_with_its_row():
    spoiled = X.copy()
    spoiled[5000, 1] = np.nan
    with pytest.raises(InputError, match="NaN at row 5000, column 1"):
        rw.Ridge().fit(da.from_array(spoiled, (CHUNKS, 4)), Y)
    with pytest.raises(InputError, match="sample_weight is nan at row 5000"):
        rw.Ridge().fit(da.from_array(X, (CHUNKS, 4)), Y, spoiled[:, 1] ** 2)
    model = rw.Ridge().fit(X, Y)
    for lazy in (da.from_array(spoiled, (2000, 2)), dd.from_array(spoiled, 2000)):
        with pytest.raises(InputError, match=r"X.partitions\[2\] contains NaN at row 1000, col"):
            model.predict(lazy).compute()
    with pytest.raises(InputError, match="would gather"):
        rw.Problem(da.from_array(X), Y)


@pytest.fixture(scope="module")
def table():
    table = houses(900).assign(shop=np.arange(900) % 7)
    table.loc[800:, "district"], table.loc[850::3, "age"] = "airport", np.nan
    return table


@pytest.mark.parametrize(
    "options", [{}, {"cv": 5}, {"group": "shop", "alpha": 0, "errors": "cluster"}]
)
def test_a_frame_with_late_levels_and_gaps(table, options):
    frame = dd.from_pandas(table, npartitions=9)
    kept = (frame.index < 100) | (frame.index > 330)
    there, here = (
        rw.fit(frame.loc[kept], "price", **options),
        rw.fit(table.drop(range(100, 331)), "price", **options),
    )
    assert_allclose(numbers(there), numbers(here), rtol=1e-9)


def test_frames_go_to_the_estimators_and_come_back_lazily(table):
    frame, columns = dd.from_pandas(table, npartitions=3), ["area", "shop"]
    model = rw.Ridge().fit(frame[columns], frame["price"])
    assert model.feature_names_in_.tolist() == columns
    assert_allclose(
        model.coef_, exact.fit(table[columns].to_numpy(), table["price"].to_numpy(), 1)[0]
    )
    model = rw.fit(table, "price", features=columns)
    assert_allclose(model.predict(frame).compute(), model.predict(table), rtol=1e-15)


def test_a_join_on_the_cluster_keeps_rows_together():
    both, whole = joined()
    fits = [rw.RidgeCV(cv=4).fit(both[["a", "b"]], both.y, both.w) for _ in range(2)]
    assert_allclose(
        fits[0].coef_, exact.fit(*columns(whole), fits[0].alpha_, whole.w.to_numpy())[0]
    )
    assert_allclose(fits[0].cv_mse_, fits[1].cv_mse_, rtol=1e-12)
    assert_allclose(rw.fit(both[["a", "b", "y"]], "y", alpha=0).coefficients["b"], 3, atol=0.1)


def test_the_command_uses_a_running_scheduler(client, table, tmp_path, capsys):
    table[:500].to_csv(tmp_path / "a.csv", index=False)
    table[500:][table.columns[::-1]].to_csv(tmp_path / "b.csv", index=False)
    before = client.run_on_scheduler(lambda dask_scheduler: dask_scheduler.n_tasks)
    files = ["fit", str(tmp_path / "*.csv"), "--target", "price", "--json"]
    assert cli.run([*files, "--scheduler", client.scheduler.address]) == 0
    found = json.loads(capsys.readouterr().out)
    assert found["coefficients"] == pytest.approx(rw.fit(table, "price").coefficients, rel=1e-9)
    assert client.run_on_scheduler(lambda dask_scheduler: dask_scheduler.n_tasks) > before


@pytest.mark.parametrize("cluster", [False, True])
def test_a_row_is_placed_in_its_own_file(client, table, tmp_path, cluster):
    paths = [tmp_path / name for name in ("a.csv", "b.csv", "c.csv")]
    for k, path in enumerate(paths):
        table[20 * k : 20 * k + 20].to_csv(path, index=False)
    scheduler = client.scheduler.address if cluster else None
    with pose(paths, Options("price", alpha=1, scheduler=scheduler)) as posed:
        places = list(map(posed.reading.place, posed.rows.collect(lambda block: block.row)))
    assert places == [f"row {line} of {path}" for path in paths for line in range(2, 22)]


def test_a_workers_error_names_the_options_of_whoever_asked(client, tmp_path, capsys):
    (path := tmp_path / "a.csv").write_text("x,y\n" + "1,2\n2,5\n" * 300 + "3,gone\n")
    address = client.scheduler.address
    with pytest.raises(InputError, match=r'give na=\["gone"\] if'):
        rw.fit(path, "y", scheduler=address)
    assert cli.run(["fit", str(path), "--target", "y", "--scheduler", address]) == 1
    assert "give --na 'gone' if" in capsys.readouterr().err


def test_a_workers_error_names_its_file(client, tmp_path):
    (tmp_path / "a.csv").write_text("x,y\n" + "1,2\n2,5\n" * 30)
    (tmp_path / "b.csv").write_text("x,y\n" + "1,2\n2,5\n" * 30 + "gone,3\n")
    with pytest.raises(InputError, match=r"'gone' in row 62 of \S*b\.csv"):
        rw.fit(tmp_path / "*.csv", "y", scheduler=client.scheduler.address)


def test_the_client_hears_of_new_rows_that_a_worker_predicts(table):
    model, frame = rw.fit(table[:800], "price"), dd.from_pandas(table[800:], 1)
    with pytest.raises(InputError, match="no column 'age'"):
        model.predict(frame.drop(columns="age"))

    def compute_until(heard):
        model.predict(frame).compute()
        for _ in range(1000):  # the scheduler sends events on apart from results
            time.sleep(0 if any("airport" in str(each.message) for each in heard) else 0.01)

    with pytest.warns(NoveltyWarning) as heard:
        compute_until(heard)
    assert any("In a partition: Levels not seen" in str(each.message) for each in heard)
