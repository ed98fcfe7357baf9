"""A file as people save it gives the clean file's result, or a message that names the cause."""

import gzip
import io
import os
import sys
import threading
from datetime import date, time

import polars as pl
import pytest
import xlsxwriter

from ridgewalk.errors import InputError
from ridgewalk.tables.io.table import open_table
from ridgewalk.tables.options import Format

pytestmark = pytest.mark.usefixtures("any_chunking")

CLEAN = "x,town,y\n1.5,Åre,10\n-2,Bern,20\n4,Åre,35\n"
COLUMNS = {"x": [1.5, -2, 4], "town[Åre]": [1, 0, 1]}
HEADER, BODY = CLEAN.split("\n", 1)

SAVED = {
    "bom": "\ufeff" + CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no final line end": CLEAN.rstrip(),
    "tabs": CLEAN.replace(",", "\t"),
    "spaces and one tab": "x  town\ty\n1.5  Åre\t10\n-2  Bern\t20\n4  Åre\t35\n".replace(
        "x  ", "k  x  "
    ).replace("\n", "\n7  ", 3),
    "pipes": CLEAN.replace(",", "|"),
    "aligned with spaces": "  " + CLEAN.replace(",", "   "),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "sep line": "sep=;\n" + CLEAN.replace(",", ";"),
    "blank rows": "\n" + CLEAN.replace("\n", "\n\n") + ",,\n  \n",
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "trailing separator below the header": HEADER + "\n" + BODY.replace("\n", ",\n"),
    "padding": CLEAN.replace(",", " , "),
    "padded quotes": CLEAN.replace("Åre", ' "Åre" '),
    "title": "Sales by town\n\n" + CLEAN,
    "title and details": "Sales,,\nExported,2024-01-05,\n,,\n" + CLEAN,
    "title with commas": "Sales, by town, by year, in euros\n" + CLEAN,
    "group names": "in,in,out\n" + CLEAN,
    "commented header": "# " + CLEAN,
    "R's write.csv": '"","x","town","y"\n"1",1.5,"Åre",10\n"2",-2,"Bern",20\n"3",4,"Åre",35\n',
    "R's write.table": '"x" "town" "y"\n"1" 1.5 "Åre" 10\n"2" -2 "Bern" 20\n"3" 4 "Åre" 35\n',
    "letter case": CLEAN.replace(",y\n", ", Y \n"),
    "separate accent": CLEAN.replace("Å", "A\u030a", 1),
    "gzip": gzip.compress(CLEAN.encode()),
}


@pytest.mark.parametrize("form", SAVED)
def test_a_resaved_file_gives_the_clean_result(form, save, learn):
    found = learn(save(SAVED[form]))
    assert (found.columns, found.y) == (COLUMNS, [10, 20, 35])


REFUSED = {
    "": "is empty",
    "x,y\n": "no rows of data",
    "x,x,y\n1,2,3\n": "more than one column named 'x'",
    CLEAN + "5,40\n6,Bern,1\n": "Row 5 .* has 2 cells where the header has 3",
    CLEAN + "5,5,Bern,40\n": "Row 5 .* has 4 cells where the header has 3",
    CLEAN + "Source: scan\n": "Row 5 .* 'Source: scan'",
    CLEAN + '5,Bern,"40\n6,Bern,1\n': "Row 5 .* quotation mark",
    "x,y\n1,2,3\n1,5,6\n": "Row 2 .* '3' beyond its 2 named columns",
    "town,x,y\na,1,2\nb,2,3\nTotal,3,5\n": "'Total' in row 4, which looks like a row of totals",
    "year,y\n2001,2,3\n2002,5,6\n": "Give every column a name in the header",
    '"id","y"\n"1","2","3"\n"2","5","6"\n': "'3' beyond its 2 named columns",
    b"BZh91AY&SY": "compressed binary file",
    b"ARROW1\0\0": "Feather",
    b"\x89HDF\r\n\x1a\n\0\0\x08\x04": "is a binary file",
    "day,y\n2024-01-05,2\n2024-01-06,3\nTotal,5\n": "looks like a row of totals",
    "7,Åre,2\n" + BODY: "header=False",
    BODY: "header=False",
    "x,y\n1,5,2,5\n2,5,3,5\n": "rows above it have too few cells",
    CLEAN.encode("cp1252"): "not UTF-8 text.*encoding=",
    CLEAN.encode("utf-16"): "encoding=",
    "x,y\n1,2\n".encode("utf-16-le"): "encoding=",
    gzip.compress(CLEAN.encode(), mtime=0)[:-9]: "Cannot read",
    b"PAR1\x15 damaged": "as Parquet",
    b"PK\x03\x04 damaged": "as a workbook",
}


@pytest.mark.parametrize("content", REFUSED, ids=REFUSED.values())
def test_a_doubtful_file_is_refused_with_its_cause(content, save, learn):
    with pytest.raises(InputError, match=REFUSED[content]):
        learn(save(content))


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-8-sig"])
def test_a_named_encoding_is_used(encoding, save, learn):
    path = save(CLEAN.encode(encoding))
    assert learn(path, format=Format(encoding=encoding)).columns == COLUMNS


def test_columns_without_a_header_are_numbered(save, learn):
    found = learn(save("\ufeff" + BODY), "3", format=Format(header=False))
    assert found.columns == {"column_1": [1.5, -2, 4], "column_2[Åre]": [1, 0, 1]}
    assert found.row == [1, 2, 3]


def test_years_can_be_names(save, learn):
    found = learn(save("town,2019,2020\na,5,1\nb,3,2\n"), "2020")
    assert found.columns == {"town[b]": [0, 1], "2019": [5, 3]}


def test_quotes_protect_delimiters_and_line_ends(save):
    path = save('a,b\n"one\n\n""two"", three",1\n5" pipe,2\n"x^",\n6" pipe,4\n')
    chunks = list(open_table(path).chunks())
    assert pl.concat(chunk.frame for chunk in chunks).rows() == [
        ('one\n\n"two", three', "1"),
        ('5" pipe', "2"),
        ("x^", None),
        ('6" pipe', "4"),
    ]
    assert [row for chunk in chunks for row in chunk.row] == [2, 3, 4, 5]


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("padding", ["", " "])
def test_quoted_cells_are_kept_to_the_letter(end, padding, save):
    cells = ["a\r\nb", "c\rd\n", 'say "e" ', '"f" ,g', 'h" \r\n"i" ', " j\t", "k" * 200_000]
    rows = ['{0}"{1}"{0},1'.format(padding, cell.replace('"', '""')) for cell in cells]
    for written, read in ((rows, cells), (rows[:1] + rows[2:], cells[:1] + cells[2:])):
        chunks = open_table(save(end.join(["a,b", *written, ""]))).chunks()
        assert pl.concat(chunk.frame for chunk in chunks).rows() == [(cell, "1") for cell in read]


def test_a_blank_last_name_shifts_nothing(save, learn):
    found = learn(save("year,y,\n2001,2,7\n2002,5,6\n"))
    assert (found.columns, found.y) == ({"year": [2001, 2002], "column_3": [7, 6]}, [2, 5])


def test_merged_cells_fill_their_rows(tmp_path, learn):
    with xlsxwriter.Workbook(path := tmp_path / "book.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.merge_range("B1:D2", "A title")
        sheet.write_row("B3", ["c", "x", "y"])
        sheet.merge_range("B4:B5", "north")
        sheet.merge_range("B6:B7", "south")
        sheet.write_column("C4", [2, 4, None, 6])
        sheet.write_column("D4", [1, 2, 3, 4])
    expected = {
        "c[south]": [0, 0, 1, 1],
        "x": pytest.approx([2, 4, 4, 6]),
        "x[missing]": [0, 0, 1, 0],
    }
    assert learn(path).columns == expected


def test_names_are_never_patterns(save, learn):
    found = learn(save("*,^a$,y\n1,5,1\n,,\n2,7,\n3,9,2\n"))
    assert found.columns == {"*": [1, 3], "^a$": [5, 9]}


def test_several_files_are_matched_by_name(save, learn, tmp_path):
    first = save("x,town,y\n1.5,Åre,10\n", "part1.csv")
    second = save("Y;town;x\n20;Bern;-2\n35;Åre;4\n", "part2.csv")
    table, progress = open_table(str(tmp_path / "part*.csv")), []
    table.on_progress = progress.append
    found = learn(table)
    assert (found.columns, found.row) == (COLUMNS, [2, 4, 5])
    assert table.paths == (first, second)
    assert 0 < progress[0] < progress[-1] == pytest.approx(1)

    with pytest.raises(InputError, match=r"'ten' in row 2 of .*bad\.csv"):
        learn([first, second, save("x,town,y\nten,Bern,1\n", "bad.csv")])
    uneven = [first, save("x,town,y,z\n1,a,2,3\n", "more.csv")]
    with pytest.raises(InputError, match=r"part1\.csv has no column 'z'"):
        learn(uneven)
    assert learn(uneven, exclude="z").y == [10, 2]


def test_a_name_with_brackets_is_that_file(save, learn, tmp_path):
    save("x,y\n1,2\n", "a1.csv")
    assert learn(save(CLEAN, "a[1].csv")).columns == COLUMNS
    pl.read_csv(CLEAN.encode()).write_parquet(tmp_path / "a[1].parquet")
    assert learn(tmp_path / "a[1].parquet").columns == COLUMNS


def test_what_is_not_a_file_is_refused(tmp_path):
    with pytest.raises(InputError, match="fetches nothing"):
        open_table("https://example.invalid/table.csv")
    with pytest.raises(InputError, match="no file"):
        open_table(tmp_path / "absent.csv")
    with pytest.raises(InputError, match="is a folder"):
        open_table(tmp_path)


def test_standard_input_can_be_read_twice(monkeypatch, learn):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(SAVED["gzip"])))
    table = open_table("-")
    assert (learn(table).columns, table.paths) == (COLUMNS, ())


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_pipe_can_be_read_twice(tmp_path, learn):
    os.mkfifo(pipe := tmp_path / "pipe")
    threading.Thread(target=pipe.write_bytes, args=[CLEAN.encode()], daemon=True).start()
    assert learn(pipe).columns == COLUMNS


def test_a_hidden_sheet_is_read_only_on_request(tmp_path, learn):
    with xlsxwriter.Workbook(path := tmp_path / "book.xlsx") as book:
        for name, y in (("Old", [1, 2]), ("New", [3, 4])):
            book.add_worksheet(name).write_column(0, 0, ["y", *y])
        book.get_worksheet_by_name("New").activate()
        book.get_worksheet_by_name("Old").hide()
    assert (learn(path).y, learn(path, format=Format(sheet=1)).y) == ([3, 4], [1, 2])


def test_times_in_a_workbook_are_days(tmp_path, learn):
    with xlsxwriter.Workbook(path := tmp_path / "book.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["at", "took", "y"])
        sheet.write_column(1, 0, [time(6), time(18)], book.add_format({"num_format": "hh:mm"}))
        sheet.write_column(1, 1, [60.5, 400.25], book.add_format({"num_format": "[h]:mm"}))
        sheet.write_column(1, 2, [1, 2])
    found = learn(path)
    assert found.columns == {"at": [0.25, 0.75], "took": [60.5, 400.25]}
    assert found.notes == "Read times as days, so that 06:00 is 0.25: 'at', 'took'."


@pytest.mark.parametrize("error", ["#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!"])
def test_an_error_cell_saved_as_text_is_missing(error, save, learn):
    found = learn(save(f"x,y\n1,1\n{error},2\n3,4\n"))
    assert found.columns == {"x": [1, 2, 3], "x[missing]": [0, 1, 0]}


def test_a_workbook_keeps_every_digit(tmp_path, learn):
    with xlsxwriter.Workbook(path := tmp_path / "book.xlsx") as book:
        book.add_worksheet("Notes").write(0, 0, "Nothing here")
        sheet = book.add_worksheet("Data")
        sheet.write(0, 1, "A title")
        sheet.write_row(2, 1, ["x", "code", "ok", "y", "day"])
        sheet.write_row(3, 1, [0.123456789012345, "007", True, 1e-15])
        sheet.write_row(4, 1, [2, "7", False, 3])
        sheet.write_formula(5, 4, "=1/0", None, "#DIV/0!")
        sheet.write(5, 1, 5)
        for row in (3, 4):
            sheet.write_datetime(row, 5, date(1970, 1, row), book.add_format({"num_format": 14}))
    found = learn(path, format=Format(sheet="data"), categorical=["code"])
    assert found.columns == {
        "x": [0.123456789012345, 2],
        "code[7]": [0, 1],
        "ok[true]": [1, 0],
        "day": [2, 3],
    }
    assert (found.y, found.row) == ([1e-15, 3], [4, 5])
    assert "Dropped 1 row with no target" in found.notes
    with pytest.raises(InputError, match=r"sheet=\"Notes\"\) has no column 'y'"):
        learn(path)
    with pytest.raises(InputError, match="sheet= one of 'Notes', 'Data'"):
        open_table(path, Format(sheet="3"))
