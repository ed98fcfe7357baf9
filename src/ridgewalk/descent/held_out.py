"""The error of a descent's θ on rows that it was not fitted to."""

from typing import Any

import numpy as np

from ridgewalk.descent.cost import Cost, QuadraticCost
from ridgewalk.errors import InputError
from ridgewalk.numerics.arrays import Array
from ridgewalk.solve.problem import Problem


class HeldOut:
    """Validation rows, summarised once so that each θ costs nothing in their number."""

    def __init__(self, cost: Cost, X: Any, y: Any) -> None:
        if not isinstance(cost, QuadraticCost):
            raise InputError(
                "A cost of your own has no validation error. Use a regression problem."
            )
        self.problem, rows = cost.problem, Problem(X, y)
        rows.check_one_target()
        if rows.size != self.problem.feature_map.width:
            raise InputError("The validation rows have other columns than the problem. Match them.")
        features = rows.rows.with_features(self.problem.feature_map)
        self.summary = rows.policy.on(features).accurate_summary

    def mse(self, theta: Array) -> Array:
        """At each of a stack of θ."""
        return self.mse_of(*self.problem.split(theta))

    def mse_of(self, intercept: Array, coef: Array) -> Array:
        """The variance of the residuals plus the square of their mean."""
        summary, mean = self.summary, self.summary.mean.high
        squares = summary.squared_error(coef.reshape(-1, summary.features, 1))
        bias = mean[-1] - intercept - coef @ mean[:-1]
        return np.asarray(squares.reshape(coef.shape[:-1]) / summary.weight + bias**2)
