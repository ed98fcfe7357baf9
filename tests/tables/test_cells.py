"""Numbers and dates, however they are spelled."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ridgewalk.errors import InputError
from ridgewalk.formula.roles import Roles
from ridgewalk.model.reading.scan import Scan
from ridgewalk.tables.io.table import open_table
from ridgewalk.tables.options import Format

DIGITS = st.integers(0, 10**25)


@pytest.fixture
def read(save, learn, any_chunking):
    """The values of a column of cells in a tab-separated file."""

    def run(cells, delimiter="\t", **format):
        rows = "".join(f"{cell}{delimiter}{i}\n" for i, cell in enumerate(cells))
        return learn(save(f"x{delimiter}y\n{rows}"), format=Format(**format)).columns["x"]

    return run


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["+1", ".5", "7.", "1E3", " 2 "], [1, 0.5, 7, 1000, 2]),
        (["−2.5", "(4)", "1.5e−3"], [-2.5, -4, 0.0015]),
        (["1,234", "12,345.5", "1,23,456"], [1234, 12345.5, 123456]),
        (["1,234", "0,5"], [1.234, 0.5]),
        (["1.234", "2.500"], [1.234, 2.5]),
        (["1.234", "1.234,5"], [1234, 1234.5]),
        (["1\u00a0234,5", "1'000"], [1234.5, 1000]),
        (["$1,200.50", "-$3", "($4)", "5"], [1200.5, -3, -4, 5]),
        (["1,5 €", "2 €"], [1.5, 2]),
        (["1.1%", "50 %"], [0.011, 0.5]),
        (["1", "NA", "n/a", "?", "NaN", "", "3"], [1, 2, 2, 2, 2, 2, 3]),
        (["1", ".", "3"], [1, 2, 3]),
        (["98.5 bhp", "1,200bhp"], [98.5, 1200]),
        (["1 star", "4 stars"], [1, 4]),
        (["-3 °C", "2,5 °C"], [-3, 2.5]),
        (["06:00", "6:00 PM", "36:00", "12:00 am"], [0.25, 0.75, 1.5, 0]),
        (["-2 days +12:00:00", "1 day, 6:00:00", "3 days", "-6:00:00"], [-1.5, 1.25, 3, -0.25]),
        (["19700102T060000", "19700103T0600Z", "19700102T120000+0600"], [1.25, 2.25, 1.25]),
        (["19700131", "19700201", "1970-02-02"], [30, 31, 32]),
        (["19700131", "19700132"], [19700131, 19700132]),
        (["197002", "197101", "196912"], [31, 365, -31]),
        ([str(week) for week in range(202401, 202414)], [*range(202401, 202414)]),
        (["02/1970", "01/1971"], [31, 365]),
        (["2.50-", "1,200.5-", "3.5"], [-2.5, -1200.5, 3.5]),
        (["7:24.5", "22:30.0", "1:30:00.0"], [444.5 / 86_400, 1 / 64, 1 / 16]),
        (["1970Q2", "1970-Q1", "1970-01-05/1970-01-11"], [90, 0, 4]),
        (["1970-01-02", "1970/1/3", "1970-02"], [1, 2, 31]),
        (["2 Jan 1970", "January 3, 1970", "04-FEB-1970", "Mar 1970"], [1, 2, 34, 59]),
        (["01/02/1970", "13.01.1970"], [31, 12]),
        (["01/02/1970", "1/13/1970 6:00 PM"], [1, 12.75]),
        (["1970-01-02T12:00:00.000", "1970-01-02 12:00:00-06:00"], [1.5, 1.75]),
        (["1970-01-02T12:00:00Z", "1970-01-02 12:00+06:00", "1970-01-02 06:00"], [1.5, 1.25, 1.25]),
    ],
)
def test_spellings_are_read_wherever_the_clue_stands(cells, values, read):
    assert read(cells) == values
    assert read(cells[::-1]) == values[::-1]


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["1,234", "5"], "'1,234' in row 2.*decimal="),
        (["1.5", "2,5"], "'1.5' in row 2 with a decimal point and '2,5' in row 3"),
        (["5%", "7"], "mixes units"),
        (["$5", "€7"], "mixes units"),
        (["5 kg", "300 g"], "mixes units"),
        (["1", "2", "1", "2", "1", "5k"], "mixes units"),
        (["59:30", "1:02:10"], "mixes units"),
        (["01/02/2024", "03/04/2024"], "'01/02/2024' in row 2.*dates="),
        (["13/01/2024", "01/13/2024"], "day first.*month first"),
        (["31/01/24", "01/02/24"], "two-digit year.*dates="),
        (["2024-01-31", "2024-02-30", "2024-03-01"], "'2024-02-30' in row 3, which is not a date"),
        (["oops", "1", "2"], "'oops' in row 2, which is not a number"),
        (["1", "2", "#ERROR"], "'#ERROR' in row 4, which is not a number"),
        (["-", "-", "-", "-", "1", "2"], r'na=\["-"\]'),
        (["1", "-inf"], "'-inf' in row 3, which is infinite"),
        (["1", "1e999"], "infinite"),
        (["1", "2", "\x1b[2J"], r"'\\x1b\[2J' in row 4"),
    ],
)
def test_doubts_and_strays_are_named(cells, message, read):
    with pytest.raises(InputError, match=message):
        read(cells)


def test_flags_settle_doubts(read):
    assert read(["1,234", "5"], decimal=",") == [1.234, 5]
    assert read(["1,234", "5"], decimal=".") == [1234, 5]
    assert read(["01/02/70", "01/03/70"], dates="mdy") == [1, 2]
    assert read(["1", "-999.0", "-", "3"], na=("-999", "-")) == [1, 2, 2, 3]
    assert read(["25%", "-9", "75%"], na=("-9",)) == [0.25, 0.5, 0.75]
    with pytest.raises(InputError, match=r"'1\.5' in row 2 with a decimal point"):
        read(["1.5", "2"], decimal=",")
    with pytest.raises(InputError, match="decimal="):
        read(["1.234", "2"], delimiter=";")


@pytest.mark.parametrize("format", [{}, {"dates": "dmy"}])
@pytest.mark.parametrize("form", ["15/03/{}", "15-Mar-{}"])
def test_two_digit_years_are_not_split_between_centuries(form, format, read):
    for years in (99, 45, 70), (1999, 45):
        with pytest.raises(InputError, match=r"45' in row 3, whose century .* four digits"):
            read([form.format(year) for year in years], **format)
    assert read([form.format(year) for year in (1999, 1945, 1970)], **format) == [10665, -9058, 73]


@pytest.mark.parametrize(
    ("years", "days", "note"),
    [((70, 24), [0, 19723], "as 1969 to 2068"), ((24, 50), [19723, 29220], "as 2040 to 2068")],
)
def test_the_century_of_two_digit_years_is_told(years, days, note, learn):
    found = learn({"x": [f"01/01/{y}" for y in years], "y": [1, 2]}, format=Format(dates="dmy"))
    assert found.columns["x"] == days
    assert note in found.notes


@pytest.mark.parametrize("unit", ["", " m²", " €"])
@pytest.mark.parametrize("ahead", [1, 20])
def test_hundreds_beside_three_decimals_may_be_thousands(read, unit, ahead):
    cells = [cell + unit for cell in ["850"] * ahead + ["1.234", "2.999", "990"]]
    with pytest.raises(InputError, match="decimals or thousands"):
        read(cells)
    assert read(cells, decimal=",")[-4:] == [850, 1234, 2999, 990]
    assert read([*cells, "1.25" + unit])[-5:] == [850, 1.234, 2.999, 990, 1.25]
    assert read(["123.456" + unit, "7" + unit]) == [123.456, 7]


def test_other_columns_settle_a_doubt(save, learn, any_chunking):
    found = learn(save("x;w;y\n1.234;1,500;1\n2.000;2;2,5\n"), weights="w")
    assert (found.columns, found.weights) == ({"x": [1234, 2000]}, [1.5, 2])
    assert "decimal comma: 'x'" in found.notes


@given(
    st.lists(st.builds("{}.{:04}e{}".format, DIGITS, DIGITS, st.integers(-330, 250)), min_size=1),
    st.sampled_from(".,"),
)
def test_text_is_correctly_rounded(texts, mark):
    table = open_table({"y": [text.replace(".", mark) for text in texts]})
    (batch,) = Scan(table, Roles("y"))
    assert batch.y.tolist() == [float(text) for text in texts]
