"""The one declaration of the options of `rw.fit`, which are also the command's flags."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from typing import TYPE_CHECKING, Any, Literal, TypeVar

from ridgewalk.errors import InputError
from ridgewalk.formula.roles import Roles
from ridgewalk.options import MAX_DEGREE, as_names, check_count, check_number, errors_named, option
from ridgewalk.tables.options import Format

if TYPE_CHECKING:
    from ridgewalk.descent.optimizers import Optimizer, Stepper

OPTIMISERS = "gd, momentum, nesterov, adagrad, rmsprop, adam or cg"
Group = TypeVar("Group", Format, Roles)


@dataclass(frozen=True, kw_only=True)
class ModelOptions:
    """The objective, and how its penalty is chosen."""

    alpha: float | None = option(
        None, "X", "The ridge penalty; 0 for least squares. By default it is chosen."
    )
    df: float | None = option(None, "X", "Choose alpha by its effective degrees of freedom.")
    l1: float | Literal["auto"] = option(0.0, "X|auto", "The lasso penalty; auto chooses it.")
    cv: int | Literal["loo", "gcv", "evidence"] | None = option(
        None, "K", "Folds, or loo, gcv or evidence. By default loo for plain ridge, or folds."
    )
    one_se: bool = option(
        False, None, "Choose the largest penalty within one standard error of the best."
    )
    degree: int | Literal["auto"] | None = option(
        None, "D|auto", "Polynomial terms in the numeric columns."
    )
    fit_intercept: bool = option(True, None, "Fit through the origin.")
    standardize: bool = option(True, None, "Penalise and descend on unscaled terms.")
    unpenalized: Sequence[str] = option((), "A,B", "Control columns, which no penalty shrinks.")
    smooth: Sequence[str] = option(
        (), "A,B", "Columns to give a smooth curve; auto for all with enough distinct values."
    )
    bands: bool = option(True, None, "Tune one alpha for all terms, not one for each category.")
    seed: int = option(0, "N", "Of the folds and the batches; 0 by default.")


@dataclass(frozen=True, kw_only=True)
class SolverOptions:
    errors: str | None = option(
        None, "KIND", "classical, hc1, hc3, cluster or hac. By default the group and time set them."
    )
    lags: int | None = option(None, "N", "Of hac errors; by default chosen from the data.")
    level: float = option(
        0.95, "X", "The coverage of the coefficients' intervals; 0.95 by default."
    )
    solver: Optimizer | Stepper | str = option(
        "exact", "NAME", f"exact (the default), or {OPTIMISERS}."
    )
    learning_rate: float | None = option(None, "X", "By default derived from the problem.")
    max_steps: int | None = option(None, "N", "The most steps to take.")
    batch_size: int | None = option(None, "N", "Rows per step; by default all.")
    scheduler: str | None = option(None, "ADDRESS", "A Dask cluster, whose workers read the files.")


@dataclass(frozen=True)
class Options(Format, SolverOptions, ModelOptions, Roles):
    def __post_init__(self) -> None:
        Format.__post_init__(self)
        Roles.__post_init__(self)
        for role in ("unpenalized", "smooth"):
            object.__setattr__(self, role, as_names(getattr(self, role), role))
        check_number(0 if self.alpha is None else self.alpha, "--alpha")
        check_number(0 if self.l1 == "auto" else self.l1, "--l1")
        degree = 1 if self.degree in (None, "auto") else self.degree
        check_count(degree, "--degree", most=MAX_DEGREE)
        check_count(2 if isinstance(self.cv, str | None) else self.cv, "--cv", least=2)
        check_count(self.seed, "--seed", least=0)
        steps = (self.learning_rate, self.max_steps, self.batch_size) != (None,) * 3
        if self.df is not None and (self.alpha is not None or self.l1):
            raise InputError("--df sets alpha, so it goes with neither --alpha nor --l1. Drop one.")
        if self.smooth and (self.l1 or self.df is not None):
            raise InputError(
                "A curve has a ridge penalty of its own, which goes with neither --l1 nor --df. "
                "Drop them, or use powers in place of curves: --degree, or in a formula poly(a, 3)."
            )
        if self.formula is not None and (self.features is not None or self.degree not in (None, 1)):
            raise InputError(
                "A formula says which terms there are, so it goes with neither --features nor "
                "--degree. For powers, write poly(a, 3) in it."
            )
        self._check_errors()
        if steps and self.solver == "exact":
            raise InputError(
                "A rate, step limit or batch size needs a descent. Add one, such as --solver gd."
            )

    def _check_errors(self) -> None:
        check_number(self.level, "--level", below=1, positive=True)
        check_count(self.lags or 0, "--lags", least=0)
        kind = self.kind_of_errors
        if kind in ("hc1", "hc3") and (self.smooth or not self.least_squares):
            raise InputError(
                f"--errors {kind} is for least squares. Give --alpha 0, and no curves."
            )
        if self.l1 and (self.errors or self.lags is not None) and kind != "classical":
            raise InputError("The lasso has no standard errors. Drop --l1, or --errors and --lags.")
        if kind == "cluster" and not self.group:
            raise InputError("Clustered standard errors need a group column. Name it with --group.")
        if self.lags is not None and kind != "hac":
            raise InputError(f"--lags is for --errors hac, and these are {kind}. Drop one of them.")
        if kind == "hac" and self.group and not self.time:
            raise InputError("Newey–West errors of groups need their times. Name them with --time.")
        if kind == "hac" and len(self.group) > 1:
            raise InputError(
                "Newey–West errors go with one group column. Name one, or give --errors cluster."
            )

    @property
    def kind_of_errors(self) -> str:
        """Those asked for, or else those that the groups or times call for."""
        timed = self.time is not None or self.lags is not None
        implied = "hac" if timed else "cluster" if self.group else "classical"
        return implied if self.errors is None else errors_named(self.errors)

    @property
    def errors_implied(self) -> bool:
        """Whether the groups and times alone set them."""
        return self.errors is None and self.lags is None

    @property
    def roles(self) -> Roles:
        """Least squares is for inference, and a filled gap would bias it."""
        default: Any = "drop" if self.least_squares else "keep"
        return replace(self.only(Roles), missing=self.missing or default)

    def only(self, group: type[Group]) -> Group:
        return group(**{field.name: getattr(self, field.name) for field in fields(group)})

    @property
    def least_squares(self) -> bool:
        return self.alpha == 0 and not self.l1

    @property
    def banded(self) -> bool:
        """Whether each category of more than two levels has an alpha of its own."""
        return self.bands and self.tuned and not self.l1

    @property
    def validates(self) -> bool:
        """Whether the user has said how rows are to be held out, for bands to be scaled by."""
        said = self.cv not in (None, "evidence") or self.one_se or self.group or self.time
        return bool(said)

    @property
    def tuned(self) -> bool:
        """Whether a penalty is chosen by validation."""
        return self.l1 == "auto" or (self.alpha is None and self.df is None and not self.l1)
