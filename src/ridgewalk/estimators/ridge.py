"""Least squares and ridge in closed form."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from ridgewalk.data.features import Identity
from ridgewalk.data.inputs import as_host, is_dask
from ridgewalk.data.summary import Summary
from ridgewalk.errors import InputError, warn
from ridgewalk.estimators.base import LinearModel
from ridgewalk.estimators.settings import applied_settings
from ridgewalk.numerics.arrays import Array, Indices
from ridgewalk.solve.arguments import Sides
from ridgewalk.solve.conditioning import singular_values
from ridgewalk.solve.problem import Problem
from ridgewalk.solve.solvers import solve_by_conjugate_gradient
from ridgewalk.solve.summaries import summarize_once

MAX_KEPT_FEATURES = 500  # `fit` keeps its summary, for `partial_fit` to go on from, up to 2 MB
SOLVERS = {"qr": "qr", "conjugate gradient": "sparse_cg", "active set": "active_set"}


def _summary_of_the_fit(problem: Problem) -> Summary:
    """That from which the solution was found."""
    method, plain = problem.solution.method, type(problem.feature_map) is Identity
    if plain and method.startswith("moments"):
        return problem.summary
    return problem.policy.summary_behind(problem.policy.factor(problem.penalty))


class _Incremental(LinearModel):
    alpha: ArrayLike
    summary_: Summary | None

    def fit(self, X: Any, y: Any, sample_weight: ArrayLike | None = None) -> Self:
        """Fit to NumPy arrays, data frames, sparse matrices, Dask collections or device arrays."""
        with applied_settings(self):
            problem = self._problem(X, y, sample_weight, self.alpha)
            self._solve(problem)
            keep = problem.size <= MAX_KEPT_FEATURES and not problem.policy.iterative
            keep = keep and not problem.summary.reveals_rows
            self.summary_ = _summary_of_the_fit(problem) if keep else None
        return self

    def _solve(self, problem: Problem) -> None:
        self._keep(problem.solve())

    def partial_fit(self, X: Any, y: Any, sample_weight: ArrayLike | None = None) -> Self:
        """Add rows to those seen so far. Only their triangular factor, `summary_`, is kept."""
        first = not hasattr(self, "summary_")
        if not first and self.summary_ is None:
            raise InputError(
                "fit kept no summary of so many terms, or so few rows. Start with partial_fit."
            )
        at_hand = not (sample_weight is None or is_dask(sample_weight))
        weightless = at_hand and not as_host(sample_weight, "sample_weight").any()
        if not first and weightless:
            return self
        with applied_settings(self):
            batch = self._problem(X, y, sample_weight, self.alpha, reset=first)
            summary: Summary = summarize_once(batch.rows)
            if not first and self.summary_:  # scikit-learn has checked the columns' names
                names = replace(summary.feature_map, columns=self.summary_.feature_map.columns)
                summary = self.summary_ + replace(summary, feature_map=names)
            self._solve(batch.on(summary))
        self.summary_ = summary
        return self


class LinearRegression(_Incremental):
    """Minimise Σ w(y − b − x·θ)². With dependent columns, the θ of least norm.

    Args:
        degree: Expand X into polynomial features; `coef_` has an entry for each.
        positive: No coefficient may be negative.
        bounds: (lower, upper) for `coef_`: each None, a number, or one for each feature.
        n_jobs: The most threads to use. `copy_X` and `tol` change nothing.

    Examples:
        >>> LinearRegression().fit([[0], [1], [2]], [1, 3, 5]).coef_
        array([2.])
    """

    alpha, standardize = 0.0, False

    def __init__(
        self,
        fit_intercept: bool = True,
        degree: int = 1,
        *,
        positive: bool = False,
        bounds: Sides | None = None,
        copy_X: bool = True,
        tol: float = 1e-6,
        n_jobs: int | None = None,
    ) -> None:
        self.fit_intercept, self.degree = fit_intercept, degree
        self.positive, self.bounds = positive, bounds
        self.copy_X, self.tol, self.n_jobs = copy_X, tol, n_jobs

    def _solve(self, problem: Problem) -> None:
        super()._solve(problem)
        self.__dict__.pop("_singular_", None)
        if problem.policy.iterative:
            return
        summary, method = problem.fitted_summary, self.solution_.method
        if problem.policy.has_rows and method.startswith("qr") and not summary.reveals_rows:
            summary = problem.policy.as_fitted(_summary_of_the_fit(problem))
        self._singular_ = singular_values(summary, by_kernel=method.startswith("kernel"))

    @property
    def rank_(self) -> int | None:
        """That of `solution_`."""
        return self.solution_.rank

    @property
    def singular_(self) -> Array:
        """The singular values of the centred, weighted features; not for large sparse data."""
        return self._singular_()


class Ridge(_Incremental):
    """Minimise Σ w(y − b − x·θ)² + alpha·‖θ‖².

    Args:
        alpha: The penalty, or one for each target.
        standardize: Penalise the coefficients of standardised features. `coef_` is in the data's
            own units either way.
        degree: Expand X into polynomial features; `coef_` has an entry for each.
        penalty_weights: As in `Problem`, like `penalty_matrix`, `prior`, `positive` and `bounds`.
        max_iter: A cap on the iterations that large sparse data take. A fit that it cuts short
            warns if its relative residual is above `tol`.
        solver: Changes nothing, like `copy_X` and `random_state`.

    Attributes:
        solver_: "cholesky", "qr", "sparse_cg" or "active_set".
        n_iter_: For each target, the iterations of "sparse_cg"; 1 for the others.
    """

    def __init__(
        self,
        alpha: ArrayLike = 1.0,
        fit_intercept: bool = True,
        standardize: bool = False,
        degree: int = 1,
        *,
        penalty_weights: ArrayLike | None = None,
        penalty_matrix: Any = None,
        prior: ArrayLike | None = None,
        positive: bool = False,
        bounds: Sides | None = None,
        copy_X: bool = True,
        max_iter: int | None = None,
        tol: float = 1e-4,
        solver: str = "auto",
        random_state: Any = None,
    ) -> None:
        self._shape(penalty_weights, penalty_matrix, prior, positive, bounds)
        self.alpha, self.fit_intercept = alpha, fit_intercept
        self.standardize, self.degree = standardize, degree
        self.copy_X, self.max_iter, self.tol = copy_X, max_iter, tol
        self.solver, self.random_state = solver, random_state

    def _solve(self, problem: Problem) -> None:
        self.n_iter_: Indices = np.ones(problem.policy.source.targets, np.intp)
        if problem.policy.iterative:
            limit = None if self.max_iter is None else int(self.max_iter)
            solution, self.n_iter_ = solve_by_conjugate_gradient(problem, limit, self.tol or 0.0)
        else:
            solution = problem.solution
        warn(solution.notes)
        self._keep(solution)
        route = "active set" if problem.penalty.bounds else solution.method.split(",")[0]
        self.solver_ = SOLVERS.get(route, "cholesky")
