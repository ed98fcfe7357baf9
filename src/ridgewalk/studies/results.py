"""Results that are numbers and a figure at once: printed as a table, and shown as the figure."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from ridgewalk.display import Backend, Grid, Tabular, frame
from ridgewalk.numerics.arrays import Array, Indices
from ridgewalk.numerics.frozen import Frozen

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class Pictured(Frozen, Tabular):
    @abstractmethod
    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw the figure."""

    def _repr_mimebundle_(self, **_: object) -> dict[str, Any]:
        from ridgewalk.viz.page import drawn, png

        return {"image/png": png(drawn(self.plot), dpi=100), "text/plain": repr(self)}

    def _repr_html_(self) -> Any:
        return None  # a notebook would prefer it to the picture


class Curves(Pictured):
    """Some errors against one whole number."""

    @abstractmethod
    def columns(self) -> Mapping[str, Any]:
        """The number first."""

    def to_frame(self, backend: Backend = "polars") -> Any:
        return frame(self.columns(), backend)

    def grid(self) -> Grid:
        columns = self.columns()
        rows = zip(*(column.tolist() for column in columns.values()), strict=True)
        return Grid(list(columns), list(rows), 0)


@dataclass(frozen=True, eq=False, repr=False)
class ErrorCurve(Curves):
    """Mean squared errors on the rows fitted and on rows held out, by degree or by rows."""

    variable: str
    values: Indices
    training: Array
    validation: Array
    se: Array

    @property
    def best(self) -> int:
        """The value of least validation error."""
        return int(self.values[self.validation.argmin()])

    def columns(self) -> dict[str, Any]:
        errors = dict(training=self.training, validation=self.validation, se=self.se)
        return {self.variable: self.values, **errors}

    def plot(self, ax: Axes | None = None) -> Axes:
        from ridgewalk.viz import complexity

        best = self.best if self.variable == "degree" else None
        return complexity.errors(self.columns(), best, ax)


@dataclass(frozen=True, eq=False, repr=False)
class DegreeMap(Pictured):
    """Mean squared errors, (degrees, alphas), on the rows fitted and on rows held out."""

    penalty: str
    degrees: Indices
    alphas: Array
    training: Array
    validation: Array

    @property
    def best(self) -> tuple[int, float]:
        """The degree and the penalty of least validation error."""
        i, j = np.unravel_index(self.validation.argmin(), self.validation.shape)
        return int(self.degrees[i]), float(self.alphas[j])

    def grid(self) -> Grid:
        each = zip(self.degrees.tolist(), self.validation, strict=True)
        rows = [[degree, *(f"{error:.3g}" for error in row)] for degree, row in each]
        header = [f"degree \\ {self.penalty}", *(f"{alpha:.3g}" for alpha in self.alphas)]
        return Grid(header, rows, 0, "Mean squared error on held-out rows")

    def plot(self, ax: Axes | None = None) -> Axes:
        from ridgewalk.viz import complexity

        return complexity.degree_map(self.penalty, self.degrees, self.alphas, self.validation, ax)


@dataclass(frozen=True, eq=False, repr=False)
class BiasVariance(Curves):
    """The parts of the mean squared error on held-out rows, at each degree.

    Attributes:
        error: Averaged over the bootstrap fits.
        bias2: The squared distance of their mean from the true function. If that is not known,
            from the held-out targets, and it then includes the `noise`, which is None.
        variance: Of the bootstrap fits around their mean.
        exact_bias2: For least squares and ridge, over fresh noise at the same training inputs.
            It needs the true function.
        exact_variance: Likewise. Without the true function, the noise's size is estimated.
    """

    degrees: Indices
    error: Array
    bias2: Array
    variance: Array
    noise: float | None
    exact_bias2: Array | None
    exact_variance: Array | None

    def columns(self) -> dict[str, Any]:
        known = self.noise is not None
        columns = {
            "degree": self.degrees,
            "error": self.error,
            "bias²" if known else "bias² + noise": self.bias2,
            "variance": self.variance,
            "noise": np.full(len(self.degrees), self.noise) if known else None,
            "exact bias²": self.exact_bias2,
            "exact variance": self.exact_variance,
        }
        return {name: column for name, column in columns.items() if column is not None}

    def plot(self, ax: Axes | None = None) -> Axes:
        from ridgewalk.viz import complexity

        return complexity.bias_variance(self.columns(), ax)
