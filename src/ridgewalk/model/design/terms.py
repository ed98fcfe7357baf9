"""Which terms a table's columns make, and which of them share an alpha."""

from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import numpy as np

from ridgewalk.data.features import FeatureMap
from ridgewalk.data.splines import Spline
from ridgewalk.data.summary import Summary
from ridgewalk.formula.contrasts import Product
from ridgewalk.model.design.coding import controls_of
from ridgewalk.model.layout import columns_of, feature_map_of, products_of, variables_of
from ridgewalk.model.options import Options
from ridgewalk.names import fold
from ridgewalk.numerics.arrays import Mask
from ridgewalk.numerics.frozen import cached_property
from ridgewalk.numerics.threads import THREADED_SIDE, serial_blas
from ridgewalk.selection.evidence import FREE, Bands
from ridgewalk.selection.far_cell import is_far
from ridgewalk.solve.arguments import checked_penalty
from ridgewalk.solve.elimination import LevelPenalty
from ridgewalk.solve.penalty import Penalty
from ridgewalk.tables.columns import Category, Quantity
from ridgewalk.tables.encoding import Encoding


class BandName(NamedTuple):
    kind: Literal["terms", "shared", "category", "curve"]
    column: str = ""


@dataclass(frozen=True, eq=False)
class Terms:
    """The features of a table at one degree, and the penalty that the options put on them."""

    encoding: Encoding
    options: Options
    degree: int
    splines: tuple[Spline, ...]
    evident: tuple[str, ...] = ()  # categories whose alphas no validation may raise
    far_cell: bool = False  # some number holds a tenth of its column's squares, and stands apart
    shared: frozenset[int] = frozenset()  # the ordinary features that have a band of their own

    def blas(self) -> AbstractContextManager[object]:
        """Levels and bands make many narrow products, on which BLAS's threads only wait."""
        many = self.encoding.coded or self.bands
        return serial_blas() if many and self.feature_map.size <= THREADED_SIDE else nullcontext()

    def given(self, summary: Summary) -> "Terms":
        """With what the summary of the rows shows."""
        far, start, n = False, 0, summary.count
        for f in self.encoding.features:
            if isinstance(f, Quantity) and None in f.slots and (sd := summary.spread[start]):
                far |= bool(is_far((max(f.high - f.mean, f.mean - f.low) / sd) ** 2 / n, n))
            start += len(f.slots)
        return replace(self, far_cell=far)

    @cached_property
    def feature_map(self) -> FeatureMap:
        return feature_map_of(self.encoding, self.degree, self.splines, self.recentred)

    @property
    def recentred(self) -> bool:
        """The evidence takes the penalty for a prior, which is plausible only for centred products.
        Otherwise where a column has its zero would decide whether its products are kept."""
        options, encoding = self.options, self.encoding
        by_evidence = options.tuned and bool(self.splines or self._banded_categories or self.shared)
        has_products = self.degree > 1 or bool(encoding.products)
        return by_evidence and has_products and bool(options.fit_intercept or encoding.absorbed)

    @cached_property
    def columns(self) -> list[str | None]:
        return columns_of(self.encoding, self.feature_map)

    @cached_property
    def absorbed(self) -> Mask:
        """The indicators of absorbed categories other than the largest."""
        return np.array([column in self.encoding.absorbed for column in self.columns], bool)

    @property
    def listed(self) -> Mask:
        """A spline's coefficient means nothing by itself."""
        plain = self.feature_map.size - sum(spline.size for spline in self.splines)
        return ~self.absorbed & (np.arange(self.feature_map.size) < plain)

    @cached_property
    def controls(self) -> set[str]:
        return {*controls_of(self.encoding, self.options), *self.encoding.absorbed}

    @cached_property
    def variables(self) -> list[tuple[str, ...]]:
        return variables_of(self.encoding, self.feature_map)

    @cached_property
    def crossed(self) -> set[str]:
        """The variables that share a feature with another."""
        return {name for each in self.variables if len(each) > 1 for name in each}

    @cached_property
    def products(self) -> dict[int, Product]:
        """The formula's term that a feature belongs to, if that is a product."""
        terms = enumerate(products_of(self.encoding), len(self.encoding.sources))
        return {j: term.product for j, term in terms}

    @cached_property
    def _band_of_feature(self) -> list[BandName | None]:
        """None for a feature with no penalty."""
        sources = self.encoding.sources
        curves = [BandName("curve", sources[s.column]) for s in self.splines for _ in range(s.size)]
        categories = self._banded_categories

        def band(j: int) -> BandName | None:
            variables = self.variables[j]
            # Beside curves, which always have a penalty, least squares leaves the rest free.
            beside_curves = self.splines and self.options.least_squares
            if beside_curves or self.controls.issuperset(variables):
                return None
            if categories.isdisjoint(variables):
                return BandName("shared" if j in self.shared else "terms")
            return BandName("category", self.products[j].name if j in self.products else sources[j])

        return [*map(band, range(self.feature_map.size - len(curves))), *curves]

    @property
    def ordinary(self) -> Mask:
        """The features under the common alpha."""
        return np.array([band == BandName("terms") for band in self._band_of_feature], bool)

    @cached_property
    def _banded_categories(self) -> set[str]:
        return {f.name for f in self.encoding.variables if isinstance(f, Category) and f.band}

    @cached_property
    def band_names(self) -> list[BandName]:
        """That of the ordinary terms first, and an eliminated category's last. Empty if the
        ordinary terms' is the only one."""
        names = sorted(
            dict.fromkeys(filter(None, self._band_of_feature)), key=lambda b: b.kind != "terms"
        )
        if (coded := self.encoding.coded) and coded.band:
            names.append(BandName("category", coded.name))
        return names if any(band.kind != "terms" for band in names) else []

    @cached_property
    def bands(self) -> Bands | None:
        if not (names := self.band_names):
            return None
        of_feature = np.array([names.index(b) if b else FREE for b in self._band_of_feature], int)
        alpha = self.options.alpha
        given = {0: alpha} if alpha and names[0].kind == "terms" else {}
        curves = (k for k, name in enumerate(names) if name.kind == "curve")
        optional = tuple(curves) if self.options.smooth == ("auto",) else ()
        evident = (k for k, name in enumerate(names) if name.column in self.evident)
        return Bands(of_feature, len(names), given, optional=optional, capped=tuple(evident))

    @property
    def searched(self) -> bool:
        """Whether the penalty is chosen on held-out rows. Bands need not be.

        The evidence allows for groups that are bands, whose own terms no other group could test.
        """
        options, encoding = self.options, self.encoding
        banded = {fold(c) for name in self._banded_categories for c in encoding.columns_in(name)}
        if options.group and {fold(str(name)) for name in options.group} <= banded:
            options = replace(options, group=(), cv=None)
        return options.tuned and (not self.bands or options.validates)

    @cached_property
    def penalty(self) -> Penalty:
        """Before any choice. Bands of indicators or splines are on their own scale."""
        options, each = self.options, list(enumerate(self._band_of_feature))
        l1, free = 0 if options.l1 == "auto" else options.l1, [j for j, band in each if not band]
        alpha = options.alpha or 0.0
        penalty = checked_penalty(self.feature_map, alpha, l1, options.standardize, free)
        return replace(penalty, unscaled=tuple(j for j, b in each if b and b.column))

    @property
    def level_penalty(self) -> LevelPenalty:
        """That of the eliminated category."""
        coded = self.encoding.coded
        assert coded
        if coded.band:
            return LevelPenalty(1.0, band=True)
        free = coded.name in self.controls or self.options.least_squares
        return LevelPenalty(float(not free), self.options.standardize)
