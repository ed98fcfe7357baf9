"""The lasso and the elastic net at a given penalty."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_matrix

from ridgewalk.data.array_rows import ArrayRows
from ridgewalk.errors import InputError, warn
from ridgewalk.estimators.base import LinearModel
from ridgewalk.estimators.settings import applied_settings
from ridgewalk.numerics.arrays import Array
from ridgewalk.options import check_number, check_switch
from ridgewalk.solve.arguments import Sides
from ridgewalk.solve.duality import GAP_TOLERANCE
from ridgewalk.solve.problem import Problem
from ridgewalk.solve.solvers import solve_by_active_set


class L1Model(LinearModel):
    """What the estimators with an l1 penalty share: the last fit, and its settings."""

    max_iter: int
    tol: float
    dual_gap_: Any
    n_iter_: Any

    def _settings(self, *given: Any) -> None:
        """Keep scikit-learn's solver settings, unchecked until `fit`."""
        self.precompute, self.copy_X, self.max_iter, self.tol, self.selection = given

    def _solve(self, problem: Problem, start: Any = None) -> Self:
        gaps, sweeps = np.zeros(targets := problem.policy.source.targets), [1] * targets
        if problem.penalty.is_linear:
            solution = problem.solution
        else:
            most = None if self.max_iter is None else int(self.max_iter)
            solution, fits = solve_by_active_set(problem, start, most, self.tol or 0.0)
            gaps, sweeps = np.array([fit.gap for fit in fits]), [max(f.sweeps, 1) for f in fits]
        warn(solution.notes)
        self.dual_gap_, self.n_iter_ = (gaps.item(), sweeps[0]) if targets == 1 else (gaps, sweeps)
        return self._keep(solution)

    @property
    def sparse_coef_(self) -> Any:
        """`coef_` as a sparse matrix, with a row for each target."""
        return csr_matrix(np.atleast_2d(self.coef_))


def check_ratio(value: Any) -> float:
    if (ratio := check_number(value, "l1_ratio")) > 1:
        raise InputError(f"l1_ratio is {value!r}. Give a share from 0, for ridge, to 1.")
    return ratio


def elastic_net(problem: Problem, alpha: float, l1_ratio: float) -> Problem:
    """Under scikit-learn's penalty, whose ridge part is on the scale of the mean error."""
    if l1_ratio == 1:
        return problem.with_penalty(l1=alpha)
    if isinstance(rows := problem.rows, ArrayRows):  # which spares a summary
        weight = rows.count if rows.weights is None else float(rows.weights.sum())
    else:
        weight = problem.summary.weight
    return problem.with_penalty(alpha * (1 - l1_ratio) * weight, alpha * l1_ratio)


class ElasticNet(L1Model):
    """Minimise Σ w(y − b − x·θ)² / (2Σw) + alpha·[l1_ratio·‖θ‖₁ + (1 − l1_ratio)·‖θ‖² / 2].

    This is scikit-learn's `ElasticNet`. The other parameters, and the attributes, are `Lasso`'s.

    Examples:
        >>> ElasticNet(0.5, l1_ratio=0.5).fit([[-1], [1]], [-2, 2]).coef_
        array([1.4])
    """

    ridge = 0.0  # `Lasso`'s way to add a ridge penalty

    def __init__(
        self,
        alpha: float = 1.0,
        *,
        l1_ratio: float = 0.5,
        fit_intercept: bool = True,
        standardize: bool = False,
        degree: int = 1,
        penalty_weights: ArrayLike | None = None,
        positive: bool = False,
        bounds: Sides | None = None,
        precompute: Any = False,
        copy_X: bool = True,
        max_iter: int = 1000,
        tol: float = GAP_TOLERANCE,
        warm_start: bool = False,
        random_state: Any = None,
        selection: str = "cyclic",
    ) -> None:
        self._settings(precompute, copy_X, max_iter, tol, selection)
        self.alpha, self.l1_ratio, self.fit_intercept = alpha, l1_ratio, fit_intercept
        self.standardize, self.degree, self.penalty_weights = standardize, degree, penalty_weights
        self.positive, self.bounds = positive, bounds
        self.warm_start, self.random_state = warm_start, random_state

    def fit(
        self, X: Any, y: Any, sample_weight: ArrayLike | None = None, check_input: bool = True
    ) -> Self:
        """Fit, and warn if the duality gap has not closed. The input is always checked."""
        with applied_settings(self):
            alpha, ratio = check_number(self.alpha, "alpha"), check_ratio(self.l1_ratio)
            problem = self._problem(X, y, sample_weight, check_number(self.ridge, "ridge"), alpha)
            problem = problem if ratio == 1 else elastic_net(problem, alpha, ratio)
            return self._solve(problem, self._start(problem))

    def _start(self, problem: Problem) -> Array | None:
        """The last `coef_`, if a warm start is wanted and can use it."""
        if not (check_switch(self.warm_start, "warm_start") and hasattr(self, "coef_")):
            return None
        start = np.array(self.coef_, np.float64, ndmin=2)
        fits = start.shape == (problem.policy.source.targets, problem.size)
        return start if fits and np.isfinite(start).all() else None


class Lasso(ElasticNet):
    """Minimise [Σ w(y − b − x·θ)² + ridge·‖θ‖²] / (2Σw) + alpha·‖θ‖₁, with exact zeros.

    Args:
        alpha: As in scikit-learn's `Lasso`. Everywhere else in ridgewalk this penalty is `l1`.
        ridge: A ridge penalty as well, on the scale of `Ridge`'s alpha: the elastic net.
        penalty_weights: As in `Problem`, like `penalty_matrix`, `prior`, `positive` and `bounds`.
            The matrix and the prior shape the `ridge` penalty.
        max_iter: The most sweeps. Each may double the number of coefficients that are not 0.
        tol: A fit that `max_iter` cuts short warns if its duality gap is above this share of the
            cost at θ = 0. Any other fit goes on to the minimum.
        warm_start: Start from the last `coef_`, if it has the right shape.
        precompute: Has no effect, like `copy_X`, `selection` and `random_state`.

    Attributes:
        dual_gap_: How far the cost can be above its minimum; one for each of several targets.
        n_iter_: The sweeps used, likewise.
    """

    l1_ratio = 1.0

    def __init__(
        self,
        alpha: float = 1.0,
        fit_intercept: bool = True,
        standardize: bool = False,
        degree: int = 1,
        ridge: float = 0.0,
        *,
        penalty_weights: ArrayLike | None = None,
        penalty_matrix: Any = None,
        prior: ArrayLike | None = None,
        positive: bool = False,
        bounds: Sides | None = None,
        precompute: Any = False,
        copy_X: bool = True,
        max_iter: int = 1000,
        tol: float = GAP_TOLERANCE,
        warm_start: bool = False,
        random_state: Any = None,
        selection: str = "cyclic",
    ) -> None:
        self._shape(penalty_weights, penalty_matrix, prior, positive, bounds)
        self._settings(precompute, copy_X, max_iter, tol, selection)
        self.alpha, self.fit_intercept, self.standardize = alpha, fit_intercept, standardize
        self.degree, self.ridge = degree, ridge
        self.warm_start, self.random_state = warm_start, random_state
