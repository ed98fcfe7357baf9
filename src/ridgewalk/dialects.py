"""How a message names an option: as an argument in Python, and as a flag in the command.

A message is written once, with flags. Users' own text is in quotes, by `wording.quoted` or
`wording.bare`, and what is in quotes is never taken for a flag.

| written | in Python |
|---|---|
| `--alpha is -1.`, as a sentence's first word | `alpha is -1.` |
| `--exclude`, `--no-header`, `--one-se` | `exclude=`, `header=False`, `one_se=True` |
| `--missing drop`, `--na -9,99` | `missing="drop"`, `na=["-9", "99"]` |
| `--header-row 3 --skip-rows 1` | `header_row=3, skip_rows=1` |
"""

import json
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from ridgewalk.wording import QUOTED, unquoted

SWITCHES = {
    "--no-bands": "bands=False",
    "--no-header": "header=False",
    "--no-intercept": "fit_intercept=False",
    "--no-standardize": "standardize=False",
    "--one-se": "one_se=True",
    "--cost-curve": "cost_curve=True",
    "--fit-curve": "fit_curve=True",
    "--strict": "strict=True",
}
# The words that are values when they follow a flag. Any other word is the rest of the sentence.
WORDS = "auto classical cluster dmy drop error evidence gcv gd hac hc1 hc3 keep loo mdy NA surface"
LISTS_OF_TEXT = "--na", "--not-na"
# Python that no flag stands for, and what the command says in its place.
PHRASES = {
    "With standardize=True": "Without --no-standardize",
    ' (for that, use fit_intercept="descend")': "",
}

_NUMBER = r"-?\d+(?:[.,e+-]+\d+)*"  # or a date, or several with commas between
_VALUE = rf"{QUOTED}|[.,](?= )|(?:{_NUMBER}|{WORDS.replace(' ', '|')})\b"
_FLAG = rf"(?<![^\s(])(?P<flag>--[a-z][a-z\d-]*)(?: (?P<value>{_VALUE}))?(?P<more> (?=--))?"
_OPTIMIZER = r"\b(?P<solver>[A-Z]\w+)\(learning_rate=(?P<rate>[\d.e+-]+|\w+\([^()]*\))[^()]*\)"


def in_python(message: str) -> str:
    """With each flag as text that can be pasted into the call."""
    return re.sub(f"{QUOTED}|{_FLAG}", _as_argument, message)


def _as_argument(found: re.Match[str]) -> str:
    if not (flag := found["flag"]):
        return found[0]
    name, value = flag[2:].replace("-", "_"), found["value"]
    if flag in SWITCHES:
        argument = SWITCHES[flag] + f" {value}" * bool(value)
    elif value:
        argument = f"{name}={_literal(flag, value)}"
    else:
        subject = not (before := found.string[: found.start()]) or before.endswith(". ")
        argument = name if subject else f"{name}="
    return argument + ", " * bool(found["more"])


def _literal(flag: str, value: str) -> str:
    if flag in LISTS_OF_TEXT:
        marks = [unquoted(value)] if value[0] in "'\"" else value.split(",")
        return json.dumps(marks, ensure_ascii=False)
    if re.fullmatch(_NUMBER, value):
        return f"({value.replace(',', ', ')})" if "," in value else value
    return json.dumps(unquoted(value), ensure_ascii=False)


def in_command(message: str) -> str:
    """With each value as a shell reads it, and flags for the Python in a descent's messages."""
    phrases = "|".join(map(re.escape, PHRASES))
    return re.sub(f"{QUOTED}|{_FLAG}|{_OPTIMIZER}|{phrases}", _as_flag, message)


def _as_solver(call: str, name: str, rate: str) -> str:
    """No flag sets a schedule or an epsilon, but the default rate brings its own."""
    solver = "--solver " + name.replace("GradientDescent", "gd").lower()
    if rate.startswith("InverseTime") or re.search("epsilon=(?!1e-08)", call):
        return f"{solver} and no --learning-rate"
    return f"Python's {call}" if "(" in rate else f"{solver} --learning-rate {rate}"


def _as_flag(found: re.Match[str]) -> str:
    if found[0] in PHRASES:
        return PHRASES[found[0]]
    if found["solver"]:
        return _as_solver(found[0], found["solver"], found["rate"])
    if not (value := found["value"]) or value[0] not in "'\"":
        return found[0]
    text = unquoted(value)
    if found["flag"] in LISTS_OF_TEXT and re.search(',|^"', text):  # a list is read as CSV
        text = '"{}"'.format(text.replace('"', '""'))
    return "{} '{}'{}".format(found["flag"], text.replace("'", r"'\''"), found["more"] or "")


_dialect: ContextVar[Callable[[str], str]] = ContextVar("dialect", default=in_python)


def shown(message: str) -> str:
    """For whoever is reading: a user of Python, or within `as_command` of the command."""
    return _dialect.get()(message)


@contextmanager
def as_command() -> Iterator[None]:
    """Make this thread's summaries and reports name flags."""
    token = _dialect.set(in_command)
    try:
        yield
    finally:
        _dialect.reset(token)
