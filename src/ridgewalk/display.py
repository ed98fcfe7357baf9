"""Small tables, as text for a terminal and as HTML for a notebook, and a progress bar."""

import html
import math
import sys
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Any, Literal, get_args

from ridgewalk.options import check_choice
from ridgewalk.wording import printable

PATIENCE = 1.5  # seconds before a job counts as long
LONG_LABEL = 40  # columns of a terminal

Backend = Literal["polars", "pandas", "pyarrow"]


def number(value: float | None, digits: int = 4) -> str:
    """To so many significant digits, but with all of its whole part: 445943, not 4.459e+05."""
    if value is None:
        return ""
    short = f"{value + 0:.{digits}g}"
    return f"{value:.0f}" if "e+" in short and abs(value) < 1e12 else short


def digits_for(value: float, step: float, least: int) -> int:
    """The significant digits of `value` that show a change of `step` to two digits, up to 12."""
    if not (value and step):
        return least
    size, change = (math.floor(math.log10(abs(each))) for each in (value, step))
    return max(least, min(size - change + 2, 12))


def share(value: float | None) -> str:
    """A number such as R², with enough digits to tell it from 1."""
    return "" if value is None else number(value, digits_for(0.9, 1 - value, least=4))


def percent_share(value: float) -> str:
    """A share that is never rounded to all or to nothing."""
    if value < 0.01:
        return "under 1%"
    return number(100 * value, digits_for(0.9, 1 - value, least=2) if value > 0.99 else 2) + "%"


def percent(level: float) -> str:
    return f"{100 * level:.10g}%"


def p_value(p: float | None) -> str:
    """One that has underflowed is not 0, and one near 0.05 shows which side it is on."""
    if p is None:
        return ""
    return "<1e-300" if p < 1e-300 else number(p, 4 if number(p, 2) in ("0.05", "0.01") else 2)


def cell(value: object) -> str:
    """A value for reading: floats to six digits, and nothing where there is no value."""
    if value is None:
        return ""
    if isinstance(value, float):
        return f"{value:.6g}" if value == value else ""
    return f"{value:,}" if isinstance(value, int) else printable(str(value))


@dataclass(frozen=True)
class Grid:
    """Rows under a header. Columns of text are aligned left, and others right."""

    header: Sequence[str]
    rows: Sequence[Sequence[object]]
    labels: int = 1  # how many columns, from the left, hold text
    title: str = ""

    def text(self) -> str:
        from rich.cells import cell_len

        lines = [[cell(value) for value in row] for row in (self.header, *self.rows)]
        widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
        if widths[0] > LONG_LABEL and self.labels == 1 < len(widths):
            # A long label takes a line of its own, which keeps the numbers in view.
            for k in range(len(lines) - 1, 0, -1):
                if cell_len(lines[k][0]) > LONG_LABEL:
                    lines[k : k + 1] = [lines[k][0]], ["", *lines[k][1:]]
            widths[0] = max(cell_len(line[0]) for line in lines if len(line) > 1)
        lines.insert(1, ["-" * width for width in widths])

        def padded(column: int, text: str) -> str:
            gap = " " * (widths[column] - cell_len(text))
            return text + gap if column < self.labels else gap + text

        table = "\n".join("  ".join(padded(*c) for c in enumerate(line)).rstrip() for line in lines)
        return f"{self.title}\n\n{table}" if self.title else table

    def unbroken_widths(self) -> list[int]:
        """Of each column in characters, if its heading wraps and its cells do not."""
        words = [max(heading.split(), key=len, default="") for heading in self.header]
        return [max(len(cell(v)) for v in column) for column in zip(words, *self.rows, strict=True)]

    def html(self) -> str:
        def tagged(tag: str, column: int, text: str) -> str:
            style = "text-align:left" if column < self.labels else "text-align:right"
            if column >= self.labels and tag == "td":
                style += ";white-space:nowrap"
            elif max(map(len, text.split()), default=0) > 16:
                style += ";overflow-wrap:anywhere;min-width:8em"
            return f'<{tag} style="{style}">{html.escape(text)}</{tag}>'

        def line(tag: str, row: Sequence[object]) -> str:
            return f"<tr>{''.join(tagged(tag, i, cell(v)) for i, v in enumerate(row))}</tr>"

        body = "".join(line("td", row) for row in self.rows)
        caption = f"<caption>{html.escape(self.title)}</caption>" if self.title else ""
        head = f"<thead>{line('th', self.header)}</thead>" * any(self.header)
        # The classes keep a notebook from reading dollar signs in names as mathematics.
        parts = f"{caption}{head}<tbody>{body}</tbody>"
        return f'<table class="tex2jax_ignore mathjax_ignore">{parts}</table>'


class Tabular(ABC):
    """A result that shows itself as a table."""

    @abstractmethod
    def grid(self) -> Grid: ...

    def __repr__(self) -> str:
        return self.grid().text()

    def _repr_html_(self) -> str:
        return self.grid().html()


def render(folder: str, template: str, **values: Any) -> str:
    """A page from the templates in a folder of `viz`. Every string is escaped."""
    from jinja2 import Environment, PackageLoader, StrictUndefined

    loader = PackageLoader("ridgewalk.viz", folder)
    environment = Environment(loader=loader, autoescape=True, undefined=StrictUndefined)
    return environment.get_template(template).render(**values)


def frame(columns: Mapping[str, Any], backend: Backend) -> Any:
    """A data frame of the library that the user works with."""
    import narwhals

    check_choice(backend, "backend", get_args(Backend))
    return narwhals.from_dict(dict(columns), backend=backend).to_native()


@contextmanager
def progress_bar(label: str, show: bool | None = None) -> Iterator[Callable[[float], None]]:
    """Yield a function that takes the fraction done.

    By default the bar appears once a job has proved long, if a person is there to see it.
    """
    watched = sys.stderr is not None and (sys.stderr.isatty() or "ipykernel" in sys.modules)
    due = time.monotonic() + (0 if show else PATIENCE)
    bars: list[Any] = []
    with ExitStack() as stack:

        def update(fraction: float) -> None:
            if not (watched if show is None else show) or time.monotonic() < due:
                return
            if not bars:
                from rich.console import Console
                from rich.progress import Progress

                console = Console(stderr=True)
                bar = Progress(console=console, transient=not show, redirect_stdout=False)
                bars.append(stack.enter_context(bar))
                bar.add_task(label, total=1)
            bars[0].update(bars[0].task_ids[0], completed=fraction)

        yield update
