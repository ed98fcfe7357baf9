"""The options that say what a table's columns are for, before any table is read."""

from collections.abc import Hashable, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Literal

from ridgewalk.errors import InputError
from ridgewalk.options import as_names, option
from ridgewalk.wording import quoted


@dataclass(frozen=True)
class Roles:
    """The column to predict, and the others to use."""

    target: str | None = None
    _: KW_ONLY
    formula: str | None = option(None, "TEXT", 'Target and terms, as in "log(y) ~ a * b | firm".')
    features: Sequence[str] | None = option(None, "A,B", "The columns to use, if not all others.")
    exclude: Sequence[str] = option((), "A,B", "Columns to leave out.")
    categorical: Sequence[str] = option((), "A,B", "Columns of codes, to treat as categories.")
    absorb: Sequence[str] = option((), "A,B", "Categories to fit freely, and not list.")
    weights: str | None = option(None, "COL", "The column of row weights; 0 deletes a row.")
    group: Sequence[str] = option((), "A,B", "One or two columns whose rows go together.")
    time: str | None = option(None, "COL", "Each row's time: a feature that orders the folds.")
    missing: Literal["keep", "drop", "error"] | None = option(
        None, "RULE", "For a row with a gap: drop (for least squares), keep (otherwise) or error."
    )

    def __post_init__(self) -> None:
        for role in ("target", "weights", "time"):
            if not isinstance(name := getattr(self, role), Hashable):
                raise InputError(
                    f"{role} takes the name of a column, not its values ({type(name).__name__}). "
                    "Put them in the table, and give that column's name."
                )
            if name is not None and role != "target":  # a frame's column may be called 0
                object.__setattr__(self, role, str(name))
        for role in ("exclude", "categorical", "absorb", "group", "features"):
            if (names := getattr(self, role)) is not None or role != "features":
                object.__setattr__(self, role, as_names(names, role))
        if not isinstance(self.formula, str | None):
            raise InputError("--formula takes text, such as 'y ~ a + log(b)'.")
        if len(self.group) > 2:
            raise InputError("--group takes the name of a column, or two, and not its values.")
        if self.missing not in (None, "keep", "drop", "error"):
            raise InputError(f"--missing takes keep, drop or error, not {quoted(self.missing)}.")
