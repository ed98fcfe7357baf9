"""Ridge that chooses its own alpha."""

import inspect
from typing import Any, Self

from numpy.typing import ArrayLike
from sklearn import get_config
from sklearn.metrics import check_scoring

from ridgewalk.data.labels import by_feature
from ridgewalk.errors import InputError, Note, warn
from ridgewalk.estimators.base import Request, Tuned
from ridgewalk.estimators.ridge import Ridge
from ridgewalk.estimators.scoring import ScoredPlan, best_score, left_out
from ridgewalk.numerics.arrays import Array
from ridgewalk.options import check_switch
from ridgewalk.selection.choice import choose, labelled_bands
from ridgewalk.selection.far_cell import despite_far_cell, rests_on_a_cell
from ridgewalk.selection.plan import ValidationPlan
from ridgewalk.selection.search import Validation
from ridgewalk.solve.arguments import Sides
from ridgewalk.solve.problem import Problem
from ridgewalk.solve.recentring import recentred, uncentred


class RidgeCV(Tuned):
    """`Ridge`, with alpha chosen by its error on held-out rows.

    Args:
        alphas: The values to try. By default a grid from the data, refined around its best.
        cv: None or "loo" for exact leave-one-out, "gcv", "evidence", a number of folds, a share
            such as 0.2 to hold out once, a scikit-learn splitter or a list of splits.
        alpha_per_target: Choose for each target by itself.
        one_se: Take the largest alpha within one standard error of the best.
        random_state: Seeds the shuffle of the folds. Like neighbours get consecutive ones instead.
        penalty_weights: As in `Problem`, like `penalty_matrix`, `prior`, `positive` and `bounds`.
            Under bounds, `cv` is five folds by default.
        bands: A label for each feature. Each band gets an alpha of its own, chosen by the evidence.
            With a `cv`, `one_se` or groups, those alphas are then scaled alike by validation.
        scoring: A scikit-learn scorer, or its name, to choose by in place of the squared error.
        store_cv_results: Keep `cv_results_`; for leave-one-out only.
        gcv_mode: Changes nothing.

    Attributes:
        alpha_: The penalty chosen. With bands, an array in the order of `bands_`.
        bands_, df_: The bands' labels in sorted order, and the degrees of freedom of each.
        alphas_: The grid.
        cv_mse_: The weighted mean squared held-out error at each of `alphas_`.
        validation_: All of these as a `Validation`, with standard errors, for `rw.plot`.
        best_score_: The score of `alpha_`. Without `scoring` it is the mean R² over the splits, or
            with none the negative of the rows' mean weighted squared error.
        cv_results_: (rows, alphas), or (rows, targets, alphas): each row's weighted squared
            leave-one-out error; or with `scoring`, its prediction.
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
        scoring: Any = None,
        gcv_mode: str | None = None,
        store_cv_results: bool = False,
    ) -> None:
        self._shape(penalty_weights, penalty_matrix, prior, positive, bounds)
        self.alphas, self.cv, self.alpha_per_target = alphas, cv, alpha_per_target
        self.fit_intercept, self.standardize, self.degree = fit_intercept, standardize, degree
        self.one_se, self.random_state, self.bands = one_se, random_state, bands
        self.scoring, self.gcv_mode, self.store_cv_results = scoring, gcv_mode, store_cv_results

    def _tune(self, problem: Problem, request: Request) -> Self:
        stores = check_switch(self.store_cv_results, "store_cv_results")
        for name in ("cv_results_", "bands_", "df_"):  # an earlier fit's, which this may not have
            self.__dict__.pop(name, None)
        if self.bands is not None:
            return self._tune_bands(problem, request)
        plan = ValidationPlan.of(problem, request.cv, "alpha", request.groups, request.seed)
        if stores and plan.method != "loo":
            raise InputError(
                f"store_cv_results keeps leave-one-out's errors, but cv is {plan.name}. "
                "Leave it out, and read cv_mse_."
            )
        if self.scoring is not None:
            plan = self._scored(plan, request.for_scorer)
        self._choose(plan)
        assert self.validation_
        self.best_score_ = best_score(plan, self.validation_, self.alpha_)
        if stores:
            results = left_out(plan, self.alphas_, predictions=self.scoring is not None)
            self.cv_results_ = results[:, 0] if problem.one_target else results
        return self

    def _checked(self, plan: ValidationPlan, validation: Validation) -> Validation:
        """Unless the user has said how to choose, one far cell does not."""
        unasked = self.cv is None and self.alphas is None and self.scoring is None
        plain = plan.method == "loo" and plan.problem.one_target and self.degree == 1
        if unasked and plain and not self.one_se and rests_on_a_cell(plan, validation):
            return despite_far_cell(plan, validation)
        return validation

    def _scored(self, plan: ValidationPlan, metadata: dict[str, Any]) -> ScoredPlan:
        if self.one_se:
            raise InputError("one_se goes by the squared error. Leave out either it or scoring.")
        scorer, width = check_scoring(self, self.scoring), self.n_features_in_

        def fitted(alpha: float, coef: Array, intercept: Any) -> Ridge:
            model = Ridge(alpha, self.fit_intercept, self.standardize, self.degree)
            model.coef_, model.intercept_, model.n_features_in_ = coef, intercept, width
            return model

        if metadata and not (get_config()["enable_metadata_routing"] or _takes_weights(scorer)):
            warn([Note("The scoring takes no sample_weight, so held-out rows count alike in it.")])
            metadata = {}
        each = self.alpha_per_target and not plan.problem.one_target
        own: Any = dict(scorer=scorer, metadata=metadata, fitted=fitted, per_target=each)
        return ScoredPlan(plan.problem, "alpha", plan.method, **own)

    def _tune_bands(self, problem: Problem, request: Request) -> Self:
        groups, seed = request.groups, request.seed
        if self.alphas is not None or self.alpha_per_target:
            raise InputError(
                "Bands are chosen from no grid, and for all the targets together. Leave out alphas "
                "and alpha_per_target; MultiOutputRegressor fits each target by itself."
            )
        if self.scoring is not None or self.store_cv_results:
            raise InputError(
                "Bands are chosen by the evidence. Leave out scoring and store_cv_results."
            )
        labels = by_feature(self.bands, problem.feature_map)
        self.bands_, bands = labelled_bands(labels, problem.penalty, problem.size)
        validate = self.cv not in (None, "evidence") or self.one_se or groups is not None
        cv = request.cv if validate else "gcv"  # should the evidence mislead
        plan = ValidationPlan.of(recentred(problem.densified()), cv, "alpha", groups, seed)
        choice = choose(plan, bands, validate=validate, one_se=self.one_se)
        found = self.validation_ = choice.validation
        self.alphas_, self.cv_mse_ = (found.alphas, found.mse) if found else (None, None)
        self.alpha_, self.df_ = choice.alphas, choice.degrees_of_freedom()
        self.best_score_ = found and best_score(choice.plan, found, found.choice(self.one_se))
        warn(found.notes if found else ())
        return self._keep(uncentred(choice.plan.problem.solve(), problem))


def _takes_weights(scorer: Any) -> bool:
    """As scikit-learn's searches decide it: one of its own scorers answers for its metric."""
    metric = getattr(scorer, "_score_func", scorer)
    return "sample_weight" in inspect.signature(metric).parameters
