"""`rw.load`: model and summary files, checked before they are believed."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import AliasChoices, BaseModel, Field, ValidationError, model_validator

from ridgewalk.data.polynomial import polynomial
from ridgewalk.data.qr import SUMMARY_FORMAT, QRSummary
from ridgewalk.errors import InputError
from ridgewalk.files import StrPath
from ridgewalk.model.layout import columns_of
from ridgewalk.model.model import Model
from ridgewalk.model.record import MODEL_FORMAT, Numbers, Record
from ridgewalk.numerics.double_double import DoubleDouble
from ridgewalk.options import MAX_DEGREE
from ridgewalk.tables.columns import Stored
from ridgewalk.wording import bare

NEWEST_VERSION = {MODEL_FORMAT: 2, SUMMARY_FORMAT: 2}
Sizes = tuple[Annotated[float, Field(ge=0)], ...]


class _Header(BaseModel):
    format: str
    version: int


class _SummaryRecord(Stored):
    """Version 1 has other names for R, qty and rss, and none of the optional fields."""

    format: Literal["ridgewalk-summary"]
    version: Literal[1, 2]
    width: int = Field(ge=1)
    degree: int = Field(ge=1, le=MAX_DEGREE)
    columns: tuple[str, ...] | None
    count: int = Field(ge=1)
    weight: float = Field(gt=0)
    squared: bool
    mean: Numbers
    mean_low: Numbers
    R: tuple[Numbers, ...] = Field(validation_alias=AliasChoices("R", "x"))
    qty: tuple[Numbers, ...] = Field(validation_alias=AliasChoices("qty", "xy"))
    rss: Sizes = Field(validation_alias=AliasChoices("rss", "yy"), min_length=1)
    centre: Numbers | None = None
    precision: Sizes | None = None
    magnitudes: Sizes | None = None

    @model_validator(mode="after")
    def _sizes_agree(self) -> Self:
        width, p, k = self.width, polynomial(self.width, None, self.degree).size, len(self.rss)
        sizes = [(self.mean, p + k), (self.mean_low, p + k), (self.qty, min(len(self.R), p))]
        sizes += [(row, p) for row in self.R] + [(row, k) for row in self.qty]
        optional = [(self.columns, width), (self.centre, width), (self.precision, width)]
        for values, size in (*sizes, *optional, (self.magnitudes, p), (self.R, len(self.qty))):
            if values is not None and len(values) != size:
                raise ValueError(f"its arrays do not fit {p} features and {k} target(s)")
        return self

    def summary(self) -> QRSummary:
        features = polynomial(self.width, self.columns, self.degree).about(self.centre)
        R, qty = np.reshape(self.R, (-1, features.size)), np.reshape(self.qty, (-1, len(self.rss)))
        mean = DoubleDouble(np.array(self.mean), np.array(self.mean_low))
        precision = np.array(self.precision) if self.precision else None
        magnitudes = np.array(self.magnitudes) if self.magnitudes else None
        own = R, qty, np.array(self.rss), self.squared, magnitudes
        return QRSummary(features, self.count, self.weight, mean, precision, *own)


def _with_columns(record: Record) -> Record:
    """Version 1 does not say which column each term is made of."""
    columns = columns_of(record.encoding, record.feature_map)
    terms = (
        t.model_copy(update={"column": c}) for t, c in zip(record.terms, columns, strict=False)
    )
    return record.model_copy(update={"terms": tuple(terms)})


def load(path: StrPath) -> Any:
    """The `Model` or `Summary` that was saved there. Nothing in the file is ever run."""
    try:
        content = Path(path).read_bytes()
        header = _Header.model_validate_json(content)
    except OSError as error:
        raise InputError(
            f"Cannot read {bare(path)}: {error.strerror}. Check the name and the folder."
        ) from error
    except ValidationError:
        header = None
    if header is None or header.format not in NEWEST_VERSION:
        raise InputError(
            f"{bare(path)} is not a whole ridgewalk model file. Fit and save a model again."
        )
    if header.version > NEWEST_VERSION[header.format]:
        raise InputError(
            f"{bare(path)} has format version {header.version}, which is newer than this ridgewalk "
            f"reads ({NEWEST_VERSION[header.format]}). Upgrade ridgewalk."
        )
    try:
        if header.format == SUMMARY_FORMAT:
            return _SummaryRecord.model_validate_json(content).summary()
        record = Record.model_validate_json(content)
        return Model(_with_columns(record) if record.version == 1 else record)
    except ValidationError as error:
        first = error.errors()[0]
        where = ".".join(map(str, first["loc"])) or "as a whole"
        cause = bare(f"{where}: {first['msg']}"[:200])
        raise InputError(f"{bare(path)} is damaged ({cause}). Save it again.") from None
