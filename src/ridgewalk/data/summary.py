"""All that least squares needs to know of some rows, in a form that merges.

Threads, folds, `partial_fit`, files larger than memory and Dask all use the one merge here.
"""

from __future__ import annotations

import json
import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ridgewalk.data.polynomial import Expansion
from ridgewalk.data.rows import Block
from ridgewalk.errors import InputError
from ridgewalk.files import StrPath, write_text
from ridgewalk.numerics.arrays import (
    EPS,
    Array,
    Mask,
    to_host,
)
from ridgewalk.numerics.cached import cached_property
from ridgewalk.numerics.double_double import DoubleDouble, join, two_sum

# Sums of squares outside this range leave no room for the products that a solve forms.
SMALLEST, LARGEST = 1e-280, 1e280
FAINTEST = 5e-324
SUMMARY_FORMAT = "ridgewalk-summary"

LinearMap = Callable[[Array], Array]


@dataclass(frozen=True, eq=False, repr=False)
class Summary(ABC):
    """The total weight, means and centred second moments of features and targets.

    `a + b` summarises the rows of both. Means are kept in double-double, so a column that sits
    at 1e9 merges as accurately as one at 0.
    """

    expansion: Expansion
    count: int
    weight: float
    mean: DoubleDouble  # (features + targets,)
    x: Array  # the subclass says what these three hold
    xy: Array
    yy: Array
    squared: bool = False  # a root that was taken of moments, and is no more accurate than they

    @classmethod
    def of(cls, block: Block) -> Self:
        """Summarise one block, on the device that holds it."""
        with np.errstate(all="ignore"):  # NaN and overflow show in the result, and cost no pass
            weight = len(block) if block.weights is None else float(to_host(block.weights).sum())
            summary = cls(block.expansion, len(block), weight, *cls._summarise(block, weight))
            if not (summary.squares.sum() < LARGEST and np.isfinite(summary.mean.high).all()):
                block.check_finite()
                raise _out_of_range("large")
        return summary

    @staticmethod
    @abstractmethod
    def _summarise(block: Block, weight: float) -> tuple[DoubleDouble, Array, Array, Array]:
        """mean, x, xy and yy."""

    @abstractmethod
    def _with(self, row: Array, other: Self | None = None) -> tuple[Array, Array, Array]:
        """x, xy and yy with one more row of [X, y], and with another summary's."""

    @property
    @abstractmethod
    def squares(self) -> Array:
        """The centred sum of squares of each feature, then of each target."""

    @abstractmethod
    def _mapped(self, times: LinearMap) -> tuple[Array, Array]:
        """x and xy for the features times(X)."""

    @abstractmethod
    def root(self) -> Summary:
        """The same summary in the form that is saved, and that can take any further rows."""

    @abstractmethod
    def misfit(self, coef: Array) -> Array:
        """Σ w(y − x·coef)² of the centred rows: (..., features, targets) → (..., targets)."""

    @property
    def features(self) -> int:
        return self.expansion.size

    @cached_property
    def sd(self) -> Array:
        """Weighted standard deviations (ddof=0); 0 where only the last bit varies."""
        sd = np.sqrt(self.squares / self.weight)
        return np.where(sd > EPS * np.abs(self.mean.high), sd, 0.0)

    def __add__(self, other: Self) -> Self:
        if self.expansion != other.expansion or self.yy.shape != other.yy.shape:
            raise InputError(
                f"Cannot merge {self} with {other}. "
                "Summarise the same columns, in the same order and at the same degree."
            )
        weight = self.weight + other.weight
        heavy, light = (self, other) if self.weight >= other.weight else (other, self)
        gap = (light.mean.high - heavy.mean.high) + (light.mean.low - heavy.mean.low)
        share = light.weight / weight
        between = gap * math.sqrt(heavy.weight * share)
        mean = heavy.mean + gap * share
        count = self.count + other.count
        x, xy, yy = self._with(between, other)
        squared = self.squared or other.squared
        return type(self)(self.expansion, count, weight, mean, x, xy, yy, squared)

    def about(self, point: DoubleDouble) -> Self:
        """The moments about another point than the mean: the origin, or a training side's mean."""
        x, xy, yy = self._with((self.mean - point).high * math.sqrt(self.weight))
        return replace(self, mean=point, x=x, xy=xy, yy=yy)

    def mapped(self, times: LinearMap) -> Self:
        """The summary of the features times(X), for a linear map of rows."""
        p, (x, xy) = self.features, self._mapped(times)
        mean = two_sum(times(self.mean.high[None, :p])[0], times(self.mean.low[None, :p])[0])
        mean = join([mean, self.mean[p:]], axis=0)
        return replace(self, expansion=Expansion(x.shape[1]), mean=mean, x=x, xy=xy)

    def save(self, path: StrPath) -> None:
        """Write it as JSON, for `rw.load`. With no more rows than features, that reveals them."""
        root = self.root()
        arrays = {
            "mean": root.mean.high,
            "mean_low": root.mean.low,
            "x": root.x,
            "xy": root.xy,
            "yy": root.yy,
        }
        facts = {"count": root.count, "weight": root.weight, "squared": root.squared}
        content = {
            "format": SUMMARY_FORMAT,
            "version": 1,
            "width": root.expansion.width,
            "degree": root.expansion.degree,
            "columns": root.expansion.columns,
            **facts,
        }
        write_text(path, json.dumps(content | {k: v.tolist() for k, v in arrays.items()}))

    def check_range(self) -> None:
        faint: Mask = (self.squares > 0) & (self.squares < SMALLEST)
        if faint.any():
            raise _out_of_range("small")

    def __repr__(self) -> str:
        return (
            f"Summary(rows={self.count:,}, columns={self.expansion.width}, "
            f"degree={self.expansion.degree}, targets={len(self.yy)})"
        )


def times_stack(matrix: Array, stack: Array) -> Array:
    """matrix @ stack. NumPy would take a stack of single columns one by one."""
    return (stack[..., 0] @ matrix.T)[..., None] if stack.shape[-1] == 1 else matrix @ stack


def _out_of_range(size: str) -> InputError:
    return InputError(
        f"Some values, or their powers, are too {size} to square in float64 "
        "(the range is 1e-140 to 1e140). Rescale the data or lower the degree."
    )
