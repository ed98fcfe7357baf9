"""A table as Markdown, LaTeX or HTML, in each of which names stay text."""

import html
import re
from collections.abc import Callable
from operator import add
from typing import NamedTuple

from ridgewalk.wording import printable


class Figure(NamedTuple):
    """A number of ours, as opposed to a name."""

    text: str
    stars: int = 0


Cell = str | Figure


class Layout(NamedTuple):
    """Rules part the `blocks` of rows. `stars` has the p below which each star is given."""

    header: list[Cell]
    blocks: list[list[list[Cell]]]
    note: str
    stars: tuple[float, ...]

    def legend(self, star: Callable[[int, float], str]) -> str:
        limits = ", ".join(star(count, p) for count, p in enumerate(self.stars, 1))
        return f"{self.note} {limits}".strip()


# An underscore within a word, a lone caret and a bracket that starts no link mean nothing.
_MARKDOWN = re.compile(
    r"[\\|*`$~@{]|(?<![^\W_])_|_(?![^\W_])|\](?=[(\[])|\^(?=.*\^|\[)|(?<=\[)\^|:(?=//)|(?<=www)\."
)
_LATEX = {character: f"\\{character}" for character in "#$%&_{}"} | {
    "\\": r"\textbackslash{}",
    "^": r"\textasciicircum{}",
    "~": r"\textasciitilde{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "`": r"\textasciigrave{}",
    "'": r"\textquotesingle{}",
    '"': r"\texttt{\char34}",
    "²": r"\textsuperscript{2}",
    "–": r"\textendash{}",
}
# Symbols that pdfLaTeX knows only by name.
_SYMBOLS = (
    "αalpha βbeta γgamma δdelta εepsilon ζzeta ηeta θtheta ιiota κkappa λlambda μmu νnu ξxi πpi "
    "ρrho σsigma τtau υupsilon φphi χchi ψpsi ωomega ΓGamma ΔDelta ΘTheta ΛLambda ΞXi ΠPi ΣSigma "
    "ΦPhi ΨPsi ΩOmega ≤leq ≥geq ≠neq ≈approx ∞infty"
)
_LATEX |= {symbol[0]: f"$\\{symbol[1:]}$" for symbol in _SYMBOLS.split()} | {"−": "$-$"}


def _markdown(layout: Layout) -> str:
    from rich.cells import cell_len

    def written(cell: Cell) -> str:
        if isinstance(cell, Figure):
            return cell.text + "*" * cell.stars
        return html.escape(_MARKDOWN.sub(r"\\\g<0>", printable(cell)), quote=False)

    rows = [list(map(written, row)) for rows in ([layout.header], *layout.blocks) for row in rows]
    widths = [max(3, *map(cell_len, column)) for column in zip(*rows, strict=True)]
    rows.insert(1, [":".ljust(widths[0], "-"), *(":".rjust(width, "-") for width in widths[1:])])

    def line(row: list[str]) -> str:
        first, *gaps = (" " * (width - cell_len(t)) for width, t in zip(widths, row, strict=True))
        return f"| {' | '.join([row[0] + first, *map(add, gaps, row[1:])])} |"

    legend = layout.legend(lambda count, p: "\\*" * count + f" p < {p}")
    return "\n".join([*map(line, rows), *(["", legend] if legend else [])])


def _latex(layout: Layout) -> str:
    def written(cell: Cell) -> str:
        if isinstance(cell, Figure):
            text = re.sub(r"e\+?(-?)0*(\d+)", r" \\times 10^{\1\2}", cell.text)
            return f"${text}" + f"{{}}^{{{'*' * cell.stars}}}" * bool(cell.stars) + "$"
        text = "".join(_LATEX.get(character, character) for character in printable(cell))
        text = re.sub("-(?=-)", "-{}", text)  # two would make a dash
        # After the end of a row, either of these would be taken for its argument.
        return "{}" * text.lstrip().startswith(("[", "*")) + text

    lines = [rf"\begin{{tabular}}{{l{'c' * (len(layout.header) - 1)}}}", r"\hline"]
    for rows in ([layout.header, *layout.blocks[0]], *layout.blocks[1:]):
        lines += [*(" & ".join(map(written, row)) + r" \\" for row in rows), r"\hline"]
    for line in layout._replace(stars=()), layout._replace(note=""):
        if legend := line.legend(lambda count, p: f"$^{{{'*' * count}}}p<{p}$"):
            lines.append(rf"\multicolumn{{{len(layout.header)}}}{{l}}{{\footnotesize {legend}}} \\")
    return "\n".join([*lines, r"\end{tabular}"])


def _html(layout: Layout) -> str:
    def written(cell: Cell, tag: str, column: int) -> str:
        style = f"text-align:{'center' if column else 'left'};padding:0.1em 0.8em"
        if isinstance(cell, Figure):
            style, text = f"{style};white-space:nowrap", cell.text
            text += f'<sup style="line-height:0">{"*" * cell.stars}</sup>' * bool(cell.stars)
        else:
            text = html.escape(printable(cell))
        # Pasted into a spreadsheet, (0.5) would become −0.5 and =a a formula, unless it is text.
        return f"<{tag} style=\"{style};mso-number-format:'\\@'\">{text}</{tag}>"

    def section(name: str, tag: str, rows: list[list[Cell]]) -> str:
        cells = ("".join(written(cell, tag, k) for k, cell in enumerate(row)) for row in rows)
        lines = "".join(f"<tr>{each}</tr>\n" for each in cells)
        return f'<{name} style="border-bottom:1px solid">\n{lines}</{name}>'

    # The classes keep a notebook from reading dollar signs in names as mathematics.
    parts = ['<table class="tex2jax_ignore mathjax_ignore" style="border-collapse:collapse">']
    parts += [section("thead", "th", [layout.header])]
    parts += [section("tbody", "td", rows) for rows in layout.blocks]
    if legend := layout.legend(lambda count, p: f"{'*' * count}&nbsp;p&nbsp;&lt;&nbsp;{p}"):
        style = "text-align:left;font-size:smaller"
        cell = f'<td colspan="{len(layout.header)}" style="{style}">{legend}</td>'
        parts.append(f"<tfoot><tr>{cell}</tr></tfoot>")
    return "\n".join([*parts, "</table>"])


FORMATS = {"markdown": _markdown, "latex": _latex, "html": _html}


class Typeset(str):
    """The table's text in the format that was asked for. A notebook shows the table itself."""

    _layout: Layout
    _format: str

    def __new__(cls, layout: Layout, format: str) -> "Typeset":
        text = super().__new__(cls, FORMATS[format](layout))
        text._layout, text._format = layout, format
        return text

    def __reduce__(self) -> "tuple[type[Typeset], tuple[Layout, str]]":
        return Typeset, (self._layout, self._format)

    def __repr__(self) -> str:
        return str(self)

    def _repr_html_(self) -> str:
        return _html(self._layout)
