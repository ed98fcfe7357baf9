"""What a model file holds. It is plain JSON, validated as it is read, and has none of the rows."""

from typing import Final, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from ridgewalk.data.features import FeatureMap
from ridgewalk.inference.covariance import Covariance
from ridgewalk.model.reading import feature_map_of
from ridgewalk.numerics.double_double import DoubleDouble
from ridgewalk.options import MAX_DEGREE
from ridgewalk.solve.equation import Equation
from ridgewalk.tables.columns import Stored
from ridgewalk.tables.encoding import Encoding

MODEL_FORMAT: Final = "ridgewalk-model"
Numbers = tuple[float, ...]


class Pairs(Stored):
    """Numbers in double-double, for features that are powers of x − centre if there is one."""

    high: Numbers
    low: Numbers
    centre: Numbers | None

    @staticmethod
    def of(values: DoubleDouble, feature_map: FeatureMap) -> "Pairs":
        high, low = (tuple(part.ravel().tolist()) for part in (values.high, values.low))
        return Pairs(high=high, low=low, centre=feature_map.centre)

    def values(self) -> DoubleDouble:
        return DoubleDouble(np.array(self.high), np.array(self.low))


class StoredCovariance(Stored):
    """What a prediction interval needs; see `Covariance`."""

    mean: Pairs
    root: tuple[Numbers, ...]
    share: float = Field(ge=0)
    sigma: float = Field(ge=0)
    dof: float = Field(gt=0)
    mean_weight: float = Field(gt=0)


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

    @model_validator(mode="after")
    def _sizes_agree(self) -> Self:
        feature_map = feature_map_of(self.encoding, self.degree)
        size, stored = feature_map.size, [(self.equation, feature_map.size + 1)]
        agree = len(self.terms) == size > 0
        if spread := self.spread:
            stored.append((spread.mean, size))
            agree &= len(spread.root) == size and len(set(map(len, spread.root))) == 1
        for pairs, length in stored:
            agree &= len(pairs.high) == len(pairs.low) == length
            agree &= pairs.centre is None or len(pairs.centre) == feature_map.width
        if not agree:
            raise ValueError(f"its arrays do not all have the sizes that {size} terms need")
        return self

    def _feature_map(self, pairs: Pairs) -> FeatureMap:
        return feature_map_of(self.encoding, self.degree).about(pairs.centre)

    def to_equation(self) -> Equation:
        # Always in double-double: its sums have one order, so every machine gets the same bits.
        coef = self.equation.values()[:, None]
        return Equation(self._feature_map(self.equation), coef, exact=True)

    def to_covariance(self) -> Covariance | None:
        if (spread := self.spread) is None:
            return None
        feature_map, mean = self._feature_map(spread.mean), spread.mean.values()
        root = np.array(spread.root)
        return Covariance(feature_map, mean, root, spread.share, spread.sigma, spread.dof)
