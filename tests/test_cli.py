import inspect
import json
import subprocess
import sys
import typing
from dataclasses import fields
from pathlib import Path

import exact
import numpy as np
import pandas as pd
import pytest
from houses import houses
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

import ridgewalk as rw
from ridgewalk import cli
from ridgewalk.model.options import Options

TABLE = houses()
FIT = "fit h.csv --target price"


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    """Runs in a folder with h.csv, and returns the output, or the one line of a refusal."""
    monkeypatch.chdir(tmp_path)
    TABLE.to_csv("h.csv", index=False)

    def run(line, *more, fails=False):
        status, said = cli.run([*line.split(), *map(str, more)]), capsys.readouterr()
        assert bool(status) == fails, said.err
        assert not fails or (said.err.count("\n"), said.out) == (1, "")
        return said.err if fails else said.out

    return run


def test_fit_then_predict(command):
    shown, model = command(f"{FIT} -o m.json"), rw.fit(TABLE, "price")
    assert all(word in shown for word in ("district[north]", "alpha", "R²", "least squares:"))
    TABLE[TABLE.columns[::-1]].to_csv("new.csv", sep=";", decimal=",", index=False)
    command("predict m.json new.csv --interval -o out.csv")
    exactly = {"prediction": lambda text: float(text.replace(",", "."))}
    written = pd.read_csv("out.csv", sep=";", decimal=",", converters=exactly)
    assert list(written) == [
        *TABLE.columns[::-1],
        "prediction",
        "prediction_lower",
        "prediction_upper",
    ]
    assert_array_equal(written["prediction"], model.predict(TABLE))
    assert_allclose(written.iloc[:, -2:].T, model.prediction_interval(TABLE))
    assert command("predict m.json out.csv").splitlines()[0].endswith(";prediction_2")


def test_json_is_one_object_at_full_precision(command):
    found, model = (
        json.loads(command(f"{FIT} --json --exclude age --exclude garden")),
        rw.fit(TABLE, "price", exclude=["age", "garden"]),
    )
    assert list(found["coefficients"].items()) == list(model.coefficients.items())
    assert {"alpha", "intercept", "standard_errors", "rows_used", "r2", "cv_rmse"} <= set(found)


def test_every_option_of_fit_is_a_flag_and_is_documented():
    parameters = inspect.signature(rw.fit).parameters
    options = set(parameters) - {"table"}
    assert options == {f.name for f in fields(Options)}
    assert (parameters["alpha"].default, parameters["alpha"].annotation) == (None, float | None)
    assert parameters["standardize"].kind is inspect.Parameter.KEYWORD_ONLY
    assert typing.get_type_hints(rw.fit)["return"] is rw.Model
    assert options <= set(inspect.signature(cli.modelling.fit).parameters)
    assert all(option in rw.fit.__doc__ for option in options)


@pytest.mark.parametrize(
    "solver", ["gd", "momentum", "nesterov", "adagrad", "rmsprop", "adam", "cg"]
)
def test_every_solver_reaches_the_exact_answer(command, solver):
    found = json.loads(command(f"{FIT} --json --alpha 3 --solver {solver}"))
    assert found["coefficients"] == pytest.approx(
        rw.fit(TABLE, "price", alpha=3).coefficients, rel=1e-5
    )
    assert found["verdict"].startswith("Converged")


def test_a_list_may_run_over_several_lines(command):
    assert command(f"{FIT} --features", "area\r\nage\n") == command(f"{FIT} --features area,age")


def test_the_seed_sets_the_batches(command):
    line = f"{FIT} --solver gd --batch-size 8 --learning-rate 0.01 --max-steps 50 --seed"
    assert command(line, 1) == command(line, 1) != command(line, 2)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("fit nowhere.csv --target y", "no file 'nowhere.csv'"),
        ("fit h.csv", "--target"),
        ("fit h.csv --target prise", "'price'"),
        ("fit h.csv --target district", "must be numeric"),
        ("fit example:iris", "Choose from diabetes"),
        (f"{FIT} --alpha -1", "alpha is -1"),
        (f"{FIT} --alpha nan", "alpha is nan"),
        (f"{FIT} --alpha big", "alpha is 'big'"),
        (f"{FIT} --degree 1.5", "whole number"),
        (f"{FIT} --degree 1000", "from 1 to 100"),
        (f"{FIT} --cv 500", "500 folds"),
        (f"{FIT} --solver newton", "Choose from gd"),
        (f"{FIT} --solver gd --learning-rate 50", "largest stable rate"),
        (f"{FIT} --learning-rate 0.1", "needs a descent"),
        (f"{FIT} --errors hc3", "Give --alpha 0"),
        (f"{FIT} --unpenalized rooms", "rooms"),
        (f"{FIT} --frobnicate", "No such option"),
        (f"{FIT} --report h.csv", "would overwrite"),
        (f"{FIT} --report m.json", "would overwrite"),
        (f"{FIT} --report no/where.html", "does not exist"),
        ("predict h.csv h.csv", "not a whole ridgewalk model"),
        ("predict none.json h.csv", "Cannot read none.json"),
        ("animate h.csv --target price", "End it in .gif"),
    ],
)
def test_bad_input_gets_one_line_and_harms_no_file(command, line, cause):
    Path("m.json").write_text("precious")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    assert cause in command(line, "-o", "m.json", fails=True)
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


@pytest.mark.parametrize(
    "line",
    [
        f"{FIT} -o ./h.csv",
        "predict m.json h.csv -o h.csv",
        "predict m.json h.csv -o m.json",
        "explore h.csv --target price -o h.csv",
    ],
)
def test_no_command_overwrites_its_input(command, line):
    command(f"{FIT} -o m.json")
    assert "would overwrite" in command(line, fails=True)


@pytest.mark.parametrize(
    ("module", "line", "extra"),
    [
        ("python_calamine", "fit h.xlsx --target price", "excel"),
        ("distributed", f"{FIT} --scheduler here", "dask"),
    ],
)
def test_a_missing_extra_is_named(command, monkeypatch, module, line, extra):
    TABLE.to_excel("h.xlsx", index=False, engine="xlsxwriter")
    monkeypatch.setitem(sys.modules, module, None)
    assert f'pip install ".[{extra}]"' in command(line, fails=True)


def test_names_cannot_drive_the_terminal(command):
    TABLE.rename(columns={"area": "\x1b[2J[bold]area"}).to_csv("h.csv", index=False)
    shown = command(FIT)
    assert "\x1b" not in shown
    assert "[bold]area" in shown


def test_the_explorer_never_drags_an_alpha_that_leaves_out_a_category(command):
    rows = np.arange(390)
    shops = {"shop": [f"s{i % 130}" for i in rows], "x": np.cos(rows), "y": np.sin(rows % 130)}
    pd.DataFrame(shops).to_csv("shops.csv", index=False)
    assert "this problem has 131" in command("explore shops.csv --target y", fails=True)
    assert "Wrote" in command("explore shops.csv --target y --absorb shop")


def test_animate_explore_and_sweep(command):
    said = command("animate example:valley --solver gd,adam --frames 5 --size 300,300 --start -1,2")
    assert said.count("Converged") == 2
    with Image.open("descent.gif") as image:
        assert (image.n_frames, image.size) == (5, (300, 300))
    command("explore h.csv --target price --pair area,age")
    assert "coefficient of area" in Path("explore.html").read_text(encoding="utf-8")
    lines = command(
        "sweep example:valley --alpha 0 --learning-rates 1,1.1 --steps 10,1e4 --plot map.png"
    ).splitlines()
    assert [line.count("diverged") for line in lines[4:6]] == [0, 2]
    assert "1.016" in lines[-1]
    assert Path("map.png").read_bytes().startswith(b"\x89PNG")


def test_nist_through_the_command(command, reference_data):
    for name, certified in json.loads((reference_data / "nist/certified.json").read_text()).items():
        model, truth = certified["model"], np.array(certified["coefficients"], float)
        line = f"fit --target y --alpha 0 --json --degree {model['degree']}" + " --no-intercept" * (
            not model["intercept"]
        )
        found = json.loads(command(line, reference_data / f"nist/{name}.csv"))
        assert exact.digits([term["coefficient"] for term in found["terms"]], truth) >= 13
        errors = np.array(certified["standard_errors"], float)
        assert_allclose(
            [term["standard_error"] for term in found["terms"]],
            errors,
            1e-10,
            1e-14 * (not errors.any()),
        )


@pytest.mark.parametrize(
    ("arguments", "unwanted"),
    [
        (["--help"], "numpy rich"),
        (["fit", "-", "--target", "price"], "sklearn matplotlib numba pandas dask"),
    ],
)
def test_only_what_is_needed_is_imported(arguments, unwanted):
    code = f"import sys, ridgewalk.cli as c; assert not c.run({arguments}); print(*sys.modules)"
    text = TABLE.to_csv(index=False)
    loaded = subprocess.run(
        [sys.executable, "-X", "utf8", "-c", code],
        input=text,
        capture_output=True,
        encoding="utf-8",
        check=True,
    )
    assert not set(unwanted.split()) & set(loaded.stdout.splitlines()[-1].split())
