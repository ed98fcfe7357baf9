"""Least squares and ridge in closed form."""

from dataclasses import replace
from typing import Any, Self

from numpy.typing import ArrayLike

from ridgewalk.data.features import Identity
from ridgewalk.data.inputs import as_host, is_dask
from ridgewalk.data.summary import Summary
from ridgewalk.errors import InputError, warn
from ridgewalk.estimators.base import LinearModel, Request, Tuned
from ridgewalk.selection.choice import choose, labelled_bands
from ridgewalk.selection.plan import ValidationPlan
from ridgewalk.solve.arguments import Sides
from ridgewalk.solve.problem import Problem
from ridgewalk.solve.summaries import summarize_once

MAX_KEPT_FEATURES = 500  # `fit` keeps its summary, for `partial_fit` to go on from, up to 2 MB


def _summary_of_the_fit(problem: Problem) -> Summary:
    """That from which the solution was found."""
    method, plain = problem.solution.method, type(problem.feature_map) is Identity
    if plain and method.startswith(("moments", "kernel")):
        return problem.summary
    return problem.policy.summary_behind(problem.policy.factor(problem.penalty))


class _Incremental(LinearModel):
    alpha: ArrayLike
    summary_: Summary | None

    def fit(self, X: Any, y: Any, sample_weight: ArrayLike | None = None) -> Self:
        """Fit to NumPy arrays, data frames, sparse matrices, Dask collections or device arrays."""
        problem = self._problem(X, y, sample_weight, self.alpha)
        solution, policy = problem.solve(), problem.policy
        small = problem.size <= MAX_KEPT_FEATURES
        keep = small and not (policy.iterative or problem.summary.reveals_rows)
        self.summary_ = _summary_of_the_fit(problem) if keep else None
        return self._keep(solution)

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
        batch = self._problem(X, y, sample_weight, self.alpha, reset=first)
        summary: Summary = summarize_once(batch.rows)
        if not first and self.summary_ is not None:  # scikit-learn has checked the columns' names
            names = replace(summary.feature_map, columns=self.summary_.feature_map.columns)
            summary = self.summary_ + replace(summary, feature_map=names)
        self._keep(batch.on(summary).solve())
        self.summary_ = summary
        return self


class LinearRegression(_Incremental):
    """Minimise Σ w(y − b − x·θ)². With dependent columns, the θ of least norm.

    Args:
        degree: Expand X into polynomial features; `coef_` has an entry for each.
        positive: No coefficient may be negative.
        bounds: (lower, upper) for `coef_`: each None, a number, or one for each feature.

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
    ) -> None:
        self.fit_intercept, self.degree = fit_intercept, degree
        self.positive, self.bounds = positive, bounds


class Ridge(_Incremental):
    """Minimise Σ w(y − b − x·θ)² + alpha·‖θ‖².

    Args:
        alpha: The penalty, or one for each target.
        standardize: Penalise the coefficients of standardised features. `coef_` is in the data's
            own units either way.
        degree: Expand X into polynomial features; `coef_` has an entry for each.
        penalty_weights: As in `Problem`, like `penalty_matrix`, `prior`, `positive` and `bounds`.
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
    ) -> None:
        self._shape(penalty_weights, penalty_matrix, prior, positive, bounds)
        self.alpha, self.fit_intercept = alpha, fit_intercept
        self.standardize, self.degree = standardize, degree


class RidgeCV(Tuned):
    """`Ridge`, with alpha chosen by its error on held-out rows.

    Args:
        alphas: The values to try. By default a grid from the data, refined around its best.
        cv: None or "loo" for exact leave-one-out, "gcv", "evidence", a number of shuffled folds, a
            share such as 0.2 to hold out once, a scikit-learn splitter or a list of splits.
        alpha_per_target: Choose for each target by itself.
        one_se: Take the largest alpha within one standard error of the best.
        random_state: Seeds the shuffle.
        penalty_weights: As in `Problem`, like `penalty_matrix`, `prior`, `positive` and `bounds`.
            Under bounds, `cv` is five folds by default.
        bands: A label for each feature. Each band gets an alpha of its own, chosen by the evidence.
            With a `cv`, `one_se` or groups, those alphas are then scaled alike by validation.

    Attributes:
        alpha_: The penalty chosen. With bands, an array in the order of `bands_`.
        bands_, df_: The bands' labels in sorted order, and the degrees of freedom of each.
        alphas_: The grid.
        cv_mse_: The weighted mean squared held-out error at each of `alphas_`.
        validation_: All of these as a `Validation`, with standard errors, for `rw.plot`.
    """

    def __init__(
        self,
        alphas: ArrayLike | None = None,
        cv: Any = None,
        alpha_per_target: bool = False,
        fit_intercept: bool = True,
        standardize: bool = False,
        degree: int = 1,
        one_se: bool = False,
        random_state: int | None = 0,
        *,
        penalty_weights: ArrayLike | None = None,
        penalty_matrix: Any = None,
        prior: ArrayLike | None = None,
        positive: bool = False,
        bounds: Sides | None = None,
        bands: ArrayLike | None = None,
    ) -> None:
        self._shape(penalty_weights, penalty_matrix, prior, positive, bounds)
        self.alphas, self.cv, self.alpha_per_target = alphas, cv, alpha_per_target
        self.fit_intercept, self.standardize, self.degree = fit_intercept, standardize, degree
        self.one_se, self.random_state, self.bands = one_se, random_state, bands

    def _tune(self, problem: Problem, request: Request) -> Self:
        if self.bands is None:
            return super()._tune(problem, request)
        groups, seed = request.groups, request.seed
        if self.alphas is not None or self.alpha_per_target:
            raise InputError(
                "Bands are chosen from no grid, and for all the targets together. Leave out alphas "
                "and alpha_per_target; MultiOutputRegressor fits each target by itself."
            )
        self.bands_, bands = labelled_bands(self.bands, problem.penalty, problem.size)
        validate = self.cv not in (None, "evidence") or self.one_se or groups is not None
        cv = request.cv if validate else "evidence"
        plan = ValidationPlan.of(problem.densified(), cv, "alpha", groups, seed)
        choice = choose(plan, bands, validate=validate, one_se=self.one_se)
        found = self.validation_ = choice.validation
        self.alphas_, self.cv_mse_ = (found.alphas, found.mse) if found else (None, None)
        self.alpha_, self.df_ = choice.alphas, choice.degrees_of_freedom()
        warn(found.notes if found else ())
        return self._keep(choice.plan.problem.solve())
