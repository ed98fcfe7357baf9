"""The options of `rw.fit`. Each is also a flag of the command, under the same name."""

from __future__ import annotations

from dataclasses import dataclass, fields, replace
from typing import Any, Literal

from numpy.typing import ArrayLike

from ridgewalk.data.inputs import check_count, check_number
from ridgewalk.data.polynomial import MAX_DEGREE
from ridgewalk.descent.optimizers import Optimizer, Stepper, as_optimizer
from ridgewalk.descent.run import descend
from ridgewalk.descent.trace import Trace
from ridgewalk.errors import InputError
from ridgewalk.inference.infer import Errors
from ridgewalk.solve.problem import Problem
from ridgewalk.tables.format import Format
from ridgewalk.tables.roles import Roles

DEFAULT_FOLDS = 10


@dataclass(frozen=True)
class Settings:
    """How to fit, as opposed to which columns to use (`Roles`) and how to read them (`Format`)."""

    alpha: float | None = None
    df: float | None = None
    l1: float | Literal["auto"] = 0.0
    one_se: bool = False
    cv: int | Literal["loo", "gcv", "evidence"] | None = None
    degree: int | Literal["auto"] = 1
    fit_intercept: bool = True
    standardize: bool = True
    unpenalized: tuple[str, ...] = ()
    errors: Errors = "classical"
    solver: Optimizer | Stepper | str = "exact"
    learning_rate: float | None = None
    max_steps: int | None = None
    batch_size: int | None = None
    seed: int = 0

    def __post_init__(self) -> None:
        names = (self.unpenalized,) if isinstance(self.unpenalized, str) else self.unpenalized
        object.__setattr__(self, "unpenalized", tuple(names))
        if self.alpha is not None:
            check_number(self.alpha, "alpha")
        if self.l1 != "auto":
            check_number(self.l1, "l1")
        if self.degree != "auto":
            object.__setattr__(self, "degree", check_count(self.degree, "degree", most=MAX_DEGREE))
        check_count(self.seed, "seed", least=0)
        if isinstance(self.cv, str) and self.cv not in ("loo", "gcv", "evidence"):
            raise InputError(f"cv is {self.cv!r}. Give a number of folds, loo, gcv or evidence.")
        if isinstance(self.cv, str) and self.l1:
            raise InputError(f"The lasso cannot be validated by {self.cv}. Give a number of folds.")
        if not (self.cv is None or isinstance(self.cv, str)):
            check_count(self.cv, "cv", least=2)
        if self.df is not None and (self.alpha is not None or self.l1):
            raise InputError("df sets alpha, so it goes with neither alpha nor l1. Drop one.")
        if self.errors != "classical" and not self.least_squares:
            raise InputError(f"errors={self.errors} is for least squares. Set alpha to 0 as well.")
        if (
            self.solver == "exact"
            and (self.learning_rate, self.max_steps, self.batch_size) != (None,) * 3
        ):
            raise InputError(
                "A rate, step limit or batch size needs a descent. Add a solver such as gd."
            )
        if self.solver != "exact":
            self._optimizer()

    @property
    def least_squares(self) -> bool:
        return self.alpha == 0 and not self.l1

    @property
    def tuned(self) -> bool:
        """Whether a penalty is chosen by validation."""
        return self.l1 == "auto" or (self.alpha is None and self.df is None and not self.l1)

    @property
    def fold_count(self) -> int:
        if self.cv is None or isinstance(self.cv, str):
            return 5 if self.l1 else DEFAULT_FOLDS
        return int(self.cv)

    def descend(self, problem: Problem, start: ArrayLike | None = None) -> Trace:
        steps, size = self.max_steps, self.batch_size
        return descend(
            problem,
            self._optimizer(),
            max_steps=steps,
            start=start,
            batch_size=size,
            seed=self.seed,
        )

    def _optimizer(self) -> Optimizer | Stepper:
        chosen = as_optimizer(self.solver)
        if self.learning_rate is not None and isinstance(chosen, Optimizer):
            return replace(chosen, learning_rate=self.learning_rate)
        return chosen


def split_options(target: str, options: dict[str, Any]) -> tuple[Settings, Roles, Format]:
    """Hand each option to the group that knows it."""
    left = dict(options)

    def taken(group: Any) -> dict[str, Any]:
        return {field.name: left.pop(field.name) for field in fields(group) if field.name in left}

    settings, roles, format = (
        Settings(**taken(Settings)),
        Roles(target, **taken(Roles)),
        Format(**taken(Format)),
    )
    if left:
        raise TypeError(f"fit() has no option {min(left)!r}; help(rw.fit) lists them.")
    if roles.group and roles.time:
        raise InputError("Folds can follow groups or time, but not both. Give one of them.")
    if (roles.group or roles.time) and isinstance(settings.cv, str):
        raise InputError(
            f"cv={settings.cv} would ignore the groups or times. Give a number of folds."
        )
    if settings.errors == "cluster" and not roles.group:
        raise InputError("Clustered standard errors need a group column. Name it with --group.")
    return settings, roles, format
