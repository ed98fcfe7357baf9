"""What each row does to the fit: residuals, leverage, Cook's distance, and robust variances."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ridgewalk.data.rows import Block, Rows
from ridgewalk.errors import InputError
from ridgewalk.inference.covariance import Covariance
from ridgewalk.numerics.arrays import Array, Indices, to_host
from ridgewalk.numerics.double_double import DoubleDouble
from ridgewalk.numerics.frozen import Columns
from ridgewalk.solve.equation import Equation

_GroupSums = tuple[Any, Array]  # groups, and a row of sums for each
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

    equation: Equation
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


def fitted_only(equation: Equation) -> RowModel:
    """For a fit with no covariance, such as the lasso: residuals, and NaN for what needs more."""
    size = equation.feature_map.size
    mean, root = DoubleDouble.of(np.zeros(size)), np.empty((size, 0))
    unknown = Covariance(equation.feature_map, mean, root, np.nan, np.nan, np.nan)
    return RowModel(equation, unknown, np.nan)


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


class Sandwich(NamedTuple):
    """The covariance of whitened coefficients, from the residuals themselves."""

    meat: Array
    pinned: Array  # Σ q·qᵀ over rows of leverage 1, whose residuals say nothing of their noise
    dof: float


def hc3(model: RowModel, rows: Rows) -> Sandwich:
    """Each row has a variance of its own (MacKinnon and White's HC3)."""

    def of_block(block: Block) -> Array:
        _, residual, q = model.parts(block)
        complement = 1 - np.sum(q * q, axis=1)
        scores = q * (residual / np.where(complement > PINNED, complement, np.inf))[:, None]
        pinned = q[complement <= PINNED]
        return np.array([scores.T @ scores, pinned.T @ pinned])

    meat, pinned = rows.reduce(of_block)
    return Sandwich(meat, pinned, model.covariance.dof)


def clustered(model: RowModel, rows: Rows, codes: Indices | None) -> Sandwich:
    """Rows of one group may be correlated. The groups are `codes`, or else the rows' tags."""

    def of_block(block: Block) -> tuple[list[_GroupSums], Array]:
        _, residual, q = model.parts(block)
        groups = block.tags if codes is None else codes[block.position]
        pinned = q[1 - np.sum(q * q, axis=1) <= PINNED]
        return [_summed([(groups, q * residual[:, None])])], pinned.T @ pinned

    def merge(left: list[_GroupSums], right: list[_GroupSums]) -> list[_GroupSums]:
        # Summing only when the parts have doubled keeps many groups from costing their square.
        parts = left + right
        doubled = sum(len(groups) for groups, _ in parts) > 2 * len(parts[0][0])
        return [_summed(parts)] if doubled else parts

    parts, pinned = rows.reduce(of_block, lambda a, b: (merge(a[0], b[0]), a[1] + b[1]))
    _, scores = _summed(parts)
    if (count := len(scores)) < 2:
        raise InputError("Clustered standard errors need at least 2 groups, and there is one.")
    correction = count / (count - 1) * (rows.count - 1) / model.covariance.dof
    meat = correction * scores.T @ scores
    return Sandwich(meat, pinned, count - 1)


def _summed(parts: list[_GroupSums]) -> _GroupSums:
    groups, index = np.unique(np.concatenate([g for g, _ in parts]), return_inverse=True)
    sums = np.zeros((len(groups), parts[0][1].shape[1]))
    np.add.at(sums, index, np.vstack([scores for _, scores in parts]))
    return groups, sums
