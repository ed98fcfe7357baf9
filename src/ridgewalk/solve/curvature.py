"""The eigenvalues of the cost's Hessian, and the descent settings that follow from them."""

import math
from dataclasses import dataclass

import numpy as np

from ridgewalk.numerics.arrays import EPS, Array
from ridgewalk.numerics.frozen import Frozen
from ridgewalk.solve.conjugate_gradient import conjugate_gradient
from ridgewalk.solve.objective import Objective, SparseObjective
from ridgewalk.solve.spectrum import Spectrum


@dataclass(frozen=True, eq=False, repr=False)
class Curvature(Frozen):
    """The eigenvalues of J's Hessian, largest first, and their directions as columns.

    Directions that the data do not see (dependent columns) are left out: a descent from zero
    never moves along them, unless a prior or bounds make it `stray`. Their curvature is `flat`, the
    penalty's alone. A large sparse problem has only the largest, an estimate of the smallest, and
    no directions.
    """

    values: Array  # (rank,)
    directions: Array  # (features, rank)
    flat: float
    stray: bool = False

    @staticmethod
    def of(objective: Objective, spectrum: Spectrum, scales: Array, times: float) -> "Curvature":
        """Where ridge treats all directions alike. The objective is J `times` a constant."""
        flat = float(objective.ridge[0])
        values = times * spectrum.s**2 / spectrum.factor.summary.weight + flat
        pushed = objective.bounds is not None or np.any(objective.prior)
        stray = bool(pushed and flat and len(values) < len(scales))
        return Curvature(values, spectrum.directions * scales[:, None], flat, stray)

    @staticmethod
    def of_root(objective: Objective) -> "Curvature":
        """By the singular values of the Hessian's root, for any penalty."""
        penalty = np.diag(np.sqrt(objective.ridge))[objective.ridge > 0]
        _, s, Vt = np.linalg.svd(np.vstack([objective.root, penalty]), full_matrices=False)
        # The data's root has full rank. Under it, the penalty's rows may repeat what it says.
        rank = max(
            len(objective.root) - objective.penalty_rows, np.count_nonzero(s > len(s) * EPS * s[0])
        )
        return Curvature(np.maximum(s[:rank], EPS**2 * s[0]) ** 2, Vt[:rank].T, 0.0)

    @staticmethod
    def of_sparse(objective: SparseObjective) -> "Curvature":
        """By Lanczos's method, from a direction that the data see."""
        from scipy.sparse.linalg import LinearOperator, eigsh

        p, values = len(objective.ridge), []
        seen = np.random.default_rng(0).standard_normal(len(objective.target)) @ objective.root
        seen += objective.ridge * objective.prior
        if seen.any():
            hessian = LinearOperator((p, p), objective.hessian_times, dtype=float)
            values = [eigsh(hessian, 1, v0=seen, tol=1e-9)[0][0]]
            run = conjugate_gradient(objective, seen, np.ones(p), 1e-10, 1000)
            values.append(run.least_eigenvalue)
        return Curvature(np.array(values), np.empty((p, 0)), float(objective.ridge.min()))

    @property
    def complete(self) -> bool:
        return len(self.directions.T) == len(self.values)

    def unseen(self, change: Array) -> Array:
        """The part of a change in θ, or of a stack, along the directions that are left out."""
        if not self.complete or len(self.values) == len(self.directions):
            return np.zeros_like(change)
        return np.asarray(change - change @ self.directions @ self.directions.T)

    @property
    def largest(self) -> float:
        """L. With no varying column any rate will do, and 1 stands in."""
        return float(self.values[0]) if len(self.values) else self.flat or 1.0

    @property
    def smallest(self) -> float:
        """μ."""
        if self.stray:
            return self.flat
        return float(self.values[-1]) if len(self.values) else self.largest

    @property
    def condition(self) -> float:
        """L / μ. Plain descent needs about this many steps for each digit."""
        return self.largest / self.smallest

    @property
    def stable_rate(self) -> float:
        """2 / L. Plain descent diverges above it."""
        return 2 / self.largest

    @property
    def best_rate(self) -> float:
        """2 / (L + μ), at which plain descent is fastest."""
        return 2 / (self.largest + self.smallest)

    @property
    def best_momentum(self) -> float:
        """Polyak's ((√L − √μ) / (√L + √μ))²."""
        root = math.sqrt(self.condition)
        return ((root - 1) / (root + 1)) ** 2

    @property
    def best_momentum_rate(self) -> float:
        """4 / (√L + √μ)², the rate that goes with `best_momentum`."""
        return 4 / (math.sqrt(self.largest) + math.sqrt(self.smallest)) ** 2

    def __repr__(self) -> str:
        return (
            f"Curvature(smallest={self.smallest:.4g}, largest={self.largest:.4g}, "
            f"condition={self.condition:.4g}, stable_rate={self.stable_rate:.4g})"
        )
