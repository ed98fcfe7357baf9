"""What the estimators share: scikit-learn's contract for input, and prediction."""

from __future__ import annotations

import numbers
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils.validation import check_array, check_is_fitted, check_random_state, validate_data

from ridgewalk.data.array_rows import array_rows
from ridgewalk.data.inputs import as_numbers, column_names, is_dask
from ridgewalk.data.rows import Rows
from ridgewalk.distributed import dask_rows, predict_lazily
from ridgewalk.errors import InputError
from ridgewalk.numerics.arrays import on_device
from ridgewalk.selection.validate import Validation
from ridgewalk.solve.design import Design
from ridgewalk.solve.problem import Problem
from ridgewalk.solve.solution import Solution


class LinearModel(RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """After `fit`, an estimator has `coef_`, `intercept_` and `solution_`: a `Solution`, with the
    method, rank, condition number and correct digits. It keeps none of the rows."""

    fit_intercept: bool
    standardize: bool
    degree: int

    def predict(self, X: Any) -> Any:
        """Fitted values: lazy for Dask input, and on the same device for a device array."""
        check_is_fitted(self)
        matrix = _checked(X)
        self._match_columns(X, matrix, reset=False)
        if not is_dask(X):
            return self.solution_.predict(matrix)
        fitted = predict_lazily(self.solution_.equation, X)
        return fitted[:, 0] if self.coef_.ndim == 1 else fitted

    def _problem(
        self,
        X: Any,
        y: Any,
        sample_weight: Any,
        alpha: ArrayLike = 0.0,
        l1: float = 0.0,
        *,
        reset: bool = True,
    ) -> Problem:
        if y is None:
            raise InputError(
                f"{type(self).__name__} requires y to be passed, but the target y is None."
            )
        matrix = _checked(X)
        self._match_columns(X, matrix, reset=reset)
        rows: Rows
        if is_dask(X):
            rows = dask_rows(X, y, sample_weight, self.degree)
            one_target = (y.ndim if is_dask(y) else np.ndim(y)) == 1
        else:
            y = as_numbers(y, "y")
            rows, one_target = (
                array_rows(matrix, y, sample_weight, self.degree, column_names(X)),
                y.ndim == 1,
            )
        design = Design(rows, bool(self.fit_intercept), bool(self.standardize))
        return Problem.of(design, alpha, l1, one_target=one_target)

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
        self.solution_, self.coef_, self.intercept_ = solution, solution.coef, solution.intercept
        return self

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "solution_")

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
    if isinstance(X, np.ndarray) and X.ndim == 2 and X.size and X.dtype.kind in "biuf":
        return X
    return check_array(X, accept_sparse="csr", ensure_all_finite=False, input_name="X")


class Tuned(LinearModel):
    """An estimator that chooses its own penalty."""

    one_se: bool

    def _fit_chosen(self, problem: Problem, validation: Validation) -> Self:
        chosen = validation.alpha_1se if self.one_se else validation.alpha
        self._keep(problem.with_penalty(**{validation.penalty: chosen}).solve())
        self.alpha_, self.alphas_, self.cv_mse_ = chosen, validation.alphas, validation.mse
        self.validation_ = validation
        return self


def seed_of(random_state: Any) -> int:
    """A seed from scikit-learn's `random_state`: a number, a generator, or None for a new one."""
    if isinstance(random_state, numbers.Integral):
        return int(random_state)
    return int(check_random_state(random_state).randint(2**31 - 1))
