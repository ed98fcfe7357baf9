"""`animate`, `explore`, `sweep` and `demo`."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

from ridgewalk.cli import flags
from ridgewalk.cli.flags import OUTPUT, Files, Target, flag, names, number, source
from ridgewalk.dialects import shown
from ridgewalk.errors import InputError, warn
from ridgewalk.files import check_writable, output_file, write_text
from ridgewalk.model.options import OPTIMISERS, Options
from ridgewalk.options import Flag
from ridgewalk.wording import bare, printable

START = flag(None, "X,Y", "The first coefficients; zeros by default.")
PAIR = flag(None, "A,B", "The two terms to draw, if there are more.")
STEPS = {name: flags.SOLVER[1][name] for name in ("max_steps", "batch_size")}
RACE = {
    "solver": Flag("A,B", f"One or several of {OPTIMISERS}."),
    "learning_rate": Flag("A,B", "One or several; by default derived from the problem."),
}
SWEPT = {
    "solver": Flag("NAME", "An optimiser that has a rate; gd by default."),
    "batch_size": STEPS["batch_size"],
}
TABLE = flags.MODEL, flags.COLUMNS, flags.FILE
ANIMATED_STEPS = 2000


def _numbers(text: str | None) -> Any:
    return None if text is None else [number(part) for part in names(text)]


def _size(text: str) -> Any:
    sides = _numbers(re.sub("[xX×]", ",", text))
    if len(sides) != 2:
        raise InputError(f"--size is {text!r}. Give width and height in pixels, as in 1280x720.")
    return sides


def _limits(text: str) -> Any:
    ends = _numbers(text)
    pairs = list(zip(ends[::2], ends[1::2], strict=False))
    numeric = len(ends) in (2, 4) and not any(isinstance(end, str) for end in ends)
    if not (numeric and all(low < high for low, high in pairs)):
        raise InputError(f"--limits is {text!r}. Give low,high for each axis, as in -5,5,-6,3.")
    return pairs


def _racers(solvers: Sequence[str], rates: Sequence[str]) -> list[dict[str, Any]]:
    """Each solver at each rate. Conjugate gradient has none, so beside others it runs once."""
    mixed = set(solvers) != {"cg"}
    return [
        {"solver": solver, "learning_rate": rate}
        for solver in solvers
        for rate in (map(number, rates) if rates and not (mixed and solver == "cg") else [None])
    ]


@flags.with_flags(("Descent", RACE | STEPS), *TABLE)
def animate(
    files: Files,
    *,
    target: Target = None,
    output: Path = flag("descent.gif", "FILE", "A .gif, .mp4 or .html.", *OUTPUT),
    kind: Literal["contour", "surface"] = flag("contour", None, "How the cost is drawn."),
    frames: int = flag(100, "N", "How many pictures."),
    view: str | None = flag(
        None, "ELEV,AZIM", "A surface's camera; by default it suits the paths."
    ),
    size: str | None = flag(None, "WxH", "In pixels; 700x700, or 1000x560 with --fit-curve."),
    fps: float | None = flag(None, "X", "Frames a second; by default up to 20."),
    limits: str | None = flag(None, "X0,X1,Y0,Y1", "By default they hold the paths."),
    cost_curve: bool = flag(False, None, "Show cost against step alongside.", "--cost-curve"),
    fit_curve: bool = flag(False, None, "Show the data and the moving fit too.", "--fit-curve"),
    title: str | None = flag(None, "TEXT", "Above the picture."),
    start: str | None = START,
    pair: str | None = PAIR,
    options: dict[str, Any],
) -> None:
    """Animate one descent, or a race, on the cost landscape."""
    from ridgewalk.model.design.posing import descend_on
    from ridgewalk.model.design.preparing import pose
    from ridgewalk.viz.animation import MAX_TRACES, animate, check_options, writer
    from ridgewalk.viz.camera import checked_view
    from ridgewalk.viz.labels import labelled

    writer(output)
    frames, sides = check_options(frames, None if size is None else _size(size), fps)
    camera = checked_view(_numbers(view), kind)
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
        view=camera,
        cost_curve=cost_curve,
        fit_curve=fit_curve,
        fps=fps,
        size=sides,
        title=title,
    ).save(output)
    for label, trace in labelled(traces).items():
        print(f"{label}: {shown(trace.verdict)}")
    print(printable(f"Wrote {output}"))


@flags.with_flags(*TABLE)
def explore(
    files: Files,
    *,
    target: Target = None,
    output: Path = flag("explore.html", "PAGE.html", "The page to write.", *OUTPUT),
    start: str | None = START,
    pair: str | None = PAIR,
    options: dict[str, Any],
) -> None:
    """Write a page on which to steer descents by hand. It needs no network."""
    from ridgewalk.formula.formula import parse
    from ridgewalk.model.design.preparing import pose
    from ridgewalk.viz.explorer import explore

    if options.get("smooth") or ("formula" in options and parse(options["formula"], target).smooth):
        powers = "Write poly(a, 3) for s(a)" if "formula" in options else "Give --degree"
        raise InputError(f"The explorer has one alpha, and a curve needs its own. {powers}.")
    # Posed for a descent, every penalised level is a column, which the page's alpha can then reach.
    one_alpha: dict[str, Any] = dict(bands=False, solver="cg")
    with pose(source(files), Options(target, **options | one_alpha), (output,)) as posed:
        warn(posed.notes)
        problem, chosen = posed.problem, None if pair is None else names(pair)
        if "alpha" not in options:  # the page shows every digit of the alpha that it runs
            problem = problem.with_penalty(float(f"{problem.alpha:.3g}"))
        page = explore(problem, start=_numbers(start), pair=chosen, target=posed.encoding.target)
        options |= one_alpha if posed.problem.feature_map.categories else {}
        # A page is passed on, so it names the files without their folders.
        table = source([Path(file).name for file in files])
        page.of_table(table, posed.rows.count, target, options).save(output)
    print(printable(f"Wrote {output}"))


@flags.with_flags(("Descent", SWEPT), *TABLE)
def sweep(
    files: Files,
    *,
    target: Target = None,
    learning_rates: str | None = flag(None, "A,B", "By default, up to just past the stable limit."),
    steps: str = flag("10,30,100,300,1000,3000,10000", "A,B", "The step budgets."),
    plot: Path | None = flag(None, "MAP.png", "Draw the map: PNG, SVG or PDF."),
    options: dict[str, Any],
) -> None:
    """Print where descent ends, for each learning rate and number of steps."""
    import numpy as np

    from ridgewalk.descent.sweep import sweep
    from ridgewalk.model.design.preparing import pose

    if plot and plot.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise InputError(f"Cannot draw {bare(plot)}. Give a name that ends in .png, .svg or .pdf.")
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
        from ridgewalk.viz.page import drawn

        figure = drawn(lambda ax: figures.sweep(result, ax=ax))
        with output_file(plot) as file:
            figure.savefig(file, format=plot.suffix[1:].lower(), dpi=150)


def demo(output: Path = flag("demo.html", "PAGE.html", "The page to write.", *OUTPUT)) -> None:
    """Write a tour of six experiments, with animations and the explorer, as one page."""
    from ridgewalk.studies.demo import demo_page

    check_writable(output)
    write_text(output, demo_page())
    print(printable(f"Wrote {output}"))
