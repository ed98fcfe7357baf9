import os
from unittest import mock

import dask.dataframe as dd
import numpy as np
import pytest
from houses import houses, numbers
from numpy.testing import assert_allclose

import ridgewalk as rw
from ridgewalk.errors import InputError
from ridgewalk.model.reading import sources
from ridgewalk.solve import refinement
from ridgewalk.tables import profile
from ridgewalk.tables.io import delimited, frames
from ridgewalk.tables.io.table import Table, open_table


@pytest.fixture(scope="module")
def table():
    """With an offset column, and with a level and gaps that first appear near the end."""
    table = houses(3000).assign(
        w=np.tile([0, 1, 1.1, 1.3], 750), shop=np.arange(3000) % 17, day=np.arange(3000) // 7
    )
    table["area"] += 1e7
    table.loc[(table.index > 2800) & (table.district == "east"), "district"] = "airport"
    table.loc[2500::5, "age"] = np.nan
    table.loc[::50, "price"] = np.nan
    return table


@pytest.fixture(scope="module")
def path(table, tmp_path_factory):
    table.to_csv(path := tmp_path_factory.mktemp("rows") / "houses.csv", index=False)
    return path


def streamed(source, **options):
    """The model, and how many times the table was read to its end, when little counts as much."""
    reads, chunks = [], Table.chunks

    def counted(*arguments):
        yield from chunks(*arguments)
        reads.append(1)

    with (
        mock.patch.object(sources, "HELD_CELLS", 4000),
        mock.patch.object(refinement, "SMALL_CELLS", 0),
        mock.patch.object(delimited, "BLOCK_CELLS", 3000),
        mock.patch.object(frames, "CHUNK_CELLS", 3000),
        mock.patch.object(Table, "chunks", counted),
    ):
        model = rw.fit(source, "price", **options)
        assert not model.fit.problem.rows.in_memory
        return model, len(reads)


@pytest.mark.parametrize(
    ("options", "reads"),
    [
        ({"cv": 10, "exclude": "age"}, 1),
        ({"cv": 10, "weights": "w"}, 2),
        ({"cv": 10, "weights": "w", "alpha": 0}, 1),
        ({"cv": 10, "weights": "shop"}, 4),  # which are no precisions, so the noise is uneven
        ({"cv": 10, "missing": "drop", "unpenalized": "district"}, 1),
        ({"l1": 0.5}, 1),
        ({"cv": "gcv"}, 2),
        ({"group": "shop", "errors": "classical"}, 3),
        ({"time": "day", "errors": "hac"}, 5),
        ({"time": "day"}, 8),  # which finds the traits of undeclared units, and allows for them
        ({"group": "shop", "alpha": 0}, 5),  # so few are counted for each term, and left out
        ({"cv": "loo"}, 6),
        ({"cv": 10, "degree": 2, "alpha": 0, "features": ["area", "age"]}, 5),
    ],
)
def test_a_stream_gives_the_model_of_rows_in_memory_in_few_reads(table, path, options, reads):
    (model, made), held = streamed(path, **options), rw.fit(table, "price", **options)
    assert list(model.coefficients) == list(held.coefficients)
    assert_allclose(numbers(model), numbers(held), rtol=1e-9)
    assert made <= reads


def test_several_parquet_files_are_one_table(table, tmp_path):
    for k, rows in enumerate([slice(0, 10), slice(10, 10), slice(10, None)]):
        table[rows].to_parquet(tmp_path / f"part{k}.parquet")
    model, _ = streamed(str(tmp_path / "*.parquet"), cv=10)
    assert_allclose(numbers(model), numbers(rw.fit(table, "price", cv=10)), rtol=1e-9)


def test_a_long_parquet_file_with_few_usable_rows(table, tmp_path, monkeypatch):
    """Its length stops the first read holding the rows, and a second one gathers them."""
    table = table.assign(price=table["price"].where(table.index % 3 == 0))
    table.to_parquet(tmp_path / "t.parquet")
    monkeypatch.setattr(sources, "LARGE_ROWS", 1200)
    monkeypatch.setattr(sources, "MAX_EARLY_TERMS", 50)
    model, held = rw.fit(tmp_path / "t.parquet", "price"), rw.fit(table, "price")
    assert (model.fit.problem.rows.in_memory, held.fit.problem.rows.in_memory) == (True, True)
    assert_allclose(numbers(model), numbers(held), rtol=1e-9)


def test_an_ill_conditioned_stream_is_read_again_for_all_its_digits(table):
    table = table.assign(twin=table["day"] + 1e-7 * np.sin(np.arange(3000)))
    model, _ = streamed(table, alpha=0, cv=10, missing="drop")
    assert model.to_dict()["method"] == "qr, refined"
    held = rw.fit(table, "price", alpha=0, cv=10, missing="drop")
    assert_allclose(list(model.coefficients.values()), list(held.coefficients.values()), rtol=1e-13)


@pytest.mark.parametrize("late", [" 7.5 ", '"7.5"', "75e-1", "NA", "", "$7.5"])
def test_a_late_spelling_in_a_column_of_plain_numbers(tmp_path, late):
    table = houses(3000).assign(age=lambda t: t["age"] + 0.25)
    table.loc[2990, "age"] = 7.5
    (tmp_path / "t.csv").write_text(table.to_csv(index=False).replace(",7.5,", f",{late},"))
    table.loc[2990, "age"] = 7.5 if "7" in late else np.nan
    model, _ = streamed(tmp_path / "t.csv", cv=10)
    assert_allclose(numbers(model), numbers(rw.fit(table, "price", cv=10)), rtol=1e-9)


def test_a_bad_cell_near_the_end_is_reported_with_its_row(table, tmp_path):
    spoiled = table.astype({"age": object})
    spoiled.loc[2997, "age"] = "old"
    spoiled.to_csv(tmp_path / "bad.csv", index=False)
    with pytest.raises(InputError, match="'old' in row 2999"):
        streamed(tmp_path / "bad.csv")


def test_above_100_000_rows_ten_folds_replace_leave_one_out():
    table = houses(100_001)
    assert rw.fit(table, "price").to_dict()["cv"] == "10-fold"
    assert rw.fit(table[1:], "price", alpha=1).to_dict()["cv"] == "leave-one-out"


@pytest.mark.parametrize("role", ["group", "time"])
@pytest.mark.parametrize("most", [100_000, 12])
def test_folds_do_not_follow_the_order_of_the_rows(table, role, most, monkeypatch):
    monkeypatch.setattr(profile, "MAX_TAGS", most)
    table = table[["area", "age", "price", "shop"]]
    mixed, options = table.sample(frac=1, random_state=0), {role: "shop", "alpha": 1}
    models = [rw.fit(table, "price", **options), streamed(mixed, **options)[0]]
    models.append(
        rw.fit(dd.from_pandas(table.sort_values("shop"), 7, sort=False), "price", **options)
    )
    errors = [model.to_dict()["cv_rmse"] for model in models]
    assert_allclose(errors, errors[0], rtol=1e-9)


@pytest.mark.parametrize("change", ["rewritten", "same size and time", "deleted"])
def test_a_changed_file_is_refused(table, tmp_path, change):
    table.to_csv(path := tmp_path / "t.csv", index=False)
    model, before = streamed(path, cv=10)[0], path.stat()
    if change == "deleted":
        path.unlink()
    else:
        path.write_text(path.read_text().replace("7", "8" if "same" in change else "77"))
        os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    with pytest.raises(InputError, match="has changed since it was first read"):
        model.report()


def test_a_file_that_grows_during_a_read_is_refused(table, tmp_path):
    table.to_csv(path := tmp_path / "t.csv", index=False)
    with mock.patch.object(delimited, "BLOCK_CELLS", 3000):
        opened = open_table(path)
    opened.on_progress = lambda done: path.write_text(path.read_text() + "\n")
    with pytest.raises(InputError, match="changed"):
        list(opened.chunks())


def test_changed_arrays_are_refused(table):
    columns = {name: table[name].to_numpy(copy=True) for name in ("area", "age", "price")}
    model, _ = streamed(columns, cv=10)
    columns["area"][[5, 6]] = columns["area"][[6, 5]]
    with pytest.raises(InputError, match="has changed since it was first read"):
        model.report()


def test_dask_partitions_may_change_their_order_but_not_their_values(table):
    frame = dd.from_pandas(table.astype({"district": "category"}), 3)
    reordered = frame.map_partitions(lambda part: part.sample(frac=1))
    assert rw.fit(reordered, "price", alpha=1).coefficients == pytest.approx(
        rw.fit(table, "price", alpha=1).coefficients
    )
    noisy = frame.map_partitions(
        lambda part: part.assign(z=np.random.default_rng().random(len(part)))
    )
    with pytest.raises(InputError, match="has changed since it was first read"):
        rw.fit(noisy, "price")
