"""Errors on held-out rows, from the summaries of the two sides of each split."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterable, Iterator
from typing import Protocol

import numpy as np

from ridgewalk.data.gram import GramSummary
from ridgewalk.data.qr import QRSummary
from ridgewalk.data.summary import Summary
from ridgewalk.errors import InputError
from ridgewalk.numerics.arrays import Array, ratio
from ridgewalk.numerics.cached import cached_property
from ridgewalk.numerics.threads import Item, Result, threaded_map
from ridgewalk.selection.folds import Folds, Split
from ridgewalk.selection.partition import Partition, Sides
from ridgewalk.selection.scores import Scores, over_folds
from ridgewalk.solve.design import MAX_CELLS, RELIABLE, Design, UntrustedMomentsError
from ridgewalk.solve.factor import Factor
from ridgewalk.solve.lasso import lasso_path
from ridgewalk.solve.objective import objectives
from ridgewalk.solve.spectrum import Spectrum


class Fold(Protocol):
    """A training side, factorised once, and its held-out rows."""

    test: Summary

    def errors(self, penalties: Array) -> tuple[Array, Array]:
        """(penalties, targets): the weighted sum of squared errors, and its relative rounding."""


class RidgeFold:
    def __init__(self, factor: Factor, test: Summary) -> None:
        self.spectrum = spectrum = Spectrum.of(factor)
        test = test.about(factor.summary.mean)
        if factor.method == "kernel":
            self.test = test.mapped(factor.basis.restrict)
        else:
            self.test = test.mapped(lambda X: X @ spectrum.directions)

    def errors(self, penalties: Array) -> tuple[Array, Array]:
        spectrum, test = self.spectrum, self.test
        batches = np.array_split(
            penalties, min(len(penalties), 1 + len(penalties) * spectrum.z.size // 10**6)
        )
        squares = np.vstack(
            [test.misfit(spectrum.gain(a).T[:, :, None] * spectrum.z) for a in batches]
        )
        cancellation = ratio(test.squares[test.features :], squares)
        noise = spectrum.noise(penalties)[:, None] * (1 + np.sqrt(cancellation))
        return squares, noise + isinstance(
            test, GramSummary
        ) * spectrum.factor.rounding * cancellation


class LassoFold:
    def __init__(
        self, design: Design, alphas: Array, factor: Factor, test: Summary, train: Summary
    ) -> None:
        self.scales, self.rounding = design.scales(train), factor.rounding
        self.objectives = objectives(factor, self.scales, design.penalized, alphas, 1.0)
        self.test = test.about(factor.summary.mean)

    def errors(self, penalties: Array) -> tuple[Array, Array]:
        paths = [lasso_path(objective, penalties) for objective in self.objectives]
        theta = np.array([[fit.theta for fit in path] for path in paths]).transpose(1, 2, 0)
        squares = self.test.misfit(theta / self.scales[:, None])
        cancellation = ratio(self.test.squares[self.test.features :], squares)
        unfinished = np.array([[not fit.converged for fit in path] for path in paths]).T
        power = 1 if isinstance(self.test, GramSummary) else 0.5
        return squares, self.rounding * cancellation**power + unfinished * 1e-3


class Holdout:
    """Scores penalties on splits. Each training side is centred and scaled by itself.

    Args:
        fixed_alphas: The ridge penalty while l1 is scored. Without it, alpha is scored.
        partition: The folds' summaries, if a pass has already made them.
        scales: The penalty's scales, to use on every training side in place of its own.
    """

    def __init__(
        self,
        design: Design,
        splits: Folds | list[Split],
        *,
        fixed_alphas: Array | None = None,
        partition: Partition | None = None,
        scales: Array | None = None,
        form: type[Summary] | None = None,
    ) -> None:
        self.design, self.splits, self.fixed_alphas, self.scales = (
            design,
            splits,
            fixed_alphas,
            scales,
        )
        self.form = form or design.form
        count = splits.count if isinstance(splits, Folds) else len(splits)
        cells = count * design.features * min(design.features, design.source.count)
        if cells > 2 * MAX_CELLS:
            raise InputError(
                f"{count:,} folds of {design.features:,} terms need {8e-9 * cells:,.1f} GB; the "
                f"limit is {16e-9 * MAX_CELLS:g} GB. Use fewer folds, or leave-one-out."
            )
        if partition is None and isinstance(splits, Folds):
            if not design.has_rows:
                raise UntrustedMomentsError
            partition = Partition.of(design.rows, splits, self.form)
        self.partition = partition
        if partition is not None and scales is None:
            design.adopt(partition.total)

    def __call__(self, penalties: Array) -> Scores:
        if self.folds is not None:
            squares, noise = self.errors(penalties)
            weights = [fold.test.weight for fold in self.folds]
            total = np.sum(squares, axis=0)
            rounding = np.sum(np.multiply(squares, noise), axis=0) / np.where(total > 0, total, 1)
            if self.form is QRSummary or rounding.max() <= RELIABLE:
                return over_folds(squares, weights, rounding)
        return self.careful(penalties)

    def errors(self, penalties: Array) -> tuple[Array, Array]:
        """`Fold.errors` for each fold."""
        assert self.folds is not None
        # Halves of folds share out more evenly among threads than an odd number of whole ones.
        halves = np.array_split(
            penalties, 2 if self.fixed_alphas is None and len(penalties) > 1 else 1
        )
        tasks = list(itertools.product(self.folds, halves))
        results = np.concatenate(
            list(self._map(lambda task: task[0].errors(task[1]), tasks)), axis=1
        )
        squares, noise = results.reshape(2, len(self.folds), len(penalties), -1)
        return squares, noise

    @cached_property
    def careful(self) -> Holdout:
        """The same splits, summarised again by QR."""
        return Holdout(
            self.design,
            self.splits,
            fixed_alphas=self.fixed_alphas,
            scales=self.scales,
            form=QRSummary,
        )

    @cached_property
    def folds(self) -> list[Fold] | None:
        """None if the moments of some training side cannot be trusted."""
        if self.form is GramSummary and self.design.factor.method != "moments":
            return None
        made = list(self._map(self.fold, self._sides()))
        return None if None in made else [fold for fold in made if fold is not None]

    def fold(self, sides: Sides) -> Fold | None:
        train, test = sides
        factor = self.design.factorise(train, self.scales)
        if factor is None:
            return None
        if factor.null.size and factor.null.shape[1] > self.design.factor.null.shape[1]:
            return None  # a dependency that the rows have not confirmed
        if self.fixed_alphas is None:
            return RidgeFold(factor, test)
        return LassoFold(self.design, self.fixed_alphas, factor, test, train)

    def _map(self, function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
        """Threads pay only where LAPACK, not Python, takes the time."""
        threads = self.fixed_alphas is None and self.design.features > 50
        return threaded_map(function, items) if threads else map(function, items)

    def _sides(self) -> Iterator[Sides]:
        if self.partition is not None:
            return self.partition.sides()
        assert not isinstance(self.splits, Folds)
        rows, summarise = self.design.rows, self.form.of
        return (
            (rows.take(train).reduce(summarise), rows.take(test).reduce(summarise))
            for train, test in self.splits
        )
