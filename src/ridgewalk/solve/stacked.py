"""Least squares on the data's root stacked on the penalty's, with some coefficients held fixed.

This is the exact solve under a penalty matrix, and under bounds once the active ones are known.
"""

import math
from dataclasses import replace

import numpy as np

from ridgewalk.data.rows import Rows
from ridgewalk.numerics.arrays import Array, Mask, column_norms, column_squares, invert
from ridgewalk.numerics.double_double import DoubleDouble
from ridgewalk.solve.bounds import Bounds
from ridgewalk.solve.closed_form import corrected
from ridgewalk.solve.estimate import Estimate
from ridgewalk.solve.factor import Factor
from ridgewalk.solve.normal_equations import Equations
from ridgewalk.solve.penalty import Penalty
from ridgewalk.solve.penalty_matrix import Undetermined, column_units, rowwise_qr
from ridgewalk.solve.refinement import with_intercept

HARMLESS = 1e-6  # a change of the fitted values, relative to the target's spread


class StackedEquations(Equations):
    """For one target, at the penalty's one alpha. What is not `free` keeps its value in `coef`.

    In the data's units the penalty is ‖rows·coef − pull‖².
    """

    def __init__(
        self, factor: Factor, penalty: Penalty, scales: Array, target: int, coef: Array, free: Mask
    ) -> None:
        self.factor, self.alpha, self.targets = factor, penalty.alphas.item(), np.array([target])
        data, p, units = factor.root, len(coef), column_units(factor.norms)
        self.rows = math.sqrt(self.alpha) * penalty.root_rows(scales, free)
        self.prior = penalty.prior_of(p)
        self.pull, self.undetermined = self.rows @ self.prior, None
        self.cost_root = np.vstack([data, self.rows])
        if factor.rank < p and free.any():
            found = Undetermined.of(data[:, free], self.rows[:, free], units[free], scales[free])
            pins = np.zeros((len(found.pins), p))
            pins[:, free], self.undetermined = found.pins, found
            pins *= np.abs(self.rows / units).max(initial=1)  # as firm as any row beside them
            self.rows, self.pull = np.vstack([self.rows, pins]), np.pad(self.pull, (0, len(pins)))

        stack, held = np.vstack([data, self.rows]), np.where(free, 0.0, coef)
        right = np.append(factor.z[:, target], self.pull) - stack @ held
        Q, R, pivots = rowwise_qr(stack[:, free] / units[free])
        order, self.root = np.flatnonzero(free)[pivots], np.zeros((p, len(R)))
        self.root[order] = invert(R) / units[order, None]
        self.theta = (held + self.root @ (right @ Q))[:, None]
        misfit = (right - Q @ (right @ Q))[:, None]
        self._misfit, self._penalty_misfit = np.vsplit(misfit, [len(data)])
        self._Q_data, self._Q_penalty = np.vsplit(Q, [len(data)])
        self.free, self.scales = free, scales

        self.mean, self.penalty = factor.summary.mean[:p], column_squares(self.rows)[:, None]
        self._whole_root = np.vstack([self.mean.high @ self.root, self.root])
        variances = column_squares(self._whole_root.T)
        self.inflation = 1 + float(variances[1:] @ column_squares(stack))
        self._share = factor.intercept / factor.summary.weight
        variances[0] += self._share
        self.sensitivity = np.sqrt(variances)[:, None]

    def misfit(self) -> Array:
        return self._misfit

    def penalty_gradient(self, slopes: DoubleDouble) -> DoubleDouble:
        return DoubleDouble.of(self.rows.T @ (self.rows @ slopes.high - self.pull[:, None]))

    def _moved(self, Q: Array, norms: Array, by_gradient: Array, by_rows: Array) -> Array:
        """An error E in some rows A = Q·root⁻¹ with residuals r moves θ by P·Eᵀr − P·AᵀE·θ."""
        from_gradient = column_norms((self.root * norms[:, None]) @ self._whole_root.T)
        from_rows = column_norms(Q @ self._whole_root.T)
        return np.outer(from_gradient, by_gradient) + np.outer(from_rows, by_rows)

    def rounding_error(self, residual: Array) -> Array:
        factor, size = self.factor, self.size_of_terms
        error = self._moved(self._Q_data, factor.norms, residual + factor.squared * size, size)
        error[0] += math.sqrt(self._share) * size
        return factor.column_error * error

    def inherent_error(self) -> Array:
        """From the rounding of the penalty's own rows, and of the undetermined directions."""
        norms, theta = np.sqrt(self.penalty[:, 0]), np.abs(self.theta)
        size = norms @ (theta + np.abs(self.prior)[:, None])
        error = self._moved(self._Q_penalty, norms, column_norms(self._penalty_misfit), size)
        if self.undetermined is not None:
            scales, slopes = self.scales[self.free], np.zeros(len(theta))
            drift = self.undetermined.error @ (theta[self.free, 0] * scales)
            slopes[self.free] = self.undetermined.share * drift / scales
            error[:, 0] += np.append(np.abs(self.mean.high) @ slopes, slopes)
        return self.factor.column_error * error

    def estimate(self, rows: Rows | None) -> Estimate:
        """Refined from the rows, unless a penalty that dwarfs them makes that the less sure."""
        each = corrected(self, rows), corrected(self, None)
        best, other = sorted(each, key=lambda estimate: self.factor.norms @ estimate.error[1:, 0])
        error = np.minimum(best.error, other.error + np.abs(best.coef.high - other.coef.high))
        return replace(best, error=error + self.inherent_error())

    def distance(self, change: Array) -> Array:
        """How far a change of the slopes, by its energy, can move each entry of an estimate."""
        return self.sensitivity * np.linalg.norm(self.cost_root @ change)


def within(bounds: Bounds, system: StackedEquations, estimate: Estimate) -> tuple[Estimate, bool]:
    """The estimate moved onto each bound that it is past or cannot be told from, and whether all
    those moves are within its error and leave the fit as it is."""
    slopes, error = estimate.coef.high[1:, 0], estimate.error[1:, 0]
    placed = bounds.clip(slopes)
    near = np.minimum(error, 1e-13 * estimate.scale[1:, 0])
    for bound in (bounds.lower, bounds.upper):
        placed = np.where(np.abs(slopes - bound) <= near, bound, placed)
    if not (moved := placed - slopes).any():
        return estimate, True
    coef = estimate.coef + np.append(-system.mean.high @ moved, moved)[:, None]
    coef.high[1:, 0], coef.low[1:, 0] = placed, coef.low[1:, 0] * (moved == 0)
    fit = np.sqrt(system.factor.summary.squares[len(moved) + system.targets[0]])
    harmless = np.linalg.norm(system.factor.root @ moved) <= HARMLESS * fit
    rounding = bool(harmless and (np.abs(moved) <= error).all())
    more = estimate.error * 2 if rounding else estimate.error + 2 * system.distance(moved)
    return replace(estimate, coef=coef, error=more), rounding


def _unless_spoilt(estimate: Estimate, system: StackedEquations, coef: Array) -> Estimate:
    """Or else the `coef` that it started from. Among dependent columns, the least norm may lie
    outside the bounds, and what is left of it within them may fit far worse."""
    factor, slopes, target = system.factor, estimate.coef.high[1:], system.targets
    both = np.column_stack([slopes, coef])
    own, start = column_squares(factor.z[:, target] - factor.root @ both)
    if own - start <= HARMLESS**0.5 * factor.summary.squares[len(coef) + target[0]]:
        return estimate
    kept = with_intercept(factor.summary, coef[:, None], target)
    error = estimate.error + np.abs(kept.high - estimate.coef.high)
    return replace(estimate, coef=kept, error=error, rss=factor.rss[target] + start, refined=False)


def solve_on_active_set(
    factor: Factor,
    rows: Rows | None,
    penalty: Penalty,
    scales: Array,
    target: int,
    coef: Array,
    unpressed: Mask,
) -> Estimate:
    """With the coefficients held that are on a bound in `coef`.

    An `unpressed` one is held against its bound by no more than rounding could, so it is tried
    free. If it then leaves the region it is held after all, and the difference counts as error.
    """
    bounds = penalty.bounds
    free = np.ones(len(coef), bool) if bounds is None else ~bounds.touched(coef)
    widest = StackedEquations(factor, penalty, scales, target, coef, free | unpressed)
    trial = widest.estimate(rows)
    if bounds is None:
        return trial
    estimate, inside = within(bounds, widest, trial)
    if inside or not (tried := unpressed & ~free).any():
        return _unless_spoilt(estimate, widest, coef)
    system = StackedEquations(factor, penalty, scales, target, coef, free)
    estimate = _unless_spoilt(within(bounds, system, system.estimate(rows))[0], system, coef)
    if np.count_nonzero(tried) == 1 and bounds.touched(trial.coef.high[1:, 0])[tried]:
        return estimate  # the only one that was tried has shown that it belongs on its bound
    difference = widest.distance((estimate.coef.high - trial.coef.high)[1:, 0])
    return replace(estimate, error=estimate.error + 2 * difference)
