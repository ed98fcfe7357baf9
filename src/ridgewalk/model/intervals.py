"""Prediction intervals, each as wide as what is unknown of its row."""

from typing import Any

import numpy as np
from scipy.special import stdtrit

from ridgewalk.errors import InputError
from ridgewalk.inference.covariance import is_undetermined
from ridgewalk.model.noise import cautious, gap_variance
from ridgewalk.model.record import Record
from ridgewalk.numerics.arrays import Array
from ridgewalk.options import check_number
from ridgewalk.tables.columns import Findings


class Intervals:
    def __init__(self, record: Record, level: float) -> None:
        covariance, spread = record.to_covariance(), record.spread
        if covariance is None or spread is None:
            raise InputError(
                "This model has no prediction intervals. They need ridge or least squares, "
                "converged, with more rows than degrees of freedom and at most 1,000 terms."
            )
        self.covariance, self.spread, self.unknowns = covariance, spread, spread.unknowns
        self.tail = (1 + check_number(level, "level", below=1, positive=True)) / 2
        # HC1 and HC3 say how the noise differed among the old rows, but not what a new row's is.
        self.sandwich = (
            None
            if record.figures.errors in ("hc1", "hc3") or not spread.meat
            else spread.sandwich()
        )
        if self.unknowns:
            self.moments = np.array(self.unknowns.moments)
            self.null = np.array(self.unknowns.null).reshape(
                len(self.unknowns.null), len(covariance.root)
            )

    def half_width(self, X: Array, weights: Array, findings: dict[str, Findings]) -> Array:
        """Infinite for a row that the data do not determine."""
        covariance, unknowns, q = self.covariance, self.unknowns, self.covariance.whiten(X)
        noise, dof = (
            (unknowns.noise, unknowns.dof) if unknowns else (covariance.sigma**2, covariance.dof)
        )
        variances: list[tuple[Any, float]] = []
        if self.sandwich:
            variances.append(
                (np.maximum(np.vecdot(q @ cautious(*self.sandwich), q), 0), self.sandwich[1])
            )
        own = noise / weights + (not self.sandwich) * covariance.sigma**2 * np.vecdot(q, q)
        undetermined = np.zeros(len(X), bool)
        if unknowns:
            gaps = {name: found["missing"] for name, found in findings.items()}
            own += gap_variance(list(unknowns.parts), self.moments, gaps, len(X))
            if len(self.null):
                undetermined = is_undetermined(covariance.centred(X)[1], self.null)
            for name, (between, between_dof) in unknowns.levels.items():
                if len(X) and (unseen := findings[name]["unseen"]).any():
                    variances.append((between * unseen, between_dof))
                    undetermined &= ~unseen  # the spread between levels covers what they explain
        total = own + sum(variance for variance, _ in variances)
        if variances:  # Welch and Satterthwaite's degrees of freedom
            shares = (
                (v / np.maximum(total, 1e-300)) ** 2 / each for v, each in [(own, dof), *variances]
            )
            dof = 1 / np.maximum(sum(shares), 1e-300)
        return np.where(undetermined, np.inf, stdtrit(dof, self.tail) * np.sqrt(total))
