"""Each optimiser's rule as textbooks write it, and as it comes out with each usual slip."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import product
from typing import Any, Literal

import numpy as np

from ridgewalk.descent.optimizers import AdaGrad, Adam, Momentum, Nesterov, Optimizer, RMSProp
from ridgewalk.numerics.arrays import Array
from ridgewalk.studies.check.finding import Slips

Pair = tuple[float, float]


@dataclass(frozen=True)
class Rule:
    """m ← a·m + b·g, v ← c·v + d·g², and θ ← θ − rate·m / (√v + epsilon), for any a, b, c, d."""

    rate: float
    mean: Pair = (0.0, 1.0)  # a and b
    squares: Pair | None = None  # c and d; without them nothing divides the step
    corrected: Pair = (0.0, 0.0)  # m and v are divided by 1 − these to the power t
    clock: Pair = (0.0, 1.0)  # t is the first plus the second times the step's number
    epsilon: float = 0.0
    epsilon_is: Literal["outside", "inside", "uncorrected"] = "outside"  # the root
    power: float = 0.5
    pooled: bool = False
    lookahead: float = 0.0
    shifted: bool = False  # Nesterov's rule for the point ahead, where the gradient is then at θ
    slips: Slips = ()

    @property
    def is_plain(self) -> bool:
        return self.mean == (0, 1) and not self.squares

    def moves(self, gradients: Array) -> Array:
        (a, b), moves = self.mean, np.empty_like(gradients)
        m = v = np.zeros(gradients.shape[1])
        for k, g in enumerate(gradients):
            t = self.clock[0] + self.clock[1] * (k + 1)
            m = a * m + b * g
            moves[k] = (a * m + g if self.shifted else m) / (1 - self.corrected[0] ** t)
            if self.squares:
                v = self.squares[0] * v + self.squares[1] * (g @ g if self.pooled else g * g)
                moves[k] /= self._divisor(v, 1 - self.corrected[1] ** t)
        return -self.rate * moves

    def _divisor(self, v: Array, correction: float) -> Array:
        if self.epsilon_is == "inside":
            return np.asarray((v / correction + self.epsilon) ** self.power)
        added = self.epsilon / correction**0.5 if self.epsilon_is == "uncorrected" else self.epsilon
        return np.asarray((v / correction) ** self.power + added)

    def but(self, slip: str, **changes: Any) -> "Rule":
        return replace(self, slips=(slip,), **changes)


def rules(optimizer: Optimizer, settings: dict[str, float]) -> Iterator[Rule]:
    """The first is the optimiser's own."""
    plain = Rule(settings["rate"])
    if isinstance(optimizer, Momentum):
        yield from _with_momentum(plain, settings["momentum"], isinstance(optimizer, Nesterov))
    elif isinstance(optimizer, AdaGrad | RMSProp | Adam):
        # Textbooks differ on epsilon's size and place, and all of them are right.
        sizes = dict.fromkeys((settings["epsilon"], 1e-7, 1e-8, 1e-10))
        for epsilon, place in product(sizes, ("outside", "inside", "uncorrected")):
            start = replace(plain, epsilon=epsilon, epsilon_is=place)
            if place != "uncorrected" or isinstance(optimizer, Adam):
                yield from _adaptive(start, optimizer, settings)
    else:
        yield plain


def _with_momentum(plain: Rule, beta: float, nesterov: bool) -> Iterator[Rule]:
    heavy = replace(plain, mean=(beta, 1.0))
    right = [heavy]
    if nesterov:
        right = [replace(heavy, shifted=True), replace(heavy, lookahead=beta)]
    yield from right
    yield plain.but("forgotten state")
    if nesterov:
        yield heavy.but("missing lookahead")
    for rule in right:
        yield rule.but("averaged momentum", mean=(beta, 1 - beta))
        yield rule.but("swapped decay", mean=(1 - beta, beta))
        yield rule.but("rate applied twice", rate=rule.rate**2)


def _adaptive(start: Rule, optimizer: Optimizer, settings: dict[str, float]) -> Iterator[Rule]:
    b1, b2, rho = settings["beta1"], settings["beta2"], settings["rho"]
    if isinstance(optimizer, Adam):
        yield (right := replace(start, mean=(b1, 1 - b1), squares=(b2, 1 - b2), corrected=(b1, b2)))
        for corrected in ((0, 0), (b1, 0), (0, b2)):
            yield right.but("bias correction", corrected=corrected)
        for clock in ((1, 0), (1, 1)):  # t never advances, or starts at 2
            yield right.but("bias correction", clock=clock)
        yield right.but(
            "swapped decay", mean=(b2, 1 - b2), squares=(b1, 1 - b1), corrected=(b2, b1)
        )
        yield right.but("swapped decay", mean=(1 - b1, b1), squares=(1 - b2, b2))
        yield right.but("missing complement", mean=(b1, 1), squares=(b2, 1))
        yield right.but("forgotten state", mean=(0, 1 - b1), squares=(0, 1 - b2))
    elif isinstance(optimizer, RMSProp):
        yield (right := replace(start, squares=(rho, 1 - rho)))
        yield right.but("swapped decay", squares=(1 - rho, rho))
        yield right.but("missing complement", squares=(rho, 1))
        yield right.but("forgotten state", squares=(0, 1 - rho))
    else:
        yield (right := replace(start, squares=(1, 1)))
        yield right.but("forgotten state", squares=(0, 1))
    yield right.but("missing square root", power=1)
    yield right.but("one size for all", pooled=True)
