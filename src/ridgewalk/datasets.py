"""Seeded data whose truth is known, and one real table."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ridgewalk.data.inputs import as_columns, as_numbers
from ridgewalk.errors import InputError
from ridgewalk.numerics.arrays import Array
from ridgewalk.options import check_count, check_number


@dataclass(frozen=True, eq=False, repr=False)
class Dataset:
    """Rows, and as much as is known of what made them.

    Attributes:
        X: (rows, columns).
        function: The noiseless y as a function of X.
        coef: The true slopes of the features at `degree`, if the truth is a polynomial.
        degree: The degree at which the data are meant to be fitted.
    """

    X: Array
    y: Array
    columns: tuple[str, ...]
    target: str = "y"
    function: Callable[[ArrayLike], Array] | None = None
    coef: Array | None = None
    intercept: float | None = None
    degree: int = 1

    @property
    def table(self) -> dict[str, Array]:
        """The columns by name, the target last."""
        return {**dict(zip(self.columns, self.X.T, strict=True)), self.target: self.y}

    def __repr__(self) -> str:
        return f"Dataset(rows={len(self.y)}, columns={self.columns}, target={self.target!r})"


def _generator(seed: int) -> np.random.Generator:
    try:
        return np.random.default_rng(seed)
    except (TypeError, ValueError):
        raise InputError(f"seed is {seed!r}. Give a whole number of at least 0.") from None


def _noisy(values: Array, noise: float, rng: np.random.Generator) -> Array:
    return values + check_number(noise, "noise") * rng.standard_normal(len(values))


def _x(X: ArrayLike) -> Array:
    return np.asarray(as_columns(X, "X")[:, 0], np.float64)


def quadratic(
    n: int = 100,
    noise: float = 0.0,
    seed: int = 0,
    *,
    coefficients: Sequence[float] = (2, -1, 5),
    interval: tuple[float, float] = (-2, 2),
) -> Dataset:
    """2 − x + 5x² on an even grid, or the polynomial with other `coefficients`, constant first."""
    if as_numbers(interval, "interval").shape != (2,):
        raise InputError(f"interval is {interval!r}. Give its two ends, such as (0, 1).")
    if as_numbers(coefficients, "coefficients").ndim != 1 or not len(coefficients):
        raise InputError(f"coefficients is {coefficients!r}. Give a list, such as (2, -1, 5).")
    X = np.linspace(*interval, check_count(n, "n"))[:, None]

    def function(X: ArrayLike) -> Array:
        return np.asarray(np.polynomial.polynomial.polyval(_x(X), coefficients), np.float64)

    y = _noisy(function(X), noise, _generator(seed))
    slopes = np.array(coefficients[1:], float)
    return Dataset(X, y, ("x",), "y", function, slopes, float(coefficients[0]), len(slopes))


def valley(n: int = 100, noise: float = 0.1, seed: int = 0) -> Dataset:
    """2 − 2x + 5x² on [0, 1], where x and x² are so alike that the cost is a narrow valley."""
    return quadratic(n, noise, seed, coefficients=(2, -2, 5), interval=(0, 1))


def sparse(n: int = 100, noise: float = 0.5, seed: int = 0) -> Dataset:
    """Ten normal features, of which three matter."""
    seed = check_count(seed, "seed", least=0, most=2**32 - 1)
    legacy = np.random.RandomState(seed)  # the generator that the published figures come from
    X, coef = legacy.randn(check_count(n, "n"), 10), np.array([5.0, -3, 0, 0, 0, 0, 2, 0, 0, 0])
    y = X @ coef + check_number(noise, "noise") * legacy.randn(len(X))
    names = tuple(f"x{j}" for j in range(10))
    return Dataset(X, y, names, "y", lambda X: np.asarray(X) @ coef, coef, 0.0)


def sine(n: int = 40, noise: float = 1.0, seed: int = 0) -> Dataset:
    """sin(1.5πx) on [0, 1] plus uniform noise of width `noise`, centred."""
    X = np.linspace(0, 1, check_count(n, "n"))[:, None]
    wave = np.sin(1.5 * np.pi * X[:, 0])
    y = wave + check_number(noise, "noise") * _generator(seed).random(len(X))

    def function(X: ArrayLike) -> Array:
        return np.asarray(np.sin(1.5 * np.pi * _x(X)) + noise / 2 - y.mean())

    return Dataset(X, y - y.mean(), ("x",), "y", function, degree=2)


def runge(n: int = 100, noise: float = 0.1, seed: int = 0) -> Dataset:
    """Runge's 1 / (1 + 25x²), at random points of [−1, 1]."""
    rng = _generator(seed)
    X = np.sort(rng.uniform(-1, 1, check_count(n, "n")))[:, None]

    def function(X: ArrayLike) -> Array:
        return 1 / (1 + 25 * _x(X) ** 2)

    return Dataset(X, _noisy(function(X), noise, rng), ("x",), "y", function, degree=8)


def franke(n: int = 400, noise: float = 0.1, seed: int = 0) -> Dataset:
    """Franke's two peaks and a dip, at random points of the unit square."""
    rng = _generator(seed)
    X = rng.random((check_count(n, "n"), 2))

    def function(X: ArrayLike) -> Array:
        u, v = 9 * np.asarray(X, np.float64).T
        return np.asarray(
            0.75 * np.exp(-((u - 2) ** 2 + (v - 2) ** 2) / 4)
            + 0.75 * np.exp(-((u + 1) ** 2) / 49 - (v + 1) / 10)
            + 0.5 * np.exp(-((u - 7) ** 2 + (v - 3) ** 2) / 4)
            - 0.2 * np.exp(-((u - 4) ** 2) - (v - 7) ** 2)
        )

    return Dataset(X, _noisy(function(X), noise, rng), ("x", "y"), "z", function, degree=5)


def diabetes() -> Dataset:
    """Disease progression in 442 patients (Efron, Hastie, Johnstone and Tibshirani, 2004).

    This is the copy that scikit-learn ships, in its original units.
    """
    from sklearn.datasets import load_diabetes

    data = load_diabetes(scaled=False)
    return Dataset(data.data, data.target, tuple(data.feature_names), "progression")


_MAKERS = diabetes, quadratic, valley, sparse, sine, runge, franke
EXAMPLES: dict[str, Callable[[], Dataset]] = {make.__name__: make for make in _MAKERS}


def example(source: object) -> Dataset | None:
    """The data set that "example:NAME" stands for; None for anything else."""
    if not (isinstance(source, str) and source.startswith("example:")):
        return None
    name = source.removeprefix("example:")
    if name not in EXAMPLES:
        raise InputError(f"There is no example {name!r}. Choose from {', '.join(EXAMPLES)}.")
    return EXAMPLES[name]()
