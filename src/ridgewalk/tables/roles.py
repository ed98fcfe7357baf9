"""What each column is for."""

from collections.abc import Hashable, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Literal

from ridgewalk.errors import InputError
from ridgewalk.options import option
from ridgewalk.wording import quoted


@dataclass(frozen=True)
class Roles:
    """The column to predict, and the others to use."""

    target: str | None = None
    _: KW_ONLY
    features: Sequence[str] | None = option(
        None, "A,B", "The columns to use; by default all others."
    )
    exclude: Sequence[str] = option((), "A,B", "Columns to leave out.")
    categorical: Sequence[str] = option((), "A,B", "Columns of codes, to treat as categories.")
    weights: str | None = option(None, "COL", "The column of row weights; 0 deletes a row.")
    group: str | None = option(None, "COL", "Keep rows with equal values in one fold.")
    time: str | None = option(None, "COL", "Predict each fold from its past only.")
    missing: Literal["keep", "drop", "error"] = option(
        "keep", "RULE", "For a row that lacks a feature: keep (the default), drop or error."
    )

    def __post_init__(self) -> None:
        for role in ("target", "weights", "group", "time"):
            if not isinstance(name := getattr(self, role), Hashable):
                raise InputError(
                    f"{role} takes the name of a column, not its values ({type(name).__name__}). "
                    "Put them in the table, and give that column's name."
                )
        for role in ("features", "exclude", "categorical"):
            if (names := getattr(self, role)) is not None:
                object.__setattr__(self, role, (names,) if isinstance(names, str) else tuple(names))
        if self.missing not in ("keep", "drop", "error"):
            raise InputError(f"--missing takes keep, drop or error, not {quoted(self.missing)}.")
