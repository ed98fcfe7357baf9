"""Results that are numbers and a figure at once: printed as a table, and shown as the figure."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from ridgewalk.display import Backend, Grid, Tabular, frame
from ridgewalk.numerics.arrays import Array, Indices
from ridgewalk.numerics.frozen import Frozen
from ridgewalk.options import check_choice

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
    """Some errors against one setting."""

    @abstractmethod
    def columns(self) -> Mapping[str, Any]:
        """The setting first."""

    def to_frame(self, backend: Backend = "polars") -> Any:
        return frame(self.columns(), backend)

    def grid(self) -> Grid:
        columns = self.columns()
        rows = zip(*(column.tolist() for column in columns.values()), strict=True)
        return Grid(list(columns), list(rows), 0)


@dataclass(frozen=True, eq=False, repr=False)
class ErrorCurve(Curves):
    """How well the same fits do on their training rows and on the rows held out from them.

    Attributes:
        variable: What `values` are: "degree", "alpha", "l1" or "training rows".
        training: The mean squared error, pooled over the splits, as is `validation`.
        se: The standard error of `validation`.
        training_r2: 1 − `training` / the variance of those rows' targets; `validation_r2` likewise.
        method: How rows were held out, such as "5-fold" or "80/20 split".
    """

    variable: str
    values: Array | Indices
    training: Array
    validation: Array
    se: Array
    training_r2: Array
    validation_r2: Array
    method: str

    @property
    def best(self) -> Any:
        """The value of least validation error."""
        return self.values[self.validation.argmin()].item()

    def columns(self) -> dict[str, Any]:
        errors = dict(training=self.training, validation=self.validation, se=self.se)
        r2 = {"training R²": self.training_r2, "validation R²": self.validation_r2}
        return {self.variable: self.values, **errors, **r2}

    def plot(self, ax: Axes | None = None, *, what: Literal["mse", "r2"] = "mse") -> Axes:
        """Draw both sides' mean squared error, or their R²."""
        from ridgewalk.viz import complexity

        check_choice(what, "what", ("mse", "r2"))
        best = None if self.variable == "training rows" else self.best
        draw = complexity.errors if what == "mse" else complexity.r_squared
        return draw(self.columns(), self.method, best, ax)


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
    """The parts of the mean squared error on new targets, which add up to it.

    Attributes:
        variable: What `values` are: "degree", "alpha" or "l1".
        bias2: The squared distance of the mean fit from the true function. If that is not known,
            from the held-out targets, and it then includes the `noise`, which is None.
        variance: Of the fits around their mean.
        exact_bias2: `bias2` where it comes from a formula: for least squares and ridge, with the
            true function.
        exact_variance: For least squares and ridge, over fresh noise at the same training inputs.
    """

    variable: str
    values: Array | Indices
    error: Array
    bias2: Array
    variance: Array
    noise: float | None
    exact_bias2: Array | None
    exact_variance: Array | None

    @property
    def degrees(self) -> Array | Indices:
        """`values`, by the name that suits a study of the degree."""
        return self.values

    @property
    def best(self) -> Any:
        """The value of least error."""
        return self.values[self.error.argmin()].item()

    def columns(self) -> dict[str, Any]:
        known = self.noise is not None
        columns = {
            self.variable: self.values,
            "error": self.error,
            "bias²" if known else "bias² + noise": self.bias2,
            "variance": self.variance,
            "noise": np.full(len(self.values), self.noise) if known else None,
            "exact variance": None if known else self.exact_variance,
        }
        return {name: column for name, column in columns.items() if column is not None}

    def plot(self, ax: Axes | None = None) -> Axes:
        from ridgewalk.viz import complexity

        return complexity.bias_variance(self.columns(), self.best, ax)
