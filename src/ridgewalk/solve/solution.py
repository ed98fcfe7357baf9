"""The result of a solve."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ridgewalk.data.inputs import as_columns
from ridgewalk.numerics.arrays import Array, Tensor
from ridgewalk.numerics.frozen import Frozen
from ridgewalk.solve.conditioning import Conditioning, Deferred
from ridgewalk.solve.equation import Equation


@dataclass(frozen=True, eq=False, repr=False)
class Solution(Frozen):
    """Coefficients in the data's own units, and how far they can be trusted.

    With one target, `coef` is (features,) and `intercept` a float. With several they are
    (targets, features) and (targets,), as in scikit-learn.

    Attributes:
        standardized_coef: `coef` times each feature's standard deviation.
        theta: `coef` in the coordinates of the cost and the descent.
        rss: The weighted sum of squared residuals.
        r2: R² on the fitted rows; about the origin if there is no intercept.
        method: The route taken, such as "moments" or "qr, refined".
        digits: A cautious estimate of the correct digits of the worst coefficient. One that
            cannot be told from zero is judged by its effect on the fit.
        gap: For the lasso, the duality gap: how far the cost can be above its minimum.
        residual: For conjugate gradient, the relative residual of the normal equations.
        notes: What a user should know, in plain words.
    """

    names: tuple[str, ...]
    coef: Array
    intercept: Any
    standardized_coef: Array
    theta: Array
    rss: Any
    r2: Any
    method: str
    digits: float
    equation: Equation
    conditioning: Deferred[Conditioning]
    converged: bool = True
    gap: float | None = None
    residual: float | None = None
    notes: tuple[str, ...] = ()

    @property
    def rank(self) -> int | None:
        """Of the centred features. None, as is `condition`, for large sparse problems, and in the
        estimator of a lasso that was solved on many rows of many columns."""
        return self.conditioning().rank

    @property
    def condition(self) -> float | None:
        """Of the features, centred and scaled to one length: the largest singular value over the
        least that is not zero."""
        return self.conditioning().condition

    @property
    def dependent(self) -> tuple[str, ...]:
        """The terms that are constant or take part in a linear dependency."""
        return tuple(self.names[j] for j in self.conditioning().dependent)

    def without_rows(self) -> "Solution":
        """With no hold on the rows, which may be kept until the rank is asked for."""
        if (conditioning := self.conditioning.without_rows()) is self.conditioning:
            return self
        return replace(self, conditioning=conditioning)

    def predict(self, X: Any) -> Tensor:
        """Fitted values for rows with the columns of the X that was fitted."""
        fitted = self.equation(as_columns(X, "X"))
        return fitted[:, 0] if self.coef.ndim == 1 else fitted

    def __repr__(self) -> str:
        with np.printoptions(threshold=12, edgeitems=3):
            head = f"Solution(coef={self.coef}, intercept={self.intercept},"
        condition = "None" if self.condition is None else f"{self.condition:.3g}"
        facts = f"method={self.method!r}, rank={self.rank}, condition={condition}, "
        facts += f"digits={self.digits:.1f})"
        return "\n".join([head, " " * len("Solution(") + facts, *self.notes])
