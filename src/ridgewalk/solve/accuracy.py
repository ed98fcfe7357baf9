"""The accuracy policy: which summary of the rows a result is computed from, and the cache of them.

A route is a form of summary, Gram or QR, of the user's features or of powers about their mean.
Every caller names a penalty and what it wants, and gets the cheapest route that is good enough.
"""

import math
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar, cast

import numpy as np

from ridgewalk.data.array_rows import ArrayRows
from ridgewalk.data.features import FeatureMap, Identity
from ridgewalk.data.gram import GramSummary
from ridgewalk.data.inputs import is_sparse
from ridgewalk.data.qr import QRSummary
from ridgewalk.data.rows import Rows
from ridgewalk.data.sparse import SparseSummary
from ridgewalk.data.summary import Summary
from ridgewalk.errors import InputError
from ridgewalk.numerics.arrays import Array, Indices, ratio
from ridgewalk.numerics.double_double import DoubleDouble
from ridgewalk.numerics.frozen import cached_property
from ridgewalk.numerics.threads import blas_for
from ridgewalk.solve.factor import Factor
from ridgewalk.solve.penalty import Penalty
from ridgewalk.solve.rank import confirms_dependencies, factorize
from ridgewalk.solve.spectrum import Spectrum

Result = TypeVar("Result")
Kind = TypeVar("Kind", bound=Summary)

# The relative rounding error allowed in what is not corrected from the rows afterwards.
COEFFICIENTS = 1e-9  # a path, or a cost's minimum: a tenth of what a descent counts as converged
SCORES = 1e-7  # a held-out error, or a standard error if another pass is costly
VARIANCES = 1e-12  # a standard error otherwise: NIST certifies them, and ten digits are kept

CHEAP_CELLS = 1e7  # a QR pass or a correction over so many takes about a second at most
MAX_CELLS = 250_000_000  # features × min(rows, features): 2 GB, of which a solve holds several
# Sparse rows are factorised as dense ones, a block at a time, up to this much work n·p·min(n, p)
# and blocks of 2e7 cells; or up to 100 times that work if over a tenth of the cells are non-zero.
DENSE_WORK = 2e10
MAX_CENTRED_TERMS = 1000  # moving a summary's centre takes rational arithmetic at each merge


class IllConditionedError(Exception):
    """A Gram summary without its rows is not good enough; whoever made it must use QR."""


@dataclass(frozen=True, eq=False)
class AccuracyPolicy:
    """For rows that can be read again, or for a summary alone.

    What it returns depends only on the arguments, never on what was asked before.

    Attributes:
        first_pass: The rows' summary in `form`, if a pass for another purpose has made it.
        dependencies: Linear dependencies known in advance, as in full sets of indicators.
        dense: Fit sparse rows as dense ones, however many there are.
    """

    source: Rows | Summary
    fit_intercept: bool = True
    first_pass: Summary | None = None
    dependencies: int = 0
    dense: bool = False
    _cache: dict[Hashable, Any] = field(default_factory=dict, init=False, repr=False)

    def on(self, source: Rows | Summary, first_pass: Summary | None = None) -> "AccuracyPolicy":
        """The same policy for other rows or features."""
        return replace(self, source=source, first_pass=first_pass)

    def remember(self, key: Hashable, make: Callable[[], Result]) -> Result:
        if key not in self._cache:
            self._cache[key] = make()
        return cast(Result, self._cache[key])

    @cached_property
    def has_rows(self) -> bool:
        return isinstance(self.source, Rows)

    @property
    def rows(self) -> Rows:
        if isinstance(self.source, Summary):
            raise InputError("This needs the rows, and the problem was made from a summary.")
        return self.source

    def rows_of(self, factor: Factor) -> Rows:
        """The rows, with the features that this factor is of."""
        return self.rows.with_features(factor.summary.feature_map) if factor.centred else self.rows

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

    @cached_property
    def form(self) -> type[Summary]:
        """The cheapest form of summary for rows of this shape."""
        if isinstance(self.source, Summary):
            return type(self.source)
        _check_size(self.source)
        return GramSummary if self.source.count > self.source.feature_map.size else QRSummary

    @property
    def summary(self) -> Summary:
        """Of the user's features, for their means and spreads."""
        if isinstance(rows := self.source, ArrayRows) and self.iterative:
            return self.remember("sparse", lambda: SparseSummary.of_rows(rows))
        return self._summary(self.form, centred=False)

    @property
    def accurate_summary(self) -> Summary:
        """The same, for errors of given coefficients: they may be far smaller than the targets."""
        return self.summary if self.iterative else self._summary(QRSummary, centred=False)

    def as_fitted(self, summary: Kind) -> Kind:
        """The summary as the fit sees it: centred only if there is an intercept."""
        if self.fit_intercept:
            return summary
        return summary.about(DoubleDouble.of(np.zeros_like(summary.mean.high)))

    def factor(
        self, penalty: Penalty, tolerance: float = math.inf, *, as_given: bool = False
    ) -> Factor:
        """The cheapest factor whose rounding error at the alphas is within tolerance, or the last.

        With no tolerance it is good enough to correct from the rows. It may be of centred powers,
        unless the features are wanted `as_given`.
        """
        factor = None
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
        route = (alphas > 0) * (not (penalty.is_uniform and isinstance(features, Identity)))
        if alphas.any() and not self.iterative:
            route = route + 2 * (alphas > self.factor(penalty).resolving_alpha)
        return [np.flatnonzero(route == each) for each in np.unique(route)]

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
            if self._centres(penalty):
                yield from self._factors(penalty, centred=True)
            if self.has_rows or self.form is QRSummary:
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
        factor = self.factorize(part, penalty)
        serves = factor and factor.nullity <= whole.nullity and not factor.changes_least_norm
        return factor if serves else None

    def factorize(
        self, summary: Summary, penalty: Penalty, scales: Array | None = None
    ) -> Factor | None:
        """Any summary, scaled by its own spreads unless told otherwise."""
        scales, p = penalty.factor_scales(summary) if scales is None else scales, summary.features
        with blas_for(p):
            factor = factorize(
                self.as_fitted(summary), self.fit_intercept, scales, penalty.penalized(p)
            )
        return factor and factor.under(penalty)

    def summary_behind(self, factor: Factor) -> Summary:
        """What the factor was made of, to keep when the rows are let go."""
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

    def _features(self, centred: bool) -> FeatureMap:
        features = self.source.feature_map
        if not centred or isinstance(self.source, Summary):
            return features if centred else features.about(None)
        return features.about(tuple(self.summary.mean.high[: features.width].tolist()))

    def _summary(self, form: type[Summary], centred: bool) -> Summary:
        def make() -> Summary:
            source, features = self.source, self._features(centred)
            if isinstance(source, Summary):
                return source if features is source.feature_map else source.to_qr().in_basis(None)
            if isinstance(self.first_pass, form) and not centred:
                return self.first_pass
            rows = source.with_features(features) if centred else source
            return rows.reduce(form.of, scale=8 if form is GramSummary else 1)

        return self.remember((form, centred), make)

    def _factors(self, penalty: Penalty, centred: bool) -> Iterator[Factor]:
        """From the cheapest form to the most accurate, without those that cannot be trusted."""
        forms = [self.form] + [QRSummary] * (self.has_rows and self.form is GramSummary)
        return filter(None, (self._factor(form, centred, penalty) for form in forms))

    def _factor(self, form: type[Summary], centred: bool, penalty: Penalty) -> Factor | None:
        def make() -> Factor | None:
            factor = self.factorize(self._summary(form, centred), penalty)
            return factor if factor is not None and self._dependencies_hold(factor) else None

        return self.remember((form, centred, penalty.shape), make)

    def _dependencies_hold(self, factor: Factor) -> bool:
        """A Gram matrix cannot tell 1e-8 of independence from 0; a product with the rows can."""
        known = factor.nullity <= self.dependencies * self.fit_intercept
        return known or (self.has_rows and confirms_dependencies(self.rows_of(factor), factor))


def summarize_once(rows: Rows) -> QRSummary:
    """For rows that will not be seen again: by QR, and with any powers about their mean."""
    _check_size(rows)
    features = rows.feature_map
    if not isinstance(features, Identity) and features.size <= MAX_CENTRED_TERMS:
        mean = rows.with_features(Identity(features.width)).reduce(GramSummary.of).mean.high
        with np.errstate(over="ignore"):  # the user's own powers are then refused as too large
            if np.abs(features(mean[None, : features.width])).max() < 1e130:
                rows = rows.with_features(features.about(tuple(mean[: features.width].tolist())))
    summary: Summary = rows.reduce(QRSummary.of)
    return summary.to_qr()


def _check_size(rows: Rows) -> None:
    n, p = rows.count, rows.feature_map.size
    if p * min(n, p) > MAX_CELLS:
        raise InputError(
            f"{n:,} rows of {p:,} terms need matrices of {8e-9 * p * min(n, p):,.1f} GB; "
            f"the limit is {8e-9 * MAX_CELLS:g} GB. Use fewer columns, levels or powers."
        )
