"""The part of a fit that only rows unlike the training rows see, where it dwarfs the rest.

The penalty on plain powers can give a vast coefficient to a combination that is 0 on every training
row. Summed with the other terms, its rounding would swamp the fit. So it is kept apart, and counts
as 0 on any row where it is within its rounding.
"""

from dataclasses import dataclass, replace

import numpy as np

from ridgewalk.data.features import FeatureMap
from ridgewalk.numerics.arrays import Array, Indices, Mask

EXACT = 1e-13  # of its terms' length: what rounding may leave of a combination that is 0


@dataclass(frozen=True, eq=False)
class Departure:
    """([1, feature_map(X)] @ matrix) @ weights.

    Attributes:
        matrix: (1 + features, combinations).
        sizes: The summed lengths of each combination's terms, over the training rows.
    """

    feature_map: FeatureMap
    matrix: Array
    sizes: Array
    weights: Array

    def __call__(self, X: Array) -> Array:
        features = self.feature_map.exactly(X[:, : self.feature_map.width]).high
        return np.asarray(self._values(np.insert(features, 0, 1, axis=1)) @ self.weights)

    def coefficients(self, feature_map: FeatureMap, rows: Array) -> Array:
        """Its part of the coefficients of these features, for rows of [1, features] or a root of
        their moments."""
        own = self._in_terms_of(feature_map)
        return np.asarray(own.matrix @ (own._broken(rows)[:, None] * self.weights))

    def kept_by(self, feature_map: FeatureMap, rows: Array) -> "Departure":
        """Without the combinations that are not 0 on such rows."""
        kept = ~self._in_terms_of(feature_map)._broken(rows)
        return replace(self, weights=kept[:, None] * self.weights)

    @staticmethod
    def side_by_side(parts: "list[Departure | None]", targets: list[Indices]) -> "Departure | None":
        """Those of groups of targets as one. They are all in the features of one rotation."""
        if not (found := [(p, own) for p, own in zip(parts, targets, strict=True) if p]):
            return None
        columns = np.eye(sum(map(len, targets)))
        matrix, sizes = (np.hstack([vars(p)[k] for p, _ in found]) for k in ("matrix", "sizes"))
        weights = np.vstack([part.weights @ columns[own] for part, own in found])
        return Departure(found[0][0].feature_map, matrix, sizes, weights)

    def _in_terms_of(self, other: FeatureMap) -> "Departure":
        matrix = other.change_to(self.feature_map).matrix @ self.matrix
        return replace(self, feature_map=other, matrix=matrix)

    def _broken(self, rows: Array) -> Mask:
        return np.asarray(self._values(rows).any(axis=0))

    def _values(self, rows: Array) -> Array:
        values, terms = rows @ self.matrix, np.abs(rows) @ np.abs(self.matrix)
        return np.where(np.abs(values) <= 10 * EXACT * (self.sizes + terms), 0, values)
