"""`explore`: put a scene, the scripts and Plotly into one page."""

from base64 import b64encode
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from numpy.typing import ArrayLike
from plotly.offline import get_plotlyjs

from ridgewalk.descent.cost import QuadraticCost
from ridgewalk.descent.iteration import Iteration
from ridgewalk.descent.optimizers import GradientDescent, Momentum
from ridgewalk.descent.run import Run, uninterrupted
from ridgewalk.descent.trace import Trace
from ridgewalk.display import render
from ridgewalk.errors import warn
from ridgewalk.files import StrPath, write_text
from ridgewalk.solve.problem import Problem
from ridgewalk.viz.camera import checked_view
from ridgewalk.viz.explorer.sample import Json
from ridgewalk.viz.explorer.scene import MAX_STEPS, check_explorable, describe, shorten
from ridgewalk.viz.page import Picture
from ridgewalk.viz.plane import Pair
from ridgewalk.viz.plot import landscape


@dataclass(frozen=True, eq=False, repr=False)
class Explorer:
    """A page that needs no server and no network. A notebook shows it in place."""

    title: str
    scene: Json
    traces: list[Trace]  # for the still picture

    def html(self) -> str:
        """The whole page."""
        own = dict(title=self.title, scene=self.scene, modules=_modules(), plotly=get_plotlyjs())
        return render("explorer", "page.html.j2", **own)

    def save(self, path: StrPath) -> None:
        """Write the page, whole or not at all."""
        write_text(path, self.html())

    def of_table(
        self, table: object, rows: int, target: str | None, options: Mapping[str, object]
    ) -> "Explorer":
        """The same page, whose Python says that `problem` is that of `rw.fit` on this table.

        It has more `rows` than the problem counts, if fixed effects were taken out of that.
        """
        given = [repr(each) for each in (table, target) if each is not None]
        given += [f"{name}={value!r}" for name, value in options.items()]
        source = f"rw.fit({', '.join(given)}).fit.problem"
        return replace(self, scene=self.scene | {"source": source, "rows": rows})

    def _repr_html_(self) -> str:
        pair = self.scene["pair"] if len(self.scene["pair"]) == 2 else None
        still = Picture.of(lambda ax: landscape(self.traces, pair=pair, ax=ax), self.title, (7, 5))
        return render("explorer", "notebook.html.j2", still=still, page=self.html())

    def __repr__(self) -> str:
        return f"Explorer({self.title!r}, features={len(self.scene['start'])})"


def explore(
    problem: Problem,
    *,
    start: ArrayLike | None = None,
    pair: Pair | None = None,
    view: tuple[float, float] | None = None,
    title: str | None = None,
    target: str | None = None,
) -> Explorer:
    """Make a page on which to move the start, tune the optimisers and race them.

    Args:
        problem: With one target and at most 100 features.
        start: The first θ; zeros by default.
        pair: The names or positions of the two features whose coefficients span the contours at
            first. By default, those that have furthest to go.
        view: The surface's (elevation, azimuth) in degrees. By default, one from which the path
            is seen to go downhill.
        title: The page's heading.
        target: What to call y; the problem's `target_name` by default.

    Examples:
        >>> explore(Problem([0, 1, 2, 3], [1, 2, 5, 10], degree=2), title="A parabola")
        Explorer('A parabola', features=2)
    """
    check_explorable(problem)
    camera, problem = checked_view(view, "surface"), problem.densified()
    warn(problem.solution.notes)  # those of the other alphas, which are only drawn, are passed over
    cost, target = QuadraticCost(problem, start), str(target or problem.target_name)
    runs = (Run(Iteration(cost, each), MAX_STEPS) for each in (GradientDescent(), Momentum()))
    traces = [uninterrupted(run.finish(progress=False)) for run in runs]
    scene = describe(cost, traces, pair, target) | {"view": camera}
    return Explorer(shorten(str(title or f"Fitting {target} by descent"), 200), scene, traces)


def _modules() -> dict[str, str]:
    """Each script as a data URL, so that an import map lets them import one another by name."""
    scripts = sorted(Path(__file__).with_name("scripts").glob("*.js"))
    prefix = "data:text/javascript;base64,"
    return {each.stem: prefix + b64encode(each.read_bytes()).decode() for each in scripts}
