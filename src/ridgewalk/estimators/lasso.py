"""The lasso and the elastic net."""

from typing import Any, Self

from numpy.typing import ArrayLike

from ridgewalk.estimators.base import LinearModel, Tuned
from ridgewalk.options import check_number
from ridgewalk.solve.arguments import Sides


class Lasso(LinearModel):
    """Minimise [Σ w(y − b − x·θ)² + ridge·‖θ‖²] / (2Σw) + alpha·‖θ‖₁, with exact zeros.

    Args:
        alpha: As in scikit-learn's `Lasso`. Everywhere else in ridgewalk this penalty is `l1`.
        ridge: A ridge penalty as well, on the scale of `Ridge`'s alpha: the elastic net.
        penalty_weights: As in `Problem`, like `penalty_matrix`, `prior`, `positive` and `bounds`.
            The matrix and the prior shape the `ridge` penalty.

    Attributes:
        dual_gap_: How far the cost can be above its minimum.
    """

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
    ) -> None:
        self._shape(penalty_weights, penalty_matrix, prior, positive, bounds)
        self.alpha, self.fit_intercept, self.standardize = alpha, fit_intercept, standardize
        self.degree, self.ridge = degree, ridge

    def fit(self, X: Any, y: Any, sample_weight: ArrayLike | None = None) -> Self:
        """Fit by coordinate descent, and warn if the duality gap has not closed."""
        ridge, l1 = check_number(self.ridge, "ridge"), check_number(self.alpha, "alpha")
        self._keep(self._problem(X, y, sample_weight, ridge, l1).solve())
        self.dual_gap_ = self.solution_.gap or 0.0
        return self


class LassoCV(Tuned):
    """`Lasso`, with alpha chosen by its error on held-out rows. The attributes are `RidgeCV`'s.

    Args:
        alphas: The values to try. By default from the one that zeroes every coefficient down.
        cv: A number of shuffled folds (five by default), a share such as 0.2 to hold out once, a
            splitter or a list of splits.
        one_se: Take the largest alpha within one standard error of the best.
    """

    _varies = "l1"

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
    ) -> None:
        self._shape(penalty_weights, penalty_matrix, prior, positive, bounds)
        self.alphas, self.cv, self.fit_intercept = alphas, cv, fit_intercept
        self.standardize, self.degree, self.ridge = standardize, degree, ridge
        self.one_se, self.random_state = one_se, random_state
