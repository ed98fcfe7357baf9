"""All that least squares needs to know of some rows, in a form that merges.

Threads, folds, `partial_fit`, files larger than memory and Dask all use the one merge here.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np

from ridgewalk.data.features import FeatureMap, Identity
from ridgewalk.data.polynomial import degree_of
from ridgewalk.data.precision import coarser, column_precision
from ridgewalk.data.rows import Block
from ridgewalk.errors import InputError
from ridgewalk.files import StrPath
from ridgewalk.numerics.arrays import EPS, Array, to_host
from ridgewalk.numerics.double_double import DoubleDouble, join, two_sum
from ridgewalk.numerics.frozen import Frozen, cached_property

if TYPE_CHECKING:
    from ridgewalk.data.qr import QRSummary

# Sums of squares outside this range leave no room for the products that a solve forms.
SMALLEST, LARGEST = 1e-280, 1e280
COARSEST_INPUT = 1e-2  # a column with more rounding than this would count as constant too soon
SUBNORMAL = 5e-324  # stands in for a sum of squares that has underflowed

LinearMap = Callable[[Array], Array]
Fields = dict[str, Any]  # a subclass's own


@dataclass(frozen=True, eq=False, repr=False)
class Summary(Frozen, ABC):
    """The total weight, means and centred second moments of features and targets.

    `a + b` summarises the rows of both. Means are kept in double-double, so a column that sits
    at 1e9 merges as accurately as one at 0.
    """

    feature_map: FeatureMap
    count: int
    weight: float
    mean: DoubleDouble  # (features + targets,)
    precision: Array | None  # (width,): the epsilon of columns that came coarser than float64

    precision_rows: ClassVar[int] = 64  # how many rows of a block may be read for that

    @classmethod
    def of(cls, block: Block) -> Self:
        """Summarise one block, on the device that holds it."""
        with np.errstate(all="ignore"):  # NaN and overflow show in the result, and cost no pass
            weight = len(block) if block.weights is None else float(to_host(block.weights).sum())
            if block.epsilon:
                precision: Array | None = np.full(block.X.shape[1], block.epsilon)
            else:
                precision = column_precision(block.X, min(cls.precision_rows, len(block)))
            own = cls._summarize(block, weight)
            summary = cls(block.feature_map, len(block), weight, precision=precision, **own)
            if not (summary.squares.sum() < LARGEST and np.isfinite(summary.mean.high).all()):
                block.check_finite()
                raise out_of_range("large")
        return summary

    @staticmethod
    def _summarize(block: Block, weight: float) -> Fields:
        raise NotImplementedError

    def _with(self, row: Array, other: Self | None = None) -> Fields:
        """With one more row of [X, y], and with another summary's rows."""
        raise NotImplementedError

    def _mapped(self, times: LinearMap) -> Fields:
        raise NotImplementedError

    @property
    @abstractmethod
    def squares(self) -> Array:
        """The centred sum of squares of each feature, then of each target."""

    @property
    def cross_products(self) -> Array:
        """XᵀWy of the centred rows."""
        root = self.to_qr()
        return np.asarray(root.R.T @ root.qty)

    @property
    def r2_alone(self) -> Array:
        """The share of the first target that each feature explains by itself."""
        lengths = np.sqrt(self.squares)
        scales = np.maximum(lengths[: self.features] * lengths[self.features], 1e-300)
        return np.asarray((self.cross_products[:, 0] / scales) ** 2)

    @abstractmethod
    def to_qr(self) -> "QRSummary":
        """The same summary in the form that is saved, and that can take any further rows."""

    @abstractmethod
    def squared_error(self, coef: Array) -> Array:
        """Σ w(y − x·coef)² of the centred rows: (..., features, targets) → (..., targets)."""

    @cached_property
    def features(self) -> int:
        return self.feature_map.size

    @property
    def targets(self) -> int:
        return len(self.mean.high) - self.features

    @property
    def reveals_rows(self) -> bool:
        """Whether there are so few rows that the summary is those rows, rotated."""
        return self.count - 2 < self.features

    @cached_property
    def sd(self) -> Array:
        """Weighted standard deviations (ddof=0); 0 where only the last bit varies."""
        sd = np.sqrt(self.squares / self.weight)
        sd[sd <= EPS * np.abs(self.mean.high)] = 0
        return sd

    @cached_property
    def near_origin(self) -> bool:
        """Whether each feature's mean is within a few standard deviations of 0. Taking it from a
        product of the features, and not from each of them first, then cancels under a digit."""
        p = self.features
        return bool((np.abs(self.mean.high[:p]) <= 8 * self.sd[:p]).all())

    @property
    def spread(self) -> Array:
        """What standardising divides by."""
        return self.sd

    @property
    def input_rounding(self) -> Array:
        """For each feature that is a float32 column: the length of its rounding over its own."""
        features, rounding = self.feature_map, np.zeros(self.features)
        if self.precision is not None and (linear := features.linear):
            sd = self.sd[:linear]
            size = np.hypot(self.mean.high[:linear] + features.offsets[:linear], sd)
            rounding[:linear] = self.precision[:linear] * size / np.where(sd > 0, sd, np.inf)
        return np.minimum(rounding, COARSEST_INPUT)

    def __add__(self, other: "Summary") -> "Summary":
        if not isinstance(other, Summary):
            return NotImplemented
        if type(self) is type(other) and self.feature_map == other.feature_map:
            return self._merged(other)
        if self.feature_map.about(None) != other.feature_map.about(None):
            raise _mismatch(self, other)
        centres: Any = [self.feature_map.centre, other.feature_map.centre]
        centre = None
        if None not in centres:
            centre = tuple(np.average(centres, 0, [self.weight, other.weight]).tolist())
        return self.to_qr().in_basis(centre)._merged(other.to_qr().in_basis(centre))

    def _merged(self, other: Self) -> Self:
        """Moments add up, with one more row for the gap between the means (Chan's update)."""
        if self.targets != other.targets:
            raise _mismatch(self, other)
        weight = self.weight + other.weight
        heavy, light = (self, other) if self.weight >= other.weight else (other, self)
        gap = (light.mean.high - heavy.mean.high) + (light.mean.low - heavy.mean.low)
        share = light.weight / weight
        precision = coarser(self.precision, other.precision)
        own = self._with(gap * math.sqrt(heavy.weight * share), other)
        count, mean = self.count + other.count, heavy.mean + gap * share
        return type(self)(self.feature_map, count, weight, mean, precision, **own)

    def about(self, point: DoubleDouble) -> Self:
        """The moments about another point than the mean: the origin, or a training side's mean."""
        own = self._with((self.mean - point).high * math.sqrt(self.weight))
        return replace(self, mean=point, **own)

    def mapped(self, times: LinearMap) -> Self:
        """The summary of the features times(X), for a linear map of rows."""
        p = self.features
        mean = two_sum(times(self.mean.high[None, :p])[0], times(self.mean.low[None, :p])[0])
        kept = self.precision is not None and isinstance(self.feature_map, Identity)
        precision = np.abs(times(np.array([self.precision]))[0]) if kept else None
        features, mean = Identity(len(mean.high)), join([mean, self.mean[p:]], axis=0)
        own = self._mapped(times)
        return replace(self, feature_map=features, mean=mean, precision=precision, **own)

    def save(self, path: StrPath) -> None:
        """Write it as JSON, for `rw.load`. With as few rows as features, that reveals them."""
        self.to_qr().save(path)

    @cached_property
    def _underflows(self) -> bool:
        squares = self.squares
        return bool(squares.min() < SMALLEST and squares[squares < SMALLEST].any())

    def check_range(self) -> None:
        if self._underflows:
            raise out_of_range("small")

    def __repr__(self) -> str:
        return (
            f"Summary(rows={self.count:,}, columns={self.feature_map.width}, "
            f"degree={degree_of(self.feature_map)}, targets={self.targets})"
        )


def times_stack(matrix: Array, stack: Array) -> Array:
    """matrix @ stack. NumPy would take a stack of single columns one by one."""
    return (stack[..., 0] @ matrix.T)[..., None] if stack.shape[-1] == 1 else matrix @ stack


def _mismatch(first: Summary, second: Summary) -> InputError:
    return InputError(
        f"Cannot merge {first} with {second}. "
        "Summarise the same columns, in the same order and at the same degree."
    )


def out_of_range(size: str) -> InputError:
    return InputError(
        f"Some values, or their powers, are too {size} to square in float64 "
        "(the range is 1e-140 to 1e140). Rescale the data or lower the degree."
    )
