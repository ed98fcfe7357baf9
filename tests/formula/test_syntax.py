"""What a formula may say, and the one line that it gets when it says something else."""

import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from surveys import streaming, survey

import ridgewalk as rw
from ridgewalk.errors import InputError, quietly

TABLE = survey(120).assign(one=1, date=pd.date_range("2020-01-01", periods=120, freq="5D"))
TABLE = TABLE.assign(
    **{"yield": TABLE.a, "Sepal.Length": TABLE.b, "price (k$)": TABLE.c, "1st": TABLE.a**2},
    zero=TABLE.a.where(TABLE.t != 106, 0),
    flag=TABLE.a > 3,
    cut=pd.cut(TABLE.a, [0, 2, 4, 10]),
)


def terms(formula, **options):
    with quietly():
        return list(rw.fit(TABLE, formula=formula, alpha=0, **options).coefficients)


@pytest.mark.parametrize(
    ("formula", "names"),
    [
        ("y ~ c + b:a + a * e + I(c**2)", ["c", "b:a", "a", "e[yes]", "a:e[yes]", "c^2"]),
        ("y ~ log(yield) + sqrt(Sepal.Length):1st", ["log(yield)", "sqrt(Sepal.Length):1st"]),
        ("y ~ `price (k$)`:A + 'e' + log(Q('price (k$)'))",
         ["price (k$):a", "e[yes]", "log(price (k$))"]),
        ("y ~ C(cut, base='(2, 4]')", ["cut[(0, 2]]", "cut[(4, 10]]"]),
        ("y ~ C(flag, base=True) + as.factor(k)", ["flag[false]", "k[2]", "k[3]"]),
        ("y ~ C(e, base='yes') + a:e", ["e[no]", "a:e[yes]", "a:e[no]"]),
        ("y ~ a + poly(a, 2, raw=TRUE) + I(a ^ 2)", ["a", "a^2"]),
        ("y ~ a %in% e", ["a:e[no]", "a:e[yes]"]),
        ("y ~ relevel(e, ref='yes') + relevel(factor(k), 3)", ["e[no]", "k[1]", "k[2]"]),
        ("y ~ np.power(a, 2) + pmax(b, 9) + I(a > 2 & b < 9)",
         ["a^2", "maximum(b, 9)", "I((a > 2) & (b < 9))"]),
        ("y ~ a + np.log(a) - log( a ) + {a*b - (c - 1)}", ["a", "I(a * b - (c - 1))"]),
        ("y ~ flag + I(flag * b)", ["flag[true]", "I(flag * b)"]),
        ("y ~ season(date, 'week', 1)", ["season(date, week)[sin1]", "season(date, week)[cos1]"]),
        ("y ~ season(t, 4)", [f"season(t, 4)[{f}]" for f in ("sin1", "cos1", "cos2")]),
        ("y ~ k:a | k + C(t % 5)", ["k:a"]),
        ("y ~ one + a", ["a"]),
    ],
)  # fmt: skip
def test_terms_are_named_and_ordered_as_they_were_asked_for(formula, names):
    assert terms(formula) == names


@pytest.mark.parametrize(
    ("term", "column"),
    [
        ("I(a > 2 & flag)", "(a > 2) & flag"),
        ("I(flag | b > 11 & c < 2 & k != 1)", "flag | ((b > 11) & (c < 2) & (k != 1))"),
        ("I((a > 2) & ~(b > 11))", "(a > 2) & (b <= 11)"),
        ("I(date >= '2020-06-04')", "t >= 31"),
        ("I(!flag)", "~flag"),
        ("I(flag == TRUE)", "flag"),
        ("I(t %% 7 + t %/% 9)", "t % 7 + t // 9"),
        ("np.maximum(a - 3, 0)", "(a - 3) * (a > 3)"),
        ("asinh(b - 10)", "arcsinh(b - 10)"),
    ],
)
def test_arithmetic_is_read_as_r_and_pandas_users_mean_it(term, column):
    (slope,) = rw.fit(TABLE, formula=f"y ~ {term}", alpha=0).coefficients.values()
    assert slope == pytest.approx(np.polyfit(TABLE.eval(column).astype(float), TABLE.y, 1)[0])


def test_the_hour_of_a_time_is_not_lost_to_rounding():
    table = TABLE.assign(time=pd.date_range("2022-01-01", periods=120, freq="h"), hour=TABLE.t % 24)
    ours, plain = (rw.fit(table, formula=f"y ~ {x}") for x in ("floor(time % 1 * 24)", "hour"))
    assert_allclose(ours.predict(table), plain.predict(table))


def test_options_join_a_formula():
    assert terms("~ a + b", target="y") == terms("a + b", target="Y") == ["a", "b"]
    assert terms("y ~ a * b + log(b) + c", exclude="b") == ["a", "c"]
    assert terms("y ~ k + a", categorical="k", absorb="firm") == ["k[2]", "k[3]", "a"]
    assert list(rw.fit(TABLE, "y", features=["c", "a", "b"]).coefficients) == ["c", "a", "b"]


def test_a_dot_is_the_columns_that_have_no_other_use():
    table = TABLE[["a", "k", "w", "firm", "y"]].assign(id=[f"id{i}" for i in range(120)])
    model = rw.fit(table, formula="log(y) ~ .^2 + C(k) | firm", weights="w", alpha=0)
    assert list(model.coefficients) == ["a", "k[2]", "k[3]"]


def test_only_the_formulas_columns_are_needed():
    model = rw.fit(TABLE.assign(junk=[[1]] * 120), formula="log(y / w) ~ log(a):b", alpha=0)
    assert_allclose(model.predict(TABLE[["a", "b"]]), model.predict(TABLE))
    assert_allclose(model.predict({"A": TABLE.a[0], "B": TABLE.b[0]}), model.predict(TABLE)[0])


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        (
            "y ~ log(zero)",
            r"'log\(zero\)' has no finite value in row 107, where 'zero' is 0\. A log",
        ),
        ("log(zero) ~ b", r"'log\(zero\)' has no finite value in row 107"),
        ("y ~ I(1 + b / zero)", r"'I\(b / zero\)' .* in row 107, .* divides by zero"),
        ("y ~ sqrt(zero - 0.5)", "row 107, where 'zero' is 0. A square root"),
        ("y ~ log(yeild)", "no column 'yeild'. The nearest: 'yield'"),
        ("y ~ lg(a)", r"has 'lg\(a\)'\. .* functions I, C, poly"),
        ("y ~ ns(a, 3)", r"write s\(a\)"),
        ("y ~ pmax(a)", "takes two arguments"),
        ("y ~ a + (1 | firm)", r"write C\(d\)"),
        ("y ~ a + b c", "cannot be read at 'b c'"),
        ("y ~ log(a", r"cannot be read at 'log\(a'"),
        ("y ~ a^2", r"write I\(a\^2\)"),
        ("y ~ 2 * a", "names no column"),
        ("a + b", "Begin it with y ~"),
        ("y + a ~ b", "several terms before ~"),
        ("log(y) ~ a + sqrt(y)", "'y' on both sides"),
        ("y ~ log(d)", "Column 'd' has '[a-z]+' in row 1, which is not a number"),
        ("y ~ poly(d, 2)", "power of 'd', which is a category"),
        ("y ~ s(a):d", r"Cross 'poly\(a, 3\)' instead"),
        ("y ~ s(a, k=4)", r"Write it as in s\(a\)"),
        ("y ~ C(d, base='x')", "no level 'x' in the rows used. Give one of 'east'"),
        ("y ~ season(t)", r"as in 'season\(t, 12\)'"),
        ("y ~ I(d == 'east')", r"For text, use C\(d\)"),
        ("y ~ a * one", "crosses 'one', which is constant"),
        ("y ~ a | firm:k", "categories to absorb"),
        ("y ~ C(t) * firm * d", "over 5,000 terms"),
        ("y ~ " + " * ".join(f"I(a + {k})" for k in range(60)), "over 5,000 terms"),
        ("y ~ .^999999999999", "over 5,000 terms"),
        ("y ~ I(" + " + ".join("a" * 70) + ")", "over 60 operations"),
        ("y ~ " + "log(" * 5000 + "a" + ")" * 5000, "neither a name nor a call"),
        ("y ~ " + "a:(" * 5000 + "a" + ")" * 5000, "cannot be read|nested too deeply|formula has"),
    ],
    ids=lambda text: text[:30],
)
def test_a_fault_gets_one_line_that_says_where(formula, message):
    with pytest.raises(InputError, match=message) as caught:
        terms(formula)
    assert "\n" not in str(caught.value)
    assert len(str(caught.value)) < 260


def test_a_row_is_placed_in_its_file_and_a_row_that_is_not_used_does_no_harm(tmp_path):
    TABLE.to_csv(tmp_path / "t.csv", index=False)
    with streaming(), pytest.raises(InputError, match="in row 108,"):
        rw.fit(tmp_path / "t.csv", formula="y ~ log(zero)")
    model = rw.fit(
        TABLE.assign(w=TABLE.zero > 0).astype({"w": int}), formula="y ~ log(zero)", weights="w"
    )
    with pytest.raises(InputError, match="in row 107,"):
        model.predict(TABLE)


@pytest.mark.parametrize(
    "code",
    [
        "open('{}', 'w')",
        "I(open('{}', 'w'))",
        "{{open('{}', 'w')}}",
        "log(a.tofile('{}'))",
        "C(d, base=open('{}', 'w'))",
        "poly(a, open('{}', 'w').write('x'))",
        "I(__import__('pathlib').Path('{}').touch())",
        "I([open('{}', 'w') for x in a])",
    ],
)
def test_a_formula_is_never_run(code, tmp_path):
    with pytest.raises(InputError):
        terms("y ~ a + " + code.format(tmp_path / "made"))
    assert not (tmp_path / "made").exists()


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ('"function": "log"', '"function": "eval"'),
        ('"function": "+"', '"function": "log"'),
        ('"arguments": ["c"]', '"arguments": ["nothing"]'),
        ('["b", 1, false]', '["nothing", 1, false]'),
        ('["b", 1, false]', '["b", 1000000000, false]'),
    ],
)
def test_a_file_with_other_functions_or_columns_is_damaged(old, new, tmp_path):
    rw.fit(TABLE, formula="y ~ log(a + 1):b + sqrt(c)").save(path := tmp_path / "m.json")
    text = json.dumps(json.loads(path.read_text()))
    assert old in text
    path.write_text(text.replace(old, new))
    with pytest.raises(InputError, match="damaged"):
        rw.load(path)


def test_the_longest_expression_survives_a_file(tmp_path):
    model = rw.fit(TABLE, formula=f"log(y + {' + '.join('1' * 57)}) ~ I({' + '.join('a' * 59)})")
    model.save(tmp_path / "m.json")
    assert np.array_equal(rw.load(tmp_path / "m.json").predict(TABLE), model.predict(TABLE))
