"""The accurate form of summary: a triangular factor of the rows, by QR."""

import json
import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ridgewalk.data.features import FeatureMap, Identity
from ridgewalk.data.polynomial import degree_of
from ridgewalk.data.rows import Block
from ridgewalk.data.summary import SUBNORMAL, Fields, LinearMap, Summary, times_stack
from ridgewalk.files import StrPath, write_text
from ridgewalk.numerics import arrays
from ridgewalk.numerics.arrays import EPS, Array, Tensor, beside, column_squares, to_host
from ridgewalk.numerics.double_double import DoubleDouble, join, two_sum
from ridgewalk.numerics.frozen import cached_property
from ridgewalk.numerics.threads import THREADED_EIGEN_SIDE, blas_for

SUMMARY_FORMAT = "ridgewalk-summary"


@dataclass(frozen=True, eq=False, repr=False)
class QRSummary(Summary):
    """A square root of the Gram matrix, which loses half as many digits.

    Attributes:
        R, qty: The centred, weighted rows [X, y], rotated to a triangle once there are more of
            them than features.
        rss: The part of Σy² that the rotation left below them.
        squared: R was taken of a Gram matrix, and is no more accurate than that.
        magnitudes: After `in_basis`, the length of the terms that each column was summed from.
    """

    R: Array
    qty: Array
    rss: Array
    squared: bool = False
    magnitudes: Array | None = None

    precision_rows = 2**63

    @staticmethod
    def _summarize(block: Block, weight: float) -> Fields:
        X, y, mean = centred_rows(block, weight)
        return {"mean": mean, **_compressed(X, y)}

    def _with(self, row: Array, other: Self | None = None) -> Fields:
        parts, p = [self] if other is None else [self, other], self.features
        R = np.vstack([*(part.R for part in parts), row[:p]])
        own = _compressed(R, np.vstack([*(part.qty for part in parts), row[p:]]))
        own["rss"] += sum(part.rss for part in parts)
        if any(part.magnitudes is not None for part in parts):
            scales = np.array([*(part.error_scales for part in parts), row[:p]])
            own["magnitudes"] = arrays.column_norms(scales)
        return own | {"squared": any(part.squared for part in parts)}

    def _mapped(self, times: LinearMap) -> Fields:
        return {"R": times(self.R), "magnitudes": None}

    @cached_property
    def squares(self) -> Array:
        squares = np.concatenate([column_squares(self.R), column_squares(self.qty) + self.rss])
        if squares.all():
            return squares
        nonzero = np.concatenate([self.R.any(axis=0), self.qty.any(axis=0)])
        return np.asarray(np.maximum(squares, nonzero * SUBNORMAL))

    @property
    def error_scales(self) -> Array:
        """Each column of R is wrong by a small multiple of EPS times this."""
        norms = np.sqrt(self.squares[: self.features])
        return norms if self.magnitudes is None else self.magnitudes

    def kernel(self, scales: Array) -> "Kernel":
        """Of R / scales, with 0 for the constant features. The last one is kept."""
        multiplier = (self.sd[: self.features] > 0) / scales
        plain = (multiplier == 1).all()
        found = self._kernels.get(key := b"" if plain else multiplier.tobytes())
        if found is None:
            Z = self.R if plain else self.R * multiplier
            self._kernels.clear()
            found = self._kernels[key] = Kernel(Z, Z @ Z.T)
        return found

    @cached_property
    def _kernels(self) -> dict[bytes, "Kernel"]:
        return {}

    def to_qr(self) -> "QRSummary":
        return self

    def in_basis(self, centre: tuple[float, ...] | None) -> "QRSummary":
        """The summary of the same rows under `feature_map.about(centre)`."""
        features, p = self.feature_map.about(centre), self.features
        if features == self.feature_map:
            return self
        change = self.feature_map.change_to(features)
        mean = change.values(join([DoubleDouble.of(np.ones(1)), self.mean[:p]], axis=0))[1:]
        return self.combined(features, join([mean, self.mean[p:]], axis=0), change.matrix[1:, 1:])

    def combined(self, features: FeatureMap, mean: DoubleDouble, M: Array) -> "QRSummary":
        """For features that are these times M, but for a constant, and that have this mean."""
        R, magnitudes = self.R @ M, self.error_scales @ abs(M)  # |fl(R·M) − R·M| ≲ EPS·|R|·|M|
        R[:, arrays.column_norms(R) <= 16 * EPS * magnitudes] = 0  # a constant, as x² is for x = ±1
        return replace(self, feature_map=features, mean=mean, R=R, magnitudes=magnitudes)

    def squared_error(self, coef: Array) -> Array:
        return np.asarray(np.sum((times_stack(self.R, coef) - self.qty) ** 2, axis=-2) + self.rss)

    def save(self, path: StrPath) -> None:
        features = self.feature_map
        content = {"format": SUMMARY_FORMAT, "version": 2, "degree": degree_of(features)}
        content |= {name: getattr(features, name) for name in ("width", "columns", "centre")}
        for name in ("count", "weight", "squared", "precision", "magnitudes", "R", "qty", "rss"):
            content[name] = getattr(self, name)
        content |= {"mean": self.mean.high, "mean_low": self.mean.low}
        write_text(path, json.dumps(content, default=lambda array: array.tolist()))


def centred_rows(block: Block, weight: float) -> tuple[Tensor, Tensor, DoubleDouble]:
    """The deviations of the features and of the targets, and the mean of both."""
    if block.weights is not None:
        block = block.take(np.argsort(-to_host(block.weights), kind="stable"))
    plain = isinstance(block.feature_map, Identity)
    features = DoubleDouble(block.X, None) if plain else block.feature_map.exactly(block.X)
    X, x_mean = _deviations(features, block, weight)
    y, y_mean = _deviations(DoubleDouble(block.y, None), block, weight)
    return X, y, join([x_mean, y_mean], axis=0)


@dataclass(frozen=True, eq=False)
class Kernel:
    rows: Array
    matrix: Array  # rows·rowsᵀ

    @cached_property
    def eigen(self) -> tuple[Array, Array]:
        """Its eigenvalues in ascending order, and their vectors."""
        with blas_for(len(self.matrix), THREADED_EIGEN_SIDE):
            return arrays.eigen(self.matrix)


def _compressed(X: Tensor, y: Tensor) -> Fields:
    rows, p = X.shape
    if rows <= p:
        return {"R": to_host(X), "qty": to_host(y), "rss": np.zeros(y.shape[1])}
    R = arrays.triangle(arrays.namespace(X).concat([X, y], axis=1))
    return {"R": R[:p, :p], "qty": R[:p, p:], "rss": column_squares(R[p:, p:])}


def _deviations(values: DoubleDouble, block: Block, weight: float) -> tuple[Tensor, DoubleDouble]:
    """m − 1 rows with the second moments of the block's m centred rows, and the mean.

    Subtracting the first (heaviest) row removes any offset, and leaves a constant column exactly
    zero. A Householder reflection then moves the mean into that row, which is dropped, so the
    rank that centring costs never has to be rediscovered.
    """
    first, rest = values.high[0, :], arrays.from_first_row(values.high)
    xp = arrays.namespace(rest)
    if values.low is not None:
        rest += values.low[1:, :] - values.low[0, :]
    weights = beside(np.ones(len(block)), rest) if block.weights is None else block.weights
    offset = (weights[1:] @ rest) / weight
    shift = offset / (1 + math.sqrt(float(weights[0]) / weight))
    rest = arrays.subtract_row(rest, shift)
    if block.weights is not None:
        rest *= xp.sqrt(weights[1:])[:, None]
    if values.low is not None:
        offset = offset + values.low[0, :]
    return rest, two_sum(to_host(first), to_host(offset))


class Reflection:
    """That of `_deviations`: between a block's weighted rows and those of its `QRSummary`.

    The row that was dropped is zero, unless `about` has put the mean back as the last row.
    """

    def __init__(self, weights: Array) -> None:
        self._order = np.argsort(-weights, kind="stable")
        self._unit = np.sqrt(weights[self._order] / weights.sum())[:, None]

    def reduce(self, values: Array, *, centred: bool) -> Array:
        unit, values = self._unit, values[self._order]
        along = unit[1:, 0] @ values[1:]
        rest = values[1:] - unit[1:] * (values[0] + along / (1 + unit[0]))
        return rest if centred else np.vstack([rest, along + unit[0] * values[0]])

    def restore(self, reduced: Array) -> Array:
        unit, count = self._unit, len(self._unit)
        along, restored = unit[1:, 0] @ reduced[: count - 1], np.empty((count, reduced.shape[1]))
        restored[0], restored[1:] = -along, reduced[: count - 1]
        arrays.add_outer(restored[1:], unit[1:, 0], along / (-1 - unit[0]))
        if len(reduced) == count:
            restored += unit * reduced[-1]
        in_order = (self._order[1:] > self._order[:-1]).all()
        return restored if in_order else restored[np.argsort(self._order)]
