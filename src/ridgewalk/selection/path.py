"""Coefficients as the penalty varies."""

from __future__ import annotations

import warnings
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ridgewalk.data.inputs import check_penalties
from ridgewalk.errors import ConvergenceWarning
from ridgewalk.numerics.arrays import Array
from ridgewalk.selection.grid import lasso_grid, ridge_grid
from ridgewalk.selection.validate import Penalty, alphas_beside
from ridgewalk.solve.lasso import lasso_path
from ridgewalk.solve.problem import Problem


@dataclass(frozen=True, eq=False, repr=False)
class Path:
    """The solution at each penalty. With several targets, each array has a middle axis for them.

    Attributes:
        penalty: Which penalty `alphas` are values of: "alpha" or "l1".
        coef: (alphas, features), in the data's own units.
        standardized_coef: `coef` times each feature's standard deviation.
        theta: `coef` in the coordinates of the cost and the descent.
        df: Effective degrees of freedom of the slopes; for the lasso, how many are not 0.
    """

    penalty: Penalty
    names: tuple[str, ...]
    alphas: Array
    coef: Array
    intercept: Array
    standardized_coef: Array
    theta: Array
    df: Array

    def __repr__(self) -> str:
        return (
            f"Path({len(self.alphas)} values of {self.penalty} from {self.alphas.min():.3g} to "
            f"{self.alphas.max():.3g}, {len(self.names)} features)"
        )


def path(problem: Problem, alphas: ArrayLike | None = None, *, penalty: Penalty = "alpha") -> Path:
    """The coefficients at each value of one penalty. The default grid comes from the data."""
    design, fixed_alphas = problem.design, alphas_beside(problem, penalty)
    if alphas is None and fixed_alphas is not None:  # correlated columns enter the path late
        alphas = lasso_grid(
            design, fixed_alphas, decades=min(2.5 + np.log10(design.factor.condition), 8)
        )
    elif alphas is None:
        alphas = ridge_grid(design)
    alphas = check_penalties(alphas, "alphas")
    p, scales = design.features, problem.scales
    if fixed_alphas is None:
        precise = design.good_for(100 * design.spectrum.noise(alphas))
        coef, df = precise.spectrum.coef(alphas), precise.spectrum.df(alphas)
    else:
        fits = [lasso_path(objective, alphas) for objective in design.objectives(fixed_alphas, 1.0)]
        coef = np.array([[fit.theta for fit in each] for each in fits]).swapaxes(0, 1) / scales
        df = np.count_nonzero(coef, axis=2).mean(axis=1)
        if not all(fit.converged for each in fits for fit in each):
            message = "Part of the lasso path has not converged. Standardise or lower the degree."
            warnings.warn(message, ConvergenceWarning, stacklevel=2)
    intercept = design.mean.high[p:] - coef @ design.mean.high[:p]
    if problem.one_target:
        coef, intercept = coef[:, 0], intercept[:, 0]
    sd = design.summary.sd[:p]
    return Path(penalty, problem.names, alphas, coef, intercept, coef * sd, coef * scales, df)
