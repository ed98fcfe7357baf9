"""The ways, right and wrong, in which a student may have laid the problem's data out."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from ridgewalk.data.summary import Summary
from ridgewalk.numerics.arrays import Array
from ridgewalk.numerics.frozen import cached_property
from ridgewalk.solve.problem import Problem
from ridgewalk.studies.check.finding import Slips
from ridgewalk.studies.check.freedom import constants, spans_intercept


@dataclass(frozen=True, eq=False)
class Setup:
    """The cost ½Σw(Xθ − y)² + Σ penalized·(ridge·θ²/2 + l1·|θ|), in the problem's convention."""

    X: Array
    y: Array
    w: Array
    ridge: float
    l1: float
    penalized: Array  # 1 for each entry of θ that the penalty acts on
    intercept: Array  # 1 for an entry that carries the intercept
    slips: Slips = ()

    @property
    def size(self) -> int:
        return len(self.penalized)

    def residuals(self, theta: Array) -> Array:
        return np.asarray(theta @ self.X.T - self.y)

    def back(self, residuals: Array) -> Array:
        """Xᵀr, weighted."""
        return np.asarray((residuals * self.w) @ self.X)

    def smooth_gradient(self, theta: Array) -> Array:
        return self.back(self.residuals(theta)) + self.ridge * self.penalized * theta

    def gradient(self, theta: Array) -> Array:
        return self.smooth_gradient(theta) + self.l1 * self.penalized * np.sign(theta)

    @cached_property
    def gram(self) -> Array:
        return self.back(self.X.T)

    @property
    def hessian(self) -> Array:
        return self.gram + self.ridge * np.diag(self.penalized)

    def with_ones(self, at: int) -> "Setup":
        X, penalized = np.insert(self.X, at, 1, axis=1), np.insert(self.penalized, at, 0)
        return replace(self, X=X, penalized=penalized, intercept=np.insert(self.intercept, at, 1))

    def slipped(self, slip: str) -> "Setup":
        return replace(self, slips=(slip,))


class Data:
    """A problem's rows, scaled as it scales them, both centred and as they came."""

    def __init__(self, problem: Problem) -> None:
        self.problem, plain, summary = problem, problem.standard, problem.summary
        self.has_rows = not isinstance(problem.policy.source, Summary) and problem.rows.in_memory
        mean, scales = summary.mean.high, problem.scales
        self.x_mean, self.y_mean = mean[:-1] / scales, float(mean[-1])
        if self.has_rows:
            rows = problem.rows
            self.Z = plain.features - (self.x_mean - plain.means / scales)
            self.t = rows.collect(lambda block: block.y[:, 0]) - self.y_mean
            self.w = rows.collect_weights()
        else:  # pairs of opposite rows that have the same summary
            qr = summary.to_qr()
            half = np.vstack([np.c_[qr.R / scales, qr.qty], np.append(0 * scales, qr.rss**0.5)])
            both = np.vstack([half, -half]) * math.sqrt(len(half) / summary.weight)
            self.Z, self.t = both[:, :-1], both[:, -1]
            self.w = np.full(len(both), summary.weight / len(both))

    @property
    def weighted(self) -> bool:
        return self.has_rows and bool(np.ptp(self.w))

    def setup(self, x_mean: Array | float = 0.0, y_mean: float = 0.0) -> Setup:
        """For the slopes alone, with these parts of the means left in."""
        problem = self.problem
        unit, p = problem.cost_scale / problem.summary.weight, problem.size
        penalized = np.where(problem.penalty.penalized(p), 1.0, 0.0)
        penalty = float(problem.alphas[0]) * unit, problem.l1, penalized
        return Setup(self.Z + x_mean, self.t + y_mean, self.w * unit, *penalty, np.zeros(p))

    @cached_property
    def raw(self) -> Setup:
        return self.setup(self.x_mean, self.y_mean)

    @cached_property
    def slopes(self) -> Setup:
        """Without the intercept, which is at its best if there is one."""
        return self.setup() if self.problem.policy.fit_intercept else self.raw

    @cached_property
    def own(self) -> Setup:
        """That of `problem.cost`."""
        return self.raw.with_ones(0) if self.problem.descends_intercept else self.slopes

    def setups(self, size: int) -> list[Setup]:
        """For a θ of this size. The first is the nearest to the problem's own."""
        found = list(self._of_slopes() if size == self.problem.size else self._with_intercept())
        usual = [each for each in found if not each.slips][:2]
        return found + [wrong for each in usual for wrong in self._rescaled(each)]

    def _of_slopes(self) -> Iterator[Setup]:
        problem = self.problem
        if problem.descends_intercept:
            yield self.raw.slipped("no intercept")
            yield self.slopes.slipped("centred features")
            return
        yield self.slopes
        if not problem.policy.fit_intercept:
            yield self.setup().slipped("extra intercept")
            return
        carrier = np.where(constants(problem.standard), 1.0, 0.0)
        if carrier.any() or spans_intercept(problem.standard):
            for means in product((self.x_mean, self.x_mean * carrier), (self.y_mean, 0.0)):
                each = self.setup(*means)
                yield replace(each, penalized=each.penalized * (1 - carrier), intercept=carrier)
        for means in ((self.x_mean, self.y_mean), (self.x_mean, 0.0), (0 * carrier, self.y_mean)):
            yield self.setup(*means).slipped("no intercept")

    def _with_intercept(self) -> Iterator[Setup]:
        problem, layouts = self.problem, (False, True)
        moved = (np.abs(self.x_mean) * problem.scales > 1e-9 * problem.summary.sd[:-1]).any()
        for at, y_mean, centred in product((0, problem.size), (self.y_mean, 0.0), layouts):
            each = self.setup(0.0 if centred else self.x_mean, y_mean).with_ones(at)
            if not problem.policy.fit_intercept:
                yield each.slipped("extra intercept")
            elif not problem.descends_intercept or (y_mean == self.y_mean and not centred):
                yield each
            elif centred and moved:
                yield each.slipped("centred features")
            elif centred and not y_mean:
                yield each.slipped("idle intercept")

    def _rescaled(self, right: Setup) -> Iterator[Setup]:
        """The same layout with other scales or weights."""
        problem, count = self.problem, self.problem.summary.count

        def times(factors: Array | float, slip: str) -> Setup:
            each = np.ones(right.size)
            each[-problem.size :] = factors  # the first layouts have the intercept first
            return replace(right, X=right.X * np.where(right.intercept, 1, each), slips=(slip,))

        sd = problem.summary.sd[:-1]
        if not problem.penalty.standardize:
            yield times(1 / np.where(sd > 0, sd, 1), "standardised")
        elif count > 1:
            yield times(problem.scales, "not standardised")
            yield times(math.sqrt(1 - 1 / count), "sample sd")
        yield from self.unweighted(right)

    def unweighted(self, right: Setup) -> Iterator[Setup]:
        """With the count of the rows for Σw in the squared errors, and then in the penalty too."""
        if self.weighted:
            even = replace(right, w=np.full_like(right.w, right.w.mean()))
            yield even.slipped("missing weights")
            yield replace(even, ridge=right.ridge * self.w.mean()).slipped("missing weights")
