"""New rows are encoded as the training rows were, and written safely."""

import gzip
import json
import pickle

import numpy as np
import polars as pl
import pytest
from pydantic import ValidationError

import ridgewalk as rw
from ridgewalk.errors import InputError
from ridgewalk.model.prediction.new_rows import encode_rows, has_semicolons_and_commas
from ridgewalk.model.prediction.novelty import Novelty
from ridgewalk.tables.encoding import Encoding
from ridgewalk.tables.io.table import open_table
from ridgewalk.tables.io.writing import write_table
from ridgewalk.tables.options import Format
from ridgewalk.wording import printable

TRAINING = "x;c;day;y\n0,5;a;13/01/1970;1\n1,250;b;01/02/1970;2\n-;c;01/02/1970;3\n5;a;2/2/1970;4\n"


@pytest.fixture
def encoding(save, learn):
    return learn(save(TRAINING, "training.csv"), format=Format(na=("-",))).encoding


def encode(encoding, source):
    chunks, matrices, novelties, *_ = zip(*encode_rows(encoding, open_table(source)), strict=True)
    frame = pl.concat(chunk.frame for chunk in chunks)
    return frame, np.vstack(matrices).tolist(), sum(novelties, Novelty())


def test_new_values_are_averaged_and_counted(encoding, save, any_chunking):
    path = save("id,DAY,c,x\n007,1970-01-20,new, 9.50\n008,02/01/1970,,-\n")
    chunk, X, novelty = encode(encoding, path)
    assert chunk.rows() == [("007", "1970-01-20", "new", " 9.50"), ("008", "02/01/1970", None, "-")]
    assert [[9.5, 0, 0.5, 0.25, 0.25, 19], [pytest.approx(2.25), 1, 0.5, 0.25, 0.25, 1]] == X
    counts = novelty.unseen, novelty.outside, novelty.missing
    assert counts == ({"c": 1}, {"x": 1, "day": 1}, {"x": 1, "c": 1})
    assert "(such as 'new'), predicted as the average level: 'c' (1 row)" in novelty.notes[0]


def test_a_single_row_is_encoded_as_within_its_file(encoding, save):
    header, *rows = TRAINING.splitlines()
    whole = encode(encoding, save(TRAINING))[1]
    assert [encode(encoding, save(f"{header}\n{row}\n"))[1][0] for row in rows] == whole


def test_another_delimiter_may_bring_another_decimal_mark(encoding, save):
    assert encode(encoding, save("x,c,day\n1.250,a,1970-01-20\n"))[1][0][0] == 1.25
    assert encode(encoding, save("x;c;day\n0.5;a;\n1.250;a;\n"))[1][1][0] == 1.25


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("x,c\n1,a\n", "no column 'day'"),
        ("x,c,day\nten,a,\n", "'ten' in row 2, which is not a number"),
        ("x,c,day\n1,a,01/13/1970\n", "to be read with the day first"),
        ('x,c,day\n"1,250",a,\n', "decimal="),
        ("x;c;day\n1,5;a;\n2.5;a;\n", r"Write them alike\.$"),
    ],
)
def test_rows_that_do_not_fit_the_model_are_refused(text, message, encoding, save):
    with pytest.raises(InputError, match=message):
        encode(encoding, save(text))


def test_a_lone_column_keeps_its_missing_rows(save, learn, any_chunking):
    encoding = learn({"x": [1, 3], "y": [1, 2]}).encoding
    assert encode(encoding, save('x\n1,5\n""\n4,5\n\n'))[1] == [[1.5], [2], [4.5]]


def test_no_rows_still_give_the_header(encoding, save):
    chunk, X, _ = encode(encoding, save("x,c,day\n"))
    assert (chunk.columns, X) == (["x", "c", "day"], [])


def test_an_encoding_survives_json_and_pickle(learn):
    encoding = learn({"x": [0.1, 1 / 3, 1e-300], "c": list("aab"), "y": [1, 2, 3]}).encoding
    assert Encoding.model_validate_json(encoding.model_dump_json()) == encoding
    assert pickle.loads(pickle.dumps(encoding)) == encoding


@pytest.mark.parametrize(
    ("feature", "change"),
    [
        (0, {"mean": 99.0}),
        (0, {"mean": "2.25"}),
        (0, {"name": "c"}),
        (0, {"kind": "date"}),
        (1, {"levels": ["a", "a", "b"]}),
        (1, {"shares": [0.5, 0.5, 0.5]}),
        (1, {"code": "print()"}),
    ],
)
def test_an_inconsistent_encoding_is_refused(feature, change, encoding):
    content = json.loads(encoding.model_dump_json())
    content["features"][feature] |= change
    with pytest.raises(ValidationError):
        Encoding.model_validate_json(json.dumps(content))


def test_formulas_are_defused_and_numbers_are_not(capsys):
    cells = ["=1+1", "+A1", "-2+3", "@SUM(A1)", " =1", "-3.5", "-3,5", "+1e-5", "a=b", None]
    write_table([pl.DataFrame({"=name": cells, "p": -1 / 3})], None)
    written = pl.read_csv(capsys.readouterr().out.encode())
    assert written.columns == ["'=name", "p"]
    assert written["'=name"].to_list() == ["'" + cell for cell in cells[:5]] + cells[5:]
    assert set(written["p"]) == {-1 / 3}


@pytest.mark.parametrize(
    ("name", "read"),
    [
        ("out.csv", pl.read_csv),
        (
            "out.TSV.gz",
            lambda path: pl.read_csv(gzip.decompress(path.read_bytes()), separator="\t"),
        ),
        ("out.parquet", pl.read_parquet),
    ],
)
def test_the_suffix_chooses_the_format(name, read, tmp_path):
    frame = pl.DataFrame({"c": ["a,\n", "b", "é"], "p": [0.1, 1e-300, 2 / 3]})
    write_table(frame.iter_slices(2), tmp_path / name)
    assert read(tmp_path / name).equals(frame)


@pytest.mark.parametrize(
    ("text", "decimal", "expected"),
    [
        ("x;c\n1,5;a\n", None, True),
        ("x;unused\n1;2,5\n", None, True),
        ("x;c\n1,250;a\n", None, True),
        ("x;c\n1;a\n", ",", True),
        ("x;c\n1;a, b\n", None, False),
        ("x;c\n1.5;1,250\n", None, False),
        ("x;c\n1,250;a\n", ".", False),
        ("x\tc\n1,5\ta\n", None, False),
        ("x;c\n", None, False),
    ],
)
def test_semicolons_with_decimal_commas_are_recognised(text, decimal, expected, encoding, save):
    table = open_table(save(text), Format(decimal=decimal))
    assert has_semicolons_and_commas(table, encoding) is expected


@pytest.mark.parametrize(("name", "gap"), [("out.csv", ";"), ("out.tsv", "\t")])
def test_a_decimal_comma_is_written_throughout(name, gap, tmp_path):
    write_table([pl.DataFrame({"x": ["-1,5"], "p": [0.25]})], tmp_path / name, decimal_comma=True)
    assert (tmp_path / name).read_text() == f"x{gap}p\n-1,5{gap}0,25\n"


def test_a_failure_leaves_the_old_file(save, tmp_path):
    def chunks():
        yield pl.DataFrame({"p": [1.0]})
        raise InputError("a bad row")

    path = save("old")
    with pytest.raises(InputError):
        write_table(chunks(), path)
    assert (path.read_text(), list(tmp_path.iterdir())) == ("old", [path])


def test_printable_text_is_one_harmless_line():
    assert printable("é\x1b[2J\n\u202e日本") == "é\\x1b[2J\\n\\u202e日本"


@pytest.mark.parametrize(
    ("fitted", "other_scale", "beyond"),
    [
        (["1:00:00", "1:10:00", "1:20:00"], "59:00", "1:30"),
        (["45:00", "50:00", "55:00"], "1:01:00", "60:00"),
        (["06:00", "09:00", "12:00"], "9", "0.625"),
        (["2", "4", "6"], "05:00", "8"),
        (["2k", "4k", "6k"], "5000", "8"),
    ],
)
def test_a_value_on_another_scale_is_refused(fitted, other_scale, beyond):
    model = rw.fit({"x": fitted, "y": [1, 2, 3]}, "y", alpha=0)
    with pytest.raises(InputError, match=f"'{other_scale}' in row 1, .* another scale"):
        model.predict({"x": [other_scale]})
    with rw.errors.quietly():
        assert model.predict({"x": [beyond]}) == pytest.approx(4)
