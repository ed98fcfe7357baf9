"""Which terms a table's columns make, and which of them share an alpha."""

from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import numpy as np

from ridgewalk.data.features import FeatureMap, Indicators
from ridgewalk.data.polynomial import polynomial
from ridgewalk.data.splines import Curved, Spline
from ridgewalk.data.summary import Summary
from ridgewalk.errors import InputError
from ridgewalk.model.notes import notes_on
from ridgewalk.model.options import Options
from ridgewalk.model.scan import MANY_LEVELS
from ridgewalk.numerics.arrays import Mask
from ridgewalk.numerics.frozen import cached_property
from ridgewalk.numerics.threads import THREADED_SIDE, serial_blas
from ridgewalk.selection.evidence import FREE, Bands
from ridgewalk.solve.arguments import checked_penalty
from ridgewalk.solve.elimination import LevelPenalty
from ridgewalk.solve.penalty import Penalty
from ridgewalk.tables.columns import Category, Quantity
from ridgewalk.tables.encoding import Encoding
from ridgewalk.tables.io.header import match_names
from ridgewalk.tables.profile import TableProfile
from ridgewalk.wording import quoted

MAX_LEVELS_AS_COLUMNS, MAX_INDICATORS = 2000, 5000
FAR_SHARE, FAR_SDS = 0.1, 6


class BandName(NamedTuple):
    kind: Literal["terms", "category", "curve"]
    column: str = ""


def feature_map_of(
    encoding: Encoding, degree: int = 1, splines: tuple[Spline, ...] = ()
) -> FeatureMap:
    """Only numbers and dates are raised to powers."""
    raised, highest, categories, start = [], [], [], 0
    for feature in encoding.features:
        if isinstance(feature, Quantity) and None in feature.slots:
            raised.append(start)
            highest += [(start, feature.distinct - 1)] if feature.distinct else []
        elif isinstance(feature, Category) and feature.slots and not feature.zero_mean:
            stop = start + len(feature.slots)
            categories.append(Indicators(start, stop, feature.reference, alike=feature.band))
        start += len(feature.slots)
    features = Curved.of(polynomial(start, encoding.terms, degree, raised, tuple(highest)), splines)
    return replace(features, categories=tuple(categories))


def is_far(share: float, rows: int) -> bool:
    """Of a value with this share of its column's squares: a tenth, and six standard deviations
    from the others."""
    return bool(share > FAR_SHARE and share * rows > FAR_SDS**2 * (1 - share) and rows >= 10)


def columns_of(encoding: Encoding, feature_map: FeatureMap) -> list[str | None]:
    """The column that each feature is made of; None for a product of several."""
    sources = encoding.sources
    made_of = ({sources[j] for j in each} for each in feature_map.sources)
    return [min(names) if len(names) == 1 else None for names in made_of]


def mean_row(encoding: Encoding) -> list[float]:
    """Of X, but for a coded category."""

    def means(f: Quantity | Category) -> Sequence[float]:
        if isinstance(f, Category):
            return () if f.coded else f.shares[f.reference :]
        return [f.mean if slot is None else f.missing_share for slot in f.slots]

    return [mean for feature in encoding.features for mean in means(feature)]


def encode(profile: TableProfile, options: Options) -> Encoding:
    """A penalty treats all levels alike only if each has an indicator. Without a penalty, one is
    the reference; unless there is no intercept, when the first such column stands in for it."""
    plain = profile.encoding()
    if not set(plain.columns) - set(plain.absorbed):
        notes = " ".join(notes_on(profile))
        raise InputError(f"No column is left to predict from. {notes}".strip())
    controls = {*match_names(options.unpenalized, plain.columns, "The model"), *plain.absorbed}
    categories = {f.name: f for f in plain.features if isinstance(f, Category)}
    many = [name for name, category in categories.items() if len(category.levels) > 2]
    free = [name for name in many if options.least_squares or name in controls]
    eliminated = _eliminated(categories, plain.absorbed, options)
    free.sort(key=lambda name: name != eliminated)
    referenced = free[not (options.fit_intercept or plain.absorbed) :]

    def coded(name: str, category: Category) -> Category:
        own = dict[str, object](coded=name == eliminated)
        own["reference"] = category.reference or name in referenced
        if options.banded and name in many and name not in free:
            own |= {"band": True, "shares": (1 / len(category.levels),) * len(category.levels)}
            own["zero_mean"] = bool(options.fit_intercept)
        return category.model_copy(update=own)

    features = (coded(f.name, f) if isinstance(f, Category) else f for f in plain.features)
    return plain.model_copy(update={"features": tuple(features)})


def _eliminated(
    categories: dict[str, Category], absorbed: tuple[str, ...], options: Options
) -> str | None:
    """The largest absorbed category, or else the largest of all if that pays and can be done."""
    sizes = {name: len(category.levels) for name, category in categories.items()}
    largest = max(absorbed or sizes, key=sizes.__getitem__, default=None)
    if largest is None:
        return None
    obstacles = {
        f"--cv {options.cv}": options.cv in ("loo", "gcv"),
        "The lasso": bool(options.l1) and not absorbed,
        "--df": options.df is not None and not absorbed,
        "A descent": options.solver != "exact" and not absorbed,
    }
    obstacle = next((what for what, applies in obstacles.items() if applies), None)
    needed = bool(absorbed) or sizes[largest] > MAX_LEVELS_AS_COLUMNS
    if obstacle and needed:
        remedy = "Give a number of folds" if "--cv" in obstacle else "Give --absorb"
        raise InputError(
            f"{obstacle} needs a column for each of the {sizes[largest]:,} levels of "
            f"{quoted(largest)}, which are {'absorbed' if absorbed else 'too many'}. {remedy}."
        )
    robust = options.least_squares and options.kind_of_errors != "classical"
    pays = sizes[largest] > MANY_LEVELS and not (obstacle or robust)
    eliminated = largest if needed or pays else None
    _check_size({name: size for name, size in sizes.items() if name != eliminated and size > 2})
    return eliminated


def _check_size(levels: dict[str, int]) -> None:
    name, total = max(levels, key=levels.__getitem__, default=""), sum(levels.values())
    if total > MAX_INDICATORS or levels.get(name, 0) > MAX_LEVELS_AS_COLUMNS:
        raise InputError(
            f"Column {quoted(name)} has {levels[name]:,} levels. Beside the largest category, or "
            f"the largest absorbed one, the limit is {MAX_LEVELS_AS_COLUMNS:,} a column and "
            f"{MAX_INDICATORS:,} in all, and the table has {total:,}. Leave it out with --exclude, "
            "use it as --group, or merge its rare levels."
        )


@dataclass(frozen=True, eq=False)
class Terms:
    """The features of a table at one degree, and the penalty that the options put on them."""

    encoding: Encoding
    options: Options
    degree: int
    splines: tuple[Spline, ...]
    far_cell: bool = False  # some number holds a tenth of its column's squares, and stands apart

    def blas(self) -> AbstractContextManager[object]:
        """Levels and bands make many narrow products, on which BLAS's threads only wait."""
        many = self.encoding.coded or self.bands
        return serial_blas() if many and self.feature_map.size <= THREADED_SIDE else nullcontext()

    def given(self, summary: Summary) -> "Terms":
        """With what the summary of the rows shows."""
        far, start, n = False, 0, summary.count
        for f in self.encoding.features:
            if isinstance(f, Quantity) and None in f.slots and (sd := summary.spread[start]):
                far |= is_far((max(f.high - f.mean, f.mean - f.low) / sd) ** 2 / n, n)
            start += len(f.slots)
        return replace(self, far_cell=far)

    @cached_property
    def feature_map(self) -> FeatureMap:
        return feature_map_of(self.encoding, self.degree, self.splines)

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
    def _controls(self) -> set[str]:
        named = match_names(self.options.unpenalized, self.encoding.columns, "The model")
        return {*named, *self.encoding.absorbed}

    @cached_property
    def _band_of_feature(self) -> list[BandName | None]:
        """None for a feature with no penalty."""
        sources = self.encoding.sources
        curves = [BandName("curve", sources[s.column]) for s in self.splines for _ in range(s.size)]
        free = set(
            self.feature_map.made_of([j for j, n in enumerate(sources) if n in self._controls])
        )
        categories = self._banded_categories

        def band(j: int) -> BandName | None:
            if j in free or (self.splines and self.options.least_squares):
                return None
            own = j < len(sources) and sources[j] in categories
            return BandName("category", sources[j]) if own else BandName("terms")

        return [*map(band, range(self.feature_map.size - len(curves))), *curves]

    @cached_property
    def _banded_categories(self) -> set[str]:
        return {f.name for f in self.encoding.features if isinstance(f, Category) and f.band}

    @cached_property
    def band_names(self) -> list[BandName]:
        """That of the ordinary terms first, and an eliminated category's last. Empty if the
        ordinary terms' is the only one."""
        names = sorted(
            dict.fromkeys(filter(None, self._band_of_feature)), key=lambda b: b.kind != "terms"
        )
        if (coded := self.encoding.coded) and coded.name in self._banded_categories:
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
        return Bands(of_feature, len(names), given, optional=optional)

    @property
    def searched(self) -> bool:
        """Whether the penalty is chosen on held-out rows. Bands need not be."""
        return self.options.tuned and (not self.bands or self.options.validates)

    @cached_property
    def penalty(self) -> Penalty:
        """Before any choice. Bands of indicators or splines are on their own scale."""
        options, each = self.options, list(enumerate(self._band_of_feature))
        l1, free = 0 if options.l1 == "auto" else options.l1, [j for j, band in each if not band]
        penalty = checked_penalty(len(each), options.alpha or 0.0, l1, options.standardize, free)
        return replace(penalty, unscaled=tuple(j for j, b in each if b and b.kind != "terms"))

    @property
    def level_penalty(self) -> LevelPenalty:
        """That of the eliminated category."""
        coded = self.encoding.coded
        assert coded
        if coded.name in self._banded_categories:
            return LevelPenalty(1.0, band=True)
        free = coded.name in self._controls or self.options.least_squares
        return LevelPenalty(float(not free), self.options.standardize)
