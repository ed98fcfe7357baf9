"""Explaining a function's values as multiples of a loss, a ridge term and a lasso term.

Each term gets its own multiple by least squares, so a small penalty is measured as surely as a
large one, down to the rounding of the function itself.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice, product
from typing import NamedTuple

import numpy as np

from ridgewalk.numerics.arrays import Array
from ridgewalk.solve.problem import Problem
from ridgewalk.studies.check.finding import Slips, penalty_slips
from ridgewalk.studies.check.forms import Kind, losses, penalties
from ridgewalk.studies.check.setups import Setup

MARGIN = 30  # a term counts if it is this many times what the fit leaves over
UNUSUAL = {"factor", "wrong penalty"}  # any multiple fits these, so they are weaker evidence


class Multiple(NamedTuple):
    value: float
    uncertainty: float

    def near(self, *candidates: float) -> bool:
        return any(abs(self.value - c) <= self.uncertainty + 1e-6 * abs(c) for c in candidates)

    def over(self, unit: float) -> "Multiple":
        return Multiple(self.value / unit, self.uncertainty / abs(unit))


@dataclass(frozen=True)
class Explanation:
    slips: Slips
    multiples: tuple[Multiple, ...]  # of the loss, of ridge's term and of the lasso's
    unusual: int = 0  # how many multiples are none that a usual slip gives
    unsaid: int = 0  # how many odd multiples are not reported, since their form is wrong anyway

    @property
    def complexity(self) -> float:
        return len(self.slips) + self.unsaid + 1.5 * self.unusual


@dataclass(frozen=True)
class Sample:
    """A function's values, with a row for each point, and the size that each column should be."""

    kind: Kind
    points: Array
    values: Array
    size: Array

    def miss(self, expected: Array) -> float:
        return float(np.abs((self.values - expected) / self.size).max())

    def fit(self, terms: Iterable[Array]) -> tuple[tuple[Multiple, ...], float]:
        """The multiple of each term, and the most that is left over."""
        basis = np.array([(term / self.size).ravel() for term in terms]).T
        heights = np.abs(basis).max(axis=0) + 1e-300
        basis, values = basis / heights, (self.values / self.size).ravel()
        multiples = np.linalg.lstsq(basis, values)[0]
        left, largest = np.abs(basis @ multiples - values).max(), np.abs(values).max()
        left, unit = max(left, 1e-15 * largest), max(largest, 1e-6)
        uncertainty = MARGIN * max(left, 1e-15) / heights
        found = map(Multiple, (multiples / heights).tolist(), uncertainty.tolist())
        return tuple(found), float(left / unit)


def explain(
    problem: Problem, sample: Sample, setups: list[Setup], within: float, *, scaled: bool = False
) -> Explanation | None:
    """The simplest forms that leave at most `within` over, if any do.

    If `scaled`, the values may have any positive factor, such as a rate.
    """
    found: list[tuple[float, Explanation]] = []
    for wrong_forms in range(3):
        for setup, in_loss, in_penalty, terms in _candidates(sample, setups, wrong_forms):
            multiples, left = sample.fit(terms)
            if left <= within:
                named = _name(problem, setup, in_loss, in_penalty, multiples, scaled)
                found += [(left, named)] if named else []
        # Forms that fit far better have caught a small term that the others miss.
        least = min((left for left, _ in found), default=0.0)
        close = [each for left, each in found if left <= max(MARGIN * least, 1e-13)]
        best = min(close, key=lambda each: each.complexity, default=None)
        if best and least <= 1e-13 and best.complexity <= wrong_forms + 1:
            break
    return best


def _candidates(
    sample: Sample, setups: list[Setup], wrong_forms: int
) -> Iterator[tuple[Setup, Slips, Slips, tuple[Array, ...]]]:
    for setup in setups:
        if (remaining := wrong_forms - len(setup.slips)) < 0:
            continue
        given = sample.kind, setup, sample.points
        each_loss = islice(losses(*given), None if remaining and not setup.slips else 1)
        each_penalty = islice(penalties(*given), None if remaining else 1)
        for (in_loss, loss), (in_penalty, *terms) in product(each_loss, each_penalty):
            if len(in_loss + in_penalty) == remaining:
                yield setup, in_loss, in_penalty, (loss, *terms)


def _name(
    problem: Problem,
    setup: Setup,
    in_loss: Slips,
    in_penalty: Slips,
    multiples: tuple[Multiple, ...],
    scaled: bool,
) -> Explanation | None:
    """The slips that these multiples amount to; None if they could be a coincidence."""
    whole, n = multiples[0], problem.summary.weight
    forms = setup.slips + in_loss + in_penalty
    if whole.near(0):
        alone = not forms and multiples[1].over(setup.ridge or 1).near(0, 1, 2, n, 2 * n)
        return Explanation(("missing loss",), multiples) if alone else None
    factor = _name_factor(problem, whole)
    if scaled:
        factor = ("sign",) * (whole.value < 0)
    found = {"alpha": (multiples[1], setup.ridge), "l1": (multiples[2], setup.l1)}
    sizes: list[str] = []
    for name, (multiple, right) in found.items():
        # A penalty that kept its own sign has no part in a reversed loss.
        against = abs(whole.value) if multiple.value > 0 else whole.value
        share = multiple.over(against * (right or 1))
        if share.near(1 if right else 0):
            continue
        if right and not scaled and multiple.over(right).near(1):  # the loss is at fault
            sizes += ["uneven factor"] * bool(set(factor) - {"sign"})
            continue
        usual = penalty_slips(name, n) | {"penalty sign": (-1, -2, -n, -2 * n)} if right else {}
        sizes.append(next((k for k, each in usual.items() if share.near(*each)), "wrong penalty"))
    unusual = sum(slip in UNUSUAL for slip in (*factor, *sizes))
    if sorted(sizes) == ["missing penalty", "wrong penalty"] and not (setup.ridge and setup.l1):
        sizes, unusual = ["lasso for ridge" if setup.ridge else "ridge for lasso"], unusual - 1
    if unusual > 1 or (in_penalty and "missing penalty" in sizes):
        return None
    # A wrong form has no right size to be compared with.
    odd = len(factor) + len(sizes)
    if in_loss:
        factor, sizes = (), [slip for slip in sizes if slip == "missing penalty"]
    elif in_penalty and in_penalty != ("penalised intercept",):
        sizes = []
    slips = tuple(dict.fromkeys((*forms, *factor, *sizes)))
    return Explanation(slips, multiples, unusual, odd - len(factor) - len(sizes))


def _name_factor(problem: Problem, whole: Multiple) -> Slips:
    n, count, p = problem.summary.weight, problem.summary.count, problem.size
    counts = [each for each in (p, p + 1, count, count - 1, count * p, count * (p + 1)) if each]
    usual: dict[Slips, tuple[float, ...]] = {
        (): (1,),
        ("factor of 2",): (2, 0.5),
        ("factor of n",): (n, 1 / n, n * n),
        ("factor of 2", "factor of n"): (2 * n, 2 / n, n / 2, 0.5 / n),
        ("wrong count",): tuple(n / each for each in counts),
    }
    size = whole._replace(value=abs(whole.value))
    slips = next((slips for slips, each in usual.items() if size.near(*each)), ("factor",))
    return ("sign",) * (whole.value < 0) + slips
