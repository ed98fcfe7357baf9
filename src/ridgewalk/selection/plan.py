"""The one place where `cv` becomes a way to score penalties."""

import functools
import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ridgewalk.data.array_rows import ArrayRows
from ridgewalk.data.gram import GramSummary
from ridgewalk.data.summary import Summary
from ridgewalk.errors import InputError
from ridgewalk.numerics.arrays import Array
from ridgewalk.numerics.frozen import cached_property
from ridgewalk.numerics.threads import blas_for
from ridgewalk.options import check_choice
from ridgewalk.selection.criteria import evidence, gcv, ridge_spectrum
from ridgewalk.selection.evidence import Bands, DenseEvidence, Evidence
from ridgewalk.selection.folds import Folds, Splits, splits_of
from ridgewalk.selection.grid import ridge_grid
from ridgewalk.selection.holdout import Holdout
from ridgewalk.selection.leave_one_out import leave_one_out
from ridgewalk.selection.partition import Partition
from ridgewalk.selection.scores import Scores
from ridgewalk.selection.training import training_error
from ridgewalk.solve.accuracy import SCORES
from ridgewalk.solve.factor import Factor
from ridgewalk.solve.lasso_route import is_on_rows, sparse_for_lasso
from ridgewalk.solve.penalty import Penalty, PenaltyName
from ridgewalk.solve.problem import Problem
from ridgewalk.solve.solution import Solution
from ridgewalk.solve.solvers import solve
from ridgewalk.solve.spectrum import Spectrum

CRITERIA = {"loo": "leave-one-out", "gcv": "GCV", "evidence": "evidence"}
DEFAULT_FOLDS = 5  # where leave-one-out has no closed form
INACCURATE = 1e-3  # a score with more relative rounding error than this is not to be relied on


def uses_splits(
    cv: Any, *, lasso: bool, grouped: bool, sparse: bool = False, bounded: bool = False
) -> bool:
    """Whether `cv` stands for folds or splits. None does where no closed form applies."""
    possible = {
        f"The lasso cannot be validated by {cv}.": lasso,
        f"--cv {cv} would ignore the groups or times.": grouped,
        f"Large sparse data cannot be validated by {cv}.": sparse,
        f"A fit under bounds cannot be validated by {cv}.": bounded,
    }
    obstacles = [reason for reason, applies in possible.items() if applies]
    if not isinstance(cv, str):
        return cv is not None or bool(obstacles)
    if cv not in CRITERIA:
        raise InputError(f"--cv is {cv!r}. Give a number of folds, loo, gcv or evidence.")
    if obstacles:
        raise InputError(f"{obstacles[0]} Give a number of folds.")
    return False


def check_varies(problem: Problem, varies: PenaltyName) -> None:
    check_choice(varies, "penalty", ("alpha", "l1"))
    if varies == "alpha" and problem.l1:
        raise InputError(
            f"Cannot vary penalty={varies!r} with l1={problem.l1:g}. "
            "Vary 'alpha' on a problem with no l1, or vary 'l1'."
        )


@dataclass(frozen=True, eq=False)
class ValidationPlan:
    """How values of one penalty are scored.

    Attributes:
        problem: The caller's; or its equal, with the summary that the folds' pass has made.
        method: A key of `CRITERIA`, or the splits.
        on_training: Score each fit on the rows that it was fitted to; see `training`.
    """

    problem: Problem
    varies: PenaltyName
    method: str | Holdout
    on_training: bool = False

    @staticmethod
    def of(
        problem: Problem,
        cv: Any,
        varies: PenaltyName | None = None,
        groups: Any = None,
        seed: int = 0,
        partition: Partition[Summary] | None = None,
    ) -> "ValidationPlan":
        """By default l1 varies if there is one. `partition` has the folds' summaries, if made."""
        usual: PenaltyName = "l1" if problem.l1 else "alpha"
        varies, policy = usual if varies is None else varies, problem.policy
        check_varies(problem, varies)
        sparse = policy.iterative and varies == "alpha"
        grouped, bounded = groups is not None, problem.penalty.bounds is not None
        if not uses_splits(
            cv, lasso=varies == "l1", grouped=grouped, sparse=sparse, bounded=bounded
        ):
            return ValidationPlan(problem, varies, cv or "loo")
        splits: Folds | Splits = cv
        if not isinstance(cv, Folds | Splits):
            default = min(DEFAULT_FOLDS, max(problem.rows.count, 2))
            splits = splits_of(problem.rows, default if cv is None else cv, groups, seed)
            if varies == "l1" and isinstance(problem.rows, ArrayRows) and is_on_rows(problem):
                problem = sparse_for_lasso(problem.with_penalty(l1=problem.l1 or 1.0))
                return ValidationPlan(problem, varies, Holdout(splits, None, True))
        holdout = Holdout.of(policy, splits, partition, iterative=sparse)
        merged = holdout.partition is not None and policy.has_rows and policy.form is GramSummary
        first_pass = holdout.partition.total() if holdout.partition and merged else None
        return ValidationPlan(problem.on(policy.source, first_pass), varies, holdout)

    @property
    def name(self) -> str:
        return CRITERIA[self.method] if isinstance(self.method, str) else self.method.splits.name

    @cached_property
    def for_choice(self) -> "ValidationPlan":
        """The plan by whose errors a penalty or a degree is chosen."""
        return self

    @property
    def costly(self) -> bool:
        """Whether each value of alpha takes a solve of its own in each fold."""
        return self.problem.policy.iterative

    def at(self, penalty: Penalty) -> "ValidationPlan":
        """For the same rows under another penalty."""
        return replace(self, problem=self.problem.under(self.problem.policy, penalty))

    @property
    def unpenalized(self) -> "ValidationPlan":
        """For least squares on the same rows."""
        return replace(self.at(self.problem.penalty.at(0, 0)), varies="alpha")

    def solution_at(self, value: Any) -> Solution:
        """Of all the rows, at a value that has been scored."""
        problem = self.problem.with_penalty(**{self.varies: value})
        by_spectrum = self.method in CRITERIA and not problem.penalty.is_zero
        return solve(problem, self.spectrum if by_spectrum else None)

    @cached_property
    def spectrum(self) -> Spectrum:
        return ridge_spectrum(self.problem)

    def with_bands(self, bands: Bands, alphas: Array) -> "ValidationPlan":
        return self.at(bands.penalty(self.problem.penalty, alphas))

    def grid(self, per_decade: int) -> Array:
        """The values of alpha that a search starts with."""
        return ridge_grid(self.problem, per_decade)

    def evidence(self, bands: Bands) -> Evidence:
        problem = self.problem
        least = bands.penalty(problem.penalty, np.full(bands.count, np.finfo(float).tiny))
        factor = problem.policy.factor(least, SCORES, as_given=True)
        return DenseEvidence(factor, problem.scales, bands)

    @property
    def training(self) -> "ValidationPlan":
        """The same fits, scored on their own training rows. GCV has one fit, to all the rows."""
        method = self.method
        method = method if isinstance(method, str) else replace(method, on_training=True)
        return replace(self, method=method, on_training=True)

    @property
    def errors_name(self) -> str:
        """The evidence chooses a penalty, but has no held-out errors of its own."""
        policy = self.problem.policy
        in_memory = policy.has_rows and policy.rows.in_memory
        return self.name if self.method != "evidence" else CRITERIA["loo" if in_memory else "gcv"]

    def score(self, values: Array) -> Scores:
        """At these values of the penalty, in the problem's convention, each by its own route."""
        policy, penalty = self.problem.policy, self.problem.penalty
        values = values * self.problem.penalty_scale(self.varies)
        if self.varies == "alpha":
            groups = policy.split(whole := penalty.at(values))
            penalties = [whole] if len(groups) == 1 else [whole.at(values[each]) for each in groups]
        else:  # with no penalty left, this is least squares
            plain = (values == 0) & (not penalty.alphas.any())
            groups = [np.flatnonzero(which) for which in (plain, ~plain) if which.any()]
            penalties = [penalty.at(l1=1.0 * (not plain[group[0]])) for group in groups]
        with blas_for(self.problem.size):
            parts = list(map(self._score, penalties, (values[group] for group in groups)))
        scores = functools.reduce(Scores.joined, parts)
        scores = scores if len(parts) == 1 else scores.take(np.argsort(np.concatenate(groups)))
        if self.method != "evidence":
            return scores
        return scores._replace(criterion=evidence(self.spectrum, values))

    def score_own(self) -> Scores:
        """One row: at the problem's own penalty, which for alpha may differ by target."""
        problem = self.problem
        scores = self.score(
            np.array([problem.l1]) if self.varies == "l1" else problem.stated.alphas
        )
        mse, se, error = (each.diagonal()[None] if len(each) > 1 else each for each in scores[:3])
        return Scores(mse, se, error)

    def own_error(self) -> tuple[float, float] | None:
        """Its mse and standard error for one target; None where rounding would decide them."""
        mse, se, error = (each.item() for each in self.score_own()[:3] if each is not None)
        return None if self.is_inaccurate(mse, error) else (mse, se)

    def is_inaccurate(self, mse: float, relative_error: float) -> bool:
        return relative_error > INACCURATE and mse > self.exact_fit_mse

    @property
    def exact_fit_mse(self) -> float:
        """An error below this, a relative 1e-10 of the target, has no digits to be doubtful of."""
        return 1e-20 * float(self.problem.fitted_summary.sd[self.problem.size :].max()) ** 2

    def _score(self, penalty: Penalty, values: Array) -> Scores:
        """A lasso's `penalty` has l1 = 1, which the values multiply."""
        policy, method = self.problem.policy, self.method
        if isinstance(method, Holdout) and method.iterative and not penalty.is_linear:
            return method.on_rows(policy, penalty, values)
        if isinstance(method, Holdout) and method.iterative and policy.iterative:
            return method.iterated(policy, penalty, values)

        def attempt(factor: Factor) -> tuple[Scores | None, float]:
            if isinstance(method, Holdout):
                scores = method.scores(policy, factor, penalty, values)
            elif self.on_training:
                loo = self.errors_name == CRITERIA["loo"]
                scores = training_error(policy, factor, values, loo=loo)
            elif self.errors_name == CRITERIA["gcv"]:
                scores = gcv(policy.spectrum(factor), values)
            else:
                scores = leave_one_out(policy, factor, penalty)
            return scores, math.inf if scores is None else float(scores.relative_error.max())

        return policy.reliable(penalty, attempt)
