"""The way a course writes the cost. It changes what numbers mean, and never the fit."""

import math
from dataclasses import dataclass, replace
from typing import Any, Literal, get_args

import numpy as np

from ridgewalk.errors import InputError
from ridgewalk.numerics.arrays import Array
from ridgewalk.solve.bounds import Bounds
from ridgewalk.solve.objective import Objective, SparseObjective

Convention = Literal["ridgewalk", "mean", "mse", "sum"]


@dataclass(frozen=True)
class Notation:
    """Each convention's cost is J times a constant, at another alpha.

    Attributes:
        descends_intercept: θ begins with the intercept, and no feature is centred.
    """

    convention: Convention = "ridgewalk"
    descends_intercept: bool = False
    target_name: str = "y"

    def __post_init__(self) -> None:
        if self.convention not in (known := get_args(Convention)):
            raise InputError(f"convention is {self.convention!r}. Choose from {', '.join(known)}.")

    @property
    def is_standard(self) -> bool:
        """Whether the cost is J itself, of the slopes alone."""
        return self.convention == "ridgewalk" and not self.descends_intercept

    def cost_scale(self, weight: float) -> float:
        """The cost over J, for rows of this total weight."""
        return {"mse": 2.0, "sum": 2 * weight}.get(self.convention, 1.0)

    def alpha_scale(self, weight: float) -> float:
        """J's alpha over the convention's."""
        return weight if self.convention in ("mean", "mse") else 1.0


STANDARD = Notation()


def scaled(J: Objective, by: float) -> Objective:
    """The objective times a constant."""
    root = math.sqrt(by)
    J = replace(J, target=J.target * root, floor=J.floor * by, ridge=J.ridge * by, l1=J.l1 * by)
    if isinstance(J, SparseObjective):
        rows = replace(J.root, left=J.root.left * root)
        return replace(J, root=rows, variances=J.variances * by)
    return replace(J, root=J.root * root)


def with_intercept(J: Objective, means: Array, target_mean: float) -> Objective:
    """J as a function of (b, θ): it gains ½(b + means·θ − ȳ)², which is 0 where b is best."""
    if isinstance(J, SparseObjective):
        raise InputError(
            "Large sparse data cannot descend on the intercept. Use fit_intercept=True."
        )
    root = np.vstack([np.append(1.0, means), np.pad(J.root, [(0, 0), (1, 0)])])
    free = np.append(0.0, J.ridge), np.append(0.0, J.l1)
    prior = np.append(0.0, J.prior * np.ones(len(means)))
    bounds = J.bounds and Bounds(
        np.append(-np.inf, J.bounds.lower), np.append(np.inf, J.bounds.upper)
    )
    rest: dict[str, Any] = dict(prior=prior, penalty_rows=J.penalty_rows, bounds=bounds)
    return Objective(root, np.append(target_mean, J.target), J.floor, *free, **rest)
