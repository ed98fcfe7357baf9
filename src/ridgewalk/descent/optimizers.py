"""Optimisers: an update rule, its settings, and sound values for those that are left out."""

import math
import numbers
from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from ridgewalk.descent import updates
from ridgewalk.descent.schedules import InverseTime, LineSearch, Rate, Schedule
from ridgewalk.errors import InputError
from ridgewalk.numerics.arrays import Array
from ridgewalk.options import check_number

EPSILON = 1e-8  # the customary one


class Geometry(NamedTuple):
    """What default settings are derived from."""

    smallest: float  # μ
    largest: float  # L; for minibatches, that of a batch
    distance: float  # how far a coordinate has to travel
    noisy: bool  # minibatches
    smooth: bool  # a quadratic with no l1 term and no bounds

    def rate(self, initial: float) -> Rate:
        """Under noise, only a falling rate gets to the optimum."""
        return InverseTime(initial, self.smallest / self.largest / 2) if self.noisy else initial


@dataclass(frozen=True, repr=False)
class Optimizer:
    """The base of the built-in optimisers. `learning_rate` is a number, a schedule, `LineSearch()`
    or a function of the step. Settings that are left out are derived from the problem."""

    learning_rate: Rate | None = None

    update: ClassVar["staticmethod[..., updates.Change]"]
    title: ClassVar[str] = ""  # in words, if that is not the class's name
    bounded: ClassVar[bool] = False  # no step is much longer than the rate, so it cannot explode

    def __post_init__(self) -> None:
        rate = self.learning_rate
        if not (rate is None or isinstance(rate, Schedule | LineSearch) or callable(rate)):
            check_number(rate, "--learning-rate", positive=True)
        for field in fields(self)[1:]:
            if (value := getattr(self, field.name)) is None or field.name == "preconditioned":
                continue
            fraction = field.name != "epsilon"
            below = 1 if fraction else math.inf
            check_number(value, field.name, below=below, positive=not fraction)

    def completed(self, geometry: Geometry) -> Self:
        """The same optimiser with no setting left out."""
        if self.learning_rate is not None:
            return self
        return replace(self, learning_rate=geometry.rate(1 / geometry.largest))

    @property
    def is_complete(self) -> bool:
        return all(getattr(self, field.name) is not None for field in fields(self))

    @property
    def settings(self) -> Array:
        return np.array([getattr(self, field.name) for field in fields(self)[1:]], np.float64)

    @property
    def lookahead(self) -> float:
        """The gradient is taken this share of the last step ahead of θ."""
        return 0.0

    def stable_rate(self, largest: float) -> float | None:
        """The constant rate above which it diverges at this curvature, if there is one."""
        return None

    @property
    def constant_rate(self) -> float | None:
        return float(self.learning_rate) if isinstance(self.learning_rate, numbers.Real) else None

    @property
    def searches(self) -> bool:
        """Whether it finds each step's length by an exact line search."""
        return isinstance(self.learning_rate, LineSearch) or isinstance(self, ConjugateGradient)

    @property
    def name(self) -> str:
        return type(self).__name__

    def __repr__(self) -> str:
        given = {name: value for name, value in vars(self).items() if value is not None}
        shown = (f"{k}={short(v) if isinstance(v, float) else v}" for k, v in given.items())
        return f"{self.name}({', '.join(shown)})"


@dataclass(frozen=True, repr=False)
class GradientDescent(Optimizer):
    """θ ← θ − rate·g. The default rate is 1/L, at which no direction overshoots."""

    update = staticmethod(updates.plain)
    title = "Gradient descent"

    def stable_rate(self, largest: float) -> float:
        return 2 / largest


@dataclass(frozen=True, repr=False)
class Momentum(Optimizer):
    """The heavy ball: v ← momentum·v − rate·g, θ ← θ + v.

    The default rate is 1/L. The fastest pair, in `problem.curvature`, takes half the steps, but is
    on the edge of stability and first throws the cost far up.
    """

    momentum: float | None = None

    update = staticmethod(updates.momentum)

    def completed(self, geometry: Geometry) -> Self:
        rate, beta = self.learning_rate, self.momentum
        if beta is None:
            first = rate.initial if isinstance(rate, Schedule) else self.constant_rate
            beta = self._damping(min((first or 1 / geometry.largest) * geometry.smallest, 1))
            # Noise and corners take away what a momentum near 1 would gain.
            beta = min(beta, 1 - 1e-12 if geometry.smooth and not geometry.noisy else 0.9)
            beta = 0.0 if isinstance(rate, LineSearch) else beta
        if rate is None:
            rate = geometry.rate((1 - beta if geometry.noisy else 1) / geometry.largest)
        return replace(self, learning_rate=rate, momentum=beta)

    def _damping(self, slowest: float) -> float:
        """The momentum at which a direction with this rate × curvature just fails to swing."""
        return (1 - math.sqrt(slowest)) ** 2

    def stable_rate(self, largest: float) -> float:
        return 2 * (1 + (self.momentum or 0)) / largest


@dataclass(frozen=True, repr=False)
class Nesterov(Momentum):
    """Momentum with the gradient taken ahead: v ← momentum·v − rate·∇J(θ + momentum·v)."""

    @property
    def lookahead(self) -> float:
        return float(self.momentum or 0)

    def _damping(self, slowest: float) -> float:
        return (1 - math.sqrt(slowest)) / (1 + math.sqrt(slowest))

    def stable_rate(self, largest: float) -> float:
        return super().stable_rate(largest) / (1 + 2 * self.lookahead)


class _Adaptive(Optimizer):
    """With a rate, epsilon is the customary 1e-8. With neither, the rate is a share of the way to
    go, and epsilon caps the step size where the run would otherwise chatter around the optimum."""

    bounded = True
    share: ClassVar[float]
    epsilon: float | None

    def _largest_size(self, geometry: Geometry) -> float:
        """The cap on rate / epsilon, in units of 1/L."""
        return 1.0 if geometry.noisy else 1.8

    def completed(self, geometry: Geometry) -> Self:
        if self.learning_rate is not None:
            settings: dict[str, Any] = {"epsilon": self.epsilon or EPSILON}
        else:
            rate = self.share * geometry.distance
            epsilon = self.epsilon or rate * geometry.largest / self._largest_size(geometry)
            settings = {"learning_rate": geometry.rate(rate), "epsilon": epsilon}
        return replace(self, **settings)


@dataclass(frozen=True, repr=False)
class AdaGrad(_Adaptive):
    """v ← v + g², θ ← θ − rate·g / (√v + epsilon)."""

    epsilon: float | None = None

    update = staticmethod(updates.adagrad)
    share = 1.0

    def _largest_size(self, geometry: Geometry) -> float:
        return 1e8  # v never forgets, so it needs no cap


@dataclass(frozen=True, repr=False)
class RMSProp(_Adaptive):
    """v ← rho·v + (1 − rho)·g², θ ← θ − rate·g / (√v + epsilon)."""

    rho: float = 0.9
    epsilon: float | None = None

    update = staticmethod(updates.rmsprop)
    share = 0.05


@dataclass(frozen=True, repr=False)
class Adam(_Adaptive):
    """RMSProp on a running mean m of the gradient, with both means corrected for their start at 0:
    θ ← θ − rate·m̂ / (√v̂ + epsilon)."""

    beta1: float = 0.9
    beta2: float = 0.999
    epsilon: float | None = None

    update = staticmethod(updates.adam)
    share = 0.2

    def _largest_size(self, geometry: Geometry) -> float:
        return 1.0 if geometry.noisy else (1 + self.beta1) / (1 - self.beta1)


@dataclass(frozen=True, repr=False)
class ConjugateGradient(Optimizer):
    """Exact line searches along directions that do not undo one another: at most one step for
    each feature, were it not for rounding. If `preconditioned`, each coordinate is first divided
    by its own curvature, so that the units of the columns do not matter."""

    preconditioned: bool = False

    update = staticmethod(updates.conjugate)
    title = "Conjugate gradient"

    def __post_init__(self) -> None:
        if not (self.learning_rate is None or isinstance(self.learning_rate, LineSearch)):
            raise InputError("Conjugate gradient finds its own step. Give it no learning rate.")

    def completed(self, geometry: Geometry) -> Self:
        return replace(self, learning_rate=LineSearch())


def short(value: float) -> str:
    """Four digits; for a momentum near 1, four of its distance from 1."""
    extra = -math.floor(math.log10(1 - value)) - 1 if 0.9 < value < 1 else 0
    return f"{value:.{4 + extra}g}"


# A user's optimiser: (θ, gradient, state) → the next θ. The state is a dict that lasts for the
# run, in which "step" counts from 1.
Stepper = Callable[[Array, Array, dict[str, Any]], ArrayLike]

OPTIMIZERS: dict[str, type[Optimizer]] = {
    "gd": GradientDescent,
    "momentum": Momentum,
    "nesterov": Nesterov,
    "adagrad": AdaGrad,
    "rmsprop": RMSProp,
    "adam": Adam,
    "cg": ConjugateGradient,
}


def as_optimizer(optimizer: Optimizer | Stepper | str | None) -> Optimizer | Stepper:
    """An optimiser from an instance, a class, a name such as "adam", or a function."""
    chosen: Any = GradientDescent if optimizer is None else optimizer
    chosen = OPTIMIZERS.get(chosen) if isinstance(chosen, str) else chosen
    made: Optimizer | Stepper = (
        chosen() if isinstance(chosen, type) and issubclass(chosen, Optimizer) else chosen
    )
    if isinstance(made, Optimizer) or callable(made):
        return made
    if isinstance(made, numbers.Real | Schedule):
        raise InputError(f"{made!r} is a learning rate. Give rw.GradientDescent({made!r}).")
    raise InputError(
        f"There is no optimiser {optimizer!r}. Choose from {', '.join(OPTIMIZERS)}; "
        "a batch size makes any but cg stochastic."
    )
