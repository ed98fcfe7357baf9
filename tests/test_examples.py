"""The notebooks, the script, and every code sample of the README and the manual."""

import inspect
import re
import runpy
import shlex
import shutil
from pathlib import Path

import nbformat
import pytest
from matplotlib import pyplot
from nbclient import NotebookClient

import ridgewalk as rw
from ridgewalk import cli

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.mark.parametrize(
    ("name", "figures", "players", "says"),
    [
        ("experiment_a", 4, 0, "3.7636e-03"),
        ("experiment_b", 2, 2, "Not converged after 1,000 steps"),
        ("runge_project", 7, 0, "n times too weakly"),
    ],
)
def test_notebooks(name, figures, players, says, monkeypatch):
    monkeypatch.delenv("MPLBACKEND")
    notebook = nbformat.read(ROOT / f"examples/{name}.ipynb", as_version=4)
    cells = [cell for cell in NotebookClient(notebook).execute().cells if cell.cell_type == "code"]
    shown = [output.data for cell in cells for output in cell.outputs if "data" in output]
    assert sum("image/png" in data for data in shown) == figures
    assert sum("<script" in data.get("text/html", "") for data in shown) == players
    assert any(says in data["text/plain"] for data in shown)
    assert not [
        output for cell in cells for output in cell.outputs if "Warning" in output.get("text", "")
    ]
    assert sum(bool(line) for cell in cells for line in cell.source.splitlines()) <= 40


def test_the_script_of_experiment_a(capsys):
    runpy.run_path(ROOT / "examples/experiment_a.py")
    printed = capsys.readouterr().out
    assert all(
        n in printed for n in ("0.29157647", "-0.4835408", "-0.47433764", "1.3833527", "3.7636e-03")
    )


def samples(page):
    return re.findall(
        r"^```(python|console)\n(.*?)^```", page.read_text(encoding="utf-8"), re.M | re.S
    )


@pytest.mark.filterwarnings("ignore::ridgewalk.errors.NoveltyWarning")
@pytest.mark.parametrize(
    "page", [page for page in PAGES if samples(page)], ids=lambda page: page.name
)
def test_code_samples_run_and_print_what_is_shown(page, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    shutil.copy(ROOT / "examples" / "houses.csv", ".")
    names = {}
    for language, code in samples(page):
        if language == "python":
            exec(code, names)
            shown = re.findall(r"^# → (.*)", code, re.M)
        else:
            lines = code.replace("\\\n", " ").splitlines()
            assert not any(
                cli.run(shlex.split(line)[2:]) for line in lines if line.startswith("$ ")
            )
            shown = [line for line in lines if not line.startswith("$ ") and line != "..."]
        printed = capsys.readouterr().out
        assert [line for line in shown if line not in printed] == []
    pyplot.close("all")


def test_the_reference_has_every_public_name_as_it_is_called():
    api = (ROOT / "docs/api.md").read_text(encoding="utf-8")
    assert [name for name in rw.__all__ if not re.search(rf"`{name}[(`]", api)] == []
    for table in api.split("\n\n"):
        owner = getattr(rw, of[1]) if (of := re.match(r"\| of a `(\w+)`", table)) else rw
        for dot, name, call in re.findall(r"`(\.?)(\w+)(\(.*?\))?`", table):
            if call and (dot or name in rw.__all__):
                parameters = inspect.signature(getattr(owner, name)).parameters
                real = [str(p.replace(annotation=p.empty)) for p in parameters.values()]
                shown = re.findall(r"\w+(?:=(?:\w*\([^)]*\)|[^,)]+))?", call)
                real = [each for each in real if each != "self"]
                assert shown == [each for each in real if each in shown or "…" not in call], name
            elif dot:
                assert name in {*dir(owner), *getattr(owner, "__dataclass_fields__", ())}


def test_the_page_of_commands_has_every_flag(capsys):
    commands = (ROOT / "docs/commands.md").read_text(encoding="utf-8")
    for command in ("fit", "predict", "score", "animate", "explore", "sweep", "demo"):
        cli.run([command, "--help"])
    assert {
        flag
        for flag in re.findall(r"--[a-z][\w-]+", capsys.readouterr().out)
        if flag not in commands
    } == set()
