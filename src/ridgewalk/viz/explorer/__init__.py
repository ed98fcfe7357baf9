"""`explore`: put a scene, the scripts and Plotly into one page."""

from base64 import b64encode
from dataclasses import dataclass
from html import escape
from pathlib import Path

from numpy.typing import ArrayLike
from plotly.offline import get_plotlyjs

from ridgewalk.display import render
from ridgewalk.files import StrPath, write_text
from ridgewalk.solve.problem import Problem
from ridgewalk.viz.explorer.scene import Json, describe, shorten
from ridgewalk.viz.plane import Pair


@dataclass(frozen=True, eq=False, repr=False)
class Explorer:
    """A page that needs no server and no network. A notebook shows it in place."""

    title: str
    scene: Json

    def html(self) -> str:
        """The whole page."""
        own = dict(title=self.title, scene=self.scene, modules=_modules(), plotly=get_plotlyjs())
        return render("explorer", "page.html.j2", **own)

    def save(self, path: StrPath) -> None:
        """Write the page, whole or not at all."""
        write_text(path, self.html())

    def _repr_html_(self) -> str:
        # A frame keeps the page's styles and element ids apart from the notebook's.
        content = f'title="{escape(self.title)}" srcdoc="{escape(self.html())}"'
        return f'<iframe {content} style="width: 100%; height: 860px; border: 0"></iframe>'

    def __repr__(self) -> str:
        return f"Explorer({self.title!r}, features={len(self.scene['start'])})"


def explore(
    problem: Problem,
    *,
    start: ArrayLike | None = None,
    pair: Pair | None = None,
    title: str | None = None,
    target: str = "y",
) -> Explorer:
    """Make a page on which to move the start, tune the optimisers and race them.

    Args:
        problem: With one target and at most 100 features.
        start: The first θ; zeros by default.
        pair: The names or positions of two features whose coefficients span the contours. With
            more than two features, the default is the plane in which the descents move most.
        title: The page's heading.
        target: What to call y.

    Examples:
        >>> explore(Problem([0, 1, 2, 3], [1, 2, 5, 10], degree=2), title="A parabola")
        Explorer('A parabola', features=2)
    """
    scene = describe(problem, start, pair, target)
    return Explorer(shorten(title or f"Fitting {target} by descent", 200), scene)


def _modules() -> dict[str, str]:
    """Each script as a data URL, so that an import map lets them import one another by name."""
    scripts = Path(__file__).with_name("scripts").glob("*.js")
    prefix = "data:text/javascript;base64,"
    return {each.stem: prefix + b64encode(each.read_bytes()).decode() for each in scripts}
