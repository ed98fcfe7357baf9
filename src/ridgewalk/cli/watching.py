"""`animate`, `explore`, `sweep` and `demo`."""

from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from ridgewalk.cli.flags import (
    BATCH_SIZE,
    COLUMNS,
    FILE,
    MODEL,
    OPTIMISERS,
    STEPS,
    Files,
    Flag,
    Target,
    names,
    number,
    source,
    with_flags,
)
from ridgewalk.errors import InputError
from ridgewalk.files import check_writable, write_text
from ridgewalk.wording import printable

Start = Annotated[
    str | None, typer.Option(metavar="X,Y", help="The first coefficients; zeros by default.")
]
Pair = Annotated[
    str | None, typer.Option(metavar="A,B", help="The two terms to draw, if there are more.")
]
ANIMATED_STEPS = 2000


def _numbers(text: str | None) -> Any:
    return None if text is None else [number(part) for part in names(text)]


def _page_option(default: str) -> Any:
    return typer.Option("--output", "-o", metavar=default, help="The page to write.")


@with_flags(
    ("Descent", [Flag("solver", "A,B", f"One or several of {OPTIMISERS}.", names), *STEPS]),
    MODEL,
    COLUMNS,
    FILE,
)
def animate(
    files: Files,
    *,
    target: Target = None,
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="FILE", help="A .gif, .mp4 or .html.")
    ] = Path("descent.gif"),
    kind: Annotated[Literal["contour", "surface"], typer.Option(help="The view.")] = "contour",
    frames: Annotated[int, typer.Option(metavar="N", help="How many pictures.")] = 100,
    size: Annotated[str, typer.Option(metavar="W,H", help="In pixels.")] = "700,700",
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

    from ridgewalk.model.study import open_study
    from ridgewalk.viz.animation import animate

    solvers = options.pop("solver", ("gd",))
    options = {"solver": solvers[0], "max_steps": ANIMATED_STEPS} | options
    with open_study(source(files), target, options, (output,)) as study:
        traces = [
            replace(study.settings, solver=name).descend(study.problem, _numbers(start))
            for name in solvers
        ]
    chosen = None if pair is None else names(pair)
    animate(
        traces, kind, frames, pair=chosen, cost_curve=cost_curve, size=_numbers(size), title=title
    ).save(output)
    for trace in traces:
        print(f"{trace.label}: {trace.verdict}")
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
    from ridgewalk.model.study import open_study
    from ridgewalk.viz.explorer import explore

    with open_study(source(files), target, options, (output,)) as study:
        chosen = None if pair is None else names(pair)
        explore(
            study.problem, start=_numbers(start), pair=chosen, target=study.encoding.target
        ).save(output)
    print(printable(f"Wrote {output}"))


@with_flags(
    (
        "Descent",
        [Flag("solver", "NAME", "An optimiser that has a rate; gd by default."), BATCH_SIZE],
    ),
    MODEL,
    COLUMNS,
    FILE,
)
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
    from ridgewalk.model.study import open_study

    if plot and plot.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise InputError(f"Cannot draw {plot}. Give a name that ends in .png, .svg or .pdf.")
    with open_study(
        source(files), target, {"solver": "gd"} | options, (plot,) if plot else ()
    ) as study:
        problem, settings, limit = (
            study.problem,
            study.settings,
            study.problem.curvature.stable_rate,
        )
        rates = _numbers(learning_rates) or [
            float(f"{r:.3g}") for r in limit * np.geomspace(1e-4, 2.7, 10)
        ]
        result = sweep(
            problem,
            rates,
            _numbers(steps),
            options.get("solver"),
            batch_size=settings.batch_size,
            seed=settings.seed,
        )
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
