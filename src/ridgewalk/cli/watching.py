"""`animate`, `explore`, `sweep` and `demo`."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from ridgewalk.cli.flags import (
    COLUMNS,
    FILE,
    MODEL,
    SOLVER,
    Files,
    Target,
    names,
    number,
    source,
    with_flags,
)
from ridgewalk.errors import InputError, warn
from ridgewalk.files import check_writable, write_text
from ridgewalk.model.options import OPTIMISERS, Options
from ridgewalk.options import Flag
from ridgewalk.wording import printable

Start = Annotated[
    str | None, typer.Option(metavar="X,Y", help="The first coefficients; zeros by default.")
]
Pair = Annotated[
    str | None, typer.Option(metavar="A,B", help="The two terms to draw, if there are more.")
]
STEPS = {name: SOLVER[1][name] for name in ("max_steps", "batch_size")}
RACE = {
    "solver": Flag("A,B", f"One or several of {OPTIMISERS}."),
    "learning_rate": Flag("A,B", "One or several; by default derived from the problem."),
}
SWEPT = {
    "solver": Flag("NAME", "An optimiser that has a rate; gd by default."),
    "batch_size": STEPS["batch_size"],
}
ANIMATED_STEPS = 2000


def _numbers(text: str | None) -> Any:
    return None if text is None else [number(part) for part in names(text)]


def _size(text: str) -> Any:
    sides = _numbers(re.sub("[xX×]", ",", text))
    if len(sides) != 2:
        raise InputError(f"The size is {text!r}. Give width and height in pixels, as in 1280x720.")
    return sides


def _limits(text: str) -> Any:
    ends = _numbers(text)
    pairs = list(zip(ends[::2], ends[1::2], strict=False))
    numeric = len(ends) in (2, 4) and not any(isinstance(end, str) for end in ends)
    if not (numeric and all(low < high for low, high in pairs)):
        raise InputError(f"The limits are {text!r}. Give low,high for each axis, as in -5,5,-6,3.")
    return pairs


def _racers(solvers: Sequence[str], rates: Sequence[str]) -> list[dict[str, Any]]:
    """Each solver at each rate. Conjugate gradient has none, so beside others it runs once."""
    mixed = set(solvers) != {"cg"}
    return [
        {"solver": solver, "learning_rate": rate}
        for solver in solvers
        for rate in (map(number, rates) if rates and not (mixed and solver == "cg") else [None])
    ]


def _page_option(default: str) -> Any:
    return typer.Option("--output", "-o", metavar=default, help="The page to write.")


@with_flags(("Descent", RACE | STEPS), MODEL, COLUMNS, FILE)
def animate(
    files: Files,
    *,
    target: Target = None,
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="FILE", help="A .gif, .mp4 or .html.")
    ] = Path("descent.gif"),
    kind: Annotated[Literal["contour", "surface"], typer.Option(help="The view.")] = "contour",
    frames: Annotated[int, typer.Option(metavar="N", help="How many pictures.")] = 100,
    size: Annotated[str, typer.Option(metavar="WxH", help="In pixels.")] = "700x700",
    fps: Annotated[
        float | None, typer.Option(metavar="X", help="Frames a second; by default up to 20.")
    ] = None,
    limits: Annotated[
        str | None, typer.Option(metavar="X0,X1,Y0,Y1", help="By default they hold the paths.")
    ] = None,
    cost_curve: Annotated[
        bool, typer.Option("--cost-curve", help="Show cost against step alongside.")
    ] = False,
    title: Annotated[str | None, typer.Option(metavar="TEXT", help="Above the picture.")] = None,
    start: Start = None,
    pair: Pair = None,
    options: dict[str, Any],
) -> None:
    """Animate one descent, or a race, on the cost landscape."""
    from dataclasses import replace

    from ridgewalk.model.posing import descend_on, pose
    from ridgewalk.viz.animation import MAX_TRACES, animate, check_options, writer
    from ridgewalk.viz.labels import labelled

    writer(output)
    frames, sides = check_options(frames, _size(size), fps)
    window = None if limits is None else _limits(limits)
    racers = _racers(options.pop("solver", None) or ["gd"], options.pop("learning_rate", ()))
    if len(racers) > MAX_TRACES:
        raise InputError(f"That is a race of {len(racers)}. Give at most {MAX_TRACES} runs.")
    options = racers[0] | {"max_steps": ANIMATED_STEPS} | options
    with pose(source(files), Options(target, **options), (output,)) as posed:
        warn(posed.notes)
        runs = [replace(posed.options, **racer) for racer in racers]
        traces = [descend_on(posed.problem, run, _numbers(start)) for run in runs]
    animate(
        traces,
        kind,
        frames,
        limits=window,
        pair=None if pair is None else names(pair),
        cost_curve=cost_curve,
        fps=fps,
        size=sides,
        title=title,
    ).save(output)
    for label, trace in labelled(traces).items():
        print(f"{label}: {trace.verdict}")
    print(printable(f"Wrote {output}"))


@with_flags(MODEL, COLUMNS, FILE)
def explore(
    files: Files,
    *,
    target: Target = None,
    output: Annotated[Path, _page_option("PAGE.html")] = Path("explore.html"),
    start: Start = None,
    pair: Pair = None,
    options: dict[str, Any],
) -> None:
    """Write a page on which to steer descents by hand. It needs no network."""
    from ridgewalk.model.posing import pose
    from ridgewalk.viz.explorer import explore

    with pose(source(files), Options(target, **options), (output,)) as posed:
        warn(posed.notes)
        chosen, name = None if pair is None else names(pair), posed.encoding.target
        explore(posed.problem, start=_numbers(start), pair=chosen, target=name).save(output)
    print(printable(f"Wrote {output}"))


@with_flags(("Descent", SWEPT), MODEL, COLUMNS, FILE)
def sweep(
    files: Files,
    *,
    target: Target = None,
    learning_rates: Annotated[
        str | None,
        typer.Option(metavar="A,B", help="By default, up to just past the stable limit."),
    ] = None,
    steps: Annotated[
        str, typer.Option(metavar="A,B", help="The step budgets.")
    ] = "10,30,100,300,1000,3000,10000",
    plot: Annotated[
        Path | None, typer.Option(metavar="MAP.png", help="Draw the map: PNG, SVG or PDF.")
    ] = None,
    options: dict[str, Any],
) -> None:
    """Print where descent ends, for each learning rate and number of steps."""
    import numpy as np

    from ridgewalk.descent.sweep import sweep
    from ridgewalk.model.posing import pose

    if plot and plot.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise InputError(f"Cannot draw {plot}. Give a name that ends in .png, .svg or .pdf.")
    given = Options(target, **dict[str, Any](solver="gd") | options)
    with pose(source(files), given, (plot,) if plot else ()) as posed:
        warn(posed.notes)
        problem, limit = posed.problem, posed.problem.curvature.stable_rate
        rates = [float(f"{rate:.3g}") for rate in limit * np.geomspace(1e-4, 2.7, 10)]
        grid = _numbers(learning_rates) or rates, _numbers(steps)
        solver = options.get("solver")
        result = sweep(problem, *grid, solver, batch_size=given.batch_size, seed=given.seed)
    print(
        f"{result}\n\nalpha is {problem.alpha:.4g}. "
        f"Plain descent is stable below a rate of {limit:.4g}."
    )
    if plot:
        from ridgewalk.viz import plot as figures
        from ridgewalk.viz.page import save

        save(lambda ax: figures.sweep(result, ax=ax), plot)


def demo(output: Annotated[Path, _page_option("PAGE.html")] = Path("demo.html")) -> None:
    """Write both classroom experiments, with every figure and animation, as one page."""
    from ridgewalk.studies.demo import demo_page

    check_writable(output)
    write_text(output, demo_page())
    print(printable(f"Wrote {output}"))
