"""What each parameter of a student's function is for, going by its name and then its place."""

import functools
import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from ridgewalk.errors import InputError

_DATA = {
    "theta": "theta θ thetas params parameters coef coefs coefficients beta betas w weights w_in",
    "X": "x xs x_train xb x_b features design phi z",
    "y": "y ys y_train y_true target targets",
    "intercept": "b bias intercept b_in",
    "weights": "sample_weight sample_weights w weights",
    "alpha": "lam lamb lmb lmbd lmbda lamda lambd lambda_ _lambda λ l2 reg penalty alpha",
    "l1": "l1",
}
_STEP = {
    "gradient": "gradient grad grads g dtheta dw",
    "gradient function": "grad_fn gradient_fn grad_func grad_f gradient_function",
    "state": "state",
    "rate": "rate learning_rate lr eta η step_size stepsize alpha",
    "momentum": "momentum gamma mu beta",
    "rho": "rho decay decay_rate beta",
    "beta1": "beta1 beta_1 b1",
    "beta2": "beta2 beta_2 b2",
    "epsilon": "epsilon eps delta",
    "count": "t step iteration",
}
_MEMORIES = {"m", "v", "s", "r", "velocity", "cache", "change", "squares", "accumulator"}
_SETTINGS = {"alpha", "l1", "rate", "momentum", "rho", "beta1", "beta2", "epsilon"}


@dataclass(frozen=True)
class Signature:
    """A function, and the parameter for each role that it has. Memories are "memory 0" and on."""

    function: Callable[..., Any]
    roles: dict[str, inspect.Parameter]

    @staticmethod
    def of(function: Callable[..., Any], what: str, *, penalized: bool = True) -> "Signature":
        """`what` is "gradient", "cost" or "step"."""
        try:
            every = list(inspect.signature(function).parameters.values())
        except ValueError:  # a compiled function may have no signature to read
            every = []
        named = [p for p in every if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)]
        required = [p for p in named if p.default is p.empty]
        if not required:
            first = inspect.Parameter("theta", inspect.Parameter.POSITIONAL_ONLY)
            return Signature(function, {"theta": first})
        if what != "step" and {"gradient", "grad"} & {p.name for p in required}:
            raise InputError(
                "The function takes a gradient. If it is an optimiser, pass it as step=."
            )
        roles = {"theta": required[0]} if len(required) == 1 else {}
        roles = _by_name(named, roles, what == "step", penalized)
        left = [p for p in required if p not in roles.values()]
        if what == "step":
            memories = [p for p in named if p.name.lower() in _MEMORIES and p not in roles.values()]
            roles |= {f"memory {k}": p for k, p in enumerate(memories)}
            left = [p for p in left if p not in memories]
        if what == "step" and "X" not in roles:
            order = ["theta", "gradient", "state"]
        else:
            order = ["X", "y", "theta"] if len(required) > 2 else ["theta"]
        roles |= zip([role for role in order if role not in roles], list(left), strict=False)
        if unknown := [p.name for p in left if p not in roles.values()]:
            usual = "theta, gradient, state" if what == "step" else "X, y, theta"
            raise InputError(
                f"There is no telling what the {what}'s parameter {unknown[0]!r} is for. "
                f"Wrap it so that it takes (theta) or ({usual})."
            )
        if "theta" not in roles:
            raise InputError(
                f"The {what} has no parameter for θ. If it fits a model, call it, and pass its "
                "result as coef= or theta=."
            )
        # A default is the student's own choice, unless it only stands in until one is given.
        bound = function.keywords if isinstance(function, functools.partial) else {}
        general = len(required) > 1

        def is_given(role: str, p: inspect.Parameter) -> bool:
            unset = p.default is None or (isinstance(p.default, int | float) and not p.default)
            open_ = (role in _SETTINGS and (general or unset)) or (general and unset)
            return p.default is p.empty or (open_ and p.name not in bound)

        given = sorted(roles.items(), key=lambda each: named.index(each[1]))
        return Signature(function, {role: p for role, p in given if is_given(role, p)})

    def takes(self, role: str) -> bool:
        return role in self.roles

    def __call__(self, values: Mapping[str, Any]) -> Any:
        placed = [values[role] for role, p in self.roles.items() if p.kind is p.POSITIONAL_ONLY]
        named = {
            p.name: values[role] for role, p in self.roles.items() if p.kind != p.POSITIONAL_ONLY
        }
        return self.function(*placed, **named)


def _by_name(
    parameters: list[inspect.Parameter],
    roles: dict[str, inspect.Parameter],
    step: bool,
    penalized: bool,
) -> dict[str, inspect.Parameter]:
    """Each role takes the first of its names that is still free."""
    free = {p.name.lower(): p for p in parameters if p not in roles.values()}
    names = _DATA | _STEP if step else dict(_DATA)
    # In a step, alpha is the rate unless the step needs a penalty and has no other name for one.
    has_rate = any(name in free for name in _STEP["rate"].split()[:-1])
    has_gradient = any(name in free for name in _STEP["gradient"].split())
    if step and not has_rate and (has_gradient or not penalized):
        names["alpha"] = names["alpha"].removesuffix(" alpha")
    if step:  # beta is more often a momentum
        names["theta"] = names["theta"].replace(" beta ", " ") + " beta"
    if (step or len(parameters) < 3) and not any(name in free for name in names["y"].split()):
        names["theta"] += " x t"
    for role, words in names.items():
        name = next((name for name in words.split() if name in free), None)
        if name and role not in roles:
            roles[role] = free.pop(name)
    return roles
