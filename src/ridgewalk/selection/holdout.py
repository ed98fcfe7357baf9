"""Errors on held-out rows, from the summaries of the two sides of each split."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from ridgewalk.data.array_rows import ArrayRows
from ridgewalk.data.gram import GramSummary
from ridgewalk.data.sparse import SparseSummary
from ridgewalk.data.summary import Summary
from ridgewalk.errors import InputError
from ridgewalk.numerics.arrays import Array, ratio
from ridgewalk.numerics.threads import Item, Result, threaded_map
from ridgewalk.selection.folds import Folds, Splits
from ridgewalk.selection.partition import Partition, Sides
from ridgewalk.selection.scores import Scores, over_folds
from ridgewalk.solve.accuracy import MAX_CELLS, SCORES, AccuracyPolicy
from ridgewalk.solve.conjugate_gradient import solve_roughly
from ridgewalk.solve.factor import Factor
from ridgewalk.solve.lasso import lasso_path
from ridgewalk.solve.objective import SparseObjective, objectives_of
from ridgewalk.solve.penalty import Penalty
from ridgewalk.solve.spectrum import Spectrum


class Fold(Protocol):
    """A training side, factorised once, and its held-out rows."""

    test: Summary

    def errors(self, values: Array) -> tuple[Array, Array]:
        """(values, targets): the weighted sum of squared errors, and its relative error.

        Fitted values that are off by ε·‖y‖ change it by a relative ε·‖y‖ / ‖errors‖. A Gram
        summary of the held-out rows adds ε·‖y‖² / ‖errors‖², since it subtracts from Σy².
        """


class RidgeFold:
    def __init__(self, factor: Factor, test: Summary) -> None:
        self.spectrum = spectrum = Spectrum.of(factor)
        test = test.about(factor.summary.mean)
        if factor.method == "kernel":
            self.test = test.mapped(factor.basis.restrict)
        else:
            self.test = test.mapped(lambda X: X @ spectrum.directions)

    def errors(self, values: Array) -> tuple[Array, Array]:
        spectrum, test, z = self.spectrum, self.test, self.spectrum.z
        batches = np.array_split(values, min(len(values), 1 + len(values) * z.size // 10**6))
        squares = np.vstack(
            [test.squared_error(spectrum.gain(a).T[..., None] * z) for a in batches]
        )
        cancellation = ratio(test.squares[test.features :], squares)
        error = spectrum.rounding_error(values)[:, None] * (1 + np.sqrt(cancellation))
        return squares, error + isinstance(
            test, GramSummary
        ) * spectrum.factor.epsilon * cancellation


class LassoFold:
    def __init__(self, factor: Factor, test: Summary, penalty: Penalty) -> None:
        self.scales, self.epsilon = factor.basis.scales, factor.epsilon
        self.objectives = objectives_of(factor, penalty, self.scales)
        self.test = test.about(factor.summary.mean)

    def errors(self, values: Array) -> tuple[Array, Array]:
        paths = [lasso_path(objective, values) for objective in self.objectives]
        theta = np.array([[fit.theta for fit in path] for path in paths]).transpose(1, 2, 0)
        squares = self.test.squared_error(theta / self.scales[:, None])
        cancellation = ratio(self.test.squares[self.test.features :], squares)
        unfinished = np.array([[not fit.converged for fit in path] for path in paths]).T
        power = 1 if isinstance(self.test, GramSummary) else 0.5
        return squares, self.epsilon * cancellation**power + unfinished * 1e-3


@dataclass(frozen=True, eq=False)
class Holdout:
    """Scores penalties on splits. Each training side is centred and scaled by itself.

    Attributes:
        partition: The folds' summaries on the cheapest route.
        iterative: The rows are large and sparse, so each side and value takes a solve.
    """

    splits: Folds | Splits
    partition: Partition | None
    iterative: bool

    @staticmethod
    def of(
        policy: AccuracyPolicy, splits: Folds | Splits, partition: Partition | None, iterative: bool
    ) -> Holdout:
        if iterative:
            return Holdout(splits, None, True)
        form, p = policy.form, policy.source.feature_map.size
        if (cells := splits.count * p * min(p, policy.source.count)) > 2 * MAX_CELLS:
            raise InputError(
                f"{splits.count:,} folds of {p:,} terms need {8e-9 * cells:,.1f} GB; the "
                f"limit is {16e-9 * MAX_CELLS:g} GB. Use fewer folds, or leave-one-out."
            )
        if isinstance(splits, Folds) and not (partition and partition.form is form):
            partition = Partition.of(policy.rows, splits, form)
        return Holdout(splits, partition, False)

    def scores(
        self, policy: AccuracyPolicy, whole: Factor, penalty: Penalty, values: Array
    ) -> Scores | None:
        """On the route of the factor of all the rows; None if a training side cannot take it."""
        if (folds := self.folds(policy, whole, penalty)) is None:
            return None
        squares, errors = errors_of(folds, values)
        return over_folds(squares, [fold.test.weight for fold in folds], errors)

    def folds(self, policy: AccuracyPolicy, whole: Factor, penalty: Penalty) -> list[Fold] | None:
        def fold(sides: Sides) -> Fold | None:
            if (factor := policy.factor_of_part(sides[0], whole, penalty)) is None:
                return None
            return (
                LassoFold(factor, sides[1], penalty) if penalty.l1 else RidgeFold(factor, sides[1])
            )

        def make() -> list[Fold] | None:
            made = list(_map(fold, self._sides(policy, whole), not penalty.l1 and whole.rank > 50))
            return None if None in made else [each for each in made if each is not None]

        return policy.remember((self, whole, penalty.l1 and penalty.alphas.tobytes()), make)

    def partition_on(self, policy: AccuracyPolicy, whole: Factor) -> Partition:
        """The folds' summaries on the route of this factor."""
        form, folds = type(whole.summary), self.splits
        assert isinstance(folds, Folds)
        if self.partition and self.partition.form is form and not whole.centred:
            return self.partition
        key = self, form, whole.centred
        return policy.remember(key, lambda: Partition.of(policy.rows_of(whole), folds, form))

    def _sides(self, policy: AccuracyPolicy, whole: Factor) -> Iterator[Sides]:
        if isinstance(self.splits, Folds):
            return self.partition_on(policy, whole).sides()
        rows, of = policy.rows_of(whole), type(whole.summary).of
        return ((rows.take(a).reduce(of), rows.take(b).reduce(of)) for a, b in self.splits.pairs)

    def scores_by_iteration(
        self, policy: AccuracyPolicy, penalty: Penalty, alphas: Array
    ) -> Scores:
        """One training side in memory at a time, each solve started from the last."""
        rows, results = policy.rows, []
        assert isinstance(rows, ArrayRows)
        for pair in self.splits.listed(rows).pairs:
            train, test = (SparseSummary.of_rows(rows, side) for side in pair)
            scales, fitted = penalty.scales(train), policy.as_fitted(train)
            theta, test = np.zeros((rows.targets, len(scales))), test.about(fitted.mean)
            squares, residuals = np.empty((2, len(alphas), rows.targets))
            for k in np.argsort(-alphas):
                for j, objective in enumerate(objectives_of(fitted, penalty.at(alphas[k]), scales)):
                    assert isinstance(objective, SparseObjective)
                    theta[j], residuals[k, j] = solve_roughly(objective, theta[j], SCORES)
                squares[k] = test.squared_error((theta / scales).T)
            results.append((squares, test.weight, residuals))
        return over_folds(*map(np.array, zip(*results, strict=True)))


def errors_of(folds: Sequence[Fold], values: Array) -> tuple[Array, Array]:
    """`Fold.errors` for each fold."""
    threads = isinstance(folds[0], RidgeFold) and folds[0].test.features > 50
    # Halves of folds share out more evenly among threads than an odd number of whole ones.
    tasks = itertools.product(folds, np.array_split(values, min(1 + threads, len(values))))
    results = np.concatenate(list(_map(lambda t: t[0].errors(t[1]), tasks, threads)), axis=1)
    squares, errors = results.reshape(2, len(folds), len(values), -1)
    return squares, errors


def _map(
    function: Callable[[Item], Result], items: Iterable[Item], threads: bool
) -> Iterator[Result]:
    """Threads pay only where LAPACK, not Python, takes the time."""
    return threaded_map(function, items) if threads else map(function, items)
