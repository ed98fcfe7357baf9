"""Smooth curves, as features on which the ridge penalty is the curve's roughness."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.linalg import solve_triangular

from ridgewalk.data.features import FeatureMap
from ridgewalk.data.groups import long_gaps
from ridgewalk.numerics.arrays import Array, Mask, Tensor
from ridgewalk.numerics.frozen import cached_property

HOLE, SPARSE = 0.05, 6  # of the knots' span, and times the usual step
BLIND = 0.2  # of that span: a hole that could hide a whole swing


@dataclass(frozen=True)
class Spline:
    """Natural cubic splines in one column: straight outside the knots, and smooth at them.

    Attributes:
        values: Of each spline at each knot, (knots, knots − 2). Together with 1 and x they span
            all natural splines on these knots.
        holes: The ends of each long stretch in which the column had no values.
    """

    column: int
    knots: tuple[float, ...]
    values: tuple[tuple[float, ...], ...]
    holes: tuple[tuple[float, float], ...] = ()

    @staticmethod
    def on(column: int, knots: Array, sample: Array) -> "Spline":
        """Those for which ∫f″(u)² du = ‖θ‖², where u runs from 0 to 1 over the knots, and which
        have no level and no slope of their own on the sample."""
        u = (knots - knots[0]) / (knots[-1] - knots[0])
        h = np.diff(u)
        # f″ is linear between its values γ at the inner knots, so the integral is γᵀ·B·γ.
        B = np.diag((h[:-1] + h[1:]) / 3) + np.diag(h[1:-1] / 6, 1) + np.diag(h[1:-1] / 6, -1)
        gamma = solve_triangular(np.linalg.cholesky(B).T, np.eye(len(B)))
        slopes = np.cumsum(B @ gamma, axis=0)  # B·γ is by how much each chord is steeper
        values = np.vstack([np.zeros((2, len(B))), np.cumsum(h[1:, None] * slopes, axis=0)])
        at = (sample - knots[0]) / (knots[-1] - knots[0])
        slope, level = np.polyfit(at, _interpolant(u, values)(at), 1)
        values -= level + np.outer(u, slope)
        holes = long_gaps(np.unique(sample), HOLE * (knots[-1] - knots[0]), SPARSE)
        return Spline(column, tuple(knots.tolist()), tuple(map(tuple, values.tolist())), holes)

    @property
    def size(self) -> int:
        return len(self.knots) - 2

    @cached_property
    def _pieces(self) -> Any:
        return _interpolant(self._unit(np.array(self.knots)), np.array(self.values))

    def _unit(self, x: Array) -> Array:
        return (x - self.knots[0]) / (self.knots[-1] - self.knots[0])

    def drift(self, x: Array) -> Array:
        """The variance, over that of a coefficient, of how far the true curve has left the straight
        end by x.

        The penalty is the prior that f″ is white noise. Over a distance d that gives d³/3. The
        slope at the last knot is unsure too, by h/√12 for knots that are h apart.
        """
        u, h = self._unit(x), np.diff(self._unit(np.array(self.knots)))
        d = np.maximum(np.maximum(-u, u - 1), 0)
        return np.asarray(d**3 / 3 + d**2 * np.where(u < 0, h[0], h[-1]) / np.sqrt(12))

    def bridge(self, x: Array, coef: Array, variance: float) -> Array:
        """The variance of how far it has left the one cubic that joins the knots around x, if a
        coefficient has this `variance`. Outside the holes, the residuals have that already.

        A real curve keeps bending one way for longer than that prior expects. So in a long hole it
        may also have swung to any height that the fitted one, of these `coef`, has at a knot. That
        at most doubles the variance.
        """
        u, knots = self._unit(x).clip(0, 1), self._unit(np.array(self.knots))
        after = knots.searchsorted(u).clip(1, len(knots) - 1)
        left, right = u - knots[after - 1], knots[after] - u
        bend = variance * self._in_holes(x) * (left * right / (left + right)) ** 3 / 3
        heights, blind = self.values @ coef, self._in_holes(x, BLIND)
        swing = (self(x[blind]) @ coef - heights.mean()) ** 2 + heights.var()
        bend[blind] += np.minimum(swing, bend[blind])
        return np.asarray(bend)

    def blind_rows(self, x: Array) -> int:
        """How many lie in a hole so long that the curve there is a guess."""
        return int(np.count_nonzero(self._in_holes(x, BLIND)))

    def _in_holes(self, x: Array, least: float = 0) -> Mask:
        within = np.zeros(len(x), bool)
        for start, end in self.holes:
            if end - start > least * (self.knots[-1] - self.knots[0]):
                within |= (start < x) & (x < end)
        return within

    def __call__(self, x: Array) -> Array:
        return np.asarray(self._pieces(self._unit(x)))


def _interpolant(knots: Array, values: Array) -> Any:
    from scipy.interpolate import CubicSpline  # most models have no curve

    spline = CubicSpline(knots, values, bc_type="natural")
    slopes, flat = spline(knots[[0, -1]], 1), np.zeros((2, values.shape[1]))
    spline.extend(np.vstack([flat, slopes[0], values[0] - slopes[0]])[:, None], knots[:1] - 1)
    spline.extend(np.vstack([flat, slopes[1], values[-1]])[:, None], knots[-1:] + 1)
    return spline


@dataclass(frozen=True, kw_only=True)
class Curved(FeatureMap):
    """The features of another map, and then those of each spline."""

    base: FeatureMap
    splines: tuple[Spline, ...]

    @staticmethod
    def of(base: FeatureMap, splines: tuple[Spline, ...]) -> FeatureMap:
        return Curved(base.width, base.columns, base=base, splines=splines) if splines else base

    def __call__(self, X: Tensor) -> Tensor:
        return np.hstack([self.base(X), *(spline(X[:, spline.column]) for spline in self.splines)])

    @cached_property
    def names(self) -> tuple[str, ...]:
        """Such as "s(x0)[1]"."""
        base = self.base.names
        own = (f"s({base[s.column]})[{j + 1}]" for s in self.splines for j in range(s.size))
        return (*base, *own)

    @property
    def offsets(self) -> Array:
        return np.pad(self.base.offsets, (0, self.size - self.base.size))

    @property
    def linear(self) -> int:
        return self.base.linear

    @property
    def sources(self) -> list[tuple[int, ...]]:
        return self.base.sources + [(s.column,) for s in self.splines for _ in range(s.size)]
