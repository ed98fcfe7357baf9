"""What the estimators share: scikit-learn's contract for input, and prediction."""

import copy
from typing import Any, NamedTuple, Self, cast

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.metrics import check_scoring, r2_score
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from ridgewalk.dask_input import dask_rows, predict_lazily
from ridgewalk.data.array_rows import array_rows
from ridgewalk.data.inputs import (
    as_columns,
    as_host,
    as_numbers,
    check_penalties,
    column_names,
    is_dask,
    is_sparse,
    unwrapped,
)
from ridgewalk.data.labels import check_paired
from ridgewalk.data.polynomial import polynomial
from ridgewalk.data.rows import Block, Rows
from ridgewalk.distributed import PartitionedRows
from ridgewalk.errors import InputError, warn
from ridgewalk.estimators.settings import applied_settings, routed, router, seed_of
from ridgewalk.numerics.arrays import on_device, to_host
from ridgewalk.numerics.double_double import DoubleDouble
from ridgewalk.options import check_count, check_number
from ridgewalk.selection.plan import ValidationPlan
from ridgewalk.selection.search import Validation, search
from ridgewalk.solve.accuracy import AccuracyPolicy
from ridgewalk.solve.arguments import Sides, checked_penalty
from ridgewalk.solve.equation import Equation
from ridgewalk.solve.penalty import PenaltyName
from ridgewalk.solve.problem import Problem
from ridgewalk.solve.solution import Solution


class LinearModel(RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """After `fit`, an estimator has `coef_`, `intercept_` and `solution_`: a `Solution`, with the
    method, rank, condition number and correct digits. It keeps none of the rows."""

    fit_intercept: bool
    standardize: bool
    degree: int
    penalty_weights: ArrayLike | None = None
    penalty_matrix: Any = None
    prior: ArrayLike | None = None
    positive: bool = False
    bounds: Sides | None = None

    def _shape(self, *given: Any) -> None:
        """Keep the parameters that shape the penalty, unchecked until `fit`."""
        self.penalty_weights, self.penalty_matrix, self.prior, self.positive, self.bounds = given

    def predict(self, X: Any) -> Any:
        """Fitted values: lazy for Dask input, and on the same device for a device array."""
        check_is_fitted(self)
        matrix = _checked(X)
        self._match_columns(X, matrix, reset=False)
        equation, one_target = self._equation(matrix.shape[1]), np.ndim(self.coef_) == 1
        if is_dask(X):
            return predict_lazily(equation, X, one_target)
        fitted = equation(as_columns(matrix, "X"))
        return fitted[:, 0] if one_target else fitted

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """R², of whatever `fit` takes, with the rows paired as there."""
        if not is_dask(X):
            check_paired(X, y=y, sample_weight=sample_weight)
            fitted, y = to_host(self.predict(X)), _on_host(y, "y")
            weights = None if sample_weight is None else _on_host(sample_weight, "sample_weight")
            return float(r2_score(y, fitted, sample_weight=weights))
        check_is_fitted(self)
        self._match_columns(X, _checked(X), reset=False)
        equation = self._equation(X.shape[1])

        def of_block(block: Block) -> list[tuple[Any, Any, Any]]:
            return [(to_host(block.y), to_host(equation(block.X)), block.host_weights)]

        parts = dask_rows(X, y, sample_weight, None, 1).reduce(of_block)
        y, fitted, weights = map(np.concatenate, zip(*parts, strict=True))
        return float(r2_score(y, fitted, sample_weight=weights))

    def _equation(self, width: int) -> Equation:
        """The solution's, which has more digits, unless `coef_` or `intercept_` was changed."""
        coef, intercept, fit = self.coef_, self.intercept_, getattr(self, "solution_", None)
        if fit and np.array_equal(coef, fit.coef) and np.array_equal(intercept, fit.intercept):
            return cast(Equation, fit.equation)
        slopes = np.atleast_2d(np.asarray(coef, np.float64)).T
        features = polynomial(width, None, self.degree)
        if len(slopes) != features.size:
            raise InputError(f"coef_ has {len(slopes)} entries for {features.size} features.")
        whole = np.vstack([np.broadcast_to(intercept, slopes.shape[1]), slopes])
        return Equation(features, DoubleDouble.of(whole), exact=self.degree > 1)

    def _problem(
        self,
        X: Any,
        y: Any,
        weights: Any,
        alpha: Any,
        l1: float = 0.0,
        reset: bool = True,
        groups: Any = None,
    ) -> Problem:
        if y is None:
            raise InputError(
                f"{type(self).__name__} requires y to be passed, but the target y is None."
            )
        matrix = _checked(X)
        self._match_columns(X, matrix, reset=reset)
        rows: Rows
        if is_dask(X):
            rows = dask_rows(X, y, weights, groups, self.degree)
            one_target = (y.ndim if is_dask(y) else np.ndim(y)) == 1
        else:
            check_paired(X, y=y)
            y = as_numbers(y, "y")
            rows, one_target = array_rows(matrix, y, weights, self.degree, X), y.ndim == 1
        policy = AccuracyPolicy(rows, bool(self.fit_intercept))
        shape = self.penalty_weights, self.penalty_matrix, self.prior, self.positive, self.bounds
        penalty = checked_penalty(rows.feature_map, alpha, l1, self.standardize, (), *shape)
        return Problem.of(policy, penalty, one_target)

    def _match_columns(self, X: Any, matrix: Any, *, reset: bool) -> None:
        if reset and type(X) is np.ndarray:  # the common case, at a tenth of the cost
            self.__dict__.pop("feature_names_in_", None)
            self.n_features_in_ = matrix.shape[1]
            return
        named = X._meta if is_dask(X) and hasattr(X, "columns") else X
        if column_names(named) is None:
            named = np.empty((1, matrix.shape[1]))
        validate_data(self, named, reset=reset, skip_check_array=True)

    def _keep(self, solution: Solution) -> Self:
        self.solution_, self.coef_ = solution.without_rows(), solution.coef.copy()
        self.intercept_ = copy.copy(solution.intercept)
        return self

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "coef_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.target_tags.multi_output = True
        return tags


def _checked(X: Any) -> Any:
    """X as a matrix. NaN is not looked for here: the fit finds it without a pass of its own."""
    if is_dask(X) or on_device(X):
        if X.ndim != 2:
            raise InputError("X is not a matrix. Reshape your data to one row a sample.")
        return X
    X = X if is_sparse(X) else unwrapped(X, "X")
    if isinstance(X, np.ndarray) and X.ndim == 2 and X.size and X.dtype.kind in "biuf":
        return X
    return check_array(X, accept_sparse="csr", ensure_all_finite=False, input_name="X")


def _on_host(values: Any, name: str) -> Any:
    return as_host(values.compute() if is_dask(values) else values, name)


class Request(NamedTuple):
    """What a call of `fit` says about the validation."""

    cv: Any
    groups: Any
    seed: int
    for_scorer: dict[str, Any]  # metadata, with an entry for each row of X


class Tuned(LinearModel):
    """An estimator that chooses its own penalty."""

    alphas: ArrayLike | None
    cv: Any
    one_se: bool
    random_state: Any
    validation_: Validation | None
    alphas_: Any
    cv_mse_: Any
    _varies: PenaltyName = "alpha"

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None, **params: Any
    ) -> Self:
        """Choose alpha, then fit all the rows. Rows of one of the `groups` stay in one fold.

        Under scikit-learn's metadata routing, `params` go to the splitter and the scorer.
        """
        cv, groups, for_scorer = routed(self, sample_weight, groups, params)
        ridge, varies = check_number(getattr(self, "ridge", 0), "ridge"), self._varies
        with applied_settings(self):
            l1 = float(varies == "l1")
            problem = self._problem(X, y, sample_weight, ridge, l1, groups=groups)
            groups = problem.rows.groups if isinstance(problem.rows, PartitionedRows) else groups
            seed = check_count(seed_of(self.random_state), "seed", least=0)
            return self._tune(problem, Request(cv, groups, seed, for_scorer))

    def _tune(self, problem: Problem, request: Request) -> Self:
        plan = ValidationPlan.of(problem, request.cv, self._varies, request.groups, request.seed)
        return self._choose(plan)

    def _choose(self, plan: ValidationPlan) -> Self:
        each = getattr(self, "alpha_per_target", False) and not plan.problem.one_target
        given = None if self.alphas is None else check_penalties(self.alphas, "alphas")
        warn((validation := self._checked(plan, search(plan, given, each))).notes)
        chosen = validation.choice(self.one_se)
        warn((solution := plan.solution_at(chosen)).notes)
        self._keep(solution)
        self.alpha_, self.alphas_, self.cv_mse_ = chosen, validation.alphas, validation.mse
        self.validation_ = validation
        return self

    def _checked(self, plan: ValidationPlan, validation: Validation) -> Validation:
        return validation

    def get_metadata_routing(self) -> Any:
        """As a `MetadataRouter`, for scikit-learn's pipelines and searches."""
        scoring = getattr(self, "scoring", None)
        scorer = None if scoring is None else check_scoring(self, scoring)
        return router(self, super().get_metadata_routing(), scorer)
