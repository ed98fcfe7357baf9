"""Products of centred columns as features in their own right, so that a penalty falls on them.

A penalty on year·x takes the year 0 for its baseline, and one on (year − mean)·x the rows' own.
"""

from dataclasses import dataclass
from typing import Any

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
