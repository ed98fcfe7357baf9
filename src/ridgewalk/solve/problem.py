"""A regression problem: data, and one objective on them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ridgewalk.data.array_rows import array_rows
from ridgewalk.data.inputs import (
    as_numbers,
    check_count,
    check_number,
    check_penalties,
)
from ridgewalk.data.polynomial import MAX_DEGREE
from ridgewalk.data.qr import QRSummary
from ridgewalk.data.rows import Block
from ridgewalk.data.summary import Summary
from ridgewalk.errors import InputError
from ridgewalk.numerics.arrays import Array, to_host
from ridgewalk.numerics.cached import cached_property
from ridgewalk.solve.curvature import Curvature
from ridgewalk.solve.design import Design
from ridgewalk.solve.objective import Objective
from ridgewalk.solve.solution import Solution
from ridgewalk.solve.solvers import single, solve

CHECKED_AT_ONCE = 1_000_000  # cells; larger data wait, as a pass for folds may summarise them too


class Problem:
    """Minimise J(θ, b) = [Σ w(y − b − x·θ)² + alpha·‖θ‖²] / (2Σw) + l1·‖θ‖₁.

    θ holds the slopes only, of standardised features if `standardize`; b is never penalised and
    is always at its best. The rows are not copied: leave X and y as they are while the problem
    is in use.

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
        last = rows.expansion.size - 1
        free = tuple(check_count(j, "unpenalized", least=0, most=last) for j in unpenalized)
        design = Design(rows, bool(fit_intercept), bool(standardize), free)
        self._pose(design, alpha, l1, one_target=y.ndim == 1)
        if rows.count * design.features <= CHECKED_AT_ONCE:
            design.summary.check_range()

    def _pose(self, design: Design, alpha: ArrayLike, l1: float, *, one_target: bool) -> None:
        self.design, self.one_target = design, one_target
        self.alphas, self.l1 = check_penalties(alpha, "alpha"), check_number(l1, "l1")
        targets = design.targets
        if len(self.alphas) not in (1, targets):
            raise InputError(
                f"There are {len(self.alphas)} alphas for {targets} target(s). "
                "Give one alpha, or one for each target."
            )

    @classmethod
    def of(
        cls, design: Design, alpha: ArrayLike = 0.0, l1: float = 0.0, *, one_target: bool = True
    ) -> Problem:
        problem = cls.__new__(cls)
        problem._pose(design, alpha, l1, one_target=one_target)
        return problem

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
        design = Design(summary.root(), fit_intercept, standardize)
        return cls.of(design, alpha, l1, one_target=len(summary.yy) == 1)

    def with_penalty(self, alpha: ArrayLike | None = None, l1: float | None = None) -> Problem:
        """The same data under another penalty, without another pass over the rows."""
        alpha, l1 = self.alphas if alpha is None else alpha, self.l1 if l1 is None else l1
        return self.of(self.design, alpha, l1, one_target=self.one_target)

    def with_degree(self, degree: int) -> Problem:
        """The same rows and penalty at another degree."""
        rows, degree = self.design.rows, check_count(degree, "degree", most=MAX_DEGREE)
        design = replace(self.design, source=rows.expanded(replace(rows.expansion, degree=degree)))
        return self.of(design, self.alphas, self.l1, one_target=self.one_target)

    def without_rows(self) -> Problem:
        """The same problem and solution with no hold on X and y, to be kept inside a model."""
        problem = self.of(
            self.design.without_rows(), self.alphas, self.l1, one_target=self.one_target
        )
        problem._solution = self.solve()
        return problem

    @property
    def alpha(self) -> Any:
        """The ridge penalty: a float, or an array with one for each target."""
        return float(self.alphas[0]) if len(self.alphas) == 1 else self.alphas

    @property
    def names(self) -> tuple[str, ...]:
        """The name of each feature."""
        return self.design.names

    @property
    def means(self) -> Array:
        """What is subtracted from each feature: its weighted mean, or 0 with no intercept."""
        return np.array(self.design.mean.high[: self.design.features])

    @property
    def scales(self) -> Array:
        """What each feature is divided by: its standard deviation if `standardize`, else 1."""
        return self.design.scales(self.design.summary)

    @property
    def features(self) -> Array:
        """The expanded, centred and scaled matrix, built on request. Rows of weight 0 are gone."""
        mean, scales = self.design.mean[: self.design.features], self.scales
        rows, standardize = self.design.rows, self.design.standardize
        if not rows.in_memory:
            return np.asarray(rows.collect(lambda block: block.centred(mean, exact=True)) / scales)
        features = np.empty((rows.count, len(scales)))

        def fill(block: Block) -> int:
            centred = to_host(block.centred(mean, exact=True))
            features[block.position[0] : block.position[-1] + 1] = (
                centred / scales if standardize else centred
            )
            return len(block)

        rows.reduce(fill)
        return features

    @cached_property
    def _objectives(self) -> list[Objective]:
        # A descent on the moments' objective could get no closer than their rounding.
        noise = self.design.factor.noise(self.design.factor.inflation)
        design = self.design.good_for(noise * (1 if self.l1 else 100))
        return design.objectives(self.alphas, self.l1)

    def check_one_target(self) -> None:
        if (targets := self.design.targets) > 1:
            raise InputError(f"This works on one target, and y has {targets}. Pass one column.")

    @property
    def objective(self) -> Objective:
        """J as a few small arrays, for one target."""
        self.check_one_target()
        return self._objectives[0]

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
        p, each = self.design.features, self._objectives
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
        if "_solution" not in vars(self):
            solution = solve(self.design, self.alphas, self.l1)
            self._solution = single(solution) if self.one_target else solution
        return self._solution

    @cached_property
    def curvature(self) -> Curvature:
        """The Hessian's eigenvalues, the stable limit, and the best rate and momentum."""
        return Curvature.of(self.design, self.objective)

    def __repr__(self) -> str:
        design = self.design
        return (
            f"Problem(rows={design.source.count:,}, features={design.features}, "
            f"alpha={self.alpha}, l1={self.l1}, fit_intercept={design.fit_intercept}, "
            f"standardize={design.standardize})"
        )


def summarize(X: Any, y: Any, sample_weight: ArrayLike | None = None, degree: int = 1) -> Summary:
    """Reduce rows to a `Summary`, as accurate as QR, to `save`, add to others, and solve.

    Examples:
        >>> whole = summarize([0, 1], [1, 3]) + summarize([2, 3], [5, 7])
        >>> Problem.from_summary(whole).solve().coef.round(12)
        array([2.])
    """
    design = Design(array_rows(X, y, sample_weight, degree))
    design.check_size()
    return design.rows.reduce(QRSummary.of)
