"""Products of centred columns as features in their own right, so that a penalty falls on them.

A penalty on year·x takes the year 0 for its baseline, and one on (year − mean)·x the rows' own.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ridgewalk.data.features import FeatureMap
from ridgewalk.data.splines import Curved
from ridgewalk.numerics.arrays import Array, Tensor
from ridgewalk.numerics.double_double import DoubleDouble


@dataclass(frozen=True, kw_only=True)
class Recentred(FeatureMap):
    """The features of a map about a centre, which no solver converts back."""

    base: FeatureMap

    @staticmethod
    def of(plain: FeatureMap, centre: tuple[float, ...]) -> FeatureMap:
        base = plain.about(centre)
        return plain if base.centre is None else Recentred(base.width, base.columns, base=base)

    def __call__(self, X: Tensor) -> Tensor:
        return self.base(X)

    def exactly(self, X: Tensor) -> DoubleDouble:
        return self.base.exactly(X)

    @property
    def names(self) -> tuple[str, ...]:
        return self.base.names

    @property
    def sources(self) -> list[tuple[int, ...]]:
        return self.base.sources

    @property
    def linear(self) -> int:
        return self.base.linear

    @property
    def offsets(self) -> Array:
        return self.base.offsets


def as_listed(features: FeatureMap) -> Any:
    """`uncentring`, and then what the levels of a band share goes to the term that they modify.

    The penalty splits that between them in a way that the data say nothing of.
    """
    from scipy.sparse import eye_array

    change = uncentring(features)
    for category in (each for each in features.crossed if each.zero_mean):
        step = eye_array(features.size + 1, format="lil")
        for whole, *levels in (np.array(each) for each in category.groups if None not in each):
            step[np.ix_(levels, levels)] = np.eye(len(levels)) - 1 / len(levels)
            step[whole, levels] = 1 / len(levels)
        change = step.tocsr() if change is None else step.tocsr() @ change
    return change


def uncentring(features: FeatureMap, *, inverse: bool = False) -> Any:
    """The sparse matrix from the intercept and the coefficients of recentred features to those of
    the plain ones. None for any other features."""
    from scipy.sparse import block_diag, eye_array

    own = features.base if isinstance(features, Curved) else features
    if not isinstance(own, Recentred):
        return None
    plain, centred = own.base.about(None), own.base
    change = centred.change_to(plain) if inverse else plain.change_to(centred)
    return block_diag([change.matrix, eye_array(features.size - own.size)], "csr")
