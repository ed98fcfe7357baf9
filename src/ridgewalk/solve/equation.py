"""A fitted function, evaluated as accurately as it was fitted."""

from dataclasses import dataclass

import numpy as np

from ridgewalk.data.departure import Departure
from ridgewalk.data.features import FeatureMap, Identity
from ridgewalk.data.inputs import check_finite, float64, is_sparse
from ridgewalk.data.rows import BLOCK_CELLS, DEVICE_BLOCK_CELLS
from ridgewalk.data.summary import Summary
from ridgewalk.errors import InputError
from ridgewalk.numerics.arrays import ALL, Indices, Tensor, beside, namespace, on_device, to_host
from ridgewalk.numerics.double_double import DoubleDouble, dot

TOLERATED_CANCELLATION = 1e4  # float64 then still gives 12 digits


@dataclass(frozen=True, eq=False)
class Equation:
    """y = coef[0] + feature_map(X) @ coef[1:], in double-double if its terms cancel; plus any
    `departure`."""

    feature_map: FeatureMap
    coef: DoubleDouble  # (1 + features, targets)
    exact: bool
    departure: Departure | None = None

    @staticmethod
    def of(coef: DoubleDouble, summary: Summary, targets: Indices | slice = ALL) -> "Equation":
        """The equation for these targets, for rows like those of the summary."""
        p, size = summary.features, np.abs(summary.mean.high) + summary.sd
        cancels = size[:p] @ np.abs(coef.high[1:]) > TOLERATED_CANCELLATION * size[p:][targets]
        return Equation(summary.feature_map, coef, bool(cancels.any()))

    def in_terms_of(self, other: FeatureMap) -> DoubleDouble:
        """The coefficients for powers about another centre, and for rows like the fit's own."""
        same = other == self.feature_map
        return self.coef if same else other.change_to(self.feature_map).coefficients(self.coef)

    def __call__(self, X: Tensor, name: str = "X") -> Tensor:
        """(rows, width) → (rows, targets), on the device that holds X. A message calls X `name`."""
        (rows, width), needed = X.shape, self.feature_map.width
        if width != needed:
            raise InputError(f"X has {width} columns but the fit has {needed}. Pass the same ones.")
        plain = isinstance(self.feature_map, Identity)
        if is_sparse(X) and plain and not (self.exact and width < 1000):
            fitted = X @ self.coef.high[1:] + self.coef.high[0]
            if np.isfinite(fitted).all():  # else the blocks below name the cell
                return fitted
        features = max(self.feature_map.size, 1)  # a table may have only its levels
        size = max(BLOCK_CELLS // features, 4096 if self.exact else 256)
        size = min(size, max(1, 50 * BLOCK_CELLS // features))
        size = max(size, DEVICE_BLOCK_CELLS // features) if on_device(X) else size
        parts = [self._block(X, i, min(i + size, rows), name) for i in range(0, max(rows, 1), size)]
        return namespace(parts[0]).concat(parts, axis=0)

    def _block(self, rows: Tensor, start: int, stop: int, name: str) -> Tensor:
        X = rows[start:stop, :]
        X = float64(X.toarray() if is_sparse(X) else X)
        with np.errstate(all="ignore"):
            if self.exact and X.shape[1]:
                coef = self.coef.beside(X)
                fitted = (dot(self.feature_map.exactly(X), coef[1:, :]) + coef[:1, :]).high
            else:
                high = beside(self.coef.high, X)
                fitted = self.feature_map(X) @ high[1:, :] + high[:1, :]
            if self.departure:
                fitted = fitted + beside(self.departure(to_host(X)), X)
        xp = namespace(fitted)
        if not xp.all(xp.isfinite(fitted)):
            check_finite(to_host(X), name, np.arange(start, stop))
            raise InputError("A prediction overflows float64. Check the rows for huge values.")
        return fitted
