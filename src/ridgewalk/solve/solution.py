"""The result of a solve."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ridgewalk.data.inputs import as_columns
from ridgewalk.numerics.arrays import Array, Tensor
from ridgewalk.numerics.frozen import Frozen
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
        rank: Of the centred features. None for large sparse problems, as is `condition`.
        condition: Of the features, centred and scaled to one length: the largest singular value
            over the least that is not zero.
        digits: A cautious estimate of the correct digits of the worst coefficient. One that
            cannot be told from zero is judged by its effect on the fit.
        dependent: The terms that are constant or take part in a linear dependency.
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
    rank: int | None
    condition: float | None
    digits: float
    equation: Equation
    dependent: tuple[str, ...] = ()
    converged: bool = True
    gap: float | None = None
    residual: float | None = None
    notes: tuple[str, ...] = ()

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
