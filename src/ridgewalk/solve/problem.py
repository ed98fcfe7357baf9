"""A regression problem: data, and one objective on them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from ridgewalk.data.array_rows import array_rows
from ridgewalk.data.inputs import as_host, as_numbers, check_penalties
from ridgewalk.data.labels import check_paired
from ridgewalk.data.polynomial import polynomial
from ridgewalk.data.rows import Rows
from ridgewalk.data.sparse import SparseSummary
from ridgewalk.data.summary import Summary
from ridgewalk.errors import InputError, warn
from ridgewalk.numerics.arrays import Array
from ridgewalk.numerics.frozen import cached_property
from ridgewalk.options import check_kind, check_number
from ridgewalk.solve.accuracy import COEFFICIENTS, AccuracyPolicy
from ridgewalk.solve.arguments import Sides, checked_penalty
from ridgewalk.solve.curvature import Curvature
from ridgewalk.solve.factor import Factor
from ridgewalk.solve.formulation import Formulation
from ridgewalk.solve.notation import STANDARD, Convention, Notation, scaled, with_intercept
from ridgewalk.solve.objective import Objective, SparseObjective, objectives_of
from ridgewalk.solve.penalty import Penalty
from ridgewalk.solve.solution import Solution
from ridgewalk.solve.solvers import solve
from ridgewalk.solve.summaries import summarize_once

SMALL_PROBLEM = 1_000_000  # cells: up to here, the rows are copied and checked at once


@dataclass(frozen=True, init=False, eq=False, repr=False)
class Problem(Formulation):
    """Minimise J(θ, b) = [Σ w(y − b − x·θ)² + alpha·‖θ‖²] / (2Σw) + l1·‖θ‖₁.

    θ holds the slopes only, of standardised features if `standardize`; b is never penalised and
    is always at its best. A problem cannot be changed: `with_penalty` and `with_degree` make new
    ones. Over a million cells, X and y are not copied, and a change to them is refused.

    In full, the ridge term is alpha·‖L·√v·(θ − θ₀)‖² and the lasso's l1·Σ vⱼ|θⱼ|.

    Args:
        X: (rows, columns), or a vector for one column. NumPy, SciPy sparse or a device array.
        y: (rows,), or (rows, targets).
        alpha: The ridge penalty, as in scikit-learn's `Ridge`; or one for each target.
        l1: The lasso penalty, which is the alpha of scikit-learn's `Lasso`.
        fit_intercept: With "descend", b is θ[0] instead: it is descended on like the slopes, and
            no feature is centred. The fit is the same.
        degree: Expand X into polynomial features up to this degree.
        sample_weight: One for each row. A weight of 0 deletes the row.
        penalty_weights: v: one for each feature, which multiplies both its penalties; 0 frees it.
        unpenalized: Positions of features whose weight is 0.
        penalty_matrix: L, dense or sparse, with a column for each feature. It may be singular.
        prior: The coefficients that ridge shrinks towards, in the data's units.
        positive: No coefficient may be negative.
        bounds: (lower, upper) for the coefficients, in the data's units. Each is None, a number,
            or one for each feature. The intercept has none.
        convention: The cost that alpha, l1, `cost`, `gradient` and learning rates refer to. With
            residuals r it is "mean": Σr²/2n + alpha·‖θ‖²/2, "mse": Σr²/n + alpha·‖θ‖², or
            "sum": Σr² + alpha·‖θ‖²; each plus l1·‖θ‖₁.
        names: Of the columns of X, as `target_name` is of y. A data frame's own by default.

    Examples:
        >>> problem = Problem([0, 1, 2, 3], [1, 2, 5, 10], degree=2)
        >>> problem.solve().coef.round(12) + 0
        array([0., 1.])
    """

    one_target: bool  # y was a vector, so results have no axis of targets
    solved: Solution | None  # from rows that are gone

    def __init__(
        self,
        X: Any,
        y: Any,
        alpha: ArrayLike = 0.0,
        l1: float = 0.0,
        fit_intercept: bool | Literal["descend"] = True,
        standardize: bool = False,
        degree: int = 1,
        sample_weight: ArrayLike | None = None,
        *,
        penalty_weights: ArrayLike | None = None,
        unpenalized: Sequence[int] = (),
        penalty_matrix: Any = None,
        prior: ArrayLike | None = None,
        positive: bool = False,
        bounds: Sides | None = None,
        convention: Convention = "ridgewalk",
        names: Sequence[str] | None = None,
        target_name: str | None = None,
    ) -> None:
        if isinstance(fit_intercept, str) and fit_intercept != "descend":
            raise InputError(f"fit_intercept is {fit_intercept!r}. Give True, False or 'descend'.")
        target_name = str(target_name or getattr(y, "name", None) or "y")
        notation = Notation(convention, isinstance(fit_intercept, str), target_name)
        check_paired(X, y=y)
        y = as_numbers(y, "y")
        rows = array_rows(X, y, sample_weight, degree, names=names)
        small = rows.X.shape[0] * rows.feature_map.size <= SMALL_PROBLEM
        shape = unpenalized, penalty_weights, penalty_matrix, prior, positive, bounds
        penalty = checked_penalty(rows.feature_map, alpha, l1, standardize, *shape)
        policy = AccuracyPolicy(rows.copy() if small else rows.watched(), bool(fit_intercept))
        self._pose(policy, penalty, y.ndim == 1, notation)
        if small:
            self.summary.check_range()

    def _pose(
        self,
        policy: AccuracyPolicy,
        penalty: Penalty,
        one: bool,
        notation: Notation,
        solved: Solution | None = None,
    ) -> Problem:
        if len(penalty.alphas) not in (1, targets := policy.source.targets):
            raise InputError(
                f"There are {len(penalty.alphas)} alphas for {targets} target(s). "
                "Give one alpha, or one for each target."
            )
        # Conjugate gradient serves neither a matrix nor bounds. Coordinate descent takes bounds.
        if (penalty.matrix or (penalty.bounds and not penalty.l1)) and policy.iterative:
            policy = replace(policy, dense=True)
        fields = dict(policy=policy, stated=penalty, notation=notation, solved=solved)
        self.__setstate__(fields | {"one_target": one})
        return self

    @classmethod
    def of(
        cls,
        policy: AccuracyPolicy,
        penalty: Penalty,
        one_target: bool = True,
        notation: Notation = STANDARD,
    ) -> Problem:
        return cls.__new__(cls)._pose(policy, penalty, one_target, notation)

    @classmethod
    def from_summary(
        cls,
        summary: Summary,
        alpha: ArrayLike = 0.0,
        l1: float = 0.0,
        fit_intercept: bool = True,
        standardize: bool = False,
        **penalty: Any,
    ) -> Problem:
        """The problem on rows that are no longer at hand; see `summarize`.

        It takes `penalty_weights`, `unpenalized`, `penalty_matrix`, `prior`, `positive` and
        `bounds` too.
        """
        check_kind(summary, Summary, "summary")
        policy = AccuracyPolicy(summary.to_qr(), bool(fit_intercept))
        stated = checked_penalty(summary.feature_map, alpha, l1, standardize, **penalty)
        return cls.of(policy, stated, summary.targets == 1)

    def on(self, source: Rows | Summary, first_pass: Summary | None = None) -> Problem:
        return self.under(self.policy.on(source, first_pass), self.stated)

    def under(self, policy: AccuracyPolicy, stated: Penalty) -> Problem:
        return self.of(policy, stated, self.one_target, self.notation)

    @property
    def standard(self) -> Problem:
        """The same fit, with J itself as its cost."""
        if self.notation.is_standard:
            return self
        return self.of(self.policy, self.penalty, self.one_target)

    def with_penalty(self, alpha: ArrayLike | None = None, l1: float | None = None) -> Problem:
        """The same data under another penalty, without another pass over the rows."""
        alphas = None if alpha is None else check_penalties(alpha, "alpha")
        penalty = self.stated.at(alphas, None if l1 is None else check_number(l1, "l1"))
        return self.under(self.policy, penalty)

    def with_degree(self, degree: int) -> Problem:
        """The same rows and penalty at another degree. New terms have a penalty weight of 1."""
        now = self.feature_map
        features = polynomial(now.width, now.columns, degree, getattr(now, "raised", None))
        self.stated.check_size(features.size)
        return self.on(self.rows.with_features(features))

    def without_rows(self) -> Problem:
        """The same problem and solution with no hold on X and y, to be kept inside a model."""
        if self.policy.iterative:
            raise InputError("A large sparse problem has no summary but its rows. Keep them.")
        summary = self.policy.summary_behind(self.policy.factor(self.penalty, COEFFICIENTS))
        policy = self.policy.on(summary.to_qr())
        self.solution.conditioning()  # which until then may hold the rows
        same = self.stated, self.one_target, self.notation, self.solution
        return Problem.__new__(Problem)._pose(policy, *same)

    def densified(self) -> Problem:
        if not self.policy.iterative:
            return self
        return self.under(replace(self.policy, dense=True), self.stated)

    def factor_of_the_cost(self) -> Factor:
        factor = self.policy.factor(self.penalty, COEFFICIENTS, as_given=True)
        return self.policy.resolved(factor, self.penalty)

    def dense_objectives(self) -> list[Objective]:
        return objectives_of(self.factor_of_the_cost(), self.penalty, self.scales)

    @cached_property
    def objectives(self) -> list[Objective]:
        if isinstance(summary := self.fitted_summary, SparseSummary):
            return objectives_of(summary, self.penalty, self.scales)
        return self.dense_objectives()

    @cached_property
    def _stated_objectives(self) -> list[Objective]:
        each, mean, p = self.objectives, self.summary.mean.high, self.size
        if self.descends_intercept:
            each = [
                with_intercept(J, mean[:p] / self.scales, y)
                for J, y in zip(each, mean[p:], strict=True)
            ]
        return each if self.cost_scale == 1 else [scaled(J, self.cost_scale) for J in each]

    @property
    def objective(self) -> Objective:
        """The cost as a few small arrays, for one target."""
        self.check_one_target()
        return self._stated_objectives[0]

    def cost(self, theta: ArrayLike) -> Any:
        """The cost at θ, or at each of a stack. Several targets have a row of θ and a cost each."""
        return self._evaluate(Objective.cost, theta, axis=-1)[()]

    def gradient(self, theta: ArrayLike) -> Array:
        """Of the cost, shaped like θ. At a corner of the l1 term, the shortest subgradient."""
        return self._evaluate(Objective.gradient, theta, axis=-2)

    def _evaluate(
        self, function: Callable[[Objective, Array], Array], theta: ArrayLike, axis: int
    ) -> Array:
        theta = np.asarray(as_host(theta, "theta"), np.float64)
        p, each = self.size + self.descends_intercept, self._stated_objectives
        if self.one_target and p > 1 and theta.shape == (p, 1):  # a column, as textbooks write it
            value = function(each[0], theta[:, 0])
            return value[:, None] if value.ndim else np.asarray(value)
        shape = (p,) if self.one_target else (len(each), p)
        if theta.shape[-len(shape) :] != shape:
            raise InputError(f"theta has shape {theta.shape}. Give {shape}: {self.theta_is}.")
        if self.one_target:
            return np.asarray(function(each[0], theta))
        return np.stack([function(o, theta[..., k, :]) for k, o in enumerate(each)], axis=axis)

    def solve(self) -> Solution:
        """The exact minimiser. With dependent columns at alpha 0, the one of least norm."""
        self.policy.check_current()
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
        if self.descends_intercept or objective.penalty_rows or np.ptp(objective.ridge) > 0:
            return Curvature.of_root(objective)
        factor = self.factor_of_the_cost()
        if not self.penalty.is_uniform:  # all that it adds to the Hessian is in `objective.ridge`
            factor = self.policy.factor(self.penalty.at(0, 0), COEFFICIENTS, as_given=True)
        return Curvature.of(objective, self.policy.spectrum(factor), self.scales, self.cost_scale)

    def __repr__(self) -> str:
        intercept = "descend" if self.descends_intercept else self.policy.fit_intercept
        convention = "" if self.convention == "ridgewalk" else f", convention={self.convention!r}"
        return (
            f"Problem(rows={self.policy.source.count:,}, features={self.size}, "
            f"alpha={self.alpha}, l1={self.l1}, fit_intercept={intercept!r}, "
            f"standardize={self.penalty.standardize}{convention})"
        )


def summarize(X: Any, y: Any, sample_weight: ArrayLike | None = None, degree: int = 1) -> Summary:
    """Reduce rows to a `Summary`, as accurate as QR, to `save`, add to others, and solve.

    Examples:
        >>> whole = summarize([0, 1], [1, 3]) + summarize([2, 3], [5, 7])
        >>> Problem.from_summary(whole).solve().coef.round(12)
        array([2.])
    """
    return summarize_once(array_rows(X, y, sample_weight, degree))
