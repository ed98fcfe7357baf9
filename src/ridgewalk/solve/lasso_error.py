"""How far the lasso's coefficients may be from the true ones, and whether those are unique."""

import math
from typing import NamedTuple

import numpy as np

from ridgewalk.numerics.arrays import EPS, Array, Indices, invert
from ridgewalk.solve.active_set import active_factor, is_solved_by_rows, moving, safe_cholesky
from ridgewalk.solve.duality import kkt_violation, slope_rounding
from ridgewalk.solve.objective import Objective, SparseObjective
from ridgewalk.solve.sparse_lasso import solve_on
from ridgewalk.solve.working_set import gram_of

MAX_FACTORED = 1000  # sparse columns; for more, the error is sampled
PROBES = 3
EXPLAINED = 1e-11  # a column of which others leave less than this share is dependent on them


class LassoError(NamedTuple):
    bound: Array  # on the error of each coefficient
    interchangeable: Indices  # columns that can take over others' part of the fit at no cost


def lasso_error(J: Objective, theta: Array, epsilon: float) -> LassoError:
    """The error is H⁻¹·g for the true gradient g: the computed one plus its rounding.

    H is that of the active columns, and of those at rest that rounding could set moving.
    """
    error, active, none = np.zeros(len(theta)), moving(J, theta), np.empty(0, np.intp)
    if not len(active):
        return LassoError(error, none)
    gradient, rounding = J.smooth_gradient(theta), slope_rounding(J, theta)
    slope = kkt_violation(gradient, theta, J.l1, J.bounds)
    ready = (slope > -rounding) & (J.l1 * J.lengths > 0)
    ready[active], slope[active] = False, np.abs(gradient + J.l1 * np.sign(theta))[active]
    # Unpenalised columns go first, so that a dependency shows in a penalised one.
    index = np.concatenate([active[(J.l1[active] > 0).argsort(kind="stable")], *ready.nonzero()])
    slope = np.maximum(slope[index], 0) + rounding[index] * (epsilon / (16 * EPS))
    if isinstance(J, SparseObjective) and len(index) > MAX_FACTORED:
        error[index] = _sampled(J, index, slope)
    elif is_solved_by_rows(J, index):  # |H⁻¹ⱼₖ| ≤ √(H⁻¹ⱼⱼ·H⁻¹ₖₖ), and H⁻¹ⱼⱼ ≤ 1 / ridgeⱼ
        error[index] = J.ridge[index] ** -0.5 * np.linalg.norm(slope / np.sqrt(J.ridge[index]))
    else:
        R, dependent = _factor(J, index)
        if len(dependent):
            error[index] = J.size / np.sqrt(J.diagonal[index])
            return LassoError(error, dependent)
        inverse = (root := invert(R)) @ root.T
        variances = inverse.diagonal()
        overall = np.sqrt(variances) * math.hypot(*np.sqrt(variances) * slope)
        # Entry by entry is far less where penalties differ hugely, but H⁻¹ has its own rounding.
        own = epsilon * (variances @ J.diagonal[index]) * overall
        error[index] = np.minimum(overall, np.abs(inverse) @ slope + own)
    return LassoError(error, none)


def _factor(J: Objective, index: Indices) -> tuple[Array, Indices]:
    """A triangular root of these columns' Hessian, and the penalised ones that are dependent."""
    diagonal = J.diagonal[index]
    if isinstance(J, SparseObjective):
        hessian = gram_of(J, index)
    else:
        hessian = (columns := J.root[:, index]).T @ columns
    hessian.flat[:: len(index) + 1] += J.ridge[index]
    if (safe := safe_cholesky(hessian)) is not None:
        return safe, index[:0]
    if isinstance(J, SparseObjective):  # the Hessian cannot resolve what QR can
        R, resolution = np.linalg.cholesky(hessian + np.diag(1e-11 * diagonal)).T, 3e-5
    else:
        R, resolution = active_factor(J, index), EXPLAINED
    small = np.abs(R.diagonal()) < resolution * np.sqrt(diagonal)
    return np.asarray(R), index[small & (J.l1[index] > 0)]


def _sampled(J: SparseObjective, index: Indices, slope: Array) -> Array:
    """From H⁻¹·g for a few g of the slopes' size with random signs, with a margin of 10."""
    lengths, effects = np.sqrt(J.diagonal[index]), np.empty((PROBES, len(index)))
    for k, draw in enumerate(np.random.default_rng(0).standard_normal(effects.shape)):
        error, solved = solve_on(J, index, slope * draw, 1e-4)
        if not solved:  # as with dependent columns
            return np.asarray(J.size / lengths)
        effects[k] = np.abs(error) * lengths
    return np.asarray(10 * np.maximum(effects.max(axis=0), effects.mean()) / lengths)
