"""From the arguments that state a penalty to a checked `Penalty`."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ridgewalk.data.inputs import check_penalties
from ridgewalk.errors import InputError
from ridgewalk.numerics.arrays import Array
from ridgewalk.options import check_count, check_number
from ridgewalk.solve.penalty import Penalty

WEIGHT_RANGE = 1e-100, 1e100  # so that a sum of squares over a weight stays within float64


def checked_penalty(
    size: int,
    alpha: ArrayLike,
    l1: float,
    standardize: bool,
    unpenalized: Sequence[int] = (),
    penalty_weights: ArrayLike | None = None,
) -> Penalty:
    """For `size` features. The arguments are those of `Problem`."""
    alphas, weights = check_penalties(alpha, "alpha"), _weights(size, penalty_weights, unpenalized)
    return Penalty(alphas, check_number(l1, "l1"), bool(standardize), weights)


def _weights(size: int, given: ArrayLike | None, unpenalized: Any) -> Array | None:
    listed = unpenalized if np.iterable(unpenalized) else [unpenalized]
    free = [check_count(j, "unpenalized", least=0, most=size - 1) for j in listed]
    if given is None and not free:
        return None
    weights = np.ones(size) if given is None else check_penalties(given, "penalty_weights")
    if len(weights) != size:
        raise InputError(
            f"penalty_weights has {len(weights):,} entries. Give one for each of {size:,} features."
        )
    least, most = WEIGHT_RANGE
    if len(extreme := weights[(weights > most) | ((weights > 0) & (weights < least))]):
        raise InputError(
            f"A penalty weight is {extreme[0]:g}. Give 0, or a number from {least:g} to {most:g}."
        )
    weights[free] = 0
    return None if (weights == 1).all() else weights
