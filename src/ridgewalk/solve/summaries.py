"""The summaries of one set of rows: which form their shape calls for, and the cache of them."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field, replace
from typing import Any, Self, TypeVar, cast

import numpy as np

from ridgewalk.data.array_rows import ArrayRows
from ridgewalk.data.features import FeatureMap, Identity
from ridgewalk.data.gram import GramSummary
from ridgewalk.data.qr import QRSummary
from ridgewalk.data.rows import Rows
from ridgewalk.data.summary import Summary
from ridgewalk.errors import InputError
from ridgewalk.numerics.double_double import DoubleDouble
from ridgewalk.numerics.frozen import cached_property

Result = TypeVar("Result")
Kind = TypeVar("Kind", bound=Summary)

MAX_CELLS = 250_000_000  # features × min(rows, features): 2 GB, of which a solve holds several
MAX_CENTRED_TERMS = 1000  # moving a summary's centre takes rational arithmetic at each merge


@dataclass(frozen=True, eq=False)
class Summaries:
    """For rows that can be read again, or for a summary alone.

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

    def on(self, source: Rows | Summary, first_pass: Summary | None = None) -> Self:
        """The same for other rows or features."""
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

    def check_current(self) -> None:
        """Refuse summaries of arrays that have since changed. A pass that makes one checks too."""
        if self._cache and isinstance(self.source, ArrayRows):
            self.source.check_unchanged()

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
        return self._summary(self.form, centred=False)

    @cached_property
    def fitted_summary(self) -> Summary:
        return self.as_fitted(self.summary)

    def as_fitted(self, summary: Kind) -> Kind:
        """The summary as the fit sees it: centred only if there is an intercept."""
        if self.fit_intercept:
            return summary
        return summary.about(DoubleDouble.of(np.zeros_like(summary.mean.high)))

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
