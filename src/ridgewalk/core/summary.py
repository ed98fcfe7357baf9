"""All that least squares needs to know of some rows, in a form that merges.

Threads, folds, `partial_fit`, files larger than memory and Dask all use the one merge here.
"""

from __future__ import annotations

import json
import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy.linalg import lapack, solve_triangular

from ridgewalk.core.arrays import (
    EPS,
    Array,
    Mask,
    Tensor,
    beside,
    column_squares,
    namespace,
    to_host,
    triangle,
)
from ridgewalk.core.extended import Extended, exact_sum, join
from ridgewalk.core.polynomial import Expansion
from ridgewalk.core.rows import Block
from ridgewalk.errors import InputError
from ridgewalk.files import StrPath, write_text

# Sums of squares outside this range leave no room for the products that a solve forms.
SMALLEST, LARGEST = 1e-280, 1e280
MOMENTS_RESOLUTION = 1e-11  # less of a column's square than this, left unexplained, may be none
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
    mean: Extended  # (features + targets,)
    x: Array  # the subclass says what these three hold
    xy: Array
    yy: Array
    squared: bool = False  # a root that was taken of moments, and is no more accurate than they

    @classmethod
    def of(cls, block: Block) -> Self:
        """Summarise one block, on the device that holds it."""
        with np.errstate(all="ignore"):  # NaN and overflow show in the result, and cost no pass
            if block.weights is not None:
                block = block.take(np.argsort(-to_host(block.weights), kind="stable"))
            weight = len(block) if block.weights is None else float(to_host(block.weights).sum())
            X, x_mean = _deviations(cls._features(block), block, weight)
            y, y_mean = _deviations(Extended(block.y, None), block, weight)
            mean = join([x_mean, y_mean], axis=0)
            summary = cls(block.expansion, len(block), weight, mean, *cls._compress(X, y))
            if not (summary.squares.sum() < LARGEST and np.isfinite(mean.high).all()):
                block.check_finite()
                raise _out_of_range("large")
        return summary

    @staticmethod
    @abstractmethod
    def _features(block: Block) -> Extended:
        """The block's features; their low part is None if it is not worth having."""

    @staticmethod
    @abstractmethod
    def _compress(X: Tensor, y: Tensor) -> tuple[Array, Array, Array]:
        """x, xy and yy of centred rows."""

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
    def root(self) -> Root:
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

    def about(self, point: Extended) -> Self:
        """The moments about another point than the mean: the origin, or a training side's mean."""
        x, xy, yy = self._with((self.mean - point).high * math.sqrt(self.weight))
        return replace(self, mean=point, x=x, xy=xy, yy=yy)

    def mapped(self, times: LinearMap) -> Self:
        """The summary of the features times(X), for a linear map of rows."""
        p, (x, xy) = self.features, self._mapped(times)
        mean = exact_sum(times(self.mean.high[None, :p])[0], times(self.mean.low[None, :p])[0])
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


class Moments(Summary):
    """x = XᵀX, xy = Xᵀy and yy = Σy² of the centred rows: the fastest pass there is."""

    @staticmethod
    def _features(block: Block) -> Extended:
        return Extended(block.expansion(block.X), None)

    @staticmethod
    def _compress(X: Tensor, y: Tensor) -> tuple[Array, Array, Array]:
        xx, yy = to_host(X.T @ X), to_host(namespace(y).sum(y * y, axis=0))
        np.fill_diagonal(xx, _unless_underflown(xx.diagonal(), X))
        return xx, to_host(X.T @ y), _unless_underflown(yy, y)

    def _with(self, row: Array, other: Self | None = None) -> tuple[Array, Array, Array]:
        x, y = row[: self.features], row[self.features :]
        sums = np.outer(x, x), np.outer(x, y), y * y
        for part in (self,) if other is None else (self, other):
            for total, term in zip(sums, (part.x, part.xy, part.yy), strict=True):
                total += term
        return sums

    @cached_property
    def squares(self) -> Array:
        return np.concatenate([self.x.diagonal(), self.yy])

    def _mapped(self, times: LinearMap) -> tuple[Array, Array]:
        return times(times(self.x).T), times(self.xy.T).T

    def root(self) -> Root:
        norms = np.sqrt(self.x.diagonal()) + (self.x.diagonal() == 0)
        R, pivots, rank, _ = lapack.dpstrf(self.x / norms / norms[:, None], tol=MOMENTS_RESOLUTION)
        R, order = np.triu(R[:rank]), pivots - 1
        xy = solve_triangular(R[:, :rank], (self.xy / norms[:, None])[order[:rank]], trans="T")
        x, yy = R[:, np.argsort(order)] * norms, np.maximum(self.yy - column_squares(xy), 0)
        return Root(self.expansion, self.count, self.weight, self.mean, x, xy, yy, squared=True)

    def misfit(self, coef: Array) -> Array:
        change = np.einsum("...pk,...pk->...k", coef, _times_stack(self.x, coef) - 2 * self.xy)
        return np.asarray(np.maximum(self.yy + change, 0))


class Root(Summary):
    """A square root of the moments, which loses half as many digits.

    [x, xy] are the centred rows, rotated to a triangle once there are more of them than
    features; yy is the part of Σy² that the rotation left below it.
    """

    @staticmethod
    def _features(block: Block) -> Extended:
        if block.expansion.degree == 1:
            return Extended(block.X, None)
        return block.expansion.exactly(block.X)

    @staticmethod
    def _compress(X: Tensor, y: Tensor) -> tuple[Array, Array, Array]:
        rows, p = X.shape
        if rows <= p:
            return to_host(X), to_host(y), np.zeros(y.shape[1])
        R = triangle(namespace(X).concat([X, y], axis=1))
        return R[:p, :p], R[:p, p:], column_squares(R[p:, p:])

    def _with(self, row: Array, other: Self | None = None) -> tuple[Array, Array, Array]:
        parts = [self] if other is None else [self, other]
        x, xy, yy = self._compress(
            np.vstack([*(part.x for part in parts), row[: self.features]]),
            np.vstack([*(part.xy for part in parts), row[self.features :]]),
        )
        return x, xy, yy + sum(part.yy for part in parts)

    @cached_property
    def squares(self) -> Array:
        x = _unless_underflown(column_squares(self.x), self.x)
        return np.concatenate([x, _unless_underflown(column_squares(self.xy) + self.yy, self.xy)])

    def _mapped(self, times: LinearMap) -> tuple[Array, Array]:
        return times(self.x), self.xy

    def root(self) -> Root:
        return self

    def misfit(self, coef: Array) -> Array:
        misfit: Array = np.sum((_times_stack(self.x, coef) - self.xy) ** 2, axis=-2)
        return misfit + self.yy


def _times_stack(matrix: Array, stack: Array) -> Array:
    """matrix @ stack. NumPy would take a stack of single columns one by one."""
    return (stack[..., 0] @ matrix.T)[..., None] if stack.shape[-1] == 1 else matrix @ stack


def _deviations(values: Extended, block: Block, weight: float) -> tuple[Tensor, Extended]:
    """m − 1 rows with the second moments of the block's m centred rows, and the mean.

    Subtracting the first (heaviest) row removes any offset, and leaves a constant column exactly
    zero. A Householder reflection then moves the mean into that row, which is dropped, so the
    rank that centring costs never has to be rediscovered.
    """
    first, xp = values.high[0, :], namespace(values.high)
    rest = values.high[1:, :] - first
    if values.low is not None:
        rest += values.low[1:, :] - values.low[0, :]
    weights = beside(np.ones(len(block)), rest) if block.weights is None else block.weights
    offset = (weights[1:] @ rest) / weight
    rest -= offset / (1 + math.sqrt(float(weights[0]) / weight))
    if block.weights is not None:
        rest *= xp.sqrt(weights[1:])[:, None]
    if values.low is not None:
        offset = offset + values.low[0, :]
    return rest, exact_sum(to_host(first), to_host(offset))


def restore_rows(reduced: Array, weights: Array) -> Array:
    """Undo `_deviations`' reflection: from the rows of a block's `Root` to the block's own.

    The dropped row is zero, unless `about` has put the mean back as the last row.
    """
    order = np.argsort(-weights, kind="stable")
    unit = np.sqrt(weights[order] / weights.sum())
    rest, mean_row = reduced[: len(weights) - 1], reduced[len(weights) - 1 :].sum(axis=0)
    along = unit[1:] @ rest
    restored = np.vstack([-along, rest - np.outer(unit[1:], along / (1 + unit[0]))])
    return np.asarray(restored + np.outer(unit, mean_row))[np.argsort(order)]


def _unless_underflown(squares: Array, columns: Tensor) -> Array:
    """Keep a sum of squares above zero if its column is not, so that it can be refused."""
    if squares.all():
        return squares
    varies = to_host(namespace(columns).any(columns != 0, axis=0))
    return np.maximum(squares, varies * np.finfo(np.float64).smallest_subnormal)


def _out_of_range(size: str) -> InputError:
    return InputError(
        f"Some values, or their powers, are too {size} to square in float64 "
        "(the range is 1e-140 to 1e140). Rescale the data or lower the degree."
    )
