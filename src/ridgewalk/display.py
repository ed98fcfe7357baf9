"""Small tables, as text for a terminal and as HTML for a notebook, and a progress bar."""

import html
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

Backend = Literal["polars", "pandas", "pyarrow"]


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
        lines.insert(1, ["-" * width for width in widths])

        def padded(column: int, text: str) -> str:
            gap = " " * (widths[column] - cell_len(text))
            return text + gap if column < self.labels else gap + text

        table = "\n".join("  ".join(padded(*c) for c in enumerate(line)).rstrip() for line in lines)
        return f"{self.title}\n\n{table}" if self.title else table

    def html(self) -> str:
        def line(tag: str, row: Sequence[object]) -> str:
            cells = (
                f'<{tag} style="text-align:{"left" if i < self.labels else "right"}">'
                f"{html.escape(cell(value))}</{tag}>"
                for i, value in enumerate(row)
            )
            return f"<tr>{''.join(cells)}</tr>"

        body = "".join(line("td", row) for row in self.rows)
        caption = f"<caption>{html.escape(self.title)}</caption>" if self.title else ""
        # The classes keep a notebook from reading dollar signs in names as mathematics.
        parts = f"{caption}<thead>{line('th', self.header)}</thead><tbody>{body}</tbody>"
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
