"""One summary per fold, from one pass; every training side is a merge of them."""

from __future__ import annotations

import functools
import operator
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Generic, TypeVar

import numpy as np

from ridgewalk.data.level_scatter import LevelScatter
from ridgewalk.data.levels import LevelSummary
from ridgewalk.data.rows import Block, Rows
from ridgewalk.data.summary import LinearMap, Summary
from ridgewalk.errors import InputError
from ridgewalk.selection.folds import Folds

Part = TypeVar("Part", Summary, LevelSummary, LevelScatter)


@dataclass(frozen=True)
class Partition(Generic[Part]):
    parts: dict[int, Part]
    forward: bool = False
    untested: frozenset[int] = frozenset()

    @staticmethod
    def of(rows: Rows, folds: Folds, form: type[Summary]) -> Partition[Summary]:
        def of_block(block: Block) -> Partition[Summary]:
            parts = {k: form.of(part) for k, part in folds.split(block)}
            return Partition(parts, folds.forward, folds.untested)

        return rows.reduce(of_block, scale=min(folds.count, 10))

    def __add__(self, other: Partition[Part]) -> Partition[Part]:
        parts = self.parts | other.parts
        parts |= {k: self.parts[k] + other.parts[k] for k in self.parts.keys() & other.parts.keys()}
        return replace(self, parts=parts)

    def mapped(self: Partition[Summary], times: LinearMap) -> Partition[Summary]:
        return replace(self, parts={k: part.mapped(times) for k, part in self.parts.items()})

    @property
    def form(self) -> type[Part]:
        return type(next(iter(self.parts.values())))

    @property
    def tested(self) -> list[int]:
        """The folds that are held out, in order."""
        labels = sorted(label for label in self.parts if label >= 0)[self.forward :]
        return [label for label in labels if label not in self.untested]

    def total(self) -> Part:
        return _merged([self.parts[label] for label in sorted(self.parts)])

    def merged(self, count: int) -> Partition[Part]:
        """With neighbouring folds joined, so that there are at most so many."""
        if len(self.parts) <= count:
            return self
        runs = enumerate(np.array_split(sorted(self.parts), count))
        return Partition(
            {k: _merged([self.parts[j] for j in run]) for k, run in runs}, self.forward
        )

    def training(self, fold: int) -> Partition[Part]:
        """The folds that this one is predicted from."""
        keep = operator.lt if self.forward else operator.ne
        return replace(self, parts={k: part for k, part in self.parts.items() if keep(k, fold)})

    def sides(self) -> Iterator[tuple[Part, Part]]:
        """The training side and the held-out one, for each fold in `tested`."""
        if len(self.parts) < 2:
            raise InputError("All rows fell in one fold, so none can be held out. Give more rows.")
        held_out = [self.parts[label] for label in self.tested]
        if self.forward:
            return ((self.training(k).total(), self.parts[k]) for k in self.tested)
        return _complements(held_out, [self.parts[-1]] if -1 in self.parts else [])


def _complements(parts: list[Part], rest: list[Part]) -> Iterator[tuple[Part, Part]]:
    """Each part against all others, in 3·k merges. Subtracting from the total would cancel."""
    afters: list[list[Part]] = [[]]
    for part in parts[:0:-1]:
        afters.append([functools.reduce(operator.add, afters[-1], part)])
    for part in parts:
        yield _merged(rest + afters.pop()), part
        rest = [functools.reduce(operator.add, rest, part)] if afters else []


def _merged(parts: list[Part]) -> Part:
    return functools.reduce(operator.add, parts)
