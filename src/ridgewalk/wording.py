"""Names, values and counts as they appear in messages."""

import re
import unicodedata
from collections.abc import Iterable, Mapping

_UNSAFE = {"Cc", "Cf", "Cs", "Zl", "Zp"}  # controls, direction marks, surrogates, line breaks
QUOTED = r"""(?<!\w)(?:'(?:[^']|'')*'|"[^"]*")"""  # matches the whole of what `quoted` returns


def printable(text: str) -> str:
    """Spell out the characters that a terminal would act on, so that the text is one line."""
    return "".join(ascii(c)[1:-1] if unicodedata.category(c) in _UNSAFE else c for c in text)


def quoted(text: str, limit: int = 60) -> str:
    """A name or value from the data, cut to a readable length."""
    text = printable(text if len(text) <= limit else text[:limit] + "...")
    return f'"{text}"' if "'" in text and '"' not in text else "'" + text.replace("'", "''") + "'"


def unquoted(text: str) -> str:
    """What `quoted` was given. Text that is not in quotes stays as it is."""
    return text[1:-1].replace(2 * text[0], text[0]) if re.fullmatch(QUOTED, text) else text


def bare(name: object) -> str:
    """A file's or a term's name, in quotes only if some of it looks like an option or a quote."""
    text = str(name)
    misleading = re.search(r"""(?<![^\s(])--|[\s(]\w+=|(?<!\w)['"]""", text)
    return quoted(text, len(text)) if misleading else printable(text)


def listed(items: Iterable[str], limit: int = 8) -> str:
    """The first few items, and how many more there are."""
    every = list(items)
    rest = f" and {len(every) - limit:,} more" if len(every) > limit else ""
    return ", ".join(every[:limit]) + rest


def counted(count: int, noun: str) -> str:
    """'1 row' or '1,200 rows'."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def rows_by_column(counts: Mapping[str, int]) -> str:
    """Columns, each with a number of rows."""
    return listed(f"{quoted(name)} ({counted(count, 'row')})" for name, count in counts.items())


def reason(error: Exception) -> str:
    """The first line of another library's message."""
    return bare(str(error).strip().partition("\n")[0][:200].rstrip("."))
