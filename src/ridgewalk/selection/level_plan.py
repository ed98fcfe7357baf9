"""Validation when a category is eliminated: each training side fits its own levels."""

from dataclasses import dataclass, replace

import numpy as np

from ridgewalk.data.groups import GROUPED_SCALE
from ridgewalk.data.level_scatter import LevelScatter
from ridgewalk.data.levels import LevelSummary
from ridgewalk.data.precision import column_precision
from ridgewalk.data.qr import QRSummary
from ridgewalk.data.rows import Block, Rows
from ridgewalk.data.summary import Summary
from ridgewalk.numerics.arrays import Array, Mask
from ridgewalk.numerics.double_double import DoubleDouble, join
from ridgewalk.numerics.frozen import cached_property
from ridgewalk.numerics.threads import threaded_map
from ridgewalk.selection.evidence import Bands, Evidence, LevelEvidence
from ridgewalk.selection.folds import Folds
from ridgewalk.selection.holdout import Errors, RidgeFold
from ridgewalk.selection.lasso_folds import ActiveSetFold
from ridgewalk.selection.partition import Partition
from ridgewalk.selection.plan import ValidationPlan
from ridgewalk.selection.scores import Scores, over_folds
from ridgewalk.solve.accuracy import AccuracyPolicy
from ridgewalk.solve.elimination import Elimination, LevelPenalty, ReducedSummary
from ridgewalk.solve.penalty import Penalty, PenaltyName
from ridgewalk.solve.problem import Problem

Sides = list[tuple[ReducedSummary, QRSummary]]


def summarize_levels(
    rows: Rows, folds: Folds, form: type[Summary], origin: DoubleDouble
) -> Partition[LevelSummary]:
    def of_block(block: Block) -> Partition[LevelScatter]:
        with np.errstate(all="ignore"):
            precision = column_precision(block.X[:, :-1], min(form.precision_rows, len(block)))
        parts = folds.split(block)
        return Partition({k: LevelScatter.of(part, form, origin, precision) for k, part in parts})

    parts = rows.reduce(of_block, scale=GROUPED_SCALE).parts
    summaries = threaded_map(lambda part: part.summary(rows.feature_map, origin), parts.values())
    return Partition(dict(zip(parts, summaries, strict=True)), folds.forward, folds.untested)


@dataclass(frozen=True, eq=False)
class LevelFolds:
    """The sides of each fold, which are made once for all the plans on these folds.

    Attributes:
        indicators: Those of further absorbed categories, if the user has absorbed this one.
    """

    partition: Partition[LevelSummary]
    indicators: Mask | None

    @cached_property
    def sides(self) -> list[tuple[LevelSummary, LevelSummary]]:
        return list(self.partition.sides())

    @cached_property
    def _fitted(self) -> list[tuple[Elimination, LevelSummary]]:
        whole = self.partition
        # A level that is in one fold alone is never looked up, so it need not be merged.
        folds = np.bincount(np.concatenate([part.levels for part in whole.parts.values()]))
        parts = {k: part.pooled(folds[part.levels] == 1) for k, part in whole.parts.items()}
        trains = (train for train, _ in replace(whole, parts=parts).sides())

        fitted = (Elimination(train, LevelPenalty(0.0), 0.0) for train in trains)
        return list(zip(fitted, map(whole.parts.__getitem__, whole.tested), strict=True))

    @cached_property
    def absorbed(self) -> Sides:
        """What free levels leave of both sides, whatever the other terms' penalty."""
        return [(levels.reduced, levels.held_out(test)) for levels, test in self._fitted]

    @cached_property
    def within(self) -> Sides | None:
        """The same with a level that is only held out fitted there. None if there is none."""
        if self.indicators is None:
            return None
        tests = [levels.held_out_within(test, self.indicators) for levels, test in self._fitted]
        pairs = zip(self.absorbed, tests, strict=True)
        return [(train, own or test) for (train, test), own in pairs] if any(tests) else None


@dataclass(frozen=True, eq=False, kw_only=True)
class LevelPlan(ValidationPlan):
    """`problem` is what the levels leave at its own alpha, and `method` names the folds."""

    folds: LevelFolds
    levels: Elimination
    within: Sides | None = None  # to score on, in place of the folds' own

    @staticmethod
    def on(
        problem: Problem,
        varies: PenaltyName,
        folds: Folds,
        penalty: LevelPenalty,
        origin: Array,
        indicators: Mask | None,
    ) -> "LevelPlan":
        """For a problem whose rows have levels. `origin` is a typical row of X and then y."""
        policy = problem.policy
        # Powers can be centred beside an intercept, but the levels' evidence takes them as given.
        centred = not penalty.weight or (policy.fit_intercept and not penalty.band)
        centre = tuple(origin[:-1].tolist()) if centred else None
        rows = policy.rows.with_features(problem.feature_map.about(centre))
        point = rows.feature_map.exactly(origin[None, :-1])[0]
        point = join([point, DoubleDouble.of(origin[-1:])], axis=0)

        def attempt(form: type[Summary]) -> tuple[LevelPlan, AccuracyPolicy]:
            partition = summarize_levels(rows, folds, form, point)
            levels = Elimination(partition.total(), penalty, 0.0, policy.fit_intercept)
            plan = LevelPlan(
                problem, varies, folds.name, folds=LevelFolds(partition, indicators), levels=levels
            )
            plan = plan.at(problem.penalty)
            return plan, plan.problem.policy

        return policy.without_corrections(attempt)

    def at(self, penalty: Penalty) -> "LevelPlan":
        levels = replace(self.levels, alpha=penalty.alphas.item())
        if levels.absorbed and self.levels.absorbed:
            levels = self.levels  # which has done the work
        return replace(
            self, problem=self._problem(levels.reduced, levels.absorbed, penalty), levels=levels
        )

    def with_bands(self, bands: Bands, alphas: Array) -> "LevelPlan":
        own = self.levels.penalty
        own = replace(own, weight=alphas[-1] / alphas[0]) if own.band else own
        plan = replace(self, levels=replace(self.levels, penalty=own))
        return plan.at(bands.penalty(self.problem.penalty, alphas))

    def grid(self, per_decade: int) -> Array:
        own = self.problem.alpha or 1.0
        return own * np.logspace(-2, 3, 6) if self.costly else super().grid(per_decade)

    def _problem(self, reduced: ReducedSummary, absorbed: bool, penalty: Penalty) -> Problem:
        intercept = self.levels.intercept or absorbed
        policy = replace(self.problem.policy.on(reduced), fit_intercept=intercept)
        return Problem.of(policy, penalty, notation=self.problem.notation)

    @property
    def name(self) -> str:
        return str(self.method) + ", within levels" * bool(self.within)

    @cached_property
    def for_choice(self) -> "LevelPlan":
        """The errors of a new level are mostly its effect. Slopes that were chosen to lessen those
        would take in the very differences between levels that absorbing is meant to leave out."""
        return replace(self, within=within) if (within := self.folds.within) else self

    @property
    def costly(self) -> bool:
        return bool(self.levels.penalty.weight)

    def evidence(self, bands: Bands) -> Evidence:
        if not self.levels.penalty.band:
            return super().evidence(bands)
        scales = self.problem.penalty.scales(self.problem.summary)
        return LevelEvidence(self.levels.summary, scales, bands, self.levels.intercept)

    def score(self, values: Array) -> Scores:
        if self.costly:
            each = [self._errors_under_penalty(*sides, values) for sides in self.folds.sides]
        else:
            pairs = self.within or self.folds.absorbed
            each = [self._errors(*sides, True, values) for sides in pairs]
        squares, errors = np.array(each).swapaxes(0, 1)
        tests = [self.partition.parts[k] for k in self.partition.tested]
        return over_folds(squares, [test.weight for test in tests], errors, tests[0].count)

    def _errors_under_penalty(
        self, train: LevelSummary, test: LevelSummary, values: Array
    ) -> Errors:
        """What penalised levels leave differs for each value."""

        def errors(value: Array) -> Errors:
            levels = replace(self.levels, summary=train, alpha=self._penalty(value).alphas.item())
            return self._errors(levels.reduced, levels.held_out(test), levels.absorbed, value)

        squares, relative = np.concatenate([errors(one) for one in values[:, None]], axis=1)
        return squares, relative

    def _errors(
        self, train: ReducedSummary, test: QRSummary, absorbed: bool, values: Array
    ) -> Errors:
        side, penalty = self._problem(train, absorbed, self.problem.penalty), self._penalty(values)
        factor = side.policy.factor(penalty)
        test = test.in_basis(factor.summary.feature_map.centre)
        if penalty.l1:
            return ActiveSetFold(factor, test, penalty, side.scales).errors(values)
        return RidgeFold(factor, test).errors(values)

    def _penalty(self, values: Array) -> Penalty:
        own = self.problem.penalty
        return own.at(l1=float(values.any())) if self.varies == "l1" else own.at(values)

    @property
    def partition(self) -> Partition[LevelSummary]:
        return self.folds.partition

    def merged(self, count: int) -> "LevelPlan":
        """With at most so many folds."""
        merged = self.partition.merged(count)
        if merged is self.partition:
            return self
        return replace(self, folds=replace(self.folds, partition=merged))

    def without(self, fold: int) -> "LevelPlan":
        """The plan for the rows that this fold is predicted from."""
        rest = self.partition.training(fold)
        train, _ = self.folds.sides[self.partition.tested.index(fold)]
        levels = replace(self.levels, summary=train)
        folds = replace(self.folds, partition=rest)
        return replace(self, folds=folds, levels=levels).at(self.problem.penalty)
