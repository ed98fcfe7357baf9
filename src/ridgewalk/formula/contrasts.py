"""Which categories of a formula's terms need a reference level, so that no column repeats others.

This is patsy's rule, so the coefficients are those that statsmodels gives. A term with k categories
spans a piece for each subset of them, with reference levels. Pieces that earlier terms have spanned
are left out. Then a piece without a category and the piece with it join, as all of its levels.
"""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from itertools import combinations
from typing import NamedTuple

from ridgewalk.formula.formula import Power, Term
from ridgewalk.options import MAX_DEGREE

Piece = dict[str, bool]  # its categories, and whether each has a reference level


class Coded(NamedTuple):
    term: Term
    referenced: frozenset[str]


@dataclass(frozen=True)
class Product:
    """A term of several factors, or of a power, as a model keeps it. It has a column for each set
    of levels.

    Attributes:
        factors: Each variable, its exponent, and whether its first level is left out.
        after: How many of the model's own variables were asked for before it.
        redundant: How many of its columns only repeat others, and are there for the penalty.
    """

    factors: tuple[tuple[str, int, bool], ...]
    after: int
    redundant: int

    def __post_init__(self) -> None:
        powers = all(1 <= exponent <= MAX_DEGREE**2 for _, exponent, _ in self.factors)
        if not (self.factors and powers and self.redundant >= 0):
            raise ValueError("a product's factors or counts are out of range")

    @property
    def name(self) -> str:
        return ":".join(name + f"^{k}" * (k > 1) for name, k, _ in self.factors)


def full_rank(
    terms: Iterable[Term], categories: Collection[str], intercept: bool, absorbed: Collection[str]
) -> list[Coded]:
    """In the order of the terms. One may become several, or none."""
    spanned = {frozenset([Power(name)]) for name in absorbed}
    spanned |= {frozenset()} if intercept or absorbed else set()
    found: dict[Term, list[Coded]] = {term: [] for term in terms}
    for term in sorted(found, key=len):
        own = [power.variable for power in term if power.variable in categories]
        numbers = frozenset(power for power in term if power.variable not in categories)
        pieces = []
        for subset in (s for size in range(len(own) + 1) for s in combinations(own, size)):
            if (key := numbers | {*map(Power, subset)}) not in spanned:
                spanned.add(key)
                pieces.append(dict.fromkeys(subset, True))
        for piece in _joined(pieces):
            kept = tuple(power for power in term if power in numbers or power.variable in piece)
            found[term].append(Coded(kept, frozenset(name for name in piece if piece[name])))
    return [coded for each in found.values() for coded in each]


def _joined(pieces: list[Piece]) -> list[Piece]:
    """Each in turn is taken up by the first later one that has one more category."""
    start = 0
    while start < len(pieces):
        short = pieces[start]
        longer = (p for p in pieces[start + 1 :] if len(p) == len(short) + 1)
        if long := next((p for p in longer if short.items() <= p.items()), None):
            long[min(long.keys() - short.keys())] = False
            del pieces[start]
            start = 0
        else:
            start += 1
    return pieces
