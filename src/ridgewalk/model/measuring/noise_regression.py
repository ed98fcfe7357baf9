"""The sizes of residuals as a function of some scores."""

import math
from collections.abc import Sequence

import numpy as np

from ridgewalk.model.measuring.noise_scores import Sample
from ridgewalk.model.measuring.noise_shape import (
    first_knots,
    hats,
    last_slope,
    more_knots,
    with_tails,
)
from ridgewalk.model.record import flat
from ridgewalk.model.variance_function import Dependence, Source
from ridgewalk.numerics.arrays import Array
from ridgewalk.tables.encoding import Encoding

OUTLYING = 8  # times its expected size, beyond which a residual pulls no harder
STIFFNESS = 1  # rows' worth of belief that neighbouring knots have one value
MOST_TURNS = 3  # bends and steps along one score
NORMAL = math.pi / 2 - 1  # the variance of normal noise's size over its mean


def regressed(
    encoding: Encoding, sample: Sample, sizes: Array, columns: Sequence[Source]
) -> tuple[tuple[Dependence, ...], Array]:
    """A gamma regression with a logarithmic link, and the relative sizes that it expects. It is
    of the sizes and not of their squares, which one row could dominate."""
    scores, sizes = [*map(sample.score, columns)], np.maximum(sizes / sizes.mean(), 1e-4)
    knots = [with_tails(score, first_knots(score)) for score in scores]
    for turns in range(MOST_TURNS + 1):
        shares = [*map(hats, scores, knots)]
        values, logs = _fitted(shares, sizes)
        pull = _pull(sizes, logs)
        variance = max(float(pull.var()), NORMAL)
        errors = pull / math.sqrt(variance)
        more = [more_knots(score, own, errors) for score, own in zip(scores, knots, strict=True)]
        if turns == MOST_TURNS or all(map(np.array_equal, more, knots)):
            break
        knots = more

    def dependence(j: Source, score: Array, own: Array, hat: Array, value: Array) -> Dependence:
        doubts = np.diag(np.linalg.inv(hat.T @ hat + _penalty([len(own)])))
        reach, growth = _ends(score, own, value, hat @ value + pull, variance)
        return Dependence(
            column=j,
            variable=encoding.sources[j] if isinstance(j, int) else None,
            knots=flat(own),
            values=flat(2 * value),
            rows=flat(1 / (2 * variance * doubts)),
            reach=flat(reach),
            growth=flat(growth),
            average=math.log(np.exp(2 * hat @ value).mean()),
        )

    return tuple(map(dependence, columns, scores, knots, shares, values)), np.exp(logs)


def _ends(score: Array, knots: Array, values: Array, logs: Array, variance: float) -> Array:
    """`Dependence.reach` and `growth`. The size grows on as it rose from the median, or as it does
    in the last stretch if that is less, and at most twofold. `logs` are the rows' own values."""
    first, found = first_knots(score), []
    for end, middle in (0, first[len(first) // 2]), (-1, first[(len(first) - 1) // 2]):
        reach, rise = knots[end] - middle, values[end] - np.interp(middle, knots, values)
        if rise > 0:
            rise = min(rise, last_slope((score - middle) / reach, logs, variance))
        found.append((abs(reach), np.clip(np.expm1(rise), 0, 1)))
    return np.array(found).T


def _fitted(shares: list[Array], sizes: Array) -> tuple[list[Array], Array]:
    """The logarithm of the size at each score's knots, and in each row."""
    design, counts = np.hstack(shares), [each.shape[1] for each in shares]
    penalty = _penalty(counts)
    inverse = np.linalg.pinv(design.T @ design + penalty, 1e-10, hermitian=True)
    coef = inverse @ (np.log(sizes) @ design)
    for _ in range(40):  # Fisher's scoring, with short steps
        slope = _pull(sizes, design @ coef) @ design - penalty @ coef
        coef += np.clip(inverse @ slope, -0.5, 0.5)
    return np.split(coef, np.cumsum(counts)[:-1]), design @ coef


def _pull(sizes: Array, logs: Array) -> Array:
    return np.asarray(np.minimum(sizes * np.exp(-logs), OUTLYING) - 1)


def _penalty(counts: list[int]) -> Array:
    steps = np.delete(np.diff(np.eye(sum(counts)), axis=0), np.cumsum(counts)[:-1] - 1, axis=0)
    return np.asarray(STIFFNESS * steps.T @ steps)
