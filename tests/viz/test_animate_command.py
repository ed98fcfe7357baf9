from pathlib import Path

import pytest
from PIL import Image

from ridgewalk import cli


@pytest.fixture
def animate(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def run(line):
        status, said = cli.run(["animate", *line.split()]), capsys.readouterr()
        return said.err if status else said.out

    return run


def test_rates_race_and_conjugate_gradient_runs_once(animate):
    said = animate(
        "example:valley --alpha 0 --solver gd,cg --learning-rate 0.1,0.5,1.1 "
        "--size 320x240 --fps 4 --limits -2,2,-1,3 --frames 3"
    )
    assert [line.split(":")[0] for line in said.splitlines()[:-1]] == [
        *(f"Gradient descent, rate {rate}" for rate in (0.1, 0.5, 1.1)),
        "Conjugate gradient",
    ]
    with Image.open("descent.gif") as image:
        assert (image.size, image.info["duration"]) == ((320, 240), 250)


def test_the_view_and_the_fitted_curve_reach_the_picture(animate):
    pictures = []
    for flags in ("", "--view 60,-100", "--fit-curve"):
        said = animate(f"example:sine --alpha 25 --kind surface --frames 1 --size 300x200 {flags}")
        assert "Wrote" in said
        pictures.append(Path("descent.gif").read_bytes())
    assert len(set(pictures)) == 3


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--size 1280", "1280x720"),
        ("--size 20x20", "200"),
        ("--size axb", "size"),
        ("--kind surface --view 30", "elevation and azimuth"),
        ("--view 30,40", "--kind surface"),
        ("--fps 99", "at most 50"),
        ("--limits 1,2,3", "low,high"),
        ("--limits 2,1,3,4", "low,high"),
        ("-o descent.png", "End it in .gif"),
        ("--solver gd,adam --learning-rate 1,2,3,4", "at most 7"),
        ("--solver cg --learning-rate 1", "no learning rate"),
    ],
)
def test_bad_flags_are_refused_before_the_file_is_read(animate, flags, cause):
    assert cause in animate(f"absent.csv --target y {flags}")
