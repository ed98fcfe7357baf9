"""Bounds or an elastic net on more coefficients than rows, with no features × features matrix."""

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
from ridgewalk.solve.objective import Objective, soft_threshold
from ridgewalk.solve.penalty import Penalty
from ridgewalk.solve.rank import factorize

MAX_DUAL_STEPS = 200


def from_the_dual(J: Objective, start: Array | None = None) -> Array:
    """Nearly the minimiser under a ridge penalty, as a start that has the active set about right.

    For residuals r the best θ is prior + rootᵀ·r / ridge, shrunk by l1 / ridge and clipped.
    Newton's method on the dual then solves r = target − root·θ(r), with one unknown for each row.
    """
    A, threshold = J.root, J.l1 / J.ridge
    residual = np.zeros(len(A)) if start is None else J.target - A @ start

    def best(unpenalized: Array) -> tuple[Array, Mask]:
        theta = J.nearest(shrunk := soft_threshold(unpenalized, threshold))
        return theta, (theta == shrunk) & (np.abs(unpenalized) >= threshold)

    for _ in range(MAX_DUAL_STEPS):
        theta, free = best(here := J.prior + residual @ A / J.ridge)
        slope, scaled = J.target - residual - A @ theta, A[:, free] / np.sqrt(J.ridge[free])
        step = np.linalg.solve(np.eye(len(A)) + scaled @ scaled.T, slope)
        along = step @ A
        for length in 0.5 ** np.arange(60):  # back to where the dual is still about to rise
            ahead, free_ahead = best(here + length * along / J.ridge)
            rise = step @ (J.target - residual - length * step) - along @ ahead
            if rise >= -1e-3 * (step @ slope):
                break
        residual = residual + length * step
        if length == 1 and (free_ahead == free).all():
            break
    return best(J.prior + residual @ A / J.ridge)[0]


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
        DoubleDouble.of(whole), error, found.rss, Estimate.scale_of(summary, np.array([target]))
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
