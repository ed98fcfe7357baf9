"""Combinations of centred powers, on whose coefficients the penalty of the plain powers is ‖w‖².

Plain powers of values far from 0 are dependent to within float64's rounding, and centred ones
carry a penalty that is just as ill-conditioned. Rotating the plain coefficients keeps their norm.
The right rotation leaves features that differ hugely in length, and in nothing else, from well
conditioned ones; and lengths cost no accuracy. It is found in decimal arithmetic, as it cancels
as many digits as the plain powers do.
"""

import decimal
import math
from collections import defaultdict
from dataclasses import dataclass, replace
from decimal import Decimal
from fractions import Fraction
from typing import Any

import numpy as np

from ridgewalk.data.features import FeatureMap, Identity
from ridgewalk.data.qr import QRSummary
from ridgewalk.numerics.arrays import Array, Indices, Mask, Tensor, invert, ratio, triangle
from ridgewalk.numerics.double_double import DoubleDouble, SlicedMatrix, join

MAX_TERMS = 2000
MAX_WORK = 3e6  # the cubes of the groups' sizes: a few seconds
TOLERATED_DIGITS = 4  # that a column's powers may lose for not being centred
SPARE_DIGITS = 50

Entry = tuple[int, int, Fraction]  # as in a `BasisChange`

_decimal = np.vectorize(Decimal, otypes=[object])


def worth_centring(centred: FeatureMap, sd: Array) -> tuple[float, ...] | None:
    """The map's centre, but 0 for columns that are near enough to it already, and for the nearest
    of the others if there are too many. `sd` is that of the features. None if none is left."""
    if centred.centre is None or centred.size > MAX_TERMS:
        return None
    centre, degree = np.array(centred.centre), max(map(len, centred.sources))
    distance = np.zeros(len(centre))
    distance[: centred.linear] = ratio(np.abs(centre[: centred.linear]), sd[: centred.linear])
    distance[centred.linear :] = np.where(centre[centred.linear :], np.inf, 0)
    centre[degree * np.log10(1 + distance) < TOLERATED_DIGITS] = 0
    for nearest in np.argsort(distance):
        if sum(len(each) ** 3 for each in _linked(centred, centre)) <= MAX_WORK:
            break
        centre[nearest] = 0
    return tuple(centre.tolist()) if _linked(centred, centre) else None


def _linked(features: FeatureMap, centre: Any) -> list[Indices]:
    """The groups of features that the centre mixes: those whose other factors are the same."""
    raised = {j for source in features.sources if len(source) > 1 for j in source if centre[j]}
    groups = defaultdict(list)
    for position, source in enumerate(features.sources):
        groups[tuple(j for j in source if j not in raised)].append(position)
    return [np.array(group) for group in groups.values() if len(group) > 1]


@dataclass(frozen=True, kw_only=True, eq=False)
class Rotated(FeatureMap):
    """The features of `base`, times `to_centred`.

    Attributes:
        to_centred, to_plain: From these features' coefficients to those of the centred powers, and
            of the plain ones. Features that are not `_linked` stay as they are.
        scales: Those on which the penalty falls: 1 for the rotated features.
    """

    base: FeatureMap
    to_centred: DoubleDouble
    to_plain: DoubleDouble
    scales: Array

    @staticmethod
    def of(base: FeatureMap, lengths: Array, scales: Array, penalized: Mask) -> "Rotated":
        """For centred features of these lengths, and a penalty on scales times the plain ones."""
        change = defaultdict[int, list[Entry]](list)
        for i, j, weight in base.change_to(base.about(None)).entries:
            change[j - 1] += [(i - 1, j - 1, weight)] if i else []  # but for the constant
        matrices, own_scales = [DoubleDouble.of(np.eye(base.size)) for _ in range(2)], scales.copy()
        for own in _linked(base, base.centre):
            position = {j: k for k, j in enumerate(own.tolist())}
            entries = [
                (position[i], position[j], w) for each in position for i, j, w in change[each]
            ]
            blocks = _rotation(entries, lengths[own], scales[own], penalized[own])
            for matrix, block in zip(matrices, blocks, strict=True):
                matrix.high[np.ix_(own, own)], matrix.low[np.ix_(own, own)] = block.high, block.low
            own_scales[own] = 1
        centred, plain = matrices
        return Rotated(base.width, base=base, to_centred=centred, to_plain=plain, scales=own_scales)

    def rescaled(self, scales: Array, penalized: Mask) -> "Rotated":
        """For other scales of about the same sizes, such as a fold's; in float64, and so quickly.

        Each feature takes in only later ones of its group, which are shorter.
        """
        own = np.flatnonzero(penalized)[::-1]
        root = scales[:, None] * self.to_plain.high / self.scales
        change = np.eye(len(scales))
        change[np.ix_(own, own)] = invert(triangle(root[np.ix_(own, own)]))
        centred, plain = (
            DoubleDouble.of(M.high @ change) for M in (self.to_centred, self.to_plain)
        )
        return replace(self, to_centred=centred, to_plain=plain)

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
    entries: list[Entry], lengths: Array, scales: Array, penalized: Mask
) -> tuple[DoubleDouble, DoubleDouble]:
    """One group's part of `to_centred` and `to_plain`, from its plain powers in centred ones."""
    sizes = [math.log10(lengths[i] * abs(w) / scales[j]) for i, j, w in entries if lengths[i]]
    with decimal.localcontext(decimal.Context(SPARE_DIGITS + 2 * int(np.ptp([0, *sizes])))):
        plain = np.diag(1 / _decimal(scales))
        both = np.vstack([0 * plain, plain])
        for i, j, weight in entries:
            both[i, j] = plain[j, j] * weight.numerator / weight.denominator
        _grade(both, _decimal(lengths) ** 2, penalized)
        high = both.astype(np.float64)
        found = DoubleDouble(high, (both - _decimal(high)).astype(np.float64))
    return found[: len(plain)], found[len(plain) :]


def _grade(both: Any, squares: Any, penalized: Mask) -> None:
    """Combine the columns in place, until the upper half of each leads in a row of its own.

    Those rows are the centred features, which count by their sums of `squares`. A free column can
    be added to any other at no cost in penalty. The penalised ones are reflected among themselves,
    as in an LQ factorisation whose pivot is the longest row.
    """
    upper, waiting = both[: len(penalized)], np.ones(len(penalized), bool)
    for j in np.flatnonzero(~penalized):
        waiting[j], column = False, squares * upper[:, j]
        if size := column @ upper[:, j]:
            both[:, waiting] -= np.outer(both[:, j], column @ upper[:, waiting] / size)
    for j in np.flatnonzero(penalized):
        left = (upper[:, waiting] ** 2).sum(axis=1)
        if not (left * squares).any():
            return
        mirror = upper[pivot := (left * squares).argmax(), waiting]
        mirror[0] += left[pivot].sqrt().copy_sign(mirror[0])
        both[:, waiting] -= np.outer(both[:, waiting] @ mirror, 2 * mirror / (mirror @ mirror))
        waiting[j] = False
        upper[pivot, waiting] = Decimal(0)
