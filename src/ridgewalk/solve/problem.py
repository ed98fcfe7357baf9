"""A regression problem: data, and one objective on them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ridgewalk.data.array_rows import array_rows
from ridgewalk.data.features import FeatureMap
from ridgewalk.data.inputs import as_numbers, check_penalties
from ridgewalk.data.polynomial import polynomial
from ridgewalk.data.rows import Block, Rows
from ridgewalk.data.sparse import SparseSummary
from ridgewalk.data.summary import Summary
from ridgewalk.errors import InputError, warn
from ridgewalk.numerics.arrays import Array, to_host
from ridgewalk.numerics.frozen import Frozen, cached_property
from ridgewalk.options import check_count, check_number
from ridgewalk.solve.accuracy import COEFFICIENTS, AccuracyPolicy, summarize_once
from ridgewalk.solve.curvature import Curvature
from ridgewalk.solve.factor import Factor
from ridgewalk.solve.objective import Objective, SparseObjective, objectives_of
from ridgewalk.solve.penalty import Penalty
from ridgewalk.solve.solution import Solution
from ridgewalk.solve.solvers import solve

SMALL_PROBLEM = 1_000_000  # cells: up to here, the rows are copied and checked at once


@dataclass(frozen=True, init=False, eq=False, repr=False)
class Problem(Frozen):
    """Minimise J(θ, b) = [Σ w(y − b − x·θ)² + alpha·‖θ‖²] / (2Σw) + l1·‖θ‖₁.

    θ holds the slopes only, of standardised features if `standardize`; b is never penalised and
    is always at its best. A problem cannot be changed: `with_penalty` and `with_degree` make new
    ones. Over a million cells, or sparse, X and y are not copied, so leave them as they are.

    Args:
        X: (rows, columns), or a vector for one column. NumPy, SciPy sparse or a device array.
        y: (rows,), or (rows, targets).
        alpha: The ridge penalty, as in scikit-learn's `Ridge`; or one for each target.
        l1: The lasso penalty, which is the alpha of scikit-learn's `Lasso`.
        degree: Expand X into polynomial features up to this degree.
        sample_weight: One for each row. A weight of 0 deletes the row.
        unpenalized: Positions of features that neither penalty applies to.

    Examples:
        >>> problem = Problem([0, 1, 2, 3], [1, 2, 5, 10], degree=2)
        >>> problem.solve().coef.round(12) + 0
        array([0., 1.])
    """

    policy: AccuracyPolicy
    penalty: Penalty
    one_target: bool  # y was a vector, so results have no axis of targets
    solved: Solution | None  # from rows that are gone

    def __init__(
        self,
        X: Any,
        y: Any,
        alpha: ArrayLike = 0.0,
        l1: float = 0.0,
        fit_intercept: bool = True,
        standardize: bool = False,
        degree: int = 1,
        sample_weight: ArrayLike | None = None,
        *,
        unpenalized: Sequence[int] = (),
    ) -> None:
        y = as_numbers(y, "y")
        rows = array_rows(X, y, sample_weight, degree)
        size = rows.feature_map.size
        small = rows.X.shape[0] * size <= SMALL_PROBLEM
        free = tuple(check_count(j, "unpenalized", least=0, most=size - 1) for j in unpenalized)
        penalty = checked_penalty(alpha, l1, standardize, free)
        policy = AccuracyPolicy(rows.copy() if small else rows, bool(fit_intercept))
        self._pose(policy, penalty, y.ndim == 1)
        if small:
            self.summary.check_range()

    def _pose(
        self, policy: AccuracyPolicy, penalty: Penalty, one: bool, solved: Solution | None = None
    ) -> Problem:
        if len(penalty.alphas) not in (1, targets := policy.source.targets):
            raise InputError(
                f"There are {len(penalty.alphas)} alphas for {targets} target(s). "
                "Give one alpha, or one for each target."
            )
        self.__setstate__(dict(policy=policy, penalty=penalty, one_target=one, solved=solved))
        return self

    @classmethod
    def of(cls, policy: AccuracyPolicy, penalty: Penalty, one_target: bool = True) -> Problem:
        return cls.__new__(cls)._pose(policy, penalty, one_target)

    @classmethod
    def from_summary(
        cls,
        summary: Summary,
        alpha: ArrayLike = 0.0,
        l1: float = 0.0,
        fit_intercept: bool = True,
        standardize: bool = False,
    ) -> Problem:
        """The problem on rows that are no longer at hand; see `summarize`."""
        policy = AccuracyPolicy(summary.to_qr(), bool(fit_intercept))
        return cls.of(policy, checked_penalty(alpha, l1, standardize), summary.targets == 1)

    def on(self, source: Rows | Summary, first_pass: Summary | None = None) -> Problem:
        return self.of(self.policy.on(source, first_pass), self.penalty, self.one_target)

    def with_penalty(self, alpha: ArrayLike | None = None, l1: float | None = None) -> Problem:
        """The same data under another penalty, without another pass over the rows."""
        alphas = None if alpha is None else check_penalties(alpha, "alpha")
        penalty = self.penalty.at(alphas, None if l1 is None else check_number(l1, "l1"))
        return self.of(self.policy, penalty, self.one_target)

    def with_degree(self, degree: int) -> Problem:
        """The same rows and penalty at another degree. Unpenalised terms stay so where present."""
        now = self.feature_map
        features = polynomial(now.width, now.columns, degree, getattr(now, "raised", None))
        return self.on(self.rows.with_features(features))

    def without_rows(self) -> Problem:
        """The same problem and solution with no hold on X and y, to be kept inside a model."""
        if self.policy.iterative:
            raise InputError("A large sparse problem has no summary but its rows. Keep them.")
        summary = self.policy.summary_behind(self.policy.factor(self.penalty, COEFFICIENTS))
        policy = self.policy.on(summary.to_qr())
        return Problem.__new__(Problem)._pose(policy, self.penalty, self.one_target, self.solution)

    def densified(self) -> Problem:
        if not self.policy.iterative:
            return self
        return self.of(replace(self.policy, dense=True), self.penalty, self.one_target)

    @property
    def rows(self) -> Rows:
        return self.policy.rows

    @property
    def feature_map(self) -> FeatureMap:
        return self.policy.source.feature_map.about(None)

    @cached_property
    def size(self) -> int:
        return self.policy.source.feature_map.size

    @cached_property
    def summary(self) -> Summary:
        return self.policy.summary

    @property
    def fitted_summary(self) -> Summary:
        if self.policy.fit_intercept:
            return self.summary
        return self.policy.remember("about the origin", lambda: self.policy.as_fitted(self.summary))

    @property
    def alphas(self) -> Array:
        return self.penalty.alphas

    @property
    def l1(self) -> float:
        """The lasso penalty."""
        return self.penalty.l1

    @property
    def alpha(self) -> Any:
        """The ridge penalty: a float, or an array with one for each target."""
        return float(self.alphas[0]) if len(self.alphas) == 1 else self.alphas

    @property
    def names(self) -> tuple[str, ...]:
        """The name of each feature."""
        return self.feature_map.names

    @property
    def means(self) -> Array:
        """What is subtracted from each feature: its weighted mean, or 0 with no intercept."""
        return np.array(self.fitted_summary.mean.high[: self.size])

    @property
    def scales(self) -> Array:
        """What each feature is divided by: its standard deviation if `standardize`, else 1."""
        return self.penalty.scales(self.summary)

    @property
    def features(self) -> Array:
        """The expanded, centred and scaled matrix, built on request. Rows of weight 0 are gone."""
        rows, mean, scales = self.rows, self.fitted_summary.mean[: self.size], self.scales
        if not rows.in_memory:
            return np.asarray(rows.collect(lambda block: block.centred(mean, exact=True)) / scales)
        features = np.empty((rows.count, len(scales)))

        def fill(block: Block) -> int:
            part = features[block.position[0] : block.position[-1] + 1]
            np.divide(to_host(block.centred(mean, exact=True)), scales, out=part)
            return len(block)

        rows.reduce(fill)
        return features

    def _factor_of_the_cost(self) -> Factor:
        factor = self.policy.factor(self.penalty, COEFFICIENTS, as_given=True)
        return self.policy.resolved(factor, self.penalty)

    def dense_objectives(self) -> list[Objective]:
        return objectives_of(self._factor_of_the_cost(), self.penalty, self.scales)

    @cached_property
    def objectives(self) -> list[Objective]:
        if isinstance(summary := self.fitted_summary, SparseSummary):
            return objectives_of(summary, self.penalty, self.scales)
        return self.dense_objectives()

    def check_one_target(self) -> None:
        if (targets := self.policy.source.targets) > 1:
            raise InputError(f"This works on one target, and y has {targets}. Pass one column.")

    @property
    def objective(self) -> Objective:
        """J as a few small arrays, for one target."""
        self.check_one_target()
        return self.objectives[0]

    def cost(self, theta: ArrayLike) -> Any:
        """J at θ, or at each of a stack. Several targets have a row of θ and a cost each."""
        return self._evaluate(Objective.cost, theta, axis=-1)[()]

    def gradient(self, theta: ArrayLike) -> Array:
        """∇J, shaped like θ. At a corner of the l1 term, the shortest subgradient."""
        return self._evaluate(Objective.gradient, theta, axis=-2)

    def _evaluate(
        self, function: Callable[[Objective, Array], Array], theta: ArrayLike, axis: int
    ) -> Array:
        theta = np.asarray(as_numbers(theta, "theta"), np.float64)
        p, each = self.size, self.objectives
        if self.one_target and p > 1 and theta.shape == (p, 1):  # a column, as textbooks write it
            value = function(each[0], theta[:, 0])
            return value[:, None] if value.ndim else np.asarray(value)
        shape = (p,) if self.one_target else (len(each), p)
        if theta.shape[-len(shape) :] != shape:
            raise InputError(
                f"theta has shape {theta.shape}. Give {shape}: the slopes, without the intercept."
            )
        if self.one_target:
            return np.asarray(function(each[0], theta))
        return np.stack([function(o, theta[..., k, :]) for k, o in enumerate(each)], axis=axis)

    def solve(self) -> Solution:
        """The exact minimiser. With dependent columns at alpha 0, the one of least norm."""
        warn(self.solution.notes)
        return self.solution

    @cached_property
    def solution(self) -> Solution:
        return self.solved or solve(self)

    @cached_property
    def curvature(self) -> Curvature:
        """The Hessian's eigenvalues, the stable limit, and the best rate and momentum."""
        if isinstance(objective := self.objective, SparseObjective):
            return Curvature.of_sparse(objective)
        factor = self._factor_of_the_cost()
        if not factor.penalized.all() and np.ptp(objective.ridge) == 0:  # l1 does not bend it
            factor = self.policy.factor(self.penalty.at(0, 0), COEFFICIENTS, as_given=True)
        return Curvature.of(objective, self.policy.spectrum(factor), self.scales)

    def __repr__(self) -> str:
        return (
            f"Problem(rows={self.policy.source.count:,}, features={self.size}, "
            f"alpha={self.alpha}, l1={self.l1}, fit_intercept={self.policy.fit_intercept}, "
            f"standardize={self.penalty.standardize})"
        )


def checked_penalty(
    alpha: ArrayLike, l1: float, standardize: bool, unpenalized: tuple[int, ...] = ()
) -> Penalty:
    alphas = check_penalties(alpha, "alpha")
    return Penalty(alphas, check_number(l1, "l1"), bool(standardize), unpenalized)


def summarize(X: Any, y: Any, sample_weight: ArrayLike | None = None, degree: int = 1) -> Summary:
    """Reduce rows to a `Summary`, as accurate as QR, to `save`, add to others, and solve.

    Examples:
        >>> whole = summarize([0, 1], [1, 3]) + summarize([2, 3], [5, 7])
        >>> Problem.from_summary(whole).solve().coef.round(12)
        array([2.])
    """
    return summarize_once(array_rows(X, y, sample_weight, degree))
