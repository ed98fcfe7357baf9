"""The accuracy policy: which summary of the rows a result is computed from, and how.

A route is a form of summary, Gram or QR, of the user's features or of powers about their mean.
Every caller names a penalty and what it wants, and gets the cheapest route that is good enough.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from ridgewalk.data.array_rows import ArrayRows
from ridgewalk.data.far_columns import refuse_far_columns, worth_centring
from ridgewalk.data.features import Identity
from ridgewalk.data.gram import GramSummary
from ridgewalk.data.inputs import is_sparse
from ridgewalk.data.qr import QRSummary
from ridgewalk.data.rotated import Rotated
from ridgewalk.data.rows import Rows
from ridgewalk.data.sparse import SparseSummary
from ridgewalk.data.summary import Summary
from ridgewalk.numerics.arrays import Array, Indices, ratio
from ridgewalk.numerics.frozen import cached_property
from ridgewalk.numerics.threads import blas_for
from ridgewalk.solve.direct import Direct, direct_route, unpivoted_factor
from ridgewalk.solve.factor import Factor
from ridgewalk.solve.penalty import Penalty
from ridgewalk.solve.rank import (
    confirms_dependencies,
    factorize,
    sharpened_kernel,
)
from ridgewalk.solve.spectrum import Spectrum
from ridgewalk.solve.standard_form import of_centred_powers
from ridgewalk.solve.summaries import Summaries

Result = TypeVar("Result")

# The relative rounding error allowed in what is not corrected from the rows afterwards.
COEFFICIENTS = 1e-9  # a path, or a cost's minimum: a tenth of what a descent counts as converged
SCORES = 1e-7  # a held-out error, or a standard error if another pass is costly
VARIANCES = 1e-12  # a standard error otherwise: NIST certifies them, and ten digits are kept
UNUSABLE = 1e-3  # of fitted values
SHARED_INFLATION = 1e10

CHEAP_CELLS = 1e7  # a QR pass or a correction over so many takes about a second at most
# Sparse rows are factorised as dense ones, a block at a time, up to this much work n·p·min(n, p)
# and blocks of 2e7 cells; or up to 100 times that work if over a tenth of the cells are non-zero.
DENSE_WORK = 2e10


class IllConditionedError(Exception):
    """A Gram summary without its rows is not good enough; whoever made it must use QR."""


@dataclass(frozen=True, eq=False)
class AccuracyPolicy(Summaries):
    """What it returns depends only on the arguments, never on what was asked before.

    Attributes:
        whole: If these are some of the rows: the factor of them all, which may spare work.
    """

    whole: Factor | None = None

    @cached_property
    def iterative(self) -> bool:
        """Whether the rows are sparse, and too many to be factorised as dense ones."""
        rows = self.source
        if self.dense or not (isinstance(rows, ArrayRows) and is_sparse(rows.X)):
            return False
        n, p = rows.count, rows.feature_map.size
        filled = rows.X.nnz > n * p / 10 and n * p * min(n, p) < 100 * DENSE_WORK
        large = n * p * min(n, p) > DENSE_WORK or p * min(n, 2 * p) > 2e7
        return large and not filled and isinstance(rows.feature_map, Identity)

    @property
    def summary(self) -> Summary:
        if isinstance(rows := self.source, ArrayRows) and self.iterative:
            return self.remember("sparse", lambda: SparseSummary.of_rows(rows))
        return super().summary

    @property
    def accurate_summary(self) -> Summary:
        """The same, for errors of given coefficients: they may be far smaller than the targets."""
        return self.summary if self.iterative else self._summary(QRSummary, centred=False)

    def rows_of(self, factor: Factor) -> Rows:
        """The rows, with the features that this factor is of."""
        features = factor.summary.feature_map
        own = factor.centred or isinstance(features, Rotated)
        return self.rows.with_features(features) if own else self.rows

    def direct(self, penalty: Penalty, spectrum: Spectrum | None = None) -> Direct | None:
        """The quick route for one fit, which needs no `Factor`."""
        return direct_route(self, penalty, spectrum)

    def factor(
        self, penalty: Penalty, tolerance: float = math.inf, *, as_given: bool = False
    ) -> Factor:
        """The cheapest factor whose rounding error at the alphas is within tolerance, or the last.

        With no tolerance it is good enough to correct from the rows. It may be of centred powers,
        unless the features are wanted `as_given`.
        """
        if factor := None if as_given else self._rotated(penalty):
            return factor
        for factor in self._factors(penalty, not as_given and self._centres(penalty)):
            if self._within(factor, penalty, tolerance):
                break
        if factor is None:
            raise IllConditionedError
        return factor

    def resolved(self, factor: Factor, penalty: Penalty) -> Factor:
        """If columns were dropped as dependent to float32's precision: the factor with them kept,
        wherever alpha is large enough to make that harmless. Otherwise the same factor."""
        if factor.resolving_alpha == math.inf or penalty.alphas.min() <= factor.resolving_alpha:
            return factor
        shape = factor.summary, self.fit_intercept, factor.basis.scales, factor.penalized
        exact = self.remember(factor, lambda: factorize(*shape, exact_input=True))
        return self.remember((exact, "under"), lambda: exact.under(penalty)) if exact else factor

    def spectrum(self, factor: Factor) -> Spectrum:
        return self.remember((factor, "spectrum"), lambda: Spectrum.of(factor))

    def spectrum_for_variances(self, penalty: Penalty) -> Spectrum:
        """Variances need the rss too, which a Gram summary finds by subtraction from Σy²."""
        tolerance = VARIANCES if self.affordable_passes else SCORES
        factor = self.factor(penalty, tolerance)
        rss = self.spectrum(factor).rss(penalty.alphas)
        if factor.epsilon * ratio(factor.summary.squares[-1:], rss).item() > tolerance:
            factor = self.factor(penalty, 0.0)
        return self.spectrum(factor)

    @property
    def affordable_passes(self) -> int:
        """How many accurate passes over the rows are too cheap to economise on."""
        rows = self.source
        in_memory = isinstance(rows, Rows) and rows.in_memory
        return int(CHEAP_CELLS / (rows.count * max(rows.feature_map.size, 1))) if in_memory else 0

    def split(self, penalty: Penalty) -> list[Indices]:
        """The positions of the penalty's alphas, in groups that one route serves."""
        alphas, features = penalty.alphas, self.source.feature_map
        plain = penalty.is_uniform and isinstance(features, Identity)
        resolving = math.inf
        coarse = not self.iterative and self.summary.precision is not None
        if coarse and alphas.any() and not self.sharpened(penalty):
            resolving = self.factor(penalty).resolving_alpha
        if plain and resolving == math.inf:
            return [np.arange(len(alphas))]
        route = (alphas > 0) * (not plain) + 2 * (alphas > resolving)
        return [np.flatnonzero(route == each) for each in np.unique(route)]

    def sharpened(self, penalty: Penalty) -> Factor | None:
        """For scores of wide rows: the kernel's factor, even if it takes the rows to mend its
        smallest eigenvalues. That is within SCORES, at a fifth of the cost of QR."""
        plain = type(self.source.feature_map) is Identity and not penalty.has_matrix
        if not (plain and self.has_rows and not self.iterative and self.form is QRSummary):
            return None

        def make() -> Factor | None:
            summary, scales = self.fitted_summary, penalty.factor_scales(self.summary)
            factor = sharpened_kernel(
                summary, self.fit_intercept, scales, penalty.penalized(len(scales))
            )
            return factor and factor.under(penalty)

        return self.remember(("sharpened", penalty.shape), make)

    def reliable(
        self, penalty: Penalty, score: Callable[[Factor], tuple[Result | None, float]]
    ) -> Result:
        """The result of the first route on which `score` finds its own error within SCORES.

        Its result is None if the route cannot serve. A Gram route needs a digit to spare
        beforehand, since held-out rows lose more than the whole does. Plain powers' moments go
        first, as the folds' pass has made them already.
        """

        def routes() -> Iterator[Factor | None]:
            yield self._factor(GramSummary, False, penalty) if self.form is GramSummary else None
            yield self.sharpened(penalty)
            yield self._rotated(penalty)
            if self._centres(penalty):
                yield from self._factors(penalty, centred=True)
            if self.has_rows or self.form is not GramSummary:
                yield self._factor(QRSummary, False, penalty)

        for factor in filter(None, routes()):
            if self._within(factor, penalty, SCORES / 10):
                result, error = score(factor)
                if result is not None and (error <= SCORES or factor.method != "moments"):
                    return result
        raise IllConditionedError

    def without_corrections(
        self, summarize: Callable[[type[Summary]], tuple[Result, "AccuracyPolicy"]]
    ) -> Result:
        """For a fit that is made from a summary of the caller's own and never corrected.

        `summarize` makes one of a form, and gives it with the policy for it. Moments serve where
        QR is costly, if they are accurate enough and find no dependency but those known.
        """
        if self.form is GramSummary and not self.affordable_passes:
            result, policy = summarize(GramSummary)
            factor = policy.factor(Penalty(np.zeros(1)))
            varying = np.count_nonzero(factor.norms)
            accurate = factor.rounding_error(1 + factor.inflation) <= COEFFICIENTS
            if accurate and factor.rank + self.dependencies >= varying:
                return result
        return summarize(QRSummary)[0]

    def factor_of_part(self, part: Summary, whole: Factor, penalty: Penalty) -> Factor | None:
        """Of a training side, on the route of the whole; None if that route cannot serve it."""
        factor = self.factorize(part, penalty, whole=whole)
        serves = factor and factor.nullity <= whole.nullity and not factor.changes_least_norm
        return factor if serves else None

    def factorize(
        self,
        summary: Summary,
        penalty: Penalty,
        scales: Array | None = None,
        whole: Factor | None = None,
    ) -> Factor | None:
        """Any summary, scaled by its own spreads unless told otherwise. If it is of some of the
        rows, the factor of the `whole` may spare it work."""
        p = summary.features
        rotates = not penalty.is_zero or (whole and whole.rotated)
        if summary.feature_map.centre is not None and rotates:
            root = summary.to_qr()
            scales = penalty.factor_scales(root.in_basis(None)) if scales is None else scales
            return of_centred_powers(root, scales, penalty.penalized(p), whole)
        scales = penalty.factor_scales(summary) if scales is None else scales
        own = summary is self._cache.get((type(summary), False)) and type(summary) is self.form
        fitted = self.fitted_summary if own else self.as_fitted(summary)  # it caches its kernel
        with blas_for(p):
            factor = factorize(fitted, self.fit_intercept, scales, penalty.penalized(p))
        return factor and factor.under(penalty)

    def summary_behind(self, factor: Factor) -> Summary:
        """What the factor was made of, to keep when the rows are let go."""
        if factor.rotated:
            return factor.summary
        return self._summary(type(factor.summary), factor.centred)

    def _within(self, factor: Factor, penalty: Penalty, tolerance: float) -> bool:
        """Only moments have a better route. With no matrix, alpha 0's bound spares a spectrum."""
        if factor.method != "moments" or tolerance == math.inf:
            return True
        if factor.penalty_root is None and factor.rounding_error(1 + factor.inflation) <= tolerance:
            return True
        return bool(self.spectrum(factor).rounding_error(penalty.alphas).max() <= tolerance)

    def _centres(self, penalty: Penalty) -> bool:
        """With an intercept and no penalty or bounds, powers about the mean give the same fit."""
        if type(self.source.feature_map) is Identity or not self.fit_intercept:
            return False
        if not penalty.is_zero or penalty.bounds or self._features(centred=True).centre is None:
            return False
        factor = next(self._factors(penalty, centred=True), None)
        return factor is None or not factor.changes_least_norm

    def _rotated(self, penalty: Penalty) -> Factor | None:
        """Ridge or the least norm on powers about the mean, where plain ones would lose digits or
        even rank."""
        if type(self.source.feature_map) is Identity or not self.fit_intercept:
            return None
        if not penalty.is_linear or penalty.has_matrix or penalty.has_prior:
            return None
        if self._features(centred=True).centre is None or self._centres(penalty):
            return None
        plain = next(self._factors(penalty, centred=False), None)
        if plain is None or plain.method != "qr" or plain.input_rounding:
            return None
        if (error := self.spectrum(plain).rounding_error(penalty.alphas).max()) <= COEFFICIENTS:
            if plain.rank + self.dependencies >= np.count_nonzero(plain.norms):
                return None
            # How dependent powers share their effect is less sure than their fit.
            clear = not plain.residual_dof or plain.inflation < SHARED_INFLATION
            if clear and next(self._factors(penalty.at(0), centred=True)).rank <= plain.rank:
                return None

        def make() -> Factor | None:
            whole = self.whole if self.whole and self.whole.rotated else None
            centre = whole.summary.feature_map.centre if whole else worth_centring(centred, sd)
            if centre is None:
                return None
            summary = self._summary(QRSummary, centred=True).to_qr().in_basis(centre)
            return of_centred_powers(summary, plain.basis.scales, plain.penalized, whole)

        centred, sd = self._features(centred=True), self.summary.sd
        factor = self.remember(("rotated", penalty.shape), make)
        if factor is None and plain.truncation and error > UNUSABLE and not penalty.is_zero:
            refuse_far_columns(centred, sd)
        return factor

    def _factors(self, penalty: Penalty, centred: bool) -> Iterator[Factor]:
        """From the cheapest form to the most accurate, without those that cannot be trusted."""
        forms = [self.form] + [QRSummary] * (self.has_rows and self.form is GramSummary)
        return filter(None, (self._factor(form, centred, penalty) for form in forms))

    def _factor(self, form: type[Summary], centred: bool, penalty: Penalty) -> Factor | None:
        def make() -> Factor | None:
            if form is self.form and not centred and (factor := unpivoted_factor(self, penalty)):
                return factor
            factor = self.factorize(self._summary(form, centred), penalty)
            return factor if factor is not None and self._dependencies_hold(factor) else None

        return self.remember((form, centred, penalty.shape), make)

    def _dependencies_hold(self, factor: Factor) -> bool:
        """A Gram matrix cannot tell 1e-8 of independence from 0; a product with the rows can."""
        known = factor.nullity <= self.dependencies * self.fit_intercept
        return known or (self.has_rows and confirms_dependencies(self.rows_of(factor), factor))
