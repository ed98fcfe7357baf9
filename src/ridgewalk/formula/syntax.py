"""A formula's text as trees: formulaic's for the whole, and Python's for what is in a call.

Both are only parsed. Names and quoted text are first swapped for placeholders, so that a column
may be called `yield`, `Sepal.Length` or `1st`, and a level may hold any bracket.
"""

import ast
import re
from typing import Any

from ridgewalk.errors import InputError
from ridgewalk.wording import printable, quoted

_PIECES = re.compile(
    r"""
    `(?P<name>[^`]*)` | "(?P<double>[^"]*)" | '(?P<single>[^']*)'
    | (?P<kept> %in% | (\d+\.?\d*|\.\d+)([eE][+-]?\d+)?(?![\w.]) | \.(?![\w.]) )
    | (?P<callee>[\w.]+) \s* (?= \( | =(?!=) )
    | (?P<word>[\w.]+)
    """,
    re.VERBOSE,
)
# As Python's words, & and | bind less than a comparison, as they do in R: a > 1 & b < 2.
_FROM_R = {"^": "**", "%%": "%", "%/": "//", "!": " not ", "~": " not "}
_FROM_R |= {"&": " and ", "&&": " and ", "|": " or ", "||": " or "}
_PLACEHOLDER = re.compile(r"\b_[0-9]+_\b")


class Syntax:
    def __init__(self, formula: str) -> None:
        self._pieces: dict[str, re.Match[str]] = {}
        self._masked = _PIECES.sub(self._mask, formula)

    def _mask(self, found: re.Match[str]) -> str:
        if kept := found["kept"] or found["callee"]:
            return kept.replace("as.factor", "factor")  # "as" is a keyword of Python
        self._pieces[placeholder := f"_{len(self._pieces)}_"] = found
        return f" {placeholder} "

    def text(self, placeholder: str) -> str:
        """The name or the quoted text, without its quotes."""
        found = self._pieces[placeholder]
        return found[found.lastgroup or 0]

    def is_string(self, placeholder: str) -> bool:
        return self._pieces[placeholder].lastgroup in ("double", "single")

    def restored(self, masked: str) -> str:
        """As the user wrote it, but for spaces."""
        tight = re.sub(r" ?(_[0-9]+_) ?(?![-+*/<>=|~])|(?<=\() ", r"\1", masked)
        spaced = re.sub(r"(?<=[-+*/<>,])(?=_[0-9]+_)", " ", " ".join(tight.split()))
        return printable(_PLACEHOLDER.sub(lambda m: (self._pieces.get(m[0]) or m)[0], spaced))

    def refusal(self, masked: str, why: str) -> InputError:
        return InputError(f"The formula has {quoted(self.restored(masked))}. {why}")

    def tree(self) -> Any:
        """Formulaic's: an ASTNode has an `operator` and `args`, and a Token has its text."""
        # Formulaic imports pandas, which takes a while.
        from formulaic.errors import FormulaParsingError
        from formulaic.parser import DefaultOperatorResolver
        from formulaic.parser.algos import tokenize, tokens_to_ast

        try:
            return tokens_to_ast(tokenize(self._masked), DefaultOperatorResolver())
        except FormulaParsingError as error:
            if re.search(r"\(\s*1\s*\|", self._masked):
                raise InputError(
                    "For a random intercept such as (1 | d), write C(d) and leave out --alpha: "
                    "each category is then shrunk as its evidence says."
                ) from None
            raise InputError(
                f"The formula cannot be read{self._where(str(error))}. Write it as in "
                "y ~ a + log(b), with any name that has spaces or signs in `backticks`."
            ) from None

    def _where(self, message: str) -> str:
        """Formulaic marks the place with ⧛ in a copy of the formula."""
        _, marked, rest = re.sub(r"\x1b\[[0-9;]*m|⧚", "", message).partition("⧛")
        return f" at {quoted(self.restored(rest), 30)}" if marked else ""

    def python(self, masked: str) -> ast.expr:
        code = re.sub(r"\^|%%|%/%|&+|\|+|~|!(?!=)", lambda found: _FROM_R[found[0][:2]], masked)
        try:
            return ast.parse(code.strip(), mode="eval").body
        except (SyntaxError, ValueError, MemoryError):
            raise self.refusal(masked, "It is neither a name nor a call such as log(a).") from None
