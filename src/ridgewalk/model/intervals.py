"""Prediction intervals, each as wide as what is unknown of its row."""

from itertools import compress

import numpy as np
from scipy.special import stdtrit

from ridgewalk.errors import InputError
from ridgewalk.inference.covariance import is_undetermined
from ridgewalk.inference.levels import LevelCovariance
from ridgewalk.model.gaps import gap_variance
from ridgewalk.model.noise import cautious
from ridgewalk.model.record import Record, Unknowns
from ridgewalk.numerics.arrays import Array, Mask, triangle
from ridgewalk.options import check_number
from ridgewalk.tables.columns import Category, Findings


class Intervals:
    def __init__(self, record: Record, level: float) -> None:
        covariance, spread = record.to_covariance(), record.spread
        if covariance is None or spread is None:
            raise InputError(
                "This model has no prediction intervals. They need ridge or least squares, "
                "converged, with more rows than degrees of freedom and at most 1,000 terms."
            )
        self.covariance, self.spread = covariance, spread
        self.unknowns = spread.unknowns or Unknowns(  # which version 1 does not have
            noise=spread.sigma**2, dof=spread.dof, parts=(), moments=(), levels={}, null=()
        )
        self.tail = (1 + check_number(level, "--level", below=1, positive=True)) / 2
        # HC1 and HC3 say how the noise differed among the old rows, but not what a new row's is.
        self.robust = bool(spread.meat) and record.figures.errors not in ("hc1", "hc3")
        self.meat, self.meat_dof = spread.sandwich()
        self.moments, self.encoding = np.array(self.unknowns.moments), record.encoding
        null = self.unknowns.null
        self.null = np.reshape(null, (len(null), len(covariance.root)))

    def half_width(self, X: Array, weights: Array, findings: dict[str, Findings]) -> Array:
        """Infinite for a row that the data do not determine."""
        unknowns, q = self.unknowns, self.covariance.whiten(X)
        gaps = {name: found["missing"] for name, found in findings.items()}
        own = unknowns.noise / weights + gap_variance(unknowns.parts, self.moments, gaps, len(X))
        if self.robust:
            of_fit = np.maximum(np.vecdot(q @ cautious(self.meat, self.meat_dof), q), 0)
            variances = [(own, unknowns.dof), (of_fit, self.meat_dof)]
        else:
            variances = [(own + self.covariance.sigma**2 * np.vecdot(q, q), unknowns.dof)]
        unseen = {name: findings[name]["unseen"] for name in unknowns.levels if len(X)}
        unseen = {name: rows for name, rows in unseen.items() if rows.any()}
        squared_halves = np.zeros(len(X))
        for name, rows in unseen.items():
            between, dof = unknowns.levels[name]
            if len(self._category(name).levels) == 2:
                # One difference may be small by chance, and pooling would then trust it. So it
                # keeps its own t (Banerjee 1961).
                squared_halves += stdtrit(dof, self.tail) ** 2 * between * rows
            else:
                variances.append((between * rows, dof))
        total, pooled_dof = _pooled(variances)
        half = np.sqrt(stdtrit(pooled_dof, self.tail) ** 2 * total + squared_halves)
        return np.where(self._undetermined(X, unseen), np.inf, half)

    def _category(self, name: str) -> Category:
        features = self.encoding.features
        return next(f for f in features if isinstance(f, Category) and f.name == name)

    def _undetermined(self, X: Array, unseen: dict[str, Mask]) -> Mask:
        """A new level may break a dependency that its category takes part in, since the variance
        between the levels covers that. It excuses no other."""
        if not len(self.null):
            return np.zeros(len(X), bool)
        centred = self.covariance.centred(X)[1]
        undetermined = is_undetermined(centred, self.null)
        new = np.reshape(list(unseen.values()), (len(unseen), len(X))).T
        for pattern in np.unique(new[new.any(axis=1)], axis=0):
            moves = np.vstack([self._moves(name) for name in compress(unseen, pattern)])
            _, sizes, combinations = np.linalg.svd(triangle(moves))
            others = combinations[np.count_nonzero(sizes > 1) :] @ self.null
            rows = (new == pattern).all(axis=1)
            undetermined[rows] = is_undetermined(centred[rows], others)
        return undetermined

    def _moves(self, name: str) -> Array:
        """How far each level of a category moves a row along each null combination."""
        if isinstance(self.covariance, LevelCovariance) and self._category(name).coded:
            return np.asarray(self.covariance.shifts @ self.null.T)
        return self.null.T[np.flatnonzero(np.array(self.encoding.sources) == name)]


def _pooled(variances: list[tuple[Array, float]]) -> tuple[Array, Array | float]:
    """The sum of variances that each have their degrees of freedom, and Satterthwaite's for it."""
    if len(variances) == 1:
        return variances[0]
    total = np.sum([variance for variance, _ in variances], axis=0)
    shares = ((variance / np.maximum(total, 1e-300)) ** 2 / dof for variance, dof in variances)
    return total, 1 / np.maximum(sum(shares), 1e-300)
