"""From the scale that a transformed target is fitted on, back to its own units."""

import math
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from ridgewalk.formula.expressions import Call, Expression, columns_in, evaluate, written
from ridgewalk.numerics.arrays import Array, Mask

Line = tuple[float, float]  # a slope and an offset
SAME: Line = (1.0, 0.0)
EVEN: Line = (0.0, 0.0)
UNSURE = 2  # the standard error of a mean's logarithm that its variance may bring, at most
_LOGARITHMS = {"log": 1.0, "log1p": 1.0, "log2": 1 / math.log(2), "log10": 1 / math.log(10)}


@dataclass(frozen=True)
class Scale:
    """What is fitted is outer(function(inner(target))), where `outer` and `inner` are lines.

    Attributes:
        residuals: One or two that stand for them all: the mean of inverse(fitted + r) is the same
            over these as over the training rows'. That is Duan's smearing estimate (1983).
        variance: What a row's noise has beyond theirs, as a line in 1 / weight.
        least_weight: Of the training rows. The line is not followed beyond it.
        hidden: For some variables, the variance that a new level or a gap adds.
        uneven: What it has beyond theirs, as a line in its variance by the model's variance
            function.
        kurtosis: What the upper tail of that noise has beyond a normal's.
        doubt: The squared error of the smearing, as an error in the noise's variance.
    """

    target: Expression
    inner: Line
    function: Literal["log", "sqrt"] | None
    outer: Line
    residuals: tuple[float, ...] = (0.0,)
    variance: Line = EVEN
    least_weight: float = 1.0
    hidden: tuple[tuple[str, float], ...] = ()
    uneven: Line = EVEN
    kurtosis: float = 0.0
    doubt: float = 0.0

    def __post_init__(self) -> None:
        if not (self.inner[0] and self.outer[0] and self.residuals and self.least_weight > 0):
            raise ValueError("the target's scale cannot be undone")

    @staticmethod
    def of(fitted: Expression) -> "Scale":
        """Whatever cannot be undone, as in log(y / population), is the target."""
        outer, rest = _line(fitted)
        match rest:
            case Call(function, (argument,)) if function in _LOGARITHMS:
                (slope, offset), target = _line(argument)
                inner = slope, offset + (function == "log1p")
                return Scale(target, inner, "log", (outer[0] * _LOGARITHMS[function], outer[1]))
            case Call("sqrt", (argument,)) | Call("^", (argument, 0.5)):
                inner, target = _line(argument)
                return Scale(target, inner, "sqrt", outer)
        return Scale(rest, SAME, None, outer)

    @property
    def name(self) -> str:
        return written(self.target)

    @property
    def follows_weight(self) -> bool:
        return self.variance != EVEN or self.uneven != EVEN

    def inverse(self, fitted: Array) -> Array:
        """For the ends of an interval, which keeps its coverage."""
        values = (fitted - self.outer[1]) / self.outer[0]
        with np.errstate(over="ignore"):
            if self.function:
                values = np.exp(values) if self.function == "log" else np.maximum(values, 0) ** 2
        return np.asarray((values - self.inner[1]) / self.inner[0])

    def added_variance(self, weights: Array | None, unknown: dict[str, Mask]) -> Array | float:
        """Of rows with these weights, and with these variables unknown. A weight that is not
        positive counts as the average one."""
        more = np.sum([unknown[name] * each for name, each in self.hidden if name in unknown], 0)
        if weights is None:
            return np.asarray(more)
        line = self.variance[0] / np.maximum(weights, self.least_weight) + self.variance[1]
        return np.asarray(more + np.where(weights > 0, line, 0))

    def beyond_even(self, variance: Array, dof: Array | float = math.inf) -> Array:
        """An exponential would blow up the error of an estimated variance, so under a logarithm
        that is followed only as far as its degrees of freedom bear."""
        if self.function == "log":
            error = variance / np.sqrt(2 * dof) / self.outer[0] ** 2
            variance = variance / np.sqrt(np.hypot(1, (error / UNSURE) ** 2))
        return self.uneven[0] * variance + self.uneven[1]

    def margins(self, more: Array, variance: Array, dof: Array, z: float) -> Array:
        """The errors of the `more` variance that rows are given, downward and upward on the fitted
        scale. `z` times them reach the lower limit of the first row of `variance` and the upper one
        of the second. A heavy tail may lift a logarithm's mean further, by a fourth cumulant that
        is too unsure to follow."""
        ends = variance * np.exp(np.array([[-z], [z]]) * np.sqrt(2 / dof))
        down, up = np.abs(self.beyond_even(ends) - more) / z
        up += self.kurtosis * (variance[1] / self.outer[0]) ** 2 / 12
        return np.array([down, up] if self.outer[0] > 0 else [up, down])

    def mean(self, fitted: Array, more: Array | float = 0.0) -> Array:
        """The target's expected value, where the noise has `more` variance than the residuals."""
        nodes = np.array(self.residuals)[:, None]
        if self.function == "log":  # as for normal noise
            nodes = nodes + more / (2 * self.outer[0])
        elif self.function:
            nodes = nodes.mean() + np.sqrt(np.maximum(nodes.var() + more, 0)) * [[-1], [1]]
        return np.asarray(self.inverse(fitted + nodes).mean(axis=0))

    def lifts(self, residuals: Array, more: Array | float = 0.0) -> Array:
        """What each residual does to the mean, apart from the `more` variance that its row has."""
        r, more = residuals / self.outer[0], more / self.outer[0] ** 2
        with np.errstate(over="ignore"):
            return np.asarray(np.exp(r - more / 2) if self.function == "log" else r**2 - more)

    def sums(self, residuals: Array, weights: Array, more: Array | float = 0.0) -> Array:
        """What `smeared` needs of some rows. Those of several sets of rows add up."""
        r, lifts = residuals / self.outer[0], self.lifts(residuals, more)
        with np.errstate(over="ignore"):
            return np.asarray(np.stack([np.ones(len(r)), r, lifts, r**2, lifts**2]) @ weights)

    def scatter(self, sums: Array) -> float:
        """`doubt` times the number of rows, beyond that about the residuals' own mean."""
        _, mean, lift, square, lift_square = (sums / sums[0]).clip(max=1e100).tolist()
        spread = lift_square - lift**2
        if self.function == "log":
            spread = 4 * (spread / max(lift**2, 1e-100) - (square - mean**2))
        return float(max(spread, 0) * self.outer[0] ** 4)

    def error(self, fitted: Array, margins: Array | None) -> Array:
        """The standard error that the smearing adds to a mean, on the fitted scale. If the noise
        is uneven, there is one for each of its `margins`."""
        own = 0 if margins is None else margins**2
        reach: Any = abs(self.outer[0])
        if self.function == "sqrt":
            reach = np.hypot(fitted - self.outer[1], np.std(self.residuals)) + 1e-300
        return np.asarray(np.sqrt(self.doubt + own) / (2 * reach))

    def spread(self, sums: Array) -> float:
        """The variance of normal noise that would move the mean as much as these errors do."""
        nodes, mean = self.smeared(sums).residuals, self.outer[0] * sums[1] / sums[0]
        logs = self.function == "log"
        return float(2 * self.outer[0] * (nodes[0] - mean) if logs else np.var(nodes))

    def smeared(self, sums: Array) -> "Scale":
        mean, other = (sums[1:3] / sums[0]).tolist()
        if self.function == "log":
            nodes = [math.log(min(max(other, 1e-300), 1e300))]
        else:  # a square's mean depends on two moments
            nodes = [mean + sign * math.sqrt(max(other - mean**2, 0)) for sign in (-1, 1)]
        return replace(self, residuals=tuple(self.outer[0] * node for node in nodes))


def _line(expression: Expression) -> tuple[Line, Expression]:
    """The expression as slope·rest + offset."""
    if not isinstance(expression, Call):
        return SAME, expression
    function, varying = expression.function, [a for a in expression.arguments if columns_in(a)]
    straight = function in ("+", "-", "*", "negative") or (
        function == "/" and varying == [expression.arguments[0]]
    )
    if len(varying) > 1 or not straight:
        return SAME, expression
    (slope, offset), rest = _line(varying[0])
    c = next((evaluate(a, {}).item() for a in expression.arguments if not columns_in(a)), 0.0)
    if function == "+":
        return (slope, offset + c), rest
    if function == "-" and columns_in(expression.arguments[0]):
        return (slope, offset - c), rest
    if function in ("-", "negative"):
        return (-slope, c - offset), rest
    if not c:
        return SAME, expression
    factor = c if function == "*" else 1 / c
    return (slope * factor, offset * factor), rest
