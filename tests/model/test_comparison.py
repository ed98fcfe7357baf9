"""Models side by side, read back by a parser of each format."""

import copy
import re
from html.parser import HTMLParser

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from markdown_it import MarkdownIt
from wages import wages

import ridgewalk as rw
from ridgewalk.errors import InputError

NAMES = [
    *("a|b", "a\\|b\\", "50% & $5 $6", "_x_y_", "<script>alert(1)</script>", "=1+1", "*b* `c`"),
    *("[x](http://y)", "![x][y]", "&amp; #1 {~~z~~}", "\\input{x} ^^5c", "a---b", "two\nlines"),
]
SHOWN = [name.replace("\n", "\\n") for name in NAMES]


class Cells(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.rows, self.tags, self.open = [], set(), False
        self.feed(text)

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        if tag == "tr":
            self.rows.append([])
        elif tag in ("td", "th"):
            self.rows[-1].append("")
            self.open = True

    def handle_endtag(self, tag):
        self.open &= tag not in ("td", "th")

    def handle_data(self, data):
        if self.open:
            self.rows[-1][-1] += data


def parsed(models, format, **options):
    text = rw.table(models, format, **options)
    return Cells(
        text if format == "html" else MarkdownIt("js-default", {"html": True}).render(text)
    )


@pytest.fixture(scope="module")
def models():
    common = {"table": wages(), "target": "y", "features": ["a", "b", "d"]}
    return [
        rw.fit(**common | {"features": "b"}, alpha=0),
        rw.fit(**common, alpha=0, absorb="firm", group="firm"),
        rw.fit(**common, alpha=2),
    ]


@pytest.fixture(scope="module")
def odd():
    values = np.random.default_rng(0).normal(size=(40, len(NAMES)))
    return rw.fit(pd.DataFrame(values, columns=NAMES), NAMES[0], alpha=0)


@pytest.mark.parametrize("format", ["markdown", "html"])
def test_the_figures_are_each_models(models, format):
    rows = parsed(models, format).rows
    row, peer = {line[0]: line[1:] for line in rows}, smf.ols("y ~ b", wages()).fit()
    assert rows[0] == ["", "(1)", "(2)", "(3)"]
    assert [line[0] for line in rows[2:8:2]] == ["intercept", "b", "a"]
    assert peer.pvalues.b < 0.001
    assert (rows[4][1], rows[5][1]) == (f"{peer.params.b:#.4g}***", f"({peer.bse.b:#.4g})")
    assert (row["a"][0], row["intercept"][1]) == ("", "")
    assert not any("*" in line[3] for line in rows if len(line) > 1)
    assert (row["N"], row["Target"]) == (["600"] * 3, ["y"] * 3)
    assert float(row["Adjusted R²"][0]) == pytest.approx(peer.rsquared_adj, abs=1e-4)
    assert row["Within R²"] == ["", f"{models[1].record.figures.within_r2:#.4g}", ""]
    assert row["Reference for d"] == ["", "p", "(none)"]
    assert row["Absorbed"] == ["", "firm", ""]
    assert row["Errors"] == ["classical", "clustered by firm", "posterior"]


@pytest.mark.parametrize("format", ["markdown", "html"])
def test_names_stay_text(odd, format):
    page = parsed([odd] * len(NAMES), format, names=NAMES)
    assert page.tags <= {"table", "thead", "tbody", "tfoot", "tr", "th", "td", "sup", "p"}
    assert page.rows[0][1:] == SHOWN
    assert [page.rows[1][1], *(row[0] for row in page.rows[4 : 2 * len(NAMES) + 2 : 2])] == SHOWN


def test_latex_has_only_its_own_commands(odd):
    text = rw.table({"%": odd, "\\": odd}, "latex")
    commands = set(re.findall(r"\\([a-zA-Z]+)", text))
    own = {"begin", "end", "hline", "multicolumn", "footnotesize", "times"}
    assert all(command in own or command.startswith("text") for command in commands)
    for line in text.splitlines()[2:-3]:
        bare = re.sub(r"\$[^$]*\$", "", re.sub(r"\\[\\#$%&_{}]", "", line))
        assert line == r"\hline" or bare.count("&") == 2
        assert not re.search(r"[#$%_^~<>|]|--|^[\[*]", bare)
        assert bare.count("{") == bare.count("}")
    assert r"50\% \& \$5 \$6 &" in text


def test_it_is_a_string_that_a_notebook_shows(models):
    text = rw.table(models[0], "latex")
    assert isinstance(text, str)
    assert copy.deepcopy(text)._repr_html_() == rw.table(models[:1], "html")
    assert "p < 0.05" in rw.table(models)
    assert "*" not in rw.table(models[2])
    for arguments in ([[]], [[1]], [models, "rtf"]):
        with pytest.raises(InputError):
            rw.table(*arguments)
    with pytest.raises(InputError, match="one for each"):
        rw.table(models, names=["only"])
