"""What a model file holds. It is plain JSON, validated as it is read, and has none of the rows."""

from collections.abc import Sized
from typing import Annotated, Final, Literal, Self

import numpy as np
from pydantic import Field, GetPydanticSchema, PlainSerializer, model_validator
from pydantic_core import core_schema

from ridgewalk.data.departure import Departure
from ridgewalk.data.features import FeatureMap
from ridgewalk.data.splines import Spline
from ridgewalk.formula.scale import Scale
from ridgewalk.inference.covariance import Covariance
from ridgewalk.inference.levels import LevelCovariance
from ridgewalk.inference.sandwich import Sandwich
from ridgewalk.model.horizons import Backtest
from ridgewalk.model.layout import feature_map_of, products_of, slots_of
from ridgewalk.model.variance_function import VarianceFunction
from ridgewalk.numerics.arrays import Array
from ridgewalk.numerics.double_double import DoubleDouble
from ridgewalk.options import MAX_DEGREE
from ridgewalk.solve.elimination import LevelEquation
from ridgewalk.solve.equation import Equation
from ridgewalk.tables.columns import Stored
from ridgewalk.tables.encoding import Encoding

MODEL_FORMAT: Final = "ridgewalk-model"
NO_DF = 0.005  # a band with fewer degrees of freedom has been shrunk away
Numbers = tuple[float, ...]
# Numbers in a file, but float64 bytes in memory, since a million Python floats are slow to make.
Packed = Annotated[
    bytes,
    GetPydanticSchema(
        lambda _, schema_of: core_schema.json_or_python_schema(
            core_schema.no_info_after_validator_function(
                lambda numbers: np.array(numbers).tobytes(), schema_of(Numbers)
            ),
            schema_of(bytes),
        )
    ),
    PlainSerializer(lambda packed: flat(np.frombuffer(packed)), Numbers, when_used="json"),
]


def flat(array: Array) -> Numbers:
    return tuple(array.ravel().tolist())


def by_row(matrix: Array) -> tuple[Numbers, ...]:
    return tuple(map(tuple, matrix.tolist()))


class Pairs(Stored):
    """Numbers in double-double, for features that are powers of x − centre if there is one."""

    high: Numbers
    low: Numbers
    centre: Numbers | None

    @staticmethod
    def of(values: DoubleDouble, feature_map: FeatureMap) -> "Pairs":
        return Pairs(high=flat(values.high), low=flat(values.low), centre=feature_map.centre)

    def values(self) -> DoubleDouble:
        return DoubleDouble(np.array(self.high), np.array(self.low))


class StoredDeparture(Stored):
    """See `Departure`."""

    centre: Numbers | None
    matrix: tuple[Numbers, ...]
    sizes: Numbers
    weights: tuple[Numbers, ...]

    @staticmethod
    def of(departure: Departure | None) -> "StoredDeparture | None":
        if departure is None:
            return None
        return StoredDeparture(
            centre=departure.feature_map.centre,
            matrix=by_row(departure.matrix),
            sizes=flat(departure.sizes),
            weights=by_row(departure.weights),
        )

    def lengths(self, feature_map: FeatureMap, columns: int) -> list[tuple[Sized | None, int]]:
        """Its arrays, with the lengths that they must have."""
        count = len(self.sizes)
        whole = [(self.matrix, feature_map.size + 1), (self.weights, count)]
        rows = [(row, count) for row in self.matrix] + [(row, columns) for row in self.weights]
        return [*whole, *rows, *[(self.centre, feature_map.width)] * (self.centre is not None)]

    def on(self, feature_map: FeatureMap) -> Departure:
        arrays = map(np.array, (self.matrix, self.sizes, self.weights))
        return Departure(feature_map.about(self.centre), *arrays)


class Unknowns(Stored):
    """What widens a prediction interval beyond the doubt about the coefficients.

    Attributes:
        noise: The variance of a complete row of weight 1 about the true line, with its `dof`.
        parts, moments: The variables, and the second moments of the errors that filling a gap in
            each of them makes.
        levels: For each category, the variance of a new level's effect, and its dof.
        null: Rows that have a component along one of these combinations of the features are not
            determined by the data. `units` has the size of each feature, if there are any.
        forecast: For a model with a time column.
        fit_share: Of the coefficients' robust variance, the part that a new row's error has. The
            rest is doubt about what the penalty took, and is in the residuals already.
    """

    noise: float = Field(ge=0)
    dof: float = Field(gt=0)
    parts: tuple[str, ...]
    moments: tuple[Numbers, ...]
    levels: dict[str, tuple[float, float]]
    null: tuple[Numbers, ...]
    units: Numbers = ()
    forecast: Backtest | None = None
    fit_share: float = Field(default=1.0, gt=0, le=1)


class StoredCovariance(Stored):
    """What intervals and tests need; see `Covariance`, `LevelCovariance` and `Sandwich`."""

    mean: Pairs
    root: tuple[Numbers, ...]
    share: float = Field(ge=0)
    sigma: float = Field(ge=0)
    dof: float = Field(gt=0)
    mean_weight: float = Field(gt=0)
    meat: tuple[Numbers, ...] | None = None
    meat_dof: float | None = Field(None, gt=0)
    meat_width: float = Field(0, ge=0, le=1)
    pinned: tuple[Numbers, ...] | None = None
    excess: tuple[Numbers, ...] | None = None
    level_shifts: Packed | None = None
    level_variances: Numbers | None = None
    level_kept: Numbers | None = None  # ρ, unless the levels are fitted freely
    level_common: float = Field(0, ge=0)  # the variance, over σ², of a number added to them all
    unknowns: Unknowns | None = None
    departure: StoredDeparture | None = None

    def sandwich(self, kind: str = "") -> Sandwich:
        """The covariance of the whitened coefficients under the fit's own errors."""
        plain = self.sigma**2 * np.eye(len(self.root[0]) + 1 if self.root else 1)
        meat, dof = np.array(self.meat) if self.meat else plain, self.meat_dof or self.dof
        pinned = np.array(self.pinned) if self.pinned else np.zeros_like(meat)
        excess = np.array(self.excess) if self.excess else None
        return Sandwich(kind, meat, pinned, dof, width=self.meat_width, excess=excess)


class Band(Stored):
    """Terms that share an alpha: the ordinary ones, those of them that a group or a period shares,
    a category's levels or a column's splines."""

    kind: Literal["terms", "shared", "category", "curve"]
    column: str
    alpha: float = Field(gt=0)
    df: float = Field(ge=0)


class Curve(Stored):
    """See `Spline`."""

    column: int = Field(ge=0)
    knots: Numbers = Field(min_length=3)
    values: tuple[Numbers, ...]
    holes: tuple[tuple[float, float], ...] = ()

    @model_validator(mode="after")
    def _check(self) -> Self:
        knots = len(self.knots)
        shaped = [len(row) for row in self.values] == [knots - 2] * knots
        if not (shaped and min(np.diff(self.knots)) > 0):
            raise ValueError("a curve needs knots in order, and a row of values for each")
        return self


class Term(Stored):
    name: str
    coefficient: float
    standardized: float | None = None
    standard_error: float | None = None
    lower: float | None = None
    upper: float | None = None
    t: float | None = None
    p: float | None = None
    vif: float | None = None
    column: str | None = None


class FitStatistics(Stored):
    """The fit in numbers. One that was not computed, or does not exist, is None."""

    rows_read: int
    rows_used: int
    alpha: float = Field(ge=0)
    l1: float = Field(ge=0)
    chosen_by: str | None
    df: float
    r2: float
    cv: str | None
    cv_rmse: float | None
    ols_cv_rmse: float | None
    nested_rmse: float | None
    method: str
    rank: int
    condition: float
    digits: float
    converged: bool
    verdict: str | None
    errors: str | None = None
    sigma: float | None = None
    adjusted_r2: float | None = None
    f: float | None = None
    f_p: float | None = None
    aic: float | None = None
    bic: float | None = None
    within_r2: float | None = None
    lags: int | None = None


class Choices(Stored):
    """Options that shaped the fit, and that the rest of the record does not show."""

    formula: str | None = None
    unpenalized: tuple[str, ...] = ()  # columns
    unpenalized_products: tuple[str, ...] = ()  # terms that are made of several columns
    excluded: tuple[str, ...] = ()
    group: tuple[str, ...] = ()
    time: str | None = None
    degree_chosen: bool = False
    seed: int = 0
    descent: str | None = None  # the optimiser and its settings


class Record(Stored):
    format: Literal["ridgewalk-model"]
    version: Literal[1, 2]
    source: str
    encoding: Encoding
    weights: str | None
    degree: int = Field(ge=1, le=MAX_DEGREE)
    standardize: bool
    equation: Pairs
    spread: StoredCovariance | None
    intercept: Term | None
    terms: tuple[Term, ...]
    figures: FitStatistics
    notes: tuple[str, ...]
    warnings: tuple[str, ...]
    level: float = Field(default=0.95, gt=0, lt=1)
    findings: tuple[str, ...] = ()
    choices: Choices = Choices()
    bands: tuple[Band, ...] = ()
    curves: tuple[Curve, ...] = ()
    level_effects: Numbers | None = None
    departure: StoredDeparture | None = None
    recentred: bool = False  # the equation and the spread, but not the terms
    scale: Scale | None = None  # of a transformed target
    variance: VarianceFunction | None = None  # of uneven noise

    @model_validator(mode="after")
    def _sizes_agree(self) -> Self:
        encoding, spread = self.encoding, self.spread
        columns = [each.column for each in self.variance.dependences] if self.variance else []
        columns += [curve.column for curve in self.curves]
        if any(isinstance(column, int) and column >= len(encoding.terms) for column in columns):
            raise ValueError("a curve is of a column that the model lacks")
        if not {s for term in products_of(encoding) for s in term.slots} <= {*slots_of(encoding)}:
            raise ValueError("a product is of a column that the model lacks")
        size, width = self.feature_map.size, self.feature_map.width
        levels = len(coded.levels) + 1 if (coded := encoding.coded) else 0
        listed = size - sum(spline.size for spline in self.splines)
        listed -= sum(source in encoding.absorbed for source in encoding.sources)
        listed += levels - 1 - coded.reference if coded and not encoding.absorbed else 0
        sizes: list[tuple[Sized | None, int]] = [(self.terms, listed), (self.level_effects, levels)]
        stored = [(self.equation, size + 1)]
        categories = {f.name: len(f.levels) for f in encoding.features if f.kind == "category"}
        for each in self.variance.by_level if self.variance else ():
            sizes += [(own, categories.get(each.variable, -1)) for own in (each.values, each.rows)]
        sizes += self.departure.lengths(self.feature_map, 1) if self.departure else []
        if spread:
            rank = len(spread.root[0]) if spread.root else 0
            stored.append((spread.mean, size))
            sizes += [(spread.root, size), *((row, rank) for row in spread.root)]
            sizes += [(spread.level_shifts, 8 * levels * size), (spread.level_variances, levels)]
            sizes += [(spread.level_kept, levels - 1)] if spread.level_kept else []
            sizes += spread.departure.lengths(self.feature_map, rank) if spread.departure else []
            for square in filter(None, (spread.meat, spread.pinned, spread.excess)):
                sizes += [(row, rank + 1) for row in (square, *square)]
        if spread and (unknowns := spread.unknowns):
            sizes += [(row, len(unknowns.parts)) for row in (unknowns.moments, *unknowns.moments)]
            sizes += [(row, size) for row in unknowns.null and (unknowns.units, *unknowns.null)]
            if not unknowns.levels.keys() <= categories.keys():
                raise ValueError("a variance between levels is of no category")
            if unknowns.forecast and not encoding.time:
                raise ValueError("its forecasts are by no time")
        for pairs, length in stored:
            sizes += [(pairs.high, length), (pairs.low, length)]
            sizes += [] if pairs.centre is None else [(pairs.centre, width)]
        if not listed or any(len(values or ()) != length for values, length in sizes):
            raise ValueError(f"its arrays do not all have the sizes that {listed} terms need")
        return self

    @property
    def mean_weight(self) -> float:
        """Of the training rows, if intervals or smearing need it."""
        kept = self.spread or self.variance
        return kept.mean_weight if kept else 1.0

    @property
    def splines(self) -> tuple[Spline, ...]:
        return tuple(Spline(**dict(curve)) for curve in self.curves)

    @property
    def fitted_splines(self) -> list[tuple[Spline, Band, Array]]:
        """With their coefficients, which are the equation's last."""
        bands = (band for band in self.bands if band.kind == "curve")
        starts = np.cumsum([-spline.size for spline in self.splines][::-1], dtype=int)[::-1]
        coef = np.split(np.array(self.equation.high), starts)[1:]
        return list(zip(self.splines, bands, coef, strict=False))

    @property
    def feature_map(self) -> FeatureMap:
        return feature_map_of(self.encoding, self.degree, self.splines, self.recentred)

    def to_equation(self) -> Equation | LevelEquation:
        plain, effects = self.equation_of_columns(), self.level_effects
        return LevelEquation(plain, np.array(effects)) if effects else plain

    def equation_of_columns(self) -> Equation:
        # Always in double-double: its sums have one order, so every machine gets the same bits.
        coef = self.equation.values()[:, None]
        departure = self.departure.on(self.feature_map) if self.departure else None
        return Equation(self.feature_map.about(self.equation.centre), coef, True, departure)

    def to_covariance(self) -> Covariance | None:
        if (spread := self.spread) is None:
            return None
        feature_map, mean = self.feature_map.about(spread.mean.centre), spread.mean.values()
        root = np.array(spread.root, ndmin=2)[: feature_map.size]
        shared = feature_map, mean, root, spread.share, spread.sigma, spread.dof
        departure = spread.departure.on(self.feature_map) if spread.departure else None
        if not (variances := spread.level_variances):
            return Covariance(*shared, departure=departure)
        shifts = np.frombuffer(spread.level_shifts or b"").reshape(len(variances), len(root))
        return LevelCovariance(*shared, shifts, np.array(variances), departure=departure)
