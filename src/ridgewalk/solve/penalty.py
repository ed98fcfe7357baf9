"""What is added to the squared errors, and where the coefficients may lie."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from ridgewalk.data.summary import Summary
from ridgewalk.errors import InputError
from ridgewalk.numerics.arrays import Array, Mask
from ridgewalk.numerics.frozen import Frozen, cached_property
from ridgewalk.solve.bounds import Bounds
from ridgewalk.solve.penalty_matrix import PenaltyMatrix

PenaltyName = Literal["alpha", "l1"]


@dataclass(frozen=True, eq=False)
class Penalty(Frozen):
    """alpha·‖L·√v·(θ − θ₀)‖² and l1·Σ vⱼ|θⱼ|, where θ = scales·coef and v are the `weights`.

    Attributes:
        alphas: One; or one for each target; or a grid of them to be tried.
        standardize: The scales are the features' standard deviations, and otherwise 1.
        weights: One for each feature, or None for all 1. A weight of 0 frees its feature.
        unscaled: The features that keep scale 1 under `standardize`.
        units: The scales themselves, if they are not to come from the rows.
        matrix: L, or None for the identity. It has no entries for the features that are free.
        prior: θ₀ in the data's units, as the `bounds` are; with no axis, one for all features.
    """

    alphas: Array
    l1: float = 0.0
    standardize: bool = False
    weights: Array | None = None
    unscaled: tuple[int, ...] = ()
    matrix: PenaltyMatrix | None = None
    prior: Array | None = None
    bounds: Bounds | None = None
    units: Array | None = None

    def at(self, alpha: ArrayLike | None = None, l1: float | None = None) -> "Penalty":
        """The same penalty at another strength."""
        alphas = self.alphas if alpha is None else np.array(alpha, np.float64, ndmin=1)
        l1 = self.l1 if l1 is None else l1
        rest = self.standardize, self.weights, self.unscaled, self.matrix, self.prior, self.bounds
        return Penalty(alphas, l1, *rest, self.units)

    @cached_property
    def is_zero(self) -> bool:
        """Whether this is least squares, with or without bounds."""
        return not (self.l1 or np.count_nonzero(self.alphas))

    @property
    def is_weighted(self) -> bool:
        """Whether the weights apply. Least squares treats all features alike."""
        return self.weights is not None and not self.is_zero

    @property
    def is_uniform(self) -> bool:
        """Whether ridge is alpha·‖θ‖² at every alpha."""
        return self.weights is None and self.matrix is None and self.prior is None

    @property
    def is_scaled(self) -> bool:
        """Whether ridge may act on the coefficients times something other than 1."""
        return self.standardize or self.is_weighted or self.units is not None

    @property
    def has_matrix(self) -> bool:
        """The matrix and the prior shape the ridge penalty, and so apply only if there is one."""
        return self.matrix is not None and bool(self.alphas.any())

    @property
    def has_prior(self) -> bool:
        return self.prior is not None and bool(self.alphas.any())

    @property
    def is_linear(self) -> bool:
        """Whether the fit is linear in y, but for a constant, and so has a hat matrix."""
        return not self.l1 and self.bounds is None

    @cached_property
    def shape(self) -> Hashable:
        """Equal for penalties that one factor serves."""
        scaled = (
            self.standardize and (self.unscaled,) if self.units is None else self.units.tobytes()
        )
        if self.is_uniform or self.is_zero:
            return scaled
        arrays = self.weights, self.prior if self.has_prior else None
        matrix = self.matrix if self.has_matrix else None
        return scaled, matrix, *(None if each is None else each.tobytes() for each in arrays)

    def weights_of(self, features: int) -> Array:
        """At another degree, the terms that are present keep their weights and new ones get 1."""
        weights = np.ones(features)
        if self.weights is not None and self.is_weighted:
            weights[: len(self.weights)] = self.weights[:features]
        return weights

    def penalized(self, features: int) -> Mask:
        return self.weights_of(features) > 0 if self.is_weighted else np.ones(features, bool)

    def prior_of(self, features: int) -> Array:
        """In the data's units; 0 where it has no effect."""
        if self.prior is None or not self.has_prior:
            return np.zeros(features)
        return self.prior * self.penalized(features)

    def coef(self, theta: Array, scales: Array) -> Array:
        """θ, or a stack of them, in the data's units."""
        return theta / scales if self.bounds is None else self.bounds.coef(theta, scales)

    def scales(self, summary: Summary) -> Array:
        """θ's, for the rows of this summary. A constant feature keeps scale 1."""
        if self.units is not None:
            return self.units
        if not self.standardize:
            return np.ones(summary.features)
        sd = summary.spread[: summary.features]
        scales = np.where(sd > 0, sd, 1.0)
        scales[[j for j in self.unscaled if j < len(scales)]] = 1
        return scales

    def ridge_root(self, summary: Summary) -> Array:
        """r such that the ridge penalty is alpha·‖r·coef‖², in the data's units; 0 where free.

        With a matrix or a prior, it is alpha·‖L·r·(coef − prior)‖².
        """
        return self.scales(summary) * np.sqrt(self.weights_of(summary.features))

    def preconditioned(self, summary: Summary) -> "Penalty":
        """The same ridge penalty, on a θ along each entry of which J has curvature 1."""
        squares = self.ridge_root(summary) ** 2
        curvature = summary.sd[: summary.features] ** 2 + self.alphas * squares / summary.weight
        curvature[curvature == 0] = 1
        return replace(self, weights=squares / curvature, units=np.sqrt(curvature))

    def factor_scales(self, summary: Summary) -> Array:
        """`ridge_root`, but free features have θ's scales, in which they take the least norm."""
        if not self.is_weighted:
            return self.scales(summary)
        root = self.ridge_root(summary)
        return np.where(root > 0, root, self.scales(summary))

    def root_rows(self, scales: Array, moving: Mask) -> Array:
        """L·r for θ of these scales. Of the identity, only the rows of the `moving` features."""
        root = scales * np.sqrt(self.weights_of(len(scales))) * self.alphas.any()
        if self.matrix is not None and self.has_matrix:
            return self.matrix.root * root
        chosen = np.flatnonzero(moving & (root > 0))
        return np.equal.outer(chosen, np.arange(len(root))) * root

    def norm(self, name: PenaltyName, coef: Array, scales: Array) -> Array:
        """What l1 multiplies, or the root of what alpha does, for a stack of coefficients."""
        unit = self.at(1.0)
        weights = unit.weights_of(len(scales))
        if name == "l1":
            return np.abs(coef * scales) @ weights
        terms = (coef - unit.prior_of(len(scales))) * scales * np.sqrt(weights)
        terms = terms if self.matrix is None else terms @ self.matrix.root.T
        return np.asarray(np.linalg.norm(terms, axis=-1))

    def check_plain(self, subject: str) -> None:
        """Refuse all that goes beyond alpha, l1 and unpenalised features."""
        weights = None if self.weights is None or np.isin(self.weights, (0, 1)).all() else True
        given = {"penalty_weights other than 0 and 1": weights, "a penalty_matrix": self.matrix}
        for name, value in (given | {"a prior": self.prior, "bounds": self.bounds}).items():
            if value is not None:
                raise InputError(f"{subject} does not take a problem with {name}. Pose it without.")

    def check_size(self, features: int) -> None:
        """Refuse another number of features than the matrix, the prior or the bounds were for."""
        sized: dict[str, Any] = {"penalty_matrix": self.matrix and self.matrix.root}
        sized |= {"prior": self.prior, "bounds": self.bounds and self.bounds.lower}
        for name, value in sized.items():
            if value is not None and value.shape[-1:] not in ((), (features,)):
                raise InputError(
                    f"You gave {name} for {value.shape[-1]:,} features, and another degree has "
                    f"{features:,}. Pose a problem of its own for each degree."
                )
