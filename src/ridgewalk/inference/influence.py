"""What each row does to the fit: residuals, leverage, Cook's distance, and robust variances."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ridgewalk.data.features import Identity
from ridgewalk.data.rows import Block, Rows
from ridgewalk.inference.covariance import Covariance
from ridgewalk.numerics.arrays import Array, Indices, to_host
from ridgewalk.numerics.double_double import DoubleDouble
from ridgewalk.numerics.frozen import Columns
from ridgewalk.solve.elimination import LevelEquation
from ridgewalk.solve.equation import Equation

PINNED = 1e-10  # a row with 1 − leverage below this is fitted exactly, whatever its target


@dataclass(frozen=True, eq=False)
class Influence(Columns):
    """An entry for each row used.

    Attributes:
        row: Its number in the data.
        studentized: The residual over its own standard error. NaN where the leverage is 1.
        leverage: How much of its own target is in its fitted value.
        cooks_distance: How far all fitted values would move without it.
    """

    row: Indices
    fitted: Array
    residual: Array
    studentized: Array
    leverage: Array
    cooks_distance: Array

    def largest(self, count: int) -> "Influence":
        """The rows of greatest Cook's distance."""
        return self[np.argsort(-self.cooks_distance, kind="stable")[:count]]

    def union(self, other: "Influence") -> "Influence":
        return self + other[~np.isin(other.row, self.row)]

    def extremes(self, count: int) -> "Influence":
        """The `count` rows at each end of each measure that is drawn."""
        kept = np.full(len(self), len(self) <= 2 * count)
        if not kept.all():
            for values in (self.fitted, self.residual, self.studentized, self.leverage):
                for ordered in (values, -values):  # NaN sorts last either way
                    kept[np.argpartition(ordered, count)[:count]] = True
        return self[kept]


@dataclass(frozen=True)
class RowModel:
    """The fit, as much of it as a pass over the rows needs."""

    equation: Equation | LevelEquation
    covariance: Covariance
    parameters: float

    def parts(self, block: Block) -> tuple[Array, Array, Array]:
        """The fitted values, the weighted residuals and the weighted, whitened rows."""
        X, y = to_host(block.X), to_host(block.y)[:, 0]
        root = np.ones(len(y)) if block.weights is None else np.sqrt(to_host(block.weights))
        fitted = self.equation(X)[:, 0]
        return fitted, root * (y - fitted), root[:, None] * self.covariance.whiten(X)

    def influence(self, block: Block) -> Influence:
        fitted, residual, q = self.parts(block)
        leverage = np.minimum(np.sum(q * q, axis=1), 1)
        complement = np.where(1 - leverage > PINNED, 1 - leverage, np.nan)
        studentized = residual / ((self.covariance.sigma or np.nan) * np.sqrt(complement))
        cook = studentized**2 * leverage / complement / (self.parameters or np.nan)
        unweighted = to_host(block.y)[:, 0] - fitted
        return Influence(block.row.copy(), fitted, unweighted, studentized, leverage, cook)


def fitted_only(equation: Equation | LevelEquation) -> RowModel:
    """For a fit with no covariance, such as the lasso: residuals, and NaN for what needs more."""
    mean, root = DoubleDouble.of(np.zeros(1)), np.empty((1, 0))
    return RowModel(equation, _Unknown(Identity(1), mean, root, np.nan, np.nan, np.nan), np.nan)


class _Unknown(Covariance):
    def whiten(self, X: Array) -> Array:
        return np.full((len(X), 1), np.nan)


def all_rows(model: RowModel, rows: Rows) -> Influence:
    return Influence.join(rows.reduce(lambda block: [model.influence(block)]))


class Digest(NamedTuple):
    sample: Influence
    extremes: Influence  # which a sample would miss
    largest: Influence
    pinned: Influence  # the rows of leverage 1, which have no Cook's distance


def digest(model: RowModel, rows: Rows, sample: int, most: int) -> Digest:
    """A sample of the rows, the `most` influential and the `most` at each extreme."""
    sampled = rows.sample(sample)

    def of_block(block: Block) -> Digest:
        every = model.influence(block)
        drawn, pinned = every[np.isin(block.position, sampled)], every[1 - every.leverage <= PINNED]
        return Digest(drawn, every.extremes(most), every.largest(most), pinned)

    def merge(a: Digest, b: Digest) -> Digest:
        extremes, largest = a.extremes + b.extremes, a.largest + b.largest
        return Digest(
            a.sample + b.sample, extremes.extremes(most), largest.largest(most), a.pinned + b.pinned
        )

    return rows.reduce(of_block, merge)
