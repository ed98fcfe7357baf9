"""An alpha for each band of features, chosen by the evidence. It needs a summary, and no rows.

The model is θ ~ N(0, σ²/alphaₖ) in band k, and flat for the intercept and free features. With σ² at
its most likely value, −2·log of the marginal likelihood of one target is, up to a constant,

    log det(I + X·diag(1/alpha)·Xᵀ) + dof·log(rss + Σ alphaₖ·‖θₖ‖²)

Its slope along log(1/alphaₖ) is dfₖ − alphaₖ·‖θₖ‖² / σ² (MacKay 1992). Targets add up.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
from scipy.linalg import solve_triangular

from ridgewalk.data.levels import LevelSummary
from ridgewalk.numerics.arrays import Array, Indices, Mask, column_squares, triangle
from ridgewalk.selection.criteria import lacks_fit
from ridgewalk.solve.elimination import Elimination, LevelPenalty
from ridgewalk.solve.factor import Factor
from ridgewalk.solve.normal_equations import triangular_solution
from ridgewalk.solve.penalty import Penalty

FREE = -1  # the band of a feature with no penalty
# The search is over t = log(1 + s²/alpha), for a band's typical eigenvalue s². Unlike log alpha,
# t has a slope as alpha → ∞, so a band of noise reaches its bound, and one with signal leaves it.
LEAST_T, MOST_T = 1e-8, math.log(1e20)
STARTS = (2.0, 8.0, 0.2)  # the evidence can have several peaks
FINE, MANY = (
    16.0,
    16,
)  # one more start, for a band of many features such as a curve that swings fast
CHEAP = 300  # with no more features than this, every start is tried
NEGLIGIBLE = 1e-16  # a free feature's alpha over its sum of squares, so that it may be dependent


class Point(NamedTuple):
    """The fit at some alphas."""

    log_det: float
    least_cost: Array  # (targets,): rss + Σ alpha·θ²
    df: Array  # (features,): and then the levels', as one
    penalties: Array  # (features, targets): alpha·θ², likewise


@dataclass(frozen=True, eq=False)
class Bands:
    """Which features share an alpha.

    Attributes:
        of_feature: Each feature's band, from 0, or FREE.
        count: Of bands. An eliminated category is the last, and has no features.
        given: The alphas that are not to be chosen.
        weights: Of the features within their bands, if they are not all 1.
        optional: The bands that are switched off unless the evidence for them is strong.
        capped: Those whose alphas a validation may lower, but not raise.
    """

    of_feature: Indices
    count: int
    given: Mapping[int, float] = field(default_factory=dict)
    weights: Array | float = 1.0
    optional: tuple[int, ...] = ()
    capped: tuple[int, ...] = ()

    @property
    def may_leave_one(self) -> bool:
        """Whether all are optional but the first, whose alpha is to be chosen."""
        return not self.given and self.optional == tuple(range(1, self.count)) != ()

    def penalty(self, like: Penalty, alphas: Array) -> Penalty:
        """The first band's alpha is the penalty's own, and the others' are multiples of it."""
        weights = np.append(alphas / alphas[0], 0)[self.of_feature] * self.weights
        return replace(like.at(alphas[0]), weights=weights)


class Evidence(ABC):
    """`bands` has the band of each column of `root`, and `dof` counts rows less the intercept."""

    def __init__(self, root: Array, bands: Bands, dof: int) -> None:
        self.bands, self.count, self.given = bands.of_feature, bands.count, dict(bands.given)
        self.eigenvalues = np.array([_typical(root[:, self.bands == k]) for k in range(self.count)])
        self._negligible = NEGLIGIBLE * column_squares(root) + 1e-300
        self.optional = bands.optional
        self._size, self._dof = min(root.shape), dof

    @abstractmethod
    def _point(self, alphas: Array) -> Point:
        """At an alpha for each band."""

    def _each(self, alphas: Array) -> Array:
        return np.where(self.bands == FREE, self._negligible, alphas[self.bands])

    def _by_band(self, values: Array) -> Array:
        """Sums over the features of each band, and then over the free ones."""
        levels = [self.count - 1] * (len(values) - len(self.bands))
        bands = np.append(self.bands % (self.count + 1), levels).astype(int)
        return np.asarray(np.bincount(bands, values, self.count + 1), np.float64)

    def _alphas(self, t: Array) -> Array:
        return np.asarray(self.eigenvalues / np.expm1(t))

    def _score(self, t: Array) -> tuple[float, Array, Array]:
        """The criterion for one target on average, its gradient in t, and each band's df."""
        point = self._point(self._alphas(t))
        df, cost = self._by_band(point.df), point.least_cost + 1e-300
        dof = self._dof - round(df[-1])
        signal = self._by_band((point.penalties / cost).mean(axis=1))
        slope = (df - dof * signal)[:-1] / -np.expm1(-t)
        return point.log_det + dof * float(np.log(cost).mean()), slope, df[:-1]

    def maximize(self, start: Array | None = None) -> Array:
        """The most likely alphas. `start` has those of similar rows."""
        from scipy.optimize import minimize

        low, high = np.full((2, self.count), [[LEAST_T], [MOST_T]])
        for band, alpha in self.given.items():
            low[band] = high[band] = math.log1p(self.eigenvalues[band] / alpha)
        many = np.bincount(self.bands - FREE, minlength=2)[1:].max() > MANY
        starts = (*STARTS, *[FINE] * int(many)) if self._size <= CHEAP else STARTS[:1]
        firsts = starts if start is None else [np.log1p(self.eigenvalues / start)]
        options = dict(ftol=1e-15, gtol=1e-6)

        def search(first: Array | float) -> tuple[float, Array]:
            t, bounds = np.clip(first, low, high), np.column_stack([low, high])
            for _ in range(2):  # MacKay's steps cross decades at once, but end slowly
                _, slope, df = self._score(t)
                signal = np.maximum(df + slope * np.expm1(-t), 0)
                t = np.clip(np.log1p(np.expm1(t) * signal / np.maximum(df, 1e-15)), low, high)
            t = minimize(
                lambda t: self._score(t)[:2], t, jac=True, bounds=bounds, options=options
            ).x
            return round(self._score(t)[0], 4), t  # of two ways to one peak, the first wins

        t = min(map(search, firsts), key=lambda found: found[0])[1]
        while weak := self._weak(t):
            low[weak] = high[weak] = LEAST_T
            t = search(t)[1]
        alphas = self._alphas(self._refined(t, (low < t) & (t < high)) if start is None else t)
        alphas[list(self.given)] = list(self.given.values())
        return alphas

    def _refined(self, t: Array, inside: Mask) -> Array:
        """A step of Newton's. A peak is flat, so its height places it to only half of the digits
        that its slope does, and the alphas would follow the rounding of the summary."""
        if self._size > CHEAP or not inside.any():
            return t
        steps, slope = np.diag(1e-5 * t)[inside], self._score(t)[1][inside]
        changes = np.array([self._score(t + step)[1][inside] - slope for step in steps])
        multiples = np.linalg.lstsq(changes.T, -slope)[0]
        return t + multiples @ steps if np.abs(multiples).max() < 100 else t

    def _weak(self, t: Array) -> list[int]:
        """The optional band that adds least to the evidence, if that is too little."""
        on, score = [k for k in self.optional if t[k] > LEAST_T], self._score(t)[0]
        gains = {k: self._score(_with(t, k, LEAST_T))[0] - score for k in on}
        weakest = sorted(on, key=gains.__getitem__)[:1]
        return [k for k in weakest if gains[k] < _needed(len(self.optional), self._dof)]

    def misleads(self, alphas: Array, band: int) -> bool:
        """Whether the band would fit clearly better with no penalty."""
        own = self._negligible[(self.bands == band) & (self._negligible > 1e-300)]
        least = 1e4 * own.min(initial=self.eigenvalues[band])
        fitted, free = (
            self._point(alphas),
            self._point(_with(alphas, band, min(least, alphas[band]))),
        )
        misfit = fitted.least_cost - free.least_cost + (free.penalties - fitted.penalties).sum(0)
        rss, df = free.least_cost - free.penalties.sum(axis=0), float(free.df.sum())
        gained = df - float(fitted.df.sum())
        return band not in self.given and lacks_fit(misfit, gained, gained, rss, self._dof - df)

    @property
    def off(self) -> Array:
        """The alphas that switch the bands off."""
        return np.asarray(self.eigenvalues / LEAST_T)

    def is_off(self, alphas: Array) -> Mask:
        return np.asarray(self.eigenvalues / alphas < 2 * LEAST_T)

    def degrees_of_freedom(self, alphas: Array) -> Array:
        return self._by_band(self._point(alphas).df)[:-1]

    def cautious(self, best: Array) -> Array:
        """Alphas for variances, which allow for the doubt about the alphas themselves.

        Each band gets its expected df plus one standard deviation, if every df is equally likely
        beforehand, and at least its own. The most likely alpha may be infinite; these never are.
        """
        peak = np.log1p(self.eigenvalues / best)
        cautious = peak.copy()
        for band in set(range(self.count)) - set(self.given):
            t, score, df = self._profile(peak, band)
            if df[-1] - df[0] > 1e-6:
                # By the trapezoid rule, in which a peak on the bound may be listed twice.
                widths = np.gradient(np.pad(df, 1, "edge"))[1:-1]
                belief = np.exp((score.min() - score) / 2) * widths
                mean = np.average(df, weights=belief)
                sd = math.sqrt(np.average((df - mean) ** 2, weights=belief))
                cautious[band] = max(np.interp(mean + sd, df, t), peak[band])
        return self._alphas(cautious)

    def _profile(self, peak: Array, band: int) -> Array:
        """t, the criterion and the df along one band, for as far as the evidence allows."""

        def at(value: float) -> tuple[float, float, float]:
            score, _, df = self._score(_with(peak, band, value))
            return value, score, df[band]

        found = [at(peak[band])]
        for direction in (-1, 1):
            for step in 0.15 * 1.6 ** np.arange(10):
                found.append(at(max(peak[band] + direction * step, LEAST_T)))
                if found[-1][1] > found[0][1] + 15 or found[-1][0] == LEAST_T:
                    break
        return np.unique(found, axis=0).T


def _needed(candidates: int, dof: int) -> float:
    """By how much one of so many optional bands must lower the criterion.

    Chance gives 4 once in forty times, and the logarithm allows for trying several. The factor
    was set by trial on real tables: on few rows, a curve often follows one or two of them.
    """
    return (4 + 2 * math.log(candidates)) * (1 + candidates * (50 / dof) ** 2)


def _with(t: Array, band: int, value: float) -> Array:
    return np.where(np.arange(len(t)) == band, value, t)


def _typical(columns: Array) -> float:
    """Σs⁴ / Σs² over the singular values."""
    if not (total := float(np.vdot(columns, columns))):
        return 1.0
    columns = columns / math.sqrt(total)
    gram = columns @ columns.T if len(columns) < columns.shape[1] else columns.T @ columns
    return total * float(np.vdot(gram, gram))


def _solved(R: Array, z: Array, alphas: Array) -> tuple[Point, Array, Array]:
    """By way of T, the triangle of [R; diag(√alphas)]. Also T⁻¹ and θ."""
    inverse, theta = triangular_solution(R, z, alphas)
    log_det = -float(np.log(inverse.diagonal() ** 2 * alphas).sum())
    penalties = alphas[:, None] * theta**2
    cost = column_squares(z - R @ theta) + penalties.sum(axis=0)
    return Point(log_det, cost, 1 - alphas * column_squares(inverse.T), penalties), inverse, theta


def _square(rows: Array, columns: int) -> tuple[Array, Array, Array]:
    """Rows of [X, y] as a square triangle R, z and the sum of squares that they leave."""
    root = triangle(rows)
    root = np.pad(root, [(0, max(columns - len(root), 0)), (0, 0)])
    R, z = np.hsplit(root[:columns], [columns])
    return R, z, column_squares(root[columns:, columns:])


class DenseEvidence(Evidence):
    """The features are divided by `scales`."""

    def __init__(self, factor: Factor, scales: Array, bands: Bands) -> None:
        root, z, rss = factor.root / scales / np.sqrt(bands.weights), factor.z, factor.rss
        z = z - factor.fit_of_prior
        rss = rss * (factor.residual_dof > 0)  # else it is only rounding
        # Rotating a band changes no evidence, so none needs more columns than there are rows.
        blocks = {k: root[:, bands.of_feature == k] for k in np.unique(bands.of_feature)}
        wide = (k for k, block in blocks.items() if k != FREE and block.shape[1] > len(root) > 0)
        blocks |= {k: triangle(blocks[k].T).T for k in wide}
        of_column = np.repeat(list(blocks), [block.shape[1] for block in blocks.values()])
        self.root, self.z, self.rss = np.hstack(list(blocks.values())), z, rss
        dof = factor.summary.count - factor.intercept
        super().__init__(self.root, replace(bands, of_feature=of_column), dof)
        self.wide = len(of_column) > 1.5 * len(root) > 0
        if not self.wide:
            self.root, self.z, left = _square(np.hstack([self.root, z]), len(of_column))
            self.rss = rss + left

    def _point(self, alphas: Array) -> Point:
        each = self._each(alphas)
        point = self._by_rows(each) if self.wide else _solved(self.root, self.z, each)[0]
        return point._replace(least_cost=point.least_cost + self.rss)

    def _by_rows(self, alphas: Array) -> Point:
        """By way of T, the triangle of [Aᵀ; I] for A = root / √alphas."""
        A = self.root / np.sqrt(alphas)
        T = triangle(np.vstack([A.T, np.eye(len(A))]))
        W, t = (solve_triangular(T, B, trans="T", check_finite=False) for B in (A, self.z))
        log_det = float(np.log(T.diagonal() ** 2).sum())
        return Point(log_det, column_squares(t), column_squares(W), (W.T @ t) ** 2)


class LevelEvidence(Evidence):
    """The last band is a category that is eliminated. The features are divided by `scales`."""

    def __init__(self, summary: LevelSummary, scales: Array, bands: Bands, intercept: bool) -> None:
        self.summary, self.scales, self.intercept = summary, np.append(scales, 1), intercept
        whole = Elimination(summary, LevelPenalty(1.0), 1e8 * summary.weight, intercept).reduced
        super().__init__(whole.R / scales, bands, summary.count - intercept)
        self.eigenvalues[-1] = summary.weights @ summary.weights / summary.weight
        self._size, self._levels = summary.means.size // 100, summary.by_weight()

    def _point(self, alphas: Array) -> Point:
        """In the terms of `elimination.py`. A lone level is the intercept, and is not shrunk."""
        (weights, counts, rows), p = self._levels, len(self.bands)
        alpha = alphas[-1] * (counts.sum() > 1)
        h = alpha * (kept := weights / (weights + alpha))
        variance = 1 / (counts @ h) if alpha and self.intercept else 0.0
        centre = (counts * h * variance) @ rows if self.intercept else -self.summary.origin.high
        means = rows - np.outer(counts > 0, centre)
        means *= np.sqrt(h * np.maximum(counts, 1))[:, None] / self.scales
        R, z, rss = _square(np.vstack([self.summary.within / self.scales, means]), p)
        point, inverse, theta = _solved(R, z, self._each(alphas))
        # Each level's mean is a row of the reduced problem, with a leverage and a residual.
        leverage = counts * h * variance + column_squares((means[:, :p] @ inverse).T)
        residual = means[:, p:] - means[:, :p] @ theta
        log_det = counts @ np.log1p(weights / alphas[-1]) - math.log(variance or 1)
        df = np.append(point.df, kept @ (counts - leverage))
        penalties = np.vstack([point.penalties, kept @ residual**2])
        return Point(point.log_det + log_det, point.least_cost + rss, df, penalties)
