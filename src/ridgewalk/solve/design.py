"""The rows of a regression and what is computed from them once, whatever the penalty.

The choice between moments and QR is made here: `factor` for a solve, and `good_for` for results
that lose more digits than a solve does.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from ridgewalk.data.gram import GramSummary
from ridgewalk.data.qr import QRSummary
from ridgewalk.data.rows import Block, Rows
from ridgewalk.data.summary import Summary
from ridgewalk.errors import InputError
from ridgewalk.numerics.arrays import Array, Mask, beside, namespace, to_host
from ridgewalk.numerics.cached import cached_property
from ridgewalk.numerics.double_double import DoubleDouble
from ridgewalk.numerics.threads import blas_for
from ridgewalk.solve.factor import DEPENDENT, Factor, factorise
from ridgewalk.solve.objective import Objective, objectives
from ridgewalk.solve.spectrum import Spectrum

MAX_CELLS = 250_000_000  # features × min(rows, features): 2 GB, of which a solve holds several

RELIABLE = 1e-7  # moments give way to QR if a result's relative rounding error could be more

# An unpenalised column is one in units so large that its penalty is lost in rounding.
FREE_SCALE = 2.0**-80


class UntrustedMomentsError(Exception):
    """Moments without their rows are too ill-conditioned; whoever made them must use QR."""


@dataclass(frozen=True, eq=False)
class Design:
    """Features and targets, as rows that can be read again or as a summary alone."""

    source: Rows | Summary
    fit_intercept: bool = True
    standardize: bool = False
    unpenalized: tuple[int, ...] = ()
    dependencies: int = 0  # known to be exact, such as a full set of indicators

    @property
    def rows(self) -> Rows:
        if isinstance(self.source, Summary):
            raise InputError("This needs the rows, and the problem was made from a summary.")
        return self.source

    @property
    def has_rows(self) -> bool:
        return isinstance(self.source, Rows)

    @property
    def features(self) -> int:
        return self.source.expansion.size

    @property
    def targets(self) -> int:
        return len(self.source.yy) if isinstance(self.source, Summary) else self.source.targets

    @property
    def names(self) -> tuple[str, ...]:
        return self.source.expansion.names

    def check_size(self) -> None:
        count, p = self.source.count, self.features
        if p * min(count, p) > MAX_CELLS:
            raise InputError(
                f"{count:,} rows of {p:,} terms need matrices of {8e-9 * p * min(count, p):,.1f} GB"
                f"; the limit is {8e-9 * MAX_CELLS:g} GB. Use fewer columns, levels or powers."
            )

    @property
    def form(self) -> type[Summary]:
        """The cheapest form of summary for rows of this shape."""
        self.check_size()
        return GramSummary if self.source.count > self.features else QRSummary

    @cached_property
    def summary(self) -> Summary:
        if isinstance(self.source, Summary):
            return self.source
        return self.source.reduce(self.form.of, scale=8 if self.form is GramSummary else 1)

    @property
    def finest_summary(self) -> Summary:
        """The QR pass's summary if one was made, and otherwise the first pass's."""
        design: Design = vars(self).get("careful", self)
        return design.summary

    def adopt(self, summary: Callable[[], Summary]) -> None:
        """Spare a pass: take the moments that one made for another purpose has, such as folds."""
        if "summary" not in vars(self) and self.form is GramSummary:
            vars(self)["summary"] = summary()

    def without_rows(self) -> Design:
        design = replace(self, source=self.summary)
        vars(design)["factor"] = self.factor
        return design

    def scales(self, summary: Summary) -> Array:
        """What each feature of these rows is divided by; a constant keeps scale 1."""
        if not self.standardize:
            return np.ones(self.features)
        sd = summary.sd[: self.features]
        return np.where(sd > 0, sd, 1.0)

    def penalty_scales(self, summary: Summary) -> Array:
        """d, such that the penalty is alpha·‖d·θ‖²."""
        scales = self.scales(summary)
        if self.unpenalized:
            size = self.about_origin(summary).sd[: self.features] / scales
            for j in self.unpenalized:
                scales[j] *= FREE_SCALE * (size[j] / size.max() if size[j] else 1)
        return scales

    def about_origin(self, summary: Summary) -> Summary:
        """The summary as the fit sees it: centred only if there is an intercept."""
        if self.fit_intercept:
            return summary
        return summary.about(DoubleDouble.of(np.zeros_like(summary.mean.high)))

    def factorise(self, summary: Summary, scales: Array | None = None) -> Factor | None:
        """The factor of some of the rows, scaled by their own spread unless told otherwise."""
        scales = self.penalty_scales(summary) if scales is None else scales
        with blas_for(self.features):
            return factorise(self.about_origin(summary), scales)

    @cached_property
    def factor(self) -> Factor:
        """From the moments if they can be trusted, and otherwise from a second pass by QR."""
        factor = self.factorise(self.summary)
        if factor is not None and self._dependencies_hold(factor):
            return factor
        if not self.has_rows:
            raise UntrustedMomentsError
        return self.careful.factor

    @cached_property
    def careful(self) -> Design:
        """The same design on the QR route, if it is not there yet and has the rows for it."""
        if isinstance(self.summary, QRSummary) or not self.has_rows:
            return self
        design = replace(self)
        vars(design)["summary"] = self.rows.reduce(QRSummary.of)
        return design

    def good_for(self, noise: Array) -> Design:
        """This design if a result with this relative error is reliable, else the careful one."""
        return self if np.max(noise) <= RELIABLE else self.careful

    @cached_property
    def spectrum(self) -> Spectrum:
        return Spectrum.of(self.factor)

    @property
    def penalized(self) -> Mask:
        return ~np.isin(np.arange(self.features), self.unpenalized)

    def objectives(self, alphas: Array, l1: float) -> list[Objective]:
        return objectives(self.factor, self.scales(self.summary), self.penalized, alphas, l1)

    def _dependencies_hold(self, factor: Factor) -> bool:
        """Moments cannot tell 1e-8 of independence from none; a glance at the rows can."""
        if factor.null.shape[1] <= (self.dependencies if self.fit_intercept else 0):
            return True
        if not self.has_rows:
            return False
        mean, null = factor.summary.mean[: self.features], factor.null

        def leftover(block: Block) -> Array:
            rest = block.weighted(block.centred(mean) @ beside(null, block.X))
            return to_host(namespace(rest).sum(rest * rest, axis=0))

        return bool(self.rows.reduce(leftover).max() <= (DEPENDENT / 4) ** 2)

    @cached_property
    def least_squares(self) -> Design:
        """The best-conditioned design with the same fit at alpha 0: powers of x − x̄, if any.

        Dependent columns keep their own basis, because the least norm is measured in it.
        """
        expansion = self.source.expansion
        if expansion.degree == 1 or not self.fit_intercept or isinstance(self.source, Summary):
            return self
        centre = tuple(self.summary.mean.high[: expansion.width].tolist())
        design = replace(self, source=self.source.expanded(replace(expansion, centre=centre)))
        exactly_dependent = design.factor.rank < self.features and not design.factor.blur
        return self if exactly_dependent else design

    @property
    def mean(self) -> DoubleDouble:
        """What is subtracted from the features, then the targets: zeros with no intercept."""
        mean = self.summary.mean
        return mean if self.fit_intercept else DoubleDouble.of(np.zeros_like(mean.high))

    @cached_property
    def free_directions(self) -> int:
        """How many of the spectrum's first directions belong to unpenalised columns."""
        if not self.unpenalized:
            return 0
        share = (self.spectrum.directions * self.factor.basis.scales[:, None])[~self.penalized]
        return int(np.count_nonzero((share**2).sum(axis=0) > 0.5))
