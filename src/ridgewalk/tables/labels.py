"""The words that may label a row as a summary of others, such as Total or North Average."""

import re

import polars as pl

GLANCE_ROWS = 20_000  # in which a column that a fit does not use must show a label, to be read

_MEANS = "average", "avg", "mean", "median", "mittelwert", "durchschnitt"
_WORDS = "total", "sum", "summe", "gesamt", "ergebnis", *_MEANS
_WORD = rf"(?:(?:grand |sub-?)?totals?|{'|'.join(_WORDS[1:])})"
_CLOSE = r"[.)]*\s*:?\s*$"
_STARTS, _ENDS = rf"(?i)^\s*{_WORD}(\W|$)", rf"(?i)(^|\W){_WORD}{_CLOSE}"
_AROUND_GROUP = rf"(?i)^\s*{_WORD}\b\.?(?: for | of )?[\s:–-]*|[\s:,(–-]*\b{_WORD}{_CLOSE}"


def has_word(text: pl.Series) -> pl.Series:
    """A quick test that every label passes, and so every line that holds one."""
    return text.str.contains_any(list(_WORDS), ascii_case_insensitive=True)


def is_label(text: pl.Series) -> pl.Series:
    return text.str.contains(_STARTS) | text.str.contains(_ENDS)  # apart, each skips the middle


def group_of(label: str) -> str:
    """North for North Total, and nothing for Total."""
    return re.sub(_AROUND_GROUP, "", label, count=1).strip()


def is_mean(label: str) -> bool:
    return bool(re.search(rf"(?i)\b({'|'.join(_MEANS)})\b", label))


def is_outright(label: str) -> bool:
    """North Total and Average of North are. Total Energies and Mean Girls are worded as names."""
    return bool(re.search(_ENDS, label) or re.match(rf"(?i)\s*{_WORD}( for | of |:)", label))
