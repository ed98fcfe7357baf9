"""Intervals for a new observation or for its mean, as wide as what is unknown of the row."""

from collections.abc import Sequence
from itertools import compress
from typing import Any, Literal

import numpy as np
from scipy.special import stdtrit

from ridgewalk.errors import InputError
from ridgewalk.inference.covariance import is_undetermined
from ridgewalk.inference.levels import LevelCovariance
from ridgewalk.inference.wald import NO_VARIANCE
from ridgewalk.model.estimates import stored_sandwich
from ridgewalk.model.measuring.gaps import gap_variance
from ridgewalk.model.measuring.noise import cautious
from ridgewalk.model.prediction.distance import Distance
from ridgewalk.model.record import Record, Unknowns
from ridgewalk.numerics.arrays import Array, Mask, triangle
from ridgewalk.options import check_number
from ridgewalk.tables.columns import Findings

Kind = Literal["prediction", "mean"]
Variance = tuple[Array, Array | float]  # with its degrees of freedom
Variances = list[Variance]
NewLevels = dict[str, tuple[Array, float]]  # the same, by category


class Intervals:
    def __init__(self, record: Record, level: float, kinds: Sequence[Kind]) -> None:
        covariance, spread = record.to_covariance(), record.spread
        if covariance is None or spread is None:
            raise InputError(
                f"This model has no {kinds[0]} intervals. They need ridge or least squares, "
                "converged, with more rows than degrees of freedom and at most 1,000 terms."
            )
        self.covariance, self.spread, self.kinds = covariance, spread, kinds
        errors = record.figures.errors or ""
        self.sandwich = stored_sandwich(record) if "mean" in kinds else spread.sandwich(errors)
        self.unknowns = spread.unknowns or Unknowns(  # which version 1 does not have
            noise=spread.sigma**2, dof=spread.dof, parts=(), moments=(), levels={}, null=()
        )
        self.level = check_number(level, "--level", below=1, positive=True)
        self.tail = (1 + self.level) / 2
        # HC1 and HC3 say how the noise differed among the old rows, but not what a new row's is.
        self.robust = bool(spread.meat) and record.figures.errors not in ("hc1", "hc3")
        self.robust &= not self.unknowns.forecast  # a backtest has measured what they would add
        self.moments, self.encoding = np.array(self.unknowns.moments), record.encoding
        self.curves = record.fitted_splines
        # Classical intervals are those of R and statsmodels, which take the noise to be even.
        self.function = None if record.figures.errors == "classical" else record.variance
        null = self.unknowns.null
        self.null = np.reshape(null, (len(null), len(covariance.root)))

    def half_widths(
        self,
        X: Array,
        weights: Array | float,
        findings: dict[str, Findings],
        distance: Distance,
        uneven: Variance | None,
    ) -> list[Array]:
        """Of each kind. Infinite for a row that the data do not determine. If the noise is
        `uneven`, that is each row's at weight 1."""
        unknowns, q = self.unknowns, self.covariance.whiten(X)
        gaps = {name: found["missing"] for name, found in findings.items()}
        of_gaps = gap_variance(unknowns.parts, self.moments, gaps, len(X))
        unseen = {name: found["unseen"] for name, found in findings.items() if "unseen" in found}
        unseen = {name: rows for name, rows in unseen.items() if rows.any()}
        new = {name: self._of_new_level(name, rows) for name, rows in unseen.items()}
        alone = {name: rows for name, rows in unseen.items() if name in unknowns.levels}
        share: Any = 1.0
        dof: Any = unknowns.dof
        if uneven and self.function:  # which shares out the noise, as measured for all the rows
            share, dof = uneven[0] / self.function.mean, np.minimum(uneven[1], dof)
        undetermined, own = self._undetermined(X, alone), unknowns.noise * share / weights + of_gaps
        bends, halves = self._of_bends(X), []
        for kind in self.kinds:
            variances = (
                self._of_mean(q, of_gaps) if kind == "mean" else self._of_observation(q, own, dof)
            )
            variances += bends
            if kind == "prediction" and unknowns.forecast:
                halves.append(self._forecast_half(distance, own, share, variances, new))
            else:
                halves.append(self._half(variances, new))
        return [np.where(undetermined, np.inf, half) for half in halves]

    def _of_observation(self, q: Array, own: Array, dof: Array | float) -> Variances:
        if not self.robust:
            return [(own + self.covariance.sigma**2 * np.vecdot(q, q), dof)]
        errors = self.sandwich
        meat = cautious(errors.meat, errors.dof, errors.width)
        of_fit = np.maximum(np.vecdot(q @ meat, q), 0)
        if errors.kind == "cluster" and errors.excess is not None:
            of_fit = np.maximum(of_fit, np.vecdot(q @ (errors.meat + errors.excess), q))
        return [(own, dof), (self.unknowns.fit_share * of_fit, errors.dof)]

    def _of_mean(self, q: Array, of_gaps: Array) -> Variances:
        """Classical errors stand in where robust ones know nothing: for the part that rests on
        rows of leverage 1, and where two ways of clustering leave no positive variance."""
        noise, (_, meat, pinned, dof, *_) = self.covariance.sigma**2, self.sandwich
        if isinstance(
            self.covariance, LevelCovariance
        ):  # a level's own part is not from the scores
            pinned = np.pad(pinned[1:, 1:], (1, 0))
        variance, classical = np.vecdot(q @ (meat + noise * pinned), q), noise * np.vecdot(q, q)
        if (excess := self.sandwich.excess) is not None:
            variance += np.maximum(np.vecdot(q @ excess, q), 0)
        variance = np.where(variance > NO_VARIANCE * classical, variance, classical)
        return [(variance, dof), *[(of_gaps, self.unknowns.dof)] * bool(of_gaps.any())]

    def _of_bends(self, X: Array) -> Variances:
        """Beyond each curve's knots, and in its holes. Its roughness is known from its few degrees
        of freedom."""
        noise, bends = self.covariance.sigma**2, Variances()
        for spline, band, coef in self.curves:
            x, variance = X[:, spline.column], noise / band.alpha
            bend = variance * spline.drift(x) + spline.bridge(x, coef, variance)
            bends.append((bend, max(band.df, 1)))
        return bends

    def _forecast_half(
        self, distance: Distance, own: Array, share: Array | float, plain: Variances, new: NewLevels
    ) -> Array:
        """Beyond the training times, the fit is no surer than its own forecasts proved to be."""
        forecast = self.unknowns.forecast
        assert forecast
        ahead, unseen = np.nan_to_num([distance.ahead, distance.unseen], nan=forecast.middle.ahead)
        noise, dof = self.unknowns.noise / self.spread.mean_weight, self.unknowns.dof
        ratio, its_dof = forecast.at(unseen)
        of_fit = sum((variance for variance, _ in plain), -own)
        # A noisy row strays further. A quiet one may still share the others' misfit.
        strays = (ratio - 1) * (noise * np.maximum(share, 1) + of_fit)
        tested = self._half([*plain, (strays, its_dof)], new)
        if not forecast.drift:
            return tested
        # That is the error from a typical origin, and the residuals say how this one differs. They
        # also set a floor, since a past may be calm by chance.
        here, typical = noise * forecast.drift.reach(ahead, self.level) ** 2
        excess = np.maximum(here / stdtrit(dof, self.tail) ** 2 - noise, 0)
        floor = np.maximum(self._half([(own + excess, dof)], new), self._half(plain, new))
        return np.asarray(np.sqrt(np.maximum(tested**2 + here - typical, floor**2)))

    def _of_new_level(self, name: str, rows: Mask) -> tuple[Array, float]:
        """The variance that it adds to these rows, and its degrees of freedom."""
        if name in self.unknowns.levels:
            between, dof = self.unknowns.levels[name]
            return np.where(rows, between, 0.0), dof
        # A category that is crossed with others varies as much as a gap in it hides. That is the
        # variance of a few levels about their own mean, and a new one's is larger.
        count = len(self.encoding.category(name).levels)
        hidden = gap_variance(self.unknowns.parts, self.moments, {name: rows}, len(rows))
        return hidden * (count + 1) / (count - 1), count - 1

    def _half(self, variances: Variances, new: NewLevels) -> Array:
        squared_halves = np.zeros(len(variances[0][0]))
        for name, (between, dof) in new.items():
            if len(self.encoding.category(name).levels) == 2:
                # One difference may be small by chance, and pooling would then trust it. So it
                # keeps its own t (Banerjee 1961).
                squared_halves += stdtrit(dof, self.tail) ** 2 * between
            else:
                variances = [*variances, (between, dof)]
        total, pooled_dof = _pooled(variances)
        return np.asarray(np.sqrt(stdtrit(pooled_dof, self.tail) ** 2 * total + squared_halves))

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
        if isinstance(self.covariance, LevelCovariance) and self.encoding.category(name).coded:
            return np.asarray(self.covariance.shifts @ self.null.T)
        return self.null.T[self.encoding.terms_of(name)]


def _pooled(variances: Variances) -> tuple[Array, Array | float]:
    """The sum of variances that each have their degrees of freedom, and Satterthwaite's for it."""
    if len(variances) == 1:
        return variances[0]
    total = np.sum([variance for variance, _ in variances], axis=0)
    shares = ((variance / np.maximum(total, 1e-300)) ** 2 / dof for variance, dof in variances)
    return total, 1 / np.maximum(sum(shares), 1e-300)
