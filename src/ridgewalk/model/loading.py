"""`rw.load`: model and summary files, checked before they are believed."""

from __future__ import annotations

from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
from pydantic import BaseModel, Field, ValidationError, model_validator

from ridgewalk.data.polynomial import MAX_DEGREE, Expansion
from ridgewalk.data.qr import QRSummary
from ridgewalk.data.summary import SUMMARY_FORMAT
from ridgewalk.errors import InputError
from ridgewalk.files import StrPath
from ridgewalk.model.model import Model
from ridgewalk.model.record import MODEL_FORMAT, Numbers, Record
from ridgewalk.numerics.double_double import DoubleDouble
from ridgewalk.tables.columns import Stored
from ridgewalk.wording import printable

NEWEST_VERSION = 1


class _Header(BaseModel):
    format: str
    version: int


class _SummaryRecord(Stored):
    format: Literal["ridgewalk-summary"]
    version: Literal[1]
    width: int = Field(ge=1)
    degree: int = Field(ge=1, le=MAX_DEGREE)
    columns: tuple[str, ...] | None
    count: int = Field(ge=1)
    weight: float = Field(gt=0)
    squared: bool
    mean: Numbers
    mean_low: Numbers
    x: tuple[Numbers, ...]
    xy: tuple[Numbers, ...]
    yy: Numbers = Field(min_length=1)

    @model_validator(mode="after")
    def _sizes_agree(self) -> Self:
        p, k = Expansion(self.width, self.degree).size, len(self.yy)
        agree = len(self.mean) == len(self.mean_low) == p + k and len(self.x) == len(self.xy) <= p
        agree &= all(len(row) == p for row in self.x) and all(len(row) == k for row in self.xy)
        if not (
            agree
            and min(self.yy) >= 0
            and (self.columns is None or len(self.columns) == self.width)
        ):
            raise ValueError(f"its arrays do not fit {p} features and {k} target(s)")
        return self

    def summary(self) -> QRSummary:
        expansion = Expansion(self.width, self.degree, columns=self.columns)
        x, xy = np.reshape(self.x, (-1, expansion.size)), np.reshape(self.xy, (-1, len(self.yy)))
        mean = DoubleDouble(np.array(self.mean), np.array(self.mean_low))
        return QRSummary(
            expansion, self.count, self.weight, mean, x, xy, np.array(self.yy), self.squared
        )


def load(path: StrPath) -> Any:
    """The `Model` or `Summary` that was saved there. Nothing in the file is ever run."""
    try:
        content = Path(path).read_bytes()
        header = _Header.model_validate_json(content)
    except OSError as error:
        raise InputError(
            f"Cannot read {path}: {error.strerror}. Check the name and the folder."
        ) from error
    except ValidationError:
        header = None
    if header is None or header.format not in (MODEL_FORMAT, SUMMARY_FORMAT):
        raise InputError(
            f"{path} is not a whole ridgewalk model file. Make one with fit -o MODEL.json."
        )
    if header.version > NEWEST_VERSION:
        raise InputError(
            f"{path} has format version {header.version}, which is newer than this ridgewalk "
            f"reads ({NEWEST_VERSION}). Upgrade ridgewalk."
        )
    try:
        if header.format == SUMMARY_FORMAT:
            return _SummaryRecord.model_validate_json(content).summary()
        return Model(Record.model_validate_json(content))
    except ValidationError as error:
        first = error.errors()[0]
        where = ".".join(map(str, first["loc"])) or "as a whole"
        cause = printable(f"{where}: {first['msg']}")[:200]
        raise InputError(f"{path} is damaged ({cause}). Save it again.") from None
