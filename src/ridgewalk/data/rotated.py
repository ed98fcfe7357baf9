"""Combinations of centred powers, on whose coefficients the penalty of the plain powers is ‖w‖².

Plain powers of values far from 0 are dependent to within float64's rounding, and centred ones
carry a penalty that is just as ill-conditioned. Rotating the plain coefficients keeps their norm.
The right rotation leaves features that differ hugely in length, and in nothing else, from well
conditioned ones; and lengths cost no accuracy. It is found in decimal arithmetic, as it cancels
as many digits as the plain powers do.

Where a combination of powers is 0 on every row, it takes the place of its highest one first.
Otherwise rounding would make data of it, and the plain powers would magnify that.
"""

import decimal
import math
from collections import defaultdict
from dataclasses import dataclass, replace
from decimal import Decimal
from fractions import Fraction
from typing import Any

import numpy as np

from ridgewalk.data.departure import Departure
from ridgewalk.data.far_columns import groups_of
from ridgewalk.data.features import FeatureMap, Identity
from ridgewalk.data.qr import QRSummary
from ridgewalk.data.relations import Vanishing, relations_of
from ridgewalk.numerics.arrays import Array, Indices, Mask, Tensor, invert, triangle
from ridgewalk.numerics.double_double import DoubleDouble, SlicedMatrix, dot, join

SPARE_DIGITS = 50

Entry = tuple[int, int, Fraction]  # as in a `BasisChange`

_decimal = np.vectorize(Decimal, otypes=[object])


@dataclass(frozen=True, kw_only=True, eq=False)
class Rotated(FeatureMap):
    """The features of `base`, times `to_centred`.

    Attributes:
        to_centred, to_plain: From these features' coefficients to those of the centred powers, and
            to the intercept's change and those of the plain ones. Features outside the groups
            stay as they are.
        to_vanishing: To those of the `vanishing` combinations, which `to_centred` leaves out.
        scales: Those on which the penalty falls: 1 for the rotated features.
    """

    base: FeatureMap
    to_centred: DoubleDouble
    to_plain: DoubleDouble
    vanishing: Vanishing
    to_vanishing: Array
    scales: Array

    @staticmethod
    def of(summary: QRSummary, scales: Array, penalized: Mask) -> "Rotated | None":
        """For these centred powers, and a penalty on scales times the plain ones. None if their
        relations link too many."""
        base, p, relations = summary.feature_map, summary.features, relations_of(summary)
        groups, change = groups_of(base, relations), defaultdict[int, list[Entry]](list)
        if groups is None:
            return None
        for entry in base.change_to(base.about(None)).entries:
            change[entry[1]].append(entry)
        lengths = np.sqrt(np.append(summary.weight, summary.squares[:p]))
        centred, plain = (DoubleDouble.of(np.eye(p + 1)) for _ in range(2))
        centred.high[0, 1:] = -base.exactly(np.zeros((1, base.width))).high[0]
        own_scales, replaced = scales.copy(), list[int]()
        for own in groups:
            rows = np.append(0, own)
            at = {j: k for k, j in enumerate(rows.tolist())}
            entries = [(at[i], at[j], w) for each in own for i, j, w in change[each]]
            ties = {j: relation for j, relation in relations.items() if j in at}
            local = {at[j]: {at[i]: w for i, w in r.weights.items()} for j, r in ties.items()}
            blocks = _rotation(entries, local, lengths[rows], scales[own - 1], penalized[own - 1])
            for matrix, block in zip((centred, plain), blocks, strict=True):
                cells = np.ix_(rows[-len(block.high) :], own)
                matrix.high[cells], matrix.low[cells] = block.high, block.low
            own_scales[own - 1], replaced = 1, [*replaced, *ties]
        vanishing = Vanishing.of({j: relations[j] for j in replaced}, summary)
        to_vanishing = centred.high[replaced, 1:]
        centred.high[replaced] = centred.low[replaced] = 0
        return Rotated(
            base.width,
            base=base,
            to_centred=centred[1:, 1:],
            to_plain=join([-centred[:1, 1:], plain[1:, 1:]], axis=0),
            vanishing=vanishing,
            to_vanishing=to_vanishing,
            scales=own_scales,
        )

    def rescaled(self, scales: Array, penalized: Mask) -> "Rotated":
        """For other scales of about the same sizes, such as a fold's; in float64, and so quickly.

        Each feature takes in only later ones of its group, which are shorter.
        """
        own = np.flatnonzero(penalized)[::-1]
        root = scales[:, None] * self.to_plain.high[1:] / self.scales
        change = np.eye(len(scales))
        change[np.ix_(own, own)] = invert(triangle(root[np.ix_(own, own)]))
        centred, plain = (
            DoubleDouble.of(M.high @ change) for M in (self.to_centred, self.to_plain)
        )
        vanishing = self.to_vanishing @ change
        return replace(self, to_centred=centred, to_plain=plain, to_vanishing=vanishing)

    def centred_coefficients(
        self, coef: DoubleDouble, fit: Array
    ) -> tuple[DoubleDouble, Departure | None]:
        """With the intercept first in both, for fits of these lengths."""
        centred = join([coef[:1], dot(self.to_centred, coef[1:])], axis=0)
        more, departure = self.vanishing.split(self.to_vanishing @ coef.high[1:], fit)
        return centred + more, departure

    def plain_features(self, own: Indices) -> Indices:
        """Those that these are made of, beyond the rounding of the rotation."""
        shares = np.abs(self.to_plain.high[1:, own])
        rounding = 10.0 ** (10 - SPARE_DIGITS) * shares.max(axis=0, initial=0)
        return np.flatnonzero((shares > rounding).any(axis=1))

    def for_rows(self, whole: QRSummary) -> "Rotated":
        """For rows that may break the relations, as those that a training side holds out."""
        if not (broken := self.vanishing.broken_by(whole)).any():
            return self
        more = self.vanishing.matrix[1:, broken] @ self.to_vanishing[broken]
        return replace(self, to_centred=self.to_centred + more)

    def centred_root(self, root: Array) -> tuple[Array, Departure | None]:
        """The same for the root of a covariance over σ²."""
        more, departure = self.vanishing.split(self.to_vanishing @ root, 1)
        return self.to_centred.high @ root + more.high[1:], departure

    def __call__(self, X: Tensor) -> Tensor:
        return self.exactly(X).high

    def exactly(self, X: Tensor) -> DoubleDouble:
        return SlicedMatrix(self.base.exactly(X)).times(self.to_centred.beside(X))

    @property
    def names(self) -> tuple[str, ...]:
        return Identity(self.base.size).names

    @property
    def sources(self) -> list[tuple[int, ...]]:
        return [tuple(range(self.width))] * self.base.size

    @property
    def linear(self) -> int:
        return 0

    def summary(self, centred: QRSummary) -> QRSummary:
        """Of the rows that have this summary in the features of `base`."""
        p, change = centred.features, self.to_centred.high
        mean = SlicedMatrix(centred.mean[None, :p]).times(self.to_centred)[0]
        mean = join([mean, centred.mean[p:]], axis=0)
        return centred.combined(self, mean, change)


def _rotation(
    entries: list[Entry],
    relations: dict[int, dict[int, Fraction]],
    lengths: Array,
    scales: Array,
    penalized: Mask,
) -> tuple[DoubleDouble, DoubleDouble]:
    """One group's features in the constant and the centred powers, and in the plain ones.

    The `entries` give its plain powers in centred ones.
    """
    sizes = [math.log10(lengths[i] * abs(w) / scales[j - 1]) for i, j, w in entries if lengths[i]]
    with decimal.localcontext(decimal.Context(SPARE_DIGITS + 2 * int(np.ptp([0, *sizes])))):
        units = 1 / _decimal(scales)
        both = np.eye(2 * len(units) + 1, len(units), -len(lengths), dtype=int) * units
        for i, j, weight in entries:
            both[i, j - 1] = units[j - 1] * weight.numerator / weight.denominator
        for j, relation in reversed(relations.items()):
            for i, weight in relation.items():
                both[i] += both[j] * weight.numerator / weight.denominator
        seen = np.setdiff1d(np.flatnonzero(lengths), [0, *relations])
        _grade(both, seen, _decimal(lengths), penalized)
        high = both.astype(np.float64)
        found = DoubleDouble(high, (both - _decimal(high)).astype(np.float64))
    return found[: len(lengths)], found[len(lengths) :]


def _grade(both: Any, seen: Indices, lengths: Any, penalized: Mask) -> None:
    """Combine the columns in place, until each leads in a row of its own among those `seen`.

    Those rows are the centred features, which count by their `lengths`. A free column can be added
    to any other at no cost in penalty. The penalised ones are reflected among themselves, as in an
    LQ factorisation whose pivot is the longest row.
    """
    waiting, squares = np.ones(len(penalized), bool), lengths**2
    longest = (both[seen] ** 2 * squares[seen, None]).max(initial=Decimal(0))
    rounding = longest.scaleb(2 * (15 - decimal.getcontext().prec))
    for j in np.flatnonzero(~penalized):
        waiting[j], column = False, squares[seen] * both[seen, j]
        if (size := column @ both[seen, j]) > rounding:
            both[:, waiting] -= np.outer(both[:, j], column @ both[np.ix_(seen, waiting)] / size)
        else:
            both[seen, j] = Decimal(0)
    for j in np.flatnonzero(penalized):
        left = (both[np.ix_(seen, waiting)] ** 2).sum(axis=1)
        if not (weighed := left * squares[seen]).max(initial=0) > rounding:
            both[np.ix_(seen, waiting)] = Decimal(0)
            return
        pivot, seen = seen[k := weighed.argmax()], np.delete(seen, k)
        mirror = both[pivot, waiting]
        mirror[0] += left[k].sqrt().copy_sign(mirror[0])
        along = both[:, waiting] @ mirror
        moved = np.flatnonzero(along)
        both[np.ix_(moved, waiting)] -= np.outer(along[moved], 2 * mirror / (mirror @ mirror))
        waiting[j] = False
        both[pivot, waiting] = Decimal(0)
