"""Results do not depend on chunks, partitions or the order of rows."""

import itertools
import pickle
import subprocess
import sys
from functools import reduce

import numpy as np
import polars as pl
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from ridgewalk.errors import InputError
from ridgewalk.formula.roles import Roles
from ridgewalk.model.reading.notes import notes_on
from ridgewalk.model.reading.opening import profile_of
from ridgewalk.model.reading.scan import Scan
from ridgewalk.model.reading.sources import batches_of, read_until_settled
from ridgewalk.tables import batch
from ridgewalk.tables.io import frames
from ridgewalk.tables.io.table import open_table
from ridgewalk.tables.profile import TableProfile


@pytest.fixture
def small_chunks(monkeypatch):
    monkeypatch.setattr(frames, "CHUNK_CELLS", 1000)


def merged(parts, roles):
    """Profile the parts as workers would, again for as long as the whole asks for it."""

    def read(earlier):
        hints = earlier and pickle.loads(pickle.dumps(earlier.hints))
        profiles = [pickle.loads(pickle.dumps(profile_of(p, roles, hints=hints))) for p in parts]
        return reduce(TableProfile.merge, profiles)

    whole = read_until_settled(read, "the parts")
    return whole.encoding(), tuple(notes_on(whole))


ROWS = st.tuples(
    st.sampled_from(["1", "2,5", "1,250", "", "7"]),
    st.sampled_from(["a", "b", "c", "1", "2", ""]),
    st.sampled_from(["", "", "p", "q", "r", "s"]),
    st.sampled_from(["0", "1", "1", "2"]),
    st.sampled_from(["1", "2", "3", ""]),
)


@settings(max_examples=15, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.lists(ROWS, min_size=4, max_size=10), st.integers(1, 4), st.sampled_from(["keep", "drop"])
)
def test_chunks_and_partitions_change_nothing(learn, rows, size, missing):
    frame = pl.DataFrame(rows, schema=["x", "c", "note", "w", "y"], orient="row")
    roles = {"weights": "w", "missing": missing}
    parts = [frame.clear(), *frame.reverse().iter_slices(size)]
    try:
        whole = learn(frame, **roles)
    except InputError:
        whole = None
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(frames, "CHUNK_CELLS", 5 * size)
        if whole is None:
            with pytest.raises(InputError):
                learn(frame, **roles)
            with pytest.raises(InputError):
                merged(parts, Roles("y", **roles))
            return
        chunked = learn(frame, **roles)
    assert (chunked.row, chunked.notes) == (whole.row, whole.notes)
    np.testing.assert_allclose(chunked.X, whole.X, rtol=1e-14)
    encoding, _ = merged(parts, Roles("y", **roles))
    assert encoding.terms == chunked.encoding.terms == whole.encoding.terms
    (again,) = batches_of(open_table(frame), Roles("y", **roles), encoding)
    np.testing.assert_allclose(again.X, whole.X, rtol=1e-14)


def test_late_levels_and_gaps_need_one_read(small_chunks, learn):
    x = 1e7 + np.arange(2000.0)
    x[-1] = np.nan
    data = {"x": x, "c": ["m"] * 1998 + ["a", "z"], "d": [""] * 1999 + ["k"], "y": np.ones(2000)}
    found = learn(data)
    assert found.reads == 1
    assert found.encoding.terms == ("x", "x[missing]", "c[a]", "c[m]", "c[z]", "d[missing]")
    assert found.X[-1].tolist() == pytest.approx([1e7 + 999, 1, 0, 0, 1, 0], rel=1e-15)


@pytest.mark.parametrize(
    ("column", "terms"),
    [
        ([""] * 1998 + ["1", "2"], 2),
        (["1"] * 600 + ["a", "b"] * 700, 3),
        ([f"level {i % 500}" for i in range(2000)], 500),
    ],
    ids=["late numbers", "late words", "late repeats"],
)
def test_an_overturned_decision_costs_one_more_read(column, terms, small_chunks, learn):
    found = learn({"c": column, "y": np.ones(2000)})
    assert (found.reads, found.X.shape) == (2, (2000, terms))


def test_a_late_identifier_takes_no_terms(small_chunks):
    names = ["a", "b"] * 500 + [f"id{i}" for i in range(9000)]
    table = open_table({"id": names, "y": np.ones(10_000)})
    list(first := Scan(table, Roles("y")))
    assert not first.usable
    scan = Scan(table, Roles("y"), first.profile)
    assert {b.X.shape[1] for b in scan} == {0}
    assert "identifier: 'id'" in next(notes_on(scan.profile))


def test_a_long_numeric_identifier_is_pointed_out(small_chunks, learn):
    rows = np.arange(20_000)
    notes = notes_on(learn({"id": rows, "pair_id": rows // 2, "y": rows % 7}).scan.profile)
    assert [note.split()[0] for note in notes] == ["'id'"]


@pytest.mark.parametrize(
    ("column", "role"), [(["2023-01-02", "2023-01-03"], "target"), (["North", "South"], "time")]
)
def test_a_column_of_another_kind_is_not_taken_for_missing_marks(column, role, learn):
    with pytest.raises(InputError, match="the column you mean") as caught:
        learn({"c": column, "y": [1, 2]}, **{role: "c"})
    assert "na=" not in str(caught.value)


def test_a_large_category_never_becomes_provisional_terms():
    table = open_table({"c": [f"k{i % 3000}" for i in range(9000)], "y": np.ones(9000)})
    scan = Scan(table, Roles("y"))
    assert not list(scan)
    assert (scan.usable, scan.profile.columns["c"].distinct) == (False, 3000)


def test_a_table_that_never_settles_is_refused():
    spellings = itertools.cycle([["1,5", "1,250"], ["1.5", "1,250"]])

    def read(earlier):
        cells = next(spellings)
        parts = [{"x": [cell], "y": [k]} for k, cell in enumerate(cells)]
        found = [profile_of(part, Roles("y"), hints=earlier and earlier.hints) for part in parts]
        return reduce(TableProfile.merge, found)

    with pytest.raises(InputError, match="changes from one read to the next"):
        read_until_settled(read, "live.csv")


def test_batches_are_bounded(monkeypatch):
    monkeypatch.setattr(batch, "BATCH_BYTES", 8000)
    table = open_table({"c": [f"k{i % 50}" for i in range(1000)], "y": np.ones(1000)})
    assert {b.X.shape for b in Scan(table, Roles("y"))} == {(20, 50)}


def test_text_needs_neither_arrow_nor_pandas(save):
    script = """
import sys
from ridgewalk.formula.roles import Roles
from ridgewalk.model.reading.opening import profile_of
profile_of(sys.argv[1], Roles("y")).encoding()
assert not {"pandas", "pyarrow", "sklearn"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script, save("x,y\n1,2\n2,3\n")], check=True)


@pytest.mark.parametrize(
    ("name", "target", "shape"),
    [
        ("tables/gasoline", "octane", (60, 401)),
        ("tables/penguins", "body_mass_g", (342, 13)),
        ("tables/prostate", "lpsa", (97, 9)),
        ("tables/winequality-red", "quality", (1599, 11)),
    ],
)
def test_published_tables_need_only_a_target(name, target, shape, reference_data, learn):
    assert learn(reference_data / f"{name}.csv", target).X.shape == shape


def test_certified_data_are_read_exactly(reference_data, learn):
    paths = sorted(reference_data.glob("nist/*.csv"))
    assert len(paths) == 11
    for path in paths:
        found, expected = learn(path), np.loadtxt(path, delimiter=",", skiprows=1)
        np.testing.assert_array_equal(np.column_stack([found.y, found.X]), expected)


@pytest.mark.parametrize("dtype", [pl.Int64, pl.String, pl.Categorical, pl.Enum(["7", "3", "12"])])
def test_a_long_column_is_coded_as_a_short_one(dtype, learn):
    codes = np.random.default_rng(0).integers(0, 4, 100_000)
    column = pl.Series(["3", "7", "12", None]).cast(dtype).gather(codes)
    found = learn({"c": column, "y": codes}, categorical="c").columns
    for code, level in enumerate(["3", "7", "12", "missing"]):
        np.testing.assert_array_equal(found[f"c[{level}]"], codes == code)
