"""The lasso and the elastic net, with the penalty chosen by its error on held-out rows."""

import numbers
from dataclasses import replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from ridgewalk.data.inputs import check_penalties
from ridgewalk.errors import GridEdgeWarning, InputError, warn
from ridgewalk.estimators.base import Request, Tuned
from ridgewalk.estimators.lasso import L1Model, check_ratio, elastic_net
from ridgewalk.numerics.arrays import Array
from ridgewalk.options import check_count, check_number
from ridgewalk.selection.grid import lasso_grid
from ridgewalk.selection.mixes import MixesPlan
from ridgewalk.selection.plan import ValidationPlan
from ridgewalk.selection.search import Validation, edge_notes, search
from ridgewalk.solve.arguments import Sides
from ridgewalk.solve.duality import GAP_TOLERANCE
from ridgewalk.solve.problem import Problem


class _TunedL1(Tuned, L1Model):
    eps: float | None
    n_alphas: int | None
    _varies = "l1"

    def _search(self, problem: Problem, request: Request, ratios: Array) -> float:
        """Fit at the best alpha of the best l1_ratio, and return that ratio."""
        listed = self.alphas is not None and not isinstance(self.alphas, numbers.Integral)
        if not (listed or ratios.all()):
            raise InputError("With l1_ratio 0 no alpha zeroes every coefficient. Give the alphas.")
        plan = ValidationPlan.of(problem, request.cv, "l1", request.groups, request.seed)
        given = check_penalties(self.alphas, "alphas") if listed else self._even_grid(plan.problem)
        # A grid from the data is one of l1, and each ratio's alphas are that over the ratio.
        divisors = np.ones(len(ratios)) if listed else ratios
        own_splits = not (request.cv is None or isinstance(request.cv, numbers.Real))
        mixes = MixesPlan.over(plan, ratios, divisors, equal=own_splits)
        found = search(mixes, given, per_target=len(ratios) > 1)
        assert found.fold_mse is not None
        count, order = len(found.alphas), np.argsort(-found.alphas, kind="stable")
        mse, by_fold = found.mse.reshape(count, -1), found.fold_mse.reshape(count, -1, len(ratios))
        best = int((by_fold.mean(axis=1) if own_splits else mse).min(axis=0).argmin())

        own = _of_one_ratio(found, best, divisors[best])
        # A grid from the data ends where every coefficient is 0, so no larger alpha is better.
        open_edge = listed or (given is not None and own.alpha < own.alphas.max())
        edge = edge_notes(own.alphas, np.array(own.alpha), "alpha") if open_edge else []
        self.validation_ = replace(own, notes=(*edge, *own.notes))
        warn(self.validation_.notes)
        self.alpha_, grids = own.choice(self.one_se), found.alphas[order] / divisors[:, None]
        self.alphas_ = grids[0] if listed or len(ratios) == 1 else grids
        self.cv_mse_ = mse[order].T if len(ratios) > 1 else mse[order, 0]
        self.mse_path_ = np.squeeze(by_fold[order].transpose(2, 0, 1))
        self._solve(elastic_net(plan.problem, self.alpha_, ratios[best]))
        return float(ratios[best])

    def _even_grid(self, problem: Problem) -> Array | None:
        """scikit-learn's grid of l1, if a count or `eps` asks for it."""
        count = self.n_alphas if self.alphas is None else self.alphas
        if count is None and self.eps is None:
            return None
        count = check_count(100 if count is None else count, "The number of alphas")
        eps = check_number(1e-3 if self.eps is None else self.eps, "eps", positive=True)
        return float(lasso_grid(problem)[-1]) * np.geomspace(1, eps, count)


def _of_one_ratio(found: Validation, k: int, divisor: float) -> Validation:
    """In scikit-learn's alphas, and without a note on the edge, which may be another ratio's."""
    notes = tuple(
        note for note in found.notes if getattr(note, "category", None) is not GridEdgeWarning
    )
    alpha, lean = (float(np.ravel(each)[k] / divisor) for each in (found.alpha, found.alpha_1se))
    found = replace(found, alphas=found.alphas / divisor, alpha=alpha, alpha_1se=lean, notes=notes)
    if found.mse.ndim == 1 or found.fold_mse is None:
        return found
    return replace(found, mse=found.mse[:, k], se=found.se[:, k], fold_mse=found.fold_mse[..., k])


class LassoCV(_TunedL1):
    """`Lasso`, with alpha chosen by its error on held-out rows.

    Args:
        alphas: The values to try, or how many. By default they go down from the one that zeroes
            every coefficient until the least error is inside the grid, and are refined there.
        cv: A number of folds (five by default), a share such as 0.2 to hold out once, a splitter
            or a list of splits. Folds are shuffled, unless neighbouring rows resemble each other.
        one_se: Take the largest alpha within one standard error of the best.
        eps: The least alpha over the largest. With it or a count, the grid is scikit-learn's: by
            default 100 alphas down to 0.001 of the largest.
        n_alphas: Another name for a count of `alphas`.
        max_iter: As in `Lasso`, like `tol`, for the last fit. The folds go on to the minimum.
        n_jobs: The most threads to use.

    Attributes:
        alpha_: The penalty chosen.
        alphas_: The grid, from the largest down.
        mse_path_: (alphas, folds): each fold's mean squared error.
        cv_mse_: Their mean at each of `alphas_`, weighted by the folds' sizes.
        validation_: These as a `Validation`, with standard errors, for `rw.plot`.
    """

    def __init__(
        self,
        alphas: ArrayLike | None = None,
        cv: Any = None,
        fit_intercept: bool = True,
        standardize: bool = False,
        degree: int = 1,
        ridge: float = 0.0,
        one_se: bool = False,
        random_state: int | None = 0,
        *,
        penalty_weights: ArrayLike | None = None,
        penalty_matrix: Any = None,
        prior: ArrayLike | None = None,
        positive: bool = False,
        bounds: Sides | None = None,
        eps: float | None = None,
        n_alphas: int | None = None,
        precompute: Any = "auto",
        copy_X: bool = True,
        max_iter: int = 1000,
        tol: float = GAP_TOLERANCE,
        verbose: int = False,
        n_jobs: int | None = None,
        selection: str = "cyclic",
    ) -> None:
        self._shape(penalty_weights, penalty_matrix, prior, positive, bounds)
        self._settings(precompute, copy_X, max_iter, tol, selection)
        self.alphas, self.cv, self.fit_intercept = alphas, cv, fit_intercept
        self.standardize, self.degree, self.ridge = standardize, degree, ridge
        self.one_se, self.random_state = one_se, random_state
        self.eps, self.n_alphas, self.verbose, self.n_jobs = eps, n_alphas, verbose, n_jobs

    def _tune(self, problem: Problem, request: Request) -> Self:
        self._search(problem, request, np.ones(1))
        return self


class ElasticNetCV(_TunedL1):
    """`ElasticNet`, with alpha and l1_ratio chosen by their error on held-out rows.

    The other parameters and attributes are `LassoCV`'s. With several ratios, `mse_path_`, `cv_mse_`
    and a grid from the data in `alphas_` have a first axis for them. `validation_` is the best's.

    Args:
        l1_ratio: One, or a list to choose from.

    Attributes:
        l1_ratio_: The ratio chosen.
    """

    def __init__(
        self,
        *,
        l1_ratio: ArrayLike = 0.5,
        alphas: ArrayLike | None = None,
        cv: Any = None,
        fit_intercept: bool = True,
        standardize: bool = False,
        degree: int = 1,
        one_se: bool = False,
        random_state: int | None = 0,
        penalty_weights: ArrayLike | None = None,
        positive: bool = False,
        bounds: Sides | None = None,
        eps: float | None = None,
        n_alphas: int | None = None,
        precompute: Any = "auto",
        copy_X: bool = True,
        max_iter: int = 1000,
        tol: float = GAP_TOLERANCE,
        verbose: int = 0,
        n_jobs: int | None = None,
        selection: str = "cyclic",
    ) -> None:
        self._settings(precompute, copy_X, max_iter, tol, selection)
        self.l1_ratio, self.alphas, self.cv = l1_ratio, alphas, cv
        self.fit_intercept, self.standardize, self.degree = fit_intercept, standardize, degree
        self.penalty_weights, self.positive, self.bounds = penalty_weights, positive, bounds
        self.one_se, self.random_state = one_se, random_state
        self.eps, self.n_alphas, self.verbose, self.n_jobs = eps, n_alphas, verbose, n_jobs

    def _tune(self, problem: Problem, request: Request) -> Self:
        given = np.ravel(self.l1_ratio).tolist() or [None]  # an empty list is refused as None is
        self.l1_ratio_ = self._search(problem, request, np.array(list(map(check_ratio, given))))
        return self
