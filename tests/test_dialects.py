"""Python's messages name arguments, the command's name flags, and each front's advice works."""

import ast
import html
import inspect
import json
import pickle
import re
import shlex
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import typer
from hypothesis import given
from hypothesis import strategies as st

import ridgewalk as rw
from ridgewalk import cli
from ridgewalk.dialects import SWITCHES, in_command, in_python
from ridgewalk.errors import InputError, Note, RidgewalkWarning, warn
from ridgewalk.wording import bare, printable, quoted, unquoted

SOURCE = Path(rw.__file__).parent
COMMANDS = typer.main.get_command(cli.app).commands
FLAGS = {name: p for command in COMMANDS.values() for p in command.params for name in p.opts}
CALLS = rw.fit, rw.animate, rw.sweep, rw.Model.predict
ARGUMENTS = {name for call in CALLS for name in inspect.signature(call).parameters}
BODY = "".join(f"{i},{2 * i}\n" for i in range(1, 21))


def written_flags():
    """Each flag in a string of the library, with its file and the text that it is in."""
    for path in sorted(SOURCE.rglob("*.py")):
        if path.parent.name == "cli" or path.name in ("dialects.py", "demo.py"):
            continue
        nodes = list(ast.walk(ast.parse(path.read_text(encoding="utf-8"))))
        docstrings = {node.value for node in nodes if isinstance(node, ast.Expr)}
        for node in (n for n in nodes if isinstance(n, ast.Constant) and n not in docstrings):
            for flag in re.findall(r"(?<![\w-])--[a-z][a-z\d-]*", str(node.value)):
                yield flag, path.name, node.value


def test_each_flag_in_a_message_is_a_flag_and_an_argument():
    found = list(written_flags())
    assert len(found) > 50
    for flag, *where in found:
        assert flag in FLAGS, where
        name, _, value = in_python(f"Give {flag}")[5:].partition("=")
        assert name in ARGUMENTS, where
        assert bool(value) == FLAGS[flag].is_flag, where


def test_each_switch_stands_for_the_argument_that_it_sets():
    for flag in SWITCHES.keys() & FLAGS.keys():
        assert SWITCHES[flag] == f"{FLAGS[flag].name}={not flag.startswith('--no-')}"


@pytest.mark.parametrize(
    ("written", "python"),
    [
        ("--max-steps is -1. --lags is 2.", "max_steps is -1. lags is 2."),
        ("Give --exclude, or --no-header if so.", "Give exclude=, or header=False if so."),
        ("Give --missing keep or --missing drop.", 'Give missing="keep" or missing="drop".'),
        ("Give --decimal . or --decimal , to say.", 'Give decimal="." or decimal="," to say.'),
        ("Give --decimal. Or --time instead.", "Give decimal=. Or time= instead."),
        (
            "Give --na -9.5,1e+30 or --na 1900-01-01.",
            'Give na=["-9.5", "1e+30"] or na=["1900-01-01"].',
        ),
        ("Give --header-row 3 --skip-rows 1.", "Give header_row=3, skip_rows=1."),
        ("Give --alpha 0, as in --view 25,-55.", "Give alpha=0, as in view=(25, -55)."),
        ("Read a.xlsx (--sheet '2024').", 'Read a.xlsx (sheet="2024").'),
        ("The rows' errors: --lags. A row's: --time.", "The rows' errors: lags=. A row's: time=."),
    ],
)
def test_flags_become_arguments(written, python):
    assert in_python(written) == python
    assert in_python(python) == python
    assert in_command(written) == written


PIECES = ["--exclude", "--na 1", " ", "'", '"', "(", "a", "\\", ",", "Adam(learning_rate=1)"]


@given(st.lists(st.sampled_from(PIECES), max_size=6).map("".join))
def test_the_users_text_is_never_rewritten(text):
    assert unquoted(quoted(text, 200)) == printable(text)
    for name in (quoted(text), bare(text)):
        message = f"Column {name} has ({name}). Give %s for {name}."
        assert in_python(message % "--exclude") == message % "exclude="
        assert in_command(message % "--exclude") == message % "--exclude"


def test_a_file_and_a_column_may_be_named_like_flags(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("my --no-header").write_text("--exclude,y\n" + BODY + "--missing drop,3\n")
    with pytest.raises(InputError) as caught:
        rw.fit("my --no-header", "y")
    kept = "'--exclude'", 'na=["--missing drop"]', "categorical= or exclude="
    assert all(text in str(caught.value) for text in kept), caught.value
    with pytest.raises(InputError, match=r"^'my --no-header' has no column '--lags'\."):
        rw.fit("my --no-header", "--lags")
    table = {"--time": ["a --group", "b"] * 5, "--lags": np.ones(10), "y": np.arange(10.0)}
    notes = " ".join(rw.fit(table, "y", alpha=0).to_dict()["notes"])
    assert "--time[a --group]" in notes
    assert "'--lags'" in notes
    with pytest.raises(InputError, match=re.escape("I(`a --df`^2)")):
        rw.fit({"a --df": [1, 2], "y": [1, 2]}, formula="y ~ `a --df`^2")
    problem = rw.Problem(np.eye(3)[:, :2], [1, 2, 4], names=["--seed", "b"])
    with pytest.raises(InputError, match="Choose from '--seed', b"):
        rw.plot.landscape(problem, pair=("b", "c"))


def refusals(path, capsys):
    with pytest.raises(InputError) as caught:
        rw.fit(path, "y")
    assert cli.run(["fit", str(path), "--target", "y"]) == 1
    return str(caught.value), capsys.readouterr().err


def advised(*marks):
    for mark in marks:
        cell = '"' + mark.replace('"', '""') + '"'
        yield f"x,y\n{BODY}{cell},5\n", r"or give (.*) if it marks"


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        *advised("gone", "didn't say", "lost, sorry", "\\Q", '"$x" isn\'t', "né"),
        (f"x,y\n{BODY}-200,5\n-200,9\n", "Give (.*) if it marks"),
        (f"x,y\ncm,kg\n{BODY}", r"header, give (.*?)\. "),
        ('x,y\n"1,250",2500\n"2,500",5000\n"3,750",7500\n', r"Give (.*?) or "),
    ],
)
def test_advice_works_when_it_is_pasted(text, advice, tmp_path, capsys):
    (path := tmp_path / "t.csv").write_text(text, encoding="utf-8")
    python, command = (re.search(advice, message)[1] for message in refusals(path, capsys))
    model = rw.fit(path, "y", alpha=0, **eval(f"dict({python})"))
    assert model.coefficients["x"] == pytest.approx(2)
    arguments = ["fit", str(path), "--target", "y", "--alpha", "0", "--json"]
    assert not cli.run([*arguments, *shlex.split(command)])
    assert json.loads(capsys.readouterr().out)["coefficients"] == model.coefficients


@pytest.mark.parametrize(
    "flags",
    [
        "--alpha -1",
        "--l1 -1",
        "--df 99",
        "--cv 1",
        "--cv often",
        "--degree 0",
        "--seed -1",
        "--level 2",
        "--lags 9999",
        "--errors hc9",
        "--errors hc3",
        "--missing fill",
        "--solver gd --learning-rate -1",
        "--solver gd --max-steps -1",
        "--solver gd --batch-size 0",
    ],
)
def test_a_wrong_setting_is_named_as_it_was_given(flags, capsys):
    *_, flag, _ = words = flags.split()
    assert cli.run(["fit", "example:diabetes", *words]) == 1
    assert capsys.readouterr().err.startswith(f"error: {flag} ")
    values = map(cli.flags.number, words[1::2])
    options = dict(zip((FLAGS[word].name for word in words[::2]), values, strict=True))
    with pytest.raises(InputError, match=f"^{FLAGS[flag].name}[ =]") as caught:
        rw.fit("example:diabetes", **options)
    assert "--" not in str(caught.value)


@pytest.mark.parametrize("solver", ["gd", "momentum", "nesterov"])
def test_the_command_cures_a_divergence_with_flags(solver, capsys):
    start = ["fit", "example:diabetes", "--alpha", "1"]
    assert cli.run([*start, "--solver", solver, "--learning-rate", "5"]) == 1
    cure = re.search("With (--solver .*) the cost falls", capsys.readouterr().err)[1]
    assert not cli.run([*start, *cure.split()])


@pytest.mark.parametrize(
    "slow",
    [
        "--solver adam --learning-rate 0.0001",
        "--solver rmsprop --learning-rate 0.0001",
        "--solver nesterov --learning-rate 0.001 --l1 0.001",
        "--solver gd --learning-rate 0.0001 --batch-size 20",
    ],
)
def test_the_flags_of_a_trial_end_where_it_did(slow, capsys):
    def verdict(flags):
        assert not cli.run(f"fit example:valley --alpha 0 --max-steps 100 --json {flags}".split())
        return json.loads(capsys.readouterr().out)["verdict"]

    advice, promised = re.search(r"With (--.*) it ends (\S+) away", verdict(slow)).groups()
    others = " ".join(slow.split()[4:])
    followed = verdict(f"{advice.removesuffix(' and no --learning-rate')} {others}")
    ended = re.search(r"(\S+) from the optimum", followed)[1]
    assert float(ended) == pytest.approx(float(promised), rel=0.1, abs=1e-7)


def test_the_command_quotes_no_python_for_a_descent(tmp_path, capsys):
    slow = "fit example:diabetes --alpha 1 --solver gd --max-steps 5 --no-standardize"
    assert not cli.run(slow.split())
    assert cli.run(["animate", "example:valley", "--start", "1", "-o", str(tmp_path / "a.gif")])
    said = "".join(capsys.readouterr())
    assert all(text in said for text in ("Without --no-standardize", "error: --start has"))
    assert not re.search("standardize=|fit_intercept|Momentum", said)


def test_an_error_keeps_its_type_and_both_wordings_from_a_thread_and_a_pickle():
    with ThreadPoolExecutor(1) as pool:
        error = pickle.loads(pickle.dumps(pool.submit(rw.fit, {"y": [1]}).exception()))
    assert type(error) is InputError
    assert error.args == (str(error),)
    assert str(error).endswith("Name it with target=, or give formula=.")
    assert error.written.endswith("Name it with --target, or give --formula.")


def test_a_warning_names_arguments():
    with pytest.warns(RidgewalkWarning, match='Give missing="drop"'):
        warn([Note("Give --missing drop.")])


def test_a_saved_model_speaks_to_whoever_opens_it(tmp_path, capsys):
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.normal(size=(40, 3)), columns=["a", "b", "y"])
    table.assign(a=table.a.mask(table.a > 1)).to_csv(path := tmp_path / "t.csv", index=False)
    saved, report = tmp_path / "model.json", tmp_path / "report.html"
    start = ["fit", str(path), "--target", "y"]
    assert not cli.run([*start, "-o", str(saved), "--report", str(report)])
    printed = capsys.readouterr().out
    assert not cli.run([*start, "--json"])
    for text in (printed, capsys.readouterr().out, report.read_text(encoding="utf-8")):
        assert "give --missing drop." in text
    model = rw.load(saved)
    assert model.record == rw.fit(path, "y").record
    for text in (repr(model), model._repr_html_(), *model.to_dict()["notes"][-1:], model.report()):
        assert 'give missing="drop".' in html.unescape(text)
