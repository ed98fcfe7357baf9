"""What a problem is made of: its rows, its features, its penalty and the coordinates of θ."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ridgewalk.data.features import FeatureMap
from ridgewalk.data.rows import Block, Rows
from ridgewalk.data.summary import Summary
from ridgewalk.errors import InputError
from ridgewalk.numerics.arrays import Array, to_host
from ridgewalk.numerics.double_double import DoubleDouble
from ridgewalk.numerics.frozen import Frozen, cached_property
from ridgewalk.solve.accuracy import AccuracyPolicy
from ridgewalk.solve.notation import Convention, Notation
from ridgewalk.solve.penalty import Penalty, PenaltyName


@dataclass(frozen=True, init=False, eq=False, repr=False)
class Formulation(Frozen):
    """The part of a `Problem` that needs no solve."""

    policy: AccuracyPolicy
    stated: Penalty  # as the user gave it
    notation: Notation

    @property
    def rows(self) -> Rows:
        return self.policy.rows

    @property
    def feature_map(self) -> FeatureMap:
        return self.policy.source.feature_map.about(None)

    @cached_property
    def size(self) -> int:
        return self.policy.source.feature_map.size

    @cached_property
    def summary(self) -> Summary:
        return self.policy.summary

    @property
    def fitted_summary(self) -> Summary:
        return self.policy.fitted_summary

    @property
    def convention(self) -> Convention:
        return self.notation.convention

    @property
    def descends_intercept(self) -> bool:
        return self.notation.descends_intercept

    @property
    def target_name(self) -> str:
        return self.notation.target_name

    @property
    def cost_scale(self) -> float:
        """The cost over J."""
        return 1.0 if self.notation.is_standard else self.notation.cost_scale(self.summary.weight)

    @property
    def alpha_scale(self) -> float:
        return 1.0 if self.notation.is_standard else self.notation.alpha_scale(self.summary.weight)

    def penalty_scale(self, name: PenaltyName) -> float:
        """J's value of this penalty over the convention's."""
        return self.alpha_scale if name == "alpha" else 1 / self.cost_scale

    @cached_property
    def penalty(self) -> Penalty:
        """That of J."""
        if self.notation.is_standard:
            return self.stated
        return self.stated.at(self.stated.alphas * self.alpha_scale, self.l1 / self.cost_scale)

    @property
    def alphas(self) -> Array:
        return self.penalty.alphas

    @property
    def l1(self) -> float:
        """The lasso penalty."""
        return self.stated.l1

    @property
    def alpha(self) -> Any:
        """The ridge penalty: a float, or an array with one for each target."""
        alphas = self.stated.alphas
        return float(alphas[0]) if len(alphas) == 1 else alphas

    @property
    def names(self) -> tuple[str, ...]:
        """The name of each feature."""
        return self.feature_map.names

    @property
    def theta_names(self) -> tuple[str, ...]:
        """The name of each entry of θ."""
        return ("intercept", *self.names) if self.descends_intercept else self.names

    @property
    def theta_is(self) -> str:
        if self.descends_intercept:
            return "the intercept, then the slopes"
        hint = ' (for that, use fit_intercept="descend")' if self.policy.fit_intercept else ""
        return f"the slopes, without the intercept{hint}"

    @property
    def origin(self) -> DoubleDouble:
        """What the cost subtracts from each feature, and then from each target."""
        mean = self.fitted_summary.mean
        return DoubleDouble.of(np.zeros_like(mean.high)) if self.descends_intercept else mean

    @property
    def means(self) -> Array:
        """What is subtracted from each feature: its weighted mean, or 0 if none is centred."""
        return np.array(self.origin.high[: self.size])

    def split(self, theta: Array) -> tuple[Array, Array]:
        """The intercept and coefficients, in the data's units, of θ or a stack of them."""
        self.check_one_target()
        coef = self.penalty.coef(theta[..., -self.size :], self.scales)
        best = self.origin.high[-1] - coef @ self.means
        return theta[..., 0] if self.descends_intercept else best, coef

    def join(self, intercept: Any, coef: Array) -> Array:
        """θ from what `split` gives."""
        slopes = coef * self.scales
        return np.insert(slopes, 0, intercept, axis=-1) if self.descends_intercept else slopes

    @property
    def scales(self) -> Array:
        """What each feature is divided by: its standard deviation if `standardize`, else 1."""
        return self.penalty.scales(self.summary)

    @property
    def features(self) -> Array:
        """The expanded, centred and scaled matrix, built on request. Rows of weight 0 are gone.

        It begins with a column of ones if the intercept is descended on.
        """
        features = self._scaled_features()
        return np.insert(features, 0, 1.0, axis=1) if self.descends_intercept else features

    def _scaled_features(self) -> Array:
        rows, mean, scales = self.rows, self.origin[: self.size], self.scales
        if not rows.in_memory:
            return np.asarray(rows.collect(lambda block: block.centred(mean, exact=True)) / scales)
        features = np.empty((rows.count, len(scales)))

        def fill(block: Block) -> int:
            part = features[block.position[0] : block.position[-1] + 1]
            np.divide(to_host(block.centred(mean, exact=True)), scales, out=part)
            return len(block)

        rows.reduce(fill)
        return features

    def check_one_target(self) -> None:
        if (targets := self.policy.source.targets) > 1:
            raise InputError(f"This works on one target, and y has {targets}. Pass one column.")
