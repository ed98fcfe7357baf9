"""Ridge on a large sparse matrix, by preconditioned conjugate gradient. X is never densified.

Lengths of residuals and errors are taken on columns scaled so that the Hessian H has a unit
diagonal. There a gradient g leaves an error of energy √(gᵀH⁻¹g) ≤ ‖g‖/√λ, for the least non-zero
eigenvalue λ, and coefficient j is off by at most √H⁻¹ⱼⱼ times that, as in `normal_equations`.
The small constant factors on these bounds are margins, set by trial against exact answers.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.linalg import eigvalsh_tridiagonal

from ridgewalk.numerics.arrays import EPS, Array
from ridgewalk.numerics.threads import serial_blas
from ridgewalk.solve.factor import summation_error
from ridgewalk.solve.objective import SparseObjective

AIM, CONVERGED = 1e-13, 1e-8  # relative residuals
MAX_ITERATIONS, MAX_PROBE_ITERATIONS, MAX_RESTARTS = 20_000, 3000, 4
WELL_CONDITIONED = 1e-5  # if the penalty alone keeps λ above this, λ is not searched for


class IterativeFit(NamedTuple):
    theta: Array
    residual: float  # of the normal equations, relative
    error: Array  # for each coefficient: a bound, or where λ is tiny a cautious random estimate
    converged: bool
    within_rounding: bool = False  # columns are dependent to the precision they came in
    iterations: int = 0


class Krylov(NamedTuple):
    """x with H·x ≈ rhs. The step lengths also give the Lanczos tridiagonal of H."""

    x: Array
    converged: bool
    steps: Array
    betas: Array

    @property
    def least_eigenvalue(self) -> float:
        """The least Ritz value. It falls to the least eigenvalue that `rhs` has a part in."""
        if not len(self.steps):
            return 1.0
        carried = (self.betas / self.steps)[:-1]
        main, side = 1 / self.steps + np.append(0, carried), np.sqrt(carried / self.steps[:-1])
        return float(eigvalsh_tridiagonal(main, side, select="i", select_range=(0, 0))[0])


@serial_blas()  # whose idle threads would spin beside those of the products
def conjugate_gradient(
    J: SparseObjective, rhs: Array, diagonal: Array, tolerance: float, limit: int = MAX_ITERATIONS
) -> Krylov:
    """From 0, preconditioned by `diagonal`, until the residual has shrunk by `tolerance`.

    SciPy's keeps its step lengths to itself.
    """
    x, r, direction = np.zeros(len(rhs)), rhs.copy(), rhs / diagonal
    squared, steps, betas = float(r @ direction), list[float](), list[float]()
    enough = tolerance**2 * squared
    while squared > enough and len(steps) < limit:
        product = J.hessian_times(direction)
        if not (curvature := float(direction @ product)) > 0:
            break
        steps.append(squared / curvature)
        x += steps[-1] * direction
        r -= steps[-1] * product
        z, before = r / diagonal, squared
        betas.append((squared := float(r @ z)) / before)
        direction = z + betas[-1] * direction
    return Krylov(x, squared <= enough, np.array(steps), np.array(betas))


def solve_roughly(J: SparseObjective, start: Array, tolerance: float) -> tuple[Array, float]:
    """θ and its relative residual, with no bound on the error. Only a penalty makes that unique."""
    if np.any(J.prior):
        theta, residual = solve_roughly(J.about_prior(), start - J.prior, tolerance)
        return theta + J.prior, residual
    rhs_norm = _length(J, J.target @ J.root)
    if not (rhs_norm and J.ridge[J.varies].all()):
        return solve_iteratively(J)[:2]
    theta, left, *_ = _restarted(J, start, _jacobi(J), tolerance * rhs_norm)
    return theta, left / rhs_norm


def solve_iteratively(J: SparseObjective, limit: int | None = None) -> IterativeFit:
    """The minimiser; with dependent columns and no penalty on them, the one of least norm."""
    if np.any(J.prior):
        fit = solve_iteratively(J.about_prior(), limit)
        return fit._replace(theta=fit.theta + J.prior, error=fit.error + EPS * np.abs(J.prior))
    diagonal, theta, n = _jacobi(J), np.zeros(len(J.ridge)), len(J.target)
    if not (rhs_norm := _length(J, J.target @ J.root)):
        return IterativeFit(theta, 0.0, theta, True)
    preconditioner, null = least_norm_diagonal(J)
    # A dependency may hold only to within the input's precision, as `rank` judges it. Its part of
    # the gradient, which is not to be solved for, is about inexact·‖y‖/√n.
    scaled, left = null * np.sqrt(J.diagonal), np.linalg.norm(J.root @ null)
    within = 0 < left <= np.abs(scaled) @ J.input_rounding
    inexact = float(left / np.linalg.norm(scaled)) if within else 0.0
    # Entry j of the gradient sums xⱼ·residual, which is at most ‖xⱼ‖·‖y‖.
    floor = float((summation_error(n) + 5 * inexact / n**0.5) * np.linalg.norm(J.target))
    atol = max(AIM * rhs_norm, floor)
    theta, residual, done, steps = _restarted(J, theta, preconditioner, atol, limit)
    if (dependent := null != 0).any() and not done and steps != limit:
        theta, residual, done, more = _restarted(J, theta, diagonal, atol, limit and limit - steps)
        steps += more
    least = float((J.ridge / diagonal)[J.varies].min())  # λ is no less
    if least >= WELL_CONDITIONED:
        error = (residual + floor) / least / np.sqrt(diagonal)
    else:
        error = _measured_error(J, theta, least, floor, 10 * max(AIM, inexact))
    if dependent.any():
        # The least norm is orthogonal to every null vector. This random one's product with θ has
        # the root mean square of θ's part in the null space; 30 covers all but 3% of draws.
        error += dependent * 30 * abs(null @ theta) / math.sqrt(np.mean(1 / diagonal[dependent]))
    converged = done or residual <= CONVERGED * rhs_norm
    return IterativeFit(theta, residual / rhs_norm, error, converged, bool(within), steps)


def _jacobi(J: SparseObjective) -> Array:
    """The Hessian's diagonal. Infinity holds the coefficient of a constant column at 0."""
    return np.where(J.varies, J.diagonal, np.inf)


def _length(J: SparseObjective, gradient: Array) -> float:
    return math.sqrt(gradient @ (gradient / _jacobi(J)))


def _restarted(
    J: SparseObjective, theta: Array, diagonal: Array, atol: float, limit: int | None = None
) -> tuple[Array, float, bool, int]:
    """θ, the length of its gradient, whether the iteration finished, and its steps. Each restart
    takes the gradient afresh from the rows, which recovers the digits that the recurrence lost."""
    residual, done, steps = _length(J, gradient := J.smooth_gradient(theta)), True, 0
    for _ in range(MAX_RESTARTS):
        if residual <= 2 * atol or not done:
            break
        run = conjugate_gradient(
            J, -gradient, diagonal, atol / residual, limit - steps if limit else MAX_ITERATIONS
        )
        steps += len(run.steps)
        gradient, done = J.smooth_gradient(theta + run.x), run.converged
        if not _length(J, gradient) < residual:
            break
        theta, residual = theta + run.x, _length(J, gradient)
    return theta, residual, done, steps


def _measured_error(
    J: SparseObjective, theta: Array, least: float, floor: float, tolerance: float
) -> Array:
    """The energy comes from one more correction, and from the `floor` that it cannot see.

    A right side with covariance H is solved for too: its Ritz values find λ, and its solution is
    a draw with covariance H⁻¹. One draw in a hundred is under a hundredth of its spread.
    """
    diagonal, rng = _jacobi(J), np.random.default_rng(1)
    rhs = rng.standard_normal(len(J.target)) @ J.root
    rhs += np.sqrt(J.ridge) * rng.standard_normal(len(diagonal))
    probe = conjugate_gradient(J, rhs, diagonal, tolerance)
    most = max(least, probe.converged * probe.least_eigenvalue / 2, 1e-32) ** -0.5
    sensitivity = np.minimum(most, 100 * np.maximum(np.abs(probe.x) * J.diagonal**0.5, 1))
    gradient = J.smooth_gradient(theta)
    share = 2 * floor / max(_length(J, gradient), floor)
    step = conjugate_gradient(J, gradient, diagonal, share)
    energy = math.sqrt(abs(gradient @ step.x)) + 3 * floor * most if step.converged else 1e300
    return np.asarray(sensitivity * energy / np.sqrt(diagonal))


def least_norm_diagonal(J: SparseObjective) -> tuple[Array, Array]:
    """A preconditioner whose steps keep to the least norm, and a random null vector.

    That is the part of a random θ that cannot be recovered from H·θ. Its columns are treated
    alike, but those in very different units are taken to belong to different dependencies.
    """
    diagonal = _jacobi(J)
    if J.ridge[J.varies].all():
        return diagonal, np.zeros(len(diagonal))
    theta = np.random.default_rng(0).standard_normal(len(diagonal)) / np.sqrt(diagonal)
    rhs = J.hessian_times(theta)
    null = theta - conjugate_gradient(J, rhs, diagonal, AIM, MAX_PROBE_ITERATIONS).x
    null[np.abs(null) * np.sqrt(J.diagonal) <= 1e-7] = 0
    order = np.flatnonzero(null)[np.argsort(diagonal[null != 0])]
    gaps = np.flatnonzero(np.diff(np.log10(diagonal[order])) > 4) + 1
    for group in np.split(order, gaps) if len(order) else ():
        diagonal[group] = np.median(diagonal[group])
    return diagonal, null
