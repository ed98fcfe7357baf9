"""Bounds on more coefficients than there are rows, with no matrix of features × features."""

from dataclasses import replace

import numpy as np

from ridgewalk.data.features import Identity
from ridgewalk.data.qr import QRSummary
from ridgewalk.numerics.arrays import Array, Mask
from ridgewalk.numerics.double_double import DoubleDouble, join
from ridgewalk.solve.bounds import Bounds
from ridgewalk.solve.closed_form import corrected
from ridgewalk.solve.estimate import Estimate
from ridgewalk.solve.factor import Factor
from ridgewalk.solve.normal_equations import NormalEquations
from ridgewalk.solve.objective import Objective
from ridgewalk.solve.penalty import Penalty
from ridgewalk.solve.rank import factorize

MAX_DUAL_STEPS = 200


def from_the_dual(J: Objective, bounds: Bounds) -> Array:
    """Nearly the minimiser of ridge under bounds, as a start that has the active set about right.

    For residuals r the best θ is prior + rootᵀ·r / ridge, clipped. Newton's method on the dual
    then solves r = target − root·θ(r), which has one unknown for each row.
    """
    A, residual = J.root, np.zeros(len(J.root))
    for _ in range(MAX_DUAL_STEPS):
        unclipped = J.prior + residual @ A / J.ridge
        free = (bounds.lower <= unclipped) & (unclipped <= bounds.upper)
        slope = J.target - residual - A @ bounds.clip(unclipped)
        step = np.linalg.solve(np.eye(len(A)) + (A[:, free] / J.ridge[free]) @ A[:, free].T, slope)
        along = step @ A
        for length in 0.5 ** np.arange(60):  # back to where the dual is still about to rise
            ahead = unclipped + length * along / J.ridge
            rise = step @ (J.target - residual - length * step) - along @ bounds.clip(ahead)
            if rise >= -1e-3 * (step @ slope):
                break
        residual = residual + length * step
        if length == 1 and (bounds.touched(ahead) == ~free).all():
            break
    return bounds.clip(J.prior + residual @ A / J.ridge)


def solve_on_free_columns(
    factor: Factor, penalty: Penalty, scales: Array, target: int, coef: Array, bounds: Bounds
) -> Estimate:
    """The closed form of the columns that are on no bound, for what the others leave of y."""
    summary, free = factor.summary, ~bounds.touched(coef)
    part = _factor_of(factor, penalty, scales, target, np.where(free, 0, coef), free)
    system = NormalEquations(part, penalty.alphas.item(), np.array([0]))
    found, rows = corrected(system, None), np.append(True, free)
    whole, error = np.append(0, coef)[:, None], np.zeros((len(rows), 1))
    whole[rows], error[rows] = found.coef.high, found.error + system.inherent_error(found.rss)
    inside = bounds.clip(whole[1:, 0])
    error[1:, 0] += 2 * np.linalg.norm((inside - whole[1:, 0]) * scales) / scales
    whole[1:, 0] = inside
    return Estimate(
        DoubleDouble.of(whole), error, found.rss, Estimate.scale_of(summary)[:, [target]]
    )


def _factor_of(
    factor: Factor, penalty: Penalty, scales: Array, target: int, held: Array, free: Mask
) -> Factor:
    summary, p, root, k = factor.summary, len(held), factor.root, slice(target, target + 1)
    mean = join([summary.mean[:p][free], summary.mean[p:][k] + -summary.mean.high[:p] @ held], 0)
    rows = Identity(int(free.sum())), summary.count, summary.weight, mean, None
    qty, squared = factor.z[:, k] - root @ held[:, None], factor.method == "moments"
    columns = QRSummary(*rows, root[:, free], qty, factor.rss[k], squared)
    weights = penalty.weights_of(p)[free]
    scales = scales[free] * np.sqrt(np.where(weights > 0, weights, 1))
    part = factorize(columns, factor.intercept, scales, weights > 0)
    assert part is not None  # as only a Gram summary can fail
    return replace(part, prior=penalty.prior_of(p)[free] if penalty.has_prior else None)
