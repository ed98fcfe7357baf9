"""Errors on held-out rows, from the summaries of the two sides of each split."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Protocol

import numpy as np

from ridgewalk.data.array_rows import ArrayRows
from ridgewalk.data.categories import as_predicted
from ridgewalk.data.gram import GramSummary
from ridgewalk.data.sparse import SparseSummary
from ridgewalk.data.summary import Summary
from ridgewalk.errors import InputError
from ridgewalk.numerics.arrays import Array, ratio
from ridgewalk.numerics.threads import threaded_map
from ridgewalk.selection.folds import Folds, Splits
from ridgewalk.selection.lasso_folds import ActiveSetFold, Starts, fold_on_rows
from ridgewalk.selection.partition import Partition
from ridgewalk.selection.scores import Scores, over_folds
from ridgewalk.solve.accuracy import SCORES, AccuracyPolicy
from ridgewalk.solve.conjugate_gradient import solve_roughly
from ridgewalk.solve.factor import Factor
from ridgewalk.solve.objective import SparseObjective, objectives_of
from ridgewalk.solve.penalty import Penalty
from ridgewalk.solve.spectrum import Spectrum
from ridgewalk.solve.summaries import MAX_CELLS

THREADED_RANK = 50  # threads pay only where LAPACK, not Python, takes the time
THREADED_LASSO = 400
Sides = tuple[Summary, Summary]  # training, held out
Errors = tuple[Array, Array]  # sums of squares, and their relative rounding errors


class Fold(Protocol):
    """A training side, factorised once, and its held-out rows."""

    test: Summary

    def errors(self, values: Array) -> Errors:
        """(values, targets): the weighted sum of squared errors, and its relative error.

        Fitted values that are off by ε·‖y‖ change it by a relative ε·‖y‖ / ‖errors‖. A Gram
        summary of the held-out rows adds ε·‖y‖² / ‖errors‖², since it subtracts from Σy².
        """


class RidgeFold:
    def __init__(self, factor: Factor, test: Summary) -> None:
        self.spectrum = spectrum = Spectrum.of(factor)
        test = test.about(factor.summary.mean)
        factor, prior = spectrum.factor, spectrum.factor.prior

        def rotated(X: Array) -> Array:
            """Along the spectrum's directions; then the prior's fit, whose coefficient is 1."""
            Z = factor.basis.restrict(X) if factor.method == "kernel" else X @ spectrum.directions
            return Z if prior is None else np.column_stack([Z, X @ prior])

        self.test = test.mapped(rotated)

    def errors(self, values: Array) -> Errors:
        spectrum, test, z = self.spectrum, self.test, self.spectrum.z
        batches = np.array_split(values, min(len(values), 1 + len(values) * z.size // 10**6))
        coordinates = (spectrum.gain(batch).T[..., None] * z for batch in batches)
        if spectrum.factor.prior is not None:
            coordinates = (np.insert(each, len(z), 1.0, axis=1) for each in coordinates)
        squares = np.vstack([test.squared_error(each) for each in coordinates])
        cancellation = ratio(test.squares[test.features :], squares)
        error = spectrum.rounding_error(values)[:, None] * (1 + np.sqrt(cancellation))
        subtraction = spectrum.factor.epsilon * cancellation if isinstance(test, GramSummary) else 0
        return squares, error + subtraction


@dataclass(frozen=True, eq=False)
class Holdout:
    """Scores penalties on splits. Each training side is centred and scaled by itself.

    Attributes:
        partition: The folds' summaries on the cheapest route.
        iterative: Each side is solved on its rows: they are large and sparse, or a lasso's.
        on_training: Score each fit on its own training side instead.
        l1_ratio: As in `ActiveSetFold`.
    """

    splits: Folds | Splits
    partition: Partition[Summary] | None
    iterative: bool
    on_training: bool = False
    l1_ratio: float = 1.0

    @staticmethod
    def of(
        policy: AccuracyPolicy,
        splits: Folds | Splits,
        partition: Partition[Summary] | None,
        iterative: bool,
    ) -> "Holdout":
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
        """With the form of summary of `whole`; None if a training side is too ill-conditioned."""
        if (folds := self.folds(policy, whole, penalty)) is None:
            return None
        squares, errors = errors_of(folds, values)
        weights = [fold.test.weight for fold in folds]
        return over_folds(squares, weights, errors, folds[0].test.count)

    def folds(self, policy: AccuracyPolicy, whole: Factor, penalty: Penalty) -> list[Fold] | None:
        def fold(sides: Sides) -> Fold | None:
            if (factor := policy.factor_of_part(sides[0], whole, penalty)) is None:
                return None
            test = sides[0] if self.on_training else as_predicted(sides[1], sides[0])
            if not penalty.is_linear:
                return ActiveSetFold(factor, test, penalty, penalty.scales(sides[0]), self.l1_ratio)
            return RidgeFold(factor, test)

        def make() -> list[Fold] | None:
            each: Any = threaded_map if penalty.is_linear and whole.rank > THREADED_RANK else map
            made = list(each(fold, self._sides(policy, whole)))
            return None if None in made else made

        return policy.remember((self, whole, penalty.l1 and penalty.alphas.tobytes()), make)

    def partition_on(self, policy: AccuracyPolicy, whole: Factor) -> Partition[Summary]:
        """The folds' summaries on the route of this factor."""
        form, folds = type(whole.summary), self.splits
        assert isinstance(folds, Folds)
        same = whole.summary.feature_map == policy.source.feature_map
        if self.partition and self.partition.form is form and same:
            return self.partition
        if self.partition and not policy.has_rows:
            centre, parts = whole.summary.feature_map.centre, self.partition.parts.items()
            return replace(self.partition, parts={k: s.to_qr().in_basis(centre) for k, s in parts})
        key = self, form, whole.summary.feature_map.centre
        return policy.remember(key, lambda: Partition.of(policy.rows_of(whole), folds, form))

    def _sides(self, policy: AccuracyPolicy, whole: Factor) -> Iterator[Sides]:
        if isinstance(self.splits, Folds):
            return self.partition_on(policy, whole).sides()
        rows, of = policy.rows_of(whole), type(whole.summary).of
        return ((rows.take(a).reduce(of), rows.take(b).reduce(of)) for a, b in self.splits.pairs)

    def on_rows(self, policy: AccuracyPolicy, penalty: Penalty, values: Array) -> Scores:
        """Of a lasso, with no more training sides in memory than there are threads."""
        pairs = self.splits.listed(policy.rows).pairs
        starts: list[Starts] = policy.remember((self, "starts"), lambda: [{} for _ in pairs])

        def errors(k: int) -> tuple[Array, Array, float]:
            sides = pairs[k][0], pairs[k][0 if self.on_training else 1]
            fold = fold_on_rows(policy, sides, penalty, self.l1_ratio, starts[k])
            return *fold.errors(values), fold.test.weight

        each = zip(*threaded_map(errors, range(len(pairs))), strict=True)
        squares, relative, weights = map(np.array, each)
        return over_folds(squares, weights, relative, len(pairs[0][1]))

    def iterated(self, policy: AccuracyPolicy, penalty: Penalty, alphas: Array) -> Scores:
        """One training side in memory at a time, each solve started from the last."""
        rows, results = policy.rows, []
        assert isinstance(rows, ArrayRows)
        for pair in self.splits.listed(rows).pairs:
            train, test = (SparseSummary.of_rows(rows, side) for side in pair)
            test = train if self.on_training else test
            scales, fitted = penalty.scales(train), policy.as_fitted(train)
            theta, test = np.zeros((rows.targets, len(scales))), test.about(fitted.mean)
            squares, residuals = np.empty((2, len(alphas), rows.targets))
            for k in np.argsort(-alphas):
                for j, objective in enumerate(objectives_of(fitted, penalty.at(alphas[k]), scales)):
                    assert isinstance(objective, SparseObjective)
                    theta[j], residuals[k, j] = solve_roughly(objective, theta[j], SCORES)
                squares[k] = test.squared_error((theta / scales).T)
            results.append((squares, test.weight, residuals))
        squares, weights, residuals = map(np.array, zip(*results, strict=True))
        return over_folds(squares, weights, residuals, test.count)


def errors_of(folds: Sequence[Fold], values: Array) -> Errors:
    """`Fold.errors` for each fold."""
    ridge = isinstance(folds[0], RidgeFold)
    threads = folds[0].test.features > (THREADED_RANK if ridge else THREADED_LASSO)
    # Halves of folds share out more evenly among threads than an odd number of whole ones.
    each: Any = threaded_map if threads else map
    tasks = itertools.product(folds, np.array_split(values, min(1 + threads * ridge, len(values))))
    results = np.concatenate(list(each(lambda task: task[0].errors(task[1]), tasks)), axis=1)
    squares, errors = results.reshape(2, len(folds), len(values), -1)
    return squares, errors
