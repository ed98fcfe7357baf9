"""The names of columns and terms: which one is meant, and how to keep them apart."""

import unicodedata
from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from itertools import count

from ridgewalk.errors import InputError
from ridgewalk.wording import listed, quoted


def fold(name: str) -> str:
    """What is left without letter case and padding."""
    return " ".join(unicodedata.normalize("NFC", name).casefold().split())


def match_names(
    wanted: Iterable[str], names: Sequence[str], label: str, remedy: str = ""
) -> list[str]:
    """The columns that are meant, whatever the letter case and padding."""
    exact, folded = set(names), dict[str, list[str]]()
    for name in names:
        folded.setdefault(fold(name), []).append(name)

    def match(name: str) -> str:
        if name in exact:
            return name
        found = folded.get(fold(name)) or folded.get(f"column_{name}", [])
        if len(found) == 1:
            return found[0]
        if found:
            raise InputError(
                f"{quoted(name)} could be {' or '.join(map(quoted, found))} in {label}. "
                "Spell it exactly."
            )
        raise InputError(f"{label} has no column {quoted(name)}. {nearest(name, names)}{remedy}")

    return [match(str(name)) for name in wanted]


def nearest(name: str, known: Sequence[str], kind: str = "columns") -> str:
    """Advice on a name that is not known: those like it, or else all."""
    folded = {fold(each): each for each in reversed(known)}
    near = [folded[key] for key in get_close_matches(fold(name), folded)]
    return f"{'The nearest' if near else f'Its {kind}'}: {listed(map(quoted, near or known))}."


def distinct_names(names: Iterable[str]) -> tuple[str, ...]:
    """With a number added to any repeat."""
    found: dict[str, None] = {}
    for name in names:
        choices = (name if i == 1 else f"{name} ({i})" for i in count(1))
        found[next(choice for choice in choices if choice not in found)] = None
    return tuple(found)
