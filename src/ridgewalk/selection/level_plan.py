"""Validation when a category is eliminated: each training side fits its own levels."""

from dataclasses import dataclass, replace

import numpy as np

from ridgewalk.data.features import Identity
from ridgewalk.data.gram import GramSummary
from ridgewalk.data.groups import GROUPED_SCALE, GroupSums
from ridgewalk.data.levels import LevelSummary, split_levels
from ridgewalk.data.precision import column_precision
from ridgewalk.data.rows import Block, Rows
from ridgewalk.data.summary import Summary
from ridgewalk.numerics.arrays import Array, Indices
from ridgewalk.numerics.double_double import DoubleDouble, join
from ridgewalk.numerics.frozen import cached_property
from ridgewalk.selection.evidence import Bands, Evidence, LevelEvidence
from ridgewalk.selection.folds import Folds
from ridgewalk.selection.holdout import Errors, RidgeFold
from ridgewalk.selection.lasso_folds import ActiveSetFold
from ridgewalk.selection.partition import Partition
from ridgewalk.selection.plan import ValidationPlan
from ridgewalk.selection.scores import Scores, over_folds
from ridgewalk.solve.accuracy import AccuracyPolicy
from ridgewalk.solve.elimination import Elimination, LevelPenalty
from ridgewalk.solve.penalty import Penalty, PenaltyName
from ridgewalk.solve.problem import Problem


def summarize_levels(
    rows: Rows, folds: Folds, form: type[Summary], origin: DoubleDouble
) -> Partition[LevelSummary]:
    """In two passes: for the mean of each level in each fold, and for the scatter about it."""
    features, p = rows.feature_map, rows.feature_map.size

    def cells(block: Block) -> tuple[Indices, Array, Array]:
        X, levels = split_levels(block.X)
        X = replace(block, X=X).centred(origin[:p], exact=True)
        return levels * folds.count + folds.label(block), X, block.y - origin.high[p]

    def totals(block: Block) -> GroupSums:
        own, X, y = cells(block)
        return GroupSums.of(own, [*X.T, *y.T, np.ones(len(block))], block.weights)

    keys, sums = rows.reduce(totals, scale=GROUPED_SCALE).total()
    weights, means = sums[:, -1].copy(), sums[:, :-1]
    means /= weights[:, None]
    position = np.zeros(keys[-1] + 1, np.int32)
    position[keys] = np.arange(len(keys))

    def scatter(block: Block) -> Partition[Summary]:
        own, X, y = cells(block)
        found = position.take(own).astype(np.intp)
        for column, mean in zip([*X.T, *y.T], means.T, strict=True):
            column -= mean.take(found)
        deviations = replace(block, X=X, y=y, feature_map=Identity(p))
        by_key = replace(folds, label=lambda _: own % folds.count)
        with np.errstate(all="ignore"):
            precision = column_precision(block.X[:, :-1], min(form.precision_rows, len(block)))
        parts = Partition.of_block(deviations, by_key, form).parts
        return Partition({fold: replace(part, precision=precision) for fold, part in parts.items()})

    def of_fold(fold: int, part: Summary) -> LevelSummary:
        root, own = part.to_qr(), np.flatnonzero(keys % folds.count == fold)
        within = np.block([[root.R, root.qty], [np.zeros(p), np.sqrt(root.rss)]])
        by_level = keys[own] // folds.count, weights[own], means[own]
        return LevelSummary(features, part.count, origin, within, squared, precision, *by_level)

    parts = (partition := rows.reduce(scatter, scale=GROUPED_SCALE)).parts
    squared, precision = form is GramSummary, partition.total().precision
    return Partition({fold: of_fold(fold, part) for fold, part in parts.items()}, folds.forward)


@dataclass(frozen=True, eq=False, kw_only=True)
class LevelPlan(ValidationPlan):
    """`problem` is what the levels leave at its own alpha, and `method` names the folds."""

    partition: Partition[LevelSummary]
    levels: Elimination

    @staticmethod
    def on(
        problem: Problem, varies: PenaltyName, folds: Folds, penalty: LevelPenalty, origin: Array
    ) -> "LevelPlan":
        """For a problem whose rows have levels. `origin` is a typical row of X and then y."""
        policy, centre = problem.policy, None if penalty.weight else tuple(origin[:-1].tolist())
        rows = policy.rows.with_features(problem.feature_map.about(centre))
        point = rows.feature_map.exactly(origin[None, :-1])[0]
        point = join([point, DoubleDouble.of(origin[-1:])], axis=0)

        def attempt(form: type[Summary]) -> tuple[LevelPlan, AccuracyPolicy]:
            partition = summarize_levels(rows, folds, form, point)
            levels = Elimination(partition.total(), penalty, 0.0, policy.fit_intercept)
            plan = LevelPlan(problem, varies, folds.name, partition=partition, levels=levels)
            plan = plan.at(problem.penalty)
            return plan, plan.problem.policy

        return policy.without_corrections(attempt)

    def at(self, penalty: Penalty) -> "LevelPlan":
        levels = replace(self.levels, alpha=penalty.alphas.item())
        if levels.absorbed and self.levels.absorbed:
            levels = self.levels  # which has done the work
        return replace(self, problem=self._problem(levels, penalty), levels=levels)

    def with_bands(self, bands: Bands, alphas: Array) -> "LevelPlan":
        own = self.levels.penalty
        own = replace(own, weight=alphas[-1] / alphas[0]) if own.band else own
        plan = replace(self, levels=replace(self.levels, penalty=own))
        return plan.at(bands.penalty(self.problem.penalty, alphas))

    def grid(self, per_decade: int) -> Array:
        own = self.problem.alpha or 1.0
        return own * np.logspace(-2, 3, 6) if self.costly else super().grid(per_decade)

    def _problem(self, levels: Elimination, penalty: Penalty) -> Problem:
        intercept = levels.intercept or levels.absorbed
        policy = replace(self.problem.policy.on(levels.reduced), fit_intercept=intercept)
        return Problem.of(policy, penalty, notation=self.problem.notation)

    @property
    def name(self) -> str:
        return str(self.method)

    @property
    def costly(self) -> bool:
        return bool(self.levels.penalty.weight)

    def evidence(self, bands: Bands) -> Evidence:
        if not self.levels.penalty.band:
            return super().evidence(bands)
        scales = self.problem.penalty.scales(self.problem.summary)
        return LevelEvidence(self.levels.summary, scales, bands, self.levels.intercept)

    def score(self, values: Array) -> Scores:
        squares, errors = np.array([self._errors(*side, values) for side in self._sides]).swapaxes(
            0, 1
        )
        tests = [test for _, test in self._sides]
        return over_folds(squares, [test.weight for test in tests], errors, tests[0].count)

    @cached_property
    def _sides(self) -> list[tuple[LevelSummary, LevelSummary]]:
        return list(self.partition.sides())

    def _errors(self, train: LevelSummary, test: LevelSummary, values: Array) -> Errors:
        def errors(values: Array) -> Errors:
            own = self.problem.penalty
            penalty = own.at(l1=float(values.any())) if self.varies == "l1" else own.at(values)
            levels = replace(self.levels, summary=train, alpha=float(penalty.alphas[0]))
            side = self._problem(levels, own)
            factor = side.policy.factor(penalty)
            left = levels.held_out(test, factor.summary.feature_map.centre)
            fold = (
                ActiveSetFold(factor, left, penalty, side.scales)
                if penalty.l1
                else RidgeFold(factor, left)
            )
            return fold.errors(values)

        if not self.costly:
            return errors(values)
        squares, relative = np.concatenate([errors(one) for one in values[:, None]], axis=1)
        return squares, relative

    def without(self, fold: int) -> "LevelPlan":
        """The plan for the rows that this fold is predicted from."""
        rest = self.partition.training(fold)
        plan = replace(self, partition=rest, levels=replace(self.levels, summary=rest.total()))
        return plan.at(self.problem.penalty)
