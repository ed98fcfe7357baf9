"""The validation of elastic nets: one grid of strengths for each mix of the two penalties."""

from dataclasses import dataclass, replace

import numpy as np

from ridgewalk.numerics.arrays import Array
from ridgewalk.selection.holdout import Holdout
from ridgewalk.selection.plan import ValidationPlan
from ridgewalk.selection.scores import Scores, at_worst


@dataclass(frozen=True, eq=False, kw_only=True)
class MixesPlan(ValidationPlan):
    """Its scores have a column for each l1_ratio, where a plan's usually have one for each target.

    Attributes:
        plans: One for each l1_ratio. They share the folds and their summaries.
        divisors: Each plan scores the values over its own, which are scikit-learn's alphas.
        equal_folds: Choose by the plain mean of the folds' errors, whatever their weights.
    """

    plans: list[ValidationPlan]
    divisors: Array
    equal_folds: bool

    @staticmethod
    def over(plan: ValidationPlan, ratios: Array, divisors: Array, equal: bool) -> "MixesPlan":
        folds = plan.method
        assert isinstance(folds, Holdout)
        plans = [replace(plan, method=replace(folds, l1_ratio=ratio)) for ratio in ratios.tolist()]
        return MixesPlan(
            plan.problem, "l1", folds, plans=plans, divisors=divisors, equal_folds=equal
        )

    def score(self, values: Array) -> Scores:
        each = [plan.score(values / by) for plan, by in zip(self.plans, self.divisors, strict=True)]

        def side_by_side(field: str) -> Array:
            return np.stack([getattr(scores, field).mean(axis=-1) for scores in each], axis=-1)

        mse, se, error, by_fold = map(side_by_side, ("mse", "se", "relative_error", "by_fold"))
        criterion = at_worst(by_fold.mean(axis=1), error) if self.equal_folds else None
        return Scores(mse, se, error, criterion, by_fold)
